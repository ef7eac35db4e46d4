"""The library functions that the interpreter supplies, each as a Python expression.

In a template, `{0}` is the first argument. It may name its arguments in any order and any number of
times; `templates.filled` sees that each is still evaluated once, as a call would evaluate it.
"""

import re
from collections.abc import Callable

from mighty.hir import types
from mighty.hir.types import Ty
from mighty.interp import host_primitives
from mighty.interp.templates import Instance
from mighty.sir.engine import Engine

Template = str | Callable[[Instance], str]


def wrapped(expression: str, ty: Ty) -> str:
    """The low bits of any integer, as a value of `ty`."""
    least, greatest = types.bounds_of(ty)
    mask = greatest - least
    return (
        f"(({expression}) + {-least} & {mask}) - {-least}" if least else f"({expression}) & {mask}"
    )


def _bounds(ty: Ty) -> str:
    return ", ".join(map(str, types.bounds_of(ty)))


def _fits(expression: str, ty: Ty) -> str:
    least, greatest = types.bounds_of(ty)
    return f"{least} <= {expression} <= {greatest}"


def _checked(symbol: str) -> Template:
    return lambda of: f"_ if {_fits(f'(_ := {{0}} {symbol} {{1}})', of.ty)} else ..."


def _unsigned(ty: Ty) -> str:
    return f"({{0}} & {2 ** types.WIDTHS[ty][0] - 1})"


# The interpreter drops the wrapping of these where their ranges show that none is needed.
WRAPPING = {"wrapping_sum": "+", "wrapping_difference": "-", "wrapping_product": "*"}
WRAPPING |= {"Int.wrapping_add": "+", "Int.wrapping_sub": "-", "Int.wrapping_mul": "*"}
LENGTHS = ("Slice.len", "Str.len", "Map.len")


def _wrapping(symbol: str) -> Template:
    return lambda of: wrapped(f"{{0}} {symbol} {{1}}", of.ty)


def _sum(of: Instance) -> str:
    if of.ty.kind is types.FLOAT:  # Python's `sum` rounds differently from one version to the next
        return f"float_sum({{0}}, {'single' if of.ty is types.F32 else 'None'})"
    return f"checked_sum({{0}}, {_bounds(of.ty)})"


_NUMBERS: dict[str, Template] = {
    **{name: _wrapping(symbol) for name, symbol in WRAPPING.items()},
    "product_overflows": lambda of: f"not {_fits('{0} * {1}', of.ty)}",
    "ones_in": lambda of: f"{_unsigned(of.ty)}.bit_count()",
    "zeros_above": lambda of: f"{types.WIDTHS[of.ty][0]} - {_unsigned(of.ty)}.bit_length()",
    "square_root": lambda of: (
        "single(square_root({0}))"
        if of.ty is types.F32
        else "math.sqrt({0}) if {0} >= 0.0 else math.nan"
    ),
    "round_down": "{0} // 1.0 if {0} - {0} == 0.0 else {0}",
    "round_up": "-(-{0} // 1.0) if {0} - {0} == 0.0 else {0}",
    "Real.abs": "abs({0})",
    "bits_of_f64": "reinterpreted({0}, 'd', 'Q')",
    "bits_of_f32": "reinterpreted({0}, 'f', 'I')",
    "F64.from_bits": "reinterpreted({0}, 'Q', 'd')",
    "F32.from_bits": "reinterpreted({0}, 'I', 'f')",
    "power_of_two": "2.0 ** {0}",
    "float_remainder": "float_remainder({0}, {1})",
    "shortest_f64": "shortest_f64({0})",
    "fixed_digits": "format({0}, '.%df' % {1})",
    "Int.describe": "str({0})",
    "Range.collect": "numbers_between({0}[0], {0}[1] + {0}[2])",
    "falling": "range({0}, {1} - 1, -1)",
    "stepping": "range({0}, {1} + 1, {2})",
}
_MEMORY: dict[str, Template] = {
    "Box.new": "[{0}]",
    "Box.is_vacant": "{0} is None",
    "Box.free_storage": "None",
    "erase": lambda of: "{0}" if of.is_list(0) else "([{0}], 0)",
    "erase_owned": lambda of: "{0}" if of.is_list(0) else "([{0}], 0)",
    "erase_mut": "{0}",
    "restore": lambda of: "{0}" if of.is_list(0) else "{0}[0][{0}[1]]",
    "restore_mut": "{0}",
    "restore_box": lambda of: "[{0}]" if of.is_list(0) else "{0}[0]",
    "share": "{0}",
    "shared_value": "{0}",
    "compare_plain": "{0} == {1}",
    **{f"compare_plain{symbol}": f"{{0}} {symbol} {{1}}" for symbol in ("<", "<=", ">", ">=")},
}


def _negated(item: str, of: Instance) -> str:
    """Python's heap gives up its least first, and ours its greatest."""
    if not of.is_list(0):
        return f"-{item}"
    [fields] = of.program.shapes.variants(of.ty)
    return f"[-(_ := {item})[0]{''.join(f', -_[{at}]' for at in range(1, len(fields)))}]"


