"""A SIR program as the source of a Python module."""

from typing import NoReturn

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError
from mighty.diagnostics.source import Span
from mighty.interp import host_primitives, inlining, primitives
from mighty.interp.facts import Facts
from mighty.interp.statements import FunctionWriter
from mighty.sir import nodes as sir

_Named = sir.Function | sir.Local | sir.Agent


class Translation:
    def __init__(self, program: sir.Program, *, counts_steps: bool) -> None:
        self.program = program
        self.facts = Facts(program)
        self.counts_steps = counts_steps or bool(
            self.facts.primitives & host_primitives.NEEDS_STEPS
        )
        self.foreign_calls: dict[str, sir.Call] = {}
        self._names: dict[_Named, str] = {}
        self._wanted: list[_Named] = []
        self._templates: dict[inlining.Form, str | None] = {}
        self._bare: set[int] = set()
        self.entry = self.name_of(program.entry)

    def name_of(self, named: _Named) -> str:
        """No name of the program's reaches the generated code, so none can clash with Python's."""
        if named not in self._names:
            self._names[named] = f"n{len(self._names)}"
            self._wanted.append(named)
        return self._names[named]

    def template_of(
        self, function: sir.Function, *, gives_bare: bool = False, takes_bare: bool = False
    ) -> str | None:
        """What stands for a call, if it is inlined. Its result and first argument may be bare."""
        if not function.in_library:
            return None
        if (form := inlining.Form(function, gives_bare, takes_bare)) not in self._templates:
            self._templates[form] = None  # for its calls of itself
            self._templates[form] = inlining.template_of(self, form, f"i{len(self._templates)}_")
        return self._templates[form]

    def bare_variant(self, tag: int) -> str:
        """One list for every variant with this tag and no fields."""
        self._bare.add(tag)
        return f"bare{tag}"

    def foreign(self, _: sir.Foreign, call: sir.Call) -> str:
        name = f"c{len(self.foreign_calls)}"
        self.foreign_calls[name] = call
        return name

    def refuse(self, feature: str, site: Span) -> NoReturn:
        message = f"the `{primitives.ENGINE.name}` back end does not support {feature}"
        raise RefusedError(Code.UNSUPPORTED_BY_BACKEND, site, message)

    def source(self) -> str:
        lines: list[str] = []
        kinds: list[str] = []
        for named in self._wanted:
            if isinstance(named, sir.Function):
                lines += FunctionWriter(self, named).write()
            elif isinstance(named, sir.Agent):
                handlers = ", ".join(f"{k!r}: {self.name_of(f)}" for k, f in named.handlers.items())
                parts = (
                    f"{named.name.encode()!r}.decode('latin-1'), {self.name_of(named.constructor)}"
                )
                kinds.append(f"{self.name_of(named)} = Kind({parts}, {{{handlers}}})")
        return "\n".join([*lines, *kinds, *[f"bare{tag} = [{tag}]" for tag in self._bare], ""])
