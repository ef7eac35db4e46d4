"""Everything that a name can mean at the top level of a module."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TYPE_CHECKING

import attrs

from mighty.diagnostics.report import Diagnostic, Report
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.manifest import Manifest
from mighty.hir.types import Ty
from mighty.records import record
from mighty.syntax import tree

if TYPE_CHECKING:
    from mighty.hir.nodes import Expr, Local


@record
class Definition:
    name: str
    span: Span
    module: Module
    public: bool = attrs.field(default=False, kw_only=True)
    attributes: frozenset[str] = attrs.field(default=frozenset(), kw_only=True)


@record
class Module:
    name: str
    package: Package
    parent: Module | None = None
    names: dict[str, Named] = attrs.Factory(dict)
    # These may share a name with a type or a function.
    protocols: dict[str, Protocol] = attrs.Factory(dict)
    macros: dict[str, Macro] = attrs.Factory(dict)
    variants: dict[str, list[Variant]] = attrs.Factory(dict)
    family: Family = attrs.field(kw_only=True)
    is_block: bool = attrs.field(default=False, kw_only=True)
    is_apart: bool = attrs.field(default=False, kw_only=True)
    # Its `use` lines that are not resolved yet, last first.
    imports: list[Callable[[], object]] = attrs.Factory(list)
    importing: set[str] = attrs.Factory(set)

    def announce(self, name: str) -> None:
        if self.parent is None and not self.is_apart:
            self.family.definers.setdefault(name, {})[self] = None

    def resolve_imports(self) -> None:
        while self.imports:
            self.imports.pop()()


@record
class Family:
    """The files of one manifest, which see each other's names."""

    manifest: Manifest | None
    modules: dict[str, Module] = attrs.Factory(dict)
    dependencies: dict[str, Module] = attrs.Factory(dict)
    # The files that define an item or a variant of each name, as an ordered set.
    definers: dict[str, dict[Module, None]] = attrs.Factory(dict)


@record
class ModuleFile:
    name: str
    items: list[tree.Item]
    manifest: Manifest | None = None
    is_apart: bool = False  # no other file sees its names


@record
class Placeholder(Definition):
    """A name that upstream's prelude or library has and ours lacks. It checks and never runs."""


@record
class Macro(Definition):
    syntax: tree.Macro | tree.ProcMacro


@record
class TypeParameter:
    name: str
    bounds: list[Trait] = attrs.Factory(list)


@record
class Scope:
    """Where a signature or a body stands, for looking up the types that it names."""

    module: Module
    generics: dict[str, Ty] = attrs.Factory(dict)
    self_type: Ty | None = None
    is_body: bool = False  # where `_` is a type to be inferred
    # Inside a macro: what each parameter stands for, and where that was written.
    arguments: dict[str, tuple[tree.Expr, Scope]] = attrs.Factory(dict)
    is_field: bool = False
    rows: tuple[str, ...] = ()  # the row variables in a signature's own effect clause

    @property
    def report(self) -> Report:
        return self.module.package.report


@record
class Variant:
    adt: Adt
    name: str
    span: Span
    index: int
    fields: dict[str, Ty] = attrs.Factory(dict)

    @property
    def is_positional(self) -> bool:
        return not self.fields or "0" in self.fields


class Shape(enum.Enum):
    STRUCT = enum.auto()
    ENUM = enum.auto()
    AGENT_STATE = enum.auto()
    SUPERVISOR = enum.auto()


@record
class Adt(Definition):
    """A struct or an enum. A struct is its only variant."""

    shape: Shape
    generics: list[Ty] = attrs.Factory(list)
    variants: list[Variant] = attrs.Factory(list)
    derives: dict[str, Span] = attrs.Factory(dict)
    destructor: Function | None = None
    start: Function | None = None  # of a supervisor
    # Of a struct that marks any field `pub`.
    marked_fields: dict[str, tree.FieldDeclaration] = attrs.Factory(dict)

    def of(self, *arguments: Ty) -> Ty:
        return types.make(types.ADT, self, arguments)

    def variant(self, name: str) -> Variant | None:
        return next((variant for variant in self.variants if variant.name == name), None)


@record
class Alias(Definition):
    syntax: tree.Alias
    generics: list[Ty] = attrs.Factory(list)
    target: Ty | None = None
    resolving: bool = False


@record
class Signature:
    # Those of the enclosing impl or trait come first.
    generics: list[Ty]
    parameters: list[Ty]
    result: Ty
    effects: frozenset[str] | None = None  # None where no clause is written
    row_variables: tuple[str, ...] = ()


@record
class Body:
    parameters: list[Local]
    value: Expr
    # Set by the borrow checker: the calls, comparisons and closures that depend on their types.
    demands: list[Expr] = attrs.Factory(list)


@record
class Function(Definition):
    syntax: tree.Function
    scope: Scope
    owner: Impl | Trait | Agent | None = None
    extern_abi: str | None = None
    export_abi: str | None = None
    # Filled in on demand, so that a program pays only for the library that it uses.
    signature: Signature | None = None
    body: Body | None = None

    @property
    def is_method(self) -> bool:
        return bool(self.syntax.parameters) and self.syntax.parameters[0].name.text == "self"

    @property
    def qualified_name(self) -> str:
        return f"{self.owner.name}.{self.name}" if self.owner else self.name


@record
class Const(Definition):
    """A constant is checked and lowered as a function without parameters."""

    initialiser: Function
    # Kept by `constants`: an integer and its type, or that no value can be found while checking.
    value: tuple[int, Ty] | None = None
    is_unknowable: bool = False


