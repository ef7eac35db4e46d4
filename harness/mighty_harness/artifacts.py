"""What a case asserts beyond its command: a formatted text, a trace, an object or a component."""

import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import attrs

from mighty_harness import components
from mighty_harness.adapter import Ability, Job, Observation, use
from mighty_harness.cases import (
    Expectation,
    read_entries,
    read_number,
    read_source,
    read_text,
    scratch_copy,
)
from mighty_harness.errors import MalformedError
from mighty_harness.processes import c_compiler, lack_of_c_compiler, run_command, run_forked
from mighty_harness.scenes import read_scene, staged
from mighty_harness.trial import Trial
from mighty_harness.verdict import (
    PASSED,
    Outcome,
    Verdict,
    during,
    failure,
    judge,
    text_difference,
    worst,
)

_SUCCESS = Expectation(runs=False)
_C_EXPORT = re.compile(r"^\s*export\s+c\s+fn\s+(\w+)", re.MULTILINE | re.ASCII)


def judge_formatting(trial: Trial) -> Verdict:
    """The source formats to the canonical text, and that text to itself."""
    canonical = read_text(trial.case.path / "canonical.mty")
    wanted = (read_source(trial.case) if canonical is None else canonical).replace("\r\n", "\n")
    with scratch_copy(trial.case, trial.timeout) as job:
        for step in ("formatting", "formatting again"):
            seen = use(trial.adapter, Ability.FORMAT, job)
            if (verdict := judge(_SUCCESS, seen)) is not PASSED:
                return during(step, verdict)
            found = seen.stdout.replace("\r\n", "\n")
            if found != wanted:
                lines = wanted.split("\n"), found.split("\n")
                return during(step, failure(text_difference("the text", *lines)))
            job.source.write_text(found, encoding="utf-8")
    return PASSED


def judge_trace(trial: Trial, expected: Expectation) -> Verdict:
    listing, scene = trial.case.path / "expected_trace.txt", read_scene(trial.case)
    if not (
        expected.runs and (listing.exists() or scene.summary or scene.replays or scene.diverges)
    ):
        return PASSED
    with scratch_copy(trial.case, trial.timeout, expected.step_budget) as job:
        seen = use(trial.adapter, Ability.TRACE, staged(scene, job))
        if (verdict := judge(_SUCCESS, seen)) is not PASSED:
            return during("recording", verdict)
        if scene.summary and (verdict := _judge_summary(trial, job, scene.summary)) is not PASSED:
            return during("summarising", verdict)
        # A replay is given nothing of the scene, so all that it knows comes from the trace.
        for name in (*scene.replays, *scene.diverges):
            again = use(trial.adapter, Ability.REPLAY, Job(job.source.parent / name, job.timeout))
            outcome = Expectation(runs=True, exit_code=int(name in scene.diverges))
            if (verdict := judge(outcome, attrs.evolve(again, trap=None))) is not PASSED:
                return during(f"replaying {name}", verdict)
    return _judge_events(listing, seen) if listing.exists() else PASSED


def _judge_summary(trial: Trial, job: Job, wanted: Mapping[str, object]) -> Verdict:
    seen = use(trial.adapter, Ability.SUMMARY, job)
    if (verdict := judge(_SUCCESS, seen)) is not PASSED:
        return verdict
    found = json.loads(seen.stdout)
    return PASSED if {**found, **wanted} == found else failure([f"expected {wanted} in {found}"])


def _judge_events(listing: Path, seen: Observation) -> Verdict:
    wanted = [entry.split()[0].partition("{")[0] for entry in read_entries(listing)]
    try:
        events = [json.loads(line)["event"] for line in seen.stdout.split("\n") if line.strip()]
        found = [event if isinstance(event, str) else next(iter(event)) for event in events]
    except (ValueError, LookupError, TypeError, StopIteration):
        return failure(["the trace is not the JSON lines of `replay --dump-json`"], seen)
    # The kit's traces leave out the end of the run, unless they are about it.
    found = [kind for kind in found if kind != "Exit" or "Exit" in wanted]
    spelling = {kind.lower(): kind for kind in found}
    wanted = [spelling.get(kind.lower(), kind) for kind in wanted]
    return PASSED if wanted == found else failure(text_difference("the trace", wanted, found))


def judge_object(trial: Trial) -> Verdict:
    """The object links with the case's C program, which then runs as the case expects."""
    folder = trial.case.path
    status = read_number(folder / "expected_harness_exit.txt")
    stdout = read_text(folder / "expected_harness_stdout.txt")
    has_program = (folder / "harness.c").is_file()
    if not has_program and (status, stdout) != (None, None):
        raise MalformedError("it expects something of a harness.c, and there is none")
    if lack := lack_of_c_compiler():
        return Verdict(Outcome.UNSUPPORTED, lack)
    with scratch_copy(trial.case, trial.timeout) as job:
        built, verdict = _build(trial, Ability.BUILD_OBJECT, job, ".o")
        if verdict is not PASSED:
            return verdict
        if not has_program:
            job.source.with_name("harness.c").write_text(_uses_exports(read_source(trial.case)))
        linked = run_command([*c_compiler(), "harness.c", str(built), "-lm", "-o", "harness"], job)
        if (verdict := judge(_SUCCESS, linked)) is not PASSED or not has_program:
            return during("linking", verdict)
        expected = Expectation(runs=True, exit_code=status or 0, stdout=stdout)
        return during("harness.c", judge(expected, run_command(["./harness"], job)))


def _uses_exports(source: str) -> str:
    """A C program that links only if the object defines every export."""
    names = _C_EXPORT.findall(source)
    uses = [f"extern char {name}[]; void *mty_use_{name} = {name};\n" for name in names]
    return "".join(uses) + "__attribute__((weak)) int main(void) { return 0; }\n"


def judge_component(trial: Trial) -> Verdict:
    wanted = components.read_shape(trial.case.path / "expected_component.txt")
    with scratch_copy(trial.case, trial.timeout) as job:
        built, verdict = _build(trial, Ability.BUILD_COMPONENT, job, ".wasm")
        if verdict is not PASSED:
            return verdict
        # Apart, since wasmtime starts threads, which later forks would not have.
        seen = run_forked(partial(components.print_shape, built), job)
    if seen.fault or seen.exit_code:
        return failure(["what was built is not a valid component"], seen)
    differences = components.differences(wanted, json.loads(seen.stdout), exact=trial.rules.exact)
    return failure(differences) if differences else PASSED


def judge_builds(trial: Trial) -> Verdict:
    """The program builds as an object and as a component. Neither is started."""
    with scratch_copy(trial.case, trial.timeout) as job:
        products = ((Ability.BUILD_OBJECT, ".o"), (Ability.BUILD_COMPONENT, ".wasm"))
        return worst([_build(trial, ability, job, suffix)[1] for ability, suffix in products])


def _build(trial: Trial, ability: Ability, job: Job, suffix: str) -> tuple[Path, Verdict]:
    built = Path("target", job.source.stem + suffix)
    seen: Observation = use(trial.adapter, ability, job)
    if not (seen.exit_code or seen.fault or seen.refusal or (job.source.parent / built).is_file()):
        seen = attrs.evolve(seen, fault=f"it left no {built}")
    return built, during("building", judge(_SUCCESS, seen))
