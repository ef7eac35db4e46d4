"""The events of expressions that compute a value, and where their loans flow."""

from mighty.analysis import lending, moves
from mighty.analysis.events import Action, Event, Place, Step, inner, outer
from mighty.analysis.flow_places import PlaceFlow, Value, all_sets
from mighty.analysis.moves import Source
from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Trait, is_core
from mighty.hir.nodes import Expr
from mighty.hir.signatures import signature_of
from mighty.hir.types import REF, Ty
from mighty.typeck import properties

_STEPS = frozenset({"gives", "visits", "same_elements"})
_MAX_STEPS = 32  # that run as one loop


class ValueFlow(PlaceFlow):
    def _nothing(self, _: Expr) -> Value:
        return None

    def _function_use(self, use: nodes.FunctionUse) -> Value:
        if use.type_arguments:
            self.demands.append(use)
        if any(map(lending.can_hide_loans, use.ty.args[:-1])) and lending.lets_loans_escape(
            use.function
        ):
            self._refuse_as_value(use.span)
        return None

    def _refuse_as_value(self, span: Span) -> None:
        message = "this hands what it is given to an agent or a task, and that may hold references"
        help = "call a named function directly, so that its arguments can be checked"
        self.report.error(Code.BORROW_OUTLIVES_OWNER, span, message, help=help)

    def _use(self, use: nodes.Use) -> Value:
        if use.ty.kind is types.INT:
            self._events.append(Event(Action.READ, Place(use.local), use.span))
            return None
        return self._read(use)

    def _explicit_move(self, node: nodes.Move) -> Value:
        is_copy = properties.is_copy(node.ty)
        is_owned = moves.source_of(node.place) is Source.OWNED
        return self._read_place(
            node.place, moving=moves.moves(node.place) or (is_owned and not is_copy)
        )

    def _copy(self, node: nodes.Copy) -> Value:
        return self._read_place(node.place, moving=False)

    def _take(self, node: nodes.Take) -> Value:
        place = self._place(node.place)
        return self._loaded(place, node.ty, self._emit(Action.READ, place, node.span))

    def _borrow(self, node: nodes.Borrow) -> Value:
        place = self._place(node.place)
        return self._borrow_place(place, node.span, mutable=node.mutable, implicit=node.implicit)

    def _operand(self, node: nodes.Unary | nodes.Cast | nodes.Convert) -> Value:
        value = self.value(node.operand)
        if isinstance(node, nodes.Convert) and node.how is nodes.Conversion.TO_DYN:
            hidden = lending.referent(node.operand.ty) if node.ty.kind is REF else node.operand.ty
            self._may_call(lending.referent(node.ty).head, hidden, node.span)
        if node.ty.kind is REF or value is None:
            return value
        return self._combine(node, [value])

    def _items(self, node: nodes.Tuple | nodes.Array) -> Value:
        return self._combine(node, [self.value(item) for item in node.items])

    def _repeat(self, node: nodes.Repeat) -> Value:
        if node.item.ty.generic:
            self._duplicate(Event(Action.READ, None, node.item.span), node.item.ty, Source.RETAINED)
        return self._combine(node, [self.value(node.item)])

    def _may_call(self, trait: Trait, ty: Ty, span: Span) -> None:
        """Notes the methods that can run for a value without a call that names its type."""
        for method in (m for each in trait.lineage() for m in each.methods.values()):
            if len(signature_of(method).generics) == 1:
                self.demands.append(nodes.FunctionUse(span, method, [ty]))

    def _construct(self, node: nodes.Construct) -> Value:
        if node.ty.args and node.ty.head.destructor:
            self._may_call(node.ty.head.destructor.owner.trait, node.ty, node.span)
        values = [self.value(value) for _, _, value in node.fields]
        return self._combine(node, [*values, self.value(node.base)] if node.base else values)

    def _unresolved(self, node: nodes.Unresolved) -> Value:
        """Nothing is known of what it does, so it is taken to read its operands and no more."""
        for operand in node.operands:
            self._need([self._inspect(operand)], node.span)
        return None

    def _inspect(self, expr: Expr) -> Value:
        if expr.ty.kind is types.INT or properties.is_copy(expr.ty):
            return self.value(expr)
        return self._borrow_place(self._place(expr), expr.span, mutable=False)

    def _binary(self, node: nodes.Binary) -> Value:
        if node.operator not in ("&&", "||"):
            if node.ty is types.BOOL and node.left.ty.kind is not types.INT:
                self.demands.append(node)
            left, right = self._inspect(node.left), self._inspect(node.right)
            if left is not None or right is not None:
                self._need([left, right], node.span)
            return None
        self.value(node.left)
        skipped = self._block
        self._continue_in(self._new_block(skipped))
        self.value(node.right)
        self._continue_in(self._new_block(skipped, self._block))
        return None

    def _assign(self, node: nodes.Assign) -> Value:
        if not nodes.is_place(node.target):
            return self.value(node.value)
        target, place = node.target, self._place(node.target)
        if place.path[-1:] == (Step.MUTABLE,) and self._actual(target.ty).kind is types.DYN:
            message = "a `&mut dyn` may point to a value of any size, so it cannot be assigned to"
            self.report.error(Code.TYPE_MISMATCH, target.span, message)
        if (
            isinstance(target, nodes.Index)
            and is_core(target.target.ty, "Map")
            and not node.operator
        ):
            self._keep_key(target, place)
        value = self.value(node.value)
        if node.operator:
            self._emit(Action.READ, place, node.target.span)
        root = self.graph.holders.get(place.root)
        if root is not None and lending.is_read_when_dropped(node.target.ty):
            self._drop(place.root, node.span)
        event = self._emit(Action.ASSIGN, place, node.target.span)
        if value is not None and root is not None:
            event.uses |= 1 << value
            if not place.path:
                self._copy_loans(value, root)
            else:
                is_nested = Step.MUTABLE in place.path[1:]
                self._store(all_sets([value]), root, node.span, is_nested=is_nested)
        return None

    def _keep_key(self, entry: nodes.Index, place: Place) -> None:
        """`map[key] = value` puts a copy of the key in the map."""
        key, root = self._last_index, self.graph.holders.get(place.root)
        copy = Event(Action.READ, None, entry.index.span)
        self._duplicate(copy, entry.target.ty.args[0], Source.RETAINED)
        if key is not None and root is not None:
            self._store([inner(key)], root, entry.span, is_nested=Step.MUTABLE in place.path[1:])

    def _store(self, sets: list[int], through: int, span: Span, *, is_nested: bool) -> None:
        """Into what `through` points to, and if nested into what the references in that do."""
        for each in sets:
            self.graph.flows_to[each].append(inner(through))
            self.graph.stores.append((each, outer(through), span))
            if is_nested:
                self.graph.stores.append((each, inner(through), span))

    def _call(self, call: nodes.Call) -> Value:
        arguments = call.arguments
        if moves.receiver_goes_last(call):
            assert isinstance(arguments[0], nodes.Borrow)
            receiver = self._place(arguments[0].place)
            others = [self.value(argument) for argument in arguments[1:]]
            values = [self._borrow_place(receiver, arguments[0].span, mutable=True), *others]
        else:
            values = [self.value(argument) for argument in arguments]
        function, signature = call.function, signature_of(call.function)
        if call.type_arguments:
            self.demands.append(call)
        if function.extern_abi:
            self._lend_buffers(call)
        if "escapes" in function.attributes:
            self._forbid_loans(values, call.span)
        elif any(map(lending.hides_loans, arguments)) and lending.lets_loans_escape(function):
            hidden = [inner(value) for value in values if value is not None]
            self.graph.escapes += [(each, False, call.span) for each in hidden]
        if not _STEPS.isdisjoint(function.attributes):
            self._continue_chain(call, values)
        return self._called(call, values, signature.parameters, signature.result)

    def _continue_chain(self, step: nodes.Call, values: list[Value]) -> None:
        """The steps of a chain run as one loop, so its closures borrow until the last has ended."""
        source = step.arguments[0]
        while isinstance(source, nodes.Borrow | nodes.Elements):
            source = source.place if isinstance(source, nodes.Borrow) else source.target
        running = self._chains.pop(source, [])
        self._need(running, step.span)
        if "gives" in step.function.attributes or "same_elements" in step.function.attributes:
            pairs = zip(step.arguments, values, strict=True)
            closures = [value for each, value in pairs if each.ty.kind is types.FN]
            self._chains[step] = running[-_MAX_STEPS:] + closures

    def _lend_buffers(self, call: nodes.Call) -> None:
        """C writes to the `mut` parameters of a foreign function."""
        for parameter, argument in zip(
            call.function.syntax.parameters, call.arguments, strict=True
        ):
            if parameter.mutable and nodes.is_place(argument):
                self._borrow_place(self._place(argument), argument.span, mutable=True)

    def _call_value(self, call: nodes.CallValue) -> Value:
        values = [self.value(call.callee), *[self.value(each) for each in call.arguments]]
        *parameters, result = call.callee.ty.args
        return self._called(call, values, [call.callee.ty, *parameters], result)

    def _called(
        self,
        call: nodes.Call | nodes.CallValue,
        values: list[Value],
        declared: list[Ty],
        result: Ty,
    ) -> Value:
        """A reference argument itself can end up only where the signature shows a reference."""
        given = [
            (value, ty) for value, ty in zip(values, declared, strict=True) if value is not None
        ]
        if not given:
            return None

        def reaching(destination: Ty, apart_from: Value = None) -> list[int]:
            shows = lending.shows_reference(destination) or (
                destination.generic and any(map(lending.can_pass_references_on, declared))
            )
            sets = [inner(value) for value, _ in given if value != apart_from]
            return sets + [
                outer(value)
                for value, ty in given
                if value != apart_from and (shows or ty.kind is not REF)
            ]

        actual = [argument.ty for argument in call.arguments]
        for value, ty, written in zip(values[::-1], actual[::-1], declared[::-1], strict=False):
            if value is not None and properties.part_that_keeps(self._actual(ty)):
                sets = reaching(lending.referent(written), value)
                self._store(sets, value, call.span, is_nested=lending.keeps_inside(ty))
        return self._combine(call, values, reaching(result) if self._may_borrow(call.ty) else [])

    def _forbid_loans(self, values: list[Value], span: Span) -> None:
        present = [value for value in values if value is not None]
        self.graph.escapes += [(each, False, span) for each in all_sets(present)]

    def _message(self, node: nodes.Send | nodes.Spawn) -> Value:
        is_send = isinstance(node, nodes.Send)
        if isinstance(node, nodes.Send):
            self.value(node.target)
        forbidden = properties.part_against_sending if is_send else properties.part_with_reference
        values = [self.value(argument) for argument in node.arguments]
        faults = [(each, part) for each in node.arguments if (part := forbidden(each.ty))]
        for argument, part in faults:
            message = f"this cannot go to another agent, because `{part}` cannot"
            self.report.error(Code.NON_SENDABLE_MESSAGE_ARG, argument.span, message)
        if held := properties.part_against_sending(node.ty):
            message = f"a reply cannot hold `{held}`"
            self.report.error(Code.NON_SENDABLE_MESSAGE_ARG, node.span, message)
        if not faults:
            self._forbid_loans(values, node.span)
        self._need(values, node.span)
        return None

    def _lambda(self, node: nodes.Lambda) -> Value:
        self.closures.append(node)
        if any(map(lending.can_hide_loans, node.ty.args[:-1])) and lending.passes_loans_away(
            node.body
        ):
            self._refuse_as_value(node.span)
        values = [self.value(captured) for captured, _ in node.captures]
        if values:
            self.demands.append(node)
        # Its body may store any capture through another.
        for (captured, _), value in zip(node.captures, values, strict=True):
            if value is not None and properties.part_that_keeps(self._actual(captured.ty)):
                others = all_sets([each for each in values if each is not None and each != value])
                self._store(others, value, node.span, is_nested=lending.keeps_inside(captured.ty))
        return self._combine(node, values)
