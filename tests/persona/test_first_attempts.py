"""What an agent that is new here tries first either works, or is told what would."""

import json
import re

from cloud_pilot.persona.named_scripts import filled_in
from cloud_pilot.persona.texts import CLOUDS, inputs, script_name
from cloud_pilot.tools.page_order import pages_of
from cloud_pilot.tools.splitting import join
from tests.harness.agent import ok

CALL = 'sdk.request({service: "sts", action: "GetCallerIdentity"})'


def test_each_usual_mistake_is_answered_with_its_remedy(reader):
    for arguments, remedy in (
        ({"code": f"const r = {CALL}; if (r.error) return 'failed'; return 'fine'"}, "Put await before"),
        ({"code": f"const {{data}} = {CALL}; return data"}, "Put await before"),
        ({"code": f"return (await {CALL}).Arn.length"}, "answer is in data"),
        ({"code": "return sdk.ec2.describeVpcs()"}, "only request, each and wait"),
        ({"code": "aws ec2 describe-vpcs"}, "there is no shell"),
        ({"service": "ec2", "action": "DescribeVpcs", "region": "*"}, "sdk.each"),
        ({"code": "script:aws/bil"}, "Did you mean script:aws/bill?"),
        ({"code": "script:../prelude/call"}, "There is no"),
        ({"code": "script:aws/idle-volumes", "params": {"only_ids": ["vol-1"]}}, "Did you mean onlyIds?"),
        ({"code": "script:aws/adopt"}, "needs vpcId in params"),
        ({"code": "script:aws/adopt", "params": {"vpcId": " "}}, "needs vpcId in params"),
        ({"code": "script:gcp/key-activity"}, "needs keyId in params"),
        ({"code": "script:aws/idle-volumes", "params": {"minAgeDays": None}}, "must be a number, not null"),
        ({"code": "script:aws/idle-volumes", "params": {"keepTags": None}}, "must be text, not null"),
        ({"code": "script:gcp/idle-volumes", "params": {"onlyIds": "123"}}, "must be a list or null"),
        ({"code": "script:gcp/leaked-key", "params": {"disableAccount": "false"}}, "must be true or false"),
        ({"code": "script:aws/bill", "provider": "gcp"}, "is for aws"),
    ):
        assert remedy in reader.query(**arguments)["error"]["message"], arguments
    for code in (f"return (await {CALL}).Arn", "async () => { return 1 }"):
        assert "returned undefined" in reader.query(code=code)["warnings"][0]
    for code in ("return null", f"await {CALL}"):
        assert "warnings" not in reader.query(code=code)
    assert ok(reader.query(action="sts:GetCallerIdentity", select="Account")) == "123456789012"
    assert "ce:GetCostAndUsage" in ok(reader.search(query="script:aws/bill"))


def test_every_script_has_a_name_and_its_input_stays_data():
    text = '"}; throw 1; //\n\u2028'
    for path in CLOUDS.glob("*/*.js"):
        given = {key: text if isinstance(value, str) else value for key, value in inputs(path).items()}
        assert not any(re.match("[A-Z_]{4}", str(value)) for value in inputs(path).values()), "write a blank as <NAME>"
        cloud, code = filled_in(script_name(path), given)
        assert (cloud, json.loads(code.partition("\n")[0][len("const input = ") : -1])) == (path.parent.name, given)


def test_exposure_is_checked_a_few_accounts_at_a_time_and_says_how_to_go_on(connect):
    agent = connect(providers=[{"name": name, "allowedServices": ["sts"]} for name in "cab"])
    params, seen = {"regions": ["us-east-1"], "atOnce": 2}, []
    while True:
        report = ok(agent.query(code="script:aws/exposure", params=params))
        seen.append({each["account"] for each in report["unchecked"]})
        if "runAgainWith" not in report:
            break
        params |= report["runAgainWith"]
    assert seen == [{"a", "b"}, {"c"}]


def test_a_large_change_starts_with_its_result_and_its_pages_join_to_the_whole():
    for size, rollback in ((50, []), (9_000, ["r" * 900] * 9), (50, [{"r": "r" * 9_000}])):
        changes = [{"step": number, "params": "x" * size} for number in range(100)]
        body = {"changes": changes, "rollback": rollback, "result": {"chosen": 100}}
        first, *rest = pages_of(json.loads(json.dumps(body)), 4_000, has_summary=True)
        assert (first.value["result"], len(first.value["changes"]) <= 2) == ({"chosen": 100}, True)
        whole, cut_at = first
        for page in rest:
            whole, cut_at = join(whole, page.value, cut_at), page.cut_at
        assert (whole, cut_at) == (body, None)


def test_workflows_that_need_tofu_are_offered_only_where_it_is_on(connect):
    for enabled in (False, True):
        agent = connect(config={"tofu": {"enabled": enabled}})
        for query in ("guide:", "report drift"):
            assert ("guide:drift" in str(agent.search(query=query).get("guides"))) == enabled


def test_the_first_page_of_a_large_preview_is_short_and_enough_to_decide_on(connect):
    agent = connect(mode="read-write")
    code = """const made = Array.from({length: 40}, (_, n) => ({QueueName: `q${n}`, tags: {note: "a ".repeat(200)}}));
    await Promise.all(made.map(params => sdk.request({service: "sqs", action: "CreateQueue", params})));
    return made.map(each => each.QueueName.padEnd(100))"""
    page = agent.execute(code=code, dryRun=True)
    assert (len(page["result"]), page["summary"]["writes"], len(page["changes"])) == (40, 40, 2)
    assert len(agent.whole(page)["changes"]) == 40
