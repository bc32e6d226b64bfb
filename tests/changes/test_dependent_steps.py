import json
import random
import time

import pytest

from cloud_pilot.catalog.placeholders import PLACEHOLDER, bind, pretend_output
from cloud_pilot.gate.masking import MASK
from tests.harness.agent import ok, refused
from tests.harness.scripts import script, through_the_gate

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


@pytest.mark.slow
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
