"""Judges a change to a cloud resource by the calls behind it, with the rules that judge `execute`."""

from typing import Any

from cloud_pilot.catalog.file import Catalog
from cloud_pilot.catalog.model import Access
from cloud_pilot.gate.escalation import access_of
from cloud_pilot.impact.assess import Impact, assess
from cloud_pilot.tofu.review.attribute_rules import is_guarded, risk_in
from cloud_pilot.tofu.review.calls import TAGS, Call, creation, to_create, to_delete, to_update
from cloud_pilot.tofu.review.changes import Change
from cloud_pilot.tofu.review.diffs import dotted
from cloud_pilot.tofu.review.knowledge import pattern, word_set
from cloud_pilot.tofu.review.mapping import Kind, follows_api
from cloud_pilot.tofu.review.parameters import PENDING, parameters
from cloud_pilot.tofu.review.values import UNKNOWN, has_unknown, is_empty
from cloud_pilot.tofu.review.verdict import Judged, Verdict

# Between them they set off each rule in an escalations.toml, so they show what an unknown value could do.
WORST_VALUES = ("arn:aws:lambda:{logs-unload", "false", "0", "disabled")

_NEW_AND_EMPTY = "A rollback makes a new one, without what this one holds."


class Judge:
    def __init__(self, catalog: Catalog, kind: Kind, change: Change, verdict: Verdict) -> None:
        self._catalog = catalog
        self._kind = kind
        self._change = change
        self._verdict = verdict

    def judge(self) -> None:
        """Adds to the verdict."""
        kind, change = self._kind, self._change
        if "delete" in change.actions:
            self._deletion()
        if "create" in change.actions:
            for call in to_create(kind, change.after):
                self._call(call)
        if "update" in change.actions:
            for call in to_update(self._catalog, kind, change):
                self._call(call)
            self._weakening()
        self._verdict.cost = self._cost()

    def _deletion(self) -> None:
        kind, before, verdict = self._kind, self._change.before, self._verdict
        losses = [kind.loses] if kind.loses else []
        for call in to_delete(kind, before):
            verdict.calls.append(self._judged(call, Access.DESTRUCTIVE))
            if call.operation:
                losses = list(self._impact(call).warnings) or losses
        if before.get("skip_destroy") is True:
            verdict.warnings.append("skip_destroy is set, so it stays in the cloud and is no longer managed.")
            verdict.why_not = "A rollback would try to make it again. Import it instead."
            return
        verdict.warnings += losses
        if before.get("force_destroy") is True and kind.loses:
            verdict.warnings.append("force_destroy is set: all the data in it is deleted too.")
        elif before.get("force_destroy") is False and kind.loses:
            verdict.warnings.append("force_destroy is off, so the deletion fails unless it is empty.")
            verdict.why_not = _NEW_AND_EMPTY
            return
        if kind.loses and before.get("final_snapshot_identifier") and not before.get("skip_final_snapshot"):
            verdict.warnings.append("A final snapshot keeps its data.")
            verdict.why_not = "A rollback makes an empty one. Restore the final snapshot instead."
        elif kind.loses:
            verdict.loses_data, verdict.why_not = True, _NEW_AND_EMPTY
        elif kind.derived:
            verdict.warnings.append("Whatever data it holds may be lost.")
            verdict.why_not = _NEW_AND_EMPTY

    def _call(self, call: Call) -> None:
        verdict, names = self._verdict, ", ".join(call.values)
        if not call.operation:
            verdict.reasons.append(f"No operation is known that changes {names}, so it cannot be judged.")
            verdict.calls.append(self._judged(call, Access.DESTRUCTIVE))
            return
        reason = self._why_destructive(call)
        verdict.reasons += filter(None, [reason])
        verdict.calls.append(self._judged(call, Access.DESTRUCTIVE if reason else Access.WRITE))
        # An operation that both makes and changes it is sent all of its attributes.
        whole = call.values and call.operation == self._kind.create
        if call.values and not call.removes:
            impact = self._impact(creation(self._kind, self._change.after) if whole else call)
            verdict.warnings += map(_in_plan_terms, impact.warnings)

    def _why_destructive(self, call: Call) -> str:
        action = f"{self._kind.service}:{call.operation}"
        if call.removes:
            return f"It takes something out of {', '.join(call.values)} ({action})."
        if not call.values:
            return ""
        if self._catalog.operation(self._kind.service, call.operation).access is Access.DESTRUCTIVE:
            return f"{action} is classed destructive."
        if not follows_api(self._catalog.provider) and (risk := risk_in(call.values)):
            return risk
        if self._raises(call, call.values):
            names = [name for name, value in call.values.items() if self._raises(call, {name: value})]
            return f"{action} is classed destructive with this {', '.join(names or call.values)}."
        known = {name: value for name, value in call.values.items() if not has_unknown(value)}
        for name in sorted(call.values.keys() - known):
            hides = call.values[name] is UNKNOWN and name in self._kind.blocks.split()
            if hides or any(self._raises(call, {**known, name: call.values[name]}, each) for each in WORST_VALUES):
                return f"{name} is known only after apply, and could make {action} destructive."
        return ""

    def _weakening(self) -> None:
        verdict, one_way = self._verdict, word_set("resources", "one_way")
        for found in self._change.differences:
            if found.attribute in TAGS or found.attribute in word_set("resources", "local"):
                continue
            name = dotted(found.path)
            lessened = found.removed or is_empty(found.after) or found.after in (False, UNKNOWN)
            # The keys of a map can be secret, and are not quoted.
            if found.before and lessened and pattern("resources", "protections").search(name):
                verdict.reasons.append(f"It may remove a rule or a protection, in {found.attribute}.")
            elif not follows_api(self._catalog.provider) and is_guarded(found):
                verdict.reasons.append(f"It changes who gets in, what runs or what is kept, in {found.attribute}.")
            if found.before and (last := name.rpartition(".")[2]) in one_way:
                verdict.why_not = f"The cloud does not let {last} go back."

    def _cost(self) -> dict[str, Any] | None:
        """What it would cost to make afterwards, less what it would cost to make as it is."""
        change = self._change
        old, new = (
            self._impact(creation(self._kind, values)) if values and self._kind.create else None
            for values in (change.before, change.after)
        )
        if "forget" in change.actions or change.before.get("skip_destroy") is True:
            old = None
        if not new:
            if not (old and old.monthly_usd):
                return None
            return _estimate(-old.monthly_usd, f"A saving. {old.cost_basis}")
        if not old:
            return _estimate(new.monthly_usd, new.cost_basis) if new.cost_basis else None
        if old.cost_basis == new.cost_basis:
            return None
        if any(each.monthly_usd is None and each.cost_basis for each in (old, new)):
            return _estimate(None, new.cost_basis if new.monthly_usd is None else "No estimate of the present cost.")
        was, now = old.monthly_usd or 0, new.monthly_usd or 0
        return _estimate(round(now - was, 2), f"From ${was:,.2f} to ${now:,.2f}. {new.cost_basis}".strip())

    def _params(self, call: Call, values: dict[str, Any], unknown: Any = PENDING) -> dict[str, Any]:
        catalog, service = self._catalog, self._kind.service
        operation = catalog.operation(service, call.operation)
        return parameters(operation, catalog.shapes(service), self._kind.params, values, unknown)

    def _raises(self, call: Call, values: dict[str, Any], unknown: Any = None) -> bool:
        operation = self._catalog.operation(self._kind.service, call.operation)
        params = self._params(call, values, unknown)
        return access_of(self._catalog.provider, operation, params) is Access.DESTRUCTIVE

    def _impact(self, call: Call) -> Impact:
        operation = self._catalog.operation(self._kind.service, call.operation)
        return assess(self._catalog.provider, operation, self._params(call, call.values))

    def _judged(self, call: Call, access: Access) -> Judged:
        service, params = self._kind.service, {}
        if call.operation and call.sure and (shape := self._catalog.operation(service, call.operation).input):
            members = self._catalog.shapes(service)(shape).members
            params = {name: value for name, value in self._params(call, call.values).items() if name in members}
        return Judged(service, call.operation, access, call.sure, call.removes, params)


def _estimate(monthly_usd: float | None, basis: str) -> dict[str, Any]:
    return {"monthlyUsd": monthly_usd, "estimate": True, "basis": _in_plan_terms(basis)}


def _in_plan_terms(text: str) -> str:
    return text.replace("comes from an earlier step", "is known only after apply")
