"""What the harness asks of an implementation, and what it hears back."""

import enum
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import attrs

from mighty_harness.errors import UsageError

ENTRY_POINT_GROUP = "mighty_harness.adapters"


class Engine(enum.Enum):
    INTERPRETER = "interp"  # also the plain `run` of an implementation that has one engine
    JIT = "jit"
    NATIVE = "native"  # built into an executable, which is then started
    WASM = "wasm"  # confined: the program reaches no file, port or host
    COMPONENT = "component"  # a WASI 0.2 component, which can exit only with 0 or 1


@attrs.frozen
class Job:
    """The source lies in a scratch folder, which is also the working directory."""

    source: Path
    timeout: float
    step_budget: int | None = None
    stdin: Path | None = None
    # These come from a case's scene, and only to an adapter whose profile lists their keys.
    arguments: tuple[str, ...] = ()
    environment: Mapping[str, str] = attrs.Factory(dict)
    seed: int | None = None
    interrupt_on: Path | None = None  # it is sent SIGINT once this file exists
    closed_stdout: bool = False  # its output is a pipe that nobody reads any more

    def undisturbed(self) -> "Job":
        """For a step before the program runs, such as building it."""
        return attrs.evolve(self, interrupt_on=None, closed_stdout=False)


@attrs.frozen(order=True)
class Place:
    """A diagnostic, and the line of the case's source on which it starts."""

    severity: str
    code: str
    line: int


@attrs.frozen
class Observation:
    exit_code: int = 0
    stdout: str = ""
    stderr: str = ""
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    trap: str | None = None
    # A crash or a time-out, which no case can expect.
    fault: str | None = None
    # The implementation said that it cannot do this, and why.
    refusal: str | None = None
    places: tuple[Place, ...] = ()
    # The other codes that the trap's own line names.
    causes: tuple[str, ...] = ()


class Adapter(Protocol):
    """It may also have a `profile`, and a method for each `Ability`."""

    def check(self, job: Job) -> Observation: ...

    def run(self, job: Job, engine: Engine) -> Observation: ...


class Ability(enum.Enum):
    """The optional methods of an adapter. Each takes a `Job` and gives an `Observation`."""

    FORMAT = "format"  # prints the source, formatted
    TRACE = "trace"  # runs the program, and prints its events as `replay --dump-json` does
    SUMMARY = "summary"  # prints a summary of what `trace` left, as `replay --json` does
    REPLAY = "replay"  # runs the source again from what `trace` left; fails if anything differs
    BUILD_OBJECT = "build_object"  # leaves target/STEM.o
    BUILD_COMPONENT = "build_component"  # leaves target/STEM.wasm


@attrs.frozen
class Profile:
    """What an implementation says of itself."""

    name: str
    version: str = "unknown"
    engines: tuple[Engine, ...] = (Engine.INTERPRETER, Engine.JIT, Engine.NATIVE, Engine.WASM)
    categories: tuple[str, ...] | None = None  # None: all of them
    deviations: tuple[str, ...] = ()
    ignore_list: Path | None = None
    scene_keys: tuple[str, ...] = ()  # a case whose scene has any other key is unsupported


class AdapterError(UsageError):
    pass


def profile_of(adapter: Adapter) -> Profile:
    profile: Profile = getattr(adapter, "profile", None) or Profile(type(adapter).__name__)
    return profile


def refused(reason: str) -> Observation:
    return Observation(exit_code=-1, refusal=reason)


def use(adapter: Adapter, ability: Ability, job: Job) -> Observation:
    method: Callable[[Job], Observation] | None = getattr(adapter, ability.value, None)
    return method(job) if method else refused(f"the adapter has no `{ability.value}`")


def load_registered(name: str) -> tuple[Adapter, Profile]:
    from importlib.metadata import entry_points

    known = entry_points(group=ENTRY_POINT_GROUP)
    if name not in known.names:
        raise AdapterError(
            f"no adapter is named `{name}`; there are: {', '.join(sorted(known.names))}"
        )
    entry = known[name]
    adapter: Adapter = entry.load()()
    packaged = Profile(name, entry.dist.version if entry.dist else "unknown")
    return adapter, getattr(adapter, "profile", packaged)
