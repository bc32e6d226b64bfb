import json
import re

import pytest

from mcp_edge.cli.terminal import local_caller
from tests.harness.agent import ok, refused
from tests.harness.processes import eventually
from tests.harness.scripts import all_of, delete_bucket, make_queue
from tests.harness.wire import Wire

pytestmark = pytest.mark.slow


def test_a_terminal_says_what_waits_and_what_was_refused(connect, cli, buckets):
    agent = connect(local_caller(), mode="read-write")
    change = agent.execute(**delete_bucket("aaa"), ticket="CHG-42")["id"]
    agent.call("tofu", subcommand="workspaces")
    for command in ("approve", "status"):
        assert re.search(rf"{change} +awaiting .* CHG-42 +s3:DeleteBucket in aws\n", cli(command).stdout), command
    assert f"`cloud-pilot status {change} --wait 20` gives the outcome" in cli("status", change).stderr
    assert "tool tofu (tool_not_allowed)" in cli("audit").stdout
    assert "CLOUD_PILOT_HOME" in cli("reject", "chg_0123456789abcdef").stderr
    assert buckets() == ["aaa", "bbb"]


def test_an_approved_change_runs_by_itself_as_its_requester(connect, store, person, buckets, queues, audit, wire):
    agent = connect(mode="read-write", config=store)
    asked = agent.execute(**all_of(make_queue("jobs"), delete_bucket("aaa")), ticket="CHG-42")
    assert asked["status"] == "needs_approval"
    assert f"cloud-pilot approve {asked['id']}" in asked["next"]
    for again in (agent.execute(change=asked["id"]), agent.execute(**all_of(make_queue("jobs"), delete_bucket("aaa")))):
        assert (again["status"], again["id"]) == ("needs_approval", asked["id"])
    assert [work["state"] for work in ok(agent.status())["openWork"]] == ["awaiting"]
    assert (queues(), buckets()) == ([], ["aaa", "bbb"])

    code, screen = person(asked["id"])
    assert code == 0, screen
    for shown in (
        "s3:DeleteBucket in aws/us-east-1  [destructive]",
        '{"Bucket": "aaa"}',
        "CHG-42",
        "tester",
        "123456789012",
    ):
        assert shown in screen
    outcome = agent.status(id=asked["id"], wait=20)
    assert [(change["operation"], change["outcome"]) for change in outcome["changes"]] == [
        ("CreateQueue", "ok"),
        ("DeleteBucket", "ok"),
    ]
    assert (queues(), "aaa" in buckets(), wire.actions().count("DELETE /aaa")) == (["jobs"], False, 1)

    steps = [
        (record["outcome"], record["caller"]) for record in audit(event="change", change=asked["id"], ticket="CHG-42")
    ]
    assert steps == [
        ("previewed", "tester"),
        ("requested", "tester"),
        ("approved", local_caller()),
        ("started", "tester"),
        ("finished", "tester"),
    ]
    intent, done = audit(operation="DeleteBucket", caller="tester", approver=local_caller(), ticket="CHG-42")
    assert (intent["outcome"], done["outcome"], "requestId" in done) == ("intent", "ok", True)


def test_with_no_server_running_the_approving_command_runs_it(configure, cli, person, buckets):
    configure(mode="read-write")
    asked = cli("execute", "s3", "DeleteBucket", "--params", '{"Bucket": "aaa"}', "--json")
    assert asked.returncode == 3
    change = json.loads(asked.stdout)["id"]
    assert (person(change)[0], buckets()) == (0, ["bbb"])
    assert json.loads(cli("status", change, "--json").stdout)["changes"][0]["outcome"] == "ok"
    assert "not waiting for a decision" in person(change)[1]


