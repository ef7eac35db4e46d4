"""Calls that leave the program or enter it, reduced to numbers, pointers and plain structs.

    fn f(s: Str, items: &[T], mut out: Vec[U8], g: fn(I32))
    =>  f(start, size, first, count, start, room, &length, address of an entry that calls g)

How a plain struct then travels is the back end's concern.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NoReturn

import attrs

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError
from mighty.diagnostics.source import Span
from mighty.hir import items, types
from mighty.hir.items import Package, in_library, is_core, is_enum, parts_of
from mighty.hir.signatures import signature_of
from mighty.hir.types import ADT, ARRAY, FN, POINTER, REF, SLICE, U32, UNIT, USIZE, Ty
from mighty.sir import dynamic
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder, borrow, cast, deref, read, take
from mighty.sir.engine import Engine
from mighty.sir.instances import Instances
from mighty.sir.lowering import Lowering
from mighty.sir.shapes import CODE

# In `Program.helpers`, this goes before the symbol of each function that the outside may call.
EXPORT = "export "
# The primitive that turns the address of an entry into one that C can call.
C_ENTRY = "c_entry"
# As the symbol of a foreign call: the first argument is the address to call.
THROUGH_POINTER = ""

_BYTES = types.pointer(types.U8)
_Invoke = Callable[[Builder, list[sir.Expr]], sir.Expr]


@attrs.frozen
class Interface:
    """What a built program offers beside its `main`."""

    exports: Mapping[str, items.Function] = attrs.field(factory=dict)
    # A component has no WASI preview 1, so the library's `component` module stands in for it.
    is_component: bool = False


def is_text(ty: Ty) -> bool:
    return is_core(ty, "Str") or is_core(ty, "String")


def is_number(ty: Ty) -> bool:
    """Or a Bool or a Char."""
    return ty in (types.BOOL, types.F32, types.F64) or types.WIDTHS.get(ty, (128,))[0] <= 64


def _is_plain(ty: Ty) -> bool:
    """Whether C has a type with the same bytes and the same meaning."""
    if ty.kind is ADT and (in_library(ty.head.module) or is_enum(ty) or ty.head.destructor):
        return False
    if parts := parts_of(ty):
        return all(map(_is_plain, parts)) and not (ty.kind is ARRAY and ty.head == 0)
    return is_number(ty) or ty.kind is POINTER


def _is_slice(ty: Ty) -> bool:
    return ty.kind is REF and ty.args[0].kind is SLICE and _is_plain(ty.args[0].args[0])


def _passes_as_is(ty: Ty) -> bool:
    return _is_plain(ty.args[0]) if ty.kind is REF else _is_plain(ty) and ty.kind is not ARRAY


def _returns_as_is(ty: Ty) -> bool:
    return ty in (UNIT, types.NEVER) or (ty.kind is not REF and _passes_as_is(ty))


def _buffers(function: items.Function) -> tuple[bool, ...]:
    return tuple(bool(parameter.mutable) for parameter in function.syntax.parameters)


class Interpreted(Instances):
    """Instances for the interpreter, which takes arguments apart as it runs."""

    def call(
        self,
        builder: Builder,
        function: items.Function,
        type_arguments: tuple[Ty, ...],
        arguments: list[sir.Expr],
        site: Span,
    ) -> sir.Expr:
        call = super().call(builder, function, type_arguments, arguments, site)
        if function.extern_abi != "c" or not any(buffers := _buffers(function)):
            return call
        held = [
            builder.store(_buffer(builder, each, site) if is_buffer else each)
            for each, is_buffer in zip(arguments, buffers, strict=True)
        ]
        return sir.Call(call.ty, sir.Foreign(function.name, "c", buffers), [*map(take, held)], site)


class Boundary(Instances):
    """Instances for an engine that compiles."""

    def __init__(self, package: Package, engine: Engine, interface: Interface) -> None:
        super().__init__(package, engine)
        self._interface = interface
        self._turns: sir.Function | None = None
        self._is_wasm = "c" not in engine.abis

    def call(
        self,
        builder: Builder,
        function: items.Function,
        type_arguments: tuple[Ty, ...],
        arguments: list[sir.Expr],
        site: Span,
    ) -> sir.Expr:
        if function.extern_abi == "wasi" and self._interface.is_component:
            return self._call_stand_in(builder, function, arguments, site)
        if function.extern_abi == "wasi 0.2" and in_library(function.module):
            target = sir.Foreign(function.name, function.extern_abi)
            return sir.Call(signature_of(function).result, target, arguments, site)
        call = super().call(builder, function, type_arguments, arguments, site)
        if function.extern_abi != "c" or in_library(function.module):
            return call
        return self._call_c(builder, function.name, arguments, _buffers(function), call.ty, site)

    def library_function(self, module: str, name: str) -> items.Function:
        found = self.library.modules[module].names[name]
        assert isinstance(found, items.Function)
        return found

    def _help(self, builder: Builder, name: str, site: Span, *arguments: sir.Expr) -> sir.Expr:
        return self.call(builder, self.library_function("foreign", name), (), [*arguments], site)

    def _refuse_type(self, action: str, site: Span) -> NoReturn:
        self.refuse_by_row("wasm_type" if self._is_wasm else "c_type", site, action)

    def _call_stand_in(
        self, builder: Builder, function: items.Function, arguments: list[sir.Expr], site: Span
    ) -> sir.Expr:
        stand_in = self.library.modules["component"].names.get(function.name)
        if not in_library(function.module) or not isinstance(stand_in, items.Function):
            self.refuse_by_row("preview_1", site, function.name)
        wanted = signature_of(stand_in).parameters
        passed = [cast(ty, argument) for ty, argument in zip(wanted, arguments, strict=True)]
        return cast(signature_of(function).result, self.call(builder, stand_in, (), passed, site))

    # Outward

    def _call_c(
        self,
        builder: Builder,
        symbol: str,
        arguments: list[sir.Expr],
        buffers: Sequence[bool],
        result: Ty,
        site: Span,
    ) -> sir.Expr:
        if not _returns_as_is(result):
            self._refuse_type(f"a `{result}` result from C", site)
        target = sir.Foreign(symbol, "c")
        if all(_passes_as_is(argument.ty) for argument in arguments):
            return sir.Call(result, target, arguments, site)
        # Every argument is evaluated before any is taken apart, since one may move another's bytes.
        held = [
            builder.store(_buffer(builder, each, site) if is_buffer else each)
            for each, is_buffer in zip(arguments, buffers, strict=True)
        ]
        passed: list[sir.Expr] = []
        afterwards: list[sir.Statement] = []
        for local, is_buffer in zip(held, buffers, strict=True):
            if is_buffer:
                parts = ("buffer_start", "buffer_room", "buffer_length")
                passed += [self._help(builder, part, site, read(local)) for part in parts]
                checked = self._help(builder, "check_buffer", site, read(local))
                afterwards.append(sir.Evaluate(checked))
            elif local.ty.kind is FN:
                passed.append(self._callback(builder, local, afterwards, site))
            else:
                passed += self._taken_apart(builder, local, site)
        returned = builder.store(sir.Call(result, target, passed, site))
        builder.out += afterwards
        return take(returned)

    def _taken_apart(self, builder: Builder, local: sir.Local, site: Span) -> list[sir.Expr]:
        if is_text(local.ty):
            text = local if local.ty is self.text else builder.field(local, 0)
            return [read(builder.field(text, 0)), read(builder.field(text, 1))]
        if _is_slice(local.ty):
            whole = deref(read(local))
            first = builder.call_core("address_of_elements", whole.ty.args, [borrow(whole)], site)
            return [first, sir.Length(USIZE, whole)]
        if not _passes_as_is(local.ty):
            self._refuse_type(f"passing `{local.ty}` to C", site)
        return [take(local)]

    def _callback(
        self, builder: Builder, closure: sir.Local, afterwards: list[sir.Statement], site: Span
    ) -> sir.Expr:
        """C may keep a function that captures nothing. Any other is lent until the call returns."""
        ty, made = closure.ty, _origin(builder, take(closure))
        key: Hashable
        match made:
            case sir.Make(fields=[sir.Address() as code, sir.Const() as nothing]):
                key = code.function

                def find(inner: Builder) -> sir.Place:
                    again: list[sir.Expr] = [sir.Address(CODE, code.function), nothing]
                    return inner.store(sir.Make(ty, 0, again))

            case _:
                slot = key = self._new_pointer_global(site)
                afterwards.append(sir.Assign(slot, read(builder.store(read(slot)))))
                address = builder.call_core("address_of", [ty], [borrow(closure)], site)
                builder.out.append(sir.Assign(slot, cast(_BYTES, address)))

                def find(inner: Builder) -> sir.Place:
                    lent = inner.store(self._help(inner, "check_lent_closure", site, read(slot)))
                    return deref(cast(types.pointer(ty), read(lent)))

        def invoke(inner: Builder, values: list[sir.Expr]) -> sir.Expr:
            return dynamic.call_closure(inner, find(inner), values, site)

        entry = self._entry(key, "callback", ty.args[:-1], ty.args[-1], invoke, site)
        return sir.Call(CODE, sir.Primitive(C_ENTRY, ()), [sir.Address(CODE, entry)], site)

    def _new_pointer_global(self, site: Span) -> sir.Local:
        slot = sir.Local(_BYTES, "lent", borrowed=True, is_global=True)
        self.initialisers[slot] = self.generate(
            "null",
            sir.Function("null", site, [], _BYTES),
            lambda builder, _: builder.give_back(sir.Const(_BYTES, None)),
        )
        return slot

    # Inward

    def export(self, function: items.Function) -> sir.Function:
        signature, site = signature_of(function), function.span

        def invoke(builder: Builder, values: list[sir.Expr]) -> sir.Expr:
            return self.call(builder, function, (), values, site)

        self.origin = site
        name, result = function.name, signature.result
        return self._entry(function, name, signature.parameters, result, invoke, site)

    def helpers(self, site: Span) -> dict[str, sir.Function]:
        """The exports, and the library functions that the host or the entry points call."""
        exports = self._interface.exports
        found = {EXPORT + symbol: self.export(function) for symbol, function in exports.items()}
        wanted = {}
        if self._is_wasm:
            wanted["flush"] = self.library_function("wasi", "flush")
            signatures = [signature_of(function) for function in exports.values()]
            takes_text = any(is_text(ty) for each in signatures for ty in each.parameters)
            if takes_text or self._interface.is_component:
                wanted[EXPORT + "cabi_realloc"] = self.library_function("foreign", "cabi_realloc")
            if any(is_text(each.result) for each in signatures):
                wanted[EXPORT + "cabi_post_text"] = self.library_function(
                    "foreign", "cabi_post_text"
                )
        for symbol in wanted.keys() & found.keys():
            self.refuse_by_row("taken_name", found[symbol].span, symbol.removeprefix(EXPORT))
        found |= {key: self.instance(function, (), site) for key, function in wanted.items()}
        if exports:
            nothing = sir.Const(types.I32, 0)
            self._turns = self.generate(
                "take_turns",
                sir.Function("take_turns", site, [], types.I32),
                lambda builder, _: builder.give_back(nothing),
            )
        return found

    def turns_after_exports(self) -> dict[str, sir.Function]:
        """Once the whole program is known: what handles queued messages, if there can be any."""
        if not (self._messages and self._turns):
            return {}
        self._turns.fixed = True
        self._messages.take_turns_after(self._turns)
        return {"take_turns": self._turns}

    def _entry(
        self,
        key: Hashable,
        name: str,
        parameters: Sequence[Ty],
        result: Ty,
        invoke: _Invoke,
        site: Span,
    ) -> sir.Function:
        groups = [[sir.Local(part, "part") for part in self._parts(ty, site)] for ty in parameters]
        is_simple = result in (UNIT, types.NEVER) or is_number(result)
        if not (is_simple or is_text(result) or (_returns_as_is(result) and not self._is_wasm)):
            self._refuse_type(f"returning `{result}` to the host", site)

        def write(builder: Builder, _: list[sir.Local]) -> None:
            values = [
                take(builder.store(self._put_together(builder, ty, parts, site)))
                for ty, parts in zip(parameters, groups, strict=True)
            ]
            value = invoke(builder, values)
            if is_text(result):
                if result is not self.text:
                    value = builder.call_core("text_of", [], [value], site)
                helper = "text_for_host" if self._is_wasm else "text_for_c"
                value = self._help(builder, helper, site, value)
            builder.give_back(value)

        flat = [part for group in groups for part in group]
        returned = _BYTES if is_text(result) else result
        entry = sir.Function(f"{name}.entry", site, flat, returned, fixed=True)
        return self.generate(("entry", key), entry, write)

    def _parts(self, ty: Ty, site: Span) -> list[Ty]:
        if is_text(ty):
            return [_BYTES, U32 if self._is_wasm else USIZE]
        if is_number(ty) or (_passes_as_is(ty) and not self._is_wasm):
            return [ty]
        if self._is_wasm or not (_is_slice(ty) or ty.kind is FN):
            self._refuse_type(f"taking `{ty}` from the host", site)
        return [CODE] if ty.kind is FN else [types.pointer(ty.args[0].args[0]), USIZE]

    def _put_together(
        self, builder: Builder, ty: Ty, parts: list[sir.Local], site: Span
    ) -> sir.Expr:
        values = [take(part) for part in parts]
        if is_text(ty):
            helper = "text_from_host" if self._is_wasm else "text_from_c"
            text = self._help(builder, helper, site, *values)
            return text if ty is self.text else builder.call_core("string_of", [], [text], site)
        if _is_slice(ty):
            return cast(ty, builder.call_core("slice_at", ty.args[0].args, values, site))
        if ty.kind is FN:
            address = self._help(builder, "check_callback", site, *values)
            return self._closure_over(builder, ty, address, site)
        return values[0]

    def _closure_over(self, builder: Builder, ty: Ty, address: sir.Expr, site: Span) -> sir.Expr:
        held = types.tuple_of(CODE)

        def write(inner: Builder, parameters: list[sir.Local]) -> None:
            shared = inner.call_core("shared_value", [held], [read(parameters[0])], site)
            code = read(inner.field(deref(read(inner.store(shared))), 0))
            values = [code, *map(take, dynamic.received(inner, 1))]
            buffers = [False] * len(values)
            inner.give_back(
                self._call_c(inner, THROUGH_POINTER, values, buffers, ty.args[-1], site)
            )

        code = dynamic.closure_code(self, "c_function", ty, site)
        code = self.generate(("c_function", ty), code, write)
        return dynamic.make_closure(builder, ty, code, sir.Make(held, 0, [address]), site)


def _buffer(builder: Builder, argument: sir.Expr, site: Span) -> sir.Expr:
    value = _origin(builder, argument)
    if not isinstance(value, sir.Read) or value.mode is sir.Mode.MOVE:
        return borrow(builder.store(argument), mutable=True)
    if not _is_writable(value.place):
        message = "C writes into this `mut` argument, which cannot be changed here"
        raise RefusedError(Code.EXTERN_MUT_PARAM, site, message)
    return borrow(value.place, mutable=True)


def _origin(builder: Builder, value: sir.Expr) -> sir.Expr:
    """An argument as it was written, though it may have been set aside while others ran."""
    named = builder.places.values() if isinstance(builder, Lowering) else ()
    for statement in reversed(builder.out):
        if not isinstance(value, sir.Read) or value.mode is not sir.Mode.MOVE:
            break
        if isinstance(statement, sir.Assign) and statement.place is value.place:
            if value.place in named:
                break
            value = statement.value
        elif any(
            isinstance(each, sir.Assign) and each.place is value.place
            for each in sir.statements([statement])
        ):
            break
    return value


def _is_writable(place: sir.Place) -> bool:
    while not isinstance(place, sir.Local | sir.Deref):
        place = place.base
    if isinstance(place, sir.Local):
        return not place.borrowed
    return place.pointer.ty.kind is POINTER or bool(place.pointer.ty.head)
