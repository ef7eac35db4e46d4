"""Unary and binary operators, assignments and casts."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import literals, nodes, types
from mighty.hir.items import has_attribute, is_core
from mighty.hir.nodes import Expr
from mighty.hir.types import BOOL, CHAR, NEVER, UNIT, UNKNOWN, Ty, resolve
from mighty.typeck.checker import Checker, chained_receiver, infers, useful
from mighty.typeck.unify import is_integer, is_number, is_open, unify

COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
_QUANTITIES = (types.DURATION, types.SIZE)


@infers(nodes.Unary)
def _unary(checker: Checker, node: nodes.Unary, hint: Ty | None) -> Expr:
    node.operand = checker.through_references(checker.infer(node.operand, useful(hint)))
    node.ty = node.operand.ty

    def check() -> None:
        ty = node.operand.ty
        if node.operator == "!":
            is_valid = ty is BOOL or is_integer(ty)
        else:
            is_valid = is_number(ty) and types.WIDTHS.get(ty, (0, True))[1]
        if not is_valid and ty not in (UNKNOWN, NEVER):
            message = f"`{node.operator}` does not apply to `{ty}`"
            checker.report.error(Code.BINOP_TYPE_MISMATCH, node.span, message)

    checker.later(check)
    return node


@infers(nodes.Binary)
def _binary(checker: Checker, node: nodes.Binary, hint: Ty | None) -> Expr:
    operator = node.operator
    if operator in ("&&", "||"):
        node.left = checker.check(node.left, BOOL, Code.BINOP_TYPE_MISMATCH)
        node.right = checker.check(node.right, BOOL, Code.BINOP_TYPE_MISMATCH)
        node.ty = BOOL
        return node
    compares = operator in COMPARISONS
    hint = hint if hint in types.INTEGERS and not compares else None
    left = node.left = _operand(checker, node.left, hint)
    node.right = _right_operand(checker, operator, left, node.right, node.span)
    node.ty = BOOL if compares else node.right.ty if left.ty is NEVER else left.ty
    if not compares and checker.mismatched == node.span:
        node.ty = UNKNOWN  # either operand's type may be the one that was meant
    return node


def _operand(checker: Checker, expr: Expr, hint: Ty | None) -> Expr:
    typed = checker.infer(expr, hint)
    if typed.ty.kind is types.INT:
        return typed
    return checker.as_text(checker.through_references(typed))


def _right_operand(checker: Checker, operator: str, left: Expr, right: Expr, span: Span) -> Expr:
    ty = resolve(left.ty)
    scales = ty in _QUANTITIES and operator in ("*", "/")
    is_independent = scales or operator in ("<<", ">>")
    right = _operand(checker, right, None if is_independent else ty)
    other = resolve(right.ty)
    if ty is other and ty in types.INTEGERS:
        return right
    if is_independent:
        agrees = unify(other, types.Var(types.INT)) or is_integer(other)
        right = nodes.Cast(right.span, right, ty=ty) if scales else right
    else:
        agrees = NEVER in (ty, other) or unify(ty, other)
        if not agrees and operator in COMPARISONS and (alike := checker.convert(right, ty)):
            return alike

    def check() -> None:
        if not (agrees and _applies(checker, operator, resolve(left.ty))):
            _report_operands(checker, operator, left, right, span)

    if agrees and is_open(resolve(ty)):
        checker.later(check)
    else:
        check()
    return right


def _applies(checker: Checker, operator: str, ty: Ty) -> bool:
    if ty in (UNKNOWN, NEVER) or is_integer(ty) or has_attribute(ty, "placeholder"):
        return True
    if operator in ("==", "!="):
        return ty.kind not in (types.FN, types.DYN)
    if operator in COMPARISONS:
        return _is_ordered(checker, ty)
    if operator in ("&", "|", "^"):
        return ty is BOOL
    if operator in ("<<", ">>"):
        return False
    return is_number(ty) or ty in _QUANTITIES or (operator == "+" and ty is checker.text)


def _is_ordered(checker: Checker, ty: Ty) -> bool:
    ty = resolve(ty)
    if ty.kind in (types.TUPLE, types.ARRAY, types.SLICE) or is_core(ty, "Vec"):
        return all(_is_ordered(checker, item) for item in ty.args)
    is_text = ty in (checker.text, checker.string)
    return is_text or is_number(ty) or ty in types.WIDTHS or ty.kind is types.PARAM


def _report_operands(checker: Checker, operator: str, left: Expr, right: Expr, span: Span) -> None:
    help = None
    if is_number(resolve(left.ty)) and is_number(resolve(right.ty)) and left.ty is not right.ty:
        help = "numbers are converted only by a cast with `as`"
    elif operator == "+" and checker.text in (left.ty, right.ty):
        help = "turn the other value into text with `.to_str()`"
    message = f"`{operator}` does not apply to `{left.ty}` and `{right.ty}`"
    checker.report.error(Code.BINOP_TYPE_MISMATCH, span, message, help=help)
    checker.mismatched = span
    for operand in (left, right):
        if isinstance(operand, nodes.Use) and operand.local in checker.message_parameters:
            message = f"the protocol gives `{operand.local.name}` the type `{operand.ty}`"
            checker.report.error(Code.PROTOCOL_PARAM_TYPE_MISMATCH, operand.span, message)


@infers(nodes.Assign)
def _assign(checker: Checker, node: nodes.Assign, _: Ty | None) -> Expr:
    target = node.target = checker.infer(node.target)
    node.ty = UNIT
    if target.ty.kind is types.SLICE or not (nodes.is_place(target) or target.ty is UNKNOWN):
        message = "only a variable, a field or an element can be assigned to"
        checker.report.error(Code.TYPE_MISMATCH, target.span, message)
    if node.operator:
        node.target = checker.as_text(target)
        node.value = _right_operand(checker, node.operator, node.target, node.value, node.span)
        return node
    value = checker.infer(node.value, target.ty)
    receiver = chained_receiver(value)
    if receiver and _same_place(receiver, target):
        return value
    # `s = s + t` appends, so that building a string in a field is not quadratic.
    if isinstance(value, nodes.Binary) and value.operator == "+" and value.ty is checker.text:
        if _same_place(value.left, checker.as_text(target)) and _is_inert(value.right):
            node.target, node.operator, node.value = value.left, "+", value.right
            return node
    node.value = checker.require(value, target.ty)
    return node


def _is_inert(expr: Expr) -> bool:
    return not any(
        isinstance(each, nodes.Assign) or (isinstance(each, nodes.Borrow) and each.mutable)
        for each in nodes.walk(expr)
    )


def _same_place(first: Expr, second: Expr) -> bool:
    if isinstance(first, nodes.PROJECTIONS) and isinstance(second, nodes.PROJECTIONS):
        if type(first) is not type(second) or not _same_place(first.target, second.target):
            return False
    match first, second:
        case nodes.Use(), nodes.Use():
            return first.local is second.local
        case nodes.Literal(), nodes.Literal():
            return first.value == second.value
        case nodes.Field(), nodes.Field():
            return first.index == second.index
        case nodes.Index(), nodes.Index():
            return _same_place(first.index, second.index)
    return isinstance(first, nodes.Deref | nodes.Elements) and type(first) is type(second)


@infers(nodes.Cast)
def _cast(checker: Checker, node: nodes.Cast, _: Ty | None) -> Expr:
    target = node.ty
    is_literal = isinstance(node.operand, nodes.Literal) and isinstance(node.operand.value, int)
    operand = node.operand = checker.infer(node.operand)
    if is_literal and isinstance(operand, nodes.Literal) and not operand.ty.settled:
        assert isinstance(operand.value, int)
        if not -(1 << 31) <= operand.value < 1 << 31:
            unify(operand.ty, types.PRIMITIVES["I128" if operand.value < 1 << 127 else "U128"])
    if is_literal and target is CHAR and isinstance(operand, nodes.Literal):
        assert isinstance(operand.value, int)
        if not literals.is_scalar_value(operand.value):
            message = f"{operand.value:#x} is not a Unicode scalar value"
            return checker.fail(Code.INVALID_CODEPOINT, node.span, message)
        return nodes.Literal(node.span, operand.value, ty=CHAR)
    if target.kind is types.POINTER and resolve(operand.ty).kind is types.REF:
        return checker.require(operand, target, Code.INVALID_CAST)
    if not target.args or target.kind is types.POINTER:
        node.operand = checker.through_references(operand)
    if is_open(resolve(node.operand.ty)) or target.args:
        unify(node.operand.ty, target)

    def check() -> None:
        source = node.operand.ty
        if not _can_cast(source, node.ty, in_library=not checker.package.library):
            help = "use `Char.from_u32(n)`" if node.ty is CHAR and is_integer(source) else None
            message = f"`{source}` cannot be cast to `{node.ty}`"
            checker.report.error(Code.INVALID_CAST, node.span, message, help=help)

    checker.later(check)
    return node


def _can_cast(source: Ty, target: Ty, *, in_library: bool) -> bool:
    if source is target or UNKNOWN in (source, target) or source is NEVER:
        return True
    if in_library or (source.kind is types.POINTER and target.kind is types.POINTER):
        return True
    if is_number(source) or source in _QUANTITIES:
        return is_number(target) or (is_integer(source) and target in (BOOL, *_QUANTITIES))
    return source in (BOOL, CHAR) and is_integer(target)
