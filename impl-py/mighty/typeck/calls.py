"""Calls of functions, methods and function values, and closures."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import counted, did_you_mean
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Function, Impl, Shape, Trait, has_attribute, in_library, is_core
from mighty.hir.nodes import Expr
from mighty.hir.signatures import is_source, signature_of
from mighty.hir.types import ADT, FN, REF, UNKNOWN, Ty, Var, resolve, substitute
from mighty.typeck import privacy, properties, traits
from mighty.typeck.checker import Checker, infers, useful
from mighty.typeck.generics import check_sized, instantiate
from mighty.typeck.unify import is_open, match_generic, settle, unify
from mighty.typeck.values import (
    borrowed_argument,
    find_field,
    is_permissive,
    not_yet_known,
    require_duplicable,
)


def _instance(
    checker: Checker, function: Function, written: list[Ty] | None, owner: Ty | None, span: Span
) -> tuple[list[Ty], list[Ty], Ty]:
    """The type arguments, the parameters and the result of one use of a function."""
    signature = signature_of(function)
    if "sink" in function.attributes or is_source(function):
        checker.package.reaching_outside.add(checker.function)
    if owner:
        privacy.check_method(checker, function, span)
    if not signature.generics and not written:
        return [], signature.parameters, signature.result
    parent = function.owner
    inherited = len(parent.generics) if isinstance(parent, Impl) else int(isinstance(parent, Trait))
    arguments = instantiate(checker, function.name, signature.generics, written, span, inherited)
    if not in_library(function.module):
        checker.later(
            lambda: check_sized(checker, function.name, signature.generics, arguments, span)
        )
    bindings = dict(zip(signature.generics, arguments, strict=True))
    if owner and function.scope.self_type:
        unify(substitute(function.scope.self_type, bindings), owner)
    parameters = [substitute(parameter, bindings) for parameter in signature.parameters]
    return arguments, parameters, substitute(signature.result, bindings)


def _call(
    checker: Checker,
    node: nodes.CallValue | nodes.MethodCall,
    function: Function,
    instance: tuple[list[Ty], list[Ty], Ty],
    hint: Ty | None,
    receiver: Expr | None = None,
) -> Expr:
    type_arguments, parameters, result = instance
    wanted = parameters[1:] if receiver else parameters
    hint = useful(hint)
    if hint and result.kind is hint.kind is ADT and result.head is hint.head and type_arguments:
        if match_generic(hint, result, {}):
            unify(result, hint)
    if function.syntax.qualifier == "unsafe":
        checker.require_unsafe(node.span, f"calling `{function.name}`")
    if "duplicates" in function.attributes and receiver and checker.package.library:
        original = checker.deref(receiver)
        checker.later(lambda: require_duplicable(checker, original))
    if len(node.arguments) != len(wanted):
        is_narrowing = "narrows" in function.attributes
        code = Code.CAP_CONSTRAINT_INVALID if is_narrowing else Code.WRONG_ARG_COUNT
        _report_count(checker, node, f"`{function.name}`", len(wanted), code)
        return checker.typed(
            checker.unresolved(node.span, function.name, [], node.arguments), result
        )
    arguments = check_arguments(checker, node.arguments, wanted, lends=in_library(function.module))
    if receiver:
        arguments.insert(0, receiver)
    if not (type_arguments or all(each.settled for each in parameters)):
        checker.inference.called.append(function)
    if not signature_of(function).result.settled:
        checker.inference.check_now(function)
    return nodes.Call(node.span, function, type_arguments, arguments, ty=result)


def check_arguments(
    checker: Checker, arguments: list[Expr], parameters: list[Ty], *, lends: bool = False
) -> list[Expr]:
    """Closures come last, since the other arguments tell what their parameters are."""
    typed = list(arguments)
    for index in sorted(range(len(typed)), key=lambda at: isinstance(typed[at], nodes.Lambda)):
        argument, parameter = arguments[index], parameters[index]
        if lends and parameter.kind is REF and not parameter.head:
            typed[index] = borrowed_argument(checker, argument, parameter.args[0])
        else:
            typed[index] = checker.check(argument, parameter)
    return typed


def _report_count(
    checker: Checker, node: nodes.CallValue | nodes.MethodCall, name: str, wanted: int, code: Code
) -> None:
    message = f"{name} takes {counted(wanted, 'argument')}, not {len(node.arguments)}"
    checker.report.error(code, node.span, message)


@infers(nodes.CallValue)
def _call_value(checker: Checker, node: nodes.CallValue, hint: Ty | None) -> Expr:
    callee = node.callee
    if not isinstance(callee, nodes.FunctionUse | nodes.AssociatedUse):
        return _call_closure(checker, node, checker.infer(callee))
    function, owner = _named_function(checker, callee)
    if isinstance(function, Expr):
        return checker.unresolved(node.span, _name_of(function), [], node.arguments)
    if signature_of(function).row_variables:
        _check_closure_count(checker, node, function)
    instance = _instance(checker, function, callee.type_arguments, owner, callee.span)
    return _call(checker, node, function, instance, hint)


def _name_of(unresolved: Expr) -> str:
    return unresolved.name if isinstance(unresolved, nodes.Unresolved) else "this call"


def _check_closure_count(checker: Checker, node: nodes.CallValue, function: Function) -> None:
    wanted = sum(parameter.kind is FN for parameter in signature_of(function).parameters)
    given = sum(isinstance(argument, nodes.Lambda) for argument in node.arguments)
    miscounted = len(node.arguments) != len(signature_of(function).parameters)
    if given > wanted or (given != wanted and miscounted):
        message = f"`{function.name}` takes {counted(wanted, 'function')}, not {given}"
        checker.report.error(Code.ROW_VAR_ARITY_MISMATCH, node.span, message)


def _call_closure(checker: Checker, node: nodes.CallValue, callee: Expr) -> Expr:
    while resolve(callee.ty).kind is REF or is_core(resolve(callee.ty), "Box"):
        callee = checker.deref(callee)
    node.callee = callee
    if is_open(resolve(callee.ty)):
        unify(callee.ty, types.function_type([Var() for _ in node.arguments], Var()))
    ty = resolve(callee.ty)
    if ty.kind is FN and len(node.arguments) == len(ty.args) - 1:
        node.arguments = check_arguments(checker, node.arguments, list(ty.args[:-1]))
        node.ty = ty.args[-1]
        return node
    if ty.kind is FN:
        _report_count(checker, node, "this function", len(ty.args) - 1, Code.WRONG_ARG_COUNT)
    elif not is_permissive(checker, callee):
        checker.report.error(Code.NOT_CALLABLE, callee.span, f"`{ty}` is not a function")
    return checker.unresolved(node.span, _name_of(callee), [callee], node.arguments)


def _named_function(
    checker: Checker, use: nodes.FunctionUse | nodes.AssociatedUse
) -> tuple[Function | Expr, Ty | None]:
    if isinstance(use, nodes.FunctionUse):
        return use.function, None
    owner, name = resolve(use.owner), use.name
    help: str | None
    if properties.is_capability(owner):
        message = f"`{owner}` is a kind of capability and not one that you hold"
        help = f"take one as a parameter and call `.{name}` on that"
        return checker.fail(Code.CAP_NAME_UNBOUND, use.span, message, help), None
    if found := _method_of(checker, owner, name, use.span):
        return found, owner
    if owner is UNKNOWN or has_attribute(owner, "placeholder"):
        return nodes.Unresolved(use.span, f"{owner}.{name}"), None
    if owner.kind is ADT and owner.head.shape is Shape.ENUM and name[0].isupper():
        help = did_you_mean(name, [variant.name for variant in owner.head.variants])
        message = f"enum `{owner.head.name}` has no variant `{name}`"
        return checker.fail(Code.UNKNOWN_VARIANT, use.span, message, help), None
    return _no_such_method(checker, [owner], name, use.span), None


@infers(nodes.FunctionUse, nodes.AssociatedUse)
def _function_value(
    checker: Checker, use: nodes.FunctionUse | nodes.AssociatedUse, _: Ty | None
) -> Expr:
    function, owner = _named_function(checker, use)
    if isinstance(function, Expr):
        return function
    arguments, parameters, result = _instance(
        checker, function, use.type_arguments, owner, use.span
    )
    if "constant" in function.attributes:
        return nodes.Call(use.span, function, arguments, [], ty=result)
    if function.syntax.qualifier == "unsafe":
        checker.require_unsafe(use.span, f"using `{function.name}`")
    ty = types.function_type(parameters, result)
    return nodes.FunctionUse(use.span, function, arguments, ty=ty)


def _method_of(
    checker: Checker, ty: Ty, name: str, span: Span, *, universal: bool = True
) -> Function | None:
    """An inherent method comes first, then a trait's, then one that every type has."""
    if ty.kind is ADT and ty.head.shape is Shape.AGENT_STATE:
        agent = next(each for each in checker.package.agents if each.state is ty.head)
        return agent.methods.get(name)
    bounds: list[Trait] = []
    if ty.kind in (types.PARAM, types.DYN):
        bounds = ty.head.bounds if ty.kind is types.PARAM else ty.head.lineage()
    from_traits = {trait: trait.methods[name] for trait in bounds if name in trait.methods}
    fallback = None
    for impl, method in traits.methods_for(checker.package, ty, name):
        if traits.instance_of(checker.package, impl, ty) is None:
            continue
        if impl.trait:
            from_traits[impl.trait] = impl.trait.methods.get(name, method)
        elif impl.target.kind is not types.PARAM or impl.target.head.bounds:
            return method
        elif universal:
            fallback = method
    if len(from_traits) > 1:
        names = " and ".join(f"`{trait.name}`" for trait in from_traits)
        help = f"choose one, as in `{next(iter(from_traits)).name}.{name}(value)`"
        message = f"`{ty}` has `{name}` from {names}"
        checker.report.error(Code.METHOD_AMBIGUOUS, span, message, help=help)
    return next(iter(from_traits.values()), fallback)


