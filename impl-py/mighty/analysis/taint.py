"""Untrusted text must be cleaned before it reaches a sink.

Taint is a flag on a local, whatever the order of statements. Anything computed from a tainted
value is tainted. It is followed through calls, messages and each field of an agent's state, but a
number or a Bool, which can carry no text, is clean once it leaves its function.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Adt, Agent, Function, Package, Trait, in_library
from mighty.hir.nodes import Expr, Local
from mighty.hir.signatures import is_source, is_tainted
from mighty.typeck.properties import part_with_mutable_reference
from mighty.typeck.traits import implementations_of
from mighty.typeck.unify import is_number

# By the last part of their names, for the methods of placeholders, which have no declaration.
_SOURCES = frozenset({"ask", "messages", "responses", "generate_content", "converse", "call_tool"})
_CLEANERS = frozenset({"matches_regex", "in_allowlist", "sanitize_with"})
_SINKS = frozenset({"arg", "execute", "body"})


class _State(NamedTuple):
    """One field of every agent of a kind."""

    adt: Adt
    name: str


_Point = nodes.Node | Local | _State | Function  # a function stands for its result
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
    flow.summarise_calls()
    tainted = flow.spread()
    for sink in flow.sinks:
        if sink in tainted:
            message = "untrusted text reaches this without being cleaned"
            help = "pass it through `matches_regex`, `in_allowlist` or `sanitize_with`"
            label = (tainted[sink], "it comes from here")
            package.report.error(Code.TAINTED_VALUE_TO_SINK, sink.span, message, label, help=help)


class _Flow:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.sources: dict[_Point, Span] = {}
        self.sinks: list[Expr] = []
        self.within: _Edges = defaultdict(list)
        self.outward: _Edges = defaultdict(list)
        self.inward: _Edges = defaultdict(list)
        self._values: dict[Local, Expr] = {}
        self._agents = {agent.state: agent for agent in package.agents}
        # For a parameter: each argument, with the call whose result it may become.
        self._calls: dict[_Point, list[tuple[Expr, Expr]]] = defaultdict(list)

    def summarise_calls(self) -> None:
        """Lets an argument taint a call's result only where the callee's body carries it there."""
        feeders: _Edges = defaultdict(list)
        for point, targets in self.within.items():
            for target in () if isinstance(point, _State) else targets:
                feeders[target].append(point)
        pending: list[_Point] = [*self._package.functions]
        returned: set[_Point] = set()
        while pending:
            if (point := pending.pop()) not in returned:
                returned.add(point)
                pending += feeders[point]
                for argument, call in self._calls.get(point, ()):
                    self.within[argument].append(call)
                    feeders[call].append(argument)
                    pending += [argument] * (call in returned)

    def spread(self) -> dict[_Point, Span]:
        """Out to callers and then in to callees, so no flow leaves by another call than it came."""
        tainted: dict[_Point, Span] = {}
        seen: set[tuple[_Point, bool]] = set()
        pending = [(point, origin, True) for point, origin in self.sources.items()]
        for point, origin, is_own in pending:
            may_leave = is_own or isinstance(point, _State)
            if (point, may_leave) not in seen:
                seen.add((point, may_leave))
                tainted.setdefault(point, origin)
                pending += [(each, origin, may_leave) for each in self.within.get(point, ())]
                pending += [(each, origin, False) for each in self.inward.get(point, ())]
                pending += [(x, origin, True) for x in self.outward.get(point, ()) if may_leave]
        return tainted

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
            case nodes.Field() if state := self._state(node):
                feeding = []
                self.within[state] += [node] * _can_carry_text(node.ty)
            case nodes.Construct() if node.ty.head in self._agents:
                for name, _, value in node.fields:
                    self.within[value].append(_State(node.ty.head, name))
            case nodes.Spawn() if node.agent.constructor.body:
                feeding = []
                self._pass(node.arguments, node.agent.constructor.body.parameters)
            case nodes.FunctionUse(function=named) if named.body and not in_library(named.module):
                self.inward[node] += [x for x in named.body.parameters if _can_carry_text(x.ty)]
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
                self._fill(self._changeable(node.target, is_lent=True), node.value)
            case nodes.Lambda():
                returns_to, feeding = node, [node.body]
                for captured, local in node.captures:
                    self._fill([local], captured)
                    self._values[local] = captured
            case nodes.Call() | nodes.CallValue() | nodes.Send():
                feeding = parts if self._call(node) else []
            case nodes.Unresolved():
                name = node.name.rpartition(".")[2]
                self.sources |= {node: node.span} if name in _SOURCES else {}
                self.sinks += node.operands[-1:] if name in _SINKS else []
                feeding = [] if name in _CLEANERS else parts
        for part in feeding:
            self.within[part].append(node)
        for part in parts:
            self._visit(part, returns_to, breaks_to)

    def _fill(self, receivers: Sequence[Local | _State], value: Expr) -> None:
        self.within[value] += receivers
        # What is later written through a `&mut` lands in what that borrows.
        for local in receivers:
            if not isinstance(local, _State) and part_with_mutable_reference(local.ty):
                self.within[local] += self._changeable(value, is_lent=True)

    def _call(self, call: nodes.Call | nodes.CallValue | nodes.Send) -> bool:
        """Returns whether anything that it is given must be taken to reach its result."""
        if isinstance(call, nodes.Send):
            for handler in self._handlers(call):
                self._enter(call, handler)
            return True
        arguments, callee = call.arguments, self._callee(call)
        for index, argument in enumerate(arguments):
            filled = self._inputs_of(argument) or self._changeable(argument)
            for other in (*arguments[:index], *arguments[index + 1 :]) if filled else ():
                self.within[other] += filled
        if isinstance(callee, nodes.Lambda):
            for argument, parameter in zip(arguments, callee.parameters, strict=False):
                self._fill([parameter], argument)
        if isinstance(call, nodes.CallValue) and isinstance(call.callee, nodes.Use) and not callee:
            for argument in arguments:
                self.within[argument] += [call.callee.local] * _can_carry_text(argument.ty)
        if not isinstance(callee, Function):
            return True
        self.sources |= {call: call.span} if is_source(callee) else {}
        self.sinks += arguments[-1:] if "sink" in callee.attributes else []
        for each in (callee, *implementations_of(callee, self._package)):
            self._enter(call, each)
        if callee.body and not (in_library(callee.module) or isinstance(callee.owner, Trait)):
            for argument, parameter in zip(arguments, callee.body.parameters, strict=False):
                self._calls[parameter].append((argument, call))
            return False
        return "cleans" not in callee.attributes

    def _enter(self, call: nodes.Call | nodes.CallValue | nodes.Send, callee: Function) -> None:
        if callee.body and not in_library(callee.module):
            self.outward[callee] += [call] * _can_carry_text(call.ty)
            self._pass(call.arguments, callee.body.parameters)

    def _pass(self, arguments: list[Expr], parameters: list[Local]) -> None:
        # From the last, since a message gives no argument for its handler's `self`.
        for argument, parameter in zip(arguments[::-1], parameters[::-1], strict=False):
            if _can_carry_text(argument.ty):
                self.inward[argument].append(parameter)
                self.outward[parameter] += self._changeable(argument)
            # What the callee passes to a function that it is given.
            if inputs := self._inputs_of(argument):
                self.outward[parameter] += inputs
            elif isinstance(argument, nodes.Use) and argument.ty.kind is types.FN:
                self.outward[parameter].append(argument.local)

    def _inputs_of(self, argument: Expr) -> Sequence[_Point]:
        """Where whatever a function value is called with goes."""
        value = self._value_of(argument)
        if isinstance(value, nodes.Lambda):
            return value.parameters
        return [value] if value else []

    def _handlers(self, send: nodes.Send) -> list[Function]:
        known = send.target.ty.head
        speakers = (each for each in self._agents.values() if known in each.protocols)
        agents = [known] if isinstance(known, Agent) else speakers
        return [each.handlers[send.message] for each in agents if send.message in each.handlers]

    def _state(self, place: Expr) -> _State | None:
        if isinstance(place, nodes.Field) and place.target.ty.head in self._agents:
            return _State(place.target.ty.head, place.name)
        return None

    def _callee(self, call: nodes.Call | nodes.CallValue) -> Function | Expr | None:
        found = call if isinstance(call, nodes.Call) else self._value_of(call.callee)
        return found.function if isinstance(found, nodes.Call | nodes.FunctionUse) else found

    def _value_of(self, expr: Expr) -> Expr | None:
        """The closure or the named function that a variable was bound to."""
        while isinstance(expr, nodes.Use) and expr.ty.kind is types.FN:
            if expr.local not in self._values:
                return None
            expr = self._values[expr.local]
        return expr if isinstance(expr, nodes.Lambda | nodes.FunctionUse) else None

    def _changeable(self, value: Expr, *, is_lent: bool = False) -> list[Local | _State]:
        """The variables that can be changed through a value, or through a place that is lent."""
        if not (is_lent or part_with_mutable_reference(value.ty)):
            return []
        if state := self._state(value):
            return [state]
        if isinstance(value, nodes.Use):
            return [value.local]
        if isinstance(value, (nodes.Borrow, *nodes.PROJECTIONS)):
            inner = value.place if isinstance(value, nodes.Borrow) else value.target
            return self._changeable(inner, is_lent=True)
        parts = nodes.children(value)
        return [
            local for part in parts if isinstance(part, Expr) for local in self._changeable(part)
        ]


def _bound(pattern: nodes.Pattern) -> list[Local]:
    return [node.local for node in nodes.walk(pattern) if isinstance(node, nodes.Bind)]


def _can_carry_text(ty: types.Ty) -> bool:
    """A byte can, as part of some."""
    return ty is types.U8 or not (ty is types.BOOL or is_number(ty))
