"""Closures that count their copies, on an engine that leaves memory to its host.

Only a program with a closure that captures a `Drop` value needs them. A `Shared` is then a tally:
the number of copies, the function that drops the captures, and the captures.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.types import UNIT, USIZE, Ty
from mighty.sir import nodes as sir
from mighty.sir.builder import NOTHING, Builder, borrow, compare, deref, read
from mighty.sir.shapes import CODE

if TYPE_CHECKING:
    from mighty.sir.instances import Instances

_ONE = sir.Const(USIZE, 1)


def _tally_type(instances: Instances) -> Ty:
    return types.tuple_of(USIZE, CODE, instances.shapes.erased)


def _tally(builder: Builder, shared: sir.Expr, site: Span) -> sir.Place:
    erased = builder.call_core("erase", shared.ty.args, [shared], site)
    tally = builder.call_core("restore_mut", [_tally_type(builder.instances)], [erased], site)
    return deref(read(builder.store(tally)))


def share(builder: Builder, captures: sir.Make, site: Span) -> sir.Expr:
    instances, held = builder.instances, captures.ty

    def write(inner: Builder, parameters: list[sir.Local]) -> None:
        value = inner.call_core("restore_mut", [held], [read(parameters[0])], site)
        inner.drop(deref(read(inner.store(value))))
        inner.give_back(NOTHING)

    data = sir.Local(instances.shapes.erased, "captures")
    code = sir.Function("drop_captures", site, [data], UNIT, in_library=True, fixed=True)
    drop = sir.Address(CODE, instances.generate(("captures", held), code, write))
    erased = builder.call_core("erase_owned", [held], [captures], site)
    tally = sir.Make(_tally_type(instances), 0, [_ONE, drop, erased])
    return builder.call_core("share", [tally.ty], [tally], site)


def captures_of(builder: Builder, shared: sir.Expr, held: Ty, site: Span) -> sir.Expr:
    erased = read(builder.field(_tally(builder, shared, site), 2))
    return builder.call_core("restore", [held], [erased], site)


def adopt(builder: Builder, shared: sir.Expr, site: Span) -> sir.Expr:
    """The same tally as an owned value, with its count unchanged."""
    return builder.call_core("share", [shared.ty], [shared], site)


def duplicate(builder: Builder, shared: sir.Place, site: Span) -> sir.Expr:
    _add(builder, _tally(builder, borrow(shared), site), "+", site)
    return adopt(builder, borrow(shared), site)


def release(builder: Builder, shared: sir.Place, site: Span) -> None:
    # Borrowed as mutable, so that the engine never takes a copy of it to be free.
    lent = builder.store(borrow(shared, mutable=True))
    tally = _tally(builder, borrow(deref(read(lent))), site)
    _add(builder, tally, "-", site)
    count, *code_and_captures = (read(builder.field(tally, index)) for index in range(3))
    drop = sir.Evaluate(sir.Call(UNIT, sir.Indirect(), list(code_and_captures), site))
    builder.when(compare("==", count, sir.Const(USIZE, 0)), lambda: builder.out.append(drop))


def _add(builder: Builder, tally: sir.Place, symbol: str, site: Span) -> None:
    count = builder.field(tally, 0)
    builder.out.append(sir.Assign(count, builder.arithmetic(symbol, read(count), _ONE, site)))
