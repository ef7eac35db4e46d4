"""Literals, names, aggregates and places."""

import math

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import counted, did_you_mean
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Shape, Variant, field_types, has_attribute, in_library, is_core
from mighty.hir.nodes import Expr
from mighty.hir.signatures import MAX_ARRAY_LENGTH, fits_an_array, signature_of
from mighty.hir.types import ADT, REF, UNKNOWN, USIZE, Ty, Var, resolve
from mighty.typeck import privacy, properties
from mighty.typeck.checker import Checker, infers, useful
from mighty.typeck.control import Join
from mighty.typeck.generics import instantiate
from mighty.typeck.unify import is_integer, is_open, unify

_GREATEST_F32 = 2.0**128 - 2.0**103  # anything from here on rounds to infinity


@infers(nodes.Literal)
def _literal(checker: Checker, literal: nodes.Literal, hint: Ty | None) -> Expr:
    value = literal.value
    if isinstance(value, str):
        literal.ty = checker.text
        return literal
    if isinstance(value, bytes):
        literal.ty = checker.text
        return checker.call_core("bytes_of", literal.span, [], literal)
    if literal.ty is UNKNOWN:
        family = types.INT if isinstance(value, int) else types.FLOAT
        fits = hint in types.INTEGERS if family is types.INT else hint in (types.F32, types.F64)
        literal.ty = hint if hint and fits else Var(family)
    if not 0 <= value <= 127:
        checker.later(lambda: _check_range(checker, literal, value))
    return literal


def _check_range(checker: Checker, literal: nodes.Literal, value: float) -> None:
    if literal.ty in types.WIDTHS:
        least, greatest = types.bounds_of(literal.ty)
        if not least <= value <= greatest:
            message = f"this does not fit `{literal.ty}`, which holds {least} to {greatest}"
            checker.report.error(Code.TYPE_MISMATCH, literal.span, message)
    elif abs(value) >= (_GREATEST_F32 if literal.ty is types.F32 else math.inf):
        checker.report.error(Code.TYPE_MISMATCH, literal.span, f"this does not fit `{literal.ty}`")


@infers(nodes.Use)
def _use(_: Checker, use: nodes.Use, _hint: Ty | None) -> Expr:
    use.ty = use.local.ty
    return use


@infers(nodes.ConstUse)
def _const(checker: Checker, use: nodes.ConstUse, _: Ty | None) -> Expr:
    use.ty = signature_of(use.const.initialiser).result
    if not use.ty.settled:
        checker.inference.check_now(use.const.initialiser)
    return use


@infers(nodes.Unresolved)
def _unresolved(checker: Checker, unresolved: nodes.Unresolved, _: Ty | None) -> Expr:
    return checker.unresolved(unresolved.span, unresolved.name, [], unresolved.operands)


@infers(nodes.Tuple)
def _tuple(checker: Checker, node: nodes.Tuple, hint: Ty | None) -> Expr:
    hint = useful(hint)
    if hint and hint.kind is types.TUPLE and len(hint.args) == len(node.items):
        typed = [checker.value(item, ty) for item, ty in zip(node.items, hint.args, strict=True)]
        node.items = [checker.convert(e, ty) or e for e, ty in zip(typed, hint.args, strict=True)]
    else:
        node.items = [checker.value(item) for item in node.items]
    node.ty = types.tuple_of(*[item.ty for item in node.items])
    return node


def _item_hint(hint: Ty | None) -> Ty | None:
    is_sequence = hint and (hint.kind in (types.ARRAY, types.SLICE) or is_core(hint, "Vec"))
    return hint.args[0] if hint and is_sequence else None


@infers(nodes.Array)
def _array(checker: Checker, node: nodes.Array, hint: Ty | None) -> Expr:
    hint = useful(hint)
    items = Join(checker, _item_hint(hint), Code.TYPE_MISMATCH)
    node.items = [items.branch(item) for item in node.items]
    item = items.result or _item_hint(hint) or Var()
    # An empty array is of no use but to grow.
    is_vector = is_core(hint, "Vec") if hint else not node.items
    array = types.make(types.ARRAY, len(node.items), (item,))
    node.ty = checker.core("Vec", item) if is_vector else array
    return node


@infers(nodes.Repeat)
def _repeat(checker: Checker, node: nodes.Repeat, hint: Ty | None) -> Expr:
    hint = useful(hint)
    item = Join(checker, _item_hint(hint), Code.TYPE_MISMATCH).branch(node.item)
    count, length = _integer(checker, node.count), node.constant_count
    checker.later(lambda: require_duplicable(checker, item))
    if length is None or (hint and is_core(hint, "Vec")):
        return checker.call_core("repeated", node.span, [item.ty, count.ty], item, count)
    if not fits_an_array(length, item.ty):
        message = (
            f"an array holds from 0 to {MAX_ARRAY_LENGTH} elements, with those of inner arrays"
        )
        return checker.fail(Code.TYPE_MISMATCH, count.span, message)
    node.item, node.count = item, count
    node.ty = types.make(types.ARRAY, length, (item.ty,))
    return node


