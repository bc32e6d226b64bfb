"""The change that an operator's command is about, whoever asked for it."""

import sys
from collections.abc import Sequence

from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.changes.model import Change
from cloud_pilot.errors import NotFoundError
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.standing import listed
from mcp_edge.cli import display
from mcp_edge.cli.terminal import say


def named(ledger: Ledger, change_id: str) -> Change:
    if change := ledger.find(change_id):
        return change
    raise NotFoundError(
        f"There is no change {change_id[:40]} here. Check the id, or give the CLOUD_PILOT_HOME, --config or "
        "--deployment of the server that asked."
    )


def offer(changes: Sequence[Change], *, if_none: str, as_json: bool) -> int:
    """For a command that was given no id."""

    def body(result: Result) -> None:
        display.work(result["results"])
        sys.stdout.flush()
        say("Run the command again with one of these ids." if changes else if_none, aside=True)

    found = [{**listed(change), "requester": change.owner} for change in changes]
    return display.show({"status": "ok", "results": found}, as_json=as_json, body=body)
