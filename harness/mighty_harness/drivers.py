"""Hands a case to the driver that the registry names for its category."""

from collections.abc import Callable

from mighty_harness import (
    conformance_codegen,
    conformance_full,
    conformance_runtime,
    conformance_runtime_7,
)
from mighty_harness.adapter import profile_of
from mighty_harness.cases import is_run_case
from mighty_harness.categories import category
from mighty_harness.errors import MalformedError
from mighty_harness.trial import Trial
from mighty_harness.verdict import Outcome, Verdict

DRIVERS: dict[str, Callable[[Trial], Verdict]] = {
    "conformance_full": conformance_full.run_case,
    "conformance_runtime": conformance_runtime.run_case,
    "conformance_runtime_7": conformance_runtime_7.run_case,
    "conformance_codegen": conformance_codegen.run_case,
}


def run_case(trial: Trial) -> Verdict:
    name, claimed = trial.case.category, profile_of(trial.adapter).categories
    if claimed is not None and name not in claimed:
        return Verdict(Outcome.UNSUPPORTED, f"the implementation does not claim `{name}`")
    try:
        if trial.sweeps and (trial.case.is_example or is_run_case(trial.case)):
            return conformance_codegen.run_case(trial)
        return DRIVERS[category(name).driver](trial)
    except MalformedError as error:
        return Verdict(Outcome.MALFORMED, str(error))
    except Exception as error:
        # An adapter is someone else's code, and its fault must not cost the other cases.
        return Verdict(Outcome.FAILED, f"could not be tried: {type(error).__name__}: {error}")
