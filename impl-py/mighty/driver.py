"""The pipeline, as plain lists of calls. Engines are imported only when one is needed."""

import contextlib
import gc
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from mighty import project
from mighty.analysis import bodiless, borrows, capabilities, effects, instances, taint
from mighty.diagnostics.report import InputError, Report
from mighty.diagnostics.source import Sources
from mighty.hir import types
from mighty.hir.declarations import declare
from mighty.hir.items import Function, Package
from mighty.std.loader import load_library
from mighty.typeck.package import check_package

if TYPE_CHECKING:
    from mighty.sir.engine import Engine
    from mighty.sir.nodes import Program

# A long sum or method chain is a deep tree, and Python calls do not use the C stack.
_RECURSION_LIMIT = 1_000_000


class NoMainError(InputError):
    pass


@attrs.frozen
class Checked:
    path: Path
    package: Package

    @property
    def report(self) -> Report:
        return self.package.report


def check(
    path: Path, unsaved: Mapping[Path, str] | None = None, *, apart: Sequence[Path] = ()
) -> Checked:
    """`apart` is as for `project.load`."""
    sys.setrecursionlimit(_RECURSION_LIMIT)
    library = load_library()
    report = Report(Sources(list(library.report.sources.files)))
    files = project.load(path, report, unsaved, apart)
    package = Package(report, library, files.profile)
    if not report.failed:
        declare(package, files.modules)
        check_package(package)
        for function in package.functions:
            borrows.check_function(function)
        instances.check_instances(package)
        bodiless.check_bodiless(package)
        effects.check_effects(package)
        capabilities.check_capabilities(package)
        taint.check_taint(package)
    return Checked(path, package)


def check_together(paths: Sequence[Path]) -> dict[Path, Checked]:
    """Checks a package's `src` once for all the files outside it, such as its tests.

    A file is left out if it needs a check of its own, as all do where there is a mistake.
    """
    outside: dict[Path, list[Path]] = {}
    for path in paths:
        root = project.package_root(path)
        if root and not Path(os.path.abspath(path)).is_relative_to(root / "src"):
            outside.setdefault(root, []).append(path)
    found: dict[Path, Checked] = {}
    for root, apart in outside.items():
        sources = project.sources_under(Path(os.path.relpath(root / "src")))
        with contextlib.suppress(InputError):
            checked = check(sources[0], apart=apart) if sources and len(apart) > 1 else None
            if checked and not checked.report.failed:
                found |= {path: checked for path in apart if str(path) in checked.package.modules}
    return found


def forget() -> None:
    """Frees every package checked so far, none of which may be used again."""
    load_library.cache_clear()
    types.forget_declared()
    gc.collect()


def find_main(checked: Checked) -> Function | None:
    main = next(iter(checked.package.modules.values())).names.get("main")
    return main if isinstance(main, Function) else None


def lower(checked: Checked, engine: "Engine", entry: Function | None = None) -> "Program":
    """Raises RefusedError if the program can reach something that the engine cannot run."""
    from mighty.sir import program

    main = entry or find_main(checked)
    if main is None:
        raise NoMainError(f"{checked.path} has no `fn main`")
    return program.lower(
        checked.package, main, engine, verify=bool(os.environ.get("MTY_VERIFY_SIR"))
    )


def interpret(
    checked: Checked,
    arguments: Sequence[str],
    step_budget: int | None,
    *,
    program: "Program | None" = None,
    **options: Any,
) -> int:
    """Runs `main`, or else a `program` that was lowered for the interpreter."""
    from mighty.interp import primitives, run

    program = program or lower(checked, primitives.ENGINE)
    if any(function.extern_abi == "c" for function in checked.package.functions):
        from mighty.codegen.linking import Libraries

        if (libraries := Libraries.of(checked.package, program)).symbols:
            options["find_symbol"] = libraries.load()
    return run.run(program, arguments, step_budget, **options)


def run_jit(checked: Checked, arguments: Sequence[str], *, is_required: bool) -> None:
    """Ends the process. Unless required, it returns if a pipe could hold up compiled agents."""
    program = _lower_for_llvm(checked, "jit")
    from mighty.codegen import jit, linking, piped_agents

    if not is_required and piped_agents.may_be_held_up(program):
        return
    libraries = linking.Libraries.of(checked.package, program)
    if libraries.need_linker:
        from mighty.codegen import products

        # The libraries may call the program's exports.
        source = products.Source(checked.package, find_main(checked))
        program = products.native_program(source)
        jit.run_linked(program, arguments, linking.Libraries.of(checked.package, program))
    jit.run(program, arguments, libraries)


def run_wasm(checked: Checked, arguments: Sequence[str]) -> int:
    program = _lower_for_llvm(checked, "wasm")
    from mighty.codegen import wasm_module, wasm_run

    return wasm_run.run(wasm_module.compile_module(program), arguments)


def _lower_for_llvm(checked: Checked, name: str) -> "Program":
    from mighty.codegen import support

    return lower(checked, support.engine(name))
