"""Operators and casts on values in registers."""

from mighty.codegen import wide_division
from mighty.codegen.layout import register_type
from mighty.codegen.writer import Writer, constant
from mighty.diagnostics.source import Span
from mighty.hir import types
from mighty.hir.types import BOOL, FLOAT, Ty
from mighty.sir import nodes as sir
from mighty.sir.faults import Fault

_ORDERINGS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem"}
_BITWISE = {"&": "and", "|": "or", "^": "xor"}


def is_signed(ty: Ty) -> bool:
    return types.WIDTHS.get(ty, (0, False))[1]


def _bits(ty: Ty) -> int:
    return types.WIDTHS[ty][0] if ty in types.WIDTHS else 1


def resized(writer: Writer, value: str, ty: Ty, bits: int) -> str:
    if _bits(ty) == bits:
        return value
    operation = "trunc" if bits < _bits(ty) else "sext" if is_signed(ty) else "zext"
    return writer.emit(f"{operation} {register_type(ty)} {value} to i{bits}")


def binary(writer: Writer, node: sir.Binary, left: str, right: str) -> str:
    symbol, ty = node.operator, node.left.ty
    kind, sign = register_type(ty), "s" if is_signed(ty) else "u"
    if kind == "void":
        return "true" if symbol in ("==", "<=", ">=") else "false"
    if symbol in _BITWISE:
        return writer.emit(f"{_BITWISE[symbol]} {kind} {left}, {right}")
    if ty.kind is FLOAT and symbol in _ARITHMETIC:
        return writer.emit(f"f{_ARITHMETIC[symbol]} {kind} {left}, {right}")
    if ty.kind is FLOAT:
        test = {"==": "oeq", "!=": "une"}.get(symbol) or f"o{_ORDERINGS[symbol]}"
        return writer.emit(f"fcmp {test} {kind} {left}, {right}")
    if node.ty is BOOL:
        test = {"==": "eq", "!=": "ne"}.get(symbol) or sign + _ORDERINGS[symbol]
        return writer.emit(f"icmp {test} {kind} {left}, {right}")
    if symbol in ("<<", ">>"):
        too_far = writer.emit(f"icmp uge {register_type(node.right.ty)} {right}, {_bits(ty)}")
        writer.trap_if(too_far, Fault.OVERFLOW, node.site)
        operation = "shl" if symbol == "<<" else "ashr" if is_signed(ty) else "lshr"
        return writer.emit(
            f"{operation} {kind} {left}, {resized(writer, right, node.right.ty, _bits(ty))}"
        )
    if symbol in ("/", "%"):
        return _divide(writer, node, left, right)
    return _checked(writer, _ARITHMETIC[symbol], ty, left, right, node.site)


def with_overflow(writer: Writer, operation: str, ty: Ty, left: str, right: str) -> list[str]:
    """The wrapped result, and whether it overflowed."""
    kind = str(register_type(ty))
    name, pair = (
        f"{'s' if is_signed(ty) else 'u'}{operation}.with.overflow.{kind}",
        f"{{{kind}, i1}}",
    )
    both = writer.intrinsic(name, pair, (kind, left), (kind, right))
    return [writer.emit(f"extractvalue {pair} {both}, {index}") for index in (0, 1)]


def _checked(writer: Writer, operation: str, ty: Ty, left: str, right: str, site: Span) -> str:
    result, overflowed = with_overflow(writer, operation, ty, left, right)
    writer.trap_if(overflowed, Fault.OVERFLOW, site)
    return result


def _divide(writer: Writer, node: sir.Binary, left: str, right: str) -> str:
    ty, kind = node.ty, register_type(node.ty)
    if not right.isdecimal() or right == "0":
        writer.trap_if(writer.emit(f"icmp eq {kind} {right}, 0"), Fault.ZERO_DIVISOR, node.site)
        if is_signed(ty):
            is_least = writer.emit(f"icmp eq {kind} {left}, {types.bounds_of(ty)[0]}")
            negates = writer.emit(f"icmp eq {kind} {right}, -1")
            writer.trap_if(writer.emit(f"and i1 {is_least}, {negates}"), Fault.OVERFLOW, node.site)
    operation = ("s" if is_signed(ty) else "u") + _ARITHMETIC[node.operator]
    if _bits(ty) < 128:
        return writer.emit(f"{operation} {kind} {left}, {right}")
    wants_rest = node.operator == "%"
    return wide_division.divide(writer, left, right, is_signed=is_signed(ty), wants_rest=wants_rest)


