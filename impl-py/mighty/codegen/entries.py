"""The ways into a compiled program: its `main`, its exports, and the callbacks that C is given."""

import enum
import signal
import sys

from mighty.codegen import c_abi, deep_drops, support
from mighty.codegen.primitives import STANDARD_OUTPUT
from mighty.codegen.writer import Module, quoted
from mighty.sir import nodes as sir
from mighty.sir.boundary import EXPORT

NATIVE_STACK_SIZE = 512 << 20
WASM_STACK_SIZE = 256 << 20
_STACK_RESERVE = support.MAX_FRAME_SIZE + (16 << 20)
# What is kept for reporting a trap on a stack that C made.
_FOREIGN_STACK_RESERVE = 64 << 10
_RESERVED_NAMES = {
    # LLVM may call these where the program does not.
    False: "main memcpy memmove memset memcmp bcmp calloc floor floorf ceil ceilf".split(),
    True: ["memory", "_start"],
}


class Form(enum.Enum):
    JIT = enum.auto()
    OBJECT = enum.auto()
    MODULE = enum.auto()
    COMPONENT = enum.auto()

    @property
    def is_wasm(self) -> bool:
        return self in (Form.MODULE, Form.COMPONENT)


_OWN_STACK = """
define internal void @own.stack() {{
  %here = alloca i8
  %limit = getelementptr i8, ptr %here, i64 -{usable}
  store volatile ptr %limit, ptr @stack.limit
  {drop_limit}
  ret void
}}
"""

_RUN = """
define internal i32 @run.program() {{
  call void @own.stack()
  {opened}
  %status = call i32 {start}()
  {closed}
  ret i32 %status
}}
"""

# The program runs on a thread of its own, whose stack size does not depend on `ulimit`. `main` is
# weak, so that a C program with a `main` of its own can link the object.
_NATIVE_MAIN = """
define internal ptr @run.thread(ptr %status) {{
  %returned = call i32 @run.program()
  store i32 %returned, ptr %status
  ret ptr null
}}

define weak i32 @main(i32 %count, ptr %list) {{
  store i32 %count, ptr @argument.count
  store ptr %list, ptr @argument.list
  %attributes = alloca [128 x i8], align 16
  %thread = alloca i64
  %status = alloca i32
  {listen}
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 {stack_size})
  %error = call i32 @pthread_create(ptr %thread, ptr %attributes, ptr @run.thread, ptr %status)
  %started = icmp eq i32 %error, 0
  br i1 %started, label %wait, label %failed
wait:
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr null)
  %returned = load i32, ptr %status
  store ptr null, ptr @stack.limit
  call void {finish}(i32 %returned)
  unreachable
failed:
  call void @fault.MEMORY(i64 {site})
  unreachable
}}
"""

# The handler runs on the first thread, which only waits and so holds no lock of C's.
_SAVE_OUTPUT = """
define internal void @save.output(i32 %signal) {
  call ptr @signal(i32 %signal, ptr null)
  %stream = load ptr, ptr STREAM
  call i32 @fflush(ptr %stream)
  call i32 @raise(i32 %signal)
  ret void
}
define internal void @listen.for(i32 %signal) {
  %before = call ptr @signal(i32 %signal, ptr @save.output)
  %was.usual = icmp eq ptr %before, null
  br i1 %was.usual, label %done, label %restore
restore:
  call ptr @signal(i32 %signal, ptr %before)
  br label %done
done:
  ret void
}
""".replace("STREAM", STANDARD_OUTPUT)

_MODULE_MAIN = """
define void @_start() "wasm-export-name"="_start" {{
  %status = call i32 @run.program()
  call void {finish}(i32 %status)
  unreachable
}}
"""

_COMPONENT_MAIN = """
define i32 @run.command() "wasm-export-name"="cabi_run" {{
  %status = call i32 @run.program()
  {flush}
  %byte = trunc i32 %status to i8
  %failed = icmp ne i8 %byte, 0
  %result = zext i1 %failed to i32
  ret i32 %result
}}
"""

