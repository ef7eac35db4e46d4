"""Blocks, branches, patterns and loops."""

from collections.abc import Callable
from functools import partial
from itertools import product

from mighty.analysis import moves
from mighty.analysis.moves import Binding, Source
from mighty.diagnostics.source import Span
from mighty.hir import nodes as hir
from mighty.hir import types
from mighty.hir.items import is_enum
from mighty.sir import fusion, glue
from mighty.sir import nodes as sir
from mighty.sir.builder import (
    FALSE,
    NOTHING,
    TRUE,
    DivergesError,
    borrow,
    calls_anything,
    combine,
    compare,
    deref,
    element,
    elements,
    has_variant,
    read,
    take,
)
from mighty.sir.lower_places import place_of, reference_to, subslice
from mighty.sir.lowering import LoopTarget, Lowering, Sink, lowers_control
from mighty.typeck.properties import may_borrow

# Lowers a test, and returns it with what lowers the branch that it guards.
_Rung = Callable[[], tuple[sir.Expr, Callable[[], object]]]
_ENDINGS = (sir.Return, sir.Break, sir.Continue, sir.Unreachable)


@lowers_control(hir.Block, hir.Arena)
def _block(lowering: Lowering, block: hir.Block, sink: Sink) -> None:
    def write() -> None:
        is_fused = block.is_for and fusion.loop(lowering, block)
        for statement in () if is_fused else block.statements:
            if isinstance(statement, hir.Let):
                if lowering.instances.escapes.is_lent_by(statement, block):
                    lowering.lent_closures.add(statement.value)
                _let(lowering, statement)
            else:
                lowering.scoped(partial(lowering.deliver, statement, lowering.discard))
        if block.tail:
            lowering.deliver(block.tail, sink)
        else:
            sink(NOTHING)

    lowering.scoped(write)


def _let(lowering: Lowering, let: hir.Let) -> None:
    pattern, value = let.pattern, let.value
    if value and not moves.is_plain_binding(pattern):
        if isinstance(pattern, hir.Wildcard) and not hir.is_place(value):
            lowering.scoped(partial(lowering.deliver, value, lowering.discard))
        else:
            _bind(lowering, pattern, _subject(lowering, value, [pattern]), moves.source_of(value))
        return
    assert isinstance(pattern, hir.Bind)
    local = sir.Local(lowering.ty(pattern.local.ty), pattern.local.name)
    viewed = moves.viewed_place(let, local.ty)
    try:
        if viewed:
            local.borrowed = True
            lowering.out.append(sir.Assign(local, _aliased(read(place_of(lowering, viewed)))))
        elif value and may_borrow(pattern.local.ty):
            lowering.deliver(value, lowering.assigning(local))
        elif value:
            lowering.scoped(partial(lowering.deliver, value, lowering.assigning(local)))
    finally:
        lowering.function.locals.append(local)  # after those in its value, to be dropped first
    lowering.places[pattern.local] = lowering.own(local)


def _aliased(value: sir.Expr) -> sir.Expr:
    if isinstance(value, sir.Read) and value.mode is sir.Mode.CLONE:
        value.mode = sir.Mode.ALIAS
    return value


def _subject(lowering: Lowering, expr: hir.Expr, patterns: list[hir.Pattern]) -> sir.Place:
    bindings = [each for p in patterns for each in hir.walk(p) if isinstance(each, hir.Bind)]
    mutable = any(binding.reference for binding in bindings) and expr.ty.kind is not types.REF
    place = place_of(lowering, expr, mutable=mutable, pinned=True)
    if calls_anything(place):
        return deref(read(lowering.store(borrow(place, mutable=mutable))))
    return place


def _parts(
    lowering: Lowering, pattern: hir.Pattern, place: sir.Place
) -> list[tuple[hir.Pattern, sir.Place]]:
    if isinstance(pattern, hir.Through):
        is_box = place.ty.kind is not types.REF
        return [
            (pattern.inner, sir.Unbox(place.ty.args[0], place) if is_box else deref(read(place)))
        ]
    if isinstance(pattern, hir.Bind) and pattern.inner:
        return [(pattern.inner, place)]
    if isinstance(pattern, hir.Sequence):
        return _sequence_parts(lowering, pattern, _as_slice(place))
    if not isinstance(pattern, hir.Destructure):
        return []
    if place.ty.kind is types.ARRAY:
        indices = [sir.Const(types.USIZE, index) for index in range(len(pattern.fields))]
        items = [element(elements(place), index, pattern.span) for index in indices]
    else:
        items = [lowering.field(place, i, pattern.variant) for i in range(len(pattern.fields))]
    return list(zip(pattern.fields, items, strict=True))


