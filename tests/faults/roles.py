"""What a process under test can be asked to do. Each function runs inside one."""

import json
import os
import random
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from cloud_pilot import worker
from cloud_pilot.back_end import tidy_up
from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.deployment import Deployment
from cloud_pilot.jobs.submission import read_submission
from cloud_pilot.pilot import Pilot
from functions import current, dispatch, execute, intake, sweep, telemetry
from tests.faults.inside import parked

AGENT, PERSON = "key:default", "local:ana"
_HANDLERS = {"execute": execute, "dispatch": dispatch, "intake": intake, "sweep": sweep}
_CONTEXT = SimpleNamespace(aws_request_id="request", get_remaining_time_in_millis=lambda: 30_000)


class _TurnOverError(Exception):
    pass


def begin(variables, cache_dir, seed):
    """Makes this process as one that has just started."""
    os.environ.pop("CLOUD_PILOT_DEPLOYMENT", None)
    os.environ.update(variables)
    random.seed(seed)
    parked.clear()
    for cached in (_pilot, current.deployment, dispatch._functions):
        cached.cache_clear()
    current.BUNDLED_CACHE, current._back_end._held = Path(cache_dir), None
    telemetry.metrics.provider.namespace = "faults"


@cache
def _pilot():
    is_deployed = "CLOUD_PILOT_DEPLOYMENT" in os.environ
    return Pilot(Deployment(cache_dir=current.BUNDLED_CACHE).settings() if is_deployed else load())


def tool(name, arguments, caller=AGENT):
    return _pilot().task(name, arguments, Caller(caller)).result()


def handle(function, event):
    return _HANDLERS[function].handler(event, _CONTEXT)


def decide(change_id, approves):
    approval = _pilot().parts.approval
    approval.approve(change_id, PERSON) if approves else approval.reject(change_id, PERSON, "not today")


def see_through(change_id):
    _pilot().see_through(change_id)
    background()


def background():
    """One round of watching for approvals, and then the changes that it started."""
    for watcher in [thread for thread in parked if thread.name == "approvals"]:
        with patch.object(time, "sleep", side_effect=[None, _TurnOverError]), suppress(_TurnOverError):
            watcher._target()
            parked.remove(watcher)
    for thread in [thread for thread in parked if thread.name != "approvals"]:
        parked.remove(thread)
        thread.run()


def submit(message):
    return _pilot().parts.intake.accept(read_submission(json.dumps(message)), AGENT)[0].id


def work(job_id):
    worker.work(job_id, load)


def keep_house():
    tidy_up(_pilot())


def seal():
    _pilot().parts.audit.seal()


def verify():
    report = _pilot().parts.audit.trail().verify()
    return [str(damage) for damage in report.damage], report.unsealed


def add_host(host, credential):
    _pilot().parts.host_editor(PERSON).add(host, credential)
