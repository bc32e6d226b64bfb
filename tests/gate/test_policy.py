import base64
import json
import os

import pytest

from cloud_pilot.gate.masking import MASK
from tests.harness.agent import ok, refused
from tests.harness.wire import xml_error

OUTRIGHT = {"mode": "full", "dryRunPolicy": "optional"}
WRITE = {"service": "sqs", "action": "CreateQueue", "params": {"QueueName": "jobs"}}
DESTROY = {"service": "s3", "action": "DeleteBucket", "params": {"Bucket": "old"}}


@pytest.mark.parametrize(
    ("service", "action", "params", "code"),
    [
        ("sqs", "PurgeQueue", {"QueueUrl": "q"}, "read_only"),
        ("sqs", "ReceiveMessage", {"QueueUrl": "q"}, "read_only"),
        ("kms", "ScheduleKeyDeletion", {"KeyId": "k"}, "read_only"),
        ("ec2", "CreateVpc", {"Wrong": 1}, "read_only"),
        ("secretsmanager", "GetSecretValue", {"SecretId": "s"}, "secrets_not_allowed"),
        ("sts", "GetSessionToken", {}, "secrets_not_allowed"),
        ("ecr", "GetAuthorizationToken", {}, "secrets_not_allowed"),
        ("ssm", "GetParameter", {"Name": "n", "WithDecryption": "True"}, "secrets_not_allowed"),
        ("ec2", "DescribeEverything", {}, "unknown_operation"),
    ],
)
def test_by_default_only_reads_leave(reader, wire, audit, service, action, params, code):
    assert refused(reader.execute(service=service, action=action, params=params)) == code
    assert wire.sent == []
    assert audit(outcome="refused")[0]["error"]["code"] == code


def test_describe_list_and_get_work_by_default(reader):
    for service, action in (("ec2", "DescribeInstances"), ("s3", "ListBuckets"), ("iam", "GetAccountSummary")):
        assert reader.read(service, action)


@pytest.mark.parametrize(
    ("policy", "write", "destroy"),
    [
        ({"mode": "read-only", "approval": "none"}, False, False),
        ({"mode": "read-write"}, True, False),
        ({"mode": "read-write", "approval": "none"}, True, True),
        ({"mode": "read-write", "approval": "all"}, False, False),
        ({"mode": "full"}, True, True),
        ({"mode": "full", "approval": "destructive"}, True, False),
        ({"mode": "full", "dryRunPolicy": "disabled"}, True, True),
        ({"mode": "full", "dryRunPolicy": None}, False, False),
    ],
)
def test_what_runs_outright_under_each_mode(connect, aws, wire, policy, write, destroy):
    aws("s3").create_bucket(Bucket="old")
    agent = connect(**{"dryRunPolicy": "optional", **policy})
    assert (agent.execute(**WRITE)["status"] == "ok") == write == ("QueueUrls" in aws("sqs").list_queues())
    assert (agent.execute(**DESTROY)["status"] == "ok") == destroy == (aws("s3").list_buckets()["Buckets"] == [])


def test_query_never_writes(admin, wire):
    assert refused(admin.query(**WRITE)) == "read_only"
    assert ok(admin.query(code=f"return (await sdk.request({json.dumps(WRITE)})).error.code")) == "read_only"
    assert wire.sent == []


def test_a_dry_run_never_writes(admin, aws, wire):
    admin.execute(**WRITE, dryRun="true")
    assert "QueueUrls" not in aws("sqs").list_queues()


def test_a_write_is_shown_in_the_result_as_it_was_sent(admin):
    (change,) = admin.execute(**WRITE)["changes"]
    expected = {"account": "aws", "region": "us-east-1", "operation": "CreateQueue", "params": {"QueueName": "jobs"}}
    assert change.items() >= {**expected, "outcome": "ok"}.items()


