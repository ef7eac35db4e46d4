"""Reads diagnostics and traps out of what an implementation printed."""

import json
import re
from collections.abc import Iterator

import attrs

from mighty_harness.adapter import Observation, Place

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HEADING = re.compile(r"\[(MT\d{4})\] (Error|Warning):")
_TRAP = re.compile(r"trap (MT\d{4}):")
_BUILD_ERROR = re.compile(r"build error: (MT\d{4}):")
_CODE = re.compile(r"\b(?:MT|SD)(\d{4})\b")
_SEVERITY = re.compile(r"(?<![\w./])(error|warn|trap|note|help|advice)", re.IGNORECASE)
_EXCERPT = re.compile(r"[\s\d]*[|│]")
_POSITION = re.compile(r"(?<![\w.-])([\w.-]+\.mty)[:(](\d+)")
_RUN_TIME = re.compile(r"MT5|MT800[1-6]")


@attrs.define
class _Report:
    severity: str
    code: str
    documented: bool
    position: tuple[str, int] | None = None
    causes: tuple[str, ...] = ()


def read_text_diagnostics(seen: Observation, source: str = "input.mty") -> Observation:
    """The reference's layout: `[MT2001] Error: ...` and `trap MT5001: ...`, on stderr."""
    reports = [report for report in _reports(seen.stderr) if report.documented]
    return _with_reports(seen, reports, source)


def read_any_diagnostics(seen: Observation, source: str, *, ran: bool) -> Observation:
    """Any layout that gives each diagnostic a line with its code on it."""
    reports = list(_reports(seen.stderr if ran else f"{seen.stderr}\n{seen.stdout}"))
    # A code in passing, as in a supervisor's notice of a restart, is not why a command failed.
    if not seen.exit_code or any(r.documented and r.severity != "warning" for r in reports):
        reports = [r for r in reports if r.documented or r.severity == "warning"]
    for report in reports:
        if ran and not report.documented and report.severity == "error":
            report.severity = "trap" if _RUN_TIME.match(report.code) else "error"
    return _with_reports(seen, reports, source)


def read_json_diagnostics(seen: Observation, source: str) -> Observation:
    """The reference's `check --format json`: an object on each line of stdout."""
    try:
        reports = [
            _Report(each["severity"], each["code"].upper(), True, _span(each))
            for each in map(json.loads, filter(str.strip, seen.stdout.split("\n")))
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        fault = seen.fault or "its diagnostics are not the documented JSON lines"
        return attrs.evolve(seen, fault=fault)
    return _with_reports(seen, reports, source)


def _span(diagnostic: dict[str, dict[str, str]]) -> tuple[str, int] | None:
    span = diagnostic.get("span")
    return (span["file"].rpartition("/")[2], int(span["line"])) if span else None


def _reports(text: str) -> Iterator[_Report]:
    last = None
    for line in _COLOUR.sub("", text).split("\n"):
        if _EXCERPT.match(line):
            continue
        # Cases name the codes they expect in comments, and diagnostics quote those.
        line = line.partition("//")[0]
        if report := _report(line):
            report.causes = tuple(f"MT{number}" for number in _CODE.findall(line)[1:])
            last = report
            yield report
        if last and not last.position and (position := _POSITION.search(line)):
            last.position = position[1], int(position[2])


def _report(line: str) -> _Report | None:
    if heading := _HEADING.match(line):
        return _Report(heading[2].lower(), heading[1], documented=True)
    if trap := _TRAP.match(line):
        return _Report("trap", trap[1], documented=True)
    if failed := _BUILD_ERROR.match(line):
        return _Report("error", failed[1], documented=True)
    if code := _CODE.search(line):
        word = _SEVERITY.search(line[: code.start()]) or _SEVERITY.match(
            line[code.end() :].lstrip("]): ")
        )
        severity = word[1].lower().replace("warn", "warning") if word else "error"
        return _Report(severity, f"MT{code[1]}", documented=False)
    return None


def _with_reports(seen: Observation, reports: list[_Report], source: str) -> Observation:
    errors, warnings, traps = (
        tuple(report.code for report in reports if report.severity == severity)
        for severity in ("error", "warning", "trap")
    )
    places = tuple(
        Place(report.severity, report.code, report.position[1])
        for report in reports
        if report.severity in ("error", "warning")
        and report.position
        and report.position[0] == source
    )
    trap = traps[-1] if traps else None
    causes = next((report.causes for report in reversed(reports) if report.code == trap), ())
    return attrs.evolve(
        seen, errors=errors, warnings=warnings, trap=trap, places=places, causes=causes
    )
