"""Type-checks a program's package, and library functions one at a time as they are reached."""

from itertools import filterfalse

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.bodies import resolve_body
from mighty.hir.items import Agent, Body, Function, Package
from mighty.hir.signatures import report_too_large, signature_of
from mighty.hir.types import Ty, resolve
from mighty.typeck import (
    calls,
    closures,
    constants,
    declarations,
    messages,
    operators,
    patterns,
    sizes,
    traits,
    values,
)
from mighty.typeck.checker import Checker, Inference
from mighty.typeck.control import check_body
from mighty.typeck.unify import is_open, settle

# Importing the modules registers their rules.
__all__ = [
    "calls",
    "check_package",
    "closures",
    "library_body",
    "messages",
    "operators",
    "patterns",
    "values",
]


def check_package(package: Package) -> None:
    declarations.note_capability_names(package)
    bodies = _Bodies(package)
    # The list grows by the items that the bodies declare.
    for function in package.functions:
        bodies.untyped[function] = resolve_body(function)
    sizes.check_sizes(package)
    declarations.check_before_bodies(package)
    traits.check_impls(package)
    bodies.check_all()
    declarations.check_after_bodies(package)
    constants.check_constants(package)


def library_body(function: Function) -> Body | None:
    if function.body is None and function.syntax.body is not None:
        bodies = _Bodies(function.module.package)
        bodies.untyped[function] = resolve_body(function)
        bodies.check_all()
        faults = function.module.package.report.diagnostics
        position = function.module.package.report.sources.position
        assert not faults, f"{position(faults[0].span)}: {faults[0].message}"
    return function.body


class _Bodies:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.untyped: dict[Function, Body | None] = {}
        self.inference = Inference(package, self.check)

    def check_all(self) -> None:
        functions = list(self.untyped)
        # A function with untyped parameters waits until its callers have said what they are.
        waiting = [function for function in functions if _awaits_callers(function)]
        for function in [function for function in functions if not _awaits_callers(function)]:
            self.check(function)
        while waiting := [function for function in waiting if function in self.untyped]:
            left = len(self.untyped)
            for function in filterfalse(_awaits_callers, waiting):
                self.check(function)
                self._check_callees()
            if len(self.untyped) == left:
                break
        # Nothing that has been checked says what these take.
        for function in waiting:
            self.check(function)
            self._check_callees()
        self._settle(functions)

    def _check_callees(self) -> None:
        """Those that have just been told their parameters, so that a chain needs one pass."""
        called = self.inference.called
        while called:
            if (callee := called.pop()) in self.untyped and not _awaits_callers(callee):
                self.check(callee)

    def check(self, target: Function | Agent) -> None:
        if isinstance(target, Agent):
            for function in (target.constructor, *target.handlers.values()):
                self.check(function)
            return
        if isinstance(target.owner, Agent) and target is not target.owner.constructor:
            self.check(target.owner.constructor)
        body = self.untyped.pop(target, None)
        if body is None:
            return
        checker = Checker(self.inference, target)
        for parameter in body.parameters:
            checker.typed(parameter, parameter.ty)
        if isinstance(target.owner, Agent) and target.owner.message(target.name):
            checker.message_parameters = body.parameters[1:]
        body.value = check_body(checker, body.value)
        target.body = body

    def _settle(self, functions: list[Function]) -> None:
        inference, package = self.inference, self.package
        for ty, span in inference.must_be_inferred:
            if is_open(resolve(ty)):
                message, help = "nothing says what this holds", "annotate it, as in `: Vec[I32]`"
                package.report.error(Code.CANNOT_INFER_TYPE, span, message, help=help)
        for holder in inference.unsettled:
            holder.ty = self._final(holder.ty, holder.span)
        for arguments in inference.type_arguments:
            arguments[:] = map(settle, arguments)
        for function in functions:
            signature, span = signature_of(function), function.span
            signature.parameters = [self._final(each, span) for each in signature.parameters]
            signature.result = self._final(signature.result, span)
        if package.library:
            for variant in (variant for adt in package.adts for variant in adt.variants):
                variant.fields = {name: settle(ty) for name, ty in variant.fields.items()}
        for check in inference.later:
            check()

    def _final(self, ty: Ty, span: Span) -> Ty:
        """A type can grow after its last use, as the variables in it are bound."""
        ty = settle(ty)
        if ty.size > types.MAX_SIZE or ty.depth > types.MAX_DEPTH:
            report_too_large(self.package.report, span)
            return types.UNKNOWN
        return ty


def _awaits_callers(function: Function) -> bool:
    owner = function.owner
    own = [function, owner.constructor] if isinstance(owner, Agent) else [function]
    return any(is_open(resolve(ty)) for each in own for ty in signature_of(each).parameters)
