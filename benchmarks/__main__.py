import argparse
import compileall
import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import compiling, conforming, containers, report, running, tools
from benchmarks.figures import Results, Setting
from benchmarks.timing import BenchmarkError

GROUPS = {
    "workloads": running.workloads,
    "containers": containers.containers,
    "check": compiling.check,
    "start": compiling.start,
    "first-output": compiling.first_output,
    "agents": running.agents,
    "tools": tools.tools,
    "harness": conforming.harness,
}


def _as_installed() -> None:
    """pip leaves bytecode for what it installs, as it has for the peers' libraries."""
    os.environ.pop("PYTHONUNBUFFERED", None)
    for package in ("mighty", "mighty_harness"):
        found = importlib.util.find_spec(package)
        assert found and found.origin
        compileall.compile_dir(Path(found.origin).parent, quiet=1)


def main() -> None:
    parser = argparse.ArgumentParser("nox -s bench --", description="Time each path and its peer.")
    known = [*GROUPS, *running.SIZES]
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these: {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="3 rounds, not 7, and fewer cases")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark `{unknown[0]}`; choose from {', '.join(known)}")
    if options.write and options.names:
        parser.error("--write needs every benchmark, so give no NAME")
    if sys.platform != "linux" or not all(map(shutil.which, ("rustc", "rustfmt"))):
        parser.error("the benchmarks need Linux, rustc and rustfmt")
    workloads = [name for name in options.names if name in running.SIZES]
    groups = {*options.names, *["workloads"] * bool(workloads)} or set(GROUPS)
    _as_installed()
    results = Results()
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(Path(scratch), options.quick, workloads or list(running.SIZES))
        try:
            for name in filter(groups.__contains__, GROUPS):
                print(f"timing {name}", file=sys.stderr)
                GROUPS[name](setting, results)
        except BenchmarkError as error:
            sys.exit(f"{report.tables(results)}\nerror: {error}")
    print(report.tables(results))
    if options.write:
        report.publish(results, "nox -s bench -- --write" + " --quick" * options.quick)


main()
