"""Literals, aggregates, operators, conversions and calls."""

import ctypes
import math
import operator
from collections.abc import Callable

from mighty.analysis import moves
from mighty.diagnostics.report import undefined
from mighty.hir import nodes as hir
from mighty.hir import types
from mighty.hir.items import is_core
from mighty.hir.nodes import Conversion
from mighty.hir.types import BOOL, Ty
from mighty.sir import counted, dynamic, fusion, glue, long_forms
from mighty.sir import nodes as sir
from mighty.sir.builder import (
    NOTHING,
    borrow,
    cast,
    compare,
    deref,
    element,
    elements,
    has_variant,
    read,
    take,
)
from mighty.sir.lower_places import is_inert_expr, lasting_place, place_of, reference_to
from mighty.sir.lowering import Lowering, lowers
from mighty.sir.shapes import is_scalar
from mighty.typeck.operators import COMPARISONS
from mighty.typeck.properties import is_copy, may_borrow

_FOLDED: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


@lowers(hir.Literal)
def _literal(lowering: Lowering, literal: hir.Literal) -> sir.Expr:
    ty, value = lowering.ty(literal.ty), literal.value
    if ty is types.F32 and literal.leaning and isinstance(value, float):
        value = math.nextafter(value, math.copysign(math.inf, value) if literal.leaning > 0 else 0)
    if ty.kind is types.FLOAT:
        value = ctypes.c_float(value).value if ty is types.F32 else float(value)  # type: ignore[arg-type]
    return sir.Const(ty, value)


@lowers(hir.Unresolved)
def _unresolved(lowering: Lowering, node: hir.Unresolved) -> sir.Expr:
    for operand in node.operands:
        lowering.value(operand)  # an earlier placeholder is the better one to name
    raise undefined(node.name, node.span)


@lowers(hir.Tuple)
def _tuple(lowering: Lowering, node: hir.Tuple) -> sir.Expr:
    return sir.Make(lowering.ty(node.ty), 0, lowering.values(node.items)) if node.items else NOTHING


@lowers(hir.Array)
def _array(lowering: Lowering, node: hir.Array) -> sir.Expr:
    ty = lowering.ty(node.ty)
    whole = types.make(types.ARRAY, len(node.items), ty.args)
    array = long_forms.array(lowering, sir.Make(whole, 0, lowering.values(node.items)), node.span)
    if is_core(ty, "Vec"):
        return lowering.call_core("vec_of", [array.ty, ty.args[0]], [array], node.span)
    return array


@lowers(hir.Repeat)
def _repeat(lowering: Lowering, node: hir.Repeat) -> sir.Expr:
    ty, item = lowering.ty(node.ty), lowering.value(node.item)
    if is_scalar(item.ty):
        return sir.Fill(ty, item)
    original = lowering.store(item)
    array = lowering.store(sir.Fill(ty, sir.Const(item.ty, None)))

    def fill(index: sir.Expr) -> None:
        lowering.out.append(sir.Assign(element(elements(array), index, node.span), read(original)))

    lowering.count(sir.Const(types.USIZE, ty.head), fill)
    return take(array)


@lowers(hir.Construct)
def _construct(lowering: Lowering, node: hir.Construct) -> sir.Expr:
    [variant], ty = node.candidates, lowering.ty(node.ty)
    names = [name for name, _, _ in node.fields]
    values = lowering.values([value for _, _, value in node.fields])
    if names == list(variant.fields):
        return sir.Make(ty, variant.index, values)
    given = {name: take(lowering.store(value)) for name, value in zip(names, values, strict=True)}
    if node.base:
        base = lowering.store(lowering.value(node.base))
        remainder = read if ty.head.destructor else take
        for index, name in enumerate(variant.fields):
            given.setdefault(name, remainder(lowering.field(base, index, variant.index)))
    return sir.Make(ty, variant.index, [given[name] for name in variant.fields])


@lowers(hir.Unary)
def _unary(lowering: Lowering, node: hir.Unary) -> sir.Expr:
    return sir.Unary(lowering.ty(node.ty), node.operator, lowering.value(node.operand), node.span)


