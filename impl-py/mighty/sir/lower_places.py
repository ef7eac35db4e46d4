"""Places, and reading, borrowing and assigning them."""

from mighty.analysis import moves
from mighty.diagnostics.source import Span
from mighty.hir import nodes as hir
from mighty.hir import types
from mighty.hir.items import is_core
from mighty.sir import dynamic
from mighty.sir import nodes as sir
from mighty.sir.builder import NOTHING, borrow, calls_anything, deref, element, elements, read, take
from mighty.sir.lowering import Lowering, lowers


def place_of(
    lowering: Lowering, expr: hir.Expr, *, mutable: bool = False, pinned: bool = False
) -> sir.Place:
    """Evaluates what a place depends on. Its address is taken only where the place is used.

    With `pinned`, it names the same element even if other code runs before that.
    """
    if isinstance(expr, hir.Use):
        return lowering.places.get(expr.local) or lowering.store(lowering.references[expr.local])
    if isinstance(expr, hir.ConstUse):
        constant = lowering.instances.constant(expr.const)
        return constant if isinstance(constant, sir.Local) else lowering.store(constant)
    if not isinstance(expr, hir.PROJECTIONS):
        return lowering.store(lowering.value(expr))
    if isinstance(expr, hir.Deref) and not is_core(expr.target.ty, "Box"):
        return _pointed_to(lowering, expr.target, pinned=pinned)
    is_inert = not isinstance(expr, hir.Index) or is_inert_expr(expr.index)
    base = place_of(lowering, expr.target, mutable=mutable, pinned=pinned or not is_inert)
    if isinstance(expr, hir.Field):
        return lowering.field(base, expr.index)
    if isinstance(expr, hir.Elements):
        return elements(base)
    if isinstance(expr, hir.Deref):
        return sir.Unbox(base.ty.args[0], base)
    return _indexed(lowering, expr, base, mutable=mutable, pinned=pinned)


def is_inert_expr(expr: hir.Expr) -> bool:
    """Whether evaluating it certainly changes no variable. It looks only a little way down."""
    pending = [expr]
    for _ in range(32):
        if not pending:
            return True
        node = pending.pop()
        if isinstance(node, hir.Binary):
            pending += node.left, node.right
        elif isinstance(node, hir.Cast | hir.Unary):
            pending.append(node.operand)
        elif isinstance(node, hir.PROJECTIONS):
            pending += [node.target, node.index] if isinstance(node, hir.Index) else [node.target]
        elif isinstance(node, hir.Borrow) and not node.mutable:
            pending.append(node.place)
        elif isinstance(node, hir.Call) and not any(map(_is_mutable_reference, node.arguments)):
            pending += node.arguments
        elif not isinstance(node, hir.Use | hir.Literal | hir.ConstUse):
            return False
    return False


def _is_mutable_reference(expr: hir.Expr) -> bool:
    return expr.ty.kind is types.REF and expr.ty.head


def _pointed_to(lowering: Lowering, pointer: hir.Expr, *, pinned: bool) -> sir.Place:
    if isinstance(pointer, hir.Use) and pointer.local in lowering.references:
        return deref(lowering.references[pointer.local])
    if hir.is_place(pointer):
        return deref(read(place_of(lowering, pointer, pinned=pinned)))
    return deref(read(lowering.store(lowering.value(pointer))))


def _indexed(
    lowering: Lowering, expr: hir.Index, base: sir.Place, *, mutable: bool, pinned: bool
) -> sir.Place:
    if is_core(base.ty, "Map"):
        assert isinstance(expr.index, hir.Borrow)
        key = read(place_of(lowering, expr.index.place))
        index = borrow(lowering.store(key)) if pinned else lowering.lend(key)
        name = "map_entry_mut" if mutable else "map_entry"
        arguments = [borrow(base, mutable=mutable), index]
        return deref(lowering.call_core(name, base.ty.args, arguments, expr.span))
    index = lowering.value(expr.index)
    if not isinstance(index, sir.Const) and (pinned or calls_anything(index)):
        index = read(lowering.store(index))
    if is_core(index.ty, "Bounds"):
        return subslice(lowering, base, index, expr.span, mutable=mutable)
    return element(base, index, expr.span)


def subslice(
    lowering: Lowering, whole: sir.Place, bounds: sir.Expr, span: Span, *, mutable: bool
) -> sir.Place:
    name, lent = "subslice_mut" if mutable else "subslice", borrow(whole, mutable=mutable)
    return deref(lowering.call_core(name, whole.ty.args, [lent, bounds], span))


