"""This implementation, as the conformance harness sees it: through its command line."""

import functools
import os
import re
import signal
from collections.abc import Callable
from pathlib import Path

import attrs

from mighty import __version__, cli, warming
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import NO_DEFINITION
from mighty_harness import scenes
from mighty_harness.adapter import Engine, Job, Observation, Profile, refused
from mighty_harness.output import read_text_diagnostics
from mighty_harness.processes import run_command, run_forked

_REPORT = re.compile(r"^\[(MT\d{4})\] (Error|Warning): (.*)", re.MULTILINE)
_MISSING_SYMBOL = re.compile(rf"^build error: {Code.EXTERN_UNRESOLVED}: (.*)", re.MULTILINE)


class MightyAdapter:
    profile = Profile(
        "mighty",
        __version__,
        engines=tuple(Engine),
        ignore_list=Path(__file__).with_name("known_deviations.toml"),
        scene_keys=scenes.KEYS,
    )

    def check(self, job: Job) -> Observation:
        return _command(job, "check", job.source.name)

    def run(self, job: Job, engine: Engine) -> Observation:
        if engine is not Engine.INTERPRETER:
            warming.warm_up_compilers()
        if engine not in (Engine.NATIVE, Engine.COMPONENT):
            return _run(job, f"--backend={engine.value}")
        if job.step_budget is not None or job.seed is not None or "MTY_TRACE" in job.environment:
            return refused("a built program has no step budget, seed or telemetry")
        options = ["--release"] if engine is Engine.NATIVE else ["--target=wasm32-wasi"]
        built = _build(job, *options)
        if built.exit_code or built.fault:
            return built
        if engine is Engine.NATIVE:
            return _understood(run_command([f"target/{job.source.stem}", *job.arguments], job))
        return _confined(functools.partial(_run_component, job), job)

    def build_object(self, job: Job) -> Observation:
        return _build(job, "--emit=obj")

    def build_component(self, job: Job) -> Observation:
        worlds = sorted(job.source.parent.glob("*.wit"))
        return _build(job, "--target=wasm32-wasi", *[f"--wit={each.name}" for each in worlds])

    def format(self, job: Job) -> Observation:
        return _command(attrs.evolve(job, stdin=job.source), "fmt", "--stdin")

    def trace(self, job: Job) -> Observation:
        ran = _run(job, "--backend=interp", "--record=trace")
        if ran.fault or not job.source.with_name("trace").exists():
            return attrs.evolve(ran, fault=ran.fault or "it recorded no trace")
        return _command(job.undisturbed(), "replay", "trace", "--dump-json")

    def summary(self, job: Job) -> Observation:
        return _command(job, "replay", "trace", "--json")

    def replay(self, job: Job) -> Observation:
        return _command(job, "replay", "trace", "--byte-identical", f"--program={job.source.name}")


def _confined(main: Callable[[], object], job: Job) -> Observation:
    """WebAssembly reaches no file outside the case's own folder."""

    def start() -> None:
        os.environ["MTY_WASM_ROOT"] = str(job.source.parent)
        main()

    warming.warm_up()
    return _understood(run_forked(start, job))


def _run_component(job: Job) -> None:
    from mighty.codegen import wasm_run

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python hears no signal while wasm runs
    component = Path(f"target/{job.source.stem}.wasm").read_bytes()
    os._exit(wasm_run.run_component(component, job.arguments))


def _run(job: Job, *options: str) -> Observation:
    settings = {"--step-budget": job.step_budget, "--seed": job.seed}
    given = [f"{name}={value}" for name, value in settings.items() if value is not None]
    return _command(job, "run", job.source.name, *options, *given, "--", *job.arguments)


def _build(job: Job, *options: str) -> Observation:
    warming.warm_up_compilers()
    return _command(job.undisturbed(), "build", job.source.name, "--out-dir=target", *options)


def _command(job: Job, *arguments: str) -> Observation:
    seen = _confined(functools.partial(cli.exit_with, arguments), job)
    if seen.exit_code == cli.INTERNAL_ERROR and "internal error: " in seen.stderr:
        return attrs.evolve(seen, fault="an internal error")
    return seen


def _understood(seen: Observation) -> Observation:
    reports = _REPORT.findall(seen.stderr)
    refusals = [
        message
        for code, _, message in reports
        if code == str(Code.UNSUPPORTED_BY_BACKEND) or message.endswith(NO_DEFINITION)
    ]
    refusals += _MISSING_SYMBOL.findall(seen.stderr)
    return attrs.evolve(read_text_diagnostics(seen), refusal=next(iter(refusals), None))
