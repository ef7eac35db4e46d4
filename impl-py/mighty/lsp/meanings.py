"""What each name in a checked program stands for."""

import functools
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

import attrs

from mighty.diagnostics.source import (
    SourceFile,
    Span,
    end_of,
    file_id_of,
    make_span,
    start_of,
    start_point,
)
from mighty.hir import items, lookup, nodes, types
from mighty.hir.items import Package
from mighty.lsp.symbols import Symbol, of_declared, of_function, of_local, of_message, of_named
from mighty.syntax.lexer import NAME, tokenize

_Mention = tuple[Span, Symbol]  # somewhere in the span, the symbol's name means it
_WORD = re.compile(r"\w+")
_IN_TEMPLATE = re.compile(r"\{\{|\{(\w+)[:}]")


def _holds(outer: Span, inner: Span) -> bool:
    is_within = start_of(outer) <= start_of(inner) and end_of(inner) <= end_of(outer)
    return is_within and file_id_of(outer) == file_id_of(inner)


class _Words:
    """Where each name stands in a file, in order."""

    def __init__(self, file: SourceFile) -> None:
        self.plain: dict[str, list[Span]] = defaultdict(list)
        self.in_strings: dict[str, dict[Span, Span]] = defaultdict(dict)  # with each one's string
        for kind, value, span in tokenize(file):
            if kind in (NAME, "self"):
                self.plain[value].append(span)
            for found in _IN_TEMPLATE.finditer(value) if kind == "STRING" else ():
                ends = [start_of(span) + end for end in found.span(1)]
                if found[1]:
                    self.in_strings[found[1]][make_span(file.id, *ends)] = span


@attrs.define(eq=False)
class _Region:
    """A function's body, and the functions that are declared in it."""

    span: Span
    functions: list[items.Function]