_SEQUENCES: dict[str, Template] = {
    "Vec.new": "[]",
    "Vec.push": "{0}.append({1})",
    "Vec.make_room": "None",
    "Vec.make_room_for": "None",
    "Vec.take_last": "{0}.pop()",
    "Vec.put": "{0}.insert({1}, {2})",
    "Vec.extract": "{0}.pop({1})",
    "Vec.extend_plain": "{0}.extend({1})",
    "Vec.cut": "({0}[{1}:{2}], {0}.__delitem__(slice({1}, {2})))[0]",
    "Vec.forget_from": "{0}.__delitem__(slice({1}, None))",
    "Vec.free_storage": "None",
    "Slice.len": "len({0})",
    "Slice.sum": _sum,
    "Slice.is_empty": "not {0}",
    "Slice.swap": "swap({0}, {1}, {2})",
    "Slice.reverse": "{0}.reverse()",
    "is_below": "0 <= {0} < {1}",
    "holds": "{1} in {0}",
    "sort_plain": "{0}.sort()",
    "plain_positions": "sorted_positions({0})",
    "permute": "permute({0}, {1})",
    "copy_plain": "{0}.copy() if {0}.__class__ is Window else [*{0}]",
    "copy_raw": "(pointee(('array', 'c_uint8', _), {0})[0][:] if (_ := {1}) else [])",
    "plain_between": "{0}[{1}:{2}] if {0}.__class__ is list else Window({0}, {1}, {2}).copy()",
    "vec_of": "{0}",
    "repeated_plain": "repeated([{0}], {1})",
    "plain_lower_bound": "bisect.bisect_left({0}, {1})",
    "chosen": "{1} if {0} else {2}",
    "move_run": "{0}.__setitem__(slice({3}, {3} + {2} - {1}), {0}[{1}:{2}])",
    "as_texts": "{0}",
    "BinaryHeap.push_numbers": lambda of: f"heapq.heappush({{0}}[0], {_negated('{1}', of)})",
    "BinaryHeap.take_numbers": lambda of: _negated("heapq.heappop({0}[0])", of),
    "BinaryHeap.numbers_at": lambda of: _negated("{0}[0][{1}]", of),
    "window": "Window({0}, {1}, {2})",
}


def _with_key(template: str) -> Template:
    """`KEY` is the key where it is first named, and `_` after that."""

    def filled(of: Instance) -> str:
        key = of.key("{1}")
        if key == "{1}":
            return re.sub(r"\b(KEY|_)\b", key, template)
        return template.replace("KEY", f"(_ := {key})")

    return filled


def _entry(found: str) -> Template:
    return _with_key(f"{found} if KEY in {{0}} else missing_key()")


def _entry_to_change(of: Instance) -> str:
    template = _entry("{0}[_]" if of.is_list(1) else "({0}, _)")
    return template if isinstance(template, str) else template(of)


def _inserted(of: Instance) -> str:
    return f"inserted({{0}}, {of.key('{1}')}, {{2}})"


_MAPS: dict[str, Template] = {
    "Map.new": "dict()",
    "Map.len": "len({0})",
    "Map.contains_key": lambda of: f"{of.key('{1}')} in {{0}}",
    "Map.pairs": "[*map(list, {0}.items())]",
    "Set.add_all": lambda of: f"{{0}}[0].update(dict.fromkeys({of.each_key('{1}')}))",
    "Set.merge": "{0}[0].update({1}[0])",
    "Set.selected": "[selected({0}[0], {1}[0], {2})]",
    "Map.drain": "vacated({0})",
    "Map.held_keys": lambda of: of.keys("{0}"),
    "Map.held_values": "[*{0}.values()]",
    "Map.copy_table": "{0}.copy()",
    "map_entry": _entry("{0}[_]"),
    "Map.place_of": _entry_to_change,
    "map_entry_mut": _entry_to_change,
    "plain_held": "{0}",
}
_BYTES = "{0}.encode('latin-1')"
_TEXT: dict[str, Template] = {
    "concatenate": "{0} + {1}",
    "join_texts": "{1}.join({0})",
    "text_from_bytes": "bytes({0}).decode('latin-1')",
    "next_special": "next_special({0}, {1})",
    "Str.len": "len({0})",
    "Str.bytes": f"[*{_BYTES}]",
    "Str.chars": "[*({0}.encode() if {0}.isascii() else map(ord, characters({0})))]",
    "Str.char_count": "len({0} if {0}.isascii() else indexable({0}))",
    "Str.is_ascii": "{0}.isascii()",
    "Str.byte_view": "ByteView({0})",
    "Str.byte": "ord({0}[{1}])",
    "Str.part": "{0}[{1}:{2}]",
    "Str.letters": "{0}[{1}:{1} + {2}] if {0}.isascii() else utf8(indexable({0})[{1}:{1} + {2}])",
    "Str.holds": "{1} in {0}",
    "Str.begins": "{0}.startswith({1})",
    "Str.ends": "{0}.endswith({1})",
    "Str.occurrences": "{0}.count({1}) if {1} else 0",
    "Str.replaced": "{0}.replace({1}, {2}, {3}) if {1} else {0}",
    "String.shorten": "shortened({0}, {1})",
    "Json.compact": "written_json({0})",
    "Char.is_alphabetic": "chr({0}).isalpha()",
    "Char.is_uppercase": "chr({0}).isupper()",
    "Char.is_lowercase": "chr({0}).islower()",
    "Char.is_whitespace": "chr({0}) in WHITE_SPACE",
    "Str.has_at": "{0}.startswith({1}, {2})",
    "Str.search": "{0}.find({1}, {2})",
    "Str.search_back": "{0}.rfind({1})",
    "Str.parts": "{0}.split({1}, {2}) if {1} else [{0}]",
    "Str.split_whitespace": "words_of({0})",
    "Str.times": "repeated({0}, {1}) if {0} else ''",
    "Str.trim": "utf8(characters({0}).strip(WHITE_SPACE))",
    "Str.trim_start": "utf8(characters({0}).lstrip(WHITE_SPACE))",
    "Str.trim_end": "utf8(characters({0}).rstrip(WHITE_SPACE))",
    "Str.to_ascii_uppercase": f"{_BYTES}.upper().decode('latin-1')",
    "Str.to_ascii_lowercase": f"{_BYTES}.lower().decode('latin-1')",
    "Str.equals": "{0} == {1}",
    "Str.order": "({0} > {1}) - ({0} < {1})",
    "String.push": "append_text({0}, chr({1}) if {1} < 128 else utf8(chr({1})))",
    "String.push_str": "append_text({0}, {1})",
    "Char.encoded": "chr({0}) if {0} < 128 else utf8(chr({0}))",
}