@lowers(hir.Binary)
def _binary(lowering: Lowering, node: hir.Binary) -> sir.Expr:
    symbol, ty = node.operator, lowering.ty(node.left.ty)
    if symbol in ("&&", "||"):
        return lowering.short_circuit(symbol, lowering.value(node.left), node.right)
    if symbol in COMPARISONS and not glue.compares_directly(ty):
        left, right = _borrowed_operands(lowering, node)
        if symbol in ("==", "!="):
            same = glue.equal(lowering, left, right, node.span)
            return same if symbol == "==" else sir.Unary(BOOL, "!", same, node.span)
        return glue.is_in_order(lowering, symbol, left, right, node.span)
    if ty is lowering.instances.text:
        parts = [lowering.later(node.left), lambda: lowering.lend(lowering.value(node.right))]
        return lowering.call_core("concatenate", [], lowering.in_order(parts), node.span)
    left, right = lowering.values([node.left, node.right])
    if isinstance(left, sir.Const) and isinstance(right, sir.Const) and symbol in _FOLDED:
        if isinstance(left.value, int) and isinstance(right.value, int):
            least, greatest = types.bounds_of(ty)
            if least <= (folded := _FOLDED[symbol](left.value, right.value)) <= greatest:
                return sir.Const(ty, folded)
    if symbol in COMPARISONS:
        return compare(symbol, left, right)
    return lowering.arithmetic(symbol, left, right, node.span)


def _borrowed_operands(lowering: Lowering, node: hir.Binary) -> list[sir.Expr]:
    # The borrow checker lets the right side change a Copy value that the left side has read.
    may_change = is_copy(node.left.ty) and not is_inert_expr(node.right)

    def left() -> sir.Expr:
        if is_inert_expr(node.right):
            return _argument(lowering, node.left, lends=True)
        place = (
            lowering.store(lowering.value(node.left))
            if may_change
            else place_of(lowering, node.left)
        )
        return reference_to(lowering, place, mutable=False)

    return lowering.in_order([left, lambda: _argument(lowering, node.right, lends=True)])


def _argument(lowering: Lowering, place: hir.Expr, *, lends: bool) -> sir.Expr:
    """A shared reference to something that may be a temporary."""
    if lends and not isinstance(place, (hir.Use, hir.ConstUse, *hir.PROJECTIONS)):
        value = lowering.value(place)
        if value.ty.kind is not types.DYN:
            return lowering.lend(value)
        return reference_to(lowering, lowering.store(value), mutable=False)
    return reference_to(
        lowering, (place_of if lends else lasting_place)(lowering, place), mutable=False
    )


@lowers(hir.Cast)
def _cast(lowering: Lowering, node: hir.Cast) -> sir.Expr:
    return cast(lowering.ty(node.ty), lowering.value(node.operand))


@lowers(hir.Convert)
def _convert(lowering: Lowering, node: hir.Convert) -> sir.Expr:
    ty, value = lowering.ty(node.ty), lowering.value(node.operand)
    if node.how is Conversion.TO_DYN:
        return dynamic.to_dyn(lowering, value, ty, node.span)
    if node.how is Conversion.TO_UNION:
        return _into_union(lowering, value, ty)
    if node.how is Conversion.SAME_VALUE:
        return cast(ty, value)
    if value.ty.kind is types.REF:
        return lowering.call_core(
            "address_of", ty.args, [borrow(deref(value), mutable=bool(value.ty.head))], node.span
        )
    text = (
        value
        if value.ty is lowering.instances.text
        else take(lowering.field(lowering.store(value), 0))
    )
    if isinstance(text, sir.Const) and isinstance(text.value, str):
        ended = lowering.store(lowering.text(text.value + "\0"))
    else:
        parts = [lowering.text(""), text, lowering.text("\0")]  # a copy, since C may write to it
        ended = lowering.store(lowering.concatenate(parts, node.span))
    return lowering.call_core("address_of_text", [], [borrow(ended)], node.span)


def _into_union(lowering: Lowering, value: sir.Expr, union: Ty) -> sir.Expr:
    if value.ty.kind is not types.UNION:
        return sir.Make(union, union.args.index(value.ty), [value])
    narrow, result = lowering.store(value), lowering.own(lowering.local(union))
    branches: list[tuple[sir.Expr, list[sir.Statement]]] = []
    for index in range(len(value.ty.args)):
        member = _into_union(lowering, take(lowering.field(narrow, 0, index)), union)
        branches.append((has_variant(narrow, index), [sir.Assign(result, member)]))
    lowering.out.append(sir.If(branches[:-1], branches[-1][1]))
    return take(result)


@lowers(hir.Call)
def _call(lowering: Lowering, call: hir.Call) -> sir.Expr:
    for index, argument in enumerate(call.arguments):
        if isinstance(argument, hir.Lambda) and lowering.instances.escapes.is_lent_to(call, index):
            lowering.lent_closures.add(argument)
    if fused := fusion.call(lowering, call):
        return fused
    type_arguments = tuple([lowering.ty(each) for each in call.type_arguments])
    if moves.receiver_goes_last(call):
        arguments = _with_receiver_last(lowering, call)
    else:
        arguments = _arguments(lowering, call)
    return lowering.instances.call(lowering, call.function, type_arguments, arguments, call.span)


