"""The values of number, string and character literals."""

import math
import re

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report
from mighty.hir import nodes, types
from mighty.syntax import tree

_NUMBER = re.compile(
    r"""(?: (?P<radix>0x[0-9a-fA-F]+(?:_[0-9a-fA-F]+)* | 0o[0-7]+(?:_[0-7]+)* | 0b[01]+(?:_[01]+)*)
          | (?P<digits>[0-9]+(?:_[0-9]+)*)
            (?P<fraction>(?:\.[0-9]+(?:_[0-9]+)*)?(?:[eE][-+]?[0-9]+)?) )
        (?:_?(?P<suffix>[^\W\d_]\w*))?""",
    re.VERBOSE,
)
_SUFFIXES = {ty.head.lower(): ty for ty in (*types.INTEGERS, types.F32, types.F64)}
_SECOND = 10**9
_UNITS = {
    **{unit: (types.DURATION, 1000**power) for power, unit in enumerate(("ns", "us", "ms", "s"))},
    "m": (types.DURATION, 60 * _SECOND),
    "h": (types.DURATION, 3600 * _SECOND),
    **{unit: (types.SIZE, 1024**power) for power, unit in enumerate(("B", "KiB", "MiB", "GiB"))},
    "k": (types.SIZE, 1000),
    "M": (types.SIZE, 1000**2),
}
_RADIXES = {"0b": "only 0 and 1", "0o": "only 0 to 7", "0x": "only 0 to 9 and a to f"}
_MAX_DIGITS = 1000
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,6})\}|x([0-9a-fA-F]{2})|(\n\s*)|(.))")
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\\": "\\", '"': '"', "'": "'"}


def number(node: tree.Number, report: Report) -> nodes.Literal | nodes.Unresolved:
    """Its type is UNKNOWN when it has no suffix."""
    written, span = node.text, node.span
    if written.isdecimal() and written.isascii() and len(written) < _MAX_DIGITS:
        return nodes.Literal(span, int(written))
    found = _NUMBER.fullmatch(written) if len(written) < _MAX_DIGITS else None
    if found is None:
        report.error(Code.UNEXPECTED_TOKEN, span, f"`{written[:40]}` is not a well-formed number")
        return nodes.Unresolved(span, "an earlier error")
    suffix, value = found["suffix"], 0.0
    if written[:2] in _RADIXES and not found["radix"]:
        report.error(
            Code.UNEXPECTED_TOKEN, span, f"after `{written[:2]}` come {_RADIXES[written[:2]]}"
        )
        return nodes.Unresolved(span, "an earlier error")
    if found["fraction"] or suffix in ("f32", "f64"):
        value = float(found["digits"] + found["fraction"]) if found["digits"] else 0.0
    else:
        value = int(found["radix"], 0) if found["radix"] else int(found["digits"])
    ty = types.UNKNOWN
    if suffix in _UNITS and isinstance(value, int):
        ty, scale = _UNITS[suffix]
        value *= scale
    elif suffix in _SUFFIXES and isinstance(value, float) == suffix.startswith("f"):
        ty = _SUFFIXES[suffix]
    elif suffix in _SUFFIXES or suffix in _UNITS or (suffix and found["radix"]):
        report.error(Code.UNEXPECTED_TOKEN, span, f"this number cannot end in `{suffix}`")
        return nodes.Unresolved(span, "an earlier error")
    elif suffix:
        help = "durations end in ns, us, ms, s, m or h, and sizes in B, KiB, MiB, GiB, k or M"
        report.error(Code.UNKNOWN_DURATION_UNIT, span, f"unknown unit `{suffix}`", help=help)
        return nodes.Unresolved(span, "an earlier error")
    is_decimal = isinstance(value, float) and found["digits"]
    leaning = _leaning(found["digits"] + found["fraction"], value) if is_decimal else 0
    return nodes.Literal(span, value, leaning, ty=ty)


def _leaning(written: str, value: float) -> int:
    halves = value * 2.0**150 if value < 2.0**-126 else math.frexp(value)[0] * 2**25
    if halves % 2 != 1:
        return 0
    from fractions import Fraction

    return (Fraction(written) > value) - (Fraction(written) < value)


def text(node: tree.Text, report: Report) -> str | bytes:
    prefix, _, rest = node.text.replace("\r\n", "\n").partition('"')
    if prefix.startswith("r"):
        return rest[: -len(prefix)]
    if prefix == "b":
        return _unescape(rest[:-1].encode().decode("latin-1"), node, report, 0xFF).encode("latin-1")
    return _unescape(rest[:-1], node, report, 0x7F)


def character(node: tree.Character, report: Report) -> nodes.Literal:
    value = _unescape(node.text[1:-1], node, report, 0x7F)
    if len(value) != 1:
        message = "a character literal holds exactly one character"
        report.error(Code.UNEXPECTED_TOKEN, node.span, message)
    return nodes.Literal(node.span, ord(value[0]), ty=types.CHAR)


def is_scalar_value(code_point: int) -> bool:
    return 0 <= code_point <= 0x10FFFF and not 0xD800 <= code_point <= 0xDFFF


def _unescape(body: str, node: tree.Node, report: Report, greatest_byte: int) -> str:
    def replace(found: re.Match[str]) -> str:
        code_point, byte, line_end, simple = found.groups()
        if line_end:
            return ""
        if simple in _SIMPLE_ESCAPES:
            return _SIMPLE_ESCAPES[simple]
        if byte and int(byte, 16) <= greatest_byte:
            return chr(int(byte, 16))
        if code_point and is_scalar_value(int(code_point, 16)):
            decoded = chr(int(code_point, 16))
            return decoded.encode().decode("latin-1") if greatest_byte == 0xFF else decoded
        message = f"unknown escape `{found[0]}` is kept as written"
        report.warn(Code.INVALID_ESCAPE, node.span, message, help="a backslash is written `\\\\`")
        return found[0]

    return _ESCAPE.sub(replace, body) if "\\" in body else body
