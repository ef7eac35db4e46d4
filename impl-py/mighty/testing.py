"""Finds a package's `fn test_*` functions and runs each in a process of its own."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NoReturn

import attrs

from mighty import driver, project
from mighty.diagnostics.render import render
from mighty.diagnostics.report import Diagnostic, InputError, RefusedError, Severity
from mighty.diagnostics.source import file_id_of
from mighty.hir.items import Function, Module, is_core
from mighty.hir.signatures import signature_of
from mighty.hir.types import UNIT
from mighty.interp import primitives, run  # noqa: F401 - each fork would import it again
from mighty.typeck.properties import is_capability
from mighty_harness.adapter import Job
from mighty_harness.processes import run_forked

_TRAP = re.compile(r"^trap (MT\d{4}: .*?)\n  at (.*?)$", re.MULTILINE | re.DOTALL)


@attrs.frozen
class Result:
    name: str
    file: Path
    reason: str = ""  # empty when it passed
    position: str = ""
    output: str = ""
    seconds: float = 0.0


def run_tests(root: Path, wanted: str, timeout: float) -> Iterator[Result]:
    """Those whose `stem::name` holds `wanted`. A file that does not compile is one failure."""
    paths = project.sources_under(root / "tests")
    together = driver.check_together(paths)
    for path in paths:
        stem = path.relative_to(root / "tests").with_suffix("").as_posix().removesuffix(".test")
        try:
            checked = together.get(path) or driver.check(path)
        except InputError as error:
            yield Result(f"{stem}::<parse>", path, str(error))
            continue
        if checked.report.failed:
            yield _not_compiled(stem, path, checked)
            continue
        own = next(file for file in checked.report.sources.files if file.path == str(path))
        for test in checked.package.functions:
            name = "::".join([stem, *_inline_modules(test.module), test.name])
            is_test = test.name.startswith("test_") and not test.owner and not test.extern_abi
            if is_test and file_id_of(test.span) == own.id and wanted in name:
                yield _run(Result(name, path), checked, test, root, timeout)


def _inline_modules(module: Module) -> list[str]:
    return [*_inline_modules(module.parent), module.name] if module.parent else []


def _not_compiled(stem: str, file: Path, checked: driver.Checked) -> Result:
    sources = checked.report.sources
    errors = [each for each in checked.report.diagnostics if each.severity is Severity.ERROR]
    stage = "<parse>" if errors[0].code.value < 1000 else "<typecheck>"
    rendered = "\n".join(render(each, sources) for each in errors)
    return Result(
        f"{stem}::{stage}", file, _summary(errors[0]), sources.position(errors[0].span), rendered
    )


def _summary(diagnostic: Diagnostic) -> str:
    return f"{diagnostic.code}: {diagnostic.message}"


def _run(
    result: Result, checked: driver.Checked, test: Function, root: Path, timeout: float
) -> Result:
    declared = checked.report.sources.position(test.span)
    signature = signature_of(test)
    ends = signature.result.args[0] if is_core(signature.result, "Result") else signature.result
    if signature.generics or ends is not UNIT or not all(map(is_capability, signature.parameters)):
        reason = "a test is not generic, takes only capabilities, and returns nothing or `Unit!E`"
        return attrs.evolve(result, reason=reason, position=declared)
    started = time.perf_counter()
    seen = run_forked(_prepared(checked, test), Job(root.absolute() / project.MANIFEST, timeout))
    result = attrs.evolve(result, seconds=time.perf_counter() - started)
    if seen.exit_code == 0 and not seen.fault:
        return result
    trap = None if seen.fault else _TRAP.search(seen.stderr)
    reason = trap[1] if trap else seen.fault or f"it ended with exit code {seen.exit_code}"
    reason = reason.replace("MT5006: `main`", "MT5006: the test", 1)
    output = seen.stdout + seen.stderr[: trap.start() if trap else None]
    return attrs.evolve(
        result, reason=reason, position=trap[2] if trap else declared, output=output
    )


def _prepared(checked: driver.Checked, test: Function) -> Callable[[], NoReturn]:
    """Lowered before the fork, so that each library function is checked once for all tests."""
    try:
        program = driver.lower(checked, primitives.ENGINE, test)
    except RefusedError as refusal:
        return partial(_refuse, render(refusal.diagnostic, checked.report.sources))
    return lambda: os._exit(driver.interpret(checked, [], None, program=program))


def _refuse(message: str) -> NoReturn:
    print(message, end="", file=sys.stderr, flush=True)
    os._exit(1)
