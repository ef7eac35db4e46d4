"""Whether patterns cover every value, and whether each can be reached.

This is Maranget's usefulness algorithm, run once for the whole match: the values are split by
constructor, column by column, and the first row that survives into each region is reachable.
Where some region meets only wildcards, it alone decides those rows and whether a value is missed.
"""

from bisect import bisect_left
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Fix, Report
from mighty.diagnostics.source import Span, end_point
from mighty.hir import constants, nodes, types
from mighty.hir.items import Impl, Shape, in_library, is_enum, variant_count
from mighty.hir.nodes import Pattern, Wildcard
from mighty.hir.types import Ty

_MAX_WORK = 500_000  # rows visited, beyond a share for each arm; the problem is NP-hard
_ANY = Wildcard(0)
_SURROGATES = (0xD800, 0xE000)


class _Row(NamedTuple):
    patterns: tuple[Pattern, ...]
    arm: int
    guarded: bool
    matters: bool = True  # whether this region can tell anything new about its arm
    was_wildcard: bool = False  # in the column that was last split


class _IllTypedError(Exception):
    """An error is reported already, and anything said here would be noise."""


class _TooIntricateError(Exception):
    pass


def check_match(report: Report, match: nodes.Match) -> None:
    if not match.arms and (match.subject.ty is types.NEVER or not variant_count(match.subject.ty)):
        return
    rows = [_Row((arm.pattern,), index, bool(arm.guard)) for index, arm in enumerate(match.arms)]
    search = _Search(report, match.subject.span, rows)
    missing = search.missing
    if missing:
        message, help = f"this match does not cover `{missing[0]}`", "add an arm for it, or `_ =>`"
        if match.arms:
            edits = [(end_point(match.arms[-1].span), f', {missing[0]} => panic("not handled")')]
            help = Fix(help, "add_match_arm", edits, confidence=0.6)
        report.error(Code.NON_EXHAUSTIVE_MATCH, match.subject.span, message, help=help)
    for index, arm in enumerate(match.arms):
        if search.is_complete and index not in search.reached:
            message = "earlier arms cover every value that this one matches"
            report.warn(Code.UNREACHABLE_MATCH_ARM, arm.pattern.span, message)


def check_irrefutable(report: Report, pattern: Pattern) -> None:
    if missing := _Search(report, pattern.span, [_Row((pattern,), 0, guarded=False)]).missing:
        message = f"this pattern does not cover `{missing[0]}`"
        report.error(Code.NON_EXHAUSTIVE_MATCH, pattern.span, message, help="use `if let`")


class _Search:
    def __init__(self, report: Report, span: Span, rows: list[_Row]) -> None:
        self.reached: set[int] = set()
        self.missing: list[str] | None = None
        self.is_complete = False
        self._work_left = _MAX_WORK + 100 * len(rows)
        try:
            self.missing = self._uncovered(rows, 1, is_asked=True)
            self.is_complete = True
        except _IllTypedError:
            pass
        except _TooIntricateError:
            message = "these patterns combine in too many ways to be checked"
            help = "match on a few of the parts at a time"
            report.error(Code.DEPTH_LIMIT_EXCEEDED, span, message, help=help)

    def _uncovered(self, rows: list[_Row], width: int, *, is_asked: bool) -> list[str] | None:
        """A value for each column that no row matches, if there is one and it is asked for."""
        rows = self._that_count(rows, is_asked=is_asked)
        if not rows:
            return ["_"] * width if is_asked else None
        if width == 0:
            self.reached.update(row.arm for row in rows)
            return [] if is_asked and rows[-1].guarded else None
        rows = [row._replace(was_wildcard=isinstance(row.patterns[0], Wildcard)) for row in rows]
        # A guarded wildcard hides nothing, so it joins only the regions that could reach it.
        floating = [row for row in rows if row.guarded and row.was_wildcard]
        rows = [row for row in rows if not (row.guarded and row.was_wildcard)]
        regions = _regions(rows, [row.patterns[0] for row in rows if not row.was_wildcard])
        plain = next((each for each in regions if all(row.was_wildcard for row in each[2])), None)
        found = None
        for region in regions:
            name, arity, chosen = region
            decides = plain is None or region is plain
            if not decides:
                chosen = [
                    row._replace(matters=False) if row.was_wildcard else row for row in chosen
                ]
            elif floating := [row for row in floating if row.arm not in self.reached]:
                columns = (_ANY,) * arity
                joined = [row._replace(patterns=columns + row.patterns[1:]) for row in floating]
                chosen = sorted(chosen + joined, key=attrgetter("arm"))
            asks = is_asked and decides and found is None
            if (missing := self._uncovered(chosen, arity + width - 1, is_asked=asks)) is not None:
                found = [name.format(*missing[:arity]), *missing[arity:]]
        return found

    def _that_count(self, rows: list[_Row], *, is_asked: bool) -> list[_Row]:
        """The rows that may yet be reached here, and those that could hide one or cover a value."""
        kept, last = [], 0
        for row in (expanded for each in rows for expanded in _expand(each)):
            is_open = row.matters and row.arm not in self.reached
            if is_open or not row.guarded:
                kept.append(row)
                last = len(kept) if is_open or is_asked else last
            if not row.guarded and all(isinstance(each, Wildcard) for each in row.patterns):
                break
        self._work_left -= last
        if self._work_left < 0:
            raise _TooIntricateError
        return kept[:last]


