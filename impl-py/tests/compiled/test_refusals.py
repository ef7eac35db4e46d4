"""Each row of the table is refused by name, and nothing else words a refusal."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from mighty import driver
from mighty.codegen import conventions, products, support
from mighty.diagnostics.report import RefusedError
from mighty.sir import variadic

ROOT = Path(__file__).parents[3]
COUNTER = """
protocol Count { Next() -> I32 }
agent Counter: Count { on Next() -> 1 }
"""
FOR_THE_INTERPRETER = {
    "supervisors": COUNTER
    + "supervisor Top(strategy: one_for_one) { child c = spawn Counter() }\n"
    + "fn main() { let top = spawn Top() }",
    "deadlines": COUNTER + "fn main() { let c = spawn Counter(); log(c?Next() @1s) }",
    "budgets and sandboxes": "fn main() { budget { wall 1s } run { log(1) } }",
    "`detach`": "fn main() { detach log(1) }",
    "the network": "fn main(net: Net) {}",
    "sleeping among agents": COUNTER + "fn main() { spawn Counter(); std.time.sleep(1ms) }",
    "standard input among agents": COUNTER
    + "fn main() { spawn Counter(); log(std.io.read_line()) }",
    "more than 48 MiB of locals in one function": "fn main() {\n"
    + "let mut a: [U128; 1_000_000] = [0; 1_000_000]; a[1] = 1; log(a[1])\n" * 4
    + "}",
}
SEVENTEEN = ", ".join(f"p{n}: I32" for n in range(17))
# For each row: what is built, from what, and what the refusal names.
FOR_A_BUILD = {
    "files, standard input or the clock outside Linux": ("object", "fn main(fs: Fs) {}", "Linux"),
    "structs by value on other processors": (
        "object",
        "struct P { x: I32 }\nexport c fn f(p: P) {}",
        "the struct `P`",
    ),
    "variadic C functions on Apple's AArch64": (
        "object",
        'extern c { fn printf(form: *U8, n: I32) -> I32 }\nfn main() { printf("%d", 1); log(1) }',
        "`printf`",
    ),
    "calls by another ABI": (
        "module",
        "extern c { fn abs(n: I32) -> I32 }\nfn main() { log(abs(-1)) }",
        "`extern c`",
    ),
    "exports by another ABI": ("object", "export js fn f() {}", "`export js`"),
    "types that C has no form of": ("object", "export c fn f(n: I128) {}", "`I128`"),
    "types that a wasm export has no form of": ("module", "export fn f(v: Vec[I32]) {}", "Vec"),
    "two exports with one name": (
        "component",
        "export fn one_name() {}\nexport fn oneName() {}",
        "`one-name`",
    ),
    "an export with a name that is taken": ("module", "export fn memory() {}", "`memory`"),
    "an export whose name WIT cannot spell": (
        "component",
        "export fn größe() {}",
        "`größe`",
    ),
    "an export with too many parameters": ("component", f"export fn f({SEVENTEEN}) {{}}", "16"),
    "preview 1 calls in a component": (
        "component",
        "extern wasi { fn sched_yield() -> I32 }\nfn main() { log(sched_yield()) }",
        "`sched_yield`",
    ),
    "operations that no engine has": (
        "module",
        COUNTER + "fn main() { let mut all: Vec[Counter] = [spawn Counter()]; all.sort() }",
        "ordering `Counter`",
    ),
}
OPTIONS = "step budgets, seeds and traces"
BUILDS = {
    "object": lambda source: products.native_object(source, release=False, as_text=False),
    "module": lambda source: products.module(source, as_text=False),
    "component": lambda source: products.component(source, [], None, as_text=False),
}


def test_every_row_has_a_test_and_a_place_in_the_manual():
    names = [row.name for row in support.TABLE]
    assert [*FOR_THE_INTERPRETER, OPTIONS, *FOR_A_BUILD] == names
    manual = (ROOT / "docs/compiled.md").read_text()
    rows = manual.partition("|---|---|\n")[2].partition("\n\n")[0].splitlines()
    assert [row.split("|")[1].strip() for row in rows] == names


def test_the_back_end_makes_refusals_nowhere_else():
    package = ROOT / "impl-py/mighty"
    files = [*package.glob("codegen/*.py"), *package.glob("sir/*.py")]
    making = {each.name for each in files if "UNSUPPORTED_BY_BACKEND" in each.read_text()}
    assert making == {"support.py", "instances.py"}  # the second for the interpreter


@pytest.mark.parametrize("name", FOR_THE_INTERPRETER)
def test_what_the_interpreter_has_is_left_to_it(mighty, name):
    files = {"main.mty": FOR_THE_INTERPRETER[name]}
    for backend in ("jit", "wasm"):
        done = mighty("run", "--backend", backend, "main.mty", files=files)
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr.startswith("[MT8007]")
        assert done.stderr.splitlines()[0].endswith(f"does not support {name}")
    assert mighty("run", "main.mty").returncode == 0


@pytest.mark.parametrize("option", ["--step-budget", "--seed", "--record"])
def test_the_interpreters_options_are_left_to_it(mighty, option):
    files = {"main.mty": "fn main() { log(1) }"}
    done = mighty("run", "--backend=jit", option, "50", "main.mty", files=files)
    assert done.stderr == f"[MT8007] Error: the `jit` back end does not support {option}\n"
    assert mighty("run", option, "50", "main.mty").stdout == "1\n"


@pytest.mark.parametrize("name", FOR_A_BUILD)
def test_a_build_is_refused_by_its_row(tmp_path, monkeypatch, name):
    product, text, named = FOR_A_BUILD[name]
    (tmp_path / "a.mty").write_text(text)
    checked = driver.check(tmp_path / "a.mty")
    assert checked.report.failed == (name == "operations that no engine has")
    with monkeypatch.context() as elsewhere, pytest.raises(RefusedError) as refused:
        elsewhere.setattr(conventions, "NATIVE", conventions.convention_of("riscv64", "freebsd"))
        elsewhere.setattr(support, "sys", SimpleNamespace(platform="freebsd"))
        elsewhere.setattr(variadic, "NEEDS_OWN_CONVENTION", True)
        BUILDS[product](products.Source(checked.package, driver.find_main(checked)))
    [row] = [each for each in support.TABLE if each.name == name]
    told = refused.value.diagnostic
    assert (str(told.code), told.help) == ("MT8007", row.help)
    assert named in told.message
    assert all(part in told.message for part in (row.wording or name).split("{}"))
