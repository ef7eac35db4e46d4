"""Where each platform's C ABI puts a parameter or a result, in the terms that LLVM needs."""

import enum
import platform
import sys
from collections.abc import Iterator, Sequence

import attrs

from mighty.codegen.arithmetic import is_signed
from mighty.codegen.layout import register_type
from mighty.codegen.writer import Module
from mighty.hir import types
from mighty.hir.types import Ty

WORD = 8
_MOST_FLOATS_IN_REGISTERS = 4


class Convention(enum.Enum):
    SYSTEM_V = enum.auto()
    AAPCS64 = enum.auto()
    APPLE_ARM64 = enum.auto()
    UNKNOWN = enum.auto()  # only scalars can be passed


def convention_of(processor: str, system: str) -> Convention:
    if system == "win32":
        return Convention.UNKNOWN
    if processor in ("aarch64", "arm64"):
        return Convention.APPLE_ARM64 if system == "darwin" else Convention.AAPCS64
    return Convention.SYSTEM_V if processor in ("x86_64", "amd64") else Convention.UNKNOWN


NATIVE = convention_of(platform.machine(), sys.platform)


@attrs.frozen
class Passing:
    ty: Ty
    # Its LLVM parameters or results: one for a scalar, none for unit.
    kinds: tuple[str, ...]
    attributes: str = ""
    # A struct travels in registers, as values that lie a word apart, or else in memory.
    in_words: bool = False
    in_memory: bool = False

    @property
    def parameters(self) -> list[str]:
        return [f"{kind} {self.attributes}".rstrip() for kind in self.kinds]

    @property
    def result(self) -> str:
        if self.in_memory or not self.kinds:
            return "void"
        if self.in_words:
            return f"{{{', '.join(self.kinds)}}}"
        return f"{self.attributes} {self.kinds[0]}".lstrip()


def signature(
    module: Module, convention: Convention, parameters: Sequence[Ty], result: Ty
) -> tuple[list[Passing], Passing]:
    returned = _Registers(module, convention).take(result, is_result=True)
    registers = _Registers(module, convention, has_hidden_pointer=returned.in_memory)
    return [registers.take(ty, is_result=False) for ty in parameters], returned


class _Registers:
    def __init__(
        self, module: Module, convention: Convention, *, has_hidden_pointer: bool = False
    ) -> None:
        self._module = module
        self._convention = convention
        # System V's. On AArch64, LLVM itself keeps the parts of an array together.
        self._free = {"i64": 6 - has_hidden_pointer, "double": 8}

    def take(self, ty: Ty, *, is_result: bool) -> Passing:
        register = register_type(ty)
        if register == "void":
            return Passing(ty, ())
        if register:
            self._free["double" if ty.kind is types.FLOAT else "i64"] -= 1
            extends = register in ("i1", "i8", "i16") and self._convention is not Convention.AAPCS64
            return Passing(ty, (register,), ("signext" if is_signed(ty) else "zeroext") * extends)
        is_system_v = self._convention is Convention.SYSTEM_V
        if found := self._system_v(ty) if is_system_v else self._aarch64(ty, is_result=is_result):
            return found
        layout = self._module.layouts.of(ty)
        if is_result:
            attributes = f"sret([{layout.size} x i8]) align {layout.alignment}"
        else:
            # AArch64 passes the address of the caller's copy.
            attributes = f"byval([{layout.size} x i8]) align {WORD}" * is_system_v
        return Passing(ty, ("ptr",), attributes, in_memory=True)

    def _system_v(self, ty: Ty) -> Passing | None:
        if (count := word_count(self._module, ty)) > 2:
            return None
        integers = {at // WORD for at, part in self._scalars(ty) if part.kind is not types.FLOAT}
        words = ["i64" if n in integers else "double" for n in range(count)]
        if any(words.count(kind) > self._free[kind] for kind in words):
            return None
        for kind in words:
            self._free[kind] -= 1
        return Passing(ty, tuple(words), in_words=True)

    def _aarch64(self, ty: Ty, *, is_result: bool) -> Passing | None:
        if (count := word_count(self._module, ty)) > _MOST_FLOATS_IN_REGISTERS:
            return None
        first, *others = parts = [part for _, part in self._scalars(ty)]
        is_uniform = first.kind is types.FLOAT and all(part is first for part in others)
        if is_uniform and len(parts) <= _MOST_FLOATS_IN_REGISTERS:
            floats = f"[{len(parts)} x {register_type(first)}]"
            is_padded = self._convention is Convention.AAPCS64 and not is_result
            return Passing(ty, (floats,), f"alignstack({WORD})" * is_padded, in_words=True)
        if count > 2:
            return None
        return Passing(ty, ("i64" if count == 1 else "[2 x i64]",), in_words=True)

    def _scalars(self, ty: Ty, start: int = 0) -> Iterator[tuple[int, Ty]]:
        layouts = self._module.layouts
        if register_type(ty):
            yield start, ty
        elif ty.kind is types.ARRAY:
            for index in range(ty.head):
                yield from self._scalars(ty.args[0], start + index * layouts.of(ty.args[0]).size)
        else:
            [offsets], [fields] = layouts.of(ty).offsets, self._module.program.shapes.variants(ty)
            for offset, field in zip(offsets, fields, strict=True):
                yield from self._scalars(field, start + offset)


def word_count(module: Module, ty: Ty) -> int:
    return -(-module.layouts.of(ty).size // WORD)
