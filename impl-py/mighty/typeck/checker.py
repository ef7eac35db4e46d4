"""The state of inference inside one body, and the conversions that are made without being asked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import attrs

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Fix, around
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Agent, Function, Package, has_attribute, is_core
from mighty.hir.nodes import Conversion, Expr
from mighty.hir.signatures import report_too_large, signature_of
from mighty.hir.types import ADT, NEVER, REF, UNIT, UNKNOWN, Ty, Var, resolve
from mighty.records import record
from mighty.typeck import properties, traits
from mighty.typeck.unify import is_open, match_generic, settle, unify

# The hint for an expression whose value is thrown away.
DISCARDED = Ty(types.Kind.UNKNOWN, "discarded", (), settled=True)

Rule = TypeVar("Rule", bound=Callable[..., Expr])
_RULES: dict[type, Callable[[Checker, Any, Ty | None], Expr]] = {}


def infers(*classes: type[Expr]) -> Callable[[Rule], Rule]:
    """Registers the function that gives these expressions their types."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(classes, rule))
        return rule

    return register


class Typed(Protocol):
    span: Span
    ty: Ty


@record
class Inference:
    """What bodies that are checked together share, since untyped parameters tie them together."""

    package: Package
    check_now: Callable[[Function | Agent], None]
    unsettled: list[Typed] = attrs.Factory(list)
    type_arguments: list[list[Ty]] = attrs.Factory(list)
    must_be_inferred: list[tuple[Ty, Span]] = attrs.Factory(list)
    called: list[Function] = attrs.Factory(list)  # callees with untyped parameters
    # Checks that wait until every type is settled.
    later: list[Callable[[], object]] = attrs.Factory(list)


@record
class LoopContext:
    hint: Ty | None
    takes_value: bool
    result: Ty | None = None


