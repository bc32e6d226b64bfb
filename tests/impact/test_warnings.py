import json
from urllib.parse import quote

import pytest

LATER = "{{pending:1.Thing.Value}}"
ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
BLOCK = dict.fromkeys(["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"], True)
GROUPS = "http://acs.amazonaws.com/groups"


def policy(**statement):
    return json.dumps({"Statement": [{"Effect": "Allow", "Action": "s3:GetObject", **statement}]})


def ssh(cidr, **rule):
    ranges = {"Ipv6Ranges": [{"CidrIpv6": cidr}]} if ":" in cidr else {"IpRanges": [{"CidrIp": cidr}]}
    return {"IpPermissions": [{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, **ranges, **rule}]}


def lifecycle(**rule):
    return {"LifecycleConfiguration": {"Rules": [{"Status": "Enabled", **rule}]}}


# fmt: off
TWINS = [
    ("ec2:AuthorizeSecurityGroupIngress", ssh("0.0.0.0/0"), ssh("10.0.0.0/8"), "Opens TCP port 22 to the whole internet (0.0.0.0/0)."),
    ("ec2:AuthorizeSecurityGroupIngress", ssh("::/0", IpProtocol="-1"), ssh("fc00::/7"), "all traffic to the whole internet (::/0)"),
    ("ec2:AuthorizeSecurityGroupIngress", ssh("128.0.0.0/1", ToPort=80), ssh("203.0.113.0/24"), "ports 22-80 to a large part"),
    ("ec2:AuthorizeSecurityGroupIngress", {"CidrIp": "0.0.0.0/0", "IpProtocol": "17", "FromPort": 0, "ToPort": 65535}, {"CidrIp": "10.0.0.0/16"}, "all UDP ports"),
    ("ec2:AuthorizeSecurityGroupIngress", ssh(LATER), {**ssh("10.0.0.0/8"), "GroupId": LATER}, "Not checked: CidrIp"),
    ("ec2:ModifySecurityGroupRules", {"SecurityGroupRules": [{"SecurityGroupRule": {"CidrIpv4": "0.0.0.0/0", "IpProtocol": "icmp"}}]}, {"SecurityGroupRules": [{"SecurityGroupRule": {"CidrIpv4": "10.0.0.0/8"}}]}, "ICMP"),
    ("ec2:CreateNetworkAclEntry", {"RuleAction": "allow", "CidrBlock": "0.0.0.0/0", "Protocol": "-1"}, {"RuleAction": "deny", "CidrBlock": "0.0.0.0/0"}, "all traffic"),
    ("lightsail:OpenInstancePublicPorts", {"portInfo": {"protocol": "tcp", "fromPort": 22, "toPort": 22}}, {"portInfo": {"cidrs": ["10.0.0.0/8"]}}, "TCP port 22"),
    ("rds:AuthorizeDBSecurityGroupIngress", {"CIDRIP": "0.0.0.0/0"}, {"CIDRIP": "10.0.0.0/8"}, "whole internet"),
    ("s3:PutBucketAcl", {"ACL": "public-read"}, {"ACL": "private"}, "public ACL"),
    ("s3:PutObject", {"GrantRead": f"uri={GROUPS}/global/AllUsers"}, {"GrantRead": f"uri={GROUPS}/s3/LogDelivery", "Body": policy(Action="*").encode()}, "public ACL"),
    ("s3:PutPublicAccessBlock", {"PublicAccessBlockConfiguration": {"BlockPublicAcls": True}}, {"PublicAccessBlockConfiguration": BLOCK}, "block on public access"),
    ("ec2:ModifySnapshotAttribute", {"CreateVolumePermission": {"Add": [{"Group": "all"}]}}, {"OperationType": "remove", "GroupNames": ["all"]}, "snapshot public"),
    ("ec2:ModifyImageAttribute", {"OperationType": "add", "UserGroups": ["all"]}, {"LaunchPermission": {"Remove": [{"Group": "all"}]}}, "image public"),
    ("rds:ModifyDBSnapshotAttribute", {"ValuesToAdd": ["all"]}, {"ValuesToRemove": ["all"]}, "snapshot public"),
    ("rds:ModifyDBInstance", {"PubliclyAccessible": True}, {"PubliclyAccessible": False}, "public address"),
    ("lambda:CreateFunctionUrlConfig", {"AuthType": "NONE"}, {"AuthType": "AWS_IAM"}, "public URL"),
    ("lambda:AddPermission", {"Principal": "*"}, {"Principal": "*", "SourceArn": LATER}, "anyone"),
    ("eks:CreateCluster", {"resourcesVpcConfig": {}}, {"resourcesVpcConfig": {"publicAccessCidrs": ["203.0.113.0/24"]}}, "API endpoint"),
    ("s3:PutBucketPolicy", {"Policy": policy(Principal="*", Resource=LATER)}, {"Policy": policy(Principal="*", Effect="Deny", Action="s3:*")}, "anyone"),
    ("sqs:SetQueueAttributes", {"Attributes": {"Policy": policy(Principal={"AWS": ["*"]})}}, {"Attributes": {"Policy": policy(Principal={"AWS": LATER})}}, "anyone"),
    ("sns:SetTopicAttributes", {"AttributeValue": policy(NotPrincipal={"AWS": "1"})}, {"AttributeValue": "{not json"}, "NotPrincipal"),
    ("iam:CreatePolicy", {"PolicyDocument": policy(Action="*", Resource="*")}, {"PolicyDocument": policy(Action="s3:Get*", Resource="*")}, 'every action ("*") on every resource'),
    ("iam:PutRolePolicy", {"PolicyDocument": quote(policy(Action=["IAM:*"]))}, {"PolicyDocument": policy(), "PolicyName": LATER}, "every iam action"),
    ("iam:PutRolePolicy", {"PolicyDocument": policy(NotAction="iam:*")}, {"PolicyDocument": policy(NotAction="iam:*", Effect="Deny")}, "NotAction"),
    ("iam:PutRolePolicy", {"PolicyDocument": LATER}, {"PolicyDocument": policy(Resource=LATER)}, "Not checked"),
    ("iam:AttachRolePolicy", {"PolicyArn": ADMIN}, {"PolicyArn": "arn:aws:iam::111122223333:policy/AdministratorAccess"}, "AdministratorAccess"),
    ("cloudformation:UpdateStack", {"TemplateBody": json.dumps({"Resources": {"R": {"ManagedPolicyArns": [ADMIN]}}})}, {"StackPolicyBody": policy(Principal="*", Action="Update:*", Resource="*")}, "AdministratorAccess"),
    ("rds:DeleteDBInstance", {"SkipFinalSnapshot": True}, {"FinalDBSnapshotIdentifier": "last"}, "without a final snapshot"),
    ("elasticache:DeleteReplicationGroup", {}, {"FinalSnapshotIdentifier": f"last-{LATER}"}, "without a final snapshot"),
    ("rds:ModifyDBInstance", {"BackupRetentionPeriod": 0}, {"BackupRetentionPeriod": 35}, "for 0 days"),
    ("sqs:SetQueueAttributes", {"Attributes": {"MessageRetentionPeriod": "60"}}, {"Attributes": {"DelaySeconds": "60"}}, "60 seconds"),
    ("s3:PutBucketLifecycleConfiguration", lifecycle(Expiration={"Days": 1}), lifecycle(Expiration={"ExpiredObjectDeleteMarker": True}), "expiry rule"),
    ("dynamodb:BatchWriteItem", {"RequestItems": {"t": [{"DeleteRequest": {"Key": {}}}]}}, {"RequestItems": {"t": [{"PutRequest": {"Item": {}}}]}}, "Deletes items"),
    ("ecr:DeleteRepository", {"force": True}, {}, "data that it holds"),
]
CONDITIONS = [
    ({"StringEquals": {"aws:PrincipalOrgID": "o-abc"}}, False),
    ({"ArnLike": {"AWS:SourceArn": "arn:aws:sns:*:111122223333:*"}}, False),
    ({"ArnEquals": {"aws:SourceArn": LATER}}, False),
    ({"IpAddress": {"aws:SourceIp": "203.0.113.0/24"}}, False),
    ({"IpAddress": {"aws:SourceIp": ["203.0.113.0/24", "0.0.0.0/0"]}}, True),
    ({"Bool": {"aws:SecureTransport": "true"}}, True),
    ({"StringLike": {"aws:Referer": "https://example.com/*"}}, True),
    ({"StringNotEquals": {"aws:PrincipalOrgID": "o-abc"}}, True),
    ({"StringEqualsIfExists": {"aws:SourceAccount": "111122223333"}}, True),
    ({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/admin"}}, True),
]
# fmt: on


@pytest.mark.parametrize(("call", "risky", "safe", "says"), TWINS)
def test_a_risky_write_is_warned_of_and_its_safe_twin_is_not(impact, call, risky, safe, says):
    (warning,) = impact(call, risky).warnings
    assert says in warning
    assert impact(call, safe).warnings == ()


@pytest.mark.parametrize(("condition", "public"), CONDITIONS)
def test_only_a_condition_on_who_calls_makes_any_principal_safe(impact, condition, public):
    assert bool(impact("s3:PutBucketPolicy", {"Policy": policy(Principal="*", Condition=condition)}).warnings) is public


@pytest.mark.parametrize(
    ("call", "says"),
    [
        ("s3:DeleteBucket", "bucket"),
        ("s3:DeletePublicAccessBlock", "public access"),
        ("dynamodb:DeleteTable", "table"),
        ("ec2:DeleteVolume", "volume"),
        ("ec2:DeleteSnapshot", "snapshot"),
        ("ec2:TerminateInstances", "local disks"),
        ("sqs:PurgeQueue", "every message"),
        ("kms:ScheduleKeyDeletion", "in 30 days"),
    ],
)
def test_some_writes_are_risky_whatever_their_parameters(impact, call, says):
    (warning,) = impact(call).warnings
    assert says in warning


def test_taking_access_away_is_no_risk(impact):
    assert impact("iam:DetachRolePolicy", {"PolicyArn": ADMIN}).warnings == ()
    assert impact("ec2:RevokeSecurityGroupIngress", ssh("0.0.0.0/0")).warnings == ()


def test_a_warning_does_not_repeat_a_callers_own_words(impact):
    assert impact("iam:CreatePolicy", {"PolicyDocument": policy(Action="approve-me:*")}).warnings == (
        "The policy allows every action of a service.",
    )


def test_a_flood_of_warnings_is_cut_and_counted(impact):
    rules = [ssh("0.0.0.0/0", ToPort=port)["IpPermissions"][0] for port in range(100, 200)]
    *shown, rest = impact("ec2:AuthorizeSecurityGroupIngress", {"IpPermissions": rules}).warnings
    assert (len(shown), rest) == (11, "89 more warnings: read the parameters.")
