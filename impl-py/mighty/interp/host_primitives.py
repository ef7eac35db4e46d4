"""The library functions that reach the host or the runtime, as templates like `primitives`'."""

from collections.abc import Callable

from mighty.hir.types import Ty
from mighty.interp import c_layouts

# The file functions that wait if their path is a pipe or a device, each as an unclosed call.
MAY_STALL = {
    "read_file": "files.read({0}, {1}",
    "write_file": "files.write({0}, {1}, {2}, 'write'",
    "append_to_file": "files.write({0}, {1}, {2}, 'append'",
}
IN_TURN = " in turn"  # after such a name: the form that lets other tasks run meanwhile

_HOST: dict[str, str | Callable[[Ty, bool], str]] = {
    "trap": "trap({0}, {1}, {2})",
    "write_output": "write_output({0})",
    "write_error": "host.write_error({0})",
    "program_arguments": "[*host.arguments]",
    "environment_variable": "session.variable({0})",
    "clock_now": "session.now()",
    "random_seed": "session.random_seed()",
    "has_split_line": "True if input_lines else False",
    "take_split_line": "input_lines.popleft()",
    "root_files": "()",
    "root_network": "()",
    "narrow_files": "narrow_files({0}, {1}, {2})",
    "narrow_network": "narrow_network({0}, {1})",
    **{name: f"{call})" for name, call in MAY_STALL.items()},
    "list_folder": "files.list({0}, {1})",
    "path_exists": "files.exists({0}, {1})",
    "describe_path": "files.describe({0}, {1})",
    "create_folders": "files.create_folders({0}, {1})",
    "remove_entry": "files.remove({0}, {1}, {2})",
    "rename_entry": "files.rename({0}, {1}, {2})",
    "is_utf8": "is_utf8({0})",
    "as_buffer": "as_buffer({0})",
    "buffer_room": "{0}.make_room({1})",
    "buffer_room_for": "{0}.make_room(len({0}) + {1})",
    "address_of_text": "pointer_to_text({0})",
    "address_of": lambda ty, _: f"pointer_to({c_layouts.layout_of(ty)!r}, {{0}})",
}
_RUNTIME: dict[str, str] = {
    "new_budget": "Limits()",
    "new_sandbox": "Limits(grant=Grant())",
    "new_deadline": "deadline({0})",
    **{
        f"limit_{name}": f"evolve({{0}}, {name}={{1}})"
        for name in ("wall", "cpu", "memory", "steps", "mailbox", "policy")
    },
    "allow_reading": "{0}.allowing('readable', {1}[0])",
    "allow_writing": "{0}.allowing('writable', {1}[0])",
    "allow_host": "{0}.allowing('hosts', {1})",
    "impose_limits": "scheduler.impose({0})",
    "lift_limits": "scheduler.lift()",
    "charged": "charged({0})",
    "detach_task": "agents.detach({0})",
    "new_supervisor": "Supervisor(agents, host, session.jitter, {0}, {1})",
    "supervise": "{0}.supervise({1}, {2}, {3}, {4}, {5}, {6})",
}
_WAITING: dict[str, str] = {
    **{name + IN_TURN: f"yield {call}, in_turn=True)" for name, call in MAY_STALL.items()},
    "sleep_for": "yield scheduler.sleep({0})",
    "survive": "yield agents.survive({0})",
    "read_input_line": "yield session.input.line()",
    "read_input_rest": "yield session.input.rest()",
    "network_request": "yield session.network.request({0}, {1}, {2}, {3}, {4})",
    "network_connect": "yield session.network.connect({0}, {1})",
    "network_listen": "yield session.network.listen({0}, {1})",
    "socket_accept": "yield session.network.accept({0})",
    "socket_read": "yield session.network.read({0})",
    "socket_write": "yield session.network.write({0}, {1})",
    "socket_close": "yield session.network.close({0})",
    "http_next_request": "yield session.network.next_request({0}, {1})",
    "http_respond": "yield session.network.respond({0}, {1}, {2}, {3})",
}
TEMPLATES = _HOST | _RUNTIME | _WAITING

WAITS = frozenset(_WAITING)
# With any of these in a program, a spawn, a send or an ask may have to wait.
MAKES_AGENTS_WAIT = WAITS | {"supervise"}
# The library functions that are inlined although they can wait, since they seldom do.
SELDOM_WAITING = frozenset({"read_line"})
NEEDS_STEPS = frozenset({"impose_limits"})

ABIS = ("c",)
