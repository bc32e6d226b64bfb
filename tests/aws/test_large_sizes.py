import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.utils import parse_timestamp

from cloud_pilot.providers import paging
from cloud_pilot.providers.aws.values import parse_time
from cloud_pilot.tools.lanes import Lanes
from tests.harness.wire import json_reply


def test_times_are_read_as_botocore_reads_them():
    for value in (
        *("2026-01-05T09:00:00Z", "2026-01-05T09:00:00.5Z", "2026-01-05T09:00:00.123456789Z"),
        *("2026-01-05T09:00:00+02:00", "Mon, 05 Jan 2026 09:00:00 GMT", "20260105", 1767603600.25),
    ):
        assert parse_time(value) == parse_timestamp(value), value
    with pytest.raises(ValueError, match="month"):
        parse_time("2026-13-05T09:00:00Z")


def test_waiting_work_starts_by_its_place_and_then_by_arrival():
    started, go_on, done = threading.Event(), threading.Event(), []
    with ThreadPoolExecutor(1) as threads:
        lanes = Lanes(threads, 1)
        lanes.submit(lambda: (started.set(), go_on.wait()))
        started.wait()
        for name, *place in (("a2", 1, 1), ("later", 2), ("a1", 1, 0), ("b1", 1, 0)):
            lanes.submit(lambda name=name: done.append(name), *place)
        go_on.set()
    assert done == ["a1", "b1", "a2", "later"]


def test_a_capped_list_gives_the_way_to_the_rest_whatever_is_selected(reader, wire, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGES", 1)
    token = "t" * 900
    wire.intercept = lambda sent: json_reply(
        {"clusterArns": ["last"]} if token.encode() in sent.body else {"clusterArns": ["first"], "nextToken": token}
    )
    call = {"service": "ecs", "action": "ListClusters", "select": "clusterArns"}
    first = reader.query(**call)
    assert "nextParams" in first["warnings"][0]
    assert (first["result"], reader.query(**call, params=first["nextParams"])["result"]) == (["first"], ["last"])


def test_a_hit_names_ten_of_many_accounts_and_counts_the_rest(connect):
    agent = connect(providers=[{"name": "prod"}, *({"name": f"dev{n}", "mode": "full"} for n in range(25))])
    *named, rest = agent.search(query="ec2:CreateSubnet")["results"][0]["allowedIn"]
    assert named == [f"dev{n}" for n in range(10)]
    assert rest.startswith("15 more")
