"""Compiled agents take no turns while one waits for a pipe, so `run` looks for pipes first."""

import os
import stat
from collections.abc import Sequence

from mighty.codegen import support
from mighty.sir import nodes as sir

_TERMINALS = ("/dev/tty", "/dev/pts/")
_OUTPUTS = ("/dev/stdout", "/dev/stderr")  # which count as ready, as they do for `log`
_OPENERS = {"read_file", "write_file", "append_to_file"}


def refuse_named_pipes(program: sir.Program, arguments: Sequence[str]) -> None:
    """Finds those that a literal, an argument or a variable names. Others are known too late."""
    names = {each.name.partition("[")[0] for each in program.functions if each.in_library}
    if "new_actor" not in names or names.isdisjoint(_OPENERS):
        return
    own = (each for each in program.functions if not each.in_library)
    nodes = (node for function in own for node in sir.trees(function))
    values = (node.value for node in nodes if isinstance(node, sir.Const))
    literals = [each for each in values if isinstance(each, str)]
    variables = [value for name, value in os.environ.items() if name in literals]
    for path in (*arguments, *literals, *variables):
        if _is_pipe_or_terminal(path):
            raise support.refusal("the `jit` back end", "pipe", program.entry.span, path)


def _is_pipe_or_terminal(path: str) -> bool:
    try:
        found = os.stat(path)
        if path in _OUTPUTS:
            return False
        return stat.S_ISFIFO(found.st_mode) or os.path.realpath(path).startswith(_TERMINALS)
    except (OSError, ValueError):
        return False
