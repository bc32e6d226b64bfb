"""What every adapter of the records and blobs ports must do."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.folder_blobs import FolderBlobs
from cloud_pilot.store.sqlite_records import SqliteRecords


@pytest.fixture
def open_records(tmp_path):
    return lambda: SqliteRecords(tmp_path / "new" / "records.sqlite")


@pytest.fixture
def records(open_records):
    return open_records()


@pytest.fixture
def blobs(tmp_path):
    return FolderBlobs(tmp_path / "new" / "blobs")


def test_a_record_is_written_only_over_the_version_that_was_read(records):
    first = records.put("g", "k", {"n": 1, "text": "云", "big": 2**62}, ttl=None, replaces=None)
    assert records.get("g", "k") == first
    assert records.put("g", "k", {"n": 9}, ttl=None, replaces=None) is None
    second = records.put("g", "k", {"n": 2}, ttl=None, replaces=first.version)
    assert records.put("g", "k", {"n": 9}, ttl=None, replaces=first.version) is None
    assert records.get("g", "k") == second
    records.delete("g", "k")
    assert records.get("g", "k") is None
    assert records.put("g", "k", {}, ttl=None, replaces=second.version) is None


def test_an_expired_record_is_gone(records):
    old = records.put("g", "k", {}, ttl=0.05, replaces=None)
    time.sleep(0.1)
    assert records.get("g", "k") is None
    assert records.scan("g") == []
    assert records.put("g", "k", {}, ttl=None, replaces=old.version) is None
    assert records.put("g", "k", {}, ttl=None, replaces=None)


def test_a_scan_has_one_group_in_order(records):
    for group, key in (("a", "2"), ("a/b", "0"), ("a", "1")):
        records.put(group, key, {}, ttl=60, replaces=None)
    assert [record.key for record in records.scan("a")] == ["1", "2"]


def test_of_racing_writers_one_wins(open_records):
    stores, version = [open_records() for _ in range(20)], None
    for _ in range(3):
        with ThreadPoolExecutor(20) as threads:
            racing = [threads.submit(store.put, "g", "k", {}, ttl=60, replaces=version) for store in stores]
        (winner,) = filter(None, (each.result() for each in racing))
        version = winner.version


def test_blobs_are_read_whole_or_in_part_and_listed_by_prefix(blobs):
    assert blobs.get("a/1") is None
    assert blobs.keys("a/") == []
    for key in ("a/2", "a/1", "a/deep/3", "ab/4"):
        blobs.put(key, bytes(range(256)))
    assert blobs.get("a/1") == bytes(range(256))
    assert blobs.get("a/1", 250, 253) == bytes([250, 251, 252])
    blobs.delete("a/2")
    blobs.delete("a/2")
    assert blobs.keys("a/") == ["a/1", "a/deep/3"]


def test_a_blob_is_never_seen_half_written(blobs):
    versions = [bytes([number]) * 500_000 for number in range(8)]

    def write_and_read(data):
        blobs.put("k", data)
        return blobs.get("k")

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(write_and_read, versions * 3)) <= set(versions)


@pytest.mark.parametrize("key", ["../out", "/etc/passwd", "a/../../out"])
def test_a_key_cannot_leave_the_folder(tmp_path, key):
    with pytest.raises(ValueError, match="not a blob key"):
        FolderBlobs(tmp_path).get(key)


def test_records_of_a_newer_format_are_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "records.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(UnavailableError, match="newer"):
        SqliteRecords(tmp_path / "records.sqlite").get("g", "k")
