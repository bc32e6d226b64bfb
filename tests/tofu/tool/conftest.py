import pytest

from tests.harness.tofu import stop_workers, tofu_config, workers


@pytest.fixture
def runners(home):
    """The ids of this test's runner processes. Those that are left at its end are stopped."""
    yield lambda: workers(home)
    stop_workers(home)


@pytest.fixture
def start(connect, runners):
    """Connects to a server with tofu on. Keyword arguments describe its account, which by default needs no approval."""

    def with_tofu(caller="tester", tofu=None, config=None, **account):
        account = account if "providers" in account else {"mode": "full", **account}
        return connect(caller, config={"tofu": tofu_config(**tofu or {}), **(config or {})}, **account)

    return with_tofu


@pytest.fixture
def agent(start):
    return start()
