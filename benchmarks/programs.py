"""Long programs for timing the compiler, the same in Mighty and in Rust."""

import re

# Rust's syntax, which a few substitutions turn into Mighty's.
_UNIT = """\
struct Item# { weight: i64, price: i64 }

enum Offer# { Plain, Cut(i64), Bundle(i64, i64) }

impl Item# {
  fn cost(&self, offer: &Offer#) -> i64 {
    match *offer {
      Offer#::Plain => self.price,
      Offer#::Cut(cut) => self.price - cut,
      Offer#::Bundle(count, extra) => self.price * count + extra,
    }
  }
}

fn stock#(count: i64) -> Vec<Item#> {
  let mut items: Vec<Item#> = Vec::new();
  for n in 0..count {
    items.push(Item# { weight: n % 7 + #, price: n * 3 + 1 });
  }
  items
}

fn total#(seed: i64) -> i64 {
  let items = stock#(seed % 20 + 5);
  let mut sum: i64 = 0;
  let mut at: usize = 0;
  while at < items.len() {
    let weight = items[at].weight;
    let offer = if weight % 3 == 0 {
      Offer#::Plain
    } else if weight % 3 == 1 {
      Offer#::Cut(weight)
    } else {
      Offer#::Bundle(2, seed % 11)
    };
    sum += items[at].cost(&offer);
    at += 1;
  }
  (sum * sum + seed) % 100003
}

"""
LINES_EACH = _UNIT.count("\n") + 1


def _body(lines: int, mark: str, show: str) -> str:
    numbers = [str(n) for n in range(lines // LINES_EACH)]
    calls = "".join(f"  seed = total{n}(seed);\n" for n in numbers)
    main = f"fn main() {{\n  {mark};\n  let mut seed: i64 = 1;\n{calls}  {show};\n}}\n"
    return "".join(_UNIT.replace("#", n) for n in numbers) + main


def in_rust(lines: int) -> str:
    return _body(lines, 'eprint!("mark\\n")', 'println!("{seed}")')


def in_mighty(lines: int) -> str:
    text = re.sub(r"Vec<(\w+)>", r"Vec[\1]", _body(lines, 'eprintln("mark")', "log(seed)"))
    for rust, mighty in (("i64", "I64"), ("usize", "USize"), ("::", "."), (";\n", "\n")):
        text = text.replace(rust, mighty)
    return text
