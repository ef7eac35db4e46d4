"""Reports on random matches agree with trying every value against every arm."""

import itertools
import random

from mighty import driver
from mighty.diagnostics.codes import Code

# 200 stands for every number that no pattern names.
VALUES = {"Bool": [True, False], "Option[Bool]": [None, True, False], "U8": [0, 1, 2, 3, 200]}


def pattern(chance, ty):
    """Its text, and the values that it matches."""
    roll = chance.random()
    if roll < 0.35:
        return "_", set(VALUES[ty])
    if roll < 0.45:
        (first, some), (second, more) = pattern(chance, ty), pattern(chance, ty)
        return f"{first} | {second}", some | more
    if ty == "U8":
        low, high = sorted((chance.randrange(4), chance.choice([0, 1, 2, 3, 255])))
        return f"{low}..={high}", {each for each in VALUES[ty] if low <= each <= high}
    if ty == "Bool":
        return ("true", {True}) if roll < 0.7 else ("false", {False})
    inner, matched = pattern(chance, "Bool")
    return ("None", {None}) if roll < 0.6 else (f"Some({inner})", matched)


def test_missing_values_and_unreachable_arms(tmp_path):
    chance, lines, expected = random.Random(0), [], set()
    for number in range(400):
        columns = chance.choices(list(VALUES), k=chance.randint(1, 3))
        lines.append(f"fn f{number}(t: ({', '.join(columns)},), c: Bool) {{ match t {{")
        first_line, left = len(lines), set(itertools.product(*map(VALUES.get, columns)))
        for _ in range(chance.randint(1, 7)):
            texts, values = zip(*[pattern(chance, ty) for ty in columns], strict=True)
            is_guarded, matched = chance.random() < 0.2, left & set(itertools.product(*values))
            lines.append(f"({', '.join(texts)},){' if c' * is_guarded} => {{}}")
            expected |= set() if matched else {(len(lines), Code.UNREACHABLE_MATCH_ARM)}
            left -= set() if is_guarded else matched
        expected |= {(first_line, Code.NON_EXHAUSTIVE_MATCH)} if left else set()
        lines.append("} }")
    (tmp_path / "a.mty").write_text("\n".join(lines))
    report = driver.check(tmp_path / "a.mty").report
    places = [(report.sources.position(each.span), each.code) for each in report.diagnostics]
    assert {(int(place.split(":")[-2]), code) for place, code in places} == expected


def test_many_independent_columns_are_not_tried_in_every_combination(tmp_path):
    def row(*chosen):
        return ", ".join("true" if column in chosen else "_" for column in range(60))

    arms = [f"({row(n, n + 30)}) => {{}}" for n in range(30)]
    arms += [f"({row(n)}) if c => {{}}" for n in range(30)]
    arms += [f"({', '.join(['true | false'] * 60)}) if c => {{}}", "_ => {}"]
    source = f"fn f(t: ({', '.join(['Bool'] * 60)}), c: Bool) {{ match t {{ {', '.join(arms)} }} }}"
    (tmp_path / "a.mty").write_text(source)
    assert driver.check(tmp_path / "a.mty").report.diagnostics == []
