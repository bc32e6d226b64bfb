"""Runs calls one at a time, each on a thread that can be held before any use of a store or of the cloud."""

import threading
import time

from cloud_pilot.errors import UnavailableError


class Killed(BaseException):
    """Nothing that the call does from here on reaches a store."""


class Turn(threading.Thread):
    def __init__(self, work, who):
        super().__init__(daemon=True)
        self.who, self.result, self.fault, self.is_over = who, None, None, False
        self.last_ran = time.time()
        """The latest time that the call can have seen."""
        self._work, self._left, self._until, self._is_dead, self._error = work, 0, "", False, None
        self._go, self._held = threading.Semaphore(0), threading.Semaphore(0)
        self.start()

    def go(self, stop=None):
        """To its end, or past a number of steps, or up to the step of that name."""
        self._left, self._until = (stop, "") if isinstance(stop, int) else (10**6, stop)
        self._go.release()
        assert self._held.acquire(timeout=60), "a call hangs"
        if self._error:
            raise self._error
        return self

    def kill(self):
        self._is_dead = True
        self.go()

    def run(self):
        self._go.acquire()
        try:
            self.result = None if self._is_dead else self._work()
        except Killed:
            pass
        except Exception as error:  # noqa: BLE001 (it is raised again in go)
            self._error = error
        self.is_over = True
        self._held.release()

    def reach(self, name):
        self.last_ran = time.time()
        if not self._is_dead and (not self._left or name == self._until):
            self._held.release()
            self._go.acquire()
        self._left -= 1
        if self._is_dead:
            raise Killed


def current():
    return turn if isinstance(turn := threading.current_thread(), Turn) else None


def step(name):
    if turn := current():
        turn.reach(name)


class HeldRecords:
    """The real records. Each write that succeeds is shown to `watch`."""

    def __init__(self):
        self.real = self.watch = None

    def __getattr__(self, name):
        def call(*given, **more):
            step(" ".join([name, *given[1:]]))
            return getattr(self.real, name)(*given, **more)

        return call

    def put(self, group, key, value, **terms):
        own = key.removeprefix("note/") if group.startswith(("chg_", "job_", "plan_")) else group
        step(value["state"] if key == "state" else own.partition("/")[0])
        turn, fault = current(), None
        if turn:
            fault, turn.fault = turn.fault, None
        saved = None if fault == "refused" else self.real.put(group, key, value, **terms)
        if saved:
            self.watch(group, key, value)
        if fault:
            raise UnavailableError(f"The write was {fault}.", code="store_unavailable")
        return saved
