"""Calls that generated programs make, each with what docs/library.md says that it does.

In a signature T and U are any type, K is a key and N is an integer. `Small` is a USize under 4,
and `Fn[A, R]` is a closure. A form whose first parameter is `mut[...]` changes that place: its
meaning gives the new contents, and then its result if it has one.
"""

import ast
import functools
import math
from collections.abc import Callable
from itertools import dropwhile, groupby, takewhile

import attrs

from . import arithmetic
from .arithmetic import BITS, PANIC, RANGE, TrapError
from .model import within
from .types import shown, written

_BULK = 40  # enough to make a table grow and a sort merge


@attrs.frozen
class Form:
    name: str
    template: str
    parameters: tuple
    result: object
    meaning: Callable

    @property
    def changes(self):
        return self.parameters[0][0] == "mut"

    def at(self, types):
        """With T, U, K and N replaced. A meaning that needs one has it as a keyword parameter."""

        def put(ty):
            return tuple(map(put, ty)) if isinstance(ty, tuple) else types.get(ty, ty)

        template = self.template
        for letter, ty in types.items():
            template = template.replace(f"<{letter}>", written(ty))
        wanted = getattr(self.meaning, "__kwdefaults__", None) or ()
        meaning = functools.partial(self.meaning, **{each: types[each.upper()] for each in wanted})
        return Form(self.name, template, put(self.parameters), put(self.result), meaning)


def _type(node):
    if isinstance(node, ast.Subscript):
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        return node.value.id, *map(_type, parts)
    return node.id


def _forms(group, receiver, rows):
    """A row is a method's name or else a name and a template; a signature; and a meaning."""
    for name, signature, meaning in rows:
        given, _, result = signature.partition("->")
        text = f"Form[{result or 'Unit'}, {receiver}, {given}]"
        _, result, *parameters = _type(ast.parse(text, mode="eval").body)
        name, _, template = name.partition(": ")
        # Through `same`, so that no argument borrows what the call changes.
        arguments = (
            f"${n}" if ty[0] == "Fn" or ty == "Small" else f"same(${n})"
            for n, ty in enumerate(parameters[1:], 1)
        )
        template = template or f"$0.{name}({', '.join(arguments)})"
        result = None if result == "Unit" else result
        yield Form(f"{group}.{name}", template, tuple(parameters), result, meaning)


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


_EACH = f"for step in 0..{_BULK} {{ let key = (step * 37 % 101) as <N>; "

