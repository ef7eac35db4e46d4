"""Agents and their mailboxes.

An agent has no task of its own. Whoever needs it to run takes it, runs its handlers and lets it
go, so that an ask is little more than a call. The methods that generated code calls return their
result if they can get it without waiting, and otherwise the steps that lead to it.
"""

import itertools
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import GeneratorType
from typing import Any, Protocol

import attrs

from mighty.diagnostics.codes import Code
from mighty.runtime.limits import Meter, Surroundings
from mighty.runtime.memory import MemoryMeter, collect_cycles, reachable_size
from mighty.runtime.observer import Observer
from mighty.runtime.tasks import Life, Scheduler, Steps, Task, Wait
from mighty.runtime.traps import TRAPS, TrapError, as_trap

Arguments = tuple[Any, ...]
Handlers = dict[str, Callable[..., Any]]

_NO_HANDLERS: Handlers = {}
_SPAWNS_BETWEEN_SWEEPS = 4096
_IS_GENERATOR = 0x20  # `inspect.CO_GENERATOR`, whose module is slow to import


@attrs.define(eq=False)
class Kind:
    name: str
    constructor: Callable[..., Any]
    handlers: Handlers
    destructor: Callable[[Any], Any] | None = None
    reply_destructors: Handlers = attrs.Factory(dict)
    argument_destructors: dict[str, list[tuple[int, Callable[[Any], Any]]]] = attrs.Factory(dict)
    parameter_destructors: list[tuple[int, Callable[[Any], Any]]] = attrs.Factory(list)
    never_waiting: Handlers = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.never_waiting = {
            message: handler
            for message, handler in self.handlers.items()
            if not handler.__code__.co_flags & _IS_GENERATOR
        }

    def drop_unused_replies(self, message: str, destructor: Callable[[Any], Any]) -> None:
        self.reply_destructors[message] = destructor
        self.never_waiting.pop(message, None)


class Guardian(Protocol):
    def child_failed(self, child: "Agent", trap: TrapError) -> Steps: ...


@attrs.define(eq=False)
class Agent:
    number: int
    kind: Kind
    arguments: Arguments
    surroundings: Surroundings
    state: Any = None  # None when it is lost to a trap, or has been dropped
    # The handlers that can simply be called: none waits, and nothing has to be metered or told.
    quick: Handlers = _NO_HANDLERS
    # Made when first needed, since most of a crowd of agents never queue anything.
    mailbox: deque[tuple[str, Arguments]] | None = None
    holder: Task | None = None
    caller: "Agent | None" = None
    waiters: deque[Wait] | None = None
    is_scheduled: bool = False
    guardian: Guardian | None = None
    is_stale: bool = False  # its state must be made afresh before its next turn
    memory: MemoryMeter | None = None  # what its state has kept of all its turns
    life: Life | None = None  # made when first needed

    def end_life(self) -> None:
        if self.life:
            self.life.end()
            self.life = None

    def make_stale(self) -> None:
        self.is_stale, self.quick = True, _NO_HANDLERS

    def held_values(self) -> list[Any]:
        return [self.state, self.mailbox, self.arguments]


