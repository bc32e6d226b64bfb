"""cloud-pilot approve, and cloud-pilot reject"""

import json
import sys
import textwrap
import time
from argparse import Namespace
from contextlib import closing, nullcontext
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.changes.model import Change, Plan
from cloud_pilot.changes.views import decision_command, summary, without_binary
from cloud_pilot.changes.watcher import SERVERS_TURN_SECONDS, wait_for_start
from cloud_pilot.errors import RefusedError
from cloud_pilot.gate.masking import MASK
from cloud_pilot.gate.roles import HOST
from cloud_pilot.pilot import Pilot
from cloud_pilot.store.aws_service import AwsService
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import standing
from mcp_edge.cli import display
from mcp_edge.cli.change_text import call_line, diff_lines, impact_lines, summary_lines
from mcp_edge.cli.choosing import named, offer
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import has_person, local_caller, say
from mcp_edge.signals import interruptible

_DEPLOYMENTS_TURN_SECONDS = 60


def require_person(action: str) -> None:
    if not has_person():
        raise RefusedError(f"Only a person can {action}. Run this command yourself, on a terminal.", code="no_terminal")


def approve(options: Namespace) -> int:
    if not options.id:
        with closing(Pilot(settings_of(options))) as pilot:
            waiting = pilot.parts.ledger.listing.awaiting(lambda scope: True)
        return offer(waiting, if_none="Nothing waits for approval.", as_json=options.json)
    require_person("approve")
    with closing(Pilot(settings_of(options))) as pilot:
        approval, ledger, approver = pilot.parts.approval, pilot.parts.ledger, local_caller()
        change = approval.awaiting(named(ledger, options.id).id, approver)
        _show(change, ledger.plan(change.id))
        print("\nApprove and run this? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise RefusedError(
                f"Not approved. It waits until it expires, or until `{decision_command(change, 'reject')}`.",
                code="not_approved",
            )
        change, problem = approval.approve(change.id, approver, principal_of(pilot))
        say(f"Approved. {problem}".strip(), aside=True)
        wait_for_start(ledger, change.id, _DEPLOYMENTS_TURN_SECONDS if pilot.wiring else SERVERS_TURN_SECONDS)
        result = standing(ledger, change.id, change.owner, 0) if pilot.wiring else _run(pilot, change)
        while result["status"] == "running" and ledger.get(change.id, None).state != "approved":
            result = standing(ledger, change.id, change.owner, 60)
        if ledger.get(change.id, None).state == "approved":
            hint = "It stays approved, and runs when its requester calls execute with its id."
            result["warnings"] = [*result.get("warnings", ()), hint]
        # What the script returned is for its requester; the approver is told what was done.
        outcome = {key: value for key, value in result.items() if key not in ("result", "logs", "next")}
        return display.show(outcome, as_json=options.json)


def _run(pilot: Pilot, change: Change) -> Result:
    """A cloud's change that no server has taken runs in this process, and so has to end in order with it."""
    is_ours = (
        not (change.workspace or change.is_on_host) and pilot.parts.ledger.get(change.id, None).state == "approved"
    )
    with interruptible(pilot) if is_ours else nullcontext():
        return pilot.run_approved(change)


def reject(options: Namespace) -> int:
    with closing(Pilot(settings_of(options))) as pilot:
        change = named(pilot.parts.ledger, options.id)
        change, problem = pilot.parts.approval.reject(change.id, local_caller(), options.reason, principal_of(pilot))
    result = {
        "status": "ok",
        "id": change.id,
        "result": f"Rejected {change.id}.",
        "warnings": [problem] * bool(problem),
    }
    return display.show(result, as_json=options.json)


def principal_of(pilot: Pilot) -> str:
    """Anyone can have any user name on their own machine."""
    if pilot.wiring is None:
        return ""
    return str(AwsService("sts", "token service", pilot.wiring.region).call("get_caller_identity")["Arn"])


def _show(change: Change, plan: Plan) -> None:
    """From the stored change alone. The totals come last, beside the question, however long the list is."""
    views = plan.views
    for view in views:
        _step(view)
    totals = summary(views)
    lines = ["", f"Change {change.id}, asked for by {change.owner}"]
    if plan.program.undo:
        lines.append(f"It undoes {plan.program.undo}.")
    if stack := plan.stack:
        lines.append(
            f"It is the {stack['kind']} of revision {stack['revision']} of the workspace {stack['workspace']}."
        )
    if change.ticket:
        lines.append(f"Ticket, as the agent gave it: {json.dumps(change.ticket, ensure_ascii=False)}")
    lines += [
        f"{'Host' if plan.host else 'Account'} {name.removeprefix(HOST)} is {number}."
        for name, number in plan.account_ids.items()
    ]
    lines += summary_lines(totals)
    if masked := sum(jsontext.dumps(view["params"]).count(MASK) for view in views):
        lines.append(f"Values that are masked here, and will be sent as the agent gave them: {masked}")
    lines += [f"The dry run warned: {json.dumps(warning, ensure_ascii=False)}" for warning in plan.warnings]
    lines.append(f"Expires in {max(change.until - time.time(), 0) / 60:.0f} min.")
    say("\n".join(lines), aside=True)


def _step(view: dict[str, Any]) -> None:
    lines = ["", f"Step {view['step']}: {call_line(view)}  [{view['access']}]", _params(view)]
    if "resource" in view and view["account"].startswith(HOST):
        lines.append(f"  It acts on {json.dumps(view['resource'], ensure_ascii=False)}")
    lines += [f"  {line}" for line in (*diff_lines(view), *impact_lines(view))]
    for lookup in view.get("impact", {}).get("lookups", ()):
        lines += [f"  It uses step {lookup['step']}, the read {call_line(lookup)}", _params(lookup)]
    say("\n".join(lines), aside=True)


def _params(view: dict[str, Any]) -> str:
    # As JSON, in which nothing that the agent wrote can start a line of its own.
    params = without_binary(view["params"])
    text = json.dumps(params, ensure_ascii=False)
    text = text if len(text) < 110 else json.dumps(params, indent=2, ensure_ascii=False)
    return textwrap.indent(text, "  | ")
