"""What can be done with the values of a type: copy them, clone them, send them to an agent."""

import enum
import functools
from collections.abc import Callable, Sequence

from mighty.hir import types
from mighty.hir.items import field_types, has_attribute, in_library, is_core, parts_of
from mighty.hir.types import ADT, DYN, FN, PARAM, POINTER, REF, SLICE, Ty, resolve


class Ownership(enum.IntEnum):
    """What a use by value does to its place."""

    COPY = enum.auto()
    VALUE = enum.auto()  # a collection: it stays usable, and is cloned where that can be observed
    MOVE = enum.auto()


def ownership(ty: Ty) -> Ownership:
    return _ownership_of_settled(ty) if ty.settled else _ownership(resolve(ty))


def _ownership(ty: Ty) -> Ownership:
    if ty.kind is REF:
        return Ownership.MOVE if ty.head else Ownership.COPY
    if ty.kind is PARAM:
        copies = any("Copy" in bound.attributes for bound in ty.head.bounds)
        return Ownership.COPY if copies else Ownership.MOVE
    if ty.kind is DYN or ty.kind is SLICE:
        return Ownership.MOVE
    if ty.kind is ADT:
        if has_attribute(ty, "collection"):
            return Ownership.VALUE if can_duplicate(ty) else Ownership.MOVE
        if not ("Copy" in ty.head.derives or has_attribute(ty, "placeholder")):
            return Ownership.MOVE
    elif ty.kind is FN or ty.kind is POINTER:
        return Ownership.COPY
    return max(map(ownership, ty.args), default=Ownership.COPY)


_ownership_of_settled = functools.cache(_ownership)


def is_copy(ty: Ty) -> bool:
    return ownership(ty) is Ownership.COPY


def _own_parts(ty: Ty) -> Sequence[Ty]:
    """A library type holds nothing but its arguments, even through a raw pointer."""
    is_closed = ty.kind is SLICE or (ty.kind is ADT and not ty.head.module.package.library)
    return ty.args if is_closed else parts_of(ty)


def _parts_seen_by(method: str) -> Callable[[Ty], Sequence[Ty]]:
    """What glue looks at, where the library may have a method to take its place."""

    def parts(ty: Ty) -> Sequence[Ty]:
        if ty.kind is ADT and in_library(ty.head.module):
            is_replaced = (method, ty.head) in ty.head.module.package.methods_for
            return ty.args if is_replaced else parts_of(ty)
        return ty.args if ty.kind in (REF, SLICE) else parts_of(ty)

    return parts


def _finder(
    test: Callable[[Ty], bool], parts: Callable[[Ty], Sequence[Ty]] = _own_parts
) -> Callable[[Ty], Ty | None]:
    """A search for a part of a type, at any depth. It remembers what it learns on the way."""
    known: dict[Ty, Ty | None] = {}
    types.on_forgetting.append(known.clear)

    def search(whole: Ty) -> Ty | None:
        if whole in known:
            return known[whole]
        reached = [resolve(whole)]
        holders: dict[Ty, Ty | None] = {reached[0]: None}
        for ty in reached:
            if found := known.get(ty) or (ty if test(ty) else None):
                holder: Ty | None = ty
                while holder:
                    if holder.settled:
                        known[holder] = found
                    holder = holders[holder]
                return found
            for part in () if ty in known else map(resolve, parts(ty)):
                if part not in holders:
                    holders[part] = ty
                    reached.append(part)
        # An agent's state may still have fields whose types are to be inferred.
        if all(ty.settled for ty in reached):
            known.update(dict.fromkeys(reached))
        return None

    return search


def has_destructor(ty: Ty) -> bool:
    return ty.kind is ADT and ty.head.destructor is not None


def is_capability(ty: Ty) -> bool:
    return has_attribute(ty, "capability")


def _is_unique(ty: Ty) -> bool:
    return (ty.kind is REF and ty.head) or ty.kind is DYN or has_destructor(ty)


# The first part that forbids each of these, if there is one.
part_against_cloning = _finder(lambda ty: _is_unique(ty) or is_capability(ty))
part_against_sharing = _finder(_is_unique)
part_with_mutable_reference = _finder(lambda ty: ty.kind is REF and ty.head)
part_against_sending = _finder(lambda ty: ty.kind in (REF, POINTER, FN, DYN) or is_capability(ty))
part_with_destructor = _finder(has_destructor)
part_with_dyn = _finder(lambda ty: ty.kind is DYN)
part_with_reference = _finder(lambda ty: ty.kind is REF)
# Closures and `dyn` values can hold references that their types do not show.
_part_that_borrows = _finder(lambda ty: ty.kind in (REF, FN, DYN))


def _is_running(ty: Ty) -> bool:
    return ty.kind is ADT and bool(ty.head.start or "opaque" in ty.head.attributes)


def _is_no_data(ty: Ty) -> bool:
    return ty.kind in (DYN, FN) or is_capability(ty) or _is_running(ty)


def _has_only_identity(ty: Ty) -> bool:
    return _is_no_data(ty) or ty.kind in (POINTER, types.HANDLE)


def _is_no_key(ty: Ty) -> bool:
    is_queue = is_core(ty, "VecDeque") or is_core(ty, "BinaryHeap")
    return _is_no_data(ty) or is_queue or (ty.kind is REF and ty.head)


part_against_equality = _finder(_is_no_data, _parts_seen_by("equals"))
part_against_keying = _finder(_is_no_key, _parts_seen_by("equals"))
part_against_order = _finder(
    lambda ty: _has_only_identity(ty) or is_core(ty, "Map") or is_core(ty, "Set"),
    _parts_seen_by("order"),
)
part_against_encoding = _finder(_has_only_identity, _parts_seen_by("to_json"))
part_with_code = _finder(lambda ty: ty.kind in (DYN, FN), _parts_seen_by("equals"))
part_that_drops_borrowing = _finder(lambda ty: has_destructor(ty) and may_borrow(ty))
part_with_function = _finder(lambda ty: ty.kind is FN)
# A reference through which another reference can be stored.
part_that_keeps = _finder(lambda ty: ty.kind is REF and ty.head and may_borrow(ty.args[0]))


@functools.cache
def part_without_zero(ty: Ty) -> Ty | None:
    """An enum's zero is its first variant, and a library type's is its empty value."""
    if ty.kind in (REF, FN, DYN, POINTER, types.HANDLE, types.UNION) or ty is types.NEVER:
        return ty
    if ty.kind is ADT and in_library(ty.head.module):
        if (is_core(ty, "Map") or is_core(ty, "Set")) and part_against_keying(ty.args[0]):
            return ty
        makers = ty.head.module.package.methods_for.get(("new", ty.head), ())
        is_empty = is_core(ty, "Str") or is_core(ty, "Option") or has_attribute(ty, "placeholder")
        return None if is_empty or any(not each.syntax.parameters for _, each in makers) else ty
    if ty.kind is ADT and (is_capability(ty) or ty.head.start or not ty.head.variants):
        return ty
    parts = field_types(ty) if ty.kind is ADT else parts_of(ty)
    return next(filter(None, map(part_without_zero, parts)), None)


def can_duplicate(ty: Ty) -> bool:
    return part_against_cloning(ty) is None


def may_borrow(ty: Ty) -> bool:
    return ty.kind is not types.INT and _part_that_borrows(ty) is not None


types.on_forgetting += _ownership_of_settled.cache_clear, part_without_zero.cache_clear
