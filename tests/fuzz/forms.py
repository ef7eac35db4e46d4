"""A form is a call that generated programs make: its text, its signature and its meaning.

In a signature T and U are any type, K is a key and N is an integer. `Small` is a USize under 4,
and `Fn[A, R]` is a closure. A form whose first parameter is `mut[...]` changes that place: its
meaning gives the new contents, and then its result if it has one.
"""

import ast
import functools
from collections.abc import Callable

import attrs

from .types import written


@attrs.frozen
class Form:
    name: str
    template: str
    parameters: tuple
    result: object
    meaning: Callable

    @property
    def changes(self):
        return self.parameters[0][0] == "mut"

    def at(self, types):
        """With T, U, K and N replaced. A meaning that needs one has it as a keyword parameter."""

        def put(ty):
            return tuple(map(put, ty)) if isinstance(ty, tuple) else types.get(ty, ty)

        template = self.template
        for letter, ty in types.items():
            template = template.replace(f"<{letter}>", written(ty))
        wanted = getattr(self.meaning, "__kwdefaults__", None) or ()
        meaning = functools.partial(self.meaning, **{each: types[each.upper()] for each in wanted})
        return Form(self.name, template, put(self.parameters), put(self.result), meaning)


def _type(node):
    if isinstance(node, ast.Subscript):
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        return node.value.id, *map(_type, parts)
    return node.id


def forms(group, receiver, rows):
    """A row is a method's name or else a name and a template; a signature; and a meaning."""
    for name, signature, meaning in rows:
        given, _, result = signature.partition("->")
        text = f"Form[{result or 'Unit'}, {receiver}, {given}]"
        _, result, *parameters = _type(ast.parse(text, mode="eval").body)
        name, _, template = name.partition(": ")
        # Through `same`, so that no argument borrows what the call changes.
        arguments = (
            f"${n}" if ty[0] == "Fn" or ty == "Small" else f"same(${n})"
            for n, ty in enumerate(parameters[1:], 1)
        )
        template = template or f"$0.{name}({', '.join(arguments)})"
        result = None if result == "Unit" else result
        yield Form(f"{group}.{name}", template, tuple(parameters), result, meaning)
