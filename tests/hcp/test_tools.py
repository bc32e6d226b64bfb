"""What each tool answers. The `start` fixture also looks for canaries in all of it."""

import json

import pytest

from cloud_pilot.hcp.tool import ARGUMENTS
from cloud_pilot.parsing import camel
from tests.harness.agent import ok, refused
from tests.harness.hcp import errors, reply
from tests.harness.hcp_spec import spec
from tests.harness.hcp_world import CANARY, resource, workspace

PLAN = {
    "id": "plan-1",
    "status": "finished",
    "hasChanges": True,
    "resourceAdditions": 3,
    "resourceChanges": 2,
    "resourceDestructions": 1,
    "resourceImports": 0,
    "actionInvocations": None,
    "generatedConfiguration": False,
    "executionMode": "agent",
    "agentName": "one",
    "agentPoolName": "vpc",
    "startedAt": "2026-03-01T10:00:05+00:00",
    "finishedAt": "2026-03-01T10:00:40+00:00",
}


def ids(listed):
    return [each["id"] for each in listed]


def test_the_fake_is_held_to_the_openapi_document_and_has_a_canary_in_its_other_fields(hcp):
    if not spec():
        pytest.skip("../shared is absent")
    run = hcp.world["runs", "run-current"]
    assert spec().problems("/runs/run-1", {"include": "plan"}, 200, {"data": run}) == []
    for path, query, body in (
        ("/runz/run-1", {}, {"data": run}),
        ("/runs/run-1", {"include": "plans"}, {"data": run}),
        ("/runs/run-1", {"sort": "name"}, {"data": run}),
        ("/runs/run-1", {}, {"data": {**run, "attributes": {"status": "done"}}}),
        ("/runs/run-1", {}, {"data": run, "included": [resource("plans", "plan-1", {"resource-changes": "2"})]}),
    ):
        assert spec().problems(path, query, 200, body), (path, query)
    assert run["attributes"]["policy-paths"] == [CANARY]
    assert hcp.world["plans", "plan-1"]["links"]["json-output"] == CANARY


def test_the_tools_are_listed_as_idempotent_reads_with_the_arguments_that_they_take(terraform):
    tools = [tool for tool in terraform.agent.tools() if tool.name.startswith("terraform_")]
    assert [tool.name for tool in tools] == list(ARGUMENTS)
    for tool in tools:
        hints = tool.annotations
        assert (hints.read_only_hint, hints.idempotent_hint, hints.destructive_hint) == (True, True, False)
        assert set(tool.input_schema["properties"]) == set(map(camel, ARGUMENTS[tool.name].__dataclass_fields__))
    assert len(json.dumps([(tool.name, tool.description, tool.input_schema) for tool in tools])) < 3_000


def test_a_workspace_is_found_by_id_or_name_in_either_spelling_of_the_arguments(terraform, hcp):
    found = ok(terraform("get_workspace", workspaceId="ws-network"))["workspace"]
    assert {
        "id": "ws-network",
        "name": "network",
        "organization": "acme",
        "terraformVersion": "1.9.8",
        "locked": True,
        "lockedReason": "Migration",
        "lockedBy": "ada",
        "tags": ["prod"],
        "vcsBranch": "main",
        "currentRunId": "run-current",
        "url": f"{hcp.url}/app/acme/workspaces/network",
    }.items() <= found.items()
    for arguments in ({"workspace_id": "ws-network"}, {"workspace_name": "Network", "organization": "ACME"}):
        assert ok(terraform("get_workspace", **arguments))["workspace"] == found
    assert refused(terraform("get_workspace", workspaceId="ws-network", workspaceName="empty")) == "invalid_input"


