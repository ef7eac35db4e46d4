"""Blocks, branches, loops, `return` and `?`."""

from mighty.diagnostics.codes import Code
from mighty.hir import nodes, types
from mighty.hir.items import in_library, is_core
from mighty.hir.nodes import Expr
from mighty.hir.signatures import signature_of
from mighty.hir.types import BOOL, NEVER, UNIT, UNKNOWN, Ty, Var, resolve
from mighty.typeck.checker import DISCARDED, Checker, LoopContext, infers, useful
from mighty.typeck.unify import is_open, unify


class Join:
    """The one type of several branches: the hint if the first fits it, and else the first's."""

    def __init__(self, checker: Checker, hint: Ty | None, code: Code) -> None:
        self.checker = checker
        self.discards = hint is DISCARDED
        self.hint = useful(hint)
        self.code = code
        self.result: Ty | None = None

    def branch(self, expr: Expr) -> Expr:
        checker = self.checker
        typed = checker.value(expr, DISCARDED if self.discards else self.result or self.hint)
        if typed.ty is NEVER:
            return typed
        if self.discards:
            self.result = UNIT
            return typed if typed.ty is UNIT else nodes.Block(typed.span, [typed], None, ty=UNIT)
        if self.result:
            return checker.require(typed, self.result, self.code)
        converted = checker.convert(typed, self.hint) if self.hint else None
        self.result = (converted or typed).ty
        return converted or typed


def check_body(checker: Checker, body: Expr) -> Expr:
    """A function's or a closure's, against its result."""
    _mark_tail_tries(body)
    typed = checker.value(body, checker.result)
    if checker.result is UNIT and typed.ty is not UNIT and _ends_in_library_call(typed):
        return nodes.Block(typed.span, [typed], None, ty=NEVER if typed.ty is NEVER else UNIT)
    result = resolve(checker.result)
    if typed.ty is UNIT and is_core(result, "Result") and resolve(result.args[0]) is UNIT:
        return checker.infer(_variant(checker, "Ok", typed), result)
    return checker.require(typed, checker.result, Code.RETURN_TYPE_MISMATCH)


def _ends_in_library_call(typed: Expr) -> bool:
    """Programs end unit functions with `v.pop()` or `fs.write(p, s)`, as the reference allows."""
    typed = nodes.last_part(typed)
    if not isinstance(typed, nodes.Call) or not in_library(typed.function.module):
        return False
    receiver = typed.arguments[0].ty if typed.arguments else UNIT
    changes = resolve(receiver).kind is types.REF and resolve(receiver).head
    return bool(changes or (signature_of(typed.function).effects or set()) - {"alloc"})


def _mark_tail_tries(expr: Expr | None) -> None:
    if isinstance(expr, nodes.Try):
        expr.is_tail = True
    elif isinstance(expr, nodes.Block):
        _mark_tail_tries(expr.tail)
    elif isinstance(expr, nodes.If) and expr.otherwise:
        for branch in (*[body for _, body in expr.branches], expr.otherwise):
            _mark_tail_tries(branch)
    elif isinstance(expr, nodes.Match):
        for arm in expr.arms:
            _mark_tail_tries(arm.body)


@infers(nodes.Block, nodes.Arena)
def _block(checker: Checker, block: nodes.Block, hint: Ty | None) -> Expr:
    was_unsafe = checker.is_unsafe
    checker.is_unsafe = was_unsafe or block.effect == "unsafe"
    block.statements = [checker.value(statement, DISCARDED) for statement in block.statements]
    block.ty = UNIT
    if block.tail:
        tail = checker.value(block.tail, hint)
        # Converted inside the block, while its locals are alive.
        wanted = useful(hint)
        if wanted and wanted is not tail.ty:
            tail = checker.convert(tail, wanted) or tail
        block.tail, block.ty = tail, tail.ty
    elif any(statement.ty is NEVER for statement in block.statements):
        block.ty = NEVER
    checker.is_unsafe = was_unsafe
    return block


@infers(nodes.If)
def _if(checker: Checker, node: nodes.If, hint: Ty | None) -> Expr:
    join = Join(checker, hint if node.otherwise else DISCARDED, Code.IF_BRANCH_MISMATCH)
    node.branches = [(checker.check(test, BOOL), join.branch(body)) for test, body in node.branches]
    if node.otherwise:
        node.otherwise = join.branch(node.otherwise)
    node.ty = join.result or (NEVER if node.otherwise else UNIT)
    return node


@infers(nodes.Loop)
def _loop(checker: Checker, node: nodes.Loop, hint: Ty | None) -> Expr:
    context = LoopContext(useful(hint), takes_value=True)
    node.body = loop_body(checker, node.body, context)
    node.ty = context.result or NEVER
    return node


def loop_body(checker: Checker, body: Expr, context: LoopContext) -> Expr:
    checker.loops.append(context)
    typed = checker.value(body, DISCARDED)
    checker.loops.pop()
    return typed


