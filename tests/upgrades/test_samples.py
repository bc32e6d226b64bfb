"""Today's code opens what each release stored, and goes on with it. story.py says what a sample holds."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient

from cloud_pilot.audit.reading import Filter
from cloud_pilot.back_end import carry_out, tidy_up
from cloud_pilot.calls.messages import Work
from cloud_pilot.config.load import load
from cloud_pilot.jobs.submission import Submission
from cloud_pilot.pilot import Pilot
from cloud_pilot.tofu.known_secrets import known_secrets
from mcp_edge.clients.ledger import Ledger
from mcp_edge.http.app import build_app
from tests.harness.agent import ok, refused
from tests.harness.tofu import actions, addresses, data
from tests.signin.flow import ALL_TOOLS, PUBLIC, Flow, configuration
from tests.upgrades import host
from tests.upgrades.sample import APPROVER, OWNER, call, tofu_version

pytestmark = pytest.mark.slow

WORDING = ("next", "message", "warnings")


def lacking(now, then, path=""):
    """Where an answer no longer says what it did. It may say more, and be worded in another way."""
    if isinstance(now, dict) and isinstance(then, dict):
        return [gap for key in then if key not in WORDING for gap in lacking(now.get(key), then[key], f"{path}.{key}")]
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [gap for at, each in enumerate(then) for gap in lacking(now[at], each, f"{path}[{at}]")]
    return [] if now == then else [f"{path} was {then!r}, and is {now!r}"]


def granted(pilot, agent, change):
    pilot.run_approved(pilot.parts.approval.approve(change, APPROVER)[0])
    return agent.status(id=change, wait=20)


def test_what_a_release_stored_reads_as_it_did_and_its_audit_log_verifies(sample, upgraded, home):
    lines = (home / "audit.jsonl").read_text().splitlines()
    pilot, agent = upgraded()
    trail = pilot.parts.audit.trail()
    assert trail.select(Filter({}), 0).records == list(map(json.loads, lines))
    assert trail.chain.verification("last").by == APPROVER
    for asked in sample.answers:
        assert not lacking(agent.call(asked["tool"], **asked["arguments"]), asked["answer"]), asked["arguments"]
    workspaces = pilot.parts.tofu.workspaces
    assert "4711" not in known_secrets(workspaces, workspaces.find("web")).text("dummy-password-4711")
    assert agent.whole(agent.status(id=sample.large))["result"] == [str(n).ljust(1500, ".") for n in range(30)]
    overview = json.dumps(agent.status())
    assert all(sample.ids[name] in overview for name in ("previewed", "awaiting", "approved", "plan", "queued"))

    assert pilot.parts.audit.seal()
    for archive, file in (("", "audit.jsonl"), (sample.archive, sample.archive)):
        report = trail.verify(archive)
        assert (report.damage, report.sealed) == ([], (home / file).read_text().count("\n"))


def test_its_changes_run_and_can_be_undone_and_its_jobs_end(sample, upgraded, aws):
    (pilot, agent), ids, logs, sqs = upgraded(), sample.ids, aws("logs"), aws("sqs")
    for name in ("app", "awaiting", "approved", "rejected", "managed-logs"):
        logs.create_log_group(logGroupName=name)
    logs.put_retention_policy(logGroupName="app", retentionInDays=30)

    assert agent.execute(change=ids["previewed"])["status"] == "ok"
    assert sqs.list_queue_tags(QueueUrl=sqs.get_queue_url(QueueName="scripted")["QueueUrl"])["Tags"] == {"team": "web"}
    offered = agent.execute(**call("sqs", "CreateQueue", QueueName="offered"))
    assert (offered["status"], offered["id"]) == ("ok", ids["offered"])
    assert granted(pilot, agent, ids["awaiting"])["status"] == "ok"
    assert agent.execute(change=ids["approved"])["status"] == "ok"
    assert refused(agent.execute(change=ids["rejected"])) == "rejected"
    assert granted(pilot, agent, agent.execute(undo=ids["finished"])["id"])["status"] == "ok"
    assert refused(agent.execute(undo=ids["undone"])) == "nothing_to_undo"
    around = agent.execute(**call("logs", "DeleteLogGroup", logGroupName="managed-logs"), dryRun=True)
    assert "aws_cloudwatch_log_group.app" in str(around["warnings"])

    job, is_new = pilot.parts.intake.accept(Submission("query", "nightly", {"code": "return 'done'"}), OWNER)
    assert (job.id, is_new) == (ids["submitted"], False)
    carry_out(pilot, Work(ids["queued"], ""))
    assert ok(agent.status(id=ids["queued"])) == "at last"
    assert tidy_up(pilot) == 1
    lost = agent.execute(change=ids["killed"])
    assert (refused(lost), [each["outcome"] for each in lost["changes"]]) == ("outcome_unknown", ["unknown"])
    left = {each["logGroupName"]: each.get("retentionInDays") for each in logs.describe_log_groups()["logGroups"]}
    assert left == {"app": 7, "rejected": None, "managed-logs": None}


def test_its_plan_applies_its_revisions_roll_back_and_its_unsaved_state_is_recovered(sample, upgraded):
    _, agent = upgraded()
    recovering = agent.call("tofu", subcommand="recover", workspace="unsaved")
    # A plan's file is OpenTofu's own, and only the version that wrote it applies it.
    if sample.tofu == tofu_version():
        assert ok(agent.tofu("apply", plan=sample.ids["plan"])) == {"outputs": {"label": "shop"}}
    # There is no registry here, so the module is the stored one.
    back = agent.tofu("rollback", "web", revision=1)
    assert actions(back) == {"terraform_data.size": "update"}
    assert back["plan"]["resources"][0]["attributes"]["input"]["after"] == "small"
    assert ok(agent.settled(recovering))["stateSaved"]
    assert addresses(agent, "unsaved") == ["terraform_data.kept"]


def test_people_stay_signed_in_and_the_console_shows_their_history(sample, home, monkeypatch):
    signed_in, now = SimpleNamespace(**sample.signIn), time.time()
    # A minute later the issuer would be asked, and it is gone.
    monkeypatch.setattr(time, "time", lambda: min(now, sample.made + 20))
    issuer = SimpleNamespace(url=signed_in.issuer)
    config = {**configuration(issuer, PUBLIC), "tofu": {"enabled": True}}
    config["roles"]["operator"]["workspaces"] = ["*"]
    (home / "config.yaml").write_text(json.dumps(config))
    with TestClient(
        build_app(pilot := Pilot(load())), PUBLIC, cookies=signed_in.cookies, follow_redirects=False
    ) as web:
        flow = Flow(web, issuer)
        renewed = flow.refresh(signed_in.tokens, client_id=signed_in.client).json()
        for tokens in (signed_in.tokens, renewed, flow.redeem(signed_in.code).json()):
            assert flow.tools(tokens) >= ALL_TOOLS
        assert "An editor" in flow.authorize(client_id=signed_in.client).text
        for page, shown in {
            "": sample.ids["awaiting"],
            "/jobs": sample.ids["submitted"],
            f"/jobs/{sample.ids['apply']}": "Apply complete",
            "/workspaces/logs": "retention_in_days",
        }.items():
            assert shown in web.get(f"/console{page}").text.replace("<wbr>", ""), page
    assert pilot.parts.people.names(["oauth:ana"])


def test_its_hosts_are_reached_and_their_changes_run_and_can_be_undone(sample, upgraded, home, tmp_path):
    pilot, agent = upgraded()
    if "host finished" not in sample.ids:
        assert not [tool for tool in agent.tools() if tool.name.startswith("host_")]
        return
    with host.serving(tmp_path / "host", {"written": "new\n", "waiting": "old\n"}) as folder:
        ok(granted(pilot, agent, sample.ids["host awaiting"]))
        ok(granted(pilot, agent, agent.execute(undo=sample.ids["host finished"])["id"]))
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"written": "old\n", "waiting": "new\n"}
    assert Ledger(home).wrote(Path("/srv/mcp.json"), "cloud-pilot", {"command": "cloud-pilot"})
    assert agent.tofu("write", "deleted", hcl=data(a="anew"))["status"] == "ok"
