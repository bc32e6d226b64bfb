"""Runs changes under seeded faults, and says which promise broke. The same seed gives the same run."""

import argparse
import gc
import multiprocessing
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from random import Random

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


def _share(cache_dir, unfaulted, runs):
    """`runs` are the names of a rig's methods, with their arguments. A failure is printed at once."""
    outcomes = []
    with sshd() as server, closing(Rig(cache_dir, server, unfaulted=unfaulted)) as rig:
        for method, *arguments in runs:
            outcomes.append(outcome := getattr(rig, method)(*arguments))
            if outcome.problems:
                replay = f"SEED={arguments[0]} RUNS=1" if method == "seeded" else f"KILLS={outcome.case[0]}"
                fired = list(dict.fromkeys(outcome.fired))
                title = f"FAILED {' '.join(outcome.case)} under {fired}. Replay: make faults {replay}"
                print(title, *outcome.problems, sep="\n  ", flush=True)
    return outcomes


def _in_parallel(count, cache_dir, unfaulted, runs):
    count = min(count, len(runs))
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as workers:
        mixed = Random(0).sample(runs, len(runs))
        shares = [workers.submit(_share, cache_dir, unfaulted, mixed[n::count]) for n in range(count)]
        return [outcome for share in shares for outcome in share.result()]


def _counts(title, items):
    print(f"{title}: " + ", ".join(f"{name} {count}" for name, count in sorted(Counter(items).items())))


def _report(runs, seconds):
    print("Runs in which each fault fired")
    for kind in sorted({kind for run in runs for kind, _, _ in run.fired}):
        _counts(f"  {kind}", (t for run in runs for t in {target for k, target, _ in run.fired if k == kind}))
    _counts("Processes killed", (role for run in runs for kind, _, role in run.fired if kind.startswith("kill")))
    _counts("Scenarios", (run.case[0] for run in runs))
    _counts("Shapes", (run.case[1] for run in runs))
    _counts("What clients heard last", (ending for run in runs for ending in run.endings))
    failed = [run for run in runs if run.problems]
    faulted, writes = sum(bool(run.fired) for run in runs), sum(run.writes for run in runs)
    print(
        f"{len(runs)} runs, {faulted} with a fault that fired, {writes} writes, {len(failed)} failed, {seconds:.0f} s"
    )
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
    cache_dir, unfaulted = prepare(), {}
    if options.kills or options.runs > len(CASES):
        usual = [("unfaulted", case) for case in CASES if options.kills in (None, "all", case[0])]
        unfaulted = {each.case: each for each in _in_parallel(options.workers, cache_dir, {}, usual)}
    runs = [("seeded", seed) for seed in range(options.seed, options.seed + options.runs)]
    if options.kills:
        steps = [(case, n, step) for case, usual in unfaulted.items() for n, step in enumerate(usual.steps)]
        runs = [("killed_at", case, n) for case, n, step in steps if step.target != "delivery"]
    outcomes = _in_parallel(options.workers, cache_dir, unfaulted, runs)
    if len(outcomes) == 1:
        print(*outcomes[0].trace, sep="\n")
    return _report(outcomes, time.monotonic() - began)


if __name__ == "__main__":
    sys.exit(main())
