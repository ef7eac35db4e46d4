"""The instructions of one LLVM function, as text, and the module that holds it."""

import functools
import itertools
import struct
from collections.abc import Callable

from mighty.codegen.closures import Closures
from mighty.codegen.layout import Layouts, register_type
from mighty.diagnostics.source import OFFSET_BITS, Span, start_of
from mighty.hir import types
from mighty.hir.types import Ty
from mighty.sir import nodes as sir
from mighty.sir.boundary import C_ENTRY, EXPORT
from mighty.sir.faults import Fault

# On wasm, a routine is called each time that recursion has gone this much deeper.
DEPTH_STEP = 256
# A comment before each of the program's own calls, with its function's number and its site.
CALL_MARK = "; call "
_TEXT = "{ptr, i64, ptr}"
_PLAIN_BYTES = frozenset(range(0x20, 0x7F)) - set(b'"\\')


def quoted(content: bytes) -> str:
    escaped = "".join(chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:02X}" for byte in content)
    return f'"{escaped}"'


class Module:
    def __init__(
        self,
        program: sir.Program,
        *,
        is_wasm: bool,
        has_thread_locals: bool,
        has_symbol: Callable[[str], bool],
    ) -> None:
        self.program = program
        self.is_wasm = is_wasm
        self._has_thread_locals = has_thread_locals
        self.has_symbol = has_symbol
        self.layouts = Layouts(program.shapes, 4 if is_wasm else 8)
        self.closures = Closures(program)
        # For each function written so far: at most how much stack it and its callees use, but
        # for those that may recurse.
        self.stack_needs: dict[str, int] = {}
        self.definitions: list[str] = []
        self.declarations: dict[str, str] = {}
        self.paths: dict[str, int] = {}
        self._texts: dict[bytes, str] = {}
        named: list[sir.Function | sir.Local] = [*program.functions, *program.globals]
        self.numbers = {each: n for n, each in enumerate(program.functions)}
        # The number keeps these apart from each other and from every C symbol.
        self.names = {
            each: f"@{quoted(f'{each.name[:80]}.{n}'.encode())}" for n, each in enumerate(named)
        }

    @functools.cached_property
    def is_entered_by_c(self) -> bool:
        """If so, its code may run on several threads at once."""
        nodes = (node for function in self.program.functions for node in sir.trees(function))
        targets = (node.target for node in nodes if isinstance(node, sir.Call))
        return any(name.startswith(EXPORT) for name in self.program.helpers) or any(
            isinstance(target, sir.Primitive) and target.name == C_ENTRY for target in targets
        )

    @property
    def has_thread_limits(self) -> bool:
        """Whether each thread has its own limits on the stack."""
        return self._has_thread_locals and self.is_entered_by_c

    @property
    def storage_of_limits(self) -> str:
        return f"internal {'thread_local(initialexec) ' * self.has_thread_limits}global"

    def text(self, content: bytes) -> str:
        """The address of a constant Str."""
        if content not in self._texts:
            name = self._texts[content] = f"@text.{len(self._texts)}"
            size, constant = len(content), "private unnamed_addr constant"
            self.definitions += (
                f"{name}.bytes = {constant} [{size} x i8] c{quoted(content)}",
                f"{name} = {constant} {_TEXT} {{ptr {name}.bytes, i64 {size}, ptr null}}, align 8",
            )
        return self._texts[content]

    def text_value(self, content: bytes) -> tuple[str, str]:
        """A constant Str's LLVM type and value."""
        return _TEXT, f"{{ptr {self.text(content)}.bytes, i64 {len(content)}, ptr null}}"

    def site(self, span: Span) -> int:
        """A file's number, a line and a column in one word."""
        file = self.program.sources.file(span)
        line, column = file.locate(start_of(span))
        return (
            self.paths.setdefault(file.path, len(self.paths)) << OFFSET_BITS | line
        ) << OFFSET_BITS | column

    def declare(self, name: str, result: str, parameters: list[str], attributes: str = "") -> None:
        self.declarations.setdefault(
            name, f"declare {result} {name}({', '.join(parameters)}) {attributes}"
        )


