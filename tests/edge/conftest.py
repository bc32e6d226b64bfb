import os

import httpx2
import pytest
from mcp import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.harness.processes import CLOUD_PILOT, free_port, listening


@pytest.fixture
def stdio(home):
    return lambda: StdioServerParameters(command=CLOUD_PILOT, args=["serve", "--stdio"], env=dict(os.environ))


@pytest.fixture
def http(configure, stack, home):
    """Starts `cloud-pilot serve --http` with these `http` settings, and returns its address."""

    def start(account=None, **settings):
        port = free_port()
        configure(**account or {}, config={"http": {"port": port, **settings}})
        log = stack.enter_context((home / "server.log").open("a"))
        stack.enter_context(listening([CLOUD_PILOT, "serve", "--http"], port, stderr=log))
        return f"http://127.0.0.1:{port}"

    return start


@pytest.fixture
def with_key():
    def transport(address, key):
        client = httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60)
        return streamable_http_client(f"{address}/mcp", http_client=client)

    return transport
