"""An agent, a sender and an approver, who go by what the answers say and try again when there is none."""

import json
import re

from tests.faults import roles

_RAN_AS = re.compile(r"has already been run, as (\w+)")
# After these, asking again would only get the same answer.
_FINAL = ("rejected", "expired", "nothing_to_undo")


class Client:
    """Wants one change made, once. `ending` is the answer with which it stopped."""

    def __init__(self, world, tool, arguments, writes, *, approves=True, is_guarded=True):
        self.world, self.writes, self.ending = world, writes, None
        self._call = self._first_call = tool, arguments
        self._approves, self._is_guarded = approves, is_guarded
        self._decided = set()

    def turn(self):
        answer = self._ask(*self._call)
        if answer is None or (answer["status"] == "error" and not answer.get("id")):
            self._after_failure(answer)
        else:
            self._follow(answer)

    def rival(self):
        """An impatient client asks again before its answer has come."""
        if self._is_guarded:
            self._ask(*self._call)

    def _ask(self, tool, arguments):
        answer = self.world.attempt("edge" if self.world.is_deployed else "server", roles.tool, tool, arguments)
        self.world.trace.append(f"{tool} {json.dumps(arguments)[:80]} -> {json.dumps(answer)[:600]}")
        if answer:
            self.world.oracle.told(answer)
        return answer

    def _after_failure(self, answer):
        code = answer["error"]["code"] if answer else "outcome_unknown"
        if code in _FINAL:
            self.ending = answer
        elif not self._is_guarded and self._call == self._first_call and code == "outcome_unknown":
            # With no dry run, nothing but this look stands between a retry and a second write.
            self._call = "status", {}

    def _follow(self, answer):
        status = answer["status"]
        if self._call == ("status", {}):
            work = answer["result"]["openWork"] + answer["result"]["recentWork"]
            self._call = ("status", {"id": work[0]["id"]}) if work else self._first_call
        elif ran := _RAN_AS.search(" ".join(answer.get("warnings", ()))):
            self._call = "status", {"id": ran[1]}
        elif status == "needs_approval":
            self._call = "status", {"id": answer["id"], "wait": 1}
            self._decide(answer["id"])
        elif status == "needs_dry_run" or "call execute with change" in answer.get("next", ""):
            self._call = "execute", {"change": answer["id"]}
        elif status == "running":
            self._call = "status", {"id": answer["id"], "wait": 20}
        else:
            self.ending = answer

    def _decide(self, change_id):
        world = self.world
        world.oracle.approved |= {change_id} if self._approves else set()
        world.attempt("approver", roles.decide, change_id, self._approves)
        if not world.is_deployed:
            world.attempt("server", roles.background)
            world.attempt("approver", roles.see_through, change_id)


class Sender(Client):
    """Submits a job, and submits it again under the same key for as long as it hears nothing."""

    def __init__(self, world, key, arguments, writes):
        super().__init__(world, "execute", arguments, writes)
        self._message = {"tool": "execute", "arguments": arguments, "idempotencyKey": key}
        self._job, self._is_sent = None, False

    def turn(self):
        answer = self._latest()
        if answer and answer["status"] == "needs_approval":
            self._decide(answer["id"])
        elif answer and "call execute with change" in answer.get("next", "") and not self.world.is_deployed:
            self._ask("execute", {"change": answer["id"]})
        elif answer and answer["status"] != "running" and answer.get("id"):
            self.ending = answer
        elif not self.world.is_deployed:
            self._job = self.world.attempt("submitter", roles.submit, self._message) or self._job
        elif not self._is_sent or self.world.random.random() < 0.5:
            self._is_sent = True
            self.world.submit(json.dumps(self._message))

    def rival(self):
        self._latest()

    def _latest(self):
        if not self.world.is_deployed:
            return self._job and self._ask("status", {"id": self._job})
        events = [each for each in self.world.events if each["idempotencyKey"] == self._message["idempotencyKey"]]
        # They come in no set order, and an ending is later than any wait.
        return max(reversed(events), key=lambda each: each["status"] != "needs_approval", default=None)
