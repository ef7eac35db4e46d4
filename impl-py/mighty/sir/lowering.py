"""The state of lowering one typed body, for one choice of type arguments."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from mighty.diagnostics.source import Span
from mighty.hir import nodes as hir
from mighty.hir import types
from mighty.hir.types import Ty
from mighty.records import record
from mighty.sir import nodes as sir
from mighty.sir.builder import MAX_HEIGHT, NOTHING, Builder, compare, take
from mighty.sir.long_forms import LoopExits

if TYPE_CHECKING:
    from mighty.sir.instances import Instances

Sink = Callable[[sir.Expr], object]  # what to do with a value: store it, return it or discard it
Rule = TypeVar("Rule", bound=Callable[..., object])
_VALUES: dict[type, Callable[[Lowering, Any], sir.Expr]] = {}
_CONTROL: dict[type, Callable[[Lowering, Any, Sink], None]] = {}


def lowers(*classes: type[hir.Expr]) -> Callable[[Rule], Rule]:
    """Registers the function that gives the SIR expression for these nodes."""
    return _registrar(_VALUES, classes)


def lowers_control(*classes: type[hir.Expr]) -> Callable[[Rule], Rule]:
    """Registers the function that writes these nodes as statements, which feed a sink."""
    return _registrar(_CONTROL, classes)


def _registrar(table: dict[type, Any], classes: tuple[type, ...]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        table.update(dict.fromkeys(classes, rule))
        return rule

    return register


@record
class LoopTarget:
    depth: int  # of the scopes outside it
    sink: Sink
    is_left: bool = False
    exits: LoopExits = attrs.Factory(LoopExits)


@record
class Frame:
    """What the names of one body mean. `fusion.py` lowers several bodies into one function."""

    bindings: Mapping[Ty, Ty]
    places: dict[hir.Local, sir.Place] = attrs.Factory(dict)
    # The bindings of a guard or a step that are references, as expressions.
    references: dict[hir.Local, sir.Expr] = attrs.Factory(dict)
    # For a step: what takes the place of some locals, and where the program called it.
    stand_ins: dict[hir.Local, object] = attrs.Factory(dict)
    site: Span = 0


class Lowering(Builder):
    def __init__(
        self, instances: Instances, function: sir.Function, bindings: Mapping[Ty, Ty]
    ) -> None:
        super().__init__(instances, function)
        self.loops: list[LoopTarget] = []
        self.lent_closures: set[hir.Expr | None] = set()  # literals that do not escape
        self._height = 0
        self._enter(Frame(bindings))

    def _enter(self, frame: Frame) -> None:
        self.frame = frame
        self.bindings, self.places, self.references = frame.bindings, frame.places, frame.references

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer = self.frame
        self._enter(frame)
        try:
            yield
        finally:
            self._enter(outer)

    def ty(self, generic: Ty) -> Ty:
        return types.substitute(generic, self.bindings) if generic.generic else generic

    def value(self, expr: hir.Expr) -> sir.Expr:
        rule = _VALUES.get(expr.__class__)
        if rule is None:
            return self._through_local(expr)
        tallest, self._height = self._height, 0
        value = rule(self, expr)
        if value.ty is types.NEVER:
            self.out.append(sir.Evaluate(value))
            self.diverge(sir.Unreachable())
        if self._height >= MAX_HEIGHT:
            value, self._height = take(self.store(value)), 0
        self._height = max(tallest, self._height + 1)
        return value

    def values(self, exprs: list[hir.Expr]) -> list[sir.Expr]:
        if len(exprs) == 1:
            return [self.value(exprs[0])]
        return self.in_order([self.later(expr) for expr in exprs])

    def later(self, expr: hir.Expr) -> Callable[[], sir.Expr]:
        return lambda: self.value(expr)

    def _through_local(self, expr: hir.Expr) -> sir.Expr:
        if isinstance(expr, hir.Block) and expr.tail and not expr.statements:
            if expr.ty.kind in (types.INT, types.FLOAT, types.Kind.BOOL):
                return self.value(expr.tail)
        if self.ty(expr.ty) in (types.UNIT, types.NEVER):
            self.deliver(expr, self.discard)
            return NOTHING
        result = self.own(self.local(self.ty(expr.ty)))
        self.deliver(expr, self.assigning(result))
        return take(result)

    def short_circuit(self, operator: str, left: sir.Expr, right: hir.Expr) -> sir.Expr:
        found: list[sir.Expr] = []
        prelude = self.block(lambda: found.append(self.value(right)), scoped=False)
        if not prelude:
            return compare(operator, left, found[0])
        result = self.store(left)
        is_open = take(result) if operator == "&&" else sir.Unary(left.ty, "!", take(result), 0)
        prelude += [sir.Assign(result, value) for value in found]
        self.out.append(sir.If([(is_open, prelude)], []))
        return take(result)

    def assigning(self, local: sir.Local) -> Sink:
        return lambda value: self.out.append(sir.Assign(local, value))

    def deliver(self, expr: hir.Expr, sink: Sink) -> None:
        control = _CONTROL.get(expr.__class__)
        if control:
            control(self, expr, sink)
        else:
            sink(self.value(expr))

    def branch(self, expr: hir.Expr, sink: Sink) -> list[sir.Statement]:
        return self.block(lambda: self.deliver(expr, sink))
