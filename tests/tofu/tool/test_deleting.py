import pytest

from tests.harness.agent import ok, refused
from tests.harness.tofu import applied, data


def test_a_deleted_workspace_leaves_nothing_to_the_next_of_its_name(agent, audit):
    for text in ("first", "second"):
        ok(agent.tofu("write", "shop", hcl=data(note=text), region="eu-west-1"))
    ok(agent.tofu("write", "shop-2", hcl=data(note="other")))
    ok(agent.tofu("delete", "shop"))
    assert [each["name"] for each in ok(agent.tofu("workspaces"))] == ["shop-2"]
    assert refused(agent.tofu("read", "shop")) == refused(agent.tofu("delete", "shop")) == "unknown_workspace"
    assert len(audit(operation="delete", outcome="ok")) == 1

    for text in ("third", "fourth"):
        assert ok(agent.tofu("write", "shop", hcl=data(note=text)))["region"] == "us-east-1"
    assert "third" in ok(agent.tofu("read", "shop", revision=1))["files"]["main.tf"]
    assert len(ok(agent.tofu("history", "shop"))) == 2
    assert "other" in ok(agent.tofu("read", "shop-2"))["files"]["main.tf"]


@pytest.mark.slow
def test_only_an_empty_workspace_is_deleted_and_its_plans_fit_no_successor(agent):
    old = agent.tofu("plan", "shop", hcl=data(note="old"))
    ok(agent.tofu("delete", "shop"))
    ok(agent.tofu("write", "shop", hcl=data(note="new")))
    assert refused(agent.tofu("apply", plan=old["id"])) == "stale_plan"
    applied(agent, "shop")
    assert refused(agent.tofu("delete", "shop")) == "not_empty"
    applied(agent, "shop", hcl="removed {\n from = terraform_data.note\n lifecycle { destroy = false }\n}\n")
    ok(agent.tofu("delete", "shop"))
