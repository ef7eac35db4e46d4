"""A long run of the generated programs and the exact tables."""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from mighty import warming
from mighty.adapter import MightyAdapter

from . import campaign, oracles
from .engines import ENGINES, difference
from .families import CYCLE


def main():
    parser = argparse.ArgumentParser(prog="nox -s fuzz --", description=__doc__)
    parser.add_argument("--packs", type=int, default=50, help="how many compilations")
    parser.add_argument("--size", type=int, default=100, help="programs in each")
    parser.add_argument("--rounds", type=int, default=5, help="of each exact table")
    parser.add_argument("--traps", type=int, default=84, help="84 try every operator and type")
    parser.add_argument("--seed", type=int, default=100, help="the first of the seeds")
    parser.add_argument("--out", type=Path, default=Path("target/fuzz"), help="for shrunk cases")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count(), help="packs at once")
    options = parser.parse_args()
    warming.warm_up()
    warming.warm_up_compilers()
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        failures = _tables(pool, options) + _programs(pool, options)
    seconds = sum(os.times()[:4])
    print(f"{failures} failures, in {seconds:.0f} CPU-seconds")
    return int(failures > 0)


def _tables(pool, options):
    wanted = [(make, options.seed + n) for n in range(options.rounds) for make in oracles.TABLES]
    wanted += [(oracles.integer_trap, options.seed + n) for n in range(options.traps)]
    failures = [found for each in pool.map(_try_table, wanted) for found in each]
    print(*failures, f"{len(wanted)} tables checked", sep="\n", flush=True)
    return len(failures)


def _try_table(wanted):
    make, seed = wanted
    table, adapter = make(seed), MightyAdapter()
    results = (difference(adapter, each, table.source, table.lines, table.trap) for each in ENGINES)
    return [f"{make.__name__}({seed}) {found}" for found in results if found]


def _programs(pool, options):
    numbers, started = range(options.seed, options.seed + options.packs), time.monotonic()
    failures, agreed, counts = 0, 0, Counter()
    for done, (reached, failure) in enumerate(pool.map(partial(_try_pack, options), numbers), 1):
        counts += reached
        failures += bool(failure)
        agreed += 0 if failure else options.size
        left = (time.monotonic() - started) / done * (len(numbers) - done)
        print(failure or f"{agreed} programs agree on every engine; {left:.0f} s left", flush=True)
    if numbers:
        print("reached:", ", ".join(f"{kind} {n}" for kind, n in sorted(counts.items())))
    # A shorter run, as to shrink one pack, cannot be expected to reach everything.
    for construct in campaign.starved(counts) if len(numbers) >= CYCLE else ():
        print(f"no program reached `{construct}`")
        failures += 1
    return failures


def _try_pack(options, number):
    programs, adapter = campaign.pack(number, options.size), MightyAdapter()
    results = (campaign.disagreement(adapter, engine, programs) for engine in ENGINES)
    if found := next(filter(None, results), None):
        folder = options.out / "codegen" / f"pack_{number}"
        campaign.write_case(folder, campaign.shrunk_difference(adapter, programs, found))
        return Counter(), f"pack {number} {found}\nshrunk into {folder}"
    return campaign.reached(programs), None


sys.exit(main())
