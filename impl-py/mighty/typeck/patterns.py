"""Patterns, and the constructs that bind with them: `let`, `match`, `if let` and `for`."""

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import counted, did_you_mean
from mighty.hir import nodes, types
from mighty.hir.items import Shape, field_types, in_library, is_core
from mighty.hir.nodes import Expr, Pattern
from mighty.hir.synthetic import bind
from mighty.hir.types import BOOL, NEVER, REF, UNIT, UNKNOWN, USIZE, Ty, Var, resolve
from mighty.typeck import exhaustiveness, privacy, properties
from mighty.typeck.checker import Checker, LoopContext, infers
from mighty.typeck.control import Join, is_reply, loop_body
from mighty.typeck.unify import is_number, is_open, unify
from mighty.typeck.values import is_permissive, not_yet_known, pick_variant, range_ends


class _Matcher:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.bound: set[nodes.Local] = set()

    def pattern(self, pattern: Pattern, ty: Ty, behind: bool | None = None) -> Pattern:
        """`behind` is set under a reference, to whether that is mutable."""
        checker, ty = self.checker, resolve(ty)
        if isinstance(pattern, nodes.Bind):
            self._bind(pattern, ty, behind)
        elif isinstance(pattern, nodes.AnyOf):
            pattern.options = [self.pattern(option, ty, behind) for option in pattern.options]
        elif isinstance(pattern, nodes.Wildcard):
            pass
        elif ty.kind is REF or is_core(ty, "Box"):
            written = pattern.inner if isinstance(pattern, nodes.Through) else pattern
            if ty.kind is REF:
                behind = ty.head and behind is not False
            pattern = nodes.Through(pattern.span, self.pattern(written, ty.args[0], behind))
        elif isinstance(pattern, nodes.Through):
            # A binding of a Copy type is a copy already, so its `&` has nothing to undo.
            return self.pattern(pattern.inner, ty, behind)
        elif isinstance(pattern, nodes.VariantPattern):
            pattern = self._variant(pattern, ty, behind)
        elif isinstance(pattern, nodes.Destructure | nodes.OpenTuple):
            pattern = self._tuple(pattern, ty, behind)
        elif isinstance(pattern, nodes.Sequence):
            pattern = self._sequence(pattern, ty, behind)
        elif isinstance(pattern, nodes.Equals):
            value = pattern.value = checker.check(pattern.value, ty)
            if not isinstance(value, nodes.Literal):
                checker.later(lambda: _require_equality(checker, value))
        elif isinstance(pattern, nodes.Between):
            pattern.low, pattern.high = (
                checker.check(pattern.low, ty),
                checker.check(pattern.high, ty),
            )
            if not (ty in types.WIDTHS or is_number(ty) or ty is UNKNOWN):
                message = f"a range matches numbers and characters, and the value is `{ty}`"
                checker.report.error(Code.TYPE_MISMATCH, pattern.span, message)
        return checker.typed(pattern, ty)

    def _tuple(
        self, pattern: nodes.Destructure | nodes.OpenTuple, ty: Ty, behind: bool | None
    ) -> Pattern:
        if isinstance(pattern, nodes.Destructure):
            fields = pattern.fields
        else:
            skipped = len(ty.args) - len(pattern.first) - len(pattern.last)
            wildcards = [nodes.Wildcard(pattern.span) for _ in range(skipped)]
            fields = [*pattern.first, *wildcards, *pattern.last]
        items = [Var() for _ in fields]
        self._expect(pattern, types.tuple_of(*items), ty)
        typed = [
            self.pattern(field, item, behind) for field, item in zip(fields, items, strict=True)
        ]
        return nodes.Destructure(pattern.span, 0, typed)

    def _sequence(self, pattern: nodes.Sequence, ty: Ty, behind: bool | None) -> Pattern:
        item, count = Var(), len(pattern.first) + len(pattern.last)
        if ty.kind is types.SLICE or is_core(ty, "Vec"):
            unify(item, ty.args[0])
        else:
            length = max(ty.head, count) if pattern.rest and ty.kind is types.ARRAY else count
            self._expect(pattern, types.make(types.ARRAY, length, (item,)), ty)
        pattern.first = [self.pattern(each, item, behind) for each in pattern.first]
        pattern.last = [self.pattern(each, item, behind) for each in pattern.last]
        if pattern.rest:
            pattern.rest = self.pattern(pattern.rest, types.slice_of(item), behind=bool(behind))
        elif ty.kind is types.ARRAY:
            return nodes.Destructure(pattern.span, 0, pattern.first)
        return pattern

    def _expect(self, pattern: Pattern, matched: Ty, ty: Ty) -> None:
        if not unify(matched, ty):
            message = f"this pattern matches `{matched}`, and the value is `{ty}`"
            self.checker.report.error(Code.TYPE_MISMATCH, pattern.span, message)
            unify(matched, UNKNOWN)

    def _bind(self, pattern: nodes.Bind, ty: Ty, behind: bool | None) -> None:
        local = pattern.local
        if local.name[0].isupper() and ty.kind is types.ADT and ty.head.shape is Shape.ENUM:
            message = (
                f"`{ty}` has no variant `{local.name}`, so this binds every value to that name"
            )
            help = did_you_mean(local.name, [variant.name for variant in ty.head.variants])
            self.checker.report.warn(Code.UNKNOWN_VARIANT, pattern.span, message, help)
        if pattern.reference is None and behind is not None:
            is_pointer = ty.kind in (REF, types.POINTER)
            if not properties.is_copy(ty) or (local.dereferenced and not is_pointer):
                pattern.reference = behind
        bound = ty if pattern.reference is None else types.reference(ty, mutable=pattern.reference)
        if local not in self.bound:
            self.checker.typed(local, bound)
        elif not unify(local.ty, bound):
            message = f"`{local.name}` is `{local.ty}` in one alternative and `{bound}` in another"
            self.checker.report.error(Code.TYPE_MISMATCH, pattern.span, message)
        self.bound.add(local)
        if pattern.inner:
            pattern.inner = self.pattern(pattern.inner, ty, behind)

    def _variant(self, pattern: nodes.VariantPattern, ty: Ty, behind: bool | None) -> Pattern:
        report, span = self.checker.report, pattern.span
        declared: dict[str, Ty] = {}
        variant = pick_variant(pattern.candidates, ty) if pattern.candidates else None
        if variant:
            member = next((m for m in ty.args if m.head is variant.adt), None)
            if ty.kind is types.UNION and member:
                inner = self.pattern(pattern, member, behind)
                return nodes.Destructure(span, ty.args.index(member), [inner])
            matched = variant.adt.of(*[Var() for _ in variant.adt.generics])
            self._expect(pattern, matched, ty)
            declared = dict(zip(variant.fields, field_types(matched, variant.index), strict=True))
            if in_library(variant.adt.module) and variant.adt.shape is Shape.STRUCT:
                declared = {} if self.checker.package.library else declared
        given = {
            name: self.pattern(field, declared.get(name, UNKNOWN), behind)
            for name, field in pattern.fields
        }
        if variant is None:
            return nodes.Equals(span, nodes.Unresolved(span, "this pattern"))
        for name, field in pattern.fields:
            privacy.check_field(self.checker, variant.adt, name, field.span)
        unknown = [name for name in given if name not in declared]
        missing = [] if pattern.has_rest else [name for name in declared if name not in given]
        if variant.is_positional and (unknown or missing):
            message = f"`{variant.name}` holds {counted(len(declared), 'value')}, not {len(given)}"
            report.error(Code.WRONG_VARIANT_ARITY, span, message)
        elif unknown:
            message = f"`{variant.name}` has no field `{unknown[0]}`"
            report.error(Code.UNKNOWN_FIELD, span, message, help=did_you_mean(unknown[0], declared))
        elif missing:
            message = f"this pattern leaves out `{missing[0]}`"
            report.error(Code.MISSING_STRUCT_FIELD, span, message, help="end it with `..`")
        elif len(given) < len(pattern.fields):
            report.error(Code.DUPLICATE_STRUCT_FIELD, span, "this pattern names a field twice")
        fields = [
            given.get(name) or self.checker.typed(nodes.Wildcard(span), declared.get(name, UNKNOWN))
            for name in variant.fields
        ]
        return nodes.Destructure(span, variant.index, fields)


