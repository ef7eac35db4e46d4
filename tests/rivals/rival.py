"""What a rival is, and what it takes for a case to catch one."""

from collections.abc import Callable
from contextlib import nullcontext

import attrs

from mighty import warming
from mighty.adapter import MightyAdapter
from mighty_harness import drivers
from mighty_harness.trial import Trial
from mighty_harness.verdict import Outcome


@attrs.frozen
class Rival:
    name: str
    # The ids of the cases that must catch it, parted by spaces.
    caught_by: str
    # Patches the compiler while a job runs. The adapter forks, so the job's process inherits that.
    fault: Callable = nullcontext
    # Changes what a job is seen to have done.
    distort: Callable = lambda seen: seen
    # False if `check` cannot show the fault.
    affects_checking: bool = True


@attrs.define
class RivalAdapter:
    rival: Rival
    # Whether each job came to an end of its own. A crash or a missing seam catches nothing.
    endings: list = attrs.Factory(list)

    def check(self, job):
        return self._observe(MightyAdapter().check, job)

    def run(self, job, engine):
        return self._observe(MightyAdapter().run, job, engine)

    def __getattr__(self, name):
        return getattr(MightyAdapter(), name)

    def _observe(self, action, *arguments):
        warming.warm_up()  # first, or the fault would outlast this job in what is warmed
        self.endings.append(False)
        with self.rival.fault():
            seen = action(*arguments)
        self.endings[-1] = not seen.fault
        return self.rival.distort(seen)


def trial(rival, case, timeout=120):
    """Whether the case fails the rival by its own assertion, and the verdict's message."""
    adapter = RivalAdapter(rival)
    verdict = drivers.run_case(Trial(case, adapter, timeout))
    ended_well = bool(adapter.endings) and all(adapter.endings)
    is_caught = verdict.outcome is Outcome.FAILED and ended_well
    return is_caught and not verdict.message.startswith("could not be tried"), verdict.message
