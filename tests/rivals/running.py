"""Rivals that run a program wrongly. Most change its SIR, so that every engine has the fault."""

import struct
from collections import deque
from functools import partial
from pathlib import PurePath
from unittest import mock

import attrs

from mighty import driver
from mighty.codegen import wasm_overflow
from mighty.hir import items, types
from mighty.hir.types import BOOL, F32, F64, I64, WIDTHS
from mighty.runtime import agents
from mighty.sir import escapes, fusion, last_use, ownership
from mighty.sir import nodes as sir

from .rival import Rival

_rival = partial(Rival, affects_checking=False)
_NODES = sir.Expr | sir.Place | sir.Statement
_I128 = types.PRIMITIVES["I128"]


def _rewritten(node, change):
    if isinstance(node, list | tuple):
        return type(node)(_rewritten(each, change) for each in node)
    if not isinstance(node, _NODES):
        return node
    if not isinstance(node, sir.Local):
        for field in attrs.fields(type(node)):
            setattr(node, field.name, _rewritten(getattr(node, field.name), change))
    return change(node) or node


def _miscompiles(name, caught_by, change, *, library=False):
    """`change` gives a node to put in another's place, or None. It sees the program's own code."""
    lower = driver.lower

    def lower_wrongly(*arguments, **options):
        program = lower(*arguments, **options)
        for function in program.functions:
            if library or not function.in_library:
                function.body = _rewritten(function.body, change)
        return program

    return _rival(name, caught_by, lambda: mock.patch.object(driver, "lower", lower_wrongly))


def _is(node, symbols, kinds=WIDTHS):
    return (
        isinstance(node, sir.Binary) and node.operator in symbols.split() and node.left.ty in kinds
    )


def _through(ty, node):
    """The operation done at another type, and its result cast back."""
    sides = sir.Cast(ty, node.left), sir.Cast(ty, node.right)
    if node.ty is BOOL:
        return sir.Binary(BOOL, node.operator, *sides, node.site)
    return sir.Cast(node.ty, sir.Binary(ty, node.operator, *sides, node.site))


def _wraps(symbol):
    return lambda node: _is(node, symbol) and WIDTHS[node.ty][0] < 128 and _through(_I128, node)


def _wrapping_negation(node):
    if isinstance(node, sir.Unary) and node.operator == "-" and node.ty in WIDTHS:
        return sir.Cast(node.ty, sir.Unary(_I128, "-", sir.Cast(_I128, node.operand), node.site))


def _floored(node):
    if _is(node, "/ %") and WIDTHS[node.ty][1]:
        ty, binary = node.ty, partial(sir.Binary, site=node.site)
        rest, zero = binary(ty, "%", node.left, node.right), sir.Const(ty, 0)
        differ = binary(BOOL, "<", binary(ty, "^", rest, node.right), zero)
        step = sir.Cast(ty, binary(BOOL, "&&", binary(BOOL, "!=", rest, zero), differ))
        if node.operator == "/":
            return binary(ty, "-", node, step)
        return binary(ty, "+", rest, binary(ty, "*", step, node.right))


def _zero_divides_as_one(node):
    if _is(node, "/ %"):
        is_zero = sir.Binary(BOOL, "==", node.right, sir.Const(node.ty, 0), node.site)
        node.right = sir.Binary(node.ty, "|", node.right, sir.Cast(node.ty, is_zero), node.site)


def _masked_shift(node):
    if _is(node, "<< >>"):
        mask = sir.Const(node.right.ty, WIDTHS[node.ty][0] - 1)
        node.right = sir.Binary(mask.ty, "&", node.right, mask, node.site)


def _logical_shift(node):
    if _is(node, ">>") and WIDTHS[node.ty][1]:
        return _through(types.PRIMITIVES[f"U{WIDTHS[node.ty][0]}"], node)


def _signed_comparison(node):
    return _is(node, "< <= > >=", [types.PRIMITIVES["U64"]]) and _through(I64, node)


