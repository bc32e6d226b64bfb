"""Sends an admitted call, joins its pages and says what its answer lacks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.errors import PilotError
from cloud_pilot.gate import disclosure
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.request import Answer
from cloud_pilot.gate.run import Run
from cloud_pilot.providers.paging import Joined, Page, join


def send(admitted: Admitted, run: Run, *, reveal: bool = False) -> Answer:
    """With `reveal`, secrets are left in: the answer is for the product itself, or goes through `shown` next."""
    call, action = admitted.call, admitted.action
    metadata: dict[str, Any] = {"account": call.actor.account.name, "region": call.region}

    def fetch(params: Mapping[str, Any]) -> Page:
        try:
            reply = admitted.adapter.send(call if params is call.params else replace(call, params=params))
        except PilotError as error:
            disclosure.clean_error(error, admitted)
            raise
        if reply.request_id:
            metadata.setdefault("requestId", reply.request_id)
        if reply.incomplete:
            metadata["truncated"] = True
            run.warn(f"{action} is incomplete. {reply.incomplete}")
        data, size, cleaned = disclosure.without_own_credentials(reply.data, admitted)
        if cleaned:
            run.warn(f"The answer of {action} held cloud-pilot's own credentials, which are always masked.")
        return data, size

    paging = None if call.changes else call.operation.paging
    joined = join(paging, call.params, fetch, run.deadline) if paging else Joined(fetch(call.params)[0])
    if joined.pages > 1:
        metadata["pages"] = joined.pages
    if joined.rest:
        metadata.update(truncated=True, nextParams=joined.rest)
        rest = jsontext.dumps(joined.rest)
        how = rest if len(rest) < 200 else f"{' and '.join(joined.rest)} from this answer (metadata.nextParams)"
        run.warn(
            f"{action} in {metadata['account']}/{call.region} is incomplete. For the rest, add {how} to its "
            f"params. Cause: {joined.why}",
            kind=f"incomplete {action}",
        )
    answer = Answer(joined.data, metadata)
    return answer if reveal else shown(answer, admitted, run)


def shown(answer: Answer, admitted: Admitted, run: Run) -> Answer:
    """The answer as the caller may see it."""
    data, masked = disclosure.without_secrets(answer.data, admitted)
    if not masked:
        return answer
    run.warn(f"Secret values in the answer of {admitted.action} are masked, because allowSecrets is off.")
    return Answer(data, {**answer.metadata, "masked": masked})
