"""Runs changes under seeded faults, and says which promise broke. The same seed gives the same run."""

import argparse
import gc
import multiprocessing
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

from tests.faults.runs import CASES, Rig, warm_up
from tests.harness.processes import isolate_environment
from tests.harness.quick_botocore import skip_needless_aliasing
from tests.harness.specs import built_catalog
from tests.harness.sshd import sshd


def prepare():
    """Makes this the warm process. Gives the catalog's folder."""
    isolate_environment()
    skip_needless_aliasing()
    gc.set_threshold(50_000, 20, 100)
    cache_dir = built_catalog("aws").path.parent
    warm_up(cache_dir)
    gc.freeze()
    return cache_dir


def _share(cache_dir, seeds, kills, show):
    """Each outcome, under the options that repeat it."""
    with sshd() as server, closing(Rig(cache_dir, server)) as rig:
        outcomes = [(f"SEED={seed} RUNS=1", rig.seeded(seed)) for seed in seeds]
        for case in kills:
            numbers = [n for n, step in enumerate(rig.unfaulted(case).steps) if step.target != "delivery"]
            outcomes += [(f"KILLS={case[0]}", rig.killed_at(case, number)) for number in numbers]
    return [(name, outcome if show else outcome._replace(trace=[], steps=[])) for name, outcome in outcomes]


def _counts(title, items):
    print(f"{title}: " + ", ".join(f"{name} {count}" for name, count in sorted(Counter(items).items())))


def _report(outcomes, seconds):
    runs = [outcome for _, outcome in outcomes]
    print("Runs in which each fault fired")
    for kind in sorted({kind for run in runs for kind, _, _ in run.fired}):
        _counts(f"  {kind}", (t for run in runs for t in {target for k, target, _ in run.fired if k == kind}))
    _counts("Processes killed", (role for run in runs for kind, _, role in run.fired if kind.startswith("kill")))
    _counts("Scenarios", (run.case[0] for run in runs))
    _counts("Shapes", (run.case[1] for run in runs))
    _counts("What clients heard last", (ending for run in runs for ending in run.endings))
    failed = [(name, outcome) for name, outcome in outcomes if outcome.problems]
    for name, outcome in failed:
        print(f"FAILED {' '.join(outcome.case)} under {list(dict.fromkeys(outcome.fired))}. Replay: make faults {name}")
        print(*(f"  {problem}" for problem in outcome.problems), sep="\n")
    faulted, writes = sum(bool(run.fired) for run in runs), sum(run.writes for run in runs)
    print(f"{len(runs)} runs, {faulted} with a fault that fired, {writes} writes, {len(failed)} failed, {seconds:.0f} s")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="with 1, every step is printed")
    parser.add_argument("--seed", type=int, default=0, help="of the first run; the others count on from it")
    parser.add_argument("--workers", type=int, default=2)
    scenarios = ["all", *dict(CASES)]
    parser.add_argument("--kills", choices=scenarios, help="in place of seeds: one run for each step, killed there")
    options, began = parser.parse_args(), time.monotonic()
    if min(options.runs, options.workers) < 1:
        parser.error("--runs and --workers must be at least 1")
    kills = [case for case in CASES if options.kills in ("all", case[0])]
    seeds = [] if kills else range(options.seed, options.seed + options.runs)
    cache_dir, show, count = prepare(), len(seeds) == 1, min(options.workers, len(seeds or kills))
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as workers:
        # In blocks, since every other seed is of the slower shape.
        blocks = [(len(seeds or kills) * n // count, len(seeds or kills) * (n + 1) // count) for n in range(count)]
        shares = [workers.submit(_share, cache_dir, seeds[a:b], kills[a:b], show) for a, b in blocks]
        outcomes = [outcome for share in shares for outcome in share.result()]
    if show:
        print(*outcomes[0][1].trace, sep="\n")
    return _report(outcomes, time.monotonic() - began)


if __name__ == "__main__":
    sys.exit(main())
