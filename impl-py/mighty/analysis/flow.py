"""Builds the graph of events for a typed body, in the order that the body runs."""

from collections.abc import Callable
from typing import Any

from mighty.analysis import lending, moves
from mighty.analysis.events import Action, Event, Graph, Loan, Place, Step, outer
from mighty.analysis.flow_places import Loop, Value, all_sets, step_through
from mighty.analysis.flow_values import ValueFlow
from mighty.analysis.moves import Binding, Source
from mighty.diagnostics.codes import Code
from mighty.hir import nodes, types
from mighty.hir.nodes import Expr, Local
from mighty.typeck import properties


class FlowBuilder(ValueFlow):
    def build(self, body: Expr) -> Graph:
        self._return(nodes.Return(body.span, body))
        # A binding moves only if it is consumed, perhaps by a later one, so the last goes first.
        for decide in reversed(self._undecided):
            decide()
        return self.graph

    def value(self, expr: Expr) -> Value:
        value = _RULES[expr.__class__](self, expr)
        if expr.ty is types.NEVER:
            self._continue_in(self._new_block())
        return value

    # Patterns

    def _bind(self, pattern: nodes.Pattern, place: Place, source: Source) -> None:
        if isinstance(pattern, nodes.Bind):
            if pattern.reference is not None:
                mutable = pattern.reference and not self._is_guarding
                value: Value = self._borrow_place(place, pattern.span, mutable=mutable)
            else:
                value = None if self._is_guarding else self._bind_by_value(pattern, place, source)
            self._initialise(pattern.local, value)
            if pattern.inner:
                self._bind(pattern.inner, place, source)
        elif isinstance(pattern, nodes.Through):
            within = moves.source_within(pattern, source)
            self._bind(pattern.inner, place.step(step_through(pattern.ty)), within)
        elif isinstance(pattern, nodes.Destructure):
            within = moves.source_within(pattern, source)
            for index, field in enumerate(pattern.fields):
                step = (pattern.variant, index) if pattern.variant else index
                self._bind(field, place.step(Step.ELEMENT if _is_array(pattern) else step), within)
        elif isinstance(pattern, nodes.Sequence):
            for part in filter(None, (*pattern.first, pattern.rest, *pattern.last)):
                self._bind(part, place.step(Step.ELEMENT), moves.source_within(pattern, source))
        elif isinstance(pattern, nodes.AnyOf):
            start, ends = self._block, []
            for option in pattern.options:
                self._continue_in(self._new_block(start))
                self._bind(option, place, source)
                ends.append(self._block)
            self._continue_in(self._new_block(*ends))

    def _bind_by_value(self, pattern: nodes.Bind, place: Place, source: Source) -> Value:
        event = self._emit(Action.READ, place, pattern.span)
        value = self._loaded(place, pattern.ty, event)
        ownership, actual = properties.ownership(pattern.ty), self._actual(pattern.ty)
        if ownership is properties.Ownership.COPY:
            return value
        if ownership is properties.Ownership.VALUE and not pattern.ty.generic:
            return value
        # If it turns out to be an alias, the local is a loan of the place while it is used.
        local = pattern.local
        holder = self.graph.holders.get(local)
        holder = self.graph.holders[local] = self._new_holder() if holder is None else holder
        initialised = len(self._events)
        events = self._events

        def decide() -> None:
            binding = moves.binding_of(pattern, source, actual)
            if source is Source.OWNED and (local.copied or local.mutable):
                self._note_use(place.root, moves_it=False)
            if binding is Binding.MOVE:
                self._make_move(event, pattern.ty, source)
            elif binding is Binding.COPY:
                self._duplicate(event, pattern.ty, Source.RETAINED)
            elif Step.SHARED not in place.path:
                loan = events[initialised].loan = self._new_loan(Loan(place, False, pattern.span))
                self.graph.held[outer(holder)] |= loan
                self.graph.aliases |= loan

        self._undecided.append(decide)
        return value

    def _subject(self, subject: Expr, patterns: list[nodes.Pattern]) -> tuple[Place, Source]:
        place = self._place(subject)
        if any(not isinstance(pattern, nodes.Wildcard) for pattern in patterns):
            self._emit(Action.READ, place, subject.span)
        return place, moves.source_of(subject)

    # Control

    def _let(self, let: nodes.Let) -> Value:
        pattern = let.pattern
        if let.value is None:
            if isinstance(pattern, nodes.Bind):
                self._declare(pattern.local)
                self.graph.declared_bare.add(pattern.local)
                self._emit(Action.DECLARE, Place(pattern.local), pattern.span)
        elif isinstance(pattern, nodes.Bind) and moves.is_plain_binding(pattern):
            self._let_plain(let, pattern.local, let.value)
        else:
            self._bind(pattern, *self._subject(let.value, [pattern]))
        return None

    def _let_plain(self, _: nodes.Let, local: Local, value: Expr) -> None:
        # What the value borrows lives as long as the local does.
        held = self.value(value) if self._may_borrow(local.ty) else self._scoped(value, None)
        self._initialise(local, held)

    def _scoped(self, expr: Expr, result: Value) -> Value:
        self._scopes.append([])
        value = self.value(expr)
        if value is not None or result is not None:
            self._deliver(value, result, expr.span)
        self._close_scope()
        return result

    def _block_value(self, block: nodes.Block) -> Value:
        result = self._holder_for(block.ty)
        self._scopes.append([])
        for statement in block.statements:
            if isinstance(statement, nodes.Let):
                self.value(statement)
                if block.is_for and statement.value:
                    self._chains[block.statements[-1]] = self._chains.pop(statement.value, [])
            else:
                self._scoped(statement, None)
        if block.tail:
            self._deliver(self.value(block.tail), result, block.span)
        self._close_scope()
        return result

    def _arena(self, arena: nodes.Arena) -> Value:
        body = arena.tail
        tail = body.tail if isinstance(body, nodes.Block) else None
        if body and tail and nodes.is_place(tail) and not properties.is_copy(tail.ty):
            root = tail
            while isinstance(root, nodes.Field):
                root = root.target
            inside = [each.local for each in nodes.walk(body) if isinstance(each, nodes.Bind)]
            if isinstance(root, nodes.Use) and root.local in inside:
                message = f"`{root.local.name}` lives in this arena and cannot leave it"
                help = f"hand it out with `move {root.local.name}`"
                self.report.error(Code.ARENA_ESCAPE, tail.span, message, help=help)
        return self._block_value(arena)

    def _if(self, node: nodes.If) -> Value:
        result, ends = self._holder_for(node.ty), []
        for test, body in node.branches:
            if isinstance(test, nodes.Matches):
                subject = self._subject(test.subject, [test.pattern])
            else:
                self.value(test)
            fork = self._block
            self._continue_in(self._new_block(fork))
            self._scopes.append([])
            if isinstance(test, nodes.Matches):
                self._bind(test.pattern, *subject)
            self._deliver(self.value(body), result, body.span)
            self._close_scope()
            ends.append(self._block)
            self._continue_in(self._new_block(fork))
        if node.otherwise:
            self._scoped(node.otherwise, result)
        self._continue_in(self._new_block(*ends, self._block))
        return result

    def _match(self, node: nodes.Match) -> Value:
        result, ends = self._holder_for(node.ty), []
        place, source = self._subject(node.subject, [arm.pattern for arm in node.arms])
        for arm in node.arms:
            if arm.guard:
                self._guard(arm.pattern, arm.guard, place)
            fork = self._block
            self._continue_in(self._new_block(fork))
            self._scopes.append([])
            self._bind(arm.pattern, place, source)
            self._deliver(self.value(arm.body), result, arm.body.span)
            self._close_scope()
            ends.append(self._block)
            self._continue_in(self._new_block(fork))
        self._continue_in(self._new_block(*ends))
        return result

    def _guard(self, pattern: nodes.Pattern, guard: Expr, subject: Place) -> None:
        """A guard sees the bindings in place, so it may neither change nor consume the subject."""
        watching = self._borrow_place(subject, pattern.span, mutable=False)
        self._scopes.append([])
        bound = [each.local for each in nodes.walk(pattern) if isinstance(each, nodes.Bind)]
        self._is_guarding = True
        self._bind(pattern, subject, Source.BORROWED)
        self._is_guarding = False
        start = self._new_block(self._block)
        self._continue_in(start)
        blocks: list[list[Event]] = []
        # Checked once it is known which of the guard's own bindings move.
        self._undecided.append(lambda: self._check_guard(blocks, bound))
        self.value(guard)
        blocks += self.graph.blocks[start:]
        self._continue_in(self._new_block(self._block))
        self._need([watching], guard.span)
        self._close_scope()

    def _check_guard(self, blocks: list[list[Event]], bound: list[Local]) -> None:
        for event in (event for block in blocks for event in block):
            if event.place is None or event.place.root not in bound:
                continue
            name = event.place.root.name
            if event.action is Action.MOVE:
                message = f"a guard cannot consume `{name}`, since its arm may not be taken"
                self.report.error(Code.CANNOT_MOVE_BORROWED, event.span, message)
            elif event.action in (Action.ASSIGN, Action.BORROW_MUT):
                message = f"a guard cannot change `{name}`, which is being matched"
                self.report.error(Code.MUT_BORROW_WHILE_SHARED, event.span, message)

    def _loop(self, node: nodes.Loop | nodes.Count) -> Value:
        if isinstance(node, nodes.Count):
            self.value(node.low)
            self.value(node.high)
        head = self._new_block(self._block)
        self._continue_in(self._new_block(head))
        loop = Loop(head, self._new_block(), len(self._scopes), self._holder_for(node.ty))
        self._loops.append(loop)
        self._scopes.append([])
        if isinstance(node, nodes.Count):
            self.graph.successors[head].append(loop.end)
            self._initialise(node.counter, None)
        self._need([self.value(node.body), *self._chains.pop(node, [])], node.span)
        self._close_scope()
        self._loops.pop()
        self._jump(head)
        self._continue_in(self._new_block(loop.end))
        return loop.result

    def _break(self, node: nodes.Break | nodes.Continue) -> Value:
        loop = self._loops[-1]
        if isinstance(node, nodes.Break) and node.value:
            self._deliver(self.value(node.value), loop.result, node.span)
        self._leave_for(loop.end if isinstance(node, nodes.Break) else loop.head, loop.depth)
        return None

    def _return(self, node: nodes.Return) -> Value:
        value = self.value(node.value)
        if value is not None:
            shown = nodes.last_part(node.value)
            may_lend = lending.shows_reference(self._result)
            self.graph.escapes += [(each, may_lend, shown.span) for each in all_sets([value])]
            self._need([value], node.span)
        if self._has_borrowing_destructor:
            self._last_block = self._last_block or self._new_block()
            self._leave_for(self._last_block, 0)
            self._continue_in(self._last_block)
        self._need([self._stored], node.span)
        return None


