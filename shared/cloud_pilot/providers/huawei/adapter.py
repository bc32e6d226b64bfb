"""Calls Huawei Cloud's APIs, as the catalog describes them."""

import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cloud_pilot.catalog.model import Operation
from cloud_pilot.errors import CloudError, InputError
from cloud_pilot.providers.contract import Account, Actor, Call, Identity, Reply, Waiter
from cloud_pilot.providers.huawei import credentials, signing
from cloud_pilot.providers.huawei.bodies import read_body, write_body
from cloud_pilot.providers.huawei.completing import completed, regions_in
from cloud_pilot.providers.huawei.credentials import Keys
from cloud_pilot.providers.huawei.directory import Directory
from cloud_pilot.providers.huawei.failures import objection_in
from cloud_pilot.providers.huawei.hosts import REGION, host_of, is_account_wide, service_host
from cloud_pilot.providers.huawei.listings import checked_page, limit_for
from cloud_pilot.providers.huawei.own_identity import own_identity
from cloud_pilot.providers.huawei.waiters import waiter_for
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.adapter import Objection, RestAdapter
from cloud_pilot.providers.rest.keyring import Grant
from cloud_pilot.providers.rest.request import Outgoing, laid_out
from cloud_pilot.providers.sources import Sources
from cloud_pilot.spelling import quoted

if TYPE_CHECKING:
    from cloud_pilot.catalog.file import Catalog
    from cloud_pilot.providers.raw import Relaying

CLIENT_TOKEN = "X-Client-Token"

_VERSIONED = re.compile(r"(\w+)/(v\d+)")
_METADATA = "x-obs-meta"


class HuaweiAdapter(RestAdapter[Keys]):
    example_region = "ap-southeast-1"
    request_id_headers = ("x-request-id", "x-obs-request-id", "x-iam-trace-id", "x-openstack-request-id")

    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self.directory = Directory(self)

    def grant(self, account: Account, scope: str) -> Grant[Keys]:
        return credentials.grant(self.sources, account)

    def remedy(self, account: Account) -> str:
        return credentials.remedy(self.sources, account)

    def default_region(self, account: Account) -> str:
        stored = keys.region if (keys := self.stored(account)) else ""
        if stored and not self.is_region(stored):
            raise InputError(f"The region in Vault, {quoted(stored)}, is not one.", code="unknown_region")
        return stored or "cn-north-4"

    def is_region(self, name: str) -> bool:
        return bool(REGION.fullmatch(name))

    def is_global(self, operation: Operation, region: str) -> bool:
        if operation.service in ("sts", "obs"):
            return operation.service == "sts" or operation.name == "ListBuckets"
        if is_account_wide(operation):
            return operation.service != "ccm"
        return bool(host := service_host(operation, region)) and not REGION.search(host)

    def resolve(
        self, catalog: "Catalog", service: str, action: str, params: Mapping[str, Any]
    ) -> tuple[Operation, Mapping[str, Any]]:
        """As in hcloud, the version that has the plain name can be named too."""
        found = _VERSIONED.fullmatch(action)
        plain = catalog.operation(service, found[1]) if found else None
        is_meant = plain and found and plain.binding["version"] == found[2]
        return plain if plain and is_meant else catalog.operation(service, action), params

    def regions_named(self, params: Mapping[str, Any]) -> Iterable[str]:
        return regions_in(params)

    def complete(self, operation: Operation, params: dict[str, Any], actor: Actor, region: str) -> dict[str, Any]:
        if operation.service == "obs" and operation.name == "CreateBucket" and "body" not in params:
            params = {**params, "body": {"Location": region}}
        return completed(operation, params, actor, region, self.directory)

    def own_resource(self, call: Call, accounts: Sequence[Account]) -> str | None:
        if call.operation.service not in ("iam", "sts"):
            return None
        return own_identity(call, self.keyring.get(call.actor), self.directory)

    def host(self, call: Call) -> str:
        return host_of(call.operation, call.params, call.region)

    def build(self, call: Call) -> Outgoing:
        binding = call.operation.binding
        plain = {name: value for name, value in call.params.items() if name not in ("body", _METADATA)}
        request = laid_out(replace(call, params=plain | limit_for(call)), self.host(call))
        if (subresource := binding.get("subresource")) and subresource not in plain:
            request.query.append((subresource, ""))
        metadata = call.params.get(_METADATA, {})
        request.headers |= {f"{_METADATA}-{name.lower()}": value for name, value in metadata.items()}
        if self.is_repeatable(call):
            request.headers.setdefault(CLIENT_TOKEN.lower(), str(uuid.uuid4()))
        write_body(request, call)
        return self.scoped(request, call)

    def scoped(self, request: Outgoing, call: Call) -> Outgoing:
        """With the project or the account that it is for, and what its signer needs to know."""
        binding, actor = call.operation.binding, call.actor
        if is_account_wide(call.operation):
            request.headers["x-domain-id"] = self.directory.domain(actor)
        elif binding["credentials"] == "Basic":
            own = (call.params.get(name) for name, kind in binding.get("filled", {}).items() if kind == "project")
            project = next(own, None) or request.headers.get("x-project-id")
            request.headers["x-project-id"] = project or self.directory.project(actor, call.region)
        request.signing = {
            "credentials": binding["credentials"],
            "derived": binding.get("derived"),
            "region": call.region,
            "bucket": call.params.get("bucket_name"),
        }
        return signing.ObsOutgoing(**vars(request)) if binding["credentials"] == "Obs" else request

    def is_repeatable(self, call: Call) -> bool:
        return call.changes and bool(call.operation.input) and CLIENT_TOKEN in call.shapes(call.operation.input).members

    def sign(self, request: Outgoing, actor: Actor) -> None:
        signing.sign(request, self.keyring.get(actor))

    def objection(self, reply: RawReply) -> Objection | None:
        return objection_in(reply)

    def data_of(self, operation: Operation, reply: RawReply) -> dict[str, Any]:
        return read_body(operation, reply)

    def send(self, call: Call) -> Reply:
        reply = super().send(call)
        doubt = "" if call.changes else checked_page(call, reply.data)
        return replace(reply, incomplete=doubt) if doubt else reply

    def validate(self, call: Call) -> bool:
        body = call.params.get("body")
        if not (call.operation.binding.get("dryRun") and isinstance(body, dict)):
            return False
        # The caller's own token is kept for the write itself.
        params = {name: value for name, value in call.params.items() if name != CLIENT_TOKEN}
        check = replace(call, params={**params, "body": {**body, "dry_run": True}}, changes=False)
        self.exchange(self.build(check), call.actor)
        return True

    def waiter(self, service: str, name: str) -> Waiter:
        return waiter_for(service, name)

    def identity(self, actor: Actor) -> Identity:
        domain = self.directory.domain(actor)
        try:
            return Identity(domain, self.directory.caller(actor).get("principal_urn", ""))
        except CloudError:
            # STS is not in every region, and IAM has just accepted the keys.
            return Identity(domain, f"iam::{domain}")

    def account_id(self, actor: Actor) -> str:
        return self.directory.domain(actor)

    def regions(self, actor: Actor) -> list[str]:
        return sorted(set(self.directory.regions(actor).values()))

    def relaying(self) -> "Relaying":
        from cloud_pilot.providers.huawei.raw.relaying import HuaweiRelaying

        return HuaweiRelaying(self)


def create(sources: Sources) -> HuaweiAdapter:
    return HuaweiAdapter(sources)
