"""What the fake HCP Terraform holds. Whatever must not leave has CANARY in it."""

CANARY = "canary"
TOKEN = "dummy0123456789.atlasv1.not-a-real-token-0123456789abcdefghijklmnopqrstuvwxyz"
SIGNED_URL = f"https://archivist.invalid/v1/object/{CANARY}c2lnbmVk"
COUNTS = {"passed": 1, "advisory-failed": 0, "mandatory-failed": 1, "errored": 0}


def resource(kind, name, attributes, **relations):
    """A relation is (type, id), a list of those, or None."""

    def linkage(to):
        return [linkage(each) for each in to] if isinstance(to, list) else to and {"type": to[0], "id": to[1]}

    return {
        "type": kind,
        "id": name,
        "attributes": {"added-next-year": {"value": CANARY}, **attributes},
        "relationships": {key.replace("_", "-"): {"data": linkage(to)} for key, to in relations.items()},
        "links": {"self": f"/api/v2/{CANARY}"},
    }


def workspace(name, organization="acme", attributes=None, **relations):
    usual = {
        "name": name,
        "description": None,
        "execution-mode": "remote",
        "terraform-version": "1.9.8",
        "auto-apply": False,
        "locked": False,
        "locked-reason": None,
        "resource-count": 12,
        "working-directory": "envs/prod",
        "tag-names": ["prod"],
        "vcs-repo-identifier": "acme/infra",
        "vcs-repo": {"branch": "main", "oauth-token-id": CANARY, "webhook-url": SIGNED_URL},
        "created-at": "2026-01-05T09:00:00.000Z",
        "updated-at": "2026-03-01T10:00:00.000Z",
        "latest-change-at": "2026-03-01T10:00:00.000Z",
    }
    relations = {"current_run": None, "project": ("projects", "prj-1"), "vars": [("vars", CANARY)], **relations}
    owner = ("organizations", organization)
    return resource("workspaces", f"ws-{name}", {**usual, **(attributes or {})}, organization=owner, **relations)


def run(name, of, attributes=None, **relations):
    usual = {
        "status": "applied",
        "message": "Add a subnet",
        "source": "tfe-api",
        "trigger-reason": "manual",
        "created-at": "2026-03-01T10:00:00.412Z",
        "has-changes": True,
        **dict.fromkeys(("auto-apply", "is-destroy", "plan-only", "refresh-only"), False),
        "target-addrs": [],
        "replace-addrs": [],
        "actions": {"is-cancelable": False, "is-confirmable": False, "is-discardable": True},
        "status-timestamps": {},
        "variables": [{"key": CANARY, "value": CANARY}],
    }
    relations = {"plan": None, "policy_checks": [], "task_stages": [], **relations}
    return resource("runs", f"run-{name}", {**usual, **(attributes or {})}, workspace=("workspaces", of), **relations)


def _policies():
    trace = {"print": CANARY, "rules": {"main": {"value": CANARY}}}
    sentinel = [
        {"policy": "base/tags", "result": False, "allowed-failure": False, "error": None, "trace": trace},
        {"policy": "base/sizes", "result": False, "allowed-failure": True, "error": {"message": CANARY}},
    ]
    result = {"passed": 0, "advisory-failed": 1, "soft-failed": 1, "hard-failed": 0}
    check = {"status": "soft_failed", "scope": "organization", "actions": {"is-overridable": True}}
    outcome = {"policy_name": "no-public-buckets", "status": "failed", "enforcement_level": "mandatory"}
    of_set = {"policy-set-name": "storage", "overridable": True, "result-count": COUNTS}
    stage = {"stage": "post_plan", "status": "awaiting_override", "actions": {"is-overridable": True}}
    diagnostics = [{"summary": CANARY, "resources": [{"values": [{"traversal": CANARY, "statement": CANARY}]}]}]
    return [
        resource(
            "policy-checks",
            "polchk-1",
            {**check, "result": {**result, "sentinel": {"data": {"base": {"policies": sentinel}}}}},
        ),
        resource("task-stages", "ts-1", stage, policy_evaluations=[("policy-evaluations", "poleval-1")]),
        resource(
            "policy-evaluations",
            "poleval-1",
            {"policy-kind": "opa", "status": "failed", "result-count": COUNTS},
            policy_set_outcomes=[("policy-set-outcomes", "psout-1")],
        ),
        resource(
            "policy-set-outcomes",
            "psout-1",
            {**of_set, "error": CANARY, "warnings": [CANARY], "outcomes": [{**outcome, "output": [CANARY]}]},
        ),
        resource(
            "tf-policy-evaluations",
            "tfpeval-1",
            {"stage-type": "Plan", "status": "failed", "result-count": {**COUNTS, "unknown": 0}},
            tf_policy_set_outcomes=[("tf-policy-set-outcomes", "tfpsout-1")],
        ),
        resource(
            "tf-policy-set-outcomes", "tfpsout-1", {**of_set, "outcomes": [{**outcome, "diagnostics": diagnostics}]}
        ),
    ]


