"""Closures, and how they take what they capture."""

from collections import defaultdict

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import counted
from mighty.hir import nodes, types
from mighty.hir.nodes import Expr, Local
from mighty.hir.types import FN, REF, UNKNOWN, Ty, resolve
from mighty.typeck.checker import Checker, infers, useful
from mighty.typeck.control import check_body
from mighty.typeck.unify import unify


@infers(nodes.Lambda)
def _lambda(checker: Checker, node: nodes.Lambda, hint: Ty | None) -> Expr:
    hint = useful(hint)
    node.captures = [(checker.infer(outer), inner) for outer, inner in node.captures]
    for outer, inner in node.captures:
        checker.typed(inner, outer.ty)
    parameters = [checker.typed(local, local.ty).ty for local in node.parameters]
    node.ty = types.function_type(parameters, node.result)
    if hint is UNKNOWN:
        unify(node.ty, UNKNOWN)
    elif hint and hint.kind is FN and len(hint.args) != len(node.ty.args):
        wanted = counted(len(hint.args) - 1, "parameter")
        message = f"a function of {wanted} is expected, and this has {len(parameters)}"
        checker.report.error(Code.LAMBDA_ARITY_MISMATCH, node.span, message)
        unify(node.ty, UNKNOWN)
        node.ty = UNKNOWN
    elif hint and hint.kind is FN:
        unify(node.ty, hint)
    outer_result, outer_loops = checker.result, checker.loops
    checker.result, checker.loops = node.result, []
    node.body = check_body(checker, node.body)
    checker.result, checker.loops = outer_result, outer_loops
    if any(_is_mutable_reference(outer) for outer, _ in node.captures):
        _reborrow_captures(checker, node)
    return node


def _is_mutable_reference(expr: Expr) -> bool:
    return resolve(expr.ty).kind is REF and bool(resolve(expr.ty).head)


def _reborrow_captures(checker: Checker, closure: nodes.Lambda) -> None:
    """A captured `&mut` is lent as an argument would be, and as a `&` if it is only read."""
    uses: dict[Local, list[Expr]] = defaultdict(list)
    followed: set[Expr] = set()
    changed: set[Expr] = set()
    for node in nodes.walk(closure.body):
        if isinstance(node, nodes.Use):
            uses[node.local].append(node)
        elif isinstance(node, nodes.Deref):
            followed.add(node.target)
        if place := _changed_by(node):
            while isinstance(place, nodes.PROJECTIONS):
                place = place.target
            changed.add(place)
    for index, (outer, inner) in enumerate(closure.captures):
        if _is_mutable_reference(outer):
            mutable = any(use in changed or use not in followed for use in uses[inner])
            lent = checker.borrow(checker.deref(outer), mutable=mutable)
            closure.captures[index] = lent, checker.typed(inner, lent.ty)
            for use in uses[inner]:
                checker.typed(use, lent.ty)


def _changed_by(node: nodes.Node) -> Expr | None:
    match node:
        case nodes.Assign():
            return node.target
        case nodes.Borrow(mutable=True):
            return node.place
        case nodes.Let() if _lends_mutably(node.pattern):
            return node.value
        case nodes.Matches() if _lends_mutably(node.pattern):
            return node.subject
        case nodes.Match() if any(_lends_mutably(arm.pattern) for arm in node.arms):
            return node.subject
    return None


def _lends_mutably(pattern: nodes.Pattern) -> bool:
    return any(isinstance(each, nodes.Bind) and each.reference for each in nodes.walk(pattern))
