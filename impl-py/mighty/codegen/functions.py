"""SIR functions and statements as LLVM functions."""

from mighty.codegen import arithmetic, deep_drops, support
from mighty.codegen.expressions import DirectCall, Expressions, result_type
from mighty.codegen.layout import register_type
from mighty.codegen.writer import DEPTH_STEP, Module, takes_site
from mighty.hir import types
from mighty.sir import nodes as sir
from mighty.sir.faults import MAX_CALL_DEPTH, Fault
from mighty.sir.switches import Case, cases_of

_UNCHECKED_FRAME_SIZE = 16 << 10
_LARGE_FRAME_SIZE = 64 << 10
# The library recurses over finite values, in frames so small that wasmtime has room for this many.
_MAX_LIBRARY_DEPTH = 8 * MAX_CALL_DEPTH


class FunctionWriter(Expressions):
    def __init__(self, module: Module, function: sir.Function, *, may_recurse: bool) -> None:
        super().__init__(module, function)
        self.may_recurse = may_recurse
        self.attributes = ["nounwind", *["noinline"] * function.is_piece]
        self._declared = ""
        self._incoming: list[str] = []
        self._opening: list[str] = []
        borrows = (node for node in sir.trees(function) if isinstance(node, sir.Borrow))
        self._borrowed = {sir.root_of(borrow.place) for borrow in borrows}
        self._assigned: set[sir.Local] = set(function.parameters)
        self.result = self.slot(function.result) if register_type(function.result) else "%result"

    def write_body(self) -> None:
        function = self.function
        self._declared = ", ".join(self._parameters())
        for local in function.locals:
            self.addresses[local] = self.slot(local.ty)
            if local.ty in self.program.drops and not local.borrowed:
                self.clear(local.ty, self.addresses[local])
        self._block(function.body)
        self.end_block("unreachable", "leave")
        self._leave()
        body, self.lines = self.lines, []
        self._check_stack()
        self._opening, self.lines = [*self.slots, *self.lines, "br label %start", "start:"], body
        self.attributes += ["noreturn", "cold"] * (function.result is types.NEVER)
        # Endless recursion must use up the stack, and never become an endless loop.
        self.attributes += ['"disable-tail-calls"="true"'] * self.may_recurse
        self.attributes += ['"no-builtins"'] * self.module.is_wasm

    def fingerprint(self) -> tuple[str, ...]:
        """All but the name."""
        return self._declared, *self.attributes, *self._opening, *self.lines

    def forbid_inlining(self, calls: list[DirectCall]) -> None:
        for call in calls:
            if call.may_be_inlined:
                call.may_be_inlined = False
                self.lines[call.line] += " noinline"

    def text(self) -> str:
        result, name = result_type(self.function.result), self.module.names[self.function]
        heading = f"define internal {result} {name}({self._declared}) {' '.join(self.attributes)}"
        return "\n".join([f"{heading} {{", *self._opening, *self.lines, "}"])

    def _parameters(self) -> list[str]:
        function = self.function
        declared = [] if register_type(function.result) else ["ptr noalias %result"]
        for parameter in function.parameters:
            name, register = f"%{self.fresh()}", register_type(parameter.ty)
            self._incoming.append(name)
            if register:
                self.addresses[parameter] = self.slot(parameter.ty)
                self.store(parameter.ty, name, self.addresses[parameter])
            else:
                self.addresses[parameter] = name
            is_reference = parameter.ty.kind is types.REF and register == "ptr"
            if register != "void":
                declared.append(
                    f"ptr noalias {name}" if is_reference or not register else f"{register} {name}"
                )
        return declared + ["i64 %site"] * takes_site(function)

    @property
    def _counts_depth(self) -> bool:
        """WebAssembly keeps most of a frame on a stack that it cannot see."""
        return self.may_recurse and self.module.is_wasm

    def _check_stack(self) -> None:
        span = self.function.span
        if self.frame_size > support.MAX_FRAME_SIZE:
            raise support.refusal("compiled code", "large_frame", span)
        needs = self.module.stack_needs
        need = self.frame_size + sum(
            needs.get(call.callee, _UNCHECKED_FRAME_SIZE) for call in self.calls
        )
        need += _UNCHECKED_FRAME_SIZE * self.calls_unknown
        needs[self.module.names[self.function]] = 0 if self.may_recurse else need
        if self.may_recurse and deep_drops.may_postpone(self):
            deep_drops.postpone_if_deep(self, self._incoming[0])
            if self._counts_depth:
                self._deepen(1)
            return
        # Small frames can wait for the check at the next step of depth.
        can_wait = self._counts_depth and need < _UNCHECKED_FRAME_SIZE
        if self.frame_size > _LARGE_FRAME_SIZE:
            # Frames that were merged, or measured at their top, could reach past the reserve.
            self.attributes.append("noinline")
            self._trap_below_limit(self.intrinsic("stacksave.p0", "ptr"))
        elif (self.may_recurse and not can_wait) or self.frame_size > _UNCHECKED_FRAME_SIZE:
            self._trap_below_limit(self.slot(types.U8))
        if self._counts_depth:
            within_step = self.emit(f"and i32 {self._deepen(1)}, {DEPTH_STEP - 1}")
            deeper, passed = self.fresh(), self.fresh()
            is_step = self.emit(f"icmp eq i32 {within_step}, 0")
            self.end_block(f"br i1 {is_step}, label %{deeper}, label %{passed}", deeper)
            most = _MAX_LIBRARY_DEPTH if self.function.in_library else MAX_CALL_DEPTH
            self.call("void", "@step.deeper", [f"i32 {most}", f"i64 {self.site(span)}"])
            self.end_block(f"br label %{passed}", passed)

    def _trap_below_limit(self, here: str) -> None:
        is_below = self.emit(f"icmp ult ptr {here}, {self.emit('load ptr, ptr @stack.limit')}")
        self.trap_if(is_below, Fault.STACK, self.function.span)

    def _deepen(self, change: int) -> str:
        depth = self.emit(f"add i32 {self.emit('load i32, ptr @call.depth')}, {change}")
        self.do(f"store i32 {depth}, ptr @call.depth")
        return depth

    def _leave(self) -> None:
        for local in self.function.cleanup:
            self.drop(local.ty, self.addresses[local])
        if self._counts_depth:
            self._deepen(-1)
        kind = result_type(self.function.result)
        self.do(
            "ret void"
            if kind == "void"
            else f"ret {kind} {self.load(self.function.result, self.result)}"
        )

    def _block(self, body: list[sir.Statement]) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, statement: sir.Statement) -> None:
        match statement:
            case sir.Assign():
                self._assign(statement)
            case sir.Evaluate() if register_type(statement.value.ty):
                self.scalar(statement.value)
            case sir.Evaluate():
                self.temporary(statement.value)
            case sir.Drop():
                address = self.address(statement.place)
                self.drop(statement.place.ty, address)
                self.clear(statement.place.ty, address)
            case sir.If():
                self._if(statement)
            case sir.Loop():
                head, end = self.fresh(), self.fresh()
                self.end_block(f"br label %{head}", head)
                self._loop_body(statement.body, end, head)
                self.end_block(f"br label %{head}", end)
            case sir.Count():
                self._count(statement)
            case sir.Return():
                self.write(statement.value, self.result)
                self.end_block("br label %leave")
            case sir.Break() | sir.Continue():
                self.end_block(f"br label %{self.loops[-1][isinstance(statement, sir.Continue)]}")
            case sir.Unreachable():
                self.end_block("unreachable")

    def _assign(self, statement: sir.Assign) -> None:
        place, value = statement.place, statement.value
        if register_type(place.ty):
            self.store(place.ty, self.scalar(value), self.address(place))
        elif self._is_first_value(statement):
            self.write(value, self.address(place))
        else:
            fresh, address = self.temporary(value), self.address(place)
            if statement.drops:
                self.drop(place.ty, address)
            self.copy(place.ty, address, fresh)

    def _is_first_value(self, statement: sir.Assign) -> bool:
        """Whether the value can be built where it will live, as it cannot read what was there."""
        place = statement.place
        if statement.drops or not isinstance(place, sir.Local):
            return False
        is_again = place in self._assigned or bool(self.loops)
        self._assigned.add(place)
        return not (is_again and place in self._borrowed) and place not in sir.subtree(
            statement.value
        )

    def _if(self, statement: sir.If) -> None:
        end, cases = self.fresh(), cases_of(statement)
        if cases:
            self._switch(cases, end)
        for test, body in statement.branches[len(cases) :]:
            if isinstance(test, sir.Const) and not test.value:
                continue
            taken, skipped = self.fresh(), self.fresh()
            self.end_block(f"br i1 {self.scalar(test)}, label %{taken}, label %{skipped}", taken)
            self._block(body)
            self.end_block(f"br label %{end}", skipped)
        self._block(statement.otherwise)
        self.end_block(f"br label %{end}", end)

    def _switch(self, cases: list[Case], end: str) -> None:
        """Goes on where no case applies."""
        subject, labels, other = cases[0][0].left, [self.fresh() for _ in cases], self.fresh()
        kind = register_type(subject.ty)
        table = " ".join(
            f"{kind} {self.scalar(test.right)}, label %{label}"
            for (test, _), label in zip(cases, labels, strict=True)
        )
        self.do(f"switch {kind} {self.scalar(subject)}, label %{other} [{table}]")
        for (_, body), label in zip(cases, labels, strict=True):
            self.label(label)
            self._block(body)
            self.do(f"br label %{end}")
        self.label(other)

    def _loop_body(self, body: list[sir.Statement], end: str, again: str) -> None:
        self.loops.append((end, again))
        self.has_loops = True
        self._block(body)
        self.loops.pop()

    def _count(self, loop: sir.Count) -> None:
        ty, counter = loop.counter.ty, self.addresses[loop.counter]
        kind, sign = register_type(ty), "s" if arithmetic.is_signed(ty) else "u"
        low, high = self.scalar(loop.low), self.scalar(loop.high)
        body, step, end = self.fresh(), self.fresh(), self.fresh()
        self.store(ty, low, counter)
        enters = self.emit(f"icmp {sign}{'le' if loop.inclusive else 'lt'} {kind} {low}, {high}")
        self.end_block(f"br i1 {enters}, label %{body}, label %{end}", body)
        self._loop_body(loop.body, end, step)
        self.end_block(f"br label %{step}", step)
        current = self.load(ty, counter)
        following = self.emit(f"add {'' if loop.inclusive else f'n{sign}w'} {kind} {current}, 1")
        self.store(ty, following, counter)
        repeats = self.emit(
            f"icmp {sign}lt {kind} {current if loop.inclusive else following}, {high}"
        )
        self.end_block(f"br i1 {repeats}, label %{body}, label %{end}", end)
