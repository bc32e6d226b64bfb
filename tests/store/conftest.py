import json

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.store.stores import open_stores
from tests.store.on_aws import create_stores


@pytest.fixture
def on_aws(home, aws, wire, monkeypatch):
    (home / "config.yaml").write_text(json.dumps({"store": create_stores(aws, wire, monkeypatch)}))
    return open_stores(load())
