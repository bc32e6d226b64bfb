"""Finds the files and folders that show what a project uses. It follows no link, and its work is bounded."""

import heapq
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from mcp_edge.project.known import INFRASTRUCTURE, KNOWN, SKIPPED, Known
from mcp_edge.project.reading import start_of

MOST_FOLDERS = 4_000
MOST_ENTRIES = 150_000
MOST_FILES_READ = 500
_READ_BYTES = 2**14
_SHOWN = 3

_TERRAFORM = (".tf", ".tofu", "terragrunt.hcl")
# These name a folder's providers if any file does, so they are read before the rest.
_TELLING = frozenset({"providers.tf", "provider.tf", "versions.tf", "terraform.tf", "main.tf"})
_PROVIDER = re.compile(
    rb'\n[ \t]*(?:(?:provider|resource|data)[ \t]+"?([a-z0-9]+)'
    rb'|source[ \t]*=[ \t]*"(?:[\w.-]+/[\w.-]+/|[\w-]+/)([a-z0-9]+)(?:-beta)?")'
)


def _index(names_of: Callable[[Known], Iterable[str]]) -> dict[str, list[Known]]:
    index = defaultdict(list)
    for known in KNOWN.values():
        for name in names_of(known):
            index[name.lower()].append(known)
    return dict(index)


_ANYWHERE = _index(lambda known: known.markers)
_NEAR = _index(lambda known: known.near)
_HOLDING = _index(lambda known: known.holding)
_PROVIDERS = _index(lambda known: known.terraform)
_NAMES = frozenset({*_ANYWHERE, *_NEAR, *_HOLDING})
_ENDINGS = (*_TERRAFORM, *(name[1:] for name in _ANYWHERE if name.startswith("*")))


class Scan:
    """Folders for infrastructure go first, then the shallowest, so a scan that stops early has seen the likeliest."""

    def __init__(self, root: Path) -> None:
        self.markers: dict[str, list[str]] = defaultdict(list)
        """A few paths for each server's id."""
        self.warnings: list[str] = []
        self._root = f"{root}/"
        self._to_read: list[tuple[bool, int, str]] = []
        self._terraform = ""
        self._walk()
        self._read()

    def _walk(self) -> None:
        waiting, unreadable = [(False, 0, "")], []
        folders, room = 0, MOST_ENTRIES
        while waiting and folders < MOST_FOLDERS and room:
            is_far, depth, folder = heapq.heappop(waiting)
            folders += 1
            try:
                inner, files, count = self._list(folder, room)
            except OSError:
                unreadable.append(folder or "./")
                continue
            room -= count
            for name in sorted(files):
                self._file(folder + name, name.lower(), depth, is_near=not is_far)
            for name in inner:
                lower, path = name.lower(), f"{folder}{name}/"
                if f"{lower}/" in _NAMES:
                    self._match(path, f"{lower}/", is_near=not is_far)
                if lower == "terraform" and not is_far:
                    self._terraform = self._terraform or path
                if lower in SKIPPED:
                    continue
                if lower.lstrip(".") in INFRASTRUCTURE:
                    heapq.heappush(waiting, (False, depth + 1, path))
                elif lower[0] != ".":
                    heapq.heappush(waiting, (is_far or not folder, depth + 1, path))
        if waiting or not room:
            self.warnings.append(
                f"The search for markers stopped early, after {folders:,} folders and {MOST_ENTRIES - room:,} names. "
                "If it missed one, give a subfolder as --project-dir, or add the server in .cloud-pilot/.env."
            )
        if unreadable:
            self.warnings.append(f"{len(unreadable)} of the folders could not be read, such as {unreadable[0]!r}.")

    def _list(self, folder: str, room: int) -> tuple[list[str], list[str], int]:
        inner, files, count = [], [], 0
        with os.scandir(self._root + folder) as entries:
            for entry in islice(entries, room):
                count += 1
                if entry.is_dir(follow_symlinks=False):
                    inner.append(entry.name)
                elif (name := entry.name.lower()) in _NAMES or name.endswith(_ENDINGS):
                    files.append(entry.name)
        return inner, files, count

    def _file(self, path: str, name: str, depth: int, *, is_near: bool) -> None:
        if name.endswith(_TERRAFORM):
            self._terraform = self._terraform or path
            self._to_read.append((name not in _TELLING, depth, path))
            return
        if name in _HOLDING:
            self._to_read.append((False, depth, path))
        self._match(path, name if name in _NAMES else f"*.{name.rpartition('.')[2]}", is_near=is_near)

    def _match(self, path: str, name: str, *, is_near: bool) -> None:
        self._mark(path, _ANYWHERE.get(name, ()))
        if is_near:
            self._mark(path, _NEAR.get(name, ()))

    def _mark(self, path: str, servers: Iterable[Known]) -> None:
        for known in servers:
            if len(paths := self.markers[known.id]) < _SHOWN and path not in paths:
                paths.append(path)

    def _read(self) -> None:
        names_a_provider = False
        for *_, path in heapq.nsmallest(MOST_FILES_READ, self._to_read):
            try:
                start, _status = start_of(self._root + path, _READ_BYTES)
            except OSError:
                continue
            if (name := path.rpartition("/")[2].lower()) in _HOLDING:
                self._mark(path, (known for known in _HOLDING[name] if known.holding[name].encode() in start))
                continue
            for used, source in set(_PROVIDER.findall(b"\n" + start.removeprefix(b"\xef\xbb\xbf"))):
                names_a_provider = True
                self._mark(path, _PROVIDERS.get((used or source).decode(), ()))
        if self._terraform and not names_a_provider:
            self._mark(self._terraform, [KNOWN["aws"]])
        if len(self._to_read) > MOST_FILES_READ:
            self.warnings.append(
                f"Only {MOST_FILES_READ} of {len(self._to_read):,} Terraform and template files were read to tell "
                "their cloud. If one was missed, add it in .cloud-pilot/.env."
            )
