"""What every adapter of the records and blobs ports must do."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.errors import LimitError, UnavailableError
from cloud_pilot.store import rate_limit
from cloud_pilot.store.formats import FORMAT
from cloud_pilot.store.rate_limit import RateLimit
from cloud_pilot.store.stores import open_stores

pytestmark = pytest.mark.slow

LARGE = {"text": "云" * 200_000}


@pytest.fixture(params=["embedded", "aws"])
def stores(request, home):
    return request.getfixturevalue("on_aws") if request.param == "aws" else open_stores(load())


@pytest.fixture
def records(stores):
    return stores.records


@pytest.fixture
def blobs(stores):
    return stores.blobs


def test_a_record_of_a_newer_format_is_refused_and_cannot_be_written_over(records):
    newer = records.put("g", "k", {"v": FORMAT + 1}, ttl=None, replaces=None)
    for read in (lambda: records.get("g", "k"), lambda: records.scan("g")):
        with pytest.raises(UnavailableError, match=r"newer cloud-pilot.*Upgrade"):
            read()
    assert records.put("g", "k", {"v": FORMAT}, ttl=None, replaces=None) is None
    assert records.put("g", "k", {"v": FORMAT}, ttl=None, replaces=newer.version)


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


def test_a_scan_counts_only_live_records_with_the_prefix(records):
    for number in range(12):
        records.put("g", f"b/{number:02}", {"n": number}, ttl=0 if number < 8 else None, replaces=None)
    for key in ("a", "b", "c/0"):
        records.put("g", key, {}, ttl=None, replaces=None)
    assert [record.value["n"] for record in records.scan("g", prefix="b/", limit=3)] == [8, 9, 10]
    assert len(records.scan("g", prefix="b/")) == 4
    assert records.scan("g", limit=0) == []


def test_a_scan_goes_on_after_any_key(records):
    for key in ("a", "b/1", "b/2", "c"):
        records.put("g", key, {}, ttl=None, replaces=None)
    for after, keys in {"a": ["b/1", "b/2"], "b/1": ["b/2"], "b/15": ["b/2"], "b/2": [], "c": []}.items():
        assert [record.key for record in records.scan("g", prefix="b/", after=after)] == keys


def test_a_scan_is_whole_however_large(records):
    for key in "abcdefg":
        records.put("g", key, LARGE if key == "c" else {"text": key * 300_000}, ttl=None, replaces=None)
    found = records.scan("g")
    assert [record.key for record in found] == list("abcdefg")
    assert found[2].value == LARGE


def test_a_write_that_need_not_be_durable_is_seen_by_others_at_once(records):
    written = records.put("g", "k", {"n": 1}, ttl=None, replaces=None, durable=False)
    assert open_stores(load()).records.get("g", "k") == written


def test_what_one_adapter_cannot_hold_none_takes(records):
    for key in ("", "k" * 1025):
        assert records.get("g", key) is None
        with pytest.raises(ValueError, match="1 to 1024 bytes"):
            records.put("g", key, {}, ttl=None, replaces=None)
    with pytest.raises(LimitError, match="100 MB"):
        records.put("g", "k", {"text": "x" * (100 << 20)}, ttl=None, replaces=None)


@pytest.mark.parametrize("value", [{}, LARGE], ids=["small", "large"])
def test_of_racing_writers_one_wins(records, value):
    writers, version = [open_stores(load()).records for _ in range(4)] * 5, None
    records.put("g", "k", {}, ttl=0, replaces=None)
    for _ in range(2):
        with ThreadPoolExecutor(20) as threads:
            racing = [
                threads.submit(writer.put, "g", "k", {**value, "by": number}, ttl=60, replaces=version)
                for number, writer in enumerate(writers)
            ]
        (winner,) = filter(None, (each.result() for each in racing))
        assert records.get("g", "k") == winner
        version = winner.version


def test_a_key_is_the_same_for_every_process_and_differs_by_purpose(stores):
    with ThreadPoolExecutor(16) as threads:
        (key,) = set(threads.map(lambda _: open_stores(load()).key("changes"), range(16)))
    assert len(key) == 32
    assert stores.key("changes") == key != stores.key("audit")


def test_blobs_are_read_whole_or_in_part_and_listed_by_prefix(blobs):
    assert blobs.get("a/1") is None
    assert blobs.keys("a/") == []
    for key in ("a/2", "a/1", "a/deep/3", "ab/4"):
        blobs.put(key, bytes(range(256)))
    assert blobs.get("a/1") == bytes(range(256))
    assert blobs.get("a/1", 250, 253) == bytes([250, 251, 252])
    assert blobs.get("a/1", 254) == blobs.get("a/1", 254, 999) == bytes([254, 255])
    assert blobs.get("a/1", 256) == blobs.get("a/1", 5, 5) == blobs.get("a/1", 5, 2) == b""
    assert blobs.get("a/0", 5, 5) is None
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
def test_a_key_cannot_leave_the_store(blobs, key):
    with pytest.raises(ValueError, match="not a blob key"):
        blobs.get(key)


def test_a_value_at_the_limit_comes_back_whole(records):
    written = records.put("g", "k", {"text": "x" * ((100 << 20) - 11)}, ttl=60, replaces=None)
    same = records.get("g", "k") == written
    assert written
    assert same


@pytest.mark.parametrize("limit", [7, 200])
def test_racing_instances_admit_no_more_than_the_rate_limit_until_the_window_ends(records, monkeypatch, limit):
    instances = [RateLimit(open_stores(load()).records, limit) for _ in range(3)]
    with ThreadPoolExecutor(6) as threads:
        waits = list(threads.map(lambda instance: instance.take("ana"), instances * (limit + 3)))
    assert waits.count(0) == limit
    assert 0 < max(waits) <= 60
    monkeypatch.setattr(rate_limit, "WINDOW_SECONDS", 1)
    single = RateLimit(records, 1)
    assert single.take("bob") == 0
    time.sleep(single.take("bob") + 0.05)
    assert single.take("bob") == 0
