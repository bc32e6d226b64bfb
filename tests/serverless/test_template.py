"""What the template's policies allow, asked of an IAM evaluator. No function runs."""

import json
import re
import tomllib

import pytest
from botocore.exceptions import ClientError

from cloud_pilot.config.user_pool import GROUPS
from tests.harness.processes import ROOT
from tests.harness.stack.deployment import Deployment
from tests.harness.stack.formation import ACCOUNT, IMAGE, REGION

pytestmark = pytest.mark.slow

EDGES = {"edge", "edge-cloud-run", "edge-azure"}
GATES = {"execute", "runner"}
KEEPERS = EDGES | GATES | {"intake", "seal", "sweep", "drift", "approver"}
TENANT, IDENTITY = "11111111-2222-3333-4444-555555555555", "66666666-7777-8888-9999-000000000000"
PARTNER, EXTRA = "arn:aws:iam::444455556666:role/tickets", "arn:aws:iam::111122223333:role/own-choice"
OTHER_EDGES = ["https://pilot.example.com", "https://pilot.example.run.app"]
NEW = {"s3:if-none-match": "*"}


@pytest.fixture(scope="module")
def everything(cloud):
    options = {"AllowWrites": "true", "ExtraRoleArns": EXTRA, "SenderArns": PARTNER, "AlarmEmail": "ops@example.com"}
    options |= {"GoogleServiceAccountId": "1234", "AzureTenantId": TENANT, "AzurePrincipalId": IDENTITY}
    options |= {"TofuImage": IMAGE, "TofuStateBucket": "acme-state", "TofuStateTable": "acme-locks"}
    options["OtherEdgeUrls"] = ",".join(OTHER_EDGES)
    with Deployment(cloud, Stage="all", AzureAudience="api://pilot", **options) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def roles(cloud, everything):
    """Every role of the stack, and one with each policy that it offers, by the ends of their names."""
    for name in ("approver", "sender"):
        cloud.role(f"cloud-pilot-all-{name}", everything.outputs[f"{name.title()}PolicyArn"])
    found = {role.name.partition("cloud-pilot-all-")[2]: arn for arn, role in cloud.iam.roles.items()}
    return {name: arn for name, arn in found.items() if name}


def agent_role(kind, account=ACCOUNT, stage="all"):
    return f"arn:aws:iam::{account}:role/cloud-pilot/{stage}/cloud-pilot-{stage}-{kind}"


