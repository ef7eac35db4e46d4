"""Wraps a core module as a WASI 0.2 component, and lifts its exports by the canonical ABI."""

import re
from collections.abc import Mapping, Sequence
from typing import NoReturn

import attrs
import wasmtime
import wasmtime.component

from mighty.codegen import support, wasm_module, wit
from mighty.codegen.errors import BuildError
from mighty.codegen.wasi_interfaces import INTERFACES, VERSION, Interface
from mighty.hir import types
from mighty.hir.items import Function
from mighty.hir.signatures import signature_of
from mighty.hir.types import Ty
from mighty.sir.boundary import is_number, is_text

COMMAND = f"wasi:cli/run@{VERSION}"
_MOST_FLAT_PARAMETERS = 16
_CORE_MODULE_SECTION = 1
_REALLOC = "(param i32 i32 i32 i32) (result i32)"

# The program needs the imports, and they need its memory and its allocator. So the memory is made
# first, beside an allocator that calls through a table, which is filled in last.
_MEMORY = f"""
(core module $program)
(core module $memory
  (memory (export "memory") {{pages}})
  (table (export "allocators") 1 funcref)
  (func (export "realloc") {_REALLOC}
    (call_indirect {_REALLOC}
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (i32.const 0))))
(core instance $shared (instantiate $memory))
(alias core export $shared "memory" (core memory $memory))
(alias core export $shared "realloc" (core func $realloc))
"""
_ALLOCATOR = f"""
(core module $joiner
  (import "shared" "allocators" (table 1 funcref))
  (import "program" "cabi_realloc" (func $realloc {_REALLOC}))
  (elem (i32.const 0) func $realloc))
(core instance
  (instantiate $joiner (with "shared" (instance $shared)) (with "program" (instance $program))))
"""
_RUN = f"""
(func $run (result (result)) (canon lift (core func $program "cabi_run")))
(instance $command (export "run" (func $run)))
(export "{COMMAND}" (instance $command))
(export "mty:main/run" (instance $command))
"""


@attrs.frozen
class Lifted:
    declared: wit.Function
    function: Function


def lift_exports(functions: Sequence[Function]) -> list[Lifted]:
    """Without a world: each export under its own name, unless that starts with `_`."""
    lifted: dict[str, Lifted] = {}
    for function in functions:
        if not function.name.startswith("_"):
            declared = _describe(function)
            if (
                lifted.setdefault(declared.name, Lifted(declared, function)).function
                is not function
            ):
                _refuse(function, "same_name", declared.name)
    return list(lifted.values())


def lift_world(world: wit.World, functions: Sequence[Function]) -> list[Lifted]:
    lifted = []
    for wanted in world.functions:
        found = [each for each in functions if _label(each.name) == _label(wanted.name)]
        if len(found) != 1:
            count = "more than one" if found else "no"
            name = wanted.name.replace("-", "_")
            raise BuildError(
                f"the world exports `{wanted.name}`, and the program has {count} `export fn {name}`"
            )
        have = _describe(found[0])
        if _types(have) != _types(wanted):
            raise BuildError(
                f"the world's `{wanted.name}` is `{wanted}`, and the program's `{have}`"
            )
        lifted.append(Lifted(wanted, found[0]))
    return lifted


def _types(function: wit.Function) -> list[str | None]:
    return [*[ty for _, ty in function.parameters], function.result]


def _refuse(function: Function, key: str, subject: object) -> NoReturn:
    raise support.refusal("a component", key, function.span, subject)


