"""The nodes of SIR.

Statements hold all control flow. Expressions are trees that are evaluated left to right, and each
yields a value that its parent owns. Moving from a place leaves it empty, and dropping an empty
place does nothing, so no drop depends on a flag.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import attrs

from mighty.diagnostics.source import Sources, Span
from mighty.hir.types import Ty
from mighty.records import record
from mighty.sir.shapes import Shapes

# Places


@record
class Local:
    ty: Ty
    name: str
    # It shares a value that something else owns, so it is never changed, moved or dropped.
    borrowed: bool = False
    is_global: bool = False
    # A parameter of every function that one call may reach, until `ownership` has judged it.
    is_common: bool = False


@record
class Field:
    ty: Ty
    base: Place
    variant: int
    index: int


@record
class Elements:
    """A Vec or an array as a slice."""

    ty: Ty
    base: Place


@record
class Index:
    """Of a slice. The index has any integer type and calls nothing."""

    ty: Ty
    base: Place
    index: Expr
    site: Span


@record
class Unbox:
    ty: Ty
    base: Place


@record
class Deref:
    ty: Ty
    pointer: Expr


Place: TypeAlias = Local | Field | Elements | Index | Unbox | Deref

# Expressions


@record
class Const:
    """A number, a Bool, a Char or a Str; or None, which is the empty value of any type."""

    ty: Ty
    value: int | float | str | bytes | None

    @property
    def utf8(self) -> bytes:
        assert isinstance(self.value, str | bytes)
        return self.value.encode() if isinstance(self.value, str) else self.value


class Mode(enum.Enum):
    COPY = enum.auto()  # of a scalar
    CLONE = enum.auto()
    MOVE = enum.auto()
    ALIAS = enum.auto()  # into a borrowed local or parameter


@record
class Read:
    ty: Ty
    place: Place
    mode: Mode


@record
class Borrow:
    ty: Ty
    place: Place


@record
class Lend:
    """An argument that is dropped when the call returns. The callee gets it, or a reference."""

    ty: Ty
    value: Expr


@record
class Tag:
    ty: Ty
    place: Place


@record
class Length:
    ty: Ty
    place: Place


@record
class Unary:
    ty: Ty
    operator: str
    operand: Expr
    site: Span


@record
class Binary:
    """On scalars. Integer arithmetic is checked, and `&&` and `||` short-circuit."""

    ty: Ty
    operator: str
    left: Expr
    right: Expr
    site: Span


@record
class Cast:
    ty: Ty
    operand: Expr


@record
class Make:
    """A tuple, a struct, a variant or an array."""

    ty: Ty
    variant: int
    fields: list[Expr]


@record
class Fill:
    """An array of one scalar, repeated."""

    ty: Ty
    item: Expr


@record
class Address:
    ty: Ty
    function: Function


@record
class Call:
    ty: Ty
    target: Target
    arguments: list[Expr]
    site: Span


@record
class Primitive:
    """A library function that the engine supplies."""

    name: str
    type_arguments: tuple[Ty, ...]


@record
class Foreign:
    symbol: str
    abi: str
    # In the interpreter: which arguments borrow a `mut Vec[U8]` for C to fill.
    buffers: tuple[bool, ...] = ()


@record
class Indirect:
    """The first argument is the address to call."""

    # Of a closure: what takes the arguments after its captures.
    parameters: Sequence[Local] = ()


@record
class Spawn:
    agent: Agent


@record
class Send:
    """The first argument is the agent's handle."""

    message: str
    wants_reply: bool


Expr: TypeAlias = (
    Const
    | Read
    | Borrow
    | Lend
    | Tag
    | Length
    | Unary
    | Binary
    | Cast
    | Make
    | Fill
    | Address
    | Call
)

# Statements


@record
class Assign:
    """The value is evaluated first. What the place held is forgotten unless `drops` is set."""

    place: Place
    value: Expr
    drops: bool = False


@record
class Evaluate:
    value: Expr


@record
class Drop:
    place: Place


@record
class If:
    branches: list[tuple[Expr, list[Statement]]]
    otherwise: list[Statement]


@record
class Loop:
    body: list[Statement]
    site: Span = 0  # for a limit that passes inside it; 0 if the program did not write it


@record
class Count:
    counter: Local
    low: Expr
    high: Expr
    inclusive: bool
    body: list[Statement]
    site: Span = 0


@record
class Break:
    pass


@record
class Continue:
    pass


@record
class Return:
    """Evaluates the value, and then drops the function's `cleanup`."""

    value: Expr


@record
class Unreachable:
    pass


