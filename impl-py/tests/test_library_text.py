"""Text, sorting and JSON on each engine, against Python's own."""

import json
import random

import pytest

pytestmark = pytest.mark.parametrize("backend", ["interp", "jit"])

TEXT = """
fn number(word: Str) -> USize { word.parse::[USize]().unwrap() }
fn main() {
  let mut text = String.new()
  let mut kept = ""
  for line in std.io.lines().unwrap() {
    let words = line.split(" ")
    match words[0] {
      "push" => text.push_str(words[1].repeat(number(words[2])))
      "pop" => for _ in 0..number(words[1]) { text.pop() }
      "keep" => kept = text.slice(number(words[1]), text.len() + 9).unwrap_or("") + words[2]
      "drop" => kept = ""
      "at" => {
        let at = number(words[1])
        print(format!("{} {} ", text.char_at(at).unwrap_or('-'), kept.char_at(at).unwrap_or('-')))
        log(kept.slice(at, at + 40).unwrap())
      }
      _ => {
        let wanted = words[1]
        let ends = (text.find(wanted).unwrap_or(0), text.rfind(wanted).unwrap_or(0))
        log(ends, text.count(wanted), text.replace(wanted, "é").len(), text.ends_with(wanted))
      }
    }
  }
}
"""


def output(mighty, backend, source, lines):
    stdin = "".join(f"{line}\n" for line in lines)
    done = mighty("run", "--backend", backend, "a.mty", files={"a.mty": source}, stdin=stdin)
    assert done.stderr == ""
    return done.stdout.split("\n")[:-1]


