"""The workflows' scripts and calls, as search hands them to an agent, on moto."""

import json
import re
import time
import urllib.request
from datetime import UTC, datetime, timedelta

from cloud_pilot.config.load import load
from cloud_pilot.persona.texts import CLOUDS
from cloud_pilot.pilot import Pilot
from tests.harness.agent import ok
from tests.harness.scripts import make_queue, through_the_gate
from tests.harness.wire import json_error, json_reply, xml_error
from tests.persona.following import calls, scripts

HERE = {"regions": ["us-east-1"]}


def events(*listed):
    """moto has no LookupEvents."""
    return lambda sent: sent.action == "LookupEvents" and json_reply({"Events": listed * (sent.region == "us-east-1")})


def approved(agent, asked):
    assert asked["status"] == "needs_approval", asked
    Pilot(load()).parts.approval.approve(asked["id"], "local:ana")
    return agent.settled(agent.execute(change=asked["id"]))


def instance(ec2, **more):
    return ec2.run_instances(ImageId="ami-12c6146b", MinCount=1, MaxCount=1, **more)["Instances"][0]["InstanceId"]


def volume(ec2, **tags):
    tagged = [{"ResourceType": "volume", "Tags": [{"Key": k, "Value": v} for k, v in tags.items()]}] if tags else []
    return ec2.create_volume(AvailabilityZone="us-east-1a", Size=5, TagSpecifications=tagged)["VolumeId"]


def test_no_script_is_left_out_of_a_workflow():
    prose = "".join(path.read_text() for path in (CLOUDS / "aws").glob("*.md"))
    assert sorted(re.findall(r"\{\{(.*)\}\}", prose)) == sorted(path.name for path in (CLOUDS / "aws").glob("*.js"))


def test_an_outage_is_timed_and_set_beside_the_changes_before_it(reader, aws, wire):
    since = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=20)
    where = {"logGroupName": "/checkout", "logStreamName": "web"}
    aws("logs").create_log_group(logGroupName="/checkout")
    aws("logs").create_log_stream(**where)
    lines = [(-300, "200 paid"), (1, "503 pool exhausted"), (2, "503 retry"), (61, "503 retry"), (70, "200 paid")]
    logged = [{"timestamp": int(since.timestamp() + after) * 1000, "message": text} for after, text in lines]
    aws("logs").put_log_events(**where, logEvents=logged)
    change = {"EventTime": since.timestamp() - 90, "Username": "bob", "EventName": "ModifyDBInstance"}
    wire.intercept = events(change, {**change, "EventName": "CreateLogStream"})
    (run,) = scripts(reader, "outage")
    given = {"region": "us-east-1", "logGroup": "/checkout", "pattern": '"503"', "since": since.isoformat()}
    found = ok(reader.query(**run(**given)))
    assert (list(found["errorsPerMinute"].values()), found["firstErrors"][0]) == ([2, 1], "503 pool exhausted")
    assert ([(e["who"], e["call"]) for e in found["changes"]], found["unchecked"]) == (
        [("bob", "ModifyDBInstance")],
        [],
    )

    wire.intercept = lambda sent: json_error("AccessDeniedException")
    blind = ok(reader.query(**run(**given)))
    assert (blind["errorsPerMinute"], [each["why"] for each in blind["unchecked"]]) == (
        None,
        ["AccessDeniedException"] * 3,
    )


def test_a_rise_in_the_bill_is_traced_to_its_usage_and_day(reader, moto, wire):
    def day(ago):
        return f"{datetime.now(UTC) - timedelta(ago):%F}"

    def costs(ago):
        spent = {"NatGateway-Bytes": 40 if ago <= 6 else 2, "BoxUsage": 100}
        metrics = {key: {"UnblendedCost": {"Amount": str(amount), "Unit": "USD"}} for key, amount in spent.items()}
        groups = [{"Keys": ["EC2", key], "Metrics": each} for key, each in metrics.items()]
        return {"TimePeriod": {"Start": day(ago), "End": day(ago - 1)}, "Groups": groups}

    pages = [
        {"ResultsByTime": [costs(ago) for ago in range(29, 9, -1)], "NextPageToken": "more"},
        {"ResultsByTime": [costs(ago) for ago in range(9, 1, -1)]},
    ]
    seed = json.dumps({"results": pages}).encode()
    url = f"{moto}/moto-api/static/ce/cost-and-usage-results"
    urllib.request.urlopen(urllib.request.Request(url, seed, {"Content-Type": "application/json"})).close()
    wire.intercept = lambda sent: b"LINKED_ACCOUNT" in sent.body and json_error("AccessDeniedException")
    found = ok(reader.query(**scripts(reader, "bill")[0]()))
    rise = {"what": "EC2 / NatGateway-Bytes", "before": 28, "after": 218, "change": 190, "from": day(6)}
    assert found["byUsage"] == {"before": 1428, "after": 1618, "currency": "USD", "largest": [rise], "otherChange": 0}
    assert (found["byAccount"], len(found["unchecked"])) == (None, 1)


