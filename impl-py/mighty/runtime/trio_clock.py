"""The virtual clock as trio's own, so that its time-outs and a program's timers share one time."""

import contextlib
import math
import time
from collections.abc import Iterator

import trio

from mighty.runtime.clocks import SECOND, VirtualClock


class TrioClock(trio.abc.Clock):
    """Like `trio.testing.MockClock`, but it counts whole nanoseconds, and steps advance it too."""

    def __init__(self, clock: VirtualClock) -> None:
        self._clock = clock
        self._idle_since: float | None = None  # in real seconds
        self._until = math.inf
        self._is_patient = False

    def start_clock(self) -> None:
        """It has run since the program started."""

    def current_time(self) -> float:
        return self._clock.now() / SECOND

    @contextlib.contextmanager
    def idling(self, until: float, *, is_patient: bool) -> Iterator[None]:
        """No task is ready, so the clock may jump to each deadline in turn, as far as `until`.

        While a peer may yet answer it `is_patient`: it jumps by a second at most, and only once
        that time has really passed. So a prompt answer takes no time at all.
        """
        self._idle_since, self._until, self._is_patient = time.monotonic(), until, is_patient
        try:
            yield
        finally:
            self._idle_since = None

    def deadline_to_sleep_time(self, deadline: float) -> float:
        if deadline <= self.current_time():
            return 0
        if self._idle_since is None or deadline == math.inf:
            return math.inf
        now = self._clock.now()
        goal = min(max(math.ceil(deadline * SECOND), now + 1), self._until)
        if self._is_patient:
            goal = min(goal, now + SECOND)
            due = self._idle_since + (goal - now) / SECOND
            if (left := due - time.monotonic()) > 0:
                return left
            self._idle_since = due
        self._clock.skip_to(goal)
        return 0
