"""What every type can do by its structure: be cloned, dropped, compared, hashed and printed.

A library type that keeps its parts behind a pointer does each with a method of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.items import Shape, has_attribute, is_core, is_enum
from mighty.hir.types import ADT, ARRAY, BOOL, DYN, I32, REF, U64, UNIT, Ty
from mighty.sir import counted, dynamic
from mighty.sir import nodes as sir
from mighty.sir.builder import (
    FALSE,
    NOTHING,
    TRUE,
    Builder,
    borrow,
    compare,
    deref,
    element,
    elements,
    has_variant,
    read,
    take,
)
from mighty.sir.shapes import is_dynamic, is_tag_only

if TYPE_CHECKING:
    from mighty.sir.instances import Instances

_Write = Callable[[Builder, list[sir.Local]], object]
_MAX_PLAIN_PARTS = 32
UNORDERED = 2  # what `order` gives beside -1, 0 and 1, when a NaN is met


def compares_directly(ty: Ty) -> bool:
    is_number = ty.kind in (types.INT, types.FLOAT)
    return is_number or ty in (BOOL, types.CHAR) or ty.kind is types.POINTER


def _generate(
    instances: Instances, name: str, ty: Ty, takes: Sequence[Ty], result: Ty, write: _Write
) -> sir.Function:
    span = ty.head.span if ty.kind is ADT else 0
    parameters = [sir.Local(each, "value") for each in takes]
    function = sir.Function(f"{name}[{ty}]", span, parameters, result, in_library=True)
    return instances.generate((name, ty), function, write)


def structural(
    builder: Builder, name: str, arguments: list[sir.Expr], result: Ty, write: _Write, site: Span
) -> sir.Expr:
    """Calls the library's method of that name if the type has one, and else generated code."""
    instances, ty = builder.instances, arguments[0].ty.args[0]
    if found := instances.library_method(ty, name):
        return instances.call(builder, *found, arguments, site)
    takes = [argument.ty for argument in arguments]
    return sir.Call(result, _generate(instances, name, ty, takes, result, write), arguments, site)


def by_variant(
    builder: Builder, place: sir.Place, write: Callable[[int, list[sir.Place]], object]
) -> None:
    variants = builder.instances.shapes.variants(place.ty)
    blocks = [
        builder.block(partial(write, index, _fields(builder, place, index)))
        for index in range(len(variants))
    ]
    branches = [(has_variant(place, index), block) for index, block in enumerate(blocks[:-1])]
    last: list[sir.Statement] = blocks[-1] if blocks else [sir.Unreachable()]
    builder.out += [sir.If(branches, last)] if branches else last


def _fields(builder: Builder, place: sir.Place, variant: int) -> list[sir.Place]:
    count = len(builder.instances.shapes.variants(place.ty)[variant])
    return [builder.field(place, index, variant) for index in range(count)]


def seen_through(place: sir.Place) -> sir.Place | None:
    """What a value is compared, hashed and printed as, when that is something else."""
    if place.ty.kind is ARRAY:
        return elements(place)
    return deref(read(place)) if place.ty.kind is REF and not is_dynamic(place.ty) else None


def is_opaque(ty: Ty) -> bool:
    """Whether it has no parts to look at."""
    return ty.kind not in (ADT, types.TUPLE, types.UNION) or has_attribute(ty, "opaque")


def is_wrapper(ty: Ty) -> bool:
    """Whether it is shown as its one field."""
    attributes = ("transparent", "from_text")
    return ty.kind is types.UNION or any(has_attribute(ty, each) for each in attributes)