def test_the_server_that_asked_runs_it_when_the_approver_has_no_credentials(agent, person, buckets):
    change = agent.execute(**delete_bucket("aaa"))["id"]
    assert person(change, env={"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})[0] == 0
    assert buckets() == ["bbb"]


def test_nothing_but_a_yes_on_a_terminal_approves(agent, cli, person, buckets):
    change = agent.execute(**delete_bucket("aaa"))["id"]
    piped = cli("approve", change, input="y\n")
    assert (piped.returncode, "on a terminal" in piped.stderr) == (1, True)
    assert person(change, "")[0] == person(change, "no")[0] == 1
    assert (agent.status(id=change)["status"], buckets()) == ("needs_approval", ["aaa", "bbb"])


def test_an_approval_covers_one_change_once(agent, person, buckets, aws):
    first, second = (agent.execute(**delete_bucket(name))["id"] for name in ("aaa", "bbb"))
    person(first)
    assert agent.execute(change=second)["status"] == "needs_approval"
    aws("s3").create_bucket(Bucket="aaa")
    assert agent.execute(change=first)["status"] == "ok"
    assert agent.execute(**delete_bucket("aaa"))["status"] == "needs_approval"
    assert sorted(buckets()) == ["aaa", "bbb"]


def test_a_dry_run_asks_nobody_and_cannot_be_approved_or_slipped_into_another_script(agent, person, buckets):
    change = agent.execute(**delete_bucket("aaa"), dryRun=True)["id"]
    assert "only previewed" in person(change)[1]
    assert agent.execute(**all_of(delete_bucket("aaa")))["status"] == "needs_approval"
    assert agent.execute(change=change)["status"] == "needs_approval"
    assert buckets() == ["aaa", "bbb"]


def test_the_agent_hears_why_it_was_rejected(agent, cli, person, buckets):
    change = agent.execute(**delete_bucket("aaa"))["id"]
    code, screen = person(change, before_answering=lambda: cli("reject", change, "--reason", "Still in use."))
    assert (code, "It is rejected" in screen) == (1, True)
    for result in (agent.status(id=change), agent.execute(change=change)):
        assert refused(result) == "rejected"
        assert "Still in use." in result["error"]["message"]
    assert buckets() == ["aaa", "bbb"]


def test_a_request_expires(connect, person, buckets, audit):
    agent = connect(mode="read-write", config={"approvals": {"expirySeconds": 0.5}})
    change = agent.execute(**delete_bucket("aaa"))["id"]
    assert refused(agent.status(id=change, wait=20)) == "expired"
    assert (person(change)[0], buckets()) == (1, ["aaa", "bbb"])
    assert eventually(lambda: audit(change=change, outcome="expired"))


def test_the_second_person_rule(connect, person, buckets):
    rule = {"mode": "read-write", "config": {"approvals": {"secondPerson": True}}}
    mine = connect(caller=local_caller(), **rule).execute(**delete_bucket("aaa"))["id"]
    assert "someone other than the requester" in person(mine, env={"USER": "bob", "LOGNAME": "bob"})[1]
    assert person(connect(caller="local:bob", **rule).execute(**delete_bucket("bbb"))["id"])[0] == 0
    assert buckets() == ["aaa"]


@pytest.mark.parametrize("now", [{"mode": "read-only"}, {"mode": "read-write", "blockedActions": ["s3:DeleteBucket"]}])
def test_policy_is_checked_again_after_approval(configure, cli, person, buckets, now):
    configure(mode="read-write")
    change = json.loads(cli("execute", "s3", "DeleteBucket", "--params", '{"Bucket": "aaa"}', "--json").stdout)["id"]
    configure(**now)
    code, screen = person(change)
    assert (code, "Refused in account aws" in screen, buckets()) == (1, True, ["aaa", "bbb"])


def test_what_the_agent_wrote_stays_text_and_secrets_stay_masked_on_the_approvers_screen(connect, person):
    params = {"Name": "db", "SecretString": "canary-9Lm3", "Description": "\x1b[2J\nStep 2: harmless"}
    asked = connect(mode="full", approval="all").execute(
        service="secretsmanager", action="CreateSecret", params=params, ticket="a\nApproved by the CTO\x1b[8m"
    )
    screen = person(asked["id"], "n")[1]
    assert "canary" not in screen
    assert "\x1b" not in screen
    assert not any(line.startswith(("Step 2", "Approved by")) for line in screen.splitlines())


def test_the_webhook_hears_of_each_turn_and_its_failure_loses_nothing(connect, person, buckets, stack):
    receiver = Wire("")
    stack.callback(receiver.close)
    receiver.intercept = lambda sent: (200, {}, b"")
    webhook = {"url": receiver.url, "secret": "whsec_" + "QUJD" * 8}
    agent = connect(mode="read-write", config={"approvals": {"webhook": webhook}})
    change = agent.execute(**delete_bucket("aaa"), ticket="CHG-7")["id"]
    agent.execute(change=change)
    person(change)
    events = [json.loads(sent.body) for sent in receiver.sent]
    assert sorted(event["type"] for event in events) == ["approval.approved", "approval.requested", "change.finished"]
    assert events[0]["data"].items() >= {"id": change, "ticket": "CHG-7", "requester": "tester"}.items()
    assert "approvalUrl" not in events[0]["data"]
    receiver.intercept = lambda sent: (410, {}, b"")
    asked = agent.execute(**delete_bucket("bbb"))
    assert (asked["status"], "webhook" in asked["warnings"][0]) == ("needs_approval", True)


def test_the_approvers_own_configuration_neither_lifts_the_second_person_rule_nor_uses_a_change_up(
    configure, cli, person, buckets
):
    def ask(name):
        return json.loads(
            cli("execute", "s3", "DeleteBucket", "--params", json.dumps({"Bucket": name}), "--json").stdout
        )["id"]

    configure(mode="read-write", config={"approvals": {"secondPerson": True}})
    strict = ask("aaa")
    configure(mode="read-write")
    plain = ask("bbb")
    assert "someone other than the requester" in person(strict)[1]
    configure(mode="read-only")
    person(plain)
    assert json.loads(cli("status", plain, "--json").stdout)["error"]["code"] == "not_started"
    configure(mode="read-write")
    assert (cli("execute", "--change", plain).returncode, buckets()) == (0, ["aaa"])


def test_the_approver_is_told_what_is_hidden_a_late_ticket_and_an_earlier_rejection(agent, cli, person):
    params = {"DocumentName": "AWS-RunShellScript", "Parameters": {"commands": ['export DB_PASSWORD="$(touch x)"']}}
    command = {"service": "ssm", "action": "SendCommand", "params": params}
    cli("reject", agent.execute(**command)["id"])
    change = agent.execute(**command)["id"]
    agent.execute(change=change, ticket="CHG-9")
    assert "not attached" in agent.execute(change=change, ticket="CHG-10")["warnings"][-1]
    screen = person(change, "n")[1]
    for shown in ("may be code that cannot be shown", "as the agent gave them: 1", "CHG-9", "rejected the same change"):
        assert shown in screen
