import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from cloud_pilot.gate.masking import MASK
from tests.harness.agent import ok, refused
from tests.harness.scripts import all_of, make_queue, script, through_the_gate
from tests.harness.wire import json_error

CANARY = "canary-5Rw8-the-real-password"


def set_size(value):
    return {
        "service": "ssm",
        "action": "PutParameter",
        "params": {"Name": "size", "Value": value, "Type": "String", "Overwrite": True},
    }


def test_an_undo_meets_the_same_gate(agent, person, queues, audit):
    done = through_the_gate(agent, **make_queue("jobs"))
    assert agent.execute(undo=done["id"], dryRun=True)["changes"][0]["operation"] == "DeleteQueue"
    asked = agent.execute(undo=done["id"])
    assert (asked["status"], queues()) == ("needs_approval", ["jobs"])
    assert f"It undoes {done['id']}" in person(asked["id"])[1]
    assert (agent.status(id=asked["id"], wait=20)["status"], queues()) == ("ok", [])
    assert audit(outcome="intent", operation="DeleteQueue")[0]["undoes"] == done["id"]
    assert f"already undone by {asked['id']}" in agent.execute(undo=done["id"])["error"]["message"]
    assert {"id": done["id"], "undoneBy": asked["id"]}.items() <= ok(agent.status())["recentWork"][-1].items()


def test_it_never_deletes_what_existed_before(admin, aws, queues):
    aws("sqs").create_queue(QueueName="old")
    assert refused(admin.execute(undo=admin.execute(**make_queue("old"))["id"])) == "nothing_to_undo"
    admin.execute(undo=admin.execute(**all_of(make_queue("old"), make_queue("new")))["id"])
    assert queues() == ["old"]


def test_it_deletes_nothing_if_it_could_not_look_beforehand(connect, aws, queues):
    aws("sqs").create_queue(QueueName="old")
    blind = connect(mode="full", blockedActions=["sqs:Get*", "sqs:List*"])
    assert blind.execute(**make_queue("old"), dryRun=True)["changes"][0]["impact"]["reversible"] is False
    done = blind.execute(**make_queue("old"))
    assert "could not be read" in done["changes"][0]["cannotUndo"]
    assert (refused(blind.execute(undo=done["id"])), queues()) == ("nothing_to_undo", ["old"])


def test_it_says_what_cannot_be_undone(admin, aws, queues):
    topic = aws("sns").create_topic(Name="news")["TopicArn"]
    done = admin.execute(
        **all_of(
            make_queue("jobs"), {"service": "sns", "action": "Publish", "params": {"TopicArn": topic, "Message": "hi"}}
        )
    )
    assert done["summary"]["irreversible"] == 1
    undone = admin.execute(undo=done["id"])
    assert (undone["warnings"][0].startswith("Not undone: sns:Publish"), queues()) == (True, [])


def test_it_refuses_to_overwrite_a_later_change_even_one_made_after_its_own_preview(unsupervised, aws):
    def size():
        return aws("ssm").get_parameter(Name="size")["Parameter"]["Value"]

    aws("ssm").put_parameter(Name="size", Value="1", Type="String")
    first = through_the_gate(unsupervised, **set_size("2"))
    prepared = unsupervised.execute(undo=first["id"])
    second = through_the_gate(unsupervised, **set_size("3"))
    assert refused(unsupervised.execute(change=prepared["id"])) in ("stale", "later_change")
    assert (refused(unsupervised.execute(undo=first["id"])), size()) == ("later_change", "3")
    through_the_gate(unsupervised, undo=second["id"])
    undone = through_the_gate(unsupervised, undo=first["id"])
    assert size() == "1"
    through_the_gate(unsupervised, undo=undone["id"])
    assert size() == "2"


def test_an_undo_that_fails_part_way_goes_on_from_there(admin, wire, queues):
    done = admin.execute(**all_of(make_queue("one"), make_queue("two")))
    wire.intercept = lambda sent: (
        json_error("AccessDenied") if sent.action == "DeleteQueue" and b"/one" in sent.body else None
    )
    assert (refused(admin.execute(undo=done["id"])), queues()) == ("AccessDenied", ["one"])
    wire.intercept = lambda sent: None
    assert (admin.execute(undo=done["id"])["status"], queues()) == ("ok", [])


def test_racing_undos_reverse_once(admin, wire):
    done = admin.execute(**make_queue("jobs"))
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: admin.execute(undo=done["id"]), range(8)))
    assert wire.actions().count("DeleteQueue") == 1


def test_only_a_change_that_has_run_can_be_undone(agent):
    assert refused(agent.execute(undo=agent.execute(**make_queue("jobs"))["id"])) == "not_finished"


class TestSecrets:
    @pytest.fixture
    def variables(self, aws, wire):
        trust = {
            "Version": "2012-10-17",
            "Statement": [
                {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
            ],
        }
        role = aws("iam").create_role(RoleName="fn", AssumeRolePolicyDocument=json.dumps(trust))["Role"]["Arn"]
        with zipfile.ZipFile(code := BytesIO(), "w") as archive:
            archive.writestr("a.py", "")
        options = {"Runtime": "python3.12", "Handler": "a.b", "Code": {"ZipFile": code.getvalue()}}
        aws("lambda").create_function(
            FunctionName="fn", Role=role, Environment={"Variables": {"DB": CANARY}}, **options
        )
        return lambda: aws("lambda").get_function_configuration(FunctionName="fn")["Environment"]["Variables"]

    def test_undo_restores_the_real_value_and_shows_only_the_mask(self, unsupervised, variables, home):
        params = {"FunctionName": "fn", "Environment": {"Variables": {"DB": "another"}}}
        done = through_the_gate(unsupervised, service="lambda", action="UpdateFunctionConfiguration", params=params)
        prepared = unsupervised.execute(undo=done["id"])
        assert prepared["status"] == "needs_dry_run", (prepared, done)
        undone = unsupervised.execute(change=prepared["id"])
        assert variables() == {"DB": CANARY}
        assert prepared["changes"][0]["params"]["Environment"] == {"Variables": {"DB": MASK}}
        assert CANARY not in json.dumps([done, prepared, undone])
        assert not any(CANARY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())

    def test_a_scripts_read_modify_write_never_puts_the_mask_over_it(self, unsupervised, variables):
        body = """const {Variables} = (await call("lambda:GetFunctionConfiguration", {FunctionName: "fn"})).Environment;
            await call("lambda:UpdateFunctionConfiguration", {FunctionName: "fn", Environment: {Variables: {...Variables, LEVEL: "debug"}}});"""
        for _ in range(2):
            assert "masked_value" in unsupervised.execute(**script(body))["error"]["message"]
        assert variables() == {"DB": CANARY}


def test_a_target_that_is_already_gone_does_not_hold_up_the_rest(admin, aws, queues):
    done = admin.execute(**all_of(make_queue("one"), make_queue("two")))
    aws("sqs").delete_queue(QueueUrl=done["changes"][1]["ids"]["QueueUrl"])
    undone = admin.execute(undo=done["id"])
    assert (undone["status"], queues(), "already gone" in undone["warnings"][0]) == ("ok", [], True)


def test_a_target_that_cannot_be_read_is_not_said_to_have_changed(admin, wire, queues):
    done = admin.execute(**make_queue("jobs"))
    wire.intercept = lambda sent: json_error("AccessDenied")
    unread = admin.execute(undo=done["id"])
    assert (refused(unread), "as the test asked" in unread["error"]["message"]) == ("not_checked", True)
    wire.intercept = lambda sent: None
    assert (admin.execute(undo=done["id"])["status"], queues()) == ("ok", [])
