"""Trace files: writing one during a run, reading one, and running again from one.

A trace is the bytes `MTYTRACE` and one JSON object, as the reference's is. Its `rerun` member is
ours, and holds what a replay needs beyond the events.
"""

import io
import itertools
import json
import threading
import time
from collections import UserString, deque
from collections.abc import Callable, Sequence
from pathlib import Path
from types import NoneType
from typing import Any, TextIO, TypeVar

import attrs

from mighty.diagnostics.report import InputError
from mighty.runtime.agents import Agent
from mighty.runtime.host import from_str, to_str
from mighty.runtime.journal import Journal
from mighty.runtime.trace_shapes import Shape, is_count, is_reading, is_sample, is_str

T = TypeVar("T")
Event = dict[str, dict[str, Any]]

MAGIC = "MTYTRACE"
VERSION = 2
_MAX_PAYLOAD_DEPTH = 64


@attrs.frozen
class Rerun:
    arguments: list[str]
    seed: int | None
    step_budget: int | None
    sample_count: int
    # By their numbers; only those that had news, which is under the name of its subject.
    samples: dict[str, dict[str, Any]]
    output: str
    status: int | None


@attrs.frozen
class Trace:
    version: int
    created_at_ms: int
    runtime_seed: int
    worker_count: int
    events: list[Event]
    rerun: Rerun | None


def read(path: Path) -> Trace:
    data = path.read_bytes()
    if not data.startswith(MAGIC.encode()):
        raise InputError(f"{path} is not a trace: it does not start with {MAGIC}")
    try:
        document = json.loads(data[len(MAGIC) :])
        if (version := _member(document, "version", is_count)) > VERSION:
            raise InputError(f"{path} has version {version}, and the newest known is {VERSION}")
        numbers = ("created_at_ms", "runtime_seed", "worker_count")
        created, seed, workers = (_member(document, name, _is_a(int)) for name in numbers)
        rerun = _rerun(document["rerun"]) if "rerun" in document else None
        events = _member(document, "events", _is_a(list))
        for number, event in enumerate(events):
            _check_event(number, event, has_values=rerun is not None)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or was cut short: {str(error)[:200]}") from None
    return Trace(version, created, seed, workers, events, rerun)


def _is_a(*kinds: type) -> Shape:
    return lambda value: type(value) in kinds


def _member(holder: Any, name: str, fits: Shape) -> Any:
    if type(holder) is not dict or name not in holder:
        raise ValueError(f"`{name}` is missing")
    if not fits(holder[name]):
        raise ValueError(f"`{name}` has the wrong type or range")
    return holder[name]


def _rerun(members: Any) -> Rerun:
    def are_arguments(value: Any) -> bool:
        is_text = type(value) is list and all(map(_is_a(str), value))
        return is_text and is_str(to_str("".join(value)))

    maybe_number = _is_a(int, NoneType)
    rerun = Rerun(
        _member(members, "arguments", are_arguments),
        _member(members, "seed", maybe_number),
        _member(members, "step_budget", maybe_number),
        _member(members, "sample_count", is_count),
        _member(members, "samples", _is_a(dict)),
        _member(members, "output", is_str),
        _member(members, "status", maybe_number),
    )
    for number, news in rerun.samples.items():
        if type(news) is not dict or not all(itertools.starmap(is_sample, news.items())):
            raise ValueError(f"sample {number} has the wrong type or range")
    return rerun


def _check_event(number: int, event: Any, *, has_values: bool) -> None:
    if type(event) is not dict or [*map(type, event.values())] != [dict]:
        raise ValueError(f"event {number} is not one kind with its fields")
    ((kind, fields),) = event.items()
    if not kind.isprintable():
        raise ValueError(f"the kind of event {number} is no name")
    if has_values and kind.endswith("Read"):
        if "value" not in fields or not is_reading(kind, fields.get("source"), fields["value"]):
            raise ValueError(f"event {number} has no value of the type that its source gives")


def _plain(value: Any, depth: int = 0) -> Any:
    """A message's arguments, as JSON can hold them."""
    if isinstance(value, str | UserString):
        return from_str(str(value))
    if isinstance(value, float):
        return repr(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Agent):
        return {"agent": value.number}
    if isinstance(value, list | tuple | deque | bytearray | dict) and depth < _MAX_PAYLOAD_DEPTH:
        parts = value.items() if isinstance(value, dict) else value
        return [_plain(part, depth + 1) for part in parts]
    return "..."


def _event(kind: str, fields: dict[str, Any]) -> Event:
    return {
        kind: {**fields, "payload": _plain(fields["payload"])} if "payload" in fields else fields
    }