def test_what_is_public_or_stale_is_found_and_what_was_denied_is_named(reader, aws, wire):
    s3, ec2, iam = aws("s3"), aws("ec2"), aws("iam")
    for name, acl in (("open", "public-read"), ("closed", "private"), ("hidden", "private"), ("site", "private")):
        s3.create_bucket(Bucket=name, ACL=acl)
    group = ec2.create_security_group(GroupName="ssh", Description="ssh")["GroupId"]
    ec2.authorize_security_group_ingress(GroupId=group, IpProtocol="tcp", FromPort=22, ToPort=22, CidrIp="0.0.0.0/0")
    machine = instance(ec2, SecurityGroupIds=[group])
    image = ec2.create_image(InstanceId=machine, Name="golden")["ImageId"]
    ec2.modify_image_attribute(ImageId=image, Attribute="launchPermission", OperationType="add", UserGroups=["all"])
    for name, public in (("shop", True), ("ledger", False)):
        database = {"DBInstanceClass": "db.t3.micro", "Engine": "postgres", "PubliclyAccessible": public}
        aws("rds").create_db_instance(DBInstanceIdentifier=name, **database)
    iam.create_user(UserName="ci")
    key = iam.create_access_key(UserName="ci")["AccessKey"]["AccessKeyId"]

    def beyond_moto(sent):
        if "hidden" in sent.path:
            return xml_error("AccessDenied", 403)
        if "policyStatus" in sent.path:
            public = b"<PolicyStatus><IsPublic>true</IsPublic></PolicyStatus>"
            return (200, {}, public) if "site" in sent.path else xml_error("NoSuchBucketPolicy", 404)
        if sent.form.get("RestorableBy.1") == "all" and sent.form["Owner.1"] == "self":
            return 200, {}, b"<R><snapshotSet><item><snapshotId>snap-1</snapshotId></item></snapshotSet></R>"
        if sent.path.rstrip("/").endswith("/functions"):
            return json_reply({"Functions": [{"FunctionName": "hook"}]})
        urls = [{"AuthType": "NONE", "FunctionArn": "hook"}, {"AuthType": "AWS_IAM", "FunctionArn": "hook:admin"}]
        return sent.path.endswith("/urls") and json_reply({"FunctionUrlConfigs": urls})

    wire.intercept = beyond_moto
    (run,) = scripts(reader, "exposure")
    report = ok(reader.query(**run(**HERE, staleDays=0)))
    found = {}
    for each in report["found"]:
        found.setdefault(each["kind"], []).append(each["what"])
    assert sorted(each["name"] for each in found.pop("public bucket")) == ["open", "site"]
    assert [(each["of"], each["groups"]) for each in found.pop("public address")] == [(machine, [group])]
    assert found == {
        "open security group": [{"id": group, "rules": [["tcp", 22, 22]]}],
        "public snapshot": ["snap-1"],
        "public image": [image],
        "public database": ["shop"],
        "function URL without sign-in": ["hook"],
    }
    assert report["staleKeys"] == [{"account": "aws", "user": "ci", "key": key, "ageDays": 0, "lastUsed": "never"}]
    assert [(each["params"], each["why"]) for each in report["unchecked"]] == [
        ({"Bucket": "hidden"}, "AccessDenied")
    ] * 2
    assert ok(reader.query(**run(**HERE)))["staleKeys"] == []


def test_instances_are_listed_everywhere_and_a_closed_account_is_named(connect, aws):
    regions = ["us-east-1", "eu-west-1"]
    made = [instance(aws("ec2", region)) for region in regions]
    closed = {"name": "closed", "blockedActions": ["ec2:DescribeInstances"]}
    agent = connect(providers=[{**each, "allowedRegions": regions} for each in ({"name": "main"}, closed)])
    found = ok(agent.query(**scripts(agent, "inventory")[0]()))
    assert (found["total"], {place["instances"][0][0] for place in found["places"]}) == (2, set(made))
    assert {each["account"] for each in found["unchecked"]} == {"closed"}


def test_leftovers_and_gaps_in_the_baseline_are_found(reader, aws):
    ec2 = aws("ec2")
    idle, address = volume(ec2), ec2.allocate_address()["PublicIp"]
    stopped = instance(ec2, MetadataOptions={"HttpTokens": "optional"})
    instance(ec2, MetadataOptions={"HttpTokens": "required"})
    ec2.stop_instances(InstanceIds=[stopped])
    aws("logs").create_log_group(logGroupName="old")
    savings = ok(reader.query(**scripts(reader, "cost-optimization")[0](**HERE)))
    assert [each["items"] for each in savings["found"]] == [[[idle, 5]], [address], [stopped], [["old", 0]]]

    def gaps():
        report = ok(reader.query(**scripts(reader, "security-audit")[0](**HERE)))
        assert report["unchecked"] == []
        return {each["gap"]: each.get("ids") for each in report["gaps"]}

    aws("s3").create_bucket(Bucket="trail")
    aws("cloudtrail").create_trail(Name="all", S3BucketName="trail", IsMultiRegionTrail=True)
    assert len(gaps()) == 5
    aws("cloudtrail").start_logging(Name="all")
    aws("guardduty").create_detector(Enable=True)
    ec2.enable_ebs_encryption_by_default()
    assert gaps() == {"no root MFA": None, "IMDSv1 allowed": [stopped]}