@pytest.mark.parametrize(
    ("action", "resource", "path", "expected"),
    [
        ("secretsmanager:GetSecretValue", "ApiKeySecret", "", EDGES),
        ("secretsmanager:GetSecretValue", "UserPoolSecret", "", EDGES),
        ("cognito-idp:AdminAddUserToGroup", "UserPool", "", set()),
        ("cognito-idp:DescribeUserPoolClient", "UserPool", "", set()),
        ("secretsmanager:GetSecretValue", "StoreKeySecret", "", KEEPERS),
        ("secretsmanager:PutSecretValue", "ConfigSecret", "", set()),
        ("ssm:GetParameter", "Wiring", "", KEEPERS | {"dispatch", "sender", "catalog"}),
        ("ssm:PutParameter", "Wiring", "", set()),
        ("dynamodb:PutItem", "Table", "", KEEPERS),
        ("dynamodb:Query", "Table", "", KEEPERS),
        ("dynamodb:Scan", "Table", "", set()),
        ("s3:GetObject", "Bucket", "/results/1", EDGES | GATES),
        ("s3:PutObject", "Bucket", "/results/1", EDGES | GATES | {"sweep"}),
        ("s3:DeleteObject", "Bucket", "/results/1", EDGES | GATES | {"sweep"}),
        ("s3:GetObject", "Bucket", "/tofu/workspaces/a/1", EDGES | GATES),
        ("s3:PutObject", "Bucket", "/tofu/workspaces/a/1", GATES),
        ("s3:PutObject", "Bucket", "/tofu/modules/1", {"runner"}),
        ("s3:PutObject", "Bucket", "/tofu/kept/a/1.tfstate", {"runner"}),
        ("s3:GetObject", "Bucket", "/tofu/state/a/terraform.tfstate", GATES),
        ("s3:PutObject", "Bucket", "/tofu/state/a/terraform.tfstate", {"runner"}),
        ("s3:DeleteObject", "Bucket", "/tofu/state/a/terraform.tfstate", set()),
        ("s3:DeleteObjectVersion", "Bucket", "/tofu/state/a/terraform.tfstate", set()),
        ("s3:GetObject", "Bucket", "/records/1", KEEPERS),
        ("s3:GetObject", "Bucket", "/audit/seals/1", EDGES | {"seal", "approver"}),
        ("s3:GetObject", "Bucket", "/audit/records/1", EDGES | {"approver"}),
        ("s3:PutObject", "Bucket", "/audit/seals/1", {"seal"}),
        ("s3:PutObject", "Bucket", "/catalog/latest.json", {"refresh", "catalog"}),
        ("s3:PutObject", "Bucket", "/catalog/azure/1", {"refresh", "catalog"}),
        ("s3:PutObject", "Bucket", "/catalog/aws/1", {"refresh"}),
        ("s3:DeleteObject", "Bucket", "/catalog/aws/1", {"refresh"}),
        ("s3:PutBucketPolicy", "Bucket", "", set()),
        ("sqs:SendMessage", "SubmitQueue", "", {"sender"}),
        ("sqs:SendMessage", "WorkQueue", "", EDGES | {"intake", "approver", "sweep", "execute", "drift"}),
        ("sqs:ReceiveMessage", "SubmitQueue", "", {"intake"}),
        ("lambda:InvokeFunction", "ExecuteFunction", "", EDGES | {"dispatch"}),
        ("lambda:UpdateFunctionCode", "ExecuteFunction", "", set()),
        ("events:PutEvents", "Bus", "", GATES | {"intake", "sweep"}),
    ],
)
def test_each_right_is_held_by_exactly_the_roles_that_need_it(
    cloud, everything, roles, action, resource, path, expected
):
    attributes = everything.formation.attributes[resource]
    arn = attributes.get("Arn", attributes["Ref"]) + path
    assert {name for name, role in roles.items() if cloud.iam.allows(role, action, arn, NEW)} == expected


def test_only_execute_and_the_runner_can_take_an_agent_role_and_only_the_agent_roles_reach_the_cloud(cloud, roles):
    def who(action, resource):
        return {name for name, role in roles.items() if cloud.iam.allows(role, action, resource)}

    assert who("sts:AssumeRole", agent_role("read")) == who("sts:AssumeRole", agent_role("write")) == GATES
    assert who("ec2:DescribeVpcs", "*") == who("s3:GetObject", "arn:aws:s3:::invoices/1") == {"read", "write"}
    assert who("s3:DeleteBucket", "arn:aws:s3:::invoices") == {"write"}


def test_the_operators_own_state_is_read_by_execute_written_by_the_runner_and_kept_from_agents(cloud, roles):
    def who(action, resource):
        return {name for name, role in roles.items() if cloud.iam.allows(role, action, resource)}

    state, table = "arn:aws:s3:::acme-state/env:/a/state", f"arn:aws:dynamodb:eu-west-1:{ACCOUNT}:table/acme-locks"
    assert who("s3:GetObject", state) == who("dynamodb:GetItem", table) == GATES
    assert who("s3:PutObject", state) == who("s3:DeleteObject", f"{state}.tflock") == {"runner"}
    assert who("dynamodb:PutItem", table) == who("dynamodb:DeleteItem", table) == {"runner"}
    assert who("s3:DeleteObject", state) == set()


def test_an_edge_stores_hosts_credentials_and_only_execute_reads_them_or_the_terraform_token(cloud, roles):
    def who(action, name):
        secret = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:cloud-pilot/all/{name}-AbCdEf"
        return {name for name, role in roles.items() if cloud.iam.allows(role, f"secretsmanager:{action}", secret)}

    host, token = "hosts/web.0123456789abcdef", "hcp-terraform-token"
    assert who("GetSecretValue", host) == who("GetSecretValue", token) == {"execute"}
    assert who("CreateSecret", host) == who("DeleteSecret", host) == EDGES
    assert who("PutResourcePolicy", host) == who("CreateSecret", token) == who("DeleteSecret", "store-key") == set()


