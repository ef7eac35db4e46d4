"""Prints which rivals a kit catches. Exits with 1 if any gets through."""

import argparse
import functools
import sys
from pathlib import Path

from mighty.adapter import MightyAdapter
from mighty_harness import drivers
from mighty_harness.cases import find_cases, read_expectation
from mighty_harness.trial import Trial
from mighty_harness.verdict import Outcome

from .catalogue import RIVALS
from .rival import trial

_TIMEOUT = 20


def main():
    parser = argparse.ArgumentParser(prog="nox -s rivals --", description=__doc__)
    parser.add_argument("kits", nargs="+", type=Path, metavar="KIT")
    # Examples expect nothing, and some reach outside the machine.
    cases = [
        case for kit in parser.parse_args().kits for case in find_cases(kit) if not case.is_example
    ]

    @functools.cache
    def passes_when_right(case):
        return drivers.run_case(Trial(case, MightyAdapter(), _TIMEOUT)).outcome is Outcome.PASSED

    def catches(rival, case):
        if passes_when_right(case) and (rival.affects_checking or read_expectation(case).runs):
            return trial(rival, case, _TIMEOUT)[0]

    caught = 0
    for rival in RIVALS.values():
        with rival.fault():  # a patch that no longer applies stops the run, and is no miss
            pass
        likeliest_first = sorted(cases, key=lambda case: case.id not in rival.caught_by.split())
        catcher = next((case for case in likeliest_first if catches(rival, case)), None)
        print(f"{rival.name:32}{catcher.id if catcher else 'NOT CAUGHT'}", flush=True)
        caught += bool(catcher)
    print(f"{caught} of {len(RIVALS)} rivals caught by {len(cases)} cases")
    return int(caught < len(RIVALS))


sys.exit(main())
