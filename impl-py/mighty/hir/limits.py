"""Budgets, sandboxes, deadlines, `detach` and supervisors, as calls into the runtime.

    budget { wall 2s } run e    becomes    { let guard = enter(wall(limits(), 2s)); e }

Dropping the guard lifts the limits, however the block is left.
"""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import did_you_mean
from mighty.diagnostics.source import Span
from mighty.hir import constants, nodes, types
from mighty.hir.agents import SUPERVISOR_NODE, SupervisorBody
from mighty.hir.expressions import resolve_lambda
from mighty.hir.resolver import Resolver, resolves
from mighty.hir.synthetic import bind, core_call
from mighty.syntax import tree

# For each key, the library function that sets it.
_AMOUNTS = {
    "wall": "limit_wall",
    "cpu": "limit_cpu",
    "mem": "limit_memory",
    "memory": "limit_memory",
    "mb": "limit_mailbox",
    "mailbox": "limit_mailbox",
    "steps": "limit_steps",
}
_GRANTS = {"fs.read": "allow_reading", "fs.write": "allow_writing", "net": "allow_host"}
_GRANT_CALLS = {("fs", "read"): "fs.read", ("fs", "write"): "fs.write", ("net", "host"): "net"}
_POLICIES = ("block", "drop", "fail")
_STRATEGIES = ("oneforone", "oneforall", "restforone", "escalate")
_DEFAULT_RESTARTS, _DEFAULT_WINDOW = 3, 30 * 10**9


def _guarded(resolver: Resolver, limits: nodes.Expr, body: nodes.Expr, span: Span) -> nodes.Block:
    guard = resolver.own(nodes.Local("limits", span))
    entered = core_call(resolver.package, "enter_limits", span, limits)
    return nodes.Block(span, [bind(guard, entered)], body)


@resolves(tree.Budget, tree.Sandbox)
def _budget(resolver: Resolver, node: tree.Budget | tree.Sandbox) -> nodes.Expr:
    start = "new_sandbox" if isinstance(node, tree.Sandbox) else "new_budget"
    limits = core_call(resolver.package, start, node.span)
    for limit in node.limits:
        key = ".".join(name.text for name in limit.key)
        for setter, value in _settings(resolver, key, limit.value):
            limits = core_call(resolver.package, setter, limit.span, limits, value)
    return _guarded(resolver, limits, resolver.leniently(node.body), node.span)


def _settings(resolver: Resolver, key: str, value: tree.Expr) -> list[tuple[str, nodes.Expr]]:
    if isinstance(value, tree.Array) and (key in _GRANTS or key == "fs"):
        return [setting for item in value.items for setting in _settings(resolver, key, item)]
    if isinstance(value, tree.Call) and isinstance(value.callee, tree.Ident):
        if grant := _GRANT_CALLS.get((key, value.callee.text)):
            return [(_GRANTS[grant], each) for each in resolver.exprs(value.arguments)]
    if key in _GRANTS:
        return [(_GRANTS[key], resolver.expr(value))]
    if key in ("wall", "cpu"):
        return [(_AMOUNTS[key], resolver.expr(value))]
    if key in _AMOUNTS:
        return [(_AMOUNTS[key], nodes.Cast(value.span, resolver.expr(value), ty=types.U64))]
    if key == "mb_policy":
        policy = (constants.dotted_path(value) or [tree.Ident(value.span, "")])[-1].text.lower()
        if policy in _POLICIES:
            return [("limit_policy", nodes.Literal(value.span, policy))]
        resolver.fail(Code.UNRESOLVED_VALUE, value.span, "a mailbox policy is Block, Drop or Fail")
    elif key == "fs":
        resolver.fail(Code.CAP_CONSTRAINT_INVALID, value.span, "expected `read(..)` or `write(..)`")
    else:
        help = did_you_mean(key, [*_AMOUNTS, *_GRANTS, "mb_policy"])
        resolver.fail(Code.UNRESOLVED_VALUE, value.span, f"there is no limit `{key}`", help)
    return []


def _within(resolver: Resolver, duration: tree.Expr, body: tree.Expr, span: Span) -> nodes.Expr:
    limits = core_call(resolver.package, "new_deadline", span, resolver.expr(duration))
    block = _guarded(resolver, limits, resolver.expr(body), span)
    block.effect = "time"
    return block


