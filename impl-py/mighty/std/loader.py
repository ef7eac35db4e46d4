"""Declares the library. Its trees are cached, and a body is checked when a program reaches it."""

import functools
import os
import pickle
from collections.abc import Callable
from pathlib import Path

from mighty.cache import cached
from mighty.diagnostics.render import render
from mighty.diagnostics.report import Report
from mighty.diagnostics.source import SourceFile
from mighty.hir.declarations import declare
from mighty.hir.items import ModuleFile, Package
from mighty.syntax import parser, tree

_ROOT = Path(__file__).parent.parent
_PLATFORMS = frozenset(("component", "foreign", "host", "mailboxes", "native", "wasi", "wasi_host"))


@functools.cache
def load_library() -> Package:
    report = Report()
    for folder in ("std/core", "std"):
        place = os.path.join(_ROOT, folder)
        for name in sorted(name for name in os.listdir(place) if name.endswith(".mty")):
            with open(os.path.join(place, name), encoding="utf-8") as file:
                report.sources.add(f"{folder}/{name}", file.read())
    library = Package(report, None)
    _declare(library, "library", lambda module: module not in _PLATFORMS)
    library.add_platforms = functools.partial(_add_platforms, library)
    return library


def _add_platforms(library: Package) -> None:
    if _PLATFORMS.isdisjoint(library.modules):
        _declare(library, "platforms", _PLATFORMS.__contains__)


def _declare(library: Package, name: str, is_wanted: Callable[[str], bool]) -> None:
    report = library.report
    modules = {file: file.path.split("/")[1].removesuffix(".mty") for file in report.sources.files}
    files = [file for file, module in modules.items() if is_wanted(module)]
    # A span holds its file's number, so every file counts toward the key.
    texts = "".join(file.path + file.text for file in modules).encode()
    trees = cached(name, parser.DEFINITION, lambda: _parse(files, report), texts)
    declare(
        library,
        [ModuleFile(modules[file], items) for file, items in zip(files, trees, strict=True)],
    )
    _require_no_faults(report)


def _parse(files: list[SourceFile], report: Report) -> list[list[tree.Item]]:
    trees = [parser.parse_module(file, report) or [] for file in files]
    _require_no_faults(report)
    for items in trees:
        _pack_bodies(items)
    return trees


def _pack_bodies(items: list[tree.Item]) -> None:
    for written in items:
        item = written.item if isinstance(written, tree.Decorated) else written
        if isinstance(item, tree.Function) and item.body:
            item.body = pickle.dumps(item.body)
        elif isinstance(item, tree.Impl | tree.Trait):
            _pack_bodies(item.items)


def _require_no_faults(report: Report) -> None:
    assert not report.failed, "".join(render(each, report.sources) for each in report.diagnostics)
