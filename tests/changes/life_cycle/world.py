"""Two servers on the same real stores, under a clock and a queue that the test holds."""

import itertools
import time
from dataclasses import replace
from types import SimpleNamespace

from cloud_pilot import pilot as pilot_module
from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.gate.gate import Gate
from cloud_pilot.pilot import Pilot
from cloud_pilot.store.stores import open_stores
from cloud_pilot.tofu import ordering
from cloud_pilot.tofu.runner import applying, assignment, keeping, planning, recovery
from cloud_pilot.tofu.state import backends
from cloud_pilot.tools import standing
from tests.changes.life_cycle import stand_ins
from tests.changes.life_cycle.rules import GUARDED, Rules
from tests.changes.life_cycle.turns import HeldRecords, Killed, current, step


class World:
    def __init__(self, cloud, new_records, monkeypatch):
        self.cloud, self._new_records, self.records = cloud, new_records, HeldRecords()
        self.now, self.messages, self.beating = time.time(), [], {}
        self._replace_surroundings(monkeypatch.setattr)
        self.pilots = [self._server() for _ in range(2)]

    def begin(self):
        self.rules = Rules()
        self.records.real, self.records.watch = self._new_records(), self.rules.stored
        self.states = stand_ins.States(self.rules.saved)
        self.cloud.__init__()
        self.messages.clear()
        self.beating.clear()
        for pilot in self.pilots:
            pilot.parts.tofu.backend._storage = self.states
        for name in ("free", GUARDED):
            made = self.call(0, "local:ana", "tofu", subcommand="write", workspace=name, account=name, hcl="locals {}")
            assert made["status"] == "ok", made

    def call(self, server, caller, tool, **arguments):
        result = self.pilots[server].task(tool, arguments, Caller(caller), whole=True).result()
        assert result.get("error", {}).get("code") != "internal_error"
        return result

    def _server(self):
        settings = load()
        pilot = Pilot(settings)
        vars(pilot.parts).update(
            stores=replace(open_stores(settings), records=self.records),
            queue=SimpleNamespace(send=lambda work: (step("send"), self.messages.append(work))),
            watch=lambda _: None,
            heartbeat=SimpleNamespace(
                add=lambda job: self.beating.update({job: current()}), remove=lambda job: self.beating.pop(job, None)
            ),
        )
        return pilot

    def _replace_surroundings(self, patch):
        patch(time, "time", lambda: self.now)
        # Whoever would wait for another call gives up at once, since that one is held.
        hasty = SimpleNamespace(monotonic=itertools.count(step=100).__next__, sleep=lambda _: None, time=time.time)
        for module in (standing, ordering, keeping, backends):
            patch(module, "time", hasty)
        patch(pilot_module, "time", SimpleNamespace(monotonic=time.monotonic, sleep=_give_up))
        session = stand_ins.sessions(self._create)
        for module in (applying, recovery):
            patch(module, "session", session)
        patch(planning, "make_plan", stand_ins.make_plan)
        patch(assignment.Assignment, "pins", lambda *_: {})
        write = Gate.write

        def watched(gate, admitted, run):
            step("cloud")
            self.rules.written(run.tags["change"], run.caller, admitted.call.actor.account.name, admitted.action)
            return write(gate, admitted, run)

        patch(Gate, "write", watched)

    def _create(self, work, address):
        self.cloud.writes += 1
        self.rules.created(work.job_id, work.run.tags["plan"], work.run.caller, address)


def _give_up(_):
    raise Killed
