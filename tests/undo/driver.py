"""Makes writes through the gate and undoes them."""

import json
import re
from dataclasses import dataclass

from cloud_pilot.errors import CloudError
from tests.harness.agent import ok
from tests.harness.scripts import script


@dataclass
class Undone:
    refusals: list[str]
    """Why the undo was refused, or left a write alone."""
    cannot: str


@dataclass
class Earlier:
    """A part of an earlier write's answer, as the JavaScript that finds it."""

    expression: str

    def __getitem__(self, key):
        return Earlier(f"{self.expression}[{key!r}]")


def do_and_undo(agent, writes, between):
    """Previews and makes the writes as one change, calls `between()`, then previews and runs its undo.

    A write is `(service, action, params)`, where params may be a function of the earlier writes' answers.
    """
    body = "const answers = [];"
    for service, action, params in writes:
        text = json.dumps(
            params(Earlier("answers")) if callable(params) else params, default=lambda part: f"<{part.expression}>"
        )
        body += f"""answers.push(await call("{service}:{action}", {re.sub(r'"<(answers[^>]*)>"', lambda found: found[1], text)}));"""
    done = _run(agent, **script(body))
    ok(done)
    between()
    undone = _run(agent, undo=done["id"])
    code = undone.get("error", {}).get("code")
    assert code in (None, "later_change", "not_checked", "nothing_to_undo"), undone
    cannot = " ".join(change["cannotUndo"] for change in done["changes"] if "cannotUndo" in change)
    gone = [warning for warning in undone.get("warnings", ()) if "already gone" in warning]
    return Undone([undone["error"]["message"]] if code in ("later_change", "not_checked") else gone, cannot)


def _run(agent, **arguments):
    result = agent.execute(**arguments)
    return agent.settled(agent.execute(change=result["id"])) if result["status"] == "needs_dry_run" else result


def reading(agent):
    def read(service, action, params):
        result = agent.query(service=service, action=action, params=params)
        if result["status"] == "error":
            raise CloudError(result["error"]["message"], code=result["error"]["code"])
        return agent.whole(result)["result"]

    return read
