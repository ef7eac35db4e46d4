"""Which closures a call can reach: the whole program is known, and so are their signatures."""

from collections import defaultdict
from collections.abc import Iterable

from mighty.codegen.layout import register_type
from mighty.hir import types
from mighty.hir.types import Ty
from mighty.sir import nodes as sir

_Signature = tuple[str | None, ...]


class Closures:
    def __init__(self, program: sir.Program) -> None:
        self._captures = types.reference(program.shapes.shared)
        self._by_signature: dict[_Signature, list[sir.Function]] = defaultdict(list)
        self._calls: dict[sir.Function, list[sir.Call]] = defaultdict(list)
        # Every function whose address is taken, and whether it is a closure's.
        self.addressed: dict[sir.Function, bool] = {}
        for function in program.functions:
            for node in sir.trees(function):
                if isinstance(node, sir.Address) and node.function not in self.addressed:
                    self._add(node.function)
                elif isinstance(node, sir.Call) and isinstance(node.target, sir.Indirect):
                    self._calls[function].append(node)

    def _add(self, function: sir.Function) -> None:
        taken = [parameter.ty for parameter in function.parameters]
        self.addressed[function] = taken[:1] == [self._captures]
        if self.addressed[function]:
            self._by_signature[_signature(function.result, taken)].append(function)

    def reached_by(self, call: sir.Call) -> list[sir.Function]:
        """Nothing, for an indirect call of anything but a closure."""
        given = [argument.ty for argument in call.arguments[1:]]
        is_closure = given[:1] == [self._captures]
        return self._by_signature[_signature(call.ty, given)] if is_closure else []

    def called_by(self, function: sir.Function) -> list[sir.Function]:
        groups = {id(group): group for group in map(self.reached_by, self._calls[function])}
        return [closure for group in groups.values() for closure in group]


def _signature(result: Ty, parameters: Iterable[Ty]) -> _Signature:
    """In registers, so that no conversion between function types can hide a closure."""
    return (register_type(result), *map(register_type, parameters))
