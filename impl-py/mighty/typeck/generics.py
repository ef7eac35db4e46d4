"""Type arguments for one use of something generic, and the check of their bounds."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import counted
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.types import UNKNOWN, Ty, Var
from mighty.typeck import traits
from mighty.typeck.checker import Checker


def instantiate(
    checker: Checker,
    name: str,
    generics: list[Ty],
    written: list[Ty] | None,
    span: Span,
    inherited: int = 0,
) -> list[Ty]:
    """`written` leaves out the first `inherited` parameters, which are an impl's or a trait's."""
    if not generics and not written:
        return []
    arguments: list[Ty] = [Var() for _ in generics]
    if written is not None and len(written) == len(generics) - inherited:
        arguments[inherited:] = written
    elif written is not None:
        wanted = counted(len(generics) - inherited, "type argument")
        message = f"`{name}` takes {wanted}, not {len(written)}"
        checker.report.error(Code.WRONG_GENERIC_ARITY, span, message)
        arguments = [UNKNOWN] * len(generics)
    checker.inference.type_arguments.append(arguments)
    if any(parameter.head.bounds for parameter in generics):
        checker.later(lambda: _check_bounds(checker, name, generics, arguments, span))
    return arguments


def check_sized(
    checker: Checker, name: str, generics: list[Ty], arguments: list[Ty], span: Span
) -> None:
    for parameter, argument in zip(generics, arguments, strict=True):
        if argument.kind is types.SLICE:
            message = f"`{parameter}` of `{name}` cannot be `{argument}`, which has no fixed size"
            checker.report.error(Code.TYPE_MISMATCH, span, message, help=f"take a `&[{parameter}]`")


def _check_bounds(
    checker: Checker, name: str, generics: list[Ty], arguments: list[Ty], span: Span
) -> None:
    for parameter, argument in zip(generics, arguments, strict=True):
        for bound in parameter.head.bounds:
            if not traits.implements(checker.package, argument, bound):
                message = f"`{name}` needs `{bound.name}`, which `{argument}` does not have"
                checker.report.error(Code.TYPE_MISMATCH, span, message)
                break
