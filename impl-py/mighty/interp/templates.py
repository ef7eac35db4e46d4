"""Puts arguments into a template, so that each is evaluated once and in order, as by a call."""

import ast
import functools
import re
from collections.abc import Callable, Sequence

from mighty.hir import types
from mighty.hir.items import is_core
from mighty.hir.types import Ty
from mighty.records import record
from mighty.sir import nodes as sir
from mighty.sir.shapes import is_scalar

_ATOM = re.compile(r"[\w.]+|\{\d+\}|'[^']*'|\(-?[\d.]+\)")
_PATH = rf"(?:{_ATOM.pattern})(?:\[\d+\])*"
_FIELD = re.compile(rf"{_PATH}|\({_PATH} if {_PATH}\.__class__ is str else settled\({_PATH}\)\)")
_HOLE = re.compile(r"\{(\d+)\}")
_CHOICE = re.compile(r" (if|and|or) |<.*<")


def is_atom(expression: str) -> bool:
    """Whether it may be evaluated at any time, and any number of times."""
    return bool(_ATOM.fullmatch(expression))


def filled(
    template: str, arguments: Sequence[str], fresh: Callable[[], str], *, is_inert: bool = False
) -> str:
    """`fresh` names a variable for an argument that cannot simply stand in its hole.

    If the call changes nothing, a field can. A variable would keep a String's text from growing.
    """
    arguments = [f"({each})" if each[0].isdigit() else each for each in arguments]
    stands = (_FIELD if is_inert else _ATOM).fullmatch
    working = [index for index, each in enumerate(arguments) if not stands(each)]
    holes = [hole for hole in _HOLE.finditer(template) if int(hole[1]) in working]
    if not working or (
        [int(hole[1]) for hole in holes] == working
        and ")" not in template[: holes[-1].start()]
        and not _CHOICE.search(template)
    ):
        return template.format(*arguments)
    bindings = []
    for index in working:
        name, expression = fresh(), arguments[index]
        arguments[index] = name
        at = first_use(template, f"{{{index}}}") if index == working[-1] else None
        if at is None:
            bindings.append(binding(name, expression))
        else:
            template = f"{template[:at]}{{{len(arguments)}}}{template[at + 3 :]}"
            is_reused = f"{{{index}}}" in template
            arguments.append(f"({name} := {expression})" if is_reused else f"({expression})")
    written = template.format(*arguments)
    return f"({written}) if {' and '.join(bindings)} else 0" if bindings else written


@functools.cache
def first_use(template: str, atom: str) -> int | None:
    """Where a hole or a variable is first evaluated, if that is sure to come before any work."""
    pending: list[ast.AST | None] = [ast.parse(template, mode="eval").body]
    while pending:
        match node := pending.pop():
            case ast.Name() | ast.Set() | ast.Constant():
                if template[node.col_offset : node.end_col_offset] == atom:
                    return node.col_offset
            case ast.Call(func=ast.Attribute(value=ast.Set() as first), args=others):
                pending += None, *others[::-1], first
            case (
                ast.IfExp(test=first) | ast.BoolOp(values=[first, *_]) | ast.NamedExpr(value=first)
            ):
                pending += None, first
            case ast.Compare(left=first, comparators=[second, *_]):
                pending += None, second, first
            case ast.AST():
                parts = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
                pending += None, *parts[::-1]
            case None:
                break
    return None


def binding(name: str, expression: str) -> str:
    """A test that sets a variable and always holds."""
    return f"({name} := {expression}) is {name}"


@record
class Instance:
    """What a template may ask about its function's type arguments."""

    program: sir.Program
    arguments: Sequence[Ty]
    shortens: bool  # whether a String may hold a Shortened

    @property
    def ty(self) -> Ty:
        return self.arguments[0]

    def is_list(self, index: int) -> bool:
        return is_list(self.program, self.arguments[index])

    def key(self, expression: str) -> str:
        """A value of the first type, as a key of a `dict`."""
        if _hashes(self.ty):
            return expression
        return f"(*{expression},)" if self._is_flat() else f"frozen({expression})"

    def each_key(self, items: str) -> str:
        """The same for each element."""
        if _hashes(self.ty):
            return items
        return f"map({'tuple' if self._is_flat() else 'frozen'}, {items})"

    def keys(self, table: str) -> str:
        """The reverse of that, for every key of a `dict`."""
        if _hashes(self.ty):
            return f"[*{table}]"
        return f"[*map({'list' if self._is_flat() else 'thawed'}, {table})]"

    def thawed(self, key: str) -> str:
        return key if _hashes(self.ty) else f"thawed({key})"

    def _is_flat(self) -> bool:
        ty = self.ty.args[0] if self.ty.kind is types.REF else self.ty
        variants = self.program.shapes.variants(ty)
        is_record = ty.kind in (types.ADT, types.TUPLE) and not is_scalar(ty)
        is_record &= not (self.shortens and is_core(ty, "String"))
        return is_record and all(_hashes(field) for fields in variants for field in fields)


def _hashes(ty: Ty) -> bool:
    if ty.kind is types.REF:
        return _hashes(ty.args[0])
    is_unlike = ty.kind in (types.FLOAT, types.POINTER, types.SLICE)
    return is_core(ty, "Str") or (is_scalar(ty) and not is_unlike)


def is_list(program: sir.Program, ty: Ty) -> bool:
    """Whether a mutable reference to a value is the value itself."""
    return ty.kind is types.SLICE or program.needs_clone(ty)


def part_against_freezing(program: sir.Program, key: Ty) -> Ty | None:
    """A part of a key whose frozen form would not be equal just when its contents are."""
    reached = [key]
    for ty in reached:
        is_queue = is_core(ty, "VecDeque") or is_core(ty, "BinaryHeap")
        if is_queue or ty.kind in (types.DYN, types.FN) or (ty.kind is types.REF and ty.head):
            return ty
        parts = [*ty.args, *[field for fields in program.shapes.variants(ty) for field in fields]]
        reached += [part for part in dict.fromkeys(parts) if part not in reached]
    return None
