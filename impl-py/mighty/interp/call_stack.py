"""The Mighty call stack of a trap, from the traceback of the generated code."""

import functools
import re
import traceback
from collections import Counter

from mighty.diagnostics.source import Span
from mighty.interp.translate import Translation
from mighty.runtime.host import to_str
from mighty.runtime.tasks import GENERATED_FILE, TASK_BOUNDARY
from mighty.runtime.traps import TrapError, listed_calls
from mighty.sir import nodes as sir
from mighty.sir.faults import Fault

_SITE = re.compile(r"\(#(\d+)$")


class CallStacks:
    def __init__(self, translation: Translation, source: str) -> None:
        self._translation = translation
        self._program = translation.program
        self._source = source

    def report(self, trap: TrapError) -> str:
        program, calls = self._program, self._calls(trap)
        position = program.sources.position(_site(trap, program, calls))
        listed = listed_calls([(name, site) for name, site in calls if name], program.sources)
        return f"trap {trap.code}: {trap.message}\n" + to_str(f"  at {position}\n{listed}")

    def position(self, trap: TrapError) -> str:
        """Empty if none of the program's own code raised it."""
        program, calls = self._program, self._calls(trap)
        return to_str(program.sources.position(_site(trap, program, calls))) if calls else ""

    @functools.cached_property
    def _lines(self) -> list[str]:
        return self._source.split("\n")

    @functools.cached_property
    def _functions(self) -> dict[str, sir.Function]:
        own = (each for each in self._program.functions if not each.in_library)
        return {self._translation.name_of(each): each for each in own}

    def _calls(self, trap: TrapError) -> list[tuple[str | None, Span]]:
        """Innermost first. A comment on the line before gives each site."""
        found: list[tuple[str | None, Span]] = []
        for frame, number in reversed(list(traceback.walk_tb(trap.__traceback__))):
            if frame.f_code is TASK_BOUNDARY:
                break
            function = self._functions.get(frame.f_code.co_name)
            if frame.f_code.co_filename == GENERATED_FILE and function:
                marked = _last_mark(self._lines, number)
                name = None if function is self._program.entry else function.name
                found.append((name, int(marked[1]) if marked else function.span))
        return found


def _site(trap: TrapError, program: sir.Program, calls: list[tuple[str | None, Span]]) -> Span:
    if not calls:
        return program.entry.span
    if trap.message != Fault.STACK.message:
        return calls[0][1]
    # Where the stack runs out depends on the engine. Where the recursion is entered does not.
    depths = Counter(name for name, _ in calls[:1000])
    entered = next((name for name, _ in reversed(calls) if depths[name] > 1), calls[0][0])
    return next((each.span for each in program.functions if each.name == entered), calls[0][1])


def _last_mark(lines: list[str], number: int) -> re.Match[str] | None:
    """The end of a scope has no site of its own, so it takes that of what came last in it."""
    for index in range(number - 2, -1, -1):
        if (marked := _SITE.search(lines[index])) or lines[index].startswith("def "):
            return marked
    return None