def _f32_as_f64(node):
    if _is(node, "+ - * /", [F32]):
        # The interpreter holds an F32 in a Python float, and rounds it only where the type says so.
        return sir.Binary(
            F64, node.operator, sir.Cast(F64, node.left), sir.Cast(F64, node.right), node.site
        )


def _literal_through_f32(node):
    if isinstance(node, sir.Const) and node.ty is F64 and node.value and abs(node.value) < 3e38:
        return sir.Const(F64, struct.unpack("f", struct.pack("f", node.value))[0])


def _negated_comparison(node):
    if _is(node, ">=", [F32, F64]):
        return sir.Unary(
            BOOL, "!", sir.Binary(BOOL, "<", node.left, node.right, node.site), node.site
        )


def _wrapping_float_cast(node):
    if isinstance(node, sir.Cast) and node.operand.ty in (F32, F64) and node.ty in WIDTHS:
        return sir.Cast(node.ty, sir.Cast(_I128, node.operand))


def _clamping_integer_cast(node):
    if isinstance(node, sir.Cast) and node.operand.ty in WIDTHS and node.ty in WIDTHS:
        if WIDTHS[node.ty][0] < WIDTHS[node.operand.ty][0]:
            return sir.Cast(node.ty, sir.Cast(F64, node.operand))


def _eager(symbol):
    def change(node):
        if _is(node, symbol * 2, [BOOL]):
            bits = sir.Binary(
                I64, symbol, sir.Cast(I64, node.left), sir.Cast(I64, node.right), node.site
            )
            return sir.Cast(BOOL, bits)

    return change


def _right_operand_first(node):
    if _is(node, "-") and WIDTHS[node.ty][1]:
        return sir.Binary(
            node.ty, "+", sir.Unary(node.ty, "-", node.right, node.site), node.left, node.site
        )


def _first_field(node):
    if isinstance(node, sir.Read | sir.Borrow) and isinstance(node.place, sir.Field):
        if node.place.ty in WIDTHS:
            node.place = attrs.evolve(node.place, index=0)


def _lost_field_write(node):
    return (
        isinstance(node, sir.Assign)
        and isinstance(node.place, sir.Field)
        and sir.Evaluate(node.value)
    )


def _aliased(name):
    def change(node):
        if (
            isinstance(node, sir.Read)
            and node.mode is sir.Mode.CLONE
            and str(node.ty).startswith(name)
        ):
            node.mode = sir.Mode.ALIAS

    return change


def _index_wraps(node):
    if isinstance(node, sir.Index):
        length = sir.Cast(_I128, sir.Length(types.USIZE, node.base))
        node.index = sir.Binary(_I128, "%", sir.Cast(_I128, node.index), length, node.site)


def _index_cut_to_32_bits(node):
    if isinstance(node, sir.Index):
        node.index = sir.Cast(types.I32, node.index)


def _inclusive_is_exclusive(node):
    if isinstance(node, sir.Count):
        node.inclusive = False


def _calls(node, name):
    target = node.target if isinstance(node, sir.Call) else None
    return isinstance(target, sir.Function | sir.Primitive) and target.name.split(".")[-1] == name


def _panic_returns(node):
    if isinstance(node, sir.Evaluate) and _calls(node.value, "panic"):
        return sir.Return(sir.Const(types.UNIT, None))


def _argument(callee, position, value):
    def change(node):
        if _calls(node, callee):
            node.arguments[position] = sir.Const(node.arguments[position].ty, value)

    return change


class _Stack(deque):
    popleft = deque.pop


def _keeps_first_state():
    give, first = agents.Agents._give_state, {}

    def give_the_first(self, agent, state):
        return give(self, agent, first.setdefault(agent, state))

    return mock.patch.object(agents.Agents, "_give_state", give_the_first)


def _unwrapped_at_32_bits(node):
    """Takes `parse::[F64]().unwrap()` through F32."""
    if _calls(node, "unwrap[F64, ParseErr]"):
        return sir.Cast(F64, sir.Cast(F32, node))


def _skipped_destructor(node):
    if isinstance(node, sir.Evaluate) and _is_destructor_call(node.value):
        return sir.Evaluate(node.value.arguments[0])


