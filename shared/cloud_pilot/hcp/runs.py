"""One run: itself, its plan, its cost estimate and its timeline."""

from datetime import UTC, datetime
from typing import Any

from cloud_pilot.gate.hcp import Reader
from cloud_pilot.gate.hcp_fields import Resource, time_of
from cloud_pilot.hcp.arguments import OneRun
from cloud_pilot.hcp.partial import figures, or_warning
from cloud_pilot.tools.envelope import Result


def heading(run: Resource) -> dict[str, Any]:
    return {"runId": run.id, "runStatus": run.fields["status"]}


def get_run(reader: Reader, asked: OneRun) -> Result:
    run = reader.run(asked.run_id, "created_by")
    return {"result": {"run": {**run.shown(), "createdBy": _field(run, "created-by", "name")}}}


def plan_summary(reader: Reader, asked: OneRun) -> Result:
    run = reader.run(asked.run_id, "plan")
    plan = run.included("plan") or reader.fetch(run, "plan")
    note = {} if plan else {"note": "The run has no plan yet."}
    return {"result": {"run": run.shown(), "plan": figures(reader, plan), **note}}


def cost_estimate(reader: Reader, asked: OneRun) -> Result:
    run = reader.run(asked.run_id, "cost_estimate")
    estimate = run.included("cost-estimate") or reader.fetch(run, "cost-estimate")
    result = {**heading(run), "costEstimate": figures(reader, estimate)}
    if not estimate:
        result["note"] = "The run has no cost estimate. Cost estimation may be off for the organisation."
    elif unpriced := estimate.fields["unmatchedResourcesCount"]:
        reader.warn(f"The costs leave out {unpriced} resources that HCP Terraform cannot price.")
    return {"result": result}


def timeline(reader: Reader, asked: OneRun) -> Result:
    """The states that the run entered, and what people did to it, oldest first."""
    run = reader.run(asked.run_id)
    events = or_warning(reader, "Who did what", lambda: reader.all(run, "run-events", {"include": "actor,comment"}))
    created = time_of(run.fields["createdAt"])
    entries: list[tuple[datetime | None, dict[str, Any]]] = [(created, {"status": "created"})]
    entries += [(time, {"status": state}) for state, time in run.times.items()]
    for event in events or ():
        facts = {"actor": _field(event, "actor", "name"), "comment": _field(event, "comment", "body")}
        entry = {"event": event.fields["action"], **{key: value for key, value in facts.items() if value}}
        entries.append((time_of(event.fields["at"]), entry))
    # Only the time of creation has a fraction of a second, which would put it after the states of the same second.
    timed = sorted(((time.replace(microsecond=0), entry) for time, entry in entries if time), key=lambda pair: pair[0])
    listed = [
        {"at": f"{time.astimezone(UTC):%FT%TZ}", "elapsedSeconds": int((time - timed[0][0]).total_seconds()), **entry}
        for time, entry in timed
    ]
    return {"result": {**heading(run), "timeline": listed + [entry for time, entry in entries if not time]}}


def _field(owner: Resource, relation: str, name: str) -> Any:
    return related.fields.get(name) if (related := owner.included(relation)) else None
