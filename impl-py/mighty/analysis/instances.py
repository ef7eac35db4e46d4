"""Generic code, followed for each choice of types as lowering will, to find what cannot be done.

Comparing a `T` needs no bound, so only an instance shows whether its values can be compared.
"""

from collections.abc import Callable
from typing import NamedTuple

from mighty.analysis import captures
from mighty.analysis.borrows import checked_body, fault_of_instance
from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import nodes, types
from mighty.hir.items import Function, Package, Trait, in_library, is_core
from mighty.hir.signatures import signature_of
from mighty.hir.types import Ty
from mighty.typeck import printing, properties, traits

MAX_INSTANCES = 20_000

_Rule = tuple[Callable[[Ty], Ty | None], str]
_COMPARES: _Rule = properties.part_against_equality, "compares `{}` values"
_ORDERS: _Rule = properties.part_against_order, "orders `{}` values"
# What these library functions do with their first type argument.
_PRIMITIVES: dict[str, _Rule] = {
    "order_of": _ORDERS,
    "hash_of": _COMPARES,
    "json_of": (properties.part_against_encoding, "encodes `{}` as JSON"),
    "zero_value": (properties.part_without_zero, "makes a default `{}`"),
    "Map.new": (properties.part_against_keying, "uses `{}` in a key"),
}
_UNUSUAL = (
    properties.part_against_order,
    properties.part_against_keying,
    properties.part_with_destructor,
)


class _Fault(NamedTuple):
    code: Code
    message: str
    part: Ty
    span: Span  # the innermost place in the program's own code


class _EndlessError(Exception):
    pass


def check_instances(package: Package) -> None:
    walk, report = _Walk(package), package.report
    if report.has(Code.DEPTH_LIMIT_EXCEEDED):
        return
    for function in package.functions:
        told: set[Ty] = set()
        demands = function.body.demands if function.body else []
        if function.name == "main" and is_core(result := signature_of(function).result, "Result"):
            # Its error is printed.
            show = package.core_function("show")
            demands = [*demands, nodes.FunctionUse(function.span, show, [result.args[1]])]
        for demand in demands:
            try:
                fault = walk.fault_of(demand, {})
            except _EndlessError as endless:
                help = "where generic code calls itself, pass its type arguments on unchanged"
                report.error(Code.MONOMORPHISATION_FAILED, demand.span, str(endless), help=help)
                return
            # One map with the wrong keys is one mistake, however often it is used.
            if fault and (fault.part not in told or not isinstance(demand, nodes.Call)):
                told.add(fault.part)
                labels = [(fault.span, "it is done here")] * (fault.span != demand.span)
                report.error(fault.code, demand.span, fault.message, *labels)


class _Walk:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._faults: dict[tuple[Function, tuple[Ty, ...]], _Fault | None] = {}

    def fault_of(self, demand: nodes.Expr, bindings: dict[Ty, Ty]) -> _Fault | None:
        if isinstance(demand, nodes.Lambda):
            self._package.closures_drop |= captures.may_drop(demand, bindings, self._package)
            found = captures.fault_of(demand, bindings, self._package)
            return found and _Fault(Code.MOVE_OUT_OF_REF, *found, demand.span)
        if isinstance(demand, nodes.Binary):
            ty, equates = demand.left.ty, demand.operator in ("==", "!=")
            # The type checker has told of these, and the library may compare its own pointers.
            if not ty.generic and (bindings or not equates or ty.kind in (types.FN, types.DYN)):
                return None
            rule = _COMPARES if equates else _ORDERS
            return _broken(rule, types.substitute(ty, bindings), demand.span)
        assert isinstance(demand, nodes.Call | nodes.FunctionUse)
        function, given = demand.function, demand.type_arguments or ()
        arguments = tuple([types.substitute(each, bindings) for each in given])
        if any(each.generic for each in arguments):
            return None  # it is followed from the callers of this function
        if any(map(types.is_too_large, arguments)):
            raise _EndlessError(f"this uses `{function.name}` with ever larger type arguments")
        if isinstance(function.owner, Trait) and arguments[0].kind is types.DYN:
            if function.owner in arguments[0].head.lineage():
                return None  # it is followed from where each value becomes a `dyn`
        function, arguments = traits.implementation(self._package, function, arguments)
        if not in_library(function.module):
            if function.syntax.body is None and arguments and _only_derives(arguments[0], function):
                message = f"`{arguments[0]}` has no `{function.name}`: a derive writes no methods"
                return _Fault(Code.METHOD_NOT_FOUND, message, arguments[0], demand.span)
            return self._fault_inside(function, arguments)
        for printer in printing.printers_run_by(self._package, function, arguments):
            if fault := self.fault_of_printer(printer, demand.span):
                return fault
        if function.name == "zero_value" and not bindings:
            return None  # of an agent's state, which the type checker has told of
        if not (any(map(_is_unusual, arguments)) or _may_lack_zero(function, arguments)):
            return None
        if primitive := _PRIMITIVES.get(function.qualified_name):
            return _broken(primitive, arguments[0], demand.span)
        fault = self._fault_inside(function, arguments)
        return fault and fault._replace(span=demand.span)

    def fault_of_printer(self, printer: printing.Printer, span: Span) -> _Fault | None:
        method, arguments = printer
        signature = signature_of(method)
        bindings = dict(zip(signature.generics, arguments, strict=True))
        receiver = types.substitute(signature.parameters[0], bindings)
        if part := properties.part_against_sharing(receiver):
            message = f"this prints by a `to_str` that takes `self`, and `{part}` has no copy"
            return _Fault(Code.MOVE_OUT_OF_REF, message, part, method.span)
        use = nodes.FunctionUse(span, method, list(arguments))
        if found := fault_of_instance(self._package, use, {}):
            return _Fault(found.code, found.message, receiver, found.span)
        return self.fault_of(use, {})

    def _fault_inside(self, function: Function, arguments: tuple[Ty, ...]) -> _Fault | None:
        key = function, arguments
        if key not in self._faults:
            self._faults[key] = None
            if len(self._faults) > MAX_INSTANCES:
                raise _EndlessError(
                    f"this needs more than {MAX_INSTANCES} versions of generic code"
                )
            body, generics = checked_body(function), signature_of(function).generics
            if body and arguments and len(generics) == len(arguments):
                bindings = dict(zip(generics, arguments, strict=True))
                faults = (self.fault_of(demand, bindings) for demand in body.demands)
                self._faults[key] = next(filter(None, faults), None)
        return self._faults[key]


def _only_derives(ty: Ty, method: Function) -> bool:
    trait = method.owner
    if not (isinstance(trait, Trait) and ty.kind is types.ADT and trait.name in ty.head.derives):
        return False
    return traits.find_impl(method.module.package, ty, trait) is None


def _is_unusual(ty: Ty) -> bool:
    """For any other type argument, the library's code need not be looked at."""
    return any(find(ty) for find in _UNUSUAL)


def _may_lack_zero(function: Function, arguments: tuple[Ty, ...]) -> bool:
    asks_for_one = function.name == "zero_value" or function.name.endswith("default")
    return asks_for_one and any(map(properties.part_without_zero, arguments))


def _broken(rule: _Rule, ty: Ty, span: Span) -> _Fault | None:
    find, deed = rule
    part = find(ty)
    if part is None:
        return None
    message = f"this {deed.format(part)}, which cannot be done"
    return _Fault(Code.BINOP_TYPE_MISMATCH, message, part, span)