class Recorder(Journal):
    is_kept = True

    def __init__(
        self, path: Path, arguments: Sequence[str], seed: int | None, step_budget: int | None
    ) -> None:
        self._settings = (list(arguments), seed, step_budget)
        self._samples: dict[str, Any] = {}
        self._sample_count = 0
        self._output = io.StringIO()
        self._separator = ""
        self._lock = threading.Lock()  # a signal closes the trace from another thread
        if path.suffix == ".mty":
            raise InputError(f"{path} is named like a program, so no trace is written over it")
        self._file = path.open("w", encoding="ascii")
        created = 0 if seed is not None else time.time_ns() // 1_000_000
        self._file.write(
            f'{MAGIC}{{"version":{VERSION},"created_at_ms":{created},'
            f'"runtime_seed":{seed or 0},"worker_count":1,"events":['
        )

    def event(self, kind: str, fields: dict[str, Any]) -> None:
        with self._lock:
            if not self._file.closed:
                self._file.write(f"{self._separator}\n{json.dumps(_event(kind, fields))}")
                self._separator = ","

    def take_in(self, kind: str, fields: dict[str, Any], read: Callable[[], T]) -> T:
        value = read()
        self.event(kind, {**fields, "value": value})
        return value

    def sample(self, subject: str, read: Callable[[], T | None]) -> T | None:
        self._sample_count += 1
        if (news := read()) is not None:
            self._samples[str(self._sample_count)] = {subject: news}
        return news

    def output(self, stream: TextIO) -> Callable[[str], object]:
        return lambda text: (self._output.write(text), stream.write(text))

    def close(self, status: int | None) -> None:
        with self._lock:
            if not self._file.closed:
                samples, output = self._samples.copy(), self._output.getvalue()
                rerun = Rerun(*self._settings, self._sample_count, samples, output, status)
                self._file.write(
                    f'\n],"rerun":{json.dumps(attrs.asdict(rerun, recurse=False))}}}\n'
                )
                self._file.close()


class DivergedError(Exception):
    """The first difference between a replay and its trace."""


class CaughtUpError(Exception):
    """A replay has reached the point at which the recorded run was cut short."""


class Replayer(Journal):
    is_kept = is_replaying = True

    def __init__(self, events: list[Event], rerun: Rerun) -> None:
        self._events = events
        self._rerun = rerun
        self._index = self._sample_count = 0
        self._output = io.StringIO()

    def _matching(self, kind: str, fields: dict[str, Any]) -> dict[str, Any]:
        seen = _event(kind, fields)
        recorded = self._events[self._index] if self._index < len(self._events) else None
        if recorded is None and self._rerun.status is None:
            raise CaughtUpError
        if recorded is None or _compared(recorded) != _compared(seen):
            raise _difference(f"event {self._index}", recorded, seen)
        self._index += 1
        self._stop_if_caught_up()
        return recorded[kind]

    def event(self, kind: str, fields: dict[str, Any]) -> None:
        self._matching(kind, fields)

    def take_in(self, kind: str, fields: dict[str, Any], read: Callable[[], T]) -> T:
        value: T = self._matching(kind, fields)["value"]
        return value

    def sample(self, subject: str, read: Callable[[], T | None]) -> T | None:
        self._sample_count += 1
        if self._sample_count > self._rerun.sample_count:
            if self._rerun.status is None:
                raise CaughtUpError
            self._require_all_events()
            raise DivergedError(
                "the replay goes on after the point at which the recorded run ended"
            )
        # A changed program may ask about something else. Its events will show if that matters.
        recorded: dict[str, T] = self._rerun.samples.get(str(self._sample_count), {})
        return recorded.get(subject)

    def output(self, stream: TextIO) -> Callable[[str], object]:
        self._stop_if_caught_up()
        return self._write

    def _write(self, text: str) -> None:
        self._output.write(text)
        self._stop_if_caught_up()

    def _stop_if_caught_up(self) -> None:
        """What was cut short may have been a loop that never ends."""
        if self._rerun.status is None and self._index == len(self._events):
            if self._output.tell() >= len(self._rerun.output):
                raise CaughtUpError

    def _require_all_events(self) -> None:
        if self._index < len(self._events):
            raise _difference(f"event {self._index}", self._events[self._index], None)

    def compare_ending(self, status: int | None) -> None:
        self._require_all_events()
        recorded, seen = self._rerun.output, self._output.getvalue()
        if self._rerun.status is None:
            recorded, seen = recorded[: len(seen)], seen[: len(recorded)]
        lines = (from_str(text).splitlines(keepends=True) for text in (recorded, seen))
        for number, (old, new) in enumerate(itertools.zip_longest(*lines), 1):
            if old != new:
                raise _difference(f"line {number} of the output", old, new)
        if self._rerun.status not in (None, status):
            raise _difference("the exit code", self._rerun.status, status)


def _compared(event: Event) -> Event:
    """A value is given to the replay and not made by it, and a turn's length is its own."""
    return {
        kind: {name: each for name, each in fields.items() if name not in ("value", "elapsed_us")}
        for kind, fields in event.items()
    }


def _difference(where: str, recorded: Any, seen: Any) -> DivergedError:
    old, new = ("nothing" if each is None else json.dumps(each) for each in (recorded, seen))
    return DivergedError(f"{where} differs\n  recorded: {old}\n  replayed: {new}")
