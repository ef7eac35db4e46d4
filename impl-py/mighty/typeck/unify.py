"""Unification, and the settling of variables once a body is checked."""

from mighty.hir import types
from mighty.hir.types import FN, INT, UNKNOWN, VAR, Ty, Var, resolve


def unify(left: Ty, right: Ty, met: set[tuple[Ty, Ty]] | None = None) -> bool:
    if left is right:
        return True
    left, right = resolve(left), resolve(right)
    if left is right:
        return True
    if isinstance(left, Var) and not (left.head and isinstance(right, Var) and not right.head):
        return _bind(left, right)
    if isinstance(right, Var):
        return _bind(right, left)
    if left is UNKNOWN or right is UNKNOWN:
        pairs = [(arg, UNKNOWN) for arg in left.args + right.args]
    elif (
        left.kind is right.kind
        and (left.head == right.head or left.kind is FN)
        and len(left.args) == len(right.args)
    ):
        pairs = list(zip(left.args, right.args, strict=True))
    else:
        return False
    # Each pair once, since a type may hold one part many times over.
    met = set() if met is None else met
    if (left, right) in met:
        return True
    met.add((left, right))
    return all(unify(one, other, met) for one, other in pairs)


def _bind(var: Var, ty: Ty) -> bool:
    if var.head is None:
        if not ty.settled and types.mentions(ty, var):
            return False
    elif ty is not UNKNOWN and not (is_integer(ty) if var.head is INT else is_float(ty)):
        return False
    var.binding = ty
    return True


def is_integer(ty: Ty) -> bool:
    return ty in types.INTEGERS or (ty.kind is VAR and ty.head is INT) or _bounded(ty, "Integer")


def is_float(ty: Ty) -> bool:
    if ty.kind is VAR:
        return ty.head is types.FLOAT
    return ty.kind is types.FLOAT or _bounded(ty, "Float")


def is_number(ty: Ty) -> bool:
    return is_integer(ty) or is_float(ty) or _bounded(ty, "Number")


def _bounded(ty: Ty, family: str) -> bool:
    """The library writes the methods of numbers once, over a parameter with such a bound."""
    return ty.kind is types.PARAM and any(
        bound.name == family and "numeric" in bound.attributes for bound in ty.head.bounds
    )


def is_open(ty: Ty) -> bool:
    """Whether nothing at all is known yet about a resolved type."""
    return ty.kind is VAR and ty.head is None


def settle(ty: Ty) -> Ty:
    """The final type: literals take their defaults, and what nothing constrains is Unit."""
    if ty.settled:
        return ty
    found = resolve(ty)
    if isinstance(found, Var):
        found.binding = {INT: types.I32, types.FLOAT: types.F64}.get(found.head, types.UNIT)
        return found.binding
    if not found.settled:
        # Kept, since many types may share this one.
        found.args = tuple([settle(arg) for arg in found.args])
        found = types.make(found.kind, found.head, found.args)
    return found


def match_generic(general: Ty, specific: Ty, bindings: dict[Ty, Ty]) -> bool:
    """Whether `specific` can be an instance of `general`. It binds no inference variable."""
    specific = resolve(specific)
    if general.kind is types.PARAM:
        earlier = bindings.setdefault(general, specific)
        return earlier is specific or not (earlier.settled and specific.settled)
    if specific.kind is VAR:
        family = specific.head
        return not family or (is_integer(general) if family is INT else is_float(general))
    return specific is UNKNOWN or (
        general.kind is specific.kind
        and (general.head == specific.head or general.kind is FN)
        and len(general.args) == len(specific.args)
        and all(
            match_generic(each, other, bindings)
            for each, other in zip(general.args, specific.args, strict=True)
        )
    )
