import json
import subprocess
import sys

import pytest

import mighty as api

PACKAGE = {
    "mighty.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2026"\n',
    "src/main.mty": "pub fn sum(a: I32, b: I32) -> I32 { a + b }\n",
    "tests/sum.test.mty": """\
fn test_adds() { assert_eq!(sum(1, 2), 3) }
fn test_wrong() {
  log("about to fail")
  assert_eq!(sum(2, 2), 5)
}
fn test_returns_an_error() -> Unit!Str { Err("gave up") }
fn helper() { panic("no test") }
""",
}


def test_reports_each_failure_with_its_position_and_values(mighty):
    ran = mighty("test", files=PACKAGE)
    lines = ran.stdout.splitlines()
    assert ran.returncode == 1
    assert lines[:2] == ["test sum::test_adds ... ok", "test sum::test_wrong ... FAILED"]
    assert "MT5001" in lines[2]
    assert "4 against 5" in lines[2]
    assert lines[3] == "  at: tests/sum.test.mty:4:3"
    assert "    about to fail" in lines
    assert "gave up" in ran.stdout
    assert lines[-1] == "test result: 1 passed; 2 failed; 3 total"


@pytest.mark.parametrize(
    ("first", "second", "passes"),
    [
        (
            "fn own() -> I32 { 1 }",
            "fn own() -> I32 { 2 }\nfn test_b() { assert!(own() == 2) }",
            True,
        ),
        ("fn own() {}", "fn test_b() { own() }", False),
        ("impl Cart { fn own(&self) {} }", "fn test_b() { Cart {}.own() }", False),
        ("enum Kind { Own }", "fn test_b() { let _ = Own }", False),
    ],
)
def test_files_of_tests_do_not_see_each_other(mighty, first, second, passes):
    files = {
        "mighty.toml": PACKAGE["mighty.toml"],
        "src/main.mty": "pub struct Cart {}",
        "tests/a.mty": f"{first}\nfn test_a() {{}}",
        "tests/b.mty": second,
    }
    lines = mighty("test", files=files).stdout.splitlines()
    wanted = "test b::test_b ... ok" if passes else "test b::<typecheck> ... FAILED"
    assert lines[:2] == ["test a::test_a ... ok", wanted]
    assert mighty("check", ".").returncode == int(not passes)


def test_filter_and_json(mighty):
    nested = {f"app/{name}": content for name, content in PACKAGE.items()}
    ran = mighty("test", "adds", "--manifest-dir", "app", "--format", "json", files=nested)
    first, summary = map(json.loads, ran.stdout.splitlines())
    assert (ran.returncode, first["name"], first["passed"]) == (0, "sum::test_adds", True)
    assert summary == {"type": "summary", "mode": "unit", "passed": 1, "failed": 0, "total": 1}
    assert mighty("test", "misspelt", "--manifest-dir", "app").returncode == 1


@pytest.mark.parametrize(
    ("source", "failure"),
    [
        ("fn test_a( {", "a::<parse> ... FAILED"),
        ("fn test_a() { nowhere() }", "a::<typecheck> ... FAILED"),
        ("mod inner { fn test_a() { assert!(false) } }", "a::inner::test_a ... FAILED"),
        ("fn test_a() -> Bool { false }", "returns nothing"),
        ("fn test_a() { loop {} }", "still running after 1 s"),
        ('fn test_a() { let _ = fetch("x") }', "`fetch`"),
    ],
)
def test_what_cannot_finish_fails(mighty, source, failure):
    timeout = "1" if "loop" in source else "200"
    ran = mighty("test", "--timeout", timeout, files={"tests/a.mty": source})
    assert ran.returncode == 1
    assert failure in ran.stdout


def test_a_new_package_checks_runs_tests_and_builds(mighty, tmp_path):
    assert mighty("new", "hello").stdout == "created hello/ (template: blank)\n"
    assert mighty("new", "hello").returncode == 1
    assert mighty("new", 'quo"te').returncode == 1

    def inside(*command):
        ran = subprocess.run(
            command, cwd=tmp_path / "hello", capture_output=True, text=True, check=True
        )
        return ran.stdout

    tool = (sys.executable, "-m", "mighty")
    assert inside(*tool, "check").startswith("ok: ")
    assert inside(*tool, "fmt", "--check") == ""
    assert inside(*tool, "run") == "hello, Mighty\n"
    assert "1 passed; 0 failed" in inside(*tool, "test")
    inside(*tool, "build")
    assert inside("target/main") == "hello, Mighty\n"


@pytest.mark.parametrize(
    ("stage", "line"),
    [
        ("--ast", "Binary operator='+'"),
        ("--hir", "Use ty=U8 local=n: U8"),
        ("--sir", "return (n#0 + 1)"),
    ],
)
def test_dump(mighty, stage, line):
    source = "fn next(n: U8) -> U8 { n + 1 }\nfn main() { let call = next\n log(call(1)) }"
    assert line in mighty("dump", stage, "main.mty", files={"main.mty": source}).stdout


def test_dump_needs_a_stage(mighty):
    assert mighty("dump", "main.mty", files={"main.mty": ""}).returncode == 2


def test_api_checks_text_and_files(tmp_path):
    limit = sys.getrecursionlimit()
    result = api.check("fn main() {\n  log(missing)\n}")
    [found] = result.diagnostics
    assert not result.ok
    assert (found.code, found.path, found.line, found.column) == ("MT2021", "<source>", 2, 7)
    assert sys.getrecursionlimit() == limit
    (tmp_path / "fine.mty").write_text("fn main() {}")
    assert api.check(tmp_path / "fine.mty").ok
    with pytest.raises(api.InputError):
        api.check(tmp_path / "absent.mty")


def test_api_runs_a_program():
    ran = api.run("fn main() { log(std.env.args()); log(1 / (2 - 2)) }", ["a", "-b"])
    assert (ran.exit_code, ran.stdout) == (1, "[a, -b]\n")
    assert ran.stderr.startswith("trap MT5003")
    assert "<source>:1:" in ran.stderr
