"""The memory budget, in bytes of a fixed model and not of Python's allocator.

A value takes 8 bytes, and text or an aggregate takes 24 more and its contents. Allocation is
tallied as it happens, which is cheap. Only when the tally could have passed the limit is what the
task still holds counted, so that garbage is not held against it.
"""

import gc
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import attrs

WORD, _HEADER = 8, 24
_SCALARS = frozenset({int, float, bool, type(None)})
_SEQUENCES = frozenset({list, tuple, deque, set})


def own_size(value: Any) -> int:
    kind = type(value)
    if isinstance(value, str) or kind is bytearray:
        return _HEADER + len(value)
    if kind in _SEQUENCES or isinstance(value, list):
        return _HEADER + WORD * len(value)
    return _HEADER + 2 * WORD * len(value) if issubclass(kind, dict) else WORD


def reachable_size(roots: Iterable[Any], stop_at: type | None = None) -> int:
    """An object of the runtime's is looked into if it has a `held_values` method."""
    total, seen, pending = 0, set(), list(roots)
    while pending:
        value = pending.pop()
        kind = type(value)
        if kind in _SCALARS or id(value) in seen:
            continue
        seen.add(id(value))
        total += own_size(value)
        if kind in _SEQUENCES:
            if not _SCALARS.issuperset(map(type, value)):
                pending += value
        elif issubclass(kind, dict):
            pending += (*value, *value.values())
        elif kind is not stop_at and hasattr(kind, "held_values"):
            pending += value.held_values()
    return total


@attrs.define
class MemoryMeter:
    limit: int
    allocated: int = 0
    _next_count: int = attrs.Factory(lambda self: self.limit // 16, takes_self=True)
    _held_before: int | None = None

    def is_passed_by(self, size: int, count: Callable[[], int]) -> bool:
        self.allocated += size
        if self.allocated <= self._next_count:
            return False
        held = count()
        if self._held_before is None:
            # Counting when the budget starts would make every short turn pay for a large state.
            self._held_before = max(held - self.allocated, 0)
        used = min(held - self._held_before, self.allocated)
        self._next_count = self.allocated + max(self.limit - used, held // 16)
        return used > self.limit

    def lose_holder(self, count: Callable[[], int]) -> None:
        """What a task that leaves the budget held before it is no allowance for the others."""
        if self._held_before:
            self._held_before = min(self._held_before, count())


def collect_cycles() -> None:
    """From now on. Plain values form none, but agents can, as do the objects of trio and h11."""
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
