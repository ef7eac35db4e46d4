"""Effects: what each function does, by the types of what it calls, against what it declares."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mighty.analysis.rows import check_rows
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Fix
from mighty.diagnostics.source import Span, join, start_point
from mighty.hir import nodes, types
from mighty.hir.items import Function, Package, has_attribute, in_library, is_core
from mighty.hir.signatures import signature_of
from mighty.syntax import tree
from mighty.typeck.printing import printers_run_by
from mighty.typeck.properties import has_destructor, part_with_function
from mighty.typeck.traits import implementations_of

_FAMILIES = {"Fs": "fs", "Net": "net", "Clock": "time", "Dom": "dom", "Model": "model"}


class _Cause(NamedTuple):
    span: Span
    source: str | Function  # an effect, or a function whose effects are taken on
    code: Code = Code.EFFECT_UNDECLARED
    is_implicit: bool = False  # like an implicit copy, it does not count as allocating


def check_effects(package: Package) -> None:
    bound = [function for function in package.functions if _is_bound(function)]
    causes: dict[Function, list[_Cause]] = {}
    pending = [*bound, *[each.initialiser for each in package.consts]]
    pending += [function for function, *_ in package.row_uses]
    while pending:
        function = pending.pop()
        if function not in causes:
            causes[function] = list(_causes(package, function))
            pending += [c.source for c in causes[function] if isinstance(c.source, Function)]
    effects = _infer(causes)
    for function in bound:
        _check(package, function, causes[function], effects)

    def effects_of(node: nodes.Node) -> set[str]:
        causing = (_Cause(node.span, source) for source in _sources(node))
        return {effect for cause in causing for effect in _caused(cause, effects)}

    check_rows(package, effects_of)
    for const in package.consts:
        if const.initialiser.body:
            _check_constant(package, const.initialiser.body.value, effects_of)


def _check_constant(
    package: Package, value: nodes.Node, effects_of: Callable[[nodes.Node], set[str]]
) -> None:
    if isinstance(value, nodes.Lambda | nodes.FunctionUse | nodes.ConstUse):
        return
    if found := effects_of(value) - {"alloc", "unsafe"}:
        message = f"this has the effect `{min(found)}`, which a constant cannot have"
        package.report.error(Code.EFFECT_UNDECLARED, value.span, message, help="do it in `main`")
        return
    for part in nodes.children(value):
        _check_constant(package, part, effects_of)


def _caused(cause: _Cause, effects: dict[Function, set[str]]) -> set[str]:
    caused = effects[cause.source] if isinstance(cause.source, Function) else {cause.source}
    return caused - {"alloc"} if cause.is_implicit else caused


def _is_bound(function: Function) -> bool:
    """A public function is always held to its effects, an export or a row only where written."""
    has_clause = signature_of(function).effects is not None
    is_held = has_clause and (function.export_abi or function.syntax.effects is None)
    return bool(function.body and (function.public or is_held))


def _causes(package: Package, function: Function) -> Iterator[_Cause]:
    yield from (_Cause(function.span, each) for each in implementations_of(function, package))
    if function.body is None or in_library(function.module):
        return
    passed: dict[nodes.Node, Code] = {}
    for node in nodes.walk(function.body.value):
        code = passed.get(node, Code.EFFECT_UNDECLARED)
        for source in _sources(node):
            yield _Cause(node.span, source, code)
        if isinstance(node, nodes.Call):
            for printer, _ in printers_run_by(package, node.function, node.type_arguments):
                yield _Cause(node.span, printer, code, is_implicit=True)
        if isinstance(node, nodes.Call) and (through := _row_code(node.function)):
            closures = [argument for argument in node.arguments if argument.ty.kind is types.FN]
            passed |= {part: through for closure in closures for part in nodes.walk(closure)}


def _row_code(callee: Function) -> Code | None:
    if in_library(callee.module):
        return Code.ROW_SUBSUMPTION_FAIL
    return Code.ROW_VAR_SUBSUMPTION_FAIL if signature_of(callee).row_variables else None


def _sources(node: nodes.Node) -> Iterator[str | Function]:
    if isinstance(node, nodes.Call | nodes.FunctionUse):
        yield node.function
    elif isinstance(node, nodes.CallValue):
        yield from types.effects_in(node.callee.ty.head)
    elif isinstance(node, nodes.ConstUse) and part_with_function(node.ty):
        yield node.const.initialiser
    elif isinstance(node, nodes.Construct) and has_destructor(node.ty):
        yield node.ty.head.destructor  # whoever makes the value answers for its end
    elif isinstance(node, nodes.Block) and node.effect:
        yield node.effect
    elif isinstance(node, nodes.Spawn | nodes.Send):
        yield "spawn"
    elif isinstance(node, nodes.Array) and node.items and is_core(node.ty, "Vec"):
        yield "alloc"
    elif isinstance(node, nodes.Unresolved):
        for operand in node.operands[:1]:
            if has_attribute(operand.ty, "capability") and operand.ty.head.name in _FAMILIES:
                yield _FAMILIES[operand.ty.head.name]


def _infer(causes: dict[Function, list[_Cause]]) -> dict[Function, set[str]]:
    effects = {function: set(signature_of(function).effects or ()) for function in causes}
    callers: dict[Function, list[tuple[Function, _Cause]]] = {function: [] for function in causes}
    for function, found in causes.items():
        for cause in found:
            if isinstance(cause.source, Function):
                callers[cause.source].append((function, cause))
            else:
                effects[function].add(cause.source)
    pending = list(causes)
    while pending:
        callee = pending.pop()
        for caller, cause in callers[callee]:
            if fresh := _caused(cause, effects) - effects[caller]:
                effects[caller] |= fresh
                pending.append(caller)
    return effects


def _check(
    package: Package, function: Function, causes: list[_Cause], effects: dict[Function, set[str]]
) -> None:
    told = set(signature_of(function).effects or ())
    clause = ", ".join(sorted(effects[function]))
    is_public = function.public or function.export_abi
    bans_alloc = package.profile == "core" and is_public
    for cause in causes:
        span, code, caused = cause.span, cause.code, _caused(cause, effects)
        if bans_alloc and "alloc" in caused:
            bans_alloc = False
            message = f"`{function.name}` allocates, which the `core` profile forbids"
            package.report.error(Code.ALLOC_IN_CORE, span, message)
        for effect in sorted(caused - told):
            message = f"this has the effect `{effect}`, which `{function.name}` does not declare"
            label, help = (function.span, "declared here"), _declaring(function, clause)
            package.report.error(code, span, message, label, help=help)
            if is_public and code is not Code.EFFECT_UNDECLARED:
                package.report.error(Code.EFFECT_UNDECLARED, span, message, label, help=help)
        told |= caused


def _declaring(function: Function, clause: str) -> str:
    syntax, help = function.syntax, f"write `effect {clause}` before its body"
    if syntax.effects and syntax.effects.effects:
        written = join(syntax.effects.effects[0].span, syntax.effects.effects[-1].span)
        return Fix(help, "add_effect", [(written, clause)], confidence=0.9)
    is_plain = signature_of(function).effects is None and not (syntax.where or syntax.requirements)
    if is_plain and isinstance(syntax.body, tree.Block):
        return Fix(help, "add_effect", [(start_point(syntax.body.span), f"effect {clause} ")], 0.9)
    return help
