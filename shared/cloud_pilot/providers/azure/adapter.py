"""Azure's adapter. An account is one subscription."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.catalog.placeholders import holds_placeholder
from cloud_pilot.errors import CloudError, ConfigError
from cloud_pilot.providers.azure import credentials, own_identity, places, polling
from cloud_pilot.providers.azure.addressing import addressed
from cloud_pilot.providers.azure.clouds import cloud_of
from cloud_pilot.providers.azure.credentials import Token
from cloud_pilot.providers.azure.directory import Directory
from cloud_pilot.providers.azure.failures import objection_in
from cloud_pilot.providers.azure.filling import GLOBAL, check_subscription, filled, graph_scoped, path_of
from cloud_pilot.providers.azure.links import Link
from cloud_pilot.providers.azure.requests import built
from cloud_pilot.providers.azure.validation import validated
from cloud_pilot.providers.contract import Account, Actor, Call, Identity, Reply, Waiter
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.adapter import Objection, RestAdapter
from cloud_pilot.providers.rest.answers import decoded
from cloud_pilot.providers.rest.keyring import Grant
from cloud_pilot.providers.rest.request import Outgoing
from cloud_pilot.providers.sources import Sources

if TYPE_CHECKING:
    from cloud_pilot.providers.raw import Relaying

_REGION = re.compile(r"[a-z][a-z0-9]{1,40}")
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_VALIDATED = ("Deployments_CreateOrUpdate", "DeploymentStacks_CreateOrUpdate")
_POLL_SECONDS = 10


class AzureAdapter(RestAdapter[Token]):
    example_region = "westeurope"
    request_id_headers = ("x-ms-request-id", "x-ms-correlation-request-id")

    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self._directory = Directory(self.exchange)
        self._subscriptions: dict[str, str] = {}
        self._claims: dict[str, Mapping[str, Any]] = {}

    def grant(self, account: Account, scope: str) -> Grant[Token]:
        grant = credentials.sign_in(self.sources, account, scope)
        self._claims[str(grant.value.claims.get("oid"))] = grant.value.claims
        return grant

    def token(self, actor: Actor, host: str = "") -> Token:
        """The subscriptions of an organisation share their entry's."""
        account = actor.account.parent or actor.account
        return self.keyring.get(replace(actor, account=account), host or cloud_of(account).management)

    def own_secrets(self, actor: Actor) -> Sequence[str]:
        return self.keyring.secrets(actor.account.parent or actor.account)

    def error_of(self, objection: Objection, reply: RawReply, account: Account) -> CloudError:
        return super().error_of(objection, reply, account.parent or account)

    def remedy(self, account: Account) -> str:
        return credentials.remedy(self.sources, account)

    def host(self, call: Call) -> str:
        cloud = cloud_of(call.actor.account)
        return cloud.logs if call.operation.binding.get("host") == "logs" else cloud.management

    def sign(self, request: Outgoing, actor: Actor) -> None:
        request.headers["authorization"] = f"Bearer {self.token(actor, request.host).text}"

    def objection(self, reply: RawReply) -> Objection | None:
        return objection_in(reply)

    def default_region(self, account: Account) -> str:
        stored = self.stored(account.parent or account, cloud_of(account.parent or account).management)
        return (stored and places.region_in(stored.region)) or GLOBAL

    def is_region(self, name: str) -> bool:
        return _REGION.fullmatch(name) is not None

    def is_global(self, operation: Operation, region: str) -> bool:
        return "location" not in operation.binding

    def located(self, operation: Operation, params: Mapping[str, Any]) -> str:
        return places.located(operation, params)

    def regions_named(self, params: Mapping[str, Any]) -> Iterable[str]:
        return places.named(params)

    def resolve(
        self, catalog: Catalog, service: str, action: str, params: Mapping[str, Any]
    ) -> tuple[Operation, Mapping[str, Any]]:
        operation, given = addressed(catalog, service, action, params)
        return (polling.as_polled(catalog, operation, given) if "polls" in operation.binding else operation), given

    def complete(self, operation: Operation, params: dict[str, Any], actor: Actor, region: str) -> dict[str, Any]:
        subscription = partial(self.account_id, actor)
        if "polls" in operation.binding:
            for url in () if holds_placeholder(params) else filter(None, map(params.get, ("url", "resultUrl"))):
                link = Link.parse(url)
                link.check_host(actor.account)
                check_subscription(link.path, subscription)
            return params
        params = filled(operation, params, region, subscription)
        if operation.service == "Microsoft.ResourceGraph" and operation.name.startswith("Resource"):
            params = graph_scoped(params, subscription(), organization=bool(actor.account.config.organization))
        return params

    def own_resource(self, call: Call, accounts: Sequence[Account]) -> str | None:
        if "polls" in call.operation.binding:
            return None
        actor = call.actor
        self.token(actor)
        return own_identity.touched(
            call,
            path_of(call.operation, call.params),
            list(self._claims.values()),
            lambda principal: self._directory.assignments(actor, self.account_id(actor), principal),
        )

    def build(self, call: Call) -> Outgoing:
        return built(call, self.host(call))

    def send(self, call: Call) -> Reply:
        if "polls" in call.operation.binding:
            return Reply(polling.polled(call.params, partial(self._follow, call.actor)))
        self.check_existing_regions(call)
        if call.operation.method == "HEAD":
            return self._existence(call)
        reply = super().send(call)
        if not call.operation.completion:
            return reply
        if (poll := reply.data.pop(polling.PROGRESS, None)) and call.operation.target:
            version = urlencode({"api-version": call.params["api-version"]})
            poll = polling.with_resource(
                poll, f"https://{self.host(call)}{path_of(call.operation, call.params)}?{version}"
            )
        if poll and poll["url"]:
            reply.data[polling.PROGRESS] = poll
        return reply

    def data_of(self, operation: Operation, reply: RawReply) -> dict[str, Any]:
        data = decoded(reply)
        if (link := operation.binding.get("link")) in data and operation.paging:
            data[operation.paging.inputs[0]] = data.pop(link)
        if operation.completion and (poll := polling.progress(operation.method, reply, data)):
            data[polling.PROGRESS] = poll
        return data

    def check_existing_regions(self, call: Call) -> None:
        """Raises if a write is about a resource that is outside `allowedRegions`."""
        if call.changes and call.actor.account.config.allowed_regions:
            path, listed = path_of(call.operation, call.params), partial(self._directory.resources, call.actor)
            for region in sorted(places.occupied(call.operation.method, path, listed)):
                call.check_region(region)

    def validate(self, call: Call) -> bool:
        self.check_existing_regions(call)
        operation, actor = call.operation, call.actor
        if operation.service != "Microsoft.Resources" or not operation.name.startswith(_VALIDATED):
            return False
        return validated(self.build(call), actor, self.exchange, partial(self._follow, actor))

    def waiter(self, service: str, name: str) -> Waiter:
        return Waiter(_POLL_SECONDS, polling.judge)

    def identity(self, actor: Actor) -> Identity:
        subscription, claims = self.account_id(actor), self.token(actor).claims
        self._directory.confirm(actor, subscription)
        names = map(claims.get, ("upn", "unique_name", "xms_mirid", "appid", "oid"))
        return Identity(subscription, str(next(filter(None, names), "unknown")))

    def account_id(self, actor: Actor) -> str:
        account = actor.account
        if known := account.id or account.config.account_id or self._subscriptions.get(account.name):
            return known
        found = self.token(actor).subscription.lower() or self._directory.only_subscription(actor)
        if not _GUID.fullmatch(found):
            raise ConfigError(f"The subscription_id of account {account.name} is not a GUID. Correct it in Vault.")
        return self._subscriptions.setdefault(account.name, found)

    def regions(self, actor: Actor) -> list[str]:
        return self._directory.regions(actor, self.account_id(actor))

    def members(self, actor: Actor) -> list[Account]:
        return self._directory.members(actor)

    def relaying(self) -> "Relaying":
        from cloud_pilot.providers.azure.raw.relaying import AzureRelaying

        return AzureRelaying(self)

    def _existence(self, call: Call) -> Reply:
        try:
            return replace(super().send(call), data={"exists": True})
        except CloudError as error:
            if error.status != 404:
                raise
            return Reply({"exists": False}, error.request_id)

    def _follow(self, actor: Actor, link: Link) -> RawReply:
        return self.exchange(Outgoing("GET", cloud_of(actor.account).management, link.target), actor)


def create(sources: Sources) -> AzureAdapter:
    return AzureAdapter(sources)
