"""Which impl gives a type a trait, and the rules that impls and `dyn` must follow."""

from collections.abc import Callable, Iterator

from mighty.diagnostics.codes import Code
from mighty.hir import types
from mighty.hir.items import Adt, Function, Impl, Package, Trait
from mighty.hir.signatures import signature_of
from mighty.hir.types import UNKNOWN, Ty, resolve
from mighty.typeck import properties
from mighty.typeck.unify import is_float, is_integer, is_number, match_generic, settle, unify

# Traits that a type has by its structure, with no impl. An attribute of each names its rule.
_STRUCTURAL: dict[str, Callable[[Ty], object]] = {
    "Copy": properties.is_copy,
    "Clone": properties.can_duplicate,
    "Sendable": lambda ty: properties.part_against_sending(ty) is None,
    "Always": lambda _: True,
    "Integer": is_integer,
    "Float": is_float,
    "Number": is_number,
    "Child": lambda ty: ty.kind is types.HANDLE or (ty.kind is types.ADT and ty.head.start),
}


# The part of a type that keeps it from having each of these.
COMPARABLE = {
    "Eq": properties.part_against_equality,
    "Hash": properties.part_against_equality,
    "Ord": properties.part_against_order,
}


def implements(package: Package, ty: Ty, trait: Trait) -> bool:
    ty = resolve(ty)
    if ty is UNKNOWN or (ty is types.NEVER and "numeric" not in trait.attributes):
        return True
    if "Always" in trait.attributes and trait.name in COMPARABLE:
        return COMPARABLE[trait.name](ty) is None
    for attribute in trait.attributes & _STRUCTURAL.keys():
        return bool(_STRUCTURAL[attribute](ty))
    if ty.kind is types.PARAM and trait in ty.head.bounds:
        return True
    if ty.kind is types.DYN and trait in ty.head.lineage():
        return True
    if ty.kind is types.ADT and trait.name in ty.head.derives:
        return True  # a derive is a marker, also for the program's own trait of that name
    if find_impl(package, ty, trait):
        return True
    return "by_shape" in trait.attributes and all(
        _stand_in(package, ty, method) for method in trait.methods.values()
    )


def _stand_in(package: Package, ty: Ty, wanted: Function) -> tuple[Function, tuple[Ty, ...]] | None:
    """A type's own method in the shape of a `by_shape` trait's, and its type arguments."""
    for bound in ty.head.bounds if ty.kind is types.PARAM else ():
        if (method := bound.methods.get(wanted.name)) and _has_shape(method, wanted):
            return method, (ty,)
    for impl, method in methods_for(package, ty, wanted.name):
        bindings = instance_of(package, impl, ty)
        if bindings is not None and _has_shape(method, wanted):
            inherited = tuple(bindings.get(each, types.UNIT) for each in impl.generics)
            return method, (ty,) if isinstance(method.owner, Trait) else inherited
    return None


def _has_shape(method: Function, wanted: Function) -> bool:
    def shape(function: Function) -> list[object]:
        signature, owner = signature_of(function), function.owner
        receiver, *others = signature.parameters
        own_generics = len(signature.generics) - (
            len(owner.generics) if isinstance(owner, Impl) else 1
        )
        return [
            receiver.kind is types.REF,
            own_generics,
            *map(resolve, (*others, signature.result)),
        ]

    return (
        method.is_method and method.syntax.qualifier != "unsafe" and shape(method) == shape(wanted)
    )


def find_impl(package: Package, ty: Ty, trait: Trait) -> tuple[Impl, dict[Ty, Ty]] | None:
    for impl in _candidates(package, resolve(ty), trait):
        if (bindings := instance_of(package, impl, ty)) is not None:
            return impl, bindings
    return None


def implementation(
    package: Package, function: Function, type_arguments: tuple[Ty, ...]
) -> tuple[Function, tuple[Ty, ...]]:
    """What runs for a call: the impl's own version of a trait's method, if it has one."""
    if isinstance(function.owner, Trait):
        owner, *own = type_arguments
        impl, bindings = find_impl(package, owner, function.owner) or (None, {})
        if impl and function.name in impl.methods:
            inherited = [bindings.get(each, types.UNIT) for each in impl.generics]
            return impl.methods[function.name], (*inherited, *own)
        if impl is None and "by_shape" in function.owner.attributes:
            return _stand_in(package, resolve(owner), function) or (function, type_arguments)
    return function, type_arguments


