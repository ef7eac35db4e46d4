"""Raw pointers in the interpreter, whose own values do not live in C's memory.

A pointer is an address, and None is null. That of a variable is the address of a copy, which is
made before each use of the pointer and read back after it.
"""

import ctypes
import functools
import weakref
from typing import Any

from mighty.diagnostics.codes import Code
from mighty.interp.c_buffers import Buffer
from mighty.interp.c_layouts import POINTER, Layout
from mighty.runtime.host import STR_ENCODING
from mighty.runtime.traps import TrapError


def c_type(layout: Layout) -> Any:
    if isinstance(layout, str):
        return getattr(ctypes, layout)
    if layout[0] == "array":
        return c_type(layout[1]) * layout[2]
    return _struct_type(layout)


@functools.cache
def _struct_type(layout: Layout) -> Any:
    fields = [(f"f{index}", c_type(field)) for index, field in enumerate(layout[1:])]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


class _Block:
    """Memory that is lent to C. With a `layout`, it stands in for item `index` of `holder`."""

    def __init__(
        self, memory: Any, layout: Layout = None, holder: Any = None, index: int = 0
    ) -> None:
        self.memory, self.layout, self.holder, self.index = memory, layout, holder, index
        self.address = ctypes.addressof(memory)

    def store(self, value: Any) -> None:
        if isinstance(self.layout, str):
            self.holder[self.index] = value
        else:
            for index, part in enumerate(value):
                self.holder[self.index][index] = part


class _Within(int):
    """An address in a block, which it keeps alive."""

    block: _Block


def _within(block: _Block, address: int) -> _Within:
    pointer = _Within(address)
    pointer.block = block
    return pointer


# So that two pointers to one variable are equal.
_BLOCKS: weakref.WeakValueDictionary[tuple[int, int, Layout], _Block] = (
    weakref.WeakValueDictionary()
)


def pointer_to(layout: Layout, reference: Any) -> int:
    is_location = isinstance(layout, str) and type(reference) is tuple
    holder, index = reference if is_location else ([reference], 0)
    key = (id(holder if isinstance(layout, str) else reference), index, layout)
    if (block := _BLOCKS.get(key)) is None:
        block = _BLOCKS[key] = _Block((c_type(layout) * 1)(), layout, holder, index)
    return _within(block, block.address)


def pointer_to_text(text: str) -> int:
    block = _Block(ctypes.create_string_buffer(text.encode(STR_ENCODING)))
    return _within(block, block.address)


class Crossing:
    """The values that cross to C and back in one call."""

    def __init__(self) -> None:
        self._lent: dict[_Block, bytes] = {}  # each with what it held when it was lent
        self._buffers: list[tuple[Buffer, Any, ctypes.c_size_t]] = []

    def lend_buffer(self, buffer: Buffer) -> list[int]:
        """Its start, its room, and the address of its length."""
        memory = ctypes.create_string_buffer(bytes(buffer), buffer.room())
        length = ctypes.c_size_t(len(buffer))
        self._buffers.append((buffer, memory, length))
        return [ctypes.addressof(memory), len(memory), ctypes.addressof(length)]

    def _address(self, pointer: int | None) -> int | None:
        if isinstance(pointer, _Within) and (block := pointer.block) not in self._lent:
            self._lent[block] = b""
            if block.layout:
                block.memory[0] = self.to_c(block.layout, block.holder[block.index])
                self._lent[block] = bytes(block.memory)
        return pointer

    def to_c(self, layout: Layout, value: Any) -> Any:
        if isinstance(layout, str):
            return self._address(value) if layout == POINTER else value
        parts = _parts(layout)
        return c_type(layout)(*map(self.to_c, parts, value))

    def from_c(self, layout: Layout, value: Any) -> Any:
        if layout == POINTER and value:
            for block in self._lent:
                if 0 <= value - block.address <= ctypes.sizeof(block.memory):
                    return _within(block, value)
        if isinstance(layout, str):
            return value
        if layout[0] == "struct":
            value = [getattr(value, name) for name, _ in value._fields_]
        return list(map(self.from_c, _parts(layout), value))

    def take_back(self) -> None:
        for buffer, memory, length in self._buffers:
            if length.value > len(memory):
                raise TrapError(
                    Code.INDEX_OUT_OF_RANGE, 1, "C gave the buffer a length beyond its capacity"
                )
            buffer.make_room()
            buffer[:] = memory[: length.value]
        for block, before in list(self._lent.items()):
            if block.layout and bytes(block.memory) != before:
                self._lent[block] = bytes(block.memory)
                block.store(self.from_c(block.layout, block.memory[0]))


def _parts(layout: Layout) -> list[Layout]:
    return list(layout[1:]) if layout[0] == "struct" else [layout[1]] * layout[2]


class _Written(list[Any]):
    """A struct or an array that was read through a pointer. Changing it changes the original."""

    parent: Any
    key: int

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value)
        self.parent[self.key] = self


def _linked(value: Any, parent: Any, key: int) -> Any:
    if type(value) is not list:
        return value
    linked = _Written()
    linked += [_linked(part, linked, index) for index, part in enumerate(value)]
    linked.parent, linked.key = parent, key
    return linked


class _Pointee:
    def __init__(self, layout: Layout, pointer: Any) -> None:
        self._layout, self._crossing = layout, Crossing()
        address = self._crossing.to_c(POINTER, pointer)
        self._memory = (c_type(layout) * 1).from_address(address)

    def __getitem__(self, _: int) -> Any:
        return _linked(self._crossing.from_c(self._layout, self._memory[0]), self, 0)

    def __setitem__(self, _: int, value: Any) -> None:
        self._memory[0] = self._crossing.to_c(self._layout, value)
        self._crossing.take_back()


def pointee(layout: Layout, pointer: Any) -> _Pointee:
    if not pointer:
        raise TrapError(Code.RUNTIME_PANIC, 1, "a null pointer was dereferenced")
    return _Pointee(layout, pointer)