def test_with_the_hosts_subnets_only_execute_joins_them(cloud):
    with Deployment(cloud, Stage="hosts", HostSubnetIds="subnet-3,subnet-4", HostSecurityGroupIds="sg-2") as deployment:
        functions = [each for each, _ in deployment.resources("AWS::Lambda::Function")]
        assert {each["FunctionName"]: each["VpcConfig"] for each in functions if "VpcConfig" in each} == {
            "cloud-pilot-hosts-execute": {"SubnetIds": ["subnet-3", "subnet-4"], "SecurityGroupIds": ["sg-2"]}
        }
        assert cloud.iam.allows(deployment.outputs["ExecuteRoleArn"], "ec2:CreateNetworkInterface", "*")


def test_only_dispatch_starts_a_runner_and_only_in_its_cluster(cloud, everything, roles):
    def who(cluster):
        request = "ecs:RunTask", everything.ref("RunnerTask"), {"ecs:cluster": cluster}
        return {name for name, role in roles.items() if cloud.iam.allows(role, *request)}

    own = everything.ref("RunnerCluster", "Arn")
    assert (who(own), who(own.replace("cloud-pilot", "shop"))) == ({"dispatch"}, set())


def test_only_the_sweep_starts_the_catalog_task(cloud, everything, roles):
    request = "ecs:RunTask", everything.ref("CatalogTask"), {"ecs:cluster": everything.ref("RunnerCluster", "Arn")}
    assert {name for name, role in roles.items() if cloud.iam.allows(role, *request)} == {"sweep"}


def test_the_gates_get_identity_tokens_only_for_azure(cloud, roles):
    def who(*audiences):
        request = "sts:GetWebIdentityToken", "*", {"sts:IdentityTokenAudience": list(audiences)}
        return {name for name, role in roles.items() if cloud.iam.allows(role, *request)} - {"read", "write"}

    assert who("api://AzureADTokenExchange") == GATES
    assert who("api://AzureADTokenExchange", "https://other.example") == set()


def test_nothing_comes_into_the_runners_network_and_its_subnets_are_in_two_zones_with_a_way_out(everything):
    [(group, _)], [(route, _)] = (
        everything.resources("AWS::EC2::SecurityGroup"),
        everything.resources("AWS::EC2::Route"),
    )
    assert "SecurityGroupIngress" not in group
    assert (route["DestinationCidrBlock"], route["GatewayId"]) == ("0.0.0.0/0", everything.ref("InternetGateway"))
    routed = everything.resources("AWS::EC2::SubnetRouteTableAssociation", RouteTableId=route["RouteTableId"])
    zones = {made["Ref"]: subnet["AvailabilityZone"] for subnet, made in everything.resources("AWS::EC2::Subnet")}
    assert len({zones[each["SubnetId"]] for each, _ in routed}) == 2


def test_with_the_operators_subnets_there_is_no_network_and_execute_joins_the_runners(cloud):
    network = {"TofuSubnetIds": "subnet-1,subnet-2", "TofuSecurityGroupIds": "sg-1"}
    with Deployment(cloud, Stage="private", TofuImage=IMAGE, **network) as deployment:
        assert [kind for kind, _, _ in deployment.formation.resources if "::EC2::" in kind] == []
        [(execute, _)] = deployment.resources("AWS::Lambda::Function", FunctionName="cloud-pilot-private-execute")
        assert execute["VpcConfig"] == {"SubnetIds": ["subnet-1", "subnet-2"], "SecurityGroupIds": ["sg-1"]}
        wiring = json.loads(deployment.resources("AWS::SSM::Parameter")[0][0]["Value"])
        assert (wiring["tofuSubnets"], wiring["tofuPublicIp"]) == ("subnet-1,subnet-2", False)


