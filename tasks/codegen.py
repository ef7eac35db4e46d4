"""Holding compiled code to the interpreter."""

import nox
from tasks._environment import ROOT


@nox.session(venv_backend="none")
def conformance_codegen(session: nox.Session) -> None:
    """Run the corpus, the examples and the kits named after `--` on every engine."""
    options = ["--engine=all", f"--trust-examples={ROOT}"]
    session.notify("conformance", [str(ROOT), *session.posargs, *options])
