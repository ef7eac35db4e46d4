"""Turns the clone of a local, or of a field of one, that is never needed again into a move."""

from collections import defaultdict
from collections.abc import Mapping

from mighty.hir.items import is_enum
from mighty.sir import nodes as sir
from mighty.sir.nodes import Local, Mode
from mighty.typeck import properties

_Sources = Mapping[Local, set[Local]]  # for a local, those that it may point directly into
_Part = tuple[Local, tuple[int, ...]]  # a local, and field numbers from there


def owning_root(place: sir.Place) -> Local | None:
    """The local whose own value includes this place, so that the place could be moved from."""
    while isinstance(place, sir.Field | sir.Unbox):
        place = place.base
        if properties.has_destructor(place.ty):
            return None
    return place if isinstance(place, Local) and not place.borrowed else None


def _part(place: sir.Place) -> _Part:
    """The smallest field of a struct or a tuple that holds a place that has an owning root."""
    path: tuple[int, ...] = ()
    while isinstance(place, sir.Field | sir.Unbox):
        if isinstance(place, sir.Field) and not is_enum(place.base.ty):
            path = (place.index, *path)
        else:
            path = ()
        place = place.base
    assert isinstance(place, Local)
    return place, path


def move_last_uses(function: sir.Function, sources: _Sources, lasting: set[Local]) -> None:
    clones = (n for n in sir.trees(function) if isinstance(n, sir.Read) and n.mode is Mode.CLONE)
    owned = (_part(clone.place) for clone in clones if owning_root(clone.place))
    parts = dict.fromkeys(part for part in owned if part[0] not in lasting)
    if parts:
        liveness = _Liveness(function, list(parts), sources)
        while liveness.is_growing:
            liveness.is_growing = False
            liveness.block(function.body, 0)
        liveness.rewrites = True
        liveness.block(function.body, 0)


class _Liveness:
    """Walks backwards with the set of parts whose values are still needed, as bits."""

    def __init__(self, function: sir.Function, tracked: list[_Part], sources: _Sources) -> None:
        self.sources = sources
        self.own = {part: 1 << index for index, part in enumerate(tracked)}
        self.within: dict[_Part, int] = defaultdict(int)
        for (local, path), bit in self.own.items():
            for length in range(len(path) + 1):
                self.within[local, path[:length]] |= bit
        self.bit = {local: self.within[local, ()] for local, _ in tracked}
        # Using a local needs its own value, and any that it may point into.
        self.needs = defaultdict(int, self.bit)
        is_spreading = True
        while is_spreading:
            is_spreading = False
            for holder, targets in sources.items():
                before = self.needs[holder]
                for target in targets:
                    self.needs[holder] |= self.needs[target]
                is_spreading |= self.needs[holder] != before
        self.at_head: dict[sir.Statement, int] = {}
        self.loops: list[tuple[int, int]] = []
        self.is_growing = True
        self.rewrites = False
        self.at_return = 0
        for local in function.cleanup:
            self.at_return |= self._needed_to_drop(local)

    def _needed_to_drop(self, local: Local) -> int:
        looks = properties.part_with_destructor(local.ty) or properties.part_with_dyn(local.ty)
        return self.needs[local] & ~self.bit.get(local, 0) if looks else 0

    def block(self, body: list[sir.Statement], live: int) -> int:
        for statement in reversed(body):
            live = self._statement(statement, live)
        return live

    def _statement(self, statement: sir.Statement, live: int) -> int:
        match statement:
            case sir.Assign(place=Local() as local):
                return self._tree(statement.value, live & ~self.bit.get(local, 0))
            case sir.Assign():
                return self._tree(statement.value, self._tree(statement.place, live))
            case sir.Evaluate():
                return self._tree(statement.value, live)
            case sir.Drop(place=Local() as local):
                return live & ~self.bit.get(local, 0) | self._needed_to_drop(local)
            case sir.Drop():
                return self._tree(statement.place, live)
            case sir.Return():
                return self._tree(statement.value, self.at_return)
            case sir.If():
                entering = self.block(statement.otherwise, live)
                for test, body in reversed(statement.branches):
                    entering = self._tree(test, entering | self.block(body, live))
                return entering
            case sir.Loop() | sir.Count():
                return self._loop(statement, live)
            case sir.Break() | sir.Continue():
                return self.loops[-1][isinstance(statement, sir.Continue)]
        return 0

    def _loop(self, loop: sir.Loop | sir.Count, after: int) -> int:
        head = self.at_head.get(loop, 0) | (after if isinstance(loop, sir.Count) else 0)
        self.loops.append((after, head))
        entering = head | self.block(loop.body, head)
        self.loops.pop()
        self.is_growing |= entering != head
        self.at_head[loop] = entering
        for bound in reversed(sir.roots_of(loop)):
            entering = self._tree(bound, entering)
        return entering

    def _needed_by(self, node: sir.Expr | sir.Place) -> int | None:
        """For a local, or for a field of one that points nowhere."""
        if isinstance(node, Local):
            return self.needs[node]
        root = owning_root(node) if isinstance(node, sir.Field) else None
        if root is None or root not in self.bit or self.sources.get(root):
            return None
        assert isinstance(node, sir.Field)
        local, path = _part(node)
        found = self.within.get((local, path), 0)
        for length in range(len(path)):
            found |= self.own.get((local, path[:length]), 0)
        return found

    def _mentioned(self, tree: sir.Expr | sir.Place) -> int:
        found, pending = 0, [tree]
        for node in pending:
            if (needed := self._needed_by(node)) is None:
                pending += sir.operands(node)
            else:
                found |= needed
        return found

    def _tree(self, node: sir.Expr | sir.Place, live: int) -> int:
        if (needed := self._needed_by(node)) is not None:
            return live | needed
        if isinstance(node, sir.Read) and node.mode is Mode.CLONE and self.rewrites:
            if owning_root(node.place) in self.bit and not live & self.own[_part(node.place)]:
                node.mode = Mode.MOVE
        operands = sir.operands(node)
        if len(operands) > 1:
            # What an operand points into is needed until the whole operation is done.
            for operand in operands:
                live |= self._mentioned(operand) if _points(operand) else 0
        for operand in reversed(operands):
            live = self._tree(operand, live)
        return live


def _points(node: sir.Expr | sir.Place) -> bool:
    if isinstance(node, sir.Lend):
        return _points(node.value)
    is_alias = isinstance(node, sir.Read) and node.mode is Mode.ALIAS
    return is_alias or isinstance(node, sir.Elements) or properties.may_borrow(node.ty)
