"""The operations on text that Python does faster than the library's loops."""

import codecs
import functools
import itertools
import re
from typing import Any

__all__ = [
    "WHITE_SPACE",
    "ByteView",
    "append_text",
    "characters",
    "first_invalid",
    "indexable",
    "letter_at",
    "next_special",
    "read_decimal",
    "read_f64",
    "shortest_f64",
    "utf8",
    "words_of",
]

# Unicode's White_Space. Python's own list also has the four separators below the space.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
_FLOAT = r"(?ai)[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)"
_WIDEST_INTEGER = 39  # digits
_NEARBY = 256  # bytes
_SPECIAL = re.compile(r'[^\x00-\x1f"\\]*')


class ByteView:
    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __getitem__(self, index: int) -> int:
        return ord(self.text[index])


def characters(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode()


def utf8(letters: str) -> str:
    return letters if letters.isascii() else letters.encode().decode("latin-1")


def append_text(string: list[Any], more: str) -> None:
    # CPython appends in place only to a string that nothing but a variable holds.
    text, string[0] = string[0], None
    text += more
    string[0] = text


# A loop asks about a few texts again and again.
_remembered = functools.lru_cache(maxsize=32)(characters)


def indexable(text: str) -> str:
    return _remembered(text) if len(text) > _NEARBY else characters(text)


def letter_at(text: str, index: int) -> Any:
    letters = indexable(text)
    return ord(letters[index]) if index < len(letters) else ...


def first_invalid(items: Any) -> Any:
    """Looks at ever longer starts, so that its time depends on where the fault is."""
    size = _NEARBY
    while True:
        try:
            codecs.utf_8_decode(bytes(itertools.islice(items, size)), None, size >= len(items))
        except UnicodeDecodeError as error:
            return error.start
        if size >= len(items):
            return ...
        size *= 16


def words_of(text: str) -> list[str]:
    if text.isascii() and not any(mark in text for mark in "\x1c\x1d\x1e\x1f"):
        return text.split()
    return [utf8(word) for word in re.findall(f"[^{WHITE_SPACE}]+", characters(text))]


def next_special(text: str, start: int) -> int:
    plain = _SPECIAL.match(text, start)
    assert plain
    return plain.end()


def read_decimal(text: str, least: int, greatest: int) -> Any:
    digits = text[1:] if text.startswith(("+", "-") if least else "+") else text
    if not digits.isdecimal() or len(digits := digits.lstrip("0") or "0") > _WIDEST_INTEGER:
        return ...
    value = -int(digits) if text[0] == "-" else int(digits)
    return value if least <= value <= greatest else ...


def read_f64(text: str) -> Any:
    is_plain = text.replace(".", "", 1).isdecimal()
    return float(text) if is_plain or re.fullmatch(_FLOAT, text) else ...


def shortest_f64(number: float) -> str:
    text = repr(number)
    if "e" in text:
        import decimal

        return format(decimal.Decimal(text), "f")
    return text.removesuffix(".0")
