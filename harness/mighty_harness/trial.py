"""One case on one implementation: the steps that the four drivers share."""

import re

import attrs

from mighty_harness.adapter import Adapter, Engine, Observation, profile_of, refused
from mighty_harness.cases import Case, Expectation, read_expectation, read_source, scratch_copy
from mighty_harness.processes import lack_of_c_compiler
from mighty_harness.scenes import inspected, read_scene, staged
from mighty_harness.verdict import USUAL, Rules, Verdict, judge

DEFAULT_STEPS = 1_000_000  # upstream's limit for a case with no step_budget.txt


@attrs.frozen
class Trial:
    case: Case
    adapter: Adapter
    timeout: float
    # For the drivers that use one engine. Any other than the interpreter tests that they agree.
    engine: Engine = Engine.INTERPRETER
    rules: Rules = USUAL
    # Every `run` case is held to the interpreter on every other engine.
    sweeps: bool = False
    # An example is started whatever it may reach.
    is_trusted: bool = False

    def check(self) -> Observation:
        with scratch_copy(self.case, self.timeout) as job:
            return self.adapter.check(job)

    def run(self, engine: Engine, step_budget: int | None = None) -> Observation:
        scene = read_scene(self.case)
        for key in scene.keys_in_use():
            if key not in profile_of(self.adapter).scene_keys:
                return refused(f"the adapter declines the scene's `{key}`")
        if scene.libraries and (lack := lack_of_c_compiler()):
            return refused(lack)
        if scene.executable:
            engine = Engine.NATIVE

        def once() -> Observation:
            with scratch_copy(self.case, self.timeout, step_budget) as job:
                return inspected(scene, job, self.adapter.run(staged(scene, job), engine))

        seen = once()
        if scene.seed is not None and not seen.fault and once().stdout != seen.stdout:
            return attrs.evolve(seen, fault="two runs with one seed printed different things")
        return seen

    def expectation(self) -> Expectation:
        return read_expectation(self.case)

    def verdict(self, expected: Expectation, engine: Engine | None = None) -> Verdict:
        if not expected.runs:
            return judge(expected, self.check(), self.rules)
        engine = engine or self.engine
        seen = self.with_warnings(expected, self.run_within_steps(expected, engine))
        return judge(self.as_seen_on(engine, expected), seen, self.rules)

    def as_seen_on(self, engine: Engine, expected: Expectation) -> Expectation:
        scene = read_scene(self.case)
        ends_itself = not (scene.interrupt_on or scene.closed_stdout)
        is_component = engine is Engine.COMPONENT and not scene.executable
        fails_alike = is_component and expected.exit_code and ends_itself
        return attrs.evolve(expected, exit_code=1) if fails_alike else expected

    def with_warnings(self, expected: Expectation, seen: Observation) -> Observation:
        if expected.warnings and not seen.warnings:
            # The reference's `run` prints no warnings, so an implementation need not.
            checked = self.check()
            seen = attrs.evolve(seen, warnings=checked.warnings, places=checked.places)
        return seen

    def run_within_steps(self, expected: Expectation, engine: Engine) -> Observation:
        if expected.step_budget is None and _counts_on_default_steps(self.case, expected):
            seen = self.run(engine, DEFAULT_STEPS)
            # An implementation with no option for it may have the limit built in.
            if not seen.refusal or engine is not Engine.INTERPRETER:
                return seen
        return self.run(engine, expected.step_budget)


def _counts_on_default_steps(case: Case, expected: Expectation) -> bool:
    """It expects to be stopped in a loop, and sets no limit of its own that could stop it."""
    if "MT5009" not in expected.errors:
        return False
    words = set(re.findall(r"\w+", re.sub(r'//.*|"[^"\n]*"', "", read_source(case))))
    return bool(words & {"loop", "while", "for"}) and not words & {"budget", "sandbox"}