def _is_destructor_call(node):
    target = isinstance(node, sir.Call) and node.target
    return isinstance(target, sir.Function) and target.name.endswith(".drop")


def _is_prefix(path, root):
    return str(path).startswith(str(root))


def _moves_as_if_loops_ran_once():
    def once(liveness, loop, after):
        liveness.loops.append((after, after))
        entering = after | liveness.block(loop.body, after)
        liveness.loops.pop()
        for bound in sir.roots_of(loop):
            entering = liveness._tree(bound, entering)
        return entering

    return mock.patch.object(last_use._Liveness, "_loop", once)


def _moves_under_references():
    def move(function, sources, lasting):
        last_use.move_last_uses(function, {}, lasting)

    return mock.patch.object(ownership, "move_last_uses", move)


def _trait_methods_keep_nothing():
    targets = escapes.Escapes._targets

    def direct(self, function):
        return [] if isinstance(function.owner, items.Trait) else targets(self, function)

    return mock.patch.object(escapes.Escapes, "_targets", direct)


def _on_wasm(template, right, wrong):
    """Changes the text of one of wasm's tests for overflow."""

    def fault():
        text = getattr(wasm_overflow, template)
        assert right in text
        return mock.patch.object(wasm_overflow, template, text.replace(right, wrong))

    return fault


_A_DAY = 86_400 * 10**9

