"""The other commands, on an input of the usual size and on one ten times as large."""

from collections.abc import Callable
from pathlib import Path

from benchmarks import editing, programs
from benchmarks.figures import Results, Setting, Spread
from benchmarks.running import RUSTC
from benchmarks.timing import MIGHTY, Command, alternate, run

_Pair = tuple[Command, Command]  # ours and the peer's
_MANIFEST = '[package]\nname = "timed"\nversion = "0.1.0"\nedition = "2026"\n'
_CLOCK_READER = """\
protocol Ticking { Tick() -> Bool }
agent Ticker: Ticking { on Tick() -> { std.time.now() < 0s } }
fn main() {
  let ticker = spawn Ticker()
  for _ in 0..# { if ticker?Tick() { log("the clock ran backwards") } }
}
"""


def _written(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def _twins(folder: Path, lines: int) -> tuple[Path, Path]:
    ours = _written(folder / "long.mty", programs.in_mighty(lines))
    return ours, _written(folder / "long.rs", programs.in_rust(lines))


def _format(folder: Path, lines: int) -> _Pair:
    ours, theirs = folder / "long.mty", folder / "long.rs"
    return (
        Command([*MIGHTY, "fmt", ours], before=lambda: _twins(folder, lines)),
        Command(["rustfmt", "--edition=2021", theirs]),
    )


def _build(folder: Path, lines: int) -> _Pair:
    ours, theirs = _twins(folder, lines)
    return (
        Command([*MIGHTY, "build", "--out-dir", folder, ours]),
        Command(["rustc", "--edition=2021", "--out-dir", folder, theirs]),
    )


def _release(folder: Path, lines: int) -> _Pair:
    ours, theirs = _twins(folder, lines)
    return (
        Command([*MIGHTY, "build", "--release", "--out-dir", folder, ours]),
        Command([*RUSTC, "--out-dir", folder, theirs]),
    )


def _locals(folder: Path, count: int) -> _Pair:
    lets = "".join(f"  let x{n + 1} = (x{n} * 3 + {n}) % 1009;\n" for n in range(count))
    rust = f'let x0 = std::env::args().count();\n{lets}  println!("{{}}", x{count})'
    ours = f"let x0 = std.env.args().len();\n{lets}  log(x{count})"
    return (
        Command([*MIGHTY, "run", _written(folder / "wide.mty", f"fn main() {{ {ours} }}")]),
        Command(
            ["rustc", "--out-dir", folder, _written(folder / "wide.rs", f"fn main() {{ {rust} }}")]
        ),
    )


def _test(folder: Path, count: int) -> _Pair:
    """One test for each unit of the long program, in files of ten."""
    lines = count * programs.LINES_EACH
    tests = [f"fn test_{n}() {{ assert!(total{n}({n}) >= 0); }}\n" for n in range(count)]
    _written(folder / "mighty.toml", _MANIFEST)
    _written(folder / "src" / "main.mty", programs.in_mighty(lines))
    for first in range(0, count, 10):
        _written(folder / "tests" / f"from_{first}.mty", "".join(tests[first : first + 10]))
    twin = _written(folder / "twin.rs", "#[test] ".join([programs.in_rust(lines), *tests]))
    both = 'rustc --edition=2021 -Awarnings --test -o "$0" "$1" && "$0"'
    return (
        Command([*MIGHTY, "test", "--manifest-dir", folder]),
        Command(["sh", "-c", both, folder / "twin", twin]),
    )


def _replay(folder: Path, asks: int) -> _Pair:
    source = _written(folder / "clock.mty", _CLOCK_READER.replace("#", str(asks)))
    trace = folder / "clock.trace"
    record = Command([*MIGHTY, "run", "--record", trace, source])
    run(record)
    return Command([*MIGHTY, "replay", trace, "--byte-identical", "--program", source]), record


_ROWS: tuple[tuple[str, str, int, str, Callable[[Path, int], _Pair]], ...] = (
    ("`fmt`", "`rustfmt`", 1000, "lines", _format),
    ("`build`", "`rustc`", 1000, "lines", _build),
    ("`build --release`", "`rustc -O`", 1000, "lines", _release),
    ("`run` of one long function", "`rustc`", 300, "locals", _locals),
    ("`test`", "`rustc --test`, and its run", 20, "tests", _test),
    ("`replay --byte-identical`", "`run --record`", 5000, "asks", _replay),
)


def tools(setting: Setting, results: Results) -> None:
    rounds = 1 if setting.quick else 3
    for path, peer, size, unit, prepare in _ROWS:
        took = []
        for each in (size, 10 * size):
            ours, theirs = prepare(setting.scratch / f"{prepare.__name__}{each}", each)
            took.append(
                [one.seconds for one in alternate({"a": ours, "b": theirs}, rounds).values()]
            )
        results.spreads.append(Spread(path, f"{size:,} {unit}", peer, *zip(*took, strict=True)))
    answers, checks = [], []
    for lines in (1000, 10_000):
        source = _written(
            setting.scratch / f"edited{lines}" / "long.mty", programs.in_mighty(lines)
        )
        answers.append(editing.waits(source, setting.rounds))
        checks.append(alternate({"a": Command([*MIGHTY, "check", source])}, rounds)["a"].seconds)
    for name in answers[0]:
        waits = tuple(each[name] for each in answers)
        results.spreads.append(
            Spread(f"`lsp`: {name}", "1,000 lines", "`check`", waits, (*checks,))
        )
