"""Holds each engine that compiles to what the interpreter does with the same program."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from mighty_harness.adapter import Engine, Observation, profile_of
from mighty_harness.cases import Expectation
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

# After a trap's message and position, an engine may go on to list the calls that led there.
_UP_TO_A_TRAPS_POSITION = re.compile(r".*^trap MT\d{4}:.*?^ +at [^\n]*\n", re.MULTILINE | re.DOTALL)


def judge_engines(trial: Trial, expected: Expectation | None = None) -> Verdict:
    """An example has no `expected`. The interpreter starts only if another engine has."""

    @functools.cache
    def run(engine: Engine) -> Observation:
        return trial.run_within_steps(expected, engine) if expected else trial.run(engine)

    verdicts = {
        engine: _judge_engine(trial, expected, engine, run)
        for engine in profile_of(trial.adapter).engines
        if engine is not Engine.INTERPRETER
    }
    if not verdicts:
        return Verdict(Outcome.UNSUPPORTED, "the implementation has only one engine")
    alike: dict[Verdict, list[str]] = defaultdict(list)
    for engine, verdict in verdicts.items():
        alike[verdict].append(engine.value)
    return worst(during(f"on {', '.join(names)}", verdict) for verdict, names in alike.items())


def _judge_engine(
    trial: Trial, expected: Expectation | None, engine: Engine, run: Callable[[Engine], Observation]
) -> Verdict:
    seen = run(engine)
    if seen.fault:
        return failure([seen.fault], seen)
    if seen.refusal and not (expected and set(expected.errors) & set(seen.errors)):
        return Verdict(Outcome.UNSUPPORTED, seen.refusal)
    if expected:
        wanted, told = trial.as_seen_on(engine, expected), trial.with_warnings(expected, seen)
        if (verdict := judge(wanted, told, trial.rules)) is not PASSED:
            return verdict
    interpreted = run(Engine.INTERPRETER)
    if interpreted.fault:
        return during("the interpreter", failure([interpreted.fault], interpreted))
    if seen.refusal or interpreted.refusal:
        # What the case expects is then all that there is to go by.
        return PASSED if expected else Verdict(Outcome.UNSUPPORTED, "the interpreter refuses it")
    ending = Expectation(runs=True, exit_code=interpreted.exit_code)
    status = trial.as_seen_on(engine, ending).exit_code
    differences = list(_differences(interpreted, seen, status))
    return failure(["it differs from the interpreter", *differences]) if differences else PASSED


def _differences(wanted: Observation, seen: Observation, status: int | None) -> Iterator[str]:
    if seen.exit_code != status:
        yield f"expected exit code {status}, found {seen.exit_code}"
    yield from text_difference("stdout", wanted.stdout.split("\n"), seen.stdout.split("\n"))
    yield from text_difference("stderr", _own_errors(wanted), _own_errors(seen))


def _own_errors(seen: Observation) -> list[str]:
    if seen.errors:
        return list(seen.errors)
    trapped = _UP_TO_A_TRAPS_POSITION.match(seen.stderr)
    return (trapped[0] if trapped else seen.stderr).split("\n")
