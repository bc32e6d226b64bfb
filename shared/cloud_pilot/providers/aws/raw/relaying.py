"""The AWS side of the relay."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from botocore.awsrequest import HeadersDict
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError, create_parser
from botocore.retries.standard import RetryContext, ThrottledRetryableChecker
from urllib3.exceptions import HTTPError

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, LimitError, PilotError, RefusedError
from cloud_pilot.providers.aws import failures, regions
from cloud_pilot.providers.aws.clients import Clients
from cloud_pilot.providers.aws.credentials import Keyring
from cloud_pilot.providers.aws.exchange import NEVER_CONNECTED
from cloud_pilot.providers.aws.raw import envelope, transport
from cloud_pilot.providers.aws.raw.addressing import Address, address_of
from cloud_pilot.providers.aws.raw.decoding import UnreadableError
from cloud_pilot.providers.aws.raw.error_forms import error_reply
from cloud_pilot.providers.aws.raw.holdings import AwsHoldings
from cloud_pilot.providers.aws.raw.recognition import Match, operation_model, recognise, unrecognised
from cloud_pilot.providers.aws.values import Converter
from cloud_pilot.providers.conduct import in_doubt
from cloud_pilot.providers.contract import Account, Actor, Call
from cloud_pilot.providers.raw import REFUSAL_STATUS, Holdings, RawReply, RawRequest, Reading, Relayed, Resource

_BUCKET_ARN = re.compile(r"arn:[\w-]+:s3:::[^/]+")
_ERROR = re.compile(rb"\s*(<\?xml[^>]*>)?\s*<Error>")
_UNREADABLE = (ResponseParserError, ValueError, KeyError, TypeError, AttributeError)


class AwsRelaying:
    def __init__(self, clients: Clients, keyring: Keyring) -> None:
        self._clients, self._keyring = clients, keyring

    def serves(self, host: str) -> bool:
        return bool(envelope.subdomain(host))

    def key_of(self, request: RawRequest) -> str:
        try:
            return envelope.scope_of(request).key
        except UnreadableError as error:
            raise unrecognised(request, str(error)) from None

    def recognise(self, request: RawRequest, catalog: Catalog, account: Account, home: str) -> list[Reading]:
        matches, scope = recognise(request, catalog), envelope.scope_of(request)
        region = scope.region or next(filter(regions.partition_of, request.host.split(".")[::-1]), home)
        if region != home and self._is_home(matches[0], account, home, region):
            region = home
        return [_reading(match, catalog, region, signed=bool(scope.key)) for match in matches]

    def check(self, operation: Operation, params: Mapping[str, Any], actor: Actor) -> None:
        account = actor.account
        made, name = account.config.created_roles, operation.name
        bounded = name in ("CreateRole", "CreateUser")
        if not (made and operation.service == "iam" and (bounded or name in ("CreatePolicy", "CreateInstanceProfile"))):
            return
        needs = [] if params.get("Path", "/").startswith(made.path) else [f'path = "{made.path}"']
        if bounded and params.get("PermissionsBoundary") != made.boundary:
            needs.append(f'permissions_boundary = "{made.boundary}"')
        if needs:
            raise RefusedError(
                f"Account {account.name} allows iam:{name} only within its permissions boundary. "
                f"Give the resource {' and '.join(needs)}.",
                code="outside_boundary",
            )

    def send(self, call: Call, reading: Reading) -> Relayed:
        reply = self._exchange(call, reading)
        # An SDK would follow this to whatever host it names. A request that is sent on has not run.
        if reply.status in (307, 308) and call.operation.service == "s3":
            region = HeadersDict(reply.headers).get("x-amz-bucket-region", "")
            if regions.partition_of(region):
                reply = self._exchange(replace(call, region=region), reading)
        headers = HeadersDict(reply.headers)
        request_id = headers.get("x-amzn-requestid") or headers.get("x-amz-request-id")
        if call.changes and call.operation.service == "s3" and reply.status == 200 and _ERROR.match(reply.body):
            # S3 has sent its status before it finishes a copy.
            reply = replace(reply, status=500)
        if reply.status < 300:
            return Relayed(reply, "ok", request_id)
        if reply.status < 400 and "location" in headers:
            raise CloudError(f"{call.operation.name} was redirected to a host that is not followed. Check its region.")
        parsed: Any = {"ResponseMetadata": {"HTTPStatusCode": reply.status}}
        with suppress(*_UNREADABLE):
            parsed = _parsed(reading, reply)
        error = failures.explain(ClientError(parsed, ""), call.actor.account, call.operation.service, call.region)
        assert isinstance(error, CloudError)
        if error.code in failures.REJECTED_CREDENTIALS:
            self._keyring.forget(call.actor)
        throttled = ThrottledRetryableChecker().is_retryable(RetryContext(1, parsed_response=parsed))
        if call.changes and not throttled and (reply.status >= 500 or reply.status == 408):
            return Relayed(reply, "unknown", request_id, in_doubt(error))
        return Relayed(reply, "failed", request_id or error.request_id, error)

    def parse(self, reading: Reading, reply: RawReply) -> dict[str, Any]:
        try:
            parsed = _parsed(reading, reply)
        except _UNREADABLE:
            raise CloudError(f"The answer of {reading.operation.name} is malformed. Check the endpoint.") from None
        del parsed["ResponseMetadata"]
        return dict(Converter(Deadline(0)).convert(parsed))

    def failure(self, request: RawRequest, error: PilotError, status: int = REFUSAL_STATUS) -> RawReply:
        return error_reply(request, error, status)

    def holdings(self, resources: Sequence[Resource], catalog: Catalog) -> Holdings:
        return AwsHoldings(resources, catalog)

    def _is_home(self, match: Match, account: Account, home: str, signed_for: str) -> bool:
        """Whether `execute` in the home region makes this very request, as it does for IAM in any region."""
        with suppress(PilotError):
            address = self._address(account, match.service, match.name, match.params, home)[1]
            if envelope.subdomain(urlsplit(address.url).netloc):
                return address.signing_region == signed_for
            # For an emulator botocore signs in whichever region it is given.
            return match.service != "s3" and regions.is_global(match.service, match.name, home)
        return False

    def _address(
        self, account: Account, service: str, name: str, params: Mapping[str, Any], region: str
    ) -> tuple[Any, Address]:
        try:
            client = self._clients.get(account, service, region)
            return client, address_of(client, name, params)
        except (BotoCoreError, KeyError) as cause:
            raise failures.explain(cause, account, service, region) from None

    def _exchange(self, call: Call, reading: Reading) -> RawReply:
        actor, service = call.actor, call.operation.service
        client, address = self._address(actor.account, service, call.operation.name, call.params, call.region)
        if service == "s3":
            call.check_region(address.signing_region)
        keys = self._keyring.get(actor) if reading.signed else None
        request = transport.prepared(client, reading.request, address, actor, keys)
        actor.deadline.check()
        try:
            return transport.exchange(client, request)
        except (BotoCoreError, HTTPError, LimitError) as cause:
            error = failures.explain(cause, actor.account, service, call.region)
            if call.changes and not isinstance(cause, NEVER_CONNECTED):
                raise in_doubt(error) from None
            raise error from None


def _reading(match: Match, catalog: Catalog, region: str, *, signed: bool) -> Reading:
    tokens = operation_model(match.service, match.name).idempotent_members
    # The provider keeps a bucket's tags through S3 Control.
    of_bucket = match.service == "s3control" and _BUCKET_ARN.fullmatch(str(match.params.get("ResourceArn")))
    return Reading(
        catalog.operation(match.service, match.name),
        match.params,
        region,
        match.request,
        match.protocol,
        signed=signed,
        repeatable=any(match.params.get(name) for name in tokens),
        invocation=match.request.headers.get("amz-sdk-invocation-id", ""),
        harmless=(match.service, match.name) == ("sts", "GetCallerIdentity"),
        part_of="s3" if of_bucket else "",
    )


def _parsed(reading: Reading, reply: RawReply) -> Any:
    operation = operation_model(reading.operation.service, reading.operation.name)
    # The parser would take bytes for text.
    body = bytearray(reply.body) if operation.has_streaming_output and reply.status < 300 else reply.body
    response = {"status_code": reply.status, "headers": HeadersDict(reply.headers), "body": body}
    return create_parser(reading.protocol).parse(response, operation.output_shape)
