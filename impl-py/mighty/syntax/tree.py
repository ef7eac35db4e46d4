"""The syntax tree: what was written, with no name resolved and nothing desugared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import attrs

from mighty.diagnostics.source import Span
from mighty.records import record
from mighty.syntax.lexer import Token


@record
class Node:
    span: Span

    def __reduce__(self) -> tuple[type[Node], tuple[object, ...]]:
        """The cached library loads faster from constructors' arguments than from named fields."""
        kind = type(self)
        fields = attrs.fields(kind)  # type: ignore[arg-type]
        return kind, tuple([getattr(self, field.name) for field in fields])


class Expr(Node):
    __slots__ = ()


class Type(Node):
    __slots__ = ()


class Pattern(Node):
    __slots__ = ()


@record
class Ident(Expr):
    text: str


Path: TypeAlias = list[Ident]

# Types


@record
class Row(Node):
    effects: list[Ident]
    variables: list[Ident] | None


@record
class NamedType(Type):
    path: Path
    arguments: list[Type] | None


@record
class ReferenceType(Type):
    mutable: str | None
    target: Type


@record
class PointerType(Type):
    kind: str | None
    target: Type


@record
class TupleType(Type):
    items: list[Type]


@record
class ArrayType(Type):
    item: Type
    length: Expr | None


@record
class FunctionType(Type):
    parameters: list[Type]
    outcome: Type | None


@record
class ResultType(Type):
    value: Type
    error: Type


@record
class UnionResultType(Type):
    value: Type
    errors: list[Type]


@record
class EffectfulType(Type):
    """A return type with the effect row that follows it."""

    result: Type | None
    row: Row


@record
class DynType(Type):
    trait: Path


# Patterns


@record
class PathPattern(Pattern):
    """A name or a variant; only name resolution can tell which."""

    path: Path
    items: list[Pattern] | None


@record
class BindingPattern(Pattern):
    name: Ident
    mutable: bool = False
    by_reference: bool = False
    inner: Pattern | None = None


@record
class FieldPattern(Pattern):
    name: Ident
    pattern: Pattern | None


@record
class StructPattern(Pattern):
    path: Path
    fields: list[FieldPattern | RestPattern]


@record
class LiteralPattern(Pattern):
    value: Expr


@record
class RangePattern(Pattern):
    low: Expr
    operator: str
    high: Expr


@record
class ReferencePattern(Pattern):
    inner: Pattern


@record
class TuplePattern(Pattern):
    items: list[Pattern]


@record
class ArrayPattern(Pattern):
    items: list[Pattern]


@record
class OrPattern(Pattern):
    options: list[Pattern]


@record
class RestPattern(Pattern):
    pass


# Expressions


@record
class Number(Expr):
    text: str


@record
class Text(Expr):
    text: str


@record
class Character(Expr):
    text: str


@record
class Boolean(Expr):
    text: str


@record
class Group(Expr):
    inner: Expr


@record
class Tuple(Expr):
    items: list[Expr]


@record
class Array(Expr):
    items: list[Expr]


@record
class Repeat(Expr):
    item: Expr
    count: Expr


@record
class FieldValue(Node):
    key: Expr
    value: Expr | None


@record
class BaseValue(Node):
    value: Expr


@record
class StructLiteral(Expr):
    target: Expr
    fields: list[FieldValue | BaseValue]


@record
class Member(Expr):
    target: Expr
    name: Ident


@record
class Turbofish(Expr):
    target: Expr
    arguments: list[Type]


@record
class Call(Expr):
    callee: Expr
    arguments: list[Expr]


@record
class MacroCall(Expr):
    name: Ident
    tokens: list[Token]


@record
class Index(Expr):
    target: Expr
    index: Expr


@record
class OpenSlice(Expr):
    target: Expr
    low: Expr | None
    high: Expr | None


@record
class Unary(Expr):
    operator: str
    operand: Expr


@record
class Borrow(Expr):
    mutable: str | None
    operand: Expr


@record
class Binary(Expr):
    left: Expr
    operator: str
    right: Expr


@record
class Assign(Expr):
    target: Expr
    operator: str
    value: Expr


@record
class Cast(Expr):
    operand: Expr
    target: Type


@record
class Try(Expr):
    operand: Expr


@record
class Let(Node):
    pattern: Pattern
    type: Type | None
    value: Expr | None


@record
class Block(Expr):
    """`None` stands for an empty statement, so a block that ends in `;` ends in `None`."""

    statements: list[Expr | Let | Item | None]


@record
class LetCondition(Node):
    pattern: Pattern
    value: Expr


@record
class Branch(Node):
    condition: Expr | LetCondition
    body: Block


@record
class If(Expr):
    """A whole `else if` ladder, flat however long it is."""

    branches: list[Branch]
    otherwise: Block | None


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
    body: Block


@record
class While(Expr):
    condition: Expr | LetCondition
    body: Block


