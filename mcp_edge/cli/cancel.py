"""cloud-pilot cancel"""

from argparse import Namespace
from contextlib import closing

from cloud_pilot.changes import cancelling
from cloud_pilot.pilot import Pilot
from cloud_pilot.timing import WAIT_SECONDS
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import standing
from mcp_edge.cli import display
from mcp_edge.cli.approval import principal_of
from mcp_edge.cli.choosing import named, offer
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import local_caller


def cancel(options: Namespace) -> int:
    with closing(Pilot(settings_of(options))) as pilot:
        ledger = pilot.parts.ledger
        if not options.id:
            return offer(cancelling.running(ledger), if_none="Nothing is running.", as_json=options.json)
        change = cancelling.cancel(ledger, named(ledger, options.id), local_caller(), principal_of(pilot))
        ended = standing(ledger, change.id, change.owner, WAIT_SECONDS)
    return display.show(_outcome(change.id, ended), as_json=options.json)


def _outcome(change_id: str, ended: Result) -> Result:
    """What the script returned, logged or threw is for its requester."""
    if ended["status"] == "running":
        hint = "It stops once the requests that it has sent are answered. `cloud-pilot cancel` lists it until then."
        return {"status": "running", "id": change_id, "next": hint}
    was_stopped = ended.get("error", {}).get("code") == "cancelled"
    said = f"Stopped {change_id}." if was_stopped else f"{change_id} ended before it could be stopped."
    has_run = ended["status"] in ("ok", "error")
    return {"status": "ok", "id": change_id, "result": said, "changes": ended.get("changes", []) if has_run else []}
