"""Runs the scheduler to its end. trio does the waiting, and is started only when it must."""

import contextlib
import math
from collections.abc import Callable

from mighty.runtime.clocks import SECOND, VirtualClock
from mighty.runtime.memory import collect_cycles
from mighty.runtime.tasks import Operation, Scheduler


def run(
    scheduler: Scheduler, before_waiting: Callable[[], None], find_more: Callable[[], bool]
) -> None:
    """`find_more` is asked for work when there is none left, and says whether it found any."""

    def next_pause() -> float | None:
        while (pause := scheduler.run_until_idle()) is None and find_more():
            pass
        return pause

    while (pause := next_pause()) is not None:
        is_simulated = scheduler.clock.is_virtual and not scheduler.operations
        if not (is_simulated or scheduler.journal.is_replaying):
            _run_on_trio(scheduler, pause, next_pause, before_waiting)
            return
        scheduler.end_pause(pause)


def _is_peer_awaited(scheduler: Scheduler, until: float) -> bool:
    """A server's callers may never come, so the program's own timers do not wait for them."""
    return until == math.inf or not all(each.is_passive for each in scheduler.operations.values())


def _run_on_trio(
    scheduler: Scheduler,
    first: float,
    next_pause: Callable[[], float | None],
    before_waiting: Callable[[], None],
) -> None:
    clock = scheduler.clock
    with clock.stopped():
        import trio

        from mighty.runtime.trio_clock import TrioClock

    virtual = TrioClock(clock) if isinstance(clock, VirtualClock) else None
    sleepers = trio.lowlevel.ParkingLot()
    failures: list[Exception] = []

    async def carry_out(operation: Operation, scope: trio.CancelScope) -> None:
        with scope:
            operation.result = await operation.perform()
            operation.is_finished = True
            scheduler.finished.append(operation.number)
            sleepers.unpark_all()

    async def settle() -> None:
        """Under a seed, trio's shuffling must not decide which I/O starts or ends first."""
        if virtual:
            from trio.testing import wait_all_tasks_blocked  # it imports pytest, if that is there

            await wait_all_tasks_blocked()

    async def rest(until: float) -> None:
        """Until then, or until some I/O finishes."""
        idling: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if virtual:
            idling = virtual.idling(until, is_patient=_is_peer_awaited(scheduler, until))
            scope = trio.move_on_at(until / SECOND)
        else:
            scope = trio.move_on_after(max(until - clock.peek(), 0) / SECOND)
        with idling, scope:
            await sleepers.park()

    async def start_operations(nursery: trio.Nursery) -> None:
        for operation in scheduler.unstarted:
            if operation.number in scheduler.operations:
                collect_cycles()
                scope = trio.CancelScope()
                operation.cancel = scope.cancel
                nursery.start_soon(carry_out, operation, scope)
                await settle()
        scheduler.unstarted.clear()

    async def keep_going(nursery: trio.Nursery, pause: float | None) -> None:
        while pause is not None:
            await start_operations(nursery)
            before_waiting()
            await settle()
            if not scheduler.finished:
                await rest(pause)
            await settle()
            scheduler.end_pause(pause)
            pause = next_pause()

    async def main() -> None:
        async with trio.open_nursery() as nursery:
            try:
                await keep_going(nursery, first)
            except Exception as error:  # kept out of the nursery, which would wrap it in a group
                failures.append(error)
            nursery.cancel_scope.cancel()

    trio.run(main, clock=virtual)
    if failures:
        raise failures[0]
