"""The borrow checker, for a function and for the instances of generic ones that it uses."""

from collections.abc import Callable
from functools import partial
from itertools import chain

from mighty.analysis import lending
from mighty.analysis.flow import FlowBuilder
from mighty.analysis.initialisation import check_moves
from mighty.analysis.instance_flow import InstanceFlow
from mighty.analysis.loans import check_loans
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Diagnostic, Report, Severity
from mighty.hir import nodes, types
from mighty.hir.items import Body, Function, Impl, Package, in_library
from mighty.hir.signatures import signature_of
from mighty.hir.types import Ty
from mighty.typeck import properties, traits
from mighty.typeck.package import library_body

_MAX_INSTANCE_DEPTH = 32  # a function can call itself with ever larger type arguments


def check_function(function: Function) -> None:
    if function.body is None:
        return
    package = function.module.package
    function.body.demands = _check(function, package.report, FlowBuilder)
    for use in _generic_uses(function.body.demands):
        if package.library and (fault := fault_of_instance(package, use, {})):
            shown = ", ".join(f"`{each}`" for each in use.type_arguments or ())
            message = f"`{use.function.name}` cannot be used with {shown}"
            package.report.error(fault.code, use.span, message, (fault.span, fault.message))


def checked_body(function: Function) -> Body | None:
    """The library's functions are checked when they are first needed."""
    if in_library(function.module) and function.body is None and library_body(function):
        check_function(function)
    return function.body


def _generic_uses(demands: list[nodes.Expr]) -> list[nodes.Call | nodes.FunctionUse]:
    return [each for each in demands if isinstance(each, nodes.Call | nodes.FunctionUse)]


def _check(
    function: Function, report: Report, make: Callable[..., FlowBuilder]
) -> list[nodes.Expr]:
    assert function.body
    # Callers see a trait's signature, so that says what an impl may keep of its arguments.
    trait = function.owner.trait if isinstance(function.owner, Impl) else None
    shown = signature_of(trait.methods.get(function.name, function) if trait else function)
    pending = [(function.body.parameters, shown.parameters, shown.result, function.body.value)]
    demands = []
    for parameters, declared, result, body in pending:
        builder = make(report, parameters, declared, result)
        graph = builder.build(body)
        check_moves(report, graph)
        check_loans(report, graph)
        demands += builder.demands
        for closure in builder.closures:
            inside = [*closure.parameters, *[local for _, local in closure.captures]]
            pending.append((inside, [], closure.body.ty, closure.body))
    return demands


def fault_of_instance(
    package: Package, use: nodes.Call | nodes.FunctionUse, bindings: dict[Ty, Ty], depth: int = 0
) -> Diagnostic | None:
    """What is wrong with a generic function for these type arguments alone."""
    function = use.function
    arguments = tuple([types.substitute(each, bindings) for each in use.type_arguments or ()])
    if any(map(types.is_too_large, arguments)):
        return None
    unique = next(filter(None, map(properties.part_against_cloning, arguments)), None)
    if (
        not (unique or lending.can_make_references(function, arguments))
        or depth > _MAX_INSTANCE_DEPTH
    ):
        return None
    # The type checker has told of a `clone` outside generic code.
    clones = "duplicates" in function.attributes and bindings
    copies = in_library(function.module) and function.name == "copy_at"
    if clones or (copies and properties.part_against_sharing(arguments[0])):
        message = f"this duplicates `{unique}`, which has no copy"
        return Diagnostic(Code.MOVE_OUT_OF_REF, Severity.ERROR, use.span, message)
    key = function, arguments = traits.implementation(package, function, arguments)
    if key not in package.instances and "duplicates" not in function.attributes:
        package.instances[key] = None
        generics = signature_of(function).generics
        if checked_body(function) and generics and not package.report.failed:
            # The first check leaves the notes on locals that this one reads.
            aside = Report(package.report.sources)
            _check(function, aside, FlowBuilder)
            bindings = dict(zip(generics, arguments, strict=True))
            if not aside.failed:
                uses = _generic_uses(
                    _check(function, aside, partial(InstanceFlow, function, bindings))
                )
                deeper = (fault_of_instance(package, each, bindings, depth + 1) for each in uses)
                package.instances[key] = next(filter(None, chain(aside.diagnostics, deeper)), None)
    return package.instances.get(key)