@record
class Trait(Definition):
    scope: Scope
    parents: list[Trait] = attrs.Factory(list)
    methods: dict[str, Function] = attrs.Factory(dict)

    def lineage(self) -> list[Trait]:
        found, seen = [self], {self}
        for trait in found:
            found += [parent for parent in trait.parents if parent not in seen]
            seen.update(trait.parents)
        return found


@record
class Impl:
    name: str
    span: Span
    generics: list[Ty]
    target: Ty
    trait: Trait | None
    methods: dict[str, Function] = attrs.Factory(dict)


@record
class Message:
    name: str
    span: Span
    parameters: list[Ty]
    reply: Ty


@record
class Protocol(Definition):
    messages: dict[str, Message] = attrs.Factory(dict)


@record
class Agent(Definition):
    """Its handlers and methods are functions whose first parameter is `&mut` its state."""

    syntax: tree.Agent
    state: Adt
    protocols: list[Protocol] = attrs.Factory(list)
    speaks_unknown_protocol: bool = False
    constructor: Function = attrs.field(init=False)
    handlers: dict[str, Function] = attrs.Factory(dict)
    methods: dict[str, Function] = attrs.Factory(dict)

    def message(self, name: str) -> Message | None:
        return next((p.messages[name] for p in self.protocols if name in p.messages), None)


Named = Definition | Module | Variant


@record
class Package:
    """A set of modules that are compiled together: a program, or the standard library."""

    report: Report
    library: Package | None
    profile: str = "host"
    manifest: Manifest | None = None
    # The program's own files. Those of its dependencies are reached through their `family`.
    modules: dict[str, Module] = attrs.Factory(dict)
    functions: list[Function] = attrs.Factory(list)
    adts: list[Adt] = attrs.Factory(list)
    consts: list[Const] = attrs.Factory(list)
    const_of: dict[Function, Const] = attrs.Factory(dict)  # by initialiser
    impls: list[Impl] = attrs.Factory(list)
    impls_of: dict[Trait, list[Impl]] = attrs.Factory(dict)
    agents: list[Agent] = attrs.Factory(list)
    protocols: list[Protocol] = attrs.Factory(list)
    # Methods by name, whatever they are implemented for.
    methods: dict[str, list[tuple[Impl, Function]]] = attrs.Factory(dict)
    # Both again, by the struct or enum that they are for, or None if they are for another type.
    impls_for: dict[tuple[Trait, Adt | None], list[Impl]] = attrs.Factory(dict)
    methods_for: dict[tuple[str, Adt | None], list[tuple[Impl, Function]]] = attrs.Factory(dict)
    asking: set[tuple[Ty, Trait]] = attrs.Factory(set)  # bounds that are being looked into
    dyn_uses: list[tuple[Trait, Span]] = attrs.Factory(list)
    # Generic functions that were checked again for some type arguments, and the first fault.
    instances: dict[tuple[Function, tuple[Ty, ...]], Diagnostic | None] = attrs.Factory(dict)
    # Functions that use a source, a sink or a placeholder, without which taint cannot matter.
    reaching_outside: set[Function] = attrs.Factory(set)
    # Values given where a type is wanted that may hold a row, and whether that is a `let`'s.
    row_uses: list[tuple[Function, Expr, Ty, bool]] = attrs.Factory(list)
    writes_rows: bool = False  # in any function type
    # Whether references hidden in a function's arguments may reach an agent or a task.
    escapes: dict[Function, bool] = attrs.Factory(dict)
    # Whether some closure captures a value with a `Drop` impl.
    closures_drop: bool = False
    # Names of capability parameters, to explain their use where they are out of scope.
    capability_names: dict[str, Span] = attrs.Factory(dict)
    # Of the library: declares, the first time, the modules that only lowering needs.
    add_platforms: Callable[[], None] = attrs.field(init=False)

    @property
    def core(self) -> Module:
        """The module whose public names are the prelude, and whose others the compiler calls."""
        return (self.library or self).modules["core"]

    def core_adt(self, name: str) -> Adt:
        found = self.core.names[name]
        assert isinstance(found, Adt)
        return found

    def core_function(self, name: str) -> Function:
        found = self.core.names[name]
        assert isinstance(found, Function)
        return found


def in_library(module: Module) -> bool:
    return module.package.library is None


def is_core(ty: Ty, name: str) -> bool:
    """Whether a type is the library's struct or enum of that name."""
    return ty.kind is types.ADT and ty.head.name == name and in_library(ty.head.module)


def has_attribute(ty: Ty, attribute: str) -> bool:
    return ty.kind is types.ADT and attribute in ty.head.attributes


def field_types(ty: Ty, variant: int = 0) -> list[Ty]:
    """The fields of a tuple, a struct or one variant, with the type's arguments filled in."""
    if ty.kind is types.TUPLE:
        return list(ty.args)
    if ty.kind is types.UNION:
        return [ty.args[variant]]
    adt: Adt = ty.head
    declared = adt.variants[variant].fields.values()
    if not ty.args:
        return list(declared)
    bindings = dict(zip(adt.generics, ty.args, strict=True))
    return [types.substitute(field, bindings) for field in declared]


def is_enum(ty: Ty) -> bool:
    return ty.kind is types.UNION or (ty.kind is types.ADT and ty.head.shape is Shape.ENUM)


def variant_count(ty: Ty) -> int:
    if ty.kind is types.ADT:
        return len(ty.head.variants)
    return len(ty.args) if ty.kind is types.UNION else 1


def parts_of(ty: Ty) -> list[Ty]:
    """The types that a value of this type holds directly, in any variant."""
    if ty.kind is types.ADT:
        return [part for index in range(variant_count(ty)) for part in field_types(ty, index)]
    return list(ty.args) if ty.kind in (types.TUPLE, types.ARRAY, types.UNION) else []
