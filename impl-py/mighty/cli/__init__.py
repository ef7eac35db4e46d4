"""The `mighty` command."""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from mighty import __version__
from mighty.diagnostics.report import InputError

INTERNAL_ERROR = 70  # EX_SOFTWARE


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # With no width given, argparse imports shutil and its compressors to ask for one.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)


def entry() -> NoReturn:
    # The next file opened would take a closed stream's number, and be printed into.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    exit_with(sys.argv[1:])


def exit_with(arguments: Sequence[str]) -> NoReturn:
    # Compiled code never returns to Python to hear of a signal, and these two should end any run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Trees live until the end, and a program's values form no cycles.
    gc.disable()
    status = main(arguments)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # freeing every node would only take time


def main(arguments: Sequence[str]) -> int:
    parser = _Parser(prog="mighty", description="Check, run and build Mighty programs.")
    parser.add_argument("--version", action="version", version=f"mighty {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    files = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
    names = sorted(file[:-3] for file in files if file.endswith(".py") and file[0] != "_")
    # Only the command that is asked for is imported, to start sooner.
    for name in [name for name in arguments[:1] if name in names] or names:
        module = importlib.import_module(f"mighty.cli.commands.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(command=module.execute)
        module.configure(command)
    own, passed_on = list(arguments), []
    if own[:1] == ["run"] and "--" in own:
        own, passed_on = own[: own.index("--")], own[own.index("--") + 1 :]
    options = parser.parse_args(own, argparse.Namespace(arguments=passed_on))
    try:
        return int(options.command(options))
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except Exception as error:
        if os.environ.get("MTY_BACKTRACE"):
            import traceback

            traceback.print_exc()
        print(f"internal error: {type(error).__name__}: {error}", file=sys.stderr)
        print("This is a fault in mighty. MTY_BACKTRACE=1 shows where.", file=sys.stderr)
        return INTERNAL_ERROR
