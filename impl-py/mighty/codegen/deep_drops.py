"""Keeps the recursion of a drop shallow, so that a chain of any length can be dropped.

Past a limit, the drop goes through `std/core/postponed.mty`, with a new limit a little further on.
That changes the order, so it is only for values that have no `Drop` impl within.
"""

from mighty.codegen.writer import Module, Writer
from mighty.hir import types

# `%here` is the start of the program's own stack.
FIRST_NATIVE_LIMIT = f"""%deep = getelementptr i8, ptr %here, i64 -{8 << 20}
  store volatile ptr %deep, ptr @drop.limit"""

_ROUTINE = """
@drop.limit = {storage} {kind} {first}
@drop.waiting = {storage} [3 x ptr] zeroinitializer
define internal i1 @drop.deep(ptr %value, i64 %size, ptr %destructor) cold noinline nounwind {{
  %before = load {kind}, ptr @drop.limit
  {further}
  store {kind} %further, ptr @drop.limit
  %is.taken = call i1 {drop_in_turn}(ptr @drop.waiting, ptr %value, i64 %size, ptr %destructor)
  store {kind} %before, ptr @drop.limit
  ret i1 %is.taken
}}
"""
_BY_ADDRESS = {
    "kind": "ptr",
    "first": "null",
    "further": "%here = alloca i8\n%further = getelementptr i8, ptr %here, i64 -2048",
}
_BY_DEPTH = {
    "kind": "i32",
    "first": "128",
    "further": "%depth = load i32, ptr @call.depth\n%further = add i32 %depth, 128",
}


def routine(module: Module) -> str:
    return _ROUTINE.format(
        storage=module.storage_of_limits,
        drop_in_turn=module.names[module.program.helpers["drop_in_turn"]],
        **(_BY_DEPTH if module.is_wasm else _BY_ADDRESS),
    )


def may_postpone(writer: Writer) -> bool:
    """Not where threads would share the limit and the list."""
    module = writer.module
    is_alone = module.is_wasm or module.has_thread_limits or not module.is_entered_by_c
    return writer.function.is_unseen_drop and is_alone


def postpone_if_deep(writer: Writer, value: str) -> None:
    """Starts a drop function, in place of its stack check."""
    emit, function, module = writer.emit, writer.function, writer.module
    if module.is_wasm:
        depth, limit = emit("load i32, ptr @call.depth"), emit("load i32, ptr @drop.limit")
        is_deep = emit(f"icmp ugt i32 {depth}, {limit}")
    else:
        is_deep = emit(f"icmp ult ptr {writer.slot(types.U8)}, {emit('load ptr, ptr @drop.limit')}")
    deep, taken, here = writer.fresh(), writer.fresh(), writer.fresh()
    writer.end_block(f"br i1 {is_deep}, label %{deep}, label %{here}", deep)
    size = writer.layout(function.parameters[0].ty.args[0]).size
    told = [f"ptr {value}", f"i64 {size}", f"ptr {module.names[function]}"]
    is_taken = writer.call("i1", "@drop.deep", told)
    writer.end_block(f"br i1 {is_taken}, label %{taken}, label %{here}", taken)
    writer.end_block("ret void", here)
