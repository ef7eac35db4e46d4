"""Lets file functions wait, in a program in which something else could happen meanwhile."""

from mighty.interp.host_primitives import IN_TURN, MAY_STALL
from mighty.sir import nodes as sir

_NEED_TURNS = ("detach_task", "impose_limits")


def let_files_wait(program: sir.Program) -> None:
    """Any other program just blocks, and so pays for no generators."""
    nodes = (node for function in program.functions for node in sir.trees(function))
    calls = [node for node in nodes if isinstance(node, sir.Call)]
    if any(isinstance(call.target, sir.Spawn) or _name(call) in _NEED_TURNS for call in calls):
        for call in calls:
            if (name := _name(call)) in MAY_STALL:
                call.target = sir.Primitive(name + IN_TURN, ())


def _name(call: sir.Call) -> str:
    return call.target.name if isinstance(call.target, sir.Primitive) else ""
