"""The process's streams, arguments and environment.

A Str is held as its UTF-8 bytes decoded as Latin-1, so that lengths, offsets and order are those
of the bytes, and Python's own string operations apply.
"""

import os
import sys
from collections.abc import Callable, Sequence

STR_ENCODING = "latin-1"

Outcome = list[bool | str]  # the tuple `(Bool, Str)`: success, and the bytes or the reason


def to_str(text: str) -> str:
    return os.fsencode(text).decode(STR_ENCODING)


def from_str(text: str) -> str:
    return os.fsdecode(text.encode(STR_ENCODING))


def valid_text(data: bytes) -> str:
    """As a Str, with U+FFFD for whatever is not UTF-8."""
    return data.decode(errors="replace").encode().decode(STR_ENCODING)


def outcome_of(subject: str, operation: Callable[[], str]) -> Outcome:
    try:
        return [True, operation()]
    except OSError as error:
        return [False, f"{subject}: {to_str(error.strerror or 'failed')}"]


class Host:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = [to_str(argument) for argument in arguments]
        self.output = open(1, "w", encoding=STR_ENCODING, newline="", closefd=False)  # noqa: SIM115

    def write_error(self, text: str) -> None:
        self.output.flush()
        sys.stderr.buffer.write(text.encode(STR_ENCODING))
        sys.stderr.buffer.flush()


def environment_variable(name: str) -> str:
    return to_str(os.environ.get(from_str(name), ""))


def is_utf8(text: str) -> bool:
    return text.isascii() or valid_text(text.encode(STR_ENCODING)) == text
