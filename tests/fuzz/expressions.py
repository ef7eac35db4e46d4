"""Random well-typed expressions and places. None of them changes a variable."""

from fractions import Fraction
from functools import partial
from itertools import count

import attrs

from . import arithmetic
from .arithmetic import BITS, COMPARISONS, FLOATS, PANIC, RANGE, TrapError
from .model import JumpError, Node
from .types import (
    ARRAY_LENGTH,
    COLLECTIONS,
    TEXTS,
    equal,
    fields,
    head,
    shown,
    stays_usable,
    variant_path,
    variants,
    written,
)

CONSTRUCTS = """+ - * / % & | ^ << >> wrapping checked negate complement cast float_arithmetic
    compare equal && || not if_value match_integer match_enum match_option match_tuple field index
    map_index get unwrap unwrap_or len contains concatenate format clone closure_call closure
    question question_fails told""".split()

_FLOATS = (0.0, -0.0, 0.1, 1.0, -2.5, 1 / 3, 255.9, 16777217.0, 2.0**31, -(2.0**63), 1e30, 1e-7)
_WORDS = ("", "a", "bc", "é", "日本", " a,b,,é𝄞 ", "a rather longer text, in a few words")
_LETTERS = "a, é日𝄞"


@attrs.frozen
class Variable:
    name: str
    ty: object
    mutable: bool = False
    is_reference: bool = False


def strict(kind, ty, template, function, *children):
    """A node that evaluates its children once each, left to right."""
    return Node(kind, ty, template, lambda m, *each: function(*map(m, each)), list(children))


def slots(number):
    return ", ".join(f"${n}" for n in range(number))


def _unwrap(option):
    if not option:
        raise TrapError(PANIC)
    return option[0]


def _looked_up(entries, key):
    if key not in dict(entries):
        raise TrapError(RANGE)
    return dict(entries)[key]