def test_a_list_says_when_there_are_more_pages(terraform, hcp):
    hcp.add(*(workspace(f"app{number}") for number in range(3)))
    first = terraform("list_workspaces", pageSize=3)
    assert ids(ok(first)["workspaces"]) == ["ws-app0", "ws-app1", "ws-app2"]
    assert {"nextPage": 2, "totalCount": 5, "totalPages": 2}.items() <= ok(first)["pagination"].items()
    assert "page 2" in first["next"]
    last = terraform("list_workspaces", pageSize=3, page=2)
    assert (ids(ok(last)["workspaces"]), "next" in last) == (["ws-empty", "ws-network"], False)
    assert ids(ok(terraform("list_workspaces", searchName="app", sort="-name", pageSize=1))["workspaces"]) == [
        "ws-app2"
    ]
    assert ids(ok(terraform("list_workspaces", organization="acme-labs"))["workspaces"]) == ["ws-tools"]


def test_a_page_that_is_too_large_for_one_answer_comes_in_parts(terraform, hcp):
    many = [workspace(f"app{number:02}") for number in range(100)]
    hcp.intercept = lambda sent: reply({"data": many, "links": {"next": "more"}})
    first = terraform("list_workspaces", pageSize=100)
    assert "cursor" in first
    whole = terraform.agent.whole(first)["result"]
    assert (ids(whole["workspaces"]), whole["pagination"]["nextPage"]) == (ids(many), 2)


def test_runs_are_filtered_and_the_hidden_speculative_plans_are_mentioned(terraform):
    for arguments, expected in (
        ({}, ["run-current", "run-bare"]),
        ({"status": "Errored, applied"}, ["run-bare"]),
        ({"statusGroup": "non_final"}, ["run-current"]),
        ({"search": "routes"}, ["run-bare"]),
        ({"operation": "plan_only"}, ["run-speculative"]),
    ):
        result = terraform("list_runs", workspaceId="ws-network", **arguments)
        assert ids(ok(result)["runs"]) == expected
        assert ("plan_only" in str(result.get("warnings"))) == ("operation" not in arguments)
    assert "is errored" in terraform("list_runs", workspaceId="ws-network", status="failed")["warnings"][0]


def test_a_run_its_plan_and_its_cost_take_one_request_each(terraform, hcp):
    run = ok(terraform("get_run", runId="run-current"))["run"]
    assert (run["status"], run["createdBy"], run["actions"]["discardable"]) == ("policy_override", "ada", True)
    assert ok(terraform("get_run_plan_summary", runId="run-current"))["plan"] == PLAN
    cost = terraform("get_run_cost_estimate", runId="run-current")
    assert {"proposedMonthlyCost": "42.5", "deltaMonthlyCost": "32.5"}.items() <= ok(cost)["costEstimate"].items()
    assert "leave out 2 resources" in cost["warnings"][0]
    assert len(hcp.sent) == 3


def test_what_a_run_does_not_have_is_said_in_words(terraform):
    for tool, key in (("plan_summary", "plan"), ("cost_estimate", "costEstimate"), ("policy_summary", "policyChecks")):
        result = ok(terraform(f"get_run_{tool}", runId="run-bare"))
        assert not result[key]
        assert result["note"].startswith("The run has no")


def test_the_figures_of_what_has_not_finished_come_with_a_warning(terraform, hcp):
    assert "warnings" not in terraform("get_run_plan_summary", runId="run-current")
    for key in (("plans", "plan-1"), ("cost-estimates", "ce-1")):
        hcp.world[key]["attributes"]["status"] = "errored"
    for result in (
        terraform("get_run_plan_summary", runId="run-current"),
        terraform("get_run_cost_estimate", runId="run-current"),
        terraform("get_workspace_overview", workspaceName="network"),
    ):
        assert "is errored, not finished" in result["warnings"][0]


def test_the_overview_takes_one_round_trip_and_never_more_than_two(terraform, hcp):
    overview = ok(terraform("get_workspace_overview", workspaceName="network"))
    assert (overview["currentRun"]["id"], overview["plan"], len(hcp.sent)) == ("run-current", PLAN, 1)
    assert ok(terraform("get_workspace_overview", workspaceName="empty"))["currentRun"] is None

    def without(*kinds):
        def intercept(sent):
            document = json.loads(sent.forward()[2])
            if "/workspaces/" in sent.path:
                document["included"] = [each for each in document["included"] if each["type"] not in kinds]
            return reply(document)

        return intercept

    for kinds in (["plans"], ["plans", "runs"]):
        hcp.sent.clear()
        hcp.intercept = without(*kinds)
        assert (ok(terraform("get_workspace_overview", workspaceId="ws-network")), len(hcp.sent)) == (overview, 2)


