"""Supervisors: which children restart when one fails, how often, and when to give up."""

import random
from collections import deque
from typing import Any

import attrs

from mighty.diagnostics.codes import Code
from mighty.runtime.agents import Agent, Agents
from mighty.runtime.host import Host
from mighty.runtime.tasks import Steps
from mighty.runtime.traps import TRAPS, TrapError, as_trap


@attrs.define(eq=False)
class _Child:
    name: str
    member: "Agent | Supervisor"
    allowed: int  # restarts in the window; negative to escalate at once
    window: int
    pause: tuple[int, int]
    restarts: deque[int] = attrs.Factory(deque)


@attrs.define(eq=False)
class Supervisor:
    agents: Agents
    host: Host
    jitter: random.Random
    name: str
    strategy: str
    children: list[_Child] = attrs.Factory(list)
    guardian: "Supervisor | None" = None

    def supervise(self, handle: Any, name: str, allowed: int, window: int, *pause: int) -> None:
        # A supervisor's handle is a struct, and its first field is the supervisor.
        member = handle if isinstance(handle, Agent) else handle[0]
        member.guardian = self
        self.children.append(_Child(name, member, allowed, window, (min(pause), max(pause))))

    def child_failed(self, child: "Agent | Supervisor", trap: TrapError) -> Steps:
        index, failed = next(each for each in enumerate(self.children) if each[1].member is child)
        now = self.agents.scheduler.clock.now()
        while failed.restarts and failed.restarts[0] <= now - failed.window:
            failed.restarts.popleft()
        reason = trap.message.replace("\n", "\\n").replace("\r", "\\r")  # it stays one line
        cause = f"`{failed.name}` failed with {trap.code} ({reason})"
        cause += f" at {trap.position}" if trap.position else ""
        if self.strategy == "escalate" or failed.allowed < 0:
            yield from self._escalate(cause)
        elif len(failed.restarts) >= failed.allowed:
            yield from self._escalate(
                f"{cause} and is past its restart limit, {Code.RESTART_LIMIT_EXCEEDED}"
            )
        else:
            failed.restarts.append(now)
            self.host.write_error(f"supervisor `{self.name}` restarts: {cause}\n")
            if observer := self.agents.observer:
                observer.restarted(self.name, failed.name, len(failed.restarts))
            chosen = {"oneforall": self.children, "restforone": self.children[index:]}
            pause = self.jitter.randint(*failed.pause)
            yield from self._restart(chosen.get(self.strategy, [failed]), pause)

    def _escalate(self, cause: str) -> Steps:
        trap = TrapError(Code.SUPERVISOR_ESCALATED, 1, f"supervisor `{self.name}` gave up: {cause}")
        if self.guardian is None:
            trap.is_fatal = True
            raise trap
        yield from self.guardian.child_failed(self, trap)

    def _restart(self, children: list[_Child], pause: int) -> Steps:
        agents = [agent for child in children for agent in _agents_under(child.member)]
        for agent in agents:
            agent.make_stale()
        if pause:
            yield from self.agents.scheduler.sleep(pause)
        # One that is in the middle of a turn is renewed before its next one.
        task = self.agents.scheduler.task
        for agent in agents:
            is_free = agent.holder is None
            if agent.is_stale and (is_free or (agent.holder is task and agent.state is None)):
                agent.holder, depth = task, len(task.meters)
                try:
                    yield self.agents.within(agent.surroundings, self.agents.renew(agent))
                except TRAPS as error:
                    if (trap := as_trap(error)).is_outside(depth):
                        raise  # the child stays stale, and is renewed before its next turn
                    yield self.agents.failed(agent, trap, depth)
                finally:
                    if is_free:
                        self.agents.release(agent)


def _agents_under(member: Agent | Supervisor) -> list[Agent]:
    if isinstance(member, Agent):
        return [member]
    for child in member.children:
        child.restarts.clear()
    return [agent for child in member.children for agent in _agents_under(child.member)]
