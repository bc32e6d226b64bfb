"""The event loop of one script: passes its calls to the host, and the answers back, until it is over."""

from __future__ import annotations

import io
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, Queue
from typing import TYPE_CHECKING, Any

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError, ScriptError
from cloud_pilot.sandbox import faults, messages
from cloud_pilot.sandbox.limits import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from cloud_pilot.sandbox.machine import Machine

Host = Callable[[str, Any], Future[Any]]

# `Deadline.stop` wakes nobody here, so a wait looks up this often.
_POLL_SECONDS = 0.05


class Run:
    def __init__(self, machine: Machine, code: str, host: Host, deadline: Deadline, *, in_order: bool) -> None:
        self.result: Any = None
        self.warnings: list[str] = []
        self._machine = machine
        self._code = code
        self._host = host
        self._deadline = deadline
        self._returned = False
        self._late_error: str | None = None
        self._timer_due = math.inf
        self._pending: dict[int, tuple[Future[Any], int]] = {}
        self._pending_bytes = 0
        # Ids of finished calls, and None for a due timer. They share one queue, so that neither starves the other.
        self._ready: Queue[int | None] = Queue()
        self._in_order = in_order
        self._turns: deque[tuple[int, Future[Any]]] = deque()
        self._turns_lock = threading.Lock()
        self._timer_queued = False
        self._failed: Future[Any] | None = None

    def finish(self, start_event: bytes) -> None:
        """Runs the script to its end, and raises the `PilotError` that stopped it, if one did."""
        try:
            self._loop(start_event)
        except InterruptedError:
            self._end_at_deadline()
        finally:
            for future, _ in self._pending.values():
                future.cancel()
        if self._late_error:
            self.warnings.append(f"Code that was not awaited raised an error, caught or not: {self._late_error}")

    def _loop(self, start_event: bytes) -> None:
        self._check()
        self._read(self._machine.start(start_event))
        while self._pending or not self._returned:
            self._read(self._machine.resume(self._next_event()))
        if self._timer_due < math.inf:
            self.warnings.append("The script returned while a timer or sleep was pending. What followed it never ran.")

    def _end_at_deadline(self) -> None:
        error = self._deadline.error()
        if not self._returned:
            raise error from None
        self.warnings.append(f"Work that the script did not await was cut short, and may be part done. {error.message}")

    def _check(self) -> None:
        """Raises if the script has to stop. A failed call counts at once, ahead of answers that came before it."""
        if self._failed is not None:
            self._from_host(self._failed.result)
        if not self._deadline.remaining():
            raise InterruptedError

    def _from_host(self, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except PilotError as error:
            # The host shares the deadline, and may be the first to notice the time.
            if error.code == "timeout" and not self._deadline.remaining():
                raise InterruptedError from None
            raise

    def _read(self, report: bytes) -> None:
        for line in io.BytesIO(report):
            match messages.parse(line):
                case ["call", int(call_id), "request" | "each" | "wait" as method, argument] if (
                    call_id not in self._pending
                ):
                    self._call(call_id, method, argument, len(line))
                case ["returned", result] if not self._returned:
                    self._returned, self.result = True, result
                    if self._pending:
                        self.warnings.append(
                            f"The script returned with {len(self._pending)} of its calls unfinished, so the result "
                            "does not reflect them. Use await, with Promise.all(items.map(...)) for a list."
                        )
                case ["undefined"]:
                    self.warnings += faults.returned_nothing(self._code)
                case ["threw", str(text), str(stack)]:
                    raise ScriptError(faults.locate(self._code, text, stack))
                case ["late", str(text), str(stack)] if self._late_error is None:
                    self._late_error = faults.locate(self._code, text, stack)
                case ["idle", None]:
                    self._timer_due = math.inf
                    return
                case ["idle", int(delay) | float(delay)] if abs(delay) <= 2**32:
                    self._timer_due = time.monotonic() + delay / 1000
                    return
                case _:
                    break
        raise faults.engine_failed()

    def _call(self, call_id: int, method: str, argument: Any, size: int) -> None:
        self._pending_bytes += size
        if self._pending_bytes > MAX_MESSAGE_BYTES:
            raise faults.output_too_large()
        self._check()
        future = self._from_host(lambda: self._host(method, argument))
        self._pending[call_id] = future, size
        # A wait takes no turn: it would hold up every later answer, perhaps the very one that it waits for.
        if takes_turn := self._in_order and method != "wait":
            self._turns.append((call_id, future))

        def on_done(done: Future[Any]) -> None:
            if self._failed is None and not done.cancelled() and done.exception():
                self._failed = done
            if not takes_turn:
                self._ready.put(call_id)
                return
            with self._turns_lock:
                while self._turns and self._turns[0][1].done():
                    self._ready.put(self._turns.popleft()[0])

        future.add_done_callback(on_done)

    def _next_event(self) -> bytes:
        if not self._pending and self._timer_due == math.inf:
            raise faults.never_settles()
        while True:
            self._check()
            if not self._timer_queued and not self._until_timer():
                self._timer_queued = True
                self._ready.put(None)
            try:
                call_id = self._ready.get(timeout=min(_POLL_SECONDS, self._deadline.remaining(), self._until_timer()))
            except Empty:
                continue
            self._check()
            if call_id is not None:
                future, size = self._pending.pop(call_id)
                self._pending_bytes -= size
                return messages.answer_event(call_id, future.result())
            self._timer_queued = False
            # The script may have cleared the timer while it was in the queue.
            if not self._until_timer():
                return messages.TIMER_EVENT

    def _until_timer(self) -> float:
        return max(0.0, self._timer_due - time.monotonic())
