"""One run: a scenario under its faults, the recovery, and the verdict."""

import mmap
import os
import tempfile
import time
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.faults import roles
from tests.faults.clients import Client
from tests.faults.processes import Process, Unforked
from tests.faults.scenarios import SCENARIOS, play, send
from tests.faults.schedule import Fault, choose
from tests.faults.world import World

SHAPES = ("embedded", "deployed")
CASES = [(scenario, shape) for scenario in SCENARIOS for shape in SHAPES]
# A deployed run costs three embedded ones.
_TURNS = CASES + [case for case in CASES if case[1] == "embedded"]
_PAST_EVERY_LEASE = 15


class Outcome(NamedTuple):
    case: tuple[str, str]
    steps: list
    fired: list
    endings: list[str]
    writes: int
    problems: list[str]
    trace: list[str]


class Rig:
    """What runs share: a clock, an SSH server, and the processes that have not been killed."""

    def __init__(self, cache_dir, sshd=None, kind=Process, unfaulted=()):
        self.cache_dir, self.sshd, self._kind = cache_dir, sshd, kind
        self.clock = memoryview(mmap.mmap(-1, 8)).cast("d")
        self._alive, self._spare = [], []
        self._unfaulted = dict(unfaulted)

    def unfaulted(self, case):
        return self._unfaulted.get(case) or self._unfaulted.setdefault(case, self.run(case, []))

    def process(self):
        if not self._spare:
            self._alive.append(self._kind(self.clock, self._alive))
            return self._alive[-1]
        return self._spare.pop()

    def kill(self, process):
        self._alive.remove(process)
        process.kill()

    def close(self):
        for process in self._alive.copy():
            self.kill(process)

    def seeded(self, seed):
        """Seeds in a row go through the cases in turn."""
        case = _TURNS[seed % len(_TURNS)]
        if (usual := self.unfaulted(case)).problems:
            return usual
        return self.run(case, choose(Random(seed), usual.steps), seed)

    def killed_at(self, case, number):
        return self.run(case, [Fault("kill", self.unfaulted(case).steps[number].target, number)], number)

    def run(self, case, faults, seed=0):
        self.clock[0], self._spare = time.time(), self._alive.copy()
        with tempfile.TemporaryDirectory(prefix="faults-") as home:
            world, clients = World(self, Path(home), Random(seed), case[1] == "deployed"), []
            try:
                clients = SCENARIOS[case[0]](world)
                _suffer(world, clients, faults)
                _judge(world, clients, faults)
            except Exception:  # noqa: BLE001
                world.oracle.problems.append(traceback.format_exc())
                self.close()
        endings = [(each.ending or {}).get("error", {}).get("code", "ok") for each in clients]
        oracle = world.oracle
        return Outcome(case, world.steps, world.fired, endings, oracle.made.total(), oracle.problems, world.trace)


def warm_up(cache_dir):
    rig = Rig(cache_dir, kind=Unforked)
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        roles.telemetry.logger.registered_handler.setStream(open(os.devnull, "w"))  # noqa: PTH123, SIM115
        for case in (("submitted_jobs", "deployed"), ("undo", "embedded")):
            assert not (problems := rig.run(case, []).problems), problems


def _suffer(world, clients, faults):
    world.faults = faults
    play(world, clients)
    world.sweep()
    world.rival = lambda: None
    world.attempt("sealer", roles.seal)
    world.deliver()
    world.faults = None

    def recover():
        world.release()
        world.wait(_PAST_EVERY_LEASE)
        world.sweep()
        world.deliver()

    world.trace.append("The faults have ended.")
    recover()
    play(world, clients, recover)


def _judge(world, clients, faults):
    oracle = world.oracle
    oracle.require(world.fired or not faults, "no fault fired")
    oracle.check_nothing_is_stuck()
    for client in clients:
        oracle.require(client.ending, "stuck: the client never got a final answer")
        if client.ending:
            oracle.check_ending(client.ending, client.writes)
            is_as_asked = client.ending.get("error", {}).get("code") in (None, "rejected")
            oracle.require(is_as_asked or faults, f"it failed with no fault: {client.ending}")
    # The keys of a role that has not been used since they expired are found out by this change.
    for text in ("next", "next again")[: 1 + any(fault.kind == "expire credentials" for fault in faults)]:
        play(world, [following := Client(world, "execute", send(text), [])])
        if works := oracle.made[f"SendMessage {text}"] and following.ending["status"] == "ok":
            break
    oracle.require(works, f"the next change does not work: {following.ending}")
    oracle.check_answers()
    world.call("sealer", roles.seal)
    damage, unsealed = world.call("sealer", roles.verify)
    oracle.require(not damage and not unsealed, f"the audit log does not verify: {damage}, {unsealed} unsealed")
