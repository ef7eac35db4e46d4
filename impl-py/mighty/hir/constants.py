"""Integers and Bools that must be known while checking, such as the length of an array.

Types are needed before any body is typed, so this works on syntax. It runs constants and
`const fn` bodies, and gives up on whatever it cannot be sure of.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mighty.diagnostics.codes import Code
from mighty.diagnostics.source import Span
from mighty.hir import literals, nodes, types
from mighty.hir.items import Adt, Alias, Const, Function, Module, Scope
from mighty.hir.lookup import find_path, primitive
from mighty.hir.types import BOOL, UNIT, UNKNOWN, Ty
from mighty.syntax import tree

_MAX_STEPS = 200_000
_MAX_BITS = 128


class NotConstantError(Exception):
    pass


class WouldTrapError(NotConstantError):
    def __init__(self, code: Code, span: Span, message: str) -> None:
        self.code, self.span, self.message = code, span, message


class _Value(NamedTuple):
    number: int
    ty: Ty = UNKNOWN  # for a literal whose type nothing has said


class _JumpError(NotConstantError):
    """A `return`, `break` or `continue` on its way out."""

    def __init__(self, kind: type, value: _Value) -> None:
        self.kind, self.value = kind, value


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_NOTHING = _Value(0, UNIT)
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * _divide(left, right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def evaluate(expr: tree.Expr, scope: Scope) -> int | None:
    """The value of an integer expression, if it is constant."""
    try:
        number, ty = _Frame(scope, _Budget()).value(expr, UNKNOWN)
    except NotConstantError:
        return None
    return number if ty is UNKNOWN or ty in types.INTEGERS else None


def value_of(const: Const) -> int | None:
    try:
        return run(const)
    except NotConstantError:
        return None


def run(const: Const) -> int:
    return _constant(const, _Budget()).number


def limit_of(ty: Ty, name: str) -> int | None:
    """`U8.MAX` and its like."""
    is_limit = ty in types.INTEGERS and name in ("MIN", "MAX")
    return types.bounds_of(ty)[name == "MAX"] if is_limit else None


def dotted_path(expr: tree.Expr) -> tree.Path | None:
    """The names of `a.b.c`, if the expression is nothing more than that."""
    names = []
    while isinstance(expr, tree.Member):
        names.append(expr.name)
        expr = expr.target
    return [expr, *reversed(names)] if isinstance(expr, tree.Ident) else None


class _Budget:
    steps = _MAX_STEPS


def _constant(const: Const, budget: _Budget) -> _Value:
    if const.value is None and not const.is_unknowable:
        const.is_unknowable = True  # also stops a cycle
        const.value = _call(const.initialiser, [], _Frame(Scope(const.module), budget))
    if const.value is None:
        raise NotConstantError
    return _Value(*const.value)


def _call(function: Function, arguments: list[tree.Expr], caller: "_Frame") -> _Value:
    syntax, frame = function.syntax, _Frame(function.scope, caller.budget)
    if len(arguments) != len(syntax.parameters):
        raise NotConstantError
    for parameter, argument in zip(syntax.parameters, arguments, strict=True):
        frame.locals[parameter.name.text] = [caller.typed(argument, frame.type(parameter.type))]
    frame.result = frame.type(syntax.outcome)
    try:
        return frame.typed(syntax.body, frame.result)
    except _JumpError as jump:
        return jump.value


class _Frame:
    def __init__(self, scope: Scope, budget: _Budget) -> None:
        self.module = scope.module
        self.self_type = scope.self_type
        self.arguments = scope.arguments
        self.budget = budget
        self.result = UNKNOWN
        # Each value is in a cell, so that an inner block's assignments outlive it.
        self.locals: dict[str, list[_Value]] = {}

    def type(self, written: tree.Type | None) -> Ty:
        if written is None:
            return UNKNOWN
        self._step()
        if isinstance(written, tree.NamedType):
            ty = primitive(self.module, written.path[0].text)
            if ty and (ty in types.WIDTHS or ty is BOOL):
                return ty
            if isinstance(alias := find_path(self.module, written.path), Alias):
                return _Frame(Scope(alias.module), self.budget).type(alias.syntax.type)
        raise NotConstantError

    def _step(self) -> None:
        self.budget.steps -= 1
        if self.budget.steps < 0:
            raise NotConstantError

    def typed(self, expr: object, ty: Ty) -> _Value:
        value = self.value(expr, ty)
        if UNKNOWN not in (ty, value.ty) and ty is not value.ty:
            raise NotConstantError
        return value if ty is UNKNOWN else _Value(value.number, ty)

    def value(self, expr: object, hint: Ty) -> _Value:
        self._step()
        match expr:
            case tree.Number():
                literal = literals.number(expr, self.module.package.report)
                if isinstance(literal, nodes.Unresolved):
                    return _Value(1, hint)  # it is reported, and any number will avoid more
                if isinstance(literal.value, int):
                    return _Value(literal.value, hint if literal.ty is UNKNOWN else literal.ty)
            case tree.Character():
                code_point = literals.character(expr, self.module.package.report).value
                assert isinstance(code_point, int)
                return _Value(code_point, types.CHAR)
            case tree.Boolean():
                return _Value(expr.text == "true", BOOL)
            case tree.Ident() if expr.text in self.locals:
                return self.locals[expr.text][0]
            case tree.Ident() if expr.text in self.arguments:
                argument, caller = self.arguments[expr.text]
                return _Frame(caller, self.budget).value(argument, hint)
            case tree.Ident() | tree.Member():
                if isinstance(const := self._named(expr), Const):
                    return _constant(const, self.budget)
                if isinstance(const, _Value):
                    return const
            case tree.Call():
                function = self._named(expr.callee)
                if isinstance(function, Function) and function.syntax.qualifier == "const":
                    return _call(function, expr.arguments, self)
            case tree.Group():
                return self.value(expr.inner, hint)
            case tree.Cast():
                number, ty = self.value(expr.operand, UNKNOWN).number, self.type(expr.target)
                return _Value(bool(number) if ty is BOOL else _wrapped(number, ty), ty)
            case tree.Unary(operator="-"):
                number, ty = self.value(expr.operand, hint)
                return _checked(-number, ty, expr.span)
            case tree.Unary(operator="!"):
                number, ty = self.value(expr.operand, hint)
                return _Value(not number if ty is BOOL else _wrapped(~number, ty), ty)
            case tree.Binary():
                return self._binary(expr.operator, expr.left, expr.right, hint, expr.span)
            case _:
                return self._control(expr, hint)
        raise NotConstantError

    def _named(self, expr: tree.Expr) -> object:
        path = dotted_path(expr)
        if path is None or path[0].text in self.locals:
            return None
        # What is wrong with a path is told when its body is checked.
        first = path[0].text
        found: object = self.self_type if first == "Self" else primitive(self.module, first)
        found = found or find_path(self.module, path[:1])
        for name in path[1:]:
            if isinstance(found, Module):
                found = found.names.get(name.text)
            else:
                found = self._member(found, name.text)
        return found

    def _member(self, owner: object, name: str) -> Const | _Value | None:
        ty = owner.of() if isinstance(owner, Adt) else owner
        if not isinstance(ty, Ty):
            return None
        if (limit := limit_of(ty, name)) is not None:
            return _Value(limit, ty)
        package = self.module.package
        found = package.methods_for.get((name, ty.head if ty.kind is types.ADT else None), ())
        own = [each for impl, each in found if impl.target is ty and each.owner is impl]
        return package.const_of.get(own[0]) if len(own) == 1 else None

    def _binary(self, symbol: str, a: tree.Expr, b: tree.Expr, hint: Ty, span: Span) -> _Value:
        left = self.value(a, hint if symbol in _ARITHMETIC else UNKNOWN)
        if symbol in ("&&", "||"):
            return left if bool(left.number) == (symbol == "||") else self.value(b, BOOL)
        shifts = symbol in ("<<", ">>")
        right = self.value(b, UNKNOWN if shifts else left.ty)
        if symbol in _COMPARISONS:
            return _Value(_COMPARISONS[symbol](left.number, right.number), BOOL)
        if symbol not in _ARITHMETIC:
            raise NotConstantError
        ty = left.ty if shifts or left.ty is not UNKNOWN else right.ty
        if symbol in ("/", "%") and right.number == 0:
            raise WouldTrapError(Code.DIVISION_BY_ZERO, span, "this divides by zero")
        if shifts and not 0 <= right.number < types.WIDTHS.get(ty, (_MAX_BITS,))[0]:
            raise WouldTrapError(Code.INTEGER_OVERFLOW, span, f"this shifts by {right.number} bits")
        number = _ARITHMETIC[symbol](left.number, right.number)
        if shifts and (ty is not UNKNOWN or number != _wrapped(number, types.I32)):
            number = _wrapped(number, ty)
        return _checked(number, ty, span)

    def _control(self, expr: object, hint: Ty) -> _Value:
        match expr:
            case tree.Block():
                return self._scoped({}, expr.statements, hint)
            case tree.Let(pattern=pattern) if name := _bound_name(pattern):
                self.locals[name] = [self.typed(expr.value, self.type(expr.type))]
            case tree.Assign(target=tree.Ident(text=name)) if name in self.locals:
                cell, symbol = self.locals[name], expr.operator[:-1]
                if symbol:
                    cell[0] = self._binary(symbol, expr.target, expr.value, cell[0].ty, expr.span)
                else:
                    cell[0] = self.typed(expr.value, cell[0].ty)
            case tree.If():
                taken = (b.body for b in expr.branches if self.value(b.condition, BOOL).number)
                return self.value(next(taken, expr.otherwise or tree.Block(0, [])), hint)
            case tree.Match():
                return self._match(expr, hint)
            case tree.While() | tree.Loop() | tree.For():
                return self._loop(expr)
            case tree.Return() | tree.Break():
                ty = self.result if isinstance(expr, tree.Return) else UNKNOWN
                raise _JumpError(type(expr), self.typed(expr.value, ty) if expr.value else _NOTHING)
            case tree.Continue():
                raise _JumpError(tree.Continue, _NOTHING)
            case _:
                raise NotConstantError
        return _NOTHING

    def _scoped(
        self, bound: dict[str, list[_Value]], statements: Sequence[object], hint: Ty
    ) -> _Value:
        if any(isinstance(each, tree.Item) for each in statements):
            raise NotConstantError
        outer, self.locals = self.locals, self.locals | bound
        try:
            for each in filter(None, statements[:-1]):
                self.value(each, UNKNOWN)
            return self.value(statements[-1], hint) if any(statements[-1:]) else _NOTHING
        finally:
            self.locals = outer

    def _match(self, match: tree.Match, hint: Ty) -> _Value:
        subject = self.value(match.subject, UNKNOWN)
        for arm in match.arms:
            name = _bound_name(arm.pattern)
            bound = {name: [subject]} if name else {}
            if name or self._matches(arm.pattern, subject.number):
                if not arm.guard or self._scoped(bound, [arm.guard], BOOL).number:
                    return self._scoped(bound, [arm.body], hint)
        raise NotConstantError

    def _matches(self, pattern: tree.Pattern, number: int) -> bool:
        match pattern:
            case tree.LiteralPattern(value=value) | tree.PathPattern(path=[value], items=None):
                return number == self.value(value, UNKNOWN).number
            case tree.RangePattern():
                return number in self._range(pattern.low, pattern.operator, pattern.high)[0]
            case tree.OrPattern():
                return any(self._matches(option, number) for option in pattern.options)
        raise NotConstantError

    def _range(self, low: tree.Expr, symbol: str, high: tree.Expr) -> tuple[range, Ty]:
        first = self.value(low, UNKNOWN)
        last = self.value(high, first.ty)
        return range(first.number, last.number + (symbol == "..=")), last.ty

    def _turns(self, loop: tree.While | tree.Loop | tree.For) -> Iterator[dict[str, list[_Value]]]:
        match loop:
            case tree.For(source=tree.Binary(operator=".." | "..=") as ends):
                numbers, ty = self._range(ends.left, ends.operator, ends.right)
                name = _bound_name(loop.pattern) or "_"
                yield from ({name: [_Value(number, ty)]} for number in numbers)
            case tree.For():
                raise NotConstantError
            case _:
                while isinstance(loop, tree.Loop) or self.value(loop.condition, BOOL).number:
                    yield {}

    def _loop(self, loop: tree.While | tree.Loop | tree.For) -> _Value:
        for bound in self._turns(loop):
            try:
                self._scoped(bound, [loop.body], UNKNOWN)
            except _JumpError as jump:
                if jump.kind is tree.Return:
                    raise
                if jump.kind is tree.Break:
                    return jump.value
        return _NOTHING


def _bound_name(pattern: tree.Pattern) -> str | None:
    match pattern:
        case tree.BindingPattern(by_reference=False, inner=None):
            return pattern.name.text
        case tree.PathPattern(path=[name], items=None) if not name.text[0].isupper():
            return name.text
    return None


def _wrapped(number: int, ty: Ty) -> int:
    if ty not in types.WIDTHS:
        raise NotConstantError
    least, greatest = types.bounds_of(ty)
    return (number - least) % (greatest - least + 1) + least


def _checked(number: int, ty: Ty, span: Span) -> _Value:
    if number.bit_length() > _MAX_BITS + 1 and ty not in types.WIDTHS:
        raise NotConstantError
    if ty in types.WIDTHS and _wrapped(number, ty) != number:
        raise WouldTrapError(
            Code.INTEGER_OVERFLOW, span, f"this is {number}, which does not fit `{ty}`"
        )
    return _Value(number, ty)
