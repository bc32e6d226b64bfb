"""The command line, killed with SIGKILL just before its Nth step: `dying.py N ARGUMENTS...`. Its lease is short."""

import itertools
import os
import signal
import sys
import threading

from botocore.httpsession import URLLib3Session

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.changes import job
from cloud_pilot.store.sqlite_records import SqliteRecords
from mcp_edge.cli.main import main

steps, last = itertools.count(1), int(sys.argv[1])


def count_as_step(cls, name):
    real = getattr(cls, name)

    def step(*args, **kwargs):
        if threading.current_thread().name != "heartbeat" and next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*args, **kwargs)

    setattr(cls, name, step)


for place in ((SqliteRecords, "put"), (AuditLog, "record"), (URLLib3Session, "send")):
    count_as_step(*place)
job.LEASE_SECONDS, job._RENEW_SECONDS = 1.5, 0.3
sys.exit(main(sys.argv[2:]))
