import json

from tests.undo.proofs.case import cases, pair
from tests.undo.world import policy, table, tags

B = {"Bucket": "$bucket"}
OBJECT = {**B, "Key": "a/b.txt"}
VERSIONED = ("PutBucketVersioning", {**B, "VersioningConfiguration": {"Status": "Enabled"}})
ORDERS = {"ResourceArn": "$table"}
DB = {"ResourceName": "$database"}
REPOSITORY = {"repositoryName": "$repository"}
STREAM = {"StreamName": "$stream"}
EXPIRY = {
    "rulePriority": 1,
    "selection": {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": 5},
    "action": {"type": "expire"},
}


def setting(name, field, one, other, delete=None):
    put = f"Put{name}"
    return pair(
        "s3", (f"Get{name}", B), (put, {**B, field: one}), (delete or f"Delete{name}", B), (put, {**B, field: other})
    )


def encryption(algorithm):
    return {"Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": algorithm}}]}


def expiry(days):
    return {"Rules": [{"ID": "old", "Status": "Enabled", "Filter": {"Prefix": "tmp/"}, "Expiration": {"Days": days}}]}


def cors(method):
    return {"CORSRules": [{"AllowedMethods": [method], "AllowedOrigins": ["https://example.com"]}]}


# fmt: off
CASES = [
    *cases("s3", ("ListBuckets", {}), ("CreateBucket", {"Bucket": "new"})),
    *cases("s3", ("ListObjectsV2", B), ("PutObject", {**OBJECT, "Body": "new"})),
    *cases("s3", ("GetObject", OBJECT, "[Body, VersionId]"),
        ("PutObject", {**OBJECT, "Body": "new"}),
        ("CopyObject", {**OBJECT, "CopySource": "files/other"}, ("PutObject", {**B, "Key": "other", "Body": "other"})),
        ("DeleteObject", OBJECT),
        given=[VERSIONED, ("PutObject", {**OBJECT, "Body": "old"})]),
    *cases("s3", ("GetBucketVersioning", B), ("PutBucketVersioning", {**B, "VersioningConfiguration": {"Status": "Suspended"}}, VERSIONED)),
    *setting("BucketPolicy", "Policy", policy("s3:*", Principal="*"), policy(["s3:List*", "s3:Get*"], Principal="*")),
    *setting("BucketTagging", "Tagging", {"TagSet": tags(a="1", b="2")}, {"TagSet": tags(c="3")}),
    *setting("BucketEncryption", "ServerSideEncryptionConfiguration", encryption("AES256"), encryption("aws:kms")),
    *setting("PublicAccessBlock", "PublicAccessBlockConfiguration", {"BlockPublicAcls": True}, {"BlockPublicPolicy": True}),
    *setting("BucketCors", "CORSConfiguration", cors("GET"), cors("PUT")),
    *setting("BucketLifecycleConfiguration", "LifecycleConfiguration", expiry(9), expiry(1), "DeleteBucketLifecycle"),
    *setting("BucketWebsite", "WebsiteConfiguration", {"IndexDocument": {"Suffix": "a.html"}}, {"IndexDocument": {"Suffix": "b.html"}}),
    *cases("dynamodb", ("ListTables", {}), ("CreateTable", table("new"))),
    *cases("dynamodb", ("DescribeTable", {"TableName": "orders"}, "Table.[DeletionProtectionEnabled, ProvisionedThroughput.ReadCapacityUnits]"),
        ("UpdateTable", {"TableName": "orders", "DeletionProtectionEnabled": True, "ProvisionedThroughput": {"ReadCapacityUnits": 5, "WriteCapacityUnits": 5}}),
        given=[("CreateTable", table("orders"))]),
    *pair("dynamodb", ("ListTagsOfResource", ORDERS), ("TagResource", {**ORDERS, "Tags": tags(a="1")}), ("UntagResource", {**ORDERS, "TagKeys": ["a"]})),
    *cases("rds", ("DescribeDBSnapshots", {"SnapshotType": "manual"}), ("CreateDBSnapshot", {"DBInstanceIdentifier": "db", "DBSnapshotIdentifier": "new"}, ("ListTagsForResource", DB))),
    *cases("rds", ("DescribeDBSubnetGroups", {}), ("CreateDBSubnetGroup", {"DBSubnetGroupName": "new", "DBSubnetGroupDescription": "new", "SubnetIds": ["$subnet", "$subnet_b"]})),
    *pair("rds", ("ListTagsForResource", DB), ("AddTagsToResource", {**DB, "Tags": tags(a="1")}), ("RemoveTagsFromResource", {**DB, "TagKeys": ["a"]})),
    *cases("ecr", ("DescribeRepositories", {}), ("CreateRepository", {"repositoryName": "new"})),
    *pair("ecr", ("GetRepositoryPolicy", REPOSITORY), ("SetRepositoryPolicy", {**REPOSITORY, "policyText": policy("ecr:*", Principal="*")}), ("DeleteRepositoryPolicy", REPOSITORY)),
    *pair("ecr", ("GetLifecyclePolicy", REPOSITORY, "lifecyclePolicyText"), ("PutLifecyclePolicy", {**REPOSITORY, "lifecyclePolicyText": json.dumps({"rules": [EXPIRY]})}), ("DeleteLifecyclePolicy", REPOSITORY)),
    *pair("kinesis", ("DescribeStreamSummary", STREAM), ("IncreaseStreamRetentionPeriod", {**STREAM, "RetentionPeriodHours": 48}), ("DecreaseStreamRetentionPeriod", {**STREAM, "RetentionPeriodHours": 30})),
]
