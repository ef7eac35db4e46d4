"""Whether compiled code could hold up agents by waiting for a path, which may be a named pipe.

Compiled agents take no turns while one waits. That shows only if a message is queued, so the
question is whether a file can be opened after a send.
"""

from collections.abc import Collection

from mighty.sir import nodes as sir

_OPENERS = ("read_file", "write_file", "append_to_file")
_SENDERS = ("post",)


def may_be_held_up(program: sir.Program) -> bool:
    opening, sending = _reaching(program, _OPENERS), _reaching(program, _SENDERS)
    if not (opening and sending):
        return False
    # Closures, queued messages and drops can run at any time. The first two exist only after
    # their addresses are taken, so what they send is counted there.
    nodes = (node for function in program.functions for node in sir.trees(function))
    if any(isinstance(node, sir.Address) and node.function in opening for node in nodes):
        return True
    if any(glue in opening or glue in sending for glue in program.drops.values()):
        return True
    both: sir.Function | None = program.entry
    seen = set()
    while both and both not in seen:
        seen.add(both)
        body, both, has_sent = both.body, None, False
        for statement in body:
            named = _named_in(statement)
            opens, sends = [f for f in named if f in opening], [f for f in named if f in sending]
            if opens and sends and not has_sent:
                if len(opens) > 1 or opens != sends or sir.blocks_of(statement):
                    return True
                [both] = opens
            elif opens and has_sent:
                return True
            has_sent |= bool(sends)
    return both is not None


def _named_in(statement: sir.Statement) -> list[sir.Function]:
    roots = [root for each in sir.statements([statement]) for root in sir.roots_of(each)]
    nodes = sir.subtree(*roots)
    called = [node.target for node in nodes if isinstance(node, sir.Call)]
    addressed = [node.function for node in nodes if isinstance(node, sir.Address)]
    return [each for each in (*called, *addressed) if isinstance(each, sir.Function)]


def _reaching(program: sir.Program, names: Collection[str]) -> set[sir.Function]:
    """The library functions with these names, and all that can lead to them."""
    found = [f for f in program.functions if f.in_library and f.name.partition("[")[0] in names]
    callers: dict[sir.Function, list[sir.Function]] = {}
    for function in program.functions if found else ():
        for callee in program.calls[function]:
            callers.setdefault(callee, []).append(function)
    for function in found:
        found += callers.pop(function, ())
    return set(found)
