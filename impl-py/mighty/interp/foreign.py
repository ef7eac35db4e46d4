"""Calls into C from the interpreter, through ctypes, and C's calls back."""

import ctypes
import struct
from collections.abc import Callable, Iterator, Sequence
from types import GeneratorType
from typing import Any

from mighty.diagnostics.codes import Code
from mighty.hir import types
from mighty.hir.items import is_core
from mighty.hir.types import Ty
from mighty.interp import c_closures
from mighty.interp.c_layouts import POINTER, Layout, layout_of, refusal
from mighty.interp.c_memory import Crossing, c_type, pointee, pointer_to, pointer_to_text
from mighty.interp.translate import Translation
from mighty.runtime.host import STR_ENCODING, is_utf8
from mighty.runtime.session import Session
from mighty.runtime.traps import TrapError
from mighty.sir import nodes as sir
from mighty.sir.faults import missing_symbol

FindSymbol = Callable[[str], int | None]

_NOTHING = (types.UNIT, types.NEVER)
_SIZE = "c_size_t"


def _is_text(ty: Ty) -> bool:
    return is_core(ty, "Str") or is_core(ty, "String")


def _referent(ty: Ty) -> Layout:
    return layout_of(ty.args[0]) if ty.kind is types.REF else None


def _slice_item(ty: Ty) -> Layout:
    is_slice = ty.kind is types.REF and ty.args[0].kind is types.SLICE
    return layout_of(ty.args[0].args[0]) if is_slice else None


def _is_value(ty: Ty) -> bool:
    return bool(layout_of(ty)) and ty.kind is not types.ARRAY


def _can_pass(ty: Ty) -> bool:
    if ty.kind is types.FN:
        *parameters, result = ty.args
        gives_struct = _is_value(result) and c_closures.is_available()
        returns = result in _NOTHING or _is_text(result) or isinstance(layout_of(result), str)
        return (returns or gives_struct) and all(map(_can_pass, parameters))
    return _is_value(ty) or _is_text(ty) or bool(_referent(ty) or _slice_item(ty))


def _buffers(call: sir.Call) -> Sequence[bool]:
    assert isinstance(call.target, sir.Foreign)
    return call.target.buffers or [False] * len(call.arguments)


def _c_parameters(ty: Ty, is_buffer: bool = False) -> tuple[Layout, ...]:
    if is_buffer:
        return POINTER, _SIZE, POINTER
    return (POINTER, _SIZE) if _is_text(ty) or _slice_item(ty) else (layout_of(ty) or POINTER,)


def refuse_what_c_cannot_take(translation: Translation) -> None:
    for call in translation.foreign_calls.values():
        for argument, is_buffer in zip(call.arguments, _buffers(call), strict=True):
            if not (is_buffer or _can_pass(argument.ty)):
                raise refusal(argument.ty, call.site)
        if not (call.ty in _NOTHING or _is_value(call.ty)):
            raise refusal(call.ty, call.site)
    for function in translation.program.functions:
        for node in sir.trees(function):
            match node:
                case sir.Call(target=sir.Primitive(name="address_of", type_arguments=(ty,))):
                    if not layout_of(ty):
                        raise refusal(ty, node.site)


def bindings(
    translation: Translation, session: Session, find_symbol: FindSymbol | None
) -> dict[str, Any]:
    """The names that generated code uses to reach C."""
    bridge = _Bridge(session, find_symbol)
    calls = {name: bridge.bind(call) for name, call in translation.foreign_calls.items()}
    return {
        **calls,
        "pointer_to": pointer_to,
        "pointer_to_text": pointer_to_text,
        "pointee": pointee,
    }


def _prototype(result: Ty, parameters: list[Layout]) -> Any:
    returned = None if result in _NOTHING else c_type(layout_of(result) or POINTER)
    return ctypes.CFUNCTYPE(returned, *map(c_type, parameters))


