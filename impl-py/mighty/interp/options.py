"""An Option in passing needs no list. Bare, it is its payload, or `...` for None."""

from collections.abc import Callable, Collection

from mighty.hir import types
from mighty.hir.items import is_core
from mighty.hir.types import Ty
from mighty.sir import nodes as sir
from mighty.sir.uses import Uses


def as_list(bare: str) -> str:
    return f"([0, _] if (_ := {bare}) is not ... else [1])"


def as_bare(option: str) -> str:
    return f"(... if (_ := {option})[0] else _[1])"


def is_option(ty: Ty) -> bool:
    """Or a shared reference to one, which is the same value."""
    return is_core(ty.args[0] if ty.kind is types.REF and not ty.head else ty, "Option")


def local_of(place: sir.Place) -> sir.Local | None:
    """The variable whose value is that of the place, if it is an Option."""
    if isinstance(place, sir.Deref) and isinstance(place.pointer, sir.Read):
        place = place.pointer.place
    return place if isinstance(place, sir.Local) else None


def bare_locals(
    function: sir.Function, dropped: Collection[Ty], comes_bare: Callable[[sir.Expr], bool]
) -> set[sir.Local]:
    """Those that are given only bare values, and never changed in part."""
    options = [x for x in function.locals if is_core(x.ty, "Option") and x.ty not in dropped]
    if not options:
        return set()
    uses = Uses(function)
    return {
        local
        for local in options
        if all(comes_bare(each.value) for each in uses.definitions.get(local, ()))
        and not uses.is_changed_in_place(local)
    }
