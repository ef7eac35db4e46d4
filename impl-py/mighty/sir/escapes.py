"""Which closures are only ever called, so that their captures can stay where they are."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from mighty.analysis import moves
from mighty.hir import items, types
from mighty.hir import nodes as hir

if TYPE_CHECKING:
    from mighty.sir.instances import Instances

# For each use of a local that is no call of it: the call that it is an argument of, and which.
_Uses = dict[hir.Local, list[tuple[hir.Call, int] | None]]


class Escapes:
    def __init__(self, instances: Instances) -> None:
        self._instances = instances
        self._uses: dict[hir.Expr, _Uses] = {}
        self._only_called: set[tuple[items.Function, int]] = set()  # parameters

    def is_lent_to(self, call: hir.Call, index: int) -> bool:
        """Whether that argument is a closure literal which the callee will not keep."""
        is_closure = isinstance(call.arguments[index], hir.Lambda)
        return is_closure and not self._may_keep([(call, index)])

    def is_lent_by(self, let: hir.Let, block: hir.Block) -> bool:
        """Whether it names a closure literal which will not outlast the block."""
        if not (isinstance(let.value, hir.Lambda) and moves.is_plain_binding(let.pattern)):
            return False
        assert isinstance(let.pattern, hir.Bind)
        return not self._may_keep(self._uses_in(block)[let.pattern.local])

    def _may_keep(self, uses: list[tuple[hir.Call, int] | None]) -> bool:
        if self._instances.package.closures_drop:  # the moment of the last drop could be seen
            return True
        pending, seen = list(uses), set()
        for use in pending:
            if use is None:
                return True
            call, index = use
            for function in self._targets(call.function):
                if (function, index) not in seen and (function, index) not in self._only_called:
                    seen.add((function, index))
                    pending += self._uses_of_parameter(function, index)
        self._only_called |= seen
        return False

    def _targets(self, function: items.Function) -> list[items.Function]:
        if not isinstance(function.owner, items.Trait):
            return [function]
        packages = self._instances.package, self._instances.library
        named = (each for package in packages for _, each in package.methods.get(function.name, ()))
        return [*named, *[function] * (function.syntax.body is not None)]

    def _uses_of_parameter(
        self, function: items.Function, index: int
    ) -> list[tuple[hir.Call, int] | None]:
        is_supplied = function.qualified_name in self._instances.engine.primitives
        if is_supplied or function.syntax.body is None:
            return [None]
        body = self._instances.body_of(function)
        if index >= len(body.parameters) or body.parameters[index].ty.kind is not types.FN:
            return [None]
        return self._uses_in(body.value)[body.parameters[index]]

    def _uses_in(self, body: hir.Expr) -> _Uses:
        if body not in self._uses:
            uses = self._uses[body] = defaultdict(list)
            called: set[hir.Expr] = set()
            passed: dict[hir.Expr, tuple[hir.Call, int]] = {}
            for node in hir.walk(body):
                if isinstance(node, hir.CallValue):
                    called.add(node.callee)
                elif isinstance(node, hir.Call):
                    passed |= {each: (node, index) for index, each in enumerate(node.arguments)}
                elif isinstance(node, hir.Use) and node not in called:
                    uses[node.local].append(passed.get(node))
        return self._uses[body]
