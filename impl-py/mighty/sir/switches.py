"""Finds the branches of an `If` that choose by one integer, and so need not be tried in turn."""

from mighty.hir import types
from mighty.sir import nodes as sir

Case = tuple[sir.Binary, list[sir.Statement]]
_MANY = 8  # alternatives


def cases_of(statement: sir.If) -> list[Case]:
    """The leading branches that compare one integer with different constants, if there are many."""
    cases: dict[object, Case] = {}
    for test, body in statement.branches:
        match test:
            case sir.Binary(operator="==", right=sir.Const(value=int(value))) if (
                value not in cases
                and test.left.ty in types.WIDTHS
                and _is_same(test.left, next(iter(cases.values()), (test,))[0].left)
            ):
                cases[value] = test, body
            case _:
                break
    return list(cases.values()) if len(cases) > 2 else []


def alternatives_of(test: sir.Expr) -> list[sir.Binary]:
    """The parts of a long `||`, if each compares one integer with a different constant."""
    parts, pending = [], [test]
    while pending:
        node = pending.pop()
        if isinstance(node, sir.Binary) and node.operator == "||":
            pending += node.right, node.left
        else:
            parts.append(node)
    cases = cases_of(sir.If([(part, []) for part in parts], []))
    return [part for part, _ in cases] if _MANY < len(cases) == len(parts) else []


def _is_same(first: sir.Expr | sir.Place, second: sir.Expr | sir.Place) -> bool:
    """Whether two trees read one place, and do nothing else."""
    match first, second:
        case sir.Local(), _:
            return first is second
        case sir.Field() as one, sir.Field() as other:
            is_same_field = (one.variant, one.index) == (other.variant, other.index)
            return is_same_field and _is_same(one.base, other.base)
        case sir.Read() | sir.Tag() | sir.Deref() | sir.Unbox(), _ if type(first) is type(second):
            return _is_same(sir.operands(first)[0], sir.operands(second)[0])
    return False
