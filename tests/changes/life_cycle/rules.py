"""The promises of the life cycle, written without the product's code. It is told all that is stored or sent."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.changes.life_cycle.turns import current

GUARDED = "guarded"
"""The account, and the workspace, in which every write needs a second person's approval."""
OPEN_SECONDS = {"queued": 120, "previewed": 600, "awaiting": 600, "approved": 600}
LEASE_SECONDS = 10
NEXT = {
    None: {"queued", "previewed", "running"},
    "queued": {"running", "finished", "expired"},
    "previewed": {"awaiting", "running", "finished", "expired"},
    "awaiting": {"approved", "rejected", "expired"},
    "approved": {"running", "finished", "expired"},
    "running": {"finished", "lost"},
    # Only by the run itself, which comes back and tells what it had done.
    "lost": {"finished"},
}


@dataclass
class Known:
    owner: str
    workspace: str
    state: str | None = None
    until: float = 0
    runner: object = None
    is_approved: bool = False
    late_writes: int = 0


class Rules:
    def __init__(self):
        self.known, self.broken, self.sent, self.seen = {}, [], Counter(), Counter()
        self._applied_by, self._marks, self._states = {}, defaultdict(str), defaultdict(set)
        self.made, self.doubted = defaultdict(set), defaultdict(set)

    def require(self, holds, promise):
        """It does not raise, since the product would catch that."""
        if not holds:
            self.broken.append(promise)

    def stored(self, group, key, value):
        if key == "state":
            self._moved(self.known.setdefault(group, Known(value["owner"], value["workspace"])), value["state"])
            self.require(self.known[group].owner == value["owner"], "a change keeps its owner")
        elif group.startswith("lease/") and key == "job":
            earlier = self.known.get(self._marks[group])
            self.require(not earlier or earlier.state not in ("queued", "running"), "a lease has one holder")
            self._marks[group] = value["job"]
        elif group == "workspaces":
            marks = {self._marks[key], value["applying"]} - {""}
            self.require(len(marks) < 2, "no job overwrites the mark of another")
            self._marks[key] = value["applying"]

    def written(self, change_id, caller, account, what):
        change = self.known[change_id]
        self.sent[change_id, what] += 1
        self.seen["writes"] += 1
        self.require(self.sent[change_id, what] == 1, "a change runs at most once")
        self.require(change.owner == caller, "a change runs only for its owner")
        self.require(account != GUARDED or change.is_approved, "nothing runs without its approval")
        self.require(change.runner is current(), "only the run that claimed a change writes for it")

    def created(self, job_id, plan_id, caller, address):
        job, plan = self.known[job_id], self.known[plan_id]
        job.is_approved = plan.is_approved
        self.written(job_id, caller, job.workspace, address)
        self.require((plan.owner, plan.state) == (caller, "finished"), "a plan that is applied is used up")
        self.require(self._applied_by.setdefault(plan_id, job_id) == job_id, "a plan is applied once")
        job.late_writes += job.state != "running"
        self.require(job.late_writes < 2, "a run that was given up finishes at most the write that it had begun")
        self.seen["late writes"] += job.state != "running"
        is_news = address not in self.made[job.workspace] or address in self.doubted[job.workspace]
        self.require(is_news, "nothing is made twice, unless the plan or recover has warned of it")
        self.made[job.workspace].add(address)

    def saved(self, workspace, addresses):
        self.require(addresses >= self._states[workspace], "no state overwrites one that has more")
        self._states[workspace] = addresses

    def _moved(self, change, state):
        turn, was = current(), change.state
        seen = turn.last_ran if turn else time.time()
        if state == "running":
            change.runner = change.runner or turn
            self.require(turn in (None, change.runner), "only its own process renews a lease")
        if state != was:
            self.seen[f"{was} to {state}"] += 1
            self.require(state in NEXT.get(was, ()), f"{was} does not become {state}")
            self.require(was != "lost" or turn is change.runner, "only its own run ends a lost change")
            if was in OPEN_SECONDS and state != "expired":
                self.require(seen <= change.until, f"what is {was} is of no use after its time")
            if state in ("approved", "rejected"):
                self.require(turn.who[0] == state, "only a person decides")
                change.is_approved = state == "approved"
                self.require(not change.is_approved or turn.who[1] != change.owner, "a second person approves")
        if state != was or state == "running":
            change.until = seen + OPEN_SECONDS.get(state, LEASE_SECONDS)
        change.state = state
