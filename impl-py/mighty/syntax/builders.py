"""The rules of mighty.lark whose node is not simply their children in order."""

from collections.abc import Callable
from typing import Any, TypeVar

from mighty.diagnostics.source import Span, join
from mighty.syntax import tree
from mighty.syntax.layout import MAX_NESTING, TooDeepError

T = TypeVar("T")
Node = TypeVar("Node", bound=tree.Node)

PRECEDENCE = {
    operator: level
    for level, operators in enumerate(
        [".. ..=", "||", "&&", "== != < <= > >=", "|", "^", "&", "<< >>", "+ -", "* / %"]
    )
    for operator in operators.split()
}


class MisplacedError(Exception):
    """The grammar allows any name or operand here, but Mighty does not."""

    def __init__(self, span: Span, message: str) -> None:
        self.span = span
        self.message = message


def builder(alias: str) -> Callable[..., Any]:
    found = globals().get(f"_{alias}") or getattr(tree, alias.title().replace("_", ""))
    assert callable(found)
    return found  # type: ignore[no-any-return]


def _expect_word(word: tree.Ident, expected: str) -> None:
    if word.text != expected:
        raise MisplacedError(word.span, f"expected `{expected}`, found `{word.text}`")


# What nests without brackets, which `layout` counts, and the part that it nests through.
_PREFIXED: dict[type, str] = {
    tree.Unary: "operand",
    tree.Borrow: "operand",
    tree.ReferenceType: "target",
    tree.PointerType: "target",
    tree.FunctionType: "outcome",
}


def _shallow(node: Node) -> Node:
    inner: Any = node
    for _ in range(MAX_NESTING + 1):
        if inner.__class__ not in _PREFIXED:
            return node
        inner = getattr(inner, _PREFIXED[inner.__class__])
    raise TooDeepError(node.span)


# Lists


def _empty(_: Span) -> list[object]:
    return []


def _first(_: Span, item: T) -> list[T]:
    return [item]


def _append(_: Span, items: list[T], item: T) -> list[T]:
    items.append(item)
    return items


def _pair(_: Span, first: T, second: T) -> list[T]:
    return [first, second]


def _head(_: Span, first: T, _rest: object) -> T:
    return first


def _present(_: Span, items: list[T | None]) -> list[T]:
    return [item for item in items if item is not None]


# Items


def _decorated(span: Span, item: tree.Item) -> tree.Decorated:
    decorated = item if isinstance(item, tree.Decorated) else tree.Decorated(span, item)
    decorated.span = span
    return decorated


def _attributed(span: Span, attribute: tree.Attribute, item: tree.Item) -> tree.Item:
    decorated = _decorated(span, item)
    decorated.attributes = [attribute, *decorated.attributes]
    return decorated


def _public(span: Span, item: tree.Item) -> tree.Item:
    decorated = _decorated(span, item)
    decorated.public = True
    return decorated


def _restricted(span: Span, scope: tree.Ident, item: tree.Item) -> tree.Item:
    _expect_word(scope, "crate")
    decorated = _decorated(span, item)
    decorated.public = decorated.is_restricted = True
    return decorated


def _public_field(
    span: Span, scope: tree.Ident | None, name: tree.Ident, written: tree.Type
) -> tree.FieldDeclaration:
    if scope:
        _expect_word(scope, "crate")
    return tree.FieldDeclaration(span, name, written, public=True, is_restricted=bool(scope))


def _exported(span: Span, abi: tree.Ident | None, function: tree.Function) -> tree.Item:
    if abi and abi.text not in ("c", "js"):
        raise MisplacedError(abi.span, f"expected `c`, `js` or `fn`, found `{abi.text}`")
    return tree.Decorated(span, function, export_abi=abi.text if abi else "mighty")


def _unnamed_argument(span: Span, value: tree.Expr) -> tree.Argument:
    return tree.Argument(span, None, value)


def _use_path(span: Span, path: tree.Path, alias: tree.Ident | None) -> tree.Use:
    return tree.Use(span, path[:-1], [tree.Imported(path[-1].span, path[-1], alias)])


