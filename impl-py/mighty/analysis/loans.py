"""Conflicts with loans, and loans that outlive what they borrow.

A loan is in force wherever it can reach through points at which one of its holders is still
needed. Which loans a holder has is not sensitive to flow, so the check errs towards refusing.
"""

import functools

from mighty.analysis.dataflow import bits, lowest_bit, solve
from mighty.analysis.events import Action, Event, Graph, Loan, Place, PlaceIndex, Step, inner, outer
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report
from mighty.diagnostics.source import Span


def check_loans(report: Report, graph: Graph) -> None:
    if graph.loans:
        _Loans(report, graph).check()


class _Loans:
    def __init__(self, report: Report, graph: Graph) -> None:
        self.report = report
        self.graph = graph
        self.lent = PlaceIndex()
        self.mutable = 0
        for index, loan in enumerate(graph.loans):
            self.mutable |= loan.mutable << index
            if not loan.is_parameter:
                self.lent.add(loan.place, 1 << index)
        self.reported = 0
        self.conflicts: set[Span] = set()

    def check(self) -> None:
        graph = self.graph
        self._propagate()
        for held, may_lend, span in graph.escapes:
            self._check_escape(graph.held[held], span, may_lend=may_lend)
        for held, through, span in graph.stores:
            for bit in bits(graph.held[through]):
                target = graph.loans[bit]
                if target.is_parameter and target.mutable:
                    self._check_escape(graph.held[held], span, may_lend=target.may_keep)
                    if graph.held[held] >> bit & 1 and not target.is_nested:
                        self._report_self_reference(target, span)
        if graph.drops:
            self._skip_drops_of_moved_locals()
        self.needed_after = self._needed_loans()
        for block, state in enumerate(solve(graph.successors, self._run)):
            self._run(block, state, checking=True)

    def _skip_drops_of_moved_locals(self) -> None:
        graph = self.graph
        bit_of = {local: 1 << graph.holders[local] for local in graph.drops.values()}

        def run(block: int, filled: int, *, skipping: bool = False) -> int:
            filled |= sum(bit_of.values()) if block == 0 else 0
            for event in graph.blocks[block]:
                if skipping and event in graph.drops and not filled & bit_of[graph.drops[event]]:
                    event.uses = 0
                elif event.place and not event.place.path and event.place.root in bit_of:
                    if event.action in (Action.ASSIGN, Action.INITIALISE):
                        filled |= bit_of[event.place.root]
                    elif event.action in (Action.MOVE, Action.DECLARE):
                        filled &= ~bit_of[event.place.root]
            return filled

        for block, filled in enumerate(solve(graph.successors, run)):
            run(block, filled, skipping=True)

    def _report_self_reference(self, loan: Loan, span: Span) -> None:
        if not self.report.failed:
            message = f"this could make {loan.place.described} refer to itself, and it may be moved"
            help = "keep an index or a copy instead"
            self.report.error(Code.BORROW_OUTLIVES_OWNER, span, message, help=help)

    def _loans(self, mask: int) -> list[Loan]:
        return [self.graph.loans[bit] for bit in bits(mask)]

    def _propagate(self) -> None:
        graph = self.graph
        stored: set[tuple[int, int]] = set()
        known = -1
        # Each round may show more places that a store can reach.
        while known < len(stored):
            known, seeds = len(stored), graph.held
            graph.held = _spread(graph.flows_to, seeds, ~graph.aliases)
            for source, through, _ in graph.stores:
                for loan in self._loans(graph.held[through] & self.mutable):
                    owner = graph.holders.get(loan.place.root)
                    if owner is not None and (source, owner) not in stored:
                        stored.add((source, owner))
                        graph.flows_to[source].append(inner(owner))

    def _check_escape(self, loans: int, span: Span, *, may_lend: bool) -> None:
        for bit in bits(loans & ~self.reported):
            loan = self.graph.loans[bit]
            may_leave = (may_lend or loan.is_nested) and not loan.is_captured
            if may_leave if loan.is_parameter else loan.place.is_indirect:
                continue
            self.reported |= 1 << bit
            message = f"this would outlive {loan.place.described}, which it borrows"
            if loan.is_captured:
                message = (
                    f"a borrow through the captured {loan.place.described} cannot leave a call"
                )
            help = "hand over the value itself, or a `.clone()` of it"
            label = (loan.span, "borrowed here")
            self.report.error(Code.BORROW_OUTLIVES_OWNER, span, message, label, help=help)

    def _needed_loans(self) -> list[list[int]]:
        """For each event, the loans of the holders that are needed after it."""
        graph = self.graph
        predecessors: list[list[int]] = [[] for _ in graph.blocks]
        for block, targets in enumerate(graph.successors):
            for target in targets:
                predecessors[target].append(block)

        def backwards(block: int, live: int, seen: list[int] | None = None) -> int:
            for event in reversed(graph.blocks[block]):
                if seen is not None:
                    seen.append(loans_of(live) if live else 0)
                if event.uses or event.defines:
                    live = live & ~event.defines | event.uses
            return live

        @functools.cache
        def loans_of(live: int, first: int = 0, count: int = len(graph.held) // 2) -> int:
            """By halves, so that sets which differ in one holder share most of the work."""
            if live & (live - 1) == 0:
                holder = first + live.bit_length() - 1
                return live and graph.held[outer(holder)] | graph.held[inner(holder)]
            half = count // 2
            low = loans_of(live & ((1 << half) - 1), first, half)
            return low | loans_of(live >> half, first + half, count - half)

        needed: list[list[int]] = [[] for _ in graph.blocks]
        for block, live in enumerate(solve(predecessors, backwards)):
            backwards(block, live, needed[block])
            needed[block].reverse()
        return needed

    def _run(self, block: int, active: int, *, checking: bool = False) -> int:
        for event, needed in zip(self.graph.blocks[block], self.needed_after[block], strict=True):
            active &= needed
            if active and event.place and (met := active & self.lent.overlapping(event.place)):
                if event.action in (Action.READ, Action.BORROW):
                    met &= self.mutable
                elif event.action in (Action.ASSIGN, Action.INITIALISE, Action.END):
                    active &= ~self._behind(event.place, met)
                    met &= active
                if checking and met:
                    self._report_conflict(event, event.place, lowest_bit(met))
            active |= event.loan
        return active

    def _behind(self, place: Place, loans: int) -> int:
        """Replacing a reference, or ending it, leaves what it pointed to as it was."""
        return sum(
            1 << bit
            for bit in bits(loans & self.lent.inside(place))
            if Step.MUTABLE in self.graph.loans[bit].place.path[len(place.path) :]
        )

    def _report_conflict(self, event: Event, place: Place, bit: int) -> None:
        loan, action = self.graph.loans[bit], event.action
        name, state = place.described, "mutably borrowed" if loan.mutable else "borrowed"
        if action in (Action.READ, Action.BORROW):
            code, message = Code.SHARED_BORROW_WHILE_MUT, f"{name} is read while it is {state}"
        elif action is Action.MOVE:
            is_part = len(loan.place.path) > len(place.path)
            code = Code.MOVE_OUT_OF_BORROW if is_part else Code.CANNOT_MOVE_BORROWED
            message = f"{name} is moved while {'a part of it' if is_part else 'it'} is {state}"
        elif action in (Action.BORROW_MUT, Action.ASSIGN):
            code = Code.TWO_MUT_BORROWS if loan.mutable else Code.MUT_BORROW_WHILE_SHARED
            message = f"{name} is changed or mutably borrowed while it is {state}"
        else:
            if not self.reported >> bit & 1:
                message = f"this borrow is still needed after {name} is gone"
                label = (place.root.span, "it lives only to the end of this scope")
                self.report.error(Code.BORROW_OUTLIVES_OWNER, loan.span, message, label)
            return
        if event.span not in self.conflicts:
            self.conflicts.add(event.span)
            label = (loan.span, "borrowed here, and needed later")
            self.report.error(code, event.span, message, label)


def _spread(flows_to: list[list[int]], seeds: list[int], passed: int) -> list[int]:
    received = solve(flows_to, lambda each, loans: (loans | seeds[each]) & passed)
    return [own | more for own, more in zip(seeds, received, strict=True)]
