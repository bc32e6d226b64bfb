"""What is around the life cycle, small enough to run thousands of times: a cloud, tofu and a place for its state."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

from cloud_pilot.catalog.model import Access
from cloud_pilot.errors import PilotError
from cloud_pilot.tofu.model import Problem
from cloud_pilot.tofu.review.needs import Need
from cloud_pilot.tofu.runner.planning import Planned
from cloud_pilot.tofu.runner.process import Ended
from cloud_pilot.tofu.runner.session import STATE_FILE
from cloud_pilot.tofu.state.ports import Stored
from tests.changes.life_cycle.turns import step
from tests.harness.wire import json_error, json_reply

_IDENTITY = (
    "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>123456789012</Account><UserId>u</UserId>"
    "<Arn>arn:aws:iam::123456789012:user/u</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>"
)


class Queues:
    def __init__(self):
        self.names, self.writes = set(), 0

    def __call__(self, sent):
        if sent.action == "GetCallerIdentity":
            return 200, {}, _IDENTITY.encode()
        given = json.loads(sent.body)
        name = given.get("QueueName") or given.get("QueueUrl", "").rpartition("/")[2]
        self.writes += sent.action in ("CreateQueue", "DeleteQueue")
        if sent.action == "CreateQueue":
            self.names.add(name)
        if name not in self.names:
            return json_error("QueueDoesNotExist")
        if sent.action == "DeleteQueue":
            self.names.remove(name)
        counts = {f"ApproximateNumberOfMessages{kind}": "0" for kind in ("", "NotVisible", "Delayed")}
        return json_reply(
            {"QueueUrl": f"https://sqs.us-east-1.amazonaws.com/123456789012/{name}", "Attributes": counts}
        )


class States:
    """As every backend but the local one, it lets a job take over the lock of another."""

    def __init__(self, watch):
        self.data, self._claims, self._watch = {}, {}, watch

    def get(self, workspace):
        return Stored(self.data.get(workspace, b""), has_history=True)

    def acquire(self, workspace, claim):
        step("lock")
        self._claims[workspace] = claim

        def put(data, replacing):
            step("save")
            if self._claims[workspace] is not claim:
                raise claim.loss()
            self.data[workspace] = data
            self._watch(workspace, names_in(json.loads(data)))
            return True

        return SimpleNamespace(put=put, release=lambda: None)


def names_in(state):
    return {f"thing.{each['name']}" for each in state.get("resources", ())}


def make_plan(work, stored):
    """Whatever of the first few things is not in the state, and one that is new with each job."""
    wanted = [f"thing.{name}" for name in ("a", "b", work.job_id)]
    missing = [address for address in wanted if address not in names_in(stored[1])]
    account, resources = work.workspace.bindings[""].account, [{"address": a, "action": "create"} for a in missing]
    review = SimpleNamespace(
        plan={"add": len(missing), "change": 0, "destroy": 0, "resources": resources},
        needs=[Need(account, "", "", "", Access.WRITE, address) for address in missing],
        views=[],
        warnings=[],
    )
    return Planned(review, [], {}, {"plan": json.dumps(missing).encode()})


class Tofu:
    def __init__(self, create, work, stored, files):
        self._create, self._work, self._data, self._files = create, work, stored[0], files
        self.proxy = SimpleNamespace(writes=[])

    def tofu(self, command, *arguments, on_event=None, before_write=lambda: None, **_):
        if command == "import":
            self._add(arguments[-2])
            return Ended()
        for address in json.loads(self._files["plan"]):
            hook = {"action": "create", "resource": {"addr": address}}
            on_event({"type": "apply_start", "hook": hook})
            try:
                before_write()
                self._work.job.keep_alive()
            except PilotError as error:
                on_event({"type": "apply_errored", "hook": hook})
                return Ended(1, errors=[Problem(error.message)])
            step("cloud")
            self._create(self._work, address)
            self._add(address)
            on_event({"type": "apply_complete", "hook": {**hook, "id_value": address}})
        return Ended()

    def read(self, name):
        return self._data * (name == STATE_FILE)

    def failure(self, ended):
        return PilotError(str(ended.errors[0]), code="tofu_failed") if ended.code else None

    def check(self, ended):
        if error := self.failure(ended):
            raise error

    def _add(self, address):
        state = json.loads(self._data or '{"version": 4, "lineage": "one", "serial": 0, "resources": []}')
        thing = {"mode": "managed", "type": "thing", "name": address.partition(".")[2], "provider": "p"}
        state["resources"].append({**thing, "instances": [{"attributes": {"id": address}}]})
        self._data = json.dumps({**state, "serial": state["serial"] + 1}).encode()


def sessions(create):
    @contextmanager
    def session(work, revision, pins, stored, *, more_files=None, **_):
        yield Tofu(create, work, stored, more_files)

    return session
