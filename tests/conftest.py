import gc
import json
import os
import re
import subprocess
import urllib.request
from contextlib import ExitStack, closing
from functools import cache

import boto3
import pytest
from hypothesis import settings

from cloud_pilot.caller import Caller
from cloud_pilot.catalog.freshness import open_current
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from cloud_pilot.store.own_session import own_session, role_session
from mcp_edge.server import build_server
from tests.harness.agent import connected
from tests.harness.processes import CLOUD_PILOT, ROOT, isolate_environment, moto_server
from tests.harness.quick_botocore import skip_needless_aliasing
from tests.harness.specs import built_catalog
from tests.harness.wire import Wire

pytest_plugins = ["tests.harness.browser", "tests.harness.scheduling"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

# Hundreds of child processes would each compile the sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
INSTALL_ENV = dict(os.environ)
isolate_environment()
# As the command line does. Service models are millions of objects, which the collector would walk again and again.
gc.set_threshold(50_000, 20, 100)
skip_needless_aliasing()


def pytest_unconfigure():
    """pytest ends with several full collections, and xdist interrupts a worker that takes five seconds to go."""
    gc.freeze()


@pytest.fixture(autouse=True)
def own_identity_is_not_left_behind(monkeypatch):
    """A process keeps the AWS identity that it first finds, so one that a test made up must end with the test."""

    def settings():
        return {name: value for name, value in os.environ.items() if re.match("AWS_(?!ENDPOINT)", name)}

    before = settings()
    yield
    role_session.cache_clear()
    if settings() != before:
        own_session.cache_clear()


@pytest.fixture(scope="session")
def install_env():
    """The environment as it was, for the tests that install packages."""
    return INSTALL_ENV


@pytest.fixture(scope="session")
def cache_dir():
    """A cache with the AWS catalog in it. It is kept between runs, and rebuilt when the code or the specs change."""
    return built_catalog("aws").path.parent


@pytest.fixture(scope="session")
def catalog(cache_dir):
    return open_current(cache_dir, "aws")


@pytest.fixture(scope="session")
def shared_material():
    """Labelled queries and spec snapshots, which are kept beside the checkout and not in it."""
    folder = ROOT.parent / "shared"
    if not (folder / "search").is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def moto():
    with moto_server() as url:
        yield url


@pytest.fixture(scope="session")
def aws(moto):
    """boto3 straight to moto, to set an account up and to see what really happened in it."""
    return cache(lambda service, region="us-east-1": boto3.client(service, region, endpoint_url=moto))


@pytest.fixture
def wire(moto):
    """An empty cloud, and everything that cloud-pilot sends to it."""
    urllib.request.urlopen(urllib.request.Request(f"{moto}/moto-api/reset", method="POST")).close()
    wire = Wire(moto)
    yield wire
    wire.close()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUD_PILOT_HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def configure(home, wire, cache_dir):
    """Writes config.yaml. Keyword arguments describe the one account, unless `providers` lists several."""

    def write(*, providers=None, config=None, **account):
        entries = [
            {"type": "aws", "region": "us-east-1", "endpoint": wire.url, **each} for each in providers or [account]
        ]
        document = {"providers": entries, "specs": {"cacheDir": str(cache_dir)}, **(config or {})}
        (home / "config.yaml").write_text(json.dumps(document))

    return write


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect(configure, stack):
    """Starts a server in this process with the given configuration, and connects a client to it."""

    def start(caller="tester", **configuration):
        configure(**configuration)
        return stack.enter_context(connected(build_server(Pilot(load()), lambda _: Caller(caller))))

    return start


@pytest.fixture
def reader(connect):
    return connect()


@pytest.fixture
def admin(connect, wire):
    """An agent whose writes need neither a dry run nor an approval."""
    agent = connect(mode="full", dryRunPolicy="optional")
    # The first write asks who we are, which tests of what is sent should not have to allow for.
    agent.status()
    wire.sent.clear()
    return agent


@pytest.fixture
def cli(home):
    def run(*arguments, **options):
        options.setdefault("input", "")
        return subprocess.run([CLOUD_PILOT, *arguments], capture_output=True, text=True, timeout=120, **options)

    return run


@pytest.fixture
def audit(home):
    def records(**where):
        lines = map(json.loads, (home / "audit.jsonl").read_text().splitlines())
        return [record for record in lines if where.items() <= record.items()]

    return records


@pytest.fixture
def stand_in(aws, wire, monkeypatch, cache_dir, home):
    """A deployment whose functions run in this process."""
    from tests.harness.deployment import StandIn

    with closing(StandIn(aws, wire, monkeypatch, cache_dir)) as deployment:
        yield deployment
