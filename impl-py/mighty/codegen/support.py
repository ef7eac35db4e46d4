"""What compiled code refuses. This one table decides `--backend auto` and words every MT8007."""

import sys
from collections.abc import Iterable
from functools import partial

import attrs

from mighty.diagnostics.codes import Code
from mighty.diagnostics.report import RefusedError
from mighty.diagnostics.source import Span
from mighty.sir.engine import Engine

# The stack has this much to spare past its limit, so no frame may be larger.
MAX_FRAME_SIZE = 48 << 20


@attrs.frozen
class Feature:
    name: str
    # The library functions that it rests on, or the word by which the compiler asks for this row.
    keys: str
    # How a refusal puts it, where that names the thing refused.
    wording: str | None = None
    help: str | None = None
    only_among_agents: bool = False


INTERPRETER_ONLY = (
    Feature("supervisors", "new_supervisor supervise"),
    Feature("deadlines", "new_deadline"),
    Feature(
        "budgets and sandboxes",
        """new_budget new_sandbox impose_limits lift_limits limit_wall limit_cpu limit_memory
        limit_steps limit_mailbox limit_policy allow_reading allow_writing allow_host""",
    ),
    Feature("`detach`", "detach_task"),
    Feature(
        "the network",
        """root_network narrow_network network_request network_connect network_listen socket_accept
        socket_read socket_write socket_close http_next_request http_respond survive""",
    ),
    # Other agents must take turns meanwhile.
    Feature("sleeping among agents", "sleep_for", only_among_agents=True),
    Feature(
        "standard input among agents", "read_input_line read_input_rest", only_among_agents=True
    ),
    Feature(
        f"more than {MAX_FRAME_SIZE >> 20} MiB of locals in one function",
        "large_frame",
        help="keep large data in a Vec",
    ),
    Feature("step budgets, seeds and traces", "run_option", "{}"),
)
# `std/native.mty` has Linux's numbers and offsets for these.
_LINUX_ONLY = Feature(
    "files, standard input or the clock outside Linux",
    "root_files read_input_line read_input_rest clock_now sleep_for",
)
_LEFT_OUT = "a component leaves out an export whose name starts with `_`"
TABLE = (
    *INTERPRETER_ONLY,
    _LINUX_ONLY,
    Feature(
        "structs by value on other processors",
        "struct_by_value",
        "passing the struct `{}` by value, but on x86-64 and AArch64 outside Windows",
        "pass a pointer to it",
    ),
    Feature(
        "variadic C functions on Apple's AArch64", "variadic", "{}", "call it from a C function"
    ),
    Feature("calls by another ABI", "foreign_abi", "calls to `extern {}` functions"),
    Feature("exports by another ABI", "export_abi", "`export {}` functions"),
    Feature(
        "types that C has no form of",
        "c_type",
        "{}",
        "numbers up to 64 bits, Bool, Char, pointers and structs of these can cross; "
        "so can strings, slices and functions, as parameters",
    ),
    Feature(
        "types that a wasm export has no form of",
        "wasm_type",
        "{}",
        f"numbers, Bool, Char and strings can cross; {_LEFT_OUT}",
    ),
    Feature("two exports with one name", "same_name", "two exports that are both named `{}`"),
    Feature(
        "an export with a name that is taken",
        "taken_name",
        "an export named `{}`, which the program itself needs",
    ),
    Feature("an export whose name WIT cannot spell", "wit_name", "the name `{}`", _LEFT_OUT),
    Feature(
        "an export with too many parameters",
        "many_parameters",
        "more than {} parameters, a string counting as two",
        _LEFT_OUT,
    ),
    Feature(
        "preview 1 calls in a component", "preview_1", "the preview 1 function `{}` in a component"
    ),
    # `check` reports these first.
    Feature("operations that no engine has", "operation", "{}"),
)


def _by_key(features: Iterable[Feature]) -> dict[str, Feature]:
    return {key: each for each in features for key in each.keys.split()}


_BY_KEY = _by_key(TABLE)


def refusal(who: str, key: str, site: Span, subject: object = None) -> RefusedError:
    """`key` may also be a row's name."""
    row = _BY_KEY.get(key) or next(each for each in TABLE if each.name == key)
    what = row.wording.format(subject) if row.wording else row.name
    return RefusedError(
        Code.UNSUPPORTED_BY_BACKEND, site, f"{who} does not support {what}", row.help
    )


PRIMITIVES = frozenset(
    """trap wrapping_sum wrapping_difference wrapping_product product_overflows square_root
    round_down round_up bits_of_f64 bits_of_f32 size_of offset move_bytes address_of
    address_of_elements slice_at static_memory standard_output argument_count argument_list
    ones_in zeros_above is_deep grow_memory may_pool_memory list_calls""".split()
)


def engine(name: str) -> Engine:
    """`jit`, `native` or `wasm`."""
    is_wasm = name == "wasm"
    lacking = [*INTERPRETER_ONLY, *[_LINUX_ONLY] * (not is_wasm and sys.platform != "linux")]
    return Engine(
        name,
        PRIMITIVES,
        helpers=("report_trap", "finish", "drop_in_turn"),
        platform=("wasi", "wasi_host", "host") if is_wasm else ("native", "host"),
        abis=("wasi",) if is_wasm else ("c",),
        runs_agents=False,
        refusal=partial(refusal, f"the `{name}` back end"),
        lacks=_by_function(each for each in lacking if not each.only_among_agents),
        lacks_among_agents=_by_function(each for each in lacking if each.only_among_agents),
    )


def _by_function(features: Iterable[Feature]) -> dict[str, str]:
    return {key: row.name for key, row in _by_key(features).items()}
