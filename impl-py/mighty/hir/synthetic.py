"""Functions and calls that stand for other constructs, such as constants and handlers."""

from mighty.diagnostics.source import Span
from mighty.hir import nodes
from mighty.hir.items import Function, Package, Scope
from mighty.syntax import tree


def synthetic_function(
    name: tree.Ident,
    scope: Scope,
    parameters: list[tree.Parameter],
    body: tree.Expr | None,
    result: tree.Type | None = None,
) -> Function:
    syntax = tree.Function(name.span, None, name, None, parameters, result, None, None, None, body)
    return Function(name.text, name.span, scope.module, syntax, scope)


def self_parameter(name: tree.Ident, mutable: str | None = "mut") -> tree.Parameter:
    owner = tree.NamedType(name.span, [tree.Ident(name.span, "Self")], None)
    reference = tree.ReferenceType(name.span, mutable, owner)
    return tree.Parameter(name.span, None, tree.Ident(name.span, "self"), reference)


def core_call(package: Package, name: str, span: Span, *arguments: nodes.Expr) -> nodes.Expr:
    """An untyped call of a library function, whatever the program has named that."""
    callee = nodes.FunctionUse(span, package.core_function(name))
    return nodes.CallValue(span, callee, list(arguments))


def bind(local: nodes.Local, value: nodes.Expr) -> nodes.Let:
    return nodes.Let(local.span, nodes.Bind(local.span, local, ty=local.ty), None, value)