def require_duplicable(checker: Checker, typed: Expr) -> None:
    if part := properties.part_against_cloning(typed.ty):
        message = f"this cannot be duplicated, because `{part}` cannot"
        checker.report.error(Code.TYPE_MISMATCH, typed.span, message)


def _integer(checker: Checker, expr: Expr) -> Expr:
    """An index or a count, which may have any integer type."""
    is_literal = isinstance(expr, nodes.Literal) and isinstance(expr.value, int) and expr.value >= 0
    typed = checker.through_references(checker.infer(expr, USIZE if is_literal else None))
    if not is_integer(resolve(typed.ty)) and not unify(typed.ty, Var(types.INT)):
        checker.mismatch(typed, USIZE, Code.TYPE_MISMATCH)
    return typed


@infers(nodes.Range)
def _range(checker: Checker, node: nodes.Range, _: Ty | None) -> Expr:
    low, high = range_ends(checker, node)
    inclusive = nodes.Literal(node.span, node.inclusive, ty=types.BOOL)
    return checker.call_core("range_of", node.span, [low.ty], low, high, inclusive)


def range_ends(checker: Checker, node: nodes.Range) -> tuple[Expr, Expr]:
    assert node.low
    assert node.high
    ty = Var(types.INT)
    return checker.check(node.low, ty), checker.check(node.high, ty)


def pick_variant(candidates: list[Variant], expected: Ty | None) -> Variant:
    """Among variants of one name, the one that the expected type has, or else the nearest."""
    heads = [ty.head for ty in (expected, *expected.args)] if expected else []
    return next((v for head in heads for v in candidates if v.adt is head), candidates[0])


@infers(nodes.Construct)
def _construct(checker: Checker, node: nodes.Construct, hint: Ty | None) -> Expr:
    hint = useful(hint)
    variant = pick_variant(node.candidates, hint)
    adt, node.candidates = variant.adt, [variant]
    arguments = instantiate(checker, adt.name, adt.generics, node.type_arguments, node.span)
    node.ty = adt.of(*arguments)
    if hint and hint.head is adt and arguments:
        unify(node.ty, hint)
    is_token = "public_fields" in adt.attributes and not variant.fields
    is_sealed = adt.shape is Shape.SUPERVISOR or (
        in_library(adt.module) and adt.shape is Shape.STRUCT and not is_token
    )
    if is_core(node.ty, "Bytes") and checker.is_unsafe and checker.package.library:
        return _bytes_at(checker, node)
    if properties.is_capability(node.ty) and checker.package.library:
        message = f"a `{adt.name}` cannot be made, since it is a capability"
        return checker.fail(Code.CAP_NAME_UNBOUND, node.span, message, "take one as a parameter")
    if is_sealed and checker.package.library and checker.function is not adt.start:
        return checker.fail(Code.NOT_A_STRUCT, node.span, f"`{adt.name}` has no public fields")
    declared = dict(zip(variant.fields, field_types(node.ty, variant.index), strict=True))
    if not _check_field_names(checker, node, variant):
        untyped = [value for _, _, value in node.fields]
        return checker.typed(checker.unresolved(node.span, adt.name, [], untyped), node.ty)
    written = {name: at for name, at, _ in node.fields}
    for name in adt.marked_fields:
        privacy.check_field(checker, adt, name, written.get(name, node.span))
    node.fields = [(name, at, checker.check(e, declared[name])) for name, at, e in node.fields]
    if node.base:
        node.base = checker.check(node.base, node.ty)
        _check_base(checker, node, node.base, declared)
        if _is_named(node.base) and resolve(node.base.ty).head is adt and not adt.destructor:
            # Only the fields that are not given are taken, so the others stay usable.
            node.fields += [
                (name, node.base.span, checker.field(node.base, index, name, ty))
                for index, (name, ty) in enumerate(declared.items())
                if name not in written
            ]
            node.base = None
    return node


def _bytes_at(checker: Checker, node: nodes.Construct) -> Expr:
    """`Bytes { ptr, len }` copies, since nothing says who owns the memory."""
    wanted = {"ptr": types.pointer(types.U8), "len": types.USIZE}
    given = [name for name, _, _ in node.fields]
    if sorted(given) != sorted(wanted) or node.base:
        return checker.fail(Code.MISSING_STRUCT_FIELD, node.span, "write `Bytes { ptr, len }`")
    parts = [checker.check(value, wanted[name]) for name, _, value in node.fields]
    return checker.call_core(f"bytes_from_{given[0]}", node.span, [], *parts)


