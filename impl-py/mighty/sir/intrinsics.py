"""Library functions without bodies whose meaning depends on a type, and so is settled here."""

import unicodedata
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from mighty.cache import cached
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.items import is_core, is_enum
from mighty.hir.types import BOOL, U32, USIZE, Ty
from mighty.sir import glue, json_glue
from mighty.sir import nodes as sir
from mighty.sir.builder import FALSE, NOTHING, TRUE, Builder, cast, compare, deref, read, take
from mighty.sir.shapes import CODE, is_dynamic, is_scalar

_MAX_PARTS = 64  # of a type, that are looked through
_Rule = Callable[[Builder, Ty, list[sir.Expr], Span], sir.Expr]


def _place(builder: Builder, pointer: sir.Expr) -> sir.Place:
    if isinstance(pointer, sir.Lend):
        return builder.store(pointer.value)
    if is_dynamic(pointer.ty) and not isinstance(pointer, sir.Borrow):
        builder.instances.refuse("replacing a bare `dyn`; keep it in a Box", 0)
    return deref(
        pointer if isinstance(pointer, sir.Read | sir.Borrow) else read(builder.store(pointer))
    )


def _drop_at(builder: Builder, _: Ty, arguments: list[sir.Expr], _site: Span) -> sir.Expr:
    builder.drop(_place(builder, arguments[0]))
    return NOTHING


def _lift_at(builder: Builder, ty: Ty, arguments: list[sir.Expr], _: Span) -> sir.Expr:
    place = _place(builder, arguments[0])
    return read(place) if is_scalar(ty) else sir.Read(ty, place, sir.Mode.ALIAS)


def _put_at(builder: Builder, _: Ty, arguments: list[sir.Expr], _site: Span) -> sir.Expr:
    builder.out.append(sir.Assign(_place(builder, arguments[0]), arguments[1]))
    return NOTHING


def _format_value(builder: Builder, ty: Ty, arguments: list[sir.Expr], site: Span) -> sir.Expr:
    if ty.kind is types.REF and ty.args[0].kind is not types.DYN:
        inner = read(_place(builder, arguments[0]))
        return _format_value(builder, ty.args[0], [inner, arguments[1]], site)
    if found := builder.instances.library_method(ty, "format_styled"):
        return builder.instances.call(builder, *found, arguments, site)
    return builder.call_core("format_printed", [ty], arguments, site)


def _zero_value(builder: Builder, ty: Ty, _: list[sir.Expr], site: Span) -> sir.Expr:
    if ty in types.WIDTHS or ty.kind is types.FLOAT or ty is BOOL:
        return sir.Const(ty, 0.0 if ty.kind is types.FLOAT else False if ty is BOOL else 0)
    if ty is builder.instances.text:
        return builder.text("")
    if ty is types.UNIT:
        return NOTHING
    if is_core(ty, "Option"):
        return sir.Make(ty, ty.head.variant("None").index, [])
    if found := builder.instances.library_method(ty, "new"):
        if not builder.instances.parameters_of(*found):
            return builder.instances.call(builder, *found, [], site)
    if ty.kind is types.ARRAY:
        if ty.args[0].kind in (types.INT, types.FLOAT):
            return sir.Fill(ty, _zero_value(builder, ty.args[0], [], site))
        return sir.Make(ty, 0, [_zero_value(builder, ty.args[0], [], site) for _ in range(ty.head)])
    variants = builder.instances.shapes.variants(ty)
    is_users = ty.kind is types.ADT and ty.head.module.package.library
    if variants and (is_users or ty.kind is types.TUPLE):
        return sir.Make(ty, 0, [_zero_value(builder, field, [], site) for field in variants[0]])
    message = f"`{ty}` has no zero value, so this needs an initialiser"
    raise RefusedError(Code.MONOMORPHISATION_FAILED, site, message)


def _destructor_of(builder: Builder, ty: Ty, _: list[sir.Expr], _site: Span) -> sir.Expr:
    if builder.instances.needs_drop(ty):
        return sir.Address(CODE, glue.drop_function(builder.instances, ty))
    return sir.Const(CODE, None)


def _host_can_heap(builder: Builder, ty: Ty, _: list[sir.Expr], _site: Span) -> sir.Expr:
    variants = builder.instances.shapes.variants(ty)
    parts = variants[0] if len(variants) == 1 and not is_enum(ty) else [ty]
    is_numbers = parts and all(part.kind is types.INT for part in parts)
    has_heap = glue.host_can_order(builder.instances, ty) and not builder.instances.needs_drop(ty)
    return TRUE if is_numbers and has_heap else FALSE


def _may_hold_float(builder: Builder, whole: Ty, _: list[sir.Expr], _site: Span) -> sir.Expr:
    reached = [whole]
    for ty in reached:
        if ty.kind is types.FLOAT or len(reached) > _MAX_PARTS:
            return TRUE
        fields = [field for fields in builder.instances.shapes.variants(ty) for field in fields]
        reached += [part for part in dict.fromkeys([*ty.args, *fields]) if part not in reached]
    return FALSE


def _variant_names(builder: Builder, ty: Ty, _: list[sir.Expr], site: Span) -> sir.Expr:
    variants = builder.instances.shapes.variants(ty)
    if not (is_enum(ty) and variants) or any(variants):
        message = f"`in_allowlist` needs an enum whose variants have no fields, and not `{ty}`"
        raise RefusedError(Code.MONOMORPHISATION_FAILED, builder.instances.users(site), message)
    return builder.text(" ".join(each.name for each in ty.head.variants))


