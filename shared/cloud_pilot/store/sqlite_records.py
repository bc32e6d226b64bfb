"""Records in an SQLite file, shared by every cloud-pilot process of one user."""

import json
import os
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from cloud_pilot import jsontext
from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.ports import Record

FORMAT = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS records (
    grp TEXT, key TEXT, value TEXT, version TEXT, expires REAL, PRIMARY KEY (grp, key)
);
CREATE INDEX IF NOT EXISTS records_by_expiry ON records (expires);
PRAGMA user_version = {FORMAT};
"""
_LIVE = "(expires IS NULL OR expires > :now)"
_CREATE = f"""
INSERT INTO records VALUES (:group, :key, :value, :version, :expires)
ON CONFLICT DO UPDATE SET value = :value, version = :version, expires = :expires WHERE NOT {_LIVE} RETURNING 1
"""
_REPLACE = f"""
UPDATE records SET value = :value, version = :version, expires = :expires
WHERE grp = :group AND key = :key AND version = :replaces AND {_LIVE} RETURNING 1
"""
_SWEEP_SECONDS = 600


class SqliteRecords:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._swept = 0.0

    def get(self, group: str, key: str) -> Record | None:
        found = self._select("grp = :group AND key = :key", group=group, key=key)
        return found[0] if found else None

    def put(
        self, group: str, key: str, value: dict[str, Any], *, ttl: float | None, replaces: str | None
    ) -> Record | None:
        now, version = time.time(), os.urandom(8).hex()
        if now - self._swept > _SWEEP_SECONDS:
            self._swept = now
            self._run("DELETE FROM records WHERE expires <= :now")
        written = self._run(
            _CREATE if replaces is None else _REPLACE,
            group=group,
            key=key,
            value=jsontext.encode(value).decode(),
            version=version,
            expires=None if ttl is None else now + ttl,
            replaces=replaces,
        )
        return Record(key, value, version) if written else None

    def delete(self, group: str, key: str) -> None:
        self._run("DELETE FROM records WHERE grp = :group AND key = :key", group=group, key=key)

    def scan(self, group: str, *, prefix: str = "", limit: int | None = None) -> list[Record]:
        where = "grp = :group AND key >= :prefix AND key < :prefix || char(1114111)"
        return self._select(where, limit or -1, group=group, prefix=prefix)

    def _select(self, where: str, limit: int = 1, **values: str) -> list[Record]:
        sql = f"SELECT key, value, version FROM records WHERE {where} AND {_LIVE} ORDER BY key LIMIT {limit}"
        return [Record(key, json.loads(value), version) for key, value, version in self._run(sql, **values)]

    def _run(self, sql: str, **values: Any) -> list[Any]:
        try:
            with self._lock:
                self._db = self._db or self._open()
                return self._db.execute(sql, {**values, "now": time.time()}).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise UnavailableError(
                f"The records in {self._path} cannot be used: {error}. Check its disk space and permissions.",
                code="store_unavailable",
            ) from None

    def _open(self) -> sqlite3.Connection:
        from filelock import FileLock

        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching to WAL does not wait for other processes as queries do, so first starts take turns.
        with FileLock(self._path.with_suffix(".lock")):
            self._path.touch(mode=0o600)
            db = sqlite3.connect(self._path, timeout=10, isolation_level=None, check_same_thread=False)
            if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                db.close()
                raise UnavailableError(f"{self._path} was written by a newer cloud-pilot. Upgrade this one.")
            db.executescript(_SCHEMA)
        return db