@record
class For(Expr):
    pattern: Pattern
    source: Expr
    body: Block


@record
class Return(Expr):
    value: Expr | None = None


@record
class Break(Expr):
    value: Expr | None = None


@record
class Continue(Expr):
    pass


@record
class Parameter(Node):
    mutable: str | None
    name: Ident
    type: Type | None


@record
class Lambda(Expr):
    parameters: list[Parameter]
    outcome: Type | None
    body: Block


@record
class Unsafe(Expr):
    body: Block


@record
class Arena(Expr):
    label: Ident | None
    body: Expr


@record
class Limit(Node):
    key: Path
    value: Expr


@record
class Budget(Expr):
    limits: list[Limit]
    body: Expr


@record
class Sandbox(Expr):
    name: Ident
    limits: list[Limit]
    body: Block


@record
class TaskScope(Expr):
    deadline: Expr | None
    body: Block


@record
class Detach(Expr):
    body: Expr


@record
class Deadline(Expr):
    operand: Expr
    duration: Expr


@record
class Spawn(Expr):
    agent: Path
    arguments: list[Expr]


@record
class Send(Expr):
    target: Expr
    message: Ident
    arguments: list[Expr]


@record
class Ask(Send):
    pass


# Items


@record
class Argument(Node):
    name: Ident | None
    value: Expr


@record
class Attribute(Node):
    name: Ident
    arguments: list[Argument] | None


class Item(Node):
    __slots__ = ()


@record
class Decorated(Item):
    """An item with what was written before it."""

    item: Item
    attributes: Sequence[Attribute] = ()
    public: bool = False
    export_abi: str | None = None
    is_restricted: bool = False  # `pub(crate)`


@record
class Generic(Node):
    name: Ident
    bounds: list[Path] | None


@record
class Function(Item):
    qualifier: str | None
    name: Ident
    generics: list[Generic] | None
    parameters: list[Parameter]
    outcome: Type | None
    effects: Row | None
    where: list[Generic] | None
    requirements: list[Expr] | None
    # The cached library keeps each body pickled until a program reaches it.
    body: Expr | bytes | None = None


@record
class Package(Item):
    path: Path


@record
class Imported(Node):
    name: Ident
    alias: Ident | None


@record
class Use(Item):
    module: Path
    names: list[Imported]


@record
class Mod(Item):
    name: Ident
    items: list[Item] | None


@record
class FieldDeclaration(Node):
    name: Ident
    type: Type
    public: bool = False
    is_restricted: bool = False


@record
class Struct(Item):
    name: Ident
    generics: list[Generic] | None
    fields: list[FieldDeclaration] | None


@record
class Variant(Node):
    """The fields of `V(A, B)` are named `0` and `1`."""

    name: Ident
    fields: list[FieldDeclaration]


@record
class Enum(Item):
    name: Ident
    generics: list[Generic] | None
    variants: list[Variant]


@record
class Alias(Item):
    name: Ident
    generics: list[Generic] | None
    type: Type


@record
class Const(Item):
    name: Ident
    type: Type | None
    value: Expr | None = None  # a trait may leave it to each impl


@record
class Trait(Item):
    name: Ident
    parents: list[Path] | None
    items: list[Item]


@record
class Impl(Item):
    generics: list[Generic] | None
    trait: NamedType | None
    target: Type
    where: list[Generic] | None
    items: list[Item]


@record
class Extern(Item):
    abi: Ident | None
    items: list[Item]


@record
class Message(Node):
    name: Ident
    parameters: list[Parameter]
    reply: Type | None


@record
class Protocol(Item):
    name: Ident
    version: Ident | None
    messages: list[Message]


@record
class State(Node):
    name: Ident
    type: Type | None
    value: Expr | None


@record
class Handler(Node):
    name: Ident
    parameters: list[Parameter]
    reply: Type | None
    body: Expr


@record
class Initialiser(Handler):
    pass


@record
class Agent(Item):
    name: Ident
    parameters: list[Parameter] | None
    protocols: list[Path] | None
    members: list[State | Handler | Function]


@record
class Child(Node):
    name: Ident
    value: Expr


@record
class Restart(Node):
    count: Expr | None
    window: Expr | None


@record
class Backoff(Node):
    low: Expr
    high: Expr | None


@record
class Escalate(Node):
    pass


@record
class OnFail(Node):
    child: Ident | None
    actions: list[Restart | Backoff | Escalate]


@record
class Supervisor(Item):
    name: Ident
    parameters: list[Parameter]
    strategy: Ident | None
    duties: list[Child | OnFail]


@record
class SandboxItem(Item):
    sandbox: Sandbox


@record
class Capability(Item):
    name: Ident
    items: list[Item] | None


@record
class Macro(Item):
    name: Ident
    parameters: list[Ident]
    body: list[Token]


@record
class ProcMacro(Item):
    name: Ident
    parameters: list[Parameter]
    result: Type
    body: list[Token]
