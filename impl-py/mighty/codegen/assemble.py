"""A whole SIR program as one LLVM module: its functions, its entry points and its trap routines."""

import os
import sys
from collections.abc import Callable

from mighty.codegen import deep_drops
from mighty.codegen.effort import write_functions
from mighty.codegen.entries import Form, entry_points
from mighty.codegen.writer import Module
from mighty.diagnostics.source import OFFSET_BITS, OFFSET_MASK
from mighty.sir import nodes as sir
from mighty.sir.faults import Fault

_STATE = """
@call.depth = internal global i32 0
@argument.count = internal global i32 0
@argument.list = internal global ptr null
@static.memory = internal global [16384 x i8] zeroinitializer, align 16
"""

_TRAP = """
define internal void @raise.trap(i32 %code, i32 %status, ptr %message, i64 %site) noreturn {{
  %file = lshr i64 %site, {file_shift}
  %entry = getelementptr ptr, ptr @source.paths, i64 %file
  %path = load ptr, ptr %entry
  %upper = lshr i64 %site, {line_shift}
  %wide.line = and i64 %upper, {mask}
  %line = trunc i64 %wide.line to i32
  %wide.column = and i64 %site, {mask}
  %column = trunc i64 %wide.column to i32
  store ptr null, ptr @stack.limit
  call void {report}(i32 %code, i32 %status, ptr %message, ptr %path, i32 %line, i32 %column)
  unreachable
}}
"""

_NO_CALLS = "define internal void @list.calls() alwaysinline { ret void }"

_MUTE_TRAP = """
define internal void @raise.trap(i32 %code, i32 %status, ptr %message, i64 %site) noreturn {
  call void @llvm.trap()
  unreachable
}
"""

# A host may run out of its own stack first, and then gives the program no time to flush.
_DEEPER = """
define internal void @step.deeper(i32 %limit, i64 %site) cold noinline {{
  {flush}
  %depth = load i32, ptr @call.depth
  %is.deep = icmp ugt i32 %depth, %limit
  %here = alloca i8
  %end = load ptr, ptr @stack.limit
  %is.full = icmp ult ptr %here, %end
  %is.over = or i1 %is.deep, %is.full
  br i1 %is.over, label %over, label %within
over:
  call void @fault.STACK(i64 %site)
  unreachable
within:
  ret void
}}
"""

_FAULT = """
define internal void @fault.{name}(i64 %site) noreturn cold noinline {{
  call void @raise.trap(i32 {code}, i32 {status}, ptr {message}, i64 %site)
  unreachable
}}
"""


def assemble(
    program: sir.Program,
    form: Form,
    *,
    has_main: bool = True,
    is_mute: bool = False,
    has_symbol: Callable[[str], bool] = lambda _: True,
) -> str:
    """With `is_mute`, a trap is WebAssembly's own, and prints nothing."""
    has_thread_locals = form is Form.OBJECT and sys.platform == "linux"
    module = Module(
        program, is_wasm=form.is_wasm, has_thread_locals=has_thread_locals, has_symbol=has_symbol
    )
    parts = write_functions(module)
    for constant in program.globals:
        layout = module.layouts.of(constant.ty)
        shape = f"[{layout.size} x i8] zeroinitializer, align {layout.alignment}"
        parts.append(f"{module.names[constant]} = internal global {shape}")
    parts += _STATE, deep_drops.routine(module), _trap_routines(module, is_mute=is_mute)
    parts.append("declare void @list.calls()" if form is Form.JIT else _NO_CALLS)
    parts += entry_points(module, form, has_main=has_main)
    shown = (program.shown_paths.get(path, path) for path in module.paths)
    paths = ", ".join(f"ptr {module.text(os.fsencode(path))}" for path in shown)
    parts.append(f"@source.paths = private constant [{len(module.paths)} x ptr] [{paths}]")
    return "\n".join([*module.definitions, *module.declarations.values(), *parts, ""])


def _trap_routines(module: Module, *, is_mute: bool) -> str:
    names, program = module.names, module.program
    routines = (
        _MUTE_TRAP
        if is_mute
        else _TRAP.format(
            report=names[program.helpers["report_trap"]],
            file_shift=2 * OFFSET_BITS,
            line_shift=OFFSET_BITS,
            mask=OFFSET_MASK,
        )
    )
    for fault in Fault:
        message = module.text(fault.message.encode())
        routines += _FAULT.format(
            name=fault.name, code=fault.code.value, status=fault.status, message=message
        )
    if module.is_wasm:
        flush = program.helpers.get("flush")
        flushing = f"call void {names[flush]}()" if flush else ""
        routines += _DEEPER.format(flush=flushing)
    return routines