def host_can_order(instances: Instances, whole: Ty, *, floats: bool = False) -> bool:
    """Whether the engine's own comparisons give the structural answer for values of this type."""
    if "compare_plain" not in instances.engine.primitives:
        return False
    reached = [whole]
    for ty in reached:
        if ty in types.WIDTHS or ty in (BOOL, instances.text) or is_tag_only(ty):
            continue
        if floats and ty.kind is types.FLOAT:
            continue
        if ty.kind is ARRAY or (ty.kind is REF and not ty.head) or is_core(ty, "Vec"):
            parts = list(ty.args)
        elif is_opaque(ty) or ty is UNIT or instances.library_method(ty, "order"):
            return False
        else:
            parts = [field for fields in instances.shapes.variants(ty) for field in fields]
        reached += [part for part in dict.fromkeys(parts) if part not in reached]
        if len(reached) > _MAX_PLAIN_PARTS:
            return False
    # The host compares by recursion on its own stack, which a deep value would overflow.
    return not _is_recursive(instances, whole, [])


def _is_recursive(instances: Instances, ty: Ty, within: list[Ty]) -> bool:
    if ty in within:
        return True
    fields = [field for fields in instances.shapes.variants(ty) for field in fields]
    parts = ty.args if ty.kind in (ARRAY, REF) or is_core(ty, "Vec") else fields
    return ty is not instances.text and any(
        _is_recursive(instances, part, [*within, ty]) for part in set(parts)
    )


def _compared_by_host(symbol: str, left: sir.Expr, right: sir.Expr, site: Span) -> sir.Expr:
    name = "compare_plain" if symbol == "==" else f"compare_plain{symbol}"
    return sir.Call(BOOL, sir.Primitive(name, left.ty.args), [left, right], site)


# Cloning and dropping


def clone_function(instances: Instances, ty: Ty) -> sir.Function:
    def write(builder: Builder, parameters: list[sir.Local]) -> None:
        original, site = deref(read(parameters[0])), builder.function.span
        if ty is instances.shapes.shared and instances.counts_closures:
            builder.give_back(counted.duplicate(builder, original, site))
        if found := instances.library_method(ty, "duplicate"):
            builder.give_back(instances.call(builder, *found, [borrow(original)], site))
        if ty.kind is ARRAY:
            copy = builder.store(sir.Fill(ty, sir.Const(ty.args[0], None)))

            def fill(index: sir.Expr) -> None:
                item = read(element(elements(original), index, site))
                builder.out.append(sir.Assign(element(elements(copy), index, site), item))

            builder.count(sir.Const(types.USIZE, ty.head), fill)
            builder.give_back(take(copy))

        def remake(variant: int, fields: list[sir.Place]) -> None:
            builder.give_back(sir.Make(ty, variant, [read(field) for field in fields]))

        by_variant(builder, original, remake)

    return _generate(instances, "clone", ty, [types.reference(ty)], ty, write)


def drop_function(instances: Instances, ty: Ty) -> sir.Function:
    def write(builder: Builder, parameters: list[sir.Local]) -> None:
        value, site = sir.Deref(ty, read(parameters[0])), builder.function.span
        whole = [borrow(value, mutable=True)]
        if ty.kind is ADT and ty.head.destructor:
            destructor = instances.package.core.names["Drop"].methods["drop"]  # type: ignore[union-attr]
            builder.discard(instances.call(builder, destructor, (ty,), whole, site))
        if ty is instances.shapes.shared and instances.counts_closures:
            counted.release(builder, value, site)
        elif found := instances.library_method(ty, "release"):
            builder.discard(instances.call(builder, *found, whole, site))
        elif ty.kind is DYN:
            dynamic.drop_dyn(builder, value)
        elif ty.kind is ARRAY:
            length = sir.Const(types.USIZE, ty.head)
            builder.count(length, lambda index: builder.drop(element(elements(value), index, site)))
        else:
            by_variant(builder, value, lambda _, fields: list(map(builder.drop, fields)))
        builder.give_back(NOTHING)

    # A reference to a `dyn` is a pair, and this needs the address of the `dyn` itself.
    takes = types.pointer(ty) if ty.kind is DYN else types.reference(ty, mutable=True)
    function = _generate(instances, "drop", ty, [takes], UNIT, write)
    function.fixed, function.is_unseen_drop = True, not instances.has_destructor(ty)
    return function


# Comparing and hashing


