"""Records in an SQLite file, shared by every cloud-pilot process of one user."""

import os
import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.formats import too_new
from cloud_pilot.store.limits import decode_record, encode_record
from cloud_pilot.store.ports import Record

FORMAT = 1
# A short write-ahead log is soon written over in place, which syncs faster than a file that grows.
_SETTINGS = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA wal_autocheckpoint = 256;
PRAGMA journal_size_limit = 4194304;
"""
# The value comes last, so that checking a version or an expiry does not read through a large one.
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS records (
    grp TEXT, key TEXT, version TEXT, expires REAL, value TEXT, PRIMARY KEY (grp, key)
);
CREATE INDEX IF NOT EXISTS records_by_expiry ON records (expires);
PRAGMA user_version = {FORMAT};
"""
_LIVE = "(expires IS NULL OR expires > :now)"
_CREATE = f"""
INSERT INTO records (grp, key, version, expires, value) VALUES (:group, :key, :version, :expires, :value)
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
        self._syncing = True
        self._swept = 0.0

    def get(self, group: str, key: str) -> Record | None:
        found = self._select("grp = :group AND key = :key", group=group, key=key)
        return found[0] if found else None

    def put(
        self,
        group: str,
        key: str,
        value: dict[str, Any],
        *,
        ttl: float | None,
        replaces: str | None,
        durable: bool = True,
    ) -> Record | None:
        data = encode_record(group, key, value)
        now, version = time.time(), os.urandom(8).hex()
        if now - self._swept > _SWEEP_SECONDS:
            self.sweep()
        written = self._run(
            _CREATE if replaces is None else _REPLACE,
            sync=durable,
            group=group,
            key=key,
            value=data.decode(),
            version=version,
            expires=None if ttl is None else now + ttl,
            replaces=replaces,
        )
        return Record(key, value, version) if written else None

    def delete(self, group: str, key: str) -> None:
        self._run("DELETE FROM records WHERE grp = :group AND key = :key", sync=True, group=group, key=key)

    def scan(self, group: str, *, prefix: str = "", limit: int | None = None, after: str = "") -> list[Record]:
        where = "grp = :group AND key >= max(:prefix, :after) AND key != :after AND key < :prefix || char(1114111)"
        return self._select(where, -1 if limit is None else limit, group=group, prefix=prefix, after=after)

    def sweep(self) -> None:
        self._swept = time.time()
        self._run("DELETE FROM records WHERE expires <= :now", sync=False)

    def _select(self, where: str, limit: int = 1, **values: str) -> list[Record]:
        sql = f"SELECT key, value, version FROM records WHERE {where} AND {_LIVE} ORDER BY key LIMIT {limit}"
        rows = self._run(sql, sync=None, **values)
        return [Record(key, decode_record(value), version) for key, value, version in rows]

    def _run(self, sql: str, *, sync: bool | None, **values: Any) -> list[Any]:
        try:
            with self._lock:
                self._db = self._db or self._open()
                if sync is not None and sync != self._syncing:
                    self._db.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                    self._syncing = sync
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
            # Closing a file drops the locks that this process's other connections hold on it.
            if not self._path.exists():
                self._path.touch(mode=0o600)
            db = sqlite3.connect(self._path, timeout=10, isolation_level=None, check_same_thread=False)
            found = db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                db.close()
                raise too_new(str(self._path))
            db.executescript(_SETTINGS if found == FORMAT else _SETTINGS + _SCHEMA)
        return db