def test_edits_indexing_and_searches_agree_with_pythons(mighty, backend):
    chance, text, kept, lines, expected = random.Random(4), "", "", [], []

    def word(longest):
        return "".join(chance.choices("aaaaaabé€😀", k=chance.randint(1, longest)))

    for _ in range(3000):
        verb, at = chance.choice(["push", "pop", "keep", "drop", "at", "find"]), len(text)
        piece, count, at = word(6), chance.randrange(60), chance.randint(0, at + 2)
        if verb == "push":
            text += piece * count
            lines.append(f"push {piece} {count}")
        elif verb == "pop":
            text = text[: max(len(text) - count * 3, 0)]
            lines.append(f"pop {count * 3}")
        elif verb in ("keep", "drop"):
            kept = text[at // 4 :] + piece if verb == "keep" else ""
            lines.append(f"{verb} {at // 4} {piece}")
        elif verb == "at":
            lines.append(f"at {at}")
            expected.append(
                f"{text[at : at + 1] or '-'} {kept[at : at + 1] or '-'} {kept[at:][:40]}"
            )
        else:
            piece = text[at : at + count] + chance.choice(["", "b"]) or piece
            whole, wanted = text.encode(), piece.encode()
            ends = max(whole.find(wanted), 0), max(whole.rfind(wanted), 0)
            size, is_end = len(text.replace(piece, "é").encode()), str(text.endswith(piece)).lower()
            lines.append(f"find {piece}")
            expected.append(f"{ends} {text.count(piece)} {size} {is_end}")
    assert output(mighty, backend, TEXT, lines) == expected


def test_short_decimals_print_as_pythons_do(mighty, backend):
    source = """fn main() {
      for line in std.io.lines().unwrap() {
        let number = line.parse::[F64]().unwrap()
        log(number, format!("{:.0} {:.2} {:.9}", number, number, number), number as I64)
      }
    }"""
    chance = random.Random(5)
    numbers = [round(chance.uniform(-9, 9) * 10 ** (n % 14), n % 9 + n % 7) for n in range(2000)]
    numbers += [n / 8 for n in range(-20, 20)]
    numbers = [each for each in numbers if "e" not in repr(each)]
    expected = [f"{repr(n).removesuffix('.0')} {n:.0f} {n:.2f} {n:.9f} {int(n)}" for n in numbers]
    assert output(mighty, backend, source, numbers) == expected


def test_json_is_read_and_refused_alike(mighty, backend):
    source = """fn main() {
      for line in std.io.lines().unwrap() {
        match std.json.parse(line) { Ok(value) => log(value), Err(_) => log("refused") }
      }
    }"""
    valid = [
        r'{"é": ["\u00e9\ud83d\ude00", "é"], "a": {}, "a": [[], -0.5, true, null]}',
        r'["\\u0041", "\u0001\b\/", "]]]", 1E2]',
        "[" * 128 + "]" * 128,
        "[" + '"[[",' * 200 + "1]",
    ]
    invalid = ["NaN", "[-Infinity]", "1e999", "9" * 400, r'"\ud800"', r'"\u+123"', "01", "[1,]"]
    invalid += ["[" * 129 + "]" * 129, '["]",' * 200_000, '"\t"', "1 2", r'{"a": 1e999, "a": 1}']
    invalid += [r'{"a": "\ud800", "a": 1}', r'"\u1_23"', r'"\u 123"']
    expected = [
        json.dumps(json.loads(each), ensure_ascii=False, sort_keys=True, separators=",:")
        for each in valid
    ]
    expected = [each.replace("100.0", "100") for each in expected] + ["refused"] * len(invalid)
    assert output(mighty, backend, source, valid + invalid) == expected


def test_styles_are_applied_as_the_library_applies_them(mighty, backend):
    """A style with a fill beyond ASCII is never left to the host, so it is the model."""
    values = {
        "": ["0", "-42", "7u8", '"ab"', '"é"', 'String.from("abc")', "true"],
        ".1": ["-0.04", "2.25", "0.0 / 0.0", "-1.0 / 0.0", "1.5f32", '"abc"', "12"],
        "x": ["255", "-255"],
        "X": ["255"],
        "b": ["5u8"],
    }
    calls = [
        f'same(format!("{{:~{style}}}", {value}), format!("{{:·{style}}}", {value}))'
        for kind, each in values.items()
        for shape in ("<7", "^+8", ">#9", "<07", "^+#09")
        for value in each
        if (style := shape + kind) and (value[-1] not in '")e' or shape == "<7")
        if "#" not in shape or kind.isalpha()
    ]
    source = 'fn same(a: Str, b: Str) { log(a == b.replace("·", "~")) }\n'
    source += "fn main() {\n" + "\n".join(calls) + "\n}"
    assert output(mighty, backend, source, []) == ["true"] * len(calls)


def test_sorting_is_stable_for_every_shape_of_input(mighty, backend):
    source = """fn main() {
      for line in std.io.lines().unwrap() {
        let mut pairs = line.split(" ").map(fn(word) { word + "" }).enumerate()
        pairs.sort_by(fn(left, right) { left.1.cmp(right.1) })
        log(pairs.map(fn(pair) { pair.0 }))
      }
    }"""
    chance = random.Random(6)
    inputs = [
        [chance.randrange(k) for _ in range(n)] for n in (1, 13, 70, 900) for k in (2, 9, 999)
    ]
    inputs += [[*range(700, 0, -1)], [*range(300), *range(300, 0, -1)], [*range(500), 3]]
    inputs.append(defeating_quicksort(600))
    expected = [str(sorted(range(len(each)), key=each.__getitem__)) for each in inputs]
    lines = [" ".join(f"{number:04}" for number in each) for each in inputs]
    assert output(mighty, backend, source, lines) == expected


def defeating_quicksort(count):
    """Each number that may be tried as the pivot is among the least, so that merging takes over."""

    def samples(places):
        part = len(places) // 8
        if part < 8:
            return [places[part // 2 + part * n] for n in (0, 4, 7)]
        thirds = places[:part], places[part * 4 : part * 5], places[-part:]
        return [place for third in thirds for place in samples(third)]

    numbers, left = {}, [*range(count)]
    for _ in range(25):
        for place in samples(left):
            numbers.setdefault(place, len(numbers))
        pivot = sorted(numbers[place] for place in samples(left))[len(samples(left)) // 2]
        left = [place for place in left if numbers.get(place, count) > pivot]
    return [numbers.get(place, count + place * 7 % 101) for place in range(count)]
