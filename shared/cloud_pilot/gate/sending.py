"""Sends an admitted call, joins its pages and says what its answer lacks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.catalog.params import canonical
from cloud_pilot.errors import PilotError
from cloud_pilot.gate import disclosure
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.request import Answer
from cloud_pilot.gate.run import Run
from cloud_pilot.providers.paging import Joined, Page, join


def send(admitted: Admitted, run: Run, *, reveal: bool = False) -> Answer:
    """With `reveal`, secrets are left in: the answer is for the product itself, or goes through `shown` next."""
    call, action = admitted.call, admitted.action
    metadata: dict[str, Any] = {"account": call.actor.account.name, "region": admitted.facts["region"]}
    masked = 0

    def fetch(tokens: Mapping[str, Any]) -> Page:
        nonlocal masked
        try:
            more = canonical(call.operation, admitted.shapes, tokens, whole=False) if tokens else {}
            reply = admitted.adapter.send(replace(call, params={**call.params, **more}) if more else call)
        except PilotError as error:
            disclosure.clean_error(error, admitted)
            raise
        if reply.request_id:
            metadata.setdefault("requestId", reply.request_id)
        if reply.replaced:
            metadata["replaced"] = True
        if reply.incomplete:
            metadata["truncated"] = True
            run.warn(f"{action} is incomplete. {reply.incomplete}")
        data, size, cleaned = disclosure.without_own_credentials(reply.data, admitted)
        if cleaned:
            run.warn(f"The answer of {action} held cloud-pilot's own credentials, which are always masked.")
        # Page by page, so that the time it takes counts when the join decides whether another page fits.
        kept, count = (data, 0) if reveal else disclosure.without_secrets(data, admitted)
        masked += count
        return Page(data, kept, size)

    paging = call.operation.paging
    joined = join(paging, call.params, fetch, run.deadline, changes=call.changes) if paging else Joined(fetch({}).kept)
    metadata.update(_shortfalls(joined, admitted, run))
    return Answer(joined.data, metadata if reveal else _noting_masks(metadata, masked, admitted, run))


def shown(answer: Answer, admitted: Admitted, run: Run) -> Answer:
    """The answer as the caller may see it."""
    data, masked = disclosure.without_secrets(answer.data, admitted)
    return Answer(data, _noting_masks(answer.metadata, masked, admitted, run))


def _noting_masks(metadata: dict[str, Any], masked: int, admitted: Admitted, run: Run) -> dict[str, Any]:
    if not masked:
        return metadata
    run.warn(f"Secret values in the answer of {admitted.action} are masked, because allowSecrets is off.")
    return {**metadata, "masked": masked}


def _shortfalls(joined: Joined, admitted: Admitted, run: Run) -> dict[str, Any]:
    """Warns of whatever the answer lacks, and gives the metadata that says so. Neither ever holds a secret."""
    call, action = admitted.call, admitted.action
    where = f"{action} in {call.actor.account.name}/{admitted.facts['region']}"
    metadata: dict[str, Any] = {"pages": joined.pages} if joined.pages > 1 else {}
    advice = ""
    if joined.rest and disclosure.holds_secrets(joined.rest, admitted):
        advice = f"The key to the rest is secret and allowSecrets is off, so narrow the request. Cause: {joined.why}"
    elif joined.rest:
        metadata["nextParams"] = joined.rest
        rest = jsontext.dumps(joined.rest)
        how = rest if len(rest) < 200 else "this answer's nextParams (in a script, metadata.nextParams)"
        advice = f"For the rest, add {how} to its params. Cause: {joined.why}"
    elif flags := [name for name in call.operation.leftovers if joined.data.get(name)]:
        advice = f"Its answer has {' and '.join(flags)} set. search shows the parameters that ask for the rest."
    if advice:
        metadata["truncated"] = True
        run.warn(f"{where} is incomplete. {advice}", kind=f"incomplete {action}")
    if failures := [name for name in call.operation.failures if joined.data.get(name)]:
        metadata["failures"] = failures
        run.warn(
            f"{where} reports items that failed or were left out. See {' and '.join(failures)} in its answer.",
            kind=f"failures {action}",
        )
    return metadata
