"""The part of a `Relaying` that is the same for every REST API. One is made for each job."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, Generic, TypeVar

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.catalog.routes import Route
from cloud_pilot.errors import CloudError, PilotError, RefusedError
from cloud_pilot.providers.conduct import in_doubt
from cloud_pilot.providers.contract import Account, Actor, Call
from cloud_pilot.providers.raw import (
    MAX_BODY_BYTES,
    REFUSAL_STATUS,
    Holdings,
    RawReply,
    RawRequest,
    Reading,
    Relayed,
    Resource,
)
from cloud_pilot.providers.rest.adapter import RestAdapter, leaves_doubt
from cloud_pilot.providers.rest.relay_reading import (
    Parts,
    UnreadableError,
    pairs_of,
    params_of,
    parts_of,
    unrecognised,
)
from cloud_pilot.providers.rest.request import Outgoing, expanded
from cloud_pilot.providers.rest.transport import NoAnswerError, TooLargeError

A = TypeVar("A", bound=RestAdapter[Any])

UNKNOWN = "it is no operation in the catalog. If it is a new one, `cloud-pilot catalog refresh` adds it."
_PLAIN_HEADERS = ("accept", "accept-language", "content-type", "content-md5", "if-*", "range", "user-agent")


class RestRelaying(ABC, Generic[A]):
    kept_headers: Sequence[str] = ()
    """Patterns for those that are sent on beside the plain ones and the operation's own. The rest are dropped."""
    signature: Sequence[str] = ()
    """Patterns, in lower case, for the headers and query names of the dummy signature. They are always dropped."""

    def __init__(self, adapter: A) -> None:
        self.adapter = adapter

    @abstractmethod
    def serves(self, host: str) -> bool:
        """Whether the host is in one of the cloud's domains."""

    @abstractmethod
    def key_of(self, request: RawRequest) -> str:
        """The dummy key in its signature or token, or nothing."""

    @abstractmethod
    def read(self, parts: Parts, catalog: Catalog, account: Account, home: str) -> list[Reading]:
        """Finds the operation and its region, and calls `routed` or `reading`. It may raise an `UnreadableError`."""

    @abstractmethod
    def error_body(self, request: RawRequest, code: str, message: str, status: int) -> dict[str, Any] | bytes:
        """In the cloud's own form: JSON as a dict, XML as bytes."""

    @abstractmethod
    def holdings(self, resources: Sequence[Resource], catalog: Catalog) -> Holdings:
        """See `relay_holdings`."""

    def outgoing(self, call: Call, reading: Reading) -> Outgoing:
        """What was recognised, bound for the adapter's host. Extend it to set `signing`."""
        request = reading.request
        path, _, query = request.target.partition("?")
        host = self.adapter.host(call)
        return Outgoing(request.method, host, path, pairs_of(query), dict(request.headers), request.body)

    def received(self, call: Call, reading: Reading, reply: RawReply) -> RawReply:
        """Sees each answer, and gives the one that the provider gets."""
        return reply

    def check(self, operation: Operation, params: Mapping[str, Any], actor: Actor) -> None:
        """For refusals beyond those of `Adapter.complete`."""

    def routed(self, parts: Parts, route: Route, catalog: Catalog, region: str, **more: Any) -> Reading:
        """For a request that is laid out as `request.laid_out` does it. Its path is written anew from the route."""
        operation = route.operation
        path = expanded(operation, route.values)
        if path.count("/") != parts.path.count("/"):
            raise UnreadableError("an encoded slash would change its route.")
        shapes = catalog.shapes(operation.service)
        members = shapes(operation.input).members if operation.input else {}
        wire = operation.binding.get("names", {})
        own = [wire.get(name, name).lower() for name, each in members.items() if each.location == "header"]
        params = params_of(parts, operation, shapes, route.values)
        return self.reading(replace(parts, path=path), operation, params, region, own, **more)

    def reading(
        self,
        parts: Parts,
        operation: Operation,
        params: dict[str, Any],
        region: str,
        own_headers: Sequence[str] = (),
        **more: Any,
    ) -> Reading:
        """`params` must say all that the path, query and body do. `more` sets other fields of the `Reading`."""
        kept = (*_PLAIN_HEADERS, *self.kept_headers, *own_headers)
        headers = {name: value for name, value in parts.headers.items() if _is_among(name, kept)}
        target = Outgoing(parts.method, parts.host, parts.path, parts.query).target
        request = RawRequest(parts.method, parts.host, target, headers, parts.body)
        return Reading(operation, params, region, request, **{"lenient": True, "completable": True, **more})

    def recognise(self, request: RawRequest, catalog: Catalog, account: Account, home: str) -> list[Reading]:
        try:
            parts, dropped = parts_of(request), ("authorization", "cookie", *self.signature)
            query = [pair for pair in parts.query if not _is_among(pair[0], dropped)]
            headers = {name: value for name, value in parts.headers.items() if not _is_among(name, dropped)}
            readings = self.read(replace(parts, query=query, headers=headers), catalog, account, home)
        except UnreadableError as error:
            raise unrecognised(request, str(error)) from None
        if not readings:
            raise unrecognised(request, UNKNOWN)
        # Such as a URL that HCL has some other provider fetch, which must not gain our credentials on its way.
        if not self.key_of(request):
            raise unrecognised(request, "it has no credentials, so it is not from the cloud's own provider.")
        return readings

    def send(self, call: Call, reading: Reading) -> Relayed:
        adapter = self.adapter
        try:
            reply = adapter.send_once(self.outgoing(call, reading), call.actor, MAX_BODY_BYTES)
        except NoAnswerError as error:
            raise (in_doubt(error) if call.changes and error.was_sent else error) from None
        except TooLargeError as error:
            raise (in_doubt(CloudError(error.message)) if call.changes else error) from None
        # An SDK would follow it to whatever host it names. A request that is sent on has not run.
        if 300 <= reply.status < 400 and reply.header("location"):
            raise CloudError(f"{call.operation.name} was redirected to a host that is not followed. Check its region.")
        request_id, objection = adapter.request_id(reply), adapter.objection(reply)
        given = self.received(call, reading, reply)
        if objection is None:
            return Relayed(given, "ok", request_id)
        failure = adapter.error_of(objection, reply, call.actor.account)
        if call.changes and leaves_doubt(objection, reply):
            return Relayed(given, "unknown", request_id, in_doubt(failure))
        return Relayed(given, "failed", request_id, failure)

    def parse(self, reading: Reading, reply: RawReply) -> dict[str, Any]:
        return self.adapter.data_of(reading.operation, reply)

    def failure(self, request: RawRequest, error: PilotError, status: int = REFUSAL_STATUS) -> RawReply:
        # Providers retry or overlook errors by their code, so it is one that no service has.
        code = "CloudPilotRefused" if isinstance(error, RefusedError) else "CloudPilotFailed"
        message = "".join(each if each.isprintable() else " " for each in error.message)
        body = self.error_body(request, code, message, status)
        return (
            RawReply(status, [("content-type", "application/xml")], body)
            if isinstance(body, bytes)
            else json_reply(body, status)
        )


def json_reply(body: Mapping[str, Any], status: int = 200) -> RawReply:
    return RawReply(status, [("content-type", "application/json")], json.dumps(body, ensure_ascii=False).encode())


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern) for pattern in patterns)
