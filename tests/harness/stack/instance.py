"""One execution environment: a process under Lambda's runtime client, and the Runtime API that it polls."""

import json
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from queue import Empty, Queue

from infra.bundle.target import PYTHON
from tests.harness.processes import ROOT
from tests.harness.wire import DROP, Wire

_INIT_SECONDS = 10


def _failure(kind):
    return json.dumps({"errorType": kind, "errorMessage": kind}).encode(), True


class Instance:
    def __init__(self, bundle, handler, env, folder):
        self.log = folder / "log"
        self._reports, self._work, self._initialised = Queue(), Queue(), False
        self._api = Wire(None)
        self._api.intercept = self._answer
        (folder / "tmp").mkdir()
        env = {
            **env,
            "AWS_LAMBDA_RUNTIME_API": self._api.url.removeprefix("http://"),
            "LAMBDA_TASK_ROOT": str(bundle),
            "PYTHONPATH": str(ROOT / ".tools/runtime"),
            "PATH": str(PYTHON.parent),
            "TMPDIR": str(folder / "tmp"),
            # As on Lambda, there is no home folder and none can be made.
            "HOME": f"{os.devnull}/home",
        }
        with self.log.open("wb") as log:
            command = [PYTHON, "-S", "-B", "-u", "-m", "awslambdaric", handler]
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._process = subprocess.Popen(command, cwd=bundle, env=env, process_group=0, **streams)
        self.pid = self._process.pid
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def alive(self):
        return self._process.returncode is None

    def invoke(self, payload, headers, timeout):
        """The answer, and whether it is an error. The process is frozen afterwards, threads and all."""
        try:
            if not self._initialised:
                # Lambda gives an initialisation that overran a second try, within the function's timeout.
                if (report := self._reports.get(timeout=_INIT_SECONDS + timeout)) is not None:
                    self.stop()
                    return report
                self._initialised = True
            self._signal(signal.SIGCONT)
            deadline = {"Lambda-Runtime-Deadline-Ms": str(int((time.time() + timeout) * 1000))}
            self._work.put((200, {"Content-Type": "application/json", **headers, **deadline}, payload))
            report = self._reports.get(timeout=timeout)
            if self.alive and self._reports.get(timeout=timeout) is None:
                self._signal(signal.SIGSTOP)
            return report
        except Empty:
            self.stop()
            return _failure("Sandbox.Timedout")

    def stop(self):
        self._signal(signal.SIGKILL)
        self._watcher.join()

    def _signal(self, number):
        if self.alive:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def _watch(self):
        self._process.wait()
        self._reports.put(_failure("Runtime.ExitError"))
        self._work.put(DROP)
        self._api.close()

    def _answer(self, sent):
        """A report is an invocation's outcome, or None when the process asks for the next."""
        self._api.sent.clear()
        if sent.path.endswith("/invocation/next"):
            self._reports.put(None)
            return self._work.get()
        self._reports.put((sent.body, sent.path.endswith("/error")))
        return 202, {}, b"{}"
