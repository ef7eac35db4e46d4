"""Runs a program on the interpreter, and reports its trap if it has one."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from mighty.interp import c_buffers, charges, file_waits, values
from mighty.interp.call_stack import CallStacks
from mighty.interp.destructors import Destructors
from mighty.interp.translate import Translation
from mighty.runtime import limits, memory, sandbox, signals
from mighty.runtime.agents import Kind
from mighty.runtime.host import is_utf8
from mighty.runtime.journal import Journal
from mighty.runtime.session import Session
from mighty.runtime.supervisors import Supervisor
from mighty.runtime.tasks import GENERATED_FILE, Steps
from mighty.runtime.traps import TRAPS, as_trap
from mighty.sir import nodes as sir
from mighty.sir.faults import MAX_CALL_DEPTH


def run(
    program: sir.Program,
    arguments: Sequence[str],
    step_budget: int | None,
    *,
    seed: int | None = None,
    open_journal: Callable[[], Journal] = Journal,
    find_symbol: Callable[[str], int | None] | None = None,
) -> int:
    """With a `seed`, time is virtual. `find_symbol` gives the address of a C function."""
    file_waits.let_files_wait(program)
    charges.add_charges(program)
    c_buffers.keep_capacities(program)
    translation = Translation(program, counts_steps=step_budget is not None or seed is not None)
    destructors = Destructors(translation)
    source = translation.source()
    with warnings.catch_warnings(action="ignore"):  # about tests of constants
        code = compile(source, GENERATED_FILE, "exec")
    uses_c = translation.foreign_calls or "pointer_to" in source or "pointee(" in source
    if uses_c:
        from mighty.interp import foreign

        foreign.refuse_what_c_cannot_take(translation)
    can_wait = translation.facts.agents_wait
    session = Session(
        arguments, open_journal(), seed=seed, step_budget=step_budget, can_wait=can_wait
    )
    stacks = CallStacks(translation, source)
    session.agents.locate = stacks.position
    names = _namespace(session)
    if uses_c:
        names |= foreign.bindings(translation, session, find_symbol)
    exec(code, names)
    destructors.give_to_agents(names)

    def work() -> int:
        status = _run_to_end(session, names[translation.entry], stacks)
        if session.observer:
            session.observer.shut_down(status)
        session.save(status)
        return status

    limit = sys.getrecursionlimit()
    try:
        return signals.run_guarded(
            work, session.save, hears_pipes=can_wait or session.journal.is_kept
        )
    finally:
        sys.setrecursionlimit(limit)
        session.journal.close(None)


def _run_to_end(session: Session, entry: Callable[[], Any], stacks: CallStacks) -> int:
    statuses = []

    def main() -> Steps:
        statuses.append((yield entry()))

    sys.setrecursionlimit(MAX_CALL_DEPTH)
    try:
        session.run(main())
    except TRAPS as error:
        trap = as_trap(error)
        session.host.write_error(stacks.report(trap))
        if session.observer:
            session.observer.trapped(None, trap)
        return trap.status
    return int(statuses[0]) & 0xFF


def _namespace(session: Session) -> dict[str, Any]:
    """What generated code can name."""
    agents, scheduler = session.agents, session.scheduler

    def repeated(items: Any, count: int) -> Any:
        if scheduler.task.meters:
            scheduler.require_room((memory.own_size(items) - memory.own_size("")) * count)
        return values.repeated(items, count)

    def numbers_between(start: int, end: int) -> list[int]:
        scheduler.require_room(memory.WORD * (end - start))
        return values.numbers_between(start, end)

    classes = (Kind, limits.Limits, Supervisor, sandbox.Grant)
    functions = (sandbox.narrow_files, sandbox.narrow_network, limits.deadline, is_utf8)
    return {
        **{name: value for name, value in vars(values).items() if not name.startswith("_")},
        **{
            verb + when: getattr(agents, verb)
            for verb in ("spawn", "send", "ask")
            for when in ("", "_now")
        },
        **{each.__name__: each for each in (*classes, *functions, repeated, numbers_between)},
        "as_buffer": c_buffers.as_buffer,
        "evolve": attrs.evolve,
        "session": session,
        "files": session.files,
        "input_lines": session.input.lines,
        "host": session.host,
        "write_output": session.journal.output(session.host.output),
        "agents": agents,
        "scheduler": scheduler,
        "allowance": scheduler.gauges.allowance,
        "check_limits": scheduler.check_limits,
        "charged": scheduler.charged,
    }