def implementations_of(function: Function, package: Package) -> list[Function]:
    impls = package.impls_of.get(function.owner, ()) if isinstance(function.owner, Trait) else ()
    found = [impl.methods[function.name] for impl in impls if function.name in impl.methods]
    if isinstance(function.owner, Trait) and "by_shape" in function.owner.attributes:
        named = (method for _, method in package.methods.get(function.name, ()))
        found += [each for each in named if each not in found and _has_shape(each, function)]
    return found


def _candidates(package: Package, ty: Ty, trait: Trait) -> Iterator[Impl]:
    for each in filter(None, (package, package.library)):
        if ty.kind is types.VAR or ty is UNKNOWN:
            yield from each.impls_of.get(trait, ())
        else:
            for adt in _keys(ty):
                yield from each.impls_for.get((trait, adt), ())


def _keys(ty: Ty) -> tuple[Adt | None, ...]:
    return (ty.head, None) if ty.kind is types.ADT else (None,)


def methods_for(package: Package, ty: Ty, name: str) -> list[tuple[Impl, Function]]:
    """The methods of a name that could be a resolved type's, the program's own first."""
    keys = [(name, adt) for adt in _keys(ty)]
    own = [each for key in keys for each in package.methods_for.get(key, ())]
    library = package.library.methods_for if package.library else {}
    return own + [each for key in keys for each in library.get(key, ()) if _visible(*each)]


def instance_of(package: Package, impl: Impl, ty: Ty) -> dict[Ty, Ty] | None:
    """The impl's type arguments, if it applies to `ty`."""
    bindings: dict[Ty, Ty] = {}
    if not match_generic(impl.target, ty, bindings):
        return None
    for parameter, argument in bindings.items():
        if argument.kind is types.VAR and argument.head is None:
            continue
        for bound in parameter.head.bounds:
            # Impls for every `T` may each ask for what another gives, and then none applies.
            question = argument, bound
            if question in package.asking or (bound is impl.trait and argument is resolve(ty)):
                return None
            package.asking.add(question)
            is_met = implements(package, argument, bound)
            package.asking.remove(question)
            if not is_met:
                return None
    return bindings


def methods_named(package: Package, name: str) -> Iterator[tuple[Impl, Function]]:
    yield from package.methods.get(name, ())
    if package.library:
        yield from (each for each in package.library.methods.get(name, ()) if _visible(*each))


def _visible(impl: Impl, method: Function) -> bool:
    return method.public or impl.trait is not None


def check_impls(package: Package) -> None:
    seen: dict[tuple[object, ...], list[Impl]] = {}
    for impl in package.impls:
        if impl.target is UNKNOWN:
            continue
        for subject in [impl.trait] if impl.trait else impl.methods:
            earlier = seen.setdefault((subject, impl.target.kind, impl.target.head), [])
            if other := next((each for each in earlier if _overlap(impl, each)), None):
                _report_overlap(package, impl, other)
            earlier.append(impl)
        if impl.trait:
            _check_against_trait(package, impl, impl.trait)
            _check_blanket(package, impl, impl.trait)
    for trait, span in package.dyn_uses:
        for method in (m for each in trait.lineage() for m in each.methods.values()):
            if reason := _why_not_dynamic(method):
                message = f"`{trait.name}` cannot be `dyn`, because `{method.name}` {reason}"
                label = (method.span, "declared here")
                package.report.error(Code.DYN_REQUIRES_OBJECT_SAFE, span, message, label)


def _check_blanket(package: Package, impl: Impl, trait: Trait) -> None:
    """An impl for every `T` conflicts with one for any type that meets its bounds."""
    if impl.target.kind is types.PARAM:
        for other in package.impls_of[trait]:
            if other is not impl and instance_of(package, impl, other.target) is not None:
                _report_overlap(package, *sorted((impl, other), key=lambda each: -each.span))


def _is_for_every_instance(impl: Impl) -> bool:
    arguments = impl.target.args
    return len(set(arguments)) == len(arguments) and all(
        each.kind is types.PARAM and set(each.head.bounds) <= set(declared.head.bounds)
        for each, declared in zip(arguments, impl.target.head.generics, strict=True)
    )


