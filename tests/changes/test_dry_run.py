import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.changes.preview import Preview
from tests.harness.agent import ok, refused
from tests.harness.scripts import all_of, delete_bucket, make_queue, script, through_the_gate
from tests.harness.wire import DROP, xml_error
from tests.store.on_aws import BUCKET, TABLE, create_stores

GATEWAY = {"service": "ec2", "action": "CreateInternetGateway"}


def test_a_write_without_its_dry_run_becomes_the_dry_run(agent, queues):
    preview = agent.execute(**make_queue("jobs"))
    assert (preview["status"], queues()) == ("needs_dry_run", [])
    (change,) = preview["changes"]
    assert change.items() >= {"account": "aws", "region": "us-east-1", "params": {"QueueName": "jobs"}}.items()
    assert change["validation"] == {"validated": True, "validationSource": "spec"}
    assert (
        change["impact"].items() >= {"actionType": "create", "reversible": True, "reverseAction": "DeleteQueue"}.items()
    )
    assert preview["id"] in preview["next"]
    done = agent.execute(change=preview["id"])
    assert (done["status"], done["id"], queues()) == ("ok", preview["id"], ["jobs"])
    assert done["changes"][0]["ids"] == {"QueueUrl": done["result"]["QueueUrl"]}
    assert [step["operation"] for step in done["rollback"]] == ["DeleteQueue"]


def test_a_script_sees_what_a_dry_run_found(agent):
    code = 'return sdk.request({service: "ec2", action: "CreateVolume", params: {AvailabilityZone: "us-east-1a", Size: 100}})'
    answer = ok(agent.execute(code=code, dryRun=True))
    assert answer.items() >= {"success": True, "dryRun": True}.items()
    assert "requiresDryRun" not in answer
    assert answer["wouldCall"]["operation"] == "CreateVolume"
    assert answer["validation"] == {"validated": True, "validationSource": "cloud"}
    assert answer["impact"]["cost"].items() >= {"monthlyUsd": 10, "estimate": True}.items()
    assert answer["data"]["VolumeId"] == "{{pending:1.VolumeId}}"
    assert agent.execute(code=code.replace("100", "200"))["result"]["requiresDryRun"] is True


def test_the_clouds_own_objection_fails_the_dry_run(agent, wire):
    wire.intercept = lambda sent: xml_error("UnauthorizedOperation", 403) if sent.form.get("DryRun") == "true" else None
    result = agent.execute(**GATEWAY, dryRun=True)
    assert refused(result) == "UnauthorizedOperation"
    assert "id" not in result


@pytest.mark.parametrize(("rejected", "status"), [("1", "error"), ("2", "ok")])
def test_among_parallel_writes_only_an_objection_to_the_scripts_first_fails_it(
    agent, wire, monkeypatch, rejected, status
):
    write = Preview.write

    def the_first_is_late(preview, admitted):
        time.sleep(0.2 * (admitted.call.params["Size"] == 1))
        return write(preview, admitted)

    monkeypatch.setattr(Preview, "write", the_first_is_late)
    wire.intercept = lambda sent: sent.form.get("Size") == rejected and xml_error("InvalidParameterValue", 400)
    body = (
        'await Promise.allSettled([1, 2].map(Size => call("ec2:CreateVolume", {Size, AvailabilityZone: "us-east-1a"})))'
    )
    assert agent.execute(**script(body), dryRun=True)["status"] == status


def test_risks_are_in_the_summary(agent):
    rule = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    body = f"""const {{GroupId}} = await call("ec2:CreateSecurityGroup", {{GroupName: "a", Description: "a"}});
        await call("ec2:AuthorizeSecurityGroupIngress", {{GroupId, IpPermissions: [{json.dumps(rule)}]}});"""
    preview = agent.execute(**script(body), dryRun=True)
    assert "0.0.0.0/0" in preview["summary"]["warnings"][0]
    assert "approval" in preview["next"]


@pytest.mark.parametrize(
    "again",
    [
        make_queue("jobs", tags={"a": "1", "b": "2"}),
        {
            "action": "create-queue",
            "service": "SQS",
            "region": "us-east-1",
            "params": '{"tags": {"b": "2", "a": 1}, "QueueName": "jobs"}',
        },
        all_of(make_queue("jobs", tags={"b": "2", "a": "1"})),
    ],
)
def test_the_same_write_again_runs_and_uses_the_preview_up(agent, queues, wire, again):
    preview = agent.execute(**make_queue("jobs", tags={"a": "1", "b": "2"}), dryRun=True)
    assert (preview["status"], queues()) == ("ok", [])
    assert (agent.execute(**again)["status"], queues()) == ("ok", ["jobs"])
    assert agent.execute(change=preview["id"])["changes"][0]["outcome"] == "ok"
    assert agent.execute(**again)["status"] == "needs_dry_run"
    assert wire.actions().count("CreateQueue") == 1