# In an object, each thread has a limit of its own, which it finds when it first comes in.
_FIND_STACK = f"""
define internal void @foreign.stack() {{
  %attributes = alloca [128 x i8], align 16
  %low = alloca ptr
  %size = alloca i64
  %known = load ptr, ptr @stack.limit
  %is.new = icmp eq ptr %known, null
  br i1 %is.new, label %ask, label %done
ask:
  %thread = call i64 @pthread_self()
  %error = call i32 @pthread_getattr_np(i64 %thread, ptr %attributes)
  %answered = icmp eq i32 %error, 0
  br i1 %answered, label %set, label %done
set:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %low, ptr %size)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %end = load ptr, ptr %low
  %whole = load i64, ptr %size
  %quarter = lshr i64 %whole, 2
  %is.small = icmp ult i64 %quarter, {_FOREIGN_STACK_RESERVE}
  %reserve = select i1 %is.small, i64 %quarter, i64 {_FOREIGN_STACK_RESERVE}
  %limit = getelementptr i8, ptr %end, i64 %reserve
  store ptr %limit, ptr @stack.limit
  %deep = getelementptr i8, ptr %limit, i64 %reserve
  store ptr %deep, ptr @drop.limit
  br label %done
done:
  ret void
}}
"""

# With one limit for all threads, a call on another stack must lift it, or would trap at once.
_LEAVE_STACK = f"""
define internal void @foreign.stack() {{
  %here = alloca i8
  %limit = load ptr, ptr @stack.limit
  %at = ptrtoint ptr %here to i64
  %end = ptrtoint ptr %limit to i64
  %past = sub i64 %end, %at
  %is.below = icmp sgt i64 %past, {_STACK_RESERVE}
  br i1 %is.below, label %lift, label %done
lift:
  store ptr null, ptr @stack.limit
  br label %done
done:
  ret void
}}
"""

_NATIVE_ONCE = """
@constants.once = internal global [16 x i8] {unused}, align 8
define internal void @set.constants() {{
  call i32 @pthread_once(ptr @constants.once, ptr {initialise})
  ret void
}}
"""

_WASM_ONCE = """
@constants.set = internal global i1 false
define internal void @set.constants() {{
  %is.set = load i1, ptr @constants.set
  br i1 %is.set, label %done, label %set
set:
  store i1 true, ptr @constants.set
  call void {initialise}()
  br label %done
done:
  ret void
}}
"""

# Queued messages are handled when the outermost export returns, as they are when `main` does.
_TURNS = """
@open.calls = internal global i32 0
define internal void @open.call() {{
  atomicrmw add ptr @open.calls, i32 1 monotonic
  ret void
}}
define internal void @close.call() {{
  %open = load i32, ptr @open.calls
  %is.outermost = icmp eq i32 %open, 1
  br i1 %is.outermost, label %turns, label %done
turns:
  call i32 {take_turns}()
  br label %done
done:
  atomicrmw sub ptr @open.calls, i32 1 monotonic
  ret void
}}
"""

_SIGNALS = {"signal": ("ptr", "i32", "ptr"), "raise": ("i32", "i32"), "fflush": ("i32", "ptr")}
_THREADS = {
    "pthread_attr_init": ("i32", "ptr"),
    "pthread_attr_setstacksize": ("i32", "ptr", "i64"),
    "pthread_attr_getstack": ("i32", "ptr", "ptr", "ptr"),
    "pthread_attr_destroy": ("i32", "ptr"),
    "pthread_getattr_np": ("i32", "i64", "ptr"),
    "pthread_create": ("i32", "ptr", "ptr", "ptr", "ptr"),
    "pthread_join": ("i32", "i64", "ptr"),
    "pthread_once": ("i32", "ptr", "ptr"),
    "pthread_self": ("i64",),
}
# PTHREAD_ONCE_INIT
_NOT_YET = (
    'c"\\BA\\BC\\B1\\30' + "\\00" * 12 + '"' if sys.platform == "darwin" else "zeroinitializer"
)