def test_without_an_image_or_a_pool_nothing_for_them_exists(cloud):
    with Deployment(cloud, Stage="plain", CreateUserPool="false") as deployment:
        assert [
            name
            for name in deployment.formation.attributes
            if re.match("Runner|Launcher|Catalog(?!Policy)|Drift|Workspace", name)
        ] == []
        assert [kind for kind, _, _ in deployment.formation.resources if re.search("::EC|Cognito", kind)] == []


def test_a_stack_whose_own_account_is_read_only_can_write_in_a_member(cloud):
    role = agent_role("write", "111122223333", "safe")
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}}
    cloud.iam.resource_policies[role] = {"Version": "2012-10-17", "Statement": [trust]}
    with Deployment(cloud, Stage="safe") as deployment:
        assert cloud.iam.allows(deployment.outputs["ExecuteRoleArn"], "sts:AssumeRole", role)
        assert agent_role("write", stage="safe") not in cloud.iam.roles


def test_execute_reaches_other_accounts_through_the_installed_roles_and_those_listed(cloud, everything, roles):
    member = "111122223333"
    reached = [agent_role("read", member), agent_role("write", member), EXTRA]
    others = [agent_role("read", member, "prod"), f"arn:aws:iam::{member}:role/OrganizationAccountAccessRole"]
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}}
    cloud.iam.resource_policies |= {arn: {"Version": "2012-10-17", "Statement": [trust]} for arn in reached + others}
    assert [arn for arn in reached + others if cloud.iam.allows(roles["execute"], "sts:AssumeRole", arn)] == reached


def test_not_even_an_administrator_can_overwrite_or_delete_the_audit_log(cloud, everything):
    s3 = cloud.client("s3", cloud.role("administrator", "arn:aws:iam::aws:policy/AdministratorAccess").arn)
    record, result = ({"Bucket": everything.ref("Bucket"), "Key": key} for key in ("audit/records/1", "results/1"))
    version = s3.put_object(**record, Body=b"true", IfNoneMatch="*")["VersionId"]
    with cloud.expecting_denials():
        for attempt, more, code in [
            (s3.put_object, {"Body": b"false"}, "AccessDenied"),
            (s3.put_object, {"Body": b"false", "IfNoneMatch": "*"}, "PreconditionFailed"),
            (s3.delete_object, {}, "AccessDenied"),
            (s3.delete_object, {"VersionId": version}, "AccessDenied"),
        ]:
            with pytest.raises(ClientError, match=code):
                attempt(**record, **more)
    assert s3.get_object(**record)["Body"].read() == b"true"
    s3.put_object(**result, Body=b"")
    s3.delete_object(**result)


def test_the_bucket_needs_tls_and_its_life_cycle_leaves_the_audit_log_and_current_objects_alone(
    cloud, everything, roles
):
    request = roles["edge"], "s3:GetObject", everything.ref("Bucket", "Arn") + "/results/1"
    assert cloud.iam.allows(*request)
    assert not cloud.iam.allows(*request, {"aws:SecureTransport": "false"})
    [(bucket, _)] = everything.resources("AWS::S3::Bucket")
    for rule in bucket["LifecycleConfiguration"]["Rules"]:
        assert not "audit/".startswith(rule["Prefix"][:6])
        assert not rule.keys() & {"ExpirationInDays", "ExpirationDate"}


def test_a_listed_role_of_another_account_may_submit(cloud, everything):
    send = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}
    cloud.iam.managed["send"] = {"Version": "2012-10-17", "Statement": [send]}
    stranger = PARTNER.replace("tickets", "other")
    template = cloud.role("partner", "send")
    cloud.iam.roles |= {PARTNER: template, stranger: template}
    submit, work = (everything.ref(name, "Arn") for name in ("SubmitQueue", "WorkQueue"))
    assert cloud.iam.allows(PARTNER, "sqs:SendMessage", submit)
    assert not cloud.iam.allows(PARTNER, "sqs:SendMessage", work)
    assert not cloud.iam.allows(stranger, "sqs:SendMessage", submit)


