"""What the adapter asks Resource Manager for itself: subscriptions, locations, resources and roles."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from cloud_pilot.errors import CloudError, ConfigError
from cloud_pilot.providers.azure.clouds import cloud_of
from cloud_pilot.providers.azure.links import Link
from cloud_pilot.providers.contract import Account, Actor
from cloud_pilot.providers.own_lists import every_item
from cloud_pilot.providers.raw import RawReply
from cloud_pilot.providers.rest.answers import decoded
from cloud_pilot.providers.rest.request import Outgoing

_SUBSCRIPTIONS, _RESOURCES, _ROLES = "2022-12-01", "2021-04-01", "2022-04-01"
_SHOWN = 10


class Directory:
    def __init__(self, exchange: Callable[[Outgoing, Actor], RawReply]) -> None:
        self._exchange = exchange

    def confirm(self, actor: Actor, subscription: str) -> None:
        self._get(actor, f"/subscriptions/{subscription}", {"api-version": _SUBSCRIPTIONS})

    def only_subscription(self, actor: Actor) -> str:
        """For an entry that reaches its whole organisation, any one will do, so long as it stays the same."""
        ids = sorted(member.id for member in self.members(actor))
        if len(ids) == 1 or (ids and actor.account.config.organization):
            return ids[0]
        seen = f"{len(ids)} enabled subscriptions, such as {', '.join(ids[:_SHOWN])}" if ids else "no subscription"
        raise ConfigError(
            f"Account {actor.account.name} names no subscription, and its credentials see {seen}. Set subscriptionId "
            "or AZURE_SUBSCRIPTION_ID, and give the credentials a role in it."
        )

    def members(self, actor: Actor) -> list[Account]:
        parent, found = actor.account, []
        for each in self._listed(actor, "/subscriptions", {"api-version": _SUBSCRIPTIONS}):
            if each.get("state") in ("Enabled", "Warned", "PastDue"):
                key = str(each["subscriptionId"]).lower()
                name = re.sub(r"[^\w.@+-]+", "-", each.get("displayName", "")).strip("-.@+")[:64] or key
                config = replace(parent.config, name=name, id=key, subscription_id=key, organization=None)
                found.append(Account(config, key, parent))
        return found

    def regions(self, actor: Actor, subscription: str) -> list[str]:
        found = self._listed(actor, f"/subscriptions/{subscription}/locations", {"api-version": _SUBSCRIPTIONS})
        return sorted(each["name"] for each in found if each.get("metadata", {}).get("regionType") != "Logical")

    def resources(self, actor: Actor, path: str, query: Mapping[str, str]) -> list[dict[str, Any]]:
        try:
            return list(self._listed(actor, path, {"api-version": _RESOURCES, **query}))
        except CloudError as error:
            if error.status != 404:
                raise
            return []

    def assignments(self, actor: Actor, subscription: str, principal: str) -> Iterator[dict[str, Any]]:
        """With those that it has through a group."""
        path = f"/subscriptions/{subscription}/providers/Microsoft.Authorization/roleAssignments"
        return self._listed(actor, path, {"api-version": _ROLES, "$filter": f"assignedTo('{principal}')"})

    def _listed(self, actor: Actor, path: str, query: Mapping[str, str]) -> Iterator[dict[str, Any]]:
        def fetch(url: str) -> dict[str, Any]:
            if not url:
                return self._get(actor, path, query)
            link = Link.parse(url)
            link.check_path(path)
            return self._get(actor, link.target, {})

        return every_item(fetch, "value", "nextLink")

    def _get(self, actor: Actor, path: str, query: Mapping[str, str]) -> dict[str, Any]:
        return decoded(
            self._exchange(Outgoing("GET", cloud_of(actor.account).management, path, [*query.items()]), actor)
        )
