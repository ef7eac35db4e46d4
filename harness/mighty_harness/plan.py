"""A run that is ready to start: the implementation, the cases and the rules."""

import contextlib
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs

from mighty_harness import ignores, selection
from mighty_harness.adapter import Adapter, Engine, Job, Profile, load_registered
from mighty_harness.cases import SOURCE, Case, read_ruling, read_source
from mighty_harness.categories import category
from mighty_harness.command_adapter import CommandAdapter, Description, read_description
from mighty_harness.drivers import run_case
from mighty_harness.errors import MalformedError, UsageError
from mighty_harness.kits import Kit, open_kit
from mighty_harness.options import ALL_ENGINES, Options
from mighty_harness.report import Report, Result
from mighty_harness.trial import Trial
from mighty_harness.verdict import Outcome, Rules, Verdict

_MAX_MESSAGE_LINE = 400
_MAX_SOURCE = 20_000
# What a terminal would obey, or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Plan:
    def __init__(
        self, options: Options, cleanup: contextlib.ExitStack, packed_kits: Sequence[bytes] = ()
    ) -> None:
        self.options = options
        self.adapter, self.profile = _implementation(options)
        self.kits = [
            open_kit(given, cleanup, packed_kits[index] if packed_kits else None)
            for index, given in enumerate(options.kit)
        ]
        self._origins = _by_unique_id(self.kits)
        self._all = [attrs.evolve(case, id=name) for name, (_, case) in self._origins.items()]
        self.cases = selection.select(self._all, options.category, options.case)
        if options.shard:
            self.cases = selection.shard(self.cases, *map(int, options.shard.split("/")))
        listing = options.ignore_list or self.profile.ignore_list
        self._ignores = ignores.read_ignores(Path(listing)) if listing else {}

    def try_adapter(self) -> str | None:
        """What goes wrong in checking an empty `main`, which would explain many failures."""
        with tempfile.TemporaryDirectory(prefix="mty-case-") as scratch:
            source = Path(scratch, SOURCE)
            source.write_text("fn main() {\n}\n")
            seen = self.adapter.check(Job(source, self.options.case_timeout))
        if seen.fault or seen.exit_code:
            why = seen.fault or seen.refusal or f"exit code {seen.exit_code}"
            return _printable(f"{why}\n{seen.stderr[:_MAX_MESSAGE_LINE]}".rstrip())
        return None

    def trial(self, case: Case) -> Trial:
        options = self.options
        rules = Rules(options.band, options.exact)
        sweeps = options.engine == ALL_ENGINES
        engine = Engine.INTERPRETER if sweeps else Engine(options.engine)
        folders = (Path(each).resolve() for each in options.trust_examples)
        is_trusted = any(map(case.path.resolve().is_relative_to, folders))
        return Trial(case, self.adapter, options.case_timeout, engine, rules, sweeps, is_trusted)

    def run(self, case: Case) -> Result:
        return self.result(case, run_case(self.trial(case)))

    def result(self, case: Case, verdict: Verdict) -> Result:
        verdict = ignores.excused(verdict, self._ignores.get(case.id))
        ruling = source = None
        with contextlib.suppress(MalformedError):
            ruling = read_ruling(case)
            if verdict.outcome is not Outcome.PASSED:
                source = _printable(read_source(case).replace("\r\n", "\n")[:_MAX_SOURCE])
        lines = (
            line if len(line) <= _MAX_MESSAGE_LINE else line[:_MAX_MESSAGE_LINE] + "…"
            for line in verdict.message.split("\n")
        )
        return Result(
            id=case.id,
            outcome=verdict.outcome,
            message=_printable("\n".join(lines)),
            normative=category(case.category).normative and not ruling,
            ruling=ruling,
            repeat=None if verdict.outcome is Outcome.PASSED else self._repeat(case, verdict),
            source=source,
        )

    def _repeat(self, case: Case, verdict: Verdict) -> str:
        kits = self.options.kit
        alone = attrs.evolve(self.options, kit=[], category=[], case=[case.id], shard=None)
        # A stale entry fails only with its list, whose other entries may need every kit.
        if verdict is not ignores.STALE:
            kit, original = self._origins[case.id]
            kits, alone = [kit.given], attrs.evolve(alone, case=[original.id], ignore_list=None)
        return shlex.join(["python", "-m", "mighty_harness", "run", *kits, *alone.arguments()])

    def report(self, results: Iterable[Result]) -> Report:
        required = {name for name, entry in self._ignores.items() if not entry.optional}
        unmatched = sorted(required - set(self._origins))
        return Report(
            implementation=self.profile.name,
            version=self.profile.version,
            deviations=list(self.profile.deviations),
            kit_version=" + ".join(dict.fromkeys(kit.version for kit in self.kits)),
            kit_cases=dict(sorted(Counter(case.category for case in self._all).items())),
            engine=self.options.engine,
            band=self.options.band,
            exact=self.options.exact,
            strict_supported=self.options.strict_supported,
            filters=sorted(
                {f"--category={name}" for name in self.options.category}
                | {f"--case={name}" for name in self.options.case}
            ),
            shard=self.options.shard,
            problems=[f"the ignore list's `{name}` matches no case" for name in unmatched],
            results=sorted(results, key=lambda result: result.id),
        )


def _implementation(options: Options) -> tuple[Adapter, Profile]:
    """`--impl` beside an adapter file replaces that file's `command`."""
    if options.adapter and options.adapter.endswith(".toml"):
        path = Path(options.adapter).absolute()
        overrides = {"command": options.impl} if options.impl else {}
        described = CommandAdapter(
            read_description(path, **overrides), path.parent, Path() if options.impl else None
        )
    elif options.adapter and options.impl:
        raise UsageError("--impl goes with an adapter file, and not with an installed adapter")
    elif options.adapter:
        return load_registered(options.adapter)
    elif options.impl is not None:
        described = CommandAdapter(Description(command=options.impl), Path())
    else:
        raise UsageError("name an implementation with --impl COMMAND or --adapter NAME|FILE")
    return described, described.profile


def _by_unique_id(kits: list[Kit]) -> dict[str, tuple[Kit, Case]]:
    """An id that an earlier kit has taken gets `@N`, where N is its kit's place in the run."""
    origins: dict[str, tuple[Kit, Case]] = {}
    for place, kit in enumerate(kits, 1):
        for case in kit.cases:
            origins[f"{case.id}@{place}" if case.id in origins else case.id] = kit, case
    return origins


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