def _expand(row: _Row) -> list[_Row]:
    """The rows whose first patterns are plain constructors or wildcards."""
    if not row.patterns:
        return [row]
    head, rest = row.patterns[0], row.patterns[1:]
    if isinstance(head, nodes.Bind | nodes.Through):
        options = [head.inner or _ANY]
    elif isinstance(head, nodes.AnyOf):
        options = head.options
    elif isinstance(head, nodes.Equals) and isinstance(head.value, nodes.Unresolved):
        raise _IllTypedError
    else:
        return [row]
    return [each for option in options for each in _expand(row._replace(patterns=(option, *rest)))]


def _regions(rows: list[_Row], heads: list[Pattern]) -> list[tuple[str, int, list[_Row]]]:
    """For each class of values in the first column: its name, its arity, and the rows it meets."""
    if not heads:
        return [("_", 0, [row._replace(patterns=row.patterns[1:]) for row in rows])]
    ty = heads[0].ty
    if types.mentions(ty, types.UNKNOWN) or ty is types.NEVER:
        raise _IllTypedError
    if any(isinstance(head, nodes.Sequence) for head in heads):
        return _by_length(rows, ty)
    if any(isinstance(head, nodes.Destructure) for head in heads):
        return _by_variant(rows, heads, ty)
    if ty in types.WIDTHS or ty is types.BOOL:
        return _by_interval(rows, ty)
    keys = {id(head): _literal_key(head) for head in heads}
    groups: dict[object, list[_Row]] = {key: [] for key in (*keys.values(), None)}
    for row in rows:
        key = keys.get(id(row.patterns[0]))
        for group in groups.values() if key is None else [groups[key]]:
            group.append(row._replace(patterns=row.patterns[1:]))
    return [("_", 0, group) for group in groups.values()]


def _by_length(rows: list[_Row], ty: Ty) -> list[tuple[str, int, list[_Row]]]:
    """Each length that a pattern names is a class of values, and all longer ones are one more."""
    heads = [_as_sequence(row.patterns[0]) for row in rows]
    front = max(len(head.first) for head in heads)
    back = max(len(head.last) for head in heads)
    longest = max([front + back, *[len(head.first) + 1 for head in heads if not head.rest]])
    lengths = [min(ty.head, longest)] if ty.kind is types.ARRAY else range(longest + 1)
    regions = []
    for length in lengths:
        group = []
        for row, head in zip(rows, heads, strict=True):
            skipped = length - len(head.first) - len(head.last)
            if skipped == 0 or (skipped > 0 and head.rest):
                columns = (*head.first, *[_ANY] * skipped, *head.last, *row.patterns[1:])
                guarded = row.guarded or isinstance(row.patterns[0], nodes.Equals)
                group.append(row._replace(patterns=columns, guarded=guarded))
        holes = ["{}"] * length
        if length == longest:
            holes.insert(length - back, "..")
        regions.append((f"[{', '.join(holes)}]", length, group))
    return regions


def _as_sequence(head: Pattern) -> nodes.Sequence:
    if isinstance(head, nodes.Destructure):
        return nodes.Sequence(head.span, head.fields, None, [])
    return head if isinstance(head, nodes.Sequence) else nodes.Sequence(head.span, [], _ANY, [])


def _literal_key(head: Pattern) -> object:
    is_literal = isinstance(head, nodes.Equals) and isinstance(head.value, nodes.Literal)
    return head.value.value if is_literal else head  # type: ignore[attr-defined]


