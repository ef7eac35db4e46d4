"""Closures and `dyn` as plain data.

A closure is the address of a function and a counted pointer to its captures. A `dyn` is a number
for the type inside and a pointer to it; the whole program is known, so a call through it is a
choice among direct calls.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import attrs

from mighty.diagnostics.source import Span
from mighty.hir import items, types
from mighty.hir import nodes as hir
from mighty.hir.signatures import signature_of
from mighty.hir.types import DYN, REF, U32, UNIT, Ty
from mighty.records import record
from mighty.sir import counted
from mighty.sir import nodes as sir
from mighty.sir.builder import NOTHING, Builder, borrow, compare, deref, read, take
from mighty.sir.ownership import can_share
from mighty.sir.shapes import CODE, is_scalar

if TYPE_CHECKING:
    from mighty.sir.instances import Instances

# Closures


def closure_code(instances: Instances, name: str, ty: Ty, span: Span) -> sir.Function:
    captures = sir.Local(types.reference(instances.shapes.shared), "shared")
    parameters = _own_or_common(_parameters_of(instances, ty))
    return sir.Function(name, span, [captures, *parameters], ty.args[-1], fixed=True)


def _parameters_of(instances: Instances, ty: Ty) -> list[sir.Local]:
    return instances.closure_parameters.setdefault(_without_effects(ty), _declared(ty.args[:-1]))


def _without_effects(ty: Ty) -> Hashable:
    return ty.kind, None if ty.kind is types.FN else ty.head, *map(_without_effects, ty.args)


def _declared(parameters: Sequence[Ty]) -> list[sir.Local]:
    return [sir.Local(ty, "argument", is_common=can_share(ty)) for ty in parameters]


def _own_or_common(parameters: list[sir.Local]) -> list[sir.Local]:
    """Functions that one call may reach must agree on which arguments they only borrow."""
    return [each if can_share(each.ty) else sir.Local(each.ty, each.name) for each in parameters]


def received(builder: Builder, first: int) -> list[sir.Local]:
    """The arguments from that one on, each in a local that is this function's alone."""
    parameters = builder.function.parameters[first:]
    return [builder.store(read(x), x.name) if can_share(x.ty) else x for x in parameters]


def make_closure(
    builder: Builder, ty: Ty, code: sir.Function, captures: sir.Make, site: Span
) -> sir.Expr:
    shared: sir.Expr = sir.Const(builder.instances.shapes.shared, None)
    if builder.instances.counts_closures:
        shared = counted.share(builder, captures, site)
    elif captures.fields:
        shared = builder.call_core("share", [captures.ty], [captures], site)
    return sir.Make(ty, 0, [sir.Address(CODE, code), shared])


def lent_closure(
    builder: Builder, ty: Ty, code: sir.Function, captures: sir.Make, site: Span
) -> sir.Expr:
    """Its captures are locals of this scope, so they need a copy only if the originals change."""
    captures.fields = [_viewed(builder.store(each)) for each in captures.fields]
    if not builder.instances.engine.frees_memory:
        return make_closure(builder, ty, code, captures, site)
    head = builder.call_core("lasting_head", [], [], site)
    block = builder.local(types.tuple_of(head.ty, captures.ty), "captures")
    block.borrowed = True
    builder.out.append(sir.Assign(block, sir.Make(block.ty, 0, [head, captures])))
    shared = builder.call_core("share_in_place", [block.ty], [borrow(block)], site)
    return sir.Make(ty, 0, [sir.Address(CODE, code), shared])


def _viewed(local: sir.Local) -> sir.Expr:
    return read(local) if is_scalar(local.ty) else sir.Read(local.ty, local, sir.Mode.ALIAS)


def captures_of(builder: Builder, shared: sir.Expr, held: Ty, site: Span) -> sir.Expr:
    if builder.instances.counts_closures:
        return counted.captures_of(builder, shared, held, site)
    return builder.call_core("shared_value", [held], [shared], site)


