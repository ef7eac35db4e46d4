"""What lowering needs to know about the engine that will run its result."""

from collections.abc import Callable, Collection, Mapping

import attrs

from mighty.diagnostics.report import RefusedError
from mighty.diagnostics.source import Span


@attrs.frozen
class Engine:
    name: str
    # Library functions that the engine supplies, whether or not they have a body in Mighty.
    primitives: Collection[str]
    # Library functions that the engine calls by itself.
    helpers: tuple[str, ...] = ()
    # The library modules that define the other bodiless functions, such as the allocator.
    platform: tuple[str, ...] = ()
    # False where a garbage collector frees memory, so that only `Drop` impls need drops.
    frees_memory: bool = True
    # The ABIs of the `extern` functions that it can call.
    abis: Collection[str] = ()
    # False where spawns, sends and asks must become calls into `std/mailboxes.mty`.
    runs_agents: bool = True
    # The refusal for a row of its table, if it keeps one, given the thing refused.
    refusal: Callable[[str, Span, object], RefusedError] | None = None
    # For what it cannot run, the name of the feature to tell the user.
    lacks: Mapping[str, str] = attrs.field(factory=dict)
    # The same, for what it can run only in a program that has no agents.
    lacks_among_agents: Mapping[str, str] = attrs.field(factory=dict)