def equal(builder: Builder, left: sir.Expr, right: sir.Expr, site: Span) -> sir.Expr:
    """Here and below, the operands are shared references."""
    ty = left.ty.args[0]
    if compares_directly(ty) or is_tag_only(ty):
        return compare("==", _target(left), _target(right))
    if host_can_order(builder.instances, ty):
        return _compared_by_host("==", left, right, site)
    return structural(builder, "equals", [left, right], BOOL, _write_equals, site)


def _target(reference: sir.Expr) -> sir.Expr:
    return reference.value if isinstance(reference, sir.Lend) else read(deref(reference))


def _write_equals(builder: Builder, parameters: list[sir.Local]) -> None:
    left, right = (deref(read(parameter)) for parameter in parameters)
    site = builder.function.span
    if (seen := seen_through(left)) and (other := seen_through(right)):
        builder.give_back(equal(builder, borrow(seen), borrow(other), site))
    if left.ty.kind is types.HANDLE:
        builder.give_back(compare("==", read(left), read(right)))
    if left.ty is types.NEVER:
        builder.diverge(sir.Unreachable())
    if is_opaque(left.ty) or has_attribute(left.ty, "capability"):
        builder.instances.refuse(f"comparing `{left.ty}` values", site)
    if is_enum(left.ty):
        differ = compare("!=", sir.Tag(types.U32, left), sir.Tag(types.U32, right))
        builder.when(differ, partial(builder.give_back, FALSE))

    def write(variant: int, fields: list[sir.Place]) -> None:
        for mine, theirs in zip(fields, _fields(builder, right, variant), strict=True):
            same = equal(builder, borrow(mine), borrow(theirs), site)
            builder.when(sir.Unary(BOOL, "!", same, site), partial(builder.give_back, FALSE))
        builder.give_back(TRUE)

    by_variant(builder, left, write)


def is_in_order(
    builder: Builder, symbol: str, left: sir.Expr, right: sir.Expr, site: Span
) -> sir.Expr:
    if compares_directly(left.ty.args[0]):
        return compare(symbol, _target(left), _target(right))
    if host_can_order(builder.instances, left.ty.args[0]):
        return _compared_by_host(symbol, left, right, site)
    found = order(builder, left, right, site)
    if symbol in ("<", "<="):
        return compare(symbol, found, sir.Const(I32, 0))
    if symbol == ">":
        return compare("==", found, sir.Const(I32, 1))
    return compare("<", sir.Cast(types.U32, found), sir.Const(types.U32, UNORDERED))


def order(builder: Builder, left: sir.Expr, right: sir.Expr, site: Span) -> sir.Expr:
    return structural(builder, "order", [left, right], I32, _write_order, site)


def _write_order(builder: Builder, parameters: list[sir.Local]) -> None:
    left, right = (deref(read(parameter)) for parameter in parameters)
    site = builder.function.span

    def decide(first: Callable[[], sir.Expr], second: Callable[[], sir.Expr]) -> None:
        for symbol, outcome in (("<", -1), (">", 1), ("!=", UNORDERED)):
            answer = partial(builder.give_back, sir.Const(I32, outcome))
            builder.when(compare(symbol, first(), second()), answer)

    def write(variant: int, fields: list[sir.Place]) -> None:
        for mine, theirs in zip(fields, _fields(builder, right, variant), strict=True):
            found = builder.store(order(builder, borrow(mine), borrow(theirs), site))
            decided = compare("!=", read(found), sir.Const(I32, 0))
            builder.when(decided, partial(builder.give_back, read(found)))
        builder.give_back(sir.Const(I32, 0))

    if (seen := seen_through(left)) and (other := seen_through(right)):
        builder.give_back(order(builder, borrow(seen), borrow(other), site))
    if left.ty in types.WIDTHS or left.ty.kind is types.FLOAT or left.ty is BOOL:
        decide(partial(read, left), partial(read, right))
        builder.give_back(sir.Const(I32, 0))
    if left.ty is types.NEVER:
        builder.diverge(sir.Unreachable())
    if is_opaque(left.ty) or has_attribute(left.ty, "capability"):
        builder.instances.refuse(f"ordering `{left.ty}` values", site)
    if is_enum(left.ty):
        decide(partial(sir.Tag, types.U32, left), partial(sir.Tag, types.U32, right))
    by_variant(builder, left, write)


