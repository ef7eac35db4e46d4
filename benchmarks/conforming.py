"""How fast the harness gets through the corpus."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.figures import Figure, Results, Setting
from benchmarks.timing import MIGHTY, Command, Span, alternate

_CORPUS = Path(__file__).parent.parent / "tests" / "conformance"
# A case of these is more than one command, so a bare process would do less work than the harness.
_BUILDS = {"codegen", "native_abi", "wasm_component"}
_VERBS = {"check": ["check"], "run": ["run", "--backend", "interp"]}


def _sample(cases: list[tuple[Path, str]], count: int) -> list[tuple[Path, str]]:
    return cases[:: -(-len(cases) // count)]


def _seconds_each_alone(cases: list[tuple[Path, str]]) -> float:
    started = time.perf_counter()
    for folder, verb in cases:
        subprocess.run([*MIGHTY, *_VERBS[verb], "input.mty"], cwd=folder, capture_output=True)
    return (time.perf_counter() - started) / len(cases)


def harness(setting: Setting, results: Results) -> None:
    cases = [
        (command.parent, verb)
        for command in sorted(_CORPUS.glob("*/*/command.txt"))
        if (verb := command.read_text().strip()) in _VERBS
        and command.parts[-3] not in _BUILDS
        and not command.with_name("step_budget.txt").exists()
        and not command.with_name("scene.toml").exists()
    ]
    kit = setting.scratch / "kit"
    cases = [
        (shutil.copytree(folder, kit / folder.relative_to(_CORPUS)), verb)
        for folder, verb in _sample(cases, 300 if setting.quick else len(cases))
    ]
    suite = [sys.executable, "-m", "mighty_harness", "run", "--adapter", "mighty", str(kit)]
    commands = {n: Command([*suite, "-j", n], Span.WALL_CLOCK) for n in ("1", "2")}
    one, two = (each.seconds for each in alternate(commands, 1 if setting.quick else 3).values())
    alone = len(cases) * _seconds_each_alone(_sample(cases, 30 if setting.quick else 150))
    for path, peer, ours, theirs, target in (
        (f"The harness on {len(cases):,} cases", "a process for each case", one, alone, 5),
        ("The harness with two workers", "one worker", two, one, 1.6),
    ):
        detail = f"{ours:.1f} s against {theirs:.1f} s"
        results.figures.append(
            Figure(path, peer, theirs / ours, target, detail, higher_is_better=True)
        )
