"""What the programs of one compilation have in common, so that the library is compiled once."""

import functools
from random import Random

from . import library, resources
from .arithmetic import BITS, FLOATS
from .types import is_key

# This many families in a row use every form and every holding between them.
CYCLE = 4


class Family:
    def __init__(self, number):
        self.number = number
        self._random = random = Random(number)
        # A few types, so that a program's variables meet each other.
        self.integers = [*random.sample(sorted(BITS), 2), "I32"]
        self.types = [*self.integers, *self.integers, "Bool", "Str", random.choice(sorted(FLOATS))]
        self.types.append(random.choice(("String", "Char", "Str")))
        for _ in range(3):
            self.types += [self._compound()] * 2
        key = self._key() if number % 2 else self.integers[0]
        self.collections = [("Vec", self._any()), ("Map", key, self._any())]
        self.types += self.collections
        self.fallible = ("Result", self._any(), "Str")
        self.holdings = resources.HOLDINGS[number % CYCLE :: CYCLE]
        types = {"T": self.collections[0][1], "U": self._any(), "K": self._key()}
        types["N"] = self.integers[0]
        self.forms = [form.at(types) for form in library.FORMS[number % CYCLE :: CYCLE]]

    def _any(self):
        return self._random.choice(self.types)

    def _key(self):
        return self._random.choice([*filter(is_key, self.types), ("Tuple", "I32", "Str")])

    def _compound(self):
        item, other = self._any(), self._any()
        return self._random.choice(
            [
                *("Cell", "Record", "Shape", "Tree", ("Vec", "I32"), ("Vec", item), ("Vec", item)),
                *[(kind, item) for kind in ("Option", "Array", "Box", "VecDeque")],
                *[(kind, item, other) for kind in ("Tuple", "Pair", "Either", "Result")],
                *(("Map", self._key(), item), ("Set", self._key())),
            ]
        )


family = functools.lru_cache(CYCLE)(Family)
