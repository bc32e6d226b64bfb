"""Judges a run by what reached the cloud, the host, the bucket and the disk. It uses none of the product's code."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing, suppress

from tests.harness.processes import eventually

_READS = ("Get", "List")
_NEEDS_APPROVAL = ("DeleteQueue", "WriteFile", "RestartService")
_DENIAL = re.compile("nothing was changed|nothing ran|started no write", re.IGNORECASE)


def name_of(operation, params):
    """Each write of a run has a name of its own."""
    what = params.get("MessageBody") or params.get("QueueName") or params.get("QueueUrl", "").rpartition("/")[2]
    return f"{operation} {what}".strip()


class Oracle:
    def __init__(self, world):
        self._world = world
        self.problems = []
        self.made = Counter()
        self.approved = set()
        """The changes to which a person has said yes."""
        self.synced = {}
        self._made_by, self._answers = {}, []
        self._host = self._file = None

    def require(self, condition, problem):
        if not condition and problem not in self.problems:
            self.problems.append(problem)

    def saw(self, request, status):
        if request.is_for_cloud and not request.action.startswith(_READS):
            self._arrived(name_of(request.action, request.json), took_effect=status == 200)

    def watch_host(self, host, file):
        self._host, self._file, self._inode = host, file, file.stat().st_ino

    def look_at_host(self):
        """Before every step, so a write is seen before anything that follows it."""
        if self._host:
            if (inode := self._file.stat().st_ino) != self._inode:
                self._inode = inode
                self._arrived("WriteFile")
            for _ in range(self._restarts() - self.made["RestartService"]):
                self._arrived("RestartService")

    def await_restart(self):
        eventually(lambda: self._restarts() > self.made["RestartService"])

    def told(self, answer):
        self._answers.append(answer)
        self.require(answer.get("error", {}).get("code") != "internal_error", "an answer was internal_error")

    def check_answers(self):
        """Each against all that happened, also after it was given."""
        for answer in self._answers:
            made = {name for name, change in self._made_by.items() if change == answer.get("id")}
            outcomes = self._outcomes(answer)
            for name, outcome in outcomes.items():
                self.require(outcome != "ok" or self.made[name], f"false outcome: {name} was not made: {answer}")
                self.require(
                    outcome in ("ok", "unknown") or name not in made, f"false outcome: {name} was made: {answer}"
                )
            if answer["status"] == "error" and "cursor" not in answer and answer["error"]["code"] != "not_started":
                is_whole = "changes" in answer or _DENIAL.search(answer["error"]["message"])
                self.require(not is_whole or made <= outcomes.keys(), f"false outcome: it leaves out {made}: {answer}")

    def check_ending(self, answer, writes):
        """The answer with which the client stopped, for a change that was to make these writes."""
        made, outcomes = {name for name in writes if self.made[name]}, self._outcomes(answer)
        if answer["status"] == "ok":
            self.require(made == set(writes), f"false outcome: only {made} were made: {answer}")
        elif "cursor" not in answer:
            self.require(made <= outcomes.keys(), f"false outcome: the client never heard of {made}: {answer}")

    def check_nothing_is_stuck(self):
        """From the stored records, since asking the product after a change would itself settle it."""
        records, known = self._records(), {answer.get("id") for answer in self._answers} | {*self._made_by.values()}
        for (group, key), value in records.items():
            # A record whose process died before anyone could learn of it holds nothing up.
            if key == "state" and (group in known or ("unsettled", group) in records):
                is_open = value["state"] in ("queued", "approved", "running") and not value["reason"]
                self.require(not is_open, f"stuck: {group} is {value['state']}")

    def _arrived(self, name, took_effect=True):
        self.require(not self.made[name], f"repeated: {name}")
        if not took_effect:
            return
        self.made[name] += 1
        records = self._durable_audit()
        intents = [r for r in records if r.get("outcome") == "intent" and name_of(r["operation"], r["params"]) == name]
        self.require(intents, f"no audit record: {name} came before its intent was durable")
        change = self._made_by[name] = intents[-1].get("change") if intents else "unknown"
        if name.startswith(_NEEDS_APPROVAL):
            self.require(change in self.approved, f"no approval: {name}")
            is_recorded = any(r.get("outcome") == "approved" and r.get("change") == change for r in records)
            self.require(is_recorded, f"no audit record: the approval of {name}")

    def _outcomes(self, answer):
        views = [view for view in answer.get("changes", ()) if "outcome" in view]
        return {name_of(view["operation"], view.get("params", {})): view["outcome"] for view in views}

    def _restarts(self):
        return sum("restart" in call for call in self._host.calls() if call[0] == "systemctl")

    def _durable_audit(self):
        """Of a file, only what would survive a power cut."""
        lines = [data for key, data in self._world.aws.bucket.objects.items() if key.startswith("audit/records/")]
        file, records = self._world.home / "audit.jsonl", []
        if file.exists():
            lines = file.read_bytes()[: self.synced.get(file.stat().st_ino, 0)].splitlines()
        for line in lines:
            with suppress(ValueError):
                records.append(json.loads(line))
        return records

    def _records(self):
        if self._world.is_deployed:
            return {key: json.loads(item["value"]["S"]) for key, item in self._world.aws.table.items.items()}
        with closing(sqlite3.connect(self._world.home / "records.sqlite")) as db:
            return {(row[0], row[1]): json.loads(row[2]) for row in db.execute("SELECT grp, key, value FROM records")}
