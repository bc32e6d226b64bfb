import json
from pathlib import Path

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


def test_no_draft_is_deleted_in_read_only_mode_or_with_the_work_of_another(start):
    ana, ben = start("ana"), start("ben")
    ok(ana.tofu("write", "shop", hcl=data(note="ana")))
    assert refused(ben.tofu("delete", "shop")) == "not_empty"
    assert refused(start("ana", mode="read-only").tofu("delete", "shop")) == "read_only"
    ok(ben.tofu("write", "shop", hcl=data(note="ben")))
    assert refused(ana.tofu("delete", "shop")) == "not_empty"
    assert len(ok(ana.tofu("history", "shop"))) == 2


def test_no_draft_is_deleted_whose_backend_has_a_state_or_cannot_be_read(agent):
    ok(agent.tofu("write", "shop", hcl=data(note="a")))
    state = Path(ok(agent.tofu("show", "shop"))["backend"]["config"]["path"])
    state.parent.mkdir(parents=True, exist_ok=True)
    state.write_text(json.dumps({"version": 4, "serial": 1, "lineage": "theirs", "resources": []}))
    assert refused(agent.tofu("delete", "shop")) == "not_empty"
    state.write_text("{")
    assert refused(agent.tofu("delete", "shop")) == "state_damaged"
    ok(agent.tofu("read", "shop"))


@pytest.mark.slow
def test_what_was_applied_is_never_deleted_and_a_drafts_plans_fit_no_successor(agent):
    old = agent.tofu("plan", "shop", hcl=data(note="old"))
    ok(agent.tofu("delete", "shop"))
    ok(agent.tofu("write", "shop", hcl=data(note="new")))
    assert refused(agent.tofu("apply", plan=old["id"])) == "stale_plan"
    applied(agent, "shop")
    assert agent.tofu("apply", plan=agent.tofu("destroy", "shop")["id"])["plan"]["destroy"] == 1
    assert refused(agent.tofu("delete", "shop")) == "not_empty"
    assert "new" in ok(agent.tofu("read", "shop"))["files"]["main.tf"]


@pytest.mark.slow
def test_the_command_line_asks_for_an_approval_and_deletes_a_draft(agent, cli):
    plan = json.loads(cli("tofu", "plan", "shop", "--hcl", data(note="a"), "--json").stdout)
    asked = cli("tofu", "apply", "--plan", plan["id"], "--ask-approval")
    assert (asked.returncode, f"approve {plan['id']}" in asked.stdout + asked.stderr) == (3, True), asked
    deleted = cli("tofu", "delete", "shop")
    assert (deleted.returncode, deleted.stdout.startswith("shop is deleted")) == (0, True), deleted
