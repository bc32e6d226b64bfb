"""The person at the terminal."""

import os
import pwd
import re
import shutil
import sys
from collections.abc import Sequence

# Cloud data can hold escape sequences, which a terminal would obey.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def local_caller() -> str:
    """From the process's user id: $USER can be set to anyone's name."""
    try:
        return f"local:{pwd.getpwuid(os.getuid()).pw_name}"
    except KeyError:
        return f"local:{os.getuid()}"


def has_person() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def say(text: str = "", *, aside: bool = False) -> None:
    """An aside goes to standard error, so that standard output holds only the answer."""
    stream = sys.stderr if aside else sys.stdout
    safe = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    print(safe.encode(stream.encoding, "backslashreplace").decode(stream.encoding), file=stream, flush=aside)


def table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


class ProgressLine:
    """Shows progress on one line, then clears it. Off a terminal a build has a line a step, and a job none."""

    def __init__(self) -> None:
        self._shown = False
        self._step = ""

    def __call__(self, done: int, total: int, step: str) -> None:
        if step != self._step and not sys.stderr.isatty():
            say(f"{step}...", aside=True)
        self._step = step
        self.show(f"{step}: {done} of {total}" if total else step)

    def show(self, text: str) -> None:
        if sys.stderr.isatty():
            line = _CONTROLS.sub("?", text)[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
            self._shown = True

    def clear(self) -> None:
        if self._shown and sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()
