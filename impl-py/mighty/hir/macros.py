"""Macro calls.

A declarative macro's body is resolved at a site of its own, where a parameter stands for the
argument's syntax and the caller's site. No name can be captured in either direction.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import attrs

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report, counted, did_you_mean
from mighty.diagnostics.source import Span
from mighty.hir import formatting, lookup, nodes, proc_macros
from mighty.hir.items import Macro, Scope, in_library
from mighty.hir.resolver import Resolver, Site, resolves
from mighty.syntax import parser, tree
from mighty.syntax.lexer import END, Token, tokenize_span

T = TypeVar("T")

MAX_DEPTH = 32
MAX_EXPANSIONS = 100_000  # in one body, since a shallow macro can still double at each level
_INSTEAD = {
    "println": "write `log(...)`, with `format!(...)` inside it for a template",
    "panic": "`panic(...)` is a function, so it has no `!`",
    "vec": "write `[a, b]`, which is a Vec wherever one is wanted",
}


class _RunawayError(Exception):
    pass


@resolves(tree.MacroCall)
def _macro_call(resolver: Resolver, node: tree.MacroCall) -> nodes.Expr:
    name, module = node.name.text, resolver.site.scope.module
    macro = lookup.find_macro(module, name)
    if macro and isinstance(macro.syntax, tree.ProcMacro):
        return _expand_procedural(resolver, macro.syntax, node.tokens, node.span)
    if not macro and name not in _BUILT_IN:
        help = did_you_mean(name, [*_BUILT_IN, *module.macros, *resolver.package.core.macros])
        help = _INSTEAD.get(name, help)
        return resolver.fail(Code.UNKNOWN_MACRO, node.name.span, f"unknown macro `{name}`", help)
    arguments = _parsed(
        resolver, parser.parse_arguments, node.tokens, "arguments", is_librarys=in_library(module)
    )
    if arguments is None:
        return nodes.Unresolved(node.span, name)
    if in_library(module) and resolver.site.depth:
        _relocate(arguments, node.span)
    if macro:
        return expand(resolver, macro, arguments, node.span)
    return _BUILT_IN[name](resolver, arguments, node.span)


def _parsed(
    resolver: Resolver,
    parse: Callable[[list[Token], Report], T | None],
    tokens: list[Token],
    part: str,
    *,
    is_librarys: bool = False,
) -> T | None:
    # A library macro's syntax is moved to each call, so only the program's is kept.
    if not is_librarys and id(tokens) in resolver.parsed:
        return cast("T | None", resolver.parsed[id(tokens)][1])
    aside = Report(resolver.report.sources)
    parsed = parse(tokens, aside)
    resolver.parsed[id(tokens)] = tokens, parsed
    for mistake in aside.diagnostics:
        message = f"cannot read the macro's {part}: {mistake.message}"
        resolver.report.error(Code.MACRO_BODY_PARSE_FAILED, mistake.span, message)
    return parsed


def expand(resolver: Resolver, macro: Macro, arguments: list[tree.Expr], span: Span) -> nodes.Expr:
    syntax, caller = macro.syntax, resolver.site
    if isinstance(syntax, tree.ProcMacro):
        sources = resolver.report.sources
        tokens = [t for each in arguments for t in tokenize_span(sources, each.span)]
        return _expand_procedural(resolver, syntax, [*tokens, (END, "", span)], span)
    if in_library(macro.module) and len(arguments) > len(syntax.parameters):
        return _expand_with_message(resolver, macro, arguments, span)
    if len(arguments) != len(syntax.parameters):
        wanted = counted(len(syntax.parameters), "argument")
        message = f"macro `{macro.name}` takes {wanted}, not {len(arguments)}"
        return resolver.fail(Code.MACRO_ARITY_MISMATCH, span, message)
    # What a library macro does wrong, or traps on, is shown at its call.
    is_librarys = in_library(macro.module)
    body = _parsed(resolver, parser.parse_statements, syntax.body, "body", is_librarys=is_librarys)
    if is_librarys:
        _relocate(body, span)
    passed = {p.text: (a, caller) for p, a in zip(syntax.parameters, arguments, strict=True)}
    written = {name: (argument, caller.scope) for name, (argument, _) in passed.items()}
    scope = Scope(macro.module, is_body=True, arguments=written)
    site = Site(scope, arguments=passed, depth=caller.depth + 1)
    return _resolve_expansion(resolver, body, site, span)


def _relocate(part: object, span: Span) -> None:
    if isinstance(part, tree.Node):
        part.span = span
        part = [getattr(part, field.name) for field in attrs.fields(type(part))]  # type: ignore[arg-type]
    for each in part if isinstance(part, list) else ():
        _relocate(each, span)


def _expand_with_message(
    resolver: Resolver, macro: Macro, arguments: list[tree.Expr], span: Span
) -> nodes.Expr:
    """`assert!(a, "text {}", b)` is the library's `assert_saying!(a, format!("text {}", b))`."""
    longer = macro.module.macros.get(f"{macro.name}_saying")
    count = len(macro.syntax.parameters)
    if longer is None:
        message = f"macro `{macro.name}` takes {counted(count, 'argument')}, not {len(arguments)}"
        return resolver.fail(Code.MACRO_ARITY_MISMATCH, span, message)
    return expand(resolver, longer, [*arguments[:count], _Message(span, arguments[count:])], span)


