"""SIR expressions and places as Python expressions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, assert_never

from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.items import is_core, is_enum
from mighty.hir.types import Ty
from mighty.interp import c_layouts, operators, options, shortening, styles, templates
from mighty.interp.primitives import OPTIONAL, TEMPLATES, WRAPPING, Template
from mighty.interp.ranges import Ranges, exact, fits
from mighty.runtime.host import STR_ENCODING
from mighty.sir import nodes as sir
from mighty.sir.shapes import is_dynamic, is_tag_only
from mighty.sir.uses import library_name, may_change

if TYPE_CHECKING:
    from mighty.interp.translate import Translation


class Expressions:
    def __init__(self, module: Translation, function: sir.Function, prefix: str = "t") -> None:
        self.module = module
        self.function = function
        self.program = module.program
        self.facts = module.facts
        self.names = {x: f"v{n}" for n, x in enumerate((*function.parameters, *function.locals))}
        self.prefix = prefix
        self.temporaries = 0
        self.items: dict[sir.Place, str] = {}  # for a loop's counter, the element that it is at

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.function, self.facts.boxed)

    @cached_property
    def bare(self) -> set[sir.Local]:
        """The variables that hold bare Options."""
        return options.bare_locals(self.function, self.program.drops, self._makes_bare)

    def fresh(self) -> str:
        """A variable for use within one statement."""
        self.temporaries += 1
        return f"{self.prefix}{self.temporaries}"

    def live_branches(
        self, ladder: sir.If
    ) -> tuple[list[tuple[str, list[sir.Statement]]], list[sir.Statement]]:
        """Each test with its block, and then the last block, less those that constants rule out."""
        branches: list[tuple[str, list[sir.Statement]]] = []
        held = self.temporaries
        for test, body in ladder.branches:
            self.temporaries = held
            if (written := self.value(test)) == "True":
                return branches, body
            if written != "False":
                branches.append((written, body))
        return branches, ladder.otherwise

    def located(self, site: Span, expression: str) -> str:
        """Starts an expression on a line of its own, after a comment that gives its site."""
        return f"({expression})" if self.function.in_library else f"(#{site}\n{expression})"

    def is_list(self, ty: Ty) -> bool:
        return templates.is_list(self.program, ty)

    def variable(self, local: sir.Local) -> str:
        return self.names.get(local) or self.module.name_of(local)

    def slot(self, place: sir.Place) -> tuple[str, str] | None:
        """The list that holds a place and its index there, unless it is a plain variable."""
        match place:
            case sir.Local():
                return (self.variable(place), "0") if place in self.facts.boxed else None
            case sir.Field() if not self.bare_variable(place.base):
                return self.place(place.base), str(place.index + is_enum(place.base.ty))
            case sir.Unbox() if not self.facts.is_its_contents(place.base.ty):
                return self.place(place.base), "0"
            case sir.Index():
                return self.place(place.base), self._index(place)
            case sir.Deref() if (
                place.pointer.ty.kind is types.POINTER and not self.function.in_library
            ):
                pointer = self.value(place.pointer)
                return c_layouts.pointee_source(place, pointer, self.function.span), "0"
            case sir.Deref() if self._is_location(place):
                pointer = self.value(place.pointer)
                if isinstance(place.pointer, sir.Read):
                    return f"{pointer}[0]", f"{pointer}[1]"
                return f"(_ := {pointer})[0]", "_[1]"
        return None

    def _is_location(self, place: sir.Deref) -> bool:
        pointer = place.pointer.ty
        return pointer.kind is types.REF and pointer.head and not self.is_list(place.ty)

    def _index(self, place: sir.Index) -> str:
        index = self.value(place.index)
        if self.ranges.of(place.index)[0] >= 0:
            return index
        return f"(_ if (_ := {index}) >= 0 else {self.located(place.site, 'out_of_range()')})"

    def place(self, place: sir.Place) -> str:
        """To read it."""
        if (
            self.facts.shortens
            and isinstance(place, sir.Field)
            and is_core(place.base.ty, "String")
        ):
            template = "{0}[0] if {0}[0].__class__ is str else settled({0})"
            string = self.place(place.base)
            return f"({templates.filled(template, [string], self.fresh, is_inert=True)})"
        held = self.target(place)
        return options.as_list(held) if self.bare_variable(place) else held

    def target(self, place: sir.Place) -> str:
        """To assign it."""
        if isinstance(place, sir.Index) and isinstance(place.index, sir.Read):
            if item := self.items.get(place.index.place):
                return item
        if bare := self.bare_variable(place.base if isinstance(place, sir.Field) else place):
            return bare
        if slot := self.slot(place):
            subscript = f"{slot[0]}[{slot[1]}]"
            return (
                self.located(place.site, subscript) if isinstance(place, sir.Index) else subscript
            )
        if isinstance(place, sir.Local):
            return self.variable(place)
        if isinstance(place, sir.Elements | sir.Unbox):
            return self.place(place.base)
        assert isinstance(place, sir.Deref)
        return self.value(place.pointer)

    def bare_variable(self, place: sir.Place) -> str | None:
        local = options.local_of(place)
        is_bare = local and options.is_option(local.ty) and local in self.bare
        return self.variable(local) if local and is_bare else None

    def _makes_bare(self, option: sir.Expr) -> bool:
        if not isinstance(option, sir.Call):
            return isinstance(option, sir.Make)
        if isinstance(option.target, sir.Function):
            return bool(self.module.template_of(option.target, gives_bare=True))
        return library_name(option.target) in OPTIONAL

    def _comes_bare(self, option: sir.Expr) -> bool:
        """Whether its bare form is the cheaper."""
        if isinstance(option, sir.Lend):
            return self._comes_bare(option.value)
        if isinstance(option, sir.Read | sir.Borrow):
            return bool(self.bare_variable(option.place)) and not self._clones(option)
        return is_core(option.ty, "Option") and self._makes_bare(option)

    def bare_value(self, option: sir.Expr) -> str:
        match option:
            case _ if not self._comes_bare(option):
                return options.as_bare(self.value(option))
            case sir.Lend():
                return self.bare_value(option.value)
            case sir.Make():
                return self.value(option.fields[0]) if option.fields else "..."
            case sir.Read() | sir.Borrow():
                return self.target(option.place)
        assert isinstance(option, sir.Call)
        return self._call(option, gives_bare=True)

    def value_for(self, place: sir.Place, node: sir.Expr) -> str:
        return self.bare_value(node) if self.bare_variable(place) else self.value(node)

    def value(self, node: sir.Expr) -> str:
        match node:
            case sir.Read():
                return self._read(node)
            case sir.Const():
                return _constant(node)
            case sir.Binary(operator="==", left=sir.Tag(place=at), right=sir.Const(value=tag)) if (
                bare := self.bare_variable(at)
            ):
                return f"({bare} is {'' if tag else 'not '}...)"
            case sir.Binary():
                return operators.binary(self, node)
            case sir.Call():
                return self._call(node)
            case sir.Borrow():
                return self._borrow(node)
            case sir.Lend():
                return self.value(node.value)
            case sir.Make():
                return self._make(node)
            case sir.Tag():
                return self.place(node.place) + ("" if is_tag_only(node.place.ty) else "[0]")
            case sir.Length():
                return f"len({self.place(node.place)})"
            case sir.Unary():
                return operators.unary(self, node)
            case sir.Cast():
                return operators.cast(self, node)
            case sir.Fill():
                return f"([{self.value(node.item)}] * {node.ty.head})"
            case sir.Address():
                return self.module.name_of(node.function)
        assert_never(node)

    def _make(self, node: sir.Make) -> str:
        if is_tag_only(node.ty):
            return str(node.variant)
        if is_enum(node.ty) and not node.fields and self.facts.is_steady(node.ty):
            return self.module.bare_variant(node.variant)
        match node.fields:
            # A reference to a `dyn` is the same pair as the `dyn`.
            case [sir.Read(place=sir.Field(base=whole)), sir.Read(place=sir.Field(base=same))] if (
                whole is same and is_dynamic(whole.ty) and node.ty.kind is types.REF
            ):
                return self.place(whole)
        tag = [str(node.variant)] if is_enum(node.ty) else []
        return f"[{', '.join([*tag, *[self.value(field) for field in node.fields]])}]"

    def _clones(self, node: sir.Read | sir.Borrow) -> bool:
        is_clone = isinstance(node, sir.Read) and node.mode is sir.Mode.CLONE
        return is_clone and node.ty in self.program.clones and not self.facts.is_frozen(node.ty)

    def _shallow_copy(self, ty: Ty) -> str | None:
        """For a value whose parts can all be shared."""
        if ty.kind is types.ARRAY or is_core(ty, "Vec") or is_core(ty, "Map"):
            parts = list(ty.args)
        elif ty.kind is types.TUPLE or (ty.kind is types.ADT and ty.head.module.package.library):
            parts = [field for fields in self.program.shapes.variants(ty) for field in fields]
        elif is_core(ty, "Option") or (is_core(ty, "String") and not self.facts.shortens):
            parts = list(ty.args)
        else:
            return None
        is_shared = all(not self.is_list(part) or self.facts.is_frozen(part) for part in parts)
        return "{0}.copy()" if is_shared else None

    def _read(self, node: sir.Read) -> str:
        place = node.place
        if self._clones(node):
            if template := self._shallow_copy(node.ty):
                return template.format(self.place(place))
            return f"{self.module.name_of(self.program.clones[node.ty])}({self.place(place)})"
        if node.mode is sir.Mode.MOVE:
            slot = self.slot(place) if node.ty in self.program.drops else None
            if slot:
                return f"take({slot[0]}, {slot[1]})"
            is_let_go = node in self.facts.handed_over and place not in self.facts.boxed
            if isinstance(place, sir.Local) and (is_let_go or node.ty in self.program.drops):
                return f"({self.variable(place)}, {self.variable(place)} := None)[0]"
            if (
                isinstance(place, sir.Deref)
                and self.is_list(node.ty)
                and not self.facts.is_steady(node.ty)
            ):
                return f"{self.place(place)}.copy()"  # the original stays, to be filled again
        return self.place(place)

    def _borrow(self, node: sir.Borrow) -> str:
        place = node.place
        if not node.ty.head or self.is_list(place.ty):
            return self.place(place)
        if isinstance(place, sir.Deref):
            return self.value(place.pointer)
        slot = self.slot(place)
        assert slot
        if isinstance(place, sir.Index):
            return self.located(place.site, f"locate({slot[0]}, {slot[1]})")
        return f"({slot[0]}, {slot[1]})"

    def instantiated(self, template: Template, arguments: Sequence[Ty]) -> str:
        if isinstance(template, str):
            return template
        return template(templates.Instance(self.program, arguments, self.facts.shortens))

    def _primitive(self, call: sir.Call, target: sir.Primitive) -> str:
        if symbol := WRAPPING.get(target.name):
            found = exact(symbol, *map(self.ranges.of, call.arguments))
            if found and fits(found, call.ty):
                return f"{{0}} {symbol} {{1}}"
        if target.name == "Box.new" and self.facts.is_its_contents(call.ty):
            return "{0}"
        if target.name == "parse_quickly" and "charged" in self.facts.primitives:
            return "..."  # the library's reader is charged for each part
        if target.name == "Map.new":
            if part := templates.part_against_freezing(self.program, target.type_arguments[0]):
                self.module.refuse(f"keys that hold `{part}`", self.program.entry.span)
            if target.type_arguments in self.facts.queues:
                return "OrderedDict()"  # a `dict` looks for its first key among the removed ones
        return self.instantiated(TEMPLATES[target.name], target.type_arguments)

    def _lookup_with_fallback(self, call: sir.Call) -> str | None:
        """`map.get(key).unwrap_or(value)` needs no test."""
        match call.arguments:
            case [sir.Call() as get, fallback] | [sir.Lend(value=sir.Call() as get), fallback]:
                names = library_name(call.target), library_name(get.target)
                is_inert = isinstance(fallback, sir.Const | sir.Read)
                if (
                    names == ("Option.unwrap_or", "Map.get")
                    and is_inert
                    and not self.is_list(call.ty)
                ):
                    table, key = map(self.value, get.arguments)
                    key = self.instantiated(lambda of: of.key(key), [get.arguments[1].ty])
                    return f"{table}.get({key}, {self.value(fallback)})"
        return None

    def _template_and_arguments(
        self, call: sir.Call, *, gives_bare: bool
    ) -> tuple[str | None, list[str]]:
        target, first = call.target, call.arguments[0] if call.arguments else None
        template, leading = None, []
        if isinstance(target, sir.Function) and first and (styled := styles.shortcut(call)):
            template, test, style = styled
            if test != "True":
                general = f"{self.module.name_of(target)}({{0}}, {style})"
                template += f" if {test} else {general}"
            return template, [self.value(first)]
        if isinstance(target, sir.Function):
            if first and options.is_option(first.ty) and self._comes_bare(first):
                template = self.module.template_of(target, gives_bare=gives_bare, takes_bare=True)
                leading = [self.bare_value(first)] if template else []
            template = template or self.module.template_of(target, gives_bare=gives_bare)
        elif isinstance(target, sir.Primitive):
            template = self._primitive(call, target)
            if target.name in OPTIONAL and not gives_bare:
                template = options.as_list(template)
        if isinstance(first, sir.Borrow) and library_name(target) in shortening.ANSWERS:
            leading = [self.target(first.place)]
        return template, [*leading, *map(self.value, call.arguments[len(leading) :])]

    def _call(self, call: sir.Call, *, gives_bare: bool = False) -> str:
        target, module = call.target, self.module
        if not gives_bare and (fused := self._lookup_with_fallback(call)):
            return fused
        template, arguments = self._template_and_arguments(call, gives_bare=gives_bare)
        if template:
            is_inert = not _may_change(call)
            written = templates.filled(template, arguments, self.fresh, is_inert=is_inert)
            return written if templates.is_atom(written) else self.located(call.site, written)
        now = "" if self.facts.agents_wait else "_now"
        if isinstance(target, sir.Function):
            callee = module.name_of(target)
        elif isinstance(target, sir.Foreign):
            callee = module.foreign(target, call)
        elif isinstance(target, sir.Indirect):
            callee = arguments.pop(0)
        elif isinstance(target, sir.Spawn):
            callee, arguments = f"spawn{now}", [module.name_of(target.agent), _tuple(arguments)]
        else:
            assert isinstance(target, sir.Send)
            callee = f"{'ask' if target.wants_reply else 'send'}{now}"
            arguments = [arguments[0], repr(target.message), _tuple(arguments[1:])]
        prefix = "yield " if self.facts.waits(target) else ""
        return self.located(call.site, f"{prefix}{callee}({', '.join(arguments)})")


def _may_change(call: sir.Call) -> bool:
    """Reading through a mutable reference changes nothing, but handing one on may."""
    nodes = sir.subtree(*call.arguments)
    followed = {node.pointer for node in nodes if isinstance(node, sir.Deref)}
    return any(
        may_change(node)
        for node in nodes
        if isinstance(node, sir.Read | sir.Borrow) and node not in followed
    )


def _tuple(items: list[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _constant(node: sir.Const) -> str:
    value = node.value
    if isinstance(value, str | bytes):
        # In a template, a brace would mark an argument.
        return ascii(node.utf8.decode(STR_ENCODING)).replace("{", r"\x7b").replace("}", r"\x7d")
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return f"({value!r})" if repr(value).startswith("-") else repr(value)
