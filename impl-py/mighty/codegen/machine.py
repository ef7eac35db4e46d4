"""LLVM itself: targets, verification and optimisation."""

import functools

import llvmlite.binding as llvm

from mighty.codegen.x86_masks import with_masks_hidden

_WASM_FEATURES = "+bulk-memory,+nontrapping-fptoint,+sign-ext,+simd128,-reference-types,-multivalue"


def host_machine() -> llvm.TargetMachine:
    """For the JIT, which may use all that this processor has."""
    features = llvm.get_host_cpu_features().flatten()
    return _native_target().create_target_machine(
        llvm.get_host_cpu_name(), features, opt=2, jit=True
    )


def baseline_machine(*, release: bool) -> llvm.TargetMachine:
    """For executables, which must run on any processor of this family."""
    level = 2 if release else 0
    return _native_target().create_target_machine(opt=level, reloc="pic", codemodel="default")


def wasm_machine() -> llvm.TargetMachine:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("wasm32-unknown-unknown")
    return target.create_target_machine(
        features=_WASM_FEATURES, opt=2, reloc="static", codemodel="default"
    )


@functools.cache
def _native_target() -> llvm.Target:
    if llvm.get_process_triple().startswith("x86_64"):
        # A short loop that straddles two cache lines can take half as long again.
        llvm.set_option("mighty", "-x86-experimental-pref-innermost-loop-alignment=6")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple())


def parsed(text: str) -> llvm.ModuleRef:
    module = llvm.parse_assembly(text)
    module.verify()  # on bad IR, a later step would abort the process
    return module


def run_passes(
    passes: llvm.ModulePassManager, module: llvm.ModuleRef, machine: llvm.TargetMachine
) -> None:
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def optimised(text: str, machine: llvm.TargetMachine, *, level: int = 3) -> llvm.ModuleRef:
    heading = f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n'
    heading += f"@is.optimised = internal constant i1 {int(level > 1)}\n"
    module = parsed(heading + text)
    # First of all, since the pipeline spends time on each function that is still there.
    thinning = llvm.create_new_module_pass_manager()
    thinning.add_sroa_pass()
    thinning.add_always_inliner_pass()
    thinning.add_global_dead_code_eliminate_pass()
    run_passes(thinning, module, machine)
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.slp_vectorization = level > 1
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    mended = machine.triple.startswith("x86_64") and with_masks_hidden(str(module))
    return parsed(mended) if mended else module
