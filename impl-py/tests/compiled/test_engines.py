"""Compiled code does what the interpreter does, or is refused by name."""

import math
import os
import resource
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

HERE = Path(__file__).parent
COMPILED = ("jit", "wasm")


def run(mighty, backend, source, *arguments, **options):
    text = (HERE / source).read_text() if source.endswith(".mty") else source
    words = ("run", "--backend", backend, "main.mty", "--", *arguments)
    done = mighty(*words, files={"main.mty": text}, **options)
    # Only the interpreter goes on to list the calls that led to a trap.
    return done.returncode, done.stdout, done.stderr.splitlines()[:2]


def agreed(mighty, source, *arguments, **options):
    wanted = run(mighty, "interp", source, *arguments, **options)
    for backend in COMPILED:
        assert run(mighty, backend, source, *arguments, **options) == wanted, backend
    return wanted


def test_agents_take_turns_in_the_interpreters_order(mighty):
    status, output, _ = agreed(mighty, "crowd.mty")
    # The sink first runs when its 1,024 letters leave no room for another.
    assert output.startswith("sent 0\nsent 700\nsink 0 0\nsent 1400\n")
    assert status == 7


def test_a_cycle_of_asks_names_its_agents(mighty):
    names = "`Second` -> `Third` -> `First` -> `Second`"
    trap = [f"trap MT5011: these agents wait for each other: {names}", "  at main.mty:10:19"]
    assert agreed(mighty, "cycle.mty") == (1, "3\n", trap)


def test_agents_stop_youngest_first_after_their_letters(mighty):
    source = """
struct Tag { name: Str }
impl Drop for Tag { fn drop(&mut self) { log("dropped", self.name) } }
agent Holder(name: Str) {
  tag = Tag { name }
  on Greet() { log("greeted", name) }
}
fn main() {
  let first = spawn Holder("first")
  spawn Holder("second")
  first!Greet()
}"""
    assert agreed(mighty, source)[1] == "greeted first\ndropped second\ndropped first\n"


@pytest.fixture
def folders(tmp_path):
    for name in ("open", "many", "empty"):
        (tmp_path / name).mkdir()
    for name in ("open/note", "open/new", "secret", *[f"many/file_{n}" for n in range(500)]):
        (tmp_path / name).write_text("text")
    (tmp_path / "open/out").symlink_to("../secret")
    (tmp_path / "open/in").symlink_to("note")


@pytest.mark.usefixtures("folders")
def test_files_the_environment_and_the_clock(mighty):
    status, output, errors = agreed(mighty, "files.mty", "link", env={"GREETING": "a=b"})
    assert output.splitlines() == [
        "Ok(()) 210000",
        "Ok(()) Ok(short)",
        "Err(missing: No such file or directory) Err(open: Is a directory) "
        "Err(made/x: Not a directory) Err(missing/x: No such file or directory)",
        "Err(open: Is a directory) Err(made: Not a directory) "
        "Err(missing: No such file or directory)",
        "true false true false",
        "Ok([in, new, note, out]) 500 Ok([])",
        "Ok(()) Ok(text)",
        "true true true",
        "true",
    ]
    assert (status, errors[0]) == (1, "trap MT5015: the capability does not allow reading open/out")


@pytest.mark.usefixtures("folders")
@pytest.mark.parametrize(
    ("attempt", "action"),
    [("write", "writing open/note"), ("sibling", "reading opener"), ("parent", "reading open/..")],
)
def test_a_narrowed_capability_is_enforced(mighty, attempt, action):
    status, _, errors = run(mighty, "jit", "files.mty", attempt)
    assert (status, errors[0]) == (1, f"trap MT5015: the capability does not allow {action}")


