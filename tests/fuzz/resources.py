"""Random statements about values with destructors, which print as they are dropped.

A holder is a variable that owns guards. Its value in the model is their numbers, in the order in
which they will be dropped.
"""

import attrs

from .model import Node

CONSTRUCTS = "guard guard_replaced guard_moved guard_moved_if guard_taken guard_added".split()

DECLARATIONS = """\
struct Guard { id: I32, name: Str }
impl Drop for Guard { fn drop(&mut self) { log("drop", self.name) } }
impl Weight for Guard { fn weight(&self) -> I64 { self.id as I64 } }
fn guard(id: I32) -> Guard { Guard { id, name: format!("{}", id) } }
fn spend[T](held: T) { log("spent") }
fn keyed(first: Guard, second: Guard) -> Map[I32, Guard] {
  let mut map = Map.new()
  map.insert(1, first)
  map.insert(0, second)
  map
}
"""


@attrs.frozen
class Holding:
    ty: str
    # With a `@` for each guard.
    text: str
    # Statements that take guards out and drop them, with the slice of those that go.
    takings: tuple = ()
    # Statements after which the holder cannot be used as a whole.
    last_uses: tuple = ()


_FIRST, _LAST, _ALL = slice(1), slice(-1, None), slice(None)
_VECTOR = Holding(
    "Vec[Guard]",
    "[@, @, @]",
    (
        ("spend(#.pop())", _LAST),
        ("spend(#.split_off(#.len().min(1)))", slice(1, None)),
        ('log("spent"); #.truncate(2)', slice(2, None)),
        ('log("spent"); #.clear()', _ALL),
    ),
    (
        ('log("spent"); for each in move # {}', _ALL),
        ('log("spent"); for each in move # { break }', _ALL),
    ),
)
HOLDINGS = (
    Holding("Guard", "@"),
    _VECTOR,
    _VECTOR,
    Holding("[Guard; 2]", "[@, @]"),
    Holding("Box[Guard]", "Box.new(@)", (), (("spend(#.into_inner())", _ALL),)),
    Holding("dyn Weight", "@"),
    Holding("Map[I32, Guard]", "keyed(@, @)", (("spend(#.drain())", _ALL),)),
    Holding(
        "Option[Guard]",
        "Some(@)",
        (("spend(#.take())", _ALL),),
        (('match # { Some(inner) => spend(inner), None => log("spent") }', _ALL),),
    ),
    Holding("(Guard, Guard)", "(@, @)", (), (("spend(#.0)", _FIRST), ("spend(#.1)", _LAST))),
    Holding(
        "Pair[Guard, Vec[Guard]]",
        "Pair { left: @, right: [@, @] }",
        (),
        (("spend(#.left)", _FIRST), ("spend(#.right)", slice(1, None))),
    ),
    Holding(
        "Either[Guard, Guard]",
        "Either.Both(@, @)",
        (),
        (("if let Either.Both(_, second) = # { spend(second) }", _LAST),),
    ),
)


@attrs.frozen
class Holder:
    name: str
    holding: Holding


def _spend(machine, name, part):
    held = list(machine.variables[name])
    machine.output.append("spent")
    machine.drop(held[part])
    del held[part]
    machine.variables[name] = tuple(held)


class Resources:
    """Mixed into the generator, which keeps `holders` and `own` for the block being written."""

    def resource(self):
        if not self.holders or self.chance(0.3):
            return self._new_holder()
        holder = self.random.choice(self.holders)
        makers = (self._replace, *(self._take, self._add, self._give_up) * 2)
        return self.random.choice(makers)(holder)

    def _filled(self, holding):
        first, *rest = holding.text.split("@")
        numbers = tuple(next(self.numbers) for _ in rest)
        parts = (f"guard({n}){text}" for n, text in zip(numbers, rest, strict=True))
        return first + "".join(parts), numbers

    def _new_holder(self):
        holder = Holder(self.fresh("g"), self.random.choice(self.family.holdings))
        text, numbers = self._filled(holder.holding)
        self.holders.append(holder)
        self.own.append(holder)

        def meaning(machine):
            machine.variables[holder.name] = numbers
            machine.holders.append(holder.name)

        return Node("guard", None, f"let mut {holder.name}: {holder.holding.ty} = {text}", meaning)

    def _replace(self, holder):
        text, numbers = self._filled(holder.holding)

        def meaning(machine):
            machine.drop(machine.variables[holder.name])
            machine.variables[holder.name] = numbers

        return Node("guard_replaced", None, f"{holder.name} = {text}", meaning)

    def _add(self, holder):
        def meaning(machine):
            machine.variables[holder.name] = (number, *machine.variables[holder.name])

        if holder.holding is _VECTOR:
            number = next(self.numbers)
            return Node("guard_added", None, f"{holder.name}.insert(0, guard({number}))", meaning)

    def _take(self, holder):
        if holder.holding.takings:
            return self._spending("guard_taken", holder, holder.holding.takings)

    def _give_up(self, holder):
        # Only in the block that declares it, so that no loop moves it twice.
        if holder not in self.own:
            return None
        self.holders.remove(holder)
        ways = (("spend(#)", _ALL), *holder.holding.last_uses)
        move = self._spending("guard_moved", holder, ways)
        if self.chance(0.4):
            return move
        parts = [self.expression("Bool", 1), move]
        return Node("guard_moved_if", None, "if $0 { $1 }", lambda m, c, s: m(c) and m(s), parts)

    def _spending(self, kind, holder, ways):
        text, part = self.random.choice(ways)
        name = holder.name
        return Node(kind, None, text.replace("#", name), lambda m: _spend(m, name, part))
