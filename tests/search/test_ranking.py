from operator import mul

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloud_pilot.catalog.search.meaning import Vectors, pack_vectors, vector_of
from cloud_pilot.catalog.search.ranking import rank


def found(catalog, query, limit=5, service=None):
    return [f"{entry.service}:{entry.name}" for _, entry in rank(catalog, query, service=service, limit=limit)]


@pytest.mark.parametrize(
    ("query", "operation"),
    [
        ("ec2:CreateVpc", "ec2:CreateVpc"),
        ("CreateVpc", "ec2:CreateVpc"),
        ("describenatgateways", "ec2:DescribeNatGateways"),
        ("docdb.describe_db_clusters", "docdb:DescribeDBClusters"),
        ("states:StartExecution", "stepfunctions:StartExecution"),
        ("aws s3api list-buckets", "s3:ListBuckets"),
        ("aws ecs list-clusters --region eu-west-1", "ecs:ListClusters"),
        ("aws s3 ls s3://reports/2024/", "s3:ListObjectsV2"),
        ("s3:ListAllMyBuckets", "s3:ListBuckets"),
        ("aws_security_group", "ec2:CreateSecurityGroup"),
        ("aws cloudtrail list-trails", "cloudtrail:ListTrails"),
        ("aws sns subscribe --topic-arn x", "sns:Subscribe"),
        ("aws deploy stop-deployment", "codedeploy:StopDeployment"),
        ("aws_lb", "elbv2:CreateLoadBalancer"),
        ("aws_lb_target_group", "elbv2:CreateTargetGroup"),
        ("AWS::SNS::Topic", "sns:CreateTopic"),
    ],
)
def test_an_exact_form_comes_first(catalog, query, operation):
    assert found(catalog, query)[0] == operation


def test_operations_across_the_catalog_are_first_under_their_own_names(catalog):
    names = [f"{service}:{name}" for service, name in catalog.rows("SELECT service, name FROM operations")[::61]]
    assert [name for name in names if found(catalog, name, 1) != [name]] == []


@pytest.mark.parametrize(
    ("query", "operation"),
    [
        pytest.param("who deleted my bucket", "cloudtrail:LookupEvents", id="task phrase"),
        pytest.param("make a disk bigger", "ec2:ModifyVolume", id="synonyms"),
        pytest.param("bounce the vm", "ec2:RebootInstances", id="verb group"),
        pytest.param("NLB listeners", "elbv2:DescribeListeners", id="nickname"),
        pytest.param("route 53 traffic policies", "route53:ListTrafficPolicies", id="nickname of two words"),
        pytest.param("delete from parameter store", "ssm:DeleteParameter", id="part of a service"),
        pytest.param("delete loadbalancer", "elbv2:DeleteLoadBalancer", id="words run together"),
        pytest.param("ec2 launch template delete", "ec2:DeleteLaunchTemplate", id="a verb used as a noun"),
        pytest.param("lsit lamda aliasses", "lambda:ListAliases", id="typos"),
        pytest.param("DescribeSubnest", "ec2:DescribeSubnets", id="typo in a name"),
        pytest.param("stop a gamelift game session placement", "gamelift:StopGameSessionPlacement", id="long tail"),
        pytest.param("list buckets named zorblax or quux", "s3:ListBuckets", id="the user's own names"),
    ],
)
def test_a_request_in_plain_words_finds_its_operation(catalog, query, operation):
    assert found(catalog, query)[0] == operation


@pytest.mark.parametrize(
    ("query", "better", "worse"),
    [
        ("list users", "iam:ListUsers", "cognito-idp:ListUsers"),
        ("create web acl", "wafv2:CreateWebACL", "waf:CreateWebACL"),
        ("GetObject", "s3:GetObject", "mediastore-data:GetObject"),
        ("s3 bucket lifecycle", "s3:GetBucketLifecycleConfiguration", "s3:GetBucketLifecycle"),
    ],
)
def test_popular_and_current_operations_beat_their_namesakes(catalog, query, better, worse):
    hits = found(catalog, query, 50)
    assert hits.index(better) < hits.index(worse)


def test_talk_names_and_arguments_around_a_request_leave_its_answer(catalog):
    cases = {
        "hey, is there a way to reboot i-0abc1234def567890 please?": "ec2:RebootInstances",
        "the box is hung again, restart the instance for me": "ec2:RebootInstances",
        "turn the ec2 instance off": "ec2:StopInstances",
        "delete the queue prod-snapshot-events": "sqs:DeleteQueue",
        "delete vol-0a1b2c3d": "ec2:DeleteVolume",
        "delete arn:aws:sns:us-east-1:123456789012:billing-alarms topic": "sns:DeleteTopic",
        "$ aws --profile prod s3 mb s3://reports": "s3:CreateBucket",
        "aws iam list-roles --query 'Roles[].Arn' | grep delete-user": "iam:ListRoles",
        "terraform resource aws_lb": "elbv2:CreateLoadBalancer",
    }
    assert {query: found(catalog, query)[0] for query in cases} == cases


