"""The events of a generic body, for type arguments that its first check could not allow for.

That check takes a `Vec[T]` for a value, copies its elements, and finds no references in a `T`.
If `T` cannot be duplicated the vector moves instead, and an element can only be read in place.
"""

from collections.abc import Sequence

from mighty.analysis import lending, moves
from mighty.analysis.events import Action, Event
from mighty.analysis.flow import FlowBuilder
from mighty.analysis.moves import Source
from mighty.diagnostics.report import Report
from mighty.hir import nodes, types
from mighty.hir.items import Function
from mighty.hir.types import Ty
from mighty.typeck import properties


class InstanceFlow(FlowBuilder):
    def __init__(
        self,
        function: Function,
        bindings: dict[Ty, Ty],
        report: Report,
        parameters: Sequence[nodes.Local],
        declared: Sequence[Ty],
        result: Ty,
    ) -> None:
        self._bindings = bindings
        self._follows_references = lending.can_make_references(function, list(bindings.values()))
        if self._follows_references:
            declared, result = list(map(self._actual, declared)), self._actual(result)
        super().__init__(report, parameters, declared, result)

    def _actual(self, ty: Ty) -> Ty:
        return types.substitute(ty, self._bindings)

    def _may_borrow(self, ty: Ty) -> bool:
        return properties.may_borrow(self._actual(ty) if self._follows_references else ty)

    def _note_use(self, local: nodes.Local, *, moves_it: bool) -> None:
        """The notes belong to the generic body, and hold for all its instances."""

    def _let_plain(self, let: nodes.Let, local: nodes.Local, value: nodes.Expr) -> None:
        viewed = moves.viewed_place(let, self._actual(local.ty))
        if viewed is None:
            super()._let_plain(let, local, value)
            return
        self.graph.holders[local] = self._new_holder()
        self._initialise(local, self._borrow_place(self._place(viewed), value.span, mutable=False))

    def _duplicate(self, event: Event, ty: Ty, source: Source) -> None:
        if source is not Source.OWNED:
            super()._duplicate(event, self._actual(ty), source)
        elif moves.lacks_copy(ty, self._actual(ty)):
            event.action = Action.MOVE
