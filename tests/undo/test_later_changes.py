"""What others did since a write stops its undo, and what they did since a preview makes that stale."""

import json

import pytest

from cloud_pilot.undo.recipe import Recipe, later_changes
from tests.harness.wire import json_error
from tests.undo.driver import reading
from tests.undo.world import function, policy, table, tags, trust

pytestmark = pytest.mark.slow

NEW_QUEUE = ("sqs", "CreateQueue", {"QueueName": "new"})
ITEM = {"TableName": "new", "Item": {"id": {"S": "1"}}}
NEW_ROLE = ("iam", "CreateRole", {"RoleName": "new", "AssumeRolePolicyDocument": trust("ec2")})


def variables(**values):
    return "lambda", "UpdateFunctionConfiguration", {"FunctionName": "$function", "Environment": {"Variables": values}}


def bucket_policy(**more):
    return "s3", "PutBucketPolicy", {"Bucket": "$bucket", "Policy": policy("s3:*", Principal="*", **more)}


def put(body):
    return "s3", "PutObject", {"Bucket": "$bucket", "Key": "a", "Body": body}


def parameter(value):
    return "ssm", "PutParameter", {"Name": "new", "Value": value, "Type": "String", "Overwrite": True}


def tag(**pairs):
    return "ec2", "CreateTags", {"Resources": ["$vpc"], "Tags": tags(**pairs)}


@pytest.mark.parametrize(
    ("write", "others", "words"),
    [
        (put("mine"), [put("theirs")], "Object a in bucket files was changed since"),
        (parameter("mine"), [parameter("theirs")], "Parameter new was changed since"),
        (tag(team="mine"), [tag(team="theirs")], "(team) was changed since"),
        (variables(A="1"), [variables(A="1", B="2")], "(Environment) was changed since"),
        (bucket_policy(), [bucket_policy(Condition={"Bool": {"aws:SecureTransport": "true"}})], "was changed since"),
        (("dynamodb", "CreateTable", table("new")), [("dynamodb", "PutItem", ITEM)], "Table new holds data"),
        (NEW_QUEUE, [("sqs", "SendMessage", {"QueueUrl": "new", "MessageBody": "m"})], "holds data"),
        (NEW_ROLE, [("iam", "DeleteRole", {"RoleName": "new"}), NEW_ROLE], "deleted and created again"),
        (NEW_ROLE, [("iam", "DeleteRole", {"RoleName": "new"})], "RoleName new is already gone"),
        (("ssm", "DeleteParameter", {"Name": "$parameter"}), [("ssm", "PutParameter", {"Name": "colour", "Value": "x", "Type": "String"})], "created again"),
        (("ec2", "CreateSnapshot", {"VolumeId": "$volume"}), [("ec2", "DeleteVolume", {"VolumeId": "$volume"})], "only copy"),
    ],
)  # fmt: skip
def test_a_later_change_stops_the_undo(write, others, words, world, change):
    service, action, params = write
    [refusal] = change([(service, action, world.fill(params))], lambda: [world.call(*each) for each in others]).refusals
    assert words in refusal


def test_a_later_change_to_another_key_is_kept(world, change):
    assert change([tuple(world.fill(list(tag(team="mine"))))], lambda: world.call(*tag(env="theirs"))).refusals == []
    assert world.see("ec2", "DescribeTags", {}, "Tags[].Key") == ["env"]


def test_a_target_that_cannot_be_checked_stops_the_undo(change, wire):
    def deny():
        wire.intercept = lambda sent: json_error("AccessDenied", 403)

    [refusal] = change([parameter("mine")], deny).refusals
    assert "could not be read" in refusal


def on_queue(action, **params):
    return "sqs", action, lambda answers: {"QueueUrl": answers[0]["QueueUrl"], **params}


