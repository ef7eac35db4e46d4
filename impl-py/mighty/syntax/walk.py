"""Generic traversal of the syntax tree."""

import functools
from collections.abc import Callable, Iterator

import attrs

from mighty.syntax import tree


def parts(node: tree.Node) -> list[tuple[str, object]]:
    """Its fields by name, but for its span."""
    return [(name, getattr(node, name)) for name in _field_names(node.__class__)]


def _list_field_names(cls: type) -> list[str]:
    return [field.name for field in attrs.fields(cls)[1:]]


_field_names: Callable[[type], list[str]] = functools.cache(_list_field_names)


def subtrees(root: object) -> Iterator[tree.Node]:
    """Every node in a node or a list, parents first."""
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, tree.Node):
            yield value
            pending += [part for _, part in reversed(parts(value))]
        elif isinstance(value, list):
            pending += reversed(value)
