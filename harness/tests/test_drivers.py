import shutil

import pytest

from mighty_harness.categories import CATEGORIES
from mighty_harness.drivers import DRIVERS

ABILITIES = "jit wasm format trace build_object build_component".split()
MAIN = "fn main() {}\n"
COMPONENT = """(component
  (import "wasi:cli/stdout@0.2.3" (instance))
  (core module $m (func (export "f")))
  (core instance $i (instantiate $m))
  (func $f (canon lift (core func $i "f")))
  (instance $api (export "run" (func $f)))
  (export "mty:main/run@0.1.0" (instance $api)))"""


@pytest.fixture
def able(kit):
    lines = [f"commands.{name} = '{{command}} {name} {{file}}'" for name in ABILITIES]
    return "--adapter", kit.adapter("\n".join(lines))


def test_the_registry_names_the_four_drivers():
    assert {category.driver for category in CATEGORIES.values()} == set(DRIVERS)


def test_codegen_holds_every_engine_that_is_claimed(kit, able):
    source = f"// run: echo 1\n// jit: echo 1\n// wasm: echo 2\n{MAIN}"
    kit.add("codegen/01_differs", source, None, **{"expected.txt": "1"})
    kit.add("codegen/02_no_main", "// run: exit 2\n", None, **{"expected.txt": ""})
    assert kit.run() == {"codegen/differs": "passed", "codegen/no_main": "passed"}
    assert kit.run(*able)["codegen/differs"] == "failed"
    assert kit.cases["codegen/differs"]["message"].startswith("on wasm")


@pytest.mark.parametrize(
    ("text", "outcome", "started"),
    [
        ("// reads no fs\nfn f() !{fs | E} {}", "passed", {"wasm", "run", "jit"}),
        ("// wasm: echo other", "failed", {"wasm", "run", "jit"}),
        ("// wasm: echo 'trap MT5015: a' >&2; exit 1", "unsupported", {"wasm"}),
        ("// wasm: kill $$", "failed", {"wasm"}),
        ("fn f() { std.fs.write(p, s) }", "unsupported", set()),
        ("use std.{time, process}", "unsupported", set()),
        ("fn f(n: Net) {}", "unsupported", set()),
        ("extern c { fn unlink(p: Str) }", "unsupported", set()),
        ("// @compile-error MT4099", "failed", set()),
    ],
)
def test_an_example_is_started_only_if_it_has_no_way_out(kit, able, text, outcome, started):
    kit.add("parser/01_good")
    log = kit.scratch / "started"
    log.touch()
    spies = "".join(f"// {name}: echo {name} >> {log}\n" for name in ("run", "jit", "wasm"))
    (kit.root / "examples").mkdir()
    (kit.root / "examples/01_one.mty").write_text(f"{spies}{text}\n{MAIN}")
    assert kit.run(*able)["examples/one"] == outcome
    assert set(log.read_text().split()) == started


def test_an_assertion_that_cannot_be_tried_is_no_pass(kit):
    for category in ("formatter_idempotence", "native_abi", "wasm_component"):
        kit.add(f"{category}/01_one")
    kit.add("runtime/01_one", "", "run", trace="Spawn")
    assert set(kit.run().values()) == {"unsupported"}


def test_formatting(kit, able):
    squeeze, grow = "// format: tr -s b\n", "// format: cat; echo a\n"
    for name, source, canonical in (
        ("settles", squeeze + "bb\n", squeeze + "b\r\n"),
        ("differs", squeeze + "bb\n", squeeze + "b \n"),
        ("grows", grow, grow + "a\n"),
    ):
        kit.add(f"formatter_idempotence/{name}", source, **{"canonical.mty": canonical})
    kit.add("formatter_idempotence/own", squeeze + "bb\n")
    outcomes = kit.run(*able)
    assert [name for name in outcomes if outcomes[name] != "failed"] == [
        "formatter_idempotence/settles"
    ]
    assert "formatting again" in kit.cases["formatter_idempotence/grows"]["message"]