def exports_of(program: sir.Program) -> dict[str, sir.Function]:
    named = program.helpers.items()
    return {key.removeprefix(EXPORT): each for key, each in named if key.startswith(EXPORT)}


def entry_points(module: Module, form: Form, *, has_main: bool) -> list[str]:
    """Call this last, when the module has declared every C function that it uses."""
    program = module.program
    helpers = {name: module.names[each] for name, each in program.helpers.items()}
    stack_size = WASM_STACK_SIZE if form.is_wasm else NATIVE_STACK_SIZE
    drop_limit = "" if form.is_wasm else deep_drops.FIRST_NATIVE_LIMIT
    parts = [_OWN_STACK.format(usable=stack_size - _STACK_RESERVE, drop_limit=drop_limit)]
    before, after = [], []
    if "take_turns" in helpers:
        parts.append(_TURNS.format(**helpers))
        before.append("@open.call")
        after.append("@close.call")
    if "initialise" in helpers:
        once = _WASM_ONCE if form.is_wasm else _NATIVE_ONCE
        parts.append(once.format(unused=_NOT_YET, **helpers))
        before.append("@set.constants")
    if "flush" in helpers:
        after.append(helpers["flush"])
    if has_main:
        opened = "\n".join(f"call void {routine}()" for routine in before)
        closed = "call void @close.call()" * ("take_turns" in helpers)
        parts.append(_RUN.format(opened=opened, start=module.names[program.entry], closed=closed))
        main = {Form.MODULE: _MODULE_MAIN, Form.COMPONENT: _COMPONENT_MAIN}.get(form, _NATIVE_MAIN)
        flush = f"call void {helpers['flush']}()" if "flush" in helpers else ""
        site = module.site(program.entry.span)
        heard = (signal.SIGINT, signal.SIGTERM) if form is Form.OBJECT else ()
        listen = "\n".join(f"call void @listen.for(i32 {int(each)})" for each in heard)
        parts += [_SAVE_OUTPUT] * bool(heard)
        parts.append(
            main.format(
                finish=helpers["finish"],
                flush=flush,
                site=site,
                stack_size=stack_size,
                listen=listen,
            )
        )
    if not form.is_wasm:
        called = _THREADS | _SIGNALS if has_main else _THREADS
        for name, (result, *parameters) in called.items():
            module.declare(f'@"{name}"', result, parameters)
    return [*parts, *_stack_limit(module), *_exports(module, form, before, after)]


def _stack_limit(module: Module) -> list[str]:
    on_entry = _FIND_STACK if module.has_thread_limits else _LEAVE_STACK
    limit = f"@stack.limit = {module.storage_of_limits} ptr null"
    return [limit, *[on_entry] * module.is_entered_by_c]


def _exports(module: Module, form: Form, before: list[str], after: list[str]) -> list[str]:
    parts = []
    for symbol, function in exports_of(module.program).items():
        name = quoted(symbol.encode())
        if symbol in _RESERVED_NAMES[form.is_wasm] or (
            not form.is_wasm and {f"@{name}", f"@{symbol}"} & module.declarations.keys()
        ):
            raise support.refusal("compiled code", "taken_name", function.span, symbol)
        if not form.is_wasm:
            around = ["@foreign.stack", *before], after
            parts.append(c_abi.define_entry(module, function, f"@{name}", *around))
            continue
        # The host may ask for memory in the middle of a call to it, when nothing else may run.
        around = ([], []) if function.in_library else (["@own.stack", *before], after)
        own_name, exported = f"@export.{len(parts)}", f'"wasm-export-name"={name}'
        parts.append(c_abi.define_entry(module, function, own_name, *around, attributes=exported))
    return parts