@infers(nodes.Break, nodes.Continue)
def _break(checker: Checker, node: nodes.Break | nodes.Continue, _: Ty | None) -> Expr:
    if not checker.loops:
        word = "break" if isinstance(node, nodes.Break) else "continue"
        return checker.fail(Code.UNEXPECTED_TOKEN, node.span, f"`{word}` is outside any loop")
    context = checker.loops[-1]
    if isinstance(node, nodes.Break):
        join = Join(checker, context.hint, Code.TYPE_MISMATCH)
        join.result = context.result if context.takes_value else UNIT
        value = join.branch(node.value or nodes.Tuple(node.span, []))
        node.value, context.result = value if node.value else None, join.result
    node.ty = NEVER
    return node


@infers(nodes.Return)
def _return(checker: Checker, node: nodes.Return, _: Ty | None) -> Expr:
    node.value = check_body(checker, node.value)
    node.ty = NEVER
    return node


@infers(nodes.Try)
def _try(checker: Checker, node: nodes.Try, _: Ty | None) -> Expr:
    operand = checker.value(node.operand)
    ty, span = resolve(operand.ty), node.span
    if ty is UNKNOWN or (is_reply(checker, operand) and not is_core(ty, "Result")):
        value = operand
    elif not (is_core(ty, "Result") or unify(ty, checker.core("Result", Var(), Var()))):
        message = f"`?` applies to a Result, and this is `{ty}`"
        help = "turn it into one with `.ok_or(error)`" if is_core(ty, "Option") else None
        if ty.kind is types.ADT and ty.head.name == "Result":
            help = "this program's own `Result` hides the built-in one; remove or rename it"
        return checker.fail(Code.QUESTION_OUTSIDE_RESULT, span, message, help)
    else:
        value = _propagate(checker, operand, node)
    result = resolve(checker.result)
    wraps = node.is_tail and is_core(result, "Result") and resolve(value.ty) is not UNKNOWN
    if wraps and _results_deep(value.ty) < _results_deep(result):
        return checker.infer(_variant(checker, "Ok", value), result)
    return value


def _results_deep(ty: Ty) -> int:
    return 1 + _results_deep(resolve(ty).args[0]) if is_core(resolve(ty), "Result") else 0


def is_reply(checker: Checker, typed: Expr) -> bool:
    """Whether it is an ask, or a variable that was bound to one."""
    if isinstance(typed, nodes.Use):
        return typed.local in checker.replies
    while isinstance(typed, nodes.Block) and typed.effect == "time" and typed.tail:
        typed = typed.tail
    return isinstance(typed, nodes.Send)


def _variant(checker: Checker, name: str, payload: Expr) -> Expr:
    variant = checker.package.core.variants[name]
    fields: list[tuple[str, int, Expr]] = [
        ("0", payload.span, nodes.Checked(payload.span, payload))
    ]
    return nodes.Construct(payload.span, variant, None, fields)


def _propagate(checker: Checker, operand: Expr, node: nodes.Try) -> Expr:
    """`match operand { Ok(value) => value, Err(error) => return Err(error) }`"""
    span, ty, result = node.span, resolve(operand.ty), resolve(checker.result)
    if is_open(result):
        unify(result, checker.core("Result", Var(), ty.args[1]))
        result = resolve(result)
    value, error = (checker.typed(nodes.Local("?", span), part) for part in ty.args)
    failure: Expr = nodes.Unresolved(span, "`?`")
    if is_core(result, "Result"):
        if converted := checker.convert(checker.use(error, span), result.args[1]):
            failure = checker.infer(_variant(checker, "Err", converted), result)
        elif any(member.head.attributes & {"any_error"} for member in _members(result.args[1])):
            failure = _into_placeholder_member(checker, checker.use(error, span), result)
        else:
            message = f"`?` gives the error `{error.ty}`, and the function's is `{result.args[1]}`"
            checker.report.error(Code.QUESTION_ERROR_MISMATCH, span, message)
    elif result is not UNKNOWN:
        message = f"`?` needs a function that returns a Result, and this one returns `{result}`"
        checker.report.error(Code.QUESTION_OUTSIDE_RESULT, span, message)
    bodies = checker.use(value, span), nodes.Return(span, failure, ty=NEVER)
    arms = []
    for index, (local, body) in enumerate(zip((value, error), bodies, strict=True)):
        binding = checker.typed(nodes.Bind(span, local), local.ty)
        pattern = checker.typed(nodes.Destructure(span, index, [binding]), ty)
        arms.append(nodes.Arm(span, pattern, None, body))
    return checker.typed(nodes.Match(span, operand, arms), value.ty)


def _members(error: Ty) -> list[Ty]:
    error = resolve(error)
    return [ty for ty in error.args if ty.kind is types.ADT] if error.kind is types.UNION else []


def _into_placeholder_member(checker: Checker, error: Expr, result: Ty) -> Expr:
    member = next(ty for ty in _members(result.args[1]) if "any_error" in ty.head.attributes)
    return checker.infer(_variant(checker, "Err", checker.require(error, member)), result)
