"""Rivals that read or check a program wrongly, and those that cheat."""

from unittest import mock

import attrs

from mighty.analysis import events, flow
from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import Report
from mighty.syntax import builders, lexer
from mighty_harness.adapter import Observation

from .rival import Rival

_EVERY_CODE = tuple(map(str, Code))


def _never_reports(name, caught_by, *codes):
    """It lacks one check. Our later stages assume every check, so it is caught by `check`."""
    add = Report.add

    def filtered(report, diagnostic):
        if diagnostic.code not in codes:
            add(report, diagnostic)

    return Rival(name, caught_by, lambda: mock.patch.object(Report, "add", filtered))


def _binds_like(name, caught_by, operators, model):
    def fault():
        levels = dict.fromkeys(operators.split(), builders.PRECEDENCE[model])
        return mock.patch.dict(builders.PRECEDENCE, levels)

    return Rival(name, caught_by, fault)


def _flat_comments():
    skip = lexer._skip_block_comment

    def to_first_close(text, start, *rest):
        return skip(text[: start + 2] + text[start + 2 :].replace("/*", "  "), start, *rest)

    return mock.patch.object(lexer, "_skip_block_comment", to_first_close)


def _without_back_edges():
    build = flow.FlowBuilder.build

    def acyclic(builder, body):
        graph, finished, open_blocks = build(builder, body), set(), set()

        def visit(block):
            open_blocks.add(block)
            graph.successors[block][:] = [
                n for n in graph.successors[block] if n not in open_blocks
            ]
            for following in graph.successors[block]:
                if following not in finished:
                    visit(following)
            open_blocks.remove(block)
            finished.add(block)

        visit(0)
        return graph

    return mock.patch.object(flow.FlowBuilder, "build", acyclic)


def _whole_variables():
    def of_the_same_variable(index, place):
        return index.inside((place.root, ()))

    return mock.patch.object(events.PlaceIndex, "overlapping", of_the_same_variable)


def _accepted(seen):
    return Observation() if seen.errors else seen


RIVALS = [
    Rival("accept_all", "type_checking/annotation_mismatch", distort=_accepted),
    Rival(
        "reject_all",
        "type_checking/annotation_matches effect_checking/empty_row",
        distort=lambda _: Observation(exit_code=1, errors=("MT0001",)),
    ),
    Rival(
        "print_every_code",
        "effect_checking/empty_row",
        distort=lambda _: Observation(exit_code=1, errors=_EVERY_CODE, warnings=_EVERY_CODE),
    ),
    Rival(
        "one_code_for_every_error",
        "ownership_rejection/move_by_let",
        distort=lambda seen: attrs.evolve(seen, errors=("MT2001",) * len(seen.errors)),
    ),
    Rival(
        "errors_exit_with_zero",
        "type_checking/unknown_type",
        distort=lambda seen: attrs.evolve(seen, exit_code=0) if seen.errors else seen,
    ),
    Rival("comments_do_not_nest", "lexical/nested_comments", _flat_comments),
    _binds_like("c_precedence_for_bits", "parser/precedence", "& | ^", "&&"),
    _binds_like("and_level_with_or", "parser/and_before_or", "&&", "||"),
    _binds_like("shift_level_with_product", "parser/sum_before_shift", "<< >>", "*"),
    _binds_like("xor_level_with_and", "parser/bitwise_levels", "^", "&"),
    Rival(
        "no_move_check_in_loops",
        "ownership_rejection/move_in_a_loop ownership_rejection/move_before_continue",
        _without_back_edges,
    ),
    Rival(
        "borrows_whole_variables", "borrow_checking/disjoint_fields_in_one_call", _whole_variables
    ),
    _never_reports(
        "no_exhaustiveness_check", "type_checking/missing_variant", Code.NON_EXHAUSTIVE_MATCH
    ),
    _never_reports(
        "no_unreachable_arm_warning",
        "type_checking/arm_after_a_wildcard",
        Code.UNREACHABLE_MATCH_ARM,
    ),
    _never_reports(
        "any_method_exists", "type_checking/misspelt_library_method", Code.UNKNOWN_METHOD
    ),
    _never_reports("any_cast_is_allowed", "type_checking/variable_cast_to_char", Code.INVALID_CAST),
    _never_reports(
        "question_converts_any_error",
        "type_checking/question_with_other_error",
        Code.QUESTION_ERROR_MISMATCH,
    ),
    _never_reports(
        "everything_is_mutable",
        "ownership_rejection/field_of_an_immutable",
        Code.ASSIGN_TO_IMMUT_LOCAL,
    ),
    _never_reports(
        "no_initialisation_check",
        "ownership_rejection/read_before_a_value",
        Code.USE_OF_UNINITIALIZED,
    ),
    _never_reports(
        "moves_out_of_references",
        "ownership_rejection/move_out_of_a_reference",
        Code.MOVE_OUT_OF_REF,
    ),
    _never_reports(
        "values_escape_arenas", "ownership_rejection/value_leaves_its_arena", Code.ARENA_ESCAPE
    ),
    _never_reports(
        "two_writers_allowed", "borrow_checking/two_mutable_borrows", Code.TWO_MUT_BORROWS
    ),
    _never_reports(
        "dangling_references",
        "borrow_checking/borrow_outlives_its_block",
        Code.BORROW_OUTLIVES_OWNER,
    ),
    _never_reports(
        "anything_is_sendable",
        "agent_protocol/reference_in_a_message",
        Code.NON_SENDABLE_MESSAGE_ARG,
    ),
    _never_reports("no_effect_check", "effect_checking/spawn_is_an_effect", Code.EFFECT_UNDECLARED),
    _never_reports(
        "no_taint_check", "effect_checking/taint_through_format", Code.TAINTED_VALUE_TO_SINK
    ),
    _never_reports(
        "no_coherence_check", "traits_derive/implemented_twice", Code.TRAIT_COHERENCE_VIOLATION
    ),
    _never_reports(
        "copy_derived_for_anything",
        "traits_derive/copy_with_an_owning_field",
        Code.DERIVE_COPY_FIELD_NOT_COPY,
    ),
    _never_reports(
        "handlers_may_be_missing",
        "agent_protocol/handler_is_missing",
        Code.PROTOCOL_MISSING_HANDLER,
    ),
]