@resolves(tree.Deadline)
def _deadline(resolver: Resolver, node: tree.Deadline) -> nodes.Expr:
    return _within(resolver, node.duration, node.operand, node.span)


@resolves(tree.TaskScope)
def _task_scope(resolver: Resolver, node: tree.TaskScope) -> nodes.Expr:
    if node.deadline:
        return _within(resolver, node.deadline, node.body, node.span)
    return resolver.expr(node.body)


@resolves(tree.Detach)
def _detach(resolver: Resolver, node: tree.Detach) -> nodes.Expr:
    task = tree.Lambda(node.span, [], None, tree.Block(node.span, [node.body, None]))
    closure = resolve_lambda(resolver, task)
    closure.is_task = True
    return core_call(resolver.package, "detach_task", node.span, closure)


@resolves(SupervisorBody)
def _supervisor(resolver: Resolver, body: SupervisorBody) -> nodes.Expr:
    item, span, package = body.supervisor, body.span, resolver.package
    strategy = item.strategy.text.replace("_", "").lower() if item.strategy else _STRATEGIES[0]
    if item.strategy and strategy not in _STRATEGIES:
        message = "a strategy is one_for_one, one_for_all, rest_for_one or escalate"
        resolver.fail(Code.UNRESOLVED_VALUE, item.strategy.span, message)
    node = nodes.Local(SUPERVISOR_NODE, span)
    settings = nodes.Literal(span, item.name.text), nodes.Literal(span, strategy)
    statements: list[nodes.Expr] = [
        bind(node, core_call(package, "new_supervisor", span, *settings))
    ]
    members = [node]
    children = [duty for duty in item.duties if isinstance(duty, tree.Child)]
    rules = [duty for duty in item.duties if isinstance(duty, tree.OnFail)]
    for child in children:
        name, at = child.name.text, child.span
        started = resolver.leniently(_as_spawn(child.value))
        members.append(resolver.declare(nodes.Local(name, child.name.span)))
        applying = sorted(
            (rule for rule in rules if not rule.child or rule.child.text == name),
            key=lambda rule: bool(rule.child),
        )
        actions = [action for rule in applying for action in rule.actions]
        handles = nodes.Use(at, node), nodes.Use(at, members[-1]), nodes.Literal(at, name)
        policy = _policy(resolver, actions, at)
        statements += (
            bind(members[-1], started),
            core_call(package, "supervise", at, *handles, *policy),
        )
    for rule in rules:
        if rule.child and all(child.name.text != rule.child.text for child in children):
            message = f"`{item.name.text}` has no child `{rule.child.text}`"
            resolver.fail(Code.UNRESOLVED_VALUE, rule.child.span, message)
    assert resolver.function.scope.self_type
    variants = resolver.function.scope.self_type.head.variants
    fields: list[tuple[str, Span, nodes.Expr]]
    fields = [(local.name, span, nodes.Use(span, local)) for local in members]
    return nodes.Block(span, statements, nodes.Construct(span, variants, None, fields))


def _as_spawn(value: tree.Expr) -> tree.Expr:
    """`child a = A()` means `child a = spawn A()`."""
    if isinstance(value, tree.Call) and (path := constants.dotted_path(value.callee)):
        if path[-1].text[0].isupper():
            return tree.Spawn(value.span, path, value.arguments)
    return value


def _policy(
    resolver: Resolver, actions: list[tree.Restart | tree.Backoff | tree.Escalate], span: Span
) -> list[nodes.Expr]:
    """How many restarts, in what window, after a pause between which bounds."""
    count: nodes.Expr = nodes.Literal(span, _DEFAULT_RESTARTS)
    window: nodes.Expr = nodes.Literal(span, _DEFAULT_WINDOW, ty=types.DURATION)
    pause: list[nodes.Expr] = [nodes.Literal(span, 0, ty=types.DURATION) for _ in range(2)]
    for action in actions:
        if isinstance(action, tree.Backoff):
            pause = resolver.exprs([action.low, action.high or action.low])
        elif isinstance(action, tree.Restart) and action.count and action.window:
            count, window = resolver.exprs([action.count, action.window])
    kinds = [type(action) for action in actions]
    if tree.Escalate in kinds and tree.Restart not in kinds:
        count = nodes.Literal(span, -1)
    return [count, window, *pause]