Statement: TypeAlias = (
    Assign | Evaluate | Drop | If | Loop | Count | Break | Continue | Return | Unreachable
)


@record
class Function:
    name: str
    span: Span
    parameters: list[Local]
    result: Ty
    # A trap in the library is shown at the call that the program made.
    in_library: bool = False
    # Called through an address or from outside, so the way it takes its arguments cannot change.
    fixed: bool = False
    # The library's `#[cold]`: a slow path, which is best kept out of its callers.
    is_cold: bool = False
    # Cut out of a very long function, into which it must not be inlined again.
    is_piece: bool = False
    # Drops a value that has no `Drop` impl within, so nothing shows when it runs.
    is_unseen_drop: bool = False
    locals: list[Local] = attrs.Factory(list)
    body: list[Statement] = attrs.Factory(list)
    cleanup: list[Local] = attrs.Factory(list)


@record
class Agent:
    name: str
    constructor: Function
    handlers: dict[str, Function]


Target: TypeAlias = Function | Primitive | Foreign | Indirect | Spawn | Send


@record
class Program:
    sources: Sources
    entry: Function  # returns the exit code
    functions: list[Function]
    globals: list[Local]
    # The glue for each type that needs it: `fn(&T) -> T`, and `fn(&mut T)`.
    clones: dict[Ty, Function]
    drops: dict[Ty, Function]
    # Library functions that the engine calls by itself.
    helpers: dict[str, Function]
    shapes: Shapes
    needs_clone: Callable[[Ty], bool]
    # For each function, those that it calls, names or needs as glue.
    calls: dict[Function, list[Function]] = attrs.Factory(dict)
    # How a built program's traps name a source file, if not as it was given.
    shown_paths: dict[str, str] = attrs.Factory(dict)


_OPERANDS: dict[type, Callable[[Any], Sequence[Expr | Place]]] = {
    **dict.fromkeys((Local, Const, Address), lambda _: ()),
    **dict.fromkeys((Read, Borrow, Tag, Length), lambda node: (node.place,)),
    **dict.fromkeys((Field, Elements, Unbox), lambda node: (node.base,)),
    **dict.fromkeys((Unary, Cast), lambda node: (node.operand,)),
    Call: attrgetter("arguments"),
    Make: attrgetter("fields"),
    Binary: attrgetter("left", "right"),
    Index: attrgetter("base", "index"),
    Deref: lambda node: (node.pointer,),
    Lend: lambda node: (node.value,),
    Fill: lambda node: (node.item,),
}
_ROOTS: dict[type, Callable[[Any], Sequence[Expr | Place]]] = {
    **dict.fromkeys((Loop, Break, Continue, Unreachable), lambda _: ()),
    **dict.fromkeys((Evaluate, Return), lambda statement: (statement.value,)),
    Assign: attrgetter("value", "place"),
    Count: attrgetter("low", "high"),
    If: lambda statement: [test for test, _ in statement.branches],
    Drop: lambda statement: (statement.place,),
}
_NESTING = frozenset((If, Loop, Count))


def operands(node: Expr | Place) -> Sequence[Expr | Place]:
    """What is directly under an expression or a place, in the order of evaluation."""
    return _OPERANDS[type(node)](node)


def subtree(*roots: Expr | Place) -> list[Expr | Place]:
    """Every node of these trees, each before its operands."""
    found = list(roots)
    for node in found:
        found += _OPERANDS[type(node)](node)
    return found


def roots_of(statement: Statement) -> Sequence[Expr | Place]:
    """The trees that a statement itself evaluates."""
    return _ROOTS[type(statement)](statement)


def blocks_of(statement: Statement) -> list[list[Statement]]:
    if isinstance(statement, If):
        return [*[body for _, body in statement.branches], statement.otherwise]
    return [statement.body] if isinstance(statement, Loop | Count) else []


def statements(body: list[Statement]) -> Iterator[Statement]:
    """Every statement at any depth, in source order."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) in _NESTING:
            for block in reversed(blocks_of(statement)):
                pending += reversed(block)


def trees(function: Function) -> list[Expr | Place]:
    roots: list[Expr | Place] = []
    for statement in statements(function.body):
        roots += _ROOTS[type(statement)](statement)
    return subtree(*roots)


def root_of(place: Place) -> Local | None:
    """The local that holds a place, or the reference through which it is reached."""
    while not isinstance(place, Local):
        if not isinstance(place, Deref):
            place = place.base
        elif isinstance(place.pointer, Read):
            place = place.pointer.place
        else:
            return None
    return place
