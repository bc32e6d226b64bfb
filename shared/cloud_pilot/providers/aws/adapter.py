"""The AWS adapter."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from botocore import xform_name
from botocore.credentials import ReadOnlyCredentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError
from urllib3.exceptions import HTTPError

from cloud_pilot import echoes
from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.errors import CloudError, InputError, PilotError, RefusedError
from cloud_pilot.providers.aws import exchange, failures, regions, validation
from cloud_pilot.providers.aws.clients import Clients
from cloud_pilot.providers.aws.credentials import Keyring, remedy
from cloud_pilot.providers.aws.own_identities import own_resource
from cloud_pilot.providers.aws.sessions import new_session
from cloud_pilot.providers.aws.values import Converter
from cloud_pilot.providers.aws.waiters import load_waiter
from cloud_pilot.providers.conduct import dry_run_ignored, in_doubt
from cloud_pilot.providers.contract import Account, Actor, Adapter, Call, Identity, Reply, Waiter
from cloud_pilot.providers.own_lists import every_item
from cloud_pilot.providers.sources import Sources

if TYPE_CHECKING:
    from cloud_pilot.providers.raw import Relaying

_PREDICT_HOST = re.compile(r"https://realtime\.machinelearning\.[a-z]{2}-[a-z]+-\d\.amazonaws\.com/?")
_AWS_URL = re.compile(r"https://[\w.-]+\.(amazonaws\.com(\.cn)?|api\.aws)(/|$)")
_HOME_REGIONS = {"aws": "us-east-1", "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}


class AwsAdapter:
    example_region = "eu-central-1"

    def __init__(self, sources: Sources) -> None:
        self._clients = Clients()
        self._keyring = Keyring(self._assume_role, sources)
        self._profile_regions: dict[str, str] = {}
        self._identities: dict[str | None, Identity] = {}

    def default_region(self, account: Account) -> str:
        profile = account.config.profile
        if self._keyring.stored.serves(account) and (region := self._keyring.stored.region(account)):
            return region
        if profile not in self._profile_regions:
            # A missing profile is reported by the call, along with its remedy.
            with suppress(BotoCoreError):
                self._profile_regions[profile] = new_session(profile).get_config_variable("region")
        partition = account.config.role_arn.split(":")[1] if account.config.role_arn else "aws"
        return self._profile_regions.get(profile) or _HOME_REGIONS.get(partition, "us-east-1")

    def is_region(self, name: str) -> bool:
        return len(name) < 40 and regions.partition_of(name) is not None

    def is_global(self, operation: Operation, region: str) -> bool:
        return regions.is_global(operation.service, operation.name, region)

    def resolve(
        self, catalog: Catalog, service: str, action: str, params: Mapping[str, Any]
    ) -> tuple[Operation, Mapping[str, Any]]:
        return catalog.operation(service, action), params

    def located(self, operation: Operation, params: Mapping[str, Any]) -> str:
        return ""

    def regions_named(self, params: Mapping[str, Any]) -> Iterable[str]:
        return filter(self.is_region, regions.named(params))

    def complete(self, operation: Operation, params: dict[str, Any], actor: Actor, region: str) -> dict[str, Any]:
        account = actor.account
        match operation.service, operation.name:
            case "s3", "CreateBucket" if region != "us-east-1":
                where = params.get("CreateBucketConfiguration", {})
                if "Location" not in where:
                    return {**params, "CreateBucketConfiguration": {"LocationConstraint": region, **where}}
            case "iam", "CreateRole" | "CreateUser" if made := account.config.created_roles:
                return {"Path": made.path, "PermissionsBoundary": made.boundary, **params}
            case "iam", "CreatePolicy" | "CreateInstanceProfile" if made := account.config.created_roles:
                return {"Path": made.path, **params}
            case "machinelearning", "Predict" if not _PREDICT_HOST.fullmatch(params["PredictEndpoint"]):
                raise RefusedError("PredictEndpoint must be AWS's own: use the EndpointUrl that GetMLModel returns.")
            case "route53", _:
                # botocore keeps only what follows an id's last slash, and an empty id makes another operation's path.
                for name, value in params.items():
                    if name.endswith("Id") and str(value).endswith("/"):
                        raise InputError(f"{name} cannot end with a slash. Give the id itself.", code="invalid_params")
        return params

    def own_resource(self, call: Call, accounts: Sequence[Account]) -> str | None:
        return own_resource(call, accounts, lambda: self._own_identity(call.actor))

    def own_secrets(self, actor: Actor) -> Sequence[str]:
        return self._keyring.secrets(actor)

    def send(self, call: Call) -> Reply:
        operation = call.operation
        return self._call(
            call.actor,
            operation.service,
            operation.name,
            call.params,
            region=call.region,
            changes=call.changes,
            check_region=call.check_region,
        )

    def validate(self, call: Call) -> bool:
        operation = call.operation
        endpoint = self._clients.get(call.actor.account, operation.service, call.region).meta.endpoint_url
        params = validation.dry_run_params(operation, call.shapes, call.params, emulated=not _AWS_URL.match(endpoint))
        if params is None:
            return False
        try:
            self.send(replace(call, params=params, changes=False))
        except CloudError as error:
            if validation.passed(error):
                return True
            raise
        raise dry_run_ignored(operation.name)

    def is_denial(self, error: CloudError) -> bool:
        return validation.denied(error)

    def waiter(self, service: str, name: str) -> Waiter:
        return load_waiter(service, name)

    def identity(self, actor: Actor) -> Identity:
        data = self._call(actor, "sts", "GetCallerIdentity", {}).data
        identity = self._identities[self._keyring.get(actor).access_key] = Identity(data["Account"], data["Arn"])
        return identity

    def account_id(self, actor: Actor) -> str:
        return actor.account.id if actor.account.config.role_arn else self._own_identity(actor).account_id

    def regions(self, actor: Actor) -> list[str]:
        return sorted(each["RegionName"] for each in self._call(actor, "ec2", "DescribeRegions", {}).data["Regions"])

    def members(self, actor: Actor) -> list[Account]:
        parent = actor.account
        rules = parent.config.organization
        assert rules
        found = []
        for member in self._organization_accounts(actor):
            if member.get("State", member.get("Status")) == "ACTIVE":
                roles = f"arn:{member['Arn'].split(':')[1]}:iam::{member['Id']}:role/"
                name = re.sub(r"[^\w.@+-]+", "-", member.get("Name", "")).strip("-.@+")[:64] or member["Id"]
                config = replace(
                    parent.config,
                    name=name,
                    id=member["Id"],
                    role_arn=roles + rules.role,
                    write_role_arn=rules.write_role and roles + rules.write_role,
                    organization=None,
                )
                found.append(Account(config, member["Id"], parent))
        return found

    def relaying(self) -> "Relaying":
        from cloud_pilot.providers.aws.raw.relaying import AwsRelaying

        return AwsRelaying(self._clients, self._keyring)

    def _organization_accounts(self, actor: Actor) -> Iterator[dict[str, Any]]:
        def fetch(token: str) -> dict[str, Any]:
            return self._call(actor, "organizations", "ListAccounts", {"NextToken": token} if token else {}).data

        return every_item(fetch, "Accounts", "NextToken")

    def _own_identity(self, actor: Actor) -> Identity:
        return self._identities.get(self._keyring.get(actor).access_key) or self.identity(actor)

    def _assume_role(self, actor: Actor, source: ReadOnlyCredentials, params: dict[str, str]) -> dict[str, Any]:
        return self._call(actor, "sts", "AssumeRole", params, credentials=source).data

    def _call(
        self,
        actor: Actor,
        service: str,
        name: str,
        params: Mapping[str, Any],
        *,
        region: str = "",
        changes: bool = False,
        check_region: Callable[[str], None] | None = None,
        credentials: ReadOnlyCredentials | None = None,
    ) -> Reply:
        account = actor.account
        region = region or account.config.region or self.default_region(account)
        keys = credentials or self._keyring.get(actor)
        state = exchange.Exchange(keys, actor.deadline, params, changes, check_region, actor.correlation)
        token = exchange.current.set(state)
        try:
            method = getattr(self._clients.get(account, service, region), xform_name(name), None)
            if method is None:
                raise InputError(f"{service}:{name} needs a two-way stream, which cannot be called from here.")
            # botocore's handlers write into nested parameters, and those must stay as they were checked.
            try:
                response = method(**_copied(params))
            except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as cause:
                # botocore has no error of its own for a value that it cannot write, or an answer of the wrong shape.
                if state.was_sent:
                    raise ResponseParserError("its answer cannot be read. Check the proxy and endpoint.") from cause
                raise InputError(
                    f"A parameter of {service}:{name} cannot be sent: it is out of range, or has a character that its "
                    "place cannot hold. See search for the limits.",
                    code="invalid_params",
                ) from cause
            state.in_doubt = True
            request_id = response.pop("ResponseMetadata", {}).get("RequestId")
            converter = Converter(actor.deadline)
            return Reply(converter.convert(response), request_id, converter.incomplete)
        except (BotoCoreError, ClientError, ResponseParserError, HTTPError, PilotError) as cause:
            error = failures.explain(cause, account, service, region)
            echoes.clean(error, [*self._keyring.secrets(actor), keys.token or ""])
            if isinstance(error, CloudError) and error.code in failures.REJECTED_CREDENTIALS:
                self._keyring.forget(actor)
                if self._keyring.stored.serves(account):
                    error.message = error.message.replace(remedy(account), "Store current keys in Vault.")
            if changes and (state.in_doubt or isinstance(cause, ResponseParserError)):
                raise in_doubt(error) from None
            raise error from None
        finally:
            exchange.current.reset(token)


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value


def create(sources: Sources) -> Adapter:
    return AwsAdapter(sources)
