"""Names, paths, calls and literals of structs: the expressions whose meaning depends on lookup."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import did_you_mean
from mighty.diagnostics.source import Span
from mighty.hir import lookup, macros, nodes, signatures, types
from mighty.hir.items import (
    Adt,
    Agent,
    Const,
    Function,
    Module,
    Named,
    Placeholder,
    Shape,
    Trait,
    Variant,
    has_attribute,
    is_core,
)
from mighty.hir.resolver import Resolver, resolves
from mighty.hir.synthetic import bind
from mighty.hir.types import Ty
from mighty.records import record
from mighty.syntax import tree


@record
class _Variants:
    candidates: list[Variant]
    type_arguments: list[Ty] | None = None


# What a path can mean before it is known how it is used.
_Meaning = nodes.Expr | Named | Ty | _Variants


def _meaning(resolver: Resolver, node: tree.Expr) -> _Meaning:
    if isinstance(node, tree.Ident):
        return _name(resolver, node)
    if isinstance(node, tree.Member):
        return _member(resolver, _meaning(resolver, node.target), node)
    if isinstance(node, tree.Turbofish):
        return _instantiated(resolver, _meaning(resolver, node.target), node)
    return resolver.expr(node)


def _name(resolver: Resolver, node: tree.Ident) -> _Meaning:
    name, site = node.text, resolver.site
    if shadowed := site.locals.get(name):
        return resolver.use(shadowed[-1], node.span)
    if name in site.arguments:
        argument, caller = site.arguments[name]
        with resolver.at(caller):
            return _meaning(resolver, argument)
    if resolver.agent and resolver.receiver and name in resolver.agent.state.variants[0].fields:
        if resolver.closures:
            return _captured_state(resolver, node)
        state = nodes.Deref(node.span, nodes.Use(node.span, resolver.receiver))
        return nodes.Field(node.span, state, name)
    scope = site.scope
    ty = scope.generics.get(name) or (scope.self_type if name == "Self" else None)
    if ty := ty or lookup.primitive(scope.module, name):
        return ty
    found = lookup.find(scope.module, name)
    if not isinstance(found, Function | Const):
        if variants := lookup.find_variants(scope.module, name):
            if not (found and _outranks(found, variants[0], resolver)):
                return _Variants(variants)
    return found or _unknown(resolver, node)


def _outranks(found: Named, variant: Variant, resolver: Resolver) -> bool:
    """A type hides a variant of its name, unless it is only a placeholder."""
    return not lookup.is_placeholder(found) or variant.adt.module.package is not resolver.package


def _captured_state(resolver: Resolver, node: tree.Ident) -> nodes.Expr:
    """A closure takes a copy of the one field that it names, and not the whole agent."""
    assert resolver.receiver
    outermost = resolver.closures[0]
    state = nodes.Deref(node.span, nodes.Use(node.span, resolver.receiver))
    inner = nodes.Local(node.text, node.span, kept=True)
    outermost.captures[inner] = nodes.Field(node.span, state, node.text), inner
    outermost.own.add(inner)
    return resolver.use(inner, node.span)


def _unknown(resolver: Resolver, node: tree.Ident) -> nodes.Expr:
    name, site, report = node.text, resolver.site, resolver.report
    help = None
    if not report.is_flooded:
        in_scope = [each for each, shadowed in site.locals.items() if shadowed]
        help = did_you_mean(name, [*in_scope, *lookup.visible_names(site.scope.module)])
        if name in ("True", "False"):
            help = did_you_mean(name, [name.lower()])
    if resolver.lenient:
        report.warn(Code.UNRESOLVED_VALUE, node.span, f"unknown name `{name}`", help)
    else:
        report.error(Code.UNRESOLVED_VALUE, node.span, f"unknown name `{name}`", help=help)
        if elsewhere := resolver.package.capability_names.get(name):
            message = f"capability `{name}` belongs to another function"
            label = (elsewhere, "it is a parameter here")
            help = "take it as a parameter"
            report.error(Code.CAP_SCOPE_VIOLATION, node.span, message, label, help=help)
    return nodes.Unresolved(node.span, name)


def _as_type(resolver: Resolver, meaning: _Meaning, span: Span) -> Ty | None:
    if isinstance(meaning, Ty):
        return meaning
    if isinstance(meaning, Trait):
        return types.make(types.DYN, meaning)
    if isinstance(meaning, nodes.Expr | _Variants | Placeholder):
        return None
    return signatures.type_named(meaning, None, span, resolver.site.scope)


def _member(resolver: Resolver, outer: _Meaning, node: tree.Member) -> _Meaning:
    name = node.name.text
    if isinstance(outer, Module | Placeholder):
        found = lookup.find_member(outer, node.name, resolver.site.scope.module)
        return _Variants([found]) if isinstance(found, Variant) else found
    if isinstance(outer, Trait) and name in outer.methods:
        return outer.methods[name]
    owner = _as_type(resolver, outer, node.span)
    if owner is None:
        return nodes.Field(node.span, _value(resolver, outer, node.target.span), name)
    if owner.kind is types.ADT and owner.head.shape is Shape.ENUM:
        if variant := owner.head.variant(name):
            return _Variants([variant], list(owner.args))
    return nodes.AssociatedUse(node.span, owner, name)


def _instantiated(resolver: Resolver, generic: _Meaning, node: tree.Turbofish) -> _Meaning:
    scope = resolver.site.scope
    arguments = [signatures.resolve_type(argument, scope) for argument in node.arguments]
    if isinstance(generic, Function):
        return nodes.FunctionUse(node.span, generic, arguments)
    if isinstance(generic, _Variants | nodes.AssociatedUse):
        generic.type_arguments = arguments
        return generic
    if isinstance(generic, nodes.Field):
        return nodes.MethodCall(node.span, generic.target, generic.name, node.span, arguments, [])
    if not isinstance(generic, nodes.Expr | Ty):
        if found := signatures.type_named(generic, arguments, node.span, scope):
            return found
    return resolver.fail(Code.WRONG_GENERIC_ARITY, node.span, "this takes no type arguments")


def _value(resolver: Resolver, meaning: _Meaning, span: Span) -> nodes.Expr:
    if isinstance(meaning, nodes.Expr):
        return meaning
    if isinstance(meaning, _Variants):
        return _variant_value(meaning, span)
    if not isinstance(meaning, Ty) and lookup.is_placeholder(meaning):
        return nodes.Unresolved(span, meaning.name)
    if isinstance(meaning, Function):
        if "constant" in meaning.attributes:
            return nodes.CallValue(span, nodes.FunctionUse(span, meaning), [])
        return nodes.FunctionUse(span, meaning)
    if isinstance(meaning, Const):
        return nodes.ConstUse(span, meaning)
    if meaning is types.UNIT:
        return nodes.Tuple(span, [])
    if isinstance(meaning, Adt) and "capability" in meaning.attributes:
        message = f"`{meaning.name}` is a kind of capability and not one that you hold"
        return resolver.fail(Code.CAP_NAME_UNBOUND, span, message, "take one as a parameter")
    if isinstance(meaning, Adt) and meaning.shape is Shape.STRUCT:
        if not meaning.variants[0].fields:
            return nodes.Construct(span, meaning.variants, None, [])
    name = meaning if isinstance(meaning, Ty) else meaning.name
    return resolver.fail(Code.UNRESOLVED_VALUE, span, f"`{name}` is not a value")


def _variant_value(meaning: _Variants, span: Span) -> nodes.Expr:
    """A variant with a payload, named but not called, is a function."""
    names = list(meaning.candidates[0].fields)
    if not names or not meaning.candidates[0].is_positional:
        return nodes.Construct(span, meaning.candidates, meaning.type_arguments, [])
    parameters = [nodes.Local(name, span, ty=types.Var()) for name in names]
    fields: list[tuple[str, Span, nodes.Expr]]
    fields = [(local.name, span, nodes.Use(span, local)) for local in parameters]
    body = nodes.Construct(span, meaning.candidates, meaning.type_arguments, fields)
    return nodes.Lambda(span, parameters, types.Var(), body, [])


@resolves(tree.Ident, tree.Member, tree.Turbofish)
def _path(resolver: Resolver, node: tree.Expr) -> nodes.Expr:
    return _value(resolver, _meaning(resolver, node), node.span)


@resolves(tree.Call)
def _call(resolver: Resolver, node: tree.Call) -> nodes.Expr:
    callee, span = node.callee, node.span
    if isinstance(callee, tree.Ident) and (special := _special_call(resolver, callee, node)):
        return special
    meaning = _meaning(resolver, callee)
    if isinstance(meaning, Function) and not lookup.is_placeholder(meaning):
        if "prints" in meaning.attributes:
            line = macros.joined_by_spaces(resolver, node.arguments, span)
            return nodes.CallValue(span, nodes.FunctionUse(callee.span, meaning), [line])
        meaning = nodes.FunctionUse(callee.span, meaning)
    arguments = resolver.exprs(node.arguments)
    if isinstance(meaning, nodes.Field) and isinstance(callee, tree.Member):
        at = callee.name.span
        return nodes.MethodCall(span, meaning.target, meaning.name, at, None, arguments)
    if isinstance(meaning, nodes.MethodCall) and isinstance(callee, tree.Turbofish):
        meaning.span, meaning.arguments = span, arguments
        return meaning
    if isinstance(meaning, _Variants):
        fields = [(str(index), each.span, each) for index, each in enumerate(arguments)]
        return nodes.Construct(span, meaning.candidates, meaning.type_arguments, fields)
    if isinstance(meaning, Agent):
        message = f"`{meaning.name}` is an agent"
        return resolver.fail(Code.NOT_CALLABLE, span, message, "start one with `spawn`")
    if isinstance(meaning, Adt) and "called_to_convert" in meaning.attributes:
        meaning = nodes.AssociatedUse(callee.span, meaning.of(), "from_str")
    return nodes.CallValue(span, _value(resolver, meaning, callee.span), arguments)


def _special_call(resolver: Resolver, name: tree.Ident, node: tree.Call) -> nodes.Expr | None:
    """A call of an agent's own method, or of a macro without its `!`."""
    site = resolver.site
    if site.locals.get(name.text) or name.text in site.arguments:
        return None
    if resolver.agent and resolver.receiver and name.text in resolver.agent.methods:
        receiver = resolver.use(resolver.receiver, name.span)
        arguments = resolver.exprs(node.arguments)
        return nodes.MethodCall(node.span, receiver, name.text, name.span, None, arguments)
    if name.text in site.scope.module.names:
        return None
    macro = lookup.find_macro(site.scope.module, name.text)
    return macros.expand(resolver, macro, node.arguments, node.span) if macro else None


