"""Function bodies.

Name resolution builds them untyped. The type checker gives every expression its `ty`, makes
borrows, dereferences and conversions explicit, and replaces the nodes marked "untyped only".
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Iterator

import attrs

from mighty.diagnostics.source import Span
from mighty.hir.items import Agent, Const, Function, Variant
from mighty.hir.types import UNKNOWN, Ty
from mighty.records import record


@record
class Local:
    name: str
    span: Span
    mutable: bool = False
    ty: Ty = UNKNOWN
    # Some `*name` stands in the body, so a pattern binds it as a reference where it could copy.
    dereferenced: bool = False
    # A use by value copies it: a closure's capture, or a constructor's argument.
    kept: bool = False
    # Set by the borrow checker: some use moves from it.
    consumed: bool = False
    # Likewise: some use copies from it, and would move for type arguments that have no copy.
    copied: bool = False


@record
class Node:
    span: Span


@record
class Expr(Node):
    ty: Ty = attrs.field(default=UNKNOWN, kw_only=True)


# Patterns


@record
class Pattern(Node):
    ty: Ty = attrs.field(default=UNKNOWN, kw_only=True)


@record
class Wildcard(Pattern):
    pass


@record
class Bind(Pattern):
    local: Local
    # Set when the local is a reference to the matched place, to whether that is mutable.
    reference: bool | None = None
    inner: Pattern | None = None


@record
class Equals(Pattern):
    value: Expr


@record
class Between(Pattern):
    low: Expr
    high: Expr
    inclusive: bool


@record
class Destructure(Pattern):
    """A tuple, an array or a variant, with a pattern for each of its fields."""

    variant: int
    fields: list[Pattern]


@record
class VariantPattern(Pattern):
    """Untyped only. A bare name may belong to several enums, and the type decides."""

    candidates: list[Variant]
    fields: list[tuple[str, Pattern]]
    has_rest: bool = False


@record
class OpenTuple(Pattern):
    """Untyped only: `(a, .., z)`."""

    first: list[Pattern]
    last: list[Pattern]


@record
class Sequence(Pattern):
    """`[a, b]` or `[a, rest @ .., z]`, of a slice, a vector or an array."""

    first: list[Pattern]
    rest: Pattern | None
    last: list[Pattern]


@record
class Through(Pattern):
    """Matches what a reference or a box points to."""

    inner: Pattern


@record
class AnyOf(Pattern):
    options: list[Pattern]


# Values


@record
class Literal(Expr):
    value: int | float | str | bytes
    # Where the nearest F64 is a tie between two F32s: 1 if what was written is further from zero
    # than that, and -1 if it is nearer.
    leaning: int = 0


@record
class Use(Expr):
    local: Local


@record
class ConstUse(Expr):
    const: Const


@record
class FunctionUse(Expr):
    function: Function
    type_arguments: list[Ty] | None = None


@record
class AssociatedUse(Expr):
    """Untyped only: `Type.name`."""

    owner: Ty
    name: str
    type_arguments: list[Ty] | None = None


@record
class Unresolved(Expr):
    """A name or an operation that has no definition. A program that can reach one is refused."""

    name: str
    operands: list[Expr] = attrs.Factory(list)


@record
class Tuple(Expr):
    items: list[Expr]


@record
class Array(Expr):
    """Its type is an array, or a Vec where one is wanted."""

    items: list[Expr]


@record
class Repeat(Expr):
    item: Expr
    count: Expr
    constant_count: int | None


@record
class Construct(Expr):
    """A struct or a variant. The fields are in the order written, which is evaluation order."""

    candidates: list[Variant]
    type_arguments: list[Ty] | None
    fields: list[tuple[str, Span, Expr]]
    base: Expr | None = None


@record
class Range(Expr):
    """Untyped only."""

    low: Expr | None
    high: Expr | None
    inclusive: bool = False


@record
class Lambda(Expr):
    parameters: list[Local]
    result: Ty
    body: Expr
    # What it takes from outside, and the local that holds each inside.
    captures: list[tuple[Expr, Local]]
    is_task: bool = False  # the runtime calls it once, and leaves it to drop its captures


# Places


@record
class Field(Expr):
    target: Expr
    name: str
    index: int = 0


@record
class Index(Expr):
    """Of a slice by a number or by bounds, or of a map by a reference to a key."""

    target: Expr
    index: Expr


@record
class Deref(Expr):
    """Of a reference, a box or a raw pointer."""

    target: Expr


@record
class Elements(Expr):
    """A Vec or an array seen as a slice."""

    target: Expr


# Operations


@record
class Borrow(Expr):
    place: Expr
    mutable: bool
    implicit: bool = False


@record
class Move(Expr):
    place: Expr


@record
class Copy(Expr):
    """A use by value that leaves the place usable, whatever its type."""

    place: Expr


@record
class Take(Expr):
    """Moves an element out of a sequence that a loop owns and will not visit again."""

    place: Expr


@record
class Unary(Expr):
    operator: str
    operand: Expr


@record
class Binary(Expr):
    """Only reads its operands."""

    operator: str
    left: Expr
    right: Expr


@record
class Cast(Expr):
    operand: Expr


class Conversion(enum.Enum):
    SAME_VALUE = enum.auto()
    TO_DYN = enum.auto()
    TO_UNION = enum.auto()
    TO_POINTER = enum.auto()


@record
class Convert(Expr):
    how: Conversion
    operand: Expr


@record
class Assign(Expr):
    target: Expr
    operator: str | None
    value: Expr


@record
class Call(Expr):
    function: Function
    type_arguments: list[Ty]
    arguments: list[Expr]


@record
class CallValue(Expr):
    callee: Expr
    arguments: list[Expr]


@record
class MethodCall(Expr):
    """Untyped only."""

    receiver: Expr
    name: str
    name_span: Span
    type_arguments: list[Ty] | None
    arguments: list[Expr]
    needs: str | None = None  # of a call that the program did not write: what to say if it fails


@record
class Checked(Expr):
    """Untyped only: a part that is typed already, inside something that the checker builds."""

    inner: Expr


@record
class Try(Expr):
    """Untyped only."""

    operand: Expr
    is_tail: bool = False  # its value is the function's result, and needs no `Ok`


@record
class Spawn(Expr):
    agent: Agent
    arguments: list[Expr]


@record
class Send(Expr):
    target: Expr
    message: str
    arguments: list[Expr]
    wants_reply: bool


# Control


@record
class Let(Expr):
    pattern: Pattern
    declared: Ty | None
    value: Expr | None
    # Set when the value is matched as if behind a reference, to whether that is mutable.
    behind: bool | None = None


@record
class Block(Expr):
    statements: list[Expr]
    tail: Expr | None
    # An effect that entering it has: `unsafe`, `alloc` for an arena, `time` for a deadline.
    effect: str | None = None
    is_for: bool = False  # it holds a sequence, and counts through it


@record
class Arena(Block):
    pass


@record
class Matches(Expr):
    """The condition of an `if let`. Its bindings live in the branch that it guards."""

    subject: Expr
    pattern: Pattern


@record
class If(Expr):
    branches: list[tuple[Expr, Expr]]
    otherwise: Expr | None


@record
class Arm(Node):
    pattern: Pattern
    guard: Expr | None
    body: Expr


@record
class Match(Expr):
    subject: Expr
    arms: list[Arm]


@record
class Loop(Expr):
    body: Expr


@record
class For(Expr):
    """Untyped only."""

    pattern: Pattern
    source: Expr
    body: Expr


@record
class Count(Expr):
    """A loop over a range of integers."""

    counter: Local
    low: Expr
    high: Expr
    inclusive: bool
    body: Expr


@record
class Break(Expr):
    value: Expr | None


@record
class Continue(Expr):
    pass


@record
class Return(Expr):
    value: Expr


PROJECTIONS = (Field, Index, Deref, Elements)


def is_place(expr: Expr) -> bool:
    """Whether it names storage that outlives the expression."""
    while isinstance(expr, Field | Index | Elements):
        expr = expr.target
    return isinstance(expr, Use | Deref | ConstUse)


def last_part(expr: Expr) -> Expr:
    """What gives a block its value, and so what a report about that value points at."""
    while isinstance(expr, Block) and expr.tail:
        expr = expr.tail
    return expr


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    pending = [getattr(node, name) for name in _child_fields(node.__class__)]
    while pending:
        value = pending.pop()
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, list | tuple):
            pending += reversed(value)
    return found


def walk(root: Node) -> Iterator[Node]:
    """Every node at or under `root`, parents first and in source order."""
    pending: list[object] = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, Node):
            yield value
            pending += [getattr(value, name) for name in _child_fields(value.__class__)]
        elif isinstance(value, list | tuple):
            pending += reversed(value)


def _list_child_fields(cls: type) -> list[str]:
    return [field.name for field in reversed(attrs.fields(cls)) if field.name not in ("span", "ty")]


_child_fields: Callable[[type], list[str]] = functools.cache(_list_child_fields)
