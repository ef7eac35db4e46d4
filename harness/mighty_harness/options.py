"""The options that the command line and the pytest plugin share."""

import argparse
import re
from collections.abc import Callable

import attrs

from mighty_harness.adapter import Engine

DEFAULT_TIMEOUT = 60.0
ALL_ENGINES = "all"
_MAX_TIMEOUT = 86_400


@attrs.frozen(kw_only=True)
class Options:
    """Each field is the long option of that name."""

    kit: list[str]
    impl: str | None = None
    adapter: str | None = None
    engine: str = Engine.INTERPRETER.value
    trust_examples: list[str] = attrs.Factory(list)
    band: bool = False
    exact: bool = False
    case_timeout: float = DEFAULT_TIMEOUT
    category: list[str] = attrs.Factory(list)
    case: list[str] = attrs.Factory(list)
    shard: str | None = None
    ignore_list: str | None = None
    strict_supported: bool = False

    @classmethod
    def from_namespace(cls, namespace: argparse.Namespace) -> "Options":
        return cls(**{n: v for n, v in vars(namespace).items() if n in attrs.fields_dict(cls)})

    def arguments(self) -> list[str]:
        """The options that would give this again."""
        words = []
        for field in attrs.fields(Options):
            value, flag = getattr(self, field.name), f"--{field.name.replace('_', '-')}"
            if value is True:
                words.append(flag)
            elif value and value != field.default:
                words += [f"{flag}={v}" for v in (value if isinstance(value, list) else [value])]
        return words


def add_implementation_options(add: Callable[..., object], *, under_pytest: bool = False) -> None:
    add("--impl", metavar="COMMAND", help="an implementation that has `check FILE` and `run FILE`")
    add("--adapter", metavar="NAME|FILE", help="an installed adapter, or a TOML adapter file")
    add(
        "--engine",
        choices=[*(engine.value for engine in Engine), ALL_ENGINES],
        default=Engine.INTERPRETER.value,
        help="what runs the `run` cases outside `codegen/`; `all` holds each to the interpreter",
    )
    add(
        *([] if under_pytest else ["--timeout"]),
        "--case-timeout",
        dest="case_timeout",
        type=seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the limit for one command of a case (default: 60)",
    )
    add(
        "--case",
        action="append",
        default=[],
        metavar="ID",
        help="only this case: an id, a name or a glob; may be repeated",
    )


def add_run_options(add: Callable[..., object], *, under_pytest: bool = False) -> None:
    add_implementation_options(add, under_pytest=under_pytest)
    add("--category", action="append", default=[], help="only this category; may be repeated")
    add(
        "--trust-examples",
        action="append",
        default=[],
        metavar="FOLDER",
        help="start the examples under it whatever they reach; may be repeated",
    )
    add("--shard", type=_shard, metavar="I/N", help="only part I of N, counted from 1")
    add("--band", action="store_true", help="accept any code in the expected one's band")
    add("--exact", action="store_true", help="also fail on extra errors and on wrong lines")
    add("--ignore-list", metavar="FILE", help="the cases known not to pass, with reasons")
    add("--strict-supported", action="store_true", help="fail the run on an unsupported case")


def seconds(text: str) -> float:
    if not 0 < float(text) <= _MAX_TIMEOUT:
        raise argparse.ArgumentTypeError(f"must be above 0 and at most {_MAX_TIMEOUT}")
    return float(text)


def _shard(text: str) -> str:
    parts = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError(f"{text} is not I/N with I from 1 to N")
    return text
