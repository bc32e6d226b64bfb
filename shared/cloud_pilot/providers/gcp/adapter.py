"""Google Cloud's adapter. An account is one project."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import jmespath

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.errors import CloudError, ConfigError
from cloud_pilot.providers.contract import Account, Actor, Call, Identity, Reply, Waiter
from cloud_pilot.providers.gcp import credentials, failures, own_identities, places, resolving
from cloud_pilot.providers.gcp.building import host_of, request_of
from cloud_pilot.providers.gcp.completing import completed
from cloud_pilot.providers.gcp.credentials import SignIn
from cloud_pilot.providers.gcp.directory import Directory
from cloud_pilot.providers.gcp.projects import buckets_changed, check_project, listed
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.adapter import Objection, RestAdapter
from cloud_pilot.providers.rest.answers import content, decoded
from cloud_pilot.providers.rest.keyring import Grant
from cloud_pilot.providers.rest.request import Outgoing
from cloud_pilot.providers.sources import Sources

if TYPE_CHECKING:
    from cloud_pilot.providers.raw import Relaying

_UNNAMED = {"env": "application default credentials", "vault": "the token in Vault", "federation": "the AWS identity"}
_POLL_SECONDS = 5


class GcpAdapter(RestAdapter[SignIn]):
    example_region = "europe-west1"
    request_id_headers = ("x-goog-request-id", "x-guploader-uploadid")

    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self._directory = Directory(self._ask)

    def grant(self, account: Account, scope: str) -> Grant[SignIn]:
        return credentials.sign_in(self.sources, account, scope)

    def remedy(self, account: Account) -> str:
        return credentials.remedy(self.sources, account)

    def sign(self, request: Outgoing, actor: Actor) -> None:
        signed_in = self.keyring.get(actor, request.signing.get("scope", ""))
        request.headers["authorization"] = f"Bearer {signed_in.token}"
        if signed_in.quota_project:
            request.headers["x-goog-user-project"] = signed_in.quota_project

    def host(self, call: Call) -> str:
        return host_of(call)

    def build(self, call: Call) -> Outgoing:
        return request_of(call)

    def objection(self, reply: RawReply) -> Objection | None:
        return failures.objection(reply)

    def default_region(self, account: Account) -> str:
        return ((stored := self.stored(account)) and stored.region) or places.GLOBAL

    def is_region(self, name: str) -> bool:
        return places.is_region(name)

    def is_global(self, operation: Operation, region: str) -> bool:
        return places.is_global(operation)

    def located(self, operation: Operation, params: Mapping[str, Any]) -> str:
        return places.located(operation, params)

    def regions_named(self, params: Mapping[str, Any]) -> Iterable[str]:
        return places.regions_named(params)

    def resolve(
        self, catalog: Catalog, service: str, action: str, params: Mapping[str, Any]
    ) -> tuple[Operation, Mapping[str, Any]]:
        return resolving.resolve(catalog, service, action, params)

    def complete(self, operation: Operation, params: dict[str, Any], actor: Actor, region: str) -> dict[str, Any]:
        project = self.account_id(actor)
        whole = completed(operation, params, project, region)
        check_project(operation, whole, project, partial(self._directory.is_same, actor, project))
        return whole

    def own_resource(self, call: Call, accounts: Sequence[Account]) -> str | None:
        entries = [each.config for each in accounts if each.config.type == "gcp"]
        # With one project there is no other policy to get around, and no need for the right to read a bucket.
        if len(entries) > 1 or any(entry.organization for entry in entries):
            for bucket in buckets_changed(call.operation, call.params):
                self._directory.check_bucket(call.actor, self.account_id(call.actor), bucket)
        principals = self.keyring.get(call.actor).principals
        return own_identities.own_resource(call, accounts, principals, partial(self._ask, call.actor))

    def is_repeatable(self, call: Call) -> bool:
        place = call.operation.binding.get("token")
        holder = call.params.get("body") if place == "body" else call.params
        return bool(place and isinstance(holder, Mapping) and holder.get("requestId"))

    def send(self, call: Call) -> Reply:
        if call.params.get("alt") == "media":
            download = self.exchange(self.build(call), call.actor, changes=call.changes)
            return Reply(content(download), self.request_id(download))
        reply = super().send(call)
        for sign in call.operation.binding.get("shortfalls", ()):
            if jmespath.search(f"{sign['field']} | {sign['when']}", reply.data):
                return replace(reply, incomplete=sign["advice"])
        if cause := failures.broken_stream(reply.data):
            return replace(reply, incomplete=f"It broke off: {cause}")
        return reply

    def validate(self, call: Call) -> bool:
        place, endpoint = call.operation.binding.get("check"), urlsplit(call.actor.account.config.endpoint).hostname
        # An emulator may ignore the flag and make the write.
        is_google = not endpoint or endpoint.endswith(".googleapis.com")
        if not (place and is_google and call.operation.service in listed()["validating"].split()):
            return False
        holder = call.params.get("body", {}) if place == "body" else call.params
        # The caller's idempotency token is kept for the real write.
        checking = {name: value for name, value in holder.items() if name != "requestId"} | {"validateOnly": True}
        params = {**call.params, "body": checking} if place == "body" else checking
        self.exchange(self.build(replace(call, params=params)), call.actor)
        return True

    def waiter(self, service: str, name: str) -> Waiter:
        return Waiter(_POLL_SECONDS, failures.judge)

    def identity(self, actor: Actor) -> Identity:
        project = self.account_id(actor)
        try:
            self._directory.look_up(actor, project)
        except CloudError as error:
            # The token was accepted, and few identities need the right to read the project itself.
            if error.status != 403:
                raise
        principals = self.keyring.get(actor).principals
        return Identity(project, principals[0] if principals else _UNNAMED[self.sources.kind(actor.account)])

    def account_id(self, actor: Actor) -> str:
        if not (project := actor.account.id or actor.account.config.account_id or self.keyring.get(actor).project):
            raise ConfigError(
                f"Account {actor.account.name} has no project, and its credentials name none. "
                "Set `project` in its entry, or GOOGLE_CLOUD_PROJECT."
            )
        return project

    def regions(self, actor: Actor) -> list[str]:
        return self._directory.regions(actor, self.account_id(actor))

    def members(self, actor: Actor) -> list[Account]:
        parent, found = actor.account, []
        for project in self._directory.active_projects(actor):
            name = re.sub(r"[^\w.-]", "-", project)
            config = replace(parent.config, name=name, id=project, project=project, organization=None)
            found.append(Account(config, project, parent))
        return found

    def relaying(self) -> "Relaying":
        from cloud_pilot.providers.gcp.raw.relaying import GcpRelaying

        return GcpRelaying(self)

    def _ask(self, actor: Actor, request: Outgoing) -> dict[str, Any]:
        return decoded(self.exchange(request, actor))


def create(sources: Sources) -> GcpAdapter:
    return GcpAdapter(sources)