@pytest.mark.parametrize(
    ("writes", "look"),
    [
        ([NEW_QUEUE, on_queue("SetQueueAttributes", Attributes={"DelaySeconds": "5"}), on_queue("TagQueue", Tags={"a": "1"}),
          on_queue("TagQueue", Tags={"a": "2"}), on_queue("SendMessage", MessageBody="m")], ("sqs", "ListQueues", {})),
        ([("dynamodb", "CreateTable", table("new")), ("dynamodb", "BatchWriteItem", {"RequestItems": {"new": [{"PutRequest": {"Item": ITEM["Item"]}}]}})],
         ("dynamodb", "ListTables", {})),
        ([("s3", "CreateBucket", {"Bucket": "new"}), *(("s3", "PutObject", {"Bucket": "new", "Key": "a", "Body": body}) for body in "12")], ("s3", "ListBuckets", {})),
        ([parameter("1"), parameter("2"), parameter("3")], ("ssm", "DescribeParameters", {})),
        ([("lambda", "CreateFunction", function("new")), ("lambda", "UpdateFunctionConfiguration", {"FunctionName": "new", "Timeout": 9})], ("lambda", "ListFunctions", {})),
        ([("secretsmanager", "CreateSecret", {"Name": "new", "SecretString": "1"}), ("secretsmanager", "PutSecretValue", {"SecretId": "new", "SecretString": "2"})],
         ("secretsmanager", "ListSecrets", {}, "SecretList[?!DeletedDate]")),
    ],
)  # fmt: skip
def test_a_change_s_own_later_writes_do_not_stop_its_undo(writes, look, world, change):
    writes = [(service, action, world.fill(params)) for service, action, params in writes]
    before, changed = world.see(*look), []
    assert change(writes, lambda: changed.append(world.see(*look))).refusals == []
    assert changed != [before]
    assert world.see(*look) == before


def test_reads_that_lag_or_reword_a_write_are_not_taken_for_a_later_change(catalog):
    def showing(document):
        return lambda *_: {"Policy": document}

    old, new = policy("s3:List*"), policy(["s3:Get*"], Principal={"AWS": ["b", "a"]})
    reworded = json.dumps(json.loads(policy("s3:Get*", Principal={"AWS": ["a", "b"]})), indent=2)
    recipe = Recipe(catalog, catalog.operation("s3", "PutBucketPolicy"), {"Bucket": "b", "Policy": new})
    reversal = recipe.after(recipe.before(showing(old)), {}, showing(old))
    assert reversal.steps[0]["params"]["Policy"] == old
    assert later_changes(catalog, [reversal], showing(old)).changed == []
    assert later_changes(catalog, [reversal], showing(reworded)).changed == []
    assert later_changes(catalog, [reversal], showing(policy("s3:Put*"))).changed != []


@pytest.mark.parametrize(
    ("write", "harmless", "conflicting"),
    [
        (("sqs", "SetQueueAttributes", {"QueueUrl": "$queue", "Attributes": {"DelaySeconds": "5"}}),
         ("SendMessage", {"QueueUrl": "$queue", "MessageBody": "m"}),
         ("SetQueueAttributes", {"QueueUrl": "$queue", "Attributes": {"DelaySeconds": "9"}})),
        # This one has no recipe: its read is derived.
        (("iam", "UpdateRole", {"RoleName": "$role", "Description": "mine"}),
         ("TagRole", {"RoleName": "$role", "Tags": tags(a="1")}),
         ("UpdateRole", {"RoleName": "$role", "Description": "theirs"})),
    ],
)  # fmt: skip
def test_a_preview_goes_stale_only_if_what_it_would_overwrite_changes(
    write, harmless, conflicting, world, agent, catalog
):
    service, action, params = write
    recipe, read = Recipe(catalog, catalog.operation(service, action), world.fill(params)), reading(agent)
    previewed = recipe.before(read)
    assert recipe.overwrites(previewed)
    world.call(service, *harmless)
    assert recipe.before(read) == previewed
    world.call(service, *conflicting)
    assert recipe.before(read) != previewed
