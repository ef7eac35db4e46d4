"""A Map is a `dict`. A key that is not a number or a Str is stored frozen, so that it hashes."""

import math
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any, NoReturn

from mighty.interp.shortening import Shortened
from mighty.runtime.traps import TrapError
from mighty.sir.faults import Fault

__all__ = [
    "extracted",
    "frozen",
    "inserted",
    "missing_key",
    "overwrite",
    "selected",
    "thawed",
    "vacated",
]

_Table = dict[Any, Any]


class _FrozenMap(frozenset[tuple[Any, Any]]):
    """Equal whatever the order of its entries, which it remembers all the same."""

    entries: list[tuple[Any, Any]]


def frozen(key: Any) -> Any:
    if isinstance(key, Shortened):
        return str(key)
    if isinstance(key, dict):
        entries = [(inner, frozen(value)) for inner, value in key.items()]
        table = _FrozenMap(entries)
        table.entries = entries
        return table
    if isinstance(key, Iterable) and not isinstance(key, str):
        return tuple([frozen(part) for part in key])
    # Python finds a NaN by its identity, and a NaN equals nothing.
    return float("nan") if isinstance(key, float) and math.isnan(key) else key


def thawed(key: Any) -> Any:
    if isinstance(key, tuple):
        return [thawed(part) for part in key]
    if isinstance(key, _FrozenMap):
        return {inner: thawed(value) for inner, value in key.entries}
    return key


def missing_key() -> NoReturn:
    fault = Fault.OUT_OF_RANGE
    raise TrapError(fault.code, fault.status, "the map has no such key")


def inserted(table: _Table, key: Any, value: Any) -> Any:
    old = table.get(key, ...)
    table[key] = value
    return old


def extracted(table: _Table, key: Any) -> Any:
    return [thawed(key), table.pop(key)] if key in table else ...


def selected(table: _Table, other: _Table, is_shared: bool) -> _Table:
    return dict.fromkeys((filter if is_shared else filterfalse)(other.__contains__, table))


def vacated(table: _Table) -> list[list[Any]]:
    pairs = [[thawed(key), value] for key, value in table.items()]
    table.clear()
    return pairs


def overwrite(table: _Table, contents: _Table) -> None:
    """Assigns through a reference, which is the `dict` itself."""
    if contents is not table:
        table.clear()
        table.update(contents)
