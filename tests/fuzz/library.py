"""The forms of generated programs, each with what docs/library.md says that it does."""

import functools
import math
from itertools import dropwhile, groupby, islice, takewhile

from . import arithmetic
from .arithmetic import BITS, PANIC, RANGE, TrapError
from .forms import forms
from .model import within
from .types import shown

_BULK = 40  # enough to make a table grow and a sort merge


def _some(condition, value):
    return (value,) if condition else ()


def _distinct(items):
    return tuple(dict.fromkeys(items))


def _entries(pairs):
    return tuple(dict(pairs).items())


def _get(entries, key):
    return tuple(value for each, value in entries if each == key)


def _without(entries, *keys):
    return tuple(each for each in entries if each[0] not in keys)


def _up_to(items, index):
    within((*items, None), index)
    return items[:index]


def _with(items, index, item):
    return (*items[: within(items, index)], item, *items[index + 1 :])


def _only(option, code=PANIC):
    if not option:
        raise TrapError(code)
    return option[0]


def _partition(items, test):
    passes = [test(each) for each in items]
    return tuple(
        tuple(item for item, passed in zip(items, passes, strict=True) if passed == side)
        for side in (True, False)
    )


def _offset(text, index):
    return _some(index >= 0, len(text[:index].encode()))


def _sum(items, *, n=None):
    return functools.reduce(lambda a, b: arithmetic.checked(n, a + b), items, 0)


def _scattered(n):
    return [arithmetic.wrapped(n, step * 37 % 101) for step in range(_BULK)]


def _clamped(n, number):
    low, high = arithmetic.bounds(n)
    return min(max(number, low), high)


def _bits(n, number):
    return format(number % 2 ** BITS[n], f"0{BITS[n]}b")


def _remainder(a, b, *, n=None):
    return arithmetic.integer_operation(n, "%", a, b) % abs(b)


def _rotated(a, count, *, n=None):
    return arithmetic.wrapped(n, int(_bits(n, a)[count:] + _bits(n, a)[:count], 2))


def _depth(tree):
    return 1 + max(_depth(tree[1][0]), _depth(tree[3][0])) if tree[0] == "Fork" else 0


def _weight(shape):
    return {"Empty": lambda: 0, "Single": int, "Listed": lambda _, items: len(items)}[shape[0]](
        *shape[1:]
    )


def _incremented(entries, key, *, n=None):
    more = arithmetic.checked(n, _only(_get(entries, key), RANGE) + 1)
    return _entries((*entries, (key, more)))


def _span(n, number):
    high = max(number, arithmetic.bounds(n)[0] + 7)
    return tuple(range(high - 7, high + 1))


_SPAN = "{ let high = $0.max(<N>.MIN + 7); let mut out = Vec.new(); for n in (high - 7..=high)"
_EACH = f"for step in 0..{_BULK} {{ let key = (step * 37 % 101) as <N>; "

DECLARATIONS = """\
fn same[T](value: T) -> T { value }
fn mark(label: I32) { log("at", label) }
fn told[T](label: I32, value: T) -> T { mark(label); value }
fn either[T](a: T, first: Bool, b: T) -> T { if first { return a }; b }
fn twice[T](value: T, change: fn(T) -> T) -> T { change(change(value)) }
fn constant[T](value: T) -> fn() -> T { fn() { value.clone() } }
fn after[A, B](first: fn(A) -> B, second: fn(B) -> A) -> fn(A) -> A { fn(a) { second(first(a)) } }
fn exchange[T](place: &mut T, value: T) -> T { let old = place.clone(); *place = value; old }
impl[A, B] Pair[A, B] {
  fn swapped(self) -> Pair[B, A] { Pair { left: self.right, right: self.left } }
}
fn depth(tree: &Tree) -> I32 {
  match tree { Tree.Leaf => 0, Tree.Fork(left, _, right) => 1 + depth(left).max(depth(right)) }
}
trait Weight { fn weight(&self) -> I64 }
impl Weight for Str { fn weight(&self) -> I64 { self.len() as I64 } }
impl Weight for Shape {
  fn weight(&self) -> I64 {
    match self { Shape.Single(n) => n as I64, Shape.Listed(_, v) => v.len() as I64, _ => 0 }
  }
}
impl[T: Weight] Weight for Vec[T] {
  fn weight(&self) -> I64 { let mut sum = 0; for each in self { sum += each.weight() }; sum }
}
fn hidden(first: Bool, text: Str, shapes: Vec[Shape]) -> dyn Weight {
  if first { return text }
  shapes
}
"""

