"""Picks the last lines of a log that match, in bounded memory."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from cloud_pilot.errors import InputError

MAX_LINES = 5000
MAX_LINE_CHARACTERS = 8000
MAX_CHARACTERS = 1 << 20
MAX_SEARCH_BYTES = 32 << 20
MAX_SEARCH_LINES = 20_000
"""How far back a filter looks in a journal or a container's log."""
LONGEST_LINE_BYTES = 1 << 20
"""A longer line is taken as several."""
_MAX_FILTER_CHARACTERS = 1000


@dataclass(frozen=True)
class Wanted:
    lines: int = 200
    contains: str = ""
    """Plain text, never a pattern, so no filter can be slow. It is not sent to the host."""
    ignore_case: bool = True
    mask: Callable[[str], str] = str
    """A line must still match once it is masked, or a filter could spell out a secret letter by letter."""

    def __post_init__(self) -> None:
        if not 1 <= self.lines <= MAX_LINES:
            raise InputError(f"Ask for 1 to {MAX_LINES} lines.")
        if len(self.contains) > _MAX_FILTER_CHARACTERS or "\n" in self.contains:
            raise InputError(f"A filter is one line of plain text, of {_MAX_FILTER_CHARACTERS} characters at most.")

    def occurs_in(self, text: str) -> bool:
        return self.contains.casefold() in text.casefold() if self.ignore_case else self.contains in text

    def shown(self, raw: bytes) -> str | None:
        """The line as it is returned, if it matches."""
        line = raw.decode(errors="replace").removeprefix("\ufeff").removesuffix("\r")
        if not self.occurs_in(line) or not self.occurs_in(line := self.mask(line)):
            return None
        if (more := len(line) - MAX_LINE_CHARACTERS) > 0:
            return f"{line[:MAX_LINE_CHARACTERS]} [line cut: {more:,} more characters]"
        return line

    def may_be_in(self, block: bytes) -> bool:
        return not self.contains or self.occurs_in(block.decode(errors="replace"))


@dataclass(frozen=True)
class Tail:
    lines: tuple[str, ...]
    """Oldest first."""
    searched: str
    """How far back it looked, in words."""
    warnings: tuple[str, ...] = ()
    before: int | None = None
    """For a plain file that has earlier lines: pass this to go on from there."""


def too_much_text(kept: int) -> str:
    return f"Only the last {kept:,} of the lines fit in {MAX_CHARACTERS:,} characters."


class LastLines:
    """For a log that can only be read from its start."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._kept: deque[str] = deque()
        self._characters = 0
        self._matches = 0
        self._unfinished = b""
        self.seen = 0

    def add(self, data: bytes) -> None:
        block, newline, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if newline:
            self._take(block)
        if len(self._unfinished) > LONGEST_LINE_BYTES:
            self._take_unfinished()

    def tail(self, searched: Callable[[int], str], *warnings: str) -> Tail:
        self._take_unfinished()
        if len(self._kept) < min(self._matches, self._wanted.lines):
            warnings += (too_much_text(len(self._kept)),)
        return Tail(tuple(self._kept), searched(self.seen), warnings)

    def _take_unfinished(self) -> None:
        if self._unfinished:
            self._take(self._unfinished)
            self._unfinished = b""

    def _take(self, block: bytes) -> None:
        self.seen += block.count(b"\n") + 1
        if not self._wanted.may_be_in(block):
            return
        newest: list[str] = []
        for raw in reversed(block.split(b"\n")):
            if (line := self._wanted.shown(raw)) is not None:
                newest.append(line)
                if len(newest) == self._wanted.lines:
                    break
        self._matches += len(newest)
        self._kept += reversed(newest)
        self._characters += sum(map(len, newest))
        while len(self._kept) > self._wanted.lines or self._characters > MAX_CHARACTERS:
            self._characters -= len(self._kept.popleft())
