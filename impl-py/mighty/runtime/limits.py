"""Budgets, deadlines and sandboxes: what is asked for, and the meters that enforce it."""

import functools
import math
from typing import Any

import attrs

from mighty.diagnostics.codes import Code
from mighty.runtime.clocks import Clock, JournalledClock, VirtualClock
from mighty.runtime.journal import Journal
from mighty.runtime.memory import MemoryMeter
from mighty.runtime.sandbox import Grant, Grants, roots
from mighty.runtime.traps import TrapError

DEFAULT_MAILBOX_DEPTH = 1024
_STEPS_BETWEEN_CHECKS = 1000


@attrs.frozen
class Limits:
    """What one `budget`, `sandbox` or `@deadline` says. Times are in nanoseconds."""

    deadline: float = math.inf
    wall: float = math.inf
    cpu: float = math.inf
    memory: float = math.inf
    steps: float = math.inf
    mailbox: int | None = None
    policy: str | None = None
    grant: Grant | None = None

    @property
    def is_budget(self) -> bool:
        return min(self.wall, self.cpu, self.memory, self.steps) < math.inf

    def allowing(self, kind: str, target: str) -> "Limits":
        grant = self.grant or Grant()
        allowed = (target,) if kind == "hosts" else roots(target)
        return attrs.evolve(
            self, grant=attrs.evolve(grant, **{kind: (*getattr(grant, kind), *allowed)})
        )


@functools.lru_cache(maxsize=256)
def deadline(nanoseconds: int) -> Limits:
    return Limits(deadline=nanoseconds)


@attrs.frozen
class Surroundings:
    """What an agent takes from the place where it was spawned."""

    grants: Grants = ()
    mailbox: int = DEFAULT_MAILBOX_DEPTH
    policy: str = "block"
    budgets: tuple[Limits, ...] = ()  # each applies afresh to every turn
    deepest_mailbox: float = math.inf  # the default may be raised, but not a stated depth

    def within(self, limits: Limits) -> "Surroundings":
        stated = math.inf if limits.mailbox is None else max(limits.mailbox, 1)
        deepest = min(self.deepest_mailbox, stated)
        return Surroundings(
            (*self.grants, limits.grant) if limits.grant else self.grants,
            self.mailbox if deepest == math.inf else int(deepest),
            limits.policy or self.policy,
            (*self.budgets, limits) if limits.is_budget else self.budgets,
            deepest,
        )


@attrs.define
class Meter:
    """Limits in force, as the readings at which they are passed."""

    outside: Surroundings
    deadline: float
    wall: float = math.inf
    cpu: float = math.inf
    steps: float = math.inf
    memory: MemoryMeter | None = None
    is_budget: bool = False
    # Once work is detached under it: the tasks that it covers, each with its captures if any.
    sharers: dict[Any, Any] | None = None


class Gauges:
    """The readings that meters are held against. A step is a call or a turn of a loop."""

    def __init__(self, journal: Journal, *, is_virtual: bool) -> None:
        # Generated code counts this down, and calls for a check when it passes zero.
        self.allowance = [0]
        self._steps_allowed = 0
        self.clock = (
            VirtualClock(self.steps)
            if is_virtual
            else JournalledClock(journal)
            if journal.is_kept
            else Clock()
        )

    def steps(self) -> int:
        return self._steps_allowed - self.allowance[0]

    def spend_step(self) -> None:
        """For a loop of the runtime's own, which must move a virtual clock as any other does."""
        self.allowance[0] -= 1

    def check_soon(self) -> None:
        self._steps_allowed, self.allowance[0] = self.steps(), 0

    def meter(self, limits: Limits, outside: Surroundings) -> Meter:
        if limits.deadline < math.inf:
            return Meter(outside, self.clock.now() + limits.deadline)
        self.check_soon()
        return Meter(
            outside,
            math.inf,
            limits.wall + (self.clock.now() if limits.wall < math.inf else 0),
            limits.cpu + (self.clock.cpu() if limits.cpu < math.inf else 0),
            limits.steps + self.steps(),
            MemoryMeter(int(limits.memory)) if limits.memory < math.inf else None,
            limits.is_budget,
        )

    def shift(self, meters: list[Meter], direction: int) -> None:
        """Stops (-1) or starts (1) a task's meters, so that others' work is not charged to it."""
        for meter in meters:
            meter.steps += direction * self.steps()
            if meter.cpu < math.inf:
                meter.cpu += direction * self.clock.cpu()

    def check(self, meters: list[Meter]) -> None:
        """Traps if any limit is passed, and otherwise allows some more steps."""
        steps = self._steps_allowed - self.allowance[0]
        now = self.clock.glance()
        allowance = _STEPS_BETWEEN_CHECKS
        for meter in meters:
            if now >= meter.deadline:
                trap = TrapError(Code.DEADLINE_EXCEEDED, 1, "the deadline passed")
            elif now >= meter.wall:
                trap = _used_up("wall-time")
            elif steps > meter.steps:
                trap = _used_up("step")
            elif meter.cpu < math.inf and self.clock.cpu() > meter.cpu:
                trap = _used_up("CPU-time")
            else:
                if meter.steps - steps < allowance:
                    allowance = int(meter.steps - steps)
                continue
            raise blamed(trap, meters, meter)
        self.allowance[0] = allowance
        self._steps_allowed = steps + allowance


def _used_up(budget: str) -> TrapError:
    return TrapError(Code.BUDGET_EXCEEDED, 3, f"the {budget} budget is used up")


def blamed(trap: TrapError, meters: list[Meter], spent: Meter) -> TrapError:
    trap.limit_depth = next(depth for depth, meter in enumerate(meters) if meter is spent)
    return trap
