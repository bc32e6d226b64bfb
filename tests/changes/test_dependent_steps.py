import json
import random
import time

import pytest

from cloud_pilot.catalog.placeholders import PLACEHOLDER, bind, pretend_output
from cloud_pilot.gate.masking import MASK
from tests.harness.agent import ok, refused
from tests.harness.scripts import script, through_the_gate
from tests.harness.wire import xml_error

pytestmark = pytest.mark.slow

NETWORK = script("""
    const {VpcId} = (await call("ec2:CreateVpc", {CidrBlock: "10.9.0.0/16"})).Vpc;
    const {SubnetId} = (await call("ec2:CreateSubnet", {VpcId, CidrBlock: "10.9.1.0/24"})).Subnet;
    const {InternetGatewayId} = (await call("ec2:CreateInternetGateway")).InternetGateway;
    await call("ec2:AttachInternetGateway", {VpcId, InternetGatewayId});
    const waited = await sdk.wait({service: "ec2", waiter: "VpcAvailable", params: {VpcIds: [VpcId]}});
    if (!waited.success) throw new Error(waited.error);
    const [{RouteTableId}] = (await call("ec2:DescribeRouteTables", {Filters: [{Name: "vpc-id", Values: [VpcId]}]})).RouteTables;
    await call("ec2:CreateRoute", {RouteTableId, DestinationCidrBlock: "0.0.0.0/0", GatewayId: InternetGatewayId});
    await call("ec2:CreateTags", {Resources: [SubnetId], Tags: [{Key: "Name", Value: `in ${VpcId} via ${InternetGatewayId}`}]});
    return {VpcId, SubnetId, InternetGatewayId};
""")


def test_a_network_previews_to_its_end_runs_and_is_undone(unsupervised, aws, wire):
    ec2 = aws("ec2")
    before = ec2.describe_vpcs()["Vpcs"], ec2.describe_internet_gateways()["InternetGateways"]
    preview = unsupervised.execute(**NETWORK, dryRun=True)
    operations = [
        "CreateVpc",
        "CreateSubnet",
        "CreateInternetGateway",
        "AttachInternetGateway",
        "CreateRoute",
        "CreateTags",
    ]
    assert [change["operation"] for change in preview["changes"]] == operations
    assert preview["changes"][1]["params"]["VpcId"] == "{{pending:1.Vpc.VpcId}}"
    assert preview["changes"][4]["impact"]["lookups"][0]["operation"] == "DescribeRouteTables"
    assert not any(b"pending" in sent.body for sent in wire.sent)
    assert (ec2.describe_vpcs()["Vpcs"], ec2.describe_internet_gateways()["InternetGateways"]) == before

    done = unsupervised.execute(**NETWORK)
    made = ok(done)
    (subnet,) = ec2.describe_subnets(SubnetIds=[made["SubnetId"]])["Subnets"]
    assert subnet["Tags"][0]["Value"] == f"in {made['VpcId']} via {made['InternetGatewayId']}"
    assert [step["operation"] for step in done["rollback"]][-4:] == [
        "DetachInternetGateway",
        "DeleteInternetGateway",
        "DeleteSubnet",
        "DeleteVpc",
    ]

    assert through_the_gate(unsupervised, undo=done["id"])["status"] == "ok"
    assert (ec2.describe_vpcs()["Vpcs"], ec2.describe_internet_gateways()["InternetGateways"]) == before


def test_the_real_run_picks_the_same_targets_and_names_though_the_account_has_grown(unsupervised, aws):
    ec2 = aws("ec2")
    first = ec2.create_volume(AvailabilityZone="us-east-1a", Size=1)["VolumeId"]
    body = """
        const {Volumes} = await call("ec2:DescribeVolumes");
        await sleep(30);
        const name = `${new Date().toISOString()} ${Date.now()} ${Math.random()}`;
        for (const {VolumeId} of Volumes) await call("ec2:CreateTags", {Resources: [VolumeId], Tags: [{Key: "seen", Value: name}]});
        return [name, (await call("ec2:DescribeVolumes")).Volumes.length];
    """
    preview = unsupervised.execute(**script(body))
    ec2.create_volume(AvailabilityZone="us-east-1a", Size=1)
    time.sleep(0.05)
    assert ok(unsupervised.execute(change=preview["id"])) == [preview["result"][0], 2]
    assert [volume["VolumeId"] for volume in ec2.describe_volumes()["Volumes"] if volume.get("Tags")] == [first]


