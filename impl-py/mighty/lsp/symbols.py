"""How each kind of definition is known and summarised."""

import attrs

from mighty.diagnostics.source import Span
from mighty.hir import items, nodes, types
from mighty.hir.signatures import signature_of


@attrs.frozen
class Symbol:
    """Equal when declared at the same place under the same name."""

    name: str
    declared: Span
    summary: str = attrs.field(eq=False)


def of_local(local: nodes.Local) -> Symbol:
    return Symbol(local.name, local.span, f"{'mut ' * local.mutable}{local.name}: {local.ty}")


def of_function(function: items.Function) -> Symbol:
    signature = signature_of(function)
    pairs = zip(function.syntax.parameters, signature.parameters, strict=True)
    parameters = ", ".join(f"{written.name.text}: {ty}" for written, ty in pairs)
    result = "" if signature.result is types.UNIT else f" -> {signature.result}"
    effects = f" effect {', '.join(sorted(signature.effects))}" if signature.effects else ""
    summary = f"fn {function.name}({parameters}){result}{effects}"
    return Symbol(function.name, _first_declared(function), summary)


def _first_declared(function: items.Function) -> Span:
    """An impl's method is the trait's, and a handler is its protocol's message."""
    owner = function.owner
    if isinstance(owner, items.Impl) and owner.trait:
        return owner.trait.methods.get(function.name, function).span
    declared = owner.message(function.name) if isinstance(owner, items.Agent) else None
    return (declared or function).span


def of_named(named: items.Named | None) -> Symbol | None:
    match named:
        case items.Function():
            return of_function(named)
        case items.Const():
            return Symbol(
                named.name,
                named.span,
                f"const {named.name}: {signature_of(named.initialiser).result}",
            )
        case items.Adt():
            return Symbol(
                named.name, named.span, f"{named.shape.name.lower()} {named.of(*named.generics)}"
            )
        case items.Alias():
            return Symbol(named.name, named.span, f"type {named.name} = {named.target}")
        case items.Variant() if named.adt.shape is items.Shape.ENUM:
            payload = f"({', '.join(map(str, named.fields.values()))})" * bool(named.fields)
            return Symbol(named.name, named.span, f"{named.adt.name}.{named.name}{payload}")
        case items.Variant():
            return of_named(named.adt)
        case items.Definition():
            return Symbol(named.name, named.span, f"{type(named).__name__.lower()} {named.name}")
    return None


def of_declared(message: items.Message) -> Symbol:
    summary = f"{message.name}({', '.join(map(str, message.parameters))}) -> {message.reply}"
    return Symbol(message.name, message.span, summary)


def of_message(receiver: items.Agent | items.Protocol, name: str) -> Symbol:
    if isinstance(receiver, items.Protocol):
        return of_declared(receiver.messages[name])
    declared = receiver.message(name)
    return of_declared(declared) if declared else of_function(receiver.handlers[name])
