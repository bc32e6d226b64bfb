"""The part of an adapter that is the same for every REST API: building, resending, and one shape of error."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from cloud_pilot import __version__, echoes, jsontext
from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Operation
from cloud_pilot.errors import CloudError, ConfigError, InputError, NotFoundError
from cloud_pilot.providers.conduct import FAILED_ATTEMPTS, THROTTLED_ATTEMPTS, correlation_mark, in_doubt
from cloud_pilot.providers.contract import Account, Actor, Call, Identity, Reply, Waiter
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.answers import decoded
from cloud_pilot.providers.rest.keyring import Grant, Keyring
from cloud_pilot.providers.rest.request import Outgoing, laid_out
from cloud_pilot.providers.rest.transport import NoAnswerError, TooLargeError, transmit
from cloud_pilot.providers.sources import Sources

if TYPE_CHECKING:
    from cloud_pilot.providers.raw import Relaying

T = TypeVar("T")

MAX_ANSWER_BYTES = 32 * 2**20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 4.0
_MESSAGE_BYTES = 2_000


class Objection(NamedTuple):
    """What a failed answer says."""

    code: str
    message: str
    throttled: bool = False
    """It was turned away before it ran, and may pass later. A 429 always counts."""
    unauthenticated: bool = False
    """The credentials were not accepted. A 401 always counts."""


class RestAdapter(ABC, Generic[T]):
    """An `Adapter`. `T` is what the cloud signs with."""

    example_region: str
    request_id_headers: Sequence[str] = ()

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.keyring = Keyring(self.grant)

    @abstractmethod
    def grant(self, account: Account, scope: str) -> Grant[T]:
        """Gets credentials, for the keyring."""

    @abstractmethod
    def remedy(self, account: Account) -> str:
        """What to do about credentials that are missing or rejected."""

    @abstractmethod
    def host(self, call: Call) -> str:
        """From the catalog and the configuration. A parameter may fill in no more than one checked label."""

    @abstractmethod
    def sign(self, request: Outgoing, actor: Actor) -> None:
        """Adds the token or the signature, to a copy that is made for each attempt."""

    @abstractmethod
    def objection(self, reply: RawReply) -> Objection | None:
        """None for a success. It must cope with any body, such as a proxy's page."""

    @abstractmethod
    def default_region(self, account: Account) -> str: ...

    @abstractmethod
    def is_region(self, name: str) -> bool: ...

    @abstractmethod
    def is_global(self, operation: Operation, region: str) -> bool: ...

    @abstractmethod
    def regions_named(self, params: Mapping[str, Any]) -> Iterable[str]: ...

    @abstractmethod
    def complete(self, operation: Operation, params: dict[str, Any], actor: Actor, region: str) -> dict[str, Any]: ...

    @abstractmethod
    def own_resource(self, call: Call, accounts: Sequence[Account]) -> str | None: ...

    @abstractmethod
    def identity(self, actor: Actor) -> Identity: ...

    @abstractmethod
    def account_id(self, actor: Actor) -> str: ...

    @abstractmethod
    def regions(self, actor: Actor) -> list[str]: ...

    def relaying(self) -> "Relaying":
        raise InputError("tofu cannot be used with this cloud. Use execute.")

    def stored(self, account: Account, scope: str = "") -> T | None:
        """The account's credentials if they are in Vault, where a region may be stored with them."""
        return self.keyring.outside_a_call(account, scope) if self.sources.kind(account) == "vault" else None

    def resolve(
        self, catalog: Catalog, service: str, action: str, params: Mapping[str, Any]
    ) -> tuple[Operation, Mapping[str, Any]]:
        return catalog.operation(service, action), params

    def located(self, operation: Operation, params: Mapping[str, Any]) -> str:
        return ""

    def validate(self, call: Call) -> bool:
        return False

    def waiter(self, service: str, name: str) -> Waiter:
        raise NotFoundError(f"{service} has no waiter {name}.", code="unknown_waiter")

    def members(self, actor: Actor) -> list[Account]:
        raise ConfigError(f"The type {actor.account.config.type} has no organization. List each account instead.")

    def is_denial(self, error: CloudError) -> bool:
        return error.status in (401, 403)

    def own_secrets(self, actor: Actor) -> Sequence[str]:
        return self.keyring.secrets(actor.account)

    def build(self, call: Call) -> Outgoing:
        """The request, not yet signed."""
        return laid_out(call, self.host(call))

    def is_repeatable(self, call: Call) -> bool:
        """Whether a write has an idempotency token."""
        return False

    def data_of(self, operation: Operation, reply: RawReply) -> dict[str, Any]:
        return decoded(reply)

    def request_id(self, reply: RawReply) -> str | None:
        return next(filter(None, map(reply.header, self.request_id_headers)), None)

    def send(self, call: Call) -> Reply:
        try:
            reply = self.exchange(
                self.build(call), call.actor, changes=call.changes, repeatable=self.is_repeatable(call)
            )
        except TooLargeError as error:
            if not call.changes:
                raise
            if error.status >= 300:
                raise in_doubt(CloudError(error.message)) from None
            return Reply({}, incomplete=f"The write was made. {error.message}")
        replaced = reply.status == call.operation.binding.get("replacedStatus")
        return Reply(self.data_of(call.operation, reply), self.request_id(reply), replaced=replaced)

    def exchange(self, request: Outgoing, actor: Actor, *, changes: bool = False, repeatable: bool = False) -> RawReply:
        """A successful answer. A write is resent only if it is `repeatable`, or is known not to have run."""
        attempt, doubt, renewed = 0, False, False
        while True:
            attempt, pause = attempt + 1, 0.0
            try:
                reply = self.send_once(request, actor, MAX_ANSWER_BYTES)
            except NoAnswerError as cause:
                error: CloudError = cause
                may_have_run, attempts = cause.was_sent, FAILED_ATTEMPTS
            else:
                if (objection := self.objection(reply)) is None:
                    return reply
                error, pause = self.error_of(objection, reply, actor.account), _retry_after(reply)
                may_have_run = leaves_doubt(objection, reply)
                attempts = THROTTLED_ATTEMPTS if _is_throttled(objection, reply) else FAILED_ATTEMPTS * may_have_run
                if _is_unauthenticated(objection, reply) and not renewed:
                    attempts, renewed = attempt + 1, True
            doubt |= may_have_run
            pause = pause or random.uniform(0.5, 1) * min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)
            if attempt >= attempts or pause >= actor.deadline.remaining() or (changes and doubt and not repeatable):
                raise in_doubt(error) if changes and doubt else error
            try:
                actor.deadline.sleep(pause)
            except Exception:
                if changes and doubt:
                    raise in_doubt(error) from None
                raise

    def send_once(self, request: Outgoing, actor: Actor, most_bytes: int) -> RawReply:
        agent = request.headers.get("user-agent", f"cloud-pilot/{__version__}")
        mark = correlation_mark(actor.correlation) if actor.correlation else ""
        signed = replace(request, query=[*request.query], headers={**request.headers, "user-agent": agent + mark})
        self.sign(signed, actor)
        return transmit(signed, actor.account.config.endpoint, actor.deadline, most_bytes)

    def error_of(self, objection: Objection, reply: RawReply, account: Account) -> CloudError:
        """Also drops credentials that were rejected."""
        message = jsontext.shortened(objection.message.strip(), _MESSAGE_BYTES) or f"It answered {reply.status}."
        if _is_unauthenticated(objection, reply):
            self.keyring.forget(account)
            message = f"{message.rstrip('.')}. {self.remedy(account)}"
        code = objection.code[:100] or str(reply.status)
        error = CloudError(message, code=code, status=reply.status, request_id=self.request_id(reply))
        echoes.clean(error, self.keyring.secrets(account.parent or account))
        echoes.clean(error, self.keyring.secrets(account))
        return error


def leaves_doubt(objection: Objection, reply: RawReply) -> bool:
    """Whether a write that got this answer may have taken effect."""
    return not _is_throttled(objection, reply) and (reply.status >= 500 or reply.status == 408)


def _is_throttled(objection: Objection, reply: RawReply) -> bool:
    return objection.throttled or reply.status == 429


def _is_unauthenticated(objection: Objection, reply: RawReply) -> bool:
    return objection.unauthenticated or reply.status == 401


def _retry_after(reply: RawReply) -> float:
    seconds = reply.header("retry-after")
    return float(seconds[:9]) if seconds.isascii() and seconds.isdecimal() else 0.0
