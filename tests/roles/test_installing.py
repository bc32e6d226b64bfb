"""infra/agent-roles.yaml on moto, by the calls that `aws cloudformation deploy` makes."""

import pytest

from tests.harness.processes import ROOT
from tests.roles.templates import API_ID, POOL_ID, STATE, VPC_ID, agent_roles

pytestmark = pytest.mark.slow

ROLE = "arn:aws:iam::111122223333:role/"
OPTIONS = {"AllowWrites": "true", "RunnerRoleArn": f"{ROLE}runner", "FurtherRoleArns": f"{ROLE}a,{ROLE}b"}
OPTIONS |= {"ApiId": API_ID, "UserPoolId": POOL_ID, "VpcId": VPC_ID, **STATE}


@pytest.mark.parametrize("options", [{}, OPTIONS], ids=["no options", "all options"])
def test_the_template_installs_the_policies_that_the_simulator_judges(aws, wire, options):
    parameters = {"Stage": "prod", "TrustedRoleArn": f"{ROLE}execute", **options}
    formation, iam, names = aws("cloudformation"), aws("iam"), {"StackName": "roles", "ChangeSetName": "first"}
    formation.create_change_set(
        **names,
        ChangeSetType="CREATE",
        TemplateBody=(ROOT / "infra/agent-roles.yaml").read_text(),
        Capabilities=["CAPABILITY_NAMED_IAM"],
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
    )
    formation.execute_change_set(**names)

    judged = agent_roles(**parameters)
    [boundary] = iam.list_policies(Scope="Local")["Policies"]
    installed = iam.get_policy_version(PolicyArn=boundary["Arn"], VersionId="v1")["PolicyVersion"]["Document"]
    assert installed == judged.pop("Boundary")["PolicyDocument"]
    trusts = {role["RoleName"]: role["AssumeRolePolicyDocument"] for role in iam.list_roles()["Roles"]}
    assert trusts == {role["RoleName"]: role["AssumeRolePolicyDocument"] for role in judged.values()}
