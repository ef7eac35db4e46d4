import shutil
import subprocess
from pathlib import Path

import pytest

HELLO = 'fn main() -> I32 {\n  log("hello")\n  7\n}\n'
MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2026"\n'
WASM = ("--target", "wasm32-wasi")
VALGRIND = ("valgrind", "-q", "--leak-check=full", "--error-exitcode=99")
VARIED = """
use std.env

trait Shape { fn area(&self) -> F64 }
struct Square { side: F64 }
impl Shape for Square { fn area(&self) -> F64 { self.side * self.side } }
protocol Tally { Add(word: Str) -> USize }
agent Counter: Tally {
  seen: Vec[Str] = Vec.new()
  on Add(word) {
    seen.push(word)
    seen.len()
  }
}
const GREETING: Str = "é" + "!"

fn main() -> I32 {
  let mut counts: Map[Str, I32] = Map.new()
  let counter = spawn Counter()
  for word in env.args() {
    let mark = fn(text: Str) -> Str { text + word }
    counts[mark(GREETING)] = (counter?Add(word)) as I32
  }
  let shape: dyn Shape = Square { side: 1.5 }
  log(counts, shape.area())
  5
}
"""
NODE_HOST = """
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";
const wasi = new WASI({ version: "preview1", args: process.argv.slice(2) });
const bytes = readFileSync(process.argv[2]);
const { instance } = await WebAssembly.instantiate(bytes, wasi.getImportObject());
process.exitCode = wasi.start(instance);
"""
VARIED_OUTPUT = "{é!a: 1, é!b c: 2} 2.25\n"


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


def start(*command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)


def listing(folder):
    return sorted(each.name for each in folder.iterdir())


def test_an_executable_starts_alone_and_gives_its_exit_code(mighty, tmp_path):
    built = mighty("build", "my app.mty", files={"my app.mty": HELLO})
    assert (built.returncode, built.stdout) == (0, "wrote target/my app\n")
    assert listing(tmp_path / "target") == ["my app", "my app.o"]
    ran = start(tmp_path / "target" / "my app", env={})
    assert (ran.returncode, ran.stdout) == (7, "hello\n")


@pytest.mark.parametrize(
    ("options", "name", "beginning"),
    [
        (WASM, "a.wasm", b"\0asm\x0d\0\x01\0"),
        ((*WASM, "--no-component"), "a.wasm", b"\0asm\x01\0\0\0"),
        (("--emit", "obj"), "a.o", b"\x7fELF"),
        (("--emit", "llvm"), "a.ll", b"; ModuleID"),
    ],
)
def test_only_an_executable_needs_a_linker(mighty, tmp_path, options, name, beginning):
    files, env = {"a.mty": HELLO}, {"MTY_LINKER": "no-such-linker"}
    built = mighty("build", "a.mty", "--out-dir", "x/y", *options, files=files, env=env)
    assert built.returncode == 0, built.stderr
    assert listing(tmp_path / "x/y") == [name]
    assert (tmp_path / "x/y" / name).read_bytes().startswith(beginning)


@pytest.mark.parametrize(
    ("source", "linker", "status", "told"),
    [
        ("fn main() { nothing }", "", 1, "MT2021"),
        (HELLO, "no-such-linker", 2, "MT8008"),
        (HELLO, "false", 2, "failed"),
        (HELLO, "true", 2, "failed"),
        ("extern c { fn absent() }\nfn main() { absent() }", "", 2, "`absent`"),
        ("export js fn click() {}\nfn main() {}", "", 2, "`export js`"),
        ('export c fn malloc() {}\nfn main() { log("a".repeat(2)) }', "", 2, "`malloc`"),
        ("fn helper() {}", "", 2, "no `fn main`"),
    ],
)
def test_a_failed_build_leaves_no_output(mighty, tmp_path, source, linker, status, told):
    files = {"a.mty": source, "target/a": "old", "target/a.o": "old", "target/b": "another"}
    built = mighty("build", "a.mty", files=files, env={"MTY_LINKER": linker})
    assert (built.returncode, built.stdout) == (status, "")
    assert told in built.stderr
    assert listing(tmp_path / "target") == ["b"]


def test_the_source_is_never_overwritten(mighty, tmp_path):
    built = mighty("build", "script", "--out-dir", ".", files={"script": HELLO})
    assert built.returncode == 2
    assert (tmp_path / "script").read_text() == HELLO


@pytest.mark.parametrize(
    "options", [("--target", "wasm32-web"), ("--no-component",), (*WASM, "--emit", "obj")]
)
def test_options_that_cannot_be_met_are_refused(mighty, options):
    built = mighty("build", "a.mty", *options, files={"a.mty": HELLO})
    assert built.returncode == 2
    assert built.stderr.startswith("build error: ")


def test_a_package_needs_no_path(mighty, tmp_path):
    assert mighty("build").returncode == 1
    files = {"mighty.toml": MANIFEST, "src/lib.mty": "export c fn one() -> I32 { 1 }"}
    assert mighty("build", files=files).stdout == "wrote object target/lib.o\n"
    assert mighty("build", files={"src/main.mty": HELLO}).stdout == "wrote target/main\n"
    assert start(tmp_path / "target/main").stdout == "hello\n"