def _decimal(of: Instance) -> str:
    digits = len(str(types.bounds_of(of.ty)[1]))
    general = f"read_decimal({{0}}, {_bounds(of.ty)})"
    return f"int({{0}}) if {{0}}.isdecimal() and len({{0}}) < {digits} else {general}"


def _found(of: Instance) -> str:
    return f"{{0}}.get({of.key('{1}')}, ...)"


# These give a bare Option.
OPTIONAL: dict[str, Template] = {
    "Int.checked_add": _checked("+"),
    "Int.checked_sub": _checked("-"),
    "Int.checked_mul": _checked("*"),
    "Int.checked_pow": lambda of: f"checked_power({{0}}, {{1}}, {_bounds(of.ty)})",
    "read_decimal": _decimal,
    "read_f64": "read_f64({0})",
    "Vec.pop": "{0}.pop() if {0} else ...",
    "least_plain": "min({0}, default=...)",
    "greatest_plain": "max({0}, default=...)",
    "Map.lookup": _found,
    "Map.lookup_by": _found,
    "Map.vacate": _found,
    "Map.get_plain": _found,
    "Map.put": _inserted,
    "Map.exchange": _inserted,
    "Map.extract": lambda of: f"extracted({{0}}, {of.key('{1}')})",
    "Map.discard": lambda of: f"{{0}}.pop({of.key('{1}')}, ...)",
    "Map.oldest": lambda of: f"{of.thawed('next(iter({0}))')} if {{0}} else ...",
    "Str.letter_at": "ord({0}[{1}]) if {0}.isascii() else letter_at({0}, {1})",
    "String.pop": (
        "_.pop() if {0}[0].__class__ is not str and (_ := {0}[0].held) and _[-1] < 128"
        " else popped({0}) if {0}[0] else ..."
    ),
    "first_invalid": "first_invalid({0})",
    "parse_quickly": "parsed_json({0}, {1})",
}


def _of_first_type(write: Callable[[Ty, bool], str]) -> Template:
    return lambda of: write(of.ty, of.is_list(0))


_HOST: dict[str, Template] = {
    name: each if isinstance(each, str) else _of_first_type(each)
    for name, each in host_primitives.TEMPLATES.items()
}
TEMPLATES: dict[str, Template] = {**_NUMBERS, **_MEMORY, **_SEQUENCES, **_MAPS, **_TEXT, **_HOST}
TEMPLATES |= OPTIONAL


def _store(of: Instance) -> str:
    return f"{{0}}[{of.key('{1}')}] = {{2}}"


def _append(addition: str) -> str:
    """CPython appends in place only to a string that nothing but a variable holds."""
    return f"text = {{0}}[0]; {{0}}[0] = None; text += {addition}; {{0}}[0] = text"


# Faster forms for a call whose result is not used. `of.ty` is the type of the second argument.
STATEMENTS: dict[str, Template] = {
    "Map.insert": _store,
    "map_assign": _store,
    "Set.insert": lambda of: f"{{0}}[0][{of.key('{1}')}] = None",
    "Map.remove": lambda of: f"{{0}}.pop({of.key('{1}')}, None)",
    "Set.remove": lambda of: f"{{0}}[0].pop({of.key('{1}')}, None)",
    "String.push": _append("chr({1}) if {1} < 128 else utf8(chr({1}))"),
    "String.push_str": _append("{1}"),
}

ENGINE = Engine(
    "interp",
    TEMPLATES,
    frees_memory=False,
    abis=host_primitives.ABIS,
)
