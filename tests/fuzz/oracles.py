"""Programs that tabulate an operation, each with the table that exact arithmetic gives.

Operands are read from vectors while the program runs, so that the engine computes the answers.
"""

import math
from fractions import Fraction
from itertools import product
from random import Random

import attrs

from . import arithmetic
from .arithmetic import BITS, COMPARISONS, FLOATS, TrapError, literal, rounded
from .types import shown

_OPERATORS = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")
_NAMED = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}


@attrs.define
class Table:
    functions: list = attrs.Factory(list)
    lines: list = attrs.Factory(list)
    trap: str | None = None

    def add(self, ty, values, body):
        """`body` sees the vector `all`."""
        items = ", ".join(each if isinstance(each, str) else literal(ty, each) for each in values)
        self.functions.append(f"let all: Vec[{ty}] = [{items}]\n{body}")

    @property
    def source(self):
        parts = [f"fn part{n}() {{\n{body}\n}}\n" for n, body in enumerate(self.functions)]
        calls = "; ".join(f"part{n}()" for n in range(len(parts)))
        return f"{''.join(parts)}fn main() {{ {calls} }}\n"


def _integers(random, ty):
    low, high = arithmetic.bounds(ty)
    anywhere = [random.randint(low, high) >> random.randrange(BITS[ty]) for _ in range(4)]
    return [*arithmetic.edges(ty), BITS[ty] - 1, min(BITS[ty], high), *anywhere]


def _result(ty, symbol, left, right):
    try:
        return arithmetic.integer_operation(ty, symbol, left, right)
    except TrapError:
        return None


def integer_operations(seed, types=tuple(BITS)):
    random, table = Random(seed), Table()
    for ty in types:
        values = _integers(random, ty)
        pairs = list(product(values, values))
        # A `1` for each operator that does not trap on each pair.
        safe = "".join(
            "01"[_result(ty, symbol, *pair) is not None] for pair in pairs for symbol in _OPERATORS
        )
        steps = [
            f'if safe[at + {n}] == 49 {{ log("{symbol}", a {symbol} b) }}'
            for n, symbol in enumerate(_OPERATORS)
        ]
        total = [f"a.wrapping_{name}(b)" for name in ("add", "sub", "mul")]
        total += [f"a.checked_{name}(b)" for name in _NAMED]
        total += [f"a {symbol} b" for symbol in COMPARISONS]
        steps += [f"log(a, b, !a, {', '.join(total)})", f"at += {len(_OPERATORS)}"]
        loop = "for a in all { for b in all {\n" + "\n".join(steps) + "\n} }"
        table.add(ty, values, f'let safe = "{safe}".as_bytes()\nlet mut at = 0\n{loop}')
        for a, b in pairs:
            results = {symbol: _result(ty, symbol, a, b) for symbol in _OPERATORS}
            table.lines += [f"{symbol} {n}" for symbol, n in results.items() if n is not None]
            words = [a, b, *[arithmetic.wrapped(ty, n) for n in (-a - 1, a + b, a - b, a * b)]]
            words += [
                "None" if results[s] is None else f"Some({results[s]})" for s in _NAMED.values()
            ]
            words += [shown("Bool", holds(a, b)) for holds in COMPARISONS.values()]
            table.lines.append(" ".join(map(str, words)))
    return table


def integer_trap(seed):
    """One trap ends a run, so successive seeds go through every operator at every type."""
    symbols = ("+", "-", "*", "/", "%", "<<", ">>")
    ty, symbol = list(BITS)[seed % len(BITS)], symbols[seed % len(symbols)]
    random, table = Random(seed), Table()
    values = _integers(random, ty)
    failing = [pair for pair in product(values, values) if _result(ty, symbol, *pair) is None]
    if symbol in "+-*":  # those that only just leave the range
        failing.sort(
            key=lambda pair: abs(
                2 * arithmetic.UNBOUNDED[symbol](*pair) - sum(arithmetic.bounds(ty))
            )
        )
        del failing[8:]
    pair = random.choice(failing)
    table.add(ty, pair, f"log(all[0] {symbol} all[1])")
    try:
        arithmetic.integer_operation(ty, symbol, *pair)
    except TrapError as error:
        table.trap = error.code
    return table


def _floats(random, ty, count):
    digits, least, greatest = FLOATS[ty]
    two = Fraction(2)
    exact = [two ** (least - digits + 1), two**least, (2 - two ** (1 - digits)) * two**greatest]
    exact += [Fraction(1, 10), Fraction(-5, 2), 1, 3, two**digits, 10**23]
    for _ in range(count):
        exponent = random.choice((random.randint(least, greatest), random.randint(-30, 70)))
        exact += [
            random.choice((-1, 1)) * Fraction(random.getrandbits(digits), 2**digits) * two**exponent
        ]
    return [0.0, -0.0, math.inf, -math.inf, math.nan, *[rounded(ty, each) for each in exact]]