class Writer:
    def __init__(self, module: Module, function: sir.Function) -> None:
        self.module = module
        self.function = function
        self.program = module.program
        self.layout = module.layouts.of
        self.slots: list[str] = []
        self.frame_size = 0
        self.lines: list[str] = []
        self.block = "start"
        self.latest_site = function.span
        self._numbers = itertools.count()

    def fresh(self) -> str:
        return f"t{next(self._numbers)}"

    def emit(self, instruction: str) -> str:
        name = f"%{self.fresh()}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def label(self, name: str) -> None:
        self.block = name
        self.lines.append(f"{name}:")

    def end_block(self, terminator: str, following: str | None = None) -> None:
        self.do(terminator)
        self.label(following or self.fresh())

    def call(self, result: str, callee: str, arguments: list[str]) -> str:
        return self.marked(result, f"call {result} {callee}({', '.join(arguments)})")

    def marked(self, result: str, instruction: str) -> str:
        name = "" if result == "void" else f"%{self.fresh()}"
        line = f"{name} = {instruction}" if name else instruction
        if not self.function.in_library:
            line = f"{CALL_MARK}{self.module.numbers[self.function]} {self.latest_site}\n{line}"
        self.do(line)
        return name

    def intrinsic(self, name: str, result: str, *arguments: tuple[str, str]) -> str:
        self.module.declare(f"@llvm.{name}", result, [kind for kind, _ in arguments])
        return self.call(result, f"@llvm.{name}", [f"{kind} {value}" for kind, value in arguments])

    # Memory

    def slot(self, ty: Ty) -> str:
        layout, name = self.layout(ty), f"%{self.fresh()}"
        register = register_type(ty)
        shape = register if register not in (None, "void") else f"[{layout.size} x i8]"
        self.slots.append(f"{name} = alloca {shape}, align {layout.alignment}")
        self.frame_size += layout.size
        return name

    def offset(self, address: str, offset: int | str) -> str:
        return (
            self.emit(f"getelementptr inbounds i8, ptr {address}, i64 {offset}")
            if offset
            else address
        )

    def element(self, first: str, item: Ty, index: str) -> str:
        return self.emit(
            f"getelementptr inbounds [{self.layout(item).size} x i8], ptr {first}, i64 {index}"
        )

    def load(self, ty: Ty, address: str) -> str:
        register = register_type(ty)
        if register == "void":
            return ""
        return self.emit(f"load {register}, ptr {address}, align {self.layout(ty).alignment}")

    def store(self, ty: Ty, value: str, address: str) -> None:
        if (register := register_type(ty)) != "void":
            self.do(f"store {register} {value}, ptr {address}, align {self.layout(ty).alignment}")

    def copy(self, ty: Ty, target: str, source: str) -> None:
        layout = self.layout(ty)
        ends = [f"ptr align {layout.alignment} {address}" for address in (target, source)]
        self.module.declare("@llvm.memcpy.p0.p0.i64", "void", ["ptr", "ptr", "i64", "i1"])
        self.call("void", "@llvm.memcpy.p0.p0.i64", [*ends, f"i64 {layout.size}", "i1 false"])

    def clear(self, ty: Ty, address: str) -> None:
        layout = self.layout(ty)
        self.module.declare("@llvm.memset.p0.i64", "void", ["ptr", "i8", "i64", "i1"])
        target = f"ptr align {layout.alignment} {address}"
        self.call("void", "@llvm.memset.p0.i64", [target, "i8 0", f"i64 {layout.size}", "i1 false"])

    # Traps

    def site(self, span: Span) -> str:
        return "%site" if takes_site(self.function) else str(self.module.site(span))

    def trap_if(self, condition: str, fault: Fault, span: Span) -> None:
        failed, passed, self.latest_site = self.fresh(), self.fresh(), span
        self.end_block(f"br i1 {condition}, label %{failed}, label %{passed}", failed)
        self.call("void", f"@fault.{fault.name}", [f"i64 {self.site(span)}"])
        self.end_block("unreachable", passed)


def takes_site(function: sir.Function) -> bool:
    """A library function is told where the program called it, and traps there."""
    return function.in_library and not function.fixed


def constant(node: sir.Const) -> str:
    if node.value is None:
        return "zeroinitializer"
    if node.ty.kind is types.FLOAT:
        return f"0x{struct.pack('>d', node.value).hex()}"
    assert isinstance(node.value, int)
    return str(int(node.value))
