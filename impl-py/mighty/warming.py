"""Work that every command would repeat, done once by a process that forks to run many."""

import contextlib
import functools
import gc
import importlib
import io
import sys
from pathlib import Path

from mighty import cli, driver
from mighty.analysis import borrows
from mighty.interp import primitives
from mighty.interp.translate import Translation
from mighty.std.loader import load_library
from mighty.typeck.package import library_body

_INTERPRETER = ("cli.commands.run", "interp.run", "runtime.http", "runtime.trace")
_COMPILERS = (
    "cli.commands.build",
    "codegen.jit",
    "codegen.products",
    "codegen.wasm_component",
    "codegen.wasm_run",
)
# Passing a program through each stage loads the grammar, and whatever else waits for its first use.
_REHEARSAL = Path("rehearsal.mty")


@functools.cache
def warm_up() -> None:
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()
    try:
        _import(_INTERPRETER)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
            cli.main(["check", "--help"])
        checked = driver.check(_REHEARSAL, {_REHEARSAL: 'fn main() { log("ready", [1]) }'})
        Translation(driver.lower(checked, primitives.ENGINE), counts_steps=False).source()
        for function in load_library().functions:
            if function.body is None and library_body(function):
                borrows.check_function(function)
    finally:
        sys.setrecursionlimit(limit)
        # A collection writes to every object, and so would copy every page shared with a fork.
        gc.freeze()
        if collects:
            gc.enable()


@functools.cache
def warm_up_compilers() -> None:
    """Apart, since their libraries make every later fork dearer."""
    _import(_COMPILERS)


def _import(modules: tuple[str, ...]) -> None:
    for name in modules:
        importlib.import_module(f"mighty.{name}")
