"""A function type with a written row, such as `fn() !{fs}`, takes only functions within it."""

from collections.abc import Callable

from mighty.diagnostics.codes import Code
from mighty.hir import nodes, types
from mighty.hir.items import Function, Package
from mighty.hir.nodes import Expr, Local
from mighty.hir.types import FN, ROW

_ANYTHING = ROW + "?"  # the row of a function whose type has none


def check_rows(package: Package, effects_of: Callable[[nodes.Node], set[str]]) -> None:
    """`effects_of` gives those of one node, apart from its children."""
    rows: dict[Function, _Rows] = {}
    for function, value, wanted, is_fixed in package.row_uses:
        # A callee's row variable takes on whatever it is given.
        if not function.body or (types.variables_in(wanted.head) and not is_fixed):
            continue
        if function not in rows:
            rows[function] = _Rows(function.body.value, effects_of)
        found = rows[function].of(value)
        excess = frozenset(found - wanted.head)
        code, help = Code.ROW_EFFECT_MISMATCH, None
        if effects := sorted(types.effects_in(excess)):
            message = f"this has the effect `{effects[0]}`, which its row here does not allow"
            if shared := types.variables_in(wanted.head & found):
                code = Code.ROW_OCCURS_CHECK
                message = (
                    f"this has `{effects[0]}` and all of `{min(shared)}`, and must fit in that"
                )
            help = f"add `{effects[0]}` to the row"
        elif excess and not (is_fixed and excess == {_ANYTHING}):
            message = "this may have any effect, and its row here allows only some"
            help = "write a row in the type that it comes from, as in `fn() !{}`"
        else:
            continue
        package.report.error(code, nodes.last_part(value).span, message, help=help)


class _Rows:
    """The rows of the function values in one body."""

    def __init__(self, body: Expr, effects_of: Callable[[nodes.Node], set[str]]) -> None:
        self._effects_of = effects_of
        self._values: dict[Local, Expr] = {}
        self._known: dict[Expr, set[str]] = {}
        for node in nodes.walk(body):
            if isinstance(node, nodes.Lambda):
                self._values |= {inner: outer for outer, inner in node.captures}
            elif isinstance(node, nodes.Let) and isinstance(node.pattern, nodes.Bind):
                if node.value and not node.pattern.local.mutable:
                    self._values[node.pattern.local] = node.value

    def of(self, value: Expr) -> set[str]:
        if value not in self._known:
            self._known[value] = self._find(value)
        return self._known[value]

    def _find(self, value: Expr) -> set[str]:
        if value.ty.kind is not FN:
            return set()
        if value.ty.head:
            return set(value.ty.head) - {ROW}
        found: set[str] = set()
        match value:
            case nodes.Lambda():
                found = found.union(*map(self._effects_of, nodes.walk(value.body)))
                parts = [outer for outer, _ in value.captures]
            case nodes.FunctionUse() | nodes.ConstUse():
                return self._effects_of(value)
            case nodes.Use() if value.local in self._values:
                parts = [self._values[value.local]]
            case nodes.Block(tail=Expr() as tail):
                parts = [tail]
            case nodes.If(otherwise=Expr() as otherwise):
                parts = [*[body for _, body in value.branches], otherwise]
            case nodes.Match():
                parts = [arm.body for arm in value.arms]
            case _:
                return {_ANYTHING}
        return found.union(*map(self.of, parts))
