"""Run the `fn test_*` functions in the files under a package's `tests` folder."""

import argparse
import json
import os
import sys
import textwrap
from pathlib import Path

from mighty import project, testing
from mighty_harness.options import seconds


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        metavar="FILTER",
        help="run the tests whose FILE::NAME holds this",
    )
    parser.add_argument(
        "--manifest-dir", type=Path, metavar="DIR", help="default: the package around this folder"
    )
    parser.add_argument("--format", choices=("pretty", "json"), default="pretty")
    parser.add_argument(
        "--timeout", type=seconds, default=60, metavar="SECONDS", help="for each test; default: 60"
    )


def execute(options: argparse.Namespace) -> int:
    root = options.manifest_dir or Path(os.path.relpath(project.package_root(Path()) or Path()))
    if not (root / project.MANIFEST).is_file() and not (root / "tests").is_dir():
        print(f"error: {root} has neither {project.MANIFEST} nor a tests folder", file=sys.stderr)
        return 1
    passed = failed = 0
    for result in testing.run_tests(root, options.filter, options.timeout):
        passed, failed = passed + (not result.reason), failed + bool(result.reason)
        print(_as_json(result) if options.format == "json" else _as_text(result), flush=True)
    counts = {"passed": passed, "failed": failed, "total": passed + failed}
    if options.format == "json":
        print(json.dumps({"type": "summary", "mode": "unit", **counts}))
    else:
        print(f"\ntest result: {'; '.join(f'{count} {name}' for name, count in counts.items())}")
    if options.filter and not counts["total"]:
        print(f"error: no test's name holds `{options.filter}`", file=sys.stderr)
        return 1
    return int(failed > 0)


def _as_text(result: testing.Result) -> str:
    if not result.reason:
        return f"test {result.name} ... ok"
    lines = [f"test {result.name} ... FAILED", f"  reason: {result.reason}"]
    lines += [f"  at: {result.position}"] * bool(result.position)
    lines += [f"  time: {result.seconds * 1000:.0f} ms"] * bool(result.seconds)
    if result.output:
        lines += "  output:", textwrap.indent(result.output.rstrip(), "    ")
    return "\n".join(lines)


def _as_json(result: testing.Result) -> str:
    return json.dumps(
        {
            "type": "test",
            "name": result.name,
            "file": str(result.file),
            "passed": not result.reason,
            "reason": result.reason,
            "position": result.position,
            "output": result.output,
            "seconds": round(result.seconds, 3),
        }
    )
