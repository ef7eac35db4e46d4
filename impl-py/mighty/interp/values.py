"""Operations on the interpreter's values that generated code calls by name.

Numbers, Bool and tag-only enums are Python's numbers, a Char is its code point and a Str is a
`str` of bytes. A Map is a `dict`. Every other value is a list, with its tag first if it is an enum.
An Option may be bare, as `options` tells.
A Box that nothing changes is just its contents.
A shared reference is the value itself. So is a mutable one to a list or a `dict`, and to anything
else it is `(list, index)`.
"""

import bisect  # noqa: F401
import ctypes
import heapq  # noqa: F401
import math
import struct
from collections import OrderedDict  # noqa: F401
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import accumulate
from operator import add
from typing import Any, NoReturn

from mighty.diagnostics.codes import Code
from mighty.interp.documents import *  # noqa: F403
from mighty.interp.shortening import *  # noqa: F403
from mighty.interp.tables import *  # noqa: F403
from mighty.interp.text import *  # noqa: F403
from mighty.runtime.traps import TrapError
from mighty.sir.faults import Fault

Location = tuple[Any, int]


class Window:
    """Part of a list, as a slice."""

    __slots__ = ("items", "span")

    def __init__(self, items: Any, low: int, high: int) -> None:
        is_window = isinstance(items, Window)
        self.items: list[Any] = items.items if is_window else items
        self.span: range = items.span[low:high] if is_window else range(low, high)

    def __len__(self) -> int:
        return len(self.span)

    def __iter__(self) -> Iterator[Any]:
        return map(self.items.__getitem__, self.span)

    def __getitem__(self, index: int) -> Any:
        return self.items[self.span[index]]

    def __setitem__(self, index: int, value: Any) -> None:
        self.items[self.span[index]] = value

    def copy(self) -> Any:
        return [*self.items[self.span.start : self.span.stop]]

    def held_values(self) -> list[Any]:
        return [self.items]

    def sort(self) -> None:
        self.items[self.span.start : self.span.stop] = sorted(self)

    def reverse(self) -> None:
        self.items[self.span.start : self.span.stop] = [*self][::-1]


def trap(code: int, status: int, message: str) -> NoReturn:
    raise TrapError(Code(code), status, message)


def overflow() -> NoReturn:
    raise TrapError.of(Fault.OVERFLOW)


def out_of_range() -> NoReturn:
    raise TrapError.of(Fault.OUT_OF_RANGE)


def locate(items: Any, index: int) -> Location:
    return (items, index) if index < len(items) else out_of_range()


def take(holder: Any, index: int) -> Any:
    value, holder[index] = holder[index], None
    return value


def repeated(items: Any, count: int) -> Any:
    try:
        return items * count
    except OverflowError:
        raise MemoryError from None


def swap(items: Any, first: int, second: int) -> None:
    if first < 0 or second < 0:
        out_of_range()
    items[first], items[second] = items[second], items[first]


def permute(items: Any, order: list[int]) -> None:
    for index, item in enumerate([items[at] for at in order]):
        items[index] = item


def sorted_positions(keys: Any) -> list[int]:
    return sorted(range(len(keys)), key=keys.__getitem__)


def checked_sum(items: Iterable[int], least: int, greatest: int) -> int:
    # Only a negative number can bring back a sum that had overflowed.
    is_rising = least == 0 or min(items, default=0) >= 0
    sums = [sum(items)] if is_rising else [*accumulate(items)]
    return sums[-1] if least <= min(sums) and max(sums) <= greatest else overflow()


def float_sum(items: Iterable[float], rounded: Callable[[float], float] | None) -> float:
    return reduce((lambda a, b: rounded(a + b)) if rounded else add, items, 0.0)


def numbers_between(start: int, end: int) -> list[int]:
    try:
        return [*range(start, end)]
    except OverflowError:
        raise MemoryError from None


def checked_power(base: int, exponent: int, least: int, greatest: int) -> Any:
    if abs(base) > 1 and exponent > greatest.bit_length():
        return ...
    return power if least <= (power := base**exponent) <= greatest else ...


def quotient(left: int, right: int, least: int) -> int:
    if right == -1 and left == least:
        overflow()
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def remainder(left: int, right: int, least: int) -> int:
    return left - right * quotient(left, right, least)


def float_quotient(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def float_remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def single(value: float) -> float:
    return ctypes.c_float(value).value


def single_of_integer(value: int) -> float:
    """Rounded once: the bits that a double would drop still count against a tie."""
    dropped = max(abs(value).bit_length() - 53, 0)
    kept = abs(value) >> dropped | bool(abs(value) & (1 << dropped) - 1)
    return single(math.copysign(math.ldexp(kept, dropped), value))


def saturated(value: float, least: int, greatest: int) -> int:
    if least < value < greatest:
        return int(value)
    return 0 if math.isnan(value) else least if value <= least else greatest


def square_root(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan


def reinterpreted(value: float, source: str, target: str) -> Any:
    """The same bits as another of `struct`'s types."""
    return struct.unpack(target, struct.pack(source, value))[0]
