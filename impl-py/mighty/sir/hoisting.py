"""Evaluates early the operands that read a value after it is copied, so that the copy can be last.

    v = put(clone v, i, v[0] + 1)      =>   t = v[0] + 1; v = put(clone v, i, t)

`last_use` or `refills` then turns the clone into a move.
"""

from itertools import islice

from mighty.hir import types
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder, take
from mighty.sir.last_use import owning_root
from mighty.sir.shapes import is_scalar
from mighty.sir.uses import Uses, library_name, may_change
from mighty.typeck import properties

_MAX_STATEMENTS = 24


def hoist_readers(builder: Builder) -> None:
    uses = Uses(builder.function)
    for block in uses.blocks:
        written: list[sir.Statement] = []
        for index, statement in enumerate(block):
            if isinstance(statement, sir.Assign):
                _postpone_copy(statement, block, index, uses)
            if isinstance(statement, sir.Assign | sir.Return):
                written += _hoisted(builder, statement.value)
            written.append(statement)
        block[:] = written


def _postpone_copy(store: sir.Assign, block: list[sir.Statement], index: int, uses: Uses) -> None:
    """For `put(v, if a { b } else { c })`, lowering copies `v` ahead of the `if`."""
    held, copy = store.place, store.value
    if not (isinstance(copy, sir.Read) and copy.mode is sir.Mode.CLONE):
        return
    root = owning_root(copy.place)
    if not (root and isinstance(held, sir.Local)) or properties.is_copy(copy.ty):
        return
    if len(uses.users[held]) != 1 or uses.only_value(held) is not copy:
        return
    [user] = uses.users[held]
    if not (isinstance(user, sir.Read) and user.place is held and user.mode is sir.Mode.MOVE):
        return
    following = block[index + 1 : index + _MAX_STATEMENTS]
    for statement in islice(sir.statements(following), _MAX_STATEMENTS):
        nodes = sir.subtree(*sir.roots_of(statement))
        lent = (each for each in nodes if isinstance(each, sir.Read | sir.Borrow))
        if any(may_change(each) and sir.root_of(each.place) is root for each in lent):
            return
        if user in nodes:
            if statement in following and not isinstance(statement, sir.If):
                user.place, user.mode = copy.place, copy.mode
                store.value = sir.Const(held.ty, None)  # it is still dropped
            return
        if isinstance(statement, sir.Assign | sir.Drop) and sir.root_of(statement.place) is root:
            return


def _hoisted(builder: Builder, whole: sir.Expr) -> list[sir.Assign]:
    if isinstance(whole, sir.Call) and not library_name(whole.target):
        operands = whole.arguments
    elif isinstance(whole, sir.Make):
        operands = whole.fields
    else:
        return []
    copied: set[sir.Local] = set()
    early: list[int] = []
    count, is_given_back = 0, False
    for index, operand in enumerate(operands):
        if not _can_wait(operand):
            early.append(index)
            if copied and not copied.isdisjoint(sir.subtree(operand)):
                count = len(early)
        elif isinstance(operand, sir.Read) and operand.mode is sir.Mode.CLONE:
            if not properties.is_copy(operand.ty) and (root := sir.root_of(operand.place)):
                copied.add(root)
                is_given_back |= operand.ty is whole.ty
    if early and not count:
        return _hoisted(builder, operands[early[0]])
    del early[count:]
    if not all(_can_go_early(operands[index], is_given_back) for index in early):
        return []
    stores = []
    for index in early:
        held = builder.local(operands[index].ty)
        stores.append(sir.Assign(held, operands[index]))
        operands[index] = take(held)
    return stores


def _can_wait(operand: sir.Expr) -> bool:
    """Whether it neither traps nor has an effect."""
    if not isinstance(operand, sir.Read | sir.Borrow):
        return isinstance(operand, sir.Const)
    return not any(
        isinstance(each, sir.Index | sir.Call) or each.ty.kind is types.POINTER
        for each in sir.subtree(operand)
    )


def _can_go_early(operand: sir.Expr, is_given_back: bool) -> bool:
    """A compound value might have been shared, which is worth losing only for a likely move."""
    if isinstance(operand, sir.Lend) or properties.may_borrow(operand.ty):
        return False
    nodes = sir.subtree(operand)
    followed = {node.pointer for node in nodes if isinstance(node, sir.Deref)}
    is_inert = not any(
        may_change(node) or node.ty.kind is types.POINTER
        for node in nodes
        if node not in followed and not isinstance(node, sir.Place)
    )
    return is_inert and (is_scalar(operand.ty) or is_given_back)
