"""Sends a request to a host that the operator has listed for a provider that is none of the clouds."""

import json

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, PilotError
from cloud_pilot.providers.conduct import in_doubt
from cloud_pilot.providers.raw import MAX_BODY_BYTES, REFUSAL_STATUS, RawReply, RawRequest, Relayed, too_large
from cloud_pilot.providers.rest.request import Outgoing
from cloud_pilot.providers.rest.transport import NoAnswerError, TooLargeError, transmit


def send(request: RawRequest, deadline: Deadline, *, changes: bool) -> Relayed:
    """Once, and without following a redirect. The answer is uncompressed, so that it can be searched."""
    # The query stays in the path, as the provider wrote it.
    outgoing = Outgoing(request.method, request.host, request.target, [], dict(request.headers), request.body)
    try:
        reply = transmit(outgoing, "", deadline, MAX_BODY_BYTES)
    except NoAnswerError as error:
        raise (in_doubt(error) if changes and error.was_sent else error) from None
    except TooLargeError:
        raise (in_doubt(too_large("Its answer")) if changes else too_large("An answer")) from None
    problem = CloudError(f"{request.host} answered {reply.status}.")
    if changes and (reply.status >= 500 or reply.status == 408):
        return Relayed(reply, "unknown", error=in_doubt(problem))
    return Relayed(reply, "ok") if reply.status < 400 else Relayed(reply, "failed", error=problem)


def failure(error: PilotError, status: int = REFUSAL_STATUS) -> RawReply:
    """With the message in each of the places where API clients tend to look for one."""
    body = {"message": error.message, "error": error.message, "errors": [{"message": error.message}]}
    return RawReply(status, [("content-type", "application/json")], json.dumps(body).encode())
