"""The rules that the corpus keeps, beyond each case passing."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from mighty.diagnostics.codes import Code
from mighty_harness.cases import find_cases, read_expectation, read_source

from . import neighbours

CORPUS = Path(__file__).parent / "conformance"
CASES = {case.id: case for case in find_cases(CORPUS)}

# Library functions that the spec names, and the plainest of those that the reference supplies.
BASICS = {
    *("new", "from_str", "clone", "len", "push", "insert", "get", "unwrap", "unwrap_or", "is_some"),
    *("ro", "host", "exists", "set_text", "on", "sleep", "now"),
}


def sharing(key):
    groups = defaultdict(list)
    for case in CASES.values():
        groups[key(case)].append(f"{case.category}/{case.name}")
    return [names for names in groups.values() if len(names) > 1]


def test_each_rejection_has_a_valid_neighbour():
    rejections = filter(neighbours.is_rejection, CASES.values())
    complaints = {case.id: neighbours.complaint(case, CASES) for case in rejections}
    assert {name: why for name, why in complaints.items() if why} == {}


@pytest.mark.parametrize(
    ("named", "told"),
    [
        ("", "must hold the id"),
        ("parser/gone", "must hold the id"),
        ("type_checking/unknown_type", "no valid program"),
        ("runtime_traps/division_by_zero", "no valid program"),
        ("control_flow/patterns", "tokens differ"),
    ],
)
def test_a_missing_invalid_or_distant_neighbour_is_noticed(named, told, tmp_path):
    folder = tmp_path / "parser" / "01_rejected"
    folder.mkdir(parents=True)
    (folder / "input.mty").write_text("fn main() { log(1 +) }")
    (folder / "neighbour.txt").write_text(named)
    assert told in neighbours.complaint(*find_cases(tmp_path), CASES)


def test_every_code_has_a_case():
    coverage = json.loads((CORPUS / "coverage.json").read_text(encoding="utf-8"))
    assert set(map(str, Code)) - set(coverage["codes"]) == set()


def test_each_case_states_a_rule_of_its_own():
    def rule(case):
        return read_source(case).removeprefix("\ufeff").partition("\n")[0].strip()

    assert [name for name, case in CASES.items() if not rule(case).startswith("// ")] == []
    assert sharing(rule) == []


def test_no_two_cases_share_a_number_or_a_name():
    assert sharing(lambda case: (case.category, int(case.name.partition("_")[0]))) == []
    assert sharing(lambda case: (case.category, case.name.partition("_")[2])) == []


def test_no_two_cases_ask_the_same_of_one_program():
    def question(case):
        files = frozenset(each.name for each in case.path.iterdir()) - {"ruling.txt"}
        return tuple(neighbours.tokens(read_source(case))), read_expectation(case).errors, files

    assert sharing(question) == []


def test_each_run_asserts_something():
    def is_idle(case):
        expected = read_expectation(case)
        ending = expected.errors or expected.any_trap or expected.exit_code
        further = any((case.path / name).exists() for name in ("scene.toml", "expected_trace.txt"))
        return expected.runs and not (expected.stdout or ending or further)

    assert [name for name, case in CASES.items() if is_idle(case)] == []


def test_a_case_with_no_ruling_assumes_only_the_basics():
    def assumptions(case):
        files = sorted(case.path.rglob("*.mty"))
        text = " ".join(
            token for each in files for token in neighbours.tokens(each.read_text("utf-8"))
        )
        called = set(re.findall(r"(?<!\. )\. ([a-z_]\w*) (?:\(|: :)", text))
        own = set(re.findall(r"fn (\w+)", text)) | set(re.findall(r"(\w+) :", text))
        printed = "".join(each.read_text("utf-8") for each in case.path.glob("expected*stdout.txt"))
        compound = re.findall(r"\b(?:Some|Ok|Err)\(|[\[(]\w+, ", printed)
        # An unknown method may be what a rejection is about.
        return [] if neighbours.is_rejection(case) else [*(called - own - BASICS), *compound]

    plain = (case for case in CASES.values() if not (case.path / "ruling.txt").exists())
    assert {case.id: found for case in plain if (found := assumptions(case))} == {}
