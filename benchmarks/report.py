"""The figures as Markdown tables and a chart."""

import os
import platform
import re
import subprocess
from pathlib import Path

from benchmarks.figures import Figure, Ratios, Results, against

_PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
_FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)
_SERIES = (
    ("native", "native / Rust", "#0072b2"),
    ("jit", "JIT / Rust", "#56b4e9"),
    ("wasm", "wasm / native", "#e69f00"),
    ("interp", "interpreter / CPython", "#009e73"),
)


def tables(results: Results) -> str:
    figures = _table(
        ["Path", "Peer", "Measured", "Target", "Met", "Detail"], list(map(_row, results.figures))
    )
    ratios = [
        [f"`{each.workload}`", *[f"{getattr(each, engine):.2f}" for engine, _, _ in _SERIES]]
        for each in results.ratios
    ]
    headings = ["Workload", *[label for _, label, _ in _SERIES]]
    spreads = [
        [each.path, each.peer, each.size, *map(against, each.ours, each.theirs)]
        for each in results.spreads
    ]
    sizes = ["Path", "Peer", "Usual size", "At that size", "At ten times that"]
    return "\n".join(filter(None, [figures, _table(sizes, spreads), _table(headings, ratios)]))


def _row(figure: Figure) -> list[str]:
    unit = f"{figure.unit} the rate" if figure.higher_is_better else figure.unit
    bound = "at least" if figure.higher_is_better else "at most"
    return [
        figure.path,
        figure.peer,
        f"{figure.value:.{2 if figure.value < 10 else 0}f}{unit}",
        f"{bound} {figure.target:g}{figure.unit}",
        "yes" if figure.is_met else "**no**",
        figure.detail,
    ]


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "".join(f"| {' | '.join(row)} |\n" for row in lines)


def publish(results: Results, command: str) -> None:
    picture = _PAGE.with_suffix(".svg")
    picture.write_text(_chart(results.ratios))
    shown = f"![Each workload's time divided by its peer's]({picture.name})"
    text = f"From `{command}` on {_machine()}.\n\n{tables(results)}\n{shown}\n"
    _PAGE.write_text(_FIGURES.sub(lambda _: text, _PAGE.read_text()))


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    rustc = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    processor = f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"
    return f"{processor}, with CPython {platform.python_version()} and rustc {rustc}"


def _chart(ratios: list[Ratios]) -> str:
    left, top, bar, group = 100, 50, 8, 42
    longest = max(getattr(each, engine) for each in ratios for engine, _, _ in _SERIES)
    scale, bottom = 560 / max(longest, 1), top + group * len(ratios)
    shapes = ['<rect width="100%" height="100%" fill="white"/>']
    for index, (engine, label, colour) in enumerate(_SERIES):
        x = left + 130 * index
        shapes += (
            f'<rect x="{x}" y="14" width="12" height="12" fill="{colour}"/>',
            f'<text x="{x + 17}" y="25">{label}</text>',
        )
        shapes += [
            f'<rect x="{left}" y="{top + group * row + bar * index}" height="{bar - 1}"'
            f' width="{getattr(each, engine) * scale:.0f}" fill="{colour}"/>'
            for row, each in enumerate(ratios)
        ]
    shapes += [
        f'<text x="{left - 8}" y="{top + group * n + 20}" text-anchor="end">{each.workload}</text>'
        for n, each in enumerate(ratios)
    ]
    for times in range(1, int(max(longest, 1)) + 1):
        x = round(left + times * scale)
        shapes += (
            f'<path d="M{x} {top - 6}V{bottom}" stroke="#555" stroke-dasharray="3"/>',
            f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{times}x the time</text>',
        )
    size = f'width="720" height="{bottom + 28}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])
