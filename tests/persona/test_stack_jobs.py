"""The workflows that use tofu. Only adoption starts the AWS provider, which is slow."""

import json
import time

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from cloud_pilot.tofu.workspaces import DRIFT_FAILURE
from tests.harness.agent import ok, refused
from tests.persona.following import calls, scripts
from tests.tofu.tool.conftest import runners, start  # noqa: F401

pytestmark = pytest.mark.slow

STACK = """variable "environment" {}
resource "terraform_data" "app" { input = "${var.environment} v1" }
output "running" { value = terraform_data.app.output }
"""
QUICK_IMPORT = """import {
  to = terraform_data.old
  id = "old"
}
resource "terraform_data" "old" {}
"""


def test_a_stack_is_promoted_checked_for_drift_and_rolled_back(start):  # noqa: F811
    agent = start(
        providers=[{"name": name, "mode": "full", "dryRunPolicy": "optional"} for name in ("staging", "prod")]
    )

    def running(workspace):
        return json.dumps(ok(agent.tofu("output", workspace)))

    plan_staging, apply, read_back, plan_prod = calls(agent, "deploy")
    ok(apply({"plan id": plan_staging({"files": {"main.tf": STACK}})["id"]}))
    ok(apply({"plan id": plan_prod({"files": ok(read_back())["files"]})["id"]}))
    assert "staging v1" in running("shop-staging")
    ok(agent.tofu("apply", "shop-prod", hcl=STACK.replace("v1", "v2")))
    assert "prod v2" in running("shop-prod")

    *_, history, roll_back = calls(agent, "rollback")
    assert "OPS-7" in json.dumps(ok(history({"workspace": "shop-prod"})))
    ok(roll_back({"workspace": "shop-prod", "revision": 1}))
    assert "prod v1" in running("shop-prod")

    workspaces, drift = calls(agent, "drift")
    assert len(ok(workspaces())) == 2
    assert ok(drift({"workspace": "shop-prod"}))["drifted"] == 0
    assert {each["name"]: each.get("drifted") for each in ok(workspaces())} == {"shop-prod": 0, "shop-staging": None}
    failure = {"time": time.time(), "error": {"code": "credentials"}}
    Pilot(load()).parts.tofu.workspaces.note("shop-prod", DRIFT_FAILURE, failure)
    listed = ok(workspaces())[0]
    assert (listed["driftCheckFailed"], "drifted" in listed) == ("credentials", False)


def test_a_vpc_is_adopted_unchanged_and_the_auditor_sees_who_approved(start, aws, cli):  # noqa: F811
    agent, ec2 = start(mode="read-write"), aws("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.9.0.0/16")["Vpc"]["VpcId"]
    ec2.create_tags(Resources=[vpc], Tags=[{"Key": "Name", "Value": 'by "hand" ${var.x} %{if}'}])
    ec2.create_subnet(VpcId=vpc, CidrBlock="10.9.1.0/24")
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(VpcId=vpc, InternetGatewayId=gateway)
    found = ok(agent.query(**scripts(agent, "adopt")[0](vpcId=vpc)))
    assert (len(found["notYetAdopted"]["routeTables"]), found["unchecked"]) == (1, [])

    plan, apply, history = calls(agent, "adopt")
    planned = plan({"account": "aws", "hcl": found["hcl"]})
    assert [planned["plan"][key] for key in ("import", "add", "change", "destroy")] == [3, 0, 0, 0], planned
    # Applying would start the provider again, so approval is shown on an import that is quick.
    planned = plan({"account": "aws", "hcl": QUICK_IMPORT})
    asked = apply({"plan id": planned["id"]})
    assert asked["status"] == "needs_approval"
    Pilot(load()).parts.approval.approve(asked["id"], "local:ana")
    assert agent.settled(agent.status(id=asked["id"], wait=20))["plan"]["import"] == 1
    assert refused(agent.tofu("apply", "network", askApproval=True)) == "invalid_input"
    assert "local:ana" in json.dumps(ok(history()))
    assert "local:ana" in cli("audit", "--ticket", "OPS-7", "--json").stdout
