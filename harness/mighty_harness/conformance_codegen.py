"""`codegen/`, the kit's examples, and with `--engine all` every `run` case: on each engine."""

import re

import attrs

from mighty_harness import agreement, artifacts
from mighty_harness.adapter import Engine, profile_of
from mighty_harness.cases import Expectation, read_source
from mighty_harness.trial import Trial
from mighty_harness.verdict import PASSED, Outcome, Verdict, during, judge, worst

_MUST_NOT_CHECK = re.compile(r"@compile-error\b(.*)")
_HAS_MAIN = re.compile(r"^\s*(?:pub\s+)?fn\s+main\b", re.MULTILINE)
_COMMENT_OR_EFFECT_ROW = re.compile(r"^[ \t]*//.*|!\{[\w ,|]*\}", re.MULTILINE)
# Every way out of a program: a capability, foreign code, or a module not known to be pure.
_WAY_OUT = re.compile(
    r"\b(?:[Ff]s|[Nn]et|[Mm]odel|[Dd]om|http|fetch|extern|unsafe|sandbox)\b"
    r"|\bstd\b(?!\s*\.\s*(?:io|json|log|fmt|time|rand|String|Vec|Map|Set)\b)(?:\.\w+)?"
)


def run_case(trial: Trial) -> Verdict:
    if trial.case.is_example:
        return _sweep(trial)
    expected = trial.expectation()
    if not expected.runs:
        return trial.verdict(expected)
    expects_nothing = not (expected.errors or expected.any_trap or (expected.stdout or "").strip())
    if expects_nothing and not _HAS_MAIN.search(read_source(trial.case)):
        return trial.verdict(attrs.evolve(expected, runs=False))
    if trial.sweeps:
        return agreement.judge_engines(trial, expected)
    engines = profile_of(trial.adapter).engines or (trial.engine,)
    return worst(during(f"on {each.value}", trial.verdict(expected, each)) for each in engines)


def way_out(source: str) -> str | None:
    """The first word by which the program might reach a file, a port or a host."""
    found = _WAY_OUT.search(_COMMENT_OR_EFFECT_ROW.sub(" ", source))
    return found and found[0]


def _sweep(trial: Trial) -> Verdict:
    source = read_source(trial.case)
    if marker := _MUST_NOT_CHECK.search(source):
        codes = tuple(re.findall(r"MT[0-9]{4}", marker[1]))
        rejected = Expectation(runs=False, errors=codes, exit_code=1)
        return judge(rejected, trial.check(), trial.rules) if codes else _any_error(trial)
    checked = judge(Expectation(runs=False), trial.check(), trial.rules)
    if checked is not PASSED or not _HAS_MAIN.search(source):
        return checked
    if trial.is_trusted:
        return agreement.judge_engines(trial)
    # Nothing says that an example leaves this machine alone. It is started only if its text shows
    # no way out, and outside wasm's sandbox only once it has run to its end inside it.
    if word := way_out(source):
        reason = f"with `{word}` it might reach outside its folder"
        return _only_built(trial, reason) if trial.sweeps else _not_run(reason)
    confined = trial.run(Engine.WASM)
    if confined.fault:
        return during("on wasm", judge(Expectation(runs=True), confined))
    if confined.refusal:
        return _only_built(trial, confined.refusal) if trial.sweeps else _not_run(confined.refusal)
    if confined.trap or confined.errors:
        return _not_run(f"it stops on wasm with {confined.trap or confined.errors[0]}")
    if trial.sweeps:
        return agreement.judge_engines(trial)
    # An example has no expected output, so the engines are held to each other's.
    expected = Expectation(runs=True, stdout=confined.stdout, exit_code=confined.exit_code)
    return worst(
        during(f"on {engine.value}, against wasm", trial.verdict(expected, engine))
        for engine in profile_of(trial.adapter).engines
        if engine is not Engine.WASM
    )


def _only_built(trial: Trial, reason: str) -> Verdict:
    built = artifacts.judge_builds(trial)
    if built.outcome is Outcome.FAILED:
        return built
    return _not_run(f"{reason}; {built.message or 'it builds'}")


def _any_error(trial: Trial) -> Verdict:
    seen = trial.check()
    return judge(Expectation(runs=False, errors=seen.errors, exit_code=1), seen)


def _not_run(reason: str) -> Verdict:
    return Verdict(Outcome.UNSUPPORTED, f"it checks, and is not run: {reason}")
