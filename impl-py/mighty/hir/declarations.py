"""Turns the items of a package's files into definitions. Bodies are left for `bodies`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import did_you_mean
from mighty.diagnostics.source import Span, start_of
from mighty.hir import agents, attributes, lookup, proc_macros, signatures, types
from mighty.hir.items import (
    Adt,
    Agent,
    Alias,
    Const,
    Definition,
    Family,
    Function,
    Impl,
    Macro,
    Module,
    ModuleFile,
    Named,
    Package,
    Placeholder,
    Protocol,
    Scope,
    Shape,
    Signature,
    Trait,
    TypeParameter,
    Variant,
    in_library,
)
from mighty.hir.synthetic import self_parameter, synthetic_function
from mighty.syntax import tree


def declare(package: Package, files: Sequence[ModuleFile]) -> None:
    """Fills `package`. The first file is its own, and files of one name share a module."""
    declarer = _Declarer(package)
    package.manifest = files[0].manifest
    families = {package.manifest: Family(package.manifest, package.modules)}
    for file in files:
        family = families.setdefault(file.manifest, Family(file.manifest))
        module = Module(file.name, package, family=family, is_apart=file.is_apart)
        module = family.modules.setdefault(file.name, module)
        declarer.items(module, file.items)
    _link_dependencies(package, list(families.values()))
    if package.library is None and "std" not in package.core.names:
        public = {name: package.modules[name] for name in package.modules if name != "placeholders"}
        missing = package.modules["placeholders"].names.pop("std")
        assert isinstance(missing, Module)
        missing.names |= public
        package.core.names["std"] = missing
    declarer.finish()


def declare_in_block(outer: Module, items: list[tree.Item]) -> Module:
    """The items of a block are a module that only the block can see."""
    module = Module(outer.name, outer.package, outer, family=outer.family, is_block=True)
    declarer = _Declarer(outer.package)
    declarer.items(module, items)
    declarer.finish()
    return module


def _link_dependencies(package: Package, families: list[Family]) -> None:
    """A dependency's name means its `lib` module, which also holds its other modules."""
    by_root = {family.manifest.root: family for family in families if family.manifest}
    for family in families:
        for name, root in family.manifest.dependencies.items() if family.manifest else ():
            if root and (needed := by_root.get(root)):
                entry = needed.modules.get("lib") or Module(name, package, family=needed)
                entry.name = name
                entry.names = {**needed.modules, **entry.names}
                family.dependencies[name] = entry


