"""What `make test` runs: a few seeds, the faults that once broke a promise, and faults planted in the product."""

from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

from cloud_pilot.audit import sinks
from cloud_pilot.changes import writer
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.gate.policy import Policy
from cloud_pilot.providers.aws import exchange
from tests.faults.__main__ import prepare
from tests.faults.runs import Rig
from tests.faults.schedule import Fault
from tests.harness.sshd import sshd

DIRECT, APPROVED = ("direct_write", "embedded"), ("approved_change", "embedded")
SEEDS = (0, 1, 2, 4, 6, 8, 10, 12, 14, 16, 1924, 5805)
# The case, the fault, and the step at which it fires.
REGRESSIONS = [
    (("script_of_steps", "embedded"), "stall", "put write/000001"),
    (("host_write", "embedded"), "stall", "put write/000001"),
    (("submitted_jobs", "embedded"), "kill", "put state"),
]


def _as_a_read(state, name, value):
    vars(state)[name] = False if name == "changes" else value


# What the oracle has to say, the case and fault that bring it out, and the fault in the product.
PLANTED = [
    ("repeated", DIRECT, "drop after", (exchange.Exchange, "__setattr__", _as_a_read)),
    ("no audit record", DIRECT, "slow", (sinks, "flush", lambda handle: None)),
    ("no approval", APPROVED, "slow", (Policy, "needs_approval", lambda *_: False)),
    ("false outcome", DIRECT, "timeout after", (writer, "outcome_of", lambda error: "failed")),
    ("stuck", DIRECT, "kill", (Ledger, "_is_silent", lambda *_: False)),
]


def _at(rig, case, kind, label):
    steps = rig.unfaulted(case).steps
    numbers = [n for n, step in enumerate(steps) if step.label.startswith(label)]
    if label == "put state":
        # The move that ends the second job, once its result says that it waits for approval.
        numbers = [n for n in numbers if steps[n - 1].label == "put result"][1:]
    number = numbers[0]
    return Fault(kind, steps[number].target, number)


def main():
    cache_dir = prepare()
    with sshd() as server, closing(Rig(cache_dir, server)) as rig:
        outcomes = [rig.seeded(seed) for seed in SEEDS]
        outcomes += [rig.run(case, [_at(rig, case, kind, label)]) for case, kind, label in REGRESSIONS]
        assert not (failed := [(each.case, each.fired, each.problems) for each in outcomes if each.problems]), failed
        again = rig.seeded(SEEDS[0])
        assert (again.fired, again.endings, len(again.steps)) == (*outcomes[0][2:4], len(outcomes[0].steps))
        for problem, case, kind, planted in PLANTED:
            fault = _at(rig, case, kind, "SendMessage")
            # Only processes that are forked from here on have it.
            rig.close()
            with patch.object(*planted):
                found = rig.run(case, [replace(fault, step=0) if kind == "slow" else fault]).problems
            assert any(each.startswith(problem) for each in found), (problem, found)


if __name__ == "__main__":
    main()
