import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from mcp_edge.server import build_server
from tests.harness.agent import connected
from tests.harness.tofu import stop_workers, tofu_config
from tests.upgrades.sample import OWNER, SAMPLES, restore

# Long enough for a killed job to count as dead, and too short for anything to expire.
_DOWNTIME = 15


@pytest.fixture(params=sorted(each.name for each in SAMPLES.iterdir() if each.is_dir()))
def sample(request, home, monkeypatch):
    """A sample's facts. It is in the home, and the clock is set back to just after it was made."""
    facts = SimpleNamespace(**restore(SAMPLES / request.param, home))
    real = time.time
    behind = real() - facts.made - _DOWNTIME

    class Then(datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(time.time(), tz)

    monkeypatch.setattr(time, "time", lambda: real() - behind)
    monkeypatch.setattr("jwt.api_jwt.datetime", Then)
    monkeypatch.setenv("SECONDS_BEHIND", str(behind))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("clock")))
    return facts


@pytest.fixture
def upgraded(sample, configure, home, stack):
    """Starts today's code on the sample, and gives it with the agent of the sample's owner."""

    def start():
        configure(mode="read-write", config={"tofu": tofu_config()})
        stack.callback(stop_workers, home)
        pilot = stack.enter_context(closing(Pilot(load())))
        return pilot, stack.enter_context(connected(build_server(pilot, lambda _: Caller(OWNER))))

    return start
