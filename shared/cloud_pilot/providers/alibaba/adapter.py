"""Calls Alibaba Cloud."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from cloud_pilot import echoes
from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.catalog.readers.alibaba.endpoints import REGION
from cloud_pilot.catalog.readers.alibaba.parameters import CHECK_PASSED
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, CredentialsError
from cloud_pilot.providers.alibaba import addressing, answers, credentials, failures, layout, signing
from cloud_pilot.providers.alibaba.credentials import Keys
from cloud_pilot.providers.alibaba.own_identities import Principal, own_resource
from cloud_pilot.providers.alibaba.spelling import respelled
from cloud_pilot.providers.alibaba.waiters import waiter_for
from cloud_pilot.providers.conduct import dry_run_ignored, in_doubt
from cloud_pilot.providers.contract import Account, Actor, Call, Identity, Reply, Waiter
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.adapter import Objection, RestAdapter
from cloud_pilot.providers.rest.answers import decoded
from cloud_pilot.providers.rest.keyring import Grant
from cloud_pilot.providers.rest.request import Outgoing
from cloud_pilot.providers.sources import Sources

if TYPE_CHECKING:
    from cloud_pilot.providers.raw import Relaying

_SOURCE = "source"
"""The keyring's scope for the keys that an account's role is assumed with."""
_SECONDS_TO_SIGN_IN = 15
_VERSIONS = {"sts": "2015-04-01", "ecs": "2014-05-26"}


def create(sources: Sources) -> "AlibabaAdapter":
    return AlibabaAdapter(sources)


class AlibabaAdapter(RestAdapter[Keys]):
    example_region = "cn-hangzhou"
    request_id_headers = ("x-acs-request-id", "x-oss-request-id", "x-log-requestid", "x-fc-request-id")

    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self._principals: dict[str, Principal] = {}

    def grant(self, account: Account, scope: str) -> Grant[Keys]:
        config = account.config
        if scope == _SOURCE or not config.role_arn:
            keys = credentials.keys_of(account, self.sources)
            return Grant(keys, (keys.secret, keys.token))
        actor = Actor("", account, Deadline(_SECONDS_TO_SIGN_IN))
        params = {"RoleArn": config.role_arn, "RoleSessionName": "cloud-pilot", "ExternalId": config.external_id}
        try:
            found = self._ask(actor, "sts", "AssumeRole", params, _SOURCE)["Credentials"]
            keys = Keys(found["AccessKeyId"], found["AccessKeySecret"], found["SecurityToken"])
            return Grant(keys, (keys.secret, keys.token), datetime.fromisoformat(found["Expiration"]).timestamp())
        except (CloudError, LookupError, TypeError, ValueError) as error:
            why = error.message if isinstance(error, CloudError) else "The answer holds no credentials."
            why = echoes.without_values(why, [config.external_id])
            raise CredentialsError(
                f"Account {account.name} could not assume {config.role_arn}. {why} Check the role's trust policy."
            ) from None

    def remedy(self, account: Account) -> str:
        return credentials.remedy(account, self.sources)

    def default_region(self, account: Account) -> str:
        stored = self.stored(account, _SOURCE if account.config.role_arn else "")
        return (stored.region if stored else credentials.profile_region(account)) or self.example_region

    def is_region(self, name: str) -> bool:
        return bool(REGION.fullmatch(name))

    def is_global(self, operation: Operation, region: str) -> bool:
        return bool(operation.binding.get("global"))

    def resolve(
        self, catalog: Catalog, service: str, action: str, params: Mapping[str, Any]
    ) -> tuple[Operation, Mapping[str, Any]]:
        operation = catalog.operation(service, action)
        addressing.check_route(catalog, operation, params)
        return operation, respelled(operation, catalog.shapes(operation.service), params)

    def located(self, operation: Operation, params: Mapping[str, Any]) -> str:
        named = addressing.named_region(operation, params)
        return named if self.is_region(named) else ""

    def regions_named(self, params: Mapping[str, Any]) -> Iterable[str]:
        return addressing.regions_in(params)

    def complete(self, operation: Operation, params: dict[str, Any], actor: Actor, region: str) -> dict[str, Any]:
        binding, region = operation.binding, addressing.serving_region(operation, params, region)
        addressing.endpoint_of(operation, region)
        addressing.label_of(operation, params)
        addressing.check_gateway_values(operation, params)
        name = binding.get("region")
        return (
            {**params, name: region}
            if name and not params.get(name) and binding.get("regionUse") != "filters"
            else params
        )

    def host(self, call: Call) -> str:
        region = addressing.serving_region(call.operation, call.params, call.region)
        call.check_region(region)
        endpoint = addressing.endpoint_of(call.operation, region)
        per_account = addressing.is_per_account(endpoint)
        label = self.account_id(call.actor) if per_account else addressing.label_of(call.operation, call.params)
        return f"{label}.{endpoint}" if label else endpoint

    def build(self, call: Call) -> Outgoing:
        return replace(layout.laid_out(call, self.host(call)), signing=self.signing_of(call))

    def signing_of(self, call: Call) -> dict[str, Any]:
        binding = call.operation.binding
        return {
            "gateway": binding.get("gateway"),
            "anonymous": binding.get("anonymous"),
            "bucket": call.params.get("bucket", ""),
            "region": call.region,
        }

    def sign(self, request: Outgoing, actor: Actor) -> None:
        anonymous, scope = request.signing.get("anonymous"), request.signing.get("scope", "")
        signing.sign(request, None if anonymous else self.keyring.get(actor, scope))

    def is_repeatable(self, call: Call) -> bool:
        token = call.operation.binding.get("token")
        return bool(token) and call.params.get(str(token)) != ""

    def objection(self, reply: RawReply) -> Objection | None:
        return failures.objection_to(reply)

    def data_of(self, operation: Operation, reply: RawReply) -> dict[str, Any]:
        return answers.data_of(operation, reply)

    def send(self, call: Call) -> Reply:
        reply, operation = super().send(call), call.operation
        if error := self.error_within(call, reply.data, reply.request_id):
            raise error
        data = reply.data
        if operation.binding.get("gateway") == "oss" and operation.output and not operation.binding.get("download"):
            data = answers.typed(data, operation.output, call.shapes)
        return Reply(data, reply.request_id, reply.incomplete or answers.shortfall(call, data))

    def error_within(self, call: Call, data: Mapping[str, Any], request_id: str | None) -> CloudError | None:
        """The failure that an answer with status 200 reports."""
        if not (objection := failures.objection_within(call.operation, data)):
            return None
        error = self.error_of(objection, RawReply(200, [("x-acs-request-id", request_id or "")]), call.actor.account)
        return in_doubt(error) if call.changes and failures.INTERNAL.match(objection.code) else error

    def validate(self, call: Call) -> bool:
        binding = call.operation.binding
        # With SuccessFirst, ECS passes a batch whatever its check finds.
        if not (flag := binding.get("dryRun")) or call.params.get("BatchOptimization") == "SuccessFirst":
            return False
        params = {name: value for name, value in call.params.items() if name != binding.get("token")}
        try:
            self.send(replace(call, params={**params, flag: True}, changes=False))
        except CloudError as error:
            if CHECK_PASSED.search(error.code):
                return True
            raise
        raise dry_run_ignored(call.operation.name)

    def is_denial(self, error: CloudError) -> bool:
        """Not by the status: a 403 is also what a resource in the wrong state gives."""
        return bool(failures.DENIED.search(error.code))

    def waiter(self, service: str, name: str) -> Waiter:
        return waiter_for(service, name)

    def own_resource(self, call: Call, accounts: Sequence[Account]) -> str | None:
        scopes = ("", _SOURCE) if call.actor.account.config.role_arn else ("",)
        return own_resource(call, accounts, lambda: [self._principal(call.actor, scope) for scope in scopes])

    def identity(self, actor: Actor) -> Identity:
        principal = self._principal(actor, "", afresh=True)
        return Identity(principal.account_id, principal.arn)

    def account_id(self, actor: Actor) -> str:
        role = actor.account.config.role_arn
        return role.split(":")[3] if role else self._principal(actor, "").account_id

    def regions(self, actor: Actor) -> list[str]:
        return sorted(each["RegionId"] for each in self._ask(actor, "ecs", "DescribeRegions", {})["Regions"]["Region"])

    def relaying(self) -> "Relaying":
        from cloud_pilot.providers.alibaba.raw.relaying import AlibabaRelaying

        return AlibabaRelaying(self)

    def _principal(self, actor: Actor, scope: str, *, afresh: bool = False) -> Principal:
        key = self.keyring.get(actor, scope).id
        if afresh or key not in self._principals:
            data = self._ask(actor, "sts", "GetCallerIdentity", {}, scope)
            if not str(data.get("AccountId")).isdecimal():
                raise CloudError("GetCallerIdentity named no account. Check any endpoint or proxy settings.")
            self._principals[key] = Principal(str(data["AccountId"]), data.get("Arn", ""), data.get("UserId", ""), key)
        return self._principals[key]

    def _ask(self, actor: Actor, service: str, action: str, params: dict[str, str], scope: str = "") -> dict[str, Any]:
        """One of the adapter's own calls, which need no catalog."""
        region = actor.account.config.region or self.default_region(actor.account)
        # Two of the finance regions have no hosts of their own for these.
        host = f"{service}.aliyuncs.com" if "finance" in region else f"{service}.{region}.aliyuncs.com"
        query, headers = [pair for pair in params.items() if pair[1]], layout.action_headers(action, _VERSIONS[service])
        return decoded(self.exchange(Outgoing("POST", host, "/", query, headers, signing={"scope": scope}), actor))
