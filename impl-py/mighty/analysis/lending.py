"""Where a call can put the references that it is given. Mighty has no lifetimes, so types say."""

from collections.abc import Sequence

from mighty.hir import nodes, types
from mighty.hir.items import Function, Trait, in_library
from mighty.hir.signatures import signature_of
from mighty.hir.types import REF, Ty
from mighty.typeck import properties
from mighty.typeck.traits import implementations_of


def referent(ty: Ty) -> Ty:
    return ty.args[0] if ty.kind is REF else ty


def shows_reference(ty: Ty) -> bool:
    return properties.part_with_reference(ty) is not None


def keeps_inside(ty: Ty) -> bool:
    """Whether a reference can be stored through a `&mut` that is inside a value of this type."""
    is_writable = ty.kind is not REF or ty.head
    return bool(is_writable and properties.part_that_keeps(referent(ty)))


def can_pass_references_on(ty: Ty) -> bool:
    """Whether it holds a function that could turn a reference into a value of a generic type."""
    function = properties.part_with_function(referent(ty))
    if function is None or not any(map(shows_reference, function.args[:-1])):
        return False
    outputs = [
        function.args[-1],
        *[each for each in function.args if each.kind is REF and each.head],
    ]
    return any(each.generic for each in outputs)


def is_read_when_dropped(ty: Ty) -> bool:
    """Whether dropping it may run a `Drop` impl that follows the references inside it."""
    if properties.part_with_destructor(ty):
        return True
    hidden = properties.part_with_dyn(ty)
    trait: Trait | None = hidden.head if hidden else None
    impls = trait.module.package.impls_of.get(trait, ()) if trait else ()
    targets = [impl.target for impl in impls if properties.part_with_destructor(impl.target)]
    return any(each.generic or properties.may_borrow(each) for each in targets)


def hides_loans(value: nodes.Expr) -> bool:
    """Whether it can hold references other than the one that it is."""
    if isinstance(value, nodes.Lambda):
        return any(properties.may_borrow(each.ty) or each.ty.generic for each, _ in value.captures)
    return can_hide_loans(value.ty) and not isinstance(value, nodes.FunctionUse)


def can_hide_loans(ty: Ty) -> bool:
    return ty.kind is not types.INT and (ty.generic or properties.may_borrow(referent(ty)))


def lets_loans_escape(function: Function) -> bool:
    """Whether references hidden in its arguments may reach an agent or a task that outlives it."""
    return _reaches_away([function])


def passes_loans_away(body: nodes.Expr) -> bool:
    receivers = _receivers(body)
    return receivers is None or _reaches_away(receivers)


def _receivers(body: nodes.Expr) -> list[Function] | None:
    """The functions that a body gives hidden references to, or None for an agent or task."""
    found = []
    for node in nodes.walk(body):
        if isinstance(node, nodes.Call | nodes.Spawn) and any(map(hides_loans, node.arguments)):
            if isinstance(node, nodes.Spawn) or "escapes" in node.function.attributes:
                return None
            found.append(node.function)
    return found


def _reaches_away(functions: list[Function]) -> bool:
    callers: dict[Function, Function | None] = dict.fromkeys(functions)
    reached = list(callers)
    for each in reached:
        known = each.module.package.escapes.get(each)
        if known is False or in_library(each.module):
            continue
        callees = None if known else _receivers(each.body.value) if each.body else []
        if callees is None:
            caller: Function | None = each
            while caller:
                caller.module.package.escapes[caller], caller = True, callers[caller]
            return True
        for callee in callees + implementations_of(each, each.module.package):
            if callee not in callers:
                callers[callee] = each
                reached.append(callee)
    for each in reached:
        each.module.package.escapes[each] = False
    return False


def can_make_references(function: Function, type_arguments: Sequence[Ty]) -> bool:
    """Whether a generic function could get a reference of its own into a generic value."""
    if in_library(function.module) or not any(map(shows_reference, type_arguments)):
        return False
    signature = signature_of(function)
    bounds = [trait for each in signature.generics for trait in each.head.bounds]
    results = [signature_of(m).result for trait in bounds for m in trait.methods.values()]
    makers = [each for each in results if each.generic and shows_reference(each)]
    return bool(makers) or any(map(can_pass_references_on, signature.parameters))
