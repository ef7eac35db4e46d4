"""The run queue. It is the runtime's own, so that the order of turns is the same on every run.

Code that can wait is a generator. It yields another generator to call it, or a `Wait` to let other
tasks run; any other value comes straight back. A task keeps its own stack of generators, since a
deep `yield from` chain overflows C's.
"""

import heapq
import itertools
import math
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterable
from functools import partial
from types import FrameType, GeneratorType
from typing import Any, TypeAlias, TypeVar

import attrs

from mighty.diagnostics.codes import Code
from mighty.runtime import memory
from mighty.runtime.clocks import VirtualClock
from mighty.runtime.journal import Journal
from mighty.runtime.limits import Gauges, Limits, Meter, Surroundings, blamed
from mighty.runtime.observer import number_of
from mighty.runtime.traps import TRAPS, TrapError, as_trap
from mighty.sir.faults import MAX_CALL_DEPTH

Steps: TypeAlias = Generator[Any, Any, Any]
T = TypeVar("T")

GENERATED_FILE = "<mighty>"
_TURNS_BETWEEN_POLLS = 512


@attrs.define(eq=False)
class Life:
    """An agent's, from its construction to its failure or restart."""

    is_over: bool = False
    closers: dict[str, Callable[[], None]] = attrs.Factory(dict)  # of its open listeners

    def end(self) -> None:
        self.is_over = True
        while self.closers:
            self.closers.popitem()[1]()


@attrs.define(eq=False)
class Task:
    surroundings: Surroundings
    meters: list[Meter]
    stack: list[Steps] = attrs.Factory(list)
    wait: "Wait | None" = None
    agent: Any = None  # the agent whose handler it is in; its `caller` is the next one out
    is_shielded: bool = False  # a trap outside any handler need not end the program
    blocked_on: Any = None  # the agent that it is waiting to take
    # The agent that it constructs or the life that detached it, and its `agent` at the time.
    acting_for: tuple[Any, Any] = (None, None)

    def life(self) -> Life | None:
        """That of the agent whose work it is doing."""
        subject, within = self.acting_for
        if within is not self.agent:
            subject = self.agent
        if subject is None or isinstance(subject, Life):
            return subject
        life = subject.life = subject.life or Life()
        return life


@attrs.define(eq=False)
class Wait:
    """Ends at a time, or when `Scheduler.wake` is called, whichever is first."""

    task: Task
    until: float
    limit: float  # when the first of the task's limits passes
    is_over: bool = False  # the task has run since


@attrs.define(eq=False)
class Operation:
    """I/O that a task waits for."""

    number: int
    perform: Callable[[], Awaitable[Any]]
    wait: Wait
    is_passive: bool  # it waits for a caller who may never come
    is_finished: bool = False
    result: Any = None
    cancel: Callable[[], None] | None = None


_Timer = tuple[float, int, Wait]


