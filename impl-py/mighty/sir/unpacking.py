"""Keeps the parts of a tuple in locals of their own, where nothing needs the whole.

    t = (i, clone *r); use(t.0, t.1)   =>   t0 = i; t1 = clone *r; use(t0, t1)

The interpreter then builds no tuple, and `ownership` can spare the copy of each part.
"""

from collections import Counter, defaultdict

from mighty.hir import types
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder
from mighty.sir.shapes import is_scalar
from mighty.sir.uses import Uses, nodes_in


def unpack_tuples(builder: Builder) -> None:
    function = builder.function
    tuples = [
        local
        for local in function.locals
        if local.ty.kind is types.TUPLE and local.ty.args and not local.borrowed
        if not builder.instances.has_destructor(local.ty)
    ]
    if not tuples:
        return
    uses = Uses(function)
    parts = {
        local: [sir.Local(ty, local.name) for ty in local.ty.args]
        for local in _unpackable(function, tuples, uses)
    }
    for parent in (*sir.statements(function.body), *sir.trees(function)):
        for name in ("place", "base"):
            field = getattr(parent, name, None)
            if isinstance(field, sir.Field) and isinstance(field.base, sir.Local):
                setattr(
                    parent, name, parts[field.base][field.index] if field.base in parts else field
                )

    def dropped(local: sir.Local) -> list[sir.Local]:
        return [each for each in parts.get(local, [local]) if builder.instances.needs_drop(each.ty)]

    def rewritten(statement: sir.Statement) -> list[sir.Statement]:
        match statement:
            case sir.Drop(place=sir.Local() as local) if local in parts:
                return [*map(sir.Drop, dropped(local))]
            case sir.Assign(place=sir.Local() as local, value=value) if local in parts:
                return [*map(sir.Assign, parts[local], _values(value, parts))]
        return [statement]

    for block in uses.blocks:
        block[:] = [each for statement in block for each in rewritten(statement)]
    function.locals = [each for local in function.locals for each in parts.get(local, [local])]
    function.cleanup = [each for local in function.cleanup for each in dropped(local)]


def _unpackable(function: sir.Function, tuples: list[sir.Local], uses: Uses) -> set[sir.Local]:
    """Those that are set once, from their parts or from each other, and are never needed whole."""
    whole: Counter[sir.Expr | sir.Place] = Counter()
    for statement in sir.statements(function.body):
        if isinstance(statement, sir.Assign | sir.Drop):
            whole[statement.place] -= 1
    for node in nodes_in(*function.body):
        whole[node] += 1
        if isinstance(node, sir.Field):
            whole[node.base] -= 1
    found: set[sir.Local] = set()
    linked: dict[sir.Local, list[sir.Local]] = defaultdict(list)
    for local in tuples:
        match uses.definitions.get(local):
            case [sir.Assign(value=sir.Make(), drops=False)]:
                found.add(local)
            case [sir.Assign(value=sir.Read(place=sir.Local() as source), drops=False)]:
                found.add(local)
                whole[source] -= 1
                linked[local].append(source)
                linked[source].append(local)
    spoiled = [local for local in {*found, *linked} if whole[local] or local not in found]
    for local in spoiled:
        found.discard(local)
        spoiled += linked.pop(local, ())
    return found


def _values(value: sir.Expr, parts: dict[sir.Local, list[sir.Local]]) -> list[sir.Expr]:
    if isinstance(value, sir.Make):
        return value.fields
    assert isinstance(value, sir.Read) and isinstance(value.place, sir.Local)
    return [
        sir.Read(each.ty, each, sir.Mode.COPY if is_scalar(each.ty) else value.mode)
        for each in parts[value.place]
    ]
