"""Turns the clone of a local that is never needed again into a move."""

from collections import defaultdict
from collections.abc import Mapping

from mighty.sir import nodes as sir
from mighty.sir.nodes import Local, Mode
from mighty.typeck import properties

_Sources = Mapping[Local, set[Local]]  # for a local, those that it may point directly into


def owning_root(place: sir.Place) -> Local | None:
    """The local whose own value includes this place, so that the place could be moved from."""
    while isinstance(place, sir.Field | sir.Unbox):
        place = place.base
        if properties.has_destructor(place.ty):
            return None
    return place if isinstance(place, Local) and not place.borrowed else None


def move_last_uses(function: sir.Function, sources: _Sources, lasting: set[Local]) -> None:
    clones = (n for n in sir.trees(function) if isinstance(n, sir.Read) and n.mode is Mode.CLONE)
    owners = (owning_root(clone.place) for clone in clones)
    roots = dict.fromkeys(root for root in owners if root and root not in lasting)
    if roots:
        liveness = _Liveness(function, list(roots), sources)
        while liveness.is_growing:
            liveness.is_growing = False
            liveness.block(function.body, 0)
        liveness.rewrites = True
        liveness.block(function.body, 0)


class _Liveness:
    """Walks backwards with the set of locals whose values are still needed, as bits."""

    def __init__(self, function: sir.Function, tracked: list[Local], sources: _Sources) -> None:
        self.bit = {local: 1 << index for index, local in enumerate(tracked)}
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

    def _tree(self, node: sir.Expr | sir.Place, live: int) -> int:
        if isinstance(node, Local):
            return live | self.needs[node]
        if isinstance(node, sir.Read) and node.mode is Mode.CLONE and self.rewrites:
            root = owning_root(node.place)
            if root in self.bit and not live & self.bit[root]:
                node.mode = Mode.MOVE
        operands = sir.operands(node)
        if len(operands) > 1:
            # What an operand points into is needed until the whole operation is done.
            for operand in operands:
                if _points(operand):
                    for each in sir.subtree(operand):
                        live |= self.needs[each] if isinstance(each, Local) else 0
        for operand in reversed(operands):
            live = self._tree(operand, live)
        return live


def _points(node: sir.Expr | sir.Place) -> bool:
    if isinstance(node, sir.Lend):
        return _points(node.value)
    is_alias = isinstance(node, sir.Read) and node.mode is Mode.ALIAS
    return is_alias or isinstance(node, sir.Elements) or properties.may_borrow(node.ty)
