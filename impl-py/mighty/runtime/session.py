"""One run of a program: the parts of the runtime, put together."""

import functools
import os
import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mighty.runtime import waiting
from mighty.runtime.agents import Agents
from mighty.runtime.files import Files
from mighty.runtime.host import Host, environment_variable
from mighty.runtime.journal import Journal
from mighty.runtime.observer import Observer, telemetry_sink
from mighty.runtime.standard_input import StandardInput
from mighty.runtime.tasks import Scheduler, Steps

if TYPE_CHECKING:
    from mighty.runtime.http import Network


class Session:
    def __init__(
        self,
        arguments: Sequence[str],
        journal: Journal,
        *,
        seed: int | None,
        step_budget: int | None,
        can_wait: bool,
    ) -> None:
        self.journal = journal
        self.host = Host(arguments)
        self.scheduler = Scheduler(journal, step_budget, is_virtual=seed is not None)
        sink = telemetry_sink()
        is_observed = sink or journal.is_kept
        self.observer = Observer(journal, self.scheduler.clock, sink) if is_observed else None
        self.agents = Agents(self.scheduler, self.observer, can_wait=can_wait)
        self.files = Files(self.scheduler, self.host)
        self.input = StandardInput(self.scheduler, self.host)
        self.jitter = random.Random(seed or 0)
        self._entropy = os.urandom if seed is None else random.Random(f"rand {seed}").randbytes

    @functools.cached_property
    def network(self) -> "Network":
        with self.scheduler.clock.stopped():
            from mighty.runtime.http import Network

        return Network(self.scheduler, self.host)

    def now(self) -> int:
        reading = self.scheduler.clock.now()
        return self.scheduler.take_in("time.now", lambda: reading, "ClockRead")

    def random_seed(self) -> int:
        return self.scheduler.take_in(
            "rand", lambda: int.from_bytes(self._entropy(8)), "RandomRead"
        )

    def variable(self, name: str) -> str:
        return self.scheduler.take_in(f"env {name}", lambda: environment_variable(name))

    def run(self, main: Steps) -> None:
        """Until nothing is left to do, and then agents' states are dropped, the newest first."""
        self.scheduler.start(main)
        waiting.run(self.scheduler, self.host.output.flush, self.agents.stop_newest)

    def save(self, status: int | None = None) -> None:
        try:
            self.host.output.flush()
        finally:
            self.journal.close(status)
