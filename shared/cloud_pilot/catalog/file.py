"""Reads a compiled catalog. Opening it reads nothing but a few rows of metadata."""

import json
import operator
import re
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from cloud_pilot.catalog.model import Access, Completion, Member, Operation, Paging, Service, Shape, Shapes, Target
from cloud_pilot.errors import InputError, NotFoundError, UnavailableError
from cloud_pilot.spelling import did_you_mean, fold, nearest, quoted

_ENTRY_COLUMNS = "id, service, name, access, deprecated, summary, params, returns"
_TIME = "%Y-%m-%dT%H:%M:%S+00:00"
_READING = re.compile("^(list|get|describe|show)")


class DamagedCatalogError(UnavailableError):
    code = "catalog_damaged"


class Entry(NamedTuple):
    """What a listing or a search hit shows of an operation."""

    id: int
    service: str
    name: str
    access: Access
    deprecated: bool
    summary: str
    params: str
    returns: str


class Catalog:
    """One cloud's operations. Safe to share between threads, and unaffected if its file is replaced."""

    def __init__(self, provider: str, path: Path) -> None:
        self.provider = provider
        self.path = path
        self._db = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        self.meta: dict[str, Any] = dict(self.rows("SELECT key, value FROM meta"))
        self._block = lru_cache(64)(self._read_block)
        self._shape = lru_cache(8192)(self._read_shape)
        self.service = lru_cache(512)(self._find_service)
        self.operation = lru_cache(1024)(self._find_operation)
        self.remember: Callable[..., Any] = lru_cache(8192)(operator.call)
        """Caches `function(*arguments)`. A cache anywhere else would keep a replaced catalog alive."""

    def rows(self, sql: str, *values: Any) -> list[Any]:
        try:
            with self._lock:
                return self._db.execute(sql, values).fetchall()
        except UnicodeEncodeError:
            raise InputError("A name is not valid Unicode text. Type it again.") from None
        except sqlite3.DatabaseError as error:
            # Its subclasses are for faults of the statement.
            raise self._damaged() if type(error) is sqlite3.DatabaseError else error from None

    @cached_property
    def services(self) -> list[tuple[Service, int]]:
        """Every service, with its number of operations."""
        rows = self.rows("SELECT service, operations FROM services ORDER BY name")
        return [(Service(*json.loads(service)), count) for service, count in rows]

    @cached_property
    def retired_services(self) -> list[Service]:
        """Those that an earlier catalog had, whose names a policy may still use."""
        current = {service.name for service, _ in self.services}
        return [Service(name, "", aliases=known[0]) for name, known in self._retired.items() if name not in current]

    @cached_property
    def _retired(self) -> dict[str, list[list[str]]]:
        return self.attachment("retired") or {}

    @property
    def skipped(self) -> list[str]:
        """Each file or operation that could not be read, and why."""
        return list(json.loads(self.meta["skipped"]))

    def describe(self) -> dict[str, Any]:
        built = self.meta["built"]
        return {
            "services": len(self.services),
            "operations": self.meta["operations"],
            "source": self.meta["source"],
            "origin": self.meta.get("origin", "downloaded"),
            "obtained": time.strftime(_TIME, time.gmtime(self.meta.get("obtained", built))),
            "built": time.strftime(_TIME, time.gmtime(built)),
            "skippedCount": len(self.skipped),
            "skipped": self.skipped,
            "bytes": self.path.stat().st_size,
        }

    def attachment(self, name: str, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
        """One of the JSON documents that an edition carries, or None."""
        rows = self.rows("SELECT data FROM attachments WHERE name = ?", name)
        return json.loads(self._inflated(rows[0][0]), object_hook=object_hook) if rows else None

    def entries(self, service: str) -> list[Entry]:
        return self._entries("service = ? ORDER BY name", service)

    def entries_named(self, operation: str) -> list[Entry]:
        """The operations of this name in any service, however the name is cased or hyphenated."""
        return self._entries("key = ?", fold(operation))

    def services_with(self, pattern: str) -> set[str]:
        """The services that have, or had, an operation of this name, which may hold wildcards."""
        sql = "SELECT DISTINCT service FROM operations INDEXED BY operations_by_key WHERE key GLOB ?"
        key = fold(pattern)
        had = {name for name, known in self._retired.items() if any(fnmatchcase(fold(op), key) for op in known[1])}
        return had | {service for (service,) in self.rows(sql, key.replace("[!", "[^"))}

    def entries_by_id(self, ids: Sequence[int]) -> list[Entry]:
        found = {entry.id: entry for entry in self._entries(f"id IN ({','.join('?' * len(ids))})", *ids)}
        return [found[number] for number in ids]

    def routes(self, service: str) -> list[list[str]]:
        """The method, path and name of each of its operations."""
        routes: list[list[str]] = self._stored(service, "routes", "")
        return routes

    def shapes(self, service: str) -> Shapes:
        return partial(self._shape, service)

    def _entries(self, where: str, *values: Any) -> list[Entry]:
        rows = self.rows(f"SELECT {_ENTRY_COLUMNS} FROM operations WHERE {where}", *values)
        return [Entry(row[0], row[1], row[2], Access(row[3]), bool(row[4]), *row[5:]) for row in rows]

    def _find_service(self, name: str) -> Service:
        if rows := self.rows("SELECT service FROM services WHERE key = ?", fold(name)):
            return Service(*json.loads(rows[0][0]))
        raise NotFoundError(
            f"{self.provider} has no service {quoted(name)}.{self._suggest_service(name)} Use search to list them.",
            code="unknown_service",
        )

    def _suggest_service(self, wrong: str) -> str:
        known = [service for service, _ in self.services]
        key = fold(wrong)
        meant = [s.name for s in known if key in (f"{fold(s.name)}api", *map(fold, s.aliases))]
        meant = meant or [s.name for s in known if len(key) > 5 and fold(s.title).endswith(key)]
        return f" Did you mean {' or '.join(meant[:3])}?" if meant else did_you_mean(wrong, (s.name for s in known), 3)

    def _find_operation(self, service_name: str, name: str) -> Operation:
        service = self.service(service_name).name
        namesakes = self.entries_named(name)
        # An exact match first: a few services have two operations that differ only in case.
        for entry in sorted(namesakes, key=lambda each: each.name != name):
            if entry.service == service:
                stored = Operation(*self._stored(service, "operation", entry.name))
                return stored._replace(
                    access=Access(stored.access),
                    paging=Paging(*stored.paging) if stored.paging else None,
                    completion=Completion(*stored.completion) if stored.completion else None,
                    target=Target(*stored.target) if stored.target else None,
                )
        meant = _near_operations(name, self.entries(service))
        elsewhere = nearest(service, (entry.service for entry in namesakes), 2) or [e.service for e in namesakes[:2]]
        meant += [f"{namesakes[0].name} of the service {other}" for other in elsewhere]
        hint = f" Did you mean {' or '.join(meant)}?" if meant else ""
        raise NotFoundError(
            f"{service} has no operation {quoted(name)}.{hint} Use search to find one.", code="unknown_operation"
        )

    def _read_shape(self, service: str, name: str) -> Shape:
        kind, members, *rest = self._stored(service, "shape", name)
        return Shape(kind, {field: Member(*member) for field, member in members.items()}, *rest)

    def _stored(self, service: str, kind: str, name: str) -> Any:
        sql = "SELECT rowid FROM blocks WHERE service = ? AND kind = ? AND first <= ? ORDER BY first DESC LIMIT 1"
        return self._block(self.rows(sql, service, kind, name)[0][0])[name]

    def _read_block(self, rowid: int) -> Any:
        return json.loads(self._inflated(self.rows("SELECT data FROM blocks WHERE rowid = ?", rowid)[0][0]))

    def _inflated(self, data: bytes) -> bytes:
        try:
            return zlib.decompress(data)
        except zlib.error:
            raise self._damaged() from None

    def _damaged(self) -> DamagedCatalogError:
        return DamagedCatalogError(
            f"The {self.provider} catalog's file is damaged. "
            f"The operator has to run `cloud-pilot catalog refresh --provider {self.provider} --afresh`."
        )


def _near_operations(wrong: str, entries: Sequence[Entry]) -> list[str]:
    """Whoever guessed the wrong verb for a read is offered the right one, and never a change."""
    if not _READING.match(key := fold(wrong)):
        return nearest(wrong, (entry.name for entry in entries), 2)
    reads = [entry.name for entry in entries if not entry.access.changes]
    same_thing = [name for name in reads if _READING.sub("", fold(name)) == _READING.sub("", key)]
    return same_thing[:2] or nearest(wrong, reads, 2)
