"""Undo never removes what was there before the write, and says what it cannot do."""

import pytest

from cloud_pilot.errors import CloudError
from cloud_pilot.undo.recipe import Recipe
from tests.harness.wire import json_error
from tests.undo.world import RESOURCES, tags


def nothing():
    pass


def recipe_for(catalog, service, action, **params):
    return Recipe(catalog, catalog.operation(service, action), params)


@pytest.mark.parametrize(
    ("name", "look"),
    [
        ("queue", ("ListQueues", {})),
        ("topic", ("ListTopics", {})),
        ("subscription", ("ListSubscriptions", {})),
        ("bucket", ("ListBuckets", {}, "Buckets[].Name")),
        ("cluster", ("DescribeClusters", {"clusters": ["main"]}, "clusters[].status")),
        ("machine", ("ListStateMachines", {})),
        ("rule", ("ListRules", {})),
    ],
)
def test_creating_what_exists_is_not_undone_by_deleting_it(name, look, world, change):
    service, action, params, _ = RESOURCES[name]
    world.fill(f"${name}")
    before = world.see(service, *look)
    assert change([(service, action, world.fill(params))], nothing).refusals == []
    assert world.see(service, *look) == before


def test_a_policy_that_was_attached_already_stays_attached(world, change):
    attach = "iam", "AttachRolePolicy", world.fill({"RoleName": "$role", "PolicyArn": "$policy"})
    world.call(*attach)
    assert change([attach], nothing).cannot == ""
    assert world.see("iam", "ListAttachedRolePolicies", {"RoleName": "$role"}, "length(AttachedPolicies)") == 1


def test_nothing_is_deleted_if_it_could_not_be_read_whether_it_existed(world, change, wire):
    world.fill("$queue")
    wire.intercept = lambda sent: json_error("AccessDenied", 403) if sent.action == "GetQueueUrl" else None
    assert "could not be read" in change([("sqs", "CreateQueue", {"QueueName": "jobs"})], nothing).cannot
    assert world.see("sqs", "ListQueues", {}, "length(QueueUrls)") == 1


def test_a_tag_is_not_removed_if_its_earlier_value_is_unknown(catalog):
    recipe = recipe_for(catalog, "ec2", "CreateTags", Resources=["vpc-1"], Tags=tags(team="a"))
    reversal = recipe.after(None, {}, None)
    assert (reversal.steps, "could not be read" in reversal.cannot) == ([], True)


@pytest.mark.parametrize(("returned", "steps"), [("i-old", 0), ("i-new", 2)])
def test_a_reused_token_does_not_terminate_the_instance_that_it_returns(catalog, returned, steps):
    recipe = recipe_for(catalog, "ec2", "RunInstances", MinCount=1, MaxCount=1, ClientToken="again")
    before = recipe.before(lambda *_: {"Reservations": [{"Instances": [{"InstanceId": "i-old"}]}]})
    assert not recipe.overwrites(before)
    assert len(recipe.after(before, {"Instances": [{"InstanceId": returned}]}, None).steps) == steps


def test_an_own_token_rules_undo_out_where_no_read_can_tell(catalog):
    recipe = recipe_for(catalog, "ec2", "CreateNetworkAcl", VpcId="vpc-1", ClientToken="again")
    assert (recipe.reverse_action, "ClientToken" in recipe.why_not) == (None, True)
    assert recipe.after(None, {"NetworkAcl": {"NetworkAclId": "acl-1"}}, None).steps == []


def test_a_create_whose_id_is_made_up_reads_nothing(catalog):
    recipe = recipe_for(catalog, "ec2", "CreateVpc", CidrBlock="10.0.0.0/16")
    assert recipe.before(None) is None
    assert recipe.after(None, {"Vpc": {"VpcId": "vpc-1"}}, None).ids == {"VpcId": "vpc-1"}
    assert recipe.after(None, {}, None).steps == []


def test_the_entries_of_a_batch_that_failed_are_not_reversed(catalog):
    def read(*_):
        raise CloudError("No such rule.", code="ResourceNotFoundException")

    recipe = recipe_for(catalog, "events", "PutTargets", Rule="r", Targets=[{"Id": name, "Arn": "a"} for name in "xy"])
    [step] = recipe.after(recipe.before(read), {"FailedEntries": [{"TargetId": "x"}]}, read).steps
    assert step["params"] == {"Rule": "r", "Ids": ["y"]}