def test_a_placeholder_is_bound_to_its_own_step_and_no_other_value(unsupervised, aws):
    body = """
        const make = async CidrBlock => (await call("ec2:CreateVpc", {CidrBlock})).Vpc.VpcId;
        const [a, b] = [await make("10.1.0.0/16"), await make("10.2.0.0/16")];
        await call("ec2:DeleteVpc", {VpcId: a.startsWith("vpc-") ? b : a});
    """
    assert refused(through_the_gate(unsupervised, **script(body))) == "not_previewed"
    assert len(aws("ec2").describe_vpcs()["Vpcs"]) == 3


def test_parallel_chains_with_identical_steps_run_whatever_order_the_cloud_answers_in(unsupervised, aws, wire):
    delays = random.Random(7)
    wire.intercept = lambda sent: time.sleep(delays.random() / 10)
    body = """return Promise.all([1, 2, 3, 4, 5, 6].map(async n => {
        const {VpcId} = (await call("ec2:CreateVpc", {CidrBlock: `10.${n}.0.0/16`})).Vpc;
        const {InternetGatewayId} = (await call("ec2:CreateInternetGateway")).InternetGateway;
        await call("ec2:AttachInternetGateway", {VpcId, InternetGatewayId});
        return VpcId;
    }))"""
    made = ok(through_the_gate(unsupervised, **script(body)))
    gateways = aws("ec2").describe_internet_gateways()["InternetGateways"]
    assert set(made) <= {attached["VpcId"] for gateway in gateways for attached in gateway["Attachments"]}


def test_numbers_lists_json_text_and_bodies_take_placeholders(unsupervised, aws):
    aws("s3").create_bucket(Bucket="notes")
    body = """
        const {LaunchTemplate: t} = await call("ec2:CreateLaunchTemplate", {LaunchTemplateName: "web", LaunchTemplateData: {ImageId: "ami-1"}});
        const {Instances} = await call("ec2:RunInstances", {ImageId: "ami-1", MinCount: 3, MaxCount: 3});
        await call("ec2:CreateTags", {Resources: Instances.map(i => i.InstanceId), Tags: [{Key: "v", Value: t.LatestVersionNumber}]});
        await call("ec2:CreateVolume", {AvailabilityZone: "us-east-1a", Size: t.LatestVersionNumber});
        await call("s3:PutObject", {Bucket: "notes", Key: t.LaunchTemplateId, Body: JSON.stringify({id: t.LaunchTemplateId})});
        return t.LaunchTemplateId;
    """
    template = ok(through_the_gate(unsupervised, **script(body)))
    assert json.load(aws("s3").get_object(Bucket="notes", Key=template)["Body"]) == {"id": template}


def test_waiting_or_polling_for_what_does_not_exist_yet_does_not_hold_up_a_dry_run(unsupervised):
    body = """
        const TableName = "orders", key = {AttributeName: "id"};
        await call("dynamodb:CreateTable", {TableName, BillingMode: "PAY_PER_REQUEST", KeySchema: [{...key, KeyType: "HASH"}], AttributeDefinitions: [{...key, AttributeType: "S"}]});
        const {data} = await sdk.wait({service: "dynamodb", waiter: "TableExists", params: {TableName}});
        await call("dynamodb:TagResource", {ResourceArn: data.Table.TableArn, Tags: [{Key: "a", Value: "b"}]});
        const {VolumeId} = await call("ec2:CreateVolume", {AvailabilityZone: "us-east-1a", Size: 1});
        while ((await call("ec2:DescribeVolumes", {VolumeIds: [VolumeId]})).Volumes[0].State !== "available") await sleep(10);
    """
    assert through_the_gate(unsupervised, **script(body))["summary"]["writes"] == 3
    endless = body.replace('State !== "available"', "Size !== 1")
    assert "sdk.wait" in unsupervised.execute(**script(endless))["error"]["message"]


