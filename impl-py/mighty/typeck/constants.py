"""A constant has a value before `main` starts, so it may neither need itself nor trap."""

from mighty.diagnostics.codes import Code
from mighty.hir import constants, nodes
from mighty.hir.items import Function, Package, in_library
from mighty.typeck.printing import printers_run_by
from mighty.typeck.traits import implementations_of


def check_constants(package: Package) -> None:
    for const in package.consts:
        if const.value is None and not package.report.failed:
            try:
                const.is_unknowable = False
                constants.run(const)
            except constants.WouldTrapError as trap:
                label = (const.span, "needed for this constant")
                package.report.error(trap.code, trap.span, trap.message, label)
            except constants.NotConstantError:
                pass  # it is computed when the program starts
    _check_cycles(package)


def _check_cycles(package: Package) -> None:
    """Tarjan's search for the groups of functions that need each other."""
    by_initialiser = package.const_of
    lowest: dict[Function, float] = {}
    stack: list[Function] = []

    def visit(function: Function) -> None:
        number = lowest[function] = len(lowest)
        depth = len(stack)
        stack.append(function)
        needs = needed_by(function, package)
        for needed in needs:
            if needed not in lowest:
                visit(needed)
            lowest[function] = min(lowest[function], lowest[needed])
        if lowest[function] < number:
            return
        group = stack[depth:]
        del stack[depth:]
        lowest.update(dict.fromkeys(group, float("inf")))
        const = next((by_initialiser[each] for each in group if each in by_initialiser), None)
        if const and (len(group) > 1 or function in needs):
            others = [each for each in group if each is not const.initialiser]
            labels = [(each.span, "through this") for each in others[:3]]
            message = f"`{const.name}` is defined in terms of itself"
            package.report.error(Code.UNRESOLVED_VALUE, const.span, message, *labels)

    for initialiser in by_initialiser:
        if initialiser not in lowest:
            visit(initialiser)


def needed_by(function: Function, package: Package) -> list[Function]:
    """The program's functions and initialisers that a function may run."""
    found = implementations_of(function, package)
    if function.body and not in_library(function.module):
        for node in nodes.walk(function.body.value):
            if isinstance(node, nodes.Call | nodes.FunctionUse):
                found.append(node.function)
                printers = printers_run_by(package, node.function, node.type_arguments or ())
                found += [printer for printer, _ in printers]
            elif isinstance(node, nodes.ConstUse):
                found.append(node.const.initialiser)
    return found
