"""Whether what an implementation did is what a case expects. Every driver asks here."""

import difflib
import enum
import signal
from collections.abc import Iterable, Iterator
from itertools import zip_longest

import attrs

from mighty_harness.adapter import Observation, Place
from mighty_harness.cases import Expectation

_MAX_SHOWN_LINES = 40
# How a shell that wraps the implementation passes on a crash.
_CRASH_STATUSES = {
    128 + signal.Signals[f"SIG{name}"] for name in ("ILL", "ABRT", "BUS", "FPE", "KILL", "SEGV")
}


class Outcome(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    IGNORED = "ignored"
    MALFORMED = "malformed"


@attrs.frozen
class Verdict:
    outcome: Outcome
    message: str = ""


@attrs.frozen
class Rules:
    band: bool = False  # any code with the same first digit will do
    exact: bool = False  # no extra error, and marked diagnostics on their lines

    def key(self, code: str) -> str:
        return code[:3] if self.band else code

    def lacking(self, wanted: Iterable[str], found: Iterable[str]) -> list[str]:
        keys = set(map(self.key, found))
        return sorted({code for code in wanted if self.key(code) not in keys})


PASSED = Verdict(Outcome.PASSED)
USUAL = Rules()


def judge(expected: Expectation, seen: Observation, rules: Rules = USUAL) -> Verdict:
    if seen.fault:
        return failure([seen.fault], seen)
    # A refusal passes only the case that expects that very refusal.
    if seen.refusal and (not expected.errors or any(_differences(expected, seen, USUAL))):
        return Verdict(Outcome.UNSUPPORTED, seen.refusal)
    differences = list(_differences(expected, seen, rules))
    return failure(differences, seen) if differences else PASSED


def failure(reasons: Iterable[str], seen: Observation | None = None) -> Verdict:
    stderr = seen.stderr.rstrip().split("\n", _MAX_SHOWN_LINES)[:_MAX_SHOWN_LINES] if seen else []
    shown = ["stderr:", *stderr] if any(stderr) else []
    return Verdict(Outcome.FAILED, "\n".join([*reasons, *shown]))


def _differences(expected: Expectation, seen: Observation, rules: Rules) -> Iterator[str]:
    raised = [*seen.errors, *filter(None, [seen.trap])]
    if seen.trap in expected.errors:
        raised += seen.causes
    for kind, wanted, found in (
        ("error", expected.errors, raised),
        ("warning", expected.warnings, seen.warnings),
    ):
        for code in rules.lacking(wanted, found):
            yield f"expected the {kind} {code}, found {', '.join(dict.fromkeys(found)) or 'none'}"
    if expected.any_trap and not seen.trap:
        yield "expected a trap, and there was none"
    if expected.runs and seen.errors and not expected.errors:
        yield f"expected the program to start, found {', '.join(seen.errors)}"
    if seen.trap and not (expected.errors or expected.any_trap or expected.exit_code):
        yield f"expected no trap, found {seen.trap}"
    if rules.exact:
        yield from _inexactness(expected, seen, rules)
    yield from _exit_difference(expected, seen.exit_code)
    if expected.stdout is not None:
        found_text = seen.stdout if expected.runs else ""
        yield from text_difference("stdout", _lines(expected.stdout), _lines(found_text))


def _exit_difference(expected: Expectation, found: int) -> Iterator[str]:
    if expected.exit_code is not None:
        if found != expected.exit_code:
            yield f"expected exit code {expected.exit_code}, found {found}"
    elif found in _CRASH_STATUSES:
        yield f"exit code {found} is a crash: {signal.strsignal(found - 128)}"
    elif bool(expected.errors or expected.any_trap) != bool(found):
        yield f"expected {'exit code 0' if found else 'a failure'}, found exit code {found}"


def _inexactness(expected: Expectation, seen: Observation, rules: Rules) -> Iterator[str]:
    for code in rules.lacking(seen.errors, expected.errors):
        yield f"found the extra error {code}"

    def key(place: Place) -> Place:
        return attrs.evolve(place, code=rules.key(place.code))

    marked, found = set(map(key, expected.places)), set(map(key, seen.places))
    for place in expected.places:
        if key(place) not in found:
            yield f"expected the {place.severity} {place.code} on line {place.line}"
    if any(place.severity == "error" for place in marked):
        for place in sorted(set(seen.places)):
            if place.severity == "error" and key(place) not in marked:
                yield f"found the error {place.code} on line {place.line}, which is not marked"


def text_difference(what: str, wanted: list[str], found: list[str]) -> Iterator[str]:
    if wanted != found:
        first = next(n for n, (a, b) in enumerate(zip_longest(wanted, found)) if a != b)
        # Only a window is compared, since a diff's time grows faster than its input.
        near = slice(max(first - 3, 0), first + _MAX_SHOWN_LINES)
        diff = difflib.unified_diff(wanted[near], found[near], "expected", "found", lineterm="")
        lines = (line for line in diff if not line.startswith("@@"))
        yield "\n".join([f"{what} differs from line {first + 1}", *lines])


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")] if text.strip() else []


def during(step: str, verdict: Verdict) -> Verdict:
    return verdict if verdict is PASSED else Verdict(verdict.outcome, f"{step}: {verdict.message}")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    order = (Outcome.MALFORMED, Outcome.FAILED, Outcome.UNSUPPORTED, Outcome.PASSED)
    return min(verdicts, key=lambda verdict: order.index(verdict.outcome), default=PASSED)
