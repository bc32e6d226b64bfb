"""Uses a release until its home holds one of everything. `make` runs this with that release on the import path."""

import json
import os
import signal
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import boto3
from starlette.testclient import TestClient

from cloud_pilot.audit.verifying import remember
from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.jobs.submission import Submission
from cloud_pilot.pilot import Pilot
from mcp_edge.http.app import build_app
from mcp_edge.server import build_server
from tests.harness.agent import connected, ok, refused
from tests.harness.issuer import Issuer
from tests.harness.processes import eventually, isolate_environment, moto_server
from tests.harness.tofu import applied, data, stop_workers, tofu_config, workers
from tests.harness.tofu_registry import registry_server
from tests.harness.wire import DROP, Wire
from tests.signin.flow import PUBLIC, Flow, configuration
from tests.upgrades import host, sample
from tests.upgrades.sample import APPROVER, OWNER, call

PLACE = Path("/srv")
HOME = PLACE / "home"
WEB = """variable "password" {
  sensitive = true
}
module "label" {
  source = "acme/label/generic"
}
output "label" {
  value = module.label.text
}
"""
LOGS = 'resource "aws_cloudwatch_log_group" "app" {\n  name = "managed-logs"\n}\n'
SCRIPT = """const made = await sdk.request({service: "sqs", action: "CreateQueue", params: {QueueName: "scripted"}});
await sdk.request({service: "sqs", action: "TagQueue", params: {QueueUrl: made.data.QueueUrl, Tags: {team: "web"}}});"""


@contextmanager
def serving():
    with closing(Pilot(load())) as pilot, connected(build_server(pilot, lambda _: Caller(OWNER))) as agent:
        yield pilot, agent


def previewed(agent, **arguments):
    preview = agent.execute(**arguments, dryRun=True)
    assert preview["status"] == "ok", preview
    return preview["id"]


def waiting(answer):
    assert answer["status"] == "needs_approval", answer
    return answer["id"]


def finished(pilot, agent, change):
    if agent.execute(change=change)["status"] == "needs_approval":
        pilot.run_approved(pilot.parts.approval.approve(change, APPROVER)[0])
    done = agent.status(id=change, wait=20)
    assert done["status"] == "ok", done
    return change


def changes(pilot, agent, logs):
    logs.create_log_group(logGroupName="app")
    logs.put_retention_policy(logGroupName="app", retentionInDays=7)
    longer = call("logs", "PutRetentionPolicy", logGroupName="app", retentionInDays=30)
    ids = {"finished": finished(pilot, agent, previewed(agent, **longer, ticket="OPS-1"))}
    ids["undone"] = finished(pilot, agent, previewed(agent, **call("logs", "CreateLogGroup", logGroupName="brief")))
    ids["undoing"] = finished(pilot, agent, previewed(agent, undo=ids["undone"]))
    ids["previewed"] = previewed(agent, code=SCRIPT)
    ids["offered"] = previewed(agent, **call("sqs", "CreateQueue", QueueName="offered"))
    for name in ("awaiting", "approved", "rejected"):
        logs.create_log_group(logGroupName=name)
        ids[name] = waiting(agent.execute(**call("logs", "DeleteLogGroup", logGroupName=name)))
    pilot.parts.approval.reject(ids["rejected"], APPROVER, "not today")
    return ids


def jobs(pilot, agent, wire):
    def submit(key, tool, **arguments):
        return pilot.parts.intake.accept(Submission(tool, key, arguments), OWNER)[0].id

    def kill(sent):
        if sent.action == "CreateLogGroup":
            for pid in workers(HOME):
                os.kill(pid, signal.SIGKILL)
            return DROP
        return None

    ids = {"submitted": submit("nightly", "query", code="return 'done'")}
    ok(agent.status(id=ids["submitted"], wait=20))
    with patch.object(pilot.parts.queue, "send"):
        ids["queued"] = submit("weekly", "query", code="return 'at last'")
    eventually(lambda: not workers(HOME))
    ids["killed"] = previewed(agent, **call("logs", "CreateLogGroup", logGroupName="unknown"))
    wire.intercept = kill
    wire.sent.clear()
    submit("killed", "execute", change=ids["killed"])
    eventually(lambda: "CreateLogGroup" in wire.actions() and not workers(HOME))
    return ids


def workspaces(pilot, agent):
    applied(agent, "web", hcl=WEB + data(size="small"), variables={"password": "dummy-password-4711"})
    ids = {"apply": applied(agent, "web", hcl=WEB + data(size="medium"))["id"]}
    ids["plan"] = agent.tofu("plan", "web", hcl=WEB + data(size="large"))["id"]

    applied(agent, "logs", hcl=LOGS)
    around = call("logs", "PutRetentionPolicy", logGroupName="managed-logs", retentionInDays=1)
    finished(pilot, agent, previewed(agent, **around))
    ids["drift"] = agent.tofu("drift", "logs")["id"]

    plan = agent.tofu("plan", "unsaved", hcl=data(kept="safe"))["id"]
    # A folder in the place of its draft keeps the backend from taking the state.
    (load().tofu_dir / "unsaved/.terraform.tfstate.draft").mkdir()
    failed = agent.tofu("apply", plan=plan)
    assert refused(failed) == "state_not_saved"
    stop_workers(HOME)
    return {**ids, "unsaved": failed["id"]}


