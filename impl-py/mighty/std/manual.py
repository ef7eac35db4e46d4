"""The library's manual, from its source: `python -m mighty.std.manual > docs/library.md`."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import attrs

_ROOT = Path(__file__).parent
_INTRODUCTION = """\
# The standard library

Generated from the `///` comments in `impl-py/mighty/std` by `python -m mighty.std.manual`.

The prelude needs no `use`. An argument that is shown as `&T` may be written without the `&`.
`Slice[T]` is `&[T]`, whose methods arrays and vectors have too. `Integer`, `Float` and `Number`
stand for every such type, and `Any` for every type. Anything that an engine supports gives the same
result there as on the others.

**Chains.** `map`, `filter` and the like give a Vec, but steps written in one expression run as one
loop, with no vectors between. As in Rust, each element passes through every step before the next
starts, and the chain stops once its last step needs no more. A `for` over a chain is its last step.

- These continue a chain: `iter`, `map`, `filter`, `filter_map`, `enumerate`, `zip`, `take`,
  `take_while` and `skip_while`.
- These end one: `fold`, `sum`, `product`, `count`, `any`, `all`, `find`, `find_index`, `for_each`,
  `flat_map`, `partition` and `to_set`.
- Any other method, and a 33rd step, first lets the steps before it finish.

**Copies.** Collections are values, and `get`, `first` and `last` give copies. None is made in these
forms, so each takes the same time however large the collection is:

- passing a collection to a function that only reads it, and `v = f(v)`, also for a field, an
  element or a map's value;
- reading what `get` gives, after `unwrap`, `expect` or a pattern, while its source stays unchanged;
- `m[k].push(x)`, `m.get_or_insert(k, Vec.new()).push(x)`, and a `get` that an `insert` under the
  same key follows within a few plain statements.

`keys`, `values`, `chars` and `char_count` take time for every element, and `remove(0)` moves every
element. In a loop, prefer `first_key`, `char_at` and a `VecDeque`. The interpreter, like Python,
copies text to append to it while anything else holds it; a function that builds text should take a
`&mut String`.
"""
_IMPL = re.compile(r"impl(?:\[(.*?)\] | )(\w+)(\[.*\]|) \{$")
_PUBLIC = re.compile(r"\s*pub (fn|struct|enum|trait|type|const|macro) (\w+)")
_PRELUDE = "The prelude"
_FUNCTIONS = "Functions and macros"


@attrs.define
class _Section:
    notes: list[str] = attrs.Factory(list)
    rows: list[str] = attrs.Factory(list)


def manual() -> str:
    chapters: dict[str, dict[str, _Section]] = defaultdict(lambda: defaultdict(_Section))
    for path in [*sorted(_ROOT.glob("core/*.mty")), *sorted(_ROOT.glob("*.mty"))]:
        if path.stem != "placeholders":
            title = _PRELUDE if path.parent.name == "core" else f"`std.{path.stem}`"
            _read(path.read_text(encoding="utf-8").splitlines(), chapters[title], title)
    lines = [_INTRODUCTION]
    for title, sections in chapters.items():
        lines += _chapter(title, sections)
    return "\n".join(lines)


def _chapter(title: str, sections: dict[str, _Section]) -> Iterator[str]:
    shown = {name: each for name, each in sections.items() if each.rows or (name and each.notes)}
    if shown:
        yield f"## {title}\n"
        yield from (f"{note}\n" for note in sections[""].notes)
    for name in sorted(shown, key=lambda name: (name != _FUNCTIONS, name)):
        yield f"### {name}\n"
        yield from (f"{note}\n" for note in shown[name].notes)
        if shown[name].rows:
            yield "\n".join(["| Signature | Notes |", "|---|---|", *shown[name].rows, ""])


def _read(lines: list[str], sections: dict[str, _Section], title: str) -> None:
    heading = [line[2:].strip() for line in takewhile(lambda line: line[:3] == "// ", lines)]
    if heading and title != _PRELUDE:
        sections[""].notes.append(" ".join(heading))
    notes: list[str] = []
    attributes: list[str] = []
    owner, condition = _FUNCTIONS, ""
    for index, line in enumerate(lines):
        if line.lstrip().startswith(("///", "#[")):
            (notes if "///" in line else attributes).append(line.strip().removeprefix("/// "))
            continue
        if impl := _IMPL.match(line):
            owner, condition = _owner(*impl.groups(""))
            sections[owner].notes += [" ".join(notes)] * bool(notes)
        elif line[:1].isalpha():
            owner, condition = _FUNCTIONS, ""
        if public := _PUBLIC.match(line):
            kind, name = public.groups()
            shows_parts = kind in ("enum", "trait") or "#[public_fields]" in attributes
            signature = _signature(lines[index:], kind, shows_parts=shows_parts)
            if kind in ("fn", "const", "macro"):
                note = " ".join([*notes, condition]).strip().replace("|", "\\|")
                sections[owner].rows.append(f"| `{signature}` | {note} |")
            else:
                sections[name].notes.insert(0, " ".join([f"`{signature}`", *notes]))
        notes, attributes = [], []


def _owner(generics: str, name: str, arguments: str) -> tuple[str, str]:
    """The section for an impl's methods, and what it asks of the type's arguments."""
    bounds = dict(re.findall(r"(\w+): (\w+)", generics))
    if name in bounds:
        return bounds[name], ""
    needs = [f"`{parameter}: {bound}`" for parameter, bound in bounds.items()]
    if arguments and not re.fullmatch(r"\[[\w, ]+\]", arguments):
        needs.insert(0, f"`{name}{arguments}`")
    return name, f"For {', '.join(needs)}." if needs else ""


def _signature(lines: list[str], kind: str, *, shows_parts: bool) -> str:
    opening, closing = "{}" if shows_parts else "()"
    text, *rest = lines
    while text.count(opening) > text.count(closing) and (shows_parts or " {" not in text):
        text += " " + rest.pop(0).partition("//")[0]
    if not shows_parts and kind != "type":
        text = re.split(r" \{| =", text)[0]
    return " ".join(text.split()).removeprefix("pub ")


if __name__ == "__main__":
    sys.stdout.write(manual())
