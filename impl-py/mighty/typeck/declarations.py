"""Rules about declarations themselves, apart from any body."""

from mighty.diagnostics.codes import Code
from mighty.hir import types
from mighty.hir.items import (
    Adt,
    Agent,
    Function,
    Package,
    Trait,
    has_attribute,
    in_library,
    parts_of,
)
from mighty.hir.signatures import signature_of
from mighty.syntax import tree
from mighty.typeck import properties
from mighty.typeck.unify import unify


def note_capability_names(package: Package) -> None:
    for function in package.functions:
        pairs = zip(function.syntax.parameters, signature_of(function).parameters, strict=True)
        for written, ty in pairs:
            if properties.is_capability(ty):
                package.capability_names.setdefault(written.name.text, written.name.span)


def check_before_bodies(package: Package) -> None:
    for function in package.functions:
        _check_row_variables(function)
        _check_presence_of_body(function)
        if function.export_abi and (function.owner or signature_of(function).generics):
            message = "a method or a generic function cannot be exported"
            help = "export a plain function that calls it"
            package.report.error(Code.TYPE_MISMATCH, function.span, message, help=help)
        for written, ty in zip(
            function.syntax.parameters, signature_of(function).parameters, strict=True
        ):
            if function.extern_abi and written.mutable and str(ty) != "Vec[U8]":
                message = "only a `Vec[U8]` can be a `mut` parameter of a foreign function"
                package.report.error(Code.EXTERN_MUT_PARAM, written.span, message)
    for agent in package.agents:
        _check_handlers(agent)


def check_after_bodies(package: Package) -> None:
    for adt in package.adts:
        _check_derives(adt)
    for const in package.consts:
        if part := properties.part_with_destructor(signature_of(const.initialiser).result):
            message = f"a constant is never dropped, so it cannot hold `{part}`"
            package.report.error(Code.DROP_IN_CONST_CONTEXT, const.span, message)
    for agent in package.agents:
        _check_zero_values(agent)
        _check_initialiser(agent)
    for function in package.functions:
        _check_inferred_types(function)
    for module in package.modules.values():
        if isinstance(main := module.names.get("main"), Function):
            _check_main(main)


def _check_inferred_types(function: Function) -> None:
    signature = signature_of(function)
    for ty in () if signature.generics else (*signature.parameters, signature.result):
        if ty.generic:
            message = f"`{function.name}` is not generic, and generic code gives it a `{ty}`"
            help = "give it a type parameter, and write its parameters' types"
            function.scope.report.error(Code.TYPE_MISMATCH, function.span, message, help=help)


def _check_main(main: Function) -> None:
    signature, report = signature_of(main), main.scope.report
    if signature.generics:
        report.error(Code.TYPE_MISMATCH, main.span, "`main` cannot have type parameters")
    for written, ty in zip(main.syntax.parameters, signature.parameters, strict=True):
        is_known = ty is not types.UNKNOWN and not has_attribute(ty, "placeholder")
        if is_known and not properties.is_capability(ty):
            message = f"`main` can be given only capabilities, and `{written.name.text}` is none"
            help = "the program's arguments are `std.env.args()`"
            report.error(Code.TYPE_MISMATCH, written.span, message, help=help)


def _check_initialiser(agent: Agent) -> None:
    """Without an `init`, the arguments are copied into the state, which the borrow checker sees."""
    constructor = agent.constructor
    for local in (
        constructor.body.parameters if constructor.body and constructor.syntax.body else ()
    ):
        if part := properties.part_against_sharing(local.ty):
            message = f"`{local.name}` is kept for a restart, and `{part}` has no copy"
            help = "send it in a message instead"
            constructor.scope.report.error(Code.MOVE_OUT_OF_REF, local.span, message, help=help)


def _check_zero_values(agent: Agent) -> None:
    members, package = agent.syntax.members, agent.module.package
    if agent.constructor.syntax.body is not None:
        return
    for member in members:
        if isinstance(member, tree.State) and member.value is None:
            ty = agent.state.variants[0].fields[member.name.text]
            if part := properties.part_without_zero(ty):
                message = f"`{member.name.text}` needs an initialiser, since `{part}` has no zero"
                package.report.error(Code.USE_OF_UNINITIALIZED, member.span, message)


def _check_derives(adt: Adt) -> None:
    report = adt.module.package.report
    if in_library(adt.module) or adt.start:
        return
    for part in parts_of(adt.of(*[types.UNIT] * len(adt.generics))):
        if "Copy" in adt.derives and not properties.is_copy(part):
            message = f"`{adt.name}` cannot be Copy, because it holds `{part}`"
            report.error(Code.DERIVE_COPY_FIELD_NOT_COPY, adt.derives["Copy"], message)
    if "Copy" in adt.derives and adt.destructor:
        message = f"`{adt.name}` cannot be Copy, because it has a `Drop` impl"
        report.error(Code.DERIVE_COPY_FIELD_NOT_COPY, adt.derives["Copy"], message)


def _check_presence_of_body(function: Function) -> None:
    may_lack_one = (
        function.extern_abi
        or isinstance(function.owner, Trait | Agent)
        or function.syntax.requirements
        or "offered" in function.attributes
        or in_library(function.module)
    )
    if function.syntax.body is None and not may_lack_one:
        is_constant = function in function.module.package.const_of
        where = "a trait" if function.owner or is_constant else "an `extern` block"
        lacks = "value" if is_constant else "body"
        message = f"`{function.name}` has no {lacks}, which is allowed only in {where}"
        function.scope.report.error(Code.UNEXPECTED_TOKEN, function.span, message)


def _check_row_variables(function: Function) -> None:
    signature = signature_of(function)
    if not signature.row_variables:
        return
    if rows := [ty.head for ty in signature.parameters if ty.kind is types.FN]:
        bound = {name for row in rows for name in types.variables_in(row)}
        for name in signature.row_variables if all(rows) else ():
            if name not in bound:
                message = f"the row variable `{name}` is in the type of no parameter"
                help = f"end the row of a function that it takes with `| {name}`"
                function.scope.report.error(Code.ROW_VAR_UNBOUND, function.span, message, help=help)
        return
    if signature.effects:
        code = Code.ROW_VAR_IN_CONCRETE_ONLY
    else:
        code = (
            Code.ROW_VAR_UNUSED if len(signature.parameters) > 1 else Code.ROW_VAR_RETURNED_UNBOUND
        )
    message = (
        f"no parameter is a function, so nothing can give `{signature.row_variables[0]}` effects"
    )
    function.scope.report.error(code, function.span, message)


def _check_handlers(agent: Agent) -> None:
    """The types that a handler writes out must be those of every protocol that has its message."""
    report = agent.module.package.report
    for protocol in agent.protocols:
        for name in protocol.messages.keys() & agent.handlers.keys():
            message, handler = protocol.messages[name], agent.handlers[name]
            signature = signature_of(handler)
            pairs = [*zip(signature.parameters[1:], message.parameters, strict=False)]
            for written, declared in [*pairs, (signature.result, message.reply)]:
                if not unify(written, declared):
                    text = f"`{name}` has `{written}` where `{protocol.name}` declares `{declared}`"
                    label = (message.span, "declared here")
                    report.error(Code.PROTOCOL_PARAM_TYPE_MISMATCH, handler.span, text, label)
