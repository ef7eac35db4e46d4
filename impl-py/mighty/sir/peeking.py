"""Reads through a reference what `get` and its like would copy.

    t = unwrap(m.get(k))                  =>   r = unwrap(m.peek_get(k)); t = clone *r
    t = m.get(k); if t is Some { v = t.0 }   =>   r = m.peek_get(k); if r is Some { v = clone *r.0 }

`ownership` then drops each of those clones that nobody could observe. A library method that gives
an Option of a copy takes part by having a twin, named `peek_` and its name, that gives a reference.
"""

from itertools import takewhile

from mighty.hir import types
from mighty.hir.items import is_core
from mighty.hir.signatures import signature_of
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder, borrow, deref, read
from mighty.sir.nodes import Mode
from mighty.sir.uses import Uses, library_name, may_change, nodes_in
from mighty.typeck import properties

UNWRAPS = ("Option.unwrap", "Option.expect")
_TESTS = ("Option.is_some", "Option.is_none")
_OWN_NOTHING = ("Vec.new", "Map.new", "Set.new")


def peek_where_possible(builder: Builder, uses: Uses) -> None:
    peeking = _Peeking(builder, uses)
    for block in uses.blocks:
        written: list[sir.Statement] = []
        for statement, following in zip(block, [*block[1:], None], strict=False):
            for node in sir.subtree(*sir.roots_of(statement)):
                if isinstance(node, sir.Call):
                    peeking.arguments(node)
            match statement:
                case sir.Assign(place=sir.Local(borrowed=False) as local, value=sir.Call() as call):
                    if not properties.is_copy(call.ty):
                        written += peeking.definition(statement, local, call, following)
                        continue
            written.append(statement)
        block[:] = written