def world():
    """By type and id."""
    times = {
        "planned-at": "2026-03-01T11:00:40+01:00",
        "planning-at": "2026-03-01T10:00:05+00:00",
        "plan-queued-at": "2026-03-01T10:00:00+00:00",
        "note": CANARY,
        "signed-at": SIGNED_URL,
    }
    plan = {
        "status": "finished",
        "has-changes": True,
        "resource-additions": 3,
        "resource-changes": 2,
        "resource-destructions": 1,
        "resource-imports": 0,
        "generated-configuration": False,
        "execution-details": {"mode": "agent", "agent-name": "one", "agent-pool-name": "vpc", "agent-id": CANARY},
        "status-timestamps": {"started-at": "2026-03-01T10:00:05+00:00", "finished-at": "2026-03-01T10:00:40+00:00"},
        "log-read-url": SIGNED_URL,
    }
    estimate = {
        "status": "finished",
        "prior-monthly-cost": "10.0",
        "proposed-monthly-cost": "42.5",
        "delta-monthly-cost": "32.5",
        "resources-count": 6,
        "matched-resources-count": 4,
        "unmatched-resources-count": 2,
        "resources": {"matched": [{"values": CANARY}]},
        "error-message": CANARY,
    }
    ada = ("users", "user-1")
    resources = [
        workspace(
            "network",
            attributes={"locked": True, "locked-reason": "Migration"},
            current_run=("runs", "run-current"),
            locked_by=ada,
        ),
        workspace("empty"),
        workspace("tools", "acme-labs"),
        workspace("payroll", "rival", current_run=("runs", "run-rival")),
        run(
            "current",
            "ws-network",
            {"status": "policy_override", "status-timestamps": times},
            plan=("plans", "plan-1"),
            cost_estimate=("cost-estimates", "ce-1"),
            created_by=ada,
            policy_checks=[("policy-checks", "polchk-1")],
            task_stages=[("task-stages", "ts-1")],
            tf_policy_evaluations=[("tf-policy-evaluations", "tfpeval-1")],
            run_events=[("run-events", "re-1")],
        ),
        run("bare", "ws-network", {"status": "errored", "message": "Fix the routes"}),
        run("speculative", "ws-network", {"plan-only": True}),
        run("rival", "ws-payroll", plan=("plans", "plan-1")),
        resource("plans", "plan-1", plan),
        resource("cost-estimates", "ce-1", estimate),
        resource("users", "user-1", {"username": "ada", "email": f"{CANARY}@example.com"}),
        resource(
            "run-events",
            "re-1",
            {"action": "commented", "created-at": "2026-03-01T10:00:20.000Z", "description": CANARY},
            actor=ada,
            comment=("comments", "wsc-1"),
        ),
        resource("comments", "wsc-1", {"body": "Looks right"}),
        *_policies(),
    ]
    return {(each["type"], each["id"]): each for each in resources}
