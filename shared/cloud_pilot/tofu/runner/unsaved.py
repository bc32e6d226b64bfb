"""Where a state waits that its backend did not take."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cloud_pilot.store.disk import flush
from cloud_pilot.tofu.runner.assignment import Assignment
from cloud_pilot.tofu.workspace import Workspace

_KEY = "unsaved state"


@dataclass(frozen=True)
class Unsaved:
    data: bytes
    applied: int | None = None
    is_overtaken: bool = False
    """Whether another job has changed the stored state since. A higher serial then proves nothing."""


def keep(work: Assignment, data: bytes, applied: int | None) -> str:
    """In the stores. Says what has become of it."""
    workspaces, name = work.context.workspaces, work.workspace.name
    kept = {"job": work.job_id, "state": data.decode(), "applied": applied, "follows": work.workspace.state_version}
    workspaces.note(name, f"{_KEY}/{work.job_id}", kept)

    def marked(current: Workspace) -> dict[str, Any]:
        # The mark is gone if this runner stalled, and someone has recovered meanwhile.
        own = {"applying": work.job_id, "applying_revision": work.workspace.applying_revision}
        return {} if current.applying else own

    if workspaces.update(name, marked).applying == work.job_id:
        return "It is kept, and the subcommand recover saves it once the backend works."
    fate = f"Another job has the workspace by now. {set_aside(work, work.job_id, data)}"
    forget(work, work.job_id)
    return fate


def leave(work: Assignment, data: bytes) -> str:
    """On the runner's own disk. Says what has become of it."""
    lost = "It is lost. The subcommand recover imports what it can."
    if work.context.settings.wiring:
        return lost
    path = _file(work, work.job_id)
    draft = path.with_suffix(".draft")
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            flush(file.fileno())
        draft.replace(path)
    except OSError as error:
        return f"Nor could {path.parent}: {error.strerror}. {lost}"
    return f"It is in the file {path}, from which the subcommand recover saves it."


def find(work: Assignment, job_id: str) -> Unsaved | None:
    workspace = work.workspace
    if key := _key_of(work, job_id):
        kept = work.context.workspaces.noted(workspace.name, key)
        follows = kept.get("follows", workspace.state_version)
        return Unsaved(kept["state"].encode(), kept["applied"], follows != workspace.state_version)
    path = _file(work, job_id)
    return Unsaved(path.read_bytes()) if path.exists() else None


def set_aside(work: Assignment, job_id: str, data: bytes) -> str:
    blob = f"tofu/kept/{work.workspace.name}/{job_id}.tfstate"
    work.context.stores.blobs.put(blob, data)
    return f"The operator finds it in cloud-pilot's blob store, as {blob}."


def forget(work: Assignment, job_id: str) -> None:
    if key := _key_of(work, job_id):
        work.context.workspaces.note(work.workspace.name, key, None)
    _file(work, job_id).unlink(missing_ok=True)


def _key_of(work: Assignment, job_id: str) -> str:
    """Earlier versions had one key for all jobs."""
    noted = work.context.workspaces.noted
    keys = (f"{_KEY}/{job_id}", _KEY)
    return next((key for key in keys if (noted(work.workspace.name, key) or {}).get("job") == job_id), "")


def _file(work: Assignment, job_id: str) -> Path:
    return work.context.settings.home / f"{work.workspace.name}-{job_id}.tfstate"
