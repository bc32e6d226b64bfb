"""Follows one tofu process to its end."""

import json
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import Empty, Queue
from typing import Any

from cloud_pilot.errors import PilotError, UnavailableError
from cloud_pilot.tofu.model import Problem
from cloud_pilot.tofu.runner.course import Course

Event = dict[str, Any]

STOP_SECONDS = 600
"""How long tofu gets to finish what it has begun, once told to stop."""
_TICK_SECONDS = 0.2
# tofu advises options of its own, which no caller can give.
_VAR_OPTIONS = re.compile(r"Use a -var or -var-file command line argument[^.]*\.")


@dataclass
class Ended:
    code: int = 0
    output: bytes = b""
    """Empty if it was read as events."""
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """Neither is masked yet."""

    def take(self, diagnostic: dict[str, Any]) -> None:
        place = diagnostic.get("range") or {}
        subject = f"{diagnostic['address']}: " if diagnostic.get("address") else ""
        text = " ".join(f"{subject}{diagnostic['summary'].rstrip('.')}. {diagnostic.get('detail', '')}".split())
        text = _VAR_OPTIONS.sub("Give its value in variables, or with --var on the command line.", text)
        problem = Problem(text, place.get("filename", ""), place.get("start", {}).get("line", 0))
        (self.errors if diagnostic["severity"] == "error" else self.warnings).append(problem)


class Inbox(Queue[bytes | Callable[[], None] | None]):
    """tofu's lines, with None at the end of a stream, and whatever has to wait its turn among them."""

    def after_what_was_said(self, work: Callable[[], None]) -> None:
        """Has the thread that follows tofu do it, once that has taken every line so far."""
        done: Future[None] = Future()

        def in_turn() -> None:
            try:
                work()
                done.set_result(None)
            except PilotError as error:
                done.set_exception(error)

        self.put(in_turn)
        try:
            done.result(STOP_SECONDS)
        except TimeoutError:
            raise UnavailableError("The runner has fallen behind OpenTofu, so this write was not sent.") from None


def follow(
    process: subprocess.Popen[bytes],
    lines: Inbox,
    course: Course,
    on_event: Callable[[Event], None] | None,
    tick: Callable[[], None],
) -> Ended:
    """With `on_event`, each line of its output is one. It is signalled only once: a second time, it would not save."""
    complaints: list[bytes] = []
    assert process.stdout
    assert process.stderr

    def read(stream: Any, take: Callable[[Any], None]) -> None:
        with stream:
            for line in stream:
                take(line)
        lines.put(None)

    for stream, take in ((process.stdout, lines.put), (process.stderr, complaints.append)):
        threading.Thread(target=read, args=(stream, take), daemon=True).start()
    ended, output, streams, kill_at = Ended(), [], 2, 0.0
    while streams:
        try:
            line = lines.get(timeout=_TICK_SECONDS)
        except Empty:
            # A provider that outlives a crashed tofu keeps the pipes open.
            if process.poll() is not None:
                break
            line = b""
        if line is None:
            streams -= 1
        elif callable(line):
            line()
        elif line and on_event and (event := _event(line)):
            ended.take(event["diagnostic"]) if event["type"] == "diagnostic" else on_event(event)
        elif line:
            output.append(line)
        tick()
        course.look()
        if course.stopped and not kill_at:
            process.send_signal(signal.SIGTERM)
            kill_at = time.monotonic() + STOP_SECONDS
        elif kill_at and time.monotonic() > kill_at:
            process.kill()
    ended.code, ended.output = process.wait(), b"".join(output)
    if ended.code and not ended.errors and (text := " ".join(b"".join(complaints).decode(errors="replace").split())):
        ended.errors.append(Problem(text))
    return ended


def _event(line: bytes) -> Event | None:
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "type" in event else None
