"""Forms that would be quadratic in a loop, were their collections copied."""

import re

FORMS = [
    "bag.items = add(bag.items, n)",
    "rows[n] = add(rows[n], n)",
    "table[n] = add(table[n], n)",
    "table[n] = table[n].push(n)",
    "let (more, _) = both(items); items = more",
    "let mut group = table.get(n).unwrap_or(Vec.new()); group.push(n); table.insert(n, group)",
    "if let Some(mut group) = table.get(n) { group.push(n); table[n] = group }",
    "let mut row = rows.get(n).unwrap(); row.push(n); rows.set(n, row)",
    "if let Some(group) = table.get(n) { log(group.len()) }",
    "log(rows.last().unwrap().len(), table.get(n).is_some())",
    'log(document.get("a").unwrap().at(n).unwrap().as_i64())',
    "log(pick(items, if n > 0 { 1 } else { 2 }))",
    "log(text.as_bytes()[n])",
    "items = add(items, items[0] + 1)",
    "bag.items = add(bag.items, bag.items.len() as I64)",
    "items = add(add(items, items[0]), n)",
    "items = add(items, if items[0] > 0 { 1 } else { 2 })",
    "pair = (add(pair.0, pair.1), pair.1 + 1)",
    "let more = add(pair.0, n); pair = (more, pair.1 + more[0])",
]
PROGRAM = """
struct Bag { items: Vec[I64] }
fn add(mut items: Vec[I64], n: I64) -> Vec[I64] { items.push(n); items }
fn both(items: Vec[I64]) -> (Vec[I64], I64) { (add(items, 0), 0) }
fn pick(items: Vec[I64], n: I64) -> I64 { items[n] }
fn main() {
  let mut items: Vec[I64] = [1]
  let mut bag = Bag { items: [1] }
  let mut pair: (Vec[I64], I64) = (Vec.new(), 0)
  let mut rows: Vec[Vec[I64]] = Vec.new()
  let mut table: Map[I64, Vec[I64]] = Map.new()
  let text = "1"
  let document = std.json.parse(text).unwrap()
  LOOPS
}
"""
COPYING = re.compile(r".*(clone (?!text)|\.(get|last|at|as_bytes)[\[(]).*", re.M)


def test_no_form_copies_its_collection(mighty):
    loops = "\n".join(f"for n in 0..9i64 {{ {form} }}" for form in FORMS)
    dump = mighty("dump", "--sir", "a.mty", files={"a.mty": PROGRAM.replace("LOOPS", loops)})
    main = dump.stdout.partition("fn main()")[2].partition("\nfn ")[0]
    assert main.count(" in 0 .. 9") == len(FORMS), dump.stderr
    assert [found[0] for found in COPYING.finditer(main)] == []


def test_a_text_that_is_formatted_last_is_moved(mighty):
    source = """
fn plain(text: Str) -> Str { format!("{}{}", text, 1) }
fn owned(text: String) -> String { format!("{}{}", text, 1) }
fn main() { log(plain("a"), owned("b")) }
"""
    dump = mighty("dump", "--sir", "a.mty", files={"a.mty": source}).stdout
    for name in ("plain", "owned"):
        assert "move text" in dump.partition(f"fn {name}(")[2].partition("\nfn ")[0]
