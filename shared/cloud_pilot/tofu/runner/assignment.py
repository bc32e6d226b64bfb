"""One job in a runner's hands: what it is for, and all that it works with."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from cloud_pilot.changes.job import Job
from cloud_pilot.errors import PilotError, UnavailableError
from cloud_pilot.gate.policy import Policy
from cloud_pilot.gate.run import Run
from cloud_pilot.tofu.confinement.choose import confinement_for
from cloud_pilot.tofu.confinement.confinement import Confinement
from cloud_pilot.tofu.context import Context
from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.plans import stale
from cloud_pilot.tofu.review.secrets import Secrets
from cloud_pilot.tofu.runner.course import Course
from cloud_pilot.tofu.supply.pins import Pins
from cloud_pilot.tofu.supply.provider_names import providers_in
from cloud_pilot.tofu.supply.supply import Supply
from cloud_pilot.tofu.workspace import Order, Revision, Workspace


@dataclass(frozen=True)
class Toolbox:
    tofu: str
    supply: Supply
    confinement: Confinement


@lru_cache(1)
def toolbox_of(context: Context) -> Toolbox:
    settings, config = context.settings, context.settings.config.tofu
    if not (found := shutil.which(Path(config.binary).expanduser())):
        raise UnavailableError(
            f"The program {config.binary} was not found. Install OpenTofu, or give its path as tofu.binary.",
            code="tofu_missing",
        )
    supply = Supply(config, settings.cache_dir, context.stores.blobs)
    return Toolbox(str(Path(found).resolve()), supply, confinement_for(config, settings.cache_dir / "tofu" / "jobs"))


@dataclass
class Assignment:
    context: Context
    job: Job
    job_id: str
    run: Run
    course: Course
    order: Order
    workspace: Workspace
    policies: dict[str, Policy]
    secrets: Secrets

    @property
    def tools(self) -> Toolbox:
        return toolbox_of(self.context)

    def revision(self, number: int) -> Revision:
        revision = self.context.workspaces.revision(self.workspace, number)
        self.secrets.learn([revision.variables.get(name) for name in revision.sensitive])
        return revision

    def pins(self, revision: Revision, state: State) -> Pins:
        """A revision keeps the modules that it was first pinned to. Providers are those last used, where they fit."""
        workspaces, name = self.context.workspaces, self.workspace.name
        self.course.enter("fetching providers and modules")
        own: Pins | None = workspaces.noted(name, f"pins/{revision.number}")
        earlier: Pins | None = workspaces.noted(name, "pins")
        if own and earlier:
            # An older provider cannot read a state that a newer one has written.
            earlier = {**own, "providers": {**own["providers"], **earlier["providers"]}}
        wanted = {**providers_in(state), **revision.providers}
        pins = self.tools.supply.resolve(revision.content, wanted, earlier, self.run.deadline)
        if pins != own and revision.number == self.workspace.revision:
            self.keep_pins(revision.number, pins)
        return pins

    def keep_pins(self, number: int, pins: Pins) -> None:
        for key in ("pins", f"pins/{number}"):
            self.context.workspaces.note(self.workspace.name, key, pins)

    def mark(self, revision: int, **more: Any) -> None:
        """Says that this job is about to change things. Raises if it has stalled, and another has come in between."""

        def marked(current: Workspace) -> dict[str, Any]:
            if current.applying or current.state_version != self.workspace.state_version:
                raise stale("another job has changed the state")
            return {"applying": self.job_id, "applying_revision": revision, **more}

        self.job.keep_alive()
        self.workspace = self.context.workspaces.update(self.workspace.name, marked)

    def add_to_history(self, event: str, **facts: Any) -> None:
        tags = {key: self.run.tags.get(key) for key in ("ticket", "approver", "plan")}
        with self.on_the_side("the history"):
            workspaces, name = self.context.workspaces, self.workspace.name
            workspaces.add_to_history(name, event, by=self.run.caller, job=self.job_id, **tags, **facts)

    @contextmanager
    def on_the_side(self, what: str) -> Iterator[None]:
        """For bookkeeping, whose failure must not make a job that worked look failed."""
        try:
            yield
        except PilotError as error:
            self.run.warn(f"This job could not update {what}. {error}")