def test_a_question_a_refusal_or_an_error_about_harm_is_not_a_request_for_it(catalog):
    queries = [
        "why did TerminateInstances run",
        "my bucket is gone, who deleted it",
        "I can't delete the subnet",
        "keep people from terminating the instance",
        "resize it without a reboot",
        "An error occurred (BucketNotEmpty) when calling the DeleteBucket operation",
        "s3 delete markers",
    ]
    assert [q for q in queries if rank(catalog, q, service=None, limit=1)[0][1].access == "destructive"] == []


def test_words_that_no_operation_has_count_by_their_meaning(catalog):
    assert "rekognition:DetectFaces" in found(catalog, "detect whether people in a selfie are smiling")


def test_the_nearest_vectors_are_those_of_a_plain_dot_product():
    texts = ["delete the bucket", "restart a server", "monthly invoice", "translate french", "reboot the machine"]
    vectors = [vector_of(text.split()) for text in texts]
    products = [sum(map(mul, vector_of(["reboot", "server"]), vector)) for vector in vectors]
    stored = Vectors(range(len(texts)), pack_vectors(vectors))
    cosines = {at: product / 127**2 for at, product in enumerate(products)}
    assert stored.nearest(["reboot", "server"]) == pytest.approx(cosines)
    assert stored.nearest(["zzqxv"]) == {}


def test_a_list_of_things_returns_some_of_each(catalog):
    hits = found(catalog, "VPC subnets ALB RDS")
    assert {"ec2:DescribeVpcs", "ec2:DescribeSubnets"} <= set(hits)
    assert {"elbv2", "rds"} <= {hit.partition(":")[0] for hit in hits}


def test_each_clause_of_a_list_is_answered(catalog):
    cases = {
        "list the vpcs, nat gateways and lambda functions in my account": "DescribeVpcs DescribeNatGateways ListFunctions",
        "stop the instance and delete its volume": "StopInstances DeleteVolume",
        "sqs queues, sns topics": "ListQueues ListTopics",
    }
    for query, names in cases.items():
        assert set(names.split()) <= {hit.partition(":")[2] for hit in found(catalog, query)}, query


def test_a_verb_applies_to_each_thing_in_a_list(catalog):
    hits = found(catalog, "create vpc, subnet and security group", 3)
    assert set(hits) == {"ec2:CreateVpc", "ec2:CreateSubnet", "ec2:CreateSecurityGroup"}


@pytest.mark.parametrize(
    "query",
    ["", "  ", "the of and", "asdf qwerty zxcv", "what is the weather in paris", "列出存储桶", "🙂", '"*" OR ('],
)
def test_a_query_with_no_answer_returns_nothing(catalog, query):
    assert found(catalog, query) == []


def test_a_service_confines_the_search(catalog):
    assert found(catalog, "list users", service="workmail")[0] == "workmail:ListUsers"
    assert found(catalog, "CreateVpc", service="sqs") == []
    assert found(catalog, "delete", service="sqs")[0].startswith("sqs:Delete")


def test_a_large_limit_is_filled(catalog):
    assert len(found(catalog, "list tags", 100)) == 100


_WORDS = st.sampled_from(["list", "delete", "s3", "vpc", "and", "who", "CreateVpc", "aws_", "ALB", "turn", "off", "v2"])


@given(
    query=st.text(max_size=1000) | st.lists(_WORDS | st.text(max_size=4), max_size=12).map(" ".join),
    service=st.sampled_from([None, "ec2", "sqs"]),
    limit=st.integers(1, 50),
)
@example(query="Aa" * 500, service=None, limit=5)
@example(query="a." * 500, service=None, limit=5)
@example(query="s3 \ud800\x00", service=None, limit=5)
def test_any_text_gives_distinct_hits_in_order(catalog, query, service, limit):
    hits = rank(catalog, query, service=service, limit=limit)
    scores = [score for score, _ in hits]
    assert scores == sorted(scores, reverse=True)
    assert len({entry.id for _, entry in hits}) == len(hits) <= limit
    assert all(service in (None, entry.service) for _, entry in hits)


def test_a_near_tie_goes_to_the_operation_that_does_no_harm(catalog):
    first, *rest = (hit for _, hit in rank(catalog, "add a GSI on email to the users table", service=None, limit=3))
    assert (first.name, "destructive" in [hit.access for hit in rest]) == ("UpdateTable", True)
