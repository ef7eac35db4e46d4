"""Written types and function headers, resolved."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report, counted, did_you_mean
from mighty.diagnostics.source import Span, end_of, start_of
from mighty.hir import constants, lookup, types
from mighty.hir.items import (
    Adt,
    Agent,
    Alias,
    Const,
    Function,
    Named,
    Placeholder,
    Protocol,
    Scope,
    Signature,
    Trait,
    TypeParameter,
    Variant,
    in_library,
)
from mighty.hir.types import UNIT, UNKNOWN, Ty, Var
from mighty.syntax import tree

EFFECTS = frozenset("alloc net fs time dom model spawn unsafe io rand block".split())
MAX_ARRAY_LENGTH = 1 << 24
_CAPABILITY_BY_NAME = {"fs": "Fs", "net": "Net", "clock": "Clock", "model": "Model", "dom": "Dom"}


def resolve_type(node: tree.Type, scope: Scope) -> Ty:
    ty = _written_type(node, scope)
    if ty.args and types.is_too_large(ty):
        report_too_large(scope.report, node.span)
        return UNKNOWN
    return ty


def report_too_large(report: Report, span: Span) -> None:
    if not report.has(Code.DEPTH_LIMIT_EXCEEDED):
        message, help = f"this type {types.TOO_LARGE}", "give a part of it a struct of its own"
        report.error(Code.DEPTH_LIMIT_EXCEEDED, span, message, help=help)


def _written_type(node: tree.Type, scope: Scope) -> Ty:
    package = scope.module.package
    match node:
        case tree.NamedType():
            return _named_type(node, scope)
        case tree.ReferenceType(target=tree.ArrayType(length=None, item=item)):
            target = types.slice_of(resolve_type(item, scope))
            return types.reference(target, mutable=bool(node.mutable))
        case tree.ReferenceType():
            return types.reference(resolve_type(node.target, scope), mutable=bool(node.mutable))
        case tree.PointerType():
            return types.pointer(resolve_type(node.target, scope))
        case tree.TupleType():
            return types.tuple_of(*[resolve_type(item, scope) for item in node.items])
        case tree.ArrayType(length=None):
            return package.core_adt("Vec").of(resolve_type(node.item, scope))
        case tree.ArrayType(length=tree.Expr() as written):
            length = constants.evaluate(written, scope)
            element = resolve_type(node.item, scope)
            if length is not None and fits_an_array(length, element):
                return types.make(types.ARRAY, length, (element,))
            message = f"an array's length is a constant from 0 to {MAX_ARRAY_LENGTH}"
            scope.report.error(Code.TYPE_MISMATCH, written.span, message)
        case tree.FunctionType():
            return _function_type(node, scope)
        case tree.ResultType():
            value, error = resolve_type(node.value, scope), resolve_type(node.error, scope)
            return package.core_adt("Result").of(value, error)
        case tree.UnionResultType():
            members = sorted(dict.fromkeys(resolve_type(e, scope) for e in node.errors), key=str)
            error = members[0] if len(members) == 1 else types.make(types.UNION, None, (*members,))
            return package.core_adt("Result").of(resolve_type(node.value, scope), error)
        case tree.DynType():
            if trait := resolve_trait(node.trait, scope):
                package.dyn_uses.append((trait, node.span))
                return types.make(types.DYN, trait)
        case _:
            message = "effects can follow only the result of a function"
            scope.report.error(Code.UNEXPECTED_TOKEN, node.span, message)
    return UNKNOWN


def _function_type(node: tree.FunctionType, scope: Scope) -> Ty:
    outcome = node.outcome
    if isinstance(outcome, tree.ResultType) and isinstance(outcome.error, tree.NamedType):
        name = outcome.error.path[0]
        is_stray = len(name.text) == 1 and scope.is_field and name.text not in scope.generics
        if _reads_as_row(outcome, scope) or (is_stray and not lookup.find(scope.module, name.text)):
            row = tree.Row(name.span, [], [name])
            outcome = tree.EffectfulType(outcome.span, outcome.value, row)
    result, written = resolve_outcome(outcome, scope)
    parameters = [resolve_type(parameter, scope) for parameter in node.parameters]
    head = _effects(written, scope) | {types.ROW} if written else frozenset()
    scope.module.package.writes_rows |= bool(written)
    for name in written.variables or () if written else ():
        head |= {types.ROW + name.text}
        if name.text not in scope.generics and name.text not in scope.rows:
            code = Code.ROW_VAR_IN_STRUCT if scope.is_field else Code.ROW_VAR_UNBOUND
            holder = "type" if scope.is_field else "function"
            message = f"the row variable `{name.text}` is not a parameter of this {holder}"
            help = f"list the effects, or declare it in `[{name.text}]` after the {holder}'s name"
            scope.report.error(code, name.span, message, help=help)
    return types.make(types.FN, head, (*parameters, result or UNIT))


def fits_an_array(length: int, item: Ty) -> bool:
    item = types.resolve(item)
    if item.kind is types.ARRAY and item.head:
        return fits_an_array(length * item.head, item.args[0])
    return 0 <= length <= MAX_ARRAY_LENGTH


def _reads_as_row(node: tree.ResultType, scope: Scope) -> bool:
    """`B !E`, with a space and a generic `E`, names a row variable and no error type."""
    return (
        isinstance(node.error, tree.NamedType)
        and node.error.path[0].text in scope.generics
        and start_of(node.error.span) - end_of(node.value.span) > 1
    )


def resolve_outcome(node: tree.Type | None, scope: Scope) -> tuple[Ty | None, tree.Row | None]:
    row = None
    if isinstance(node, tree.EffectfulType):
        row, node = node.row, node.result
    elif (
        isinstance(node, tree.ResultType)
        and isinstance(node.value, tree.TupleType)
        and isinstance(node.error, tree.NamedType)
        and _reads_as_row(node, scope)
    ):
        row, node = tree.Row(node.error.span, [], node.error.path), node.value
    return resolve_type(node, scope) if node else None, row


def _effects(row: tree.Row | None, scope: Scope) -> frozenset[str]:
    names = row.effects if row else []
    for name in names:
        if name.text not in EFFECTS:
            help = did_you_mean(name.text, EFFECTS)
            scope.report.warn(
                Code.UNRESOLVED_NAME, name.span, f"unknown effect `{name.text}`", help
            )
    return frozenset(name.text for name in names)


def _named_type(node: tree.NamedType, scope: Scope) -> Ty:
    name = node.path[-1].text
    arguments = [_type_argument(argument, scope) for argument in node.arguments or ()]
    if len(node.path) == 1:
        simple = scope.generics.get(name) or lookup.primitive(scope.module, name)
        simple = simple or (scope.self_type if name == "Self" else None)
        if simple:
            return simple if _has_arity(name, 0, arguments, node.span, scope) else UNKNOWN
        if name == "_" and scope.is_body:
            return Var()
        if name == "Slice" and in_library(scope.module):
            return types.slice_of(arguments[0])
    named = lookup.find_path(scope.module, node.path)
    found = type_named(named, arguments, node.span, scope) if named else None
    if found:
        return found
    if isinstance(named, Trait):
        help: str | None = f"a value of any type that has this trait is a `dyn {name}`"
    else:
        help = did_you_mean(name, [*types.PRIMITIVES, *lookup.visible_names(scope.module)])
    message = f"`{name}` is not a type" if named else f"unknown type `{name}`"
    scope.report.error(Code.UNRESOLVED_TYPE, node.span, message, help=help)
    return UNKNOWN


def _type_argument(node: tree.Type, scope: Scope) -> Ty:
    if isinstance(node, tree.NamedType) and len(node.path) == 1:
        name = node.path[0].text
        if name not in scope.generics and name not in types.PRIMITIVES:
            named = lookup.find(scope.module, name) or lookup.find_variants(scope.module, name)
            if named and isinstance(named, Function | Const | Variant | list):
                message = f"`{name}` is a value, and a type is needed here"
                scope.report.error(Code.GENERIC_ARG_MISMATCH, node.span, message)
                return UNKNOWN
    return resolve_type(node, scope)


def type_named(named: Named, arguments: list[Ty] | None, span: Span, scope: Scope) -> Ty | None:
    """The type that a definition stands for. Without `arguments`, they are left to inference."""
    if isinstance(named, Placeholder):
        return UNKNOWN
    if isinstance(named, Agent | Protocol):
        valid = _has_arity(named.name, 0, arguments or [], span, scope)
        return types.make(types.HANDLE, named) if valid else UNKNOWN
    if not isinstance(named, Adt | Alias):
        return None
    if arguments is None:
        arguments = [Var() for _ in named.generics]
    if not _has_arity(named.name, len(named.generics), arguments, span, scope):
        return UNKNOWN
    if isinstance(named, Adt):
        return named.of(*arguments)
    return types.substitute(alias_target(named), dict(zip(named.generics, arguments, strict=True)))


def alias_target(alias: Alias) -> Ty:
    if alias.target is None:
        if alias.resolving:
            message = f"`{alias.name}` is defined in terms of itself"
            alias.module.package.report.error(Code.UNRESOLVED_TYPE, alias.span, message)
            return UNKNOWN
        alias.resolving = True
        scope = Scope(alias.module, {ty.head.name: ty for ty in alias.generics})
        alias.target = resolve_type(alias.syntax.type, scope)
    return alias.target


def _has_arity(name: str, wanted: int, arguments: list[Ty], span: Span, scope: Scope) -> bool:
    if len(arguments) != wanted:
        message = f"`{name}` takes {counted(wanted, 'type argument')}, not {len(arguments)}"
        scope.report.error(Code.WRONG_GENERIC_ARITY, span, message)
    return len(arguments) == wanted


def resolve_trait(path: tree.Path, scope: Scope) -> Trait | None:
    found = lookup.find_path(scope.module, path)
    if not isinstance(found, Trait | Placeholder):
        name = path[-1].text
        help = did_you_mean(name, lookup.visible_names(scope.module))
        scope.report.error(Code.UNRESOLVED_TYPE, path[-1].span, f"no trait `{name}`", help=help)
    return found if isinstance(found, Trait) else None


def type_parameters(generics: list[tree.Generic] | None) -> list[Ty]:
    return [types.make(types.PARAM, TypeParameter(each.name.text)) for each in generics or ()]


def with_generics(scope: Scope, parameters: list[Ty], *clauses: list[tree.Generic] | None) -> Scope:
    """A scope in which `parameters` are known, with the bounds that `clauses` put on them."""
    if not parameters and not any(clauses):
        return scope
    named = scope.generics | {ty.head.name: ty for ty in parameters}
    declared = [generic.name for generic in clauses[0] or ()]
    for index, name in enumerate(declared):
        if any(name.text == each.text for each in declared[:index]):
            scope.report.error(Code.UNRESOLVED_NAME, name.span, f"`{name.text}` is declared twice")
    inner = Scope(scope.module, named, scope.self_type)
    for generic in (generic for clause in clauses for generic in clause or ()):
        bounded = named.get(generic.name.text)
        if bounded not in parameters:
            message = f"`{generic.name.text}` is not a type parameter of this declaration"
            scope.report.error(Code.UNRESOLVED_TYPE, generic.name.span, message)
            continue
        for path in generic.bounds or ():
            if trait := resolve_trait(path, inner):
                bounded.head.bounds += trait.lineage()
    return inner


def signature_of(function: Function) -> Signature:
    if function.signature:
        return function.signature
    syntax, outer = function.syntax, list(function.scope.generics.values())
    own = type_parameters(syntax.generics)
    scope = function.scope = with_generics(function.scope, own, syntax.generics, syntax.where)
    result, row = resolve_outcome(syntax.outcome, scope)
    row = syntax.effects or row
    variables = tuple(name.text for name in row.variables or ()) if row else ()
    if variables:
        function.scope = Scope(scope.module, scope.generics, scope.self_type, rows=variables)
    function.signature = Signature(
        outer + [ty for ty in own if ty.head.name not in variables],
        [_parameter_type(parameter, function) for parameter in syntax.parameters],
        result or UNIT,
        _effects(row, scope) if row else None,
        variables,
    )
    return function.signature


def _parameter_type(parameter: tree.Parameter, function: Function) -> Ty:
    scope, name = function.scope, parameter.name.text
    if parameter.type:
        return resolve_type(parameter.type, scope)
    if name == "self":
        if scope.self_type is None:
            message = "`self` needs an enclosing `impl`, `trait` or `agent`"
            scope.report.error(Code.UNRESOLVED_VALUE, parameter.span, message)
        return scope.self_type or UNKNOWN
    if function.public or function.export_abi or function.extern_abi or scope.generics:
        kind = "generic" if scope.generics else "public or foreign"
        message = f"parameter `{name}` of a {kind} function needs a type"
        help = f"write `{name}: Type`"
        scope.report.error(Code.PUB_PARAM_NEEDS_TYPE, parameter.span, message, help=help)
        return UNKNOWN
    return inferred_parameter_type(name, scope)


def inferred_parameter_type(name: str, scope: Scope) -> Ty:
    if name in _CAPABILITY_BY_NAME:
        return scope.module.package.core_adt(_CAPABILITY_BY_NAME[name]).of()
    return Var()


def is_tainted(written: tree.Type | None) -> bool:
    """`Tainted[T]` is `T`, so only the syntax shows it."""
    return isinstance(written, tree.NamedType) and written.path[-1].text == "Tainted"


def is_source(function: Function) -> bool:
    return "taints" in function.attributes or is_tainted(function.syntax.outcome)
