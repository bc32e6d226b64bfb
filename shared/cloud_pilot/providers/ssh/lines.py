"""Picks the last lines of a log that match, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from cloud_pilot.errors import InputError

MAX_LINES = 5000
MAX_LINE_CHARACTERS = 8000
MAX_CHARACTERS = 1 << 20
MAX_SEARCH_BYTES = 32 << 20
MAX_SEARCH_LINES = 20_000
"""How far back a filter looks in a journal or a container's log."""
LONGEST_LINE_BYTES = 1 << 20
"""The rest of a longer line is passed over."""
LONG_LINE = "A line has more than 1 MiB, and only its start was looked at."
ABOVE_BYTES = 400
"""How much of the line above a mask is given."""
_MAX_FILTER_CHARACTERS = 1000
_MAX_WAITING_BYTES = 2 << 20


@dataclass(frozen=True)
class Wanted:
    lines: int = 200
    contains: str = ""
    """Plain text, never a pattern, so no filter can be slow. It is not sent to the host."""
    ignore_case: bool = True
    mask: Callable[[str, str], str] = field(default=lambda line, above: line)
    """Takes a line and the end of the one above it.

    A line must still match once it is masked, or a filter could spell out a secret letter by letter.
    """

    def __post_init__(self) -> None:
        if not 1 <= self.lines <= MAX_LINES:
            raise InputError(f"Ask for 1 to {MAX_LINES} lines.")
        if len(self.contains) > _MAX_FILTER_CHARACTERS or "\n" in self.contains:
            raise InputError(f"A filter is one line of plain text, of {_MAX_FILTER_CHARACTERS} characters at most.")

    def among(self, lines: list[bytes], above_first: bytes) -> Iterator[tuple[int, str]]:
        """The place and the shown form of each line that matches, last first."""
        text = self._folded(self.contains)
        places: Sequence[int] = range(len(lines))
        if text:
            # The same work whether or not a block has a match, so that a right guess at a secret is not slower.
            folded = self._folded(b"\n".join(lines).decode(errors="replace")).split("\n")
            places = [place for place, line in enumerate(folded) if text in line]
        for place in reversed(places):
            raw = lines[place][:LONGEST_LINE_BYTES]
            above = (lines[place - 1] if place else above_first)[-ABOVE_BYTES:].decode(errors="replace")
            line = self.mask(raw.decode(errors="replace").removeprefix("\ufeff").removesuffix("\r"), above)
            if text in self._folded(line):
                more = len(line) - MAX_LINE_CHARACTERS
                amount = f"{'over ' * (len(raw) == LONGEST_LINE_BYTES)}{more:,}"
                yield place, f"{line[:MAX_LINE_CHARACTERS]} [line cut: {amount} more characters]" if more > 0 else line

    def _folded(self, text: str) -> str:
        return text.casefold() if self.ignore_case else text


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
        self._waiting: list[bytes] = []
        self._characters = 0
        self._matches = 0
        self._unfinished = self._above = b""
        self._has_long_line = False
        self.seen = 0

    def add(self, data: bytes) -> None:
        block, newline, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if newline:
            self._take(block)
        if len(self._unfinished) > LONGEST_LINE_BYTES:
            self._unfinished, self._has_long_line = self._unfinished[:LONGEST_LINE_BYTES], True

    def tail(self, searched: Callable[[int], str], *warnings: str) -> Tail:
        if self._unfinished:
            self._take(self._unfinished)
        self._pick()
        if self._has_long_line:
            warnings += (LONG_LINE,)
        if len(self._kept) < min(self._matches, self._wanted.lines):
            warnings += (too_much_text(len(self._kept)),)
        return Tail(tuple(self._kept), searched(self.seen), warnings)

    def _take(self, block: bytes) -> None:
        lines = block.split(b"\n")
        self.seen += len(lines)
        self._waiting += lines
        # Masking is the slow part, so with no filter it waits until it is known which lines are the last.
        if not self._wanted.contains and (spare := len(self._waiting) - self._wanted.lines) > 0:
            self._above = self._waiting[spare - 1]
            del self._waiting[:spare]
        if self._wanted.contains or sum(map(len, self._waiting)) > _MAX_WAITING_BYTES:
            self._pick()

    def _pick(self) -> None:
        lines, self._waiting = self._waiting, []
        newest = [line for _, line in islice(self._wanted.among(lines, self._above), self._wanted.lines)]
        self._above = lines[-1] if lines else self._above
        self._matches += len(newest)
        self._kept += reversed(newest)
        self._characters += sum(map(len, newest))
        while len(self._kept) > self._wanted.lines or self._characters > MAX_CHARACTERS:
            self._characters -= len(self._kept.popleft())