@pytest.mark.parametrize("options", [("--release",), WASM])
def test_the_same_source_gives_the_same_bytes(mighty, tmp_path, options):
    for seed in "12":
        env = {"PYTHONHASHSEED": seed}
        built = mighty(
            "build", "a.mty", "--out-dir", seed, *options, files={"a.mty": VARIED}, env=env
        )
        assert built.returncode == 0, built.stderr
    for name in listing(tmp_path / "1"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_a_loose_file_gives_the_same_bytes_by_any_path(mighty, tmp_path):
    files = {"in/a.mty": "fn main() { log(1 / std.env.args().len()) }"}
    mighty("build", "in/a.mty", "--out-dir", "near", files=files)
    mighty("build", str(tmp_path / "in/a.mty"), "--out-dir", "far")
    assert (tmp_path / "near/a").read_bytes() == (tmp_path / "far/a").read_bytes()
    assert start(tmp_path / "far/a").stderr.endswith("at a.mty:1:17\n")


def test_a_package_gives_the_same_bytes_from_any_folder(mighty, tmp_path):
    source = "fn main() { log(1 / std.env.args().len()) }"
    files = {"mighty.toml": MANIFEST, "src/main.mty": source}
    mighty("build", files=files)
    mighty("build", "in/side", files={f"in/side/{name}": text for name, text in files.items()})
    here, there = tmp_path / "target/main", tmp_path / "in/side/target/main"
    assert here.read_bytes() == there.read_bytes()
    assert start(there).stderr.endswith("at src/main.mty:1:17\n")


@needs("valgrind")
def test_an_executable_is_clean_under_valgrind(mighty, tmp_path):
    mighty("build", "a.mty", files={"a.mty": VARIED})
    ran = start(*VALGRIND, tmp_path / "target/a", "a", "b c")
    assert (ran.returncode, ran.stdout, ran.stderr) == (5, VARIED_OUTPUT, "")


@needs("valgrind")
def test_the_examples_are_clean_under_valgrind(mighty, tmp_path):
    checked = []
    for example in sorted((Path(__file__).parents[2] / "examples").glob("*.mty")):
        built = mighty("build", str(example))
        if "MT8007" not in built.stderr:
            ran = start(*VALGRIND, tmp_path / "target" / example.stem, input="1 + 2\n")
            assert ran.returncode == 0, ran.stderr
            checked.append(example.stem)
    assert len(checked) >= 5


@needs("valgrind")
def test_agents_that_come_and_go_are_clean_under_valgrind(mighty, tmp_path):
    mighty("build", str(Path(__file__).parent / "compiled/mayflies.mty"))
    ran = start(*VALGRIND, tmp_path / "target/mayflies", "20")
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "40\n", "")


@needs("node")
@pytest.mark.parametrize("talks", [False, True])
def test_output_survives_a_host_that_runs_out_of_stack(mighty, tmp_path, talks):
    source = f"""
    fn down(n: I64) -> I64 {{
      if {str(talks).lower()} && n == 300 {{ print("deep") }}
      1 + down(n + 1)
    }}
    fn main() {{ print("before"); log(down(0)) }}"""
    mighty(
        "build", "a.mty", *WASM, "--no-component", files={"a.mty": source, "host.mjs": NODE_HOST}
    )
    ran = start("node", "host.mjs", "target/a.wasm", cwd=tmp_path)
    assert "RangeError" in ran.stderr
    assert ran.stdout == "before" + "deep" * talks


@needs("node")
@needs("valgrind")
def test_long_chains_are_dropped_whole_on_a_small_stack(mighty, tmp_path):
    source = str(Path(__file__).parent / "compiled/chains.mty")
    mighty("build", source, *WASM, "--no-component", files={"host.mjs": NODE_HOST})
    mighty("build", source)
    node = ("node", "--no-turbo-fast-api-calls", "host.mjs", "target/chains.wasm")
    for command in (node, (*VALGRIND, "target/chains")):
        ran = start(*command, "150000", cwd=tmp_path)
        assert (ran.returncode, ran.stdout) == (0, "false 150000\n"), ran.stderr


def test_an_export_drops_a_long_chain_on_each_of_cs_threads(mighty, tmp_path):
    source = """enum List { End, Link(Box[List]) }
    export c fn chain() {
      let mut list = List.End
      for _ in 0..500_000 { list = List.Link(Box.new(list)) }
    }"""
    driver = """#include <pthread.h>
    void chain(void);
    static void *work(void *none) { chain(); return none; }
    int main(void) {
      pthread_t threads[4];
      pthread_attr_t small;
      pthread_attr_init(&small);
      pthread_attr_setstacksize(&small, 128 << 10);
      for (int n = 0; n < 4; n++) if (pthread_create(threads + n, &small, work, 0)) return 9;
      for (int n = 0; n < 4; n++) pthread_join(threads[n], 0);
      chain();
      return 42;
    }"""
    mighty("build", "a.mty", files={"a.mty": source, "driver.c": driver})
    assert start("cc", "driver.c", "target/a.o", "-pthread", cwd=tmp_path).returncode == 0
    assert start(tmp_path / "a.out").returncode == 42


@needs("node")
def test_the_module_runs_under_node(mighty, tmp_path):
    mighty(
        "build", "a.mty", *WASM, "--no-component", files={"a.mty": VARIED, "host.mjs": NODE_HOST}
    )
    ran = start("node", "host.mjs", "target/a.wasm", "a", "b c", cwd=tmp_path)
    assert (ran.returncode, ran.stdout) == (5, VARIED_OUTPUT)
