"""Tells the runtime how to drop what it may be left with: states, replies and messages."""

from typing import Any

from mighty.hir.types import Ty
from mighty.interp.translate import Translation
from mighty.runtime.agents import Kind


class Destructors:
    """Made before the source is written, since only functions that have been named are in it."""

    def __init__(self, translation: Translation) -> None:
        drops, name_of = translation.program.drops, translation.name_of

        def glue(ty: Ty) -> str | None:
            return name_of(drops[ty]) if ty in drops else None

        # For each function that the runtime may call: its result's, and then its parameters'.
        self._glue: dict[str, list[str | None]] = {}
        for function in translation.program.functions if drops else ():
            held = [function.result, *(parameter.ty for parameter in function.parameters)]
            if function.fixed and any(ty in drops for ty in held):
                self._glue[name_of(function)] = [glue(ty) for ty in held]

    def give_to_agents(self, names: dict[str, Any]) -> None:
        for kind in [each for each in names.values() if isinstance(each, Kind)]:
            state, *given = self._glue.get(kind.constructor.__name__, [None])
            if state:
                kind.destructor = names[state]
            kind.parameter_destructors = [
                (at, names[glue]) for at, glue in enumerate(given) if glue
            ]
            for message, handler in kind.handlers.items():
                reply, _, *arguments = self._glue.get(handler.__name__, [None, None])
                if reply:
                    kind.drop_unused_replies(message, names[reply])
                kind.argument_destructors[message] = [
                    (index, names[glue]) for index, glue in enumerate(arguments) if glue
                ]
