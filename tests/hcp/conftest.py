import json

import pytest

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from cloud_pilot.providers.hcp import client
from mcp_edge.server import build_server
from tests.harness.agent import connected
from tests.harness.hcp import FakeHcp
from tests.harness.hcp_spec import spec
from tests.harness.hcp_world import CANARY, TOKEN


@pytest.fixture(scope="session")
def _fake():
    fake = FakeHcp(spec())
    yield fake
    fake.close()


@pytest.fixture
def hcp(_fake, monkeypatch):
    """The fake, and the variables that lead to it."""
    _fake.reset()
    for name, value in _fake.variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.001)
    yield _fake
    assert _fake.problems == []


@pytest.fixture
def start(hcp, home, stack, caplog):
    """Connects to a new server, as `terraform(TOOL, ...)`. No answer, audit record or log line may hold a canary."""
    caplog.set_level("DEBUG")
    answers = []

    def start(caller="tester", **config):
        if config:
            (home / "config.yaml").write_text(json.dumps(config))
        agent = stack.enter_context(connected(build_server(Pilot(load()), lambda _: Caller(caller))))

        def terraform(tool, /, **arguments):
            answers.append(agent.call(f"terraform_{tool}", **arguments))
            return answers[-1]

        terraform.agent = agent
        return terraform

    yield start
    logged = [record.getMessage() + str(vars(record)) for record in caplog.get_records("call")]
    for text in (json.dumps(answers), *logged, *(path.read_text() for path in home.glob("audit.jsonl"))):
        assert CANARY not in text
        assert TOKEN not in text


@pytest.fixture
def terraform(start):
    return start()
