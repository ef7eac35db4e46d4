"""The graph of events as it is built: its blocks, scopes and holders, and accesses to places."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

from mighty.analysis import lending, moves
from mighty.analysis.events import Action, Event, Graph, Loan, Place, Step, inner, outer
from mighty.analysis.moves import Source
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.nodes import Expr, Local
from mighty.hir.types import REF, Ty
from mighty.records import record
from mighty.typeck import properties
from mighty.typeck.properties import may_borrow

Value = int | None  # the holder of an expression's value, if it can hold references


@record
class Loop:
    head: int
    end: int
    depth: int
    result: Value


class PlaceFlow(ABC):
    def __init__(
        self, report: Report, parameters: Sequence[Local], declared: Sequence[Ty], result: Ty
    ) -> None:
        """`declared` and `result` are the types that callers see."""
        self.report = report
        self.graph = Graph()
        self.closures: list[nodes.Lambda] = []
        self.demands: list[Expr] = []
        self._result = result
        self._block = 0
        self._events = self.graph.blocks[0]
        self._scopes: list[list[Local]] = [[]]
        self._loops: list[Loop] = []
        self._exits: dict[tuple[int, int, int, Local], int] = {}
        self._chains: dict[Expr, list[Value]] = {}  # the closures of each chain so far
        self._last_block: int | None = None
        self._undecided: list[Callable[[], None]] = []
        self._has_borrowing_destructor = False
        self._is_guarding = False
        self._last_index: Value = None
        self._lent: set[Local] = set()
        # Whatever is stored through the parameters, which the caller needs after any return.
        self._stored: Value = None
        for index, parameter in enumerate(parameters):
            holder = self._declare(parameter)
            if holder is not None and not parameter.kept:
                shown = declared[index] if index < len(declared) else parameter.ty
                self._lend_from_caller(parameter, holder, shown)
            elif holder is not None:
                self._lend_from_closure(parameter, holder)

    def _lend_from_closure(self, capture: Local, holder: int) -> None:
        """A closure can be called again, so what it borrows through a `&mut` stays in the call."""
        loan = Loan(Place(capture), True, capture.span, is_parameter=True, is_captured=True)
        if capture.ty.kind is REF and capture.ty.head:
            self.graph.held[outer(holder)] |= self._new_loan(loan)
        if properties.part_with_mutable_reference(lending.referent(capture.ty)):
            self.graph.held[inner(holder)] |= self._new_loan(loan)

    def _lend_from_caller(self, parameter: Local, holder: int, shown: Ty) -> None:
        ty, held = parameter.ty, self.graph.held
        loan = partial(Loan, Place(parameter), span=parameter.span, is_parameter=True)
        if ty.kind is REF:
            may_keep = lending.shows_reference(lending.referent(shown))
            held[outer(holder)] |= self._new_loan(loan(mutable=ty.head, may_keep=may_keep))
        if lending.keeps_inside(ty):
            held[inner(holder)] |= self._new_loan(loan(mutable=True, may_keep=True, is_nested=True))
        if properties.part_that_keeps(self._actual(ty)):
            self._stored = self._new_holder() if self._stored is None else self._stored
            self.graph.flows_to[inner(holder)].append(inner(self._stored))

    @abstractmethod
    def value(self, expr: Expr) -> Value: ...

    # Blocks, scopes and holders

    def _new_block(self, *predecessors: int) -> int:
        self.graph.blocks.append([])
        self.graph.successors.append([])
        for predecessor in predecessors:
            self.graph.successors[predecessor].append(len(self.graph.blocks) - 1)
        return len(self.graph.blocks) - 1

    def _continue_in(self, block: int) -> None:
        self._block, self._events = block, self.graph.blocks[block]

    def _jump(self, target: int) -> None:
        self.graph.successors[self._block].append(target)
        self._continue_in(self._new_block())

    def _emit(self, action: Action, place: Place | None, span: Span) -> Event:
        event = Event(action, place, span)
        holder = self.graph.holders.get(place.root) if place else None
        if holder is not None and place and action is not Action.END:
            replaces = not place.path and action in _REPLACING
            event.defines, event.uses = (1 << holder, 0) if replaces else (0, 1 << holder)
        self._events.append(event)
        return event

    def _new_holder(self) -> int:
        self.graph.held += 0, 0
        self.graph.flows_to += [], []
        return len(self.graph.held) // 2 - 1

    def _new_loan(self, loan: Loan) -> int:
        self.graph.loans.append(loan)
        return 1 << len(self.graph.loans) - 1

    def _declare(self, local: Local) -> Value:
        self._scopes[-1].append(local)
        if self._may_borrow(local.ty) and local not in self.graph.holders:
            self.graph.holders[local] = self._new_holder()
            self._has_borrowing_destructor |= lending.is_read_when_dropped(local.ty)
        return self.graph.holders.get(local)

    def _leave_for(self, target: int, depth: int) -> None:
        """Jumps out of scopes. All jumps to one target share the blocks that end each local."""
        for level in reversed(range(depth, len(self._scopes))):
            scope = self._scopes[level]
            for index in reversed(range(len(scope))):
                key = target, level, index, scope[index]
                if key in self._exits:
                    self._jump(self._exits[key])
                    return
                self._exits[key] = self._new_block(self._block)
                self._continue_in(self._exits[key])
                self._end(scope[index])
        self._jump(target)

    def _end(self, local: Local) -> None:
        if local in self.graph.holders and lending.is_read_when_dropped(local.ty):
            self._drop(local, local.span)
        self._emit(Action.END, Place(local), local.span)

    def _drop(self, local: Local, span: Span) -> None:
        self._need([self.graph.holders[local]], span)
        self.graph.drops[self._events[-1]] = local

    def _close_scope(self) -> None:
        for local in reversed(self._scopes.pop()):
            if local.ty.kind is not types.INT or local in self._lent:
                self._end(local)

    def _need(self, values: Sequence[Value], span: Span, defines: Value = None) -> None:
        uses = sum({1 << value for value in values if value is not None})
        if uses or defines is not None:
            defined = 0 if defines is None else 1 << defines
            self._events.append(Event(Action.NOTHING, None, span, uses=uses, defines=defined))

    def _copy_loans(self, source: Value, target: Value) -> None:
        if source is not None and target is not None:
            self.graph.flows_to[outer(source)].append(outer(target))
            self.graph.flows_to[inner(source)].append(inner(target))

    def _deliver(self, value: Value, result: Value, span: Span) -> None:
        self._copy_loans(value, result)
        self._need([value], span, result)

    def _holder_for(self, ty: Ty) -> Value:
        return self._new_holder() if self._may_borrow(ty) else None

    def _combine(self, expr: Expr, values: list[Value], sets: list[int] | None = None) -> Value:
        """The value of an operation, which may keep any of the given sets of loans."""
        present = [value for value in values if value is not None]
        result = self._holder_for(expr.ty) if present else None
        if result is not None:
            for each in all_sets(present) if sets is None else sets:
                self.graph.flows_to[each].append(inner(result))
                if expr.ty.kind is REF:
                    self.graph.flows_to[each].append(outer(result))
        if present:
            self._need(present, expr.span, result)
        return result

    # Places

    def _place(self, expr: Expr) -> Place:
        if isinstance(expr, nodes.Use):
            return Place(expr.local)
        if isinstance(expr, nodes.Field):
            return self._place(expr.target).step(expr.index)
        if isinstance(expr, nodes.Deref):
            return self._place(expr.target).step(step_through(expr.target.ty))
        if isinstance(expr, nodes.Elements):
            return self._place(expr.target)
        if isinstance(expr, nodes.Index):
            whole = self._place(expr.target)
            self._last_index = self.value(expr.index)
            self._need([self._last_index], expr.span)
            return whole.step(Step.ELEMENT)
        if isinstance(expr, nodes.ConstUse):
            constant = Local(expr.const.name, expr.const.span, ty=expr.ty)
            return Place(constant, (Step.SHARED,))
        temporary = Local("this temporary value", expr.span, mutable=True, ty=expr.ty)
        self._initialise(temporary, self.value(expr))
        return Place(temporary)

    def _initialise(self, local: Local, value: Value) -> None:
        self._copy_loans(value, self._declare(local))
        event = self._emit(Action.INITIALISE, Place(local), local.span)
        if value is not None:
            event.uses |= 1 << value

    def _loaded(self, place: Place, ty: Ty, event: Event) -> Value:
        root = self.graph.holders.get(place.root)
        if root is None or not self._may_borrow(ty):
            return None
        value = self._new_holder()
        event.defines |= 1 << value
        if not place.path:
            self._copy_loans(root, value)
        else:
            self.graph.flows_to[inner(root)].append(inner(value))
            if ty.kind is REF:
                self.graph.flows_to[inner(root)].append(outer(value))
        return value

    def _read(self, expr: Expr) -> Value:
        return self._read_place(expr, moving=moves.moves(expr))

    def _read_place(self, expr: Expr, *, moving: bool) -> Value:
        place = self._place(expr)
        event = self._emit(Action.READ, place, expr.span)
        if moving:
            self._make_move(event, expr.ty, moves.source_of(expr))
        elif expr.ty.args or expr.ty.kind in (types.ADT, types.DYN, types.PARAM):
            self._duplicate(event, expr.ty, moves.source_of(expr))
        return self._loaded(place, expr.ty, event)

    def _make_move(self, event: Event, ty: Ty, source: Source) -> None:
        assert event.place
        if source is Source.OWNED:
            event.action = Action.MOVE
            self._note_use(event.place.root, moves_it=True)
        elif source is Source.BORROWED:
            message = f"cannot move `{ty}` out of something that is only borrowed"
            help = "borrow it with `&`, or duplicate it with `.clone()`"
            self.report.error(Code.MOVE_OUT_OF_REF, event.span, message, help=help)
        else:
            self._duplicate(event, ty, source)

    def _note_use(self, local: Local, *, moves_it: bool) -> None:
        local.consumed |= moves_it
        local.copied |= not moves_it

    def _duplicate(self, event: Event, ty: Ty, source: Source) -> None:
        if ty.generic and source is Source.OWNED and event.place and not properties.is_copy(ty):
            self._note_use(event.place.root, moves_it=False)
        if part := properties.part_against_sharing(ty):
            message = f"cannot take this by value: it stays in its place, and `{part}` has no copy"
            self.report.error(Code.MOVE_OUT_OF_REF, event.span, message, help="borrow it with `&`")

    def _borrow_place(
        self, place: Place, span: Span, *, mutable: bool, implicit: bool = True
    ) -> int:
        event = self._emit(Action.BORROW_MUT if mutable else Action.BORROW, place, span)
        event.implicit = implicit
        value, flows = self._new_holder(), self.graph.flows_to
        event.defines |= 1 << value
        if Step.SHARED not in place.path and Step.RAW not in place.path:
            event.loan = self._new_loan(Loan(place, mutable, event.span))
            self.graph.held[outer(value)] |= event.loan
            self._lent.add(place.root)
        root = self.graph.holders.get(place.root)
        if root is not None:
            flows[inner(root)].append(inner(value))
            if place.path[:1] in _THROUGH_REFERENCE and Step.SHARED not in place.path[1:]:
                flows[outer(root)].append(outer(value))
            elif not place.path:
                flows[outer(root)].append(inner(value))
            if Step.SHARED in place.path[1:] or Step.MUTABLE in place.path[1:]:
                flows[inner(root)].append(outer(value))
        return value

    # What an instance of a generic body sees differently

    def _actual(self, ty: Ty) -> Ty:
        return ty

    def _may_borrow(self, ty: Ty) -> bool:
        return may_borrow(ty)


def all_sets(values: list[int]) -> list[int]:
    return [each for value in values for each in (outer(value), inner(value))]


def step_through(ty: Ty) -> Step:
    if ty.kind is REF:
        return Step.MUTABLE if ty.head else Step.SHARED
    return Step.RAW if ty.kind is types.POINTER else Step.BOX


_REPLACING = (Action.ASSIGN, Action.INITIALISE, Action.DECLARE)
_THROUGH_REFERENCE = ((Step.SHARED,), (Step.MUTABLE,))