@pytest.mark.parametrize(
    ("rules", "service", "action", "params", "code"),
    [
        ({"allowedServices": ["ec2"]}, "eks", "DeleteCluster", {"name": "a"}, "service_not_allowed"),
        ({"allowedServices": ["s3"]}, "s3control", "ListJobs", {"AccountId": "1"}, "service_not_allowed"),
        ({"blockedActions": ["eks:Delete*"]}, "EKS", "delete-cluster", {"name": "a"}, "action_blocked"),
        ({"blockedActions": ["DeleteCluster"]}, "ecs", "DeleteCluster", {"cluster": "a"}, "action_blocked"),
        ({"blockedActions": ["IAM:listusers"]}, "iam", "ListUsers", {}, "action_blocked"),
        ({"blockedActions": ["rds:DeleteDBCluster"]}, "docdb", "DeleteDBCluster", {}, "action_blocked"),
        ({"blockedActions": ["s3:DeleteObject"]}, "s3", "DeleteObjects", {}, "action_blocked"),
        ({"blockedActions": ["s3:ListObjects"]}, "s3", "ListObjectsV2", {}, "action_blocked"),
        ({"blockedActions": ["sqs:SendMessage"]}, "sqs", "SendMessageBatch", {}, "action_blocked"),
        ({"blockedActions": ["elasticloadbalancing:*"]}, "elbv2", "DescribeLoadBalancers", {}, "action_blocked"),
        ({"allowedServices": ["s3"], "blockedActions": ["s3:*"]}, "s3", "ListBuckets", {}, "action_blocked"),
        ({}, "secretsmanager", "GetSecretValue", {"SecretId": "s"}, "secrets_not_allowed"),
    ],
)
def test_lists_hold_in_full_mode(connect, wire, rules, service, action, params, code):
    assert refused(connect(**OUTRIGHT, **rules).execute(service=service, action=action, params=params)) == code
    assert wire.sent == []


def test_what_the_lists_do_not_name_still_works(connect):
    agent = connect(allowedServices=["ec2", "elasticloadbalancing"], blockedActions=["ec2:DescribeVolumes"])
    assert agent.read("ec2", "DescribeVpcs")
    assert agent.read("elbv2", "DescribeLoadBalancers")


@pytest.mark.parametrize(
    ("rules", "hint"),
    [
        ({"blockedActions": ["ec2:TerminateInstance"]}, "TerminateInstances"),
        ({"blockedActions": ["dynamdb:Delete*"]}, "dynamodb"),
        ({"blockedActions": ["iam"]}, "service:*"),
        ({"blockedActions": ["s3:Delte*"]}, "matches no operation"),
        ({"allowedRegions": ["eu-centrl-1"]}, "eu-central-1"),
        ({"allowedRegions": ["europe-*"]}, "matches no region"),
        ({"allowedServices": ["lamda"]}, "lambda"),
    ],
)
def test_a_rule_that_matches_nothing_stops_the_server(configure, cli, rules, hint):
    configure(**rules)
    ended = cli("serve", "--stdio")
    assert ended.returncode == 1
    assert hint in ended.stderr


class TestRegions:
    @pytest.fixture
    def european(self, connect):
        return connect(**OUTRIGHT, region="eu-central-1", allowedRegions=["eu-*"])

    def test_other_regions_are_refused(self, european, wire):
        assert refused(european.query(service="ec2", action="DescribeVpcs", region="us-east-1")) == "region_not_allowed"
        assert wire.sent == []
        assert european.read("ec2", "DescribeVpcs", region="eu-west-1")
        assert european.read("iam", "ListUsers")

    @pytest.mark.parametrize(
        ("service", "action", "params"),
        [
            ("s3", "CreateBucket", {"Bucket": "far", "CreateBucketConfiguration": {"LocationConstraint": "us-west-2"}}),
            (
                "dynamodb",
                "UpdateTable",
                {"TableName": "far", "ReplicaUpdates": [{"Create": {"RegionName": "us-west-2"}}]},
            ),
        ],
    )
    def test_a_parameter_cannot_take_a_write_elsewhere(self, european, wire, service, action, params):
        assert refused(european.execute(service=service, action=action, params=params)) == "region_not_allowed"
        assert wire.sent == []

    def test_s3_is_followed_only_to_an_allowed_region(self, european, aws, wire):
        aws("s3").create_bucket(Bucket="near")
        homes = {"/near": "eu-west-1", "/far": "us-west-2"}

        def redirect(sent):
            home = homes[sent.path.partition("?")[0]]
            return None if sent.region == home else (301, {"x-amz-bucket-region": home}, b"")

        wire.intercept = redirect
        assert european.read("s3", "ListObjectsV2", {"Bucket": "near"})
        for _ in range(2):
            assert (
                refused(european.query(service="s3", action="ListObjectsV2", params={"Bucket": "far"}))
                == "region_not_allowed"
            )
        assert {sent.region for sent in wire.sent} == {"eu-central-1", "eu-west-1"}

    @pytest.mark.parametrize(
        "region", ["localhost", "us-east-1.localhost", "us-east-1/", "us-east-1\n", "us-éast-1", "fips-us-east-1"]
    )
    def test_a_region_cannot_choose_the_host(self, reader, wire, region):
        assert refused(reader.query(service="ec2", action="DescribeVpcs", region=region)) == "unknown_region"
        assert wire.sent == []


