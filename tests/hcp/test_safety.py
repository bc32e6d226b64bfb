"""The allowlists, the token, the audit log, and a server that misbehaves."""

import time

from cloud_pilot.gate.masking import MASK
from cloud_pilot.hcp.arguments import OneRun
from cloud_pilot.hcp.tool import ARGUMENTS
from tests.harness.agent import ok, refused
from tests.harness.hcp import errors, reply
from tests.harness.hcp_world import CANARY, SIGNED_URL, TOKEN
from tests.harness.wire import DROP

RUN_TOOLS = [name.removeprefix("terraform_") for name, kind in ARGUMENTS.items() if kind is OneRun]
WORKSPACE_TOOLS = ["get_workspace", "get_workspace_overview", "list_runs"]


def in_turn(*replies):
    left = list(replies)
    return lambda sent: left.pop(0) if left else None


def test_an_organisation_outside_the_allowlist_is_refused_unasked(terraform, hcp, audit):
    assert refused(terraform("list_workspaces", organization="rival")) == "organization_not_allowed"
    for tool in WORKSPACE_TOOLS:
        for organization in ("rival", "acme/../rival", "acme-"):
            assert (
                refused(terraform(tool, organization=organization, workspaceName="payroll"))
                == "organization_not_allowed"
            )
    assert hcp.sent == []
    assert len(audit(event="call", outcome="refused")) == 10


def test_an_id_outside_the_allowlist_gets_the_answer_of_one_that_does_not_exist(terraform, hcp, audit):
    cases = [(tool, "runId", "run-rival") for tool in RUN_TOOLS]
    cases += [(tool, "workspaceId", "ws-payroll") for tool in WORKSPACE_TOOLS]

    def answers():
        return [terraform(tool, **{key: name}) for tool, key, name in cases]

    not_allowed = answers()
    assert set(hcp.paths()) == {"/runs/run-rival", "/workspaces/ws-payroll"}
    assert [each["error"]["code"] for each in audit(outcome="refused")] == ["organization_not_allowed"] * len(cases)
    hcp.includes = False
    assert answers() == not_allowed
    del hcp.world["runs", "run-rival"], hcp.world["workspaces", "ws-payroll"]
    assert answers() == not_allowed
    assert set(map(refused, not_allowed)) == {"not_found"}


def test_nothing_is_given_when_the_organisation_cannot_be_established(terraform, hcp):
    run, workspace = hcp.world["runs", "run-current"], hcp.world["workspaces", "ws-network"]
    for relationships in (
        {},
        {"organization": {"data": None}},
        {"organization": {"links": {"related": "/api/v2/organizations/acme"}}},
        {"organization": {"data": {"type": "teams", "id": "acme"}}},
    ):
        ownerless = {**workspace, "relationships": relationships}
        hcp.intercept = in_turn(reply({"data": ownerless}), reply({"data": run, "included": [ownerless]}))
        assert refused(terraform("get_workspace", workspaceId="ws-network")) == "not_found"
        assert refused(terraform("get_run", runId="run-current")) == "not_found"
    hcp.intercept = in_turn(reply({"data": {**run, "relationships": {}}, "included": [workspace]}))
    assert refused(terraform("get_run", runId="run-current")) == "not_found"
    # Another workspace that happens to be included vouches for nothing.
    hcp.intercept = in_turn(reply({"data": hcp.world["runs", "run-rival"], "included": [workspace]}))
    assert refused(terraform("get_run", runId="run-rival")) == "not_found"


def test_ids_names_and_searches_stay_text(terraform, hcp, audit):
    bad = [
        ("get_run", {"runId": each}) for each in ("", "queue", "run-1/plan/json-output", "run-1?include=x", "run-1\n")
    ]
    bad += [("get_workspace", {"workspaceId": each}) for each in ("ws-1/vars", "ws-1%2Fvars", "ws-" + "1" * 300)]
    bad += [("get_workspace", {"workspaceName": each}) for each in ("", "..", "a/b", "a#b", "é")]
    bad += [("list_workspaces", each) for each in ({"pageSize": 101}, {"page": 0}, {"sort": "id"}, {"include": "vars"})]
    bad += [("list_runs", {"workspaceId": "ws-network", "status": "a&include=x"})]
    assert {refused(terraform(tool, **arguments)) for tool, arguments in bad} == {"invalid_input"}
    assert (hcp.sent, len(audit(outcome="refused"))) == ([], len(bad))
    text = "é &include=outputs#/../"
    ok(terraform("list_workspaces", searchName=text))
    assert (hcp.sent[0].query["search[name]"], "include" in hcp.sent[0].query) == (text, False)

    hcp.world["runs", "run-bare"]["relationships"]["plan"]["data"] = {"type": "plans", "id": "plan-1/json-output"}
    terraform("get_run_plan_summary", runId="run-bare")
    assert hcp.paths()[1:] == ["/runs/run-bare"]


