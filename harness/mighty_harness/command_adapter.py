"""An implementation known by its command line: `--impl COMMAND`, or a TOML adapter file."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import deep_iterable, deep_mapping, in_, instance_of, matches_re, optional

from mighty_harness import output, scenes
from mighty_harness.adapter import Ability, AdapterError, Engine, Job, Observation, Profile, refused
from mighty_harness.processes import run_command
from mighty_harness.toml_files import read_toml

_ENGINES = {"run" if each is Engine.INTERPRETER else each.value: each for each in Engine}
_DEFAULTS = {"check": "{command} check {file}", "run": "{command} run {file}"}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# How Python, Rust, Go and Java say that they have crashed.
_CRASH = re.compile(
    r"^(?:Traceback \(most recent call last\)|thread '.*' .*panicked at|goroutine \d+ \["
    r"|Exception in thread \")",
    re.MULTILINE,
)

_TEXT = instance_of(str)
_TEXTS = deep_iterable(_TEXT, instance_of(list))
_CODE = matches_re(r"MT\d{4}")


@attrs.frozen(kw_only=True)
class Description:
    """The keys of an adapter file."""

    command: str = attrs.field(validator=_TEXT)
    name: str = attrs.field(default="", validator=_TEXT)
    version: str = attrs.field(default="unknown", validator=_TEXT)
    diagnostics: str = attrs.field(default="text", validator=in_(("text", "json")))
    step_budget: str = attrs.field(default="", validator=_TEXT)
    seed: str = attrs.field(default="", validator=_TEXT)
    declines: list[str] = attrs.field(
        factory=list, validator=deep_iterable(in_(scenes.KEYS), instance_of(list))
    )
    refusal: str = attrs.field(default=r"\bMT8007\b", validator=_TEXT)
    ignore_list: str = attrs.field(default="", validator=_TEXT)
    categories: list[str] | None = attrs.field(default=None, validator=optional(_TEXTS))
    deviations: list[str] = attrs.field(factory=list, validator=_TEXTS)
    commands: Mapping[str, str | list[str]] = attrs.field(
        factory=dict,
        validator=deep_mapping(
            in_(("check", *_ENGINES, *(ability.value for ability in Ability))),
            instance_of((str, list)),
            instance_of(dict),
        ),
    )
    codes: Mapping[str, str] = attrs.field(
        factory=dict, validator=deep_mapping(_CODE, _CODE, instance_of(dict))
    )


class CommandAdapter:
    def __init__(self, description: Description, folder: Path, start: Path | None = None) -> None:
        """Relative paths start at `folder`; those in the command at `start`, if that is given."""
        self._description = description
        self._command = _anchored(_words(description.command), start or folder)
        if not shutil.which(self._command[0]):
            raise AdapterError(f"`{self._command[0]}` was not found, or is not executable")
        self._steps = {
            name: [_words(line) for line in ([lines] if isinstance(lines, str) else lines)]
            for name, lines in {**_DEFAULTS, **description.commands}.items()
        }
        self._budget = _words(description.step_budget) if description.step_budget else []
        self._seed = _words(description.seed) if description.seed else []
        self._folder = str(folder.absolute())
        try:
            self._refusal = re.compile(description.refusal or "(?!)")
        except re.error as error:
            raise AdapterError(f"`refusal` is not a regular expression: {error}") from None
        self.profile = Profile(
            description.name or description.command,
            description.version,
            tuple(engine for name, engine in _ENGINES.items() if self._steps.get(name)),
            None if description.categories is None else tuple(description.categories),
            tuple(description.deviations),
            folder / description.ignore_list if description.ignore_list else None,
            tuple(key for key in scenes.KEYS if key not in description.declines),
        )

    def check(self, job: Job) -> Observation:
        return self._perform("check", job)

    def run(self, job: Job, engine: Engine) -> Observation:
        return self._perform("run" if engine is Engine.INTERPRETER else engine.value, job)

    def format(self, job: Job) -> Observation:
        return self._perform("format", attrs.evolve(job, stdin=job.source))

    def trace(self, job: Job) -> Observation:
        # A program that traps still leaves a trace.
        return self._perform("trace", job, keep_going=True)

    def summary(self, job: Job) -> Observation:
        return self._perform("summary", job)

    def replay(self, job: Job) -> Observation:
        return self._perform("replay", job)

    def build_object(self, job: Job) -> Observation:
        return self._perform("build_object", job)

    def build_component(self, job: Job) -> Observation:
        return self._perform("build_component", job)

    def _perform(self, name: str, job: Job, *, keep_going: bool = False) -> Observation:
        if not self._steps.get(name):
            return refused(f"the adapter has no `{name}` command")
        budgeted = job.step_budget is not None
        if budgeted and not self._budget:
            return refused("the adapter has no `step_budget` option")
        if job.seed is not None and not self._seed:
            return refused("the adapter has no `seed` option")
        first, *rest = self._steps[name]
        if job.arguments and not any("{arguments}" in words for words in self._steps[name]):
            return refused(f"the adapter's `{name}` command has no {{arguments}}")
        options = [*self._budget * budgeted, *self._seed * (job.seed is not None)]
        at = first.index("--") if "--" in first else len(first)
        steps = [[*first[:at], *options, *first[at:]], *rest]
        running = steps[0 if keep_going else -1]
        for words in steps:
            seen = run_command(
                self._filled(words, job), job if words is running else job.undisturbed()
            )
            if seen.fault or (seen.exit_code and not keep_going):
                break
        return self._understood(seen, job.source.name, checked=name == "check")

    def _filled(self, words: list[str], job: Job) -> list[str]:
        values = {
            "file": job.source.name,
            "stem": job.source.stem,
            "steps": str(job.step_budget),
            "seed": str(job.seed),
            "here": self._folder,
        }
        filled = []
        for word in words:
            if word == "{command}":
                filled += self._command
            elif word == "{arguments}":
                filled += job.arguments
            else:
                filled.append(_PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word))
        return filled

    def _understood(self, seen: Observation, source: str, *, checked: bool) -> Observation:
        if _CRASH.search(seen.stderr):
            return attrs.evolve(seen, fault=seen.fault or "the implementation crashed")
        if checked and self._description.diagnostics == "json":
            seen = output.read_json_diagnostics(seen, source)
        else:
            seen = output.read_any_diagnostics(seen, source, ran=not checked)
        codes = self._description.codes
        refusals = filter(self._refusal.search, seen.stderr.splitlines() if seen.exit_code else [])
        return attrs.evolve(
            seen,
            errors=tuple(codes.get(code, code) for code in seen.errors),
            warnings=tuple(codes.get(code, code) for code in seen.warnings),
            trap=seen.trap and codes.get(seen.trap, seen.trap),
            places=tuple(attrs.evolve(p, code=codes.get(p.code, p.code)) for p in seen.places),
            refusal=next(refusals, None),
        )


def read_description(path: Path, **overrides: Any) -> Description:
    fields = {**read_toml(path), **overrides}
    known = attrs.fields_dict(Description)
    if unknown := sorted(set(fields) - set(known)):
        raise AdapterError(f"{path}: unknown key `{unknown[0]}`; there are: {', '.join(known)}")
    if "command" not in fields:
        raise AdapterError(f"{path}: `command` is missing")
    try:
        return Description(**fields)
    except (TypeError, ValueError) as error:
        raise AdapterError(f"{path}: {error.args[0]}") from None


def _words(line: object) -> list[str]:
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError as error:
        raise AdapterError(f"`{line}` is not a command: {error}") from None
    if not words:
        raise AdapterError(f"`{line}` is not a command")
    return words


def _anchored(words: list[str], folder: Path) -> list[str]:
    """Cases run in a scratch folder, from which a relative path would lead nowhere."""

    def is_path(word: str, before: str) -> bool:
        if "/" in word:
            return os.path.exists(folder / word)
        return before not in ("", "-m") and os.path.isfile(folder / word)

    program, *rest = (
        os.path.abspath(folder / word) if is_path(word, before) else word
        for word, before in zip(words, ["", *words], strict=False)
    )
    found = shutil.which(program)
    return [os.path.abspath(found) if found else program, *rest]