class _Peeking:
    def __init__(self, builder: Builder, uses: Uses) -> None:
        self.builder = builder
        self.instances = builder.instances
        self.uses = uses

    def arguments(self, call: sir.Call) -> None:
        """A temporary that is only lent need not be made, unless the call may change its source."""
        for index, lent in enumerate(call.arguments):
            if self._is_copy_made_early(lent) and isinstance(call.target, sir.Function):
                assert isinstance(lent, sir.Read)
                lent.mode = Mode.CLONE
            if not isinstance(lent, sir.Lend) or not isinstance(lent.value, sir.Call):
                continue
            if lent.ty.kind is not types.REF or properties.is_copy(lent.value.ty):
                continue
            others = call.arguments[:index] + call.arguments[index + 1 :]
            if any(map(may_change, sir.subtree(*others))):
                continue
            name = library_name(call.target)
            if name in _TESTS and (found := self._peek(lent.value)):
                test = self._method(name, found.ty, [self.builder.lend(found)], call)
                assert isinstance(test, sir.Call)
                call.target, call.arguments = test.target, test.arguments
            elif reference := self._reference(lent.value, of_variables=True):
                call.arguments[index] = reference

    def _is_copy_made_early(self, argument: sir.Expr) -> bool:
        """As in `f(v, if a { b } else { c })`. While it is moved, it cannot share `v`'s value."""
        match argument:
            case sir.Read(place=sir.Local() as local, mode=Mode.MOVE):
                value = self.uses.only_value(local)
                is_copy = isinstance(value, sir.Read) and value.mode is Mode.CLONE
                return is_copy and len(self.uses.users[local]) == 1
        return False

    def definition(
        self, statement: sir.Assign, local: sir.Local, call: sir.Call, then: sir.Statement | None
    ) -> list[sir.Statement]:
        name, users = library_name(call.target), self.uses.users[local]
        if name in ("Str.bytes", "Str.as_bytes") and self._is_indexed_once(local):
            return self._text_for_bytes(statement, local, call)
        # Unwrapping a variable that is needed no longer is a move, which is better than a clone.
        is_only_lent = all(isinstance(each, sir.Borrow) and not each.ty.head for each in users)
        before: list[sir.Statement] = []
        reference = self._reference(call, of_variables=is_only_lent)
        if name == "Option.unwrap_or" and isinstance(fallback := call.arguments[1], sir.Call):
            if library_name(fallback.target) in _OWN_NOTHING:
                if found := self._peek(call.arguments[0]):
                    before = [sir.Assign(empty := self.builder.local(call.ty), fallback)]
                    reference = self._method(name, found.ty, [found, borrow(empty)], call)
        if reference:
            held = self.builder.local(reference.ty)
            statement.value = read(deref(read(held)))
            return [*before, sir.Assign(held, reference), statement]
        if isinstance(then, sir.If) and self.uses.only_value(local) and not statement.drops:
            if self._is_only_matched(local, then) and (found := self._peek(call)):
                held = self.builder.local(found.ty)
                for user in users:
                    user.place = self._redirected(user.place, held)
                    if isinstance(user, sir.Read) and user.mode is Mode.MOVE:
                        user.mode = Mode.CLONE
                # What is still dropped at the end of its scope must be there to drop.
                statement.value = sir.Make(local.ty, local.ty.head.variant("None").index, [])
                return [sir.Assign(held, found), *[statement] * self.instances.needs_drop(local.ty)]
        return [statement]

    def _is_indexed_once(self, items: sir.Local) -> bool:
        match self.uses.users[items]:
            case [sir.Read(place=place) | sir.Borrow(place=place) as user] if not may_change(user):
                is_temporary = items.name == "t" and bool(self.uses.only_value(items))
                return is_temporary and isinstance(place, sir.Index)
        return False

    def _text_for_bytes(
        self, statement: sir.Assign, local: sir.Local, call: sir.Call
    ) -> list[sir.Statement]:
        """For `text.as_bytes()[at]`, the local keeps the text in place of all its bytes."""
        [text], [user] = call.arguments, self.uses.users[local]
        assert isinstance(user.place, sir.Index)
        local.ty = self.instances.text
        statement.value = text.value if isinstance(text, sir.Lend) else read(deref(text))
        view = self._method("byte_view", local.ty, [borrow(local)], call)
        user.place.base = deref(read(held := self.builder.local(view.ty)))
        return [statement, sir.Assign(held, view)]

    def _is_only_matched(self, option: sir.Local, ladder: sir.If) -> bool:
        """Whether the tests and the bindings are its only uses, with nothing changed meanwhile."""

        def binds(statement: sir.Statement) -> bool:
            match statement:
                case sir.Assign(place=sir.Local() as bound, value=sir.Read() as part, drops=False):
                    is_new = self.uses.only_value(bound) and part.mode is not Mode.ALIAS
                    return bool(is_new) and sir.root_of(part.place) is option
            return False

        tests = sir.subtree(*sir.roots_of(ladder))
        bindings = [each for block in sir.blocks_of(ladder) for each in takewhile(binds, block)]
        allowed = {*tests, *nodes_in(*bindings)}
        return not any(map(may_change, tests)) and all(
            user in allowed and (isinstance(user, sir.Tag) or user.place is not option)
            for user in self.uses.users[option]
        )

    def _redirected(self, place: sir.Place, held: sir.Local) -> sir.Place:
        match place:
            case sir.Field(base=sir.Local()):
                return deref(read(self.builder.field(held, 0)))
            case sir.Field():
                base = self._redirected(place.base, held)
                return sir.Field(place.ty, base, place.variant, place.index)
            case sir.Index():
                base = self._redirected(place.base, held)
                return sir.Index(place.ty, base, place.index, place.site)
            case sir.Elements() | sir.Unbox():
                return type(place)(place.ty, self._redirected(place.base, held))
        return held

    def _reference(self, value: sir.Expr, *, of_variables: bool) -> sir.Expr | None:
        """A reference to what the value would be a copy of."""
        if not isinstance(value, sir.Call) or (name := library_name(value.target)) not in UNWRAPS:
            return None
        option, *others = value.arguments
        if not all(isinstance(each, sir.Const) for each in others):
            return None
        found = self._peek(option)
        if of_variables and isinstance(option, sir.Read) and option.mode is Mode.CLONE:
            found = self._method("as_ref", option.ty, [borrow(option.place)], value)
        return found and self._method(name, found.ty, [found, *others], value)

    def _peek(self, value: sir.Expr) -> sir.Expr | None:
        """The same for an Option: an Option of a reference."""
        if not isinstance(value, sir.Call) or not is_core(value.ty, "Option"):
            return None
        if not value.arguments or not (name := library_name(value.target)):
            return None
        receiver, *others = value.arguments
        if receiver.ty.kind is not types.REF:
            return None
        owner, twin = receiver.ty.args[0], f"peek_{name.rpartition('.')[2]}"
        if not self.instances.library_method(owner, twin):
            return None
        if isinstance(receiver, sir.Lend):
            if any(map(may_change, sir.subtree(*others))):
                return None
            lasting = self._reference(receiver.value, of_variables=True)
            return lasting and self._method(twin, owner, [lasting, *others], value)
        return self._method(twin, owner, value.arguments, value)

    def _method(
        self, name: str, owner: types.Ty, arguments: list[sir.Expr], instead: sir.Call
    ) -> sir.Expr:
        found = self.instances.library_method(owner, name.rpartition(".")[2])
        assert found
        method, generics = found
        if len(signature_of(method).generics) > len(generics):
            generics += (arguments[-1].ty,)  # that of an index
        return self.instances.call(self.builder, method, generics, arguments, instead.site)