def test_one_script_can_make_the_writes_of_two_previews(agent, queues, wire):
    first, second = (agent.execute(**make_queue(name), dryRun=True) for name in ("one", "two"))
    done = agent.execute(**all_of(make_queue("one"), make_queue("two")))
    assert (done["id"], queues()) == (first["id"], ["one", "two"])
    assert agent.execute(change=second["id"]) == done


def test_a_dry_run_of_deleting_one_bucket_does_not_permit_another(unsupervised, buckets):
    unsupervised.execute(**delete_bucket("aaa"), dryRun=True)
    assert unsupervised.execute(**delete_bucket("bbb"))["status"] == "needs_dry_run"
    assert buckets() == ["aaa", "bbb"]


def test_a_dry_run_is_bound_to_its_caller_account_and_region(connect, wire):
    accounts = [{"mode": "full"}, {"name": "other", "mode": "full", "roleArn": "arn:aws:iam::111122223333:role/p"}]
    ana, bob = connect(caller="ana", providers=accounts), connect(caller="bob", providers=accounts)
    change = ana.execute(**make_queue("jobs"), dryRun=True)["id"]
    for asked in (bob.execute(change=change), bob.status(id=change), bob.execute(undo=change)):
        assert refused(asked) == "not_found"
    assert bob.execute(**make_queue("jobs"))["status"] == "needs_dry_run"
    assert ana.execute(**make_queue("jobs"), account="other")["status"] == "needs_dry_run"
    assert ana.execute(**make_queue("jobs"), region="eu-west-1")["status"] == "needs_dry_run"
    assert "CreateQueue" not in wire.actions()


def test_a_change_does_not_run_where_its_accounts_name_means_another_account(connect, wire):
    change = connect(mode="full").execute(**make_queue("jobs"))["id"]
    elsewhere = connect(mode="full", roleArn="arn:aws:iam::111122223333:role/p")
    assert refused(elsewhere.execute(change=change)) == "wrong_account"
    assert connect(mode="full").execute(change=change)["status"] == "ok"


def test_a_dry_run_expires(connect, queues):
    agent = connect(mode="full", config={"changes": {"previewSeconds": 0.3}})
    change = agent.execute(**make_queue("jobs"))["id"]
    time.sleep(0.4)
    assert refused(agent.execute(change=change)) == "expired"
    assert (agent.execute(**make_queue("jobs"))["status"], queues()) == ("needs_dry_run", [])


def test_policy_is_checked_again_for_every_step_before_the_first_runs(connect, queues):
    change = connect(mode="full").execute(**all_of(make_queue("jobs"), GATEWAY))["id"]
    assert refused(connect(mode="full", blockedActions=["ec2:*"]).execute(change=change)) == "action_blocked"
    assert queues() == []
    change = connect(mode="full").execute(**make_queue("more"))["id"]
    assert connect(mode="full", approval="all").execute(change=change)["status"] == "needs_approval"


def test_with_dry_runs_disabled_one_asks_the_cloud_nothing_and_keeps_nothing(connect, wire):
    result = connect(mode="full", dryRunPolicy="disabled").execute(**GATEWAY, dryRun=True)
    assert result["changes"][0].keys() == {"step", "account", "region", "service", "operation", "access", "params"}
    assert ("id" in result, wire.sent) == (False, [])


def test_a_dry_run_that_throws_leaves_nothing_to_run(agent, queues):
    broken = {"code": all_of(make_queue("jobs"))["code"] + "null.boom"}
    for _ in range(2):
        result = agent.execute(**broken)
        assert (refused(result), "id" in result, len(result["changes"]), queues()) == ("script_error", False, 1, [])


def test_a_write_that_was_not_previewed_stops_the_script_and_the_result_says_how_to_undo(agent, queues):
    body = """const {QueueUrl} = await call("sqs:CreateQueue", {QueueName: "first"});
        try { await sdk.request({service: "sqs", action: "CreateQueue", params: {QueueName: QueueUrl.startsWith("http") ? "other" : "second"}}) } catch {}
        await call("sqs:CreateQueue", {QueueName: "third"});"""
    result = through_the_gate(agent, **script(body))
    assert (refused(result), queues()) == ("not_previewed", ["first"])
    assert [change["params"]["QueueName"] for change in result["changes"]] == ["first"]
    assert f"undo: {result['id']}" in result["next"]
    assert any("2 of the previewed writes were not made" in warning for warning in result["warnings"])


def test_a_script_that_may_write_outright_stops_at_a_step_that_needs_approval(connect, queues, buckets):
    result = connect(mode="read-write", dryRunPolicy="optional").execute(
        **all_of(make_queue("jobs"), delete_bucket("aaa"))
    )
    assert (refused(result), queues(), buckets()) == ("not_previewed", ["jobs"], ["aaa", "bbb"])


