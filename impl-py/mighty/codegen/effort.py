"""Writes a program's functions, and decides how much work LLVM spends on each.

LLVM's time grows faster than a function's length, and every function costs a good deal however
short it is. So equal functions are written once, long code that seldom runs is left unoptimised,
and inlining has a budget. Sizes are lines of LLVM.
"""

import math
from collections import Counter, defaultdict

from mighty.codegen.call_graph import CallGraph
from mighty.codegen.functions import FunctionWriter
from mighty.codegen.writer import Module
from mighty.hir import types
from mighty.sir import nodes as sir

_TINY = 40
_LARGEST_INLINED = 400  # roughly what LLVM will copy into more than one caller
_LONG = 600
_SELDOM = 1000  # calls in a whole run
_MANY = 100  # functions that seldom run; past this, only those with loops are optimised
_INLINING_BUDGET = 6000
_DEEPEST_CHAIN = 10
_HUGE = 40_000


def write_functions(module: Module) -> list[str]:
    graph = CallGraph(module)
    module.stack_needs |= {module.names[each]: 0 for each in graph.checked}
    written: dict[str, FunctionWriter] = {}
    known: dict[tuple[str, ...], str] = {}
    for function in graph.callees_first:
        writer = FunctionWriter(module, function, may_recurse=function in graph.checked)
        writer.write_body()
        name = module.names[function]
        is_addressed = function in module.closures.addressed
        if function.in_library and not (function in graph.recursive or is_addressed):
            name = module.names[function] = known.setdefault(writer.fingerprint(), name)
        written.setdefault(name, writer)
    _Effort(module, written, graph.recursive).decide()
    return [writer.text() for writer in written.values()]


class _Effort:
    def __init__(
        self, module: Module, written: dict[str, FunctionWriter], recursive: set[sir.Function]
    ) -> None:
        self._written, self._recursive = written, recursive
        self._sites = Counter(call.callee for each in written.values() for call in each.calls)
        # What a function adds to a caller that inlines it.
        self._sizes: dict[str, int] = defaultdict(int)
        # How many of the program's functions, each with one caller, will be nested in it.
        self._depths: dict[str, int] = defaultdict(int)
        self._spares_seldom = False
        self._runs: dict[str, float] = defaultdict(float)
        self._runs[module.names[module.program.entry]] = 1
        for function in (*module.program.helpers.values(), *module.closures.addressed):
            self._runs[module.names[function]] = math.inf
            self._sites[module.names[function]] += 2

    def decide(self) -> None:
        for name, writer in reversed(self._written.items()):
            self._count_runs(name, writer)
        seldom = [each for name, each in self._written.items() if 0 < self._runs[name] < _SELDOM]
        self._spares_seldom = sum(not each.function.in_library for each in seldom) > _MANY
        for name, writer in self._written.items():
            if self._is_worth_optimising(name, writer):
                self._limit_inlining(name, writer)
            else:
                writer.attributes += "optnone", "noinline"
                writer.forbid_inlining(writer.calls)

    def _count_runs(self, name: str, writer: FunctionWriter) -> None:
        """At most how often each callee runs, leaving out what only ends the program."""
        if writer.function.in_library and writer.function.result is types.NEVER:
            self._runs[name] = 0
        elif writer.function in self._recursive:
            self._runs[name] = math.inf
        if runs := self._runs[name]:
            for call in writer.calls:
                self._runs[call.callee] += math.inf if call.is_in_loop else runs

    def _is_worth_optimising(self, name: str, writer: FunctionWriter) -> bool:
        runs, size = self._runs[name], len(writer.lines)
        is_spared = self._spares_seldom or writer.function.is_piece or writer.function.is_cold
        longest = _HUGE if runs >= _SELDOM else 0 if is_spared else _LONG
        return runs > 0 and (writer.has_loops or size <= longest)

    def _limit_inlining(self, name: str, writer: FunctionWriter) -> None:
        def size() -> int:
            inlined = (call.callee for call in writer.calls if call.may_be_inlined)
            return len(writer.lines) + sum(self._sizes[callee] for callee in inlined)

        budget = _INLINING_BUDGET if self._runs[name] < _SELDOM else _HUGE // 2
        if size() > (_INLINING_BUDGET // 3 if writer.function.is_piece else budget):
            writer.forbid_inlining([call for call in writer.calls if not call.is_in_loop])
        if size() > _HUGE:
            writer.forbid_inlining(writer.calls)
        whole = size()
        depth = max((self._depths[call.callee] for call in writer.calls), default=0)
        if writer.function.is_cold:
            writer.attributes.append("noinline")
        elif self._sites[name] > 1:
            self._sizes[name] = min(whole, _LARGEST_INLINED)
        elif whole < _INLINING_BUDGET // 2 and depth < _DEEPEST_CHAIN:
            self._sizes[name], self._depths[name] = whole, depth + (not writer.function.in_library)
        else:
            # LLVM inlines whatever has one caller, and optimises it again at each step of a chain.
            writer.attributes.append("noinline")
        # What will be inlined anyway is inlined first, and so optimised only once.
        is_early = whole <= _TINY or self._sites[name] == 1
        if (
            is_early
            and writer.function not in self._recursive
            and "noinline" not in writer.attributes
        ):
            writer.attributes.append("alwaysinline")
