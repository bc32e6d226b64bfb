import json
import threading
from concurrent.futures import ThreadPoolExecutor

from cloud_pilot.audit import sinks
from cloud_pilot.audit.sinks import FileSink


def test_a_line_that_another_writer_is_part_way_through_is_not_taken_for_a_torn_one(tmp_path, monkeypatch):
    path = tmp_path / "audit.jsonl"
    path.write_bytes(b'{"first":')

    def finish(_):
        with path.open("ab") as other:
            other.write(b"1}\n")

    monkeypatch.setattr(sinks, "sleep", finish)
    FileSink(path).append(b'{"second":2}\n', durable=False)
    assert [*map(json.loads, path.read_text().splitlines())] == [{"first": 1}, {"second": 2}]


def test_writers_that_meet_one_torn_line_together_keep_their_own_whole(tmp_path):
    path, together = tmp_path / "audit.jsonl", threading.Barrier(8)
    path.write_bytes(b'{"torn":')

    def write(number):
        together.wait()
        FileSink(path).append(b"%d\n" % number, durable=False)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(8)))
    torn, *rest = path.read_text().split()
    assert (torn, sorted(map(int, rest))) == ('{"torn":', [*range(8)])
