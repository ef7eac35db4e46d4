import re
from pathlib import Path

from mighty_harness.cases import find_cases

from .rivals.catalogue import RIVALS

TESTS = Path(__file__).parent
PAGE = (TESTS.parent / "docs" / "test-evidence.md").read_text(encoding="utf-8")
ROWS = {name: rest.split("|") for name, rest in re.findall(r"^\| `(\w+)` \|(.*)", PAGE, re.M)}


def test_the_page_names_exactly_the_tests_that_exist():
    files = ("test_corpus.py", "test_properties.py", "test_rivals.py")
    source = "".join((TESTS / name).read_text(encoding="utf-8") for name in files)
    existing = set(re.findall(r"^def (test_\w+)", source, re.M))
    assert {name for name in ROWS if name.startswith("test_")} == existing


def test_the_page_names_exactly_the_rivals_and_their_cases():
    listed = {
        name: re.findall(r"`(.*?)`", cells[1])
        for name, cells in ROWS.items()
        if not name.startswith("test_")
    }
    assert listed == {name: rival.caught_by.split() for name, rival in RIVALS.items()}
    assert f"| This corpus | {len(RIVALS)} |" in PAGE


def test_the_pages_figures_agree_with_its_table():
    ruled = {c.id for c in find_cases(TESTS / "conformance") if (c.path / "ruling.txt").exists()}
    only_on_rulings = sum(set(each.caught_by.split()) <= ruled for each in RIVALS.values())
    by_upstream = sum(ROWS[name][2].strip() == "caught" for name in RIVALS)
    assert f"For {only_on_rulings} of them" in PAGE
    assert f"which has about 160 | {by_upstream} |" in PAGE