def _require_equality(checker: Checker, constant: Expr) -> None:
    if part := properties.part_against_equality(constant.ty):
        message = f"this pattern compares `{part}` values, which cannot be done"
        checker.report.error(Code.BINOP_TYPE_MISMATCH, constant.span, message)


def _irrefutable(checker: Checker, pattern: Pattern, ty: Ty, behind: bool | None = None) -> Pattern:
    typed = _Matcher(checker).pattern(pattern, ty, behind)
    if not isinstance(typed, nodes.Bind) or typed.inner:
        checker.later(lambda: exhaustiveness.check_irrefutable(checker.report, typed))
    return typed


@infers(nodes.Let)
def _let(checker: Checker, let: nodes.Let, _: Ty | None) -> Expr:
    ty = let.declared or Var()
    if let.value and let.declared:
        let.value = checker.check(let.value, ty)
        if ty.kind is types.FN and types.variables_in(ty.head):
            checker.package.row_uses.append((checker.function, let.value, ty, True))
    elif let.value:
        value = checker.value(let.value)
        is_named = not isinstance(let.pattern, nodes.Wildcard)
        let.value = (is_named and checker.chained(value)) or value
        ty = let.value.ty if let.value.ty is not NEVER else ty
    elif not isinstance(let.pattern, nodes.Bind):
        checker.report.error(Code.UNEXPECTED_TOKEN, let.span, "this pattern needs a value to match")
    behind = let.behind
    if let.value and isinstance(let.pattern, nodes.Bind) and is_reply(checker, let.value):
        checker.replies.add(let.pattern.local)
    let.pattern = _irrefutable(checker, let.pattern, ty, behind)
    if not ty.settled and isinstance(let.value, nodes.Array) and not let.value.items:
        checker.inference.must_be_inferred.append((resolve(ty).args[0], let.pattern.span))
    let.ty = NEVER if let.value and let.value.ty is NEVER else UNIT
    return let


