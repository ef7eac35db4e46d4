"""Spawns, sends and asks as plain calls, for engines that run `std/mailboxes.mty`.

A handle is a counted pointer to an `Actor`.
An ask holds the agent and calls its handler. A send stores the arguments with the address of an
opener, which takes them out again and calls the handler.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mighty.diagnostics.source import Span
from mighty.hir import items, types
from mighty.hir.signatures import signature_of
from mighty.hir.types import BOOL, I32, U32, UNIT, Ty
from mighty.sir import nodes as sir
from mighty.sir.builder import NOTHING, Builder, borrow, compare, read, take
from mighty.sir.shapes import CODE
from mighty.typeck.unify import settle

if TYPE_CHECKING:
    from mighty.sir.instances import Instances

_Receiver = items.Agent | items.Protocol
_Choices = list[tuple[sir.Expr, list[sir.Statement]]]


class Messages:
    def __init__(self, instances: Instances) -> None:
        self._instances = instances
        self._runtime = instances.library.modules["mailboxes"].names
        actor = self._runtime["Actor"]
        assert isinstance(actor, items.Adt)
        self._actor = types.pointer(actor.of())
        self._kinds: dict[items.Agent, int] = {}
        self._dispatchers: dict[tuple[items.Protocol, str], tuple[sir.Function, _Choices]] = {}
        self._take_turns = instances.instance(self._function("take_turns"), (), 0)
        self._wind_down = instances.instance(self._function("wind_down"), (), 0)

    def _function(self, name: str) -> items.Function:
        found = self._runtime[name]
        assert isinstance(found, items.Function)
        return found

    def _call(
        self, builder: Builder, name: str, arguments: list[sir.Expr], *type_arguments: Ty
    ) -> sir.Expr:
        function, site = self._function(name), builder.function.span
        return self._instances.call(builder, function, type_arguments, arguments, site)

    def _actor_of(self, builder: Builder, handle: sir.Local) -> sir.Expr:
        return self._call(builder, "actor_of", [borrow(handle)], handle.ty)

    def rewrite(self, function: sir.Function) -> None:
        """Makes each spawn, send and ask into the call of a function that does it."""
        for call in (node for node in sir.trees(function) if isinstance(node, sir.Call)):
            if isinstance(call.target, sir.Spawn):
                call.target = self._spawner(call.ty, call.site)
            elif isinstance(call.target, sir.Send):
                choose = self._asker if call.target.wants_reply else self._sender
                call.target = choose(call.arguments[0].ty, call.target.message)

    def take_turns_after(self, entry: sir.Function) -> None:
        _call_after(entry, self._take_turns)

    def wind_down_after(self, start: sir.Function) -> None:
        _call_after(start, self._wind_down)

    def _spawner(self, handle: Ty, site: Span) -> sir.Function:
        agent: items.Agent = handle.head
        if agent not in self._kinds:
            self._kinds[agent] = len(self._kinds)
            for protocol, message in list(self._dispatchers):
                self._add_choice(protocol, message, agent)
        constructor = self._instances.agent(agent, site).constructor

        def write(builder: Builder, parameters: list[sir.Local]) -> None:
            # The interpreter keeps the arguments for a restart, so they end with the agent.
            kept = [
                builder.store(read(x)) for x in parameters if self._instances.ends_visibly(x.ty)
            ]
            state: sir.Expr
            state = sir.Call(constructor.result, constructor, list(map(take, parameters)), site)
            if kept:
                parts = [state, *map(take, kept)]
                state = sir.Make(types.tuple_of(*[each.ty for each in parts]), 0, parts)
            is_seen = sir.Const(BOOL, self._instances.has_destructor(state.ty))
            described = [sir.Const(U32, self._kinds[agent]), builder.text(agent.name), is_seen]
            # Before the constructor runs, so that the agents that it spawns are younger.
            actor = builder.store(self._call(builder, "new_actor", described))
            builder.give_back(self._call(builder, "start", [read(actor), state], handle, state.ty))

        takes = [parameter.ty for parameter in constructor.parameters]
        function = _declare(f"{agent.name}.spawn", agent.span, takes, handle)
        return self._instances.generate(("spawn", agent), function, write)

    def _asker(self, handle: Ty, message: str) -> sir.Function:
        takes, reply = _signature(handle.head, message)

        def write(builder: Builder, parameters: list[sir.Local]) -> None:
            actor = builder.store(self._actor_of(builder, parameters[0]))
            builder.discard(self._call(builder, "begin_ask", [read(actor)]))
            arguments = [read(actor), *map(take, parameters[1:])]
            answer = builder.store(self._handle(builder, handle.head, message, arguments))
            builder.discard(self._call(builder, "let_go", [read(actor)]))
            builder.give_back(take(answer))

        function = _declare(f"{handle}.{message}.ask", handle.head.span, [handle, *takes], reply)
        return self._instances.generate(("ask", handle, message), function, write)

    def _sender(self, handle: Ty, message: str) -> sir.Function:
        takes, span = _signature(handle.head, message)[0], handle.head.span
        packed = types.tuple_of(*takes)

        def write_opener(builder: Builder, parameters: list[sir.Local]) -> None:
            arguments = [read(parameters[0])]
            if takes:
                held = builder.store(self._call(builder, "unpack", [read(parameters[1])], packed))
                arguments += [take(builder.field(held, index)) for index in range(len(takes))]
            builder.discard(self._handle(builder, handle.head, message, arguments))
            builder.give_back(NOTHING)

        def write(builder: Builder, parameters: list[sir.Local]) -> None:
            opener = _declare(f"{handle}.{message}.open", span, [self._actor, CODE], UNIT)
            opener.fixed = True
            self._instances.generate(("open", handle, message), opener, write_opener)
            content = sir.Make(packed, 0, list(map(take, parameters[1:]))) if takes else NOTHING
            letter = [self._actor_of(builder, parameters[0]), sir.Address(CODE, opener), content]
            builder.give_back(self._call(builder, "post", letter, packed))

        function = _declare(f"{handle}.{message}.send", span, [handle, *takes], UNIT)
        return self._instances.generate(("send", handle, message), function, write)

    def _handle(
        self, builder: Builder, receiver: _Receiver, message: str, arguments: list[sir.Expr]
    ) -> sir.Expr:
        """The call of a handler. The first argument is the actor."""
        site = builder.function.span
        if isinstance(receiver, items.Protocol):
            target = self._dispatcher(receiver, message)
            kind = self._call(builder, "kind_of", arguments[:1])
            return sir.Call(target.result, target, [kind, *arguments], site)
        state = self._call(builder, "state_of", arguments[:1], receiver.state.of())
        handler = self._instances.agent(receiver, site).handlers[message]
        return sir.Call(handler.result, handler, [state, *arguments[1:]], site)

    def _dispatcher(self, protocol: items.Protocol, message: str) -> sir.Function:
        """Chooses among the agents that speak a protocol. It grows as more are spawned."""
        if (protocol, message) not in self._dispatchers:
            function = self._declare_choice(protocol, message, "dispatch")
            choices: _Choices = []
            function.body = [sir.If(choices, [sir.Unreachable()])]
            self._dispatchers[protocol, message] = function, choices
            for agent in list(self._kinds):
                self._add_choice(protocol, message, agent)
        return self._dispatchers[protocol, message][0]

    def _declare_choice(self, protocol: items.Protocol, message: str, suffix: str) -> sir.Function:
        takes, reply = _signature(protocol, message)
        name = f"{protocol.name}.{message}.{suffix}"
        function = _declare(name, protocol.span, [U32, self._actor, *takes], reply)
        function.fixed = True
        return function

    def _add_choice(self, protocol: items.Protocol, message: str, agent: items.Agent) -> None:
        if protocol not in agent.protocols:
            return

        def write(builder: Builder, parameters: list[sir.Local]) -> None:
            arguments = list(map(take, parameters[1:]))
            builder.give_back(self._handle(builder, agent, message, arguments))

        dispatcher, choices = self._dispatchers[protocol, message]
        choice = self._declare_choice(protocol, message, agent.name)
        self._instances.generate(("choice", protocol, message, agent), choice, write)
        call = sir.Call(choice.result, choice, list(map(take, dispatcher.parameters)), agent.span)
        test = compare("==", read(dispatcher.parameters[0]), sir.Const(U32, self._kinds[agent]))
        choices.append((test, [sir.Return(call)]))


def call_opener(_: Builder, _ty: Ty, arguments: list[sir.Expr], site: Span) -> sir.Expr:
    return sir.Call(UNIT, sir.Indirect(), arguments, site)


def _call_after(entry: sir.Function, ending: sir.Function) -> None:
    """Makes a function that gives an exit code call another just before it does."""
    body = sir.Function("main", entry.span, [], I32, fixed=True)
    body.locals, body.body, body.cleanup = entry.locals, entry.body, entry.cleanup
    status = sir.Local(I32, "status")
    entry.locals, entry.cleanup = [status], []
    entry.body = [
        sir.Assign(status, sir.Call(I32, body, [], entry.span)),
        sir.Evaluate(sir.Call(UNIT, ending, [], entry.span)),
        sir.Return(read(status)),
    ]


def _declare(name: str, span: Span, takes: list[Ty], result: Ty) -> sir.Function:
    parameters = [sir.Local(ty, "argument") for ty in takes]
    return sir.Function(name, span, parameters, result, in_library=True)


def _signature(receiver: _Receiver, message: str) -> tuple[list[Ty], Ty]:
    if isinstance(receiver, items.Protocol):
        declared = receiver.messages[message]
        return list(map(settle, declared.parameters)), settle(declared.reply)
    signature = signature_of(receiver.handlers[message])
    return signature.parameters[1:], signature.result
