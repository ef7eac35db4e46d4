"""Check a program and run it. Arguments after `--` go to the program."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from mighty import driver
from mighty.cli import reporting
from mighty.codegen import support
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        nargs="?",
        metavar="PATH",
        help="a .mty file or a package; default: the package around the working directory",
    )
    engines = parser.add_mutually_exclusive_group()
    engines.add_argument(
        "--backend",
        choices=("auto", "interp", "jit", "wasm"),
        default="auto",
        help="auto, the default, takes the JIT unless the program needs the interpreter",
    )
    engines.add_argument(
        "--legacy-interp",
        dest="backend",
        action="store_const",
        const="interp",
        help="the same as --backend interp",
    )
    parser.add_argument(
        "--step-budget",
        type=_count,
        metavar="N",
        help="trap after N calls and loop turns; needs the interpreter",
    )
    parser.add_argument(
        "--seed",
        type=_count,
        default=os.environ.get("MTY_DET_SEED") or None,
        metavar="N",
        help="a virtual clock and seeded randomness, so that runs are alike; needs the interpreter",
    )
    parser.add_argument(
        "--record",
        type=Path,
        default=os.environ.get("MTY_RECORD_TRACE") or None,
        metavar="FILE",
        help="write a trace for `mighty replay`; needs the interpreter",
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def execute(options: argparse.Namespace) -> int:
    return reporting.with_program(options.path, partial(_run, options))


def _run(options: argparse.Namespace, checked: driver.Checked) -> int:
    backend, steps, seed = options.backend, options.step_budget, options.seed
    settings = {
        "--step-budget": steps,
        "--seed": seed,
        "--record": options.record,
        "MTY_TRACE": os.environ.get("MTY_TRACE") or None,
    }
    for_interpreter = [name for name, value in settings.items() if value is not None]
    if backend in ("jit", "wasm") and for_interpreter:
        who, option = f"the `{backend}` back end", for_interpreter[0]
        told = support.refusal(who, "run_option", 0, option).diagnostic
        print(f"[{told.code}] Error: {told.message}", file=sys.stderr)
        return reporting.CANNOT_START
    if backend == "wasm":
        return driver.run_wasm(checked, options.arguments)
    if backend != "interp" and not for_interpreter:
        try:
            driver.run_jit(checked, options.arguments, is_required=backend == "jit")
        except RefusedError as refusal:
            if backend == "jit" or refusal.diagnostic.code is not Code.UNSUPPORTED_BY_BACKEND:
                raise
    if options.record is None:
        return driver.interpret(checked, options.arguments, steps, seed=seed)
    from mighty.runtime.trace import Recorder

    recorder = partial(Recorder, options.record, options.arguments, seed, steps)
    return driver.interpret(checked, options.arguments, steps, seed=seed, open_journal=recorder)
