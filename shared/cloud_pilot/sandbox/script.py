"""The sandbox as its callers see it."""

from __future__ import annotations

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError
from cloud_pilot.sandbox import faults, messages
from cloud_pilot.sandbox.limits import KB, MAX_CODE_BYTES, MAX_LOG_BYTES, MAX_LOG_LINES
from cloud_pilot.sandbox.run import Host, Run

if TYPE_CHECKING:
    from cloud_pilot.sandbox.pool import Pool

__all__ = ["Host", "Outcome", "Replay", "Sandbox"]


class Replay(NamedTuple):
    """Makes a script do the same again, given the same answers.

    `Math.random` starts from `seed` (16 bytes), the clock stands at `start_ms` and moves only as timers fire, and
    answers arrive in the order of their calls.
    """

    seed: bytes
    start_ms: int


@dataclass(frozen=True)
class Outcome:
    result: Any
    logs: list[str]
    warnings: list[str]
    error: PilotError | None


class Sandbox:
    """Runs scripts, any number at once, and none can tell that another ran.

    `cache_dir` holds machine code that this process runs, so only its user may be able to write there.
    """

    def __init__(self, cache_dir: Path, *, memory_bytes: int) -> None:
        self._cache_dir = cache_dir
        self._memory_bytes = memory_bytes
        self._lock = threading.Lock()
        self._pool: Pool | None = None

    def run(self, code: str, host: Host, deadline: Deadline, *, replay: Replay | None = None) -> Outcome:
        """Runs `code`, the body of an async function, on this thread. A script's fault is never raised.

        `host(method, argument)` is called on this thread, for "request", "each" or "wait", and must not block.
        A `PilotError` from it or its future stops the script; any other exception propagates. When a script stops,
        its unfinished futures are cancelled.
        """
        source = code.encode(errors="replace")
        if len(source) > MAX_CODE_BYTES:
            return Outcome(None, [], [], faults.code_too_large())
        seed, start_ms = replay or (secrets.token_bytes(messages.SEED_BYTES), None)
        start_event = messages.start_event(source, seed, start_ms)
        error = None
        with self._load().machine(deadline) as machine:
            run = Run(machine, source.decode(), host, deadline, in_order=replay is not None)
            try:
                run.finish(start_event)
            except PilotError as stopped:
                error = stopped.with_traceback(None)
            logs, dropped, cut = machine.console()
        if dropped or cut:
            run.warnings.append(
                f"The console holds {MAX_LOG_LINES:,} lines or {MAX_LOG_BYTES // KB} KB: {dropped:,} more lines were "
                f"dropped{f', and the last line lost {cut:,} characters' if cut else ''}. Return data instead."
            )
        return Outcome(None if error else run.result, logs, run.warnings, error)

    def _load(self) -> Pool:
        with self._lock:
            if self._pool is None:
                # Importing wasmtime takes some 60 ms, which a process that runs no script should not pay.
                from cloud_pilot.sandbox.pool import Pool

                self._pool = Pool(self._cache_dir, self._memory_bytes)
            return self._pool