@pytest.mark.parametrize("action", ["DescribeVpcs", "DeleteVpc"])
def test_a_placeholder_copied_into_a_later_call_never_reaches_the_cloud(admin, wire, action):
    params = {"VpcId": "{{pending:1.Vpc.VpcId}}"} if action == "DeleteVpc" else {"VpcIds": ["x{{pending:1.Vpc.VpcId}}"]}
    for dry_run in (False, True):
        assert refused(admin.execute(service="ec2", action=action, params=params, dryRun=dry_run)) == "placeholder"
    assert wire.sent == []


def test_passing_on_a_secret_that_will_be_masked_fails_in_the_dry_run(unsupervised, aws):
    body = """const {AccessKey} = await call("iam:CreateAccessKey", {UserName: "ana"});
        await call("secretsmanager:CreateSecret", {Name: "key", SecretString: AccessKey.SecretAccessKey});"""
    assert "masked_value" in unsupervised.execute(**script(body))["error"]["message"]


def test_600_writes_preview_within_the_cap_and_exactly_those_run(connect, aws):
    agent = connect(mode="full", config={"sandbox": {"timeoutMs": 280_000}})
    for _ in range(300):
        aws("ec2").create_volume(AvailabilityZone="us-east-1a", Size=1)
    body = """await Promise.all((await call("ec2:DescribeVolumes")).Volumes.map(async ({VolumeId}) => {
        const {SnapshotId} = await call("ec2:CreateSnapshot", {VolumeId});
        await sdk.wait({service: "ec2", waiter: "SnapshotCompleted", params: {SnapshotIds: [SnapshotId]}});
        await call("ec2:DeleteVolume", {VolumeId});
    }))"""
    preview = agent.settled(agent.execute(**script(body)))
    assert [(group["operation"], group["count"]) for group in preview["summary"]["groups"]] == [
        ("DeleteVolume", 300),
        ("CreateSnapshot", 300),
    ]
    assert len(agent.whole(preview)["changes"]) == 600
    spared = aws("ec2").create_volume(AvailabilityZone="us-east-1a", Size=1)["VolumeId"]
    done = agent.settled(agent.execute(change=preview["id"]))
    assert (done["status"], done["id"], done["summary"]["writes"]) == ("ok", preview["id"], 600)
    assert [volume["VolumeId"] for volume in aws("ec2").describe_volumes()["Volumes"]] == [spared]


def test_every_placeholder_of_every_write_binds_to_its_own_place(catalog):
    def leaves(value):
        children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
        return [value] if children is None else [leaf for child in children for leaf in leaves(child)]

    for service in ("ec2", "s3", "iam", "lambda", "rds", "dynamodb", "ecs", "wafv2", "apigateway"):
        for entry in catalog.entries(service):
            output = pretend_output(1, catalog.operation(service, entry.name), catalog.shapes(service), {}, MASK)
            assert all(PLACEHOLDER.fullmatch(leaf) for leaf in leaves(output) if "{{" in str(leaf)), entry
            assert bind(output, {1: output}.get) == output, entry


