"""A tool call or a check of accounts or a host from the edge, or work from dispatch. Only it has agents' roles."""

import time

from aws_lambda_powertools.utilities.typing import LambdaContext

from cloud_pilot import account_health, host_health
from cloud_pilot.back_end import answer, carry_out
from cloud_pilot.calls.messages import ToolCall, Work
from cloud_pilot.errors import PilotError
from cloud_pilot.tools.envelope import Result, failure
from functions import current
from functions.telemetry import Event, count, logger, observed


@observed
def handler(event: Event, context: LambdaContext) -> Result | None:
    arrived = time.monotonic()
    if account_health.KIND in event:
        return account_health.answer(current.for_cloud_calls, event)
    if host_health.KIND in event:
        return host_health.answer(current.pilot, event)
    if "work" in event:
        work = Work.from_json(event)
        logger.set_correlation_id(work.correlation)
        if result := carry_out(current.for_cloud_calls(), work):
            _log("Work ended", result, id=work.id)
        return None
    try:
        call = ToolCall.from_json(event)
        logger.set_correlation_id(call.correlation or call.id)
        result = answer(current.for_cloud_calls(), call, arrived)
    except PilotError as error:
        logger.error(error.message)
        count("Faults")
        return failure(error)
    _log("Call answered", result, tool=call.tool, caller=call.caller.name)
    return result


def _log(message: str, result: Result, **facts: str) -> None:
    code = result.get("error", {}).get("code")
    logger.info(message, extra={"status": result["status"], "code": code, **facts})
    count("Faults", code == "internal_error")