class Checker:
    def __init__(self, inference: Inference, function: Function) -> None:
        self.inference = inference
        self.function = function
        self.package = inference.package
        self.report = self.package.report
        self.result = signature_of(function).result
        self.loops: list[LoopContext] = []
        self.is_unsafe = function.syntax.qualifier == "unsafe" or not self.package.library
        self.text = self.package.core_adt("Str").of()
        self.string = self.package.core_adt("String").of()
        self.later = inference.later.append
        self._unsettled = inference.unsettled.append
        # Parameters whose types come from a protocol, for the code of a mismatch.
        self.message_parameters: list[nodes.Local] = []
        self.mismatched: Span | None = None  # the last operation whose operands were refused
        self.replies: set[nodes.Local] = set()

    def infer(self, expr: Expr, hint: Ty | None = None) -> Expr:
        """The typed form of `expr`. The hint guides it and is not enforced."""
        typed = _RULES[expr.__class__](self, expr, hint)
        if not typed.ty.settled:
            typed.ty = resolve(typed.ty)
            self._unsettled(typed)
        if typed.ty.args and types.is_too_large(typed.ty):
            report_too_large(self.report, typed.span)
            return nodes.Unresolved(typed.span, "an earlier error")
        return typed

    def value(self, expr: Expr, hint: Ty | None = None) -> Expr:
        """As `infer`, where a value is needed and a place of no fixed size will not do."""
        typed = self.infer(expr, hint)
        return self._owned_slice(typed) if typed.ty.kind is types.SLICE else typed

    def check(self, expr: Expr, wanted: Ty, code: Code = Code.TYPE_MISMATCH) -> Expr:
        return self.require(self.infer(expr, wanted), wanted, code)

    def require(self, typed: Expr, wanted: Ty, code: Code = Code.TYPE_MISMATCH) -> Expr:
        if typed.ty is wanted and wanted.kind is not REF:
            return typed
        converted = self.convert(typed, wanted)
        if converted is None:
            self.mismatch(typed, wanted, code)
        return converted or typed

    def mismatch(self, found: Expr, wanted: Ty, code: Code) -> None:
        ty, wanted = resolve(found.ty), resolve(wanted)
        found = nodes.last_part(found)
        if isinstance(found, nodes.Use) and found.local in self.message_parameters:
            code = Code.PROTOCOL_PARAM_TYPE_MISMATCH
        span = found.span
        help: str | None = None
        is_loose = isinstance(found, nodes.Binary | nodes.If | nodes.Match)
        opening, closing = ("(", ")") if is_loose else ("", "")
        if properties.is_capability(ty) and properties.is_capability(wanted):
            code = Code.CAP_FAMILY_MISMATCH
        elif ty.kind in (types.INT, types.FLOAT) and wanted.kind in (types.INT, types.FLOAT):
            text = f"numbers are converted only by a cast: `... as {wanted}`"
            help = Fix(text, "type_conversion", around(span, opening, f"{closing} as {wanted}"))
        elif wanted.kind is REF and match_generic(resolve(wanted.args[0]), ty, {}):
            mark = f"&{'mut ' * wanted.head}"
            help = f"borrow it with `{mark}...`"
            if nodes.is_place(found):
                help = Fix(help, "take_reference", around(span, mark), confidence=0.9)
        elif ty is UNIT and isinstance(found, nodes.If) and not found.otherwise:
            help = "an `if` has a value only with an `else`"
        elif ty is UNIT and isinstance(found, nodes.Block) and found.statements:
            if resolve(found.statements[-1].ty) is not UNIT:
                help = "a block has the value of its last expression, unless a `;` follows that"
        elif is_core(wanted, "Option") and match_generic(resolve(wanted.args[0]), ty, {}):
            help = Fix("wrap it in `Some(...)`", "wrap_in_some", around(span, "Some(", ")"))
        elif is_core(ty, "Result") and resolve(ty.args[0]) is wanted:
            if is_core(resolve(self.result), "Result"):
                edits = around(span, opening, f"{closing}?")
                help = Fix("pass its error on with `?`", "unpack_question", edits)
        self.report.error(code, found.span, f"expected `{wanted}`, found `{ty}`", help=help)

    def fail(self, code: Code, span: Span, message: str, help: str | None = None) -> Expr:
        self.report.error(code, span, message, help=help)
        return nodes.Unresolved(span, "an earlier error")

    def unresolved(self, span: Span, name: str, typed: list[Expr], untyped: list[Expr]) -> Expr:
        """An operation on a placeholder, or on what an error left behind."""
        self.package.reaching_outside.add(self.function)
        return nodes.Unresolved(span, name, typed + [self.infer(each, UNKNOWN) for each in untyped])

    def typed(self, holder: T, ty: Ty) -> T:
        """Gives a type to something that does not pass through `infer`."""
        holder.ty = ty
        if not ty.settled:
            self._unsettled(holder)
        return holder

    def require_unsafe(self, span: Span, what: str) -> None:
        if not self.is_unsafe:
            self.report.error(Code.EFFECT_UNDECLARED, span, f"{what} needs an `unsafe` block")

    # Building typed nodes

    def core(self, name: str, *arguments: Ty) -> Ty:
        return self.package.core_adt(name).of(*arguments)

    def call_core(self, name: str, span: Span, type_arguments: list[Ty], *arguments: Expr) -> Expr:
        function = self.package.core_function(name)
        signature = signature_of(function)
        result = types.substitute(
            signature.result, dict(zip(signature.generics, type_arguments, strict=True))
        )
        self.inference.type_arguments.append(type_arguments)
        return self.typed(nodes.Call(span, function, type_arguments, list(arguments)), result)

    def use(self, local: nodes.Local, span: Span) -> Expr:
        return self.typed(nodes.Use(span, local), local.ty)

    def borrow(self, place: Expr, *, mutable: bool = False) -> Expr:
        borrowed = nodes.Borrow(place.span, place, mutable, implicit=True)
        return self.typed(borrowed, types.reference(place.ty, mutable=mutable))

    def deref(self, target: Expr) -> Expr:
        return self.typed(nodes.Deref(target.span, target), resolve(resolve(target.ty).args[0]))

    def field(self, target: Expr, index: int, name: str, ty: Ty) -> Expr:
        return self.typed(nodes.Field(target.span, target, name, index), resolve(ty))

    def through_references(self, typed: Expr) -> Expr:
        while resolve(typed.ty).kind is REF:
            typed = self.deref(typed)
        return typed

    def step_inward(self, place: Expr) -> Expr | None:
        """What a reference or a box points to, a String's text, or the elements of a sequence."""
        ty = resolve(place.ty)
        if ty.kind is REF or is_core(ty, "Box"):
            return self.deref(place)
        if ty.kind is types.ARRAY or is_core(ty, "Vec"):
            return self.typed(nodes.Elements(place.span, place), types.slice_of(ty.args[0]))
        if has_attribute(ty, "transparent"):
            [(name, inner)] = ty.head.variants[0].fields.items()
            return self.field(place, 0, name, inner)
        return None

    def as_text(self, typed: Expr) -> Expr:
        """A String as the Str that it holds; anything else as it is."""
        is_string = resolve(typed.ty) is self.string
        return self.field(typed, 0, "text", self.text) if is_string else typed

    def _owned_slice(self, elements: Expr) -> Expr:
        item = elements.ty.args[0]
        return self.call_core("copy_elements", elements.span, [item], self.borrow(elements))

    # Conversions

    def convert(self, typed: Expr, wanted: Ty) -> Expr | None:
        ty, wanted = resolve(typed.ty), resolve(wanted)
        if ty is NEVER:
            return typed
        if (self.package.writes_rows and wanted.args) or (wanted.kind is types.FN and wanted.head):
            self.package.row_uses.append((self.function, typed, wanted, False))
        if ty.kind is REF:
            return self._convert_reference(typed, ty, wanted)
        if ty.kind is types.SLICE:
            return self.convert(self._owned_slice(typed), wanted)
        if ty is UNIT and wanted is not UNIT and (receiver := self.chained(typed)):
            return self.convert(receiver, wanted)
        if unify(ty, wanted):
            return typed
        if wanted.kind is ADT:
            return self._convert_to_library_type(typed, ty, wanted)
        how = self._conversion(typed, ty, wanted)
        return self.typed(nodes.Convert(typed.span, how, typed), wanted) if how else None

    def _conversion(self, typed: Expr, ty: Ty, wanted: Ty) -> Conversion | None:
        if wanted.kind is types.DYN:
            settled = settle(ty) if ty.kind is types.VAR else ty
            return Conversion.TO_DYN if self._can_hide(typed.span, settled, wanted) else None
        if wanted.kind is types.HANDLE and ty.kind is types.HANDLE:
            speaks = isinstance(ty.head, Agent) and wanted.head in ty.head.protocols
            return Conversion.SAME_VALUE if speaks else None
        if wanted.kind is types.UNION:
            members = ty.args if ty.kind is types.UNION else (settle(ty),)
            return Conversion.TO_UNION if set(members) <= set(wanted.args) else None
        if wanted is types.pointer(types.U8) and ty in (self.text, self.string):
            return Conversion.TO_POINTER
        return None

    def _can_hide(self, span: Span, ty: Ty, dyn: Ty) -> bool:
        def once_settled() -> None:
            if not traits.implements(self.package, settle(ty), dyn.head):
                self.report.error(
                    Code.TYPE_MISMATCH, span, f"`{ty}` does not have `{dyn.head.name}`"
                )

        if resolve(ty).kind is types.DYN:
            return dyn.head in resolve(ty).head.lineage()
        if not traits.implements(self.package, ty, dyn.head):
            return False
        if not ty.settled:
            self.later(once_settled)
        return True

    def _convert_reference(self, typed: Expr, ty: Ty, wanted: Ty) -> Expr | None:
        if wanted.kind is types.POINTER:
            fits = unify(ty.args[0], wanted.args[0])
            converted = nodes.Convert(typed.span, Conversion.TO_POINTER, typed)
            return self.typed(converted, wanted) if fits else None
        if wanted.kind is not REF:
            if unify(ty, wanted):
                return typed
            target = self.deref(typed)
            is_copied = properties.is_copy(target.ty) or target.ty is self.string
            return self.convert(self.as_text(target), wanted) if is_copied else None
        if wanted.head and not ty.head:
            return None
        goal = resolve(wanted.args[0])
        fresh = typed if isinstance(typed, nodes.Borrow) else None
        place: Expr | None = fresh.place if fresh else self.deref(typed)
        first = place
        while place:
            if unify(place.ty, goal):
                if place is first and ty.head == wanted.head and (fresh or not ty.head):
                    return typed
                return self.borrow(place, mutable=wanted.head)
            inner = self.step_inward(place)
            is_text = resolve(place.ty) is self.string
            if goal.kind is types.DYN and not is_open(resolve(place.ty)):
                if self._can_hide(typed.span, place.ty, goal):
                    borrowed = self.borrow(place, mutable=wanted.head)
                    return self.typed(
                        nodes.Convert(typed.span, Conversion.TO_DYN, borrowed), wanted
                    )
            if goal is self.string and resolve(place.ty) is self.text and not wanted.head:
                return self.borrow(self.call_core("string_of", typed.span, [], place))
            place = None if is_text and wanted.head else inner
        return None

    def _convert_to_library_type(self, typed: Expr, ty: Ty, wanted: Ty) -> Expr | None:
        span = typed.span
        if ty is self.string:
            return self.convert(self.as_text(typed), wanted)
        if ty is self.text and wanted is self.string:
            return self.call_core("string_of", span, [], typed)
        if ty is self.text and has_attribute(wanted, "from_text"):
            return self._holding_text(typed, wanted)
        if has_attribute(wanted, "any_error"):
            return self._holding_text(
                self.call_core("show", span, [ty], self.borrow(typed)), wanted
            )
        if ty.kind is types.ARRAY and is_core(wanted, "Vec") and unify(ty.args[0], wanted.args[0]):
            elements = self.step_inward(typed)
            return self._owned_slice(elements) if elements else None
        return None

    def _holding_text(self, text: Expr, wrapper: Ty) -> Expr:
        fields = [("text", text.span, text)]
        return self.typed(nodes.Construct(text.span, wrapper.head.variants, [], fields), wrapper)

    def chained(self, typed: Expr) -> Expr | None:
        """`v.push(x)` where a vector is wanted: the call, and then `v`."""
        receiver = chained_receiver(typed)
        if receiver is None:
            return None
        assert isinstance(typed, nodes.Call)
        if isinstance(receiver, nodes.Use):
            again = nodes.Copy(typed.span, self.use(receiver.local, receiver.span))
            block = nodes.Block(typed.span, [typed], self.typed(again, receiver.ty))
            return self.typed(block, receiver.ty)
        # Any other receiver is evaluated once, into a reference.
        held = self.typed(nodes.Local("receiver", typed.span), typed.arguments[0].ty)
        binding = self.typed(nodes.Bind(typed.span, held), held.ty)
        let = nodes.Let(typed.span, binding, None, typed.arguments[0], ty=UNIT)
        typed.arguments[0] = self.borrow(self.deref(self.use(held, typed.span)), mutable=True)
        again = nodes.Copy(typed.span, self.deref(self.use(held, typed.span)))
        block = nodes.Block(typed.span, [let, typed], self.typed(again, receiver.ty))
        return self.typed(block, receiver.ty)


T = TypeVar("T", bound=Typed)


def chained_receiver(typed: Expr) -> Expr | None:
    if isinstance(typed, nodes.Call) and "chains" in typed.function.attributes:
        borrowed = typed.arguments[0]
        return borrowed.place if isinstance(borrowed, nodes.Borrow) else None
    return None


def useful(hint: Ty | None) -> Ty | None:
    """A hint, resolved, if it says anything."""
    if hint is None or hint is DISCARDED:
        return None
    hint = resolve(hint)
    return None if isinstance(hint, Var) and hint.head is None else hint
