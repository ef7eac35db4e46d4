"""Turns the clone of a field, an element or a map's value into a move, if it is then overwritten.

    x.v = add(clone x.v)                      =>   x.v = add(move x.v)
    v = m.get(k); ...; m.insert(k, v)         =>   v = m.vacate(k); ...; m.insert(k, v)

`last_use` does the same for whole locals. This looks only a little way ahead, within one block.
"""

from collections.abc import Hashable, Iterator

from mighty.hir import types
from mighty.hir.items import is_core
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder, borrow, calls_anything, deref
from mighty.sir.nodes import Mode
from mighty.sir.peeking import UNWRAPS, peek_where_possible
from mighty.sir.uses import Uses, library_name, nodes_in
from mighty.typeck import properties

# A local, and then its steps: (variant, index) for a field, and (None, key) for an element.
_Path = tuple[Hashable, ...]
_Node = sir.Expr | sir.Place

_MAX_STATEMENTS = 24
_ENTRIES = ("map_entry", "map_entry_mut")
_INSERTS = ("map_assign", "Map.insert", "Vec.set")
_PEEKS = ("Map.peek_get", "Slice.peek_get")
_INSIDE = (0, 0)  # the step into a Box, or from a Vec to its elements


def spare_copies(builder: Builder) -> None:
    """Peeking turns a `get` into a place, which may itself be refilled."""
    function, uses = builder.function, Uses(builder.function)
    count = len(function.locals)
    if _move_before_refills(builder, uses):
        uses = Uses(function)
    peek_where_possible(builder, uses)
    if len(function.locals) > count:
        _move_before_refills(builder, Uses(function))


def _move_before_refills(builder: Builder, uses: Uses) -> bool:
    """Whether any local's uses have changed."""
    refills = _Refills(builder, uses)
    for block in uses.blocks:
        defined: set[sir.Place] = set()
        for index, statement in enumerate(block):
            if isinstance(statement, sir.Assign | sir.Evaluate):
                for node in sir.subtree(statement.value):
                    if isinstance(node, sir.Read) and node.mode is Mode.CLONE:
                        refills.read(node, block, index, defined)
                    elif isinstance(node, sir.Call) and library_name(node.target) == "Map.get":
                        refills.lookup(node, block, index)
            if isinstance(statement, sir.Assign):
                defined.add(statement.place)
    for block in uses.blocks if refills.needless else ():
        block[:] = [each for each in block if each not in refills.needless]
    return refills.has_moved