def casts(seed, types=(*BITS, *FLOATS)):
    random, table = Random(seed), Table()
    for source in types:
        targets = [*BITS, *FLOATS] + ["Bool"] * (source in BITS)
        if source in BITS:
            # Just past a tie, which a conversion that rounds twice gets wrong.
            top = BITS[source] - 2
            ties = [2**top + 2 ** (top - d) + 1 for d, _, _ in FLOATS.values() if top > d]
            values = [*_integers(random, source), *ties]
        else:
            limits = [limit for ty in BITS for limit in arithmetic.bounds(ty)]
            near = {
                rounded(source, n + Fraction(step, 2)) for n in limits for step in (-2, -1, 1, 2)
            }
            values = [*_floats(random, source, 8), *sorted(near)]
        table.add(
            source, values, f"for a in all {{ log({', '.join(f'a as {t}' for t in targets)}) }}"
        )
        table.lines += [
            " ".join(shown(target, arithmetic.cast(source, target, value)) for target in targets)
            for value in values
        ]
    return table


def float_operations(seed):
    random, table = Random(seed), Table()
    for ty in FLOATS:
        values = _floats(random, ty, 4)
        listed = ", ".join(f"a {symbol} b" for symbol in (*"+-*/%", *COMPARISONS))
        table.add(ty, values, f"for a in all {{ for b in all {{ log({listed}) }} }}")
        for a, b in product(values, values):
            words = [shown(ty, arithmetic.float_operation(ty, symbol, a, b)) for symbol in "+-*/%"]
            table.lines.append(
                " ".join(words + [shown("Bool", f(a, b)) for f in COMPARISONS.values()])
            )
    return table


def float_printing(seed):
    random, table = Random(seed), Table()
    for ty, (_, least, greatest) in FLOATS.items():
        # Below a power of two the gap between floats halves.
        powers = [2.0 ** random.randint(least, greatest) for _ in range(20)]
        values = [*_floats(random, ty, 80), *powers, 0.5, 1.5, 0.125, 0.0625, 2097152.25]
        table.add(ty, values, 'for a in all { log(a, format!("{:.0} {:.2} {:.9}", a, a, a)) }')
        table.lines += [
            " ".join([shown(ty, value), *[_fixed(value, places) for places in (0, 2, 9)]])
            for value in values
        ]
    return table


def _fixed(value, places):
    if not math.isfinite(value):
        return shown("F64", value)
    digits = arithmetic.decimal(round(abs(Fraction(value)) * 10**places), -places)
    return "-" * (math.copysign(1, value) < 0) + digits


def float_parsing(seed):
    """Literals on, just under and just over the midpoint of two floats."""
    random, table = Random(seed), Table()
    for ty, (digits, _, _) in FLOATS.items():
        texts = []
        for _ in range(25):
            odd = (random.getrandbits(digits) | 1 << digits) | 1
            midpoint = odd * Fraction(2) ** random.randint(-90, 40)
            texts += [arithmetic.decimal(int(midpoint * 10**120) + n, -120) for n in (-1, 0, 1)]
            texts.append(
                f"{random.randrange(10)}.{random.getrandbits(60)}e{random.randint(-44, 36)}"
            )
        table.add(ty, texts, "for a in all { log(a) }")
        table.lines += [shown(ty, rounded(ty, Fraction(text))) for text in texts]
    return table


def float_reading(seed):
    """Text that `parse` reads while the program runs, down to the least value and past the top."""
    random, table = Random(seed), Table()
    for ty, (digits, least, greatest) in FLOATS.items():
        lowest, highest = least - digits, greatest - digits
        midpoints = [(1, lowest), (3, lowest), (2 ** (digits + 1) - 1, highest)]
        for _ in range(12):
            exponent = random.choice((random.randint(lowest, highest), random.randint(-90, 40)))
            midpoints.append((random.getrandbits(digits) | 1 << digits | 1, exponent))
        texts = []
        for odd, exponent in midpoints:
            places = max(-exponent, 0) + 2
            scaled = int(odd * Fraction(2) ** exponent * 10**places)
            texts += [f"{scaled + n}e-{places}" for n in (-1, 0, 1)]
            texts.append(f"-{random.getrandbits(50)}e{random.randint(-25, 22)}")
        body = f"for a in all {{ log(a.parse::[{ty}]().unwrap()) }}"
        table.add("Str", [f'"{text}"' for text in texts], body)
        table.lines += [shown(ty, rounded(ty, Fraction(text))) for text in texts]
    return table


TABLES = (integer_operations, casts, float_operations, float_printing, float_parsing, float_reading)