def _is_array(pattern: nodes.Pattern) -> bool:
    return pattern.ty.kind is types.ARRAY


_RULES: dict[type, Callable[[FlowBuilder, Any], Value]] = {
    nodes.Literal: FlowBuilder._nothing,
    nodes.FunctionUse: FlowBuilder._function_use,
    **dict.fromkeys((*nodes.PROJECTIONS, nodes.ConstUse), FlowBuilder._read),
    **dict.fromkeys((nodes.Unary, nodes.Cast, nodes.Convert), FlowBuilder._operand),
    **dict.fromkeys((nodes.Tuple, nodes.Array), FlowBuilder._items),
    **dict.fromkeys((nodes.Send, nodes.Spawn), FlowBuilder._message),
    **dict.fromkeys((nodes.Loop, nodes.Count), FlowBuilder._loop),
    **dict.fromkeys((nodes.Break, nodes.Continue), FlowBuilder._break),
    nodes.Use: FlowBuilder._use,
    nodes.Move: FlowBuilder._explicit_move,
    nodes.Copy: FlowBuilder._copy,
    nodes.Take: FlowBuilder._take,
    nodes.Borrow: FlowBuilder._borrow,
    nodes.Repeat: FlowBuilder._repeat,
    nodes.Construct: FlowBuilder._construct,
    nodes.Unresolved: FlowBuilder._unresolved,
    nodes.Binary: FlowBuilder._binary,
    nodes.Assign: FlowBuilder._assign,
    nodes.Call: FlowBuilder._call,
    nodes.CallValue: FlowBuilder._call_value,
    nodes.Lambda: FlowBuilder._lambda,
    nodes.Let: FlowBuilder._let,
    nodes.Block: FlowBuilder._block_value,
    nodes.Arena: FlowBuilder._arena,
    nodes.If: FlowBuilder._if,
    nodes.Match: FlowBuilder._match,
    nodes.Return: FlowBuilder._return,
}