def closure_of(
    builder: Builder, use: hir.FunctionUse, type_arguments: tuple[Ty, ...], ty: Ty
) -> sir.Expr:
    instances = builder.instances

    def write(inner: Builder, parameters: list[sir.Local]) -> None:
        arguments = [_passed(parameter) for parameter in parameters[1:]]
        inner.give_back(instances.call(inner, use.function, type_arguments, arguments, use.span))

    code = closure_code(instances, f"{use.function.name}.as_value", ty, use.span)
    code = instances.generate(("value", use.function, type_arguments), code, write)
    return make_closure(builder, ty, code, sir.Make(UNIT, 0, []), use.span)


def _passed(parameter: sir.Local) -> sir.Expr:
    return read(parameter) if can_share(parameter.ty) else take(parameter)


def call_closure(
    builder: Builder, closure: sir.Place, arguments: list[sir.Expr], site: Span
) -> sir.Expr:
    leading = [read(builder.field(closure, 0)), borrow(builder.field(closure, 1))]
    target = sir.Indirect(_parameters_of(builder.instances, closure.ty))
    return sir.Call(closure.ty.args[-1], target, [*leading, *arguments], site)


# dyn


@record
class _Dispatcher:
    function: sir.Function
    method: items.Function | None  # None drops the value
    cases: list[tuple[int, sir.Function]] = attrs.Factory(list)


class Dispatch:
    """The types that become each `dyn`, and the functions that choose among them."""

    def __init__(self, instances: Instances) -> None:
        self._instances = instances
        self._members: dict[Ty, dict[Ty, int]] = {}
        self._numbers: dict[Ty, int] = {}
        self._widened_to: dict[Ty, list[Ty]] = {}
        self._dispatchers: dict[Ty, dict[items.Function | None, _Dispatcher]] = {}

    def number(self, dyn: Ty, member: Ty) -> int:
        """From 1, since 0 is a `dyn` that was moved from."""
        members = self._members.setdefault(dyn, {})
        if member not in members:
            members[member] = self._numbers.setdefault(member, len(self._numbers) + 1)
            for dispatcher in self._dispatchers.get(dyn, {}).values():
                self._add_case(dyn, dispatcher, member)
            for wider in self._widened_to.get(dyn, ()):
                self.number(wider, member)
        return members[member]

    def widen(self, dyn: Ty, wider: Ty) -> None:
        """A type has one number in every `dyn`, so a value can stay as it is."""
        self._widened_to.setdefault(dyn, []).append(wider)
        for member in list(self._members.get(dyn, ())):
            self.number(wider, member)

    def dispatcher(self, dyn: Ty, method: items.Function | None) -> sir.Function:
        known = self._dispatchers.setdefault(dyn, {})
        if method not in known:
            others = _declared(signature_of(method).parameters[1:] if method else ())
            known[method] = _Dispatcher(self._declare(dyn, method, "dispatch", others), method)
            self._instances.functions.append(known[method].function)
            for member in self._members.get(dyn, ()):
                self._add_case(dyn, known[method], member)
        return known[method].function

    def _declare(
        self, dyn: Ty, method: items.Function | None, suffix: str, others: list[sir.Local]
    ) -> sir.Function:
        """It takes the type's number and the pointer, and then the method's other arguments."""
        leading = [sir.Local(U32, "kind"), sir.Local(self._instances.shapes.erased, "data")]
        name = f"{dyn.head.name}.{method.name if method else 'drop'}.{suffix}"
        result = signature_of(method).result if method else UNIT
        return sir.Function(
            name, dyn.head.span, leading + others, result, in_library=True, fixed=True
        )

    def _add_case(self, dyn: Ty, dispatcher: _Dispatcher, member: Ty) -> None:
        others = _own_or_common(dispatcher.function.parameters[2:])
        case = self._declare(dyn, dispatcher.method, str(member), others)
        write = partial(_write_case, dispatcher.method, member)
        self._instances.generate(("case", dyn, dispatcher.method, member), case, write)
        dispatcher.cases.append((self._members[dyn][member], case))

    def finish(self) -> None:
        for dispatcher in (each for known in self._dispatchers.values() for each in known.values()):
            function = dispatcher.function
            branches: list[tuple[sir.Expr, list[sir.Statement]]] = []
            for number, case in dispatcher.cases:
                test = compare("==", read(function.parameters[0]), sir.Const(U32, number))
                arguments = [_viewed(x) if x.borrowed else take(x) for x in function.parameters]
                call = sir.Call(function.result, case, arguments, function.span)
                branches.append((test, [sir.Return(call)]))
            last: list[sir.Statement] = [sir.Return(NOTHING)]
            if dispatcher.method:
                last = branches.pop()[1] if branches else [sir.Unreachable()]
            function.body = [sir.If(branches, last)] if branches else last


