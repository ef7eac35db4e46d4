"""`format!`: a template becomes a concatenation of calls into the library."""

import re

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report, counted
from mighty.diagnostics.source import Span, file_id_of, make_span, start_of
from mighty.hir import literals, nodes, types
from mighty.hir.resolver import Resolver
from mighty.hir.synthetic import core_call
from mighty.syntax import tree

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|([{}])|[^{}]+")
_SPEC = re.compile(
    r"""(?:(?P<fill>.)?(?P<align>[<^>]))? (?P<plus>\+)? (?P<prefix>\#)? (?P<zeros>0(?=[0-9]))?
        (?P<width>[0-9]+)? (?:(?P<dot>\.)(?P<precision>[0-9]*))? (?P<kind>[xXbo?])?""",
    re.VERBOSE | re.DOTALL,
)
_MAX_COUNT = (1 << 32) - 1


class _TemplateError(Exception):
    def __init__(self, code: Code, message: str, help: str | None = None) -> None:
        self.code, self.message, self.help = code, message, help
        self.span: Span | None = None


def shown(resolver: Resolver, value: nodes.Expr, *, quoted: bool = False) -> nodes.Expr:
    """The printed form of a value, which is only borrowed."""
    span = value.span
    if isinstance(value, nodes.Literal) and isinstance(value.value, str) and not quoted:
        return value
    borrowed = nodes.Borrow(span, value, mutable=False, implicit=True)
    return core_call(resolver.package, "show_quoted" if quoted else "show", span, borrowed)


def concatenated(parts: list[nodes.Expr], span: Span) -> nodes.Expr:
    whole = parts[0] if parts else nodes.Literal(span, "")
    for part in parts[1:]:
        whole = nodes.Binary(span, "+", whole, part)
    return whole


def expand_format(resolver: Resolver, arguments: list[tree.Expr], span: Span) -> nodes.Expr:
    template, site = arguments[0] if arguments else None, resolver.site
    while isinstance(template, tree.Ident) and template.text in site.arguments:
        template, site = site.arguments[template.text]
    text = literals.text(template, resolver.report) if isinstance(template, tree.Text) else None
    if template is None or not isinstance(text, str):
        message = "the first argument of `format!` is a string literal"
        return resolver.fail(Code.MACRO_FORMAT_BAD_TEMPLATE, span, message)
    values = resolver.exprs(arguments[1:])
    try:
        with resolver.at(site):
            return concatenated(_parts(resolver, text, values, template.span), span)
    except _TemplateError as error:
        return resolver.fail(error.code, error.span or template.span, error.message, error.help)


def _parts(resolver: Resolver, text: str, values: list[nodes.Expr], span: Span) -> list[nodes.Expr]:
    parts: list[nodes.Expr] = []
    used = searched = 0
    written = resolver.report.sources.text(span)
    for piece in _PIECE.finditer(text):
        hole, stray = piece.groups()
        # Escapes make the text differ from what is written, so each piece is looked for there.
        at, start = span, written.find(piece[0], searched)
        if start >= 0:
            searched = start + len(piece[0])
            at = make_span(file_id_of(span), start_of(span) + start, start_of(span) + searched)
        if hole is None and not stray:
            parts.append(nodes.Literal(span, piece[0][0] if piece[0][0] in "{}" else piece[0]))
            continue
        try:
            if stray:
                message = f"unmatched `{stray}` in the template; write `{stray * 2}` for one"
                raise _TemplateError(Code.MACRO_FORMAT_BAD_TEMPLATE, message)
            name, _, spec = hole.partition(":")
            if name:
                value = _named_value(resolver, name, at)
            else:
                value = values[used] if used < len(values) else nodes.Unresolved(span, "a value")
                used += 1
            parts.append(_formatted(resolver, value, spec))
        except _TemplateError as error:
            error.span = at
            raise
    if used != len(values):
        message = f"the template has {counted(used, 'placeholder')} for {len(values)} given"
        raise _TemplateError(Code.MACRO_ARITY_MISMATCH, message)
    return parts


def _named_value(resolver: Resolver, name: str, span: Span) -> nodes.Expr:
    if name.isdecimal():
        message = f"`{{{name}}}`: arguments cannot be chosen by position"
        raise _TemplateError(Code.MACRO_FORMAT_UNSUPPORTED_SPEC, message)
    report, aside = resolver.report, Report(resolver.report.sources)
    resolver.report = aside
    value = resolver.expr(tree.Ident(span, name)) if name.isidentifier() else None
    resolver.report = report
    if value is None or isinstance(value, nodes.Unresolved):
        help = next((each.help for each in aside.diagnostics), None)
        if value is None:
            help = "only a name can stand in braces; pass anything else as an argument for `{}`"
        message = f"`{{{name}}}` in the template names no variable"
        raise _TemplateError(Code.MACRO_FORMAT_BAD_TEMPLATE, message, help)
    return value


def _formatted(resolver: Resolver, value: nodes.Expr, written: str) -> nodes.Expr:
    if written in ("", "?"):
        return shown(resolver, value, quoted=bool(written))
    spec = _SPEC.fullmatch(written)
    if spec is None:
        message = f"`{{:{written}}}` is not a supported format"
        raise _TemplateError(Code.MACRO_FORMAT_UNSUPPORTED_SPEC, message)
    width = _count(spec["width"] or "0", Code.MACRO_FORMAT_BAD_WIDTH, "width")
    precision = -1
    if spec["dot"]:
        precision = _count(spec["precision"], Code.MACRO_FORMAT_BAD_PRECISION, "precision")
    span, package = value.span, resolver.package
    settings = [
        nodes.Literal(span, ord(spec["fill"] or " "), ty=types.CHAR),
        nodes.Literal(span, ord(spec["align"] or " "), ty=types.CHAR),
        nodes.Literal(span, ord(spec["kind"] or " "), ty=types.CHAR),
        nodes.Literal(span, width),
        nodes.Literal(span, precision),
        *[nodes.Literal(span, bool(spec[f]), ty=types.BOOL) for f in ("plus", "prefix", "zeros")],
    ]
    style = core_call(package, "format_style", span, *settings)
    if spec["kind"] not in (None, "?"):
        needs = f"`{{:{written}}}` formats an integer"
        return nodes.MethodCall(span, value, "format_in_radix", span, None, [style], needs)
    borrowed = nodes.Borrow(span, value, mutable=False, implicit=True)
    return core_call(package, "format_value", span, borrowed, style)


def _count(digits: str, code: Code, what: str) -> int:
    if not 0 < len(digits) <= 10 or int(digits) > _MAX_COUNT:
        raise _TemplateError(code, f"a {what} is a number from 0 to {_MAX_COUNT}")
    return int(digits)
