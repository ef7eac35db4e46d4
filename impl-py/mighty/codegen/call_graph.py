"""The order in which functions are written, and which of them check the stack."""

from collections.abc import Callable, Mapping, Sequence

from mighty.codegen.writer import Module
from mighty.sir import nodes as sir

_Edges = Mapping[sir.Function, Sequence[sir.Function]]


class CallGraph:
    def __init__(self, module: Module) -> None:
        program, closures = module.program, module.closures
        self._calls = {
            each: (*program.calls[each], *closures.called_by(each)) for each in program.functions
        }
        self._callers: dict[sir.Function, list[sir.Function]] = {each: [] for each in self._calls}
        self.callees_first: list[sir.Function] = []
        self._is_open: dict[sir.Function, bool] = {}
        self._reentered: set[sir.Function] = set()
        for root in (program.entry, *program.helpers.values()):
            if root not in self._is_open:
                self._visit(root)
        # Every cycle of calls has one of these.
        self.checked = {each for each, is_closure in closures.addressed.items() if not is_closure}
        for function in self._reentered:
            self.checked.update(self._stand_ins(function) if _is_plain(function) else [function])
        self.recursive = self._reentered | self.checked

    def _visit(self, function: sir.Function) -> None:
        self._is_open[function] = True
        for callee in self._calls[function]:
            self._callers[callee].append(function)
            if callee not in self._is_open:
                self._visit(callee)
            elif self._is_open[callee]:
                self._reentered.add(callee)
        self._is_open[function] = False
        self.callees_first.append(function)

    def _stand_ins(self, start: sir.Function) -> list[sir.Function]:
        """For the cycles through a library function: the program's own function on each, which a
        trap can name, or else a drop, which can be postponed, or else that function itself."""
        leading_back = _reached(start, self._callers, lambda _: True)
        on_cycles = _reached(start, self._calls, _is_plain) & leading_back
        return [each for each in on_cycles if each is start or not _is_plain(each)]


def _reached(
    start: sir.Function, edges: _Edges, passes_through: Callable[[sir.Function], bool]
) -> set[sir.Function]:
    reached: set[sir.Function] = set()
    ahead = list(edges[start])
    while ahead:
        if (function := ahead.pop()) not in reached:
            reached.add(function)
            ahead += edges[function] if passes_through(function) else ()
    return reached


def _is_plain(function: sir.Function) -> bool:
    return function.in_library and not function.is_unseen_drop