def unary(writer: Writer, node: sir.Unary, operand: str) -> str:
    kind = register_type(node.ty)
    if node.operator == "!":
        return writer.emit(f"xor {kind} {operand}, -1")
    if node.ty.kind is FLOAT:
        return writer.emit(f"fneg {kind} {operand}")
    return _checked(writer, "sub", node.ty, "0", operand, node.site)


def cast(writer: Writer, source: Ty, target: Ty, value: str) -> str:
    before, after = str(register_type(source)), str(register_type(target))
    if before == after:
        return value
    if "ptr" in (before, after):
        return writer.emit(
            f"{'ptrtoint' if before == 'ptr' else 'inttoptr'} {before} {value} to {after}"
        )
    if target is BOOL:
        return writer.emit(f"icmp ne {before} {value}, 0")
    if source.kind is FLOAT and target.kind is FLOAT:
        return writer.emit(
            f"{'fpext' if after == 'double' else 'fptrunc'} {before} {value} to {after}"
        )
    if source.kind is FLOAT:
        return _saturated(writer, source, target, value)
    if target.kind is not FLOAT:
        return resized(writer, value, source, _bits(target))
    if _bits(source) == 128:
        return _float_of_128_bits(writer, source, after, value)
    return writer.emit(f"{'s' if is_signed(source) else 'u'}itofp {before} {value} to {after}")


def _float_of_128_bits(writer: Writer, source: Ty, kind: str, value: str) -> str:
    """From its top 64 bits, the last of which says whether any below them is set."""
    emit = writer.emit
    is_negative = emit(f"icmp slt i128 {value}, 0") if is_signed(source) else "false"
    magnitude = emit(f"select i1 {is_negative}, i128 {emit(f'sub i128 0, {value}')}, i128 {value}")
    high = emit(f"trunc i128 {emit(f'lshr i128 {magnitude}, 64')} to i64")
    zeros = writer.intrinsic("ctlz.i64", "i64", ("i64", high), ("i1", "false"))
    excess = emit(f"sub i64 64, {zeros}")
    shift = emit(f"zext i64 {excess} to i128")
    top = emit(f"lshr i128 {magnitude}, {shift}")
    is_inexact = emit(f"icmp ne i128 {emit(f'shl i128 {top}, {shift}')}, {magnitude}")
    kept = emit(f"or i128 {top}, {emit(f'zext i1 {is_inexact} to i128')}")
    rounded = emit(f"uitofp i64 {emit(f'trunc i128 {kept} to i64')} to {kind}")
    exponent = emit(f"shl i64 {emit(f'add i64 {excess}, 1023')}, 52")
    scale = emit(f"bitcast i64 {exponent} to double")
    scale = scale if kind == "double" else emit(f"fptrunc double {scale} to float")
    result = emit(f"fmul {kind} {rounded}, {scale}")
    return emit(f"select i1 {is_negative}, {kind} {emit(f'fneg {kind} {result}')}, {kind} {result}")


def _double(value: float) -> str:
    return constant(sir.Const(types.F64, float(value)))


def _saturated(writer: Writer, source: Ty, target: Ty, value: str) -> str:
    before, after, emit = str(register_type(source)), str(register_type(target)), writer.emit
    if _bits(target) < 128:
        name = f"fpto{'s' if is_signed(target) else 'u'}i.sat.{after}.{str(source).lower()}"
        return writer.intrinsic(name, after, (before, value))
    value = cast(writer, source, types.F64, value)
    magnitude = writer.intrinsic("fabs.f64", "double", ("double", value))
    high = _saturated(
        writer, types.F64, types.U64, emit(f"fdiv double {magnitude}, {_double(2**64)}")
    )
    taken = emit(f"fmul double {emit(f'uitofp i64 {high} to double')}, {_double(2**64)}")
    low = _saturated(writer, types.F64, types.U64, emit(f"fsub double {magnitude}, {taken}"))
    upper = emit(f"shl i128 {resized(writer, high, types.U64, 128)}, 64")
    result = emit(f"or i128 {upper}, {resized(writer, low, types.U64, 128)}")
    least, greatest = types.bounds_of(target)
    negated = emit(f"sub i128 0, {result}")
    for test, edge, instead in (
        ("olt", 0, negated),
        ("ole", least, least),
        ("oge", greatest, greatest),
    ):
        applies = emit(f"fcmp {test} double {value}, {_double(edge)}")
        result = emit(f"select i1 {applies}, i128 {instead}, i128 {result}")
    return result