class _Message(tree.Expr):
    __slots__ = ("parts",)

    def __init__(self, span: Span, parts: list[tree.Expr]) -> None:
        super().__init__(span)
        self.parts = parts


@resolves(_Message)
def _message(resolver: Resolver, node: _Message) -> nodes.Expr:
    if isinstance(node.parts[0], tree.Text):
        return formatting.expand_format(resolver, node.parts, node.span)
    return joined_by_spaces(resolver, node.parts, node.span)


def _expand_procedural(
    resolver: Resolver, macro: tree.ProcMacro, arguments: list[Token], span: Span
) -> nodes.Expr:
    try:
        tokens = proc_macros.expand(macro, arguments)
    except proc_macros.OverLimitError as limit:
        message = f"macro `{macro.name.text}` passed its limit of {limit}"
        return resolver.fail(Code.PROC_MACRO_RESOURCE_EXCEEDED, span, message)
    body = _parsed(resolver, parser.parse_statements, tokens, "result")
    caller = resolver.site
    site = Site(caller.scope, caller.locals, caller.arguments, caller.depth + 1)
    return _resolve_expansion(resolver, body, site, span)


def _resolve_expansion(
    resolver: Resolver, body: tree.Block | None, site: Site, span: Span
) -> nodes.Expr:
    is_spent = resolver.expansions > MAX_EXPANSIONS and not resolver.is_expanding
    if body is None or is_spent:
        return nodes.Unresolved(span, "a macro")
    is_outermost, resolver.is_expanding = not resolver.is_expanding, True
    resolver.expansions += 1
    mark, closures, lenient = resolver.mark(), len(resolver.closures), resolver.lenient
    try:
        if site.depth > MAX_DEPTH:
            raise _RunawayError(f"this macro expands more than {MAX_DEPTH} deep")
        if resolver.expansions > MAX_EXPANSIONS:
            raise _RunawayError(f"this function expands more than {MAX_EXPANSIONS} macros")
        with resolver.at(site):
            expansion = resolver.expr(body)
    except _RunawayError as runaway:
        if not is_outermost:
            raise
        resolver.forget(mark)
        resolver.lenient, resolver.closures = lenient, resolver.closures[:closures]
        return resolver.fail(Code.RECURSIVE_MACRO_TOO_DEEP, span, str(runaway))
    finally:
        resolver.is_expanding = not is_outermost
    expansion.span = span
    return expansion


def joined_by_spaces(resolver: Resolver, arguments: list[tree.Expr], span: Span) -> nodes.Expr:
    """The one string that `log(a, b)` prints."""
    parts: list[nodes.Expr] = []
    for argument in arguments:
        parts += [nodes.Literal(span, " "), formatting.shown(resolver, resolver.expr(argument))]
    return formatting.concatenated(parts[1:], span)


def _stringify(resolver: Resolver, arguments: list[tree.Expr], span: Span) -> nodes.Expr:
    texts = []
    for written in arguments:
        argument, site = written, resolver.site
        while isinstance(argument, tree.Ident) and argument.text in site.arguments:
            argument, site = site.arguments[argument.text]
        texts.append(resolver.report.sources.text(argument.span))
    return nodes.Literal(span, ", ".join(texts))


def _borrowed(resolver: Resolver, arguments: list[tree.Expr], span: Span) -> nodes.Expr:
    """For the library's macros: a reference to a value, which need not be a place."""
    if not in_library(resolver.site.scope.module):
        return resolver.fail(Code.UNKNOWN_MACRO, span, "unknown macro `borrowed`")
    return nodes.Borrow(span, resolver.expr(arguments[0]), mutable=False, implicit=True)


_BUILT_IN = {"format": formatting.expand_format, "stringify": _stringify, "borrowed": _borrowed}
