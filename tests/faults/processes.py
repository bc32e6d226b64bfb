"""Processes under test: forks of a warm one, which are kept for later runs unless they are killed."""

import logging
import os
import select
import signal
import threading
import traceback
from multiprocessing import Pipe

from cloud_pilot.errors import PilotError
from tests.faults.inside import simulated, wait_for_abandoned_ssh

_HUNG_SECONDS = 60


class DiedError(Exception):
    pass


class FailedError(Exception):
    """What the process was asked to do raised one of the product's own errors."""


class _Crashes(logging.Handler):
    """Keeps the exceptions that the product logged and did not expect."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def emit(self, record):
        if record.exc_info and not isinstance(record.exc_info[1], PilotError | None):
            self.seen.append("".join(traceback.format_exception(record.exc_info[1])))


class Process:
    def __init__(self, clock, others):
        self._pipe, theirs = Pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                for process in (self, *others):
                    process._pipe.close()
                _serve(theirs, clock)
            finally:
                os._exit(0)
        theirs.close()

    def call(self, function, arguments, answer):
        """`answer` is given each step that the process asks about, and raises `DiedError` to have it killed there."""
        self._pipe.send((function, arguments))
        while True:
            assert select.select([self._pipe], [], [], _HUNG_SECONDS)[0], f"{function.__name__} hangs"
            kind, *body = self._pipe.recv()
            if kind == "ended":
                result, error, crashes = body
                for crash in crashes:
                    answer("crash", crash)
                if error:
                    raise FailedError(error)
                return result
            self._pipe.send(answer(kind, *body))

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self._pipe.close()


class Unforked:
    """Does the work in the warm process, whose forks then inherit all that it loaded."""

    def __init__(self, clock, others):
        self._clock = clock

    def call(self, function, arguments, answer):
        with simulated(answer, self._clock):
            return function(*arguments)

    def kill(self):
        pass


def _serve(pipe, clock):
    lock, crashes, nowhere = threading.Lock(), _Crashes(), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    logging.getLogger("cloud_pilot").addHandler(crashes)

    def ask(*step):
        with lock:
            pipe.send(step)
            return pipe.recv()

    with simulated(ask, clock):
        while True:
            function, arguments = pipe.recv()
            result = error = None
            try:
                result = function(*arguments)
            except Exception as raised:  # noqa: BLE001
                error = repr(raised)
                # Powertools raises this when every message of a batch is to come again.
                if not isinstance(raised, PilotError) and type(raised).__name__ != "BatchProcessingError":
                    crashes.seen.append(traceback.format_exc())
            wait_for_abandoned_ssh()
            pipe.send(("ended", result, error, crashes.seen))
            crashes.seen.clear()