class Expressions:
    def __init__(self, family, random):
        self.family, self.random, self.scope, self.numbers = family, random, [], count()
        self.integers, self.types = family.integers, family.types
        self.reuse = 0.8  # how often a variable is preferred to a new value
        self.result = None  # of the function being written, where `return` and `?` can leave it

    def chance(self, probability):
        return self.random.random() < probability

    def any_type(self):
        return self.random.choice(self.types)

    def fresh(self, prefix="v"):
        return f"{prefix}{next(self.numbers)}"

    def within_scope(self, variables, make):
        outer = self.scope
        self.scope = [*outer, *variables]
        made = make()
        self.scope = [each for each in outer if each in self.scope]
        return made

    def constant(self, ty, value):
        return Node("literal", ty, arithmetic.literal(ty, value), lambda _: value)

    def index(self):
        ty = self.random.choice(self.integers)
        if self.chance(0.25):
            return strict("&", ty, "($0 & 1)", lambda n: n & 1, self.expression(ty, 0))
        return self.constant(ty, self.random.choice((0, 0, 1, 1, 1, 2)))

    def place(self, wanted, *, mutable=False):
        """A node that gives a variable's name and a path into it, and the type found there."""
        found = [
            (variable, path, ty)
            for variable in self.scope
            if variable.mutable or not mutable
            for path, ty in _parts(variable.ty)
            if wanted(ty)
        ]
        if not found:
            return None, None
        variable, path, ty = self.random.choice(found)
        text = f"(*{variable.name})" if variable.is_reference else variable.name
        node = Node("variable", None, text, lambda _: (variable.name,))
        for step in path:
            if step is None:
                node = strict("index", None, "$0[$1]", lambda p, n: (*p, n), node, self.index())
            else:
                node = strict("field", None, f"$0.{step[1]}", lambda p, n=step[0]: (*p, n), node)
        return node, ty

    def look(self, place):
        return Node("read", None, "$0", lambda m, p: m.read(m(p)), [place])

    def expression(self, ty, depth=2):
        if depth > 0 and self.chance(0.75):
            makers = [self._choice, self.from_container, self._library, self._told]
            makers += [self._question] * 6 * (self.result == self.family.fallible)
            makers += [self._integer] * 6 * (ty in BITS) + [self._float] * 5 * (ty in FLOATS)
            makers += [self._boolean] * 6 * (ty == "Bool") + [self._text] * 3 * (ty == "Str")
            if node := self.random.choice([*makers, self.construct])(ty, depth - 1):
                return node
        place, _ = self.place(lambda each: each == ty)
        if place and self.chance(self.reuse):
            kind, text = ("read", "$0") if stays_usable(ty) else ("clone", "$0.clone()")
            return Node(kind, ty, text, lambda m, p: m.read(m(p)), [place])
        return self.construct(ty, 0)

    def construct(self, ty, depth):
        pick, kind = self.random.choice, head(ty)

        def made(template, types, function=lambda *values: values):
            return strict(kind, ty, template, function, *[self.expression(t, depth) for t in types])

        typed = f"same::[{written(ty)}]"
        if ty in BITS:
            low, high = arithmetic.bounds(ty)
            edge, anywhere = pick(arithmetic.edges(ty)), self.random.randint(low, high)
            return self.constant(ty, pick((edge, edge, anywhere, *self.random.sample(range(9), 3))))
        if ty in FLOATS:
            value = pick(_FLOATS)
            return self.constant(ty, value and arithmetic.rounded(ty, Fraction(value)))
        if ty == "Char":
            letter = pick(_LETTERS)
            return Node("literal", ty, f"'{letter}'", lambda _: letter)
        if ty == "String":
            return made("String.from($0)", ["Str"], lambda text: text)
        if ty in ("Bool", "Str"):
            value = pick(_WORDS if ty == "Str" else (True, False))
            return Node(
                "literal", ty, f'"{value}"' if ty == "Str" else shown(ty, value), lambda _: value
            )
        if kind == "Tuple":
            return made("($0, $1)", ty[1:])
        if fields(ty):
            listed = ", ".join(f"{name}: ${n}" for n, name in enumerate(fields(ty)))
            return made(f"({kind} {{ {listed} }})", fields(ty).values())
        if variants(ty):
            name, payload = pick(list(variants(ty).items()))
            if ty == "Tree" and self.chance(0.3):  # so that it ends
                name, payload = "Leaf", ()
            text = variant_path(ty, name) + (f"({slots(len(payload))})" if payload else "")
            return made(f"{typed}({text})", payload, lambda *values: (name, *values))
        if kind == "Box":
            return made("Box.new($0)", ty[1:])
        if kind == "Set":
            text = f"same::[Vec[{written(ty[1])}]]([$0, $1, $2]).to_set()"
            return made(text, [ty[1]] * 3, lambda *items: tuple(dict.fromkeys(items)))
        if kind == "VecDeque":
            steps = "let mut ends = VecDeque.new(); ends.push_back($0); ends.push_front($1); ends"
            return made(f"{typed}({{ {steps} }})", [ty[1]] * 2, lambda *items: items[::-1])
        if kind == "Option":
            return made("Some($0)", ty[1:]) if self.chance(0.75) else made(f"{typed}(None)", ())
        if kind == "Map" and self.chance(0.7):
            text = f"{typed}({{ let mut map = Map.new(); map.insert($0, $1); map }})"
            entry = self.key(ty[1]), self.expression(ty[2], depth)
            return strict(kind, ty, text, lambda *pair: (pair,), *entry)
        if kind == "Map":
            return made(f"{typed}(Map.new())", ())
        length = ARRAY_LENGTH if kind == "Array" else pick((0, 2, 2, 3))
        return made(f"{typed}([{slots(length)}])", [ty[1]] * length)

    def operation(self, ty, symbol, left, right):
        if symbol in ("<<", ">>") and self.chance(0.8):
            right = self.constant(ty, self.random.choice((0, 1, 3, min(BITS[ty] - 1, 127))))
        meaning = partial(arithmetic.integer_operation, ty, symbol)
        return strict(symbol, ty, f"($0 {symbol} $1)", meaning, left, right)

    def _integer(self, ty, depth):
        pick, left = self.random.choice, self.expression(ty, depth)
        form = pick(
            ["binary"] * 6 + ["shift", "wrapping", "checked", "unary", "cast", "cast", "len"]
        )
        if form in ("binary", "shift"):
            symbol = pick("++--**//%%&|^") if form == "binary" else pick(("<<", ">>"))
            return self.operation(ty, symbol, left, self.expression(ty, depth))
        if form in ("wrapping", "checked"):
            symbol, name = pick((("+", "add"), ("-", "sub"), ("*", "mul")))

            def result(a, b):
                exact = arithmetic.UNBOUNDED[symbol](a, b)
                kept = arithmetic.wrapped(ty, exact)
                return kept if form == "wrapping" or kept == exact else 9

            text = f"$0.{form}_{name}($1)" + ".unwrap_or(9)" * (form == "checked")
            return strict(form, ty, text, result, left, self.expression(ty, depth))
        if form == "unary" and ty[0] == "I" and self.chance(0.5):
            return strict("negate", ty, "(-same($0))", lambda n: arithmetic.checked(ty, -n), left)
        if form == "unary":
            return strict("complement", ty, "(!$0)", lambda n: arithmetic.wrapped(ty, ~n), left)
        place, _ = self.place(lambda each: head(each) in (*COLLECTIONS, *TEXTS))
        if form == "len" and place:

            def length(value):
                return arithmetic.wrapped(
                    ty, len(value.encode() if isinstance(value, str) else value)
                )

            return strict("len", ty, f"($0.len() as {ty})", length, self.look(place))
        return self.cast(pick([*self.integers, "Bool", *FLOATS]), ty, depth)

    def cast(self, source, ty, depth):
        operand = self.expression(source, depth)
        return strict(
            "cast", ty, f"($0 as {ty})", lambda v: arithmetic.cast(source, ty, v), operand
        )

    def _float(self, ty, depth):
        if self.chance(0.3):
            return self.cast(self.random.choice([*self.integers, *FLOATS]), ty, depth)
        symbol = self.random.choice("+-*/%")
        return strict(
            "float_arithmetic",
            ty,
            f"($0 {symbol} $1)",
            lambda a, b: arithmetic.float_operation(ty, symbol, a, b),
            self.expression(ty, depth),
            self.expression(ty, depth),
        )

    def _boolean(self, ty, depth):
        form = self.random.choice(("compare", "compare", "equal", "&&", "||", "not", "contains"))
        if form in ("&&", "||"):
            meaning = {"&&": lambda m, a, b: m(a) and m(b), "||": lambda m, a, b: m(a) or m(b)}
            sides = [self.expression(ty, depth), self.expression(ty, depth)]
            return Node(form, ty, f"($0 {form} $1)", meaning[form], sides)
        if form == "not":
            return strict(form, ty, "(!$0)", lambda v: not v, self.expression(ty, depth))
        place, found = self.place(lambda each: head(each) == "Vec" and each[1] in BITS)
        if place and (form == "contains" or self.chance(0.2)):
            item = self.expression(found[1], depth)
            return strict(
                "contains", ty, "$0.contains($1)", lambda v, x: x in v, self.look(place), item
            )
        of = self.any_type()
        sides = [self.expression(of, depth), self.expression(of, depth)]
        if of in BITS or of in FLOATS or of in (*TEXTS, "Char"):
            symbol = self.random.choice(sorted(COMPARISONS))
            return strict("compare", ty, f"($0 {symbol} $1)", COMPARISONS[symbol], *sides)
        return strict("equal", ty, "($0 == $1)", lambda a, b: equal(of, a, b), *sides)

    def _text(self, ty, depth):
        left = self.expression(ty, depth)
        if self.chance(0.5):
            return strict("concatenate", ty, "($0 + $1)", str.__add__, left, self.construct(ty, 0))
        of = self.random.choice(self.integers)
        text = 'format!("{}<{}>", $0, $1)'
        return strict("format", ty, text, "{}<{}>".format, left, self.expression(of, depth))

    def from_container(self, ty, depth):
        place, found = self.place(lambda each: head(each) in ("Vec", "Map") and each[-1] == ty)
        if not place:
            option = self.expression(("Option", ty), depth)
        elif head(found) == "Vec":
            operands = self.look(place), self.index()
            option = strict("get", None, "$0.get($1)", lambda v, n: v[n : n + 1], *operands)
        else:
            operands = self.look(place), self.key(found[1])
            if self.chance(0.7):
                return strict("map_index", ty, "same($0[$1])", _looked_up, *operands)
            option = strict(
                "get", None, "$0.get($1)", lambda m, k: tuple(v for e, v in m if e == k), *operands
            )
        if self.chance(0.3):
            return strict("unwrap", ty, "$0.unwrap()", _unwrap, option)
        fallback = self.expression(ty, 0)
        return strict(
            "unwrap_or", ty, "$0.unwrap_or($1)", lambda o, d: (*o, d)[0], option, fallback
        )

    def key(self, ty):
        if ty in BITS and self.chance(0.7):
            return self.constant(ty, self.random.randrange(3))
        if ty in TEXTS and self.chance(0.5):
            text = self.random.choice(_WORDS[:2])
            return Node("literal", ty, f'same::[{ty}]("{text}")', lambda _: text)
        return self.expression(ty, 0)

    def _choice(self, ty, depth):
        if self.chance(0.1):
            return self._closure_call(ty, depth)
        if self.chance(0.5):
            return self.matching(ty, depth, lambda: self.expression(ty, depth))
        parts = [self.expression(each, depth) for each in ("Bool", ty, ty)]
        text = "(if $0 { $1 } else { $2 })"
        return Node("if_value", ty, text, lambda m, c, a, b: m(a if m(c) else b), parts)

    def _told(self, ty, depth):
        """Prints as it is evaluated, which shows an operand that is skipped, moved or repeated."""
        label = next(self.numbers)

        def meaning(machine, operand):
            value = machine(operand)
            machine.output.append(f"at {label}")
            return value

        return Node("told", ty, f"told({label}, $0)", meaning, [self.expression(ty, depth)])

    def _question(self, ty, depth):
        def meaning(machine, operand):
            name, value = machine(operand)
            if name == "Err":
                machine.reached["question_fails"] += 1
                raise JumpError("return", (name, value))
            return value

        return Node(
            "question", ty, "($0?)", meaning, [self.expression(("Result", ty, "Str"), depth)]
        )

    def _library(self, ty, depth):
        forms = [each for each in self.family.forms if each.result == ty and not each.changes]
        return self.call(self.random.choice(forms), depth) if forms else None

    def call(self, form, depth):
        arguments = self.arguments(form.parameters, depth)
        # Through `same`, or two calls in a row would be one chain, which runs in another order.
        return strict(form.name, form.result, f"same({form.template})", form.meaning, *arguments)

    def arguments(self, types, depth):
        def argument(ty):
            if ty == "Small":
                return self.constant("USize", self.random.randrange(4))
            if head(ty) == "Fn":
                return self.closure(ty[1:-1], ty[-1], depth)
            return self.expression(ty, depth)

        return list(map(argument, types))

    def closure(self, types, result, depth):
        """What it captures stays as it was, whatever then happens to the originals."""
        outer, given = (self.scope, self.result), [Variable(self.fresh(), ty) for ty in types]
        self.scope, self.result = [*self.capturable(), *given], None
        body = self.expression(result, depth)
        self.scope, self.result = outer

        def meaning(machine, body):
            inside = machine.captured()

            def call(*values):
                inside.variables.update(zip([each.name for each in given], values, strict=True))
                return inside(body)

            return call

        listed = ", ".join(f"{each.name}: {written(each.ty)}" for each in given)
        return Node("closure", None, f"fn({listed}) {{ $0 }}", meaning, [body])

    def _closure_call(self, ty, depth):
        given = self.any_type()
        parts = self.closure([given], ty, depth), self.expression(given, 0)
        return strict("closure_call", ty, "($0)($1)", lambda call, value: call(value), *parts)

    def capturable(self):
        return [
            attrs.evolve(each, mutable=False)
            for each in self.scope
            if stays_usable(each.ty) and not each.is_reference
        ]

    def matching(self, ty, depth, make_arm):
        """Each arm is a pattern, its bindings, and what gives their values if it matches."""
        first, second, of = self.fresh(), self.fresh(), self.random.choice(self.integers)
        kind = self.random.choice(("match_integer", "match_enum", "match_option", "match_tuple"))
        if kind == "match_integer":
            arms = [
                ("0 | 7", [], lambda n: n in (0, 7) and []),
                (f"{first} @ 1..=3", [Variable(first, of)], lambda n: 1 <= n <= 3 and [n]),
                ("_", [], lambda _: []),
            ]
        elif kind == "match_option":
            bound, of = [Variable(first, item := self.any_type())], ("Option", item)
            arms = [
                (f"Some({first})", bound, lambda o: bool(o) and list(o)),
                ("None", [], lambda _: []),
            ]
        elif kind == "match_tuple":
            item = self.any_type()
            of = ("Tuple", "Bool", ("Option", item))
            arms = [
                (
                    f"(true, Some({first}))",
                    [Variable(first, item)],
                    lambda p: p[0] and bool(p[1]) and p[1],
                ),
                (f"({second}, None)", [Variable(second, "Bool")], lambda p: not p[1] and [p[0]]),
                ("(false, _)", [], lambda _: []),
            ]
        elif enums := [each for each in self.types if variants(each)] * self.chance(0.7):
            of = self.random.choice(enums)
            arms = [self._variant_arm(of, name) for name in variants(of)]
        else:
            of = "Shape"
            both = [Variable(first, "Str"), Variable(second, ("Vec", "I32"))]
            arms = [
                (
                    f"Shape.Single({first}) if {first} > 1",
                    [Variable(first, "I32")],
                    lambda s: s[0] == "Single" and s[1] > 1 and [s[1]],
                ),
                (f"Shape.Listed({first}, {second})", both, lambda s: s[0] == "Listed" and s[1:]),
                ("_", [], lambda _: []),
            ]

        def meaning(machine, subject, *bodies):
            value = machine(subject)
            for (_, bound, test), body in zip(arms, bodies, strict=True):
                if (values := test(value)) is not False:
                    machine.variables.update(zip([v.name for v in bound], values, strict=True))
                    return machine(body)

        subject = self.expression(of, depth)
        bodies = [self.within_scope(bound, make_arm) for _, bound, _ in arms]
        text = ", ".join(f"{arm[0]} => ${n}" for n, arm in enumerate(arms, 1))
        return Node(kind, ty, f"(match $0 {{ {text} }})", meaning, [subject, *bodies])

    def _variant_arm(self, ty, name):
        bound = [Variable(self.fresh(), each) for each in variants(ty)[name]]
        names = f"({', '.join(each.name for each in bound)})" if bound else ""
        return variant_path(ty, name) + names, bound, lambda value: value[0] == name and value[1:]


def _parts(ty, path=()):
    """Every path into a type. A step is a field's number and name, or None for an index."""
    yield path, ty
    if head(ty) in ("Vec", "Array"):
        yield from _parts(ty[1], (*path, None))
    for number, (name, part) in enumerate(fields(ty).items()):
        yield from _parts(part, (*path, (number, name)))
