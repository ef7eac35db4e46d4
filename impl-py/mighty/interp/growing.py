"""Which moved texts must be let go of, as CPython appends in place only to one held just once."""

from collections import Counter, defaultdict

from mighty.sir import nodes as sir


def moved_from(value: sir.Expr) -> sir.Place | None:
    return value.place if isinstance(value, sir.Read) and value.mode is sir.Mode.MOVE else None


def follow_moves(functions: list[sir.Function], extended: set[sir.Local]) -> set[sir.Expr]:
    """Adds the locals whose texts move into those that are appended to.

    Gives the arguments by which they do, where nothing else in the statement reads that local.
    """
    feeders: dict[sir.Local, list[tuple[sir.Local, sir.Expr | None]]] = defaultdict(list)
    own = (each.body for each in functions if extended and not each.in_library)
    for statement in (each for body in own for each in sir.statements(body)):
        if isinstance(statement, sir.Assign) and isinstance(statement.place, sir.Local):
            if isinstance(source := moved_from(statement.value), sir.Local):
                feeders[statement.place].append((source, None))
        is_rebinding = isinstance(statement, sir.Assign) and isinstance(statement.place, sir.Local)
        nodes = sir.subtree(*sir.roots_of(statement)[: 1 if is_rebinding else None])
        mentions = Counter(nodes)
        for call in nodes:
            for parameter, given in _passed(call) if isinstance(call, sir.Call) else ():
                if isinstance(source := moved_from(given), sir.Local) and mentions[source] == 1:
                    feeders[parameter].append((source, given))
    handed, pending = set(), list(extended)
    for local in pending:
        for source, argument in feeders.pop(local, ()):
            extended.add(source)
            pending.append(source)
            handed |= {argument} if argument else set()
    return handed


def _passed(call: sir.Call) -> list[tuple[sir.Local, sir.Expr]]:
    """Nothing for a library function, which may become a template that repeats its arguments."""
    match call.target:
        case sir.Function(in_library=False, parameters=taken) | sir.Indirect(parameters=taken):
            return [*zip(reversed(taken), reversed(call.arguments), strict=False)]
    return []