def _sequence_parts(
    lowering: Lowering, pattern: hir.Sequence, whole: sir.Place
) -> list[tuple[hir.Pattern, sir.Place]]:
    span = pattern.span

    def from_end(count: int) -> sir.Expr:
        return lowering.arithmetic("-", _length(lowering, whole, span), _size(count), span)

    parts = [(each, element(whole, _size(at), span)) for at, each in enumerate(pattern.first)]
    for at, each in enumerate(reversed(pattern.last), 1):
        parts.append((each, element(whole, from_end(at), span)))
    if isinstance(pattern.rest, hir.Bind):
        ends = [_size(len(pattern.first)), from_end(len(pattern.last)), sir.Const(types.U8, 1)]
        bounds = lowering.call_core("bounds_of", [], ends, span)
        rest = subslice(lowering, whole, bounds, span, mutable=bool(pattern.rest.reference))
        parts.append((pattern.rest, rest))
    return parts


def _as_slice(place: sir.Place) -> sir.Place:
    return place if place.ty.kind is types.SLICE else elements(place)


def _size(count: int) -> sir.Expr:
    return sir.Const(types.USIZE, count)


def _length(lowering: Lowering, whole: sir.Place, span: Span) -> sir.Expr:
    return lowering.call_core("length", whole.ty.args, [borrow(whole)], span)


def _tests(lowering: Lowering, pattern: hir.Pattern, place: sir.Place) -> list[sir.Expr]:
    """All of these hold if the pattern matches. Each may rely on those before it."""
    if isinstance(pattern, hir.AnyOf):
        options = [combine("&&", _tests(lowering, each, place)) for each in pattern.options]
        return [combine("||", options)]
    if isinstance(pattern, hir.Equals):
        value = lowering.value(pattern.value)
        if glue.compares_directly(place.ty):
            return [compare("==", read(place), value)]
        return [glue.equal(lowering, borrow(place), lowering.lend(value), pattern.span)]
    if isinstance(pattern, hir.Between):
        return [
            glue.is_in_order(
                lowering, symbol, borrow(place), lowering.lend(lowering.value(end)), end.span
            )
            for symbol, end in (
                (">=", pattern.low),
                ("<=" if pattern.inclusive else "<", pattern.high),
            )
        ]
    is_variant = isinstance(pattern, hir.Destructure) and is_enum(place.ty)
    tests = [has_variant(place, pattern.variant)] if is_variant else []  # type: ignore[attr-defined]
    if isinstance(pattern, hir.Sequence):
        length = _length(lowering, _as_slice(place), pattern.span)
        count = _size(len(pattern.first) + len(pattern.last))
        tests.append(compare(">=" if pattern.rest else "==", length, count))
    return tests + [
        t for part, at in _parts(lowering, pattern, place) for t in _tests(lowering, part, at)
    ]


def _bind(lowering: Lowering, pattern: hir.Pattern, place: sir.Place, source: Source) -> None:
    for each in hir.walk(pattern):
        if isinstance(each, hir.Bind):
            lowering.places.pop(each.local, None)
            lowering.references.pop(each.local, None)
    for each in hir.walk(pattern):
        if isinstance(each, hir.Bind) and each.local not in lowering.places:
            local = lowering.local(lowering.ty(each.local.ty), each.local.name)
            local.borrowed = (
                each.reference is None and moves.binding_of(each, source, local.ty) is Binding.ALIAS
            )
            lowering.places[each.local] = lowering.own(local)
    _fill(lowering, pattern, place, source)


