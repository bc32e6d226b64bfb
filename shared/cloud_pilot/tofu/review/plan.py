"""Reviews a plan: what the agent sees of it, what an approver sees, and what it needs of each account."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Access
from cloud_pilot.gate.policy import Policy
from cloud_pilot.tofu.model import Binding, State
from cloud_pilot.tofu.review.changes import Change, changes_in
from cloud_pilot.tofu.review.classing import verdict_on
from cloud_pilot.tofu.review.entries import entry_of, output_changes, shortened
from cloud_pilot.tofu.review.knowledge import word_set
from cloud_pilot.tofu.review.needs import Need, need_approval
from cloud_pilot.tofu.review.secrets import Secrets
from cloud_pilot.tofu.review.values import UNKNOWN
from cloud_pilot.tofu.review.verdict import Judged, Verdict

Json = dict[str, Any]
Own = Callable[[str, Any], str | None]

_ORDER = ("delete", "replace", "forget", "update", "create", "import", "move")
_ACTION_TYPES = {"create": "create", "delete": "delete", "replace": "delete"}
_WITH_PATH = ("CreateRole", "CreateUser", "CreatePolicy", "CreateInstanceProfile")
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Review:
    plan: Json
    views: list[Json]
    needs: list[Need]
    warnings: list[str]


class _Item(NamedTuple):
    change: Change
    verdict: Verdict
    entry: Json
    bindings: list[Binding]

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return not self.verdict.reasons, not self.verdict.loses_data, _ORDER.index(self.change.action)


def review(
    shown: Json,
    bindings: Mapping[str, Binding],
    policies: Mapping[str, Policy],
    catalogs: Callable[[str], Catalog],
    secrets: Secrets,
    *,
    state: State | None = None,
    own: Own = lambda service, params: None,
) -> Review:
    """`shown` is the JSON of `tofu show -json`, from which `secrets` learns.

    Only `state`, the one that was planned from, says which provider made a resource that is no longer in the HCL.
    Without it, such a change is held against every account that it could be in. `own` is `gate.own_stores.touched`,
    given its configuration.
    """
    secrets.learn_plan(shown)
    items = [
        _Item(change, verdict_on(change, catalogs), entry_of(change, secrets), _bindings(change, bindings))
        for change in changes_in(shown, "resource_changes", state)
        if change.action != "no-op"
    ]
    items.sort(key=lambda item: item.rank)
    views = [_view(step, item, secrets) for step, item in enumerate(items, 1)]
    needs = list(dict.fromkeys(need for item in items for need in _needs(item, own)))
    outputs = output_changes(shown, secrets)
    done = Counter(action for item in items for action in item.change.actions)
    whole = [_resource(item, view) for item, view in zip(items, views, strict=True)]
    resources, shown_outputs = [shortened(each) for each in whole], shortened(outputs)
    more = {
        "import": sum(item.change.imports for item in items),
        "move": sum(bool(item.change.moved_from) for item in items),
        "forget": done["forget"],
        "destructive": any(item.verdict.reasons for item in items),
        "needsApproval": need_approval(needs, policies),
        "monthlyCostEstimateUsd": round(sum(each.get("monthlyUsd", 0) for each in resources), 2),
        "unpriced": sum(bool(item.verdict.cost and item.verdict.cost["monthlyUsd"] is None) for item in items),
        "readAtApply": [
            secrets.text(each["address"])
            for each in shown.get("resource_changes", ())
            if each["change"]["actions"] == ["read"]
        ],
        "outputs": shown_outputs,
        "shortened": (resources != whole or shown_outputs != outputs) and "Long values are cut, and say by how much.",
    }
    plan: Json = {"add": done["create"], "change": done["update"], "destroy": done["delete"]}
    plan |= {key: value for key, value in more.items() if value} | {"resources": resources}
    return Review(plan, views, needs, _warnings(items))


def _bindings(change: Change, bindings: Mapping[str, Binding]) -> list[Binding]:
    default = bindings[""]
    if (key := change.provider_key) and (key in bindings or not {".", ":"} & set(key)):
        return [bindings.get(key, default)]
    # It is never taken for the default account's for lack of knowing better.
    name = change.source.partition("/")[2]
    possible = {each.account: each for key, each in bindings.items() if key.partition(".")[0] == name}
    if possible and name not in bindings:
        possible = {default.account: default, **possible}
    owner = "".join(str(change.before.get("arn")).split(":")[4:5])
    return [each for each in possible.values() if each.account_id == owner] or list(possible.values()) or [default]


def _main_call(item: _Item) -> Judged | None:
    calls = [call for call in item.verdict.calls if call.operation]
    return min(calls, key=lambda call: call.access is not Access.DESTRUCTIVE, default=None)


def _view(step: int, item: _Item, secrets: Secrets) -> Json:
    change, verdict, call = item.change, item.verdict, _main_call(item)
    impact: Json = {
        "description": f"{change.action.capitalize()} {item.entry['address']}",
        "actionType": _ACTION_TYPES.get(change.action, "modify"),
        "reversible": not verdict.why_not,
        **({"whyNot": verdict.why_not} if verdict.why_not else {"reverseAction": "tofu rollback"}),
        **({"cost": verdict.cost} if verdict.cost else {}),
        "warnings": list(dict.fromkeys(verdict.warnings)),
    }
    why = {"destructiveBecause": list(dict.fromkeys(verdict.reasons))} if verdict.reasons else {}
    return {
        "step": step,
        "account": " or ".join(each.account for each in item.bindings),
        "region": secrets.text(change.region(change.after or change.before)) or item.bindings[0].region,
        "service": call.service if call else change.type,
        "operation": call.operation if call else change.action,
        "access": verdict.access.value,
        "address": item.entry["address"],
        "params": item.entry | why,
        "impact": impact,
    }


def _resource(item: _Item, view: Json) -> Json:
    impact = view["impact"]
    facts = {
        **{key: view[key] for key in ("access", "account", "region")},
        "losesData": item.verdict.loses_data,
        "monthlyUsd": impact.get("cost", {}).get("monthlyUsd"),
        "warnings": impact["warnings"],
    }
    return {**view["params"], **{key: value for key, value in facts.items() if value}}


def _needs(item: _Item, own: Own) -> Iterator[Need]:
    change, verdict, address = item.change, item.verdict, item.entry["address"]
    calls = [call for call in verdict.calls if call.service not in word_set("aws", "indistinct")]
    for binding in item.bindings:
        for call in calls:
            values = change.before if call.removes else change.after
            region = "" if values.get("region") is UNKNOWN else change.region(values) or binding.region
            creates = call.service == "iam" and call.operation in _WITH_PATH
            yield Need(
                binding.account,
                region,
                call.service,
                call.operation,
                # The class of the whole change, which is what an approver decides on.
                verdict.access,
                address,
                call.sure and bool(call.operation),
                path=_known(values.get("path", "/")) if creates else None,
                boundary=_known(values.get("permissions_boundary")) if creates else None,
                reaches=own(call.service, call.params) or "",
            )
        if not calls:
            yield Need(binding.account, binding.region, "", "", verdict.access, address, sure=False)


def _known(value: Any) -> str | None:
    return None if value is UNKNOWN else str(value or "")


def _warnings(items: list[_Item]) -> list[str]:
    found = [f"{item.entry['address']}: {text}" for item in items for text in dict.fromkeys(item.verdict.warnings)]
    more = len(found) - _MOST_WARNINGS
    return found[:_MOST_WARNINGS] + [f"{more} more warnings are with their resources, in the plan."] * (more > 0)