def _is_named(place: Expr) -> bool:
    """Whether it is a place that can be evaluated again to no effect."""
    while isinstance(place, nodes.Field | nodes.Deref):
        place = place.target
    return isinstance(place, nodes.Use | nodes.ConstUse)


def _check_base(
    checker: Checker, node: nodes.Construct, base: Expr, declared: dict[str, Ty]
) -> None:
    if node.ty.head.shape is Shape.ENUM:
        message = "only a struct can take fields from another value, which may be any variant"
        checker.report.error(Code.NOT_A_STRUCT, base.span, message)
    given = {name for name, _, _ in node.fields}
    for name in declared.keys() - given if node.ty.head.destructor else ():
        if part := properties.part_against_sharing(declared[name]):
            message = f"this keeps `{name}` for its `Drop` impl, and `{part}` has no copy"
            checker.report.error(Code.MOVE_OUT_OF_REF, base.span, message)


def _check_field_names(checker: Checker, node: nodes.Construct, variant: Variant) -> bool:
    given = [name for name, _, _ in node.fields]
    if given == list(variant.fields):
        return True
    report, name = checker.report, variant.name
    if variant.adt.shape is Shape.ENUM and variant.is_positional and given[:1] in ([], ["0"]):
        message = f"`{name}` holds {counted(len(variant.fields), 'value')}, not {len(given)}"
        report.error(Code.WRONG_VARIANT_ARITY, node.span, message)
        return False
    seen: set[str] = set()
    meant: set[str] = set()
    for field, span, _ in node.fields:
        if field in seen:
            report.error(Code.DUPLICATE_STRUCT_FIELD, span, f"field `{field}` is set twice")
        elif field not in variant.fields:
            absent = [each for each in variant.fields if each not in given]
            help = did_you_mean(field, absent)
            meant.update(each for each in absent if help and f"`{each}`" in help)
            report.error(Code.UNKNOWN_FIELD, span, f"`{name}` has no field `{field}`", help=help)
        seen.add(field)
    accounted_for = variant.fields.keys() if node.base else seen | meant
    missing = [f"`{field}`" for field in variant.fields if field not in accounted_for]
    if missing:
        report.error(Code.MISSING_STRUCT_FIELD, node.span, f"`{name}` lacks {', '.join(missing)}")
    return not missing and len(seen) == len(given) and seen <= variant.fields.keys()


def find_field(checker: Checker, target: Expr, name: str, span: Span | None) -> Expr | None:
    """Looks through references and boxes. With a span, the field must be visible."""
    while name not in (names := _field_names(checker, ty := resolve(target.ty))):
        if ty.kind is not REF and not is_core(ty, "Box"):
            return None
        target = checker.deref(target)
    if ty.kind is ADT and ty.head.start:
        checker.inference.check_now(ty.head.start)  # only that says what the children are
    if ty.kind is ADT and span:
        privacy.check_field(checker, ty.head, name, span)
    index = names.index(name)
    return checker.field(target, index, name, field_types(ty)[index])


def _field_names(checker: Checker, ty: Ty) -> list[str]:
    if ty.kind is types.TUPLE:
        return [str(index) for index in range(len(ty.args))]
    if ty.kind is not ADT or ty.head.shape is Shape.ENUM:
        return []
    is_hidden = in_library(ty.head.module) and checker.package.library is not None
    is_hidden = is_hidden and not has_attribute(ty, "public_fields")
    return [] if is_hidden else list(ty.head.variants[0].fields)


def is_permissive(checker: Checker, typed: Expr) -> bool:
    """Whether anything may be asked of a value, since nothing is known about it."""
    ty = resolve(typed.ty)
    if is_open(ty):
        # Nothing calls this function, so nothing says what its untyped parameter is.
        holders = list(signature_of(checker.function).parameters)
        if self_type := checker.function.scope.self_type:
            holders += field_types(self_type) if self_type.kind is ADT else []
        if any(resolve(each) is ty for each in holders):
            return unify(ty, UNKNOWN)
    return ty is UNKNOWN or ty is types.NEVER or has_attribute(ty, "placeholder")


def not_yet_known(checker: Checker, typed: Expr) -> Expr:
    unify(typed.ty, UNKNOWN)
    message = "the type of this value is needed here and is not known yet"
    return checker.fail(Code.CANNOT_INFER_TYPE, typed.span, message, "give it a type annotation")


