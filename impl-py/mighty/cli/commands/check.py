"""Check programs without running them."""

import argparse
import os
import sys
from pathlib import Path

from mighty import driver, project
from mighty.cli import reporting
from mighty.diagnostics.report import Diagnostic, InputError, Report
from mighty.diagnostics.source import Sources


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a .mty file, a folder or a package (default: the package or folder that you are in)",
    )
    parser.add_argument(
        "--format",
        choices=("pretty", "json"),
        default="pretty",
        help="json prints an object for each diagnostic, one to a line",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document for each PATH")
    parser.add_argument(
        "--include-source", action="store_true", help="add the source lines to `--format json`"
    )


def execute(options: argparse.Namespace) -> int:
    paths = options.paths or [os.path.relpath(project.package_root(Path()) or Path())]
    return max(_Run(options).check(path) for path in paths)


class _Run:
    """The check of one PATH. Its files may share a package, whose faults are told once."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.told: set[object] = set()
        self.summaries: list[object] = []
        self.unreadable: list[str] = []

    def check(self, path: str) -> int:
        failed = False
        if not os.path.isdir(path):
            failed = self._file(path)
        elif files := project.programs_under(Path(path)):
            together = driver.check_together(files)
            failed = sum(self._file(str(each), together.get(each)) for each in files) > 0
        else:
            failed = self._refuse(f"failed to read {path}: it holds no .mty file")
        if self.options.json:
            document = {"ok": not failed, "path": path, "diagnostics": self.summaries}
            _print_json(document | ({"errors": self.unreadable} if self.unreadable else {}))
        elif not failed and self.options.format == "pretty":
            print(f"ok: {path}", flush=True)
        return int(failed)

    def _refuse(self, message: str) -> bool:
        if message not in self.unreadable:
            self.unreadable.append(message)
            print(message, file=sys.stderr)
        return True

    def _file(self, path: str, checked: driver.Checked | None = None) -> bool:
        try:
            report = (checked or driver.check(Path(path))).report
        except InputError as error:
            return self._refuse(str(error))
        if fresh := self._untold(report):
            self._tell(fresh, report.sources)
        return report.failed

    def _untold(self, report: Report) -> list[Diagnostic]:
        fresh = []
        for each in report.diagnostics:
            key = os.path.abspath(report.sources.position(each.span)), each.code, each.message
            if key not in self.told:
                self.told.add(key)
                fresh.append(each)
        return fresh

    def _tell(self, diagnostics: list[Diagnostic], sources: Sources) -> None:
        if not self.options.json and self.options.format == "pretty":
            reporting.show(diagnostics, sources)
            return
        from mighty.diagnostics import as_json

        for each in diagnostics:
            if self.options.json:
                self.summaries.append(as_json.summary(each, sources))
            else:
                with_source = self.options.include_source
                _print_json(as_json.envelope(each, sources, with_source=with_source))


def _print_json(value: object) -> None:
    import json

    print(json.dumps(value), flush=True)
