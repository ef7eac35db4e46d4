"""Finds the cases of a kit and reads what each expects."""

import contextlib
import difflib
import functools
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import attrs

from mighty_harness.adapter import Job, Place
from mighty_harness.errors import MalformedError, UsageError
from mighty_harness.markers import read_markers

SOURCE = "input.mty"
EXAMPLES = "examples"
CORPUS = Path("tests", "conformance")
ANY_TRAP = "__TRAP__"

_NUMBER = re.compile(r"^\d+_(?=.)")
_COMMENT = re.compile(r"(?:#|//).*")
_CODES = re.compile(r"(?:(?:MT|SD)[0-9]{4}\b[\s,]*)+", re.IGNORECASE)
_EXPECTATIONS = "diagnostics warnings stdout exit_code trace component harness_exit harness_stdout"
_FILES = [
    "step_budget.txt",
    "scene.toml",
    *(f"expected_{name}.txt" for name in _EXPECTATIONS.split()),
]


class KitError(UsageError):
    pass


@attrs.frozen
class Case:
    category: str
    name: str
    # A case's folder; or one file, for a program of the kit's `examples`.
    path: Path
    id: str = attrs.field()

    @id.default
    def _without_number(self) -> str:
        return f"{self.category}/{_NUMBER.sub('', self.name)}"

    @property
    def is_example(self) -> bool:
        return not self.path.is_dir()

    @property
    def source(self) -> Path:
        return self.path if self.is_example else self.path / SOURCE


@attrs.frozen
class Expectation:
    runs: bool
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    stdout: str | None = None
    exit_code: int | None = None
    any_trap: bool = False
    step_budget: int | None = None
    places: tuple[Place, ...] = ()


def categories_folder(kit: Path) -> Path:
    """`kit` is the folder above `tests/conformance`, or any folder of categories."""
    return kit / CORPUS if (kit / CORPUS).is_dir() else kit


def find_cases(kit: Path) -> list[Case]:
    if not kit.is_dir():
        raise KitError(f"{kit} is not a folder")
    folders = [case for each in _folders(categories_folder(kit)) for case in _folders(each)]
    if not any((folder / SOURCE).is_file() for folder in folders):
        raise KitError(f"{kit} holds no case: nothing in it is a CATEGORY/CASE/{SOURCE}")
    cases = [Case(folder.parent.name, folder.name, folder) for folder in folders]
    programs = sorted((kit / EXAMPLES).glob("[!.]*.mty"))
    cases += [Case(EXAMPLES, program.stem, program) for program in programs]
    # Cases that differ in nothing but their number have to keep it.
    uses = Counter(case.id for case in cases)
    return [
        case if uses[case.id] == 1 else attrs.evolve(case, id=f"{case.category}/{case.name}")
        for case in cases
    ]


def _folders(parent: Path) -> list[Path]:
    return sorted(each for each in parent.iterdir() if each.is_dir() and each.name[0] not in "._")


def is_run_case(case: Case) -> bool:
    if not case.source.is_file():
        raise MalformedError(f"there is no {SOURCE}")
    command = read_entries(case.path / "command.txt")
    if not command and (case.path / "expected.txt").exists():
        return True
    words = [word for word in " ".join(command).lower().split() if word != "mty"]
    if words[:1] not in (["check"], ["run"]):
        raise MalformedError(
            "a case needs a command.txt that says `check` or `run`, or an expected.txt"
        )
    return words[0] == "run"


def read_expectation(case: Case) -> Expectation:
    folder, runs = case.path, is_run_case(case)
    for name in os.listdir(folder):
        if (meant := _misspelling_of(name)) and not (folder / meant).exists():
            raise MalformedError(f"{name} would be ignored; it looks like {meant}")
    read_ruling(case)
    if not runs and (folder / "scene.toml").exists():
        raise MalformedError("scene.toml would be ignored, since the case is not run")
    plain, stdout = read_text(folder / "expected.txt"), read_text(folder / "expected_stdout.txt")
    any_trap = [entry.upper() for entry in read_entries(folder / "expected.txt")] == [ANY_TRAP]
    expected = Expectation(
        runs=runs,
        errors=read_codes(folder / "expected_diagnostics.txt"),
        warnings=read_codes(folder / "expected_warnings.txt"),
        stdout=plain if stdout is None and not any_trap else stdout,
        exit_code=read_number(folder / "expected_exit_code.txt"),
        any_trap=any_trap,
        step_budget=read_number(folder / "step_budget.txt"),
        places=read_markers(read_source(case)),
    )
    for place in expected.places:
        if place.code not in (expected.errors if place.severity == "error" else expected.warnings):
            raise MalformedError(
                f"line {place.line} marks the {place.severity} {place.code}, "
                "which the case's files do not expect"
            )
    return expected


@functools.cache
def _misspelling_of(name: str) -> str | None:
    return next(iter(difflib.get_close_matches(name.lower(), _FILES, 1, 0.9)), None)


def read_ruling(case: Case) -> str | None:
    """Why the case expects what the spec alone does not settle, if it does."""
    text = None if case.is_example else read_text(case.path / "ruling.txt")
    if text is not None and not text.strip():
        raise MalformedError("ruling.txt must say which ruling the case rests on")
    return text and " ".join(text.split())


def read_source(case: Case) -> str:
    """A source need not be valid text: refusing it may be what the case is about."""
    try:
        return case.source.read_bytes().decode(errors="replace")
    except OSError as error:
        raise MalformedError(f"{case.source.name} cannot be read: {error.strerror}") from None


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig") if os.path.lexists(path) else None
    except (OSError, UnicodeDecodeError) as error:
        raise MalformedError(f"{path.name} cannot be read as UTF-8 text: {error}") from None


def read_entries(path: Path) -> list[str]:
    lines = (_COMMENT.sub("", line).strip() for line in (read_text(path) or "").splitlines())
    return [line for line in lines if line]


def read_number(path: Path) -> int | None:
    entries = read_entries(path)
    if entries and not re.fullmatch(r"[0-9]{1,20}", " ".join(entries)):
        raise MalformedError(f"{path.name} must hold one whole number")
    return int(entries[0]) if entries else None


def read_codes(path: Path) -> tuple[str, ...]:
    """Each line starts with codes, which a message may follow."""
    codes = []
    for entry in read_entries(path):
        if not (leading := _CODES.match(entry)):
            raise MalformedError(f"{path.name} has `{entry}` where a code such as MT2001 belongs")
        codes += [f"MT{number}" for number in re.findall(r"[0-9]{4}", leading[0])]
    return tuple(codes)


@contextlib.contextmanager
def scratch_copy(case: Case, timeout: float, step_budget: int | None = None) -> Iterator[Job]:
    """Whatever a program or its compiler writes lands in a copy, and never in the kit."""
    root = case.source.parent
    with tempfile.TemporaryDirectory(prefix="mty-case-", ignore_cleanup_errors=True) as scratch:
        for original in [case.path] if case.is_example else root.rglob("*"):
            if original.is_file():
                copy = scratch / original.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(original, copy)
        yield Job(Path(scratch, case.source.name), timeout, step_budget)
