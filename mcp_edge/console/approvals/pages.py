"""The pages of Approvals. Each is built from what is stored, and none changes anything but by a POST."""

import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from starlette.responses import Response

from cloud_pilot.changes.approval import MAX_REASON_LENGTH
from cloud_pilot.changes.console_address import change_path
from cloud_pilot.changes.model import Change, Plan
from cloud_pilot.errors import InputError, NotFoundError, RefusedError
from mcp_edge.console.approvals.dossier import Dossier
from mcp_edge.console.approvals.lines import between, length, lines_of
from mcp_edge.console.approvals.outcome import Outcome, outcome_of
from mcp_edge.console.door import Door
from mcp_edge.console.view import Endpoint, View, Visit, console_area
from mcp_edge.pages.headers import redirect, security_headers

log = logging.getLogger("cloud_pilot")

_AREA = console_area(Path(__file__).parent)
_CHARACTERS_A_PAGE = 200_000


def approvals_view(door: Door) -> View:
    endpoints = [
        Endpoint("/console", _queue),
        Endpoint("/console/code.js", _script),
        Endpoint(change_path("{id}"), _change),
        Endpoint(change_path("{id}"), partial(_decide, door), "POST"),
        Endpoint(change_path("{id}") + "/steps/{number}", _step),
    ]
    return View("approvals", _AREA, endpoints)


def _queue(visit: Visit) -> Response:
    parts = visit.pilot.parts
    changes = parts.ledger.listing.awaiting(visit.sees)
    response = _page(visit, "queue.html", changes=changes, names=parts.people.names(each.owner for each in changes))
    if not changes:
        response.headers["Refresh"] = "10"
    return response


def _change(visit: Visit, status: int = 200, notice: str = "") -> Response:
    parts, query = visit.pilot.parts, visit.request.query_params
    change = visit.change(visit.request.path_params["id"])
    if change.id.startswith("job_"):
        return redirect(f"/console/jobs/{change.id}")
    plan, outcome = _plan(visit, change), outcome_of(parts.ledger, change)
    dossier = Dossier(_views(plan, outcome), outcome.by_step)
    page = _page_number(visit, dossier.pages)
    repeated = tuple(warning for _, warning in dossier.warnings)
    here = change_path(change.id) + f"?page={page}" * (page > 1)
    response = _page(
        visit,
        "change.html",
        status=status,
        here=None if visit.request.method == "GET" else here,
        change=change,
        plan=plan,
        outcome=outcome,
        dossier=dossier,
        page=page,
        # A plan's warnings repeat those of its resources, each after an address.
        cautions=[text for text in plan.warnings if not text.endswith(repeated)] if plan else [],
        outputs=plan and plan.stack and lines_of({"params": plan.stack["plan"].get("outputs", {})}),
        names=parts.people.names([change.owner, change.approver]),
        needs_another=parts.approval.needs_another(change, visit.visitor.caller.name),
        notice=notice or "untold" * ("untold" in query),
        reason=visit.form.get("reason", ""),
        longest_reason=MAX_REASON_LENGTH,
    )
    if outcome.state == "running":
        response.headers["Refresh"] = f"2; url={here}"
    return response


def _step(visit: Visit) -> Response:
    change, number = visit.change(visit.request.path_params["id"]), visit.request.path_params["number"]
    views = _views(_plan(visit, change), outcome_of(visit.pilot.parts.ledger, change))
    if (view := next((view for view in views if str(view.get("step", "")) == number), None)) is None:
        raise NotFoundError("The change has no such step.")
    lines = lines_of(view)
    pages = length(lines) // _CHARACTERS_A_PAGE + 1
    page = _page_number(visit, pages)
    shown = between(lines, (page - 1) * _CHARACTERS_A_PAGE, page * _CHARACTERS_A_PAGE)
    return _page(visit, "step.html", change=change, view=view, lines=shown, page=page, pages=pages)


def _decide(door: Door, visit: Visit) -> Response:
    approval, approver, decision = visit.pilot.parts.approval, visit.visitor.caller.name, visit.form.get("decision")
    change = visit.change(visit.request.path_params["id"])
    if not visit.has_code:
        return _change(visit, 403, "wrong_code")
    try:
        if decision == "approve":
            change, problem = approval.approve(change.id, approver, door.principal())
            visit.pilot.see_through(change.id)
        elif decision == "reject":
            reason = " ".join(visit.form.get("reason", "").split())
            change, problem = approval.reject(change.id, approver, reason, door.principal())
        else:
            raise InputError("decision must be approve or reject.")
    except RefusedError as error:
        if error.code != "not_awaiting":
            raise
        return _change(visit, 409, "too_late")
    if problem:
        log.warning("%s: %s", change.id, problem)
    return redirect(change_path(change.id) + "?untold" * bool(problem))


def _script(visit: Visit) -> Response:
    source = Path(__file__).with_name("code.js").read_bytes()
    return Response(source, headers=security_headers(), media_type="text/javascript")


def _page(visit: Visit, template: str, **values: Any) -> Response:
    """A page has the console's code in it only if the request had."""
    return visit.page(
        template,
        csp={"script-src": "'self'"} if visit.code else None,
        needs_code=bool(visit.code),
        code=visit.code if visit.has_code else "",
        now=time.time(),
        **values,
    )


def _plan(visit: Visit, change: Change) -> Plan | None:
    """It is kept for as long as the change could be open."""
    with suppress(NotFoundError):
        return visit.pilot.parts.ledger.plan(change.id)
    return None


def _views(plan: Plan | None, outcome: Outcome) -> list[dict[str, Any]]:
    return plan.views if plan else [write for write in outcome.writes if "params" in write]


def _page_number(visit: Visit, pages: int) -> int:
    given = visit.request.query_params.get("page", "1")
    if given not in map(str, range(1, pages + 1)):
        raise NotFoundError("There is no such page.")
    return int(given)
