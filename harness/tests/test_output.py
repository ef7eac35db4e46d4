import pytest

from mighty_harness.adapter import Observation, Place
from mighty_harness.cases import Expectation
from mighty_harness.output import read_any_diagnostics
from mighty_harness.verdict import PASSED, judge


def read(stderr, exit_code=1, ran=False):
    return read_any_diagnostics(Observation(exit_code, stderr=stderr), "input.mty", ran=ran)


@pytest.mark.parametrize(
    "text",
    [
        "[MT2001] Error: no warning\n  --> input.mty:4:2\n 4 | x // MT3001\n --> input.mty:9:1",
        "\x1b[31m[MT2001] Error:\x1b[0m a\n   ╭─[input.mty:4:2]\n 4 │ log(MT3001)",
        "error[MT2001]: a\n --> ./input.mty:4:2\nhelp: run explain MT9999",
        "input.mty:4:2: MT2001 a warning is not what this is\nlet x = 1 // expects MT3001",
        "input.mty(4,2): error SD2001: a",
    ],
)
def test_layouts(text):
    seen = read(text)
    assert (seen.errors, seen.warnings) == (("MT2001",), ())
    assert seen.places == (Place("error", "MT2001", 4),)


@pytest.mark.parametrize("text", ["warning[MT2016]: a", "MT2016 warning: a", "[MT2016] Warning: a"])
def test_a_warning_is_no_error(text):
    assert (read(text).errors, read(text).warnings) == ((), ("MT2016",))


def test_a_line_of_another_file_is_no_place():
    assert read("[MT2001] Error: a\n --> other.mty:4:2").places == ()


@pytest.mark.parametrize(
    ("stderr", "wanted", "passes"),
    [
        ("trap MT5013: past its limit, MT5014", ("MT5013", "MT5014"), True),
        ("trap MT5013: past its limit", ("MT5013", "MT5014"), False),
        ("restarted, MT5014\ntrap MT5013: up", ("MT5013", "MT5014"), False),
        ("trap MT5013: a child had MT5001", ("MT5001",), False),
    ],
)
def test_a_cause_counts_only_beside_the_trap_that_names_it(stderr, wanted, passes):
    verdict = judge(Expectation(runs=True, errors=wanted), read(stderr, ran=True))
    assert (verdict is PASSED) == passes


def test_traps():
    restart = "restarted worker after MT5001\n"
    assert read("fatal: MT5003", ran=True).trap == "MT5003"
    assert read(restart, exit_code=0, ran=True).trap is None
    assert read(f"trap MT5013: up\n{restart}", ran=True).trap == "MT5013"
