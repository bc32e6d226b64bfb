"""Everything outside the processes of one run. It answers their steps one at a time, so a run can be repeated."""

import json
from collections import defaultdict
from contextlib import contextmanager, suppress

from cloud_pilot.config.wiring import parameter_name
from tests.faults import roles
from tests.faults.aws import REGION, ROLES, STAGE, Aws, Request
from tests.faults.oracle import Oracle
from tests.faults.processes import DiedError, FailedError
from tests.faults.schedule import Step
from tests.harness.wire import json_reply

_SENDER = "AROADESK000000000000A"
_SETTINGS = ("ssm", "secretsmanager")
_MOST_DELIVERIES = 5
# Past a lease, and past a call's time limit too.
_STALL_SECONDS = (15, 15, 40)


class World:
    def __init__(self, rig, home, random, is_deployed):
        self.rig, self.home, self.random, self.is_deployed = rig, home, random, is_deployed
        self.aws, self.oracle = Aws(), Oracle(self)
        self.steps, self.fired, self.trace, self.events = [], [], [], []
        self.faults = None
        """None while steps are neither counted nor broken."""
        self.rival = lambda: None
        """What the client does while a process is held."""
        self._idle, self._variables = defaultdict(list), {"CLOUD_PILOT_HOME": str(home), "AWS_REGION": REGION}
        self._messages, self._held_back, self._last_message, self._late, self._after_host = [], [], None, [], None

    def configure(self, **account):
        config = {"providers": [{"type": "aws", "region": REGION, "mode": "read-write", **account}]}
        if self.is_deployed:
            config["roles"] = {"operator": {"mode": "read-write"}}
            config["senders"] = [{"name": "desk", "roleId": _SENDER, "role": "operator"}]
            wiring = json.dumps(self.aws.deploy({**config, "hosts": {"enabled": True}}))
            self.aws.call("ssm", "put_parameter", Name=parameter_name(STAGE), Type="String", Value=wiring)
            self._variables["CLOUD_PILOT_DEPLOYMENT"] = STAGE
        else:
            config["providers"][0]["roleArn"] = f"{ROLES}pilot"
            config |= {"specs": {"cacheDir": str(self.rig.cache_dir)}, "hosts": {"enabled": True}}
            (self.home / "config.yaml").write_text(json.dumps(config))

    def call(self, role, function, *arguments):
        """In a process of that role, which is a new one if none is alive and free."""
        if self._idle[role]:
            process = self._idle[role].pop()
        else:
            process = self.rig.process()
            process.call(roles.begin, (self._variables, self.rig.cache_dir, self.random.random()), None)
        try:
            return process.call(function, arguments, lambda kind, *step: getattr(self, f"_{kind}")(role, *step))
        except DiedError:
            process = self.rig.kill(process)
            raise
        finally:
            self.oracle.look_at_host()
            self._idle[role] += [process] if process else []

    def attempt(self, role, function, *arguments):
        """None if the process died or failed."""
        try:
            return self.call(role, function, *arguments)
        except (DiedError, FailedError) as error:
            self.trace.append(f"{role} ended with {error!r}")
            return None

    def wait(self, seconds):
        self.rig.clock[0] += seconds

    def submit(self, body):
        self._messages.append(("intake", body, 1))

    def deliver(self):
        """Until no message is left. One whose function fails comes again, as in the template."""
        while self._messages:
            message = self._messages.pop(0)
            fault = self._step("queue", "delivery", message[0])
            if fault == "deliver out of order":
                self._held_back.insert(0, message)
                continue
            if fault:
                (self._messages if fault == "deliver twice" else self._held_back).append(message)
            self._hand_over(*message)

    def sweep(self):
        if self.is_deployed:
            self.attempt("sweep", roles.handle, "sweep", {})
        else:
            self.attempt("server", roles.keep_house)

    def release(self):
        """What was held back arrives now, the latest first."""
        self._messages += self._held_back
        self._held_back = []
        self._land(everything=True)

    @contextmanager
    def without_faults(self):
        faults, self.faults = self.faults, None
        yield
        self.faults = faults

    def _hand_over(self, role, body, count):
        self._last_message = role, body, _MOST_DELIVERIES
        if role == "worker":
            self.attempt(role, roles.work, body)
        elif role == "execute":
            self.attempt(role, roles.handle, role, json.loads(body))
        else:
            attributes = {"SenderId": f"{_SENDER}:s", "MessageGroupId": "g", "ApproximateReceiveCount": str(count)}
            event = {"Records": [{"messageId": "m", "body": body, "attributes": attributes}]}
            if self.attempt(role, roles.handle, role, event) != {"batchItemFailures": []} and count < _MOST_DELIVERIES:
                self._messages.append((role, body, count + 1))

    def _step(self, role, target, label):
        """The fault that the step itself has to act out, if any."""
        self.wait(0.001)
        self.oracle.look_at_host()
        self._land()
        if self.faults is None:
            self.trace.append(f"    {role}: {target} {label}")
            return None
        number = len(self.steps)
        self.steps.append(Step(role, target, label))
        fault = next((each for each in self.faults if each.meets(number, target)), None)
        self.trace.append(f"{number:3} {role}: {target} {label}" + (f"  <-- {fault.kind}" if fault else ""))
        if fault is None:
            return None
        fault.times -= 1
        self.fired.append((fault.kind, target, role))
        if fault.kind == "kill":
            raise DiedError
        if fault.kind in ("race", "stall"):
            self._race(self.random.choice(_STALL_SECONDS) * (fault.kind == "stall"))
        elif fault.kind == "slow":
            self.wait(2.5)
        else:
            return fault.kind
        return None

    def _race(self, seconds):
        """While one process stands still, others get the same message, the same call and a sweep."""
        self.wait(seconds)
        with self.without_faults():
            if self._last_message:
                self._hand_over(*self._last_message)
            self.sweep()
            self.rival()

    def _land(self, everything=False):
        while self._late and (everything or self._late[0][0] <= len(self.steps)):
            self._take_effect(self._late.pop(0)[1])

    def _request(self, role, *parts):
        request = Request(*parts)
        target = "cloud" if request.is_for_cloud else "settings" if request.service in _SETTINGS else request.service
        detail = request.json.get("Item", request.json.get("Key", {})).get("sk", "") if target == "dynamodb" else ""
        fault = self._step(role, target, f"{request.action} {detail}") or ""
        kind, _, when = fault.partition(" ")
        if fault == "expire credentials" and request.is_for_cloud:
            self.aws.expire_keys()
        if fault == "expire credentials" or self.aws.has_expired(request):
            return request.refusal("expired")
        if fault == "arrive late":
            self._late.append((len(self.steps) + self.random.randint(1, 3), request))
            return "timeout"
        if when == "after" or not fault:
            reply = self._take_effect(request)
        if kind == "kill":
            raise DiedError
        return request.refusal(kind) if kind in ("throttle", "error") else kind or reply

    def _take_effect(self, request):
        if request.service == "lambda":
            return self._invoke(request)
        if request.service == "events":
            self.events.append(json.loads(request.json["Entries"][0]["Detail"]))
            self.oracle.told(self.events[-1])
            return json_reply({"FailedEntryCount": 0, "Entries": [{}]})
        if request.service == "sqs" and not request.is_for_cloud:
            self.oracle.require(request.json["QueueUrl"].endswith("workQueue"), "a good message was set aside")
            self._messages.append(("dispatch", request.json["MessageBody"], 1))
            return json_reply({"MessageId": "m"})
        reply = self.aws.answer(request)
        self.oracle.saw(request, reply[0])
        return reply

    def _invoke(self, request):
        if request.headers["X-Amz-Invocation-Type"] == "Event":
            self._messages.append(("execute", request.body.decode(), 1))
            return 202, {}, b""
        with suppress(DiedError, FailedError):
            return json_reply(self.call("execute", roles.handle, "execute", request.json))
        return 200, {"X-Amz-Function-Error": "Unhandled"}, b"{}"

    def _disk(self, role, target, label):
        return self._step(role, target, label)

    def _spawn(self, role, job_id):
        self._step(role, "spawn", "worker")
        self._messages.append(("worker", job_id, 1))

    def _host(self, role, label, when):
        """True if the connection is to drop now."""
        if when == "before":
            self._after_host = self._step(role, "host", label)
            return self._after_host == "drop before"
        if label == "restart":
            self.oracle.await_restart()
        if self._after_host == "kill after":
            raise DiedError
        return self._after_host == "drop after"

    def _synced(self, role, inode, size):
        self.oracle.synced[inode] = size

    def _crash(self, role, text):
        self.oracle.require(False, f"{role} met an error that it did not expect: {text}")