@pytest.mark.parametrize(
    ("output", "provider", "claims"),
    [
        ("CloudRunEdgeRoleArn", "accounts.google.com", {"sub": "1234", "aud": "1234", "oaud": "cloud-pilot-all"}),
        ("AzureEdgeRoleArn", f"sts.windows.net/{TENANT}/", {"sub": IDENTITY, "aud": "api://pilot"}),
    ],
)
def test_an_edge_on_another_cloud_needs_its_own_subject_and_audience(cloud, everything, output, provider, claims):
    """iam-simulate does not judge web identities, so this reads the trust policy."""
    [trust] = cloud.iam.resource_policies[everything.outputs[output]]["Statement"]
    assert trust["Principal"] == {"Federated": everything.ref("AzureProvider") if "Azure" in output else provider}
    assert trust["Condition"] == {"StringEquals": {f"{provider}:{name}": value for name, value in claims.items()}}


def test_the_dashboard_and_the_alarms_watch_metrics_under_the_names_that_the_functions_are_given(everything):
    sources = set()
    for function, _ in everything.resources("AWS::Lambda::Function"):
        variables = function["Environment"]["Variables"]
        assert function["Handler"] == f"functions.{variables['POWERTOOLS_SERVICE_NAME']}.handler"
        sources.add((variables["POWERTOOLS_METRICS_NAMESPACE"], "service", variables["POWERTOOLS_SERVICE_NAME"]))
    [(dashboard, _)] = everything.resources("AWS::CloudWatch::Dashboard")
    widgets = json.loads(dashboard["DashboardBody"])["widgets"]
    drawn = [metric for widget in widgets for metric in widget["properties"]["metrics"]]
    own = {(namespace, *dimension) for namespace, _, *dimension in drawn if not namespace.startswith("AWS/")}
    assert own < sources
    for alarm, _ in everything.resources("AWS::CloudWatch::Alarm"):
        for dimension in alarm.get("Dimensions", ()):
            assert [alarm["Namespace"], alarm["MetricName"], dimension["Name"], dimension["Value"]] in drawn


def test_the_pool_is_by_invitation_with_mfa_and_sends_people_back_only_to_the_edges(everything):
    [(pool, _)], [(client, made)] = map(
        everything.resources, ("AWS::Cognito::UserPool", "AWS::Cognito::UserPoolClient")
    )
    assert (pool["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"], pool["MfaConfiguration"]) == (True, "ON")
    edges = [everything.ref("Api", "ApiEndpoint"), *OTHER_EDGES]
    assert client["CallbackURLs"] == [f"{url}/signin/callback" for url in edges]
    assert {group["GroupName"] for group, _ in everything.resources("AWS::Cognito::UserPoolGroup")} == GROUPS.keys()
    holders = [
        kind for kind, properties, _ in everything.formation.resources if made["ClientSecret"] in str(properties)
    ]
    assert holders == ["AWS::SecretsManager::Secret"]
    assert made["ClientSecret"] not in str(everything.outputs)


def test_an_upgrade_changes_the_wiring_only_after_the_edge_and_its_rights(everything):
    assert "EdgeFunction" in everything.template["Resources"]["Wiring"]["DependsOn"]


def test_the_state_outlives_the_stack(everything):
    kept = {
        name for name, each in everything.template["Resources"].items() if "Retain" in each.get("DeletionPolicy", "")
    }
    assert kept == {"Table", "Bucket", "BucketPolicy", "StoreKeySecret"}


def test_each_stage_of_samconfig_names_its_stack_and_leaves_writes_off(everything):
    config = tomllib.loads((ROOT / "samconfig.toml").read_text())
    for stage in ("dev", "prod"):
        options = config[stage]["deploy"]["parameters"]
        overrides = dict(each.split("=") for each in options["parameter_overrides"])
        assert (options["stack_name"], overrides["Stage"]) == (f"cloud-pilot-{stage}", stage)
        assert overrides.keys() <= everything.template["Parameters"].keys() - {"AllowWrites"}
