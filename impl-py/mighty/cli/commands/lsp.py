"""Serve an editor over standard input and output, by the Language Server Protocol."""

import argparse
import gc
import importlib.util
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; editors pass it")


def execute(_: argparse.Namespace) -> int:
    if importlib.util.find_spec("pygls") is None:
        print("error: the language server needs pygls; install the `lsp` extra", file=sys.stderr)
        return 2
    from mighty.lsp.server import create_server

    # Unlike the other commands, this one outlives its trees. Looking them over often is slow.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    create_server().start_io()
    return 0
