"""The host model: a program is a tree whose nodes each know their text and their meaning."""

from collections import Counter
from collections.abc import Callable

import attrs

from .arithmetic import RANGE, TrapError
from .types import written


class JumpError(Exception):
    def __init__(self, kind, value=None):
        self.kind, self.value = kind, value


@attrs.define
class Machine:
    variables: dict = attrs.Factory(dict)
    output: list = attrs.Factory(list)
    reached: Counter = attrs.Factory(Counter)
    # The variables that own guards, in the order of their declarations.
    holders: list = attrs.Factory(list)

    def __call__(self, node):
        self.reached[node.kind] += 1
        return node.meaning(self, *node.children)

    def fork(self):
        return Machine(dict(self.variables), holders=list(self.holders))

    def captured(self):
        """As a closure sees it: the variables as they are now, and the same output."""
        return Machine(dict(self.variables), self.output, self.reached)

    def drop(self, guards):
        self.output += [f"drop {number}" for number in guards]

    def read(self, place):
        name, *path = place
        value = self.variables[name]
        for step in path:
            value = value[within(value, step)]
        return value

    def write(self, place, value):
        *outer, last = place
        if outer:
            whole = self.read(outer)
            self.write(outer, (*whole[: within(whole, last)], value, *whole[last + 1 :]))
        else:
            self.variables[last] = value


def within(sequence, index):
    if not 0 <= index < len(sequence):
        raise TrapError(RANGE)
    return index


@attrs.define(eq=False)
class Node:
    kind: str
    # Of an expression that any other of its type could stand in for; otherwise None.
    ty: object
    # `$0`, `$1` and so on stand for the children.
    template: str
    meaning: Callable
    children: list = attrs.Factory(list)

    def text(self):
        parts = [child.text() for child in self.children]
        if self.kind == "block":
            return (
                "{\n" + "".join(f"  {line}\n" for part in parts for line in part.split("\n")) + "}"
            )
        first, *rest = self.template.split("$")
        return first + "".join(parts[int(piece[0])] + piece[1:] for piece in rest)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


def scoped(machine, action):
    """Runs `action`, and then drops the guards that it made, unless it trapped."""
    depth = len(machine.holders)

    def leave():
        while len(machine.holders) > depth:
            machine.drop(machine.variables[machine.holders.pop()])

    try:
        action()
    except JumpError:
        leave()
        raise
    leave()


def block(statements):
    def meaning(machine, *children):
        scoped(machine, lambda: [machine(child) for child in children])

    return Node("block", None, "", meaning, list(statements))


@attrs.frozen
class Outcome:
    lines: list
    trap: str | None
    reached: Counter


@attrs.define
class Program:
    name: str
    # The name, type and value of each. No optimiser can know these, as it does a literal.
    arguments: list
    functions: list
    body: Node

    def text(self):
        helpers = "".join(f"{function.text()}\n" for function in self.functions)
        parameters = ", ".join(f"{name}: {written(ty)}" for name, ty, _ in self.arguments)
        return f"{helpers}fn {self.name}({parameters}) {self.body.text()}\n"

    def outcome(self):
        machine, trap = Machine({name: value for name, _, value in self.arguments}), None
        try:
            machine(self.body)
        except TrapError as error:
            trap = error.code
            machine.reached[f"trap {trap}"] += 1
        return Outcome(machine.output, trap, machine.reached)