class Meanings:
    """A name inside a function is looked for in that function alone."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.sources = package.report.sources
        self._words = functools.cache(_Words)
        self._mentions = functools.cache(self._mentions_by_name)
        self._regions: list[_Region] = []
        bodies = [(each.body.value.span, each) for each in package.functions if each.body]
        for span, function in sorted(bodies, key=lambda body: body[0]):
            if not (self._regions and _holds(self._regions[-1].span, span)):
                self._regions.append(_Region(span, []))
            self._regions[-1].functions.append(function)

    def at(self, file: SourceFile, offset: int) -> tuple[Span, Symbol] | None:
        words = _WORD.finditer(file.text, file.text.rfind("\n", 0, offset) + 1)
        word = next((each for each in words if each.end() >= offset), None)
        if word is None or word.start() > offset:
            return None
        span = make_span(file.id, *word.span())
        meanings = self._meanings(file, word[0], span) if span in self._spans(file, word[0]) else []
        return (span, meanings[0]) if meanings else None

    def references(self, name: str, declared_at: str) -> list[Span]:
        """By the position of the declaration, which is the same in every check of a package."""
        library = self.package.library
        own_files = self.sources.files[len(library.report.sources.files) if library else 0 :]
        return [
            span
            for file in own_files
            for span in self._spans(file, name)
            if any(self.origin(each) == declared_at for each in self._meanings(file, name, span))
        ]

    def origin(self, symbol: Symbol) -> str:
        return os.path.abspath(self.sources.position(symbol.declared))

    def _spans(self, file: SourceFile, name: str) -> list[Span]:
        words = self._words(file)
        # Only a template that was expanded has mentions placed in it.
        in_templates = [
            span
            for span, string in words.in_strings[name].items()
            if any(_holds(string, at) for at, _ in self._near(span, name))
        ]
        return sorted([*words.plain[name], *in_templates])

    def _near(self, span: Span, name: str) -> list[_Mention]:
        return self._mentions(self._region_at(span))[name]

    def _region_at(self, span: Span) -> _Region | None:
        before = bisect_right(self._regions, start_point(span), key=lambda x: start_point(x.span))
        is_inside = before and _holds(self._regions[before - 1].span, span)
        return self._regions[before - 1] if is_inside else None

    def _meanings(self, file: SourceFile, name: str, span: Span) -> list[Symbol]:
        """Those of the smallest construct around the name that uses it, or else the module's."""
        around = [
            (end_of(within) - start_of(within), symbol)
            for within, symbol in self._near(span, name)
            if _holds(within, span)
        ]
        if around:
            smallest = min(size for size, _ in around)
            return [symbol for size, symbol in reversed(around) if size == smallest]
        module = self.module_of(file)
        if module is None:
            return []
        variants = lookup.find_variants(module, name)
        found = lookup.find(module, name) or lookup.find_macro(module, name)
        symbol = of_named(found or next(iter(variants), None))
        return [symbol] if symbol else []

    def module_of(self, file: SourceFile) -> items.Module | None:
        library = self.package.library
        index = file.id - (len(library.report.sources.files) if library else 0)
        modules = list(self.package.modules.values())
        return modules[index] if 0 <= index < len(modules) else None

    def field(self, variant: items.Variant, name: str, ty: types.Ty) -> Symbol:
        """A field is declared where its name first follows its variant's."""
        spans = self._words(self.sources.file(variant.span)).plain[name]
        later = bisect_right(spans, variant.span)
        return Symbol(name, spans[later] if later < len(spans) else variant.span, f"{name}: {ty}")

    def _mentions_by_name(self, region: _Region | None) -> dict[str, list[_Mention]]:
        """With no region, those outside every function: in declarations, and in macros."""
        found = defaultdict(list)
        for each in [region] if region else self._regions:
            for span, symbol in self._in_functions(each.functions):
                if _holds(each.span, span) == bool(region):
                    found[symbol.name].append((span, symbol))
        for span, symbol in self._declared[region]:
            found[symbol.name].append((span, symbol))
        return found

    @functools.cached_property
    def _declared(self) -> dict[_Region | None, list[_Mention]]:
        found = defaultdict(list)
        for span, symbol in self._declarations():
            found[self._region_at(span)].append((span, symbol))
        return found

    def _declarations(self) -> Iterator[_Mention]:
        for variant in (variant for adt in self.package.adts for variant in adt.variants):
            for name, ty in variant.fields.items():
                if name.isidentifier():
                    symbol = self.field(variant, name, ty)
                    yield symbol.declared, symbol
            if variant.adt.shape is items.Shape.ENUM and (found := of_named(variant)):
                yield variant.span, found
        for protocol in self.package.protocols:
            yield from ((each.span, of_declared(each)) for each in protocol.messages.values())
        for function in self.package.functions:
            owner = function.owner
            if owner and not (isinstance(owner, items.Agent) and function is owner.constructor):
                yield function.span, of_function(function)

    def _in_functions(self, functions: Iterable[items.Function]) -> Iterator[_Mention]:
        for body in filter(None, (each.body for each in functions)):
            yield from ((each.span, of_local(each)) for each in body.parameters)
            for node in nodes.walk(body.value):
                yield from self._used_by(node)

    def _used_by(self, node: nodes.Node) -> Iterator[_Mention]:
        match node:
            case nodes.Use() | nodes.Bind():
                yield node.span, of_local(node.local)
            case nodes.Count():
                yield node.counter.span, of_local(node.counter)
            case nodes.Lambda():
                yield from ((each.span, of_local(each)) for each in node.parameters)
            case nodes.Call() | nodes.FunctionUse():
                yield node.span, of_function(node.function)
            case nodes.Field() if node.target.ty.kind is types.ADT:
                yield node.span, self.field(node.target.ty.head.variants[0], node.name, node.ty)
            case nodes.Construct():
                for name, span, value in node.fields:
                    yield span, self.field(node.candidates[0], name, value.ty)
                if symbol := of_named(node.candidates[0]):
                    yield node.span, symbol
            case nodes.Destructure() if node.ty.kind is types.ADT:
                variant = node.ty.head.variants[node.variant]
                for name, field in zip(variant.fields, node.fields, strict=False):
                    if name.isidentifier():
                        yield node.span, self.field(variant, name, field.ty)
                if symbol := of_named(variant):
                    yield node.span, symbol
            case nodes.Send() if node.target.ty.kind is types.HANDLE:
                yield node.span, of_message(node.target.ty.head, node.message)
