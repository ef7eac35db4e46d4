"""Runs a chain such as `v.iter().map(f).filter(g).sum()` as one loop, with no vectors between.

The steps are ordinary library functions, lowered in place. One that is marked

- `#[gives]` starts with `let mut out = ...`, ends with `out`, and has one `out.push(x)`, which ends
  a turn of its only loop. The push becomes the next step's turn. It may instead just call another.
- `#[visits]` reads `self` in one `for`, which becomes the loop of the step before. It has no
  `return`, and asks for `self.len()` only to guess at a capacity.
- `#[same_elements]` is left out.

A step that stands alone gives way to its twin, if it has one named `whole_` and its name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mighty.analysis import moves
from mighty.hir import items, types
from mighty.hir import nodes as hir
from mighty.hir.signatures import signature_of
from mighty.records import record
from mighty.sir import nodes as sir
from mighty.sir.builder import NOTHING, borrow, deref, elements, read, take
from mighty.sir.lower_places import place_of
from mighty.sir.lowering import Frame, Lowering
from mighty.typeck import properties

MAX_STEPS = 32  # in one loop, since each may nest the next
_STEP_MARKS = frozenset(("gives", "visits"))
_Turn = Callable[[sir.Place], object]


@record
class _Closure:
    """A closure literal whose captures are evaluated, and whose body stands for each call."""

    node: hir.Lambda
    frame: Frame


@record
class _Output:
    turn: _Turn


@record
class _Step:
    """A call whose arguments are evaluated."""

    call: hir.Call
    frame: Frame
    body: hir.Block


def call(lowering: Lowering, node: hir.Call) -> sir.Expr | None:
    """None for an ordinary call."""
    if not node.arguments:
        return None
    match _stand_in(lowering, node.arguments[0]):
        case _Output(turn):
            turn(_settled(lowering, lowering.value(node.arguments[1]), "item"))
            return NOTHING
        case _Step() as source if "visits" not in node.function.attributes:
            return _capacity(lowering, source)
    if "visits" in node.function.attributes and _gains_by_fusing(lowering, node):
        step = _open(lowering, node, is_calm=True, depth=1)
        with _inside(lowering, step):
            return take(lowering.store(lowering.value(step.body)))
    receiver, *others = node.arguments
    plain, function = _without_copies(receiver), _whole_twin(lowering, node.function)
    if plain is not receiver and (properties.may_borrow(node.ty) or any(map(_may_disturb, others))):
        plain = receiver
    if plain is receiver and function is node.function:
        return None
    arguments = [plain, *others]
    return lowering.value(hir.Call(node.span, function, node.type_arguments, arguments, ty=node.ty))


def _whole_twin(lowering: Lowering, step: items.Function) -> items.Function:
    if _STEP_MARKS.isdisjoint(step.attributes):
        return step
    named = lowering.instances.library.methods.get(f"whole_{step.name}", ())
    return next((each for _, each in named if each.owner is step.owner), step)


def call_value(lowering: Lowering, node: hir.CallValue) -> sir.Expr | None:
    closure = _stand_in(lowering, node.callee)
    if not isinstance(closure, _Closure):
        return None
    arguments = lowering.values(node.arguments)
    for parameter, argument in zip(closure.node.parameters, arguments, strict=True):
        hold = Lowering.store if parameter.mutable else _settled
        closure.frame.places[parameter] = hold(lowering, argument, parameter.name)
    with lowering.within(closure.frame):
        return lowering.value(closure.node.body)


def loop(lowering: Lowering, block: hir.Block) -> bool:
    """Lowers a `for` whose elements come from a step, if this is one."""
    hold, count = block.statements
    assert isinstance(hold, hir.Let) and hold.value and isinstance(count, hir.Count)
    assert isinstance(count.body, hir.Block)
    let, body = count.body.statements
    assert isinstance(let, hir.Let) and let.value
    element, frame = let.value, lowering.frame
    source = _stand_in(lowering, hold.value)
    is_steps_own = source is not None
    if not source and isinstance(hold.value, hir.Call) and _can_give(lowering, hold.value, 1):
        source = _open(lowering, hold.value, is_calm=False, depth=1)
    if not isinstance(source, _Step):
        return False

    def turn(item: sir.Place) -> None:
        with lowering.within(frame), _located(lowering, frame.site):
            if not is_steps_own:
                lowering.deliver(_given(lowering, let, element, item, body), lowering.discard)
                return
            if isinstance(let.pattern, hir.Bind) and let.pattern.reference is None:
                lowering.places[let.pattern.local] = item
            elif isinstance(let.pattern, hir.Bind):
                lowering.references[let.pattern.local] = borrow(item)
            lowering.deliver(body, lowering.discard)

    _run(lowering, source, turn)
    return True


def _settled(lowering: Lowering, value: sir.Expr, name: str) -> sir.Place:
    """A step's own number needs no copy, as it does not change before the next turn."""
    if isinstance(value, sir.Read) and value.ty.kind in (types.INT, types.FLOAT):
        place = value.place
        is_followed = isinstance(place, sir.Deref) and isinstance(place.pointer, sir.Read)
        if (sir.root_of(place) if is_followed else place) in lowering.places.values() or any(
            place in sir.operands(reference) for reference in lowering.references.values()
        ):
            return place
    return lowering.store(value, name)


