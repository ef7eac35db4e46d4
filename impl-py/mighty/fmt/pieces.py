"""A file as the tokens to print, each with the comments and line ends that stand before it."""

import re
from collections.abc import Iterator

import attrs

from mighty.diagnostics.report import Report
from mighty.diagnostics.source import SourceFile, end_of, start_of
from mighty.syntax import layout, parser, tree
from mighty.syntax.lexer import NEWLINE, Token, tokenize
from mighty.syntax.walk import subtrees

_COMMENT_EDGE = re.compile(r"/\*|\*/")
_GAP_PART = re.compile(r"\n|//[^\n]*|/\*")


@attrs.frozen
class Comment:
    line_ends_before: int
    text: str


@attrs.define
class Piece:
    kind: str
    text: str
    comments: list[Comment]
    line_ends_before: int
    was_spaced: bool
    starts_entry: bool  # it follows a line end that ended a statement, an item or an entry


def split(file: SourceFile, items: list[tree.Item]) -> list[Piece]:
    bound_names = {
        end_of(node.name.span)
        for node in subtrees(items)
        if isinstance(node, tree.BindingPattern) and node.inner
    }
    pieces, position, starts_entry = [], 0, True
    for kind, start, end in _spans(file, layout.settle(tokenize(file))):
        if kind == NEWLINE:
            starts_entry = True
            continue
        comments, line_ends = read_gap(file.text[position:start])
        kind = "BINDS" if kind == "@" and position in bound_names else kind
        text = "!{" if kind in ("_ROW", "!{") else file.text[start:end]
        pieces.append(Piece(kind, text, comments, line_ends, start > position, starts_entry))
        position, starts_entry = end, False
    return pieces


def _spans(file: SourceFile, tokens: list[Token]) -> Iterator[tuple[str, int, int]]:
    """A macro's arguments are opened up if they are expressions. Its body stays as written."""
    previous = ""
    for kind, value, span in tokens:
        start, end = start_of(span), end_of(span)
        is_call = kind == "TOKENS" and previous == "!"
        if is_call and parser.parse_arguments(value, Report()) is not None:
            yield file.text[start], start, start + 1
            yield from _spans(file, layout.settle(value, "(")[:-1])
            yield file.text[end - 1], end - 1, end
        else:
            yield kind, start, end
        previous = kind


def read_gap(gap: str) -> tuple[list[Comment], int]:
    """The comments between two tokens, and how many line ends follow the last."""
    if "/" not in gap:
        return [], gap.count("\n")
    comments: list[Comment] = []
    line_ends = position = 0
    while found := _GAP_PART.search(gap, position):
        position = _end_of_block_comment(gap, found.start()) if found[0] == "/*" else found.end()
        if found[0] == "\n":
            line_ends += 1
        else:
            comments.append(Comment(line_ends, gap[found.start() : position].rstrip()))
            line_ends = 0
    return comments, line_ends


def _end_of_block_comment(gap: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(gap, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(gap)
