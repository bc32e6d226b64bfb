import os
import re
import shlex
from datetime import UTC, datetime, timedelta

import pytest

from cloud_pilot.providers.aws.credentials import session_name
from tests.harness.agent import ok, refused
from tests.harness.wire import json_error, json_reply, xml_error

pytestmark = pytest.mark.slow

PROD = {"name": "prod", "roleArn": "arn:aws:iam::111122223333:role/pilot"}


def whoami(agent, **where):
    return agent.read("sts", "GetCallerIdentity", select="Arn", **where)


@pytest.fixture
def credentials_file(tmp_path, monkeypatch):
    path = tmp_path / "credentials"
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(path))

    def write(key_id, profile="work"):
        path.write_text(f"[{profile}]\naws_access_key_id={key_id}\naws_secret_access_key=secret\n")

    return write


def test_a_role_is_assumed_once_in_the_callers_name(connect, wire):
    agent = connect(caller="local:ana", providers=[{}, {**PROD, "externalId": "shared-word"}])
    for account in ("prod", "PROD", "111122223333"):
        assert whoami(agent, account=account) == "arn:aws:sts::111122223333:assumed-role/pilot/cloud-pilot-local-ana"
    assert wire.actions() == ["AssumeRole", *["GetCallerIdentity"] * 3]
    assert wire.sent[0].form["ExternalId"] == "shared-word"
    assert ":123456789012:" in whoami(agent) == whoami(agent, account="123456789012")


def test_session_names_are_valid_and_distinct():
    names = [session_name(caller) for caller in ("a" * 80, "a" * 81, "张三", "李四", "local:ana")]
    assert len(set(names)) == 5
    assert all(re.fullmatch(r"[\w+=,.@-]{2,64}", name, re.ASCII) for name in names)


def test_a_role_is_renewed_before_it_expires(connect, wire):
    def expire_soon(sent):
        status, headers, body = sent.forward()
        soon = (datetime.now(UTC) + timedelta(seconds=30)).isoformat()
        return status, headers, re.sub(rb"(?<=<Expiration>)[^<]+", soon.encode(), body)

    agent = connect(**PROD)
    wire.intercept = expire_soon
    assert whoami(agent) == whoami(agent)
    assert len({sent.key_id for sent in wire.sent if sent.action == "GetCallerIdentity"}) == 2


def test_rejected_credentials_are_fetched_again_for_the_next_call(connect, wire):
    agent = connect(**PROD)
    whoami(agent)
    wire.intercept = lambda sent: xml_error("ExpiredToken", 403)
    assert "aws sso login" in agent.query(service="sts", action="GetCallerIdentity")["error"]["message"]
    wire.intercept = lambda sent: None
    whoami(agent)
    assert wire.actions()[-2:] == ["AssumeRole", "GetCallerIdentity"]


def test_after_the_hourly_rotation_the_next_call_uses_the_new_keys(connect, wire, credentials_file):
    credentials_file("AKIAFIRST")
    agent = connect(profile="work")
    whoami(agent)
    credentials_file("AKIASECOND")
    whoami(agent)
    assert [sent.key_id for sent in wire.sent] == ["AKIAFIRST", "AKIASECOND"]


def test_bad_credentials_stop_only_their_own_account_and_can_be_fixed_without_a_restart(connect, credentials_file):
    agent = connect(providers=[{"name": "broken", "profile": "work"}, PROD])
    result = agent.query(service="sts", action="GetCallerIdentity")
    assert refused(result) == "credentials"
    assert "aws sso login --profile work" in result["error"]["message"]
    assert whoami(agent, account="prod")
    accounts = ok(agent.status())["accounts"]
    assert [each.get("error", {}).get("code") for each in accounts] == ["credentials", None]
    credentials_file("AKIANEW")
    assert whoami(agent)


@pytest.mark.parametrize("entry", [{}, PROD])
def test_a_hung_credential_source_fails_in_time_and_alone(connect, tmp_path, monkeypatch, entry):
    pipe, keys = tmp_path / "pipe", '{"Version": 1, "AccessKeyId": "AKIALATE", "SecretAccessKey": "secret"}'
    os.mkfifo(pipe)
    (tmp_path / "config").write_text(f"[profile slow]\ncredential_process = cat {shlex.quote(str(pipe))}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    agent = connect(
        providers=[{}, {**entry, "name": "slow", "profile": "slow"}], config={"sandbox": {"timeoutMs": 3000}}
    )
    agent.query(code='await sdk.request({service: "sts", action: "GetCallerIdentity"})')
    code = """return Promise.all(["slow", "slow", "aws"].map(async account =>
        (await sdk.request({service: "sts", action: "GetCallerIdentity", account})).error?.code ?? "ok"))"""
    try:
        assert ok(agent.query(code=code)) == ["credentials", "credentials", "ok"]
    finally:
        pipe.write_text(keys)
    assert whoami(agent, account="slow")


