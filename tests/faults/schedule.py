"""Which faults a seed chooses, and at which steps they fire."""

from dataclasses import dataclass
from typing import NamedTuple

_ANYWHERE = ("kill", "kill", "race", "stall")
_REMOTE = (
    *("kill after", "throttle", "refuse", "expire credentials", "slow"),
    *("error before", "error after", "timeout before", "timeout after", "drop before", "drop after"),
)
KINDS = {
    **dict.fromkeys(("cloud", "dynamodb", "s3", "sqs"), (*_ANYWHERE, *_REMOTE, "arrive late")),
    **dict.fromkeys(("lambda", "events", "sts", "settings"), (*_ANYWHERE, *_REMOTE)),
    **dict.fromkeys(("sqlite", "blobs"), (*_ANYWHERE, "disk full", "disk full")),
    "audit file": (*_ANYWHERE, "disk full", "disk full", "torn write"),
    "host": (*_ANYWHERE, "kill after", "drop before", "drop after"),
    "spawn": _ANYWHERE,
    "delivery": ("deliver twice", "deliver out of order", "deliver again late"),
}
_RARER = {"sts": 0.3, "settings": 0.2, "spawn": 0.3, "cloud": 1.5, "dynamodb": 2, "sqlite": 1.5}
_ONCE = {*_ANYWHERE, "kill after", "arrive late"}
_DISK = ("sqlite", "blobs", "audit file")


class Step(NamedTuple):
    role: str
    target: str
    label: str


@dataclass
class Fault:
    kind: str
    target: str
    step: int
    """It fires at this step, or at its target's next after it."""
    times: int = 1
    """For how many of its target's steps it lasts. An SDK's own retries outlast one."""

    def meets(self, number, target):
        is_same_disk = self.kind == "disk full" and self.times > 3 and target in _DISK and number > self.step
        return self.times > 0 and number >= self.step and (target == self.target or is_same_disk)


def choose(random, steps):
    """One to three faults, for a run that takes these steps when it has none. So the first is sure to fire."""
    faults, start = [], 0
    for _ in range(random.choice((1, 1, 2, 3))):
        targets = sorted({step.target for step in steps[start:]})
        [target] = random.choices(targets, [_RARER.get(each, 1) for each in targets])
        kind = random.choice(KINDS[target])
        start = random.choice([n for n in range(start, len(steps)) if steps[n].target == target])
        faults.append(Fault(kind, target, start, 1 if kind in _ONCE else random.choice((1, 1, 3, 12))))
    return faults