# fmt: off
FORMS = [
    *forms("own", "T", [
        ("either: either($0, $1, $2)", "Bool, T -> T", lambda a, first, b: a if first else b),
        ("twice: twice($0, $1)", "Fn[T, T] -> T", lambda a, f: f(f(a))),
        ("returned_closure: constant($0)()", "-> T", lambda a: a),
        ("composed: twice($0, after($1, $2))", "Fn[T, U], Fn[U, T] -> T",
         lambda a, f, g: g(f(g(f(a))))),
        ("unboxed: Box.new($0).into_inner()", "-> T", lambda a: a),
        ("repeated: same::[Vec[<T>]]([$0]).repeat(3)", "-> Vec[T]", lambda a: (a,) * 3),
        ('formatted: format!("<{}>", $0)', "-> Str", lambda a, *, t=None: f"<{shown(t, a)}>"),
    ]),
    *forms("own", "Pair[T, U]", [("swapped", "-> Pair[U, T]", lambda pair: pair[::-1])]),
    *forms("own", "mut[Pair[N, N]]", [
        ("fields: let last = $0.right; $0.right = $0.left; $0.left = last", "",
         lambda pair: pair[::-1]),
    ]),
    *forms("own", "Tree", [("depth: { let tree = $0; depth(&tree) }", "-> I32", _depth)]),
    *forms("own", "Vec[Shape]", [
        ("weight", "-> I64", lambda v: sum(map(_weight, v))),
        ("dyn: { let shapes = $0; hidden($1, $2, shapes).weight() }", "Bool, Str -> I64",
         lambda v, first, text: len(text.encode()) if first else sum(map(_weight, v))),
    ]),
    *forms("own", "mut[T]", [("exchange: exchange(&mut $0, $1)", "T -> T", lambda a, b: (b, a))]),
    *forms("Integer", "N", [
        ("saturating_add", "N -> N", lambda a, b, *, n=None: _clamped(n, a + b)),
        ("saturating_sub", "N -> N", lambda a, b, *, n=None: _clamped(n, a - b)),
        ("saturating_mul", "N -> N", lambda a, b, *, n=None: _clamped(n, a * b)),
        ("min", "N -> N", min),
        ("abs", "-> N", lambda a, *, n=None: arithmetic.checked(n, abs(a))),
        ("pow: $0.pow($1 as U32)", "Small -> N",
         lambda a, b, *, n=None: arithmetic.checked(n, a**b)),
        ("rem_euclid", "N -> N", _remainder),
        ("gcd", "N -> N", lambda a, b, *, n=None: arithmetic.checked(n, math.gcd(a, b))),
        ("rotate_left: $0.rotate_left($1 as U32)", "Small -> N", _rotated),
        ("count_ones", "-> U32", lambda a, *, n=None: _bits(n, a).count("1")),
        ("leading_zeros", "-> U32", lambda a, *, n=None: (_bits(n, a) + "1").index("1")),
        ("parse: $0.to_str().parse::[<N>]().ok()", "-> Option[N]", lambda a: (a,)),
    ]),
    *forms("Str", "Str", [
        ("chars", "-> Vec[Char]", tuple),
        ("bytes", "-> Vec[U8]", lambda s: tuple(s.encode())),
        ("char_count", "-> USize", len),
        ("char_at", "Small -> Option[Char]", lambda s, n: tuple(s[n : n + 1])),
        ("slice: $0.slice($1, 5)", "Small -> Option[Str]",
         lambda s, n: (s[n:5],) if n <= len(s) else ("",)),
        ("split", "Str -> Vec[Str]", lambda s, at: tuple(s.split(at)) if at else (s,)),
        ("split_once", "Char -> Option[Tuple[Str, Str]]",
         lambda s, c: _some(c in s, s.partition(c)[::2])),
        ("split_whitespace", "-> Vec[Str]", lambda s: tuple(s.split())),
        ("find", "Str -> Option[USize]", lambda s, part: _offset(s, s.find(part))),
        ("rfind", "Char -> Option[USize]", lambda s, c: _offset(s, s.rfind(c))),
        ("contains", "Str -> Bool", lambda s, part: part in s),
        ("ends_with", "Str -> Bool", str.endswith),
        ("strip_prefix", "Str -> Option[Str]", lambda s, p: _some(s.startswith(p), s[len(p) :])),
        ("replace", "Str, Str -> Str", lambda s, old, new: s.replace(old, new) if old else s),
        ("repeat", "Small -> Str", lambda s, n: s * n),
        ("trim", "-> Str", str.strip),
        ("to_upper", "-> Str", str.upper),
        ("pad_start", "Small, Char -> Str", str.rjust),
    ]),
    *forms("Str", "mut[Str]", [
        ("append: $0 = $0 + $1", "Str", lambda s, more: s + more),
        ("prepend: $0 = { let head = $1; head + $0 }", "Str", lambda s, more: more + s),
        ("double: $0 = $0 + $0", "", lambda s: s + s),
    ]),
    *forms("String", "String", [("as_str", "-> Str", lambda s: s)]),
    *forms("String", "mut[String]", [
        ("push", "Char", lambda s, c: s + c),
        ("push_str", "Str", lambda s, more: s + more),
        ("pop", "-> Option[Char]", lambda s: (s[:-1], tuple(s[-1:]))),
        ("insert_str: $0.insert_str(0, same($1))", "Str", lambda s, more: more + s),
        ("retain", "Fn[Char, Bool]", lambda s, keep: "".join(filter(keep, s))),
        ("viewed: { let seen = $0.as_str(); $0.clear(); $0.push('z'); seen }", "-> Str",
         lambda s: ("z", s)),
    ]),
    *forms("Option", "Option[T]", [
        ("map", "Fn[T, U] -> Option[U]", lambda o, f: tuple(map(f, o))),
        ("and_then", "Fn[T, Option[U]] -> Option[U]", lambda o, f: o and f(o[0])),
        ("filter", "Fn[T, Bool] -> Option[T]", lambda o, f: tuple(filter(f, o))),
        ("or", "Option[T] -> Option[T]", lambda a, b: a or b),
        ("zip", "Option[U] -> Option[Tuple[T, U]]", lambda a, b: tuple(zip(a, b, strict=False))),
        ("ok_or", "Str -> Result[T, Str]", lambda o, e: ("Ok", *o) if o else ("Err", e)),
        ("unwrap_or_else", "Fn[T,] -> T", lambda o, f: o[0] if o else f()),
    ]),
    *forms("Option", "mut[Option[T]]", [
        ("take", "-> Option[T]", lambda o: ((), o)),
        ("replace", "T -> Option[T]", lambda o, x: ((x,), o)),
    ]),
    *forms("Result", "Result[T, Str]", [
        ("ok", "-> Option[T]", lambda r: _some(r[0] == "Ok", r[1])),
        ("unwrap", "-> T", lambda r: _only(_some(r[0] == "Ok", r[1]))),
        ("map_err", "Fn[Str, U] -> Result[T, U]",
         lambda r, f: r if r[0] == "Ok" else ("Err", f(r[1]))),
        ("and_then", "Fn[T, Result[U, Str]] -> Result[U, Str]",
         lambda r, f: f(r[1]) if r[0] == "Ok" else r),
    ]),
    *forms("Vec", "Vec[T]", [
        ("map", "Fn[T, U] -> Vec[U]", lambda v, f: tuple(map(f, v))),
        ("filter", "Fn[T, Bool] -> Vec[T]", lambda v, f: tuple(filter(f, v))),
        ("filter_map", "Fn[T, Option[U]] -> Vec[U]", lambda v, f: sum(map(f, v), ())),
        ("fold", "U, Fn[U, T, U] -> U", lambda v, first, f: functools.reduce(f, v, first)),
        ("any", "Fn[T, Bool] -> Bool", lambda v, f: any(map(f, v))),
        ("partition", "Fn[T, Bool] -> Tuple[Vec[T], Vec[T]]", _partition),
        ("take_while", "Fn[T, Bool] -> Vec[T]", lambda v, f: tuple(takewhile(f, v))),
        ("skip_while", "Fn[T, Bool] -> Vec[T]", lambda v, f: tuple(dropwhile(f, v))),
        ("last", "-> Option[T]", lambda v: v[-1:]),
        ("skip", "Small -> Vec[T]", lambda v, n: v[n:]),
        ("rev", "-> Vec[T]", lambda v: v[::-1]),
        ("chain", "Vec[T] -> Vec[T]", lambda a, b: a + b),
        ("zip", "Vec[U] -> Vec[Tuple[T, U]]", lambda a, b: tuple(zip(a, b, strict=False))),
        ("enumerate", "-> Vec[Tuple[USize, T]]", lambda v: tuple(enumerate(v))),
        ("chunks: $0.chunks(2)", "-> Vec[Vec[T]]",
         lambda v: tuple(v[n : n + 2] for n in range(0, len(v), 2))),
        ("split_at", "Small -> Tuple[Vec[T], Vec[T]]", lambda v, n: (_up_to(v, n), v[n:])),
        ("join", "Str -> Str", lambda v, s, *, t=None: s.join(shown(t, each) for each in v)),
    ]),
    # Python's iterators are lazy, as the steps of a chain are.
    *forms("chain", "Vec[T]", [
        ("take: $0.iter().map($1).filter($2).take($3)", "Fn[T, U], Fn[U, Bool], Small -> Vec[U]",
         lambda v, f, keep, n: tuple(islice(filter(keep, map(f, v)), n))),
        ("fold: $0.filter($1).map($2).fold($3, $4)", "Fn[T, Bool], Fn[T, U], T, Fn[T, U, T] -> T",
         lambda v, keep, f, first, join: functools.reduce(join, map(f, filter(keep, v)), first)),
        ("count: $0.map($1).take_while($2).count()", "Fn[T, U], Fn[U, Bool] -> USize",
         lambda v, f, keep: len([*takewhile(keep, map(f, v))])),
        ("find: $0.skip_while($1).enumerate().find(fn(pair) { pair.0 > 0 })",
         "Fn[T, Bool] -> Option[Tuple[USize, T]]",
         lambda v, skip: tuple(islice(enumerate(dropwhile(skip, v)), 1, 2))),
        ("any: $0.zip(same($1)).map(fn(pair) { pair.1 }).any($2)", "Vec[U], Fn[U, Bool] -> Bool",
         lambda a, b, test: any(map(test, b[: len(a)]))),
    ]),
    *forms("chain", "mut[Vec[T]]", [
        ("grows_its_source: for each in $0.iter().filter($1) { $0.push(each) }", "Fn[T, Bool]",
         lambda v, keep: (*v, *filter(keep, v))),
        ("empties_its_source: for each in $0.map($1) { $0.clear(); $0.push(each) }", "Fn[T, T]",
         lambda v, f: tuple(map(f, v))[-1:]),
        ("writes_its_source: for (at, each) in $0.enumerate() { let to = $0.len() - 1 - at; "
         "$0[to] = each }", "", lambda v: v[::-1]),
    ]),
    *forms("chain", "N", [
        (f"range_reversed: {_SPAN}.rev() {{ out.push(n) }}; out }}", "-> Vec[N]",
         lambda a, *, n=None: _span(n, a)[::-1]),
        (f"range_stepped: {_SPAN}.step_by(3) {{ out.push(n) }}; out }}", "-> Vec[N]",
         lambda a, *, n=None: _span(n, a)[::3]),
    ]),
    *forms("Vec", "Vec[Vec[T]]", [("flatten", "-> Vec[T]", lambda v: sum(v, ()))]),
    *forms("Vec", "Vec[Tuple[K, T]]", [("to_map", "-> Map[K, T]", _entries)]),
    *forms("Vec", "Vec[N]", [("sum", "-> N", _sum)]),
    *forms("Vec", "Vec[K]", [
        ("sorted", "-> Vec[K]", lambda v: tuple(sorted(v))),
        ("max", "-> Option[K]", lambda v: tuple(sorted(v)[-1:])),
        ("position", "K -> Option[USize]", lambda v, x: _some(x in v, (*v, x).index(x))),
        ("less: ($0 < $1)", "Vec[K] -> Bool", lambda a, b: a < b),
        ("heap: { let mut heap = BinaryHeap.new(); for each in $0 { heap.push(each) }; "
         "let mut out = Vec.new(); while let Some(top) = heap.pop() { out.push(top) }; out }",
         "-> Vec[K]", lambda v: tuple(sorted(v, reverse=True))),
    ]),
    *forms("Vec", "mut[Vec[T]]", [
        ("pushed: $0 = $0.push($1)", "T", lambda v, x: (*v, x)),
        ("insert", "Small, T", lambda v, n, x: (*_up_to(v, n), x, *v[n:])),
        ("swap_remove", "Small -> T", lambda v, n: (_with(v, n, v[-1:] and v[-1])[:-1], v[n])),
        ("swap: $0.swap(0, $1)", "Small", lambda v, n: _with(_with(v, n, v[:1] and v[0]), 0, v[n])),
        ("split_off", "Small -> Vec[T]", lambda v, n: (_up_to(v, n), v[n:])),
        ("truncate", "Small", lambda v, n: v[:n]),
        ("resize", "Small, T", lambda v, n, x: (v + (x,) * n)[:n]),
        ("extend", "Vec[T]", lambda a, b: a + b),
        ("fill", "T", lambda v, x: (x,) * len(v)),
        ("rotate_left", "Small", lambda v, n: v[n:] + _up_to(v, n)),
        ("retain", "Fn[T, Bool]", lambda v, f: tuple(filter(f, v))),
        ("sort_by_key", "Fn[T, K]", lambda v, f: tuple(sorted(v, key=f))),
    ]),
    *forms("Vec", "mut[Vec[K]]", [
        ("sort_by: $0.sort_by(fn(a, b) { a > b })", "", lambda v: tuple(sorted(v, reverse=True))),
        ("dedup", "", lambda v: tuple(each for each, _ in groupby(v))),
    ]),
    *forms("Vec", "mut[Vec[N]]", [
        (f"bulk: {_EACH}$0.push(key) }}; $0.sort()", "",
         lambda v, *, n=None: tuple(sorted((*v, *_scattered(n))))),
    ]),
    *forms("VecDeque", "mut[VecDeque[T]]", [
        ("push_front", "T", lambda d, x: (x, *d)),
        ("pop_back", "-> Option[T]", lambda d: (d[:-1], d[-1:])),
        ("turned: for _ in 0..7 { if let Some(it) = $0.pop_front() { $0.push_back(it) } }", "",
         lambda d: d and d[7 % len(d) :] + d[: 7 % len(d)]),
    ]),
    *forms("Set", "Set[K]", [
        ("union", "Set[K] -> Set[K]", lambda a, b: _distinct(a + b)),
        ("difference", "Set[K] -> Set[K]", lambda a, b: tuple(x for x in a if x not in b)),
        ("is_subset", "Set[K] -> Bool", lambda a, b: set(a) <= set(b)),
    ]),
    *forms("Set", "mut[Set[K]]", [
        ("insert", "K -> Bool", lambda s, x: (_distinct((*s, x)), x not in s)),
        ("remove", "K -> Bool", lambda s, x: (tuple(e for e in s if e != x), x in s)),
    ]),
    *forms("Map", "Map[K, T]", [
        ("keys", "-> Vec[K]", lambda m: tuple(dict(m))),
        ("values", "-> Vec[T]", lambda m: tuple(dict(m).values())),
        ("get_or", "K, T -> T", lambda m, k, x: dict(m).get(k, x)),
        ("contains_key", "K -> Bool", lambda m, k: k in dict(m)),
    ]),
    *forms("Map", "mut[Map[K, T]]", [
        ("assign: let key = $1; let value = $2; $0[key] = value", "K, T",
         lambda m, k, x: _entries((*m, (k, x)))),
        ("extend", "Map[K, T]", lambda a, b: _entries(a + b)),
        ("retain", "Fn[K, T, Bool]", lambda m, f: tuple(each for each in m if f(*each))),
        ("drain", "-> Vec[Tuple[K, T]]", lambda m: ((), m)),
    ]),
    *forms("Map", "mut[Map[K, Vec[T]]]", [
        ("nested_push: let value = $1; for key in $0.keys() { $0[key].push(value.clone()) }", "T",
         lambda m, x: tuple((k, (*v, x)) for k, v in m)),
    ]),
    *forms("Map", "mut[Map[N, N]]", [
        ("add: let key = $1; $0[key] += 1", "N",
         _incremented),
    ]),
    *forms("Map", "mut[Map[N, T]]", [
        (f"bulk: let value = $1; {_EACH}$0.insert(key, value.clone()); }}; "
         f"{_EACH}if step % 8 > 0 {{ $0.remove(key); }} }}", "T",
         lambda m, x, *, n=None: _without(
             _entries((*m, *[(k, x) for k in _scattered(n)])),
             *[k for step, k in enumerate(_scattered(n)) if step % 8],
         )),
    ]),
]
# fmt: on
