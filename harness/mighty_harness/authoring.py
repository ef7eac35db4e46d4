"""Writes cases: a new one that passes, or the expectations of one from what it does."""

import contextlib
import re
from pathlib import Path

from mighty_harness.cases import (
    ANY_TRAP,
    SOURCE,
    Case,
    Expectation,
    categories_folder,
    is_run_case,
    read_codes,
    read_entries,
    read_number,
    read_source,
)
from mighty_harness.categories import CATEGORIES
from mighty_harness.errors import MalformedError, UsageError
from mighty_harness.markers import read_markers
from mighty_harness.trial import Trial

_FIRST_SOURCE = """\
// State here the rule that this case pins.
fn main() {{
  log("{name}")
}}
"""


def new_case(kit: Path, category: str, name: str) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise UsageError(f"`{name}` cannot name a case: use a-z, then also 0-9 and _")
    root = categories_folder(kit)
    if not any(root.glob(f"*/*/{SOURCE}")) and root == kit and any(kit.iterdir()):
        raise UsageError(f"{kit} is not a kit; name one with --kit")
    known = sorted({*CATEGORIES, *(path.parts[-3] for path in root.glob(f"*/*/{SOURCE}"))})
    known.remove("examples")
    if category not in known:
        raise UsageError(f"there is no category `{category}`; there are: {', '.join(known)}")
    siblings = [Case(category, path.name, path) for path in (root / category).glob("*")]
    for sibling in siblings:
        if sibling.id == f"{category}/{name}":
            raise UsageError(f"{sibling.path} has that name already")
    numbers = [int(found[0]) for each in siblings if (found := re.match(r"[0-9]+", each.name))]
    folder = root / category / f"{max(numbers, default=0) + 1:02}_{name}"
    folder.mkdir(parents=True)
    (folder / SOURCE).write_text(_FIRST_SOURCE.format(name=name))
    (folder / "command.txt").write_text("run\n")
    (folder / "expected_stdout.txt").write_text(f"{name}\n")
    return folder


def blessing(trial: Trial) -> dict[Path, str | None]:
    """What each expectation file must hold for the case to pass. None: it must go."""
    try:
        return _observed_files(trial)
    except MalformedError as error:
        raise UsageError(f"{trial.case.id} cannot be blessed: {error}") from None


def _observed_files(trial: Trial) -> dict[Path, str | None]:
    case, folder = trial.case, trial.case.path
    if case.is_example:
        raise MalformedError("an example has no expectations")
    runs = is_run_case(case)
    seen = trial.run_within_steps(_limits(case), trial.engine) if runs else trial.check()
    errors = [*seen.errors, *filter(None, [seen.trap]), *seen.causes]
    if seen.fault or seen.refusal or (seen.exit_code and not runs and not errors):
        raise MalformedError(seen.fault or seen.refusal or "it fails without a diagnostic")
    warnings = trial.check().warnings if runs else seen.warnings
    for place in read_markers(read_source(case)):
        if place.code not in (errors if place.severity == "error" else warnings):
            raise MalformedError(f"line {place.line} marks {place.code}, which was not raised")
    files = {
        "expected_diagnostics.txt": "".join(f"{code}\n" for code in sorted(set(errors))) or None,
        "expected_warnings.txt": "".join(f"{code}\n" for code in sorted(set(warnings))) or None,
        "expected_exit_code.txt": f"{seen.exit_code}\n" if seen.exit_code else None,
        "expected_stdout.txt": seen.stdout if runs and not seen.errors else None,
        "expected.txt": None,
    }
    if not read_entries(folder / "command.txt"):
        # Without a command, expected.txt is what makes it a case.
        files["expected.txt"] = f"{ANY_TRAP}\n" if seen.trap else seen.stdout
        files["expected_stdout.txt"] = (seen.stdout or None) if seen.trap else None
    return {folder / name: text for name, text in files.items()}


def _limits(case: Case) -> Expectation:
    """What decides a run's step limit. The codes are about to be replaced, so may be unreadable."""
    errors: tuple[str, ...] = ()
    with contextlib.suppress(MalformedError):
        errors = read_codes(case.path / "expected_diagnostics.txt")
    return Expectation(True, errors, step_budget=read_number(case.path / "step_budget.txt"))


def rewrite(files: dict[Path, str | None]) -> list[str]:
    """Gives a line for each file that changed."""
    changed = []
    for path, text in files.items():
        if text is None and path.exists():
            path.unlink()
            changed.append(f"removed {path}")
        elif text is not None and not (path.exists() and path.read_bytes() == text.encode()):
            path.write_bytes(text.encode())
            changed.append(f"wrote {path}")
    return changed
