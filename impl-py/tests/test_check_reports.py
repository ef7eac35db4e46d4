"""What a report points at, and whether the fix that it offers repairs the program."""

import re

import pytest

from mighty import driver
from mighty.diagnostics import as_json


def check(tmp_path, source):
    (tmp_path / "a.mty").write_bytes(source.encode())
    return driver.check(tmp_path / "a.mty").report


def patched(source, diff):
    start, count = map(int, re.search(r"@@ -(\d+),(\d+) ", diff).groups())
    lines = source.replace("\r\n", "\n").splitlines()
    hunk = diff.splitlines()[3:]
    assert [each[1:] for each in hunk if each[0] in " -"] == lines[start - 1 :][:count]
    lines[start - 1 : start - 1 + count] = [each[1:] for each in hunk if each[0] in " +"]
    return "\n".join(lines)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("kind", "source"),
    [
        ("rename_to_match_decl", 'fn f(total: I32) { log("é", totl) }'),
        ("rename_to_match_decl", 'fn f(total: I32) { log(format!("totl {totl}")) }'),
        ("rename_to_match_decl", "struct S { size: I32 }\nfn f(sise: S) -> I32 { sise.sise }"),
        ("add_mutability", "fn f() {\n let n = 1\n n = 2\n}\n"),
        ("add_mutability", "fn f(v: Vec[I32]) { v.push(1) }"),
        ("add_clone", "fn g(s: String) {}\nfn f(s: String) {\n g(s)\n g(s)\n}"),
        ("take_reference", "fn g(n: &I32) {}\nfn f(n: I32) { g(n) }"),
        ("type_conversion", "fn f(a: I32) -> I64 { a + a }"),
        ("wrap_in_some", "fn f() -> Option[I32] { 1 }"),
        ("unpack_question", "fn f(r: I32!Str) -> I32!Str { let n: I32 = r\n Ok(n) }"),
        ("add_match_arm", "fn f(o: Option[I32]) -> I32 {\n match o {\n  None => 0\n }\n}"),
        ("add_effect", "pub fn f() { std.time.sleep(1ms) }"),
        ("add_effect", "pub fn f() effect fs { std.time.sleep(1ms) }"),
        ("balance_delimiters", "fn f() {\n log(1, 2\n let n = 1\n}"),
        ("balance_delimiters", "fn f() { let a = [1, 2) }"),
    ],
)
def test_a_fix_repairs_the_program(tmp_path, kind, source, line_end):
    source = ("// padding\n" * 5 + source).replace("\n", line_end)
    report = check(tmp_path, source)
    [diagnostic] = report.diagnostics
    fix = as_json.envelope(diagnostic, report.sources, with_source=False)["fix"]
    [alternative] = fix["alternatives"]
    assert (fix["kind"], fix["confidence"]) == (kind, alternative["confidence"])
    assert alternative.keys() == {"label", "diff", "rationale", "confidence"}
    assert check(tmp_path, patched(source, alternative["diff"])).diagnostics == []


@pytest.mark.parametrize(
    ("template", "shown"), [("a\\n {nope} b", "{nope}"), ("{:q} {{", "{:q}"), ("{{ a } b", "}")]
)
def test_a_fault_in_a_template_is_one_report_on_its_own_piece(tmp_path, template, shown):
    report = check(tmp_path, f'fn f() -> Str {{ format!("{template}") }}')
    assert [report.sources.text(each.span) for each in report.diagnostics] == [shown]


def test_a_missing_brace_is_traced_to_its_opening_by_indentation(tmp_path):
    report = check(tmp_path, "fn f() {\n  if true {\n    log(1)\n  log(2)\n}\n\nfn g() {}\n")
    [(span, label)] = report.diagnostics[0].labels
    assert report.sources.position(span).endswith(":2:11")
    assert label == "this `{` is never closed"


def test_each_unclosed_bracket_is_reported(tmp_path):
    report = check(tmp_path, 'fn f() {\nfoo(1, 2\nfor n in [1] {}\nlet y = [1, 2\nlet z = "abc\n}')
    assert [each.message for each in report.diagnostics] == [
        "expected `)`, found the end of the line",
        "expected `]`, found the end of the line",
        'this string is never closed with `"`',
    ]


@pytest.mark.parametrize(
    ("methods", "count"),
    [("fn size(&self) {}", 0), ("fn size(&self) {}\npub fn other(&self) {}", 1)],
)
def test_an_impl_that_marks_a_method_keeps_the_others_from_other_files(tmp_path, methods, count):
    (tmp_path / "b.mty").write_text(f"pub struct Bag\nimpl Bag {{ {methods} }}")
    assert len(check(tmp_path, "mod b\nfn f(bag: b.Bag) { bag.size() }").diagnostics) == count


@pytest.mark.parametrize(
    ("source", "help"),
    [
        ("fn f(a: I32, b: I64) -> I64 { a + b }", "by a cast"),
        ("struct P { size: I32 }\nfn f() -> P { P { sise: 1 } }", "did you mean `size`?"),
        ("fn g(s: String) {}\nfn f(s: String) { g(s); log(s); log(s) }", ".clone()"),
        ("fn f(n: I32) -> I32 { n; }", "unless a `;` follows"),
        ("fn f(c: Bool) -> I32 { if c { 1 } }", "only with an `else`"),
        (
            "trait T { fn a(&self) }\nimpl T for I32 { fn a(&self) {} }\nfn f[X](x: X) { x.a() }",
            "`X: T`",
        ),
        ("agent A { on Go() {} }\nfn f(a: A) { a.Go() }", "`!Go(...)`"),
        ("fn f() { let g = |x| x }", "`fn(x) { ... }`"),
        ("fn f(s: str) {}", "`Str`"),
        ("fn f() -> Bool { True }", "`true`"),
        ("struct Meters(F64)", "names its fields"),
        ("fn f() { let Some(x) = Some(1) else { return } }", "`if let`"),
        ("fn f(v: Vec<I32>) {}", "square brackets"),
        ('fn f() { println!("a") }', "`log(...)`"),
    ],
)
def test_one_mistake_gets_one_report_with_a_help(tmp_path, source, help):
    [diagnostic] = check(tmp_path, source).diagnostics
    assert help in diagnostic.help


@pytest.mark.parametrize(
    "body",
    [
        "std.time.sleep(5min)",
        "let x: F64 = 1__0.5",
        "let x: F64 = -0b2",
        "let x: F64 = 1.5u8",
        "let x: [U8; 1__0] = [0; 1]",
        "match 1 { 1__0 => {}, _ => {} }",
    ],
)
def test_a_malformed_number_is_one_mistake(tmp_path, body):
    [diagnostic] = check(tmp_path, f"fn main() {{ {body} }}").diagnostics
    assert "expected" not in diagnostic.message


@pytest.mark.parametrize("stray", ["$", ")", "\0", "=>"])
@pytest.mark.parametrize(
    "source",
    ["fn f() { log(1) }?\nfn g() {}", "fn f() {\n  if true { log(1) }?\n  log(2)\n}\nfn g() {}"],
)
def test_a_stray_token_after_a_block_is_one_mistake(tmp_path, source, stray):
    [diagnostic] = check(tmp_path, source.replace("?", stray)).diagnostics
    assert "never closed" not in str(diagnostic.labels)
