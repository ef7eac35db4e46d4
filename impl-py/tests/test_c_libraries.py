import subprocess

import pytest

MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2026"\n'
# `abs` is also the C library's, and the manifest's library must win.
LIBRARY = "int triple(int n) { return 3 * n; }\nint abs(int n) { return 100 + n; }\n"
PROGRAM = """
extern c {
  fn triple(n: I32) -> I32
  fn abs(n: I32) -> I32
}
fn main() { log(triple(14), abs(-1)) }
"""
KEEPER = """
#include <pthread.h>
#include <stdio.h>
static int (*kept)(int);
void keep(int (*f)(int)) { kept = f; }
int call_kept(int n) { return kept(n); }
static void *work(void *n) { *(int *)n = kept(*(int *)n); return 0; }
int call_on_thread(int n) {
  pthread_t thread;
  pthread_create(&thread, 0, work, &n);
  pthread_join(thread, 0);
  return n;
}
void overrun(char *start, size_t capacity, size_t *length) { *length = capacity + 1; }
"""
KEEPING = """
extern c {
  fn keep(f: fn(I32) -> I32)
  fn call_kept(n: I32) -> I32
  fn call_on_thread(n: I32) -> I32
  fn overrun(mut out: Vec[U8])
}
fn fib(n: I32) -> I32 { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }
"""
STATIC = '[[extern_lib]]\nname = "mine"\npath = "c libs/libmine.a"\n'
DYNAMIC = '[[extern_lib]]\nname = "mine"\nkind = "dynamic"\npath = "c libs/libmine.so"\n'


def compile_library(folder, source, *flags):
    folder = folder / "c libs"
    folder.mkdir()
    (folder / "mine.c").write_text(source)
    subprocess.run(["cc", "-c", "-fno-builtin", *flags, "mine.c"], cwd=folder, check=True)
    subprocess.run(["ar", "rcs", "libmine.a", "mine.o"], cwd=folder, check=True)
    if "-fPIC" in flags:
        subprocess.run(["cc", "-shared", "-o", "libmine.so", "mine.o"], cwd=folder, check=True)


def outcome(mighty, folder, engine, files):
    if engine != "native":
        return mighty("run", "src/main.mty", "--backend", engine, files=files)
    built = mighty("build", "--release", files=files)
    assert built.returncode == 0, built.stderr
    return subprocess.run([folder / "target/main"], cwd="/", capture_output=True, text=True)


@pytest.mark.parametrize("engine", ["interp", "jit", "native"])
@pytest.mark.parametrize(
    "table",
    [
        STATIC,
        DYNAMIC,
        '[extern]\ntriple = "c libs/libmine.so"\nabs = "c libs/libmine.so"\n',
        '[build]\nnative-libs = ["mine"]\nlink-search = ["c libs"]\n',
    ],
    ids=["static", "dynamic", "by symbol", "searched"],
)
def test_a_manifest_names_libraries(mighty, tmp_path, table, engine):
    compile_library(tmp_path, LIBRARY, "-fPIC")
    files = {"mighty.toml": MANIFEST + table, "src/main.mty": PROGRAM}
    ran = outcome(mighty, tmp_path, engine, files)
    assert (ran.stdout, ran.stderr) == ("42 99\n", "")


@pytest.mark.parametrize("table", [STATIC, DYNAMIC])
def test_a_missing_library_is_named(mighty, table):
    ran = mighty(
        "run", "src/main.mty", files={"mighty.toml": MANIFEST + table, "src/main.mty": PROGRAM}
    )
    assert ran.returncode == 1
    assert "libmine" in ran.stderr


def test_a_static_library_may_call_exports(mighty, tmp_path):
    source = (
        '#include <stdio.h>\nint twice(int);\nvoid tell(void) { fprintf(stdout, "%d", twice(4)); }'
    )
    compile_library(tmp_path, source)
    program = (
        "extern c { fn tell() }\nexport c fn twice(n: I32) -> I32 { 2 * n }\nfn main() { tell() }"
    )
    files = {"mighty.toml": MANIFEST + STATIC, "src/main.mty": program}
    assert outcome(mighty, tmp_path, "jit", files).stdout == "8"


@pytest.mark.parametrize("engine", ["jit", "native"])
def test_c_may_keep_a_function_but_only_borrows_a_closure(mighty, tmp_path, engine):
    compile_library(tmp_path, KEEPER, "-fPIC")
    main = """fn main() {
      keep(fib)
      log(call_kept(10), call_on_thread(12))
      let more = call_kept(3)
      keep(fn(n: I32) -> I32 { n + more })
      log(call_kept(1))
    }"""
    files = {"mighty.toml": MANIFEST + DYNAMIC, "src/main.mty": KEEPING + main}
    ran = outcome(mighty, tmp_path, engine, files)
    assert (ran.returncode, ran.stdout) == (1, "55 144\n")
    assert ran.stderr.startswith("trap MT8005: C called a closure after")


def test_a_buffer_cannot_be_given_a_length_beyond_its_capacity(mighty, tmp_path):
    compile_library(tmp_path, KEEPER, "-fPIC")
    main = (
        "fn main() {\n  let mut out: Vec[U8] = Vec.with_capacity(4)\n  overrun(out)\n  log(out)\n}"
    )
    files = {"mighty.toml": MANIFEST + DYNAMIC, "src/main.mty": KEEPING + main}
    ran = outcome(mighty, tmp_path, "jit", files)
    assert (ran.stdout, ran.stderr[:12]) == ("", "trap MT8002:")


def test_the_c_library_sorts_and_prints(mighty):
    program = """
    struct Division { quotient: I64, rest: I64 }
    extern c {
      fn qsort(items: &mut [I32], size: USize, order: fn(&I32, &I32) -> I32)
      fn ldiv(a: I64, b: I64) -> Division
      fn printf(format: *U8, value: F64) -> I32
    }
    fn main() {
      let mut items: Vec[I32] = [2, 9, 4]
      let sign = ldiv(-7, 2).rest as I32
      qsort(&mut items, 4, fn(a: &I32, b: &I32) -> I32 { sign * (*a - *b) })
      log(items)
      let _ = printf("%.2f\\n", 0.5)
    }
    """
    assert mighty("run", "a.mty", files={"a.mty": program}).stdout == "[9, 4, 2]\n0.50\n"


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("extern c { fn f(v: Vec[I32]) }\nfn main() { f([1]) }", "`Vec[I32]`"),
        ("extern c { fn f() -> Str }\nfn main() { log(f()) }", "`Str`"),
        ("enum Side { Left, Right }\nexport c fn f(side: Side) {}", "`Side`"),
        ('struct Named { name: Str }\nexport c fn f() -> Named { Named { name: "" } }', "`Named`"),
    ],
)
def test_what_c_has_no_type_for_is_refused(mighty, source, named):
    built = mighty("build", "a.mty", files={"a.mty": source})
    assert built.returncode == 2
    assert "MT8007" in built.stderr
    assert named in built.stderr.splitlines()[0]
