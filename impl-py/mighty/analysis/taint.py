"""Untrusted text must be cleaned before it reaches a sink.

Taint is a flag on a local, whatever the order of statements. Anything computed from a tainted
value is tainted, calls included. The language's rule stops at a function's edge, so a flow that
crosses one is only a warning.
"""

from collections import defaultdict

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Diagnostic, Severity
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Agent, Function, Package, in_library
from mighty.hir.nodes import Expr, Local
from mighty.hir.signatures import is_source, is_tainted
from mighty.typeck.properties import part_with_mutable_reference
from mighty.typeck.traits import implementations_of

# By the last part of their names, for the methods of placeholders, which have no declaration.
_SOURCES = frozenset({"ask", "messages", "responses", "generate_content", "converse", "call_tool"})
_CLEANERS = frozenset({"matches_regex", "in_allowlist", "sanitize_with"})
_SINKS = frozenset({"arg", "execute", "body"})

_Point = nodes.Node | Local | Function  # a function stands for its result
_Edges = dict[_Point, list[_Point]]


def check_taint(package: Package) -> None:
    flow = _Flow(package)
    for function in package.functions:
        if function in package.reaching_outside:
            flow.add(function)
    if not (flow.sources and flow.sinks):
        return
    for function in package.functions:
        if function not in package.reaching_outside:
            flow.add(function)
    within = _spread(flow.sources, [flow.within])
    # Out to callers and then in to callees, so that no flow leaves by another call than it came.
    anywhere = _spread(_spread(within, [flow.within, flow.outward]), [flow.within, flow.inward])
    for sink in flow.sinks:
        if sink in anywhere:
            severity = Severity.ERROR if sink in within else Severity.WARNING
            message = "untrusted text reaches this without being cleaned"
            help = "pass it through `matches_regex`, `in_allowlist` or `sanitize_with`"
            labels = [(anywhere[sink], "it comes from here")]
            code = Code.TAINTED_VALUE_TO_SINK
            package.report.add(Diagnostic(code, severity, sink.span, message, labels, help))


def _spread(start: dict[_Point, Span], graphs: list[_Edges]) -> dict[_Point, Span]:
    tainted, pending = dict(start), list(start)
    for point in pending:
        for target in (target for edges in graphs for target in edges.get(point, ())):
            if target not in tainted:
                tainted[target] = tainted[point]
                pending.append(target)
    return tainted


