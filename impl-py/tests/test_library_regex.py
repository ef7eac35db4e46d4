"""`matches_regex` against Python's `re`, over generated patterns."""

import itertools
import random
import re

import pytest

ATOMS = [
    "a",
    "b",
    "é",
    ".",
    "[ab]",
    "[^a]",
    "[a-é]",
    "[]a-]",
    r"\d",
    r"\W",
    r"[\s\D]",
    r"\.",
    r"\n",
]
REPEATS = ["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}", "*?"]
TEXTS = ["".join(each) for size in range(4) for each in itertools.product("abé1\n", repeat=size)]
PROGRAM = """fn main() {
  let texts = std.env.var("TEXTS").split(",")
  for pattern in std.env.args() {
    log(texts.map(fn(text) { text.matches_regex(pattern).is_some() as I32 }).join(""))
  }
}
"""


def pattern(chance, depth=2):
    def piece():
        if chance.random() < 0.08:
            return chance.choice("^$")
        is_group = depth and chance.random() < 0.3
        atom = f"({pattern(chance, depth - 1)})" if is_group else chance.choice(ATOMS)
        return atom + chance.choice(REPEATS)

    branches = range(chance.choice([1, 1, 2, 3]))
    return "|".join("".join(piece() for _ in range(chance.randrange(4))) for _ in branches)


def test_it_agrees_with_python(mighty):
    patterns = [pattern(random.Random(seed)) for seed in range(300)]
    settings = {"files": {"p.mty": PROGRAM}, "env": {"TEXTS": ",".join(TEXTS)}}
    found = mighty("run", "p.mty", "--", *patterns, **settings).stdout.split()
    for each, line in zip(patterns, found, strict=True):
        twin = re.compile(each.replace("$", r"\Z"), re.ASCII)
        assert line == "".join("01"[bool(twin.fullmatch(text))] for text in TEXTS), each


@pytest.mark.parametrize(
    "bad", ["(a", "a)", "[a", "[b-a]", "a{2,1}", "*a", "(?i)a", "[[:digit:]]", "(a{999}){999}"]
)
def test_a_pattern_that_it_cannot_follow_traps(mighty, bad):
    done = mighty("run", "--backend=interp", "p.mty", "--", bad, files={"p.mty": PROGRAM})
    assert done.stderr.startswith(f"trap MT5001: the pattern `{bad}` has ")
