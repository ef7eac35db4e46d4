"""Says whether a rejection's neighbour is a valid program that differs from it by little."""

import difflib
import re

from mighty_harness.cases import read_entries, read_expectation, read_source

# Of the tokens of both programs together. Short programs get the fixed allowance.
MOST_DIFFERING_SHARE = 0.2
ALLOWANCE = 15

_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|//.*|\w+|\S')
_MAIN = re.compile(r"^fn main\(.*", re.MULTILINE | re.DOTALL)
_WORKING_MAIN = re.compile(r"\bfn main\((?!\) \{\s*\})")


def is_rejection(case):
    expected = read_expectation(case)
    return bool(expected.errors) and not expected.runs


def complaint(rejection, cases_by_id):
    named = read_entries(rejection.path / "neighbour.txt")
    if len(named) != 1 or named[0] not in cases_by_id:
        return "its neighbour.txt must hold the id of a case"
    neighbour = cases_by_id[named[0]]
    expected = read_expectation(neighbour)
    if expected.errors or expected.any_trap:
        return f"{neighbour.id} is no valid program"
    differing, total = distance(read_source(rejection), read_source(neighbour))
    if differing > max(ALLOWANCE, MOST_DIFFERING_SHARE * total):
        return f"{differing} of {total} tokens differ between it and {neighbour.id}"
    return None


def distance(rejected, valid):
    """How many tokens only one of them has, and how many they have together."""
    if not _WORKING_MAIN.search(rejected):
        # The neighbour's `main` is there only to run what the rejection declares.
        rejected, valid = _MAIN.sub("", rejected), _MAIN.sub("", valid)
    old, new = tokens(rejected), tokens(valid)
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    total = len(old) + len(new)
    return total - 2 * sum(block.size for block in blocks), total


def tokens(source):
    return [token for token in _TOKEN.findall(source) if not token.startswith("//")]
