"""What a closure may capture. Its type does not show that, and it can be copied."""

from collections.abc import Mapping

from mighty.analysis import lending
from mighty.hir import nodes, types
from mighty.hir.items import Package, in_library, parts_of
from mighty.hir.types import Ty
from mighty.typeck import properties
from mighty.typeck.unify import unify


def fault_of(
    closure: nodes.Lambda, bindings: Mapping[Ty, Ty], package: Package
) -> tuple[str, Ty] | None:
    """What is wrong, and the type that is to blame."""
    for _, local in closure.captures:
        ty = types.substitute(local.ty, bindings)
        hidden = properties.part_with_dyn(ty)
        part = hidden if hidden and lending.is_read_when_dropped(hidden) else None
        if part := part or properties.part_that_drops_borrowing(ty):
            reason = f"dropping `{part}` may follow references"
            return f"a closure cannot capture `{local.name}`, because {reason}", part
        for parameter in closure.parameters if properties.part_with_mutable_reference(ty) else ():
            given = types.substitute(lending.referent(parameter.ty), bindings)
            if properties.part_with_code(given) and _may_hold(given, closure, package):
                reason = "could call it again meanwhile"
            elif properties.part_that_keeps(ty) and properties.may_borrow(given):
                reason = "holds references that it could keep there"
            else:
                continue
            changer = f"a closure that changes things through `{local.name}`"
            return f"{changer} cannot take `{parameter.name}`, which {reason}", given
    return None


def _may_hold(ty: Ty, closure: nodes.Lambda, package: Package) -> bool:
    """Whether a value could have the closure inside, by what the program puts in each type."""
    reached, seen = [ty], {ty}
    for each in reached:
        if each.kind is types.PARAM or (each.kind is types.FN and _may_be(closure.ty, each)):
            return True
        if each.kind is types.FN:
            bodies = [function.body for function in package.functions if function.body]
            makers = [x for body in bodies for x in body.demands if isinstance(x, nodes.Lambda)]
            parts = [held.ty for x in makers if _may_be(x.ty, each) for _, held in x.captures]
        elif each.kind is types.DYN:
            if in_library(each.head.module):
                return True
            parts = [impl.target for impl in package.impls_of.get(each.head, ())]
        else:
            parts = [*each.args, *parts_of(each)]
        reached += [part for part in parts if part not in seen]
        seen.update(parts)
    return False


def _may_be(general: Ty, specific: Ty) -> bool:
    return general.generic or specific.generic or unify(general, specific)


def may_drop(closure: nodes.Lambda, bindings: Mapping[Ty, Ty], package: Package) -> bool:
    """Whether the end of its last copy can run a `Drop` impl."""
    held = types.tuple_of(*[types.substitute(each.ty, bindings) for _, each in closure.captures])
    hides_one = properties.part_with_dyn(held) and any(adt.destructor for adt in package.adts)
    return bool(hides_one or properties.part_with_destructor(held))
