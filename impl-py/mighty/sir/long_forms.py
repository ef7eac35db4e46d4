"""Loops with many exits and long arrays, written so that compile time grows in step with them.

Both rest on every place starting empty, as it does in compiled code.
"""

from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.sir import nodes as sir
from mighty.sir.builder import FALSE, TRUE, Builder, element, elements, read, take

_MOST_REPEATED_DROPS = 200
_MOST_COMPUTED_ITEMS = 64


class LoopExits:
    """Each `break` and `continue` drops what is in scope. Past a limit, they share one list."""

    def __init__(self) -> None:
        self._drops = 0
        self._shared: set[sir.Local] = set()

    def drop_scopes(self, builder: Builder, depth: int) -> None:
        scopes = builder.scopes[depth:]
        self._drops += sum(map(len, scopes))
        if self._drops > _MOST_REPEATED_DROPS and builder.instances.engine.frees_memory:
            self._shared.update(*scopes)
        else:
            builder.drop_scopes(depth)

    def around(self, builder: Builder, body: list[sir.Statement]) -> list[sir.Statement]:
        if not self._shared:
            return body
        drops = [sir.Drop(each) for each in builder.function.locals[::-1] if each in self._shared]
        is_last = builder.local(types.BOOL, "is_last")
        _end_turn_only(body, is_last)
        turn = sir.Loop([*body, sir.Break()])
        leave = sir.If([(read(is_last), [sir.Break()])], [])
        return [sir.Assign(is_last, FALSE), turn, *drops, leave]


def _end_turn_only(block: list[sir.Statement], is_last: sir.Local) -> None:
    rewritten: list[sir.Statement] = []
    for statement in block:
        if isinstance(statement, sir.If):
            for inner in sir.blocks_of(statement):
                _end_turn_only(inner, is_last)
        elif isinstance(statement, sir.Break):
            rewritten.append(sir.Assign(is_last, TRUE))
        rewritten.append(sir.Break() if isinstance(statement, sir.Continue) else statement)
    block[:] = rewritten


def array(builder: Builder, whole: sir.Make, site: Span) -> sir.Expr:
    """A statement for each item, if many are computed, since only statements can be split apart."""
    computed = sum(not _is_constant(each) for each in whole.fields)
    if computed <= _MOST_COMPUTED_ITEMS or not builder.instances.engine.frees_memory:
        return whole
    filled = builder.store(sir.Const(whole.ty, None))
    for index, item in enumerate(whole.fields):
        place = element(elements(filled), sir.Const(types.USIZE, index), site)
        builder.out.append(sir.Assign(place, item))
    return take(filled)


def _is_constant(item: sir.Expr) -> bool:
    return all(isinstance(node, sir.Const | sir.Make) for node in sir.subtree(item))
