"""Diagnostics for programs, with the reference's fields. Columns and offsets count UTF-8 bytes."""

import difflib
import functools
import re
from itertools import accumulate

from mighty.diagnostics.explanations import explain
from mighty.diagnostics.report import Diagnostic, Fix
from mighty.diagnostics.source import SourceFile, Sources, Span, end_of, start_of

_CONTEXT = 3  # lines around a change
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def envelope(diagnostic: Diagnostic, sources: Sources, *, with_source: bool) -> dict[str, object]:
    """One line of `--format json`."""
    notes = [f"{sources.position(span)}: {label}" for span, label in diagnostic.labels]
    notes += [f"help: {diagnostic.help}"] if diagnostic.help else []
    file = sources.file(diagnostic.span)
    (line, column, start), (_, _, end) = _ends(file, diagnostic.span)
    fields: dict[str, object] = {
        "schema_version": "1.0",
        "code": str(diagnostic.code),
        "severity": diagnostic.severity.value,
        "span": {
            "file": file.path,
            "line": line,
            "col": column,
            "len": end - start,
            "byte_start": start,
            "byte_end": end,
        },
        "title": diagnostic.message,
        "prose": "\n\n".join([explain(diagnostic.code).prose, *notes]),
    }
    if isinstance(fix := diagnostic.help, Fix) and (diff := _diff(fix, diagnostic.span, sources)):
        alternative = {"label": str(fix), "diff": diff, "rationale": diagnostic.message}
        fields["fix"] = {
            "kind": fix.kind,
            "confidence": fix.confidence,
            "alternatives": [alternative | {"confidence": fix.confidence}],
        }
    if with_source:
        first = max(line - 1, 1)
        shown = _lines(file)[0][first - 1 : line + 1]
        fields["source"] = {"start_line": first, "lines": [each.rstrip("\r") for each in shown]}
    return fields


def summary(diagnostic: Diagnostic, sources: Sources) -> dict[str, object]:
    """One of the `diagnostics` of `--json`."""
    file = sources.file(diagnostic.span)
    (line, column, start), (end_line, end_column, end) = _ends(file, diagnostic.span)
    return {
        "code": str(diagnostic.code),
        "severity": diagnostic.severity.value,
        "message": diagnostic.message,
        "span": {
            "file": file.path,
            "line": line,
            "col": column,
            "end_line": end_line,
            "end_col": end_column + (start == end),
        },
    }


def _diff(fix: Fix, reported: Span, sources: Sources) -> str | None:
    """Unified, of one hunk. None where an edit has no place in the file that is reported on."""
    file, edits = sources.file(reported), []
    for target, new in fix.edits:
        if isinstance(target, str):
            word = re.compile(rf"(?<!\w){re.escape(target)}(?!\w)")
            found = [*word.finditer(file.text, start_of(reported), end_of(reported))]
            edits += [(*each.span(), new) for each in found[-1:]]
        elif sources.file(target) is file:
            edits.append((start_of(target), end_of(target), new))
    if len(edits) < len(fix.edits):
        return None
    lines = _lines(file)[0]
    first = max(file.locate(min(edits)[0])[0] - 1 - _CONTEXT, 0)
    last = file.locate(max(edits)[1])[0] + _CONTEXT
    offset = file.start_of_line(first + 1)
    before = after = "\n".join(lines[first:last]) + "\n" * (last < len(lines))
    for start, end, new in sorted(edits, reverse=True):
        after = after[: start - offset] + new + after[end - offset :]
    old_lines, new_lines = (_LINE.findall(text.replace("\r\n", "\n")) for text in (before, after))
    body = []
    for tag, *ends in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        removed, added = old_lines[ends[0] : ends[1]], new_lines[ends[2] : ends[3]]
        if tag == "equal":
            body += [f" {line}" for line in removed]
        else:
            body += [*(f"-{line}" for line in removed), *(f"+{line}" for line in added)]
    heading = f"@@ -{first + 1},{len(old_lines)} +{first + 1},{len(new_lines)} @@"
    ended = (
        line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in body
    )
    return f"--- a/{file.path}\n+++ b/{file.path}\n{heading}\n{''.join(ended)}"


def _ends(file: SourceFile, span: Span) -> list[tuple[int, int, int]]:
    """The line, the column and the offset of a span's start and end."""
    lines, starts = _lines(file)
    ends = []
    for line, column in map(file.locate, (start_of(span), end_of(span))):
        before = len(lines[line - 1][: column - 1].encode())
        ends.append((line, before + 1, starts[line - 1] + before))
    return ends


@functools.lru_cache(maxsize=1)
def _lines(file: SourceFile) -> tuple[list[str], list[int]]:
    lines = file.text.split("\n")
    return lines, list(accumulate((len(line.encode()) + 1 for line in lines), initial=0))
