"""Where the parts of a value lie in memory. Structs are laid out as C lays them out."""

import functools

import attrs

from mighty.hir import types
from mighty.hir.items import is_core, is_enum, variant_count
from mighty.hir.types import Ty
from mighty.sir.shapes import CODE, Shapes, is_dynamic, is_scalar
from mighty.typeck.properties import has_destructor

SLICE_REFERENCE = "{ptr, i64}"


@attrs.frozen
class Layout:
    size: int
    alignment: int
    # For each variant, the offset of each field. An enum's tag is at 0.
    offsets: tuple[tuple[int, ...], ...] = ()
    # With a `Drop` impl: the offset of a byte that is 0 once the value is moved away.
    alive: int | None = None


@functools.cache
def register_type(ty: Ty) -> str | None:
    """The LLVM type of a value that is passed in registers; None for one that is kept in memory."""
    if not is_scalar(ty) or is_dynamic(ty):
        return None
    if ty in types.WIDTHS:
        return f"i{types.WIDTHS[ty][0]}"
    if ty.kind is types.REF and ty.args[0].kind is types.SLICE:
        return SLICE_REFERENCE
    if is_enum(ty):
        return tag_type(ty)
    simple = {types.BOOL: "i1", types.F32: "float", types.F64: "double"}
    return "void" if ty in (types.UNIT, types.NEVER) else simple.get(ty, "ptr")


def tag_type(ty: Ty) -> str:
    return "i8" if variant_count(ty) <= 256 else "i32"


def is_nullable(ty: Ty) -> bool:
    """An Option of a Box has no tag: it is None where its pointer is null."""
    return is_core(ty, "Option") and is_core(ty.args[0], "Box")


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


class Layouts:
    def __init__(self, shapes: Shapes, pointer_size: int) -> None:
        self._shapes = shapes
        self._sizes = {"void": 0, "i1": 1, "float": 4, "double": 8, "ptr": pointer_size}
        self.of = functools.cache(self._layout)

    def _layout(self, ty: Ty) -> Layout:
        if (register := register_type(ty)) == SLICE_REFERENCE:
            return Layout(16, 8)
        if register:
            size = self._sizes[register] if register in self._sizes else int(register[1:]) // 8
            return Layout(size, max(size, 1))
        if ty.kind is types.HANDLE:
            return self.of(CODE)
        if ty.kind is types.ARRAY:
            item = self.of(ty.args[0])
            return Layout(item.size * ty.head, item.alignment)
        start = int(tag_type(ty)[1:]) // 8 if is_enum(ty) and not is_nullable(ty) else 0
        size, alignment, offsets = start, max(start, 1), []
        for fields in self._shapes.variants(ty):
            end, placed = start, []
            for field in map(self.of, fields):
                placed.append(_aligned(end, field.alignment))
                end, alignment = placed[-1] + field.size, max(alignment, field.alignment)
            offsets.append(tuple(placed))
            size = max(size, end)
        alive = size if has_destructor(ty) else None
        return Layout(
            _aligned(size + has_destructor(ty), alignment), alignment, tuple(offsets), alive
        )