@infers(nodes.MethodCall)
def _method_call(checker: Checker, node: nodes.MethodCall, hint: Ty | None) -> Expr:
    name, span = node.name, node.name_span
    receiver = checker.through_references(checker.infer(node.receiver))
    if is_permissive(checker, receiver) and not _is_printing(receiver, name):
        return checker.unresolved(node.span, f"{receiver.ty}.{name}", [receiver], node.arguments)
    tried: list[Ty] = []
    place: Expr | None = receiver
    method = None
    help: str | None
    while place and not is_open(resolve(place.ty)):
        tried.append(resolve(place.ty))
        if method := _method_of(checker, tried[-1], name, span, universal=False):
            break
        place = checker.step_inward(place)
    field = None if method and method.is_method else find_field(checker, receiver, name, None)
    if field and resolve(field.ty).kind is FN:
        find_field(checker, receiver, name, span)
        return _call_closure(checker, nodes.CallValue(node.span, field, node.arguments), field)
    if method is None:
        place, method = receiver, _universal_method(checker, name)
    if method and place and method.is_method:
        if isinstance(method.owner, Trait) and place.ty.kind is types.VAR:
            _default_if_possible(checker, place.ty, method.owner)
        instance = _instance(checker, method, node.type_arguments, place.ty, span)
        passed = _passed_as_self(checker, place, instance[1][0])
        return _call(checker, node, method, instance, hint, passed)
    if tried and node.needs:
        checker.fail(Code.TYPE_MISMATCH, span, f"{node.needs}, and this is `{tried[0]}`")
    elif not tried:
        not_yet_known(checker, receiver)
    elif method:
        help = f"call it as `{tried[0]}.{name}(...)`"
        checker.fail(Code.METHOD_NOT_FOUND, span, f"`{name}` takes no `self`", help)
    elif has_attribute(tried[0], "open_methods"):
        message = f"`{tried[0]}` is not known to have a method `{name}`, so this is not checked"
        help = did_you_mean(name, _method_names(checker, tried))
        checker.report.warn(Code.CAP_METHOD_UNKNOWN, span, message, help)
    else:
        _no_such_method(checker, tried, name, span)
    return checker.unresolved(node.span, f"{receiver.ty}.{name}", [receiver], node.arguments)