def test_a_leaked_key_is_contained_with_one_approval_and_that_can_be_undone(connect, aws, wire):
    agent, iam = connect(mode="read-write"), aws("iam")
    iam.create_user(UserName="ci")
    key = iam.create_access_key(UserName="ci")["AccessKey"]["AccessKeyId"]

    def state():
        status = iam.list_access_keys(UserName="ci")["AccessKeyMetadata"][0]["Status"]
        return status, len(iam.list_user_policies(UserName="ci")["PolicyNames"])

    contain, trace = scripts(agent, "leaked-key")
    assert "Nothing was contained" in agent.execute(**contain(keyId="AKIA" + "A" * 16))["error"]["message"]
    asked = agent.execute(**contain(keyId=key), ticket="SEC-1")
    assert (asked["id"] in asked["approvalUrl"], state()) == (True, ("Active", 0))
    done = approved(agent, asked)
    assert (ok(done)["user"], state()) == ("ci", ("Inactive", 1))

    record = {"eventSource": "sts", "eventName": "AssumeRole", "requestParameters": {"roleArn": "admin"}}
    wire.intercept = events(
        *({"EventTime": time.time() - ago, "CloudTrailEvent": json.dumps(record)} for ago in (1, 60))
    )
    (used,) = ok(agent.query(**trace(keyId=key, **HERE)))["activity"]
    assert (used["role"], used["count"], used["first"] < used["last"]) == ("admin", 2, True)
    assert (approved(agent, agent.execute(undo=done["id"]))["status"], state()) == ("ok", ("Active", 0))


def test_exactly_the_previewed_volumes_go_and_only_after_their_snapshots(connect, aws, wire):
    agent, ec2, count = connect(mode="read-write"), aws("ec2"), 8
    unlucky, *idle = [volume(ec2, Team="web"), volume(ec2, Team="web"), *(volume(ec2) for _ in range(count - 2))]
    claimed = volume(ec2, **{"kubernetes.io/created-for/pvc/name": "db"})
    (run,) = scripts(agent, "idle-volumes")
    assert ok(agent.execute(**run(), dryRun=True))["chosen"] == 0
    assert "must be a number" in agent.execute(**run(minAgeDays="30 days"), dryRun=True)["error"]["message"]
    preview = agent.settled(agent.execute(**run(minAgeDays=0), dryRun=True))
    assert preview["result"]["chosen"] == count
    late = volume(ec2)
    wire.intercept = lambda sent: (
        (sent.action, sent.form.get("VolumeId")) == ("CreateSnapshot", unlucky) and xml_error("IncorrectState", 400)
    )
    done = approved(agent, agent.execute(change=preview["id"]))
    report = agent.whole(done)["result"]
    kept, deleted = ({each["disk"]: each.get("snapshot") for each in report[name]} for name in ("kept", "deleted"))
    assert (done["error"]["code"], list(kept), set(deleted)) == ("incomplete", [unlucky], set(idle))
    assert {each["VolumeId"] for each in ec2.describe_volumes()["Volumes"]} == {unlucky, claimed, late}
    saved = ec2.describe_snapshots(SnapshotIds=list(deleted.values()))["Snapshots"]
    assert {each["VolumeId"]: each["SnapshotId"] for each in saved} == deleted


def test_last_nights_change_is_found_and_undone(connect, aws):
    agent = connect(mode="full")
    through_the_gate(agent, **make_queue("mistake"))
    recent, prepare, run, *_ = calls(agent, "rollback")
    (last,) = ok(recent())["recentWork"]
    assert (last["calls"], last["writes"]) == ({"sqs:CreateQueue": 1}, 1)
    preview = prepare({"change id": last["id"]})
    assert aws("sqs").list_queues()["QueueUrls"]
    assert run({"preview id": preview["id"]})["status"] == "ok"
    assert "QueueUrls" not in aws("sqs").list_queues()


def test_a_key_is_disabled_even_where_policy_blocks_the_quarantine(connect, aws):
    agent, iam = connect(mode="read-write", blockedActions=["iam:PutUserPolicy"]), aws("iam")
    iam.create_user(UserName="ci")
    key = iam.create_access_key(UserName="ci")["AccessKey"]["AccessKeyId"]
    done = approved(agent, agent.execute(**scripts(agent, "leaked-key")[0](keyId=key)))
    assert (done["result"]["disable"], done["result"]["quarantine"] != "ok") == ("ok", True)
    assert iam.list_access_keys(UserName="ci")["AccessKeyMetadata"][0]["Status"] == "Inactive"
