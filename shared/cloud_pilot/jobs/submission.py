"""The message that submits a job."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from cloud_pilot.config.model import Tool
from cloud_pilot.config.rules import require
from cloud_pilot.errors import InputError
from cloud_pilot.parsing import from_json, parse
from cloud_pilot.tools.arguments import ARGUMENTS, MAX_TICKET_LENGTH

MAX_KEY_LENGTH = 200
MAX_MESSAGE_BYTES = 2**20


@dataclass(frozen=True)
class Submission:
    tool: Tool
    idempotency_key: str
    arguments: dict[str, Any] = field(default_factory=dict)
    ticket: str = ""
    version: Literal[1] = 1

    def __post_init__(self) -> None:
        key = self.idempotency_key
        require(
            key.strip() and key.isprintable() and len(key) <= MAX_KEY_LENGTH,
            f"idempotencyKey must be 1 to {MAX_KEY_LENGTH} printable characters, the same each time this job is sent",
        )


def read_submission(body: str) -> Submission:
    """Raises an `InputError` for a message that could never run."""
    if len(body.encode(errors="replace")) > MAX_MESSAGE_BYTES:
        raise InputError("The message is over the queue's 1 MB. Put large content in S3, and refer to it.")
    try:
        data = from_json(body.removeprefix("\ufeff"))
    except ValueError as error:
        raise InputError(f"The message is not JSON: {error}. Send one object, as docs/queue.md shows.") from None
    submission = parse(Submission, data)
    try:
        arguments = parse(ARGUMENTS[submission.tool], submission.arguments)
    except InputError as error:
        raise InputError(f"In arguments: {error}") from None
    tickets = {submission.ticket.strip(), getattr(arguments, "ticket", "").strip()} - {""}
    if len(tickets) > 1 or any(len(ticket) > MAX_TICKET_LENGTH for ticket in tickets):
        raise InputError(f"Give one ticket, of at most {MAX_TICKET_LENGTH} characters, beside arguments or in them.")
    return replace(submission, ticket="".join(tickets))