def _arguments(lowering: Lowering, call: hir.Call, skip: int = 0) -> list[sir.Expr]:
    """A borrowed temporary need last only for the call, unless a reference to it can get out."""
    stores = any(_may_store_references(lowering.ty(each.ty)) for each in call.arguments)
    lends = not stores and not may_borrow(lowering.ty(call.ty))

    def lowered(argument: hir.Expr) -> Callable[[], sir.Expr]:
        if isinstance(argument, hir.Borrow) and "takes_place" in call.function.attributes:
            # A reference to a `dyn` would lose its address, and these only look through it.
            return lambda: borrow(
                place_of(lowering, argument.place, mutable=argument.mutable),
                mutable=argument.mutable,
            )
        if isinstance(argument, hir.Borrow) and not argument.mutable:
            return lambda: _argument(lowering, argument.place, lends=lends)
        return lowering.later(argument)

    return lowering.in_order([lowered(argument) for argument in call.arguments[skip:]])


def _may_store_references(ty: Ty) -> bool:
    return ty.kind is types.REF and ty.head and may_borrow(ty.args[0])


def _with_receiver_last(lowering: Lowering, call: hir.Call) -> list[sir.Expr]:
    receiver = call.arguments[0]
    assert isinstance(receiver, hir.Borrow)
    is_inert = all(map(is_inert_expr, call.arguments[1:]))
    place = place_of(lowering, receiver.place, mutable=True, pinned=not is_inert)
    others = _arguments(lowering, call, skip=1)
    if not is_inert:
        others = [each if isinstance(each, sir.Const) else lowering.spill(each) for each in others]
    return [reference_to(lowering, place, mutable=True), *others]


@lowers(hir.CallValue)
def _call_value(lowering: Lowering, call: hir.CallValue) -> sir.Expr:
    if fused := fusion.call_value(lowering, call):
        return fused
    closure = lowering.store(lowering.value(call.callee), "f")
    return dynamic.call_closure(lowering, closure, lowering.values(call.arguments), call.span)


@lowers(hir.FunctionUse)
def _function_value(lowering: Lowering, use: hir.FunctionUse) -> sir.Expr:
    type_arguments = tuple([lowering.ty(each) for each in use.type_arguments or ()])
    return dynamic.closure_of(lowering, use, type_arguments, lowering.ty(use.ty))


@lowers(hir.Lambda)
def _lambda(lowering: Lowering, node: hir.Lambda) -> sir.Expr:
    ty, bindings = lowering.ty(node.ty), lowering.bindings
    captured = lowering.values([value for value, _ in node.captures])
    held = types.tuple_of(*[value.ty for value in captured])
    code = dynamic.closure_code(
        lowering.instances, f"{lowering.function.name}.closure", ty, node.span
    )
    code.in_library = lowering.function.in_library

    def build() -> None:
        inner = Lowering(lowering.instances, code, bindings)

        def write() -> None:
            inner.places |= zip(node.parameters, dynamic.received(inner, 1), strict=True)
            if node.is_task and inner.instances.counts_closures:
                inner.store(counted.adopt(inner, read(code.parameters[0]), node.span))
            if captured:
                shared = dynamic.captures_of(inner, read(code.parameters[0]), held, node.span)
                captures = deref(read(inner.store(shared, "captures")))
                for index, (_, local) in enumerate(node.captures):
                    inner.places[local] = inner.field(captures, index)
            inner.deliver(node.body, inner.give_back)

        inner.build(write)

    lowering.instances.define(code, build)
    make = (
        dynamic.lent_closure
        if captured and node in lowering.lent_closures
        else dynamic.make_closure
    )
    return make(lowering, ty, code, sir.Make(held, 0, captured), node.span)


@lowers(hir.Spawn)
def _spawn(lowering: Lowering, node: hir.Spawn) -> sir.Expr:
    target = sir.Spawn(lowering.instances.agent(node.agent, node.span))
    return sir.Call(node.ty, target, lowering.values(node.arguments), node.span)


@lowers(hir.Send)
def _send(lowering: Lowering, node: hir.Send) -> sir.Expr:
    lowering.instances.require("spawn", node.span)
    arguments = lowering.values([node.target, *node.arguments])
    return sir.Call(node.ty, sir.Send(node.message, node.wants_reply), arguments, node.span)