def test_a_parameter_cannot_choose_the_host(admin, wire):
    params = {"MLModelId": "m", "Record": {}, "PredictEndpoint": wire.url}
    assert refused(admin.execute(service="machinelearning", action="Predict", params=params)) == "denied"
    assert wire.sent == []


@pytest.mark.parametrize(
    ("call", "params"),
    [
        ("s3:PutObject", {"Bucket": "bkt", "Key": "k", "ContentType": "a\nb"}),
        ("s3:PutObject", {"Bucket": "bkt", "Key": "k", "Metadata": {"a": "b\r"}}),
        ("s3:PutObject", {"Bucket": "bkt", "Key": "k", "Metadata": {"a:b": "c"}}),
        ("route53:GetHostedZone", {"Id": "/hostedzone/"}),
        ("route53:ListResourceRecordSets", {"HostedZoneId": "Z1/"}),
    ],
)
def test_a_value_that_cannot_be_sent_as_it_is_is_refused_first(admin, wire, call, params):
    service, action = call.split(":")
    request = json.dumps({"service": service, "action": action, "params": params})
    result = admin.execute(code=f"return (await sdk.request({request})).error.code")
    assert ok(result) == "invalid_params"
    assert not result.get("changes")
    assert wire.sent == []


@pytest.mark.parametrize("params", [{"Key": "\ud83d"}, {"Body": "\ud83d"}, {"Metadata": {"\ud83d": "a"}}])
def test_half_a_character_is_refused(configure, cli, wire, params):
    configure(**OUTRIGHT)
    params = json.dumps({"Bucket": "bkt", "Key": "k", **params})
    ended = cli("execute", "s3", "PutObject", "--params", params, "--json")
    assert "half of a character" in json.loads(ended.stdout)["error"]["message"]
    assert wire.sent == []


def test_an_s3_key_may_end_in_a_slash(admin, aws):
    aws("s3").create_bucket(Bucket="bkt")
    admin.write("s3", "PutObject", {"Bucket": "bkt", "Key": "folder/"})


def test_no_mode_lets_an_agent_change_or_become_our_own_role(connect, wire):
    role = "arn:aws:iam::111122223333:role/ops/Pilot"
    agent = connect(**OUTRIGHT, allowSecrets=True, roleArn=role)
    for service, action, params in (
        ("iam", "AttachRolePolicy", {"RoleName": "pilot", "PolicyArn": "arn:aws:iam::aws:policy/AdministratorAccess"}),
        ("iam", "CreateAccessKey", {}),
        ("sts", "GetSessionToken", {}),
        ("sts", "GetFederationToken", {"Name": "me"}),
        ("sts", "AssumeRole", {"RoleArn": "arn:aws:iam::111122223333:role/pilot", "RoleSessionName": "me"}),
    ):
        assert refused(agent.execute(service=service, action=action, params=params)) == "own_resource"
    agent.write("iam", "CreateRole", {"RoleName": "other", "AssumeRolePolicyDocument": "{}"})


