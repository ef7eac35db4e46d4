"""The JIT lists a trap's calls as the interpreter does, whatever LLVM has inlined or merged."""

import pytest

BRANCHES = """fn share(total: I32, among: I32) -> I32 { total / among }
fn pick(first: Bool, n: I32) -> I32 {
  if first { share(1, n) }
  else { share(2, n) }
}
fn deep(n: I32, z: I32) -> I32 { if n == 0 { pick(z > 0, z) } else { deep(n - 1, z) + 1 } }
agent Desk { on Work(n: I32) -> { let work = fn(x: I32) { deep(5, x) }; [n].map(work)[0] } }
fn main() {
  let desk = spawn Desk()
  log(desk?Work(1))
  log(desk?Work(std.env.args().len() as I32))
}
"""
QUEUED = """fn first(names: Vec[Str]) -> Str { names.first().unwrap() }
agent Desk { on Work() { log(first(std.env.args())) } }
fn main() { let desk = spawn Desk(); desk!Work() }
"""
LONG = "fn tenth(n: USize) -> USize { 10 / n }\nfn main() {\n  let n = std.env.args().len()\n"
LONG += "".join(f"  log(tenth(n + {400 - line}))\n" for line in range(401)) + "}\n"


@pytest.mark.parametrize(
    ("program", "calls"),
    [
        (BRANCHES, "share:1 pick:4 deep:6 deep:6 Desk.Work.closure:7 Desk.Work:7 main:11"),
        (QUEUED, "first:1 Desk.Work:2"),
        (LONG, "tenth:1 main:404"),
    ],
    ids=["branches", "queued", "long"],
)
def test_the_jit_lists_the_calls(mighty, program, calls):
    told = mighty("run", "--backend=jit", "p.mty", files={"p.mty": program}).stderr
    listed = [line.split() for line in told.splitlines() if line.startswith("  in ")]
    assert [f"{each[1]}:{each[3].split(':')[1]}" for each in listed] == calls.split()
    assert told == mighty("run", "--backend=interp", "p.mty").stderr