@resolves(tree.StructLiteral)
def _struct_literal(resolver: Resolver, node: tree.StructLiteral) -> nodes.Expr:
    target, span = node.target, node.span
    is_name = isinstance(target, tree.Ident) and target.text != "Self"
    if isinstance(target, tree.Ident) and is_name and target.text not in resolver.site.arguments:
        module = resolver.site.scope.module
        if not (lookup.find(module, target.text) or lookup.find_variants(module, target.text)):
            help = did_you_mean(target.text, lookup.visible_names(module))
            message = f"unknown type `{target.text}`"
            return resolver.fail(Code.UNRESOLVED_TYPE, target.span, message, help)
    meaning = _meaning(resolver, target)
    if resolver.agent and meaning is resolver.agent:
        meaning = resolver.agent.state
    ty = _as_type(resolver, meaning, target.span)
    if ty and is_core(ty, "Map") and resolver.package.library:
        return _map_literal(resolver, ty, node)
    fields, base = _field_values(resolver, node)
    if isinstance(meaning, _Variants):
        return nodes.Construct(span, meaning.candidates, meaning.type_arguments, fields, base)
    if isinstance(meaning, Placeholder) or (ty and has_attribute(ty, "placeholder")):
        operands = [value for _, _, value in fields]
        return nodes.Unresolved(span, resolver.report.sources.text(target.span), operands)
    if ty is None or ty.kind is not types.ADT or ty.head.shape is Shape.ENUM:
        message = f"`{resolver.report.sources.text(target.span)}` is not a struct"
        return resolver.fail(Code.NOT_A_STRUCT, target.span, message)
    return nodes.Construct(span, ty.head.variants, list(ty.args), fields, base)