class Scheduler:
    def __init__(self, journal: Journal, step_budget: int | None, *, is_virtual: bool) -> None:
        self.journal = journal
        self.gauges = Gauges(journal, is_virtual=is_virtual)
        self.clock = self.gauges.clock
        self._lasting: list[Meter] = []
        if step_budget is not None:
            self._lasting.append(self.gauges.meter(Limits(steps=step_budget), Surroundings()))
        # A turn that never waits needs no task of its own, so the last one is used again.
        self.task = self.spare = Task(Surroundings(), list(self._lasting))
        self.ready: deque[tuple[Callable[[Any], object], Any]] = deque()
        self.timers: list[_Timer] = []
        self._alarms: list[_Timer] = []  # when the limits of tasks that are not running pass
        self._timer_room = 64
        self._sequence = itertools.count()
        self.operations: dict[int, Operation] = {}
        self.unstarted: list[Operation] = []
        self.finished: list[int] = []
        self._successor: Wait | None = None
        self._unable_to_wait = 0  # calls of `finish` in progress

    # Limits

    def check_limits(self) -> None:
        self.gauges.check(self.task.meters)
        if self._alarms:
            self._sound_alarms()

    def has_limits(self) -> bool:
        """Whether the running task, or one that waits, has a limit that could pass."""
        return bool(self.task.meters or self._alarms)

    def _sound_alarms(self) -> None:
        """A task that waits for this one must miss its deadline even if this one never ends."""
        task, alarms, own = self.task, self._alarms, self.task.meters[len(self._lasting) :]
        while alarms and alarms[0][0] <= self.clock.glance():
            wait = heapq.heappop(alarms)[2]
            if not wait.is_over:
                self.gauges.shift(own, -1)
                try:
                    self._resume(wait)
                except TRAPS as error:
                    trap = as_trap(error)
                    trap.is_fatal = True
                    raise trap from None
                self.task = task
                self.gauges.shift(own, 1)
                self.gauges.check_soon()

    def impose(self, limits: Limits) -> None:
        task = self.task
        task.meters.append(self.gauges.meter(limits, task.surroundings))
        if limits.deadline == math.inf:
            task.surroundings = task.surroundings.within(limits)

    def lift(self) -> None:
        task = self.task
        self.gauges.check(task.meters)
        meter = task.meters.pop()
        task.surroundings = meter.outside
        if meter.sharers:
            self._leave(meter)

    def lift_to(self, depth: int) -> None:
        """Lifts all but the running task's first `depth` limits, without checking them."""
        meters = self.task.meters
        while len(meters) > depth:
            if (meter := meters.pop()).sharers:
                self._leave(meter)

    def _leave(self, meter: Meter) -> None:
        """A shared meter goes on for the other tasks, and stands still until one of them runs."""
        assert meter.sharers
        self.gauges.shift([meter], -1)
        was_detached = meter.sharers.pop(self.task) is not None
        if meter.memory and meter.sharers and not was_detached:
            meter.memory.lose_holder(partial(_memory_held, meter.sharers))

    def could_outlive_a_limit(self) -> bool:
        """Whether the running task has limits whose trap need not end the program, and can wait."""
        task = self.task
        is_limited = len(task.meters) > len(self._lasting)
        return is_limited and bool(task.agent or task.is_shielded) and not self._unable_to_wait

    def charged(self, value: T) -> T:
        """Holds a new value against the memory budgets in force."""
        for meter in self.task.meters:
            if meter.memory and meter.memory.is_passed_by(
                memory.own_size(value), partial(self._memory_in_use, meter, value)
            ):
                raise self.out_of_memory(meter)
        return value

    def require_room(self, size: int) -> None:
        """Refuses, before it is made, a value that is by itself past a memory budget."""
        for meter in self.task.meters:
            if meter.memory and size > meter.memory.limit:
                raise self.out_of_memory(meter)

    def out_of_memory(self, meter: Meter) -> TrapError:
        trap = TrapError(Code.BUDGET_EXCEEDED, 4, "the memory budget is used up")
        return blamed(trap, self.task.meters, meter)

    def _memory_in_use(self, meter: Meter, newest: Any) -> int:
        frames = []
        running: FrameType | None = sys._getframe()
        while running and running.f_code is not TASK_BOUNDARY:
            frames.append(running)
            running = running.f_back
        return _memory_held(meter.sharers or {self.task: None}, newest, *_variables(frames))

    # Tasks

    def detach(self, work: Callable[[], Any], captures: Any) -> None:
        """A task of its own, which draws on the budgets around it and takes no deadline."""
        parent = self.task
        task = Task(parent.surroundings, list(self._lasting), acting_for=(parent.life(), None))
        if count := len(parent.surroundings.budgets):  # those further out are an asker's
            for meter in [each for each in parent.meters if each.is_budget][-count:]:
                meter.sharers = meter.sharers or {parent: None}
                meter.sharers[task] = captures or ()
                task.meters.append(meter)

        def steps() -> Steps:
            if count:
                self.gauges.check(task.meters)
            yield work()
            if count:
                self.gauges.check(task.meters)
                self.lift_to(len(self._lasting))

        task.stack.append(steps())
        self.ready.append((self._resume, Wait(task, math.inf, math.inf)))

    def start_next(self, steps: Steps) -> Task:
        """A task with no limits of its own, which runs as soon as this one waits."""
        task = Task(Surroundings(), list(self._lasting), [steps])
        self.resume_next(Wait(task, math.inf, math.inf))
        return task

    def resume_next(self, wait: Wait) -> None:
        """Ahead of all that is ready, as soon as the running task waits or ends."""
        self._successor = wait

    def start(self, steps: Steps) -> None:
        """Runs `steps` as the spare task, which stops being spare if it has to wait."""
        task = self.task = self.spare
        task.stack.append(steps)
        self._run(task)
        if task.stack:
            self.spare = Task(task.surroundings, list(self._lasting))

    def finish(self, steps: Steps) -> Any:
        """Runs to its end something that has no way to wait."""
        self._unable_to_wait += 1
        try:
            result = _advance([steps])
        finally:
            self._unable_to_wait -= 1
        if type(result) is Wait:
            trap = TrapError(Code.RUNTIME_PANIC, 1, "code that C has called cannot wait")
            trap.is_fatal = True
            raise trap
        return result

    def _resume(self, wait: Wait) -> None:
        if not wait.is_over:
            self._run(self._switch_to(wait))

    def _switch_to(self, wait: Wait) -> Task:
        task = self.task = wait.task
        task.wait, wait.is_over = None, True
        if task.meters:
            self.gauges.shift(task.meters[len(self._lasting) :], 1)
        return task

    def _run(self, task: Task) -> None:
        while True:
            wait = _advance(task.stack)
            if task.stack:
                task.wait = wait
                if task.meters:
                    self.gauges.shift(task.meters[len(self._lasting) :], -1)
                if wait.until < math.inf:
                    self._set_timer(wait)
            if self._successor is None:
                return
            task, self._successor = self._switch_to(self._successor), None

    def _set_timer(self, wait: Wait) -> None:
        if len(self.timers) + len(self._alarms) > self._timer_room:
            for heap in (self.timers, self._alarms):
                heap[:] = sorted(each for each in heap if not each[2].is_over)
            self._timer_room = 2 * (len(self.timers) + len(self._alarms)) + 64
        heapq.heappush(self.timers, (wait.until, next(self._sequence), wait))
        if wait.limit < math.inf:
            heapq.heappush(self._alarms, (wait.limit, next(self._sequence), wait))

    def wait(self, until: float = math.inf) -> Wait:
        """It ends early enough for the task to notice that a limit of its own has passed."""
        limit = math.inf
        for meter in self.task.meters:
            limit = min(limit, meter.deadline, meter.wall)
        return Wait(self.task, min(until, limit), limit)

    def wake(self, wait: Wait) -> None:
        task = wait.task
        if task.wait is wait:
            task.wait = None
            self.ready.append((self._resume, wait))

    def sleep(self, nanoseconds: int) -> Steps:
        yield self.wait(self.clock.now() + nanoseconds)
        self.gauges.check(self.task.meters)

    # The outside

    def take_in(self, source: str, read: Callable[[], T], kind: str = "IoRead") -> T:
        if not self.journal.is_kept:
            return read()
        fields = {"agent": number_of(self.task.agent), "source": source}
        return self.journal.take_in(kind, fields, read)

    def perform(
        self, source: str, perform: Callable[[], Awaitable[Any]], *, is_passive: bool = False
    ) -> Steps:
        """The result of I/O, which a trace must be able to hold. Others run meanwhile."""
        operation = Operation(next(self._sequence), perform, self.wait(), is_passive)
        self.operations[operation.number] = operation
        if not self.journal.is_replaying:
            self.unstarted.append(operation)
        try:
            yield operation.wait
            self.gauges.check(self.task.meters)
        finally:
            del self.operations[operation.number]
            if operation.cancel and not operation.is_finished:
                operation.cancel()
        return self.take_in(source, lambda: operation.result)

    def is_alone(self) -> bool:
        """Whether the running task could block the process and hold up nothing."""
        return not (self.ready or self.timers or self.operations or self.task.meters)

    def run_until_idle(self) -> float | None:
        """Runs what is ready, and returns the time at which more will be; None if never."""
        ready, timers = self.ready, self.timers
        while True:
            for _ in range(_TURNS_BETWEEN_POLLS):
                while timers and (
                    timers[0][2].task.wait is not timers[0][2]
                    or timers[0][0] <= self.clock.glance()
                ):
                    self.wake(heapq.heappop(timers)[2])
                if not ready:
                    if timers:
                        return timers[0][0]
                    return math.inf if self.operations else None
                action, subject = ready.popleft()
                action(subject)
            if self.operations:
                return 0

    def end_pause(self, until: float) -> None:
        """Wakes the tasks whose I/O has finished in the pause that `run_until_idle` asked for."""
        finished, self.finished = sorted(self.finished), []
        numbers = self.journal.sample("finished I/O", lambda: finished or None) or ()
        for number in numbers:
            if operation := self.operations.get(number):
                self.wake(operation.wait)
        if isinstance(self.clock, VirtualClock):
            if numbers:  # trio may have moved it, and a replay has no trio
                self.clock.skip_to(self.journal.sample("time", self.clock.now) or 0)
            elif until < math.inf:
                self.clock.skip_to(until)
        self.clock.now()  # so that a glance is not behind it


