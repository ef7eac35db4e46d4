import re
from pathlib import Path

from mighty_harness.cases import find_cases

ROOT = Path(__file__).parents[1]


def test_every_case_that_pins_a_behaviour_exists():
    table = (ROOT / "docs/runtime-cases.md").read_text().partition("## ")[2]
    named = set(re.findall(r"`([\w-]+/\w+)`", table))
    assert named and not named - {case.id for case in find_cases(ROOT)}