def _by_variant(
    rows: list[_Row], heads: list[Pattern], ty: Ty
) -> list[tuple[str, int, list[_Row]]]:
    arities = {h.variant: len(h.fields) for h in heads if isinstance(h, nodes.Destructure)}
    absent = next((index for index in range(variant_count(ty)) if index not in arities), None)
    if max(arities) >= variant_count(ty):
        raise _IllTypedError
    groups: dict[int, list[_Row]] = {index: [] for index in sorted(arities)}
    if absent is not None:
        groups[absent] = []
    for row in rows:
        head, rest = row.patterns[0], row.patterns[1:]
        if isinstance(head, nodes.Destructure):
            if len(head.fields) != arities[head.variant]:
                raise _IllTypedError
            groups[head.variant].append(row._replace(patterns=(*head.fields, *rest)))
            continue
        guarded = row.guarded or not isinstance(head, Wildcard)
        for index, group in groups.items():
            columns = (*[_ANY] * arities.get(index, 0), *rest)
            group.append(row._replace(patterns=columns, guarded=guarded))
    return [(_template(ty, i, arities.get(i)), arities.get(i, 0), g) for i, g in groups.items()]


def _template(ty: Ty, index: int, arity: int | None) -> str:
    """How a variant is written, with a `{}` for each field that is examined."""
    holes = ", ".join(["{}"] * (arity or 0))
    if ty.kind is types.UNION:
        return holes or str(ty.args[index])
    if ty.kind is not types.ADT:
        return f"[{holes}]" if ty.kind is types.ARRAY else f"({holes})"
    variant = ty.head.variants[index]
    hole = "_" if arity is None else "{}"
    qualified = is_enum(ty) and "bare_variants" not in ty.head.attributes
    name: str = f"{ty.head.name}.{variant.name}" if qualified else variant.name
    if variant.is_positional and ty.head.shape is Shape.ENUM:
        return f"{name}({', '.join([hole] * len(variant.fields))})" if variant.fields else name
    return f"{name} {{{{ {', '.join(f'{field}: {hole}' for field in variant.fields)} }}}}"


def _by_interval(rows: list[_Row], ty: Ty) -> list[tuple[str, int, list[_Row]]]:
    least, greatest = (0, 1) if ty is types.BOOL else types.bounds_of(ty)
    edges = {least, greatest + 1}
    if ty is types.CHAR:
        edges = {0, *_SURROGATES, 0x110000}
    whole = (min(edges), max(edges))
    intervals = [_interval(row.patterns[0], whole) for row in rows]
    edges.update(min(max(e, whole[0]), whole[1]) for each in intervals if each for e in each)
    starts = sorted(edges)
    groups: list[list[_Row]] = [[] for _ in starts[1:]]
    for row, interval in zip(rows, intervals, strict=True):
        # A constant whose value is not known here may match anything, and covers nothing.
        rest = row._replace(patterns=row.patterns[1:], guarded=row.guarded or interval is None)
        low, high = interval or whole
        for group in groups[bisect_left(starts, low) : bisect_left(starts, high)]:
            group.append(rest)
    regions = [
        (low, high, group)
        for (low, high), group in zip(pairwise(starts), groups, strict=True)
        if not (ty is types.CHAR and _SURROGATES[0] <= low < _SURROGATES[1])
    ]
    # The example that is nearest to zero reads best.
    examples = [(min(max(0, low), high - 1), group) for low, high, group in regions]
    return [(_shown(n, ty), 0, group) for n, group in sorted(examples, key=lambda e: abs(e[0]))]


def _interval(head: Pattern, whole: tuple[int, int]) -> tuple[int, int] | None:
    if isinstance(head, nodes.Equals):
        value = _known(head.value)
        return None if value is None else (value, value + 1)
    if isinstance(head, nodes.Between):
        low, high = _known(head.low), _known(head.high)
        return None if low is None or high is None else (low, high + head.inclusive)
    return whole


def _known(value: nodes.Expr) -> int | None:
    if isinstance(value, nodes.ConstUse):
        return constants.value_of(value.const)
    if isinstance(value, nodes.Call) and isinstance(impl := value.function.owner, Impl):
        if in_library(value.function.module):
            return constants.limit_of(value.ty, value.function.name)
        const = value.function.module.package.const_of.get(value.function)
        return constants.value_of(const) if const and not impl.generics else None
    return (
        value.value if isinstance(value, nodes.Literal) and isinstance(value.value, int) else None
    )


def _shown(value: int, ty: Ty) -> str:
    if ty is types.CHAR:
        return f"'\\u{{{{{value:x}}}}}'"
    return str(bool(value)).lower() if ty is types.BOOL else str(value)
