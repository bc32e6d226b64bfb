"""The real runner, or the process that asks for an apply, with faults: `python faulty.py ROLE ID FAULT-POINT...`."""

import os
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from cloud_pilot import worker
from cloud_pilot.caller import Caller
from cloud_pilot.changes.job import Job
from cloud_pilot.config.load import default_home, load
from cloud_pilot.errors import UnavailableError
from cloud_pilot.gate.relay_passage import Passage
from cloud_pilot.pilot import Pilot
from cloud_pilot.store.sqlite_records import SqliteRecords
from cloud_pilot.tofu.jobs import Jobs
from cloud_pilot.tofu.runner.journal import Journal
from cloud_pilot.tofu.runner.keeping import Keeper
from cloud_pilot.tofu.runner.session import Session
from cloud_pilot.tofu.state.local import _FileLock
from cloud_pilot.tofu.workspaces import Workspaces


def is_second_create(passage, errand):
    return errand.changes and bool(passage.writes[1:])


STEPS = {
    "reserve": (Jobs, "reserve", None),
    "launch": (Jobs, "launch", None),
    "claim": (Job, "claim", None),
    "mark": (Workspaces, "update", None),
    "tofu": (Session, "tofu", None),
    "create": (Passage, "_send", is_second_create),
    "save": (Keeper, "save", None),
    "unmark": (Keeper, "settle", None),
    "report": (Job, "finish", None),
}


def descendants(pid):
    with suppress(OSError):
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [int(each) for task in tasks for each in (task / "children").read_text().split()]
        return children + [each for child in children for each in descendants(child)]
    return []


def refuse(*_, **__):
    raise UnavailableError("It is down, as the test asked.", code="store_unavailable")


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def kill_tofu():
    [tofu] = [pid for pid in descendants(os.getpid()) if b"apply\0-json" in Path(f"/proc/{pid}/cmdline").read_bytes()][
        -1:
    ]
    os.kill(tofu, signal.SIGKILL)


def fill_disk():
    """No file of this process or of its children takes another byte."""
    for pid in (os.getpid(), *descendants(os.getpid())):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))


def fail_backend():
    _FileLock.put = refuse


def fail_store():
    SqliteRecords.put = refuse


def lag_journal():
    """As when the thread that follows tofu waits for a slow store, while tofu goes on."""
    take = Journal.take
    Journal.take = lambda *given: (time.sleep(3 * (given[1]["type"] == "apply_start")), take(*given))


FAULTS = {each.__name__: each for each in (kill, kill_tofu, fill_disk, fail_backend, fail_store, lag_journal)}


def plant(faults, point):
    when, step = point.split("_")
    owner, name, fits = STEPS[step]
    real, struck = getattr(owner, name), []

    def strike(now):
        if now == when and not struck:
            struck.append((default_home() / "struck").touch())
            for fault in faults:
                FAULTS[fault]()

    def with_fault(*given, **more):
        if fits and not fits(*given):
            return real(*given, **more)
        strike("before")
        result = real(*given, **more)
        strike("after")
        return result

    setattr(owner, name, with_fault)


if __name__ == "__main__":
    role, given_id, *planted = sys.argv[1:]
    for each in planted:
        faults, _, point = each.partition("-")
        plant(faults.split("+"), point)
    if role == "runner":
        worker.work(given_id, load)
    else:
        Pilot(load()).task("tofu", {"subcommand": "apply", "plan": given_id, "wait": 0}, Caller("tester")).result()