RIVALS = [
    _miscompiles(
        "wrapping_add",
        "runtime_traps/overflow_at_own_width runtime_traps/unused_result_still_traps",
        _wraps("+"),
    ),
    _miscompiles("wrapping_subtract", "runtime_traps/unsigned_below_zero", _wraps("-")),
    _miscompiles("wrapping_multiply", "runtime_traps/product_overflows", _wraps("*")),
    _miscompiles("wrapping_divide", "runtime_traps/least_over_minus_one", _wraps("/")),
    _miscompiles("wrapping_negate", "runtime_traps/negating_the_least", _wrapping_negation),
    _miscompiles(
        "floor_division",
        "runtime/division_rounds_toward_zero runtime/remainder_has_the_dividends_sign",
        _floored,
    ),
    _miscompiles("zero_divisor_passes", "runtime_traps/division_by_zero", _zero_divides_as_one),
    _miscompiles("masked_shift_amount", "runtime_traps/shift_by_width", _masked_shift),
    _miscompiles("logical_right_shift", "runtime/right_shift_by_signedness", _logical_shift),
    _miscompiles("unsigned_compared_as_signed", "runtime/unsigned_comparison", _signed_comparison),
    _miscompiles("f32_held_as_f64", "runtime/f32_has_24_bits", _f32_as_f64),
    _miscompiles("literals_read_as_f32", "codegen/float_printing", _literal_through_f32),
    _miscompiles("nan_is_ordered", "runtime/nan_is_unordered", _negated_comparison),
    _miscompiles("float_casts_wrap", "runtime/float_to_integer_clamps", _wrapping_float_cast),
    _miscompiles("integer_casts_clamp", "runtime/narrowing_keeps_low_bits", _clamping_integer_cast),
    _miscompiles("eager_and", "control_flow/and_stops_at_false", _eager("&")),
    _miscompiles("eager_or", "control_flow/or_stops_at_true", _eager("|")),
    _miscompiles("right_operand_first", "runtime/arguments_run_in_order", _right_operand_first),
    _miscompiles(
        "no_destructors", "runtime/locals_drop_in_reverse", _skipped_destructor, library=True
    ),
    _miscompiles(
        "text_read_as_f32", "runtime/parsed_float_keeps_its_digits", _unwrapped_at_32_bits
    ),
    _miscompiles("first_field_reads", "type_checking/each_field_reads_its_own", _first_field),
    _miscompiles(
        "lost_field_writes", "ownership_rejection/field_write_changes_one_field", _lost_field_write
    ),
    _miscompiles("aliased_vectors", "runtime/assigned_vector_is_a_copy", _aliased("Vec")),
    _miscompiles("aliased_maps", "runtime/nested_collections_copy_deeply", _aliased("Map")),
    _miscompiles(
        "index_wraps_around",
        "runtime_traps/index_at_the_length runtime_traps/write_past_the_end",
        _index_wraps,
    ),
    _miscompiles(
        "index_cut_to_32_bits", "runtime_traps/huge_index_is_not_cut_short", _index_cut_to_32_bits
    ),
    _miscompiles("inclusive_range_stops_short", "control_flow/range_ends", _inclusive_is_exclusive),
    _miscompiles(
        "continue_breaks",
        "control_flow/continue_advances_a_for",
        lambda node: isinstance(node, sir.Continue) and sir.Break(),
    ),
    _miscompiles("swallowed_trap", "runtime_traps/panic_in_a_callee", _panic_returns),
    _miscompiles(
        "ignored_deadlines",
        "runtime-7/late_reply_misses_its_deadline",
        _argument("new_deadline", 0, _A_DAY),
    ),
    _miscompiles(
        "every_mailbox_blocks",
        "mailbox_ordering/drop_policy mailbox_ordering/fail_policy",
        _argument("limit_policy", 1, "block"),
    ),
    _miscompiles(
        "always_one_for_one",
        "supervisor_restart/rest_for_one",
        _argument("new_supervisor", 1, "oneforone"),
        library=True,
    ),
    _miscompiles(
        "no_restart_limit",
        "supervisor_restart/limit_escalates",
        _argument("supervise", 3, 1000),
        library=True,
    ),
    _rival(
        "lifo_mailbox",
        "mailbox_ordering/oldest_message_is_handled_first",
        lambda: mock.patch.object(agents, "deque", _Stack),
    ),
    _rival(
        "restart_keeps_state",
        "supervisor_restart/restart_has_fresh_state",
        _keeps_first_state,
    ),
    _rival(
        "prefix_matching_sandbox",
        "budget_violation/sandbox_judges_whole_components",
        lambda: mock.patch.object(PurePath, "is_relative_to", _is_prefix),
    ),
    _rival(
        "moves_as_if_loops_ran_once",
        "runtime/last_mention_in_a_loop_still_copies "
        "runtime/copy_before_continue_leaves_the_original",
        _moves_as_if_loops_ran_once,
    ),
    _rival(
        "moves_under_references",
        "runtime/reference_outlasts_the_last_mention",
        _moves_under_references,
    ),
    _rival(
        "trait_methods_keep_no_closure",
        "runtime/closure_kept_by_a_trait_method",
        _trait_methods_keep_nothing,
    ),
    _rival(
        "chain_sees_its_loops_changes",
        "runtime/chain_reads_its_source_as_it_was",
        lambda: mock.patch.object(fusion, "_snapshot", lambda lowering, of: lowering.value(of)),
    ),
    _rival(
        "chain_sees_later_arguments",
        "runtime/chain_source_is_read_before_later_arguments",
        lambda: mock.patch.object(fusion, "_may_disturb", lambda expr: False),
    ),
    _rival(
        "wasm_trusts_33_bit_factors",
        "codegen/checked_64_bit_products",
        _on_wasm("_PRODUCT", str(2**32 - 1), str(2**33 - 1)),
    ),
    _rival(
        "wasm_refuses_the_greatest_product",
        "codegen/product_by_a_constant_fits_to_the_edge",
        _on_wasm("_PRODUCT_BY_CONSTANT", "ugt", "uge"),
    ),
    _rival(
        "wasm_tests_a_difference_as_a_sum",
        "codegen/signed_sums_and_differences_at_the_edges",
        _on_wasm("_SUM", "{opposite}", "%result"),
    ),
    _rival(
        "traps_exit_with_zero",
        "runtime_traps/panic_stops_the_program",
        distort=lambda seen: attrs.evolve(seen, exit_code=0) if seen.trap else seen,
    ),
    _rival(
        "trap_loses_buffered_output",
        "runtime_traps/division_by_zero",
        distort=lambda seen: attrs.evolve(seen, stdout="") if seen.trap else seen,
    ),
    _rival(
        "runs_nothing",
        "control_flow/block_value",
        distort=lambda seen: attrs.evolve(seen, stdout=""),
    ),
]
