"""A Json from and to text, by Python's own scanner and escapes."""

import itertools
import math
from collections.abc import Callable
from typing import Any

from mighty.interp.text import characters, shortest_f64, utf8

__all__ = ["parsed_json", "written_json"]

_NULL, _BOOL, _NUMBER, _TEXT, _ARRAY, _OBJECT = range(6)  # as `Json` lists its variants
_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}
_Json = list[Any]


def parsed_json(text: str, deepest: int) -> Any:
    """A bare Option. Whatever is wrong with a text is left for the library's reader to tell."""
    import json

    if text.count("[") + text.count("{") > deepest and _depth(text) > deepest:
        return ...
    # An escape gives a character, where all else here is a byte.
    has_escapes = "\\u" in text
    try:
        # Every member is kept, since one that a later one replaces must be valid too.
        source = characters(text) if has_escapes else text
        value = json.loads(source, parse_int=float, object_pairs_hook=tuple)
        return _converted(value, utf8 if has_escapes else None)
    except ValueError:
        return ...


def _depth(text: str) -> int:
    others = bytes(byte for byte in range(256) if chr(byte) not in '"[]{}')
    marks = (
        text.encode("latin-1").replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, others)
    )
    brackets = "".join(marks.replace(b'""', b"").decode().split('"')[::2])
    return max(itertools.accumulate(map(_STEPS.__getitem__, brackets)), default=0)


def _converted(value: Any, encode: Callable[[str], str] | None) -> _Json:
    kind = type(value)
    if kind is float:
        if value - value:
            raise ValueError
        return [_NUMBER, value]
    if kind is str:
        return [_TEXT, [encode(value) if encode else value]]
    if kind is tuple:
        members = {}
        for key, member in value:
            members[encode(key) if encode else key] = _converted(member, encode)
        return [_OBJECT, members]
    if kind is list:
        return [_ARRAY, [_converted(item, encode) for item in value]]
    return [_NULL] if value is None else [_BOOL, value]


def written_json(whole: _Json) -> str:
    """The compact form."""
    from json.encoder import encode_basestring as quoted

    pieces: list[str] = []
    add = pieces.append

    def write(value: _Json) -> None:
        tag = value[0]
        if tag == _NUMBER and math.isfinite(value[1]):
            digits = repr(value[1])
            add(shortest_f64(value[1]) if "e" in digits else digits.removesuffix(".0"))
        elif tag == _TEXT:
            add(quoted(str(value[1][0])))
        elif tag == _OBJECT:
            before, members = "{", value[1]
            for key in sorted(members):
                add(f"{before}{quoted(key)}:")
                write(members[key])
                before = ","
            add("}" if members else "{}")
        elif tag == _ARRAY:
            before = "["
            for item in value[1]:
                add(before)
                write(item)
                before = ","
            add("]" if value[1] else "[]")
        else:
            add(("true" if value[1] else "false") if tag == _BOOL else "null")

    write(whole)
    return "".join(pieces)
