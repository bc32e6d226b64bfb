"""Lets a provider follow the URLs that Azure gave it for a long-running operation. The catalog has few of them."""

from dataclasses import replace
from urllib.parse import urlsplit

from cloud_pilot.catalog.model import Access, Operation
from cloud_pilot.catalog.readers.azure.paths import POLL
from cloud_pilot.errors import CloudError
from cloud_pilot.providers.azure.raw.hosts import is_manager
from cloud_pilot.providers.conduct import in_doubt
from cloud_pilot.providers.contract import Account, Call
from cloud_pilot.providers.raw import RawReply, RawRequest
from cloud_pilot.providers.rest.relay_reading import Parts, parts_of

_HEADERS = ("azure-asyncoperation", "location", "operation-location")


class Polls:
    """Those of one job."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], tuple[Operation, str]] = {}

    def find(self, parts: Parts, account: Account) -> tuple[Operation, str] | None:
        """The operation as which a poll is admitted, and its region."""
        return self._given.get((account.name, parts.path.lower())) if parts.method == "GET" else None

    def note(self, call: Call, request: RawRequest, reply: RawReply) -> RawReply:
        """Gives the answer with each such URL on the host that the provider asked, whatever the account's endpoint."""
        headers = []
        for name, value in reply.headers:
            if name.lower() not in _HEADERS:
                headers.append((name, value))
            elif url := self._checked(call, request, value):
                headers.append((name, url))
            # Without it the provider would take unfinished work for done.
            elif reply.status == 202 or name.lower() != "location":
                error = CloudError(f"{call.operation.name} gave a URL to poll that is not Resource Manager's.")
                raise in_doubt(error) if call.changes else error
        return replace(reply, headers=headers)

    def _checked(self, call: Call, request: RawRequest, url: str) -> str:
        account, origin = call.actor.account, call.operation
        endpoint = account.config.endpoint.rstrip("/")
        if endpoint and url.startswith(f"{endpoint}/"):
            url = f"https://{request.host}{url.removeprefix(endpoint)}"
        try:
            split = urlsplit(url)
            target = f"{split.path}?{split.query}".rstrip("?")
            path = parts_of(RawRequest("GET", "", target, {})).path.lower()
        except ValueError:
            return ""
        if split.scheme != "https" or not is_manager(split.netloc.lower().removesuffix(":443")):
            return ""
        # A resource's own URL stays the read that it is.
        if path != request.target.partition("?")[0].lower():
            of_write = call.changes or bool(origin.binding.get("ofWrite"))
            poll = Operation(origin.service, POLL, Access.READ, "", output=origin.output, method="GET")
            self._given[account.name, path] = (poll._replace(binding={"ofWrite": of_write}), call.region)
        return f"https://{request.host}{target}"
