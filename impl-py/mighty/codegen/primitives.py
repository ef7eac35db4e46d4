"""The library functions that compiled code supplies inline, and calls into C."""

import sys

from mighty.codegen import arithmetic, c_abi
from mighty.codegen.layout import SLICE_REFERENCE, register_type
from mighty.codegen.writer import DEPTH_STEP, Writer
from mighty.hir import types
from mighty.sir import boundary
from mighty.sir import nodes as sir

_WRAPPING = {"wrapping_sum": "add", "wrapping_difference": "sub", "wrapping_product": "mul"}
_ROUNDING = {"square_root": "sqrt", "round_down": "floor", "round_up": "ceil"}
STANDARD_OUTPUT = "@__stdoutp" if sys.platform == "darwin" else "@stdout"


def slice_reference(writer: Writer, first: str, length: str) -> str:
    half = writer.emit(f"insertvalue {SLICE_REFERENCE} poison, ptr {first}, 0")
    return writer.emit(f"insertvalue {SLICE_REFERENCE} {half}, i64 {length}, 1")


def primitive(writer: Writer, call: sir.Call, target: sir.Primitive, values: list[str]) -> str:
    name, ty = target.name, (*target.type_arguments, types.UNIT)[0]
    kind = str(register_type(ty))
    if name in _WRAPPING:
        return writer.emit(f"{_WRAPPING[name]} {kind} {values[0]}, {values[1]}")
    if name in _ROUNDING:
        return writer.intrinsic(f"{_ROUNDING[name]}.{str(ty).lower()}", kind, (kind, values[0]))
    match name:
        case "trap":
            return _trap(writer, *values, writer.site(call.site))
        case "list_calls":
            return writer.call("void", "@list.calls", [])
        case boundary.C_ENTRY:
            [address] = call.arguments
            assert isinstance(address, sir.Address)
            return c_abi.callback(writer.module, address.function)
        case "product_overflows":
            return arithmetic.with_overflow(writer, "mul", ty, *values)[1]
        case "ones_in":
            count = writer.intrinsic(f"ctpop.{kind}", kind, (kind, values[0]))
            return arithmetic.resized(writer, count, ty, 32)
        case "zeros_above":
            count = writer.intrinsic(f"ctlz.{kind}", kind, (kind, values[0]), ("i1", "false"))
            return arithmetic.resized(writer, count, ty, 32)
        case "bits_of_f64" | "bits_of_f32":
            source = register_type(call.arguments[0].ty)
            return writer.emit(f"bitcast {source} {values[0]} to {register_type(call.ty)}")
        case "size_of":
            return str(writer.layout(ty).size)
        case "offset":
            return writer.emit(
                f"getelementptr [{writer.layout(ty).size} x i8], ptr {values[0]}, i64 {values[1]}"
            )
        case "move_bytes":
            operands = zip(("ptr", "ptr", "i64", "i1"), (*values, "false"), strict=True)
            return writer.intrinsic("memmove.p0.p0.i64", "void", *operands)
        case "address_of":
            return values[0]
        case "address_of_elements":
            return writer.emit(f"extractvalue {SLICE_REFERENCE} {values[0]}, 0")
        case "slice_at":
            return slice_reference(writer, *values)
        case "may_pool_memory":
            return (
                "false" if writer.module.is_entered_by_c else writer.load(call.ty, "@is.optimised")
            )
        case "is_deep":
            depth = writer.emit("load i32, ptr @call.depth")
            return writer.emit(f"icmp uge i32 {depth}, {DEPTH_STEP}")
        case "static_memory":
            return "@static.memory"
        case "standard_output":
            writer.module.declarations[STANDARD_OUTPUT] = f"{STANDARD_OUTPUT} = external global ptr"
            return writer.emit(f"load ptr, ptr {STANDARD_OUTPUT}")
        case "argument_count" | "argument_list":
            return writer.load(call.ty, f"@{name.replace('_', '.')}")
    assert name == "grow_memory"
    return writer.intrinsic("wasm.memory.grow.i32", "i32", ("i32", "0"), ("i32", values[0]))


def _trap(writer: Writer, *values: str) -> str:
    kinds = ("i32", "i32", "ptr", "i64")
    return writer.call(
        "void", "@raise.trap", [f"{k} {v}" for k, v in zip(kinds, values, strict=True)]
    )


def foreign(
    writer: Writer,
    call: sir.Call,
    target: sir.Foreign,
    values: list[str],
    result_at: str | None = None,
) -> str:
    return c_abi.call_out(writer, call, target, values, result_at)
