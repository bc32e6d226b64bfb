"""`sdk.each`."""

import json
import threading
from concurrent import futures
from types import SimpleNamespace

from tests.harness.agent import ok, refused
from tests.harness.wire import json_error, json_reply, xml_error

LIST = {"service": "dynamodb", "action": "ListTables"}
CREATE = {"service": "sqs", "action": "CreateQueue", "params": {"QueueName": "jobs"}}
PROD = {"name": "prod", "roleArn": "arn:aws:iam::111122223333:role/pilot"}
TWO = ["eu-west-1", "sa-east-1"]


def script(call=LIST, **more):
    return f"return sdk.each({json.dumps({**call, **more})})"


def places(entries):
    return [(each["account"], each["region"]) for each in entries]


def codes(found):
    return [each["error"]["code"] for each in found["failed"]]


def test_every_region_is_either_a_result_or_a_failure(reader, aws, wire):
    wire.intercept = lambda sent: json_error("AccessDeniedException") if sent.region == "sa-east-1" else None
    found = ok(reader.query(code=script(regions="*")))
    enabled = {each["RegionName"] for each in aws("ec2").describe_regions()["Regions"]}
    assert {each["region"] for each in found["results"]} == enabled - {"sa-east-1"}
    assert places(found["failed"]) == [("aws", "sa-east-1")]


def test_a_star_keeps_to_allowed_regions_and_a_named_one_is_refused(connect):
    agent = connect(allowedRegions=["eu-west-*"])
    assert places(ok(agent.query(code=script(regions="*")))["results"]) == [("aws", f"eu-west-{n}") for n in "123"]
    assert codes(ok(agent.query(code=script(regions=["us-east-1"])))) == ["region_not_allowed"]


def test_a_global_service_is_asked_once(reader):
    assert len(ok(reader.query(code=script(service="iam", action="ListUsers", regions="*")))["results"]) == 1


def test_regions_that_cannot_be_listed_are_a_failure(reader, wire):
    wire.intercept = lambda sent: xml_error("UnauthorizedOperation", 403)
    assert "cannot be listed" in ok(reader.query(code=script(regions="*")))["failed"][0]["error"]["message"]


def test_an_unknown_account_is_a_failure_that_names_no_region(reader):
    found = ok(reader.query(code=script(accounts=["aws", "nope"], regions=TWO[:1]), region="eu-west-2"))
    assert places(found["results"]) == [("aws", TWO[0])]
    assert (places(found["failed"]), codes(found)) == ([("nope", None)], ["unknown_account"])


def test_a_place_that_is_named_in_several_ways_is_called_once(connect, wire):
    agent = connect(providers=[{}, PROD])
    found = ok(agent.query(code=script(accounts=["prod", "PROD", "111122223333"], regions=["EU-WEST-1", "eu-west-1"])))
    assert places(found["results"]) == [("prod", "eu-west-1")]
    assert wire.actions().count("ListTables") == 1


def test_a_name_beside_a_star_counts_too(connect):
    agent = connect(allowedRegions=["eu-west-1"])
    found = ok(agent.query(code=script(accounts=["*", "aws", "nope"], regions=["*", *TWO])))
    assert places(found["results"]) == [("aws", "eu-west-1")]
    assert sorted(codes(found)) == ["region_not_allowed", "unknown_account"]


def test_nowhere_to_ask_is_a_failure_and_not_an_empty_answer(connect, wire):
    agent = connect(allowedRegions=["eu-west-*"])
    enabled = "<regionInfo><item><regionName>us-east-1</regionName></item></regionInfo>"
    wire.intercept = lambda sent: (200, {}, f"<DescribeRegionsResponse>{enabled}</DescribeRegionsResponse>".encode())
    for more, code in (
        ({"accounts": "*", "provider": "gcp"}, "unknown_account"),
        ({"regions": "*"}, "region_not_allowed"),
        ({"accounts": []}, "invalid_input"),
        ({"accounts": [""]}, "invalid_input"),
        ({"regions": ["eu-west-1", ""]}, "invalid_input"),
    ):
        result = agent.query(code=script(**more))
        assert (ok(result)["results"], codes(ok(result))) == ([], [code]), more
        assert code in result["warnings"][0]
    assert "ListTables" not in wire.actions()


def test_a_region_that_never_answers_does_not_cost_the_others(connect, wire, stack, monkeypatch):
    # With one lane the first region has answered when the second is asked, and at that moment time runs out.
    monkeypatch.setattr("cloud_pilot.tools.script_sdk.CALLS_AT_ONCE", 1)
    asked, released, patience = futures.Future(), threading.Event(), []
    stack.callback(released.set)

    def answer(sent):
        if sent.region == TWO[1]:
            asked.set_result(None)
            released.wait()
        return json_reply({"TableNames": []})

    def wait(works, seconds):
        patience.append(seconds)
        futures.wait([*works, asked], seconds, futures.FIRST_COMPLETED)
        return futures.wait(works, 0)

    monkeypatch.setattr("cloud_pilot.tools.fan_out.futures", SimpleNamespace(wait=wait))
    wire.intercept = answer
    result = connect().query(code=script(regions=[*TWO, "us-east-1"]))
    assert places(ok(result)["results"]) == [("aws", TWO[0])]
    assert (places(ok(result)["failed"]), codes(ok(result))) == (
        [("aws", TWO[1]), ("aws", "us-east-1")],
        ["timeout"] * 2,
    )
    assert TWO[1] in result["warnings"][0]
    assert max(patience) <= 29