def _given(
    lowering: Lowering, let: hir.Let, element: hir.Expr, item: sir.Place, body: hir.Expr
) -> hir.Expr:
    """A turn of the program's own loop, with `item` where it would have read an element."""
    local = hir.Local("item", element.span, ty=element.ty, kept=True)
    lowering.places[local] = item
    value: hir.Expr = hir.Use(element.span, local, ty=element.ty)
    if isinstance(element, hir.Take):
        value = hir.Take(element.span, value, ty=element.ty)
    let = hir.Let(let.span, let.pattern, None, value, ty=types.UNIT)
    return hir.Block(body.span, [let, body], None, ty=types.UNIT)


def _run(lowering: Lowering, step: _Step, turn: _Turn) -> None:
    with _inside(lowering, step):
        first, *rest = step.body.statements
        assert isinstance(first, hir.Let) and isinstance(first.pattern, hir.Bind)
        step.frame.stand_ins[first.pattern.local] = _Output(turn)
        lowering.deliver(hir.Block(first.span, rest, None, ty=types.UNIT), lowering.discard)


def _capacity(lowering: Lowering, step: _Step) -> sir.Expr:
    """What the step would have asked for."""
    match step.body.statements[0]:
        case hir.Let(value=hir.Call(arguments=[capacity])):
            with _inside(lowering, step):
                return read(lowering.store(lowering.value(capacity)))
    return sir.Const(types.USIZE, 0)


# Opening a step


def _open(lowering: Lowering, node: hir.Call, *, is_calm: bool, depth: int) -> _Step:
    """With `is_calm`, no code that runs between now and the chain's end changes a variable."""
    function = node.function
    body = lowering.instances.body_of(function)
    given = map(lowering.ty, node.type_arguments)
    frame = Frame(dict(zip(signature_of(function).generics, given, strict=True)))
    frame.site = lowering.frame.site or node.span
    for index, (parameter, argument) in enumerate(
        zip(body.parameters, node.arguments, strict=True)
    ):
        stays_calm = is_calm and not any(map(_may_disturb, node.arguments[index + 1 :]))
        argument = _without_copies(argument)
        before = _source_of(lowering, node, depth) if index == 0 else None
        if stand_in := _stand_in(lowering, argument):
            frame.stand_ins[parameter] = stand_in
        elif before:
            frame.stand_ins[parameter] = _open(
                lowering, before, is_calm=stays_calm, depth=depth + 1
            )
        elif isinstance(argument, hir.Lambda) and _can_stand_in(argument, parameter):
            frame.stand_ins[parameter] = _closure(lowering, argument)
        elif argument.ty.kind is types.REF and not stays_calm and parameter.ty.kind is types.REF:
            frame.places[parameter] = lowering.store(_snapshot(lowering, argument), parameter.name)
        else:
            frame.places[parameter] = lowering.store(lowering.value(argument), parameter.name)
    block = body.value
    assert isinstance(block, hir.Block)
    if not block.statements and isinstance(block.tail, hir.Call):
        with lowering.within(frame), _located(lowering, frame.site):
            if _is_step(lowering, block.tail):
                return _open(lowering, block.tail, is_calm=True, depth=depth)
    return _Step(node, frame, block)


def _closure(lowering: Lowering, node: hir.Lambda) -> _Closure:
    frame = Frame(lowering.bindings, site=lowering.frame.site)
    for value, local in node.captures:
        frame.places[local] = lowering.store(lowering.value(value), local.name)
    return _Closure(node, frame)