class _Refills:
    def __init__(self, builder: Builder, uses: Uses) -> None:
        self.builder = builder
        self.instances = builder.instances
        self.uses = uses
        self.has_moved = False
        self.needless: set[sir.Statement] = set()  # each makes a reference that is now unused

    def read(
        self, node: sir.Read, block: list[sir.Statement], index: int, defined: set[sir.Place]
    ) -> None:
        is_cheap = properties.is_copy(node.ty) and node.ty is not self.instances.text
        if is_cheap or isinstance(node.place, sir.Local):
            return
        place = self._resolved(node.place)
        if self._is_part_of_result(node, defined):
            node.mode = Mode.MOVE
        elif not (path := self._path(place)) or not self._is_refilled(node, path, block, index):
            self._read_text_directly(node)
        elif not calls_anything(place):
            match node.place:
                case sir.Deref(pointer=sir.Read(place=sir.Local() as lent)):
                    may_trap = any(isinstance(each, sir.Index) for each in sir.subtree(place))
                    if len(self.uses.users[lent]) == 1 and not may_trap:
                        self.needless.update(self.uses.definitions.get(lent, ()))
            node.place, node.mode = place, Mode.MOVE
        elif isinstance(place, sir.Deref) and isinstance(entry := place.pointer, sir.Call):
            if node.ty is not self.instances.text and (taken := self._vacating(entry, "_entry")):
                _become(block[index], node, taken)

    def _read_text_directly(self, node: sir.Read) -> None:
        """`format!` borrows its arguments, which would hide a last use from `last_use`."""
        place = node.place
        field = place if isinstance(place, sir.Field) and is_core(place.base.ty, "String") else None
        match field.base if field else place:
            case sir.Deref(pointer=sir.Read(place=sir.Local() as lent)) if (
                node.ty is self.instances.text and len(self.uses.users[lent]) == 1
            ):
                given = self.uses.only_value(lent)
                if isinstance(given, sir.Borrow) and isinstance(given.place, sir.Local):
                    self.needless.update(self.uses.definitions[lent])
                    node.place = self.builder.field(given.place, 0) if field else given.place
                    self.has_moved = True

    def lookup(self, get: sir.Call, block: list[sir.Statement], index: int) -> None:
        path = None if properties.is_copy(get.ty) else self._entry(get)
        if path and self._is_refilled(get, path, block, index):
            if taken := self._vacating(get, ""):
                _become(block[index], get, taken)

    def _vacating(self, call: sir.Call, suffix: str) -> sir.Expr | None:
        table, key = self._resolved(deref(call.arguments[0])), call.arguments[1]
        found = self.instances.library_method(table.ty, f"vacate{suffix}")
        if not found or calls_anything(table):
            return None
        arguments = [borrow(table, mutable=True), key]
        return self.instances.call(self.builder, *found, arguments, call.site)

    def _is_part_of_result(self, node: sir.Read, defined: set[sir.Place]) -> bool:
        """As in `let (a, b) = f()`: each field of a call's result is read once, and no more."""
        match node.place:
            case sir.Field(base=sir.Local() as whole) if whole in defined:
                users = self.uses.users[whole]
                fields = {
                    user.place.index
                    for user in users[:_MAX_STATEMENTS]
                    if isinstance(user, sir.Read) and user.mode is not Mode.ALIAS
                    if isinstance(user.place, sir.Field) and user.place.base is whole
                }
                is_result = isinstance(self.uses.only_value(whole), sir.Call)
                is_plain = not (whole.borrowed or properties.has_destructor(whole.ty))
                return is_result and is_plain and len(fields) == len(users)
        return False

    def _is_refilled(self, own: _Node, path: _Path, block: list[sir.Statement], index: int) -> bool:
        if any(isinstance(step, tuple) and step[1] is None for step in path):
            return False
        allowance = _MAX_STATEMENTS
        for statement in block[index : index + _MAX_STATEMENTS]:
            for inner in sir.statements([statement]):
                allowance -= 1
                if allowance < 0 or isinstance(inner, sir.Return | sir.Break | sir.Continue):
                    return False
                target, evaluated = self._write(inner)
                if any(_overlap(path, each) for each in self._accesses(evaluated, own)):
                    return False
                if target and _overlap(path, target):
                    is_refilled = inner is statement and path[: len(target)] == target
                    self.has_moved |= is_refilled
                    return is_refilled
        return False

    def _write(self, statement: sir.Statement) -> tuple[_Path | None, list[_Node]]:
        """What a statement overwrites, and what it evaluates before that."""
        match statement:
            case sir.Evaluate(value=sir.Call() as call) | sir.Assign(value=sir.Call() as call):
                is_discarded = isinstance(statement, sir.Evaluate) or (
                    isinstance(statement.place, sir.Local) and not self.uses.users[statement.place]
                )
                if is_discarded and library_name(call.target) in _INSERTS:
                    if entry := self._entry(call):
                        return entry, [*call.arguments[1:], *_keys(deref(call.arguments[0]))]
        if isinstance(statement, sir.Assign):
            place = statement.place
            path = (place,) if isinstance(place, sir.Local) else self._path(place)
            if path:
                return path, [statement.value, *_keys(place)]
        return None, [*sir.roots_of(statement)]

    def _accesses(self, roots: list[_Node], own: _Node) -> Iterator[_Path | None]:
        """None stands for an access that may be to anything."""
        pending = [*roots]
        for node in pending:
            if node is own:
                pending += node.arguments[1:] if isinstance(node, sir.Call) else ()
            elif not isinstance(node, sir.Place):
                pending += sir.operands(node)
            elif node.ty.kind is types.REF and isinstance(node, sir.Local):
                yield self._path(sir.Deref(node.ty.args[0], sir.Read(node.ty, node, Mode.COPY)))
            else:
                yield None if _may_point(node) else self._path(node)
                pending += _keys(node)

    def _resolved(self, place: sir.Place) -> sir.Place:
        """The same place, less any reference that stands for just one other."""
        match place:
            case sir.Deref(pointer=sir.Read(place=sir.Local() as local)):
                lent = self.uses.only_value(local) if self.uses.is_constant(local) else None
                if isinstance(lent, sir.Borrow):
                    return self._resolved(lent.place)
                if isinstance(lent, sir.Call) and library_name(lent.target) in UNWRAPS:
                    return self._peeked(lent.arguments[0], place)
            case sir.Deref(pointer=sir.Read(place=sir.Field(base=sir.Local() as option))):
                if self.uses.is_constant(option):
                    return self._peeked(self.uses.only_value(option), place)
            case sir.Field():
                return sir.Field(place.ty, self._resolved(place.base), place.variant, place.index)
            case sir.Index():
                return sir.Index(place.ty, self._resolved(place.base), place.index, place.site)
            case sir.Elements() | sir.Unbox():
                return type(place)(place.ty, self._resolved(place.base))
        return place

    def _peeked(self, option: sir.Expr | None, place: sir.Place) -> sir.Place:
        """The element that the reference in an Option leads to, or else `place`."""
        if isinstance(option, sir.Call) and library_name(option.target) in _PEEKS:
            whole, key = self._resolved(deref(option.arguments[0])), option.arguments[1]
            if whole.ty.kind is types.SLICE:
                return sir.Index(place.ty, whole, key, option.site)
            entry = self.builder.call_core(
                _ENTRIES[0], whole.ty.args, option.arguments, option.site
            )
            return deref(entry)
        return place

    def _path(self, place: sir.Place) -> _Path | None:
        match place := self._resolved(place):
            case sir.Local():
                return None if place.borrowed and not place.is_global else (place,)
            case sir.Deref(pointer=sir.Read(place=sir.Local() as local)):
                is_given = local in self.uses.parameters and self.uses.is_constant(local)
                return (local,) if is_given and local.ty.kind is types.REF else None
            case sir.Deref(pointer=sir.Call() as call) if library_name(call.target) in _ENTRIES:
                return self._entry(call)
            case sir.Deref():
                return None
        base = None if properties.has_destructor(place.base.ty) else self._path(place.base)
        if base and isinstance(place, sir.Field):
            return (*base, (place.variant, place.index))
        if base and isinstance(place, sir.Index):
            return (*base, (None, self._identity(place.index)))
        return base and (*base, _INSIDE)

    def _entry(self, call: sir.Call) -> _Path | None:
        table = self._path(deref(call.arguments[0]))
        if table and library_name(call.target) == "Vec.set":
            table = (*table, _INSIDE)
        return table and (*table, (None, self._identity(call.arguments[1])))

    def _identity(self, key: sir.Expr) -> Hashable:
        """The same for two keys only if their values are, or None for a key that may vary."""
        match key:
            case sir.Const():
                return key.ty, key.value
            case sir.Lend():
                return self._identity(key.value)
            case sir.Read(place=sir.Local() as local) | sir.Borrow(place=sir.Local() as local):
                if self.uses.is_constant(local) and not properties.may_borrow(local.ty):
                    given = self.uses.only_value(local)
                    return (given and self._identity(given)) or local
        return None


