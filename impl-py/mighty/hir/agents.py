"""Protocols, agents and supervisors as structs and functions.

An agent becomes a state struct, a constructor that returns it, and handlers that take `&mut` it.
A supervisor becomes a struct of its children's handles and a function that starts them.
"""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import counted
from mighty.hir import lookup, signatures, types
from mighty.hir.items import Adt, Agent, Function, Message, Protocol, Scope, Signature, Variant
from mighty.hir.synthetic import self_parameter, synthetic_function
from mighty.hir.types import UNIT, UNKNOWN, Ty, Var
from mighty.syntax import tree

SUPERVISOR_NODE = "<node>"  # the field that holds the running supervisor


def define_protocol(protocol: Protocol, item: tree.Protocol) -> None:
    scope = Scope(protocol.module)
    for message in item.messages:
        name = message.name.text
        if name in protocol.messages:
            label = (protocol.messages[name].span, "first declared here")
            text = f"message `{name}` is declared twice"
            scope.report.error(Code.UNRESOLVED_NAME, message.name.span, text, label)
        parameters = [_written_or(each.type, scope) for each in message.parameters]
        reply = signatures.resolve_type(message.reply, scope) if message.reply else UNIT
        protocol.messages[name] = Message(name, message.name.span, parameters, reply)


def _written_or(written: tree.Type | None, scope: Scope, fallback: Ty | None = None) -> Ty:
    return signatures.resolve_type(written, scope) if written else fallback or Var()


def _constructor(adt: Adt, item: tree.Agent | tree.Supervisor, body: tree.Expr | None) -> Function:
    parameters = item.parameters or []
    scope = Scope(adt.module, self_type=adt.of())
    function = synthetic_function(item.name, scope, parameters, body)
    parameter_types = [
        _written_or(each.type, scope, signatures.inferred_parameter_type(each.name.text, scope))
        for each in parameters
    ]
    function.signature = Signature([], parameter_types, adt.of())
    adt.variants.append(Variant(adt, adt.name, adt.span, 0))
    adt.module.package.adts.append(adt)
    adt.module.package.functions.append(function)
    return function


def define_agent(agent: Agent) -> None:
    item, package = agent.syntax, agent.module.package
    package.agents.append(agent)
    for path in item.protocols or ():
        if protocol := lookup.find_protocol(agent.module, path):
            agent.protocols.append(protocol)
        else:
            agent.speaks_unknown_protocol = True
    initialiser = next((m for m in item.members if isinstance(m, tree.Initialiser)), None)
    if initialiser:
        item.parameters = [*(item.parameters or ()), *initialiser.parameters]
    constructor = _constructor(agent.state, item, initialiser.body if initialiser else None)
    constructor.owner, agent.constructor = agent, constructor
    scope, fields = constructor.scope, agent.state.variants[0].fields
    if not initialiser:
        names = [parameter.name.text for parameter in item.parameters or ()]
        fields |= zip(names, signatures.signature_of(constructor).parameters, strict=True)
    for member in item.members:
        if isinstance(member, tree.State):
            if member.name.text in fields:
                message = f"`{member.name.text}` is defined twice"
                scope.report.error(Code.UNRESOLVED_NAME, member.name.span, message)
            fields[member.name.text] = _written_or(member.type, scope)
        elif isinstance(member, tree.Function):
            _define_method(agent, member, scope)
        elif member is not initialiser:
            _define_handler(agent, member, scope)
    _check_every_message_is_handled(agent)


def _define_method(agent: Agent, syntax: tree.Function, scope: Scope) -> None:
    others = [parameter for parameter in syntax.parameters if parameter.name.text != "self"]
    syntax.parameters = [self_parameter(syntax.name), *others]
    method = Function(syntax.name.text, syntax.name.span, agent.module, syntax, scope, agent)
    if agent.methods.setdefault(method.name, method) is not method:
        scope.report.error(Code.UNRESOLVED_NAME, method.span, f"`{method.name}` is defined twice")
    agent.module.package.functions.append(method)


def _define_handler(agent: Agent, handler: tree.Handler, scope: Scope) -> None:
    name, span, report = handler.name.text, handler.name.span, scope.report
    if name in agent.handlers:
        label = (agent.handlers[name].span, "first handled here")
        report.error(Code.DUPLICATE_ON_HANDLER, span, f"`{name}` is handled twice", label)
        return
    message = agent.message(name)
    declared = list(message.parameters) if message else []
    if message and len(declared) != len(handler.parameters):
        text = f"`{name}` has {counted(len(declared), 'parameter')} in its protocol"
        report.error(Code.PROTOCOL_ARITY_MISMATCH, span, text, (message.span, "declared here"))
        declared += [UNKNOWN] * len(handler.parameters)
    elif not message and (agent.protocols or agent.speaks_unknown_protocol):
        report.warn(Code.PROTOCOL_MSG_UNKNOWN, span, f"no known protocol declares `{name}`")
        if not agent.speaks_unknown_protocol:
            text = f"`{name}` is in none of the protocols that `{agent.name}` speaks"
            report.error(Code.PROTOCOL_EXTRA_HANDLER, span, text)
    parameters = [
        _written_or(parameter.type, scope, declared[index] if message else None)
        for index, parameter in enumerate(handler.parameters)
    ]
    reply = _written_or(handler.reply, scope, message.reply if message else None)
    receiver = self_parameter(handler.name)
    function = synthetic_function(
        handler.name, scope, [receiver, *handler.parameters], handler.body
    )
    state = types.reference(agent.state.of(), mutable=True)
    function.owner, function.signature = agent, Signature([], [state, *parameters], reply)
    agent.handlers[name] = function
    agent.module.package.functions.append(function)


def _check_every_message_is_handled(agent: Agent) -> None:
    for protocol in agent.protocols:
        for name, message in protocol.messages.items():
            if name not in agent.handlers:
                agent.module.package.report.error(
                    Code.PROTOCOL_MISSING_HANDLER,
                    agent.span,
                    f"`{agent.name}` speaks `{protocol.name}` but does not handle `{name}`",
                    (message.span, "declared here"),
                    help=f"add `on {name}(...) {{ ... }}`",
                )


def define_supervisor(supervisor: Adt, item: tree.Supervisor) -> None:
    supervisor.start = _constructor(supervisor, item, SupervisorBody(item.span, item))
    supervisor.derives["Copy"] = supervisor.span
    fields = supervisor.variants[0].fields
    fields[SUPERVISOR_NODE] = supervisor.module.package.core_adt("SupervisorNode").of()
    fields |= {duty.name.text: Var() for duty in item.duties if isinstance(duty, tree.Child)}


class SupervisorBody(tree.Expr):
    """Stands where a supervisor's start function would have its body."""

    __slots__ = ("supervisor",)

    def __init__(self, span: int, supervisor: tree.Supervisor) -> None:
        super().__init__(span)
        self.supervisor = supervisor
