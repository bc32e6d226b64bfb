import re
from datetime import UTC, datetime, timedelta

import pytest

from cloud_pilot.providers.aws.credentials import session_name
from tests.harness.agent import ok, refused
from tests.harness.wire import json_error, xml_error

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
    agent = connect(caller="key:ana", providers=[{}, {**PROD, "externalId": "shared-word"}])
    for account in ("prod", "PROD", "111122223333"):
        assert whoami(agent, account=account) == "arn:aws:sts::111122223333:assumed-role/pilot/cloud-pilot-key-ana"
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
    agent = connect(providers=[{"name": "broken", "profile": "work"}, PROD, {"type": "azure"}])
    result = agent.query(service="sts", action="GetCallerIdentity")
    assert refused(result) == "credentials"
    assert "aws sso login --profile work" in result["error"]["message"]
    assert whoami(agent, account="prod")
    accounts = ok(agent.status())["accounts"]
    assert [each.get("error", {}).get("code") for each in accounts] == ["credentials", None, "unsupported_provider"]
    credentials_file("AKIANEW")
    assert whoami(agent)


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
