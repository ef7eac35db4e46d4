"""Removes the copies that nobody could observe, so that collections are values at no cost.

    fn total(v) { held = clone v; ... }      fn total(borrowed v) { borrowed held = alias v; ... }
    total(clone w); x = clone w         =>   total(alias w); x = move w

A parameter or a local that is only read shares the value that it is given, and the last use of
a local moves it. Which locals a reference may point into is not sensitive to flow, and that can
only keep a copy that was not needed.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable

from mighty.hir import types
from mighty.hir.items import is_core
from mighty.sir import nodes as sir
from mighty.sir.last_use import move_last_uses, owning_root
from mighty.sir.nodes import Local, Mode
from mighty.sir.shapes import is_scalar
from mighty.typeck import properties

_Path = tuple[int | None, ...]  # field numbers from the root; None for any other step


def elide_copies(functions: list[sir.Function], ends_visibly: Callable[[types.Ty], bool]) -> None:
    facts = [_Facts(function) for function in functions]
    shared = {local for each in facts for local in each.candidates() if local not in each.changed}
    # The program's own copies of such a value last to the ends of their scopes.
    own = [each.function for each in facts if not each.function.in_library]
    lasting = {x for each in own for x in (*each.parameters, *each.locals) if ends_visibly(x.ty)}
    shared = {local for local in shared if not ends_visibly(local.ty)}
    # A local must own its value if a copy of it goes anywhere that must own that.
    feeders: dict[Local, list[Local]] = defaultdict(list)
    owners = []
    for each in facts:
        for root, receiver in each.copies:
            if receiver is not None and (receiver in shared or receiver.borrowed):
                feeders[receiver].append(root)
            else:
                owners.append(root)
    while owners:
        local = owners.pop()
        if local in shared:
            shared.remove(local)
            owners += feeders[local]
    for local in shared:
        local.borrowed = True
    for each in facts:
        each.rewrite()
        move_last_uses(each.function, each.sources, lasting)
    for each in facts:
        taken = (x for _, call in each.calls for _, x in _receivers(call))
        for parameter in (*each.function.parameters, *taken):
            parameter.is_common = False


class _Facts:
    """Where each local is read and changed. A position is the number of a statement."""

    def __init__(self, function: sir.Function) -> None:
        self.function = function
        self.changed: set[Local] = set()
        self.writes: dict[Local, list[tuple[int, _Path]]] = defaultdict(list)
        self.last_use: dict[Local, int] = {}
        self.definitions: dict[Local, list[tuple[int, sir.Assign]]] = defaultdict(list)
        self.sources: dict[Local, set[Local]] = defaultdict(set)
        self.calls: list[tuple[int, sir.Call]] = []
        self.clones: list[sir.Read] = []
        self.receivers: dict[sir.Read, Local] = {}
        self.copies: list[tuple[Local, Local | None]] = []
        self.position = 0
        self._mentions: list[Local] = []
        self._block(function.body)
        self._close_sources()

    def _block(self, body: list[sir.Statement]) -> None:
        for statement in body:
            self.position += 2  # the odd position after it is where an assignment lands
            start, used = self.position, self._statement(statement)
            self.last_use |= dict.fromkeys(used, start)
            self._mentions += used
            first = len(self._mentions)
            for block in sir.blocks_of(statement):
                self._block(block)
            if isinstance(statement, sir.Loop | sir.Count):
                self._extend_over_loop(start, self._mentions[first:])

    def _extend_over_loop(self, start: int, used: list[Local]) -> None:
        """What comes from outside a loop and is used inside it is needed for all of it."""
        for local in used:
            defined = self.definitions.get(local)
            if not (defined and defined[0][0] > start):
                self.last_use[local] = self.position + 1

    def _statement(self, statement: sir.Statement) -> set[Local]:
        if isinstance(statement, sir.Drop):
            self._write(
                statement.place, self.position, changes=not isinstance(statement.place, Local)
            )
            return set()
        nodes = sir.subtree(*sir.roots_of(statement))
        used = {node for node in nodes if isinstance(node, Local)}
        followed = {node.pointer for node in nodes if isinstance(node, sir.Deref)}
        for node in nodes:
            if isinstance(node, sir.Call):
                self.calls.append((self.position, node))
            elif isinstance(node, sir.Read) and node.mode is Mode.CLONE:
                self.clones.append(node)
            elif (
                isinstance(node, sir.Read | sir.Borrow)
                and node not in followed
                and _may_change(node)
            ):
                self._write(node.place, self.position)
                root = sir.root_of(node.place)
                if root and node.ty.kind is types.REF and properties.may_borrow(node.ty.args[0]):
                    self.sources[root] |= used
        if isinstance(statement, sir.Assign):
            self._assignment(statement, used)
        return used

    def _assignment(self, statement: sir.Assign, used: set[Local]) -> None:
        place, root = statement.place, sir.root_of(statement.place)
        if isinstance(place, Local):
            self.definitions[place].append((self.position, statement))
        is_change = (
            statement.drops or not isinstance(place, Local) or place in self.function.parameters
        )
        self._write(place, self.position + 1, changes=is_change)
        is_alias = isinstance(statement.value, sir.Read) and statement.value.mode is Mode.ALIAS
        if root and (is_alias or root.borrowed or _may_point(place.ty)):
            self.sources[root] |= used

    def _write(self, place: sir.Place, position: int, *, changes: bool = True) -> None:
        if root := sir.root_of(place):
            self.writes[root].append((position, _path(place)))
            if changes:
                self.changed.add(root)

    def _close_sources(self) -> None:
        """What is stored through a mutable reference is also held by what that points to."""
        for local, sources in list(self.sources.items()):
            if local.ty.kind is types.REF and local.ty.head:
                for owner in [each for each in sources if _may_point(each.ty)]:
                    self.sources[owner].add(local)

    def _reach(self, root: Local) -> set[Local]:
        """The other locals in which something reached from `root` may be stored."""
        found, pending = {root}, [root]
        while pending:
            fresh = self.sources.get(pending.pop(), set()) - found
            found |= fresh
            pending += fresh
        return found - {root}

    def _is_undisturbed(self, place: sir.Place, first: int, last: int) -> bool:
        root, path = sir.root_of(place), _path(place)
        if root is None or any(_is_raw(node) for node in sir.subtree(place)):
            return False
        for local in (root, *self._reach(root)):
            writes = self.writes.get(local, [])
            low = bisect_left(writes, first, key=lambda write: write[0])
            high = bisect_right(writes, last, key=lambda write: write[0])
            if any(local is not root or _overlap(path, other) for _, other in writes[low:high]):
                return False
        return True

    def candidates(self) -> list[Local]:
        """The locals that could share a value, and along the way where each copy goes."""
        is_free = not self.function.fixed
        found = [p for p in self.function.parameters if (is_free or p.is_common) and _can_share(p)]
        needed_until: dict[Local, int] = {}

        def need(root: Local, last: int) -> None:
            pending = [root]
            while pending:
                local = pending.pop()
                if needed_until.get(local, -1) < last:
                    needed_until[local] = last
                    pending += self.sources.get(local, ())

        # Latest first, so that each local is reached once.
        for local, last in sorted(self.last_use.items(), key=lambda use: -use[1]):
            need(local, last)
        # Latest first, since a local that shares another's value needs that one for as long.
        for local, [(position, definition), *others] in reversed(self.definitions.items()):
            value = definition.value
            if others or not _can_share(local) or not isinstance(value, sir.Read):
                continue
            last = needed_until.get(local, position)
            if value.mode is Mode.CLONE and self._is_undisturbed(value.place, position, last):
                found.append(local)
                self.receivers[value] = local
                root = sir.root_of(value.place)
                assert root
                need(root, last)
        for position, call in self.calls:
            for index, parameter in _receivers(call):
                argument = call.arguments[index]
                if isinstance(argument, sir.Read) and argument.mode is Mode.CLONE:
                    if self._is_undisturbed(argument.place, position, position):
                        self.receivers[argument] = parameter
        for clone in self.clones:
            root = owning_root(clone.place)
            is_whole = root and (clone.place is root or is_core(root.ty, "String"))
            if root and (is_whole or not properties.is_copy(clone.ty)):
                self.copies.append((root, self.receivers.get(clone)))
        return found

    def rewrite(self) -> None:
        for clone, receiver in self.receivers.items():
            if receiver.borrowed:
                clone.mode = Mode.ALIAS
                if receiver in self.definitions and (root := sir.root_of(clone.place)):
                    self.sources[receiver].add(root)
        for _, call in self.calls:
            for index, parameter in _receivers(call):
                if parameter.borrowed:
                    call.arguments[index] = _lent(call.arguments[index])
        function = self.function
        function.cleanup = [local for local in function.cleanup if not local.borrowed]
        for block in [
            function.body,
            *[b for s in sir.statements(function.body) for b in sir.blocks_of(s)],
        ]:
            block[:] = [each for each in block if not _drops_borrowed(each)]


def _receivers(call: sir.Call) -> Iterable[tuple[int, Local]]:
    """Parameters, each with the index of its argument."""
    if not isinstance(call.target, sir.Function | sir.Indirect):
        return ()
    return enumerate(call.target.parameters, len(call.arguments) - len(call.target.parameters))


def _may_change(node: sir.Read | sir.Borrow) -> bool:
    is_move = isinstance(node, sir.Read) and node.mode is Mode.MOVE
    return is_move or (node.ty.kind is types.REF and node.ty.head)


def _may_point(ty: types.Ty) -> bool:
    return ty.kind is types.POINTER or properties.may_borrow(ty)


def _is_raw(node: sir.Expr | sir.Place) -> bool:
    return isinstance(node, sir.Deref) and node.pointer.ty.kind is types.POINTER


def _can_share(local: Local) -> bool:
    return not local.borrowed and can_share(local.ty)


def can_share(ty: types.Ty) -> bool:
    return not (is_scalar(ty) or properties.part_against_sharing(ty))


def _lent(argument: sir.Expr) -> sir.Expr:
    is_shared = isinstance(argument, sir.Read) and argument.mode in (Mode.ALIAS, Mode.COPY)
    return argument if is_shared else sir.Lend(argument.ty, argument)


def _drops_borrowed(statement: sir.Statement) -> bool:
    return (
        isinstance(statement, sir.Drop)
        and isinstance(statement.place, Local)
        and statement.place.borrowed
    )


def _path(place: sir.Place) -> _Path:
    if isinstance(place, Local):
        return ()
    if isinstance(place, sir.Deref):
        return (*_path(place.pointer.place), None) if isinstance(place.pointer, sir.Read) else ()
    step = place.index if isinstance(place, sir.Field) and place.variant == 0 else None
    return (*_path(place.base), step)


def _overlap(first: _Path, second: _Path) -> bool:
    return all(a == b or a is None or b is None for a, b in zip(first, second, strict=False))
