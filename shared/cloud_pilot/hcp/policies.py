"""A run's policy results, from each of the three places where HCP Terraform keeps them."""

from functools import partial
from typing import Any

from cloud_pilot.gate.hcp import Reader
from cloud_pilot.gate.hcp_fields import Resource
from cloud_pilot.hcp.arguments import OneRun
from cloud_pilot.hcp.partial import or_warning
from cloud_pilot.hcp.runs import heading
from cloud_pilot.tools.envelope import Result

Listed = list[dict[str, Any]]


def policy_summary(reader: Reader, asked: OneRun) -> Result:
    run = reader.run(asked.run_id)
    sources = {"policyChecks": _checks, "policyEvaluations": _evaluations, "terraformPolicyEvaluations": _native}
    found = {name: or_warning(reader, name, partial(read, reader, run)) for name, read in sources.items()}
    is_empty = all(each == [] for each in found.values())
    note = {"note": "The run has no policy results. No policy applies, or it has not got that far."} if is_empty else {}
    return {"result": {**heading(run), **found, **note}}


def _checks(reader: Reader, run: Resource) -> Listed:
    return [check.shown() for check in _listed(reader, run, "policy-checks")]


def _evaluations(reader: Reader, run: Resource) -> Listed:
    return [
        {
            "stage": stage.fields["stage"],
            "stageStatus": stage.fields["status"],
            "overridable": stage.fields["overridable"],
            **_with_sets(reader, evaluation, "policy-set-outcomes"),
        }
        for stage in _listed(reader, run, "task-stages")
        for evaluation in _listed(reader, stage, "policy-evaluations")
    ]


def _native(reader: Reader, run: Resource) -> Listed:
    # A server without this feature has neither the relationship nor its list.
    evaluations = _listed(reader, run, "tf-policy-evaluations") if "tf-policy-evaluations" in run.relations else []
    return [_with_sets(reader, evaluation, "tf-policy-set-outcomes") for evaluation in evaluations]


def _with_sets(reader: Reader, evaluation: Resource, kind: str) -> dict[str, Any]:
    sets = or_warning(reader, f"policySets of {evaluation.id}", lambda: _listed(reader, evaluation, kind))
    return {**evaluation.shown(), "policySets": None if sets is None else [dict(each.fields) for each in sets]}


def _listed(reader: Reader, owner: Resource, kind: str) -> list[Resource]:
    """A list that its owner says is empty is not asked for."""
    return [] if owner.relations.get(kind) == [] else reader.all(owner, kind)
