"""Finds what a name or a path means from inside a module."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import did_you_mean
from mighty.hir import types
from mighty.hir.items import (
    Adt,
    Definition,
    Macro,
    Module,
    Named,
    Placeholder,
    Protocol,
    Shape,
    Variant,
    in_library,
)
from mighty.hir.types import Ty
from mighty.syntax import tree


def find(module: Module, name: str) -> Named | None:
    """A module's own names come first, then its package's, then the prelude's."""
    scope: Module | None = module
    while scope:
        if found := scope.names.get(name) or scope.protocols.get(name):
            return found
        scope = scope.parent
    core = module.package.core
    if in_library(module):
        return core.names.get(name) or _placeholder(module, name)
    if found := _in_one_sibling(module, name):
        return found
    found = core.names.get(name)
    if found and _is_public(found):
        return found
    return find_module(module, name) or _placeholder(module, name)


def primitive(module: Module, name: str) -> Ty | None:
    """`Size` and `Duration` are ordinary words, so a program's own types may hide them."""
    ty = types.PRIMITIVES.get(name)
    return None if ty in (types.SIZE, types.DURATION) and find(module, name) else ty


def find_module(asker: Module, name: str) -> Module | None:
    return asker.family.modules.get(name) or asker.family.dependencies.get(name)


def _placeholder(module: Module, name: str) -> Named | None:
    library = module.package.library or module.package
    return library.modules["placeholders"].names.get(name)


def _in_one_sibling(module: Module, name: str) -> Definition | None:
    defined = [
        found
        for sibling in module.family.definers.get(name, ())
        if isinstance(found := sibling.names.get(name) or sibling.protocols.get(name), Definition)
        and found.module is sibling
    ]
    return defined[0] if len(defined) == 1 else None


def _is_public(named: Named) -> bool:
    return named.public if isinstance(named, Definition) else True


def _is_for_its_package(named: Named) -> bool:
    return isinstance(named, Definition) and "crate" in named.attributes


def _neighbours(module: Module, name: str) -> list[Module]:
    """The modules whose variants and macros need no `use`, nearest first."""
    outward = [module]
    while outward[-1].parent:
        outward.append(outward[-1].parent)
    return [*outward, *module.family.definers.get(name, ()), module.package.core]


def find_variants(module: Module, name: str) -> list[Variant]:
    """The variants that a bare name could be, nearest first."""
    found = [
        variant
        for neighbour in _neighbours(module, name)
        for variant in neighbour.variants.get(name, ())
        if not in_library(neighbour) or "bare_variants" in variant.adt.attributes
    ]
    return list(dict.fromkeys(found))


def find_macro(module: Module, name: str) -> Macro | None:
    return next(
        (near.macros[name] for near in _neighbours(module, name) if name in near.macros), None
    )


def find_protocol(module: Module, path: tree.Path) -> Protocol | None:
    if len(path) == 1 and path[0].text in module.protocols:
        return module.protocols[path[0].text]
    found = find_path(module, path)
    return found if isinstance(found, Protocol) else None


def find_path(module: Module, path: tree.Path) -> Named | None:
    """None if its first name is unknown. A later name that is unknown is reported here."""
    found = find(module, path[0].text)
    for name in path[1:]:
        if found is None:
            break
        found = find_member(found, name, module)
    return found


def find_member(outer: Named, name: tree.Ident, asker: Module) -> Named:
    """What `outer.name` means; a placeholder once it is reported that it means nothing."""
    report = asker.package.report
    if isinstance(outer, Module):
        if name.text not in outer.names:
            outer.resolve_imports()
        found = outer.names.get(name.text) or outer.protocols.get(name.text)
        found = found or outer.macros.get(name.text)
        if found is None and name.text in outer.importing:
            message = f"`{name.text}` is imported in a cycle, and no module defines it"
            report.error(Code.USE_RESOLVES_TO_NOTHING, name.span, message)
        elif found is None:
            message = f"module `{outer.name}` has no `{name.text}`"
            help = did_you_mean(name.text, [k for k, v in outer.names.items() if _is_public(v)])
            report.error(Code.SYMBOL_NOT_IN_MODULE, name.span, message, help=help)
        elif not (_is_public(found) or _is_within(asker, outer) or in_library(asker)):
            message = f"`{name.text}` is private to module `{outer.name}`"
            report.error(Code.SYMBOL_NOT_IN_MODULE, name.span, message, help="declare it `pub`")
        elif _is_for_its_package(found) and asker.family is not outer.family:
            message = f"`{name.text}` is `pub(crate)`, so only its own package can use it"
            report.error(Code.SYMBOL_NOT_IN_MODULE, name.span, message)
        if found:
            return found
    elif isinstance(outer, Adt) and outer.shape is Shape.ENUM:
        if variant := outer.variant(name.text):
            return variant
        help = did_you_mean(name.text, [variant.name for variant in outer.variants])
        message = f"enum `{outer.name}` has no variant `{name.text}`"
        report.error(Code.UNKNOWN_VARIANT, name.span, message, help=help)
    elif not is_placeholder(outer):
        report.error(Code.UNRESOLVED_NAME, name.span, f"`{outer.name}` holds no `{name.text}`")
    return Placeholder(f"{outer.name}.{name.text}", name.span, asker, public=True)


def is_placeholder(named: Named | None) -> bool:
    return isinstance(named, Placeholder) or (
        isinstance(named, Definition) and "placeholder" in named.attributes
    )


def _is_within(inner: Module | None, outer: Module) -> bool:
    while inner and inner is not outer:
        inner = inner.parent
    return inner is outer


def is_inside(asker: Module, home: Module) -> bool:
    """Whether code in `asker` may use what `home` keeps private. A block keeps nothing so."""
    while home.is_block and home.parent:
        home = home.parent
    return _is_within(asker, home)


def visible_names(module: Module) -> list[str]:
    prelude = [name for name, named in module.package.core.names.items() if _is_public(named)]
    outer = visible_names(module.parent) if module.parent else prelude
    return [*module.names, *module.protocols, *module.variants, *outer]
