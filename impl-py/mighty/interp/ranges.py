"""The least and greatest value of each integer expression, so that needless checks can go.

The function is walked in order, narrowing each variable by its assignments and by the tests on
the way. At the head of a loop, what the loop assigns may be anything that the function ever gives
it. Those ranges start empty, and the walk is repeated until they stop growing.
"""

from collections import defaultdict
from collections.abc import Collection

from mighty.hir import types
from mighty.hir.types import BOOL, Ty
from mighty.interp.primitives import LENGTHS, WRAPPING
from mighty.sir import nodes as sir

Range = tuple[int, int]
_Known = dict[sir.Local, Range]

_LENGTH: Range = (0, 2**48)  # no address space holds more
# A 64-bit variable that starts small and moves by a few at a time would need centuries to overflow.
_SMALL_START, _SMALL_STEP, _TALLY = 2**48, 16, (-(2**62), 2**62)
_MAX_KNOWN = 48  # each branch copies what is known
_MAX_WALKS = 5
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def fits(found: Range, ty: Ty) -> bool:
    least, greatest = types.bounds_of(ty)
    return least <= found[0] and found[1] <= greatest


def exact(symbol: str, left: Range, right: Range) -> Range | None:
    """Of an operation on unbounded integers, if that is known."""
    (a, b), (c, d) = left, right
    match symbol:
        case "+":
            return a + c, b + d
        case "-":
            return a - d, b - c
        case "*":
            return min(corners := (a * c, a * d, b * c, b * d)), max(corners)
        case "/" if c >= 0:
            return -(-min(a, 0) // max(c, 1)), max(b, 0) // max(c, 1)
        case "%":
            size = max(-c, d, 1) - 1
            return max(min(a, 0), -size), min(max(b, 0), size)
        case "&" if a >= 0 or c >= 0:
            return 0, min(high for low, high in (left, right) if low >= 0)
        case "|" | "^" if a >= 0 and c >= 0:
            return 0, (1 << max(b, d).bit_length()) - 1
        case ">>":
            return min(a, 0) >> max(c, 0), max(b, 0) >> max(c, 0)
        case "<<" if a >= 0 and 0 <= d < 128:
            return a, b << d
    return None


def _hull(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])


def _within(found: Range, limits: Range) -> Range:
    """Where the two do not meet the code cannot run, and any range will do."""
    low, high = max(found[0], limits[0]), min(found[1], limits[1])
    return (low, high) if low <= high else found


def _joined(ends: list[_Known | None]) -> _Known | None:
    reached = [each for each in ends if each is not None]
    if not reached:
        return None
    first, *others = reached
    for other in others:
        first = {x: _hull(first[x], other[x]) for x in first if x in other}
    return first


