"""The formatter. Line ends carry meaning in Mighty, so it keeps the author's and never wraps."""

import re

from mighty.diagnostics.report import Report
from mighty.fmt.pieces import split
from mighty.fmt.printer import print_pieces
from mighty.fmt.sameness import same_program
from mighty.syntax import parser, tree


class NotFormattedError(Exception):
    """Says why a text is left as it is."""


def format_source(text: str) -> str:
    plain = re.sub(r"(?<!\r)\r\n", "\n", text)
    report = Report()
    items = _parse(plain, report)
    formatted = print_pieces(split(report.sources.files[0], items))
    if formatted != plain and not _means_the_same(formatted, report, items):
        raise NotFormattedError("formatting would change its meaning, which is a fault in mighty")
    uses_crlf = 2 * text.count("\r\n") > text.count("\n")
    return re.sub(r"(?<!\r)\n", "\r\n", formatted) if uses_crlf else formatted


def _means_the_same(text: str, report: Report, items: list[tree.Item]) -> bool:
    again = Report()
    reparsed = parser.parse_module(again.sources.add("", text), again)
    return reparsed is not None and same_program(report.sources, items, again.sources, reparsed)


def _parse(text: str, report: Report) -> list[tree.Item]:
    items = parser.parse_module(report.sources.add("", text), report)
    if items is None:
        first = report.diagnostics[0]
        line = report.sources.position(first.span).split(":")[1]
        raise NotFormattedError(f"line {line}: {first.message}")
    return items