def test_an_id_that_the_credentials_contradict_shows_in_status(connect):
    (account,) = ok(connect(id="111122223333").status())["accounts"]
    assert "belong to 123456789012" in account["error"]["message"]


def test_a_bearer_token_in_the_environment_is_not_used(connect, wire, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "someone-elses")
    wire.intercept = lambda sent: json_reply({}) if sent.method == "GET" else None
    connect(**PROD).read("bedrock", "ListCustomModels")
    assert wire.sent[-1].key_id.startswith("ASIA")


@pytest.mark.parametrize("url", ["localhost:1", "http://localhost:port"])
def test_a_malformed_endpoint_variable_is_explained(connect, monkeypatch, url):
    monkeypatch.setenv("AWS_ENDPOINT_URL", url)
    result = connect(endpoint=None).query(service="ec2", action="DescribeVpcs")
    assert "AWS_ENDPOINT_URL" in result["error"]["message"]


def test_a_service_with_a_host_for_each_resource_works_through_an_endpoint(reader, wire):
    wire.intercept = lambda sent: json_reply({"status": "healthy"})
    assert reader.read("neptunedata", "GetEngineStatus") == {"status": "healthy"}


@pytest.mark.parametrize(
    ("call", "count"),
    [
        *((call, 1) for call in ("s3:ListBuckets", "iam:ListUsers", "route53:ListHostedZones", "ec2:DescribeRegions")),
        *((call, 1) for call in ("cloudfront:ListDistributions", "organizations:ListRoots", "account:ListRegions")),
        *((call, 1) for call in ("ce:GetAnomalyMonitors", "budgets:DescribeBudgets", "freetier:GetFreeTierUsage")),
        *((call, 2) for call in ("s3:ListDirectoryBuckets", "ec2:DescribeVpcs")),
    ],
)
def test_what_is_global_is_asked_once(connect, wire, call, count):
    service, action = call.split(":")
    wire.intercept = lambda sent: (400, {}, b"")
    code = f'return sdk.each({{service: "{service}", action: "{action}", regions: "*"}})'
    found = ok(connect(allowedRegions=["us-east-1", "eu-west-1"]).query(code=code))
    assert len(found["results"] + found["failed"]) == count


