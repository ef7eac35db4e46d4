"""A program's type prints by its own `to_str`, which then runs with no call that names it."""

from collections.abc import Iterable

from mighty.hir import types
from mighty.hir.items import Function, Package, Trait, in_library, is_core, parts_of
from mighty.hir.signatures import signature_of
from mighty.hir.types import Ty
from mighty.typeck import traits

Printer = tuple[Function, tuple[Ty, ...]]

_PRINTS = frozenset(
    {"show", "show_quoted", "describe_value", "format_value", "to_str", "to_string", "to_debug_str"}
)


def own_printer(package: Package, ty: Ty) -> Printer | None:
    if ty.kind is not types.ADT or in_library(ty.head.module):
        return None
    for impl, method in traits.methods_for(package, ty, "to_str"):
        bindings = None if in_library(method.module) else traits.instance_of(package, impl, ty)
        if bindings is None:
            continue
        own = tuple([bindings.get(each, types.UNIT) for each in impl.generics])
        arguments, signature = (
            (ty,) if isinstance(method.owner, Trait) else own,
            signature_of(method),
        )
        fits = len(signature.parameters) == 1 and len(signature.generics) == len(arguments)
        is_text = is_core(signature.result, "Str") or is_core(signature.result, "String")
        return (method, arguments) if fits and is_text and method.is_method else None
    return None


def printers_run_by(package: Package, callee: Function, arguments: Iterable[Ty]) -> list[Printer]:
    prints = callee.name in _PRINTS and in_library(callee.module)
    return printers_of(package, arguments) if prints else []


def printers_of(package: Package, printed: Iterable[Ty]) -> list[Printer]:
    found: list[Printer] = []
    reached = list(printed) if "to_str" in package.methods else []
    seen = set(reached)
    for ty in reached:
        if printer := own_printer(package, ty):
            found.append(printer)
        elif ty.kind not in (types.FN, types.POINTER):
            fresh = [each for each in (*ty.args, *parts_of(ty)) if each not in seen]
            seen.update(fresh)
            reached += fresh
    return found