def _write_case(
    method: items.Function | None, member: Ty, builder: Builder, parameters: list[sir.Local]
) -> None:
    data, others = read(parameters[1]), map(_passed, parameters[2:])
    site = builder.function.span
    if method is None:
        builder.store(builder.call_core("restore_box", [member], [data], site))
        builder.give_back(NOTHING)
    wanted = signature_of(method).parameters[0]
    name = "restore_mut" if wanted.kind is REF and wanted.head else "restore"
    receiver = read(builder.store(builder.call_core(name, [member], [data], site)))
    receiver = receiver if wanted.kind is REF else read(deref(receiver))
    builder.give_back(builder.instances.call(builder, method, (member,), [receiver, *others], site))


def to_dyn(builder: Builder, value: sir.Expr, ty: Ty, site: Span) -> sir.Expr:
    if ty.kind is REF:
        dyn, member, name = ty.args[0], value.ty.args[0], "erase_mut" if ty.head else "erase"
    else:
        dyn, member, name = ty, value.ty, "erase_owned"
    if member.kind is DYN and dyn.head in member.head.lineage():
        builder.instances.dispatch.widen(member, dyn)
        holder = builder.local(value.ty)  # not owned, since the result takes over
        builder.out.append(sir.Assign(holder, value))
        return take(builder.store(sir.Make(ty, 0, _parts(builder, holder))))
    if member.kind is DYN and ty.kind is REF:
        value = borrow(builder.store(value))  # a `&dyn` is wider than a pointer
        member = value.ty.args[0]
    number = sir.Const(U32, builder.instances.dispatch.number(dyn, member))
    return sir.Make(ty, 0, [number, builder.call_core(name, [member], [value], site)])


def _parts(builder: Builder, holder: sir.Place) -> list[sir.Expr]:
    return [read(builder.field(holder, 0)), read(builder.field(holder, 1))]


def borrow_dyn(builder: Builder, place: sir.Place, *, mutable: bool) -> sir.Expr:
    if isinstance(place, sir.Deref) and place.pointer.ty.kind is REF:
        pointer = place.pointer
        place = pointer.place if isinstance(pointer, sir.Read) else builder.store(pointer)
    dyn = place.ty.args[0] if place.ty.kind is REF else place.ty
    return sir.Make(types.reference(dyn, mutable=mutable), 0, _parts(builder, place))


def call_method(
    builder: Builder, method: items.Function, dyn: Ty, arguments: list[sir.Expr], site: Span
) -> sir.Expr:
    receiver, *others = arguments
    is_spread = isinstance(receiver, sir.Make) and receiver.ty.kind is REF
    if isinstance(receiver, sir.Make) and is_spread:
        parts = receiver.fields
    else:
        parts = _parts(builder, builder.store(receiver))
    target = builder.instances.dispatch.dispatcher(dyn, method)
    return sir.Call(target.result, target, [*parts, *others], site)


def drop_dyn(builder: Builder, place: sir.Place) -> None:
    target = builder.instances.dispatch.dispatcher(place.ty, None)
    call = sir.Call(UNIT, target, _parts(builder, place), builder.function.span)
    builder.out.append(sir.Evaluate(call))