def test_with_no_credentials_search_works_and_a_call_says_what_to_do(connect, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    agent = connect()
    assert agent.search(query="CreateVpc")["results"]
    assert "aws configure" in agent.query(service="ec2", action="DescribeVpcs")["error"]["message"]


def test_a_role_that_cannot_be_assumed_is_explained(connect, wire):
    wire.intercept = lambda sent: xml_error("AccessDenied", 403)
    result = connect(**PROD).query(service="ec2", action="DescribeVpcs")
    assert refused(result) == "credentials"
    assert "trust policy" in result["error"]["message"]


def test_a_profiles_region_is_used_when_the_entry_names_none(connect, wire, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[default]\nregion = ap-south-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    connect(region=None).read("ec2", "DescribeVpcs")
    assert wire.sent[0].region == "ap-south-1"


def test_the_standard_endpoint_variable_works(connect, wire, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", wire.url)
    assert whoami(connect(endpoint=None))


def test_resources_are_made_in_the_configured_region(connect, aws, wire):
    agent = connect(region="eu-central-1", mode="full", dryRunPolicy="optional")
    key = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "BillingMode": "PAY_PER_REQUEST"}
    attributes = [{"AttributeName": "id", "AttributeType": "S"}]
    agent.write("dynamodb", "CreateTable", {"TableName": "orders", "AttributeDefinitions": attributes, **key})
    agent.write("s3", "CreateBucket", {"Bucket": "orders"})
    assert aws("dynamodb", "eu-central-1").list_tables()["TableNames"] == ["orders"]
    assert aws("dynamodb").list_tables()["TableNames"] == []
    assert aws("s3").get_bucket_location(Bucket="orders")["LocationConstraint"] == "eu-central-1"


class TestOrganization:
    @pytest.fixture
    def members(self, aws, wire):
        def create(*names):
            aws("organizations").create_organization()
            made = (aws("organizations").create_account(AccountName=name, Email="a@example.com") for name in names)
            return [each["CreateAccountStatus"]["AccountId"] for each in made]

        return create

    def test_70_accounts_are_reached_in_one_conversation_and_an_unlisted_one_is_refused(self, connect, members):
        ids = members(*(f"Team {number}" for number in range(69)))
        agent = connect(organization={"role": "pilot"})
        assert f":{ids[3]}:assumed-role/pilot/" in whoami(agent, account="team-3")
        assert f":{ids[60]}:" in whoami(agent, account=ids[60])
        code = 'return sdk.each({service: "sts", action: "GetCallerIdentity", accounts: "*", select: "Account"})'
        found = ok(agent.query(code=code))
        assert sorted(each["data"] for each in found["results"]) == sorted([*ids, "123456789012"])
        assert len(ok(agent.status())["accounts"]) == 70
        assert (
            refused(agent.query(service="sts", action="GetCallerIdentity", account="999999999999")) == "unknown_account"
        )

    def test_an_accounts_own_entry_keeps_its_stricter_policy(self, connect, members):
        payments, _ = members("payments", "sandbox")
        strict = {"name": "locked", "roleArn": f"arn:aws:iam::{payments}:role/pilot"}
        agent = connect(providers=[{"organization": {}, "mode": "full", "dryRunPolicy": "optional"}, strict])
        create = {"service": "ec2", "action": "CreateInternetGateway"}
        assert refused(agent.execute(**create, account=payments)) == "read_only"
        assert refused(agent.execute(**create, account="payments")) == "unknown_account"
        assert ok(agent.execute(**create, account="sandbox"))

    def test_a_broken_entry_never_falls_under_the_organisations_policy(self, connect, members, credentials_file):
        payments, _ = members("payments", "sandbox")
        loose, broken = (
            {"organization": {}, "mode": "full", "dryRunPolicy": "optional"},
            {"name": "b", "profile": "work"},
        )
        create = {"service": "ec2", "action": "CreateInternetGateway"}
        agent = connect(providers=[loose, broken])
        assert "Give its entry an `id`" in agent.execute(**create, account=payments)["error"]["message"]
        credentials_file("AKIANEW")
        assert ok(agent.execute(**create, account="sandbox"))
        agent = connect(providers=[loose, {**broken, "profile": "gone", "id": payments}])
        assert refused(agent.execute(**create, account=payments)) == "read_only"
        assert ok(agent.execute(**create, account="sandbox"))

    def test_a_members_role_cannot_be_assumed_even_before_discovery(self, connect, wire):
        agent = connect(organization={"role": "ops/Pilot"}, allowSecrets=True)
        params = {"RoleArn": "arn:aws:iam::111122223333:role/pilot", "RoleSessionName": "me"}
        assert refused(agent.query(service="sts", action="AssumeRole", params=params)) == "own_resource"
        assert agent.read("sts", "AssumeRole", {**params, "RoleArn": "arn:aws:iam::111122223333:role/other"})

    def test_excluded_accounts_are_out_of_reach_and_namesakes_go_by_id(self, connect, members):
        by_id, _, *twins = members("one", "Log Archive", "twin", "twin")
        agent = connect(organization={"exclude": [int(by_id), "log arch*"]})
        assert [each["name"] for each in ok(agent.status())["accounts"]] == ["aws", *twins]

    def test_a_failed_discovery_does_not_look_like_an_empty_organisation(self, connect, wire):
        wire.intercept = lambda sent: json_error("AccessDeniedException") if sent.action == "ListAccounts" else None
        code = 'return sdk.each({service: "sts", action: "GetCallerIdentity", accounts: "*"})'
        found = ok(connect(organization={}).query(code=code))
        assert len(found["results"]) == 1
        assert "cannot be listed" in found["failed"][0]["error"]["message"]


def test_a_short_external_id_that_sts_repeats_is_masked(connect, wire):
    body = b"<ErrorResponse><Error><Code>Invalid</Code><Message>Bad: shared-word</Message></Error></ErrorResponse>"
    wire.intercept = lambda sent: (400, {}, body)
    result = connect(**PROD, externalId="shared-word").query(service="ec2", action="DescribeVpcs")
    assert "Bad: [masked by cloud-pilot]" in result["error"]["message"]
