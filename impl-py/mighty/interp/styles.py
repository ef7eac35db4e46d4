"""A placeholder such as `{:>8}` as one of Python's, where the two agree."""

from mighty.hir.items import is_core
from mighty.hir.types import Ty
from mighty.sir import nodes as sir
from mighty.sir.uses import library_name

_FORMATTERS = ("Int.format_styled", "Int.format_in_radix", "Real.format_styled", "format_printed")
_WIDEST = 1000  # beyond it, the library sees that a memory budget is kept


def shortcut(call: sir.Call) -> tuple[str, str, list[int]] | None:
    """A template that formats the call's value, one that tests whether it may, and the Style."""
    if (name := library_name(call.target)) not in _FORMATTERS:
        return None
    value, style = call.arguments
    style = style.value if isinstance(style, sir.Lend) else style
    if not isinstance(style, sir.Call) or library_name(style.target) != "format_style":
        return None
    parts = [each.value for each in style.arguments if isinstance(each, sir.Const)]
    numbers = [each for each in parts if isinstance(each, int)]
    if len(numbers) != len(style.arguments):
        return None
    found = _templates(name, value.ty, numbers)
    return found and (*found, numbers)


def _templates(name: str | None, ty: Ty, numbers: list[int]) -> tuple[str, str] | None:
    fill, align, kind = map(chr, numbers[:3])
    width, precision, plus, prefix, zeros = numbers[3:]
    if not (fill.isascii() and fill.isprintable()) or fill in "'\\{}" or max(numbers) > _WIDEST:
        return None
    if name == "format_printed":
        ty = ty.args[0]
        text = "{0}" if is_core(ty, "Str") else "str({0}[0])" if is_core(ty, "String") else None
        spec = f"{fill}{align.strip() or '<'}{width or ''}{f'.{precision}' * (precision >= 0)}"
        return (f"format({text}, '{spec}')", f"{text}.isascii()") if text and kind == " " else None
    spec = "0=" if zeros else f"{fill}{align.strip() or '>'}"
    spec += f"{'+' * plus}{'#' * (prefix and name == 'Int.format_in_radix')}{width or ''}"
    if name == "Int.format_styled":
        return f"format({{0}}, '{spec}')", "True"
    if name == "Int.format_in_radix":
        is_alike = precision < 0 and not (prefix and kind == "X")
        return (f"format({{0}}, '{spec}{kind}')", "True") if is_alike else None
    return (f"format({{0}}, '{spec}.{precision}f')", "{0} - {0} == 0.0") if precision >= 0 else None
