"""`mut Vec[U8]` parameters of C functions. A list has no capacity, so one is kept beside it.

Only a program that passes such a buffer is changed, so no other pays for this.
"""

from typing import Any

from mighty.hir import types
from mighty.hir.items import is_core
from mighty.interp.charges import replace_parts
from mighty.sir import nodes as sir

_AS_BUFFER = sir.Primitive("as_buffer", ())
_RESERVING = {"Vec.make_room": "buffer_room", "Vec.make_room_for": "buffer_room_for"}


class Buffer(list[int]):
    """Its room is the most that was reserved or held. Compiled code may have more to spare."""

    _room = 0

    def room(self) -> int:
        return max(self._room, len(self))

    def make_room(self, room: int = 0) -> None:
        self._room = max(self.room(), room)

    def pop(self, *index: Any) -> int:
        self.make_room()
        return super().pop(*index)

    def __delitem__(self, index: Any) -> None:
        self.make_room()
        super().__delitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        """Assigning through a reference refills the list, and the room comes with the value."""
        if type(value) is Buffer and index == slice(None):
            self._room = value.room()
        super().__setitem__(index, value)

    def copy(self) -> "Buffer":
        """For a move from behind a reference."""
        moved = Buffer(self)
        moved.make_room(self._room)
        return moved


def as_buffer(items: list[int]) -> Buffer:
    return items if type(items) is Buffer else Buffer(items)


def keep_capacities(program: sir.Program) -> None:
    calls = [n for f in program.functions for n in sir.trees(f) if isinstance(n, sir.Call)]
    if not any(isinstance(call.target, sir.Foreign) and any(call.target.buffers) for call in calls):
        return
    for call in calls:
        if isinstance(target := call.target, sir.Primitive) and target.name in _RESERVING:
            if target.type_arguments[0] is types.U8:
                call.target = sir.Primitive(_RESERVING[target.name], ())
    for function in program.functions:
        for parent in dict.fromkeys([*sir.trees(function), *sir.statements(function.body)]):
            replace_parts(parent, _kept)


def _kept(node: Any) -> Any:
    if isinstance(node, sir.Call) and isinstance(node.target, sir.Primitive):
        if is_core(node.ty, "Vec") and node.ty.args[0] is types.U8:
            return sir.Call(node.ty, _AS_BUFFER, [node], node.site)
    return node
