"""Literals, operators and control flow, from syntax to HIR."""

from mighty.diagnostics.codes import Code
from mighty.hir import constants, literals, nodes, signatures, types
from mighty.hir.declarations import declare_in_block
from mighty.hir.items import Scope
from mighty.hir.patterns import resolve_pattern
from mighty.hir.resolver import Closure, Resolver, resolves
from mighty.syntax import tree


@resolves(tree.Number)
def _number(resolver: Resolver, node: tree.Number) -> nodes.Expr:
    return literals.number(node, resolver.report)


@resolves(tree.Text)
def _text(resolver: Resolver, node: tree.Text) -> nodes.Expr:
    if node.text.startswith("html"):
        return nodes.Block(node.span, [], nodes.Unresolved(node.span, 'html"..."'), effect="alloc")
    return nodes.Literal(node.span, literals.text(node, resolver.report))


@resolves(tree.Character)
def _character(resolver: Resolver, node: tree.Character) -> nodes.Expr:
    return literals.character(node, resolver.report)


@resolves(tree.Boolean)
def _boolean(_: Resolver, node: tree.Boolean) -> nodes.Expr:
    return nodes.Literal(node.span, node.text == "true", ty=types.BOOL)


@resolves(tree.Group)
def _group(resolver: Resolver, node: tree.Group) -> nodes.Expr:
    return resolver.expr(node.inner)


@resolves(tree.Tuple)
def _tuple(resolver: Resolver, node: tree.Tuple) -> nodes.Expr:
    return nodes.Tuple(node.span, resolver.exprs(node.items))


@resolves(tree.Array)
def _array(resolver: Resolver, node: tree.Array) -> nodes.Expr:
    return nodes.Array(node.span, resolver.exprs(node.items))


@resolves(tree.Repeat)
def _repeat(resolver: Resolver, node: tree.Repeat) -> nodes.Expr:
    item, count = resolver.expr(node.item), resolver.expr(node.count)
    varies = any(isinstance(each, nodes.Use) for each in nodes.walk(count))
    constant = None if varies else constants.evaluate(node.count, resolver.site.scope)
    return nodes.Repeat(node.span, item, count, constant)


@resolves(tree.Index)
def _index(resolver: Resolver, node: tree.Index) -> nodes.Expr:
    return nodes.Index(node.span, resolver.expr(node.target), resolver.expr(node.index))


@resolves(tree.OpenSlice)
def _open_slice(resolver: Resolver, node: tree.OpenSlice) -> nodes.Expr:
    target = resolver.expr(node.target)
    low = resolver.expr(node.low) if node.low else None
    high = resolver.expr(node.high) if node.high else None
    return nodes.Index(node.span, target, nodes.Range(node.span, low, high))


@resolves(tree.Unary)
def _unary(resolver: Resolver, node: tree.Unary) -> nodes.Expr:
    operand = resolver.expr(node.operand)
    if node.operator == "move":
        return nodes.Move(node.span, operand)
    if node.operator == "*":
        if isinstance(operand, nodes.Use):
            operand.local.dereferenced = True
        return nodes.Deref(node.span, operand)
    # Folded here so that the least integer, whose magnitude does not fit, can be written.
    if node.operator == "-" and isinstance(node.operand, tree.Number):
        if not isinstance(operand, nodes.Literal):
            return operand
        assert isinstance(operand.value, int | float)
        return nodes.Literal(node.span, -operand.value, operand.leaning, ty=operand.ty)
    return nodes.Unary(node.span, node.operator, operand)


@resolves(tree.Borrow)
def _borrow(resolver: Resolver, node: tree.Borrow) -> nodes.Expr:
    return nodes.Borrow(node.span, resolver.expr(node.operand), bool(node.mutable))


@resolves(tree.Binary)
def _binary(resolver: Resolver, node: tree.Binary) -> nodes.Expr:
    left, right = resolver.expr(node.left), resolver.expr(node.right)
    if node.operator in ("..", "..="):
        return nodes.Range(node.span, left, right, node.operator == "..=")
    return nodes.Binary(node.span, node.operator, left, right)


@resolves(tree.Assign)
def _assign(resolver: Resolver, node: tree.Assign) -> nodes.Expr:
    if isinstance(node.target, tree.Ident) and node.target.text == "_" and node.operator == "=":
        return nodes.Block(node.span, [resolver.expr(node.value)], None)
    target, value = resolver.expr(node.target), resolver.expr(node.value)
    return nodes.Assign(node.span, target, node.operator[:-1] or None, value)


@resolves(tree.Cast)
def _cast(resolver: Resolver, node: tree.Cast) -> nodes.Expr:
    target = signatures.resolve_type(node.target, resolver.site.scope)
    return nodes.Cast(node.span, resolver.expr(node.operand), ty=target)


@resolves(tree.Try)
def _try(resolver: Resolver, node: tree.Try) -> nodes.Expr:
    return nodes.Try(node.span, resolver.expr(node.operand))


@resolves(tree.Send, tree.Ask)
def _send(resolver: Resolver, node: tree.Send) -> nodes.Expr:
    target, arguments = resolver.expr(node.target), resolver.exprs(node.arguments)
    return nodes.Send(node.span, target, node.message.text, arguments, isinstance(node, tree.Ask))


@resolves(tree.Let)
def _let(resolver: Resolver, node: tree.Let) -> nodes.Expr:
    declared = signatures.resolve_type(node.type, resolver.site.scope) if node.type else None
    value = resolver.expr(node.value) if node.value else None
    return nodes.Let(node.span, resolve_pattern(resolver, node.pattern), declared, value)


