"""Makes a standalone WebAssembly module without a linker.

A whole-program object file is already a valid module, but for three imports: its memory, its stack
pointer and its function table. Each is the only one of its kind, so it can be replaced by a
definition and no index changes. In a component the memory stays an import.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs
import llvmlite.binding as llvm

from mighty.codegen import machine, wasm_overflow
from mighty.codegen.assemble import assemble
from mighty.codegen.entries import WASM_STACK_SIZE, Form
from mighty.sir import nodes as sir

_HEADER_SIZE = 8
_PAGE_SIZE = 1 << 16
_CUSTOM, _IMPORT, _TABLE, _MEMORY, _GLOBAL, _EXPORT = 0, 2, 4, 5, 6, 7
_SECTION_ORDER = (1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 10, 11)
_FUNCTION_KIND, _TABLE_KIND, _MEMORY_KIND, _GLOBAL_KIND = 0, 1, 2, 3


@attrs.frozen
class Core:
    content: bytes
    pages: int
    # The names of functions.
    imports: list[str]
    exports: list[str]


def compile_module(program: sir.Program) -> bytes:
    return core_of(optimise(program, Form.MODULE, has_main=True), Form.MODULE).content


def optimise(
    program: sir.Program, form: Form, *, has_main: bool, is_mute: bool = False
) -> llvm.ModuleRef:
    helpers = Path(__file__).with_name("wasm_helpers.ll").read_text(encoding="utf-8")
    text = assemble(program, form, has_main=has_main, is_mute=is_mute) + helpers
    target = machine.wasm_machine()
    return wasm_overflow.with_own_tests(machine.optimised(text, target), target)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.at = 0

    def number(self) -> int:
        value = shift = 0
        while True:
            [byte] = self.take(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value

    def take(self, count: int) -> bytes:
        self.at += count
        return self.content[self.at - count : self.at]

    def least_size(self) -> int:
        """Of a table or a memory."""
        has_greatest, least = self.number(), self.number()
        if has_greatest:
            self.number()
        return least


def _number(value: int) -> bytes:
    """LEB128, with a byte to spare where it is needed for the signed form to agree."""
    encoded = bytearray()
    while value >= 0x40:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def sections(content: bytes) -> Iterator[tuple[int, bytes]]:
    reader = _Reader(content)
    reader.take(_HEADER_SIZE)
    while reader.at < len(content):
        kind = reader.number()
        yield kind, reader.take(reader.number())


def joined(original: bytes, parts: Iterable[tuple[int, bytes]]) -> bytes:
    """Sections, under the header that `original` has."""
    framed = (bytes([kind]) + _number(len(body)) + body for kind, body in parts)
    return original[:_HEADER_SIZE] + b"".join(framed)


def _vector(items: list[bytes]) -> bytes:
    return _number(len(items)) + b"".join(items)


def _entries(section: bytes, name_count: int) -> Iterator[tuple[list[bytes], int, int, bytes]]:
    """Of each import or export: its names, its kind, its index or least size, and all of it."""
    reader = _Reader(section)
    for _ in range(reader.number()):
        start = reader.at
        names = [reader.take(reader.number()) for _ in range(name_count)]
        kind = reader.number()
        if kind in (_TABLE_KIND, _GLOBAL_KIND):
            reader.take(1)  # the type of what it holds
        number = reader.least_size() if kind in (_TABLE_KIND, _MEMORY_KIND) else reader.number()
        yield names, kind, number, section[start : reader.at]


def core_of(code: llvm.ModuleRef, form: Form) -> Core:
    content = machine.wasm_machine().emit_object(code)
    parts = {kind: body for kind, body in sections(content) if kind != _CUSTOM}
    assert not parts.keys() & {_TABLE, _MEMORY, _GLOBAL}
    kept, imported, sizes = [], [], {_TABLE_KIND: 0, _MEMORY_KIND: 0}
    for (source, name), kind, size, whole in _entries(parts[_IMPORT], 2):
        if kind == _FUNCTION_KIND:
            assert source != b"env", f"nothing defines {name!r}"
            imported.append(name.decode())
        assert kind != _GLOBAL_KIND or name == b"__stack_pointer"
        if kind == _FUNCTION_KIND or (kind == _MEMORY_KIND and form is Form.COMPONENT):
            kept.append(whole)
        sizes[kind] = size
    # Data lies from address 0, then comes the stack, and the heap grows above that.
    pages = sizes[_MEMORY_KIND] + WASM_STACK_SIZE // _PAGE_SIZE
    exports = {name.decode(): whole for [name], _, _, whole in _entries(parts[_EXPORT], 1)}
    parts |= {
        _IMPORT: _vector(kept),
        _TABLE: b"\x01\x70\x00" + _number(sizes[_TABLE_KIND] + 1),
        _GLOBAL: b"\x01\x7f\x01\x41" + _number(pages * _PAGE_SIZE) + b"\x0b",
    }
    if form is Form.MODULE:
        parts[_MEMORY] = b"\x01\x00" + _number(pages)
        parts[_EXPORT] = _vector([*exports.values(), b"\x06memory\x02\x00"])
    ordered = ((kind, parts[kind]) for kind in _SECTION_ORDER if kind in parts)
    return Core(joined(content, ordered), pages, imported, list(exports))
