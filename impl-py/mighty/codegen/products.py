"""What `build` can make of a checked package, and which functions each offers to its host."""

import os
from collections.abc import Sequence
from pathlib import Path

import attrs

from mighty.codegen import linking, support
from mighty.codegen.entries import Form
from mighty.codegen.errors import BuildError
from mighty.hir.items import Function, Package
from mighty.sir import nodes as sir
from mighty.sir import program
from mighty.sir.boundary import Interface


@attrs.frozen
class Source:
    package: Package
    main: Function | None
    shown_paths: dict[str, str] = attrs.Factory(dict)

    def exports(self, *abis: str) -> list[Function]:
        found = [each for each in self.package.functions if each.export_abi]
        for function in found:
            if function.export_abi not in ("c", "mighty"):
                raise support.refusal("`build`", "export_abi", function.span, function.export_abi)
        return [each for each in found if each.export_abi in abis]

    def lower(self, engine: str, interface: Interface) -> sir.Program:
        if not (self.main or interface.exports):
            raise BuildError("the program has no `fn main`, and no export for this target")
        verify = bool(os.environ.get("MTY_VERIFY_SIR"))
        lowered = program.lower(
            self.package, self.main, support.engine(engine), interface, verify=verify
        )
        lowered.shown_paths = self.shown_paths
        return lowered


def _by_symbol(functions: Sequence[Function]) -> Interface:
    exports: dict[str, Function] = {}
    for function in functions:
        if exports.setdefault(function.name, function) is not function:
            raise support.refusal("`build`", "same_name", function.span, function.name)
    return Interface(exports)


def native_program(source: Source) -> sir.Program:
    return source.lower("native", _by_symbol(source.exports("c")))


def native_object(
    source: Source, *, release: bool, as_text: bool
) -> tuple[bytes, linking.Libraries]:
    from mighty.codegen import native

    lowered, has_main = native_program(source), bool(source.main)
    content = native.compile_native(lowered, has_main=has_main, release=release, as_text=as_text)
    return content, linking.Libraries.of(source.package, lowered)


def module(source: Source, *, as_text: bool) -> bytes:
    from mighty.codegen import wasm_module

    lowered = source.lower("wasm", _by_symbol(source.exports("c", "mighty")))
    code = wasm_module.optimise(lowered, Form.MODULE, has_main=bool(source.main))
    return str(code).encode() if as_text else wasm_module.core_of(code, Form.MODULE).content


def component(
    source: Source, wit_files: Sequence[Path], world_name: str | None, *, as_text: bool
) -> bytes:
    from mighty.codegen import wasm_component, wasm_module

    world, functions = None, source.exports("c", "mighty")
    if manifest := source.package.manifest:
        wit_files, world_name = wit_files or manifest.wit_files, world_name or manifest.wit_world
    if wit_files:
        from mighty.codegen import wit_reader

        world = wit_reader.read_world(wit_files, world_name)
        offered = dict.fromkeys(filter(None, [*functions, source.main]))
        lifted = wasm_component.lift_world(world, list(offered))
        if world.is_command and not source.main:
            raise BuildError("the world exports `wasi:cli/run`, and the program has no `fn main`")
        if not (world.is_command or lifted):
            raise BuildError(f"the world `{world.name}` exports nothing")
        source = source if world.is_command else attrs.evolve(source, main=None)
    elif world_name:
        raise BuildError(f"no WIT file is given for the world `{world_name}`; pass --wit FILE")
    else:
        lifted = wasm_component.lift_exports(functions)
    lowered = source.lower(
        "wasm", Interface(wasm_component.core_exports(lifted), is_component=True)
    )
    # A world without imports keeps that promise, unless the program itself needs its host.
    is_mute = world is not None and not world.has_imports and "flush" not in lowered.helpers
    code = wasm_module.optimise(
        lowered, Form.COMPONENT, has_main=bool(source.main), is_mute=is_mute
    )
    if as_text:
        return str(code).encode()
    return wasm_component.wrap(wasm_module.core_of(code, Form.COMPONENT), lifted, world)