class Agents:
    def __init__(self, scheduler: Scheduler, observer: Observer | None, *, can_wait: bool) -> None:
        self.scheduler = scheduler
        self.observer = observer
        self.locate: Callable[[TrapError], str] = lambda _: ""  # only the engine can
        self._settled: Callable[[Steps], Any] = _unchanged if can_wait else scheduler.finish
        self._numbers = itertools.count(1)
        self._to_drop: list[Agent] = []
        self._next_turn = self._take_turn  # bound once
        self._next_sweep = _SPAWNS_BETWEEN_SWEEPS

    # What generated code calls

    def spawn(self, kind: Kind, arguments: Arguments) -> Any:
        agent = Agent(next(self._numbers), kind, arguments, self.scheduler.task.surroundings)
        if agent.number == self._next_sweep:
            self._sweep()
        if self.observer:
            self.observer.spawned(agent)
        if kind.destructor or kind.parameter_destructors:
            self._to_drop.append(agent)
        if kind.constructor.__code__.co_flags & _IS_GENERATOR:
            return self._construct(agent)
        task = self.scheduler.task
        outside, task.acting_for = task.acting_for, (agent, task.agent)
        try:
            return self._give_state(agent, kind.constructor(*arguments))
        finally:
            task.acting_for = outside

    def send(self, agent: Agent, message: str, arguments: Arguments) -> Any:
        mailbox = agent.mailbox
        if mailbox is None:
            mailbox = agent.mailbox = deque()
        if self.observer:
            self.observer.sent("send", self.scheduler.task.agent, agent, message, arguments)
        setting = agent.surroundings
        while len(mailbox) >= setting.mailbox:
            if (
                agent.holder
                or setting.policy != "block"
                or mailbox[0][0] not in agent.quick
                or (self.scheduler.task.meters and self.scheduler.could_outlive_a_limit())
            ):
                return self._settled(self._send_when_full(agent, message, arguments))
            oldest, given = mailbox.popleft()
            if type(failure := self._quick_turn(agent, oldest, given, False)) is GeneratorType:
                return self._settled(self._send_when_full(agent, message, arguments, failure))
        mailbox.append((message, arguments))
        if not agent.is_scheduled:
            agent.is_scheduled = True
            self.scheduler.ready.append((self._next_turn, agent))
        return None

    def ask(self, agent: Agent, message: str, arguments: Arguments) -> Any:
        if agent.holder or message not in agent.quick:
            return self._settled(self._ask_in_turn(agent, message, arguments))
        if agent.mailbox:
            task = self.scheduler.task
            if task.meters and self.scheduler.could_outlive_a_limit():
                return self._settled(self._ask_in_turn(agent, message, arguments))
            agent.holder = task
            left, failure = self._quick_turns(agent, len(agent.mailbox))
            if left or failure or message not in agent.quick:
                return self._settled(self._ask_held(agent, message, arguments, left, failure))
            agent.holder = None  # the next line takes it again, and then lets it go properly
        reply = self._quick_turn(agent, message, arguments, True)
        return self._settled(reply) if type(reply) is GeneratorType else reply

    def detach(self, closure: list[Any]) -> None:
        code, captures = closure
        self.scheduler.detach(partial(code, captures), captures)

    def survive(self, closure: list[Any]) -> Steps:
        """Whether a closure ends with no trap. One that ends the program still does."""
        code, captures = closure
        task = self.scheduler.task
        outside, depth = task.surroundings, len(task.meters)
        was_shielded, task.is_shielded = task.is_shielded, True
        try:
            yield code(captures)
        except TrapError as trap:
            if trap.is_fatal or trap.is_outside(depth):
                raise
            task.surroundings = outside
            self.scheduler.lift_to(depth)
            return False
        finally:
            task.is_shielded = was_shielded
        return True

    # State

    def _sweep(self) -> None:
        """Frees the agents that only a cycle keeps, or a turn that an ask has left with no work."""
        collect_cycles()
        ready = self.scheduler.ready
        held = [
            (action, weakref.ref(each) if action is self._next_turn and not each.mailbox else each)
            for action, each in ready
        ]
        ready.clear()
        for action, each in held:
            if (subject := each() if type(each) is weakref.ref else each) is not None:
                ready.append((action, subject))
        self._next_sweep += max(_SPAWNS_BETWEEN_SWEEPS, len(ready))

    def _construct(self, agent: Agent) -> Steps:
        task = self.scheduler.task
        outside, task.acting_for = task.acting_for, (agent, task.agent)
        try:
            return self._give_state(agent, (yield agent.kind.constructor(*agent.arguments)))
        finally:
            task.acting_for = outside

    def _give_state(self, agent: Agent, state: Any) -> Agent:
        agent.state = state
        if not (self.observer or agent.surroundings.budgets or agent.is_stale):
            agent.quick = agent.kind.never_waiting
        return agent

    def _drop_state(self, agent: Agent) -> Steps:
        state, agent.state, agent.quick, agent.memory = agent.state, None, _NO_HANDLERS, None
        if state is not None and agent.kind.destructor:
            yield agent.kind.destructor(state)

    def renew(self, agent: Agent) -> Steps:
        agent.is_stale = False
        try:
            yield from self._drop_state(agent)
            agent.end_life()
            yield from self._construct(agent)
        except TRAPS:
            agent.make_stale()
            raise

    def stop_newest(self) -> bool:
        """Arranges to drop the state of one more agent, if any has state to drop."""
        if not self._to_drop:
            return False
        self.scheduler.ready.append((self.scheduler.start, self._stop(self._to_drop.pop())))
        return True

    def _stop(self, agent: Agent) -> Steps:
        agent.is_stale = False
        yield from self.within(agent.surroundings, self._drop_for_good(agent))

    def _drop_for_good(self, agent: Agent) -> Steps:
        yield from self._drop_state(agent)
        for index, destructor in agent.kind.parameter_destructors:  # kept for a restart
            yield destructor(agent.arguments[index])

    def _hold_state_to_budget(self, agent: Agent, meters: list[Meter]) -> None:
        """Other limits start afresh with each turn, but what a turn leaves in the state stays."""
        counted = [(meter.memory, meter) for meter in meters if meter.memory]
        if counted:
            turn, meter = min(counted, key=lambda each: each[0].limit)
            agent.memory = agent.memory or MemoryMeter(turn.limit)
            held = partial(reachable_size, [agent.state], stop_at=Agent)
            if agent.memory.is_passed_by(turn.allocated, held):
                raise self.scheduler.out_of_memory(meter)

    # Taking turns

    def take(self, agent: Agent) -> Steps:
        task = self.scheduler.task
        if not agent.holder:
            agent.holder = task
            return
        _refuse_cycle(task, agent)
        wait = self.scheduler.wait()
        agent.waiters = agent.waiters or deque()
        agent.waiters.append(wait)
        yield from self._be_handed(agent, wait)

    def _be_handed(self, agent: Agent, wait: Wait) -> Steps:
        """After a trap, the task does not hold the agent."""
        task = wait.task
        task.blocked_on = agent
        yield wait
        task.blocked_on = None
        try:
            self.scheduler.gauges.check(task.meters)
        except TrapError:
            if agent.holder is task:
                self.release(agent)
            raise

    def _catch_up_apart(self, agent: Agent, count: int) -> Steps:
        """Lends a held agent to another task for some queued messages, and waits to have it back.

        So the limits of this task end only its wait, and not a turn that it did not ask for.
        """
        scheduler, mailbox = self.scheduler, agent.mailbox
        assert mailbox
        wait = scheduler.wait()

        def turns() -> Steps:
            for _ in range(count):
                yield from self._turn(agent, *mailbox.popleft())
                if wait.task.wait is not wait:
                    self.release(agent)
                    return
            agent.holder = wait.task
            scheduler.resume_next(wait)

        agent.holder = scheduler.start_next(turns())
        yield from self._be_handed(agent, wait)

    def release(self, agent: Agent) -> None:
        """Hands it to the task that has waited longest, so that none starves."""
        while agent.waiters:
            wait = agent.waiters.popleft()
            if wait.task.wait is wait:
                agent.holder, wait.task.blocked_on = wait.task, None
                self.scheduler.wake(wait)
                return
        agent.holder = None
        if agent.mailbox and not agent.is_scheduled:
            agent.is_scheduled = True
            self.scheduler.ready.append((self._next_turn, agent))

    def _send_when_full(
        self, agent: Agent, message: str, arguments: Arguments, first: Steps | None = None
    ) -> Steps:
        mailbox, setting = agent.mailbox, agent.surroundings
        assert mailbox is not None
        if setting.policy == "drop":
            for index, destructor in agent.kind.argument_destructors.get(message, ()):
                yield destructor(arguments[index])
            return
        if setting.policy == "fail":
            text = f"the mailbox of `{agent.kind.name}` has no room for `{message}`"
            raise TrapError(Code.MAILBOX_FULL, 1, text)
        if first:
            yield first
        yield from self.take(agent)
        while len(mailbox) >= setting.mailbox and self.scheduler.could_outlive_a_limit():
            yield from self._catch_up_apart(agent, 1)
        try:
            while len(mailbox) >= setting.mailbox:
                yield from self._turn(agent, *mailbox.popleft())
            mailbox.append((message, arguments))
        finally:
            self.release(agent)

    def _ask_in_turn(self, agent: Agent, message: str, arguments: Arguments) -> Steps:
        if self.observer:
            self.observer.sent("ask", self.scheduler.task.agent, agent, message, arguments)
        yield from self.take(agent)
        left = len(agent.mailbox or ())
        if left and self.scheduler.could_outlive_a_limit():
            yield from self._catch_up_apart(agent, left)
            left = 0
        return (yield from self._ask_held(agent, message, arguments, left))

    def _quick_turns(self, agent: Agent, count: int) -> tuple[int, Steps | None]:
        """As many as can simply be called. Gives how many are left, and the steps after a trap."""
        mailbox = agent.mailbox
        while count and mailbox and mailbox[0][0] in agent.quick:
            count -= 1
            queued, given = mailbox.popleft()
            if type(failure := self._quick_turn(agent, queued, given, False)) is GeneratorType:
                return count, failure
        return count, None

    def _ask_held(
        self,
        agent: Agent,
        message: str,
        arguments: Arguments,
        left: int,
        failure: Steps | None = None,
    ) -> Steps:
        """The first `left` messages of its mailbox go before the question."""
        try:
            while left or failure:
                if failure:
                    yield failure
                else:
                    assert agent.mailbox
                    left -= 1
                    yield from self._turn(agent, *agent.mailbox.popleft())
                left, failure = self._quick_turns(agent, left)
            reply = yield from self._turn(agent, message, arguments, is_ask=True)
        finally:
            self.release(agent)
        if self.observer:
            self.observer.replied(agent, message, ok=not isinstance(reply, TrapError))
        if isinstance(reply, TrapError):
            raise _failed_ask(agent, message, reply)
        return reply

    def _take_turn(self, agent: Agent) -> None:
        agent.is_scheduled = False
        mailbox = agent.mailbox
        if mailbox and not agent.holder:
            scheduler = self.scheduler
            scheduler.task = scheduler.spare
            message, arguments = mailbox.popleft()
            if message not in agent.quick:
                scheduler.start(self._sole_turn(agent, message, arguments))
            elif type(steps := self._quick_turn(agent, message, arguments, False)) is GeneratorType:
                scheduler.start(steps)

    def _sole_turn(self, agent: Agent, message: str, arguments: Arguments) -> Steps:
        agent.holder = self.scheduler.task
        try:
            yield from self._turn(agent, message, arguments)
        finally:
            self.release(agent)

    def _quick_turn(self, agent: Agent, message: str, arguments: Arguments, is_ask: bool) -> Any:
        """The reply; or, after a trap, the steps that deal with it. Takes the agent if need be."""
        task = self.scheduler.task
        was_held, agent.holder = agent.holder, task
        outside, task.surroundings = task.surroundings, agent.surroundings
        agent.caller, task.agent = task.agent, agent
        depth = len(task.meters)
        try:
            reply = agent.quick[message](agent.state, *arguments)
        except TRAPS as error:
            asked = message if is_ask else None
            return self._quick_failure(agent, as_trap(error), depth, asked, was_held)
        finally:
            task.surroundings, task.agent = outside, agent.caller
        if not was_held:
            if agent.waiters or (agent.mailbox and not agent.is_scheduled):
                self.release(agent)
            else:
                agent.holder = None
        return reply

    def _quick_failure(
        self, agent: Agent, trap: TrapError, depth: int, asked: str | None, was_held: Task | None
    ) -> Steps:
        try:
            yield from self.failed(agent, trap, depth)
        finally:
            if not was_held:
                self.release(agent)
        if asked:
            raise _failed_ask(agent, asked, trap)

    def _enter(self, surroundings: Surroundings) -> None:
        for budget in surroundings.budgets:
            self.scheduler.impose(budget)
        self.scheduler.task.surroundings = surroundings

    def within(self, surroundings: Surroundings, steps: Steps) -> Steps:
        """Work that is no turn, under the sandboxes and budgets of a turn."""
        task = self.scheduler.task
        outside, depth = task.surroundings, len(task.meters)
        try:
            self._enter(surroundings)
            yield steps
            if len(task.meters) > depth:
                self.scheduler.gauges.check(task.meters)
        finally:
            task.surroundings = outside
            self.scheduler.lift_to(depth)

    def _turn(
        self, agent: Agent, message: str, arguments: Arguments, is_ask: bool = False
    ) -> Steps:
        """The reply; or the trap, if the agent's supervisor has dealt with it."""
        task, observer = self.scheduler.task, self.observer
        if agent.state is None and not agent.is_stale:
            raise TrapError(Code.SEND_TO_DEAD_AGENT, 1, f"`{agent.kind.name}` has stopped")
        outside, depth = task.surroundings, len(task.meters)
        agent.caller, task.agent = task.agent, agent
        started = observer.turn_started(agent, message) if observer else 0
        try:
            self._enter(agent.surroundings)
            if agent.is_stale:
                yield from self.renew(agent)
            reply = agent.kind.handlers[message](agent.state, *arguments)
            if type(reply) is GeneratorType:
                reply = yield reply
            if not is_ask and message in agent.kind.reply_destructors:
                yield agent.kind.reply_destructors[message](reply)
            if len(task.meters) > depth:
                self.scheduler.gauges.check(task.meters)
                self._hold_state_to_budget(agent, task.meters[depth:])
                self.scheduler.lift_to(depth)
        except TRAPS as error:
            reply = as_trap(error)
        task.surroundings, task.agent = outside, agent.caller
        if isinstance(reply, TrapError):
            yield from self.failed(agent, reply, depth)
        elif observer:
            observer.turn_ended(agent, message, started)
        return reply

    def failed(self, agent: Agent, trap: TrapError, depth: int) -> Steps:
        """Raises the trap again unless it is the agent's own and a supervisor recovers from it."""
        self.scheduler.lift_to(depth)
        if self.observer:
            self.observer.trapped(agent, trap)
        trap.is_fatal |= agent.guardian is None
        if trap.is_fatal or agent.guardian is None:
            raise trap
        trap.position = self.locate(trap)
        agent.state = None  # it may be half changed, so it is not fit even to be dropped
        agent.make_stale()
        agent.end_life()
        if not trap.is_outside(depth):
            trap.__traceback__ = trap.__context__ = None  # they hold the trap itself, in a cycle
            yield from agent.guardian.child_failed(agent, trap)
            return
        # The limit was the caller's, so both have failed. `main` has no one to recover for it.
        if self.scheduler.task.agent or self.scheduler.task.is_shielded:
            yield from agent.guardian.child_failed(agent, trap)
        raise trap


def _unchanged(steps: Steps) -> Steps:
    return steps


def _failed_ask(agent: Agent, message: str, cause: TrapError) -> TrapError:
    text = f"`{agent.kind.name}` failed while it handled `{message}`: {cause.message}"
    return TrapError(Code.SEND_TO_DEAD_AGENT, 1, text)


def _inside(task: Task) -> Iterator[Agent]:
    """The agents whose handlers a task is in, innermost first."""
    agent = task.agent
    while agent:
        yield agent
        agent = agent.caller


def _refuse_cycle(task: Task, wanted: Agent) -> None:
    links = [wanted]
    while (holder := links[-1].holder) and holder is not task and holder.blocked_on:
        links.append(holder.blocked_on)
    if holder is task:
        chain: list[Agent] = []
        for link in links:
            assert link.holder
            within = list(_inside(link.holder))[::-1]
            chain += within[within.index(link) :] if link in within else [link]
        names = " -> ".join(f"`{agent.kind.name}`" for agent in (*chain, wanted))
        raise TrapError(Code.DEADLINE_EXCEEDED, 1, f"these agents wait for each other: {names}")
