"""Arithmetic and casts as Python expressions. `_` holds a result while it is checked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mighty.hir import types
from mighty.hir.types import BOOL, F32, FLOAT
from mighty.interp.primitives import wrapped
from mighty.interp.ranges import Range, exact, fits
from mighty.interp.templates import filled
from mighty.sir import nodes as sir

if TYPE_CHECKING:
    from mighty.interp.expressions import Expressions

_TRUTHS = ("False", "True")
_SLOW_TO_COMPARE = 2**30  # from here on, CPython has no quick way


def binary(writer: Expressions, node: sir.Binary) -> str:
    symbol = node.operator
    if symbol in ("&&", "||"):
        return _logical(writer, node)
    if symbol in ("==", "!=") and (rest := _remainder_against_zero(writer, node)):
        return f"({rest} {symbol} 0)"
    left, right = writer.value(node.left), writer.value(node.right)
    if node.ty is BOOL or symbol in "&|^":
        return f"({left} {symbol} {right})"
    if node.ty.kind is FLOAT:
        result = f"({left} {symbol} {right})"
        if symbol == "/" and not (isinstance(node.right, sir.Const) and node.right.value):
            template = "{0} / {1} if {1} else float_quotient({0}, {1})"
            result = f"({filled(template, [left, right], writer.fresh)})"
        return f"single({result})" if node.ty is F32 else result
    if symbol in ("/", "%"):
        return _division(writer, node, left, right)
    result_range = exact(symbol, writer.ranges.of(node.left), writer.ranges.of(node.right))
    if symbol in ("<<", ">>"):
        bits, (low, high) = types.WIDTHS[node.ty][0], writer.ranges.of(node.right)
        if low < 0 or high >= bits:
            right = f"(_ if 0 <= (_ := {right}) < {bits} else {_overflow(writer, node)})"
        is_whole = symbol == ">>" or (result_range and fits(result_range, node.ty))
        shifted = f"{left} {symbol} {right}"
        return f"({shifted if is_whole else wrapped(shifted, node.ty)})"
    assert result_range
    return _checked(writer, node, f"{left} {symbol} {right}", result_range)


def _logical(writer: Expressions, node: sir.Binary) -> str:
    """What the library asks about a type is a constant, and what it rules out is not written."""
    left = writer.value(node.left)
    if left in _TRUTHS:
        return left if left == _TRUTHS[node.operator == "||"] else writer.value(node.right)
    return f"({left} {'and' if node.operator == '&&' else 'or'} {writer.value(node.right)})"


def _remainder_against_zero(writer: Expressions, test: sir.Binary) -> str | None:
    """Python's remainder is zero exactly when ours is."""
    match test.left, test.right:
        case sir.Binary(operator="%") as rest, sir.Const(value=0):
            if writer.ranges.of(rest.right)[0] >= 0 or not _may_be_least(writer, rest.left):
                return writer.located(
                    rest.site, f"{writer.value(rest.left)} % {writer.value(rest.right)}"
                )
    return None


def _may_be_least(writer: Expressions, node: sir.Expr) -> bool:
    return writer.ranges.of(node)[0] == types.bounds_of(node.ty)[0]


def _overflow(writer: Expressions, node: sir.Binary | sir.Unary) -> str:
    return writer.located(node.site, "overflow()")


def _checked(writer: Expressions, node: sir.Binary | sir.Unary, result: str, found: Range) -> str:
    least, greatest = types.bounds_of(node.ty)
    tests = [f">= {least}"] * (found[0] < least) + [f"<= {greatest}"] * (found[1] > greatest)
    if not tests:
        return f"({result})"
    if len(tests) == 2 and -least >= _SLOW_TO_COMPARE:
        tests = [f".bit_length() <= {greatest.bit_length()} or _ == {least}"]
    return f"(_ if (_ := {result}) {' and _ '.join(tests)} else {_overflow(writer, node)})"


def _division(writer: Expressions, node: sir.Binary, left: str, right: str) -> str:
    """Python rounds down, which is toward zero only while neither operand is negative."""
    floored, exactly = ("//", "quotient") if node.operator == "/" else ("%", "remainder")
    lows = [writer.ranges.of(operand)[0] for operand in (node.left, node.right)]
    template = f"{{0}} {floored} {{1}}"
    if lows[0] < 0 and isinstance(node.right, sir.Const) and lows[1] > 0:
        return f"(_ {floored} {right} if (_ := {left}) >= 0 else -(-_ {floored} {right}))"
    if tests := [f"{{{index}}} >= 0" for index, low in enumerate(lows) if low < 0]:
        least = types.bounds_of(node.ty)[0]
        template += f" if {' and '.join(tests)} else {exactly}({{0}}, {{1}}, {least})"
    return writer.located(node.site, filled(template, [left, right], writer.fresh))


def unary(writer: Expressions, node: sir.Unary) -> str:
    operand = writer.value(node.operand)
    if node.ty is BOOL:
        return _TRUTHS[operand == "False"] if operand in _TRUTHS else f"(not {operand})"
    if node.operator == "!":
        least, greatest = types.bounds_of(node.ty)
        return f"(~{operand})" if least else f"({greatest} - {operand})"
    if node.ty.kind is FLOAT:
        return f"(-{operand})"
    low, high = writer.ranges.of(node.operand)
    return _checked(writer, node, f"-{operand}", (-high, -low))


def cast(writer: Expressions, node: sir.Cast) -> str:
    source, target, operand = node.operand.ty, node.ty, writer.value(node.operand)
    if target is BOOL:
        return f"({operand} != 0)"
    if target is F32:
        return f"single({operand})" if source.kind is FLOAT else f"single_of_integer({operand})"
    if target.kind is FLOAT:
        return operand if source.kind is FLOAT else f"float({operand})"
    if target not in types.WIDTHS:
        return operand
    if source.kind is FLOAT:
        least, greatest = types.bounds_of(target)
        return f"saturated({operand}, {least}, {greatest})"
    if source is BOOL:
        return f"(+{operand})"
    if source not in types.WIDTHS or fits(writer.ranges.of(node.operand), target):
        return operand
    if types.WIDTHS[source][0] <= types.WIDTHS[target][0]:
        # Seldom does such a cast change the value, and wrapping makes a long integer.
        least, greatest = types.bounds_of(target)
        test = f"<= {greatest}" if least else ">= 0"
        return f"(_ if (_ := {operand}) {test} else {wrapped('_', target)})"
    return f"({wrapped(operand, target)})"
