import re
from collections import defaultdict
from fnmatch import fnmatchcase

import pytest

from cloud_pilot.catalog.model import Access, Member, Shape
from cloud_pilot.catalog.readers.aws.access import classify, iam_level
from cloud_pilot.catalog.readers.aws.listings import load
from cloud_pilot.catalog.verbs import Name, vocabulary

WELL_KNOWN = {
    Access.READ: """
        ec2:DescribeInstances ec2:DescribeVpnConnections ec2:DescribeInstanceAttribute ec2:GetConsoleOutput
        s3:GetObject s3:HeadObject s3:ListObjectsV2 s3:GetBucketPolicy s3:SelectObjectContent dynamodb:Query
        dynamodb:Scan dynamodb:BatchGetItem dynamodb:TransactGetItems logs:StartQuery logs:GetQueryResults
        logs:FilterLogEvents cloudtrail:LookupEvents ce:GetCostAndUsage iam:GenerateCredentialReport
        iam:GetCredentialReport iam:ListAccessKeys iam:SimulatePrincipalPolicy iam:GetAccountPasswordPolicy
        iam:GetLoginProfile sts:GetCallerIdentity apigateway:GetRestApis apigateway:GetApiKeys lambda:GetFunction
        ssm:GetParameter secretsmanager:ListSecrets secretsmanager:DescribeSecret cognito-idp:DescribeUserPoolClient
        cognito-idp:AdminGetUser cloudwatch:GetMetricData cloudformation:ValidateTemplate cloudcontrol:GetResource
        resourcegroupstaggingapi:GetResources rds:DownloadDBLogFilePortion config:SelectResourceConfig
        athena:GetQueryResults kms:GetPublicKey organizations:ListAccounts budgets:DescribeBudgets
    """,
    Access.SECRET: """
        secretsmanager:GetSecretValue secretsmanager:BatchGetSecretValue sts:AssumeRole sts:AssumeRoot
        sts:GetSessionToken sts:GetFederationToken ecr:GetAuthorizationToken codeartifact:GetAuthorizationToken
        kms:Decrypt kms:GenerateDataKey kms:Sign ec2:GetPasswordData redshift:GetClusterCredentials
        sso:GetRoleCredentials s3:CreateSession s3control:GetDataAccess cognito-identity:GetCredentialsForIdentity
        cognito-idp:InitiateAuth sagemaker:CreatePresignedDomainUrl acm:ExportCertificate
        lightsail:DownloadDefaultKeyPair lightsail:GetInstanceAccessDetails
    """,
    Access.WRITE: """
        ec2:CreateVpc ec2:CreateSubnet ec2:CreateTags ec2:RunInstances ec2:StartInstances ec2:CreateSnapshot
        ec2:CreateSecurityGroup ec2:CreateKeyPair s3:CreateBucket s3:PutObject s3:PutBucketTagging
        dynamodb:CreateTable dynamodb:PutItem dynamodb:ExecuteStatement sqs:CreateQueue sqs:SendMessage
        sqs:ReceiveMessage sqs:ChangeMessageVisibility sns:CreateTopic sns:Publish secretsmanager:CreateSecret
        ssm:PutParameter lambda:UpdateFunctionConfiguration autoscaling:SetDesiredCapacity autoscaling:PutScalingPolicy
        iam:TagRole kms:CreateKey rds:CreateDBInstance elasticache:CreateReplicationGroup cloudtrail:StartLogging
        swf:PollForActivityTask stepfunctions:GetActivityTask athena:StartQueryExecution logs:CreateLogGroup
        route53:ChangeResourceRecordSets
    """,
    Access.DESTRUCTIVE: """
        ec2:TerminateInstances ec2:StopInstances ec2:RebootInstances ec2:DetachVolume ec2:ReplaceRoute
        ec2:AuthorizeSecurityGroupIngress ec2:ModifySnapshotAttribute ec2:ModifyImageAttribute
        ec2:PurchaseReservedInstancesOffering ec2:CreateNetworkAclEntry ec2:AssociateIamInstanceProfile
        ec2-instance-connect:SendSSHPublicKey sqs:PurgeQueue sqs:AddPermission sns:Subscribe kms:ScheduleKeyDeletion
        kms:CreateGrant kms:PutKeyPolicy kms:DisableKey iam:CreateAccessKey iam:AttachRolePolicy iam:CreateRole
        iam:AddUserToGroup iam:UpdateAssumeRolePolicy s3:PutBucketPolicy s3:PutBucketAcl s3:PutPublicAccessBlock
        s3:PutBucketLifecycleConfiguration s3:PutBucketReplication s3:PutBucketLogging lambda:Invoke
        lambda:CreateFunction lambda:UpdateFunctionCode ssm:SendCommand ssm:StartSession ssm:CreateAssociation
        ecs:RunTask ecs:ExecuteCommand codebuild:StartBuild cloudformation:CreateStack cloudcontrol:UpdateResource
        stepfunctions:StartExecution glue:StartJobRun batch:SubmitJob ram:CreateResourceShare logs:PutRetentionPolicy
        logs:PutSubscriptionFilter dynamodb:UpdateTimeToLive dynamodb:ExportTableToPointInTime cloudtrail:StopLogging
        cloudtrail:UpdateTrail cloudtrail:PutEventSelectors guardduty:UpdateDetector rds:ModifyDBSnapshotAttribute
        neptune:ModifyDBClusterSnapshotAttribute savingsplans:CreateSavingsPlan eks:CreateAccessEntry
        organizations:LeaveOrganization cognito-idp:AdminSetUserPassword scheduler:CreateSchedule events:PutTargets
    """,
}


