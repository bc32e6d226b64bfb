"""Whether each account's credentials work, for the console. A deployment's edge has no cloud rights, so it asks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from cloud_pilot.caller import Caller
from cloud_pilot.calls.messages import body_of
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError, RefusedError, UnavailableError
from cloud_pilot.gate.roles import role_of
from cloud_pilot.gate.run import Run
from cloud_pilot.pilot import Pilot
from cloud_pilot.timing import FUNCTION_SECONDS
from cloud_pilot.tools.envelope import Result, failure

KIND = "health"
_SECONDS = 10


def check(pilot: Pilot, caller: Caller) -> Result:
    """`accounts` as `status` lists them, and `warnings`. It takes an approver's role, and none of the tools."""
    if pilot.wiring is None:
        threads = ThreadPoolExecutor(1)
        try:
            return threads.submit(_ask_clouds, pilot, caller).result(FUNCTION_SECONDS)
        except TimeoutError:
            raise UnavailableError("Too many accounts are slow to answer. Run `cloud-pilot status`.") from None
        finally:
            threads.shutdown(wait=False)
    return pilot.parts.forwarding.ask(KIND, {"caller": list(caller)})


def answer(pilot: Callable[[], Pilot], message: dict[str, Any]) -> Result:
    """The execute function's side."""
    try:
        question = body_of(message, KIND)
        return _ask_clouds(pilot(), Caller(*question["caller"]))
    except PilotError as error:
        return failure(error)


def _ask_clouds(pilot: Pilot, caller: Caller) -> Result:
    from cloud_pilot.tools.overview import overview

    role = role_of(pilot.config, caller)
    if role and not role.approver:
        raise RefusedError("Only an approver can check the accounts. Ask the operator for such a role.")
    # The account's own mode, so that the credentials for writes are tried too. No more than an identity is asked for.
    run = Run(caller, role and replace(role, mode="full"), Deadline(_SECONDS))
    accounts = overview(pilot.parts.gate, run)["accounts"]
    repeats = tuple(f"Account {each['name']} cannot be used" for each in accounts if "error" in each)
    return {"status": "ok", "accounts": accounts, "warnings": [w for w in run.warnings() if not w.startswith(repeats)]}
