"""The reads that the product makes for itself around a write: to notice a stale target, and to be able to undo."""

from collections.abc import Mapping
from typing import Any

from cloud_pilot.changes.model import Where, digest
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError, RefusedError
from cloud_pilot.gate.admission import Admitted
from cloud_pilot.gate.gate import Gate
from cloud_pilot.gate.masking import mask
from cloud_pilot.gate.run import Run
from cloud_pilot.undo.recipe import Recipe


class Observer:
    """Its reads meet policy and the audit log like any other. Their answers are not masked, and no script sees them."""

    def __init__(self, gate: Gate, run: Run, where: Where) -> None:
        self._gate = gate
        self._where = where
        self._run = apart(run)
        self.secrets: list[str] = []

    def outlast_stop(self) -> None:
        """For the reads after a write. Without them, undo could not tell what it left from someone else's work."""
        self._run.deadline = Deadline(self._run.deadline.until_end())

    def __call__(self, service: str, action: str, params: Mapping[str, Any]) -> dict[str, Any]:
        admitted = self._gate.admit(self._where.request(service, action, params), self._run)
        answer = self._gate.read(admitted, self._run, reveal=True)
        paging = admitted.call.operation.paging
        if answer.metadata.get("truncated") and not (paging and paging.limit in params):
            raise LimitError(f"The answer of {admitted.action} is too large to be read whole.")
        self.secrets += mask(answer.data, admitted.call.operation.output, admitted.shapes)[1]
        data: dict[str, Any] = answer.data
        return data


def apart(run: Run) -> Run:
    """For reads that are no part of the program. What they would warn of is not about anything that it asked for."""
    own = Run(run.asker, run.role, run.deadline)
    own.id, own.tags, own.hidden = run.id, {**run.tags, "purpose": "undo"}, run.hidden
    return own


def recipe_for(gate: Gate, admitted: Admitted) -> Recipe:
    call = admitted.call
    catalog = gate.library.get(call.actor.account.config.type, call.actor.deadline)
    return Recipe(catalog, call.operation, call.params)


def target_state(recipe: Recipe, before: Any) -> str:
    return digest(recipe.steady(before)) if recipe.overwrites(before) else ""


def stale(admitted: Admitted, why: str) -> RefusedError:
    where = f"{admitted.call.actor.account.name}/{admitted.call.region}"
    return RefusedError(f"The target of {admitted.action} in {where} {why}. Make the dry run again.", code="stale")


def check_account(gate: Gate, run: Run, where: Where, expected_id: str) -> None:
    """An account's name can come to mean another account: a changed profile, or another process's configuration."""
    account = gate.accounts.find(where.provider, where.account, run)
    if (found := gate.accounts.true_id(account, run)) != expected_id:
        raise RefusedError(
            f"This change is for account {expected_id}, but here {where.account} is {found}. "
            "Use the configuration and credentials with which it was made.",
            code="wrong_account",
        )
