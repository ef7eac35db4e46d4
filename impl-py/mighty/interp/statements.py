"""A SIR function as a Python function."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mighty.diagnostics.source import Span
from mighty.hir.items import is_core
from mighty.hir.types import REF
from mighty.interp.expressions import Expressions
from mighty.interp.growing import moved_from
from mighty.interp.primitives import STATEMENTS, Template
from mighty.interp.templates import is_atom
from mighty.sir import nodes as sir
from mighty.sir.uses import library_name, may_change, nodes_in

if TYPE_CHECKING:
    from mighty.interp.translate import Translation

# CPython's compiler recurses on each `elif`, and refuses 20 nested loops or 100 nested blocks.
_MAX_ELIFS = 50
_MAX_LOOPS = 19
_MAX_INDENT = 40


class FunctionWriter(Expressions):
    def __init__(self, module: Translation, function: sir.Function) -> None:
        super().__init__(module, function)
        self.lines: list[str] = []
        self.indent = " "
        # What nests too deeply moves into parts, which are functions inside this one.
        self.parts: list[list[str]] = []
        self.shared: set[str] = set()
        self.is_in_part = False
        self.loops = 0  # that are open in this Python function

    def write(self) -> list[str]:
        function, module = self.function, self.module
        parameters = ", ".join(self.variable(parameter) for parameter in function.parameters)
        self.lines.append(f"def {module.name_of(function)}({parameters}):")
        if function is self.program.entry and self.program.globals:
            self._line(f"global {', '.join(map(self.variable, self.program.globals))}")
        for local, name in self.names.items():
            if local in self.facts.boxed:
                self._line(f"{name} = [{name if local in function.parameters else None}]")
            elif local.ty in self.program.drops and local not in function.parameters:
                self._line(f"{name} = None")
        if function in self.facts.waiting:
            self._line("if 0: yield")
        self._step(function.span)
        start = len(self.lines)
        self._statements(function.body)
        unset = [name for local, name in self.names.items() if name in self.shared]
        self.lines[start:start] = [f" if 0: {name} = None" for name in unset] + [
            line for part in self.parts for line in part
        ]
        return self.lines

    def _line(self, text: str) -> None:
        self.lines.append(self.indent + text)

    def _step(self, site: Span) -> None:
        if self.module.counts_steps:
            self._line("allowance[0] -= 1")
            self._line(f"if allowance[0] < 0: {self.located(site, 'check_limits()')}")

    def _nested(
        self, heading: str, body: list[sir.Statement], first: Callable[[], Any] = list
    ) -> None:
        self._line(f"{heading}:")
        self.indent += " "
        first()
        self._statements(body)
        self.indent = self.indent[:-1]

    def _statements(self, body: list[sir.Statement]) -> None:
        count = len(self.lines)
        for statement in body:
            self._statement(statement)
        if len(self.lines) == count:
            self._line("pass")

    def _statement(self, statement: sir.Statement) -> None:
        self.temporaries = 0
        match statement:
            case sir.Assign():
                self._assign(statement)
            case sir.Evaluate():
                self._evaluate(statement.value)
            case sir.If() | sir.Loop() | sir.Count() if (
                len(self.indent) > _MAX_INDENT or self.loops == _MAX_LOOPS
            ):
                self._part(statement)
            case sir.Return() if self.function.cleanup:
                self._line(f"result = {self.value(statement.value)}")
                for local in self.function.cleanup:
                    self._drop(local)
                self._return("result")
            case sir.Return():
                extended = self._extended_text(None, statement.value)
                self._return(extended or self.value(statement.value))
            case sir.If():
                self._if(statement)
            case sir.Loop(body=[sir.If(branches=[(test, body)], otherwise=[sir.Break()])]):
                # CPython 3.11 counts no turn of `while test` toward specialising a function.
                fails = sir.Unary(test.ty, "!", test, 0)
                self._loop(
                    "while True", [sir.If([(fails, [sir.Break()])], []), *body], statement.site
                )
            case sir.Loop():
                self._loop("while True", statement.body, statement.site)
            case sir.Count():
                self._count(statement)
            case sir.Drop():
                self._drop(statement.place)
            case sir.Break() | sir.Continue():
                self._line(self._jump(type(statement).__name__.lower()))
            case sir.Unreachable():
                self._line("raise AssertionError")

    def _return(self, value: str) -> None:
        self._line(f"return {value}{',' * self.is_in_part}")

    def _jump(self, word: str) -> str:
        return word if self.loops else f"return {word!r}"

    def _part(self, statement: sir.Statement) -> None:
        """A part gives None at its end, the word for a jump out of it, or the result in a tuple."""
        used = _locals_in([statement])
        shared = {
            self.names[each] for each in (*used, *self.function.cleanup) if each in self.names
        }
        self.shared |= shared
        name, waits = f"part{len(self.parts)}", self.function in self.facts.waiting
        outer = self.lines, self.indent, self.loops, self.is_in_part
        self.lines, self.indent, self.loops, self.is_in_part = [f" def {name}():"], "  ", 0, True
        self.parts.append(self.lines)
        if shared:
            self._line(f"nonlocal {', '.join(sorted(shared))}")
        if waits:
            self._line("if 0: yield")
        self._statement(statement)
        self.lines, self.indent, self.loops, self.is_in_part = outer
        self._line(f"ending = {'yield ' * waits}{name}()")
        for word in ("break", "continue") if self.loops else ():
            self._line(f"if ending == {word!r}: {word}")
        self._line(f"if ending: return ending{'[0]' * (not self.is_in_part)}")

    def _evaluate(self, value: sir.Expr) -> None:
        form = self._statement_form(value) if isinstance(value, sir.Call) else None
        if not form or not isinstance(value, sir.Call):
            self._line(self.value(value))
            return
        arguments = [self.value(argument) for argument in value.arguments]
        for index, argument in enumerate(arguments):
            if not is_atom(argument):
                arguments[index] = self.fresh()
                self._line(f"{arguments[index]} = {argument}")
        self._line(self.instantiated(form, [value.arguments[1].ty]).format(*arguments))

    def _statement_form(self, call: sir.Call) -> Template | None:
        name = library_name(call.target)
        if name == "Slice.swap" and all(self.ranges.of(at)[0] >= 0 for at in call.arguments[1:]):
            return f"{{0}}[{{1}}], {{0}}[{{2}}] = {self.located(call.site, '{0}[{2}], {0}[{1}]')}"
        # The function's own body must run if it drops something or is charged for memory.
        if name not in STATEMENTS or "charged" in self.facts.primitives:
            return None
        held = call.arguments[0].ty.args[0].args
        return None if any(ty in self.program.drops for ty in held) else STATEMENTS[name]

    def _count(self, loop: sir.Count) -> None:
        # Only a loop over elements is bounded by a Length, and it hides its counter.
        if isinstance(loop.high, sir.Length):
            counter, body = loop.counter, loop.body
            match body:
                case [sir.Assign(place=sir.Local() as copy, value=sir.Read(place=source)), *rest]:
                    counter, body = (copy, rest) if source is counter else (counter, body)
            if self._only_picks(counter, body, loop.high.place):
                self.items[counter] = item = self.variable(counter)
                match body:
                    case [sir.Assign(place=sir.Local() as first, drops=False) as start, *rest] if (
                        first not in self.facts.boxed
                        and self.value_for(first, start.value) == item
                        and counter not in _locals_in(rest)
                    ):
                        item, body = self.variable(first), rest
                self._loop(f"for {item} in {self.place(loop.high.place)}", body, loop.site)
                return
        ends = f"{self.value(loop.low)}, {self.value(loop.high)}{' + 1' * loop.inclusive}"
        self._loop(f"for {self.variable(loop.counter)} in range({ends})", loop.body, loop.site)

    def _only_picks(self, counter: sir.Local, body: list[sir.Statement], items: sir.Place) -> bool:
        """Whether all that the counter does is choose the element to read."""
        nodes = nodes_in(*body)
        picks = [
            node
            for node in nodes
            if isinstance(node, sir.Index) and isinstance(node.index, sir.Read)
            if node.index.place is counter and self.place(node.base) == self.place(items)
        ]
        # Taking an element away, or lending its place, needs its index.
        placed = {
            node.place
            for node in nodes
            if isinstance(node, sir.Read | sir.Borrow) and may_change(node)
            if node.ty in self.program.drops
            or (node.ty.kind is REF and not self.is_list(node.place.ty))
        }
        placed |= {
            each.place for each in sir.statements(body) if isinstance(each, sir.Assign | sir.Drop)
        }
        return len(picks) == nodes.count(counter) and placed.isdisjoint(picks)

    def _loop(self, heading: str, body: list[sir.Statement], site: Span) -> None:
        self.loops += 1
        self._nested(heading, body, lambda: self._step(site or self.function.span))
        self.loops -= 1

    def _if(self, statement: sir.If) -> None:
        """A long ladder is cut into lengths, each of which runs if the last took no branch."""
        branches, otherwise = self.live_branches(statement)
        flag = f"open{len(self.indent)}"
        if not branches:
            self._statements(otherwise)
        is_long = len(branches) > _MAX_ELIFS
        for start in range(0, len(branches), _MAX_ELIFS):
            if start:
                self._line(f"if {flag}:")
                self.indent += " "
            if is_long:
                self._line(f"{flag} = False")
            for index, (test, body) in enumerate(branches[start : start + _MAX_ELIFS]):
                self._nested(f"{'elif' if index else 'if'} {test}", body)
            if start + _MAX_ELIFS < len(branches):
                self._line(f"else: {flag} = True")
            elif otherwise:
                self._nested("else", otherwise)
            if start:
                self.indent = self.indent[:-1]

    def _assign(self, statement: sir.Assign) -> None:
        place, value = statement.place, statement.value
        written = self._extended_text(place, value) or self.value_for(place, value)
        if isinstance(place, sir.Local) and written == self.target(place):
            return
        if statement.drops:
            self._line(f"fresh = {written}")
            self._drop(place)
            written = "fresh"
        refills = isinstance(place, sir.Deref) and self.is_list(place.ty)
        if refills and is_core(place.ty, "Map"):
            self._line(f"fresh = {written}; overwrite({self.place(place)}, fresh)")
        else:
            self._line(f"{self.target(place)}{'[:]' * refills} = {written}")
        if place in self.facts.extended and (source := moved_from(value)):
            self._release(source)

    def _extended_text(self, place: sir.Place | None, value: sir.Expr) -> str | None:
        """CPython appends in place only to a string that nothing but a variable holds."""
        if isinstance(value, sir.Call) and library_name(value.target) == "string_of":
            text = self._extended_text(place, value.arguments[0])
            return text and f"[{text}]"
        additions = []
        while isinstance(value, sir.Call) and library_name(value.target) == "concatenate":
            value, addition = value.arguments
            additions.append(addition)
        if not additions or not (source := moved_from(value)):
            return None
        more = " + ".join([self.value(each) for each in reversed(additions)])
        if source is place and is_atom(target := self.target(source)):
            self._line(f"{target} += {more}")
            return target
        self._line(f"text = {self.place(source)}")
        self._release(source)
        self._line(f"text += {more}")
        return "text"

    def _release(self, text: sir.Place) -> None:
        """Lets go of a text that was moved, unless what holds it may be shared."""
        if isinstance(text, sir.Local | sir.Deref) or not self.facts.is_frozen(text.base.ty):
            self._line(f"{self.target(text)} = None")

    def _drop(self, place: sir.Place) -> None:
        glue = self.program.drops[place.ty]
        call = f"{'yield ' * self.facts.waits(glue)}{self.module.name_of(glue)}(old)"
        emptied = "" if isinstance(place, sir.Deref) else f"{self.place(place)} = None; "
        self._line(f"if (old := {self.place(place)}) is not None: {emptied}{call}")


def _locals_in(body: list[sir.Statement]) -> set[sir.Local]:
    used = {node for node in nodes_in(*body) if isinstance(node, sir.Local)}
    return used | {each.counter for each in sir.statements(body) if isinstance(each, sir.Count)}
