import re

import pytest

ENGINES = ["interp", "jit", "wasm"]
HELLO = {"main.mty": 'fn main() { log("hello") }'}
SUPERVISED = {
    "main.mty": """
agent Clerk { on Sum(a: I32, b: I32) -> a + b }
supervisor Office { child clerk = spawn Clerk() }
fn main() {
  log("started")
  let office = spawn Office()
  log(office.clerk?Sum(2, 3))
}
"""
}


def test_check_reports_each_path(mighty):
    files = {"good.mty": "fn main() {}", "bad.mty": "fn main() {\n  let n: I32 = true\n}"}
    checked = mighty("check", "bad.mty", "good.mty", "absent.mty", files=files)
    assert (checked.returncode, checked.stdout) == (1, "ok: good.mty\n")
    assert "[MT2001]" in checked.stderr
    assert "bad.mty:2:16" in checked.stderr
    assert "failed to read absent.mty" in checked.stderr


def test_check_imports_no_engine(mighty):
    mighty("check", "main.mty", files=HELLO)
    imports = mighty("check", "main.mty", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "mighty.driver" in imported
    assert not imported & {"trio", "llvmlite", "wasmtime"}


@pytest.mark.parametrize("backend", ENGINES)
def test_arguments_reach_the_program(mighty, backend):
    files = {"main.mty": "fn main() -> I32 {\n  log(std.env.args())\n  7\n}"}
    ran = mighty("run", "main.mty", "--backend", backend, "--", "é", "--help", "", files=files)
    assert (ran.returncode, ran.stdout) == (7, "[é, --help, ]\n")


@pytest.mark.parametrize("backend", ENGINES)
def test_a_trap_in_the_library_is_shown_at_the_call(mighty, backend):
    source = (
        'fn main() {\n  print("so far")\n  let none: Option[I32] = None\n  log(none.unwrap())\n}'
    )
    ran = mighty("run", "main.mty", "--backend", backend, files={"main.mty": source})
    assert (ran.returncode, ran.stdout) == (1, "so far")
    assert ran.stderr.startswith("trap MT5001: ")
    assert "main.mty:4:7" in ran.stderr.splitlines()[1]


@pytest.mark.parametrize("flags", [[], ["--legacy-interp"]])
def test_the_interpreter_takes_what_only_it_can_run(mighty, flags):
    assert mighty("run", "main.mty", *flags, files=SUPERVISED).stdout == "started\n5\n"


@pytest.mark.parametrize("backend", ["jit", "wasm"])
def test_a_forced_back_end_never_falls_back(mighty, backend):
    ran = mighty("run", "main.mty", "--backend", backend, files=SUPERVISED)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert "MT8007" in ran.stderr
    assert f"the `{backend}` back end does not support" in ran.stderr
    counted = mighty("run", "main.mty", "--backend", backend, "--step-budget", "9", files=HELLO)
    assert (counted.returncode, counted.stdout) == (2, "")


def test_a_step_budget_ends_an_endless_loop(mighty):
    ran = mighty(
        "run", "main.mty", "--step-budget", "500", files={"main.mty": "fn main() { loop {} }"}
    )
    assert ran.returncode == 3
    assert ran.stderr.startswith("trap MT5009: ")


def test_a_program_needs_a_main(mighty):
    ran = mighty("run", "main.mty", files={"main.mty": "fn helper() {}"})
    assert ran.returncode == 2
    assert "main" in ran.stderr


@pytest.mark.parametrize("backend", ENGINES)
def test_names_and_text_stay_text_in_generated_code(mighty, backend):
    source = r'fn def(lambda: Str) { log(lambda) } fn main() { def("{0}\"\\ (#1\n%s é\0") }'
    name = 'odd "name".mty'
    ran = mighty("run", name, "--backend", backend, files={name: source})
    assert ran.stdout == '{0}"\\ (#1\n%s é\0\n'


def test_a_damaged_cache_is_a_miss(mighty, tmp_path):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert mighty("check", "main.mty", files=HELLO, env=cache).returncode == 0
    entries = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-9])
    assert mighty("check", "main.mty", env=cache).stdout == "ok: main.mty\n"


def test_a_bracket_left_open_hides_no_later_mistake(mighty):
    source = "fn main() {\n  let a = f(1, 2\n  let b = [1\n  let = 3\n  log(1 1)\n}"
    checked = mighty("check", "main.mty", files={"main.mty": source})
    assert re.findall(r"Error:.*\n.*main\.mty:(\d+):", checked.stderr) == ["2", "3", "4", "5"]