def add_host():
    from cloud_pilot.hosts.model import Credential, Host

    key = host.KEY.export_public_key().decode().strip()
    web = Host("web", "127.0.0.1", "pilot", host.CLOSED_PORT, "Shop", ("nginx",), ("/logs",), ("/app",), host_key=key)
    Pilot(load()).parts.host_editor(APPROVER).add(web, Credential("password", host.PASSWORD))


def since_the_first_release(pilot, agent):
    from mcp_edge.clients.ledger import Ledger

    def write(name):
        return waiting(agent.call("host_write_file", host="web", path=f"/app/{name}", content="new\n"))

    with host.serving(PLACE / "host", {"written": "old\n", "waiting": "old\n"}):
        ids = {"host finished": finished(pilot, agent, write("written")), "host awaiting": write("waiting")}
    Ledger(HOME).record({PLACE / "mcp.json": {"cloud-pilot": [{"command": "cloud-pilot"}]}})
    agent.tofu("write", "deleted", hcl=data(a="b"))
    ok(agent.tofu("delete", "deleted"))
    return ids


def answers(agent, ids):
    """What the release itself says of all that can be asked about without changing it."""
    questions = [("status", {"id": each}) for name, each in ids.items() if name != "killed"]
    questions += [("tofu", {"subcommand": "workspaces"})]
    for workspace in ("web", "logs"):
        questions += [
            ("tofu", {"subcommand": each, "workspace": workspace}) for each in ("read", "state", "output", "history")
        ]
    questions += [("tofu", {"subcommand": "read", "workspace": "web", "revision": 1})]
    if "host finished" in ids:
        questions += [("host_list", {}), ("host_describe", {"host": "web"})]
    return [{"tool": tool, "arguments": each, "answer": agent.call(tool, **each)} for tool, each in questions]


def sign_in(issuer):
    (HOME / "config.yaml").write_text(json.dumps(configuration(issuer, PUBLIC)))
    with TestClient(build_app(Pilot(load())), base_url=PUBLIC, follow_redirects=False) as web:
        flow = Flow(web, issuer)
        web.get(web.get(flow.at_issuer(web.get("/console").headers["location"])).headers["location"])
        cookies, client = dict(web.cookies), flow.register(client_name="An editor").json()["client_id"]
        tokens = flow.tokens(client_id=client)
        return {"issuer": issuer.url, "cookies": cookies, "client": client, "tokens": tokens, "code": flow.code()}


def main(folder):
    isolate_environment()
    os.environ["CLOUD_PILOT_HOME"] = str(HOME)
    HOME.mkdir()
    with ExitStack() as stack:
        wire = stack.enter_context(closing(Wire(moto := stack.enter_context(moto_server()))))
        stack.callback((issuer := Issuer()).stop)
        stack.callback(stop_workers, HOME)
        registry = stack.enter_context(registry_server())
        registry.add_module("acme/label/generic", "1.0.0", {"main.tf": 'output "text" {\n  value = "shop"\n}\n'})
        config = {
            "providers": [{"type": "aws", "region": "us-east-1", "endpoint": wire.url, "mode": "read-write"}],
            "specs": {"cacheDir": str(PLACE / "cache")},
            "tofu": tofu_config(registry=registry.url),
            "changes": {"previewSeconds": 3600},
            "approvals": {"expirySeconds": 3600},
        }
        (HOME / "config.yaml").write_text(json.dumps(config))
        if has_hosts := find_spec("cloud_pilot.hosts"):
            add_host()
        # Its watcher would run the change that is to stay approved.
        with patch("cloud_pilot.changes.watcher.Watcher.watch"), serving() as (pilot, agent):
            ids = changes(pilot, agent, boto3.client("logs", "us-east-1", endpoint_url=moto))
            pilot.parts.approval.approve(ids["approved"], APPROVER)
            pilot.parts.audit.seal()
            archive = Path((trail := pilot.parts.audit.trail()).archive()).name
            ids |= workspaces(pilot, agent)
            if has_hosts:
                ids |= since_the_first_release(pilot, agent)
            ids |= jobs(pilot, agent, wire)
            facts = {"ids": ids, "archive": archive, "answers": answers(agent, ids)}
            facts["large"] = agent.query(code="return Array.from({length: 30}, (_, n) => `${n}`.padEnd(1500, '.'))")[
                "id"
            ]
            pilot.parts.audit.seal()
            remember(trail, trail.verify(), APPROVER, time.time())
        facts |= {"signIn": sign_in(issuer), "made": time.time()}
    facts["tofu"] = sample.tofu_version()
    sample.save(HOME, facts, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
