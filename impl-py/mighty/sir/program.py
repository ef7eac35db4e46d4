"""Lowers a checked package to SIR, taking only what `main` and the exports reach."""

from functools import partial

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError, undefined
from mighty.hir import items, types
from mighty.hir.items import Package, is_core
from mighty.hir.signatures import signature_of
from mighty.hir.types import I32, Ty
from mighty.sir import (
    glue,
    hoisting,
    lower_control,
    lower_values,
    ownership,
    refills,
    splitting,
    unpacking,
    verifier,
)
from mighty.sir import nodes as sir
from mighty.sir.boundary import EXPORT, Boundary, Interface, Interpreted, is_text
from mighty.sir.builder import FALSE, NOTHING, Builder, borrow, has_variant
from mighty.sir.engine import Engine
from mighty.sir.instances import Instances
from mighty.sir.shapes import is_scalar
from mighty.typeck import properties

__all__ = ["lower", "lower_control", "lower_values"]  # importing the modules registers their rules


def lower(
    package: Package,
    main: items.Function | None,
    engine: Engine,
    interface: Interface | None = None,
    *,
    verify: bool = False,
) -> sir.Program:
    interface = interface or Interface()
    site = (main or next(iter(interface.exports.values()))).span
    instances = (
        Boundary(package, engine, interface) if engine.platform else Interpreted(package, engine)
    )
    instances.origin = site
    start = sir.Function("start", site, [], I32, fixed=True)
    instances.generate("start", start, partial(_write_start, main))
    helpers = {
        name: instances.instance(instances.platform_function(name), (), site)
        for name in engine.helpers
    }
    if isinstance(instances, Boundary):
        helpers |= instances.helpers(site)
    for helper in helpers.values():
        helper.fixed = True
    program = sir.Program(
        package.report.sources,
        start,
        [],
        [],
        {},
        {},
        helpers,
        instances.shapes,
        instances.needs_clone,
    )
    # Glue is known only once needless copies are gone, and it reaches more functions in its turn.
    while instances.pending:
        batch = _write_pending(instances)
        if verify:
            verifier.verify([function for function, _ in batch], instances.shapes)
        ownership.elide_copies([function for function, _ in batch], instances.ends_visibly)
        for function, instances.origin in batch:
            _request_glue(instances, program, function)
    instances.finish(start)
    if isinstance(instances, Boundary):
        helpers |= instances.turns_after_exports()
    if interface.exports:
        helpers["initialise"] = sir.Function("initialise", site, [], types.UNIT, fixed=True)
        helpers["initialise"].body.append(sir.Return(NOTHING))
    _initialise_constants(instances, program, helpers.get("initialise", start))
    if "flush" in helpers:
        _drop_needless_helpers(program, interface)
    program.functions = reachable(program, [start, *helpers.values()])
    if isinstance(instances, Boundary) and splitting.split_long(program.functions):
        program.functions = reachable(program, [start, *helpers.values()])
    if verify:
        verifier.verify(program.functions, instances.shapes)
    return program


def _drop_needless_helpers(program: sir.Program, interface: Interface) -> None:
    """A program that never calls its host has nothing to flush, and so imports nothing for it."""
    helpers = program.helpers
    roots = [program.entry, *[each for each in helpers.values() if not each.in_library]]
    nodes = (node for each in reachable(program, roots) for node in sir.trees(each))
    if any(isinstance(node, sir.Call) and isinstance(node.target, sir.Foreign) for node in nodes):
        return
    del helpers["flush"]
    taken = (ty for each in interface.exports.values() for ty in signature_of(each).parameters)
    if not any(map(is_text, taken)):
        helpers.pop(EXPORT + "cabi_realloc", None)


def _write_pending(instances: Instances) -> list[tuple[sir.Function, int]]:
    batch = []
    while instances.pending:
        function, build, instances.origin = instances.pending.pop()
        build()
        if not function.in_library:
            unpacking.unpack_tuples(Builder(instances, function))
            hoisting.hoist_readers(Builder(instances, function))
            refills.spare_copies(Builder(instances, function))
        batch.append((function, instances.origin))
    for function, instances.origin in batch:
        for local in (*function.parameters, *function.locals):
            if types.mentions(local.ty, types.UNKNOWN):
                raise undefined(f"the type of {local.name}", instances.users(function.span))
    return batch


