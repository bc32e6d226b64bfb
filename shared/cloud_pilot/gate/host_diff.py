"""What a write would do to a file, as a unified diff with its secrets masked."""

import difflib
import re
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

from cloud_pilot.gate.host_text import text_of
from cloud_pilot.gate.secret_text import scrub

Hide = Callable[[str], str]

_CONTEXT = 3
# The time that difflib takes can grow with the cube of this. A longer stretch is shown as removed and added whole.
_MOST_LINES_COMPARED = 3_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MARK = re.compile("\0[0-9]+\0")
# One word that is neither a path nor a URL, and has nothing that a shell would expand or split.
_WORD = re.compile(r"(?![.~]*/|.*://)[\w+/=.~@%:,!*#^?-]++", re.ASCII)
_BREAK = r"(?:\r?\n[ \t]*+|(?:\\r)?\\n)++"
_KEY = re.compile(
    rf"-----BEGIN[A-Z0-9 ]++-----(?:{_BREAK}[A-Za-z0-9+/=]{{64,76}}+)++(?:{_BREAK}[A-Za-z0-9+/=]++)?"
    rf"(?:{_BREAK}=[A-Za-z0-9+/]{{4}})?{_BREAK}-----END[A-Z0-9 ]++-----"
)


class Comparison:
    """`None` stands for a file that does not exist. Binary content is compared as a line that gives its size."""

    def __init__(self, path: str, before: bytes | None, after: bytes | None, hide: Hide, *, restores: bool) -> None:
        """`hide` is kept from content that the requester wrote, where what it hid would confirm a guess."""
        self._names = [path if content is not None else "/dev/null" for content in (before, after)]
        self._numbers: dict[str, int] = {}
        old: list[str] = []
        new: list[str] = []
        self._before, self._after = self._marked(before, old, hide), self._marked(after, new, hide if restores else str)
        self.dropped_secrets = set(old) - set(new)
        # Whoever writes a script can make a command in it look like a secret.
        self.shows_values = not restores and not all(map(_is_inert, new))
        self._after_for_approver = self._after
        if self.shows_values:
            new.clear()
            self._after_for_approver = self._marked(after, new, str, _is_inert)
        self.new_secrets = set(new) - set(old)

    @cached_property
    def for_approver(self) -> list[str]:
        """A line whose secret changes is shown as changed, although both sides read the same."""
        lines = _unified(self._names, self._before, self._after_for_approver)
        return [_MARK.sub("", line) if "\0" in line else line for line in lines]

    @property
    def for_requester(self) -> list[str]:
        """The same whatever the masked values are, so that it cannot confirm a guess at one."""
        if not self._numbers:
            return self.for_approver
        return _unified(self._names, _MARK.sub("", self._before), _MARK.sub("", self._after))

    def _marked(
        self, content: bytes | None, secrets: list[str], hide: Hide, only: Callable[[str], bool] | None = None
    ) -> str:
        if content is None:
            return ""
        if (text := text_of(content)) is None:
            return f"(binary, {len(content):,} bytes){self._mark(content.decode('latin-1'))}\n"
        return scrub(hide(text), secrets, self._mark, only)

    def _mark(self, hidden: str) -> str:
        """Text holds no NUL, so none can be mistaken for this."""
        return f"\0{self._numbers.setdefault(hidden, len(self._numbers))}\0"


def _is_inert(value: str) -> bool:
    return bool(_WORD.fullmatch(value) or _KEY.fullmatch(value))


def _unified(names: list[str], before: str, after: str) -> list[str]:
    # Only a line feed ends a line: a carriage return or a form feed is content, and has to show.
    old, new = _LINE.findall(before), _LINE.findall(after)
    if old == new:
        return []
    head = _alike(old, new)
    start, end = max(head - _CONTEXT, 0), max(_alike(old[head:][::-1], new[head:][::-1]) - _CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) <= _MOST_LINES_COMPARED:
        body = list(difflib.unified_diff(old, new, n=_CONTEXT))[2:]
    else:
        header = f"@@ -{int(bool(old))},{len(old)} +{int(bool(new))},{len(new)} @@\n"
        body = [header, *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    lines = [f"--- {names[0]}", f"+++ {names[1]}"]
    for line in body:
        lines.append((_renumbered(line, start) if line[0] == "@" else line).removesuffix("\n"))
        if not line.endswith("\n"):
            lines.append("\\ No newline at end of file")
    return lines


def _alike(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _renumbered(header: str, skipped: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda found: str(int(found[0]) + skipped), header)