@resolves(tree.Block)
def _block(resolver: Resolver, node: tree.Block) -> nodes.Expr:
    mark, scope, written = resolver.mark(), resolver.site.scope, node.statements
    if items := [each for each in written if isinstance(each, tree.Item)]:
        module = declare_in_block(scope.module, items)
        resolver.site.scope = Scope(module, scope.generics, scope.self_type, True, scope.arguments)
        written = [each for each in written if not isinstance(each, tree.Item)]
    statements = [resolver.expr(statement) for statement in written if statement]
    resolver.site.scope = scope
    resolver.forget(mark)
    has_tail = isinstance(node.statements[-1], tree.Expr)
    tail = statements.pop() if has_tail else None
    return nodes.Block(node.span, statements, tail)


def _guarded(
    resolver: Resolver, condition: tree.Expr | tree.LetCondition, body: tree.Block
) -> tuple[nodes.Expr, nodes.Expr]:
    if not isinstance(condition, tree.LetCondition):
        return resolver.expr(condition), resolver.expr(body)
    subject, mark = resolver.expr(condition.value), resolver.mark()
    test = nodes.Matches(condition.span, subject, resolve_pattern(resolver, condition.pattern))
    resolved = resolver.expr(body)
    resolver.forget(mark)
    return test, resolved


@resolves(tree.If)
def _if(resolver: Resolver, node: tree.If) -> nodes.Expr:
    branches = [_guarded(resolver, branch.condition, branch.body) for branch in node.branches]
    return nodes.If(node.span, branches, resolver.expr(node.otherwise) if node.otherwise else None)


@resolves(tree.Match)
def _match(resolver: Resolver, node: tree.Match) -> nodes.Expr:
    subject, arms = resolver.expr(node.subject), []
    for arm in node.arms:
        mark = resolver.mark()
        pattern = resolve_pattern(resolver, arm.pattern)
        guard = resolver.expr(arm.guard) if arm.guard else None
        arms.append(nodes.Arm(arm.span, pattern, guard, resolver.expr(arm.body)))
        resolver.forget(mark)
    return nodes.Match(node.span, subject, arms)


@resolves(tree.Loop)
def _loop(resolver: Resolver, node: tree.Loop) -> nodes.Expr:
    return nodes.Loop(node.span, resolver.expr(node.body))


@resolves(tree.While)
def _while(resolver: Resolver, node: tree.While) -> nodes.Expr:
    test, body = _guarded(resolver, node.condition, node.body)
    once = nodes.Block(body.span, [body], None)
    return nodes.Loop(node.span, nodes.If(node.span, [(test, once)], nodes.Break(test.span, None)))


@resolves(tree.For)
def _for(resolver: Resolver, node: tree.For) -> nodes.Expr:
    source, mark = resolver.expr(node.source), resolver.mark()
    pattern = resolve_pattern(resolver, node.pattern)
    body = resolver.expr(node.body)
    resolver.forget(mark)
    return nodes.For(node.span, pattern, source, body)


@resolves(tree.Return)
def _return(resolver: Resolver, node: tree.Return) -> nodes.Expr:
    value = resolver.expr(node.value) if node.value else nodes.Tuple(node.span, [])
    return nodes.Return(node.span, value)


@resolves(tree.Break)
def _break(resolver: Resolver, node: tree.Break) -> nodes.Expr:
    return nodes.Break(node.span, resolver.expr(node.value) if node.value else None)


@resolves(tree.Continue)
def _continue(_: Resolver, node: tree.Continue) -> nodes.Expr:
    return nodes.Continue(node.span)


@resolves(tree.Lambda)
def resolve_lambda(resolver: Resolver, node: tree.Lambda) -> nodes.Lambda:
    scope, closure, mark = resolver.site.scope, Closure(), resolver.mark()
    resolver.closures.append(closure)
    parameter_types = [
        signatures.resolve_type(each.type, scope) if each.type else types.Var()
        for each in node.parameters
    ]
    parameters = declare_parameters(resolver, node.parameters, parameter_types)
    body = resolver.expr(node.body)
    resolver.forget(mark)
    resolver.closures.pop()
    result = signatures.resolve_outcome(node.outcome, scope)[0] or types.Var()
    return nodes.Lambda(node.span, parameters, result, body, list(closure.captures.values()))


def declare_parameters(
    resolver: Resolver, written: list[tree.Parameter], parameter_types: list[types.Ty]
) -> list[nodes.Local]:
    declared: dict[str, nodes.Local] = {}
    parameters = []
    for parameter, ty in zip(written, parameter_types, strict=True):
        name = parameter.name
        local = resolver.declare(nodes.Local(name.text, name.span, bool(parameter.mutable), ty))
        parameters.append(local)
        if declared.setdefault(name.text, local) is not local and name.text != "_":
            is_capability = ty.kind is types.ADT and "capability" in ty.head.attributes
            code = Code.CAP_REDECLARATION if is_capability else Code.UNRESOLVED_NAME
            label = (declared[name.text].span, "first declared here")
            resolver.report.error(code, name.span, f"`{name.text}` is declared twice", label)
    return parameters


@resolves(tree.Unsafe)
def _unsafe(resolver: Resolver, node: tree.Unsafe) -> nodes.Expr:
    return nodes.Block(node.span, [], resolver.leniently(node.body), effect="unsafe")


@resolves(tree.Arena)
def _arena(resolver: Resolver, node: tree.Arena) -> nodes.Expr:
    return nodes.Arena(node.span, [], resolver.leniently(node.body), effect="alloc")