def _may_point(place: sir.Place) -> bool:
    return place.ty.kind in (types.POINTER, types.FN, types.DYN) or (
        place.ty.kind is not types.SLICE and properties.may_borrow(place.ty)
    )


def _keys(place: sir.Place) -> list[_Node]:
    """The indices and keys on the way to a place."""
    match place:
        case sir.Local() | sir.Deref(pointer=sir.Read(place=sir.Local())):
            return []
        case sir.Deref(pointer=sir.Call() as call) if library_name(call.target) in _ENTRIES:
            return [call.arguments[1], *_keys(deref(call.arguments[0]))]
        case sir.Deref():
            return [place.pointer]
    return [*_keys(place.base), *([place.index] if isinstance(place, sir.Index) else [])]


def _overlap(first: _Path, second: _Path | None) -> bool:
    if second is None:
        return True
    return first[0] is second[0] and not any(
        isinstance(a, tuple) and isinstance(b, tuple) and a[0] == b[0] is not None and a != b
        for a, b in zip(first[1:], second[1:], strict=False)
    )


def _become(statement: sir.Statement, old: sir.Expr, new: sir.Expr) -> None:
    assert isinstance(statement, sir.Assign | sir.Evaluate)
    if statement.value is old:
        statement.value = new
    for node in nodes_in(statement):
        if isinstance(node, sir.Call):
            node.arguments = [new if each is old else each for each in node.arguments]
        elif isinstance(node, sir.Make):
            node.fields = [new if each is old else each for each in node.fields]
