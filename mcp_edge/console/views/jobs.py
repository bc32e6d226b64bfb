"""Changes and jobs as they run: their progress, logs, writes and outcome."""

from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from cloud_pilot.changes.listing import read_each
from cloud_pilot.changes.model import Change
from cloud_pilot.changes.views import iso
from cloud_pilot.errors import InputError, OutcomeUnknownError, ScriptError, UnavailableError
from cloud_pilot.tofu.jobs import LOG, is_lane
from mcp_edge.console.view import Endpoint, View, Visit
from mcp_edge.console.views.area import AREA, LIVE, SCRIPT

_UNDER_WAY = ("queued", "approved", "running")
_STEPS_SHOWN = 200
_CURSOR = "console/jobs/cursor"
_SLACK_SECONDS = 3_600


def _list(visit: Visit) -> Response:
    cursor = visit.request.query_params.get("cursor", "")
    page = visit.pilot.parts.ledger.listing.history(visit.sees, cursor=cursor and _opened(visit, cursor))
    is_live = not cursor and any(change.state in _UNDER_WAY for change in page.changes)
    # A plan that was applied is listed as the job that did it.
    jobs = {job.id: job for job in page.changes if not (job.ran_as and job.id.startswith("plan_"))}
    states = read_each(lambda job_id: _state(jobs[job_id], _result(visit, jobs[job_id])), list(jobs))
    return visit.page(
        "jobs.html",
        csp=LIVE,
        jobs=list(jobs.values()),
        cursor=page.cursor and visit.pilot.parts.ledger.cipher.seal(_CURSOR, page.cursor),
        states=dict(zip(jobs, states, strict=True)),
        names=visit.pilot.parts.people.names(job.owner for job in page.changes),
        is_first=not cursor,
        is_live=is_live,
        is_lane=is_lane,
    )


def _opened(visit: Visit, cursor: str) -> str:
    """It is encrypted, because it names the last change that was looked at, which may be hidden from this visitor."""
    try:
        return str(visit.pilot.parts.ledger.cipher.open(_CURSOR, cursor))
    except UnavailableError:
        raise InputError("This link to older jobs is damaged. Start again from Jobs.") from None


def _one(visit: Visit) -> Response:
    job = visit.change(visit.request.path_params["id"])
    result = _result(visit, job)
    details = _of_tofu(visit, job, result) if job.workspace else _of_script(visit, job)
    error = result.get("error")
    # What a script returns, logs or throws is for its requester. An approver is told what was done.
    # A select that does not fit quotes what was read.
    if error and not job.workspace and error["code"] in (ScriptError.code, InputError.code):
        error = {**error, "message": ""}
    steps = details.pop("steps")
    return visit.page(
        "job.html",
        csp=LIVE,
        job=job,
        state=_state(job, result),
        names=visit.pilot.parts.people.names((job.owner, job.approver)),
        is_live=job.state in _UNDER_WAY,
        is_lane=is_lane,
        error=error,
        records=_records_link(job),
        steps=steps[-_STEPS_SHOWN:],
        earlier_steps=max(len(steps) - _STEPS_SHOWN, 0),
        **details,
    )


def _result(visit: Visit, job: Change) -> dict[str, Any]:
    return (visit.pilot.parts.ledger.result(job.id) if job.state in ("finished", "lost") else None) or {}


def _state(job: Change, result: dict[str, Any]) -> str:
    """Of this record alone: a job that goes on as another has only finished."""
    if result.get("error", {}).get("code") == OutcomeUnknownError.code:
        return "lost"
    return {"ok": "done", "error": "failed"}.get(result.get("status", ""), job.state)


def _records_link(job: Change) -> str:
    """With its span of time, the search goes straight to the records of an old job."""
    span = {"since": iso(job.created - _SLACK_SECONDS)}
    if job.state == "finished":
        span["until"] = iso(job.until + _SLACK_SECONDS)
    return f"/console/audit?{urlencode({'change': job.id, **span})}"


def _of_tofu(visit: Visit, job: Change, result: dict[str, Any]) -> dict[str, Any]:
    ledger = visit.pilot.parts.ledger
    report = ledger.noted(job.id, "progress") if job.state == "running" else None
    return {
        "progress": report and report["progress"],
        "log": ledger.noted(job.id, LOG),
        "steps": [each for each in result.get("plan", {}).get("resources", ()) if "outcome" in each],
        "plan": result.get("plan"),
        "leads_to": result["id"] if result.get("id", job.id) != job.id else "",
    }


def _of_script(visit: Visit, job: Change) -> dict[str, Any]:
    steps = [entry.view for entry, _ in visit.pilot.parts.ledger.journal(job.id)]
    return {"progress": None, "log": None, "steps": steps, "plan": None, "leads_to": ""}


VIEW = View("jobs", AREA, [Endpoint("/console/jobs", _list), Endpoint("/console/jobs/{id}", _one), SCRIPT])
