"""Callers, approvers and processes, in any order. Each call can be held at any step, go on late, or be killed there."""

import json
import threading
from collections import Counter
from contextlib import suppress

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from cloud_pilot.back_end import carry_out
from cloud_pilot.errors import PilotError
from cloud_pilot.jobs.sweep import sweep
from cloud_pilot.tofu.runner.job import run_job
from tests.changes.life_cycle.rules import GUARDED, LEASE_SECONDS, OPEN_SECONDS
from tests.changes.life_cycle.stand_ins import names_in
from tests.changes.life_cycle.turns import Turn

CALLERS = ("local:ana", "local:bob")
callers, servers = st.sampled_from(CALLERS), st.integers(0, 1)
places = st.sampled_from(["free", GUARDED])
picks = st.integers(0, 3)
_STEPS = [
    "running",
    "finished",
    "approved",
    "lease",
    "send",
    "lock",
    "workspaces",
    "cloud",
    "save",
    "workspace",
    "journal",
    "write",
    "result",
    "get plan",
]
stops = st.none() | st.sampled_from(_STEPS) | st.integers(1, 12)


class LifeCycle(RuleBasedStateMachine):
    def __init__(self, world, seen=None):
        super().__init__()
        world.begin()
        self.world, self.model, self.held = world, world.rules, []
        self._seen, self._previews = Counter() if seen is None else seen, 0

    @rule(caller=callers, account=places, dry_run=st.booleans(), stop=stops)
    def preview(self, caller, account, dry_run, stop):
        self._previews += 1
        call = {"service": "sqs", "action": "CreateQueue", "params": {"QueueName": f"q{self._previews}"}}
        self._call(0, caller, "execute", stop, account=account, dryRun=dry_run, **call)

    @precondition(lambda self: self._ids("chg_", "plan_"))
    @rule(pick=picks, server=servers, is_owner=st.sampled_from([True, True, True, False]), stop=stops)
    def ask_to_run(self, pick, server, is_owner, stop):
        change_id = _picked(self._ids("chg_", "plan_"), pick)
        caller = self.model.known[change_id].owner if is_owner else "local:eve"
        if change_id.startswith("plan_"):
            turn = self._call(server, caller, "tofu", stop, subcommand="apply", plan=change_id)
        else:
            turn = self._call(server, caller, "execute", stop, change=change_id)
        assert is_owner or not turn.is_over or turn.result["error"]["code"] == "not_found"

    @precondition(lambda self: self._ids("chg_", "plan_"))
    @rule(pick=picks, person=st.sampled_from(["local:cy", *CALLERS]), says_yes=st.sampled_from([1, 1, 0]), stop=stops)
    def decide(self, pick, person, says_yes, stop):
        ids, approval = self._ids("chg_", "plan_"), self.world.pilots[1].parts.approval
        change_id = _picked([each for each in ids if self.model.known[each].state == "awaiting"] or ids, pick)
        if says_yes:
            self._start(lambda: approval.approve(change_id, person), stop, ("approved", person))
        else:
            self._start(lambda: approval.reject(change_id, person, "No."), stop, ("rejected", person))
        self._start(self._sweep, None)

    @precondition(lambda self: self._ids("chg_", states=("finished", "lost")))
    @rule(pick=picks, server=servers, stop=stops)
    def undo(self, pick, server, stop):
        change_id = _picked(self._ids("chg_", states=("finished", "lost")), pick)
        self._call(server, self.model.known[change_id].owner, "execute", None, undo=change_id)
        if self._ids("chg_", states=("previewed",)):
            self.ask_to_run(0, server, True, stop)

    @rule(caller=callers, workspace=places, subcommand=st.sampled_from(["plan", "recover", "cancel"]), stop=stops)
    def order(self, caller, workspace, subcommand, stop):
        self._call(0, caller, "tofu", stop, subcommand=subcommand, workspace=workspace)

    @rule(caller=callers, account=places, stop=stops, seconds=st.sampled_from([0, 0, 11, 601]))
    def change_something(self, caller, account, stop, seconds):
        self.preview(caller, account, False, None)
        if account == GUARDED:
            self.decide(0, "local:cy", True, None)
        self.ask_to_run(0, 1, True, stop)
        self.world.now += seconds

    @rule(caller=callers, workspace=places, stop=stops, stalls=st.booleans())
    def go_all_the_way(self, caller, workspace, stop, stalls):
        """Chance alone would seldom get a job this far, and another after it."""
        if self.world.pilots[0].parts.tofu.workspaces.find(workspace).applying:
            self._job(caller, workspace, "recover")
        self._job(caller, workspace, "plan")
        if not (plans := self._ids("plan_", states=("previewed",))):
            return
        sent = len(self.world.messages)
        self._call(0, caller, "tofu", None, subcommand="apply", plan=plans[-1])
        if self.model.known[plans[-1]].state == "awaiting":
            self._start(
                lambda: self.world.pilots[1].parts.approval.approve(plans[-1], "local:cy"), None, ("approved", "")
            )
            self._call(0, caller, "tofu", None, subcommand="apply", plan=plans[-1])
        if self.world.messages[sent:]:
            self.deliver(0, 1, stop)
        self.world.now += stalls * (LEASE_SECONDS + 1)

    @precondition(lambda self: self.world.messages)
    @rule(pick=picks, server=servers, stop=stops)
    def deliver(self, pick, server, stop):
        """A message is never taken off the queue, so it can come again, and out of order."""
        self._deliver(_picked(self.world.messages, pick), self.world.pilots[server], stop)

    @rule(stop=stops)
    def sweep(self, stop):
        self._start(self._sweep, stop)

    @rule(seconds=st.sampled_from([3, 11, 11, 121, 590, 601]), hearts_beat=st.booleans())
    def time_passes(self, seconds, hearts_beat):
        self.world.now += seconds
        for job, turn in list(self.world.beating.items()):
            # A run that is held inside its own record's write has the lock.
            if hearts_beat and not turn.is_over and job._lock.acquire(blocking=False):
                with suppress(PilotError):
                    job.keep_alive()
                job._lock.release()

    @precondition(lambda self: self.held)
    @rule(pick=picks, stop=stops, fault=st.sampled_from([None, None, "refused", "unanswered"]))
    def come_back(self, pick, stop, fault):
        turn = _picked(self._waiting(), pick)
        turn.fault = fault
        turn.go(stop)

    @precondition(lambda self: self.held)
    @rule(pick=picks)
    def die(self, pick):
        _picked(self._waiting(), pick).kill()

    @invariant()
    def no_promise_is_broken(self):
        self.held = self._waiting()
        self._seen["steps"] += 1
        assert not self.model.broken, self.model.broken
        assert self.world.cloud.writes == self.model.sent.total()

    def teardown(self):
        """Once everything has died and its time has passed, nothing is stuck, and nothing made is unaccounted for."""
        for turn in self._waiting():
            turn.kill()
        if self.model.broken:
            return
        self.world.now += max(OPEN_SECONDS.values()) + 1
        tofu = self.world.pilots[0].parts.tofu
        for name, made in list(self.model.made.items()):
            assert self._job(CALLERS[0], name, "recover")["status"] == "ok"
            state = json.loads(self.world.states.data.get(name, "{}"))
            assert made <= names_in(state) | self.model.doubted[name]
            assert not tofu.workspaces.find(name).applying
        assert not any(map(tofu.jobs.holder, ("free", GUARDED)))
        self._sweep()
        assert not tofu.ledger.unsettled()
        self.no_promise_is_broken()
        self._seen.update(self.model.seen, runs=1)

    def _waiting(self):
        return [turn for turn in self.held if not turn.is_over]

    def _ids(self, *kinds, states=()):
        known = self.model.known.items()
        return [each for each, change in known if each.startswith(kinds) and (not states or change.state in states)]

    def _job(self, caller, workspace, subcommand):
        sent = len(self.world.messages)
        self._call(0, caller, "tofu", None, subcommand=subcommand, workspace=workspace)
        return (
            self._deliver(self.world.messages[-1], self.world.pilots[0], None).result
            if self.world.messages[sent:]
            else None
        )

    def _deliver(self, work, pilot, stop):
        def run():
            result = run_job(pilot.parts.tofu, job := pilot.parts.ledger.get(work.id, None), threading.Event()) or {}
            assert result.get("error", {}).get("code") != "internal_error"
            warned = " ".join(result.get("warnings", ()))
            self.model.doubted[job.workspace] |= {each for each in ("thing.a", "thing.b") if each in warned}
            self.model.doubted[job.workspace] |= {e["address"] for e in result.get("result", {}).get("uncertain", ())}
            return result

        return self._start(run if work.needs_runner else lambda: carry_out(pilot, work), stop)

    def _sweep(self):
        parts = self.world.pilots[1].parts
        sweep(parts.ledger, parts.outcomes, parts.queue)

    def _call(self, server, caller, tool, stop, **arguments):
        return self._start(lambda: self.world.call(server, caller, tool, **arguments), stop)

    def _start(self, work, stop, who=("", "")):
        def refusable():
            with suppress(PilotError):
                return work()

        self.held.append(turn := Turn(refusable, who))
        return turn.go(stop)


def _picked(things, pick):
    """Counted from the latest."""
    return things[-1 - pick % len(things)]


def explore(world, runs, number):
    """Gives how often each thing happened. A failure prints its steps; to shrink them would take minutes."""
    seen = Counter()
    terms = settings(
        max_examples=runs, stateful_step_count=30, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(number)(lambda: LifeCycle(world, seen)), settings=terms)
    return seen
