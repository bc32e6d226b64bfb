import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.agent import ok, refused
from tests.harness.wire import json_error, json_reply

LIST = '{service: "dynamodb", action: "ListTables"}'


@pytest.mark.slow
def test_a_script_touches_30_services(reader):
    calls = """acm:ListCertificates apigateway:GetRestApis athena:ListWorkGroups autoscaling:DescribeAutoScalingGroups
        cloudformation:ListStacks cloudfront:ListDistributions cloudtrail:DescribeTrails cloudwatch:DescribeAlarms
        codebuild:ListProjects dynamodb:ListTables ec2:DescribeVpcs ecr:DescribeRepositories ecs:ListClusters
        efs:DescribeFileSystems eks:ListClusters elbv2:DescribeLoadBalancers events:ListRules firehose:ListDeliveryStreams
        glue:GetDatabases iam:ListRoles kinesis:ListStreams kms:ListKeys lambda:ListFunctions logs:DescribeLogGroups
        rds:DescribeDBInstances route53:ListHostedZones s3:ListBuckets sns:ListTopics sqs:ListQueues sts:GetCallerIdentity"""
    code = f"""
        const calls = {json.dumps(calls.split())}.map(call => call.split(":"));
        const answers = [];
        for (const [service, action] of calls) answers.push(await sdk.request({{service, action}}));
        return answers.filter(answer => answer.success).length;
    """
    for call in calls.split():
        reader.read(*call.split(":"))
    assert reader.query(code=code) == {"status": "ok", "result": 30}


def test_calls_run_at_the_same_time(reader, wire):
    everyone = threading.Barrier(20, timeout=15)
    wire.intercept = lambda sent: json_reply({"TableNames": [str(everyone.wait())]})
    code = f"return (await Promise.all(Array.from({{length: 20}}, () => sdk.request({LIST})))).map(r => +r.data.TableNames[0])"
    assert sorted(ok(reader.query(code=code))) == list(range(20))


def test_a_failure_does_not_throw_and_is_reported_even_if_ignored(reader, wire):
    wire.intercept = lambda sent: json_error("AccessDeniedException")
    result = reader.query(code=f"await sdk.request({LIST}); console.log('went on', 1); return sdk.request({LIST})")
    assert result["result"].items() >= {"success": False, "data": None}.items()
    assert result["result"]["error"]["code"] == "AccessDeniedException"
    assert result["logs"] == ["went on 1"]
    assert "dynamodb:ListTables failed with AccessDeniedException" in result["warnings"][0]
    assert "and 1 more" in result["warnings"][0]


def test_a_misspelt_key_in_a_request_gets_the_right_one(reader):
    code = 'return (await sdk.request({service: "ec2", action: "DescribeVpcs", regoin: "eu-west-1"})).error.message'
    assert "Did you mean region?" in ok(reader.query(code=code))


def test_the_tools_account_and_region_are_the_scripts_defaults(connect):
    agent = connect(providers=[{}, {"name": "prod", "roleArn": "arn:aws:iam::111122223333:role/pilot"}])
    code = f"""
        const where = async more => (({{account, region}}) => `${{account}}/${{region}}`)((await sdk.request({{...{LIST}, ...more}})).metadata);
        return [await where({{}}), await where({{provider: "aws"}}), await where({{account: "aws", region: "sa-east-1"}})];
    """
    assert ok(agent.query(code=code, account="prod", region="eu-west-1")) == ["prod/eu-west-1"] * 2 + ["aws/sa-east-1"]


def test_an_error_gives_the_scripts_line_and_what_was_done_before_it(admin):
    code = 'await sdk.request({service: "sqs", action: "CreateQueue", params: {QueueName: "a"}});\n\nnull.boom;'
    result = admin.execute(code=code)
    assert refused(result) == "script_error"
    assert "line 3" in result["error"]["message"].lower()
    assert [change["outcome"] for change in result["changes"]] == ["ok"]


@pytest.mark.slow
def test_a_stopped_script_sends_nothing_more(connect, wire):
    agent = connect(config={"sandbox": {"timeoutMs": 1500}})
    agent.query(code=f"await sdk.request({LIST})")
    wire.intercept = lambda sent: time.sleep(0.4) or json_reply({})
    assert (
        refused(agent.query(code=f"await Promise.all(Array.from({{length: 2000}}, () => sdk.request({LIST})))"))
        == "timeout"
    )
    time.sleep(0.3)
    count = len(wire.sent)
    time.sleep(1)
    assert 1 < count == len(wire.sent) < 2000