class _Flow:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.sources: dict[_Point, Span] = {}
        self.sinks: list[Expr] = []
        self.within: _Edges = defaultdict(list)
        self.outward: _Edges = defaultdict(list)
        self.inward: _Edges = defaultdict(list)
        self._values: dict[Local, Expr] = {}

    def add(self, function: Function) -> None:
        if function.body:
            pairs = zip(function.syntax.parameters, function.body.parameters, strict=True)
            self.sources |= {local: local.span for each, local in pairs if is_tainted(each.type)}
            self.within[function.body.value].append(function)
            self._visit(function.body.value, function, function)

    def _visit(self, node: nodes.Node, returns_to: _Point, breaks_to: _Point) -> None:
        parts = feeding = nodes.children(node)
        match node:
            case nodes.Use():
                self.within[node.local].append(node)
            case nodes.Block():
                feeding = [node.tail] if node.tail else []
            case nodes.If():
                feeding = [*[body for _, body in node.branches], *parts[2 * len(node.branches) :]]
            case nodes.Return() | nodes.Break():
                self.within[node].append(breaks_to if isinstance(node, nodes.Break) else returns_to)
            case nodes.Loop():
                breaks_to = node
            case nodes.Let(value=Expr() as value):
                self._fill(_bound(node.pattern), value)
                if isinstance(node.pattern, nodes.Bind):
                    self._values[node.pattern.local] = value
            case nodes.Matches():
                self._fill(_bound(node.pattern), node.subject)
            case nodes.Match():
                self._fill([x for arm in node.arms for x in _bound(arm.pattern)], node.subject)
            case nodes.Assign():
                self._fill(_changeable(node.target, is_lent=True), node.value)
            case nodes.Lambda():
                returns_to, feeding = node, [node.body]
                for captured, local in node.captures:
                    self._fill([local], captured)
                    self._values[local] = captured
            case nodes.Call() | nodes.CallValue() | nodes.Send():
                feeding = [] if self._call(node) else parts
            case nodes.Unresolved():
                name = node.name.rpartition(".")[2]
                self.sources |= {node: node.span} if name in _SOURCES else {}
                self.sinks += node.operands[-1:] if name in _SINKS else []
                feeding = [] if name in _CLEANERS else parts
        for part in feeding:
            self.within[part].append(node)
        for part in parts:
            self._visit(part, returns_to, breaks_to)

    def _fill(self, receivers: list[Local], value: Expr) -> None:
        self.within[value] += receivers
        # What is later written through a `&mut` lands in what that borrows.
        for local in receivers:
            if part_with_mutable_reference(local.ty):
                self.within[local] += _changeable(value, is_lent=True)

    def _call(self, call: nodes.Call | nodes.CallValue | nodes.Send) -> bool:
        """Returns whether its result is clean whatever it is given."""
        arguments, callee = call.arguments, self._callee(call)
        for index, argument in enumerate(arguments):
            filled = _changeable(argument)
            if isinstance(closure := self._value_of(argument), nodes.Lambda):
                filled = closure.parameters
            for other in (*arguments[:index], *arguments[index + 1 :]) if filled else ():
                self.within[other] += filled
        if isinstance(callee, nodes.Lambda):
            for argument, parameter in zip(arguments, callee.parameters, strict=False):
                self._fill([parameter], argument)
        if not isinstance(callee, Function):
            return False
        self.sources |= {call: call.span} if is_source(callee) else {}
        self.sinks += arguments[-1:] if "sink" in callee.attributes else []
        for each in (callee, *implementations_of(callee, self._package)):
            if each.body and not in_library(each.module):
                self.outward[each].append(call)
                self._pass(arguments, each.body.parameters)
        return "cleans" in callee.attributes

    def _pass(self, arguments: list[Expr], parameters: list[Local]) -> None:
        # From the last, since a message gives no argument for its handler's `self`.
        for argument, parameter in zip(arguments[::-1], parameters[::-1], strict=False):
            self.inward[argument].append(parameter)
            self.outward[parameter] += _changeable(argument)

    def _callee(self, call: nodes.Call | nodes.CallValue | nodes.Send) -> Function | Expr | None:
        if isinstance(call, nodes.Send):
            agent = call.target.ty.head
            return agent.handlers.get(call.message) if isinstance(agent, Agent) else None
        found = call if isinstance(call, nodes.Call) else self._value_of(call.callee)
        return found.function if isinstance(found, nodes.Call | nodes.FunctionUse) else found

    def _value_of(self, expr: Expr) -> Expr | None:
        """The closure or the named function that a variable was bound to."""
        while isinstance(expr, nodes.Use) and expr.ty.kind is types.FN:
            if expr.local not in self._values:
                return None
            expr = self._values[expr.local]
        return expr if isinstance(expr, nodes.Lambda | nodes.FunctionUse) else None


def _bound(pattern: nodes.Pattern) -> list[Local]:
    return [node.local for node in nodes.walk(pattern) if isinstance(node, nodes.Bind)]


def _changeable(value: Expr, *, is_lent: bool = False) -> list[Local]:
    """The variables that can be changed through a value, or through a place that is lent."""
    if not (is_lent or part_with_mutable_reference(value.ty)):
        return []
    if isinstance(value, nodes.Use):
        return [value.local]
    if isinstance(value, (nodes.Borrow, *nodes.PROJECTIONS)):
        inner = value.place if isinstance(value, nodes.Borrow) else value.target
        return _changeable(inner, is_lent=True)
    parts = nodes.children(value)
    return [local for part in parts if isinstance(part, Expr) for local in _changeable(part)]
