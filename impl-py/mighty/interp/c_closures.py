"""Callbacks that return a struct. ctypes makes none, so the libffi beneath it is asked directly."""

import _ctypes
import ctypes
import functools
import platform
import sys
from collections.abc import Callable, Iterator
from typing import Any

from mighty.interp.c_layouts import POINTER, Layout
from mighty.interp.c_memory import c_type

# The numbers of `ffi.h` and `ffitarget.h`.
_DEFAULT_ABIS = {"x86_64": 2, "aarch64": 1, "arm64": 1}
_STRUCT = 13
_ROOM = 256  # for an `ffi_cif` or an `ffi_closure`

_Handler = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p), ctypes.c_void_p
)


class _Type(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("alignment", ctypes.c_ushort),
        ("type", ctypes.c_ushort),
        ("elements", ctypes.c_void_p),
    )


@functools.cache
def _libffi() -> ctypes.CDLL:
    return ctypes.CDLL(getattr(_ctypes, "__file__", None))


def is_available() -> bool:
    """A Python may have libffi built in, with its names hidden."""
    is_known = platform.machine() in _DEFAULT_ABIS and sys.platform != "win32"
    return is_known and hasattr(_libffi(), "ffi_prep_closure_loc")


def giving_struct(result: Layout, parameters: list[Layout], call: Callable[..., Any]) -> Any:
    """A pointer for C to call. `call` gives the struct, or 0 for one of zeros."""
    libffi, size = _libffi(), ctypes.sizeof(c_type(result))

    def handle(_interface: int, returned: int, given: Any, _data: int) -> None:
        held = [c_type(layout).from_address(given[n]) for n, layout in enumerate(parameters)]
        answer = call(*[getattr(each, "value", each) for each in held])
        ctypes.memmove(returned, bytes(answer) if answer else bytes(size), size)

    interface, handler = ctypes.create_string_buffer(_ROOM), _Handler(handle)
    kinds, code = _addresses(map(_ffi_type, parameters)), ctypes.c_void_p()
    libffi.ffi_closure_alloc.restype = ctypes.c_void_p
    closure = ctypes.c_void_p(libffi.ffi_closure_alloc(ctypes.c_size_t(_ROOM), ctypes.byref(code)))
    abi, gives = _DEFAULT_ABIS[platform.machine()], ctypes.byref(_ffi_type(result))
    if (
        not closure
        or libffi.ffi_prep_cif(interface, abi, len(parameters), gives, kinds)
        or libffi.ffi_prep_closure_loc(closure, interface, handler, None, code)
    ):
        raise MemoryError
    vars(code).update(needs=(interface, handler, kinds))
    return code


def _addresses(types: Iterator[_Type]) -> Any:
    """Ended by null."""
    addresses = [*map(ctypes.addressof, types), None]
    return (ctypes.c_void_p * len(addresses))(*addresses)


def _members(layout: Layout) -> list[Layout]:
    """libffi has no arrays, so it is told of each element."""
    return _members(layout[1]) * layout[2] if layout[0] == "array" else [layout]


@functools.cache
def _ffi_type(layout: Layout) -> _Type:
    if isinstance(layout, str):
        name = {POINTER: "pointer", "c_bool": "uint8", "c_size_t": "uint64"}.get(layout, layout[2:])
        return _Type.in_dll(_libffi(), f"ffi_type_{'s' * name.startswith('int')}{name}")
    elements = _addresses(_ffi_type(each) for field in layout[1:] for each in _members(field))
    described = _Type(0, 0, _STRUCT, ctypes.addressof(elements))
    vars(described).update(needs=elements)
    return described
