"""A body reduced to what matters for ownership: a graph of accesses to places, and of loans."""

import enum
from typing import NamedTuple, TypeAlias

import attrs

from mighty.diagnostics.source import Span
from mighty.hir.nodes import Local
from mighty.records import record


class Step(enum.Enum):
    """A step of a path, other than the number of a field."""

    ELEMENT = enum.auto()  # any element: they all overlap
    BOX = enum.auto()
    SHARED = enum.auto()
    MUTABLE = enum.auto()
    RAW = enum.auto()


Path: TypeAlias = tuple[int | tuple[int, int] | Step, ...]


class Place(NamedTuple):
    root: Local
    path: Path = ()

    def step(self, step: int | tuple[int, int] | Step) -> "Place":
        return Place(self.root, (*self.path, step))

    @property
    def is_indirect(self) -> bool:
        """Whether its storage belongs to someone other than its root."""
        return Step.SHARED in self.path or Step.MUTABLE in self.path or Step.RAW in self.path

    @property
    def described(self) -> str:
        name = self.root.name
        return name if " " in name else f"part of `{name}`" if self.path else f"`{name}`"


class PlaceIndex:
    """Facts about places, as bits, found by place in time that does not grow with their number."""

    def __init__(self) -> None:
        self._at: dict[tuple[Local, Path], int] = {}
        self._under: dict[tuple[Local, Path], int] = {}

    def add(self, place: Place, bit: int) -> None:
        root, path = place
        self._at[place] = self._at.get(place, 0) | bit
        for length in range(len(path) + 1):
            self._under[root, path[:length]] = self.inside((root, path[:length])) | bit

    def inside(self, place: tuple[Local, Path]) -> int:
        return self._under.get(place, 0)

    def overlapping(self, place: Place) -> int:
        root, path = place
        found = self._under.get(place, 0)
        for length in range(len(path)):
            found |= self._at.get((root, path[:length]), 0)
        return found


class Action(enum.Enum):
    NOTHING = enum.auto()
    READ = enum.auto()
    MOVE = enum.auto()
    BORROW = enum.auto()
    BORROW_MUT = enum.auto()
    ASSIGN = enum.auto()
    DECLARE = enum.auto()  # without a value
    INITIALISE = enum.auto()
    END = enum.auto()  # of the root's scope


@record
class Event:
    action: Action
    place: Place | None
    span: Span
    loan: int = 0  # the bit of the loan that it starts
    # Holders, as bits: those that are needed here, and those that get a new value.
    uses: int = 0
    defines: int = 0
    implicit: bool = False  # a borrow that the program did not spell out


@record
class Loan:
    place: Place
    mutable: bool
    span: Span
    is_parameter: bool = False  # made by the caller
    # For a parameter: whether its signature shows that the other reference parameters may be
    # stored through it, and whether it stands for the `&mut` references inside the parameter.
    may_keep: bool = False
    is_nested: bool = False
    is_captured: bool = False  # a `&mut` that a closure holds from call to call


@record
class Graph:
    """A holder is a local or an intermediate value that can hold references.

    Holder `h` has two sets of loans: `2h` for the reference that it is, and `2h + 1` for those
    inside it or inside what it points to.
    """

    blocks: list[list[Event]] = attrs.Factory(lambda: [[]])
    successors: list[list[int]] = attrs.Factory(lambda: [[]])
    loans: list[Loan] = attrs.Factory(list)
    held: list[int] = attrs.Factory(list)
    flows_to: list[list[int]] = attrs.Factory(list)
    holders: dict[Local, int] = attrs.Factory(dict)
    # A set that is stored through the mutable loans of another set, into what those borrow.
    stores: list[tuple[int, int, Span]] = attrs.Factory(list)
    # Sets that leave the function, and whether the caller's own loans may be among them.
    escapes: list[tuple[int, bool, Span]] = attrs.Factory(list)
    aliases: int = 0  # loans that stand for a binding left in its place, and go no further
    # The events that drop a local whose `Drop` impl may follow references, unless it is moved.
    drops: dict[Event, Local] = attrs.Factory(dict)
    declared_bare: set[Local] = attrs.Factory(set)


def outer(holder: int) -> int:
    return 2 * holder


def inner(holder: int) -> int:
    return 2 * holder + 1