def _overlap(impl: Impl, other: Impl) -> bool:
    if impl.target.kind is types.PARAM:
        return False
    return match_generic(impl.target, other.target, {}) or match_generic(
        other.target, impl.target, {}
    )


def _report_overlap(package: Package, impl: Impl, other: Impl) -> None:
    if impl.trait:
        message = f"`{impl.trait.name}` is implemented twice for `{impl.target}`"
        label = (other.span, "first implemented here")
        package.report.error(Code.TRAIT_COHERENCE_VIOLATION, impl.span, message, label)
        return
    for name in impl.methods.keys() & other.methods.keys():
        label = (other.methods[name].span, "first defined here")
        span = impl.methods[name].span
        package.report.error(Code.UNRESOLVED_NAME, span, f"`{name}` is defined twice", label)


def _check_against_trait(package: Package, impl: Impl, trait: Trait) -> None:
    report = package.report
    for parent in trait.parents:
        if not implements(package, impl.target, parent):
            message = f"`{impl.target}` needs `{parent.name}` before it can have `{trait.name}`"
            report.error(Code.TYPE_MISMATCH, impl.span, message)
    if trait is package.core.names["Drop"] and not properties.has_destructor(impl.target):
        message = "`Drop` is implemented, with `fn drop(&mut self)`, for this package's own types"
        report.error(Code.TRAIT_COHERENCE_VIOLATION, impl.span, message)
    elif trait is package.core.names["Drop"] and not _is_for_every_instance(impl):
        message = (
            f"`Drop` is implemented for every `{impl.name}`, with no bounds but the type's own"
        )
        report.error(Code.TRAIT_COHERENCE_VIOLATION, impl.span, message)
    if trait.attributes & _STRUCTURAL.keys() and not implements(package, impl.target, trait):
        message = f"a type has `{trait.name}` by what it holds, and an impl cannot give it"
        help = "write `#[derive(Copy)]` on the type" if trait.name == "Copy" else None
        report.error(Code.TRAIT_COHERENCE_VIOLATION, impl.span, message, help=help)
    for name, declared in trait.methods.items():
        if name not in impl.methods and declared.syntax.body is None:
            message = f"this impl of `{trait.name}` lacks `{name}`"
            report.error(
                Code.METHOD_NOT_FOUND, impl.span, message, (declared.span, "declared here")
            )
    for name, method in impl.methods.items():
        if name not in trait.methods:
            message = f"trait `{trait.name}` has no method `{name}`"
            report.error(Code.METHOD_NOT_FOUND, method.span, message)
        elif not _same_signature(impl, method, trait.methods[name]):
            message = f"`{name}` does not have the signature that `{trait.name}` declares"
            label = (trait.methods[name].span, "declared here")
            report.error(Code.TYPE_MISMATCH, method.span, message, label)


def _same_signature(impl: Impl, method: Function, declared: Function) -> bool:
    mine, theirs = signature_of(method), signature_of(declared)
    own = mine.generics[len(impl.generics) :]
    if ("constant" in method.attributes) != ("constant" in declared.attributes):
        return False
    if method.syntax.qualifier == "unsafe" != declared.syntax.qualifier:
        return False
    if len(own) != len(theirs.generics) - 1 or len(mine.parameters) != len(theirs.parameters):
        return False
    for parameter, original in zip(own, theirs.generics[1:], strict=True):
        if not set(parameter.head.bounds) <= set(original.head.bounds):
            return False
    bindings = dict(zip(theirs.generics, [impl.target, *own], strict=True))
    pairs = zip([*mine.parameters, mine.result], [*theirs.parameters, theirs.result], strict=True)
    if "constant" in method.attributes:
        return unify(mine.result, types.substitute(theirs.result, bindings))
    return all(
        unify(settle(written), types.substitute(settle(wanted), bindings))
        for written, wanted in pairs
    )


def _why_not_dynamic(method: Function) -> str | None:
    signature = signature_of(method)
    if len(signature.generics) > 1:
        return "is generic"
    if not method.is_method:
        return "is a constant" if "constant" in method.attributes else "takes no `self`"
    receiver = signature.parameters[0]
    if signature.generics[0] not in (receiver, *receiver.args[: receiver.kind is types.REF]):
        return f"takes a `{receiver}`"
    others = [*signature.parameters[1:], signature.result]
    mentions_self = any(types.mentions(ty, signature.generics[0]) for ty in others)
    return "mentions `Self`" if mentions_self else None
