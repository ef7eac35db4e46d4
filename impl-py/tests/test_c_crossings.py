"""Buffers and callbacks cross to C alike on the interpreter and in compiled code."""

import subprocess

import pytest

LIBRARY = r"""
#include <stdlib.h>
#include <string.h>
struct pair { int left; double right; };
struct text { const char *start; size_t size; };
size_t top_up(unsigned char *start, size_t room, size_t *length, unsigned char byte) {
  while (*length < room && *length < 6) start[(*length)++] = byte;
  return room;
}
void overrun(char *start, size_t room, size_t *length) { *length = room + 1; }
int with_text(int (*f)(const char *, size_t), int is_valid) { return f("h\xc3\xa9", 2 + is_valid); }
double with_references(void (*f)(int *, struct pair *, const long *, size_t, short *, size_t)) {
  int n = 1; struct pair p = {2, 0.5}; long read[] = {10, 20}; short written[] = {3, 4};
  f(&n, &p, read, 2, written, 2);
  return n * 1000 + p.left * 100 + p.right + written[0] * 10;
}
static int twice(int n) { return 2 * n; }
int with_function(int (*f)(int (*)(int))) { return f(twice); }
size_t measure(struct text *(*f)(void)) {
  struct text *given = f();
  size_t size = given->size * 10 + strlen(given->start);
  free(given);
  return size;
}
"""
DECLARATIONS = """
struct Pair { left: I32, right: F64 }
struct Holder { bytes: Vec[U8] }
extern c {
  fn top_up(mut out: Vec[U8], byte: U8) -> USize
  fn overrun(mut out: Vec[U8])
  fn with_text(f: fn(Str) -> I32, is_valid: I32) -> I32
  fn with_references(f: fn(&mut I32, &mut Pair, &[I64], &mut [I16])) -> F64
  fn with_function(f: fn(fn(I32) -> I32) -> I32) -> I32
  fn measure(f: fn() -> Str) -> USize
}
"""
BUFFERS = """
fn renew(bytes: &mut Vec[U8]) { *bytes = Vec.with_capacity(5) }
fn main() {
  let mut out: Vec[U8] = Vec.with_capacity(3)
  out.push(1)
  let before = out
  log(top_up(out, 7) >= 1, before)
  renew(&mut out)
  log(top_up(out, 8), out)
  out.clear()
  log(top_up(out, 9), out)
  let mut holder = Holder { bytes: "ab".bytes() }
  holder.bytes.reserve(100)
  log(top_up(holder.bytes, 0), holder.bytes)
  let mut many: Vec[Vec[U8]] = [[1, 2], Vec.new()]
  many[0].reserve(6)
  log(top_up(many[0], 3), top_up(many[1], 3), many)
  overrun(out)
}
"""
CALLBACKS = """
fn main() {
  log(with_references(fn(n: &mut I32, pair: &mut Pair, read: &[I64], written: &mut [I16]) {
    *n += 4
    pair.left = (read[1] / read[0]) as I32 + pair.left
    written.swap(0, 1)
  }))
  log(with_function(fn(g: fn(I32) -> I32) -> I32 { g(g(5)) }), measure(fn() -> Str { "né" }))
  let count = fn(text: Str) -> I32 { text.chars().len() as I32 }
  log(with_text(count, 1))
  log(with_text(count, 0))
}
"""
MANIFEST = """[package]
name = "app"
version = "0.1.0"
edition = "2026"
[[extern_lib]]
name = "mine"
kind = "dynamic"
path = "libmine.so"
"""


@pytest.mark.parametrize("backend", ["interp", "jit"])
@pytest.mark.parametrize(
    ("main", "stdout", "trap"),
    [
        pytest.param(
            BUFFERS,
            "true [1]\n5 [8, 8, 8, 8, 8]\n5 [9, 9, 9, 9, 9]\n102 [97, 98, 0, 0, 0, 0]\n"
            "8 0 [[1, 2, 3, 3, 3, 3], []]\n",
            "MT8002",
            id="buffers",
        ),
        pytest.param(CALLBACKS, "5440.5\n20 33\n2\n", "MT5080", id="callbacks"),
    ],
)
def test_both_engines_agree(mighty, tmp_path, backend, main, stdout, trap):
    (tmp_path / "mine.c").write_text(LIBRARY)
    subprocess.run(["cc", "-shared", "-fPIC", "mine.c", "-olibmine.so"], cwd=tmp_path, check=True)
    files = {"mighty.toml": MANIFEST, "src/main.mty": DECLARATIONS + main}
    ran = mighty("run", f"--backend={backend}", "src/main.mty", files=files)
    assert (ran.stdout, ran.stderr[:11]) == (stdout, f"trap {trap}"), ran.stderr