def _inherent(_: Span, target: tree.Type) -> list[tree.Type | None]:
    return [None, target]


def _with_body(span: Span, function: tree.Function, body: tree.Expr | None) -> tree.Function:
    function.span, function.body = span, body
    return function


def _impl(
    span: Span,
    generics: list[tree.Generic] | None,
    header: tuple[tree.NamedType | None, tree.Type],
    where: list[tree.Generic] | None,
    items: list[tree.Item],
) -> tree.Impl:
    return tree.Impl(span, generics, header[0], header[1], where, items)


def _only_effects(span: Span, row: tree.Row) -> tree.Type:
    return tree.EffectfulType(span, None, row)


def _only_row_variable(span: Span, variable: tree.Ident) -> tree.Type:
    return tree.EffectfulType(span, None, tree.Row(span, [], [variable]))


def _out_parameter(span: Span, name: tree.Ident, written: tree.Type) -> tree.Parameter:
    return tree.Parameter(span, "mut", name, written)


def _self_reference(span: Span, mutable: str | None, name: tree.Ident) -> tree.Parameter:
    self_type = tree.NamedType(span, [tree.Ident(span, "Self")], None)
    return tree.Parameter(span, None, name, tree.ReferenceType(span, mutable, self_type))


def _tuple_variant(span: Span, name: tree.Ident, types: list[tree.Type] | None) -> tree.Variant:
    fields = [
        tree.FieldDeclaration(written.span, tree.Ident(written.span, str(index)), written)
        for index, written in enumerate(types or ())
    ]
    return tree.Variant(span, name, fields)


def _prefixed_message(span: Span, word: tree.Ident, *parts: Any) -> tree.Message:
    _expect_word(word, "msg")
    return tree.Message(span, *parts)


def _prefixed_state(_: Span, word: tree.Ident, state: tree.State) -> tree.State:
    _expect_word(word, "state")
    return state


def _untyped_state(span: Span, name: tree.Ident, value: tree.Expr) -> tree.State:
    return tree.State(span, name, None, value)


def _short_handler(
    span: Span, name: tree.Ident, parameters: list[tree.Parameter], body: tree.Expr
) -> tree.Handler:
    return tree.Handler(span, name, parameters, None, body)


def _initialiser(span: Span, word: tree.Ident, *parts: Any) -> tree.Initialiser:
    _expect_word(word, "init")
    return tree.Initialiser(span, word, *parts)


def _supervisor(
    span: Span,
    name: tree.Ident,
    parameters: list[tree.Parameter] | None,
    word: tree.Ident | None,
    strategy: tree.Ident | None,
    duties: list[tree.Child | tree.OnFail],
) -> tree.Supervisor:
    if word:
        _expect_word(word, "strategy")
    others = []
    for parameter in parameters or ():
        if parameter.name.text == "strategy" and isinstance(parameter.type, tree.NamedType):
            strategy = parameter.type.path[-1]
        else:
            others.append(parameter)
    return tree.Supervisor(span, name, others, strategy, duties)


def _default_action(span: Span, action: tree.Restart | tree.Backoff) -> tree.OnFail:
    return tree.OnFail(span, None, [action])


def _named_action(span: Span, word: tree.Ident) -> tree.Escalate:
    _expect_word(word, "escalate")
    return tree.Escalate(span)


# Types


def _unit_type(span: Span) -> tree.Type:
    return tree.TupleType(span, [])


def _tuple_type_from(span: Span, first: tree.Type, rest: list[tree.Type]) -> tree.Type:
    return tree.TupleType(span, [first, *rest])


def _pointer_type(span: Span, kind: str | None, target: tree.Type) -> tree.Type:
    return _shallow(tree.PointerType(span, kind, target))


def _function_type(span: Span, parameters: list[tree.Type], outcome: tree.Type | None) -> tree.Type:
    return _shallow(tree.FunctionType(span, parameters, outcome))