@infers(nodes.Field)
def _field(checker: Checker, node: nodes.Field, _: Ty | None) -> Expr:
    target = checker.infer(node.target)
    if found := find_field(checker, target, node.name, node.span):
        found.span = node.span
        return found
    target = checker.through_references(target)
    ty = resolve(target.ty)
    if is_permissive(checker, target):
        return checker.unresolved(node.span, f"{ty}.{node.name}", [target], [])
    if is_open(ty):
        return not_yet_known(checker, target)
    names = _field_names(checker, ty)
    if node.name == "len" and not names:
        call = nodes.MethodCall(
            node.span, nodes.Checked(node.span, target), "len", node.span, None, []
        )
        return checker.infer(call)
    message = f"`{ty}` has no field `{node.name}`"
    return checker.fail(Code.UNKNOWN_FIELD, node.span, message, did_you_mean(node.name, names))


@infers(nodes.Checked)
def _checked(_: Checker, node: nodes.Checked, _hint: Ty | None) -> Expr:
    return node.inner


@infers(nodes.Index)
def _index(checker: Checker, node: nodes.Index, _: Ty | None) -> Expr:
    written = checker.infer(node.target)
    target = written
    while inner := checker.step_inward(target):
        target = inner
    ty, node.target = resolve(target.ty), target
    if is_core(ty, "Map"):
        node.index = borrowed_argument(checker, node.index, ty.args[0])
        node.ty = ty.args[1]
    elif isinstance(node.index, nodes.Range) and (ty.kind is types.SLICE or ty is checker.text):
        return _slice(checker, node, node.index)
    elif ty.kind is types.SLICE:
        node.index, node.ty = _integer(checker, node.index), ty.args[0]
    elif is_permissive(checker, target):
        return checker.unresolved(node.span, f"{ty}[...]", [target], [])
    elif is_open(ty):
        return not_yet_known(checker, target)
    else:
        help = "use `char_at(i)`, or a range of bytes" if ty is checker.text else None
        return checker.fail(
            Code.TYPE_MISMATCH, node.span, f"`{written.ty}` cannot be indexed", help
        )
    return node


def _slice(checker: Checker, node: nodes.Index, bounds: nodes.Range) -> Expr:
    span = node.span

    def end(written: Expr | None) -> Expr:
        if written is None:
            return nodes.Literal(span, 0, ty=USIZE)
        return nodes.Cast(span, _integer(checker, written), ty=USIZE)

    kind = 0 if bounds.high is None else 2 if bounds.inclusive else 1
    ends = end(bounds.low), end(bounds.high), nodes.Literal(span, kind, ty=types.U8)
    node.index = checker.call_core("bounds_of", span, [], *ends)
    if node.target.ty is checker.text:
        return checker.call_core("text_within", span, [], checker.borrow(node.target), node.index)
    node.ty = node.target.ty
    return node


def borrowed_argument(checker: Checker, expr: Expr, target: Ty) -> Expr:
    """An argument that the library only reads, which may be written with or without `&`."""
    typed = checker.infer(expr, target)
    if resolve(target).kind is not REF:
        typed = checker.through_references(typed)
    wanted = types.reference(target)
    found = checker.convert(checker.borrow(typed), wanted)
    return found or checker.borrow(checker.require(typed, target))


@infers(nodes.Deref)
def _deref(checker: Checker, node: nodes.Deref, _: Ty | None) -> Expr:
    target = checker.infer(node.target)
    ty = resolve(target.ty)
    if ty.kind is types.POINTER:
        checker.require_unsafe(node.span, "dereferencing a raw pointer")
    elif is_permissive(checker, target):
        return checker.unresolved(node.span, f"*{ty}", [target], [])
    elif is_open(ty):
        return not_yet_known(checker, target)
    elif ty.kind is not REF and not is_core(ty, "Box"):
        return checker.fail(Code.TYPE_MISMATCH, node.span, f"`{ty}` is not a reference")
    node.target, node.ty = target, ty.args[0]
    return node


@infers(nodes.Borrow)
def _borrow(checker: Checker, node: nodes.Borrow, hint: Ty | None) -> Expr:
    hint = useful(hint)
    target = hint.args[0] if hint and hint.kind is REF and not node.implicit else None
    node.place = checker.infer(node.place, target)
    is_storage = nodes.is_place(node.place) or isinstance(node.place, nodes.Array | nodes.Construct)
    if not (node.implicit or is_storage or node.place.ty is UNKNOWN):
        message = "only a variable, a field or an element can be borrowed"
        help = "give the value a name with `let` first"
        checker.report.error(Code.CANNOT_TAKE_REF, node.span, message, help=help)
    node.ty = types.reference(node.place.ty, mutable=node.mutable)
    return node


@infers(nodes.Move, nodes.Copy)
def _move(checker: Checker, node: nodes.Move | nodes.Copy, hint: Ty | None) -> Expr:
    node.place = checker.value(node.place, hint)
    node.ty = node.place.ty
    return node if nodes.is_place(node.place) else node.place