@pytest.mark.usefixtures("folders")
def test_a_loop_of_links_is_no_way_out(mighty, tmp_path):
    (tmp_path / "open/loop").symlink_to("loop")
    source = 'fn main(fs: Fs) { log(fs.ro("open").read("open/loop/../out")) }'
    for backend in COMPILED:
        refused = "Err(open/loop/../out: Too many levels of symbolic links)\n"
        assert run(mighty, backend, source)[1] == refused


def test_names_that_are_not_utf8_are_mended(mighty, tmp_path):
    (tmp_path / "odd").mkdir()
    names = [b"a\xffb", b"c\xe2\x82", b"d\xf0\x9f\x98e\xc3\xa9\x80", b"e\xed\xa0\x80"]
    for name in names:
        (tmp_path / "odd" / os.fsdecode(name)).touch()
    listed = run(mighty, "jit", 'fn main() { log(std.fs.list_dir("odd").unwrap().join(" ")) }')
    assert listed[1] == b" ".join(names).decode(errors="replace") + "\n"


@pytest.mark.parametrize(("ty", "low", "high"), [("I64", -(2**63), 2**63), ("U64", 0, 2**64)])
def test_wasm_knows_exactly_which_64_bit_products_overflow(mighty, ty, low, high):
    edges = (0, 2, 2**31, 2**32, 3037000499, 2**62, high // 3, high // 2, high - 1)
    near = {sign * (edge + step) for edge in edges for step in (-1, 0, 1) for sign in (1, -1)}
    numbers = sorted(each for each in near | {low} if low <= each < high)
    source = f"""fn main() {{
      let numbers: Vec[{ty}] = {numbers}
      for a in numbers {{ for b in numbers {{ log(a.checked_mul(b)) }} }}
      for a in numbers {{ if a.checked_mul(3).is_some() {{ log(a * 3) }} }}
      log(numbers[{numbers.index(high // 3 + 1)}] * 3)
    }}"""
    products = [a * b for a in numbers for b in numbers]
    wanted = [f"Some({each})" if low <= each < high else "None" for each in products]
    wanted += [str(a * 3) for a in numbers if low <= a * 3 < high]
    _, output, errors = run(mighty, "wasm", source)
    assert (output.splitlines(), errors[0]) == (wanted, "trap MT5004: integer overflow")


@pytest.mark.parametrize(
    ("line", "code", "column"),
    [
        ("log(1 + v[0] * 2147483647)", "MT5004", 5),
        ("log(5 / (v[0] - 1))", "MT5003", 5),
        ("log(v[0], v[3])", "MT8002", 11),
        ("log(v.get(4).unwrap())", "MT5001", 5),
        ("log(v.map(fn(x: I32) -> I32 { x << 40 }))", "MT5004", 31),
    ],
)
def test_a_trap_has_one_position(mighty, line, code, column):
    errors = agreed(mighty, f"fn main() {{\nlet v: Vec[I32] = [1]\n{line}\n}}")[2]
    assert errors[0].startswith(f"trap {code}")
    assert errors[1] == f"  at main.mty:3:{column}"


@pytest.mark.parametrize("flags", [[], ["--release"]])
@pytest.mark.parametrize(("name", "rounds"), [("churn", "1000000"), ("mayflies", "500000")])
def test_building_and_dropping_takes_constant_memory(mighty, tmp_path, flags, name, rounds):
    built = mighty("build", *flags, str(HERE / f"{name}.mty"))
    assert built.returncode == 0, built.stderr

    def limit():
        # The stack takes 512 MiB of this, and the smallest leak would take 30 more.
        resource.setrlimit(resource.RLIMIT_DATA, (528 << 20,) * 2)

    done = subprocess.run(
        [tmp_path / "target" / name, rounds], capture_output=True, preexec_fn=limit
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1000000\n", b"")


def test_standard_input_by_lines_and_then_whole(mighty):
    source = """fn main() {
      for _ in 0..3 { log(std.io.read_line().unwrap().unwrap().len()) }
      log(std.io.read_to_string(), std.io.read_line())
    }"""
    given = "é\r\n" + "x" * 200_000 + "\n\nthe\nrest"
    assert agreed(mighty, source, stdin=given)[1] == "2\n200000\n0\nOk(the\nrest) Ok(None)\n"


def test_long_functions_and_chains_keep_their_meaning(mighty):
    count = 300
    numbers = range(1, count + 1)
    source = "\n".join(
        [
            "fn f0(x: I64) -> I64 { x }",
            *[f"fn f{n}(x: I64) -> I64 {{ f{n - 1}(x) + x }}" for n in numbers],
            "fn arm(x: I64) -> I64 { match x {",
            *[f"{n} => x * {n}" for n in numbers],
            "_ => -1 } }",
            "fn main() {",
            "let v0: Vec[I64] = [2]",
            *[f"let mut v{n} = v{n - 1}\nv{n}.push({n})" for n in numbers],
            f"log(v0, v{count}.len(), f{count}(v0[0]), arm(v9[9]), arm(0))",
            f"log(v0[0] * 9223372036854775807 + v{count}[0]) }}",
        ]
    )
    trap = ["trap MT5004: integer overflow", f"  at main.mty:{source.count(chr(10)) + 1}:5"]
    for backend in COMPILED:
        assert run(mighty, backend, source) == (1, "[2] 301 602 81 -1\n", trap)


def test_128_bit_division_of_short_and_long_numbers(mighty):
    numbers = [7, -7, 2**63, 2**64 - 1, 2**64, -(2**100) - 1, 2**127 - 1]
    source = f"""fn main() {{
      let numbers: Vec[I128] = {numbers}
      for a in numbers {{ for b in numbers {{ log(a / b, a % b, a as U128 / b as U128) }} }}
    }}"""
    pairs = [(a, b, math.trunc(Fraction(a, b))) for a in numbers for b in numbers]
    wanted = [f"{q} {a - q * b} {a % 2**128 // (b % 2**128)}" for a, b, q in pairs]
    for backend in COMPILED:
        assert run(mighty, backend, source)[1].splitlines() == wanted


@pytest.mark.parametrize(
    ("source", "column"),
    [
        ("fn down(n: I64) -> I64 { 1 + down(n + 1) }\nfn main() { log(down(0)) }", 4),
        (
            "impl Drop for D { fn drop(&mut self) { let d = D { n: 1 } } }\n"
            "struct D { n: I64 }\nfn main() { let d = D { n: 1 } }",
            22,
        ),
        (
            "agent A { on Ask() { let a = spawn A(); a?Ask(); log(1) } }\n"
            "fn main() { let a = spawn A(); a?Ask() }",
            14,
        ),
    ],
)
def test_endless_recursion_traps_at_the_function_that_recurses(mighty, source, column):
    trap = ["trap MT5009: the call stack is used up", f"  at main.mty:1:{column}"]
    assert agreed(mighty, source) == (3, "", trap)


@pytest.mark.parametrize("backend", COMPILED)
def test_a_cycle_of_large_frames_traps(mighty, backend):
    functions = [
        f"fn f{n}(at: USize) -> I64 {{\n"
        f"let mut a = [1i64; 2_500_000]; a[at] = 3; f{(n + 1) % 8}(at + 1) + a[at / 2] }}"
        for n in range(8)
    ]
    source = "\n".join([*functions, 'fn main() { print("start"); log(f0(std.env.args().len())) }'])
    status, output, errors = run(mighty, backend, source)
    assert (status, output, errors[0]) == (3, "start", "trap MT5009: the call stack is used up")


@pytest.mark.parametrize("backend", COMPILED)
def test_a_list_too_long_for_any_stack_is_dropped(mighty, backend):
    source = """enum List { End, Link(Box[List]) }
    fn main() {
      let mut list = List.End
      for _ in 0..30_000_000 { list = List.Link(Box.new(list)) }
    }"""
    assert run(mighty, backend, source) == (0, "", [])
