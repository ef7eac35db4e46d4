"""Source files and spans.

A span is one integer, `file << 52 | start << 26 | end`, with offsets in characters. Every token
and node has one, so it has to be cheap to make and to store.
"""

from bisect import bisect_right
from itertools import accumulate
from typing import TypeAlias

import attrs

Span: TypeAlias = int

OFFSET_BITS = 26
OFFSET_MASK = (1 << OFFSET_BITS) - 1
MAX_SOURCE_BYTES = 32 << 20


def make_span(file_id: int, start: int, end: int) -> Span:
    return (file_id << OFFSET_BITS | start) << OFFSET_BITS | end


def join(first: Span, last: Span) -> Span:
    return first & ~OFFSET_MASK | last & OFFSET_MASK


def start_point(span: Span) -> Span:
    return make_span(file_id_of(span), start_of(span), start_of(span))


def end_point(span: Span) -> Span:
    return make_span(file_id_of(span), end_of(span), end_of(span))


def file_id_of(span: Span) -> int:
    return span >> 2 * OFFSET_BITS


def start_of(span: Span) -> int:
    return span >> OFFSET_BITS & OFFSET_MASK


def end_of(span: Span) -> int:
    return span & OFFSET_MASK


@attrs.define(eq=False, repr=False)
class SourceFile:
    id: int
    path: str
    text: str
    _line_starts: list[int] = attrs.field(init=False, factory=list)

    def locate(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both counted from 1."""
        if not self._line_starts:
            lengths = (len(line) + 1 for line in self.text.split("\n"))
            self._line_starts = list(accumulate(lengths, initial=0))
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def start_of_line(self, line: int) -> int:
        self.locate(0)
        return self._line_starts[line - 1]

    def line_at(self, offset: int) -> str:
        end = self.text.find("\n", offset)
        start = self.text.rfind("\n", 0, offset) + 1
        return self.text[start : end if end >= 0 else None].rstrip("\r")


@attrs.define(eq=False, repr=False)
class Sources:
    """Every file of one compilation, by the number that its spans carry."""

    files: list[SourceFile] = attrs.Factory(list)

    def add(self, path: str, text: str) -> SourceFile:
        file = SourceFile(len(self.files), path, text)
        self.files.append(file)
        return file

    def file(self, span: Span) -> SourceFile:
        return self.files[file_id_of(span)]

    def holds(self, span: Span) -> bool:
        return file_id_of(span) < len(self.files)

    def text(self, span: Span) -> str:
        return self.file(span).text[start_of(span) : end_of(span)]

    def position(self, span: Span) -> str:
        file = self.file(span)
        line, column = file.locate(start_of(span))
        return f"{file.path}:{line}:{column}"
