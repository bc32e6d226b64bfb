"""Gets the state that tofu writes in its folder into the backend, and never loses it on the way."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cloud_pilot.changes.views import iso
from cloud_pilot.errors import PilotError, UnavailableError
from cloud_pilot.tofu.model import State
from cloud_pilot.tofu.review.state_view import identifiers
from cloud_pilot.tofu.runner import unsaved
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.runner.session import STATE_FILE, Session
from cloud_pilot.tofu.state.backends import Held
from cloud_pilot.tofu.stored_state import read_state
from cloud_pilot.tofu.workspace import Workspace

log = logging.getLogger("cloud_pilot")

_FAILED_FILE = "errored.tfstate"
_CHECK_SECONDS = 2.0
_EMBEDDED_PATIENCE, _DEPLOYED_PATIENCE = 10, 6 * 3_600


class Keeper:
    def __init__(self, work: Assignment, held: Held, stored: tuple[bytes, State]) -> None:
        self._work = work
        self._held = held
        self._next_check = 0.0
        self._first = stored[0]
        self.stored = stored

    def keep_up(self, session: Session) -> None:
        """Call it often while tofu runs, which writes its state every 20 s."""
        if time.monotonic() > self._next_check:
            try:
                if newer := self._newer(session, STATE_FILE):
                    self.write(newer)
            except PilotError as error:
                log.warning("The state of %s was not saved on the way. %s", self._work.workspace.name, error)
            self._next_check = time.monotonic() + _CHECK_SECONDS

    def save(self, session: Session, *, has_news: bool = False, applied: int | None = None) -> None:
        """Raises if the backend does not take it, and then keeps it, with `applied`, where `recover` finds it.

        Also raises if tofu has left no whole state, or the old one although it `has_news`.
        """
        newer = self._newer(session, _FAILED_FILE) or self._newer(session, STATE_FILE)
        if newer is None:
            if (has_news and self.stored[0] == self._first) or session.read(STATE_FILE) != self.stored[0]:
                problem = "OpenTofu did not write its state. Check the runner's disk space."
                raise UnavailableError(problem, code="state_not_saved")
            return None
        self._work.secrets.learn_state(newer[1])
        work = self._work
        # A task's disk ends with it, so there the state is safe only once a store has it.
        give_up = time.monotonic() + (_DEPLOYED_PATIENCE if work.context.settings.wiring else _EMBEDDED_PATIENCE)
        while True:
            try:
                return self.write(newer)
            except PilotError as error:
                problem = f"The new state could not be saved. {error}"
            try:
                fate = unsaved.keep(work, newer[0], applied)
            except PilotError as error:
                if time.monotonic() < give_up:
                    time.sleep(_CHECK_SECONDS)
                    continue
                fate = f"Nor could cloud-pilot's own store keep it ({error}). {unsaved.leave(work, newer[0])}"
            raise UnavailableError(f"{problem} {fate}", code="state_not_saved")

    def write(self, newer: tuple[bytes, State]) -> None:
        self._held.write(newer[0])
        self.stored = newer

    def settle(self, applied: int | None) -> None:
        """Says that the backend has all that the marked job did. `applied` is what the cloud is now at."""
        work, state, mark = self._work, self.stored[1], self._work.workspace.applying
        context, name = work.context, work.workspace.name

        def check(current: Workspace | None) -> None:
            if not current or (current.applying, current.state_version) != (mark, work.workspace.state_version):
                problem = "This run stalled, and another job has taken over. Call plan to see what is left."
                raise UnavailableError(problem, code="lease_lost")

        check(context.workspaces.find(name))
        context.workspaces.note(name, "secrets", work.secrets.as_json())

        def settled(current: Workspace) -> dict[str, Any]:
            check(current)
            fields = {
                "applying": "",
                "state_version": current.state_version + 1,
                "lineage": state.get("lineage", ""),
                "config_file": str(context.settings.file or ""),
            }
            if applied is None:
                return fields
            ever = list(dict.fromkeys(filter(None, (applied, *current.ever_applied))))
            reached = {"applied": applied, "applied_at": iso(time.time()), "ever_applied": ever}
            return {**fields, **reached, "is_partly_applied": False}

        work.workspace = context.workspaces.update(name, settled)
        known = {found: work.secrets.text(address) for found, address in identifiers(state).items()}
        accounts = {binding.account for binding in work.workspace.bindings.values()}
        with work.on_the_side("the list of what the workspace manages"):
            context.managed.index(name, accounts, context.workspaces.noted(name, "identifiers") or {}, known)
            context.workspaces.note(name, "identifiers", known)

    def _newer(self, session: Session, name: str) -> tuple[bytes, State] | None:
        data = session.read(name)
        try:
            return None if data == self.stored[0] else (data, json.loads(data))
        except ValueError:
            # There is none yet, or tofu is in the middle of writing it.
            return None


@contextmanager
def locked(work: Assignment, *, any_lineage: bool = False) -> Iterator[Keeper]:
    # A runner that has stalled would take the lock over from the one that came after it.
    work.job.keep_alive()
    with work.context.backend.lock(work.workspace.name, work.job_id) as held:
        stored = read_state(work.context, work.workspace, any_lineage=any_lineage)
        work.secrets.learn_state(stored[1])
        yield Keeper(work, held, stored)