def _write_start(main: items.Function | None, builder: Builder, _: list[sir.Local]) -> None:
    if main is None:
        builder.give_back(sir.Const(I32, 0))
    instances, site, signature = builder.instances, main.span, signature_of(main)
    if signature.generics:
        raise RefusedError(Code.WRONG_GENERIC_ARITY, site, "`main` cannot be generic")
    granted = [_root_capability(builder, ty, main) for ty in signature.parameters]
    call = instances.call(builder, main, (), granted, site)
    if call.ty in types.INTEGERS:
        builder.give_back(call if call.ty is I32 else sir.Cast(I32, call))
    result = builder.store(call, "result")
    if is_core(result.ty, "Result"):

        def fail() -> None:
            error = glue.describe(builder, borrow(builder.field(result, 0, 1)), FALSE, site)
            builder.out.append(
                sir.Evaluate(builder.call_core("fail_with_error", [], [error], site))
            )
            builder.diverge(sir.Unreachable())

        builder.when(has_variant(result, 1), fail)
    builder.give_back(sir.Const(I32, 0))


def _root_capability(builder: Builder, ty: Ty, main: items.Function) -> sir.Expr:
    if ty.kind is types.REF:
        return borrow(builder.store(_root_capability(builder, ty.args[0], main)), mutable=ty.head)
    if not properties.is_capability(ty):
        message = f"`main` can be given only capabilities, and `{ty}` is none"
        raise RefusedError(Code.TYPE_MISMATCH, main.span, message)
    found = builder.instances.library_method(ty, "root")
    return builder.instances.call(builder, *found, [], main.span) if found else sir.Make(ty, 0, [])


def _request_glue(instances: Instances, program: sir.Program, function: sir.Function) -> None:
    needs = _Needs(function)
    for ty in needs.dropped:
        if instances.needs_drop(ty) and ty not in program.drops:
            program.drops[ty] = glue.drop_function(instances, ty)
    for ty in needs.cloned:
        if ty not in program.clones and instances.needs_clone(ty):
            if part := properties.part_against_sharing(ty):
                message = (
                    f"`{function.name}` duplicates a `{ty}`, and `{part}` cannot be duplicated"
                )
                raise RefusedError(
                    Code.MONOMORPHISATION_FAILED, instances.users(function.span), message
                )
            program.clones[ty] = glue.clone_function(instances, ty)


class _Needs:
    """The types that a function drops and clones, and the functions that it calls or names."""

    def __init__(self, function: sir.Function) -> None:
        self.dropped = [local.ty for local in function.cleanup]
        self.cloned: list[Ty] = []
        self.named: list[sir.Function] = []
        roots: list[sir.Expr | sir.Place] = []
        for statement in sir.statements(function.body):
            roots += sir.roots_of(statement)
            if type(statement) is sir.Drop or (type(statement) is sir.Assign and statement.drops):
                self.dropped.append(statement.place.ty)
        for node in sir.subtree(*roots):
            if type(node) is sir.Read and node.mode is sir.Mode.CLONE:
                self.cloned.append(node.ty)
            elif type(node) is sir.Call:
                self._call(node.target)
            elif type(node) is sir.Address:
                self.named.append(node.function)
            elif type(node) is sir.Lend:
                if not isinstance(node.value, sir.Const) and not is_scalar(node.value.ty):
                    self.dropped.append(node.value.ty)

    def _call(self, target: sir.Target) -> None:
        if isinstance(target, sir.Function):
            self.named.append(target)
        elif isinstance(target, sir.Spawn):
            functions = target.agent.constructor, *target.agent.handlers.values()
            self.named += functions
            self.dropped += [each.result for each in functions]


def callees(program: sir.Program, function: sir.Function) -> list[sir.Function]:
    """Every function that this one calls, names or needs as glue."""
    needs = _Needs(function)
    drops = [program.drops[ty] for ty in needs.dropped if ty in program.drops]
    clones = [program.clones[ty] for ty in needs.cloned if ty in program.clones]
    return [*drops, *needs.named, *clones]


def reachable(program: sir.Program, roots: list[sir.Function]) -> list[sir.Function]:
    found, seen = list(roots), set(roots)
    for function in found:
        program.calls[function] = list(dict.fromkeys(callees(program, function)))
        found += [callee for callee in program.calls[function] if callee not in seen]
        seen.update(program.calls[function])
    return found


def _initialise_constants(instances: Instances, program: sir.Program, first: sir.Function) -> None:
    """Sets each constant as `first` starts, and after those that its initialiser can read."""
    started: set[sir.Local] = set()

    def visit(constant: sir.Local) -> None:
        initialiser = instances.initialisers[constant]
        if constant in started and constant not in program.globals:
            message = f"`{constant.name}` is defined in terms of itself"
            raise RefusedError(Code.UNRESOLVED_VALUE, initialiser.span, message)
        if constant not in started:
            started.add(constant)
            for function in reachable(program, [initialiser]):
                for node in sir.trees(function):
                    if isinstance(node, sir.Local) and node.is_global:
                        visit(node)
            program.globals.append(constant)

    for constant in instances.initialisers:
        visit(constant)
    first.body[:0] = [
        sir.Assign(each, sir.Call(each.ty, instances.initialisers[each], [], program.entry.span))
        for each in program.globals
    ]