def _variant_at(builder: Builder, ty: Ty, arguments: list[sir.Expr], _site: Span) -> sir.Expr:
    index, found = builder.store(arguments[0]), builder.store(sir.Make(ty, 0, []))
    for number in range(1, len(ty.head.variants)):
        is_it = compare("==", read(index), sir.Const(USIZE, number))
        builder.out.append(sir.If([(is_it, [sir.Assign(found, sir.Make(ty, number, []))])], []))
    return take(found)


INTRINSICS: dict[str, _Rule] = {
    "show": lambda b, _, a, site: glue.describe(b, a[0], FALSE, site),
    "show_quoted": lambda b, _, a, site: glue.describe(b, a[0], TRUE, site),
    "describe_value": lambda b, _, a, site: glue.describe(b, a[0], a[1], site),
    "order_of": lambda b, _, a, site: glue.order(b, a[0], a[1], site),
    "hash_of": lambda b, _, a, site: glue.hash_of(b, a[0], site),
    "format_value": _format_value,
    "zero_value": _zero_value,
    "variant_names": _variant_names,
    "variant_at": _variant_at,
    "length": lambda b, _, a, _site: sir.Length(USIZE, _place(b, a[0])),
    "copy_at": lambda b, _, a, _site: read(_place(b, a[0])),
    "take_at": lambda b, _, a, _site: take(_place(b, a[0])),
    "lift_at": _lift_at,
    "put_at": _put_at,
    "drop_at": _drop_at,
    "is_text": lambda b, ty, *_: TRUE if ty is b.instances.text else FALSE,
    "may_hold_float": _may_hold_float,
    "needs_drop": lambda b, ty, _, _site: TRUE if b.instances.needs_drop(ty) else FALSE,
    "needs_clone": lambda b, ty, _, _site: TRUE if b.instances.needs_clone(ty) else FALSE,
    "frees_memory": lambda b, *_: TRUE if b.instances.engine.frees_memory else FALSE,
    "host_can_order": lambda b, ty, *_: TRUE if glue.host_can_order(b.instances, ty) else FALSE,
    "host_can_order_numbers": lambda b, ty, *_: (
        TRUE if glue.host_can_order(b.instances, ty, floats=True) else FALSE
    ),
    "host_can_heap": _host_can_heap,
    "lacks_radix": lambda _b, ty, *_: FALSE if ty in types.WIDTHS and _width(ty) <= 64 else TRUE,
    "widened": lambda b, _, a, _site: cast(types.U64, read(_place(b, a[0]))),
    "json_of": lambda b, _, a, site: json_glue.json_of(b, a[0], site),
    "destructor_of": _destructor_of,
    "call_destructor": lambda _b, _, a, site: sir.Call(types.UNIT, sir.Indirect(), a, site),
    "ascii_table": lambda b, *_: sir.Const(b.instances.text, bytes(range(128))),
    "upper_case_table": lambda b, *_: sir.Const(b.instances.text, _case_table(str.upper)),
    "lower_case_table": lambda b, *_: sir.Const(b.instances.text, _case_table(str.lower)),
    "letter_table": lambda b, *_: sir.Const(b.instances.text, _edges(str.isalpha)),
    "numeral_table": lambda b, *_: sir.Const(b.instances.text, _edges(_is_numeral)),
    "upper_table": lambda b, *_: sir.Const(b.instances.text, _edges(str.isupper)),
    "lower_table": lambda b, *_: sir.Const(b.instances.text, _edges(str.islower)),
    "array_length": lambda _b, ty, _, _site: sir.Const(USIZE, ty.head),
    "least": lambda _b, ty, _, _site: sir.Const(ty, types.bounds_of(ty)[0]),
    "greatest": lambda _b, ty, _, _site: sir.Const(ty, types.bounds_of(ty)[1]),
    "width_of": lambda _b, ty, _, _site: sir.Const(U32, _width(ty)),
}


def _case_table(change: Callable[[str], str]) -> bytes:
    """In the form that `Char.mapped_by` reads. No letter past the second plane has a case."""

    def compute() -> bytes:
        letters = (letter for letter in map(chr, range(0x20000)) if change(letter) != letter)
        records = "".join(letter + change(letter).ljust(3, "\0") for letter in letters)
        return b"".join(ord(each).to_bytes(3) for each in records)

    return cached(f"unicode-{change.__name__}", [Path(__file__)], compute)


def _edges(holds: Callable[[str], bool]) -> bytes:
    """In the form that `Char.is_within` reads. No letter or number is past the fourth plane."""

    def compute() -> bytes:
        found = [False, *map(holds, map(chr, range(0x40000)))]
        edges = (code for code, pair in enumerate(pairwise(found)) if pair[0] != pair[1])
        return b"".join(code.to_bytes(3) for code in edges)

    return cached(f"unicode-{holds.__name__}", [Path(__file__)], compute)


def _is_numeral(letter: str) -> bool:
    return unicodedata.category(letter).startswith("N")


def _width(ty: Ty) -> int:
    return types.WIDTHS[ty][0] if ty in types.WIDTHS else 32 if ty is types.F32 else 64