def _snapshot(lowering: Lowering, reference: hir.Expr) -> sir.Expr:
    """A reference to a copy, which `ownership.py` removes if the original does not change."""
    if isinstance(reference, hir.Borrow):
        place = place_of(lowering, reference.place)
    else:
        place = deref(read(lowering.store(lowering.value(reference))))
    root = sir.root_of(place)
    is_lent = root and root.ty.kind is types.REF and not root.ty.head
    if is_lent and root in lowering.function.parameters:
        return borrow(place)
    if isinstance(place, sir.Elements):
        return borrow(elements(lowering.store(read(place.base))))
    if place.ty.kind is types.SLICE:
        copy = lowering.call_core("copy_elements", place.ty.args, [borrow(place)], reference.span)
        return borrow(elements(lowering.store(copy)))
    return borrow(lowering.store(read(place)))


# What can be fused


def _gains_by_fusing(lowering: Lowering, node: hir.Call) -> bool:
    return bool(_source_of(lowering, node, 1)) or any(
        isinstance(each, hir.Lambda) or _stand_in(lowering, each) for each in node.arguments
    )


def _source_of(lowering: Lowering, node: hir.Call, depth: int) -> hir.Call | None:
    """The step before this one."""
    match _without_copies(node.arguments[0]):
        case hir.Borrow(place=hir.Elements(target=hir.Call() as before)):
            is_joined = "visits" in node.function.attributes and _can_give(lowering, before, depth)
            return before if is_joined else None
    return None


def _can_give(lowering: Lowering, node: hir.Call, depth: int) -> bool:
    return depth < MAX_STEPS and "gives" in node.function.attributes and _is_step(lowering, node)


def _is_step(lowering: Lowering, node: hir.Call) -> bool:
    """An engine may supply a step that visits no other and calls no closure."""
    is_marked = not _STEP_MARKS.isdisjoint(node.function.attributes)
    return is_marked and node.function.qualified_name not in lowering.instances.engine.primitives


def _without_copies(argument: hir.Expr) -> hir.Expr:
    match argument:
        case hir.Borrow(mutable=False, place=hir.Elements(target=hir.Call() as copy)) if (
            "same_elements" in copy.function.attributes
        ):
            return _without_copies(copy.arguments[0])
    return argument


def _can_stand_in(closure: hir.Lambda, parameter: hir.Local) -> bool:
    """A closure that is given as data, as to start a `fold`, has to exist."""
    is_called = parameter.ty.kind is types.FN
    return is_called and not any(isinstance(node, hir.Return) for node in hir.walk(closure.body))


def _may_disturb(expr: hir.Expr) -> bool:
    """Whether evaluating it, or calling its value, may change or move a variable."""
    if isinstance(expr, hir.Lambda):
        return any(_may_disturb(value) for value, _ in expr.captures)
    return any(
        isinstance(node, hir.Assign)
        or (isinstance(node, hir.Expr) and node.ty.kind is types.REF and node.ty.head)
        or (isinstance(node, hir.Use) and (node.ty.generic or moves.moves(node)))
        for node in hir.walk(expr)
    )


def _stand_in(lowering: Lowering, expr: hir.Expr) -> object:
    if not lowering.frame.stand_ins:
        return None
    while isinstance(expr, hir.Borrow | hir.Copy | hir.Deref | hir.Elements):
        expr = expr.place if isinstance(expr, hir.Borrow | hir.Copy) else expr.target
    return lowering.frame.stand_ins.get(expr.local) if isinstance(expr, hir.Use) else None


# Positions


@contextmanager
def _inside(lowering: Lowering, step: _Step) -> Iterator[None]:
    with lowering.within(step.frame), _located(lowering, step.frame.site):
        yield


@contextmanager
def _located(lowering: Lowering, site: int) -> Iterator[None]:
    """What the library does in the program's function traps at the program's call."""
    out, start = lowering.out, len(lowering.out)
    try:
        yield
    finally:
        in_library = lowering.instances.library.report.sources.holds
        for statement in sir.statements(out[start:]) if site else ():
            for node in (statement, *sir.subtree(*sir.roots_of(statement))):
                if isinstance(
                    node, sir.Call | sir.Binary | sir.Unary | sir.Index | sir.Loop | sir.Count
                ):
                    node.site = site if in_library(node.site) else node.site