def _fill(lowering: Lowering, pattern: hir.Pattern, place: sir.Place, source: Source) -> None:
    if isinstance(pattern, hir.AnyOf):
        branches = [
            (
                combine("&&", _tests(lowering, option, place)),
                lowering.block(partial(_fill, lowering, option, place, source)),
            )
            for option in pattern.options
        ]
        if branches[0][1]:
            lowering.out.append(sir.If(branches[:-1], branches[-1][1]))
    elif isinstance(pattern, hir.Bind):
        local = lowering.places[pattern.local]
        assert isinstance(local, sir.Local)
        if pattern.reference is not None:
            value = reference_to(lowering, place, mutable=pattern.reference)
        else:
            value = (
                take(place)
                if moves.binding_of(pattern, source, local.ty) is Binding.MOVE
                else read(place)
            )
        lowering.out.append(sir.Assign(local, _aliased(value) if local.borrowed else value))
    for part, at in _parts(lowering, pattern, place):
        _fill(lowering, part, at, moves.source_within(pattern, source))


def _bind_in_place(lowering: Lowering, pattern: hir.Pattern, place: sir.Place) -> None:
    """For a guard, which may yet fail: each name stands for its part of the subject."""
    if isinstance(pattern, hir.Bind) and pattern.reference is None:
        lowering.places[pattern.local] = place
    elif isinstance(pattern, hir.Bind):
        lowering.places.pop(pattern.local, None)
        lowering.references[pattern.local] = reference_to(
            lowering, place, mutable=bool(pattern.reference)
        )
    for part, at in _parts(lowering, pattern, place):
        _bind_in_place(lowering, part, at)


def _alternatives(pattern: hir.Pattern) -> list[hir.Pattern]:
    """The same pattern without any `|` that binds, so that each name has one place."""
    if not any(isinstance(each, hir.Bind) for each in hir.walk(pattern)):
        return [pattern]
    if isinstance(pattern, hir.AnyOf):
        return [each for option in pattern.options for each in _alternatives(option)]
    span, ty = pattern.span, pattern.ty
    if isinstance(pattern, hir.Through):
        return [hir.Through(span, each, ty=ty) for each in _alternatives(pattern.inner)]
    if isinstance(pattern, hir.Bind) and pattern.inner:
        local, reference = pattern.local, pattern.reference
        return [hir.Bind(span, local, reference, p, ty=ty) for p in _alternatives(pattern.inner)]
    if isinstance(pattern, hir.Destructure):
        rows = product(*map(_alternatives, pattern.fields))
        return [hir.Destructure(span, pattern.variant, list(row), ty=ty) for row in rows]
    if isinstance(pattern, hir.Sequence):
        rows, at = product(*map(_alternatives, pattern.first + pattern.last)), len(pattern.first)
        return [hir.Sequence(span, [*row[:at]], pattern.rest, [*row[at:]], ty=ty) for row in rows]
    return [pattern]


def _ladder(lowering: Lowering, rungs: list[_Rung], otherwise: Callable[[], object]) -> None:
    """An `if` ladder, however long, as statements that nest no deeper than two.

    A test that needs statements starts a new `If`, which runs only while no branch was taken.
    """
    segments: list[tuple[list[sir.Statement], sir.If]] = []
    for rung in rungs:
        found: list[tuple[sir.Expr, Callable[[], object]]] = []
        prelude = lowering.block(lambda: found.append(rung()), scoped=False)  # noqa: B023
        if prelude or not segments:
            segments.append((prelude, sir.If([], [])))
        if not found:
            otherwise = partial(lowering.diverge, sir.Unreachable())
            break
        test, write = found[0]
        if test is TRUE:
            otherwise = write
            break
        if test is not FALSE:
            segments[-1][1].branches.append((test, lowering.block(write)))
    segments = segments or [([], sir.If([], []))]
    segments[-1][1].otherwise = lowering.block(otherwise)
    ends = [block for _, each in segments for _, block in each.branches] + [
        segments[-1][1].otherwise
    ]
    diverges = all(block and isinstance(block[-1], _ENDINGS) for block in ends)
    undecided = lowering.store(TRUE, "undecided") if len(segments) > 1 else None
    for index, (prelude, statement) in enumerate(segments):
        if undecided and index < len(segments) - 1:
            for _, block in statement.branches:
                block.insert(0, sir.Assign(undecided, FALSE))
        whole = [*prelude, statement] if statement.branches else [*prelude, *statement.otherwise]
        lowering.out += [sir.If([(read(undecided), whole)], [])] if undecided and index else whole
    if diverges:
        lowering.diverge(sir.Unreachable())


