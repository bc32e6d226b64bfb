import itertools
import json

import pytest

from cloud_pilot.store.sqlite_records import SqliteRecords
from tests.changes.life_cycle.rules import GUARDED
from tests.changes.life_cycle.stand_ins import Queues
from tests.changes.life_cycle.world import World
from tests.harness.wire import Wire


@pytest.fixture
def new_records(home):
    numbers = itertools.count()
    return lambda: SqliteRecords(home / f"records-{next(numbers)}.sqlite")


@pytest.fixture
def world(home, cache_dir, new_records, monkeypatch, stack):
    wire = Wire(cloud := Queues())
    stack.callback(wire.close)
    account = {"type": "aws", "region": "us-east-1", "endpoint": wire.url, "mode": "full"}
    config = {
        "providers": [{**account, "name": "free"}, {**account, "name": GUARDED, "approval": "all"}],
        "specs": {"cacheDir": str(cache_dir)},
        "approvals": {"secondPerson": True},
        "tofu": {"enabled": True},
    }
    (home / "config.yaml").write_text(json.dumps(config))
    return World(cloud, new_records, monkeypatch)
