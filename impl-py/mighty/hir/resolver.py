"""The state of name resolution inside one body: which locals and macro arguments are in scope."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import attrs

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import nodes
from mighty.hir.items import Agent, Function, Scope
from mighty.records import record
from mighty.syntax import tree

Rule = TypeVar("Rule", bound=Callable[..., nodes.Expr])
_RULES: dict[type, Callable[["Resolver", Any], nodes.Expr]] = {}


def resolves(*classes: type[tree.Node]) -> Callable[[Rule], Rule]:
    """Registers the function that turns these kinds of syntax into HIR."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(classes, rule))
        return rule

    return register


@record
class Site:
    """Where text was written. A macro's body is a site of its own, which makes it hygienic."""

    scope: Scope
    locals: dict[str, list[nodes.Local]] = attrs.Factory(dict)
    arguments: dict[str, tuple[tree.Expr, "Site"]] = attrs.Factory(dict)
    depth: int = 0


@record
class Closure:
    own: set[nodes.Local] = attrs.Factory(set)
    captures: dict[nodes.Local, tuple[nodes.Expr, nodes.Local]] = attrs.Factory(dict)


class Resolver:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.package = function.module.package
        self.report = self.package.report
        scope = function.scope
        self.site = Site(Scope(scope.module, scope.generics, scope.self_type, is_body=True))
        self.agent = function.owner if isinstance(function.owner, Agent) else None
        self.receiver: nodes.Local | None = None  # an agent's state
        self.closures: list[Closure] = []
        self.lenient = False  # an unknown name is only a warning
        self.expansions = 0
        self.is_expanding = False
        self.parsed: dict[int, tuple[object, object]] = {}  # macros' tokens and trees, by identity
        self._declared: list[list[nodes.Local]] = []

    def expr(self, node: tree.Node) -> nodes.Expr:
        return _RULES[node.__class__](self, node)

    def exprs(self, written: list[tree.Expr]) -> list[nodes.Expr]:
        return [_RULES[node.__class__](self, node) for node in written]

    def leniently(self, node: tree.Expr) -> nodes.Expr:
        outer, self.lenient = self.lenient, True
        resolved = self.expr(node)
        self.lenient = outer
        return resolved

    def fail(self, code: Code, span: Span, message: str, help: str | None = None) -> nodes.Expr:
        self.report.error(code, span, message, help=help)
        return nodes.Unresolved(span, "an earlier error")

    @contextmanager
    def at(self, site: Site) -> Iterator[None]:
        outer, self.site = self.site, site
        try:
            yield
        finally:
            self.site = outer

    def mark(self) -> int:
        """A point to which `forget` can return, when a block ends."""
        return len(self._declared)

    def forget(self, mark: int) -> None:
        while len(self._declared) > mark:
            self._declared.pop().pop()

    def declare(self, local: nodes.Local) -> nodes.Local:
        shadowed = self.site.locals.setdefault(local.name, [])
        shadowed.append(local)
        self._declared.append(shadowed)
        return self.own(local)

    def own(self, local: nodes.Local) -> nodes.Local:
        if self.closures:
            self.closures[-1].own.add(local)
        return local

    def use(self, local: nodes.Local, span: Span) -> nodes.Expr:
        """A use of a local, captured by each closure between its declaration and here."""
        first = len(self.closures)
        while first and local not in self.closures[first - 1].own:
            first -= 1
        for closure in self.closures[first:]:
            if local not in closure.captures:
                inner = nodes.Local(local.name, local.span, kept=True)
                closure.captures[local] = nodes.Use(span, local), inner
            local = closure.captures[local][1]
        return nodes.Use(span, local)
