"""A function that is compiled in pieces keeps its meaning, and no piece is long."""

import pytest

from mighty import driver
from mighty.codegen import support
from mighty.sir import nodes as sir

N = 400


def lines(template):
    return "\n".join(template.replace("#", str(n)) for n in range(N))


SOURCE = f"""
struct Tag {{ n: I64 }}
impl Drop for Tag {{ fn drop(&mut self) {{ log("dropped", self.n) }} }}
fn checked(n: I64) -> Result[Str, I64] {{ if n == 0 {{ Err(7) }} else {{ Ok(format!("{{n}}")) }} }}

fn early(n: I64, given: Vec[I64], kept: Tag) -> Result[(String, I64), I64] {{
  let tag = Tag {{ n }}
  let first = &given[0]
  {lines("let s# = String.from_str(checked(n + #)?); if n == # { return Ok((s#, *first)) }")}
  Err(-1)
}}

fn looping() -> I64 {{
  let mut total: I64 = 0
  for turn in 0..10 {{
    let tag = Tag {{ n: turn }}
    {lines("total += turn * # + turn % 3 - turn % 3 + turn / 10")}
    if turn == 0 {{ continue }}
    {lines("total += turn - turn + turn / 10 + 1")}
    if turn == 2 {{ break }}
  }}
  total
}}

fn chosen(n: I32) -> I32 {{
  match n {{
    {lines("# => n * 2 + #").replace("1 =>", "1000 =>")}
    -5 => chosen(7)
    other if other < 0 => -2
    _ => -1
  }}
}}

fn main() {{
  for n in [350, 900, -300] {{ log(early(n, [5], Tag {{ n: 1 }})) }}
  log(looping())
  log(chosen(398), chosen(391), chosen(391000), chosen(-5), chosen(-6), chosen(0))
  let table = [{", ".join(f'({n}, Some("n{n}"), {n}.5)' for n in range(N))}, (chosen(2), None, 0.0)]
  log(table[{N - 1}], table[{N}])
}}
"""
OUTPUT = f"""\
dropped 350\ndropped 1\nOk((700, 5))
dropped 900\ndropped 1\nErr(-1)
dropped -300\ndropped 1\nErr(7)
dropped 0\ndropped 1\ndropped 2\n{3 * sum(range(N)) + 2 * N}
1194 -1 782391 21 -2 0
(399, Some(n399), 399.5) (6, None, 0)
"""


@pytest.mark.parametrize("backend", ["interp", "jit", "wasm"])
def test_returns_breaks_drops_and_choices_cross_pieces(mighty, backend):
    done = mighty("run", "--backend", backend, "main.mty", files={"main.mty": SOURCE})
    assert (done.stdout, done.stderr) == (OUTPUT, "")


def test_llvm_is_given_no_long_function(tmp_path):
    (tmp_path / "main.mty").write_text(SOURCE)
    program = driver.lower(driver.check(tmp_path / "main.mty"), support.engine("wasm"))
    assert max(len(list(sir.statements(each.body))) for each in program.functions) < N


def exits(count):
    steps = (f"let t{n} = Tag {{ n: {n} }}; if turn == {n} {{ continue }}" for n in range(count))
    return f"""
    struct Tag {{ n: I32 }}
    impl Drop for Tag {{ fn drop(&mut self) {{ print(format!("{{}} ", self.n)) }} }}
    fn main() {{
      let turns: Vec[I32] = [{", ".join(f"{n} + 0" for n in range(70))}]
      for at in [1, 28, 69, 50, 0] {{
        let turn = turns[at]
        {"; ".join(steps)}
        if turn == 50 {{ break }}
      }}
      log("end")
    }}"""


@pytest.mark.parametrize("backend", ["interp", "jit"])
def test_many_exits_from_a_loop_drop_what_was_made(mighty, backend):
    done = mighty("run", "--backend", backend, "main.mty", files={"main.mty": exits(30)})
    dropped = (f"{n} " for last in (1, 28, 29, 29) for n in range(last, -1, -1))
    assert done.stdout == "".join(dropped) + "end\n"


def test_exits_share_their_drops(tmp_path):
    (tmp_path / "main.mty").write_text(exits(N))
    program = driver.lower(driver.check(tmp_path / "main.mty"), support.engine("jit"))
    written = [each for function in program.functions for each in sir.statements(function.body)]
    assert sum(isinstance(each, sir.Drop) for each in written) < 4 * N