DECLARATIONS = """\
fn same[T](value: T) -> T { value }
fn told[T](label: I32, value: T) -> T { log("at", label); value }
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
    *_forms("own", "T", [
        ("either: either($0, $1, $2)", "Bool, T -> T", lambda a, first, b: a if first else b),
        ("twice: twice($0, $1)", "Fn[T, T] -> T", lambda a, f: f(f(a))),
        ("returned_closure: constant($0)()", "-> T", lambda a: a),
        ("composed: twice($0, after($1, $2))", "Fn[T, U], Fn[U, T] -> T",
         lambda a, f, g: g(f(g(f(a))))),
        ("unboxed: Box.new($0).into_inner()", "-> T", lambda a: a),
        ("repeated: same::[Vec[<T>]]([$0]).repeat(3)", "-> Vec[T]", lambda a: (a,) * 3),
        ('formatted: format!("<{}>", $0)', "-> Str", lambda a, *, t=None: f"<{shown(t, a)}>"),
    ]),
    *_forms("own", "Pair[T, U]", [("swapped", "-> Pair[U, T]", lambda pair: pair[::-1])]),
    *_forms("own", "mut[Pair[N, N]]", [
        ("fields: let last = $0.right; $0.right = $0.left; $0.left = last", "", lambda pair: pair[::-1]),
    ]),
    *_forms("own", "Tree", [("depth: { let tree = $0; depth(&tree) }", "-> I32", _depth)]),
    *_forms("own", "Vec[Shape]", [
        ("weight", "-> I64", lambda v: sum(map(_weight, v))),
        ("dyn: { let shapes = $0; hidden($1, $2, shapes).weight() }", "Bool, Str -> I64",
         lambda v, first, text: len(text.encode()) if first else sum(map(_weight, v))),
    ]),
    *_forms("own", "mut[T]", [("exchange: exchange(&mut $0, $1)", "T -> T", lambda a, b: (b, a))]),
    *_forms("Integer", "N", [
        ("saturating_add", "N -> N", lambda a, b, *, n=None: _clamped(n, a + b)),
        ("saturating_sub", "N -> N", lambda a, b, *, n=None: _clamped(n, a - b)),
        ("saturating_mul", "N -> N", lambda a, b, *, n=None: _clamped(n, a * b)),
        ("min", "N -> N", min),
        ("abs", "-> N", lambda a, *, n=None: arithmetic.checked(n, abs(a))),
        ("pow: $0.pow($1 as U32)", "Small -> N", lambda a, b, *, n=None: arithmetic.checked(n, a**b)),
        ("rem_euclid", "N -> N", _remainder),
        ("gcd", "N -> N", lambda a, b, *, n=None: arithmetic.checked(n, math.gcd(a, b))),
        ("rotate_left: $0.rotate_left($1 as U32)", "Small -> N", _rotated),
        ("count_ones", "-> U32", lambda a, *, n=None: _bits(n, a).count("1")),
        ("leading_zeros", "-> U32", lambda a, *, n=None: (_bits(n, a) + "1").index("1")),
        ("parse: $0.to_str().parse::[<N>]().ok()", "-> Option[N]", lambda a: (a,)),
    ]),
    *_forms("Str", "Str", [
        ("chars", "-> Vec[Char]", tuple),
        ("bytes", "-> Vec[U8]", lambda s: tuple(s.encode())),
        ("char_count", "-> USize", len),
        ("char_at", "Small -> Option[Char]", lambda s, n: tuple(s[n : n + 1])),
        ("slice: $0.slice($1, 5)", "Small -> Option[Str]", lambda s, n: (s[n:5],) if n <= len(s) else ("",)),
        ("split", "Str -> Vec[Str]", lambda s, at: tuple(s.split(at)) if at else (s,)),
        ("split_once", "Char -> Option[Tuple[Str, Str]]", lambda s, c: _some(c in s, s.partition(c)[::2])),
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
    *_forms("Str", "mut[Str]", [
        ("append: $0 = $0 + $1", "Str", lambda s, more: s + more),
        ("prepend: $0 = { let head = $1; head + $0 }", "Str", lambda s, more: more + s),
        ("double: $0 = $0 + $0", "", lambda s: s + s),
    ]),
    *_forms("String", "String", [("as_str", "-> Str", lambda s: s)]),
    *_forms("String", "mut[String]", [
        ("push", "Char", lambda s, c: s + c),
        ("push_str", "Str", lambda s, more: s + more),
        ("pop", "-> Option[Char]", lambda s: (s[:-1], tuple(s[-1:]))),
        ("insert_str: $0.insert_str(0, same($1))", "Str", lambda s, more: more + s),
        ("retain", "Fn[Char, Bool]", lambda s, keep: "".join(filter(keep, s))),
        ("viewed: { let seen = $0.as_str(); $0.clear(); $0.push('z'); seen }", "-> Str", lambda s: ("z", s)),
    ]),
    *_forms("Option", "Option[T]", [
        ("map", "Fn[T, U] -> Option[U]", lambda o, f: tuple(map(f, o))),
        ("and_then", "Fn[T, Option[U]] -> Option[U]", lambda o, f: o and f(o[0])),
        ("filter", "Fn[T, Bool] -> Option[T]", lambda o, f: tuple(filter(f, o))),
        ("or", "Option[T] -> Option[T]", lambda a, b: a or b),
        ("zip", "Option[U] -> Option[Tuple[T, U]]", lambda a, b: tuple(zip(a, b, strict=False))),
        ("ok_or", "Str -> Result[T, Str]", lambda o, e: ("Ok", *o) if o else ("Err", e)),
        ("unwrap_or_else", "Fn[T,] -> T", lambda o, f: o[0] if o else f()),
    ]),
    *_forms("Option", "mut[Option[T]]", [
        ("take", "-> Option[T]", lambda o: ((), o)),
        ("replace", "T -> Option[T]", lambda o, x: ((x,), o)),
    ]),
    *_forms("Result", "Result[T, Str]", [
        ("ok", "-> Option[T]", lambda r: _some(r[0] == "Ok", r[1])),
        ("unwrap", "-> T", lambda r: _only(_some(r[0] == "Ok", r[1]))),
        ("map_err", "Fn[Str, U] -> Result[T, U]", lambda r, f: r if r[0] == "Ok" else ("Err", f(r[1]))),
        ("and_then", "Fn[T, Result[U, Str]] -> Result[U, Str]", lambda r, f: f(r[1]) if r[0] == "Ok" else r),
    ]),
    *_forms("Vec", "Vec[T]", [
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
        ("chunks: $0.chunks(2)", "-> Vec[Vec[T]]", lambda v: tuple(v[n : n + 2] for n in range(0, len(v), 2))),
        ("split_at", "Small -> Tuple[Vec[T], Vec[T]]", lambda v, n: (_up_to(v, n), v[n:])),
        ("join", "Str -> Str", lambda v, s, *, t=None: s.join(shown(t, each) for each in v)),
    ]),
    *_forms("Vec", "Vec[Vec[T]]", [("flatten", "-> Vec[T]", lambda v: sum(v, ()))]),
    *_forms("Vec", "Vec[Tuple[K, T]]", [("to_map", "-> Map[K, T]", _entries)]),
    *_forms("Vec", "Vec[N]", [("sum", "-> N", _sum)]),
    *_forms("Vec", "Vec[K]", [
        ("sorted", "-> Vec[K]", lambda v: tuple(sorted(v))),
        ("max", "-> Option[K]", lambda v: tuple(sorted(v)[-1:])),
        ("position", "K -> Option[USize]", lambda v, x: _some(x in v, (*v, x).index(x))),
        ("less: ($0 < $1)", "Vec[K] -> Bool", lambda a, b: a < b),
        ("heap: { let mut heap = BinaryHeap.new(); for each in $0 { heap.push(each) }; "
         "let mut out = Vec.new(); while let Some(top) = heap.pop() { out.push(top) }; out }",
         "-> Vec[K]", lambda v: tuple(sorted(v, reverse=True))),
    ]),
    *_forms("Vec", "mut[Vec[T]]", [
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
    *_forms("Vec", "mut[Vec[K]]", [
        ("sort_by: $0.sort_by(fn(a, b) { a > b })", "", lambda v: tuple(sorted(v, reverse=True))),
        ("dedup", "", lambda v: tuple(each for each, _ in groupby(v))),
    ]),
    *_forms("Vec", "mut[Vec[N]]", [
        (f"bulk: {_EACH}$0.push(key) }}; $0.sort()", "", lambda v, *, n=None: tuple(sorted((*v, *_scattered(n))))),
    ]),
    *_forms("VecDeque", "mut[VecDeque[T]]", [
        ("push_front", "T", lambda d, x: (x, *d)),
        ("pop_back", "-> Option[T]", lambda d: (d[:-1], d[-1:])),
        ("turned: for _ in 0..7 { if let Some(it) = $0.pop_front() { $0.push_back(it) } }", "",
         lambda d: d and d[7 % len(d) :] + d[: 7 % len(d)]),
    ]),
    *_forms("Set", "Set[K]", [
        ("union", "Set[K] -> Set[K]", lambda a, b: _distinct(a + b)),
        ("difference", "Set[K] -> Set[K]", lambda a, b: tuple(x for x in a if x not in b)),
        ("is_subset", "Set[K] -> Bool", lambda a, b: set(a) <= set(b)),
    ]),
    *_forms("Set", "mut[Set[K]]", [
        ("insert", "K -> Bool", lambda s, x: (_distinct((*s, x)), x not in s)),
        ("remove", "K -> Bool", lambda s, x: (tuple(e for e in s if e != x), x in s)),
    ]),
    *_forms("Map", "Map[K, T]", [
        ("keys", "-> Vec[K]", lambda m: tuple(dict(m))),
        ("values", "-> Vec[T]", lambda m: tuple(dict(m).values())),
        ("get_or", "K, T -> T", lambda m, k, x: dict(m).get(k, x)),
        ("contains_key", "K -> Bool", lambda m, k: k in dict(m)),
    ]),
    *_forms("Map", "mut[Map[K, T]]", [
        ("assign: let key = $1; let value = $2; $0[key] = value", "K, T", lambda m, k, x: _entries((*m, (k, x)))),
        ("extend", "Map[K, T]", lambda a, b: _entries(a + b)),
        ("retain", "Fn[K, T, Bool]", lambda m, f: tuple(each for each in m if f(*each))),
        ("drain", "-> Vec[Tuple[K, T]]", lambda m: ((), m)),
    ]),
    *_forms("Map", "mut[Map[K, Vec[T]]]", [
        ("nested_push: let value = $1; for key in $0.keys() { $0[key].push(value.clone()) }", "T",
         lambda m, x: tuple((k, (*v, x)) for k, v in m)),
    ]),
    *_forms("Map", "mut[Map[N, N]]", [
        ("add: let key = $1; $0[key] += 1", "N",
         lambda m, k, *, n=None: _entries((*m, (k, arithmetic.checked(n, _only(_get(m, k), RANGE) + 1))))),
    ]),
    *_forms("Map", "mut[Map[N, T]]", [
        (f"bulk: let value = $1; {_EACH}$0.insert(key, value.clone()); }}; "
         f"{_EACH}if step % 8 > 0 {{ $0.remove(key); }} }}", "T",
         lambda m, x, *, n=None: _without(
             _entries((*m, *[(k, x) for k in _scattered(n)])),
             *[k for step, k in enumerate(_scattered(n)) if step % 8],
         )),
    ]),
]
# fmt: on