class Ranges:
    def __init__(self, function: sir.Function, boxed: Collection[sir.Local]) -> None:
        self._boxed = boxed
        self._found: dict[sir.Expr, Range] = {}
        self._ever: _Known = {
            each: types.bounds_of(each.ty) for each in function.parameters if self._tracks(each)
        }
        self._assigned: dict[sir.Statement, set[sir.Local]] = {}
        self._sources: dict[sir.Local, list[sir.Expr]] = defaultdict(list)
        self._scan(function.body)
        self._limits = {
            x: _TALLY for x in self._sources if x not in self._ever and self._tallies(x)
        }
        self._is_growing, self._walks = True, 0
        while self._is_growing:
            self._is_growing = False
            self._walks += 1
            self._found.clear()
            self._block(function.body, {})
            self._is_growing &= bool(self._assigned) and self._walks <= _MAX_WALKS

    def of(self, node: sir.Expr) -> Range:
        return self._found.get(node) or types.bounds_of(node.ty)

    def _tracks(self, place: sir.Place) -> bool:
        is_own = isinstance(place, sir.Local) and not place.is_global and place not in self._boxed
        return is_own and place.ty in types.WIDTHS

    def _scan(self, body: list[sir.Statement]) -> set[sir.Local]:
        assigned: set[sir.Local] = set()
        for statement in body:
            if isinstance(statement, sir.Assign) and isinstance(statement.place, sir.Local):
                if self._tracks(statement.place):
                    assigned.add(statement.place)
                    self._sources[statement.place].append(statement.value)
            for block in sir.blocks_of(statement):
                inner = self._scan(block)
                assigned |= inner
                if isinstance(statement, sir.Loop | sir.Count):
                    self._assigned[statement] = inner
        return assigned

    def _tallies(self, local: sir.Local) -> bool:
        def is_slight(value: sir.Expr) -> bool:
            match value:
                case sir.Const(value=int(start)):
                    return abs(start) <= _SMALL_START
                case sir.Binary(
                    operator="+" | "-", left=sir.Read(place=place), right=sir.Const(value=int(step))
                ):
                    return place is local and abs(step) <= _SMALL_STEP
            return False

        return types.WIDTHS[local.ty][0] >= 64 and all(map(is_slight, self._sources[local]))

    def _widest(self, local: sir.Local) -> Range:
        bounds = types.bounds_of(local.ty)
        return _within(bounds, self._limits.get(local, bounds))

    def _set(self, known: _Known, local: sir.Local, found: Range) -> None:
        known.pop(local, None)
        known[local] = found
        if len(known) > _MAX_KNOWN:
            del known[next(iter(known))]

    def _assign(self, known: _Known, local: sir.Local, found: Range) -> None:
        least, greatest = widest = self._widest(local)
        self._set(known, local, found := _within(found, widest))
        before = self._ever.setdefault(local, found)
        low, high = _hull(before, found)
        if (low, high) != before:
            self._is_growing = True
            if self._walks > 1:
                low = low if low == before[0] else 0 if low >= 0 else least
                high = high if high == before[1] else greatest
            self._ever[local] = low, high

    def _block(self, body: list[sir.Statement], known: _Known) -> _Known | None:
        """What is known after it, or None if it never ends there. It may change `known`."""
        for statement in body:
            after = self._statement(statement, known)
            if after is None:
                return None
            known = after
        return known

    def _statement(self, statement: sir.Statement, known: _Known) -> _Known | None:
        if isinstance(statement, sir.If):
            ends = []
            for test, body in statement.branches:
                self._visit(test, known)
                ends.append(self._block(body, self._given(test, True, dict(known))))
                self._given(test, False, known)
            return _joined([*ends, self._block(statement.otherwise, known)])
        found = [self._visit(root, known) for root in sir.roots_of(statement)]
        if isinstance(statement, sir.Assign) and isinstance(statement.place, sir.Local):
            if self._tracks(statement.place):
                self._assign(known, statement.place, found[0])
        elif isinstance(statement, sir.Loop | sir.Count):
            for local in self._assigned[statement]:
                if local in self._ever:
                    gives_up = self._walks > _MAX_WALKS
                    self._set(known, local, self._widest(local) if gives_up else self._ever[local])
            inside = dict(known)
            if isinstance(statement, sir.Count) and self._tracks(statement.counter):
                low, high = found[0][0], found[1][1] - (not statement.inclusive)
                self._set(inside, statement.counter, (low, max(low, high)))
            self._block(statement.body, inside)
        elif isinstance(statement, sir.Break | sir.Continue | sir.Return | sir.Unreachable):
            return None
        return known

    def _given(self, test: sir.Expr, outcome: bool, known: _Known) -> _Known:
        match test:
            case sir.Unary():
                self._given(test.operand, not outcome, known)
            case sir.Binary(operator="&&" | "||") if outcome == (test.operator == "&&"):
                self._given(test.right, outcome, self._given(test.left, outcome, known))
            case sir.Binary() if test.operator in _OPPOSITE and test.left.ty in types.WIDTHS:
                symbol = test.operator if outcome else _OPPOSITE[test.operator]
                self._narrow(test.left, symbol, self.of(test.right), known)
                self._narrow(test.right, _MIRRORED[symbol], self.of(test.left), known)
        return known

    def _narrow(self, node: sir.Expr, symbol: str, other: Range, known: _Known) -> None:
        if not (isinstance(node, sir.Read) and isinstance(node.place, sir.Local)):
            return
        if self._tracks(node.place):
            low, high = before = known.get(node.place) or self._widest(node.place)
            if symbol in ("<", "<=", "=="):
                high = other[1] - (symbol == "<")
            if symbol in (">", ">=", "=="):
                low = other[0] + (symbol == ">")
            if symbol == "!=" and other == (low, low):
                low += 1
            self._set(known, node.place, _within(before, (low, high)))

    def _visit(self, node: sir.Expr | sir.Place, known: _Known) -> Range:
        """The result means nothing unless the node is an integer expression."""
        if isinstance(node, sir.Local):
            return _LENGTH
        if isinstance(node, sir.Binary) and node.operator in ("&&", "||"):
            self._visit(node.left, known)
            return self._visit(
                node.right, self._given(node.left, node.operator == "&&", dict(known))
            )
        parts = [self._visit(operand, known) for operand in sir.operands(node)]
        if node.ty not in types.WIDTHS or not isinstance(node, sir.Expr):
            return _LENGTH
        bounds = types.bounds_of(node.ty)
        found = _within(bounds, self._result(node, parts, known) or bounds)
        # Lowering may use one node in several places.
        self._found[node] = _hull(found, self._found.get(node, found))
        return found

    def _result(self, node: sir.Expr, parts: list[Range], known: _Known) -> Range | None:
        wrapped = None
        match node:
            case sir.Const(value=int(value)):
                return value, value
            case sir.Read(place=sir.Local() as local):
                return known.get(local) or self._limits.get(local)
            case sir.Binary() if node.operator != "<<":
                return exact(node.operator, *parts)
            case sir.Unary(operator="-"):
                return exact("-", (0, 0), parts[0])
            case sir.Length():
                return _LENGTH
            case sir.Call(target=sir.Primitive(name=name)) if name in LENGTHS:
                return _LENGTH
            case sir.Call(target=sir.Primitive(name=name)) if name in WRAPPING:
                wrapped = exact(WRAPPING[name], *parts)
            case sir.Binary():
                wrapped = exact("<<", *parts)
            case sir.Call(target=sir.Primitive(name="chosen")):
                return _hull(parts[1], parts[2])
            case sir.Cast() if node.operand.ty is BOOL:
                return 0, 1
            case sir.Cast() if node.operand.ty in types.WIDTHS:
                wrapped = parts[0]
        return wrapped if wrapped and fits(wrapped, node.ty) else None
