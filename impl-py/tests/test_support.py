"""Compiled code refuses no part of the library but what its table lists."""

import pytest

from mighty.codegen import support
from mighty.hir.items import Function
from mighty.sir.instances import _INTRINSICS
from mighty.std.loader import load_library


@pytest.mark.parametrize("name", ["jit", "native", "wasm"])
def test_each_bodiless_function_is_supplied_or_listed(name):
    engine, library = support.engine(name), load_library()
    library.add_platforms()
    bodiless = {
        function.name
        for function in library.functions
        if function.extern_abi == "mighty" and function.syntax.body is None
    }
    supplied = {
        function.name
        for module in engine.platform
        for function in library.modules[module].names.values()
        if isinstance(function, Function) and function.syntax.body is not None
    }
    assert "read_file" in bodiless
    assert bodiless - {*supplied, *engine.primitives, *_INTRINSICS, *engine.lacks} == set()
