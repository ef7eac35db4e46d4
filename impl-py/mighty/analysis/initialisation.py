"""Whether each place has a value where it is used, and may be changed where it is."""

from mighty.analysis.dataflow import lowest_bit, solve
from mighty.analysis.events import Action, Event, Graph, Place, PlaceIndex, Step
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Fix, Report, around
from mighty.hir.nodes import Local
from mighty.typeck.properties import can_duplicate

_STARTS_AFRESH = (Action.INITIALISE, Action.DECLARE, Action.END)


def check_moves(report: Report, graph: Graph) -> None:
    """A fact is an event that may have left a place empty, or filled a bare `let`."""
    facts: list[Event] = []
    bit_of: dict[Event, int] = {}
    emptied, filled = PlaceIndex(), PlaceIndex()
    roots: set[Local] = set()
    for event in (event for block in graph.blocks for event in block):
        action, place = event.action, event.place
        if place is None or action is Action.READ:
            continue
        is_first_value = action is Action.ASSIGN and place.root in graph.declared_bare
        is_first_value = is_first_value and not (place.path or place.root.mutable)
        if is_first_value or action in (Action.MOVE, Action.DECLARE):
            bit_of[event] = 1 << len(facts)
            (filled if is_first_value else emptied).add(place, bit_of[event])
            roots.add(place.root)
            facts.append(event)
        elif action in (Action.ASSIGN, Action.BORROW_MUT):
            _check_mutability(report, event, place)

    misuses: dict[int, list[tuple[Event, Place]]] = {}

    def run(block: int, state: int, *, checking: bool = False) -> int:
        for event in graph.blocks[block]:
            place, action = event.place, event.action
            if place is None or place.root not in roots:
                continue
            if action is Action.ASSIGN and checking and state & filled.inside(place):
                _check_mutability(report, event, place)
            if action is Action.ASSIGN or action in _STARTS_AFRESH:
                state &= ~(emptied.inside(place) | filled.inside(place))
            if checking and action not in _STARTS_AFRESH:
                if empty := state & emptied.overlapping(place):
                    misuses.setdefault(lowest_bit(empty), []).append((event, place))
            state |= bit_of.get(event, 0)
        return state

    if facts:
        for block, state in enumerate(solve(graph.successors, run)):
            run(block, state, checking=True)
    # One move is one mistake, however often the place is used afterwards.
    for bit, uses in misuses.items():
        _report_emptiness(report, *min(uses, key=lambda use: use[0].span), facts[bit])


def _check_mutability(report: Report, event: Event, place: Place) -> None:
    root, path = place
    indirections = [step for step in path if step in (Step.SHARED, Step.MUTABLE, Step.RAW)]
    if indirections[-1:] == [Step.RAW] or (
        Step.SHARED not in path and (indirections or root.mutable)
    ):
        return
    is_assignment = event.action is Action.ASSIGN
    code = (
        Code.ASSIGN_TO_IMMUT_LOCAL if is_assignment or root.kept else Code.MUT_BORROW_OF_IMMUT_LOCAL
    )
    if Step.SHARED in path:
        reason, help = "it is a constant or behind a `&` reference", None
    elif root.kept:
        reason, help = "this code has only a copy of it", "return the new value instead"
    else:
        reason, help = "it is not declared `mut`", f"write `mut {root.name}` where it is declared"
        if report.sources.text(root.span) == root.name:
            help = Fix(help, "add_mutability", around(root.span, "mut "), confidence=0.95)
    message = f"cannot {'assign to' if is_assignment else 'change'} {place.described}: {reason}"
    report.error(code, event.span, message, (root.span, "declared here"), help=help)


def _report_emptiness(report: Report, event: Event, place: Place, fact: Event) -> None:
    if fact.action is Action.DECLARE:
        message = f"{place.described} may not have a value yet"
        report.error(Code.USE_OF_UNINITIALIZED, event.span, message, (fact.span, "declared here"))
        return
    borrows = event.action in (Action.BORROW, Action.BORROW_MUT)
    help = "pass a reference, or a duplicate made with `.clone()`, where it is moved"
    assert fact.place
    if report.sources.text(fact.span) == fact.place.root.name and can_duplicate(fact.place.root.ty):
        help = Fix(help, "add_clone", around(fact.span, "", ".clone()"), confidence=0.7)
    is_looped = fact.span >= event.span
    report.error(
        Code.BORROW_AFTER_MOVE if borrows and not event.implicit else Code.USE_AFTER_MOVE,
        event.span,
        f"{place.described} is used after it was moved",
        (fact.span, "moved here, in an earlier turn of the loop" if is_looped else "moved here"),
        help=help,
    )
