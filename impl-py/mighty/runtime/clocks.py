"""The time since the program started and the CPU time, both in nanoseconds."""

import contextlib
import time
from collections.abc import Callable, Iterator

from mighty.runtime.journal import Journal

SECOND = 1_000_000_000
NANOSECONDS_PER_STEP = 100
_GLANCE_PRECISION = 1_000_000


class Clock:
    is_virtual = False

    def __init__(self) -> None:
        self._started = time.monotonic_ns()
        self._cpu_started = 0

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """For start-up that is put off until needed, such as an import. No limit pays for it."""
        before, cpu_before = time.monotonic_ns(), time.process_time_ns()
        yield
        self._started += time.monotonic_ns() - before
        self._cpu_started += time.process_time_ns() - cpu_before

    def now(self) -> int:
        return time.monotonic_ns() - self._started

    def glance(self) -> int:
        """For frequent checks. It may be up to a millisecond behind `now`."""
        return time.monotonic_ns() - self._started

    def peek(self) -> int:
        """The real time, for what a replay does not do: no journal holds it."""
        return time.monotonic_ns() - self._started

    def cpu(self) -> int:
        return time.process_time_ns() - self._cpu_started


class JournalledClock(Clock):
    """Its readings are in the journal, so a replay meets each deadline at the same step."""

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        self._now = self._cpu = 0

    def _moved(self, subject: str, read: Callable[[], int], last: int, precision: int) -> int:
        def news() -> int | None:
            return reading if (reading := read()) - last >= precision else None

        return self._journal.sample(subject, news) or last

    def now(self) -> int:
        self._now = self._moved("time", super().now, self._now, 1)
        return self._now

    def glance(self) -> int:
        self._now = self._moved("time", super().now, self._now, _GLANCE_PRECISION)
        return self._now

    def cpu(self) -> int:
        self._cpu = self._moved("CPU time", super().cpu, self._cpu, _GLANCE_PRECISION)
        return self._cpu


class VirtualClock(Clock):
    """Steps advance it, and it jumps over the time in which nothing is ready.

    trio runs on it too, through `trio_clock`.
    """

    is_virtual = True

    def __init__(self, steps: Callable[[], int]) -> None:
        super().__init__()
        self._steps = steps
        self._skipped = 0

    def now(self) -> int:
        return self._skipped + self.cpu()

    glance = now

    def cpu(self) -> int:
        return self._steps() * NANOSECONDS_PER_STEP

    def skip_to(self, moment: float) -> None:
        self._skipped += max(int(moment) - self.now(), 0)
