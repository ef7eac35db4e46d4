"""A small library function as a template, since a Python call costs more than most of them do."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mighty.hir.types import UNIT
from mighty.interp.expressions import Expressions
from mighty.interp.host_primitives import SELDOM_WAITING
from mighty.interp.templates import binding, first_use, is_atom
from mighty.sir import nodes as sir
from mighty.sir.uses import Uses

if TYPE_CHECKING:
    from mighty.interp.translate import Translation

_MAX_STATEMENTS = 32
_MAX_LENGTH = 500  # of the template, which also bounds how deeply it nests


class _NoExpressionError(Exception):
    pass


class Form(NamedTuple):
    function: sir.Function
    gives_bare: bool
    takes_bare: bool


def template_of(module: Translation, form: Form, prefix: str) -> str | None:
    """None unless it is short and has no loop, drop or store. Its variables start with `prefix`."""
    function = form.function
    statements = list(sir.statements(function.body))
    if function in module.facts.waiting and function.name not in SELDOM_WAITING:
        return None
    if len(statements) > _MAX_STATEMENTS:
        return None
    for local in (*function.parameters, *function.locals):
        if local in module.facts.boxed or local.ty in module.program.drops:
            return None
    try:
        template = _Inliner(module, form, prefix).rest(function.body)
    except _NoExpressionError:
        return None
    return template if len(template) <= _MAX_LENGTH else None


class _Inliner(Expressions):
    def __init__(self, module: Translation, form: Form, prefix: str) -> None:
        super().__init__(module, form.function, prefix)
        parameters = form.function.parameters
        self.names = {each: f"{{{index}}}" for index, each in enumerate(parameters)}
        self.gives_bare = form.gives_bare
        if form.takes_bare:
            if Uses(form.function).is_changed_in_place(parameters[0]):
                raise _NoExpressionError
            self.bare.add(parameters[0])
        self.allowance = 2 * _MAX_STATEMENTS  # what follows an `if` is repeated in each branch

    def rest(self, body: list[sir.Statement]) -> str:
        """What the function returns once it runs these statements."""
        self.allowance -= 1
        match body:
            case _ if self.allowance < 0:
                raise _NoExpressionError
            case [sir.Return(value=value), *_] if self.gives_bare:
                return self.bare_value(value)
            case [sir.Return(value=value), *_] | [sir.Evaluate(value=value), sir.Unreachable(), *_]:
                return self.value(value)
            case [sir.Evaluate(value=value), *later]:
                first, then = self.value(value), self.rest(later)
                return first if then == "None" and value.ty is UNIT else f"({first}, {then})[1]"
            case [sir.Assign(place=sir.Local(is_global=False) as local, value=value), *later]:
                return self._with(local, self.value_for(local, value), later)
            case [sir.If() as ladder, *later]:
                return self._choice(ladder, later)
        raise _NoExpressionError

    def _with(self, local: sir.Local, value: str, later: list[sir.Statement]) -> str:
        before = self.names
        name = value if is_atom(value) else self.fresh()
        self.names = {**before, local: name}
        then = self.rest(later)
        self.names = before
        if name == value or then == name:
            return value if then == name else then
        if (at := first_use(then, name)) is not None:
            return f"{then[:at]}({name} := {value}){then[at + len(name) :]}"
        return f"({then} if {binding(name, value)} else 0)"

    def _choice(self, ladder: sir.If, later: list[sir.Statement]) -> str:
        branches, otherwise = self.live_branches(ladder)
        choices = [f"{self.rest([*body, *later])} if {test} else " for test, body in branches]
        last = self.rest([*otherwise, *later])
        if (
            len(choices) == 1
            and last == "False"
            and choices[0] == f"True if {branches[0][0]} else "
        ):
            return branches[0][0]
        return f"({''.join(choices)}{last})" if choices else last
