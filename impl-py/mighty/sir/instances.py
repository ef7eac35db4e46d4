"""Every function that a program reaches, once for each choice of type arguments."""

import functools
from collections.abc import Callable, Hashable
from typing import NoReturn

from mighty.analysis import borrows
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError, undefined
from mighty.diagnostics.source import Span
from mighty.hir import items, types
from mighty.hir.items import Package, Trait, in_library
from mighty.hir.signatures import signature_of
from mighty.hir.types import DYN, Ty
from mighty.sir import dynamic, messages, variadic
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder
from mighty.sir.engine import Engine
from mighty.sir.escapes import Escapes
from mighty.sir.intrinsics import INTRINSICS
from mighty.sir.lowering import Lowering
from mighty.sir.shapes import Shapes, is_scalar
from mighty.typeck import printing, properties, traits

_Method = tuple[items.Function, tuple[Ty, ...]]
_INTRINSICS = INTRINSICS | {"call_opener": messages.call_opener}


class Instances:
    def __init__(self, package: Package, engine: Engine) -> None:
        assert package.library
        package.library.add_platforms()
        self.package = package
        self.library = package.library
        self.engine = engine
        self.shapes = Shapes.of(package)
        self.text = package.core_adt("Str").of()
        self.dispatch = dynamic.Dispatch(self)
        self.escapes = Escapes(self)
        self.closure_parameters: dict[Hashable, list[sir.Local]] = {}
        self.functions: list[sir.Function] = []
        self.initialisers: dict[sir.Local, sir.Function] = {}
        # Functions whose bodies are still to be written, each with the call that led to it.
        self.pending: list[tuple[sir.Function, Callable[[], object], Span]] = []
        self.origin: Span = 0  # the program's own call, while library code is being lowered
        self._generated: dict[Hashable, sir.Function] = {}
        self._constants: dict[items.Const, sir.Local | sir.Const | None] = {}
        self._agents: dict[items.Agent, sir.Agent] = {}
        self._messages: messages.Messages | None = None
        self._uses_of_agents = 0
        self._refused_among_agents: tuple[str, Span] | None = None
        self._any_destructor = any(adt.destructor for adt in package.adts)
        self.counts_closures = package.closures_drop and not engine.frees_memory
        self.needs_drop: Callable[[Ty], bool] = functools.cache(self._needs_drop)
        self.library_method = functools.cache(self._library_method)

    # What types need

    def _needs_drop(self, ty: Ty) -> bool:
        if is_scalar(ty):
            return False
        if not self.engine.frees_memory:
            return self.has_destructor(ty)
        if ty.kind is DYN or properties.has_destructor(ty) or self.library_method(ty, "release"):
            return True
        fields = [field for variant in self.shapes.variants(ty) for field in variant]
        return any(map(self.needs_drop, ty.args if ty.kind is types.ARRAY else fields))

    def has_destructor(self, ty: Ty) -> bool:
        """Whether the moment at which a value is dropped can be seen."""
        if is_scalar(ty):
            return False
        hides_one = self._any_destructor and properties.part_with_dyn(ty)
        return bool(hides_one or properties.part_with_destructor(ty) or self.ends_visibly(ty))

    def ends_visibly(self, ty: Ty) -> bool:
        """Whether it can be copied, and yet the end of its last copy may run a `Drop` impl."""
        if not self.package.closures_drop:
            return False
        return ty is self.shapes.shared or properties.part_with_function(ty) is not None

    def needs_clone(self, ty: Ty) -> bool:
        """Whether a copy of the top level alone would share something that it must not."""
        if self.engine.frees_memory or self.ends_visibly(ty):
            return self.needs_drop(ty)
        is_shared = ty in (self.text, self.shapes.shared) or ty.kind in (types.FN, types.HANDLE)
        return not (is_scalar(ty) or is_shared)

    def _library_method(self, ty: Ty, name: str) -> _Method | None:
        if ty.kind is types.HANDLE and not self.engine.runs_agents:
            found = self.library.modules["mailboxes"].names.get(f"handle_{name}")
            return (found, (ty,)) if isinstance(found, items.Function) else None
        return self._find_method(self.library, ty, name)

    def own_printer(self, ty: Ty) -> _Method | None:
        return printing.own_printer(self.package, ty)

    def _find_method(self, package: Package, ty: Ty, name: str) -> _Method | None:
        for impl, method in package.methods.get(name, ()):
            bindings = traits.instance_of(package, impl, ty)
            if bindings is not None and isinstance(method.owner, Trait):
                return method, (ty,)
            if bindings is not None:
                return method, tuple(bindings[parameter] for parameter in impl.generics)
        return None

    def parameters_of(self, function: items.Function, type_arguments: tuple[Ty, ...]) -> list[Ty]:
        signature = signature_of(function)
        bindings = dict(zip(signature.generics, type_arguments, strict=True))
        return [types.substitute(each, bindings) for each in signature.parameters]

    # Refusals

    def refuse(self, feature: str, site: Span, row: str = "operation") -> NoReturn:
        if self.engine.refusal:
            self.refuse_by_row(row, site, feature)
        message = f"the `{self.engine.name}` back end does not support {feature}"
        raise RefusedError(Code.UNSUPPORTED_BY_BACKEND, self.users(site), message)

    def refuse_by_row(self, key: str, site: Span, subject: object = None) -> NoReturn:
        assert self.engine.refusal
        raise self.engine.refusal(key, self.users(site), subject)

    def require(self, primitive: str, site: Span) -> None:
        if primitive in self.engine.lacks:
            self.refuse_by_row(self.engine.lacks[primitive], site)
        self._uses_of_agents += primitive == "spawn"
        if primitive in self.engine.lacks_among_agents and not self._refused_among_agents:
            self._refused_among_agents = self.engine.lacks_among_agents[primitive], self.users(site)
        if self._uses_of_agents and self._refused_among_agents:
            self.refuse_by_row(*self._refused_among_agents)

    def users(self, site: Span) -> Span:
        """`site` if it is in the program, and else the program's call that led there."""
        return self.origin if self.library.report.sources.holds(site) else site

    # Functions

    def define(self, function: sir.Function, build: Callable[[], object], site: Span = 0) -> None:
        def write() -> None:
            before = self._uses_of_agents
            build()
            if self._uses_of_agents > before and not self.engine.runs_agents:
                self._messages = self._messages or messages.Messages(self)
                self._messages.rewrite(function)

        self.functions.append(function)
        self.pending.append((function, write, self.users(site)))

    def finish(self, start: sir.Function) -> None:
        """Writes what depends on the whole program."""
        self.dispatch.finish()
        if self._messages:
            self._messages.wind_down_after(start)

    def generate(
        self,
        key: Hashable,
        function: sir.Function,
        write: Callable[[Builder, list[sir.Local]], object],
    ) -> sir.Function:
        """The function made for `key`; `function` itself, written by `write`, the first time."""
        if self._generated.setdefault(key, function) is function:
            builder = Builder(self, function)
            self.define(
                function, lambda: builder.build(lambda: write(builder, function.parameters))
            )
        return self._generated[key]

    def call(
        self,
        builder: Builder,
        function: items.Function,
        type_arguments: tuple[Ty, ...],
        arguments: list[sir.Expr],
        site: Span,
    ) -> sir.Expr:
        if isinstance(function.owner, Trait):
            if type_arguments[0].kind is DYN and function.owner in type_arguments[0].head.lineage():
                return dynamic.call_method(builder, function, type_arguments[0], arguments, site)
            function, type_arguments = traits.implementation(self.package, function, type_arguments)
        signature, name = signature_of(function), function.qualified_name
        bindings = dict(zip(signature.generics, type_arguments, strict=True))
        result = types.substitute(signature.result, bindings)
        target: sir.Target
        if in_library(function.module) and name in self.engine.primitives:
            target = sir.Primitive(name, type_arguments)
            if self.counts_closures and "escapes" not in function.attributes:
                arguments = _with_closures_lent(builder, signature.parameters, arguments)
        elif function.syntax.body is not None or isinstance(function.owner, items.Agent):
            target = self.instance(function, type_arguments, site)
        elif in_library(function.module) and function.extern_abi == "mighty":
            if name in _INTRINSICS:
                return _INTRINSICS[name](builder, (*type_arguments, types.UNIT)[0], arguments, site)
            self.require(name, site)
            supplied = self._platforms_own(name)
            if supplied is None:
                self.refuse(f"the library function `{name}`", site)
            return self.call(builder, supplied, type_arguments, arguments, site)
        elif function.extern_abi and function.extern_abi in self.engine.abis:
            if not in_library(function.module) and variadic.would_go_wrong(name, len(arguments)):
                self.refuse(
                    f"the variadic C function `{name}` on Apple's AArch64", site, "variadic"
                )
            target = sir.Foreign(function.name, function.extern_abi)
        elif function.extern_abi and self.engine.refusal:
            self.refuse_by_row("foreign_abi", site, function.extern_abi)
        elif function.extern_abi:
            self.refuse(f"calls to `extern {function.extern_abi}` functions", site)
        else:
            raise undefined(name, self.users(site))
        return sir.Call(result, target, arguments, site)

    def platform_function(self, name: str) -> items.Function:
        return self._platforms_own(name) or self.package.core_function(name)

    def _platforms_own(self, name: str) -> items.Function | None:
        for module in self.engine.platform:
            found = self.library.modules[module].names.get(name)
            if isinstance(found, items.Function) and found.syntax.body is not None:
                return found
        return None

    def body_of(self, function: items.Function) -> items.Body:
        borrows.checked_body(function)
        assert function.body
        return function.body

    def instance(
        self, function: items.Function, type_arguments: tuple[Ty, ...], site: Span
    ) -> sir.Function:
        key = (function, type_arguments)
        if key in self._generated:
            return self._generated[key]
        if any(
            ty.size > 4 * types.MAX_SIZE or ty.depth > 2 * types.MAX_DEPTH for ty in type_arguments
        ):
            message = f"`{function.name}` is used with ever larger type arguments"
            raise RefusedError(Code.MONOMORPHISATION_FAILED, self.users(site), message)
        signature, is_library = signature_of(function), in_library(function.module)
        body, name = self.body_of(function), function.qualified_name
        bindings = dict(zip(signature.generics, type_arguments, strict=True))
        parameters = [
            sir.Local(types.substitute(each.ty, bindings), each.name, borrowed=each.kept)
            for each in body.parameters
        ]
        name += f"[{', '.join(map(str, type_arguments))}]" if type_arguments else ""
        result = types.substitute(signature.result, bindings)
        lowered = self._generated[key] = sir.Function(
            name, function.span, parameters, result, is_library
        )
        lowered.is_cold = is_library and "cold" in function.attributes

        def build() -> None:
            lowering = Lowering(self, lowered, bindings)
            lowering.places |= zip(body.parameters, parameters, strict=True)
            lowering.build(lambda: lowering.deliver(body.value, lowering.give_back))

        self.define(lowered, build, site)
        return lowered

    def agent(self, agent: items.Agent, site: Span) -> sir.Agent:
        self.require("spawn", site)
        if agent not in self._agents:
            constructor = self.instance(agent.constructor, (), site)
            handlers = {
                name: self.instance(each, (), site) for name, each in agent.handlers.items()
            }
            for function in (constructor, *handlers.values()):
                function.fixed = True
            self._agents[agent] = sir.Agent(agent.name, constructor, handlers)
        return self._agents[agent]

    def constant(self, const: items.Const) -> sir.Local | sir.Const:
        """Its value if that is a literal, and else a global that is set before `main` starts."""
        if const not in self._constants:
            self._constants[const] = None
            initialiser = self.instance(const.initialiser, (), const.span)
            function, build, origin = self.pending.pop()
            build()
            self.pending.append((function, lambda: None, origin))
            match initialiser.body:
                case [sir.Return(value=sir.Const() as literal)]:
                    self._constants[const] = literal
                case _:
                    place = sir.Local(initialiser.result, const.name, borrowed=True, is_global=True)
                    self._constants[const], self.initialisers[place] = place, initialiser
        found = self._constants[const]
        if found is None:
            message = f"`{const.name}` is defined in terms of itself"
            raise RefusedError(Code.UNRESOLVED_VALUE, const.span, message)
        return found


def _with_closures_lent(
    builder: Builder, declared: list[Ty], arguments: list[sir.Expr]
) -> list[sir.Expr]:
    """A primitive only calls a closure that it is given, so its caller has to drop that."""
    if all(ty.kind is not types.FN for ty in declared):
        return arguments
    return [
        sir.Read(ty=each.ty, place=builder.store(each), mode=sir.Mode.ALIAS)
        if ty.kind is types.FN
        else builder.spill(each)
        for ty, each in zip(declared, arguments, strict=True)
    ]