class TestADestructiveStepNeedsTheStepsBeforeIt:
    BACK_UP_AND_DELETE = """await Promise.all((await call("ec2:DescribeVolumes")).Volumes.map(async ({VolumeId}) => {
        const ec2 = (action, params) => sdk.request({service: "ec2", action, params});
        const tagged = await ec2("CreateTags", {Resources: [VolumeId], Tags: [{Key: "a", Value: "b"}]});
        const made = SKIP && !tagged.dryRun ? {} : await ec2("CreateSnapshot", {VolumeId});
        if (made.success) await sdk.wait({service: "ec2", waiter: "SnapshotCompleted", params: {SnapshotIds: [made.data.SnapshotId]}, timeoutMs: 100});
        await ec2("DeleteVolume", {VolumeId});
    }))"""

    @pytest.fixture
    def volumes(self, aws, wire):
        for _ in range(3):
            aws("ec2").create_volume(AvailabilityZone="us-east-1a", Size=1)
        return lambda: [volume["VolumeId"] for volume in aws("ec2").describe_volumes()["Volumes"]]

    def run(self, agent, skip="false"):
        return through_the_gate(agent, **script(self.BACK_UP_AND_DELETE.replace("SKIP", skip)))

    def test_a_volume_whose_snapshot_failed_is_kept_and_the_others_go(self, unsupervised, volumes, wire):
        unlucky = volumes()[0]
        failing = {"Action": "CreateSnapshot", "VolumeId": unlucky}.items()
        wire.intercept = lambda sent: (
            xml_error("Refused", 400) if failing <= sent.form.items() and "DryRun" not in sent.form else None
        )
        assert (refused(self.run(unsupervised)), volumes()) == ("incomplete", [unlucky])

    def test_so_is_one_whose_snapshot_did_not_complete(self, unsupervised, volumes, wire):
        def pending(sent):
            status, headers, body = sent.forward()
            return status, headers, body.replace(b">completed<", b">pending<")

        wire.intercept = pending
        assert (refused(self.run(unsupervised)), len(volumes())) == ("incomplete", 3)

    def test_a_script_cannot_show_a_snapshot_and_then_leave_it_out(self, unsupervised, volumes):
        assert (refused(self.run(unsupervised, skip="true")), len(volumes())) == ("incomplete", 3)

    def test_waiting_again_lets_the_delete_through(self, unsupervised, volumes, wire):
        def pending_at_first(sent):
            status, headers, body = sent.forward()
            is_early = sent.action == "DescribeSnapshots" and wire.actions().count(sent.action) <= 3
            return status, headers, body.replace(b">completed<", b">pending<") if is_early else body

        wire.intercept = pending_at_first
        body = self.BACK_UP_AND_DELETE.replace("SKIP", "false").replace("if (made.success) await", "while (!(await")
        ok(through_the_gate(unsupervised, **script(body.replace("timeoutMs: 100});", "timeoutMs: 1})).success);"))))
        assert volumes() == []

    @pytest.mark.parametrize("together", [True, False])
    def test_only_the_objects_whose_copy_failed_are_kept(self, unsupervised, aws, wire, together):
        for bucket in ("data", "archive"):
            aws("s3").create_bucket(Bucket=bucket)
        for number in range(40):
            aws("s3").put_object(Bucket="data", Key=f"in/{number}")
        wire.intercept = lambda sent: (
            xml_error("AccessDenied", 403) if sent.method == "PUT" and sent.path.endswith("0") else None
        )
        body = """const s3 = (action, params) => sdk.request({service: "s3", action, params}), calls = [];
            for (let n = 0; n < 40; n++) {
                calls.push(WAIT s3("CopyObject", {Bucket: "archive", Key: `2026/${n}`, CopySource: `data/in/${n}`}));
                calls.push(WAIT s3("DeleteObject", {Bucket: "data", Key: `in/${n}`}));
            }
            await Promise.all(calls)""".replace("WAIT", "" if together else "await")
        assert refused(through_the_gate(unsupervised, **script(body))) == "incomplete"
        assert [each["Key"] for each in aws("s3").list_objects_v2(Bucket="data")["Contents"]] == [
            "in/0",
            "in/10",
            "in/20",
            "in/30",
        ]

    def test_a_failed_create_holds_up_neither_a_setting_nor_a_delete_that_only_shares_a_word(self, unsupervised, aws):
        for name in ("app", "prod"):
            aws("logs").create_log_group(logGroupName=name)
        body = """await sdk.request({service: "logs", action: "CreateLogGroup", params: {logGroupName: "app", tags: {env: "prod"}}});
            await call("logs:PutRetentionPolicy", {logGroupName: "app", retentionInDays: 7});
            await call("logs:DeleteLogGroup", {logGroupName: "prod"});"""
        assert [change["outcome"] for change in through_the_gate(unsupervised, **script(body))["changes"]] == [
            "failed",
            "ok",
            "ok",
        ]

    def test_steps_asked_for_at_the_same_moment_still_run(self, unsupervised, volumes):
        body = """await Promise.all((await call("ec2:DescribeVolumes")).Volumes.flatMap(({VolumeId}) => [
            sdk.request({service: "ec2", action: "CreateSnapshot", params: {VolumeId}}), call("ec2:DeleteVolume", {VolumeId})]))"""
        through_the_gate(unsupervised, **script(body))
        assert volumes() == []


