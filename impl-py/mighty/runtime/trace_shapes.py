"""What each value in a trace must be like, since a replay hands it to code that trusts it."""

import re
from collections.abc import Callable
from typing import Any

Shape = Callable[[Any], bool]


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1 << 64


def is_str(value: Any) -> bool:
    """A Str has one character for each of its bytes."""
    return type(value) is str and (value.isascii() or max(value) <= "\xff")


def _is_flag(value: Any) -> bool:
    return type(value) is bool


def _list_of(shape: Shape) -> Shape:
    return lambda value: type(value) is list and all(map(shape, value))


def _pair(first: Shape, second: Shape) -> Shape:
    return lambda v: type(v) is list and len(v) == 2 and first(v[0]) and second(v[1])


def _results(fits: Callable[[int], bool]) -> Shape:
    """Why an operation on the network failed; or "", and a fitting number of results."""
    return lambda v: bool(_list_of(is_str)(v) and v and (len(v) == 1 if v[0] else fits(len(v) - 1)))


# By the event's kind and source. A path or an HTTP method can make a source match more than one.
_READS: list[tuple[str, str, Shape]] = [
    ("ClockRead", ".*", is_count),
    ("RandomRead", ".*", is_count),
    ("IoRead", "env .*", is_str),
    ("IoRead", r"stdin ready|fs\.wait .*", lambda value: value is None),
    ("IoRead", r"stdin|fs\.(?!wait ).*", _pair(_is_flag, is_str)),
    ("IoRead", "connect to .*|read", _results(lambda count: count == 1)),
    ("IoRead", "listen on .*", _results(lambda count: count == 2)),
    ("IoRead", r"accept|close|(write|respond \d+) sha256:\w+", _results(lambda count: count < 2)),
    ("IoRead", "request", _results(lambda count: count != 2 and count % 2 == 0)),
    ("IoRead", r".*://.* sha256:\w+", _results(lambda count: count > 0 and count % 2 == 0)),
]
_SAMPLES: dict[str, Shape] = {
    "time": is_count,
    "CPU time": is_count,
    "size": is_count,
    "finished I/O": _list_of(is_count),
    "input": _is_flag,
    "kind of file": _is_flag,
    "pipe": _pair(is_count, _is_flag),
    "refusal": is_str,
}


def is_reading(kind: str, source: Any, value: Any) -> bool:
    return type(source) is str and any(
        kind == wanted and re.fullmatch(pattern, source, re.DOTALL) and fits(value)
        for wanted, pattern, fits in _READS
    )


def is_sample(subject: str, news: Any) -> bool:
    return subject in _SAMPLES and _SAMPLES[subject](news)
