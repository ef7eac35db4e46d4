"""A `cap` method, or a function with `requires`, may have no body while nothing can call it."""

from collections.abc import Iterator

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Agent, Function, Package, Trait
from mighty.typeck.traits import implementations_of


def check_bodiless(package: Package) -> None:
    bodiless = set(filter(_is_only_declared, package.functions))
    if not bodiless:
        return
    reached = list(filter(_is_entry, package.functions))
    seen = set(reached)
    for function in reached:
        for span, callee in _callees(package, function):
            if callee in bodiless:
                message = f"the program can reach `{callee.qualified_name}`, which has no body"
                label, help = (callee.span, "declared here"), "give it one"
                package.report.error(Code.UNRESOLVED_VALUE, span, message, label, help=help)
            elif callee not in seen and callee.module.package is package:
                seen.add(callee)
                reached.append(callee)


def _is_only_declared(function: Function) -> bool:
    if function.body or function.extern_abi or isinstance(function.owner, Trait | Agent):
        return False
    return bool(function.syntax.requirements) or "offered" in function.attributes


def _is_entry(function: Function) -> bool:
    is_named = function.name == "main" or function.name.startswith("test_")
    return bool(function.export_abi) or (is_named and function.owner is None)


def _callees(package: Package, function: Function) -> Iterator[tuple[Span, Function]]:
    for node in nodes.walk(function.body.value) if function.body else ():
        found: list[Function] = []
        if isinstance(node, nodes.Call | nodes.FunctionUse):
            found = [node.function, *implementations_of(node.function, package)]
        elif isinstance(node, nodes.Spawn):
            found = [node.agent.constructor, *node.agent.handlers.values()]
        elif isinstance(node, nodes.ConstUse):
            found = [node.const.initialiser]
        elif isinstance(node, nodes.Construct) and node.ty.kind is types.ADT:
            found = [node.ty.head.destructor] if node.ty.head.destructor else []
        yield from ((node.span, each) for each in found)