def verb_is(verbs, name):
    return re.match(rf"(Batch|Admin|Bulk)?({verbs})(?![a-z])", name)


@pytest.mark.parametrize("access", Access)
def test_well_known_operations_have_the_expected_class(operations, access):
    assert {call: operations[call].access for call in WELL_KNOWN[access].split()} == dict.fromkeys(
        WELL_KNOWN[access].split(), access
    )


def test_whatever_removes_something_is_destructive(operations):
    verbs = "Delete|Terminate|Purge|Revoke|Remove|Detach|Deregister|Disable|Disassociate|Replace|Reset|Reboot|Stop"
    mild = {call for call, op in operations.items() if verb_is(verbs, op.name) and op.access is not Access.DESTRUCTIVE}
    assert mild == {"logs:StopQuery"}


def test_no_read_has_a_changing_verb_or_method(operations):
    verbs = "Create|Put|Update|Modify|Set|Add|Send|Invoke|Run|Attach|Enable|Import|Receive|Poll|Assume|Cancel"
    reads = [op for op in operations.values() if op.access is Access.READ]
    assert [op.name for op in reads if verb_is(verbs, op.name) or op.method not in ("GET", "HEAD", "POST")] == []


def test_a_read_that_iam_calls_a_change_is_listed_by_name(catalog, operations, covered_by):
    listed = {(s, name) for key, row in load("access.toml")["read"].items() for s in covered_by(key) for name in row}
    unexplained = [
        call
        for call, op in operations.items()
        if op.access is Access.READ and (op.service, op.name) not in listed
        for prefix in catalog.service(op.service).aliases or [op.service]
        if "Write" in iam_level(op.service, op.name, {"metadata": {"endpointPrefix": prefix}})
    ]
    assert unexplained == []


def test_read_only_mode_keeps_every_listing_and_description(operations):
    kept_out = {c for c, op in operations.items() if verb_is("List|Describe", op.name) and op.access is not Access.READ}
    assert kept_out == {"storagegateway:DescribeChapCredentials"}


@pytest.mark.parametrize(
    "family", ["rds docdb neptune", "es opensearch", "waf waf-regional", "wisdom qconnect", "sesv2 pinpoint-email"]
)
def test_services_that_share_an_api_agree(operations, family):
    classes = defaultdict(set)
    for operation in operations.values():
        if operation.service in family.split():
            classes[operation.name].add(operation.access)
    assert [name for name, found in classes.items() if len(found) > 1] == []


def test_every_listed_operation_exists_and_has_the_listed_class(catalog, covered_by):
    wrong = []
    for access, rows in load("access.toml").items():
        for key, patterns in rows.items():
            entries = [entry for service in covered_by(key) for entry in catalog.entries(service)]
            for pattern in patterns:
                if not any(fnmatchcase(entry.name, pattern) and entry.access == access for entry in entries):
                    wrong.append(f"{key}:{pattern}")
    assert wrong == []


def classify_new(name, method="POST", returns=("Widget",), **traits):
    """The class of an operation that no data file and no IAM action knows."""
    raw = {"http": {"method": method}, "output": {"shape": "Out"}, **traits}
    model = {"metadata": {"endpointPrefix": "widgets"}, "operations": {name: raw}}
    output = Shape("object", {field: Member("Text", secret=field == "SessionToken") for field in returns})
    return classify("widgets", name, model, {"Out": output, "Text": Shape("string")})


def test_a_new_operation_is_a_read_only_if_every_signal_allows_it():
    assert classify_new("GetWidget") is Access.READ
    assert classify_new("GetWidget", method="PUT") is Access.WRITE
    assert classify_new("GetWidget", returns=()) is Access.WRITE
    assert classify_new("GetWidget", returns=("SessionToken",)) is Access.SECRET
    assert classify_new("GetWidgetToken") is Access.SECRET
    assert classify_new("CheckWidget") is Access.WRITE
    assert classify_new("CheckWidget", readonly=True) is Access.READ
    assert classify_new("FrobnicateWidget", method="GET", readonly=True) is Access.DESTRUCTIVE
    assert classify_new("GetawayWidget") is Access.DESTRUCTIVE


@pytest.mark.parametrize(
    ("name", "access"),
    [
        ("createWidget", Access.WRITE),
        ("setIamPolicy", Access.DESTRUCTIVE),
        ("put_scaling_policy", Access.WRITE),
        ("PutScalingPolicyPermissions", Access.DESTRUCTIVE),
        ("CreateLoggingConfiguration", Access.WRITE),
        ("UpdateLoggingConfiguration", Access.DESTRUCTIVE),
        ("UpdateWebACLs", Access.DESTRUCTIVE),
        ("Batch", Access.DESTRUCTIVE),
        ("", Access.DESTRUCTIVE),
    ],
)
def test_a_change_is_judged_by_its_words_in_any_style(name, access):
    assert Name.parse(name).as_change is access


def test_a_verb_has_one_class():
    kinds = [vocabulary()[kind] for kind in ("read", "read_if_confirmed", "write")]
    assert len(frozenset.union(*kinds)) == sum(map(len, kinds))
