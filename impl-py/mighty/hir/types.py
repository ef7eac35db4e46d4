"""Types. One without inference variables is interned, so equal types are the same object."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Mapping
from typing import Any


class Kind(enum.Enum):
    """What a type is, and so what its `head` holds."""

    INT = enum.auto()  # the name
    FLOAT = enum.auto()  # the name
    BOOL = enum.auto()
    CHAR = enum.auto()
    NEVER = enum.auto()
    UNKNOWN = enum.auto()  # after an error or a placeholder; agrees with every type
    TUPLE = enum.auto()
    ARRAY = enum.auto()  # the length
    SLICE = enum.auto()
    REF = enum.auto()  # whether it is mutable
    POINTER = enum.auto()
    FN = enum.auto()  # its row, which is empty unless written; the last argument is the result
    ADT = enum.auto()  # the Adt
    UNION = enum.auto()  # of error types
    PARAM = enum.auto()  # the TypeParameter
    DYN = enum.auto()  # the Trait
    HANDLE = enum.auto()  # the Agent or Protocol
    VAR = enum.auto()


# Reading a member off an enum is slow, and these are read for every expression.
INT, FLOAT, TUPLE, ARRAY, SLICE = Kind.INT, Kind.FLOAT, Kind.TUPLE, Kind.ARRAY, Kind.SLICE
REF, POINTER, FN, ADT, UNION = Kind.REF, Kind.POINTER, Kind.FN, Kind.ADT, Kind.UNION
PARAM, DYN, HANDLE, VAR = Kind.PARAM, Kind.DYN, Kind.HANDLE, Kind.VAR


# A written row holds this, its effects, and this again before the name of each row variable.
ROW = "|"

# A type that is built from others can double at each step.
MAX_SIZE, MAX_DEPTH = 10_000, 512
TOO_LARGE = f"has more than {MAX_SIZE} parts or is nested more than {MAX_DEPTH} deep"
_MAX_SHOWN = 300  # parts of one type in a message


class Ty:
    __slots__ = ("args", "depth", "generic", "head", "kind", "settled", "size")

    def __init__(self, kind: Kind, head: Any, args: tuple[Ty, ...], *, settled: bool) -> None:
        self.kind = kind
        self.head = head
        self.args = args
        self.settled = settled  # holds no inference variable
        generic, size, depth = kind is PARAM, 1, 0
        for arg in args:
            generic |= arg.generic
            size += arg.size
            depth = max(depth, arg.depth)
        self.generic: bool = generic
        # As it would be written out, where a variable counts as one part.
        self.size: int = size
        self.depth: int = depth + 1

    def __str__(self) -> str:
        return _describe(self, iter(range(_MAX_SHOWN)))


class Var(Ty):
    """An inference variable. Its head is INT or FLOAT when a literal limits it to those."""

    __slots__ = ("binding",)

    def __init__(self, family: Kind | None = None) -> None:
        self.kind = VAR
        self.head = family
        self.args = ()
        self.settled = self.generic = False
        self.size = self.depth = 1
        self.binding: Ty | None = None


_interned: dict[tuple[int, object, tuple[Ty, ...]], Ty] = {}


def make(kind: Kind, head: object = None, args: tuple[Ty, ...] = ()) -> Ty:
    for arg in args:
        if not arg.settled:
            return Ty(kind, head, args, settled=False)
    key = (id(kind), head, args)
    found = _interned.get(key)
    if found is None:
        found = _interned[key] = Ty(kind, head, args, settled=True)
    return found


# What empties each table that is keyed by types.
on_forgetting: list[Callable[[], object]] = []


def forget_declared() -> None:
    """Lets go of every type that mentions a declaration, since each keeps its package alive."""
    kept: set[Ty] = set()
    for key, ty in list(_interned.items()):  # parts come before wholes
        if ty.kind not in (ADT, PARAM, DYN, HANDLE) and kept.issuperset(ty.args):
            kept.add(ty)
        else:
            del _interned[key]
    for empty in on_forgetting:
        empty()


def resolve(ty: Ty) -> Ty:
    """What a variable stands for, one level deep."""
    if ty.kind is not VAR:
        return ty
    found = ty
    while isinstance(found, Var) and found.binding is not None:
        found = found.binding
    while isinstance(ty, Var) and ty.binding is not None and ty.binding is not found:
        ty.binding, ty = found, ty.binding
    return found


def substitute(ty: Ty, bindings: Mapping[Ty, Ty]) -> Ty:
    if not ty.generic:
        return ty
    if ty.kind is PARAM:
        return bindings.get(ty, ty)
    return make(ty.kind, ty.head, tuple([substitute(arg, bindings) for arg in ty.args]))


def mentions(whole: Ty, part: Ty) -> bool:
    pending, seen = [whole], set()
    while pending:
        ty = resolve(pending.pop())
        if ty is part:
            return True
        if ty.args and ty not in seen and (part.settled or not ty.settled):
            seen.add(ty)
            pending += ty.args
    return False


def is_too_large(whole: Ty) -> bool:
    size, pending = 0, [(whole, 0)]
    while pending:
        ty, above = pending.pop()
        ty = resolve(ty)
        size += ty.size if ty.settled else 1
        if size > MAX_SIZE or above + ty.depth > MAX_DEPTH:
            return True
        if not ty.settled:
            pending += [(arg, above + 1) for arg in ty.args]
    return False


def reference(target: Ty, *, mutable: bool = False) -> Ty:
    return make(REF, mutable, (target,))


def pointer(target: Ty) -> Ty:
    return make(POINTER, None, (target,))


def tuple_of(*items: Ty) -> Ty:
    return make(TUPLE, None, items)


def slice_of(item: Ty) -> Ty:
    return make(SLICE, None, (item,))


def effects_in(row: frozenset[str]) -> set[str]:
    return {each for each in row if not each.startswith(ROW)}


def variables_in(row: frozenset[str]) -> set[str]:
    return {each[1:] for each in row if each.startswith(ROW) and each != ROW}


def function_type(parameters: list[Ty], result: Ty) -> Ty:
    return make(FN, frozenset(), (*parameters, result))


UNIT = tuple_of()
BOOL = make(Kind.BOOL, "Bool")
CHAR = make(Kind.CHAR, "Char")
NEVER = make(Kind.NEVER, "Never")
UNKNOWN = make(Kind.UNKNOWN, "_")
F32, F64 = make(FLOAT, "F32"), make(FLOAT, "F64")

# The width and signedness of every type that is held as an integer.
WIDTHS: dict[Ty, tuple[int, bool]] = {
    make(INT, f"{sign}{size}"): (64 if size == "Size" else int(size), sign == "I")
    for sign in "IU"
    for size in ("8", "16", "32", "64", "128", "Size")
}
INTEGERS = frozenset(WIDTHS)
U8, I32, I64 = make(INT, "U8"), make(INT, "I32"), make(INT, "I64")
U32, U64, USIZE = make(INT, "U32"), make(INT, "U64"), make(INT, "USize")
# Nanoseconds and bytes. They add and compare like integers, but a bare number is neither.
DURATION, SIZE = make(INT, "Duration"), make(INT, "Size")
WIDTHS |= {DURATION: (64, False), SIZE: (64, False), CHAR: (32, False)}

PRIMITIVES: dict[str, Ty] = {"Unit": UNIT} | {
    ty.head: ty for ty in (*WIDTHS, BOOL, NEVER, F32, F64)
}


def bounds_of(ty: Ty) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    bits, signed = WIDTHS[ty]
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)


def _describe(ty: Ty, allowance: Iterator[int]) -> str:
    ty = resolve(ty)
    if next(allowance, None) is None:
        return "..."
    args = [_describe(arg, allowance) for arg in ty.args]
    match ty.kind:
        case Kind.VAR:
            return {INT: "{integer}", FLOAT: "{float}"}.get(ty.head, "_")
        case Kind.TUPLE:
            return f"({', '.join(args)}{',' * (len(args) == 1)})" if args else "Unit"
        case Kind.ARRAY:
            return f"[{args[0]}; {ty.head}]"
        case Kind.SLICE:
            return f"[{args[0]}]"
        case Kind.REF:
            return f"&{'mut ' * ty.head}{args[0]}"
        case Kind.POINTER:
            return f"*{args[0]}"
        case Kind.FN:
            return f"fn({', '.join(args[:-1])}) -> {args[-1]}"
        case Kind.UNION:
            return f"{{{', '.join(args)}}}"
        case Kind.DYN:
            return f"dyn {ty.head.name}"
        case Kind.ADT | Kind.PARAM | Kind.HANDLE:
            return f"{ty.head.name}[{', '.join(args)}]" if args else str(ty.head.name)
        case _:
            return str(ty.head)
