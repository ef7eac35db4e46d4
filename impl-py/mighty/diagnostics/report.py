"""What the compiler found, as data. `render` turns it into text."""

import enum
from collections.abc import Iterable, Sequence
from typing import Self

import attrs

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Sources, Span, end_point, start_point

_PLENTY = 100


class Severity(enum.Enum):
    ERROR = "error"
    WARNING = "warning"


class Fix(str):
    """A help that a program can carry out. Its kind is one of the reference's.

    An edit replaces a span, or a word: the last one like it in the diagnostic's own span.
    """

    kind: str
    edits: Sequence[tuple[Span | str, str]]
    confidence: float

    def __new__(
        cls, help: str, kind: str, edits: Sequence[tuple[Span | str, str]], confidence: float = 0.8
    ) -> Self:
        fix = super().__new__(cls, help)
        fix.kind, fix.edits, fix.confidence = kind, edits, confidence
        return fix


def around(span: Span, before: str, after: str = "") -> list[tuple[Span, str]]:
    return [(start_point(span), before), (end_point(span), after)]


@attrs.define(eq=False, repr=False)
class Diagnostic:
    code: Code
    severity: Severity
    span: Span
    message: str
    labels: Sequence[tuple[Span, str]] = ()
    help: str | None = None


class InputError(Exception):
    """The input cannot be read at all, so there is no source position to point at."""


class RefusedError(Exception):
    """A program that checks cannot be run or built as asked."""

    def __init__(self, code: Code, span: Span, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(code, Severity.ERROR, span, message, help=help)


NO_DEFINITION = "which has no definition here"


def undefined(name: str, span: Span) -> RefusedError:
    """The refusal of a program that can reach a placeholder or an unresolved name."""
    return RefusedError(
        Code.UNRESOLVED_VALUE, span, f"the program can reach `{name}`, {NO_DEFINITION}"
    )


@attrs.define(eq=False, repr=False)
class Report:
    sources: Sources = attrs.Factory(Sources)
    failed: bool = False
    # Keyed so that a fault met twice, as in a macro expanded twice, is told once.
    _found: dict[tuple[Span, int, str], Diagnostic] = attrs.Factory(dict)

    def add(self, diagnostic: Diagnostic) -> None:
        self._found[diagnostic.span, diagnostic.code.value, diagnostic.message] = diagnostic
        self.failed |= diagnostic.severity is Severity.ERROR

    def error(
        self,
        code: Code,
        span: Span,
        message: str,
        *labels: tuple[Span, str],
        help: str | None = None,
    ) -> None:
        self.add(Diagnostic(code, Severity.ERROR, span, message, labels, help))

    def warn(self, code: Code, span: Span, message: str, help: str | None = None) -> None:
        self.add(Diagnostic(code, Severity.WARNING, span, message, help=help))

    def has(self, code: Code) -> bool:
        return any(each.code is code for each in self._found.values())

    @property
    def is_flooded(self) -> bool:
        """Whether there is so much to read that a search for suggestions would only be slow."""
        return len(self._found) > _PLENTY

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """In source order."""
        return [self._found[key] for key in sorted(self._found)]


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in sorted(set(candidates) - {name})}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.7)
    if not close:
        return None
    meant = by_folded[close[0]]
    return Fix(f"did you mean `{meant}`?", "rename_to_match_decl", [(name, meant)])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
