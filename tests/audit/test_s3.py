from datetime import datetime, timedelta

import pytest

from cloud_pilot.audit.log import open_audit
from cloud_pilot.config.load import load
from cloud_pilot.errors import ConfigError, UnavailableError
from tests.harness.wire import DROP, xml_error

pytestmark = pytest.mark.slow


@pytest.fixture
def bucket(in_s3):
    return in_s3.stores().blobs


@pytest.fixture
def written_ago(in_s3, monkeypatch):
    def write(minutes, number):
        class Earlier(datetime):
            @classmethod
            def now(cls, tz):
                return datetime.now(tz) - timedelta(minutes=minutes)

        with monkeypatch.context() as patch:
            patch.setattr("cloud_pilot.audit.s3_objects.datetime", Earlier)
            in_s3.write(number)

    return write


def test_a_record_is_stored_before_it_returns_and_nothing_is_ever_overwritten(in_s3, bucket, wire):
    in_s3.write(1)
    assert b'"n":1' in bucket.get(*bucket.keys("audit/"))
    in_s3.log.seal()
    in_s3.trail.archive()
    writes = [sent for sent in wire.sent if "/audit/" in sent.path and sent.method != "GET"]
    assert [(sent.method, sent.headers["If-None-Match"]) for sent in writes] == [("PUT", "*")] * 3


def test_a_record_whose_answer_was_lost_is_stored_once(in_s3, wire):
    wire.intercept = lambda sent: sent.forward() and DROP if len(wire.sent) == 1 else None
    in_s3.write(1)
    assert in_s3.state() == (0, 1)


def test_a_bucket_that_refuses_makes_the_log_unavailable(in_s3, wire):
    wire.intercept = lambda sent: xml_error("AccessDenied", 403)
    with pytest.raises(UnavailableError, match="AccessDenied") as raised:
        in_s3.write(1)
    assert raised.value.code == "audit_unavailable"


def test_damage_is_named_by_object_and_record_and_stays_after_sealing(in_s3, bucket):
    in_s3.sealed(1, 2, 3, 4)
    in_s3.write(5)
    keys = bucket.keys("audit/records/")
    first, second = bucket.get(keys[0]), bucket.get(keys[1])
    bucket.put(keys[0], second)
    bucket.put(keys[1], first)
    bucket.delete(keys[2])
    bucket.put(keys[4], first)
    planted = keys[0].replace("-", "-0", 1)
    bucket.put(planted, first)
    expected = [("insertion", planted, None), ("edit", keys[0], 1), ("edit", keys[1], 2), ("deletion", keys[2], 3)]
    assert in_s3.damage("object", "record") == [*expected, ("edit", keys[4], None)]
    in_s3.log.seal()
    assert in_s3.damage("object", "record") == [*expected, ("edit", keys[4], 5)]


@pytest.mark.parametrize("kept", [0, 1])
def test_cutting_the_records_and_their_seals_alike_shows(in_s3, bucket, kept):
    in_s3.sealed(1)
    in_s3.sealed(2)
    for key in bucket.keys("audit/records/")[kept:] + bucket.keys("audit/seals/")[kept:]:
        bucket.delete(key)
    assert in_s3.damage("record", "count") == [("seal", kept + 1, 2 - kept)]
    in_s3.sealed(3)
    assert in_s3.damage("record", "count") == [("seal", kept + 1, 2 - kept)]


def test_a_planted_seal_is_not_adopted_and_archiving_gets_past_it(in_s3, bucket, command):
    in_s3.sealed(1)
    bucket.put("audit/seals/000000000002.json", bucket.get("audit/seals/000000000001.json"))
    in_s3.write(2)
    assert command("seal")[1]["error"]["code"] == "audit_damaged"
    assert in_s3.damage("object") == [("seal", "audit/seals/000000000002.json")]
    assert command("archive", "--accept-damage")[0] == 0
    assert in_s3.state() == (2, 0)


def test_a_record_that_arrives_late_is_not_tampering(in_s3, written_ago):
    in_s3.sealed(1)
    written_ago(2, 2)
    written_ago(60, 3)
    assert in_s3.log.seal() == 1
    assert in_s3.state() == (2, 1)
    assert "clocks" in in_s3.trail.verify().notes[0]


def test_sealing_reads_no_record_and_does_not_list_old_ones(in_s3, written_ago, wire):
    written_ago(600, 1)
    in_s3.write(2)
    assert in_s3.log.seal() == 2
    wire.sent.clear()
    assert in_s3.log.seal() == 0
    head, listing = wire.sent
    assert head.action == "GetItem"
    assert listing.forward()[2].count(b"<Key>") == 1


def test_archived_objects_can_be_expired(in_s3, bucket):
    in_s3.sealed(1, 2)
    in_s3.trail.archive()
    for key in bucket.keys("audit/"):
        bucket.delete(key)
    in_s3.sealed(3)
    assert in_s3.state() == (1, 0)


def test_the_sink_needs_the_aws_store(home):
    (home / "config.yaml").write_text("audit: {type: s3}")
    with pytest.raises(ConfigError, match=r"store\.type"):
        open_audit(load(), None)