@infers(nodes.Match)
def _match(checker: Checker, node: nodes.Match, hint: Ty | None) -> Expr:
    node.subject = checker.value(node.subject)
    join = Join(checker, hint, Code.TYPE_MISMATCH)
    for arm in node.arms:
        arm.pattern = _matching(checker, arm.pattern, node.subject)
        arm.guard = checker.check(arm.guard, BOOL) if arm.guard else None
        arm.body = join.branch(arm.body)
    checker.later(lambda: exhaustiveness.check_match(checker.report, node))
    node.ty = join.result or NEVER
    return node


def _matching(checker: Checker, pattern: Pattern, subject: Expr) -> Pattern:
    diverges = subject.ty is NEVER and not nodes.is_place(subject)
    return _Matcher(checker).pattern(pattern, UNKNOWN if diverges else subject.ty, _behind(subject))


def _behind(subject: Expr) -> bool | None:
    """A place reached through a reference is matched as that reference would be."""
    while isinstance(subject, nodes.Field | nodes.Deref):
        ty = resolve(subject.target.ty)
        if isinstance(subject, nodes.Deref) and ty.kind is REF:
            is_state = resolve(ty.args[0]).kind is types.ADT
            is_state = is_state and resolve(ty.args[0]).head.shape is Shape.AGENT_STATE
            return None if is_state else ty.head
        subject = subject.target
    return None


@infers(nodes.Matches)
def _matches(checker: Checker, node: nodes.Matches, _: Ty | None) -> Expr:
    node.subject = checker.value(node.subject)
    node.pattern = _matching(checker, node.pattern, node.subject)
    node.ty = BOOL
    return node


@infers(nodes.For)
def _for(checker: Checker, node: nodes.For, _: Ty | None) -> Expr:
    span = node.source.span
    if isinstance(node.source, nodes.Range):
        low, high = range_ends(checker, node.source)
        return _count(checker, node, low, high, inclusive=node.source.inclusive)
    source = checker.infer(node.source)
    place = checker.through_references(source)
    while not is_core(resolve(place.ty), "Vec") and (inner := checker.step_inward(place)):
        place = inner
    ty = resolve(place.ty)
    if is_core(ty, "Vec") or ty.kind is types.SLICE:
        return _over_elements(checker, node, source, place)
    if is_core(ty, "Map") and (lent := _over_entries(checker, node, source, place)):
        return lent
    if is_core(ty, "Range") or is_core(ty, "Map") or is_core(ty, "Set"):
        items = checker.infer(
            nodes.MethodCall(span, nodes.Checked(span, place), "iter", span, None, [])
        )
        if items.ty is not UNKNOWN:
            is_lent = is_core(ty, "Set") and resolve(source.ty).kind is REF
            return _over_elements(checker, node, checker.borrow(items) if is_lent else items, items)
        place = items
    if not is_permissive(checker, place):
        if is_open(ty):
            not_yet_known(checker, place)
        else:
            help = "use `.chars()` or `.bytes()`" if ty is checker.text else None
            checker.fail(Code.TYPE_MISMATCH, span, f"`{source.ty}` has no elements to visit", help)
    _Matcher(checker).pattern(node.pattern, UNKNOWN)
    loop_body(checker, node.body, LoopContext(None, takes_value=False))
    return nodes.Unresolved(span, f"a loop over `{ty}`", [source], ty=UNIT)