def test_a_maps_known_keys_have_placeholders(unsupervised, aws):
    body = """
        const {TopicArn} = await call("sns:CreateTopic", {Name: "news"});
        const {QueueUrl} = await call("sqs:CreateQueue", {QueueName: "inbox"});
        const {Attributes} = await call("sqs:GetQueueAttributes", {QueueUrl, AttributeNames: ["QueueArn"]});
        await call("sns:Subscribe", {TopicArn, Protocol: "sqs", Endpoint: Attributes.QueueArn});
    """
    ok(through_the_gate(unsupervised, **script(body)))
    assert aws("sns").list_subscriptions()["Subscriptions"][0]["Endpoint"].endswith(":inbox")


def test_the_preview_shows_what_a_placeholder_really_stands_for(unsupervised, aws):
    aws("sqs").create_queue(QueueName="orders")
    body = """const {QueueUrl} = await call("sqs:CreateQueue", {QueueName: "orders"});
        await call("sqs:DeleteQueue", {QueueUrl});
        const [{VpcId}] = (await call("ec2:DescribeVpcs", {Filters: [{Name: "tag:env", Values: [QueueUrl, "prod"]}]})).Vpcs;
        const [{SubnetId}] = (await call("ec2:DescribeSubnets", {Filters: [{Name: "vpc-id", Values: [VpcId]}]})).Subnets;
        await call("ec2:DeleteSubnet", {SubnetId});"""
    create, delete, subnet = (change["impact"] for change in unsupervised.execute(**script(body))["changes"])
    assert (create["reversible"], "already exists" in create["warnings"][0]) == (False, True)
    assert any("already exists" in warning for warning in delete["warnings"])
    assert [lookup["operation"] for lookup in subnet["lookups"]] == ["DescribeVpcs", "DescribeSubnets"]


def test_reading_by_name_what_is_not_made_yet_is_explained_and_waits_can_repeat(unsupervised):
    create = 'await call("iam:CreateUser", {UserName: "ana"});'
    failed = unsupervised.execute(**script(create + 'await call("iam:GetUser", {UserName: "ana"})'))
    assert any("A dry run makes nothing" in warning for warning in failed["warnings"])
    waits = (
        'for (let n = 0; n < 8; n++) await sdk.wait({service: "iam", waiter: "UserExists", params: {UserName: "ana"}})'
    )
    ok(through_the_gate(unsupervised, **script(create + waits)))


def test_a_previewed_script_has_time_for_the_waits_that_its_preview_skipped(unsupervised, monkeypatch):
    monkeypatch.setattr("cloud_pilot.tools.execution._USUAL_SECONDS", 3)
    body = 'const {VpcId} = (await call("ec2:CreateVpc", {CidrBlock: "10.0.0.0/16"})).Vpc; if (VpcId.startsWith("vpc-")) await sleep(3200)'
    unsupervised.read("ec2", "DescribeVpcs")
    ok(through_the_gate(unsupervised, **script(body)))