def test_an_update_whose_target_changed_is_refused_before_anything_is_written(unsupervised, aws, queues):
    aws("ssm").put_parameter(Name="size", Value="1", Type="String")
    update = {"service": "ssm", "action": "PutParameter", "params": {"Name": "size", "Value": "2", "Overwrite": True}}
    preview = unsupervised.execute(**all_of(make_queue("jobs"), update))
    aws("ssm").put_parameter(Name="size", Value="5", Overwrite=True)
    assert (refused(unsupervised.execute(change=preview["id"])), queues()) == ("stale", [])
    assert aws("ssm").get_parameter(Name="size")["Parameter"]["Value"] == "5"
    assert (
        through_the_gate(unsupervised, **all_of(update, {**update, "params": {**update["params"], "Value": "3"}}))[
            "status"
        ]
        == "ok"
    )


@pytest.mark.slow
def test_a_change_is_previewed_on_one_process_and_run_on_another(configure, store, process, queues):
    configure(mode="read-write", config=store)
    first, second = process(), process()
    change = first.execute(**all_of(make_queue("jobs")))["id"]
    done = second.execute(change=change)
    assert (done["status"], queues()) == ("ok", ["jobs"])
    assert first.status(id=change) == first.execute(change=change) == done


@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.slow
def test_20_racing_runs_of_one_change_write_once(connect, store, wire, by_id):
    agents = [connect(mode="full", config=store) for _ in range(4)]
    change = agents[0].execute(**make_queue("jobs"))["id"]
    arguments = {"change": change} if by_id else make_queue("jobs")
    with ThreadPoolExecutor(20) as threads:
        results = list(threads.map(lambda agent: agent.execute(**arguments), agents * 5))
    assert wire.actions().count("CreateQueue") == 1
    ran = [result for result in results if result["status"] == "ok"]
    assert all(result == ran[0] for result in ran)
    assert len(ran) == 20 if by_id else ran


def test_stored_changes_hold_no_readable_secret(unsupervised, home, aws):
    canary = "canary-7Tz4-never-at-rest"
    create = {"service": "secretsmanager", "action": "CreateSecret", "params": {"Name": "db", "SecretString": canary}}
    preview = unsupervised.execute(**all_of(create))
    done = unsupervised.execute(change=preview["id"])
    assert aws("secretsmanager").get_secret_value(SecretId="db")["SecretString"] == canary
    assert canary not in json.dumps([preview, done])
    assert not any(canary.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_products_own_stores_are_out_of_reach(connect, aws, wire, monkeypatch):
    agent = connect(mode="full", dryRunPolicy="optional", config={"store": create_stores(aws, wire, monkeypatch)})
    assert refused(agent.query(service="dynamodb", action="Scan", params={"TableName": TABLE})) == "own_resource"
    assert refused(agent.execute(**delete_bucket(BUCKET))) == "own_resource"


def test_a_resent_call_does_not_use_up_an_older_preview(agent, wire):
    agent.execute(**make_queue("jobs"), dryRun=True)
    agent.execute(**make_queue("jobs"), dryRun=True)
    assert [agent.execute(**make_queue("jobs"))["status"] for _ in range(3)] == ["ok", "needs_dry_run", "needs_dry_run"]


def test_a_script_that_is_revised_after_needs_dry_run_gets_another_preview(agent, queues, buckets):
    agent.execute(**all_of(make_queue("one"), make_queue("two")))
    revised = agent.execute(**all_of(make_queue("one"), delete_bucket("aaa")))
    assert (revised["status"], len(revised["changes"]), queues()) == ("needs_approval", 2, [])


@pytest.mark.parametrize("wrong", [GATEWAY, {**GATEWAY, "action": "CreateGateway"}, make_queue("a", Name="b")])
def test_a_preview_in_which_a_write_fails_leaves_nothing_to_run(agent, wire, wrong):
    wire.intercept = lambda sent: xml_error("UnauthorizedOperation", 403) if "DryRun" in sent.form else None
    result = agent.execute(**all_of(make_queue("jobs"), wrong))
    assert (refused(result), "id" in result) == ("dry_run_failed", False)


@pytest.mark.parametrize("others", [[], [make_queue("jobs")]], ids=["alone", "after another"])
@pytest.mark.parametrize("asked_for", [False, True])
def test_a_write_that_cannot_be_previewed_is_not_left_out(agent, wire, others, asked_for):
    wire.intercept = lambda sent: DROP if "DryRun" in sent.form else None
    result = agent.execute(**all_of(*others, GATEWAY), dryRun=asked_for)
    assert (refused(result), "id" in result) == ("dry_run_failed", False)


def test_a_large_result_is_not_readable_at_rest(reader, home):
    assert reader.query(code="return 'canary-at-rest '.repeat(9000)")["cursor"]
    assert not any(b"canary-at-rest" in path.read_bytes() for path in home.rglob("*") if path.is_file())
