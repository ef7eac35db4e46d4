"""`std.json.encode` for the types that have no `to_json` in the library, by their structure."""

from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.items import Adt, Function, has_attribute, is_enum
from mighty.sir import glue
from mighty.sir import nodes as sir
from mighty.sir.builder import Builder, borrow, deref, read, take


def json_of(builder: Builder, value: sir.Expr, site: Span) -> sir.Expr:
    json = builder.instances.library.modules["json"].names["Json"]
    assert isinstance(json, Adt)
    return glue.structural(builder, "to_json", [value], json.of(), _write, site)


def _write(builder: Builder, parameters: list[sir.Local]) -> None:
    ty, site = parameters[0].ty.args[0], builder.function.span
    is_data = not has_attribute(ty, "capability") and not glue.is_opaque(ty)
    value = deref(read(parameters[0]))
    if seen := glue.seen_through(value):
        builder.give_back(json_of(builder, borrow(seen), site))
    if ty is types.UNIT:
        builder.give_back(sir.Make(builder.function.result, 0, []))
    if ty is types.NEVER:
        builder.diverge(sir.Unreachable())
    if not is_data:
        builder.instances.refuse(f"encoding `{ty}` as JSON", site)

    def call(name: str, *arguments: sir.Expr) -> sir.Expr:
        function = builder.instances.library.modules["json"].names[name]
        assert isinstance(function, Function)
        return builder.instances.call(builder, function, (), list(arguments), site)

    def gathered(start: str, names: list[str], parts: list[sir.Expr]) -> sir.Expr:
        whole = builder.store(call(start))
        for name, part in zip(names, parts, strict=True):
            arguments = borrow(whole, mutable=True), builder.text(name), part
            builder.discard(call("json_insert", *arguments))
        return take(whole)

    def write(index: int, fields: list[sir.Place]) -> None:
        parts = [json_of(builder, borrow(field), site) for field in fields]
        if ty.kind is types.TUPLE:
            builder.give_back(gathered("json_array", [""] * len(parts), parts))
        if glue.is_wrapper(ty):
            builder.give_back(parts[0])
        variant = ty.head.variants[index]
        if is_enum(ty) and not parts:
            builder.give_back(call("json_text", builder.text(variant.name)))
        is_listed = bool(parts) and variant.is_positional
        if is_listed and len(parts) == 1:
            inner = parts[0]
        else:
            inner = gathered("json_array" if is_listed else "json_object", [*variant.fields], parts)
        builder.give_back(
            gathered("json_object", [variant.name], [inner]) if is_enum(ty) else inner
        )

    glue.by_variant(builder, value, write)