def hash_of(builder: Builder, value: sir.Expr, site: Span) -> sir.Expr:
    return structural(builder, "hash_code", [value], U64, _write_hash, site)


def _write_hash(builder: Builder, parameters: list[sir.Local]) -> None:
    value, site = deref(read(parameters[0])), builder.function.span
    if seen := seen_through(value):
        builder.give_back(hash_of(builder, borrow(seen), site))
    if value.ty in types.WIDTHS or value.ty is BOOL:
        builder.give_back(sir.Cast(U64, read(value)))
    if is_opaque(value.ty):
        builder.give_back(sir.Const(U64, 0))  # equal values still hash alike

    def write(variant: int, fields: list[sir.Place]) -> None:
        code = builder.store(sir.Const(U64, variant))
        for field in fields:
            parts = [read(code), hash_of(builder, borrow(field), site)]
            builder.out.append(sir.Assign(code, builder.call_core("mix_hash", [], parts, site)))
        builder.give_back(read(code))

    by_variant(builder, value, write)


# Printing


def describe(builder: Builder, value: sir.Expr, quoted: sir.Expr, site: Span) -> sir.Expr:
    instances, ty = builder.instances, value.ty.args[0]
    if ty is instances.text and quoted is FALSE:
        return _target(value)
    if is_core(ty, "String") and quoted is FALSE and not isinstance(value, sir.Lend):
        return read(builder.field(deref(value), 0))
    if found := instances.own_printer(ty):
        takes_reference = instances.parameters_of(*found)[0].kind is REF
        text = instances.call(builder, *found, [value if takes_reference else _target(value)], site)
        return text if text.ty is instances.text else builder.call_core("text_of", [], [text], site)
    return structural(
        builder, "describe", [value, quoted], instances.text, _write_description, site
    )


def _write_description(builder: Builder, parameters: list[sir.Local]) -> None:
    ty, site = parameters[0].ty.args[0], builder.function.span
    opaque = {types.FN: "<fn>", types.HANDLE: "<agent>", types.POINTER: "<pointer>"}.get(ty.kind)
    if (
        is_dynamic(ty)
        or ty is types.NEVER
        or any(has_attribute(ty, each) for each in ("capability", "opaque"))
    ):
        opaque = f"<{ty}>"
    if opaque or (ty.kind is ADT and ty.head.shape is Shape.SUPERVISOR):
        builder.give_back(builder.text(opaque or "<supervisor>"))
    value = deref(read(parameters[0]))

    def shown(place: sir.Place) -> sir.Expr:
        return describe(builder, borrow(place), read(parameters[1]), site)

    if seen := seen_through(value):
        builder.give_back(shown(seen))

    def write(variant: int, fields: list[sir.Place]) -> None:
        opening, labels, closing = _punctuation(ty, variant, len(fields))
        parts = [builder.text(opening)]
        for index, (label, field) in enumerate(zip(labels, fields, strict=True)):
            parts += builder.text(f"{', ' * bool(index)}{label}"), shown(field)
        builder.give_back(builder.concatenate([*parts, builder.text(closing)], site))

    by_variant(builder, value, write)


def _punctuation(ty: Ty, index: int, count: int) -> tuple[str, list[str], str]:
    if is_wrapper(ty):
        return "", [""], ""
    if ty.kind is not ADT:
        return "(", [""] * count, ",)" if count == 1 else ")"
    variant = ty.head.variants[index]
    if not count:
        return variant.name, [], ""
    if variant.is_positional:
        return f"{variant.name}(", [""] * count, ")"
    return f"{variant.name} {{ ", [f"{name}: " for name in variant.fields], " }"