class _Declarer:
    """Names every item first, so that the later steps can refer to any of them."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.report = package.report
        self.imports: list[Callable[[], object]] = []
        self.headers: list[Callable[[], object]] = []
        self.impls: list[Callable[[], object]] = []  # their constants may size an array
        self.details: list[Callable[[], object]] = []

    def items(self, module: Module, items: list[tree.Item]) -> None:
        for index, written in enumerate(items):
            decorated = _decorations(written)
            if isinstance(decorated.item, tree.Package) and (index or module.parent):
                message = "`package` must be the first item of its file"
                self.report.error(Code.UNEXPECTED_TOKEN, written.span, message)
            if definition := self._item(module, decorated):
                attributes.apply(decorated, definition)
                self._define(module, definition.name, definition.span, definition)

    def finish(self) -> None:
        for step in chain(self.imports, self.headers, self.impls, self.details):
            step()

    def _define(self, module: Module, name: str, span: Span, named: Named) -> None:
        table: dict[str, Named] = module.names
        if isinstance(named, Protocol):
            table = module.protocols  # type: ignore[assignment]
        elif isinstance(named, Macro):
            table = module.macros  # type: ignore[assignment]
        module.announce(name)
        earlier = table.setdefault(name, named)
        if earlier is not named:
            self._duplicate(name, span, span if isinstance(earlier, Module) else earlier.span)

    def _duplicate(self, name: str, span: Span, first: Span) -> None:
        label = (first, "first defined here")
        self.report.error(Code.UNRESOLVED_NAME, span, f"`{name}` is defined twice", label)

    def _item(self, module: Module, decorated: tree.Decorated) -> Definition | None:
        item = decorated.item
        match item:
            case tree.Function():
                return self._function(decorated, Scope(module))
            case tree.Struct() | tree.Enum():
                return self._adt(module, item)
            case tree.Alias():
                generics = signatures.type_parameters(item.generics)
                alias = Alias(item.name.text, item.name.span, module, item, generics)
                self.details.append(partial(signatures.alias_target, alias))
                return alias
            case tree.Const():
                return self._const(Scope(module), item)
            case tree.Trait():
                return self._trait(module, item)
            case tree.Impl():
                self.impls.append(partial(self._impl, module, item))
            case tree.Extern():
                self._extern(module, item)
            case tree.Protocol():
                protocol = Protocol(item.name.text, item.name.span, module)
                self.package.protocols.append(protocol)
                self.headers.append(partial(agents.define_protocol, protocol, item))
                return protocol
            case tree.Agent():
                state = Adt(item.name.text, item.name.span, module, Shape.AGENT_STATE)
                agent = Agent(item.name.text, item.name.span, module, item, state)
                self.details.append(partial(agents.define_agent, agent))
                return agent
            case tree.Supervisor():
                supervisor = Adt(item.name.text, item.name.span, module, Shape.SUPERVISOR)
                self.details.append(partial(agents.define_supervisor, supervisor, item))
                return supervisor
            case tree.SandboxItem():
                body = tree.Block(item.span, [item.sandbox, None])
                function = synthetic_function(item.sandbox.name, Scope(module), [], body)
                self.package.functions.append(function)
            case tree.Capability():
                return self._capability(module, item)
            case tree.Macro() | tree.ProcMacro():
                if isinstance(item, tree.ProcMacro):
                    proc_macros.check_purity(item, self.report)
                return Macro(item.name.text, item.name.span, module, item)
            case tree.Mod():
                return self._module(module, item)
            case tree.Use():
                module.imports.insert(0, partial(self._use, module, item))
                self.imports.append(module.resolve_imports)
        return None

    def _function(
        self, decorated: tree.Decorated, scope: Scope, owner: Impl | Trait | None = None
    ) -> Function:
        syntax = decorated.item
        assert isinstance(syntax, tree.Function)
        function = Function(syntax.name.text, syntax.name.span, scope.module, syntax, scope, owner)
        function.export_abi = decorated.export_abi
        self.package.functions.append(function)
        return function

    def _methods(self, owner: Impl | Trait, items: list[tree.Item], scope: Scope) -> None:
        for decorated in map(_decorations, items):
            if isinstance(decorated.item, tree.Const):
                function = self._const(scope, decorated.item).initialiser
                function.owner = owner
                attributes.apply(decorated, function)
                function.attributes |= {"constant"}
            elif isinstance(decorated.item, tree.Function):
                function = self._function(decorated, scope, owner)
                attributes.apply(decorated, function)
            else:
                self.report.error(Code.UNEXPECTED_TOKEN, decorated.span, "expected a method here")
                continue
            earlier = owner.methods.setdefault(function.name, function)
            if earlier is not function:
                self._duplicate(function.name, function.span, earlier.span)

    def _extern(self, module: Module, block: tree.Extern) -> None:
        abi = block.abi.text.strip('"').lower() if block.abi else "c"
        for decorated in map(_decorations, block.items):
            if not isinstance(decorated.item, tree.Function) or decorated.item.body:
                message = "an `extern` block holds only functions without bodies"
                self.report.error(Code.UNEXPECTED_TOKEN, decorated.span, message)
                continue
            function = self._function(decorated, Scope(module))
            if not in_library(module):
                self.headers.append(partial(self._opaque_types, module, function.syntax))
            function.extern_abi = abi
            attributes.apply(decorated, function)
            self._define(module, function.name, function.span, function)

    def _opaque_types(self, module: Module, foreign: tree.Function) -> None:
        """An unknown type behind a foreign function's pointer is one that only C looks into."""
        for written in (foreign.outcome, *[each.type for each in foreign.parameters]):
            target = written
            while isinstance(target, tree.PointerType):
                target = target.target
            if target is written or not isinstance(target, tree.NamedType) or target.path[1:]:
                continue
            name = target.path[0]
            if not (lookup.primitive(module, name.text) or lookup.find(module, name.text)):
                message = f"unknown type `{name.text}` is taken to be opaque"
                help = f"declare it as `struct {name.text}`"
                self.report.warn(Code.UNRESOLVED_TYPE, name.span, message, help)
                opaque = self._adt(module, tree.Struct(name.span, name, None, None))
                self._define(module, name.text, name.span, opaque)

    def _const(self, scope: Scope, item: tree.Const) -> Const:
        value = item.value
        if isinstance(value, tree.Borrow) and isinstance(value.operand, tree.Array):
            # `&[1, 2]` borrows a constant of its own, which no program can name.
            name = tree.Ident(item.name.span, f"{item.name.text}@{start_of(item.span)}")
            target = item.type.target if isinstance(item.type, tree.ReferenceType) else None
            storage = self._const(
                Scope(scope.module), tree.Const(item.span, name, target, value.operand)
            )
            scope.module.names[name.text] = storage
            value = tree.Borrow(value.span, value.mutable, name)
        initialiser = synthetic_function(item.name, scope, [], value, item.type)
        if item.type is None and scope.generics:
            message = f"`{item.name.text}` needs a type, as it belongs to a trait or a generic impl"
            self.report.error(Code.CANNOT_INFER_TYPE, item.name.span, message)
            initialiser.signature = Signature(list(scope.generics.values()), [], types.UNKNOWN)
        elif item.type is None:
            initialiser.signature = Signature([], [], types.Var())
        const = Const(item.name.text, item.name.span, scope.module, initialiser)
        self.package.consts.append(const)
        self.package.const_of[initialiser] = const
        self.package.functions.append(initialiser)
        return const

    def _capability(self, module: Module, item: tree.Capability) -> Adt:
        """Its functions are its methods, whether or not they write `self`."""
        capability = self._adt(module, tree.Struct(item.span, item.name, None, None))
        capability.attributes = frozenset({"capability"})
        methods = [_decorations(each) for each in item.items or ()]
        for method in methods:
            if isinstance(syntax := method.item, tree.Function):
                if [each.name.text for each in syntax.parameters[:1]] != ["self"]:
                    syntax.parameters.insert(0, self_parameter(syntax.name, mutable=None))
        target = tree.NamedType(item.name.span, [item.name], None)
        impl = tree.Impl(item.span, None, None, target, None, list(methods))

        def offer() -> None:
            for method in self._impl(module, impl).methods.values():
                method.attributes |= {"offered"}

        self.details.append(offer)
        return capability

    def _adt(self, module: Module, item: tree.Struct | tree.Enum) -> Adt:
        is_enum = isinstance(item, tree.Enum)
        adt = Adt(item.name.text, item.name.span, module, Shape.ENUM if is_enum else Shape.STRUCT)
        adt.generics = signatures.type_parameters(item.generics)
        if isinstance(item, tree.Enum):
            written = item.variants
        else:
            written = [tree.Variant(item.span, item.name, item.fields or [])]
            if any(field.public for field in written[0].fields):
                adt.marked_fields = {field.name.text: field for field in written[0].fields}
        self._distinct([variant.name for variant in written])
        for index, each in enumerate(written):
            adt.variants.append(Variant(adt, each.name.text, each.name.span, index))
            if is_enum:
                module.announce(each.name.text)
                module.variants.setdefault(each.name.text, []).append(adt.variants[-1])
        self.package.adts.append(adt)
        self.details.append(partial(self._fields, adt, item.generics, written))
        return adt

    def _fields(
        self, adt: Adt, generics: list[tree.Generic] | None, written: list[tree.Variant]
    ) -> None:
        scope = Scope(adt.module, self_type=adt.of(*adt.generics))
        scope = signatures.with_generics(scope, adt.generics, generics)
        scope.is_field = True
        for variant, each in zip(adt.variants, written, strict=True):
            self._distinct([field.name for field in each.fields])
            for field in each.fields:
                variant.fields[field.name.text] = signatures.resolve_type(field.type, scope)

    def _distinct(self, names: list[tree.Ident]) -> None:
        seen: dict[str, Span] = {}
        for name in names:
            if seen.setdefault(name.text, name.span) != name.span:
                self._duplicate(name.text, name.span, seen[name.text])

    def _trait(self, module: Module, item: tree.Trait) -> Trait:
        self_type = types.make(types.PARAM, TypeParameter("Self"))
        scope = Scope(module, {"Self": self_type}, self_type)
        trait = Trait(item.name.text, item.name.span, module, scope)
        self._methods(trait, item.items, scope)

        def find_parents() -> None:
            parents = [signatures.resolve_trait(path, scope) for path in item.parents or ()]
            trait.parents = [parent for parent in parents if parent]

        self.headers.append(find_parents)
        self.details.append(lambda: self_type.head.bounds.extend(trait.lineage()))
        return trait

    def _impl(self, module: Module, item: tree.Impl) -> Impl:
        generics = signatures.type_parameters(item.generics)
        scope = signatures.with_generics(Scope(module), generics, item.generics, item.where)
        target = scope.self_type = signatures.resolve_type(item.target, scope)
        trait = signatures.resolve_trait(item.trait.path, scope) if item.trait else None
        name = item.target.path[-1].text if isinstance(item.target, tree.NamedType) else str(target)
        span = item.trait.span if item.trait else item.target.span
        impl = Impl(name, span, generics, target, trait)
        self._methods(impl, item.items, scope)
        self.package.impls.append(impl)
        adt = target.head if target.kind is types.ADT else None
        if trait:
            self.package.impls_of.setdefault(trait, []).append(impl)
            self.package.impls_for.setdefault((trait, adt), []).append(impl)
        for method in (trait.methods | impl.methods if trait else impl.methods).values():
            self.package.methods.setdefault(method.name, []).append((impl, method))
            self.package.methods_for.setdefault((method.name, adt), []).append((impl, method))
        if trait and trait.name == "Drop" and in_library(trait.module) and target.kind is types.ADT:
            if target.head.module.package is self.package:
                target.head.destructor = impl.methods.get("drop")
        return impl

    def _module(self, parent: Module, item: tree.Mod) -> Definition | None:
        name = item.name
        if item.items is not None:
            module = Module(name.text, self.package, parent, family=parent.family)
            self._define(parent, name.text, name.span, module)
            self.items(module, item.items)
        elif in_library(parent):
            return Placeholder(name.text, name.span, parent)
        else:
            self.imports.append(partial(self._find_module, parent, [name]))
        return None

    def _find_module(self, asker: Module, path: tree.Path) -> Named | None:
        first = path[0]
        family = asker.family
        found = lookup.find_module(asker, first.text) or lookup.find(asker, first.text)
        if found is None:
            help = did_you_mean(first.text, ["std", *family.modules, *family.dependencies])
            if family.manifest and first.text in family.manifest.dependencies:
                help = "only a dependency with a `path` that holds `src/*.mty` can be loaded"
            message = f"there is no module `{first.text}`"
            self.report.error(Code.UNRESOLVED_MODULE, first.span, message, help=help)
            return None
        for name in path[1:]:
            found = lookup.find_member(found, name, asker)
        return found

    def _use(self, module: Module, item: tree.Use) -> None:
        module.importing |= {(each.alias or each.name).text for each in item.names}
        source = self._find_module(module, item.module) if item.module else None
        for imported in item.names:
            if source:
                found: Named | None = lookup.find_member(source, imported.name, module)
            else:
                found = None if item.module else self._find_module(module, [imported.name])
            name = imported.alias or imported.name
            if isinstance(found, Variant):
                module.variants.setdefault(name.text, []).append(found)
            else:
                found = found or Placeholder(name.text, name.span, module)
                self._define(module, name.text, name.span, found)


def _decorations(item: tree.Item) -> tree.Decorated:
    return item if isinstance(item, tree.Decorated) else tree.Decorated(item.span, item)
