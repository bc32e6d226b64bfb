"""A host's connection test and the key that it offers, for a person. A deployment's edge has no route, so it asks."""

from collections.abc import Callable
from typing import Any

from cloud_pilot.caller import Caller
from cloud_pilot.calls.messages import body_of
from cloud_pilot.errors import PilotError
from cloud_pilot.hosts.model import Host
from cloud_pilot.pilot import Pilot
from cloud_pilot.tools.envelope import Result, failure

KIND = "hostCheck"


def log_in(pilot: Pilot, caller: Caller, alias: str) -> dict[str, Any]:
    """`alias`, `user`, `ms` and `warnings`, or it raises."""
    return _ask(pilot, {"caller": list(caller), "alias": alias})


def offered_key(pilot: Pilot, caller: Caller, host: Host) -> str:
    """It sends no credential, so the host need not be in the catalog yet."""
    offering = [host.alias, host.address, host.user, host.port]
    return str(_ask(pilot, {"caller": list(caller), "offering": offering})["hostKey"])


def answer(pilot: Callable[[], Pilot], message: dict[str, Any]) -> Result:
    """The execute function's side."""
    try:
        question = body_of(message, KIND)
        return {"status": "ok", "result": _check(pilot(), question)}
    except PilotError as error:
        return failure(error)


def _ask(pilot: Pilot, question: dict[str, Any]) -> dict[str, Any]:
    return dict(pilot.parts.forwarding.ask(KIND, question)["result"]) if pilot.wiring else _check(pilot, question)


def _check(pilot: Pilot, question: dict[str, Any]) -> dict[str, Any]:
    from cloud_pilot.gate.host_check import HostCheck

    parts = pilot.parts
    check = HostCheck(pilot.config, parts.audit, Caller(*question["caller"]))
    if "offering" in question:
        return {"hostKey": check.offered_key(Host(*question["offering"]))}
    return check.log_in(question["alias"], parts.inventory, lambda: parts.host_credentials)
