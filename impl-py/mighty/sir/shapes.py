"""What the values of a concrete type are made of, as every engine sees them."""

import functools

import attrs

from mighty.hir import types
from mighty.hir.items import Package, field_types, is_enum, variant_count
from mighty.hir.types import ADT, ARRAY, DYN, FN, REF, TUPLE, UNION, Ty

CODE = types.pointer(types.U8)  # the address of a function


@attrs.frozen
class Shapes:
    """A closure is its code and its captures. A `dyn` is the number of a type and a pointer."""

    shared: Ty
    erased: Ty

    @classmethod
    def of(cls, package: Package) -> "Shapes":
        return cls(package.core_adt("Shared").of(), package.core_adt("Erased").of())

    def variants(self, ty: Ty) -> list[list[Ty]]:
        """The fields of each variant. A struct or a tuple has one; a scalar or an array, none."""
        if ty.kind is FN:
            return [[CODE, self.shared]]
        if is_dynamic(ty):
            return [[types.U32, self.erased]]
        if ty.kind in (ADT, TUPLE, UNION):
            return _declared_variants(ty)
        return []


@functools.cache
def _declared_variants(ty: Ty) -> list[list[Ty]]:
    return [field_types(ty, index) for index in range(variant_count(ty))]


def is_dynamic(ty: Ty) -> bool:
    return ty.kind is DYN or (ty.kind is REF and ty.args[0].kind is DYN)


def is_tag_only(ty: Ty) -> bool:
    if ty.kind is not ADT or not is_enum(ty) or ty.head.destructor:
        return False
    return not any(variant.fields for variant in ty.head.variants)


@functools.cache
def is_scalar(ty: Ty) -> bool:
    """Whether reading a value needs no thought: it owns nothing and has no parts to change."""
    if ty.kind is ADT:
        return is_tag_only(ty) or "opaque" in ty.head.attributes
    return ty is types.UNIT or ty.kind not in (TUPLE, ARRAY, UNION, FN, DYN, types.HANDLE)