class _Bridge:
    def __init__(self, session: Session, find_symbol: FindSymbol | None) -> None:
        self._session = session
        self._process = ctypes.CDLL(None)
        self._process.malloc.restype = ctypes.c_void_p
        self._find_symbol = find_symbol or self._in_process
        # C may keep a callback for as long as it likes.
        self._callbacks: dict[tuple[Any, int], Any] = {}
        self._failures: list[Exception] = []

    def _in_process(self, symbol: str) -> int | None:
        function = getattr(self._process, symbol, None)
        return None if function is None else ctypes.cast(function, ctypes.c_void_p).value

    def bind(self, call: sir.Call) -> Callable[..., Any]:
        assert isinstance(call.target, sir.Foreign)
        symbol, kinds = call.target.symbol, [argument.ty for argument in call.arguments]
        return self._caller(symbol, self._find_symbol(symbol), kinds, _buffers(call), call.ty)

    def _caller(
        self, symbol: str, address: int | None, kinds: Sequence[Ty], buffers: Sequence[bool], ty: Ty
    ) -> Callable[..., Any]:
        layouts = [layout_of(each) for each in kinds]
        parameters = [part for parts in map(_c_parameters, kinds, buffers) for part in parts]
        function = _prototype(ty, parameters)(address) if address else None
        result = layout_of(ty)
        scheduler, output = self._session.scheduler, self._session.host.output

        def invoke(*values: Any) -> Any:
            if scheduler.task.surroundings.grants:
                message = f"a sandbox does not allow calling the C function `{symbol}`"
                raise TrapError(Code.CAPABILITY_OUTSIDE_SANDBOX, 1, message)
            if function is None:
                raise TrapError(*missing_symbol(symbol))
            crossing, passed = Crossing(), []
            for kind, layout, is_buffer, value in zip(kinds, layouts, buffers, values, strict=True):
                if layout:
                    passed.append(crossing.to_c(layout, value))
                elif is_buffer:
                    passed += crossing.lend_buffer(value)
                else:
                    passed += self._parts(crossing, kind, value)
            # C has a buffer of its own for standard output.
            output.flush()
            returned = function(*passed)
            self._process.fflush(None)
            if self._failures:
                raise self._failures.pop()
            crossing.take_back()
            return crossing.from_c(result, returned) if result else None

        return invoke

    def _parts(self, crossing: Crossing, ty: Ty, value: Any) -> list[Any]:
        if ty.kind is types.FN:
            return [self._callback(ty, *value)]
        if item := _slice_item(ty):
            return [
                crossing.to_c(POINTER, pointer_to(("array", item, len(value)), value)),
                len(value),
            ]
        if ty.kind is types.REF:
            return [crossing.to_c(POINTER, pointer_to(_referent(ty), value))]
        text = value if isinstance(value, str) else value[0]
        return [crossing.to_c(POINTER, pointer_to_text(text)), len(text)]

    def _put_together(self, crossing: Crossing, ty: Ty, given: Iterator[Any]) -> Any:
        """One argument of a callback, from the next of those that C gave."""
        first = next(given)
        if layout := layout_of(ty):
            return crossing.from_c(layout, first)
        if ty.kind is types.FN:
            if not first:
                raise TrapError(Code.EXTERN_UNRESOLVED, 1, "C passed a null pointer for a function")
            *kinds, result = ty.args
            invoke = self._caller("that C gave", first, kinds, [False] * len(kinds), result)
            return [lambda _, *values: invoke(*values), None]
        if item := _slice_item(ty):
            count = next(given)
            return pointee(("array", item, count), first)[0] if count else []
        if layout := _referent(ty):
            held = pointee(layout, first)
            return (held, 0) if ty.head and isinstance(layout, str) else held[0]
        text = ctypes.string_at(first, next(given)).decode(STR_ENCODING)
        if not is_utf8(text):
            raise TrapError(Code.STRING_NOT_CHAR_BOUNDARY, 1, "the text from C is not valid UTF-8")
        return text if is_core(ty, "Str") else [text]

    def _text_for_c(self, value: Any) -> int:
        """One block holds the start, the size, the bytes and a closing zero, for C to free."""
        data = (value if isinstance(value, str) else value[0]).encode(STR_ENCODING)
        head = struct.Struct("PN")
        if not (record := self._process.malloc(ctypes.c_size_t(head.size + len(data) + 1))):
            raise MemoryError
        block = head.pack(record + head.size, len(data)) + data + b"\0"
        ctypes.memmove(record, block, len(block))
        return int(record)

    def _callback(self, ty: Ty, code: Callable[..., Any], captures: Any) -> Any:
        if (key := (code, id(captures))) in self._callbacks:
            return self._callbacks[key]
        *kinds, gives = ty.args
        result, gives_text = layout_of(gives), _is_text(gives)

        def call_back(*given: Any) -> Any:
            """A trap cannot cross C's frames, so it waits until C returns."""
            if not self._failures:
                try:
                    self._process.fflush(None)
                    crossing, parts = Crossing(), iter(given)
                    answer = code(
                        captures, *[self._put_together(crossing, k, parts) for k in kinds]
                    )
                    if type(answer) is GeneratorType:
                        answer = self._session.scheduler.finish(answer)
                    self._session.host.output.flush()
                    if gives_text:
                        return self._text_for_c(answer)
                    return crossing.to_c(result, answer) if result else None
                except Exception as error:
                    self._failures.append(error)
            return self._text_for_c("") if gives_text else 0

        parameters = [part for kind in kinds for part in _c_parameters(kind)]
        if isinstance(result, tuple):
            self._callbacks[key] = c_closures.giving_struct(result, parameters, call_back)
        else:
            self._callbacks[key] = _prototype(gives, parameters)(call_back)
        return self._callbacks[key]