def _field_values(
    resolver: Resolver, node: tree.StructLiteral
) -> tuple[list[tuple[str, Span, nodes.Expr]], nodes.Expr | None]:
    fields, base = [], None
    for field in node.fields:
        if isinstance(field, tree.BaseValue):
            base = resolver.expr(field.value)
        elif isinstance(field.key, tree.Ident):
            fields.append((field.key.text, field.key.span, resolver.expr(field.value or field.key)))
        else:
            resolver.fail(Code.UNEXPECTED_TOKEN, field.key.span, "expected the name of a field")
    return fields, base


def _map_literal(resolver: Resolver, ty: Ty, node: tree.StructLiteral) -> nodes.Expr:
    span = node.span
    table = resolver.own(nodes.Local("map", span, mutable=True))
    empty = nodes.CallValue(span, nodes.AssociatedUse(span, ty, "new"), [])
    statements: list[nodes.Expr] = [bind(table, empty)]
    for entry in node.fields:
        if isinstance(entry, tree.BaseValue) or entry.value is None:
            return resolver.fail(Code.UNEXPECTED_TOKEN, entry.span, "expected `key: value`")
        pair = resolver.exprs([entry.key, entry.value])
        receiver = nodes.Use(entry.span, table)
        statements.append(nodes.MethodCall(entry.span, receiver, "insert", entry.span, None, pair))
    return nodes.Block(span, statements, nodes.Use(span, table), effect="alloc")


@resolves(tree.Spawn)
def spawn(resolver: Resolver, node: tree.Spawn) -> nodes.Expr:
    found = lookup.find_path(resolver.site.scope.module, node.agent)
    arguments = resolver.exprs(node.arguments)
    if isinstance(found, Agent):
        return nodes.Spawn(node.span, found, arguments)
    if isinstance(found, Adt) and found.start:
        shared = [nodes.Copy(argument.span, argument) for argument in arguments]
        start = nodes.FunctionUse(node.span, found.start)
        return nodes.CallValue(node.span, start, list(shared))
    if found is None:
        _unknown(resolver, node.agent[0])
    elif not lookup.is_placeholder(found):
        message = f"`{found.name}` is neither an agent nor a supervisor"
        resolver.fail(Code.NOT_CALLABLE, node.span, message)
    return nodes.Unresolved(node.span, node.agent[-1].text, arguments)
