"""Finds where the lines of a file differ from those that were sealed, in time linear in their number."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from cloud_pilot.audit.trail import Damage, Kind

_DETAILS: dict[Kind, str] = {
    "edit": "This is not what was sealed here.",
    "deletion": "What was sealed before this line is missing.",
    "insertion": "This was not here when the log was sealed.",
    "reordering": "This was sealed at another place.",
    "truncation": "The log ends here, before the last record that was sealed.",
}

Sealed = tuple[int, str | None]
"""A record's number, and its digest unless its seal is lost."""


def compare(sealed: Iterator[Sealed], lines: Iterator[str], file: str) -> tuple[list[Damage], int]:
    """The damage, and the number of lines after the sealed ones. An intact log is not held in memory."""
    for number, (expected, line) in enumerate(zip_longest(sealed, lines), 1):
        if expected is None:
            return [], 1 + sum(1 for _ in lines)
        if expected[1] != line or line is None:
            return _differences([expected, *sealed], [line, *lines] if line else [], number, file)
    return [], 0


def _differences(sealed: list[Sealed], lines: list[str], first_line: int, file: str) -> tuple[list[Damage], int]:
    found: list[Damage] = []
    wanted, present = Counter(digest for _, digest in sealed), Counter(lines)
    # Records that have moved are reported once: when their line is met, wherever that is.
    places = {digest: record for record, digest in sealed}
    early: Counter[str | None] = Counter()
    late: Counter[str | None] = Counter()

    def note(kind: Kind, at: int, record: int) -> None:
        line = first_line + at
        if found and (last := found[-1]).kind == kind:
            lines_apart = 0 if kind in ("deletion", "truncation") else last.count
            records_apart = 0 if kind == "insertion" else last.count
            if (last.line, last.record) == (line - lines_apart, record - records_apart):
                found[-1] = replace(last, count=last.count + 1)
                return
        found.append(Damage(kind, _DETAILS[kind], file=file, line=line, record=record))

    index = at = 0
    while index < len(sealed):
        record, digest = sealed[index]
        line = lines[at] if at < len(lines) else None
        take_record = take_line = True
        if early[digest]:
            early[digest] -= 1
            index += 1
            continue
        if line is None:
            note("truncation", at, record)
            take_line = False
        elif line == digest:
            pass
        elif late[line]:
            late[line] -= 1
            note("reordering", at, places[line])
            at += 1
            continue
        elif digest is None:
            take_line = not wanted[line]
        elif not present[digest]:
            take_line = not wanted[line]
            note("edit" if take_line else "deletion", at, record)
        elif not wanted[line]:
            note("insertion", at, record)
            take_record = False
        elif index + 1 < len(sealed) and sealed[index + 1][1] == line:
            late[digest] += 1
            present[digest] -= 1
            take_line = False
        else:
            note("reordering", at, places[line])
            early[line] += 1
            wanted[line] -= 1
            take_record = False
        if take_record:
            wanted[digest] -= 1
            index += 1
        if take_line and line is not None:
            present[line] -= 1
            at += 1

    unsealed = 0
    for position, rest in enumerate(lines[at:], at):
        if late[rest]:
            late[rest] -= 1
            note("reordering", position, places[rest])
        else:
            unsealed += 1
    if late.total():
        # Its twin took the line that it was waiting for.
        note("deletion", at, places[next(late.elements())])
    return found, unsealed