def _reference_type(span: Span, mutable: str | None, target: tree.Type) -> tree.Type:
    """`&T!E` is a Result of a reference, and a row after it belongs to the function."""
    if isinstance(target, tree.EffectfulType) and target.result:
        target.result = _reference_type(span, mutable, target.result)
    elif isinstance(target, tree.ResultType | tree.UnionResultType):
        target.value = tree.ReferenceType(join(span, target.value.span), mutable, target.value)
    else:
        return _shallow(tree.ReferenceType(span, mutable, target))
    target.span = span
    return target


# Expressions


def _unary(span: Span, operator: str, operand: tree.Expr) -> tree.Expr:
    return _shallow(tree.Unary(span, operator, operand))


def _borrow(span: Span, mutable: str | None, operand: tree.Expr) -> tree.Expr:
    return _shallow(tree.Borrow(span, mutable, operand))


def _first_operation(_: Span, *parts: tree.Expr | str) -> list[tree.Expr | str]:
    return list(parts)


def _next_operation(_: Span, parts: list[Any], operator: str, operand: tree.Expr) -> list[Any]:
    parts += operator, operand
    return parts


def _fold(span: Span, parts: list[Any]) -> tree.Expr:
    """Operands and operators in turn, folded to the left by precedence."""
    if len(parts) == 3:
        return tree.Binary(span, *parts)
    operands: list[tree.Expr] = [parts[0]]
    waiting: list[str] = []

    def fold_down_to(level: int) -> None:
        while waiting and PRECEDENCE[waiting[-1]] >= level:
            right, left = operands.pop(), operands.pop()
            operands.append(tree.Binary(join(left.span, right.span), left, waiting.pop(), right))

    for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
        fold_down_to(PRECEDENCE[operator])
        waiting.append(operator)
        operands.append(operand)
    fold_down_to(0)
    return operands[0]


def _call(span: Span, callee: tree.Expr, arguments: list[tree.Expr]) -> tree.Call:
    if isinstance(callee, tree.Group) and isinstance(callee.inner, tree.Binary):
        raise MisplacedError(
            callee.span, "this is not a function; is an operator missing after it?"
        )
    return tree.Call(span, callee, arguments)


def _slice_from(span: Span, target: tree.Expr, low: tree.Expr | None) -> tree.Expr:
    return tree.OpenSlice(span, target, low, None)


def _slice_to(span: Span, target: tree.Expr, high: tree.Expr) -> tree.Expr:
    return tree.OpenSlice(span, target, None, high)


def _finish_if(span: Span, branches: list[tree.Branch], last: tree.Block | None = None) -> tree.If:
    return tree.If(span, branches, last)


def _unit(span: Span) -> tree.Expr:
    return tree.Tuple(span, [])


def _tuple_from(span: Span, first: tree.Expr, rest: list[tree.Expr]) -> tree.Expr:
    return tree.Tuple(span, [first, *rest])


def _negative(span: Span, literal: tree.Expr) -> tree.Expr:
    return tree.Unary(span, "-", literal)


# Patterns


def _members(_: Span, path: tree.Path) -> tree.Expr:
    whole: tree.Expr = path[0]
    for name in path[1:]:
        whole = tree.Member(join(whole.span, name.span), whole, name)
    return whole


def _unit_pattern(span: Span) -> tree.Pattern:
    return tree.TuplePattern(span, [])


def _tuple_pattern_from(span: Span, first: tree.Pattern, rest: list[tree.Pattern]) -> tree.Pattern:
    return tree.TuplePattern(span, [first, *rest])


def _mut_binding(span: Span, name: tree.Ident) -> tree.Pattern:
    return tree.BindingPattern(span, name, mutable=True)


def _ref_binding(span: Span, mutable: str | None, name: tree.Ident) -> tree.Pattern:
    return tree.BindingPattern(span, name, mutable=bool(mutable), by_reference=True)


def _at_pattern(span: Span, name: tree.Ident, inner: tree.Pattern) -> tree.Pattern:
    return tree.BindingPattern(span, name, inner=inner)


def _mut_reference_pattern(span: Span, name: tree.Ident) -> tree.Pattern:
    return tree.ReferencePattern(span, tree.BindingPattern(name.span, name))


def _shorthand_field_pattern(span: Span, binding: tree.BindingPattern) -> tree.Pattern:
    return tree.FieldPattern(span, binding.name, binding)
