"""Whether two texts are the same program with the same comments."""

from collections.abc import Iterator
from itertools import zip_longest

from mighty.diagnostics.report import Report
from mighty.diagnostics.source import SourceFile, Sources, end_of, start_of
from mighty.fmt.pieces import read_gap
from mighty.syntax import parser, tree
from mighty.syntax.lexer import NEWLINE, tokenize
from mighty.syntax.walk import parts


def same_program(
    first: Sources, first_items: list[tree.Item], second: Sources, second_items: list[tree.Item]
) -> bool:
    shapes = zip_longest(_shape(first_items), _shape(second_items))
    same_tree = all(one == other for one, other in shapes)
    return same_tree and _comments(first.files[0]) == _comments(second.files[0])


def _shape(root: object) -> Iterator[object]:
    """The tree, flattened and without its positions."""
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, tree.MacroCall):
            arguments = parser.parse_arguments(value.tokens, Report())
            pending += value.name, value.tokens if arguments is None else arguments
        elif isinstance(value, tree.Node):
            yield type(value)
            pending += [part for _, part in parts(value)]
        elif isinstance(value, list):
            yield len(value)
            pending += value
        else:
            yield value[:2] if isinstance(value, tuple) else value


def _comments(file: SourceFile) -> list[str]:
    found, position = [], 0
    for kind, _, span in tokenize(file):
        if kind != NEWLINE:
            if "/" in (gap := file.text[position : start_of(span)]):
                found += [comment.text for comment in read_gap(gap)[0]]
            position = end_of(span)
    return found
