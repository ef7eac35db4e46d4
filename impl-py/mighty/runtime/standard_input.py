"""Standard input. Other tasks run while it is waited for."""

import os
from collections import deque
from functools import partial

from mighty.runtime import pipes
from mighty.runtime.host import STR_ENCODING, Host, Outcome, is_utf8, outcome_of
from mighty.runtime.tasks import Scheduler, Steps

_CHUNK = 1 << 16


class StandardInput:
    def __init__(self, scheduler: Scheduler, host: Host) -> None:
        self._scheduler = scheduler
        self._host = host
        self._unread = bytearray()
        # Whole, valid lines without their ends, which come before `_unread`. Generated code takes
        # them with no call into the runtime.
        self.lines: deque[str] = deque()
        self._split_text = ""  # what they were split from
        self._is_splitting = True  # until the next read, once invalid text is found

    def line(self) -> Outcome | Steps:
        self._join()
        end = self._unread.find(b"\n")
        if end < 0:
            return self._read_until("\n")
        outcome = self._taken(end + 1)
        if self._is_splitting:
            self._split()
        return outcome

    def _split(self) -> None:
        end = self._unread.rfind(b"\n") + 1
        text = self._unread[:end].decode(STR_ENCODING)
        self._is_splitting = is_utf8(text)
        if self._is_splitting:
            del self._unread[:end]
            self._split_text = text
            self.lines += (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
            self.lines.pop()

    def _join(self) -> None:
        """Puts back the lines that have not been taken, with the ends that they had."""
        if self.lines:
            left = self._split_text.split("\n")[-len(self.lines) - 1 :]
            self._unread[:0] = "\n".join(left).encode(STR_ENCODING)
            self.lines.clear()

    def rest(self) -> Steps:
        self._join()
        return self._read_until(None)

    def _taken(self, count: int) -> Outcome:
        text = self._unread[:count].decode(STR_ENCODING)
        del self._unread[:count]
        return [True, text]

    def _read_until(self, ending: str | None) -> Steps:
        scheduler = self._scheduler
        while True:
            self._host.output.flush()  # a prompt is seen before its answer is wanted
            while not scheduler.is_alone() and scheduler.journal.sample("input", _would_block):
                yield from scheduler.perform("stdin ready", partial(pipes.readiness, 0))
                self._join()
                if ending and ending.encode() in self._unread:  # another task has read meanwhile
                    return self.line()
            outcome = scheduler.take_in("stdin", lambda: outcome_of("standard input", _chunk))
            succeeded, chunk = outcome
            assert isinstance(chunk, str)
            if not succeeded:
                return outcome
            if not chunk:
                return self._taken(len(self._unread))
            self._unread += chunk.encode(STR_ENCODING)
            self._is_splitting = True
            if ending and ending in chunk:
                return self.line()
            if scheduler.has_limits():  # the input may be always ready and never end
                scheduler.require_room(len(self._unread))
                scheduler.gauges.spend_step()
                scheduler.check_limits()
                self._join()  # a task whose limit has passed may have run, and read


def _chunk() -> str:
    return os.read(0, _CHUNK).decode(STR_ENCODING)


def _would_block() -> bool | None:
    return None if pipes.is_ready(0) else True
