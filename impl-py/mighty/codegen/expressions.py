"""SIR expressions and places as LLVM instructions.

A scalar is a value in a register. Anything else is written into memory that the caller chooses,
and is passed to a function by its address.
"""

from collections.abc import Callable

from mighty.codegen import arithmetic, constants, primitives
from mighty.codegen.layout import SLICE_REFERENCE, is_nullable, register_type, tag_type
from mighty.codegen.writer import Module, Writer, constant, takes_site
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.items import is_core, is_enum
from mighty.hir.types import USIZE, Ty
from mighty.records import record
from mighty.sir import nodes as sir
from mighty.sir.faults import Fault
from mighty.sir.nodes import Mode
from mighty.sir.switches import alternatives_of

_MOST_CHOICES = 4


@record
class DirectCall:
    callee: str
    line: int
    is_in_loop: bool
    may_be_inlined: bool = True


class Expressions(Writer):
    def __init__(self, module: Module, function: sir.Function) -> None:
        super().__init__(module, function)
        self.addresses: dict[sir.Local, str] = {}
        self.loops: list[tuple[str, str]] = []  # where `break` and `continue` go
        self.has_loops = False
        self.calls_unknown = False
        self.calls: list[DirectCall] = []

    # Places

    def address(self, place: sir.Place) -> str:
        match place:
            case sir.Local():
                return self.addresses.get(place) or self.module.names[place]
            case sir.Field():
                offset = self.layout(place.base.ty).offsets[place.variant][place.index]
                return self.offset(self.address(place.base), offset)
            case sir.Unbox():
                return self.emit(f"load ptr, ptr {self.address(place.base)}")
            case sir.Index():
                return self._element(place)
            case sir.Deref():
                return self.scalar(place.pointer)
        raise AssertionError("a slice has no single address")

    def _sequence(self, place: sir.Place) -> tuple[str, str]:
        """The first element and the length."""
        if isinstance(place, sir.Deref):
            reference = self.scalar(place.pointer)
            first, length = (
                self.emit(f"extractvalue {SLICE_REFERENCE} {reference}, {n}") for n in (0, 1)
            )
            return first, length
        assert isinstance(place, sir.Elements)
        whole, ty = self.address(place.base), place.base.ty
        if ty.kind is types.ARRAY:
            return whole, str(ty.head)
        length = self.offset(whole, self.layout(ty).offsets[0][1])
        return self.emit(f"load ptr, ptr {whole}"), self.load(USIZE, length)

    def _element(self, place: sir.Index) -> str:
        first, length = self._sequence(place.base)
        index, ty = self.scalar(place.index), place.index.ty
        bits = max(types.WIDTHS[ty][0], 64)
        # A negative index is a very large one once it is read as unsigned.
        wide, limit = (
            arithmetic.resized(self, index, ty, bits),
            arithmetic.resized(self, length, USIZE, bits),
        )
        self.trap_if(self.emit(f"icmp uge i{bits} {wide}, {limit}"), Fault.OUT_OF_RANGE, place.site)
        return self.element(
            first, place.ty, wide if bits == 64 else arithmetic.resized(self, index, ty, 64)
        )

    # Values

    def scalar(self, node: sir.Expr) -> str:
        match node:
            case sir.Read():
                return self.load(node.ty, self.address(node.place))
            case sir.Const():
                return constant(node)
            case sir.Binary(operator="||") if tests := alternatives_of(node):
                return self._is_among(tests)
            case sir.Binary(operator="&&" | "||"):
                return self._short_circuit(node)
            case sir.Binary():
                return arithmetic.binary(
                    self, node, self.scalar(node.left), self.scalar(node.right)
                )
            case sir.Call():
                return self._call(node, None)
            case sir.Borrow() if node.place.ty.kind is types.SLICE:
                return primitives.slice_reference(self, *self._sequence(node.place))
            case sir.Borrow():
                return self.address(node.place)
            case sir.Tag() if is_nullable(node.place.ty):
                pointer = self.emit(f"load ptr, ptr {self.address(node.place)}")
                return self.emit(f"zext i1 {self.emit(f'icmp eq ptr {pointer}, null')} to i32")
            case sir.Tag():
                kind = tag_type(node.place.ty)
                tag = self.emit(f"load {kind}, ptr {self.address(node.place)}")
                return tag if kind == "i32" else self.emit(f"zext {kind} {tag} to i32")
            case sir.Length():
                return self._sequence(node.place)[1]
            case sir.Unary():
                return arithmetic.unary(self, node, self.scalar(node.operand))
            case sir.Cast():
                return arithmetic.cast(self, node.operand.ty, node.ty, self.scalar(node.operand))
            case sir.Make():
                return str(node.variant)
            case sir.Address():
                return self.module.names[node.function]
        raise AssertionError(f"{type(node).__name__} is not a scalar")

    def _is_among(self, tests: list[sir.Binary]) -> str:
        kind, subject = register_type(tests[0].left.ty), self.scalar(tests[0].left)
        decided, found, end = self.block, self.fresh(), self.fresh()
        table = " ".join(f"{kind} {self.scalar(test.right)}, label %{found}" for test in tests)
        self.end_block(f"switch {kind} {subject}, label %{end} [{table}]", found)
        self.end_block(f"br label %{end}", end)
        return self.emit(f"phi i1 [false, %{decided}], [true, %{found}]")

    def _short_circuit(self, node: sir.Binary) -> str:
        left, decided = self.scalar(node.left), self.block
        second, end = self.fresh(), self.fresh()
        targets = (second, end) if node.operator == "&&" else (end, second)
        self.end_block(f"br i1 {left}, label %{targets[0]}, label %{targets[1]}", second)
        right, evaluated = self.scalar(node.right), self.block
        self.end_block(f"br label %{end}", end)
        return self.emit(f"phi i1 [{left}, %{decided}], [{right}, %{evaluated}]")

    def write(self, node: sir.Expr, target: str) -> None:
        """Evaluates into memory that the expression itself does not read."""
        ty = node.ty
        if register_type(ty):
            self.store(ty, self.scalar(node), target)
        elif isinstance(node, sir.Read):
            self._read(node, target)
        elif isinstance(node, sir.Call):
            self._call(node, target)
        elif isinstance(node, sir.Const) and node.value is None:
            self.clear(ty, target)
        elif isinstance(node, sir.Const):
            self.copy(ty, target, self.module.text(node.utf8))
        elif isinstance(node, sir.Cast):
            self.write(node.operand, target)
        elif isinstance(node, sir.Make):
            self._make(node, target)
        elif isinstance(node, sir.Fill) and _is_all_zeros(node.item):
            self.clear(ty, target)
        else:
            assert isinstance(node, sir.Fill)
            value, item = self.scalar(node.item), ty.args[0]
            self.repeat(
                ty.head, lambda index: self.store(item, value, self.element(target, item, index))
            )

    def temporary(self, node: sir.Expr) -> str:
        slot = self.slot(node.ty)
        self.write(node, slot)
        return slot

    def _read(self, node: sir.Read, target: str) -> None:
        source, ty = self.address(node.place), node.ty
        if node.mode is Mode.CLONE and ty in self.program.clones:
            self._invoke(
                self.program.clones[ty], [f"ptr {target}", f"ptr {source}"], self.function.span
            )
            return
        self.copy(ty, target, source)
        if node.mode is Mode.MOVE and ty in self.program.drops:
            self.clear(ty, source)

    def _make(self, node: sir.Make, target: str) -> None:
        layout = self.layout(node.ty)
        if data := constants.as_data(self.module, node):
            self.copy(node.ty, target, data[0])
            for offset, part in data[1]:
                self.write(part, self.offset(target, offset))
            return
        offsets = constants.offsets_of(self.module.layouts, node)
        for field, offset in zip(node.fields, offsets, strict=True):
            self.write(field, self.offset(target, offset))
        if is_nullable(node.ty):
            if not node.fields:
                self.clear(node.ty, target)
        elif is_enum(node.ty):
            self.do(f"store {tag_type(node.ty)} {node.variant}, ptr {target}")
        if layout.alive is not None:
            self.do(f"store i8 1, ptr {self.offset(target, layout.alive)}")

    def repeat(self, count: int, write: Callable[[str], object]) -> None:
        if count:
            self.has_loops = True
            before, body, end, following = (
                self.block,
                self.fresh(),
                self.fresh(),
                f"%{self.fresh()}",
            )
            self.end_block(f"br label %{body}", body)
            index = self.emit(f"phi i64 [0, %{before}], [{following}, %{body}]")
            write(index)
            self.do(f"{following} = add nuw i64 {index}, 1")
            is_done = self.emit(f"icmp eq i64 {following}, {count}")
            self.end_block(f"br i1 {is_done}, label %{end}, label %{body}", end)

    def drop(self, ty: Ty, address: str) -> None:
        glue = self.program.drops.get(ty)
        if glue is None:
            return
        end, is_present = self.fresh(), self._is_present(ty, address)
        if is_present:
            present = self.fresh()
            self.end_block(f"br i1 {is_present}, label %{present}, label %{end}", present)
        self._invoke(glue, [f"ptr {address}"], self.function.span)
        if is_present:
            self.end_block(f"br label %{end}", end)

    def _is_present(self, ty: Ty, address: str) -> str | None:
        """False of a value that was moved away. A tree's glue recurses, and so is never inlined."""
        if (alive := self.layout(ty).alive) is not None:
            kind, address, empty = "i8", self.offset(address, alive), "0"
        elif is_nullable(ty) or is_core(ty, "Box"):
            kind, empty = "ptr", "null"
        elif is_enum(ty) and all(map(register_type, self.program.shapes.variants(ty)[0])):
            kind, empty = tag_type(ty), "0"
        else:
            return None
        return self.emit(f"icmp ne {kind} {self.emit(f'load {kind}, ptr {address}')}, {empty}")

    # Calls

    def _invoke(self, callee: sir.Function, arguments: list[str], site: Span) -> str:
        told = [f"i64 {self.site(site)}"] if takes_site(callee) else []
        name = self.module.names[callee]
        self.calls.append(DirectCall(name, len(self.lines), bool(self.loops)))
        return self.call(result_type(callee.result), name, [*arguments, *told])

    def _argument(self, node: sir.Expr, lent: list[tuple[Ty, str]]) -> str:
        if isinstance(node, sir.Lend):
            if isinstance(node.value, sir.Const) and isinstance(node.value.value, str | bytes):
                return self.module.text(node.value.utf8)
            lent.append((node.value.ty, self.temporary(node.value)))
            return lent[-1][1]
        if register_type(node.ty):
            return self.scalar(node)
        if isinstance(node, sir.Read) and node.mode is Mode.ALIAS:
            return self.address(node.place)
        return self.temporary(node)

    def _call(self, call: sir.Call, target: str | None) -> str:
        lent: list[tuple[Ty, str]] = []
        values = [self._argument(argument, lent) for argument in call.arguments]
        callee, self.latest_site = call.target, call.site
        if isinstance(callee, sir.Primitive):
            result = primitives.primitive(self, call, callee, values)
        elif isinstance(callee, sir.Foreign):
            result = primitives.foreign(self, call, callee, values, target)
            lent += [(each.ty, value) for each, value in zip(call.arguments, values, strict=True)]
        else:
            kinds = [register_type(argument.ty) or "ptr" for argument in call.arguments]
            passed = [
                f"{kind} {value}"
                for kind, value in zip(kinds, values, strict=True)
                if kind != "void"
            ]
            returned = [f"ptr {target}"] if target else []
            if isinstance(callee, sir.Function):
                result = self._invoke(callee, returned + passed, call.site)
            else:
                result = self._call_address(call, values[0], returned + passed[1:])
        for ty, address in reversed(lent):
            self.drop(ty, address)
        return result

    def _call_address(self, call: sir.Call, address: str, arguments: list[str]) -> str:
        """A choice among direct calls, which can be inlined, if it can reach only a few."""
        kind, closures = result_type(call.ty), self.module.closures.reached_by(call)
        if not 0 < len(closures) <= _MOST_CHOICES:
            self.calls_unknown = True
            return self.call(kind, address, arguments)
        end, results = self.fresh(), []
        for closure in closures:
            taken, other = self.fresh(), self.fresh()
            if closure is not closures[-1]:
                is_it = self.emit(f"icmp eq ptr {address}, {self.module.names[closure]}")
                self.end_block(f"br i1 {is_it}, label %{taken}, label %{other}", taken)
            results.append(f"[{self._invoke(closure, arguments, call.site)}, %{self.block}]")
            self.end_block(f"br label %{end}", end if closure is closures[-1] else other)
        return "" if kind == "void" else self.emit(f"phi {kind} {', '.join(results)}")


def _is_all_zeros(node: sir.Expr) -> bool:
    return isinstance(node, sir.Const) and repr(node.value) in ("None", "0", "0.0", "False")


def result_type(ty: Ty) -> str:
    """A result that is kept in memory is written through a first parameter."""
    return register_type(ty) or "void"
