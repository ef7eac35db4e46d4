"""How a function uses its locals, for the passes that spare copies of parts of values."""

from collections import defaultdict

from mighty.hir import types
from mighty.sir import nodes as sir


def library_name(target: sir.Target) -> str | None:
    """Without its type arguments."""
    if isinstance(target, sir.Function) and target.in_library:
        return target.name.partition("[")[0]
    return target.name if isinstance(target, sir.Primitive) else None


def may_change(node: sir.Expr | sir.Place) -> bool:
    """Whether it is a move or a mutable reference."""
    is_move = isinstance(node, sir.Read) and node.mode is sir.Mode.MOVE
    return is_move or (node.ty.kind is types.REF and bool(node.ty.head))


def nodes_in(*body: sir.Statement) -> list[sir.Expr | sir.Place]:
    return sir.subtree(*[root for each in sir.statements([*body]) for root in sir.roots_of(each)])


class Uses:
    def __init__(self, function: sir.Function) -> None:
        self.parameters = set(function.parameters)
        self.blocks = [function.body]
        self.definitions: dict[sir.Local, list[sir.Assign]] = defaultdict(list)
        # What reads, borrows or assigns each local or a part of it. A drop is no use.
        self.users: dict[sir.Local, list[sir.Read | sir.Borrow | sir.Tag | sir.Length | sir.Assign]]
        self.users = defaultdict(list)
        roots: list[sir.Expr | sir.Place] = []
        for statement in sir.statements(function.body):
            self.blocks += sir.blocks_of(statement)
            roots += sir.roots_of(statement)
            if isinstance(statement, sir.Assign):
                if isinstance(statement.place, sir.Local):
                    self.definitions[statement.place].append(statement)
                elif holder := _holder(statement.place):
                    self.users[holder].append(statement)
        for node in sir.subtree(*roots):
            if isinstance(node, sir.Read | sir.Borrow | sir.Tag | sir.Length):
                if holder := _holder(node.place):
                    self.users[holder].append(node)
        self._constant: dict[sir.Local, bool] = {}

    def only_value(self, local: sir.Local) -> sir.Expr | None:
        """What it is given, if just one statement gives it anything."""
        found = self.definitions.get(local, [])
        return found[0].value if len(found) == 1 and local not in self.parameters else None

    def is_changed_in_place(self, local: sir.Local) -> bool:
        return any(
            isinstance(user, sir.Assign) or (isinstance(user, sir.Borrow) and user.ty.head)
            for user in self.users[local]
        )

    def is_constant(self, local: sir.Local) -> bool:
        """Whether it is set once, and then at most moved."""
        if local not in self._constant:
            is_set_once = local not in self.definitions or bool(self.only_value(local))
            self._constant[local] = is_set_once and not self.is_changed_in_place(local)
        return self._constant[local]


def _holder(place: sir.Place) -> sir.Local | None:
    while not isinstance(place, sir.Local | sir.Deref):
        place = place.base
    return place if isinstance(place, sir.Local) else None
