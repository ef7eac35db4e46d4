"""Patterns, where a bare name is a variant, a constant or a new local."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import did_you_mean
from mighty.hir import lookup, nodes, signatures, types
from mighty.hir.items import Const, Named, Variant
from mighty.hir.resolver import Resolver
from mighty.syntax import tree


def resolve_pattern(resolver: Resolver, node: tree.Pattern) -> nodes.Pattern:
    """Declares the locals that it binds."""
    binder = _Binder(resolver)
    pattern = binder.pattern(node)
    for local in binder.bound.values():
        resolver.declare(local)
    return pattern


class _Binder:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.module = resolver.site.scope.module
        self.bound: dict[str, nodes.Local] = {}
        # What the first alternative of an enclosing `a | b` bound; the others bind the same.
        self.shared: dict[str, nodes.Local] = {}

    def pattern(self, node: tree.Pattern) -> nodes.Pattern:
        span, expr = node.span, self.resolver.expr
        match node:
            case tree.PathPattern():
                return self._path(node)
            case tree.BindingPattern():
                local = self._bind(node.name, mutable=node.mutable and not node.by_reference)
                inner = self.pattern(node.inner) if node.inner else None
                return nodes.Bind(span, local, node.mutable if node.by_reference else None, inner)
            case tree.StructPattern():
                return self._struct(node)
            case tree.LiteralPattern():
                return nodes.Equals(span, expr(node.value))
            case tree.RangePattern():
                return nodes.Between(span, expr(node.low), expr(node.high), node.operator == "..=")
            case tree.ReferencePattern():
                return nodes.Through(span, self.pattern(node.inner))
            case tree.TuplePattern():
                first, rest, last = self._around_rest(node.items)
                if isinstance(rest, nodes.Bind):
                    message = "only the rest of a sequence can be given a name"
                    self.resolver.report.error(Code.UNEXPECTED_TOKEN, rest.span, message)
                return (
                    nodes.OpenTuple(span, first, last)
                    if rest
                    else nodes.Destructure(span, 0, first)
                )
            case tree.ArrayPattern():
                return nodes.Sequence(span, *self._around_rest(node.items))
            case tree.OrPattern():
                return self._alternatives(node)
        message = "`..` can stand once in a tuple or a sequence, or last in a struct or a variant"
        self.resolver.report.error(Code.UNEXPECTED_TOKEN, span, message)
        return nodes.Wildcard(span)

    def _around_rest(
        self, items: list[tree.Pattern]
    ) -> tuple[list[nodes.Pattern], nodes.Pattern | None, list[nodes.Pattern]]:
        for index, item in enumerate(items):
            if isinstance(item, tree.RestPattern):
                rest: nodes.Pattern = nodes.Wildcard(item.span)
            elif isinstance(item, tree.BindingPattern) and isinstance(item.inner, tree.RestPattern):
                rest = nodes.Bind(item.span, self._bind(item.name))
            else:
                continue
            before, after = items[:index], items[index + 1 :]
            return list(map(self.pattern, before)), rest, list(map(self.pattern, after))
        return list(map(self.pattern, items)), None, []

    def _bind(self, name: tree.Ident, *, mutable: bool = False) -> nodes.Local:
        if name.text in self.bound:
            message = f"`{name.text}` is bound twice in this pattern"
            self.resolver.report.error(Code.UNRESOLVED_NAME, name.span, message)
        local = self.shared.get(name.text) or nodes.Local(name.text, name.span, mutable)
        self.bound[name.text] = local
        return local

    def _alternatives(self, node: tree.OrPattern) -> nodes.Pattern:
        before, outer = dict(self.bound), self.shared
        options = [self.pattern(node.options[0])]
        first = self.bound
        self.shared = outer | first
        for option in node.options[1:]:
            self.bound = dict(before)
            options.append(self.pattern(option))
            for name in sorted(first.keys() ^ self.bound.keys()):
                message = f"`{name}` must be bound by every alternative"
                self.resolver.report.error(Code.UNRESOLVED_VALUE, option.span, message)
        self.bound, self.shared = self.bound | first, outer
        return nodes.AnyOf(node.span, options)

    def _path(self, node: tree.PathPattern) -> nodes.Pattern:
        name, span = node.path[-1], node.span
        if node.items is None and len(node.path) == 1:
            if name.text == "_":
                return nodes.Wildcard(span)
            if not name.text[0].isupper():
                return nodes.Bind(span, self._bind(name))
        if node.items is None and (owner := self._owner_of_constant(node.path)):
            return nodes.Equals(span, nodes.AssociatedUse(span, owner, name.text))
        items = node.items or []
        has_rest = bool(items) and isinstance(items[-1], tree.RestPattern)
        written = items[:-1] if has_rest else items
        fields = [(str(index), self.pattern(item)) for index, item in enumerate(written)]
        found = self._constructors(node.path)
        if isinstance(found, Const) and node.items is None:
            return nodes.Equals(span, nodes.ConstUse(span, found))
        if isinstance(found, list):
            return nodes.VariantPattern(span, found, fields, has_rest)
        if node.items is None and len(node.path) == 1:
            return nodes.Bind(span, self._bind(name))
        return self._unknown(node.path, fields)

    def _owner_of_constant(self, path: tree.Path) -> types.Ty | None:
        """The type in `Type.NAME`, unless that is meant for a variant."""
        if len(path) != 2:
            return None
        first, scope = path[0].text, self.resolver.site.scope
        ty = scope.generics.get(first) or lookup.primitive(self.module, first)
        ty = ty or self._type(path[:1])
        if ty and ty.kind is types.ADT:
            key, package = (path[1].text, ty.head), self.resolver.package
            return ty if key in package.methods_for else None
        return None if ty is types.UNKNOWN else ty

    def _struct(self, node: tree.StructPattern) -> nodes.Pattern:
        fields = [
            (field.name.text, self._field(field))
            for field in node.fields
            if isinstance(field, tree.FieldPattern)
        ]
        found = self._constructors(node.path)
        if isinstance(found, list):
            return nodes.VariantPattern(node.span, found, fields, len(fields) < len(node.fields))
        return self._unknown(node.path, fields)

    def _field(self, field: tree.FieldPattern) -> nodes.Pattern:
        if field.pattern:
            return self.pattern(field.pattern)
        return nodes.Bind(field.span, self._bind(field.name))

    def _constructors(self, path: tree.Path) -> list[Variant] | Const | None:
        """No variants at all where the path is a placeholder's, or is already reported."""
        scope, name = self.resolver.site.scope, path[-1]
        if len(path) == 1 and (variants := lookup.find_variants(self.module, name.text)):
            return variants
        outer = self._type(path[:-1]) if len(path) > 1 else None
        if outer and outer.kind is types.ADT:
            found: Named | None = lookup.find_member(outer.head, name, self.module)
        else:
            found = lookup.find_path(self.module, path)
        if isinstance(found, Variant):
            return [found]
        if isinstance(found, Const):
            return found
        if lookup.is_placeholder(found):
            return []
        ty = scope.self_type if name.text == "Self" else self._type(path)
        is_struct = ty and ty.kind is types.ADT and len(ty.head.variants) == 1
        return ty.head.variants if ty and is_struct else None

    def _type(self, path: tree.Path) -> types.Ty | None:
        scope = self.resolver.site.scope
        if path[0].text == "Self":
            return scope.self_type
        found = lookup.find_path(self.module, path)
        return signatures.type_named(found, None, path[0].span, scope) if found else None

    def _unknown(self, path: tree.Path, fields: list[tuple[str, nodes.Pattern]]) -> nodes.Pattern:
        name = ".".join(part.text for part in path)
        help = did_you_mean(name, lookup.visible_names(self.module))
        message = f"no variant or struct is named `{name}`"
        self.resolver.report.error(Code.UNKNOWN_VARIANT, path[-1].span, message, help=help)
        return nodes.VariantPattern(path[-1].span, [], fields)