def test_an_object_overwritten_without_versions_is_kept_and_reported(world, change):
    where = world.fill({"Bucket": "$bucket", "Key": "a"})
    world.call("s3", "PutObject", {**where, "Body": "old"})
    assert "keeps no versions" in change([("s3", "PutObject", {**where, "Body": "new"})], nothing).cannot
    assert world.see("s3", "GetObject", where, "Body") == b"new"


def test_ciphertext_is_never_written_over_a_secure_parameter(world, change):
    secure = {"Name": "token", "Type": "SecureString", "Overwrite": True}
    world.call("ssm", "PutParameter", {**secure, "Value": "old"})
    assert "SecureString" in change([("ssm", "PutParameter", {**secure, "Value": "new"})], nothing).cannot
    assert world.see("ssm", "GetParameter", {"Name": "token", "WithDecryption": True}, "Parameter.Value") == "new"


@pytest.mark.parametrize(
    ("service", "action", "params", "words"),
    [
        ("ec2", "TerminateInstances", {"InstanceIds": ["i-1"]}, "cannot be started again"),
        ("sns", "Publish", {"Message": "m"}, "cannot be recalled"),
        ("s3", "DeleteObject", {"Bucket": "b", "Key": "k", "VersionId": "1"}, "gone for good"),
        ("secretsmanager", "DeleteSecret", {"SecretId": "s", "ForceDeleteWithoutRecovery": True}, "gone for good"),
        ("lambda", "UpdateFunctionCode", {"FunctionName": "f"}, "earlier code is not kept"),
        ("ec2", "CreateDefaultVpc", {}, "No delete is known"),
    ],
)
def test_what_cannot_be_undone_says_why(catalog, service, action, params, words):
    recipe = recipe_for(catalog, service, action, **params)
    reversal = recipe.after(None, {}, None)
    assert (recipe.reverse_action, reversal.steps) == (None, [])
    assert words in recipe.why_not
    assert words in reversal.cannot


def test_a_record_is_recognised_however_its_name_is_spelt(catalog):
    old = {"Name": "\\052.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "10.0.0.1"}]}
    batch = {"Changes": [{"Action": "UPSERT", "ResourceRecordSet": {**old, "Name": "*.Example.com", "TTL": 5}}]}
    recipe = recipe_for(catalog, "route53", "ChangeResourceRecordSets", HostedZoneId="Z1", ChangeBatch=batch)

    def read(*_):
        return {"ResourceRecordSets": [old]}

    [step] = recipe.after(recipe.before(read), {}, read).steps
    [reverse] = step["params"]["ChangeBatch"]["Changes"]
    assert (reverse["Action"], reverse["ResourceRecordSet"]["TTL"]) == ("UPSERT", 60)


def test_a_network_is_taken_down_in_the_reverse_order_of_its_making(world, change):
    def vpc(made):
        return {"VpcId": made[0]["Vpc"]["VpcId"]}

    def gateway(made):
        return made[2]["InternetGateway"]["InternetGatewayId"]

    def routes(made):
        return {"RouteTableId": made[4]["RouteTable"]["RouteTableId"]}

    everything = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
    writes = {
        "CreateVpc": {"CidrBlock": "10.0.0.0/16"},
        "CreateSubnet": lambda made: {**vpc(made), "CidrBlock": "10.0.1.0/24"},
        "CreateInternetGateway": {},
        "AttachInternetGateway": lambda made: {**vpc(made), "InternetGatewayId": gateway(made)},
        "CreateRouteTable": vpc,
        "CreateRoute": lambda made: {**routes(made), "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": gateway(made)},
        "AssociateRouteTable": lambda made: {**routes(made), "SubnetId": made[1]["Subnet"]["SubnetId"]},
        "CreateSecurityGroup": lambda made: {**vpc(made), "GroupName": "web", "Description": "web"},
        "RevokeSecurityGroupEgress": lambda made: {"GroupId": made[7]["GroupId"], "IpPermissions": [everything]},
    }
    before = world.see("ec2", "DescribeVpcs", {})
    undone = change([("ec2", action, params) for action, params in writes.items()], nothing)
    assert (undone.refusals, undone.cannot) == ([], "")
    assert world.see("ec2", "DescribeVpcs", {}) == before


def test_a_new_key_is_scheduled_for_deletion_and_the_change_says_so(world, change):
    assert "after 30 days" in change([("kms", "CreateKey", {})], nothing).cannot
    [key] = world.see("kms", "ListKeys", {}, "Keys[].KeyId")
    assert world.see("kms", "DescribeKey", {"KeyId": key}, "KeyMetadata.KeyState") == "PendingDeletion"
