"""The life cycle's machine, for long. `make faults` runs it; LIFE_CYCLE_RUNS and LIFE_CYCLE_SEED vary it."""

import json
import os

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.store.stores import open_stores
from tests.changes.life_cycle.machine import explore
from tests.store.on_aws import TABLE, create_stores

RUNS, SEED = int(os.environ.get("LIFE_CYCLE_RUNS", 500)), int(os.environ.get("LIFE_CYCLE_SEED", 1))
pytestmark = pytest.mark.timeout(0)


def test_on_sqlite(world):
    print(dict(explore(world, RUNS, SEED)))


class TestOnDynamoDb:
    @pytest.fixture
    def new_records(self, aws, wire, monkeypatch, home):
        (home / "config.yaml").write_text(json.dumps({"store": create_stores(aws, wire, monkeypatch)}))
        records, dynamodb = open_stores(load()).records, aws("dynamodb")

        def emptied():
            for item in dynamodb.scan(TableName=TABLE)["Items"]:
                records.delete(item["pk"]["S"], item["sk"]["S"])
            return records

        return emptied

    def test_it(self, world):
        print(dict(explore(world, RUNS // 50, SEED)))