def _variables(frames: Iterable[FrameType | None]) -> list[Any]:
    own = (each for each in frames if each and each.f_code.co_filename == GENERATED_FILE)
    return [value for frame in own for value in frame.f_locals.values()]


def _memory_held(tasks: dict[Task, Any], *more: Any) -> int:
    """By these tasks, whose captures are given with them."""
    frames = (each.gi_frame for task in tasks for each in task.stack if type(each) is GeneratorType)
    return memory.reachable_size([*more, *filter(None, tasks.values()), *_variables(frames)])


def _advance(stack: list[Steps]) -> Any:
    """The result of the bottom generator; or a `Wait`, with the stack left as it is."""
    value: Any = None
    failure: BaseException | None = None
    while stack:
        try:
            value = stack[-1].throw(failure) if failure else stack[-1].send(value)
        except StopIteration as stop:
            value, failure = stop.value, None
            stack.pop()
        except TRAPS as error:
            failure = error
            stack.pop()
        else:
            failure = None
            if type(value) is GeneratorType:
                stack.append(value)
                value = None
                if len(stack) > MAX_CALL_DEPTH:
                    failure = RecursionError()
            elif type(value) is Wait:
                return value
    if failure:
        raise failure
    return value


# In a traceback, what lies outside a call of this belongs to another task.
TASK_BOUNDARY = Scheduler._run.__code__
