"""Everything that a run learns from outside passes through a journal.

This one only passes it on. Those in `trace` write it down, or give back what was written.
"""

from collections.abc import Callable
from typing import Any, TextIO, TypeVar

T = TypeVar("T")


class Journal:
    is_kept = False  # whether events are wanted
    is_replaying = False

    def event(self, kind: str, fields: dict[str, Any]) -> None:
        """Something that the program did."""

    def take_in(self, kind: str, fields: dict[str, Any], read: Callable[[], T]) -> T:
        """A value that the program is given."""
        return read()

    def sample(self, subject: str, read: Callable[[], T | None]) -> T | None:
        """News for the scheduler alone, such as the time; None when there is none."""
        return read()

    def digest(self, data: bytes) -> str:
        """Added to the name of a write, so that a replay notices if other bytes are written."""
        if not self.is_kept:
            return ""
        import hashlib

        return f" sha256:{hashlib.sha256(data).hexdigest()[:16]}"

    def output(self, stream: TextIO) -> Callable[[str], object]:
        """How the program is to write to its standard output."""
        return stream.write

    def close(self, status: int | None) -> None:
        """The run has ended with this exit code; None if it was cut short from outside."""
