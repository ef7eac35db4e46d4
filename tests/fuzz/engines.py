"""Runs source text on an engine, and says how that differs from what was expected."""

import tempfile
from itertools import zip_longest
from pathlib import Path

import attrs

from mighty_harness.adapter import Engine, Job

ENGINES = (Engine.INTERPRETER, Engine.JIT, Engine.WASM)
_TIMEOUT = 300


@attrs.frozen
class Difference:
    engine: Engine
    # `fault`, `rejected`, `output` or `ending`. Only the last two are wrong answers.
    kind: str
    detail: str
    line: int = 0

    def __str__(self):
        return f"on {self.engine.value}: {self.detail}"


def difference(adapter, engine, source, lines, trap=None, step_budget=None):
    with tempfile.TemporaryDirectory(prefix="mty-fuzz-") as scratch:
        path = Path(scratch, "input.mty")
        path.write_text(source, encoding="utf-8")
        seen = adapter.run(Job(path, _TIMEOUT, step_budget), engine)
    if seen.fault:
        return Difference(engine, "fault", f"{seen.fault}\n{seen.stderr[-1500:]}")
    if seen.errors:
        return Difference(engine, "rejected", seen.stderr[:1500])
    for number, (wanted, found) in enumerate(zip_longest(lines, seen.stdout.split("\n")[:-1])):
        if wanted != found:
            detail = f"line {number + 1} should be {wanted!r} and is {found!r}\n{seen.stderr[:500]}"
            return Difference(engine, "output", detail, number)
    if (seen.trap, seen.exit_code) != (trap, int(bool(trap))):
        detail = f"the trap should be {trap} and is {seen.trap}, with exit code {seen.exit_code}"
        return Difference(engine, "ending", detail, len(lines))
    return None