def test_writes_are_previewed_and_each_is_bound_to_its_own_regions_output(connect, wire, aws):
    agent = connect(mode="full")
    code = f"""
        const {{results}} = await sdk.each({json.dumps({**CREATE, "regions": TWO})});
        for (const {{region, data: {{QueueUrl}}}} of results)
            await sdk.request({{service: "sqs", action: "TagQueue", region, params: {{QueueUrl, Tags: {{region}}}}}});
        return results.map(each => [each.dryRun, each.wouldCall?.region]);
    """
    preview = agent.execute(code=code)
    assert (preview["status"], len(preview["changes"])) == ("needs_dry_run", 4)
    assert "CreateQueue" not in wire.actions()
    assert ok(agent.execute(change=preview["id"])) == [[None, None]] * 2
    for region in TWO:
        [url] = aws("sqs", region).list_queues()["QueueUrls"]
        assert aws("sqs", region).list_queue_tags(QueueUrl=url)["Tags"] == {"region": region}
    assert preview["result"] == [[True, region] for region in TWO]


def test_a_region_that_has_joined_since_the_preview_is_not_written_to(connect, aws):
    preview = connect(mode="full", allowedRegions=TWO).execute(code=script(CREATE, regions="*"))
    later = connect(mode="full", allowedRegions=["us-east-1", *TWO])
    assert refused(later.execute(change=preview["id"])) == "not_previewed"
    assert "QueueUrls" not in aws("sqs").list_queues()


def test_fan_outs_share_the_scripts_lanes(reader, wire, monkeypatch):
    monkeypatch.setattr("cloud_pilot.tools.script_sdk.CALLS_AT_ONCE", 2)
    pair, under_way, peaks = threading.Barrier(2), [], []

    def answer(sent):
        under_way.append(sent)
        peaks.append(len(under_way))
        pair.wait(20)
        under_way.pop()
        return json_reply({})

    wire.intercept = answer
    each = json.dumps({**LIST, "regions": TWO})
    code = f"return (await Promise.all([1, 2, 3, 4, 5].map(() => sdk.each({each})))).flatMap(r => r.results).length"
    assert (ok(reader.query(code=code)), max(peaks)) == (10, 2)


def test_a_write_is_previewed_everywhere_if_one_of_its_accounts_demands_that(connect, wire, monkeypatch):
    # With one lane, the lenient account's write is the first.
    monkeypatch.setattr("cloud_pilot.tools.script_sdk.CALLS_AT_ONCE", 1)
    lenient = {"mode": "full", "dryRunPolicy": "optional"}
    others = [{"name": "strict", "mode": "full"}, {"name": "watched", **lenient, "approval": "all"}, {"name": "closed"}]
    agent = connect(providers=[lenient, *others])
    for other, status in (("strict", "needs_dry_run"), ("watched", "needs_approval"), ("closed", "ok")):
        result = agent.execute(code=script(CREATE, accounts=["aws", other]))
        assert (result["status"], wire.actions().count("CreateQueue")) == (status, status == "ok")


def test_the_results_of_a_write_can_be_written_down_by_a_later_step(connect, wire, aws):
    agent = connect(mode="full")
    code = f"""
        const {{results}} = await sdk.each({json.dumps({**CREATE, "regions": TWO, "select": "QueueUrl"})});
        const params = {{Name: "queues", Type: "String", Value: JSON.stringify(results)}};
        return (await sdk.request({{service: "ssm", action: "PutParameter", params}})).success;
    """
    assert ok(agent.execute(change=agent.execute(code=code)["id"])) is True
    assert json.loads(aws("ssm").get_parameter(Name="queues")["Parameter"]["Value"]) == [
        {"account": "aws", "region": region, "data": f"{wire.url}/123456789012/jobs"} for region in TWO
    ]


def test_waiting_for_a_write_that_has_ended_succeeds_and_for_a_copy_of_its_result_fails(admin):
    code = f"""
        const {{results: [made]}} = await sdk.each({json.dumps(CREATE)});
        return [(await sdk.wait(made)).success, (await sdk.wait({{...made}})).success];
    """
    assert ok(admin.execute(code=code)) == [True, False]


def test_a_preview_that_another_account_forced_can_be_run_even_if_that_one_drops_out(connect, wire):
    lenient = {"mode": "full", "dryRunPolicy": "disabled"}
    agent = connect(providers=[lenient, {"name": "strict", "mode": "full", "allowedRegions": TWO}])
    preview = agent.execute(code=script(CREATE, accounts="*", regions=["us-east-1"]))
    assert (preview["status"], wire.actions().count("CreateQueue")) == ("needs_dry_run", 0)
    found = ok(agent.execute(change=preview["id"]))
    assert (places(found["results"]), codes(found)) == ([("aws", "us-east-1")], ["region_not_allowed"])
