import json
from functools import cache

import pytest

from cloud_pilot.audit.log import open_audit, open_trail
from cloud_pilot.config.load import load
from cloud_pilot.store.stores import open_stores
from mcp_edge.cli.main import main
from tests.store.on_aws import create_stores


class Process:
    """What one cloud-pilot process has of the audit log."""

    def __init__(self):
        settings = load()
        self.stores = cache(lambda: open_stores(settings))
        self.log, self.trail = open_audit(settings, self.stores), open_trail(settings, self.stores)

    def write(self, *numbers):
        for number in numbers:
            self.log.record("call", "tester", {"n": number})

    def sealed(self, *numbers):
        self.write(*numbers)
        assert self.log.seal() == len(numbers)

    def state(self):
        report = self.trail.verify()
        assert report.damage == []
        return report.sealed, report.unsealed

    def damage(self, *fields, archive=""):
        return [tuple(getattr(each, name) for name in ("kind", *fields)) for each in self.trail.verify(archive).damage]


@pytest.fixture
def in_file(home):
    return Process()


@pytest.fixture
def in_s3(home, aws, wire, monkeypatch):
    config = {"store": create_stores(aws, wire, monkeypatch), "audit": {"type": "s3"}}
    (home / "config.yaml").write_text(json.dumps(config))
    return Process()


@pytest.fixture(params=["in_file", "in_s3"])
def one(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def another():
    return Process


@pytest.fixture
def command(capsys):
    """Runs `cloud-pilot audit ... --json`, and gives its exit code and its answer."""

    def run(*arguments):
        return main(["audit", *arguments, "--json"]), json.loads(capsys.readouterr().out)

    return run