class TestSecrets:
    CANARY = "canary-8fK2-not-for-agents"

    @pytest.fixture
    def task(self, aws, wire):
        container = {"name": "app", "image": "app", "memory": 1, "environment": [{"name": "DB", "value": self.CANARY}]}
        aws("ecs").register_task_definition(family="app", containerDefinitions=[container])
        return {"service": "ecs", "action": "DescribeTaskDefinition", "params": {"taskDefinition": "app"}}

    def test_they_are_masked_before_a_script_or_select_sees_them(self, reader, task):
        code = f"return [...JSON.stringify(await sdk.request({json.dumps(task)}))].reverse().join('')"
        result = reader.query(code=code)
        assert MASK[::-1] in result["result"]
        assert self.CANARY[::-1] not in result["result"]
        assert "masked" in result["warnings"][0]
        assert ok(reader.query(**task, select="contains(to_string(@), 'canary')")) is False

    def test_allow_secrets_shows_them(self, connect, aws, task):
        aws("secretsmanager").create_secret(Name="db", SecretString=self.CANARY)
        agent = connect(allowSecrets=True)
        assert self.CANARY in json.dumps(agent.query(**task))
        assert agent.read("secretsmanager", "GetSecretValue", {"SecretId": "db"})["SecretString"] == self.CANARY

    def test_a_mask_is_never_written_over_a_secret(self, admin, wire, task):
        code = f"""
            const {{family, containerDefinitions}} = (await sdk.request({json.dumps(task)})).data.taskDefinition;
            return sdk.request({{service: "ecs", action: "RegisterTaskDefinition", params: {{family, containerDefinitions}}}});
        """
        assert ok(admin.execute(code=code))["error"]["code"] == "masked_value"
        assert wire.actions() == ["DescribeTaskDefinition"]

    def test_a_change_that_returns_a_secret_runs_with_it_masked(self, admin, aws):
        aws("iam").create_user(UserName="ana")
        key = admin.write("iam", "CreateAccessKey", {"UserName": "ana"})["AccessKey"]
        assert key["SecretAccessKey"] == MASK
        assert key["AccessKeyId"] == aws("iam").list_access_keys(UserName="ana")["AccessKeyMetadata"][0]["AccessKeyId"]

    @pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
    def test_a_body_that_is_not_utf_8_is_masked_too(self, connect, aws, encoding):
        def body(agent):
            return base64.b64decode(agent.read("s3", "GetObject", where)["Body"]["$base64"]).decode(encoding)

        where, text = {"Bucket": "bkt", "Key": ".env"}, "# café {}\nDB_PASSWORD={}\n"
        aws("s3").create_bucket(Bucket="bkt")
        aws("s3").put_object(
            **where, Body=text.format(os.environ["AWS_SECRET_ACCESS_KEY"], self.CANARY).encode(encoding)
        )
        assert body(connect()) == text.format(MASK, MASK)
        assert body(connect(allowSecrets=True)) == text.format(MASK, self.CANARY)

    def test_our_own_credentials_are_masked_even_with_allow_secrets(self, connect, aws, wire, home):
        own = os.environ["AWS_SECRET_ACCESS_KEY"]
        aws("secretsmanager").create_secret(Name="keys", SecretString=f"found {own} here")
        agent = connect(
            providers=[{"allowSecrets": True}, {"name": "b", "roleArn": "arn:aws:iam::111122223333:role/p"}]
        )
        assert (
            agent.read("secretsmanager", "GetSecretValue", {"SecretId": "keys"})["SecretString"] == f"found {MASK} here"
        )
        agent.read("ec2", "DescribeVpcs", account="b")
        token = wire.sent[-1].headers["X-Amz-Security-Token"]
        wire.intercept = lambda sent: xml_error("SignatureDoesNotMatch", 403, f"It should have been {token}")
        message = agent.query(service="ec2", action="DescribeVpcs", account="b")["error"]["message"]
        assert f"have been {MASK}" in message
        assert token not in (home / "audit.jsonl").read_text()
