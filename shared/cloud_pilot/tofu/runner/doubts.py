"""What a killed apply may have made unseen. It is told again until it is in the state, or an apply has succeeded."""

from typing import Any

from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.review.state_file import instances
from cloud_pilot.tofu.runner.assignment import Assignment

_KEY = "uncertain"

Doubt = dict[str, Any]
"""An entry of recover's `uncertain`, masked."""


def remaining(work: Assignment, state: State) -> list[Doubt]:
    if not (kept := work.context.workspaces.noted(work.workspace.name, _KEY)):
        return []
    held = {work.secrets.text(each.address) for each in instances(state)}
    return [each for each in kept if each["action"] == "create" and each["address"] not in held]


def add(work: Assignment, state: State, found: list[Doubt]) -> list[Doubt]:
    """Gives them with those that remain from before."""
    every = found + [each for each in remaining(work, state) if each not in found]
    work.context.workspaces.note(work.workspace.name, _KEY, every)
    return every


def forget(work: Assignment) -> None:
    if work.context.workspaces.noted(work.workspace.name, _KEY):
        work.context.workspaces.note(work.workspace.name, _KEY, None)


def warn(work: Assignment, state: State) -> None:
    if addresses := dict.fromkeys(each["address"] for each in remaining(work, state)):
        work.run.warn(
            f"An apply that was cut short may have made {', '.join(addresses)}, which the state lacks. Look in the "
            "cloud, and import what is there: otherwise it is made twice, or left behind."
        )