def _is_printing(receiver: Expr, name: str) -> bool:
    return resolve(receiver.ty) is not UNKNOWN and name in ("to_str", "to_string")


def _universal_method(checker: Checker, name: str) -> Function | None:
    for impl, method in traits.methods_named(checker.package, name):
        if not impl.trait and impl.target.kind is types.PARAM and not impl.target.head.bounds:
            return method
    return None


def _default_if_possible(checker: Checker, number: Ty, trait: Trait) -> None:
    """A bare literal takes the type of the only impl that it could have."""
    impls = [
        impl
        for impl in checker.package.impls_of.get(trait, ())
        if match_generic(impl.target, number, {})
    ]
    if len(impls) == 1 and not impls[0].target.generic:
        unify(number, impls[0].target)
    else:
        settle(number)


def _passed_as_self(checker: Checker, place: Expr, wanted: Ty) -> Expr:
    wanted = resolve(wanted)
    if wanted.kind is REF and resolve(place.ty).kind is not REF:
        return checker.require(checker.borrow(place, mutable=wanted.head), wanted)
    if resolve(place.ty).kind is types.DYN:
        _require_duplicable_inside(checker, place)
        return checker.borrow(place)
    if nodes.is_place(place) and properties.can_duplicate(place.ty):
        place = checker.typed(nodes.Copy(place.span, place), place.ty)
    return checker.require(place, wanted)