@pytest.mark.parametrize(
    "code",
    [
        f"for (;;) try {{ await sdk.request({LIST}) }} catch {{}}",
        f'await sdk.each({{...{LIST}, regions: "*"}}); return "went on"',
    ],
)
def test_the_call_limit_holds(connect, wire, code):
    assert refused(connect(config={"sandbox": {"maxCalls": 5}}).query(code=code)) == "call_limit"
    assert wire.actions().count("ListTables") <= 5


@pytest.mark.slow
def test_a_busy_script_does_not_stall_other_calls(connect):
    agent = connect(config={"sandbox": {"timeoutMs": 6000}})
    agent.query(code=f"await sdk.request({LIST})")
    with ThreadPoolExecutor() as threads:
        busy = threads.submit(agent.query, code="for (;;) {}")
        time.sleep(0.3)
        assert ok(agent.query(code=f"return (await sdk.request({LIST})).success")) is True
        assert not busy.done()
        assert refused(busy.result()) == "timeout"


class TestWait:
    def wait(self, agent, more):
        return ok(
            agent.query(code=f'return sdk.wait({{service: "dynamodb", params: {{TableName: "orders"}}, {more}}})')
        )

    def test_it_polls_until_the_state_is_reached(self, reader, wire):
        states = [
            json_error("ResourceNotFoundException"),
            *(json_reply({"Table": {"TableStatus": s}}) for s in ("CREATING", "ACTIVE")),
        ]
        wire.intercept = lambda sent: states.pop(0)
        assert self.wait(reader, 'waiter: "table_exists", select: "Table.TableStatus"')["data"] == "ACTIVE"
        assert states == []

    def test_an_expected_error_is_success_and_another_is_not(self, reader, wire):
        assert self.wait(reader, 'waiter: "TableNotExists"')["success"] is True
        wire.intercept = lambda sent: json_error("AccessDeniedException")
        assert self.wait(reader, 'waiter: "TableNotExists"')["error"]["code"] == "AccessDeniedException"

    def test_it_gives_up_in_time(self, reader):
        assert self.wait(reader, 'waiter: "TableExists", timeoutMs: 200')["error"]["code"] == "wait_timeout"

    def test_a_state_that_rules_it_out_fails_at_once(self, reader, aws):
        instance = aws("ec2").run_instances(ImageId="ami-1", MinCount=1, MaxCount=1)["Instances"][0]["InstanceId"]
        aws("ec2").terminate_instances(InstanceIds=[instance])
        answer = self.wait(
            reader, f'service: "ec2", waiter: "InstanceRunning", params: {{InstanceIds: ["{instance}"]}}'
        )
        assert answer["error"]["code"] == "wait_failed"

    def test_a_wrong_name_gets_the_right_one_and_policy_holds(self, connect):
        agent = connect(blockedActions=["dynamodb:DescribeTable"])
        assert "TableExists" in self.wait(agent, 'waiter: "TableExist"')["error"]["message"]
        assert self.wait(agent, 'waiter: "TableExists"')["error"]["code"] == "action_blocked"


class TestSelect:
    def test_a_malformed_one_is_refused_before_a_write(self, admin, wire):
        assert refused(admin.execute(service="ec2", action="CreateInternetGateway", select="a[")) == "invalid_input"
        assert wire.sent == []

    def test_one_that_does_not_fit_never_hides_a_write(self, admin):
        result = admin.execute(service="ec2", action="CreateInternetGateway", select="abs(@)")
        assert "InternetGateway" in ok(result)

    def test_one_that_matches_nothing_does_not_look_like_none_found(self, reader):
        assert "Vpcs" in reader.query(service="ec2", action="DescribeVpcs", select="vpcs[]")["warnings"][0]

    def test_one_that_would_explode_is_refused(self, reader):
        assert (
            refused(reader.query(service="ec2", action="DescribeVpcs", select="|".join(["[@,@]"] * 60)))
            == "invalid_input"
        )

    @pytest.mark.parametrize(
        "select",
        [
            "Account" + "|to_string([@])" * 30,
            "Account" + "|join(@, [@, @])" * 20,
            "join(to_string(@), [" + ",".join(["'a'"] * 400) + "])" + ("|join(@, [" + ",".join(["''"] * 40) + "])") * 2,
            "&Account",
            "[not_null(&Account)]",
            "to_number('nan')",
            "ceil(to_number('inf'))",
            "merge(@, `[[1, 2]]`)",
        ],
        ids=lambda select: select[:24],
    )
    def test_one_that_builds_too_much_or_what_is_not_json_is_refused(self, reader, select):
        assert refused(reader.query(service="sts", action="GetCallerIdentity", select=select)) == "invalid_input"
