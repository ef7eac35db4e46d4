"""Runs a WebAssembly module or a component under wasmtime."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import wasmtime
from wasmtime import _bindings

from mighty.codegen.entries import NATIVE_STACK_SIZE
from mighty.sir.faults import Fault

_CALL_STACK_SIZE = NATIVE_STACK_SIZE - (16 << 20)
_Start = Callable[[wasmtime.Store, bytes], int]


class _ExitError(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


def run(module: bytes, arguments: Sequence[str]) -> int:
    return _on_large_stack(_start_module, module, arguments)


def run_component(component: bytes, arguments: Sequence[str]) -> int:
    """WASI 0.2 tells only success from failure, so the status is 0 or 1."""
    return _on_large_stack(_start_component, component, arguments)


def _on_large_stack(start: _Start, content: bytes, arguments: Sequence[str]) -> int:
    # Calls in wasm use the stack of the thread that runs them.
    usual = threading.stack_size(NATIVE_STACK_SIZE)
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: start(_new_store(arguments), content)).result()
    except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
        if "call stack exhausted" not in str(error):
            raise
        # Frames so large that wasmtime's limit came before the program's own.
        print(f"trap {Fault.STACK.code}: {Fault.STACK.message}", file=sys.stderr, flush=True)
        return Fault.STACK.status if start is _start_module else 1
    finally:
        threading.stack_size(usual)


def _unicode(text: str) -> str:
    return os.fsencode(text).decode(errors="replace")


def _new_store(arguments: Sequence[str]) -> wasmtime.Store:
    config = wasmtime.Config()
    config.max_wasm_stack = _CALL_STACK_SIZE
    # No engine is made unless this is the larger, and the package has no property for it.
    _bindings.wasmtime_config_async_stack_size_set(config.ptr(), NATIVE_STACK_SIZE)
    wasi = wasmtime.WasiConfig()
    wasi.argv = ["mighty", *map(_unicode, arguments)]
    environment = {**os.environ, "PWD": os.getcwd()}
    wasi.env = [(_unicode(name), _unicode(value)) for name, value in environment.items()]
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    root = os.path.realpath(os.environ.get("MTY_WASM_ROOT") or "/")
    wasi.preopen_dir(root, root)
    store = wasmtime.Store(wasmtime.Engine(config))
    store.set_wasi(wasi)
    return store


def _exit(status: int) -> None:
    raise _ExitError(status)


def _start_module(store: wasmtime.Store, content: bytes) -> int:
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    # wasmtime's own `proc_exit` refuses a status above 125.
    linker.allow_shadowing = True
    takes_status = wasmtime.FuncType([wasmtime.ValType.i32()], [])
    linker.define_func("wasi_snapshot_preview1", "proc_exit", takes_status, _exit)
    instance = linker.instantiate(store, wasmtime.Module(store.engine, content))
    start = instance.exports(store)["_start"]
    assert isinstance(start, wasmtime.Func)
    try:
        start(store)
    except _ExitError as ended:
        return ended.status
    raise AssertionError("the module returned without an exit status")


def _start_component(store: wasmtime.Store, content: bytes) -> int:
    from wasmtime import component

    from mighty.codegen.wasm_component import COMMAND

    linker = component.Linker(store.engine)
    linker.add_wasip2()
    instance = linker.instantiate(store, component.Component(store.engine, content))
    index = instance.get_export_index(store, "run", instance.get_export_index(store, COMMAND))
    start = instance.get_func(store, index) if index else None
    assert start
    try:
        return int(start(store).tag != "ok")
    except wasmtime.ExitTrap as ended:
        return int(ended.code)