def _require_duplicable_inside(checker: Checker, dyn: Expr) -> None:
    """A method with a bare `self` is given a duplicate of what a `dyn` holds."""
    for impl in checker.package.impls_of.get(resolve(dyn.ty).head, ()):
        if part := properties.part_against_sharing(impl.target):
            message = f"this call duplicates what the `dyn` holds, and `{part}` has no copy"
            label, help = (impl.span, "it may be one of these"), "let the method take `&self`"
            checker.report.error(Code.MOVE_OUT_OF_REF, dyn.span, message, label, help=help)
            return


def _method_names(checker: Checker, tried: list[Ty]) -> list[str]:
    package = checker.package
    return [
        each
        for each in {*package.methods, *(package.library or package).methods}
        for impl, _ in traits.methods_named(package, each)
        if any(traits.instance_of(package, impl, inner) is not None for inner in tried)
    ]


def _no_such_method(checker: Checker, tried: list[Ty], name: str, span: Span) -> Expr:
    ty, package, known = tried[0], checker.package, _method_names(checker, tried)
    is_users = ty.kind in (types.PARAM, types.DYN, types.HANDLE)
    is_users = is_users or (ty.kind is ADT and not in_library(ty.head.module))
    message, help = f"`{ty}` has no method `{name}`", did_you_mean(name, known)
    offering = [impl.trait for impl, _ in traits.methods_named(package, name) if impl.trait]
    if ty.kind is types.PARAM and offering:
        help = f"`{offering[0].name}` has it; add the bound `{ty}: {offering[0].name}`"
    elif ty.kind is types.HANDLE and name[0].isupper():
        help = f"send a message with `!{name}(...)`, or ask with `?{name}(...)`"
    if properties.is_capability(ty):
        narrows = any("narrows" in m.attributes for _, m in traits.methods_named(package, name))
        code = Code.CAP_CONSTRAINT_INVALID if narrows else Code.CAP_METHOD_UNKNOWN
    else:
        code = Code.METHOD_NOT_FOUND if is_users else Code.UNKNOWN_METHOD
    return checker.fail(code, span, message, help)