def _label(name: str) -> str | None:
    """The name in kebab case, where every word starts with a letter."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_-]+(?=[A-Za-z])", "-", name).lower()
    label = re.sub(r"_|-(?![a-z])", "", words).strip("-")
    return label if re.fullmatch(r"[a-z][a-z0-9-]*", label) else None


def _describe(function: Function) -> wit.Function:
    def wit_type(ty: Ty) -> str:
        if is_text(ty):
            return "string"
        if not is_number(ty):
            _refuse(function, "wasm_type", f"`{ty}` in an export")
        if ty.kind is not types.INT:
            return str(ty).lower()
        bits, is_signed = types.WIDTHS[ty]
        return f"{'s' if is_signed else 'u'}{bits}"

    signature, name = signature_of(function), _label(function.name)
    if name is None:
        _refuse(function, "wit_name", function.name)
    if sum(1 + is_text(ty) for ty in signature.parameters) > _MOST_FLAT_PARAMETERS:
        _refuse(function, "many_parameters", _MOST_FLAT_PARAMETERS)
    labels = [_label(each.name.text) or "" for each in function.syntax.parameters]
    if "" in labels or len(set(labels)) < len(labels):
        labels = [f"p{n}" for n in range(len(labels))]
    parameters = tuple(zip(labels, map(wit_type, signature.parameters), strict=True))
    has_result = signature.result not in (types.UNIT, types.NEVER)
    return wit.Function(name, parameters, wit_type(signature.result) if has_result else None)


def core_exports(lifted: Sequence[Lifted]) -> Mapping[str, Function]:
    return {f"lifted{n}": each.function for n, each in enumerate(lifted)}


def wrap(core: wasm_module.Core, lifted: Sequence[Lifted], world: wit.World | None) -> bytes:
    parts = [_MEMORY.format(pages=core.pages), *_imports(core.imports)]
    lowered = " ".join(f'(export "{name}" (func ${name}))' for name in core.imports)
    parts.append(
        f"""(core instance $program (instantiate $program
          (with "env" (instance (export "__linear_memory" (memory $memory))))
          (with "wasi" (instance {lowered}))))"""
    )
    parts += _ALLOCATOR * ("cabi_realloc" in core.exports), _RUN * ("cabi_run" in core.exports)
    parts += _exports(lifted, world)
    try:
        component = _with_program(wasmtime.wat2wasm(f"(component {' '.join(parts)})"), core.content)
        if world:  # only the user's WIT can make it invalid, by a bad or a repeated name
            wasmtime.component.Component(wasmtime.Engine(), component)
    except wasmtime.WasmtimeError as error:
        if not world:
            raise
        reason = str(error).strip().splitlines()[-1].strip()
        raise BuildError(f"the world `{world.name}` is not valid: {reason}") from None
    return component


def _with_program(outline: bytes | bytearray, program: bytes) -> bytes:
    (kind, _), *others = wasm_module.sections(bytes(outline))
    assert kind == _CORE_MODULE_SECTION
    return wasm_module.joined(bytes(outline), [(kind, program), *others])


def _dropper(resource: str) -> str:
    return f"drop_{resource.replace('-', '_')}"


def _imports(called: Sequence[str]) -> list[str]:
    """The interfaces that are called, and those whose resources these use."""
    needed: list[Interface] = []
    for interface in reversed(INTERFACES):
        used = {resource for each in needed for resource in each.uses}
        offered = [*interface.functions, *map(_dropper, interface.resources)]
        if used.intersection(interface.resources) or set(offered).intersection(called):
            needed.insert(0, interface)
    return [line for interface in needed for line in _import(interface, called)]


def _import(interface: Interface, called: Sequence[str]) -> list[str]:
    functions = {key: each for key, each in interface.functions.items() if key in called}
    members = [f'(export "{name}" (type ${name} (sub resource)))' for name in interface.resources]
    members += [f'(export "{name}" (type ${name} (eq $wasi.{name})))' for name in interface.uses]
    for name, shape in interface.types.items():
        members.append(
            f'(type ${name}.shape {shape}) (export "{name}" (type ${name} (eq ${name}.shape)))'
        )
    members += [f'(export "{name}" (func {ty}))' for name, ty in functions.values()]
    this = f"${interface.name}"
    lines = [f'(import "wasi:{interface.name}@{VERSION}" (instance {this} {" ".join(members)}))']
    for resource in interface.resources:
        lines.append(f'(alias export {this} "{resource}" (type $wasi.{resource}))')
        if _dropper(resource) in called:
            lines.append(
                f"(core func ${_dropper(resource)} (canon resource.drop $wasi.{resource}))"
            )
    options = "(memory $memory) (realloc $realloc)"
    return lines + [
        f'(core func ${key} (canon lower (func {this} "{name}") {options}))'
        for key, (name, _) in functions.items()
    ]


def _exports(lifted: Sequence[Lifted], world: wit.World | None) -> list[str]:
    lines: list[str] = []
    instances: dict[str, list[str]] = {}
    for symbol, each in zip(core_exports(lifted), lifted, strict=True):
        declared = each.declared
        shape = " ".join(f'(param "{name}" {ty})' for name, ty in declared.parameters)
        shape += f" (result {declared.result})" if declared.result else ""
        options = "(memory $memory) (realloc $realloc)"
        if declared.result == "string":
            options += ' (post-return (core func $program "cabi_post_text"))'
        lift = f'(canon lift (core func $program "{symbol}") {options})'
        lines.append(f"(func ${symbol} {shape} {lift})")
        export = f'(export "{declared.name}" (func ${symbol}))'
        if declared.interface is None:
            lines.append(export)
        # The reference offers a world's own functions under the world's name.
        if holder := declared.interface or (world and world.name):
            instances.setdefault(holder, []).append(export)
    for n, (name, members) in enumerate(instances.items()):
        lines += (
            f"(instance $exports{n} {' '.join(members)})",
            f'(export "{name}" (instance $exports{n}))',
        )
    return lines
