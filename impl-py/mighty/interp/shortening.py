"""Python copies a `str` to shorten it, so a long String that loses its end holds bytes for a while.

In a program that shortens any String, whatever reads one's text settles it first, unless it asks
only what a Shortened can answer.
"""

from __future__ import annotations

from collections import UserString
from typing import Any

from mighty.interp.text import characters

__all__ = ["popped", "settled", "shortened"]

PRIMITIVES = frozenset(("String.pop", "String.shorten"))
ANSWERS = ("Str.len", "Str.is_empty", "Str.starts_with", "Str.ends_with")

_CHEAP_TO_COPY = 2048  # bytes


class Shortened(UserString):
    def __init__(self, text: str) -> None:
        self.held = bytearray(text, "latin-1")

    @property
    def data(self) -> str:  # type: ignore[override]
        return self.held.decode("latin-1")

    def __len__(self) -> int:
        return len(self.held)

    def __iadd__(self, more: Any) -> Shortened:  # type: ignore[misc]
        self.held += more.encode("latin-1")
        return self

    def __eq__(self, other: Any) -> bool:
        return len(self) == len(other) and self.data == other

    __hash__ = None  # type: ignore[assignment]

    def startswith(self, prefix: Any, *_: Any) -> bool:
        return self.held.startswith(prefix.encode("latin-1"))

    def endswith(self, suffix: Any, *_: Any) -> bool:
        return self.held.endswith(suffix.encode("latin-1"))

    def held_values(self) -> list[Any]:
        return [self.held]


def settled(string: list[Any]) -> str:
    string[0] = text = str(string[0])
    return text


def shortened(string: list[Any], size: int) -> bool:
    """False, and no change, inside a character. `size` is less than its length."""
    text = string[0]
    if type(text) is str:
        if "\x80" <= text[size] < "\xc0":
            return False
        # What is kept is then paid for by what goes.
        if size < _CHEAP_TO_COPY or size < len(text) // 2:
            string[0] = text[:size]
            return True
        string[0] = text = Shortened(text)
    if text.held[size] & 0xC0 == 0x80:
        return False
    del text.held[size:]
    return True


def popped(string: list[Any]) -> int:
    """The last character, of which there is one."""
    text = string[0]
    if type(text) is not str:
        end = text.held[-4:].decode("latin-1")
    elif len(text) < _CHEAP_TO_COPY and (last := text[-1]) < "\x80":
        string[0] = text[:-1]
        return ord(last)
    else:
        end = text[-4:]
    size = 1
    while not shortened(string, len(text) - size):
        size += 1
    return ord(characters(end[-size:]))