def test_traces_are_compared_in_run_cases(kit, able):
    events = ("Spawn", "MessageSent", "Exit")
    source = "".join(f"""// trace: echo '{{"event": {{"{e}": {{}}}}}}'\n""" for e in events)
    kit.add("deterministic_replay/same", source, "run", trace="# two\nspawn\nMessageSent { a }")
    kit.add("deterministic_replay/swapped", source, "run", trace="MessageSent\nSpawn")
    kit.add("deterministic_replay/checked", source, trace="ClockRead")
    assert list(kit.run(*able).values()) == ["passed", "passed", "failed"]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_objects_are_linked_and_run(kit, able):
    source = "// build_object: mkdir target; cc -c lib.c -o target/input.o\nexport c fn two()\n"
    files = {"lib.c": "int two(void) { return 2; }"}
    caller = {"harness.c": "int two(void); int main(void) { return two(); }", **files}
    kit.add("native_abi/a", source, harness_exit="2", **caller)
    kit.add("native_abi/b", source, harness_exit="3", **caller)
    kit.add("native_abi/c", source, **files)
    kit.add("native_abi/d", source + "export c fn three()\n", **files)
    kit.add("native_abi/e", source, harness_exit="2", **files)
    kit.add("native_abi/f", "")
    outcomes = list(kit.run(*able).values())
    assert outcomes == ["passed", "failed", "passed", "failed", "malformed", "failed"]


def test_components_are_read(kit, able):
    source = "// build_component: mkdir target; cp built target/input.wasm\n"
    listed = '# a\nimports:\n  - "wasi:cli/stdout@0.2.3" # b\nexports: ["mty:main/run#run"]\n'
    for name, built, shape in (
        ("a", COMPONENT, listed),
        ("b", COMPONENT, listed.replace("0.2.3", "0.2.4")),
        ("c", COMPONENT, listed.replace("#run", "#walk")),
        ("d", "(module)", ""),
        ("e", COMPONENT, "import: []"),
    ):
        (kit.add(f"wasm_component/{name}", source, component=shape) / "built").write_text(built)
    assert list(kit.run(*able).values()) == ["passed", "failed", "failed", "failed", "malformed"]


TRAP = "printf 'trap MT5001: a\\n  at input.mty:{}\\n{}' >&2; exit 1"


@pytest.mark.parametrize(
    ("wasm", "outcome"),
    [
        (TRAP.format("1:1", ""), "passed"),
        (TRAP.format("2:1", ""), "failed"),
        ("echo more; " + TRAP.format("1:1", ""), "failed"),
    ],
)
def test_a_sweep_holds_each_engine_to_the_interpreter(kit, able, wasm, outcome):
    run, jit = TRAP.format("1:1", "  in main at 1:1"), TRAP.format("1:1", "")
    source = f"// run: {run}\n// jit: {jit}\n// wasm: {wasm}\n{MAIN}"
    kit.add("runtime_traps/01_one", source, "run", diagnostics="MT5001")
    assert kit.run(*able, "--engine=all") == {"runtime_traps/one": outcome}


@pytest.mark.parametrize(
    ("trusted", "steps"), [("examples", {"run", "jit", "wasm"}), ("tests", {"build_object"})]
)
def test_a_sweep_only_builds_an_example_that_is_not_trusted(kit, able, trusted, steps):
    kit.add("parser/01_good")
    log = kit.scratch / "steps"
    names = ("run", "jit", "wasm", "build_object")
    spies = "".join(f"// {name}: echo {name} >> {log}\n" for name in names)
    (kit.root / "examples").mkdir()
    (kit.root / "examples/01_one.mty").write_text(f"{spies}fn f(fs: Fs) {{}}\n{MAIN}")
    kit.run(*able, "--engine=all", "--trust-examples", kit.root / trusted)
    assert set(log.read_text().split()) == steps
