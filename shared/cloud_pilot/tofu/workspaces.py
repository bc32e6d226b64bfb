"""Where workspaces are kept: their state of affairs in records, their revisions in blobs."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from cloud_pilot.changes.cipher import Cipher
from cloud_pilot.changes.views import iso
from cloud_pilot.errors import InputError, NotFoundError, UnavailableError
from cloud_pilot.spelling import quoted
from cloud_pilot.store.formats import FORMAT, check_format, without_format
from cloud_pilot.store.ports import Record
from cloud_pilot.store.stores import Stores
from cloud_pilot.tofu.model import WORKSPACE_NAME, Binding
from cloud_pilot.tofu.workspace import Revision, Workspace

DRIFT_TOLD = "drift told"
"""The key of the note that lists the findings which others have been told of."""
LAST_DRIFT = "last drift"
"""The key of the note with the `time`, `revision`, `stateVersion` and masked `findings` of the last good check."""
DRIFT_FAILURE = "drift failure"
"""The key of the note with the `time` and `error` of the last check that failed."""
_ALL = "workspaces"
_DELETED = "deletedAtStateVersion"
_CURSOR = re.compile(r"[0-9]{16}-[0-9a-f]{4}")
_END_OF_TIME_US = 10**16


def workspace_name(given: str) -> str:
    if not WORKSPACE_NAME.fullmatch(name := given.strip().lower()):
        raise InputError(
            f"workspace must be 1 to 63 letters, digits, - or _, such as prod-web, and not {quoted(given)}."
        )
    return name


class Workspaces:
    def __init__(self, stores: Stores) -> None:
        self._records = stores.records
        self._blobs = stores.blobs
        self._cipher = Cipher(stores)

    def find(self, name: str) -> Workspace | None:
        record = self._records.get(_ALL, name)
        return _workspace(record) if record and _DELETED not in record.value else None

    def all(self) -> list[Workspace]:
        return [_workspace(record) for record in self._records.scan(_ALL) if _DELETED not in record.value]

    def update(self, name: str, change: Callable[[Workspace], dict[str, Any]]) -> Workspace:
        """`change` gives the fields to set, and is asked again if someone else wrote in between."""
        while True:
            if (current := self.find(name)) is None:
                raise NotFoundError(f"{name} has just been deleted. write makes it anew.", code="unknown_workspace")
            if saved := self._save(replace(current, **change(current))):
                return saved

    def add_revision(self, workspace: Workspace, revision: Revision) -> Workspace | None:
        """Also stores any other change in `workspace`. None if someone else has changed it since it was read."""
        number = workspace.revision + 1
        if not workspace.version:
            workspace = self._after_any_deleted(workspace)
        if workspace.blob:
            self._put(workspace.name, f"revision/{workspace.revision}", {"blob": workspace.blob}, replaces=None)
        blob = f"tofu/workspaces/{workspace.name}/{number:06}-{os.urandom(4).hex()}"
        self._blobs.put(blob, self._cipher.seal(blob, {"v": FORMAT, **vars(revision), "number": number}).encode())
        if (saved := self._save(replace(workspace, revision=number, blob=blob))) is None:
            self._blobs.delete(blob)
        return saved

    def delete(self, workspace: Workspace) -> bool:
        """False if someone else has changed it since it was read. Its record becomes a marker."""
        name, marker = workspace.name, {"v": FORMAT, _DELETED: workspace.state_version}
        # Listed first, so that nothing of a new workspace with this name is among them.
        notes, blobs = self._records.scan(_group(name)), self._blobs.keys(f"tofu/workspaces/{name}/")
        if not self._records.put(_ALL, name, marker, ttl=None, replaces=workspace.version):
            return False
        for note in notes:
            self._records.delete(_group(name), note.key)
        for blob in blobs:
            self._blobs.delete(blob)
        return True

    def _after_any_deleted(self, new: Workspace) -> Workspace:
        """No plan of an earlier workspace with this name may fit it, and no note may outlive a delete that died."""
        notes, marker = self._records.scan(_group(new.name)), self._records.get(_ALL, new.name)
        if marker is None or _DELETED not in marker.value:
            return new
        for note in notes:
            self._records.delete(_group(new.name), note.key)
        return replace(new, version=marker.version, state_version=marker.value[_DELETED] + 1)

    def revision(self, workspace: Workspace, number: int | None = None) -> Revision:
        if number is None or number == workspace.revision:
            blob = workspace.blob
        elif record := self._records.get(_group(workspace.name), f"revision/{number}"):
            blob = record.value["blob"]
        else:
            raise NotFoundError(f"{workspace.name} has the revisions 1 to {workspace.revision}. history lists them.")
        if (sealed := self._blobs.get(blob)) is None:
            raise UnavailableError(f"The blob {blob} is missing. Restore it from a backup.", code="store_unavailable")
        check_format(value := self._cipher.open(blob, sealed.decode()), f"A revision of {workspace.name}")
        return Revision(**without_format(value))

    def note(self, name: str, key: str, value: Any, *, unless: Callable[[Any], object] | None = None) -> Any:
        """Keeps a value, encrypted, in place of any that the key had, `unless` that one will do. Gives what is kept."""
        sealed = {"sealed": self._cipher.seal(f"{name}/{key}", value)}
        while True:
            earlier = self._records.get(_group(name), key)
            if earlier and unless and unless(kept := self._opened(name, earlier)):
                return kept
            if self._put(name, key, sealed, replaces=earlier.version if earlier else None):
                return value

    def noted(self, name: str, key: str) -> Any:
        record = self._records.get(_group(name), key)
        return record and self._opened(name, record)

    def _opened(self, name: str, note: Record) -> Any:
        return self._cipher.open(f"{name}/{note.key}", note.value["sealed"])

    def add_to_history(self, name: str, event: str, **facts: Any) -> None:
        now = time.time()
        entry = {"time": iso(now), "event": event, **{key: value for key, value in facts.items() if value}}
        # Newest first, so that listing the latest reads no more than those.
        self._put(name, f"history/{_END_OF_TIME_US - int(now * 1e6):016}-{os.urandom(2).hex()}", entry, replaces=None)

    def history(self, name: str, limit: int | None = None) -> list[dict[str, Any]]:
        found = self._records.scan(_group(name), prefix="history/", limit=limit)
        return [without_format(record.value) for record in found]

    def history_page(self, name: str, limit: int, cursor: str) -> tuple[list[dict[str, Any]], str]:
        """The events after `cursor`, and the cursor for older ones if there are any."""
        after = f"history/{cursor}" if _CURSOR.fullmatch(cursor) else ""
        found = self._records.scan(_group(name), prefix="history/", limit=limit + 1, after=after)
        following = found[limit - 1].key.removeprefix("history/") if len(found) > limit else ""
        return [without_format(record.value) for record in found[:limit]], following

    def _put(self, name: str, key: str, value: dict[str, Any], *, replaces: str | None) -> Record | None:
        return self._records.put(_group(name), key, {"v": FORMAT, **value}, ttl=None, replaces=replaces)

    def _save(self, workspace: Workspace) -> Workspace | None:
        value = {"v": FORMAT, **asdict(workspace)}
        saved = self._records.put(_ALL, workspace.name, value, ttl=None, replaces=value.pop("version"))
        return replace(workspace, version=saved.version) if saved else None


def _group(name: str) -> str:
    return f"workspace/{name}"


def _workspace(record: Record) -> Workspace:
    value = without_format(record.value)
    bindings = {key: Binding(**binding) for key, binding in value["bindings"].items()}
    return Workspace(**{**value, "bindings": bindings}, version=record.version)
