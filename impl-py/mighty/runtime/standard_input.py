"""Standard input. Other tasks run while it is waited for."""

import os
from functools import partial

from mighty.runtime import pipes
from mighty.runtime.host import STR_ENCODING, Host, Outcome, outcome_of
from mighty.runtime.tasks import Scheduler, Steps

_CHUNK = 1 << 16


class StandardInput:
    def __init__(self, scheduler: Scheduler, host: Host) -> None:
        self._scheduler = scheduler
        self._host = host
        self._unread = bytearray()

    def line(self) -> Outcome | Steps:
        end = self._unread.find(b"\n")
        return self._taken(end + 1) if end >= 0 else self._read_until("\n")

    def rest(self) -> Steps:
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
            if ending and ending in chunk:
                return self.line()
            if scheduler.has_limits():  # the input may be always ready and never end
                scheduler.require_room(len(self._unread))
                scheduler.gauges.spend_step()
                scheduler.check_limits()


def _chunk() -> str:
    return os.read(0, _CHUNK).decode(STR_ENCODING)


def _would_block() -> bool | None:
    return None if pipes.is_ready(0) else True
