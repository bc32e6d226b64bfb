"""What an account's configuration allows. It needs no credentials, so search uses it too."""

import re
from collections.abc import Iterable
from fnmatch import translate
from operator import attrgetter

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Access, Service
from cloud_pilot.catalog.readers import reader_for
from cloud_pilot.config.model import AccountConfig
from cloud_pilot.errors import ConfigError, NotFoundError, RefusedError
from cloud_pilot.spelling import did_you_mean, fold

IMPLIED_APPROVAL = {"read-only": "all", "read-write": "destructive", "full": "none"}
_ASK = "Only the operator can change that, in cloud-pilot's configuration."

rules_of = attrgetter(
    *("type", "mode", "approval", "dry_run_policy", "allow_secrets"),
    *("allowed_services", "blocked_actions", "blocked_new_actions", "allowed_regions"),
)
"""Equal for accounts whose policies give the same verdicts."""


def _matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(fold(pattern)) for pattern in patterns) or "(?!)")


def _has_wildcard(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


class Policy:
    def __init__(self, account: AccountConfig, catalog: Catalog) -> None:
        """Raises if a rule matches no service, operation or region: a misspelt block would block nothing."""
        self.account = account
        self._catalog = catalog
        self.approval = account.approval or IMPLIED_APPROVAL[account.mode]
        blocked = (*account.blocked_actions, *account.blocked_new_actions)
        self._blocked = _matcher(rule if ":" in rule else f"*:{rule}" for rule in blocked)
        self._regions = _matcher(account.allowed_regions)
        self._services = {s.name for rule in account.allowed_services for s in self._named("allowedServices", rule)}
        for rule in account.blocked_actions:
            self._check_blocked(rule)
        for rule in account.allowed_regions:
            self._check_allowed_region(rule)

    def allows_service(self, service: str) -> bool:
        return not self.account.allowed_services or service in self._services

    def block(self, service: str, operation: str) -> RefusedError | None:
        if self.account.blocked_actions or self.account.blocked_new_actions:
            # Aliases too: docdb and neptune are the rds API, and would otherwise be a way around a block on rds.
            known = self._catalog.service(service)
            for form in (operation, *known.twins.get(operation, "").split()):
                if any(self._blocked.match(fold(f"{name}:{form}")) for name in (service, *known.aliases)):
                    twin = "" if form == operation else f" is a form of {form}, which"
                    return self._refuse("action_blocked", f"{service}:{operation}{twin} is in blockedActions")
        return None

    def refusal(self, service: str, operation: str, access: Access, *, part_of: str = "") -> RefusedError | None:
        """`part_of` is another service whose place in allowedServices covers this operation."""
        account, action = self.account, f"{service}:{operation}"
        if not (self.allows_service(service) or self.allows_service(part_of)):
            allowed = ", ".join(account.allowed_services)
            return self._refuse("service_not_allowed", f"{service} is not in allowedServices ({allowed})")
        if blocked := self.block(service, operation):
            return blocked
        if access is Access.SECRET and not account.allow_secrets:
            return self._refuse("secrets_not_allowed", f"{action} returns a secret, and allowSecrets is off")
        if access.changes and account.mode == "read-only":
            return self._refuse("read_only", f"{action} is classed {access}, and the mode is read-only")
        return None

    def needs_approval(self, access: Access) -> bool:
        return access.changes and (self.approval == "all" or self.approval == access)

    def needs_dry_run(self, access: Access) -> bool:
        return access.changes and self.account.dry_run_policy == "enforced"

    def allows_region(self, region: str) -> bool:
        return not self.account.allowed_regions or bool(self._regions.match(fold(region)))

    def check_region(self, region: str) -> None:
        if not self.allows_region(region):
            allowed = ", ".join(self.account.allowed_regions)
            raise self._refuse("region_not_allowed", f"{region} is not in allowedRegions ({allowed})")

    @property
    def listed_regions(self) -> list[str]:
        """The allowed regions, if the list names each of them."""
        regions = self.account.allowed_regions
        return [] if any(map(_has_wildcard, regions)) else [region.lower() for region in regions]

    def _refuse(self, code: str, reason: str) -> RefusedError:
        return RefusedError(f"Refused in account {self.account.label}: {reason}. {_ASK}", code=code)

    def _named(self, key: str, pattern: str, *, with_aliases: bool = False) -> list[Service]:
        """The services that a rule means. Allowing `s3` does not allow `s3control`, although that signs as s3."""
        matches = _matcher([pattern]).match
        known = [service for service, _ in self._catalog.services] + self._catalog.retired_services
        found = [service for service in known if matches(fold(service.name))]
        if with_aliases or not found:
            found += [service for service in known if any(matches(fold(alias)) for alias in service.aliases)]
        if not found:
            hint = did_you_mean(pattern, (service.name for service in known))
            raise ConfigError(f"{key} of account {self.account.label}: there is no service {pattern!r}.{hint}")
        return found

    def _check_allowed_region(self, rule: str) -> None:
        known = reader_for(self.account.type).regions()
        if not any(map(_matcher([rule]).match, map(fold, known))):
            raise ConfigError(
                f"allowedRegions of account {self.account.label}: {rule!r} matches no region."
                f"{did_you_mean(rule, known)} A region that is newer than cloud-pilot needs an upgrade."
            )

    def _check_blocked(self, rule: str) -> None:
        service, _, operation = rule.rpartition(":")
        services = {each.name for each in self._named("blockedActions", service or "*", with_aliases=True)}
        if operation == "*" or services & self._catalog.services_with(operation):
            return
        hint = " Write service:Operation, or service:* for all of a service."
        if service and not _has_wildcard(service):
            try:
                self._catalog.operation(min(services, key=lambda name: fold(name) != fold(service)), operation)
            except NotFoundError as error:
                hint = f" {error}"
        raise ConfigError(f"blockedActions of account {self.account.label}: {rule!r} matches no operation.{hint}")


def policy_of(account: AccountConfig, catalog: Catalog) -> Policy:
    policy: Policy = catalog.remember(Policy, account, catalog)
    return policy