def _over_entries(checker: Checker, node: nodes.For, source: Expr, table: Expr) -> Expr | None:
    """`for (k, v) in &map`, which visits the values where they are. None if copies will do."""
    span, pattern, lender = source.span, node.pattern, resolve(source.ty)
    parts = resolve(table.ty).args
    if not isinstance(pattern, nodes.Destructure) or len(pattern.fields) != len(parts):
        return None
    mutable = lender.kind is REF and lender.head
    will_do = properties.is_copy if lender.kind is REF else properties.can_duplicate
    if not mutable and all(map(will_do, parts)):
        return None
    held, key = nodes.Local("map", span), nodes.Local("key", span)
    entry = nodes.Index(span, nodes.Use(span, held), nodes.Use(span, key))
    lets: list[Expr] = [
        nodes.Let(span, pattern.fields[0], None, nodes.Use(span, key), behind=False),
        nodes.Let(span, pattern.fields[1], None, entry, behind=mutable),
    ]
    keys = nodes.MethodCall(span, nodes.Use(span, held), "keys", span, None, [])
    loop = nodes.For(node.span, nodes.Bind(span, key), keys, nodes.Block(span, lets, node.body))
    hold = bind(held, nodes.Checked(span, checker.borrow(table, mutable=mutable)))
    return checker.infer(nodes.Block(node.span, [hold, loop], None))


def _count(checker: Checker, node: nodes.For, low: Expr, high: Expr, *, inclusive: bool) -> Expr:
    pattern = _irrefutable(checker, node.pattern, low.ty)
    body = loop_body(checker, node.body, LoopContext(None, takes_value=False))
    if (
        isinstance(pattern, nodes.Bind)
        and pattern.local.ty is pattern.ty
        and not pattern.local.mutable
    ):
        return nodes.Count(node.span, pattern.local, low, high, inclusive, body, ty=UNIT)
    counter = checker.typed(nodes.Local("counter", node.span), low.ty)
    let = nodes.Let(pattern.span, pattern, None, checker.use(counter, pattern.span), ty=UNIT)
    body = nodes.Block(body.span, [let, body], None, ty=UNIT)
    return nodes.Count(node.span, counter, low, high, inclusive, body, ty=UNIT)


def _over_elements(checker: Checker, node: nodes.For, source: Expr, place: Expr) -> Expr:
    """`let held = source; for i in 0..held.len() { let pattern = held[i]; body }`"""
    span, item = source.span, resolve(place.ty).args[0]
    source_type = resolve(source.ty)
    behind = source_type.head if source_type.kind is REF else None
    if behind is None and nodes.is_place(source) and not properties.can_duplicate(item):
        behind = False
    is_view = resolve(place.ty).kind is types.SLICE and not isinstance(place, nodes.Elements)
    if behind is not None or is_view:
        elements = place if resolve(place.ty).kind is types.SLICE else checker.step_inward(place)
        assert elements
        initial = checker.borrow(elements, mutable=bool(behind))
    else:
        whole = place.target if isinstance(place, nodes.Elements) else place
        initial = (
            checker.typed(nodes.Copy(span, whole), whole.ty) if nodes.is_place(whole) else whole
        )
    held = checker.typed(nodes.Local("elements", span), initial.ty)
    counter = nodes.Local("counter", span, ty=USIZE)

    def all_elements() -> Expr:
        inner = checker.step_inward(checker.use(held, span))
        assert inner
        return inner

    element: Expr = checker.typed(
        nodes.Index(span, all_elements(), checker.use(counter, span)), item
    )
    is_spent = item.generic and not isinstance(initial, nodes.Copy | nodes.Borrow)
    if behind is None and (is_spent or not properties.can_duplicate(item)):
        element = checker.typed(nodes.Take(span, element), item)
    pattern = _irrefutable(checker, node.pattern, item, behind)
    body = loop_body(checker, node.body, LoopContext(None, takes_value=False))
    each = nodes.Block(body.span, [nodes.Let(span, pattern, None, element, ty=UNIT), body], None)
    each.ty = UNIT
    length = checker.call_core("length", span, [item], checker.borrow(all_elements()))
    loop = nodes.Count(node.span, counter, nodes.Literal(span, 0, ty=USIZE), length, False, each)
    loop.ty = UNIT
    hold = nodes.Let(span, checker.typed(nodes.Bind(span, held), held.ty), None, initial, ty=UNIT)
    return nodes.Block(node.span, [hold, loop], None, is_for=True, ty=UNIT)
