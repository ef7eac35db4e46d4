"""Calls to and from C, with each value where `conventions` puts it."""

from collections.abc import Sequence

from mighty.codegen import conventions, support
from mighty.codegen.conventions import WORD, Convention, Passing
from mighty.codegen.layout import register_type
from mighty.codegen.writer import Module, Writer, quoted
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.types import Ty
from mighty.sir import nodes as sir
from mighty.sir.boundary import THROUGH_POINTER
from mighty.sir.faults import missing_symbol

_CALLBACK = '@"callback.'


def _convention(module: Module) -> Convention:
    return Convention.UNKNOWN if module.is_wasm else conventions.NATIVE


def _signature(
    module: Module, parameters: Sequence[Ty], result: Ty, site: Span
) -> tuple[list[Passing], Passing]:
    convention = _convention(module)
    for ty in (*parameters, result):
        if convention is Convention.UNKNOWN and not register_type(ty):
            raise support.refusal("compiled code", "struct_by_value", site, ty)
    return conventions.signature(module, convention, parameters, result)


def _room(writer: Writer, ty: Ty) -> str:
    """Whole words, so that the last may be read or written though the struct ends within it."""
    count = conventions.word_count(writer.module, ty)
    return writer.slot(types.make(types.ARRAY, count, (types.U64,)))


def _words_of(writer: Writer, passing: Passing, room: str) -> list[str]:
    return [
        writer.emit(f"load {kind}, ptr {writer.offset(room, n * WORD)}")
        for n, kind in enumerate(passing.kinds)
    ]


def _struct_of(writer: Writer, passing: Passing, words: Sequence[str]) -> str:
    room = _room(writer, passing.ty)
    for n, (kind, word) in enumerate(zip(passing.kinds, words, strict=True)):
        writer.do(f"store {kind} {word}, ptr {writer.offset(room, n * WORD)}")
    return room


def _padded_copy(writer: Writer, ty: Ty, address: str) -> str:
    room = _room(writer, ty)
    writer.do(f"store i64 0, ptr {writer.offset(room, (writer.layout(ty).size - 1) & -WORD)}")
    writer.copy(ty, room, address)
    return room


def call_out(
    writer: Writer, call: sir.Call, target: sir.Foreign, values: list[str], result_at: str | None
) -> str:
    """A struct is given by its address, and a struct result is written to `result_at`."""
    module, given = writer.module, [argument.ty for argument in call.arguments]
    callee = f"@{quoted(target.symbol.encode())}"
    if target.symbol == THROUGH_POINTER:
        callee, given, values = values[0], given[1:], values[1:]
    elif not module.has_symbol(target.symbol):
        code, status, message = missing_symbol(target.symbol)
        text = module.text(message.encode())
        told = [
            f"i32 {code.value}",
            f"i32 {status}",
            f"ptr {text}",
            f"i64 {writer.site(call.site)}",
        ]
        writer.call("void", "@raise.trap", told)
        return "poison"
    parameters, returned = _signature(module, given, call.ty, call.site)
    passed = [(returned.parameters[0], str(result_at))] if returned.in_memory else []
    for passing, value in zip(parameters, values, strict=True):
        if passing.in_words or passing.in_memory:
            value = _padded_copy(writer, passing.ty, value)
        words = _words_of(writer, passing, value) if passing.in_words else [value]
        passed += zip(passing.parameters, words, strict=False)
    kinds, result = [kind for kind, _ in passed], returned.result
    if target.symbol != THROUGH_POINTER:
        source = "wasi_snapshot_preview1" if target.abi == "wasi" else "wasi"
        imported = f'"wasm-import-module"="{source}" "wasm-import-name"={callee[1:]}'
        module.declare(callee, result, kinds, imported * module.is_wasm)
    if _convention(module) is Convention.SYSTEM_V and "ptr" in kinds and "double" in kinds:
        # It may be `printf` or its like, which must be told how many floats are in registers.
        result += f" ({', '.join(kind.split()[0] for kind in kinds)}, ...)"
    instruction = f"call {result} {callee}({', '.join(map(' '.join, passed))})"
    if not writer.function.in_library:
        instruction += " nobuiltin"  # a user's library may have its own function of a standard name
    value = writer.marked(returned.result, instruction)
    if returned.in_words:
        words = [
            writer.emit(f"extractvalue {returned.result} {value}, {n}")
            for n in range(len(returned.kinds))
        ]
        writer.copy(call.ty, str(result_at), _struct_of(writer, returned, words))
    return value


def callback(module: Module, function: sir.Function) -> str:
    """The address at which C can call it."""
    name = _CALLBACK + module.names[function][2:]
    if name not in module.declarations:
        module.declarations[name] = define_entry(
            module, function, name, ["@foreign.stack"], [], linkage="internal"
        )
    return name


def define_entry(
    module: Module,
    function: sir.Function,
    name: str,
    before: Sequence[str],
    after: Sequence[str],
    *,
    linkage: str = "",
    attributes: str = "",
) -> str:
    """A function that C can call, which runs `function` between two lists of routines."""
    writer, given = Writer(module, function), [each.ty for each in function.parameters]
    parameters, returned = _signature(module, given, function.result, function.span)
    declared = [f"{returned.parameters[0]} %result"] if returned.in_memory else []
    result_at = _room(writer, function.result) if returned.in_words else "%result"
    passed = [] if register_type(function.result) else [f"ptr {result_at}"]
    for passing in parameters:
        words = [f"%{writer.fresh()}" for _ in passing.kinds]
        declared += map(" ".join, zip(passing.parameters, words, strict=True))
        value = _struct_of(writer, passing, words) if passing.in_words else words[0]
        passed.append(f"{register_type(passing.ty) or 'ptr'} {value}")
    for routine in before:
        writer.call("void", routine, [])
    kind = register_type(function.result) or "void"
    value = writer.call(kind, module.names[function], passed)
    for routine in after:
        writer.call("void", routine, [])
    if returned.in_words:
        kind, value = returned.result, "poison"
        for n, word in enumerate(_words_of(writer, returned, result_at)):
            value = writer.emit(f"insertvalue {kind} {value}, {returned.kinds[n]} {word}, {n}")
    heading = f"define {linkage} {returned.result} {name}({', '.join(declared)}) {attributes} {{"
    return "\n".join([heading, *writer.slots, *writer.lines, f"ret {kind} {value}", "}"])