@lowers(hir.Use, hir.ConstUse, *hir.PROJECTIONS)
def _read(lowering: Lowering, expr: hir.Expr) -> sir.Expr:
    if isinstance(expr, hir.ConstUse):
        constant = lowering.instances.constant(expr.const)
        return read(constant) if isinstance(constant, sir.Local) else constant
    if isinstance(expr, hir.Use) and expr.local in lowering.references:
        return lowering.references[expr.local]
    place = place_of(lowering, expr)
    if expr.ty.kind is not types.INT and moves.moves(expr):
        return take(place)
    return _copied(lowering, expr, place)


def _copied(lowering: Lowering, expr: hir.Expr, place: sir.Place) -> sir.Expr:
    """The borrow checker has seen to it that a program can move what turns out to have no copy."""
    if moves.lacks_copy(expr.ty, place.ty):
        if moves.source_of(expr) is moves.Source.OWNED:
            return take(place)
    return read(place)


@lowers(hir.Move)
def _move(lowering: Lowering, node: hir.Move) -> sir.Expr:
    return lowering.value(node.place)


@lowers(hir.Copy)
def _copy(lowering: Lowering, node: hir.Copy) -> sir.Expr:
    return _copied(lowering, node.place, place_of(lowering, node.place))


@lowers(hir.Take)
def _take(lowering: Lowering, node: hir.Take) -> sir.Expr:
    return take(place_of(lowering, node.place))


@lowers(hir.Borrow)
def _borrow(lowering: Lowering, node: hir.Borrow) -> sir.Expr:
    place = lasting_place(lowering, node.place, mutable=node.mutable)
    return reference_to(lowering, place, mutable=node.mutable)


def lasting_place(lowering: Lowering, expr: hir.Expr, *, mutable: bool = False) -> sir.Place:
    """As `place_of`, for a reference that is kept: a literal constant then needs a global too."""
    instances = lowering.instances
    if not isinstance(expr, hir.ConstUse) or isinstance(instances.constant(expr.const), sir.Local):
        return place_of(lowering, expr, mutable=mutable)
    initialiser = instances.instance(expr.const.initialiser, (), expr.span)
    place = sir.Local(initialiser.result, expr.const.name, borrowed=True, is_global=True)
    instances.initialisers[place] = initialiser
    return place


def reference_to(lowering: Lowering, place: sir.Place, *, mutable: bool) -> sir.Expr:
    if place.ty.kind is types.DYN:
        return dynamic.borrow_dyn(lowering, place, mutable=mutable)
    return borrow(place, mutable=mutable)


@lowers(hir.Assign)
def _assign(lowering: Lowering, node: hir.Assign) -> sir.Expr:
    target, is_inert = node.target, is_inert_expr(node.value)
    if isinstance(target, hir.Index) and is_core(target.target.ty, "Map") and not node.operator:
        assert isinstance(target.index, hir.Borrow)
        table = place_of(lowering, target.target, mutable=True, pinned=not is_inert)
        key = hir.Copy(target.span, target.index.place, ty=target.index.place.ty)
        pair = [take(lowering.store(each)) for each in lowering.values([key, node.value])]
        arguments = [borrow(table, mutable=True), *pair]
        lowering.discard(lowering.call_core("map_assign", table.ty.args, arguments, node.span))
        return NOTHING
    place = place_of(lowering, target, mutable=True, pinned=not is_inert)
    if place.ty.kind is types.DYN and isinstance(place, sir.Deref):
        lowering.instances.refuse("assigning through `&mut dyn`", node.span)
    value = lowering.value(node.value)
    reaches_by_call = calls_anything(place)
    if reaches_by_call or (node.operator and not is_inert):
        value = value if isinstance(value, sir.Const) else take(lowering.store(value))
    if reaches_by_call:
        place = deref(read(lowering.store(borrow(place, mutable=True))))
    if node.operator and place.ty is lowering.instances.text:
        # The addition is taken first, since it may read the text that is about to be moved.
        addition = value if isinstance(value, sir.Const) else read(lowering.store(value))
        value = lowering.concatenate([take(place), addition], node.span)
        lowering.out.append(sir.Assign(place, value))
        return NOTHING
    if node.operator:
        value = lowering.arithmetic(node.operator, read(place), value, node.span)
    lowering.out.append(sir.Assign(place, value, lowering.instances.needs_drop(place.ty)))
    return NOTHING
