"""Long array literals as data, since LLVM takes very long over thousands of stores."""

from collections.abc import Iterator, Sequence

from mighty.codegen.layout import Layouts, is_nullable, register_type, tag_type
from mighty.codegen.writer import Module, constant
from mighty.hir import types
from mighty.hir.items import is_enum
from mighty.sir import nodes as sir

_SHORTEST = 16  # elements


def offsets_of(layouts: Layouts, node: sir.Make) -> Sequence[int]:
    if node.ty.kind is not types.ARRAY:
        return layouts.of(node.ty).offsets[node.variant]
    size = layouts.of(node.ty.args[0]).size
    return [index * size for index in range(len(node.fields))]


def as_data(module: Module, node: sir.Make) -> tuple[str, list[tuple[int, sir.Expr]]] | None:
    """The address of its constant parts, and by offset the parts that must still be evaluated."""
    if node.ty.kind is not types.ARRAY or len(node.fields) < _SHORTEST:
        return None
    layout, items, others, end = module.layouts.of(node.ty), [], [], 0
    for offset, size, part in sorted(_parts(module, node, 0), key=lambda part: part[0]):
        if not isinstance(part, tuple):
            others.append((offset, part))
            continue
        items += [(f"[{offset - end} x i8]", "zeroinitializer")] * (offset > end) + [part]
        end = offset + size
    if len(items) < _SHORTEST:
        return None
    items.append((f"[{layout.size - end} x i8]", "zeroinitializer"))
    shape, values = ", ".join(kind for kind, _ in items), ", ".join(map(" ".join, items))
    name = f"@data.{len(module.definitions)}"
    module.definitions.append(
        f"{name} = private unnamed_addr constant <{{{shape}}}> <{{{values}}}>, "
        f"align {layout.alignment}"
    )
    return name, others


def _parts(
    module: Module, node: sir.Expr, start: int
) -> Iterator[tuple[int, int, tuple[str, str] | sir.Expr]]:
    """Each with its offset and size. A constant is an LLVM type and a value."""
    layout, register = module.layouts.of(node.ty), register_type(node.ty)
    if isinstance(node, sir.Make):
        if is_enum(node.ty) and not is_nullable(node.ty):
            tag = tag_type(node.ty)
            yield start, int(tag[1:]) // 8, (tag, str(node.variant))
        offsets = offsets_of(module.layouts, node) if node.fields else ()
        for field, offset in zip(node.fields, offsets, strict=True):
            yield from _parts(module, field, start + offset)
        if layout.alive is not None:
            yield start + layout.alive, 1, ("i8", "1")
    elif not isinstance(node, sir.Const):
        yield start, layout.size, node
    elif isinstance(node.value, str | bytes):
        yield start, layout.size, module.text_value(node.utf8)
    elif node.value is not None:
        yield start, layout.size, ("i8" if register == "i1" else str(register), constant(node))
