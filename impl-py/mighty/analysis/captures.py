"""What a closure may capture. Its type does not show that, and it can be copied."""

from collections.abc import Mapping

from mighty.analysis import lending
from mighty.hir import nodes, types
from mighty.hir.items import Package
from mighty.hir.types import Ty
from mighty.typeck import properties


def fault_of(closure: nodes.Lambda, bindings: Mapping[Ty, Ty]) -> tuple[str, Ty] | None:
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
            if properties.part_with_code(given):
                reason = "could call it again meanwhile"
            elif properties.part_that_keeps(ty) and properties.may_borrow(given):
                reason = "holds references that it could keep there"
            else:
                continue
            changer = f"a closure that changes things through `{local.name}`"
            return f"{changer} cannot take `{parameter.name}`, which {reason}", given
    return None


def may_drop(closure: nodes.Lambda, bindings: Mapping[Ty, Ty], package: Package) -> bool:
    """Whether the end of its last copy can run a `Drop` impl."""
    held = types.tuple_of(*[types.substitute(each.ty, bindings) for _, each in closure.captures])
    hides_one = properties.part_with_dyn(held) and any(adt.destructor for adt in package.adts)
    return bool(hides_one or properties.part_with_destructor(held))
