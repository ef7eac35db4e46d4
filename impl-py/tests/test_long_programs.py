"""Length is not nesting."""

import pytest

N = 5000
ARMS = "\n".join(f"{n} => {n * 2}" for n in range(N))
LADDER = " else ".join(f"if n == {n} {{ {n * 3} }}" for n in range(N))
PROGRAM = f"""
struct Count {{ n: I32 }}
impl Count {{ fn next(self) -> Count {{ Count {{ n: self.n + 1 }} }} }}
fn by_match(n: I32) -> I32 {{ match n {{ {ARMS}\n_ => -1 }} }}
fn by_ladder(n: I32) -> I32 {{ {LADDER} else {{ -1 }} }}
fn sum(n: I32) -> I32 {{ {" + ".join(["n"] * N)} }}
fn chain(start: Count) -> I32 {{ start{".next()" * N}.n }}
fn main() {{ log(by_match({N - 1}), by_ladder({N - 1}), sum(2), chain(Count {{ n: 1 }})) }}
"""
GUARDED = "\n".join(f"{n} => {n}\n_ if n == {N + n} => -{n}" for n in range(N // 2))


def test_5000_arms_with_a_guard_after_each_literal(mighty):
    source = f"fn f(n: I32) -> I32 {{ match n {{ {GUARDED}\n_ => 0 }} }}\n"
    files = {"main.mty": source + f"fn main() {{ log(f(2400), f({N + 7})) }}"}
    result = mighty("run", "--backend", "interp", "main.mty", files=files)
    assert (result.stdout, result.stderr) == ("2400 -7\n", "")


@pytest.mark.parametrize("backend", ["interp", "jit", "wasm"])
def test_5000_arms_branches_terms_and_calls(mighty, backend):
    files, env = {"main.mty": PROGRAM}, {"MTY_VERIFY_SIR": ""}
    result = mighty("run", "--backend", backend, "main.mty", files=files, env=env)
    assert (result.stdout, result.stderr) == ("9998 14997 10000 5001\n", "")
