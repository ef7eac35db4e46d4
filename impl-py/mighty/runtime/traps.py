"""A trap, on its way out to a supervisor or to the end of the program."""

import itertools

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Sources, Span
from mighty.sir.faults import Fault

Call = tuple[str, Span]  # a function's name, and how far it has come

_SHOWN_AT_EACH_END = 12


class TrapError(Exception):
    def __init__(self, code: Code, status: int, message: str) -> None:
        self.code = code
        self.status = status
        self.message = message
        # For a spent limit: how many limits were already in force when it was imposed.
        self.limit_depth: int | None = None
        self.is_fatal = False  # no supervisor may recover from it
        self.position = ""  # for a supervisor to report
        self.is_told = False  # the trace has it

    def is_outside(self, depth: int) -> bool:
        """Whether it comes from one of the first `depth` limits in force."""
        return self.limit_depth is not None and self.limit_depth < depth

    @classmethod
    def of(cls, fault: Fault) -> "TrapError":
        return cls(fault.code, fault.status, fault.message)


# Generated code leaves these checks to Python, whose own are free until they fail.
_FAULTS: dict[type, Fault] = {
    IndexError: Fault.OUT_OF_RANGE,
    ZeroDivisionError: Fault.ZERO_DIVISOR,
    RecursionError: Fault.STACK,
    MemoryError: Fault.MEMORY,
}
TRAPS = (TrapError, IndexError, ZeroDivisionError, RecursionError, MemoryError)


def as_trap(error: Exception) -> TrapError:
    if isinstance(error, TrapError):
        return error
    return TrapError.of(_FAULTS[type(error)]).with_traceback(error.__traceback__)


def listed_calls(calls: list[Call], sources: Sources, *, is_whole: bool = True) -> str:
    """A line for each, the innermost first. A long list loses its middle."""
    runs = [(call, sum(1 for _ in repeats)) for call, repeats in itertools.groupby(calls)]

    def lines(shown: list[tuple[Call, int]]) -> str:
        return "".join(
            f"  in {name} at {sources.position(site)}{f' ({count} times)' * (count > 1)}\n"
            for (name, site), count in shown
        )

    first, last = runs[:_SHOWN_AT_EACH_END], runs[-_SHOWN_AT_EACH_END:]
    if not is_whole:
        return f"{lines(first)}  ... and more\n"
    if (left_out := len(runs) - 2 * _SHOWN_AT_EACH_END) > 1:
        return f"{lines(first)}  ... {left_out} more\n{lines(last)}"
    return lines(runs)
