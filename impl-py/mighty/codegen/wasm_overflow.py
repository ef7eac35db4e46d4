"""Tests for overflow in WebAssembly, which has neither a flag for it nor a 128-bit product.

LLVM's own forms of them are slow there. Ours replace them only after optimisation, which removes
many of the tests while it still knows them by name.
"""

import re

import llvmlite.binding as llvm

from mighty.codegen import machine

# LLVM puts a constant second. No line of a string constant starts like this.
_CALL = re.compile(
    r"^(  %.*call .*)@llvm\.(sadd|ssub|smul|umul)\.with\.overflow\.i(32|64)(\(.*, i\d+ (.*)\).*)$",
    re.MULTILINE,
)

_FUNCTION = """
define internal {{i{bits}, i1}} {name}(i{bits} %a, i{bits} %b) alwaysinline {{{body}
  %half = insertvalue {{i{bits}, i1}} poison, i{bits} %result, 0
  %both = insertvalue {{i{bits}, i1}} %half, i1 %overflows, 1
  ret {{i{bits}, i1}} %both
}}
"""

_SUM = """
  %result = {operation} i{bits} %a, %b
  %first = xor i{bits} %a, %result
  %second = xor i{bits} %b, {opposite}
  %signs = and i{bits} %first, %second
  %overflows = icmp slt i{bits} %signs, 0"""

_PRODUCT_BY_CONSTANT = """
  %result = mul i64 %a, %b
  %below = udiv i64 {least}, %b
  %above = udiv i64 {greatest}, %b
  %shifted = add i64 %a, %below
  %span = add i64 %below, %above
  %overflows = icmp ugt i64 %shifted, %span"""

# Wrapping moves a product by 2**64 or more, which is far more than rounding does.
_PRODUCT = """
start:
  %result = mul i64 %a, %b
  %a.raised = add i64 %a, {raised}
  %b.raised = add i64 %b, {raised}
  %either = or i64 %a.raised, %b.raised
  %is.wide = icmp ugt i64 %either, 4294967295
  br i1 %is.wide, label %wide, label %end
wide:
  %a.real = {sign}itofp i64 %a to double
  %b.real = {sign}itofp i64 %b to double
  %wrapped = {sign}itofp i64 %result to double
  %true = fmul double %a.real, %b.real
  %error = fsub double %true, %wrapped
  %distance = call double @llvm.fabs.f64(double %error)
  %has.wrapped = fcmp ogt double %distance, 0x43E0000000000000
  br label %end
end:
  %overflows = phi i1 [false, %start], [%has.wrapped, %wide]"""

_FACTORS = {
    "smul": {"sign": "s", "least": 2**63, "greatest": 2**63 - 1, "raised": 2**31 - 1},
    "umul": {"sign": "u", "least": 0, "greatest": 2**64 - 1, "raised": 0},
}


def _body(operation: str, bits: str, second: str) -> str | None:
    """None where LLVM's own form is as good."""
    is_constant = second.removeprefix("-").isdecimal()
    if operation in _FACTORS:
        is_bounded = is_constant and int(second) > 1
        form = _PRODUCT_BY_CONSTANT if is_bounded else _PRODUCT
        return form.format(**_FACTORS[operation]) if bits == "64" else None
    opposite = "%result" if operation == "sadd" else "%a"
    return (
        None if is_constant else _SUM.format(operation=operation[1:], bits=bits, opposite=opposite)
    )


def with_own_tests(module: llvm.ModuleRef, target: llvm.TargetMachine) -> llvm.ModuleRef:
    names: dict[tuple[str, str], str] = {}

    def redirected(call: re.Match[str]) -> str:
        before, operation, bits, after, second = call.groups()
        body = _body(operation, bits, second)
        if body is None:
            return call[0]
        return before + names.setdefault((body, bits), f"@overflow.test.{len(names)}") + after

    text = _CALL.sub(redirected, str(module))
    for (body, bits), name in names.items():
        text += _FUNCTION.format(name=name, bits=bits, body=body)
    module = machine.parsed(text)
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_jump_threading_pass()
    machine.run_passes(passes, module, target)
    return module
