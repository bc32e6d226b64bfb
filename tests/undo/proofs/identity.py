from tests.undo.proofs.case import cases, pair
from tests.undo.world import policy, tags, trust

ROLE, USER, KEY, SECRET = {"RoleName": "$role"}, {"UserName": "$user"}, {"KeyId": "$key"}, {"SecretId": "$secret"}
POLICY = {"PolicyArn": "$policy"}
MEMBER = {**USER, "GroupName": "$group"}
PROFILE = {"InstanceProfileName": "$profile"}
ALIAS = {"AliasName": "alias/app"}
VERSION = {**POLICY, "PolicyDocument": policy("s3:*")}


def policies(kind):
    who = {f"{kind}Name": f"${kind.lower()}"}
    attached, inline = {**who, **POLICY}, {**who, "PolicyName": "own"}
    one, other = ((f"Put{kind}Policy", {**inline, "PolicyDocument": policy(action)}) for action in ("s3:*", "sqs:*"))
    return [
        *pair(
            "iam",
            (f"ListAttached{kind}Policies", who),
            (f"Attach{kind}Policy", attached),
            (f"Detach{kind}Policy", attached),
        ),
        *pair("iam", (f"Get{kind}Policy", inline), one, (f"Delete{kind}Policy", inline), other),
    ]


# fmt: off
CASES = [
    *cases("iam", ("ListRoles", {}), ("CreateRole", {"RoleName": "new", "AssumeRolePolicyDocument": trust("ec2")}), ("UpdateAssumeRolePolicy", {**ROLE, "PolicyDocument": trust("ecs")})),
    *cases("iam", ("ListUsers", {}), ("CreateUser", {"UserName": "new"})),
    *cases("iam", ("ListGroups", {}), ("CreateGroup", {"GroupName": "new"})),
    *cases("iam", ("ListPolicies", {"Scope": "Local"}), ("CreatePolicy", {"PolicyName": "new", "PolicyDocument": policy("s3:*")})),
    *cases("iam", ("ListPolicyVersions", POLICY),
        ("CreatePolicyVersion", {**VERSION, "SetAsDefault": True}),
        ("SetDefaultPolicyVersion", {**POLICY, "VersionId": "v2"}, ("CreatePolicyVersion", VERSION))),
    *cases("iam", ("ListInstanceProfiles", {}), ("CreateInstanceProfile", {"InstanceProfileName": "new"})),
    *pair("iam", ("GetInstanceProfile", PROFILE), ("AddRoleToInstanceProfile", {**PROFILE, **ROLE}), ("RemoveRoleFromInstanceProfile", {**PROFILE, **ROLE})),
    *cases("iam", ("ListAccessKeys", USER), ("CreateAccessKey", USER), ("UpdateAccessKey", {**USER, "AccessKeyId": "$access_key", "Status": "Inactive"})),
    *pair("iam", ("ListGroupsForUser", USER), ("AddUserToGroup", MEMBER), ("RemoveUserFromGroup", MEMBER)),
    *policies("Role"), *policies("User"), *policies("Group"),
    *pair("iam", ("ListRoleTags", ROLE), ("TagRole", {**ROLE, "Tags": tags(Team="1")}), ("UntagRole", {**ROLE, "TagKeys": ["Team"]})),
    *pair("iam", ("ListUserTags", USER), ("TagUser", {**USER, "Tags": tags(Team="1")}), ("UntagUser", {**USER, "TagKeys": ["Team"]})),
    *pair("kms", ("DescribeKey", KEY), ("DisableKey", KEY), ("EnableKey", KEY)),
    *cases("kms", ("DescribeKey", KEY, "KeyMetadata.KeyState"), ("ScheduleKeyDeletion", {**KEY, "PendingWindowInDays": 7})),
    *pair("kms", ("GetKeyRotationStatus", KEY), ("EnableKeyRotation", KEY), ("DisableKeyRotation", KEY)),
    *cases("kms", ("GetKeyPolicy", {**KEY, "PolicyName": "default"}), ("PutKeyPolicy", {**KEY, "PolicyName": "default", "Policy": policy("kms:*", Principal="*")})),
    *pair("kms", ("DescribeKey", {"KeyId": "alias/app"}), ("CreateAlias", {**ALIAS, "TargetKeyId": "$key"}), ("DeleteAlias", ALIAS), ("UpdateAlias", {**ALIAS, "TargetKeyId": "$key_b"})),
    *pair("kms", ("ListResourceTags", KEY), ("TagResource", {**KEY, "Tags": [{"TagKey": "a", "TagValue": "1"}]}), ("UntagResource", {**KEY, "TagKeys": ["a"]})),
    *cases("secretsmanager", ("ListSecrets", {}, "SecretList[?!DeletedDate]"), ("CreateSecret", {"Name": "new", "SecretString": "x"})),
    *cases("secretsmanager", ("GetSecretValue", {**SECRET, "VersionStage": "AWSCURRENT"}, "[SecretString, VersionId]"),
        ("PutSecretValue", {**SECRET, "SecretString": "second"}),
        ("UpdateSecretVersionStage", {**SECRET, "VersionStage": "AWSCURRENT", "RemoveFromVersionId": "1" * 32, "MoveToVersionId": "2" * 32},
            ("PutSecretValue", {**SECRET, "SecretString": "one", "ClientRequestToken": "1" * 32}),
            ("PutSecretValue", {**SECRET, "SecretString": "two", "ClientRequestToken": "2" * 32, "VersionStages": ["AWSPENDING"]})),
        ("UpdateSecret", {**SECRET, "SecretString": "second"})),
    *pair("secretsmanager", ("GetSecretValue", SECRET), ("DeleteSecret", SECRET), ("RestoreSecret", SECRET)),
    *pair("secretsmanager", ("DescribeSecret", SECRET, "Tags || `[]`"), ("TagResource", {**SECRET, "Tags": tags(a="1")}), ("UntagResource", {**SECRET, "TagKeys": ["a"]})),
    *cases("ssm", ("GetParametersByPath", {"Path": "/"}, "Parameters[].[Name, Type, Value]"),
        ("PutParameter", {"Name": "new", "Value": "x", "Type": "SecureString"}),
        ("PutParameter", {"Name": "$parameter", "Value": "blue", "Overwrite": True}),
        ("DeleteParameter", {"Name": "$parameter"})),
]
