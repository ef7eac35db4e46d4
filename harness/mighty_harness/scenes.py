"""`scene.toml`, an optional addition to upstream's format: the world that a program runs in."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import attrs
from attrs.validators import deep_iterable, deep_mapping, instance_of, optional

from mighty_harness.adapter import Job, Observation
from mighty_harness.cases import Case, read_text
from mighty_harness.errors import MalformedError
from mighty_harness.processes import c_compiler, run_command

FILE = "scene.toml"
_TELEMETRY = "telemetry.jsonl"


def _in_folder(_: object, key: "attrs.Attribute[Any]", name: object) -> None:
    if not isinstance(name, str) or PurePath(name).is_absolute() or ".." in PurePath(name).parts:
        raise ValueError(f"`{key.name}` must name what lies in the case's folder, not {name!r}")


_TEXT, _FLAG, _LIST, _TABLE = map(instance_of, (str, bool, list, dict))
_TEXTS, _NAMES = deep_iterable(_TEXT, _LIST), deep_iterable(_in_folder, _LIST)


@attrs.frozen(kw_only=True)
class Scene:
    # What the program is given.
    stdin: str | None = attrs.field(default=None, validator=optional(_in_folder))
    arguments: list[str] = attrs.field(factory=list, validator=_TEXTS)
    environment: Mapping[str, str] = attrs.field(
        factory=dict, validator=deep_mapping(_TEXT, _TEXT, _TABLE)
    )
    seed: int | None = attrs.field(default=None, validator=optional(instance_of(int)))
    links: Mapping[str, str] = attrs.field(
        factory=dict, validator=deep_mapping(_in_folder, _TEXT, _TABLE)
    )
    pipes: list[str] = attrs.field(factory=list, validator=_NAMES)
    libraries: list[str] = attrs.field(factory=list, validator=_NAMES)
    # What is done to it.
    executable: bool = attrs.field(default=False, validator=_FLAG)
    interrupt_on: str | None = attrs.field(default=None, validator=optional(_in_folder))
    closed_stdout: bool = attrs.field(default=False, validator=_FLAG)
    # What more is expected of it.
    quiet: bool = attrs.field(default=False, validator=_FLAG)
    stderr_has: list[str] = attrs.field(factory=list, validator=_TEXTS)
    telemetry: list[dict[str, Any]] = attrs.field(
        factory=list, validator=deep_iterable(_TABLE, _LIST)
    )
    summary: Mapping[str, Any] = attrs.field(factory=dict, validator=_TABLE)
    replays: list[str] = attrs.field(factory=list, validator=_NAMES)
    diverges: list[str] = attrs.field(factory=list, validator=_NAMES)

    def keys_in_use(self) -> list[str]:
        return [key for key in KEYS if getattr(self, key) != getattr(_EMPTY, key)]


KEYS = tuple(attrs.fields_dict(Scene))
_EMPTY = Scene()


def read_scene(case: Case) -> Scene:
    text = None if case.is_example else read_text(case.path / FILE)
    if text is None:
        return _EMPTY
    try:
        fields = tomllib.loads(text)
        if unknown := sorted(set(fields) - set(KEYS)):
            raise ValueError(f"unknown key `{unknown[0]}`; there are: {', '.join(KEYS)}")
        scene = Scene(**fields)
    except (TypeError, ValueError) as error:
        raise MalformedError(f"{FILE}: {error.args[0]}") from None
    for name in filter(None, (scene.stdin, *scene.libraries, *scene.replays, *scene.diverges)):
        if not ((case.path / name).is_file() or (name == scene.stdin and name in scene.pipes)):
            raise MalformedError(f"{FILE} names {name}, and there is no such file")
    return scene


def staged(scene: Scene, job: Job) -> Job:
    """Makes the links and the pipes, which a kit's archive could not safely hold."""
    folder = job.source.parent
    for name in (*scene.pipes, *scene.links):
        path = folder / name
        if not path.parent.resolve().is_relative_to(folder.resolve()) or os.path.lexists(path):
            raise MalformedError(f"{FILE}: {name} exists already, or lies behind a link")
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in scene.links:
            path.symlink_to(scene.links[name])
        else:
            os.mkfifo(path)
    for source in scene.libraries:
        library = PurePath(source).with_name(f"lib{PurePath(source).stem}.so")
        command = [*c_compiler(), "-shared", "-fPIC", f"./{source}", "-o", f"./{library}"]
        if (built := run_command(command, job)).exit_code:
            raise MalformedError(f"{source} does not compile: {built.stderr}")
    telemetry = {"MTY_TRACE": f"file:{_TELEMETRY}"} if scene.telemetry else {}
    return attrs.evolve(
        job,
        stdin=folder / scene.stdin if scene.stdin else None,
        arguments=tuple(scene.arguments),
        environment={**scene.environment, **telemetry},
        seed=scene.seed,
        interrupt_on=folder / scene.interrupt_on if scene.interrupt_on else None,
        closed_stdout=scene.closed_stdout,
    )


def inspected(scene: Scene, job: Job, seen: Observation) -> Observation:
    """With a fault, if the run did not leave what the scene expects."""
    if seen.fault or seen.refusal:
        return seen
    return attrs.evolve(seen, fault=next(_faults(scene, job.source.parent, seen.stderr), None))


def _faults(scene: Scene, folder: Path, stderr: str) -> Iterator[str]:
    if scene.quiet and stderr:
        yield "expected nothing on stderr"
    for text in scene.stderr_has:
        _, found, stderr = stderr.partition(text)
        if not found:
            yield f"expected `{text}` next on stderr"
    if scene.telemetry:
        yield from _telemetry_faults(scene.telemetry, folder / _TELEMETRY)


def _telemetry_faults(wanted: list[dict[str, Any]], path: Path) -> Iterator[str]:
    try:
        lines = [dict(json.loads(line)) for line in path.read_bytes().splitlines()]
    except (OSError, ValueError, TypeError):
        yield "MTY_TRACE did not give a file of JSON objects, one on each line"
        return
    kinds = [each.get("kind") for each in wanted]
    found = [line for line in lines if line.get("kind") in kinds]
    for number, (fields, line) in enumerate(zip(wanted, found, strict=False), 1):
        if "ts" not in line or {**line, **fields} != line:
            yield f"expected telemetry event {number} to have `ts` and {fields}, found {line}"
    if len(found) != len(wanted):
        yield f"expected {len(wanted)} telemetry events of those kinds, found {len(found)}"
