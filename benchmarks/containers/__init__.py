"""The library's containers, operation by operation, at a usual size and at ten times that."""

import statistics
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.figures import Figure, Results, Setting
from benchmarks.running import RUSTC
from benchmarks.timing import MIGHTY, BenchmarkError, Command, Words, run

_PROGRAM = Path(__file__).with_name("operations.mty")
_TENFOLD = 10
# Outgrowing a cache slows the peer too. Quadratic work would grow ten times as fast as the peer's.
_GROWTH_TARGET = 3.0

_Times = dict[str, float]  # by operation


def _medians(programs: list[Words], size: int, rounds: int) -> list[_Times]:
    """Each line of a program's output is an operation, its checksum and its CPU time."""
    samples: list[dict[str, list[int]]] = [defaultdict(list) for _ in programs]
    checksums: dict[str, str] = {}
    for _ in range(rounds):
        for words, times in zip(programs, samples, strict=True):
            for line in run(Command([*words, str(size)])).output.decode().splitlines():
                name, checksum, microseconds = line.split()
                if checksums.setdefault(name, checksum) != checksum:
                    raise BenchmarkError(f"{name} of size {size}: {checksums[name]} and {checksum}")
                times[name].append(max(int(microseconds), 1))
    return [{name: statistics.median(each) for name, each in times.items()} for times in samples]


def containers(setting: Setting, results: Results) -> None:
    twin = setting.scratch / "operations-rust"
    run(Command([*RUSTC, "-o", twin, _PROGRAM.with_suffix(".rs")]))
    run(Command([*MIGHTY, "build", "--release", "--out-dir", setting.scratch, _PROGRAM]))
    native = [[setting.scratch / _PROGRAM.stem], [twin]]
    interpreted = [
        [*MIGHTY, "run", "--backend", "interp", _PROGRAM, "--"],
        [sys.executable, _PROGRAM.with_suffix(".py")],
    ]
    for path, peer, programs, size, targets in (
        ("Compiled containers", "`rustc -O`", native, 100_000, (1.0, 1.5)),
        ("Interpreted containers", "CPython", interpreted, 20_000, (1.8, 3.0)),
    ):
        (usual, peer_usual), (large, peer_large) = (
            _medians([*programs], each, setting.rounds) for each in (size, size * _TENFOLD)
        )
        ratios = {name: large[name] / peer_large[name] for name in peer_large}
        growth = {name: large[name] / usual[name] for name in large}
        excess = {
            name: growth[name]
            / (peer_large[name] / peer_usual[name] if name in ratios else _TENFOLD)
            for name in large
        }
        print(f"{path}: ms, ratio at {size:,} and at ten times that, growth", file=sys.stderr)
        for name in large:
            against = [usual[name] / peer_usual[name], ratios[name]] if name in ratios else []
            cells = "".join(f"{ratio:7.2f}x" for ratio in against)
            row = f"  {name:20}{large[name] / 1e3:8.1f}{cells:16}{growth[name]:7.1f}x"
            print(row, file=sys.stderr)
        worst, steepest = (max(each, key=each.__getitem__) for each in (ratios, excess))
        mean = statistics.geometric_mean(ratios.values())
        results.figures += (
            Figure(f"{path}, geometric mean", peer, mean, targets[0], f"{len(ratios)} operations"),
            Figure(f"{path}, worst operation", peer, ratios[worst], targets[1], f"`{worst}`"),
            Figure(
                f"{path}, worst growth at ten times the size",
                "the peer's growth",
                excess[steepest],
                _GROWTH_TARGET,
                f"`{steepest}`",
            ),
        )