def test_policy_results_of_every_kind_name_the_policies_and_quote_none_of_their_output(terraform):
    result = ok(terraform("get_run_policy_summary", runId="run-current"))
    [check], [evaluation], [native] = (
        result[key] for key in ("policyChecks", "policyEvaluations", "terraformPolicyEvaluations")
    )
    assert (check["status"], check["softFailed"], check["overridable"]) == ("soft_failed", 1, True)
    assert check["policies"] == [
        {"name": "base/tags", "passed": False, "advisory": False, "errored": False},
        {"name": "base/sizes", "passed": False, "advisory": True, "errored": True},
    ]
    policies = [{"name": "no-public-buckets", "status": "failed", "enforcementLevel": "mandatory"}]
    assert (evaluation["kind"], evaluation["stage"], evaluation["mandatoryFailed"]) == ("opa", "post_plan", 1)
    assert evaluation["policySets"] == [{"name": "storage", "overridable": True, "errored": True, "policies": policies}]
    assert (native["stage"], native["policySets"][0]["policies"]) == ("Plan", policies)


def test_a_summary_joins_pages_by_number_and_says_where_it_stopped(terraform, hcp):
    def with_checks(count):
        checks = [resource("policy-checks", f"polchk-{number}", {"status": "passed"}) for number in range(count)]
        hcp.add(*checks)
        linked = [{"type": "policy-checks", "id": name} for name in ids(checks)]
        hcp.world["runs", "run-bare"]["relationships"]["policy-checks"]["data"] = linked
        return terraform("get_run_policy_summary", runId="run-bare")

    hcp.largest_page = 2
    whole, cut = with_checks(5), with_checks(41)
    assert (len(ok(whole)["policyChecks"]), "warnings" in whole) == (5, False)
    assert len(ok(cut)["policyChecks"]) == 40
    assert "Only the first 40" in cut["warnings"][0]


def test_the_timeline_puts_states_and_people_in_order(terraform):
    assert ok(terraform("get_run_timeline", runId="run-current"))["timeline"] == [
        {"at": "2026-03-01T10:00:00Z", "elapsedSeconds": 0, "status": "created"},
        {"at": "2026-03-01T10:00:00Z", "elapsedSeconds": 0, "status": "plan_queued"},
        {"at": "2026-03-01T10:00:05Z", "elapsedSeconds": 5, "status": "planning"},
        {
            "at": "2026-03-01T10:00:20Z",
            "elapsedSeconds": 20,
            "event": "commented",
            "actor": "ada",
            "comment": "Looks right",
        },
        {"at": "2026-03-01T10:00:40Z", "elapsedSeconds": 40, "status": "planned"},
    ]


def test_a_part_that_cannot_be_read_never_looks_like_none(terraform, hcp):
    hcp.includes = False
    hcp.intercept = lambda sent: "/run-current/" in sent.path and reply(errors(404), 404)
    policies = terraform("get_run_policy_summary", runId="run-current")
    assert (ok(policies)["policyChecks"], "note" in ok(policies), len(policies["warnings"])) == (None, False, 3)
    timeline = terraform("get_run_timeline", runId="run-current")
    assert (len(ok(timeline)["timeline"]), "is missing" in timeline["warnings"][0]) == (4, True)
    # As for an organisation's token, which reads workspaces and no runs.
    hcp.intercept = lambda sent: "/runs/" in sent.path and reply(errors(404), 404)
    overview = terraform("get_workspace_overview", workspaceName="network")
    assert (ok(overview)["currentRun"], "currentRun is missing" in overview["warnings"][0]) == (None, True)
