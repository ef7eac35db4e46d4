"""Structs cross to C on AArch64 as its procedure call standard lays down."""

import pytest

from mighty import driver
from mighty.codegen import conventions, products
from mighty.codegen.assemble import assemble
from mighty.codegen.entries import Form

LINUX, APPLE = ("aarch64", "linux"), ("arm64", "darwin")


@pytest.mark.parametrize(
    ("platform", "ty", "result", "parameters"),
    [
        (LINUX, "(U8, U16)", "{i64}", "i64"),
        (LINUX, "(F32, F64)", "{[2 x i64]}", "[2 x i64]"),
        (LINUX, "(F32, (F32, F32))", "{[3 x float]}", "[3 x float] alignstack(8)"),
        (APPLE, "(F32, (F32, F32))", "{[3 x float]}", "[3 x float]"),
        (APPLE, "(F64, [F64; 3])", "{[4 x double]}", "[4 x double]"),
        (LINUX, "(F32, [F32; 4])", "void", "ptr sret([20 x i8]) align 4, ptr"),
        (LINUX, "I8", "i8", "i8"),
        (APPLE, "I8", "signext i8", "i8 signext"),
    ],
)
def test_how_a_value_goes_and_comes_back(tmp_path, monkeypatch, platform, ty, result, parameters):
    source = (
        f"extern c {{ fn echo(x: {ty}) -> {ty} }}\nexport c fn f(x: {ty}) -> {ty} {{ echo(x) }}"
    )
    (tmp_path / "a.mty").write_text(source)
    monkeypatch.setattr(conventions, "NATIVE", conventions.convention_of(*platform))
    program = products.native_program(
        products.Source(driver.check(tmp_path / "a.mty").package, None)
    )
    text = assemble(program, Form.OBJECT, has_main=False)
    assert f'declare {result} @"echo"({parameters})' in text
