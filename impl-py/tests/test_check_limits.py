"""Types that double are refused at once, and the work of a check follows a function's size."""

import itertools
import sys

import pytest

from mighty import driver
from mighty.diagnostics.codes import Code


def lines(template, count=40):
    return "".join(template.format(n=n, next=n + 1) + "\n" for n in range(count))


def codes(tmp_path, source):
    (tmp_path / "a.mty").write_text(source)
    return [each.code for each in driver.check(tmp_path / "a.mty").report.diagnostics]


DOUBLING = {
    "tuples": "fn f() { let a0 = 1\n" + lines("let a{next} = (a{n}, a{n})") + "log(a40) }",
    "results": "fn two[T: Copy](x: T) -> (T, T) { (x, x) }\nfn f() { let a0 = 1\n"
    + lines("let a{next} = two(a{n})")
    + "}",
    "afterwards": "fn f() {\n"
    + lines("let mut a{n} = None", 41)
    + lines("a{n} = Some((a{next}, a{next}))")
    + "}",
    "constants": "const A0 = 1\n" + lines("const A{next} = (A{n}, A{n})"),
    "aliases": "type A0 = I32\n" + lines("type A{next} = (A{n}, A{n})"),
    "generic aliases": "type A0[T] = (T, T)\n" + lines("type A{next}[T] = A{n}[A{n}[T]]"),
    "structs": "struct S0 { a: I32 }\n" + lines("struct S{next} {{ a: S{n}, b: S{n} }}"),
}
ENDLESS = {
    "generic structs": "struct S0[T] { a: T }\n"
    + lines("struct S{next}[T] {{ a: S{n}[S{n}[T]] }}"),
    "larger calls": "fn main() { f0(1) }\nfn f40[T](x: T) {}\n"
    + lines("fn f{n}[T: Copy](x: T) {{ f{next}((x, x)) }}"),
    "more calls": "fn main() { f0(1) }\nfn f40[T](x: T) {}\n"
    + lines("fn f{n}[T: Copy](x: T) {{ f{next}((x, 1)); f{next}((x, true)) }}"),
}


@pytest.mark.parametrize("name", DOUBLING)
def test_a_type_that_doubles_gets_one_report(tmp_path, name):
    assert codes(tmp_path, DOUBLING[name]) == [Code.DEPTH_LIMIT_EXCEEDED]


@pytest.mark.parametrize("name", ENDLESS)
def test_generic_code_that_doubles_gets_one_report(tmp_path, name):
    assert codes(tmp_path, ENDLESS[name]) == [Code.MONOMORPHISATION_FAILED]


def test_a_macro_that_doubles_gets_one_report(tmp_path):
    source = f"macro d(a) => {{ a + a }}\nfn f() -> I32 {{ {'d!(' * 28}1{')' * 28} }}"
    assert codes(tmp_path, source) == [Code.RECURSIVE_MACRO_TOO_DEEP]


# The text of a function, as parts of which those with `{n}` are repeated.
SHAPES = {
    "breaks": ["fn f(c: I32) { loop {", 'let s{n} = String("a"); if c == {n} {{ break }}', "} }"],
    "returns": [
        "struct D { r: &I32 }\nimpl Drop for D { fn drop(&mut self) {} }\nfn f(c: I32) {",
        "let d{n} = D {{ r: &c }}; if c == {n} {{ return }}",
        "}",
    ],
    "references": ["fn f() {", "let x{n} = 1; let r{n} = &x{n}", "log(r{n})", "}"],
    "fields": [
        "struct S {",
        "f{n}: I32",
        "}\nfn f(s: &mut S) {",
        "let r{n} = &mut s.f{n}",
        "*r{n} = 1",
        "}",
    ],
    "stores": ["fn f() {", "let x{n} = 1", "let mut v = Vec.new()", "v.push(&x{n})", "log(v) }"],
    "moves": ["fn f(c: I32) {", 'let s{n} = String("a"); if c == {n} {{ let t = s{n} }}', "}"],
    "assignments": ["fn f(c: I32) { let mut s: I32; s = 0", "if c == {n} {{ s = s + 1 }}", "}"],
    "closures": ["fn f() { let f0 = fn() { 1 }", "let f{next} = fn() {{ f{n}() }}", "}"],
    "arms": [
        "fn f(o: Option[String]) { match o {",
        "Some(s) if s.len() == {n} => log(s)",
        "_ => {} } }",
    ],
    "impls": ["struct S", "impl S {{ fn m{n}(&self) {{}} }}"],
    "passed on": ["fn f0(g: fn()) {}", "fn f{next}(g: fn()) {{ f{n}(g) }}"],
    "untyped": ["fn f0(x) {}", "fn f{next}(x) {{ f{n}(x) }}", "fn main() { f50(1) }"],
    "structs": ["struct S0 { a: String }", "struct S{next} {{ a: S{n} }}\nfn f{n}(s: S{n}) {{}}"],
}


@pytest.mark.parametrize("name", SHAPES)
def test_four_times_the_code_takes_under_five_times_the_calls(tmp_path, name):
    def calls(count):
        parts = [lines(each, count) if "{n}" in each else each for each in SHAPES[name]]
        counter = itertools.count()
        sys.setprofile(lambda *_: next(counter))
        try:
            assert codes(tmp_path, "\n".join(parts)) == []
        finally:
            sys.setprofile(None)
        return next(counter)

    calls(50)
    assert calls(200) < 5 * calls(50)
