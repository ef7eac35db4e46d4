"""A function type with a written row, such as `fn() !{fs}`, takes only functions within it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mighty.diagnostics.codes import Code
from mighty.hir import nodes, types
from mighty.hir.items import Function, Package
from mighty.hir.nodes import Expr, Local
from mighty.hir.types import FN, ROW, Ty
from mighty.typeck.properties import part_with_code
from mighty.typeck.unify import settle

_ANYTHING = ROW + "?"  # the row of a function whose type has none
_Path = tuple[int, ...]  # an index for each tuple on the way into a type


def check_rows(package: Package, effects_of: Callable[[nodes.Node], set[str]]) -> None:
    """`effects_of` gives those of one node, apart from its children."""
    rows: dict[Function, _Rows] = {}
    for function, value, wanted, is_fixed in package.row_uses:
        for place in _places(settle(value.ty), settle(wanted)) if function.body else ():
            # A callee's row variable takes on whatever it is given.
            if types.variables_in(place.wanted) and not is_fixed:
                continue
            if function not in rows and function.body:
                rows[function] = _Rows(function.body.value, effects_of)
            fault = None
            if place.is_read and place.wanted:
                found = set(place.given) or rows[function].of(value, place.path)
                fault = _fault("this", found, place.wanted, is_fixed=is_fixed)
            if place.is_written and place.given and not fault:
                found = set(place.wanted) or {_ANYTHING}
                fault = _fault("what can be put in this", found, place.given, is_fixed=is_fixed)
            if fault:
                code, message, help = fault
                package.report.error(code, nodes.last_part(value).span, message, help=help)
                break


class _Place(NamedTuple):
    """The rows at one spot in two types, and which way functions can pass there."""

    given: frozenset[str]
    wanted: frozenset[str]
    is_read: bool
    is_written: bool
    path: _Path


def _places(
    given: Ty, wanted: Ty, reads: bool = True, writes: bool = False, path: _Path = ()
) -> Iterator[_Place]:
    if given is wanted:
        return
    if given.kind is FN and wanted.kind is FN:
        yield _Place(given.head, wanted.head, reads, writes, path)
        for one, other in zip(given.args[:-1], wanted.args[:-1], strict=False):
            yield from _places(one, other, writes, reads)
        yield from _places(given.args[-1], wanted.args[-1], reads, writes)
    elif len(given.args) == len(wanted.args):
        if wanted.kind is types.REF and wanted.head:
            reads = writes = True
        for index, (one, other) in enumerate(zip(given.args, wanted.args, strict=True)):
            inner = (*path, index) if wanted.kind is types.TUPLE else path
            yield from _places(one, other, reads, writes, inner)


def _fault(
    subject: str, found: set[str], allowed: frozenset[str], *, is_fixed: bool
) -> tuple[Code, str, str] | None:
    excess = frozenset(found - allowed)
    if effects := sorted(types.effects_in(excess)):
        help = f"add `{effects[0]}` to the row"
        if shared := types.variables_in(allowed & found):
            message = f"this has `{effects[0]}` and all of `{min(shared)}`, and must fit in that"
            return Code.ROW_OCCURS_CHECK, message, help
        message = f"{subject} has the effect `{effects[0]}`, which its row here does not allow"
        return Code.ROW_EFFECT_MISMATCH, message, help
    if excess and not (is_fixed and excess == {_ANYTHING}):
        message = f"{subject} may have any effect, and its row here allows only some"
        help = "write a row in the type that it comes from, as in `fn() !{}`"
        return Code.ROW_EFFECT_MISMATCH, message, help
    return None


class _Rows:
    """The rows of the function values in one body."""

    def __init__(self, body: Expr, effects_of: Callable[[nodes.Node], set[str]]) -> None:
        self._effects_of = effects_of
        self._values: dict[Local, Expr] = {}
        self._known: dict[tuple[Expr, _Path], set[str]] = {}
        for node in nodes.walk(body):
            if isinstance(node, nodes.Lambda):
                self._values |= {inner: outer for outer, inner in node.captures}
            elif isinstance(node, nodes.Let) and isinstance(node.pattern, nodes.Bind):
                if node.value and not node.pattern.local.mutable:
                    self._values[node.pattern.local] = node.value

    def of(self, value: Expr, path: _Path) -> set[str]:
        if (value, path) not in self._known:
            self._known[value, path] = self._find(value, path)
        return self._known[value, path]

    def _find(self, value: Expr, path: _Path) -> set[str]:
        if value.ty.kind is not FN and not part_with_code(value.ty):
            return set()
        if value.ty.kind is FN and value.ty.head:
            return set(value.ty.head) - {ROW}
        found: set[str] = set()
        match value:
            case nodes.Lambda():
                found = found.union(*map(self._effects_of, nodes.walk(value.body)))
                parts = [outer for outer, _ in value.captures if outer.ty.kind is FN]
            case nodes.FunctionUse() | nodes.ConstUse():
                return self._effects_of(value)
            case nodes.Use() if value.local in self._values:
                parts = [self._values[value.local]]
            case nodes.Tuple() if path and path[0] < len(value.items):
                return self.of(value.items[path[0]], path[1:])
            case nodes.Construct() | nodes.Array() | nodes.Borrow() | nodes.Copy():
                parts = [part for part in nodes.children(value) if isinstance(part, Expr)]
            case nodes.Block(tail=Expr() as tail):
                parts = [tail]
            case nodes.If(otherwise=Expr() as otherwise):
                parts = [*[body for _, body in value.branches], otherwise]
            case nodes.Match():
                parts = [arm.body for arm in value.arms]
            case _:
                return {_ANYTHING}
        return found.union(*[self.of(part, path) for part in parts])