def test_a_listed_field_gives_no_object_and_its_text_is_masked(terraform, hcp):
    workspace = hcp.world["workspaces", "ws-empty"]
    attributes = {
        "name": "empty",
        "description": f"See {SIGNED_URL} with {TOKEN} or other.atlasv1.{CANARY}, password={CANARY}1234",
        "locked-reason": {"value": CANARY},
        "working-directory": [CANARY],
        "tag-names": ["prod", {"value": CANARY}],
    }
    variable = {"type": "vars", "id": "var-1", "attributes": {"value": CANARY}}
    hcp.intercept = in_turn(reply({"data": {**workspace, "attributes": attributes}, "included": [variable]}))
    result = terraform("get_workspace", workspaceName="empty")
    shown = ok(result)["workspace"]
    assert (shown["lockedReason"], shown["workingDirectory"], shown["tags"]) == (None, None, ["prod"])
    assert shown["description"].count(MASK) == 4
    assert "masked" in result["warnings"][0]


def test_a_failure_is_told_in_our_own_words_and_no_redirect_is_followed(terraform, hcp, audit):
    cases = [
        (reply(errors(401), 401), "credentials", 1),
        (reply(errors(403), 403), "not_found", 1),
        (reply(errors(422), 422, x_request_id=SIGNED_URL), "invalid_params", 1),
        (reply(errors(503), 503), "cloud_error", 3),
        (reply(errors(429), 429, x_ratelimit_reset="nan"), "throttled", 8),
        (reply({}, 307, location=f"{hcp.url}/{CANARY}"), "bad_answer", 1),
        ((200, {}, f"<html>{CANARY}</html>".encode()), "bad_answer", 1),
        (reply({"data": []}), "bad_answer", 1),
        (reply({"data": {"type": "vars", "id": "var-1", "attributes": {"value": CANARY}}}), "bad_answer", 1),
        (DROP, "unreachable", 3),
    ]
    for answer, code, attempts in cases:
        hcp.sent.clear()
        hcp.intercept = lambda sent, answer=answer: answer
        assert (refused(terraform("get_run", runId="run-current")), len(hcp.sent)) == (code, attempts)
    assert [each.get("attempts", 1) for each in audit(outcome="failed")] == [attempts for *_, attempts in cases]


def test_a_429_is_waited_out_unless_that_would_pass_the_deadline(terraform, hcp):
    hcp.intercept = in_turn(reply(errors(429), 429, x_ratelimit_reset="0.25"))
    started = time.monotonic()
    assert ok(terraform("get_run", runId="run-bare"))["run"]["id"] == "run-bare"
    assert time.monotonic() - started >= 0.25
    hcp.intercept = in_turn(reply(errors(429), 429, retry_after="45"))
    assert "Try again in 45 s" in terraform("get_run", runId="run-bare")["error"]["message"]


def test_a_request_ends_at_its_time_limit(start, hcp, monkeypatch):
    monkeypatch.setenv("REQUEST_TIMEOUT_MS", "40")
    hcp.intercept = lambda sent: time.sleep(0.2) or DROP
    assert "no answer in 0.04 s" in start()("get_run", runId="run-bare")["error"]["message"]


def test_each_request_has_its_audit_record_and_without_one_nothing_is_given(start, hcp, audit, home):
    ok(start()("get_run_policy_summary", runId="run-current"))
    records = audit(event="call", caller="tester", account="terraform:acme", access="read", outcome="ok")
    assert [f"/{each['params']['path']}" for each in records] == hcp.paths()
    assert (len(records), records[0]["operation"], len(records[0]["requestId"])) == (7, "runs.read", 36)
    unrecorded = start(audit={"path": str(home)})
    assert refused(unrecorded("get_run", runId="run-current")) == "audit_unavailable"


def test_a_role_has_the_tools_only_if_it_names_them(start, hcp, audit):
    keys = [{"name": name, "key": name * 16, "role": name} for name in ("with", "without")]
    config = {"roles": {"with": {"tools": ["terraform"]}, "without": {"tools": ["query"]}}, "http": {"apiKeys": keys}}
    without = start("key:without", **config)
    assert [tool.name for tool in without.agent.tools()] == ["query"]
    assert refused(without("get_run", runId="run-bare")) == "tool_not_allowed"
    assert (hcp.sent, len(audit(outcome="refused"))) == ([], 1)
    assert ok(start("key:with", **config)("get_run", runId="run-bare"))


def test_a_signed_in_caller_has_the_tools_while_no_roles_are_configured(start):
    http = {
        "publicUrl": "https://pilot.example",
        "oauth": {"issuer": "https://issuer.example", "allowedSubjects": ["ana"]},
    }
    assert ok(start("oauth:ana", http=http)("get_run", runId="run-bare"))
