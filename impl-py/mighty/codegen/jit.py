"""Compiles a program into this process and hands the process over to it."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import llvmlite.binding as llvm

from mighty.codegen import call_stack, linking, machine, native
from mighty.codegen.assemble import assemble
from mighty.codegen.entries import Form
from mighty.codegen.errors import BuildError
from mighty.codegen.primitives import STANDARD_OUTPUT
from mighty.runtime.signals import run_guarded
from mighty.sir import nodes as sir

_BY_BLOCK, _BY_LINE = 0, 1
_LISTS_CALLS = sys.platform == "linux"  # it reads ELF, and needs `backtrace`
_OUTPUT_BUFFER = ctypes.create_string_buffer(1 << 16)


def run(program: sir.Program, arguments: Sequence[str], libraries: linking.Libraries) -> NoReturn:
    """The program ends the process, as its executable would."""
    find = libraries.load()
    for symbol in libraries.symbols:
        if address := find(symbol):
            llvm.add_symbol(symbol, address)
    text = assemble(program, Form.JIT, has_symbol=lambda symbol: bool(find(symbol)))
    if _LISTS_CALLS:
        text = call_stack.traceable(text)
    objects: list[bytes] = []

    def list_calls() -> None:
        if _LISTS_CALLS:
            calls = call_stack.describe(program, text, objects[0], main_address)
            os.write(2, os.fsencode(calls))

    lister = ctypes.CFUNCTYPE(None)(list_calls)
    llvm.add_symbol("list.calls", ctypes.cast(lister, ctypes.c_void_p).value)
    target = machine.host_machine()
    engine = llvm.create_mcjit_compiler(machine.optimised(text, target), target)
    engine.set_object_cache(lambda _, compiled: objects.append(compiled))
    engine.finalize_object()
    main_address = engine.get_function_address("main")
    _restore_buffering()
    words = [b"mighty", *map(os.fsencode, arguments)]
    signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_char_p))
    main = signature(main_address)
    argv = (ctypes.c_char_p * len(words))(*words)
    run_guarded(
        lambda: main(len(words), argv), lambda: ctypes.CDLL(None).fflush(None), hears_pipes=False
    )
    raise AssertionError("compiled code returned")


def _restore_buffering() -> None:
    """PYTHONUNBUFFERED also unbuffers C's output, which would cost a system call for each `log`."""
    process = ctypes.CDLL(None)
    stream = ctypes.c_void_p.in_dll(process, STANDARD_OUTPUT.removeprefix("@"))
    mode = _BY_LINE if os.isatty(1) else _BY_BLOCK
    process.setvbuf(stream, _OUTPUT_BUFFER, mode, ctypes.c_size_t(len(_OUTPUT_BUFFER)))


def run_linked(
    program: sir.Program, arguments: Sequence[str], libraries: linking.Libraries
) -> NoReturn:
    """A static library cannot be loaded, so the process becomes an executable that holds it."""
    with tempfile.TemporaryDirectory() as folder:
        object_file, executable = Path(folder, "program.o"), Path(folder, "program")
        object_file.write_bytes(native.compile_native(program, has_main=True, release=True))
        linking.link([str(object_file)], executable, libraries)
        unlinked = os.open(executable, os.O_RDONLY)
    if os.execve not in os.supports_fd:
        raise BuildError("`run` does not support static libraries here; use `build`")
    os.execve(unlinked, ["mighty", *arguments], os.environ)