@lowers_control(hir.If)
def _if(lowering: Lowering, node: hir.If, sink: Sink) -> None:
    def rung(test: hir.Expr, body: hir.Expr) -> tuple[sir.Expr, Callable[[], object]]:
        if not isinstance(test, hir.Matches):
            return lowering.value(test), partial(lowering.deliver, body, sink)
        place = _subject(lowering, test.subject, [test.pattern])
        arm = hir.Arm(test.span, test.pattern, None, body)
        return _arm(lowering, arm, place, moves.source_of(test.subject), sink)

    otherwise = node.otherwise or hir.Tuple(node.span, [], ty=types.UNIT)
    rungs: list[_Rung] = [partial(rung, test, body) for test, body in node.branches]
    _ladder(lowering, rungs, partial(lowering.deliver, otherwise, sink))


def _arm(
    lowering: Lowering,
    arm: hir.Arm,
    place: sir.Place,
    source: Source,
    sink: Sink,
    *,
    is_last: bool = False,
) -> tuple[sir.Expr, Callable[[], object]]:
    def write() -> None:
        _bind(lowering, arm.pattern, place, source)
        lowering.deliver(arm.body, sink)

    test = TRUE if is_last else combine("&&", _tests(lowering, arm.pattern, place))
    if arm.guard:
        _bind_in_place(lowering, arm.pattern, place)
        test = lowering.short_circuit("&&", test, arm.guard)
    return test, write


@lowers_control(hir.Match)
def _match(lowering: Lowering, node: hir.Match, sink: Sink) -> None:
    place = _subject(lowering, node.subject, [arm.pattern for arm in node.arms])
    source = moves.source_of(node.subject)
    arms = [
        hir.Arm(arm.span, pattern, arm.guard, arm.body)
        for arm in node.arms
        for pattern in (_alternatives(arm.pattern) if arm.guard else [arm.pattern])
    ]
    # The match is exhaustive, so its last arm needs no test.
    rungs: list[_Rung] = [
        partial(_arm, lowering, arm, place, source, sink, is_last=arm is arms[-1] and not arm.guard)
        for arm in arms
    ]
    _ladder(lowering, rungs, partial(lowering.diverge, sir.Unreachable()))


@lowers_control(hir.Loop)
def _loop(lowering: Lowering, node: hir.Loop, sink: Sink) -> None:
    ty = lowering.ty(node.ty)
    result = None if ty in (types.UNIT, types.NEVER) else lowering.own(lowering.local(ty))
    target = LoopTarget(
        len(lowering.scopes), lowering.assigning(result) if result else lowering.discard
    )
    lowering.out.append(sir.Loop(_loop_body(lowering, node.body, target), node.span))
    if not target.is_left:
        lowering.diverge(sir.Unreachable())
    sink(take(result) if result else NOTHING)


def _loop_body(lowering: Lowering, body: hir.Expr, target: LoopTarget) -> list[sir.Statement]:
    lowering.loops.append(target)
    written = lowering.branch(body, lowering.discard)
    lowering.loops.pop()
    return target.exits.around(lowering, written)


@lowers_control(hir.Count)
def _count(lowering: Lowering, node: hir.Count, sink: Sink) -> None:
    low, high = lowering.values([node.low, node.high])
    counter = lowering.places[node.counter] = lowering.local(low.ty, node.counter.name)
    body = _loop_body(lowering, node.body, LoopTarget(len(lowering.scopes), lowering.discard))
    lowering.out.append(sir.Count(counter, low, high, node.inclusive, body, node.span))
    sink(NOTHING)


@lowers_control(hir.Break, hir.Continue)
def _break(lowering: Lowering, node: hir.Break | hir.Continue, _: Sink) -> None:
    target = lowering.loops[-1]
    if isinstance(node, hir.Break):
        if node.value:
            lowering.deliver(node.value, target.sink)
        target.is_left = True
    target.exits.drop_scopes(lowering, target.depth)
    lowering.diverge(sir.Break() if isinstance(node, hir.Break) else sir.Continue())


@lowers_control(hir.Return)
def _return(lowering: Lowering, node: hir.Return, _: Sink) -> None:
    lowering.deliver(node.value, lowering.give_back)
    raise DivergesError
