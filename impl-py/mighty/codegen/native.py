"""Object files for the baseline processor of this machine's family."""

from mighty.codegen import machine
from mighty.codegen.assemble import assemble
from mighty.codegen.entries import Form
from mighty.sir import nodes as sir


def compile_native(
    program: sir.Program, *, has_main: bool, release: bool, as_text: bool = False
) -> bytes:
    """An object file, or with `as_text` the LLVM that it is made from."""
    target = machine.baseline_machine(release=release)
    text = assemble(program, Form.OBJECT, has_main=has_main)
    module = machine.optimised(text, target, level=3 if release else 1)
    return str(module).encode() if as_text else bytes(target.emit_object(module))
