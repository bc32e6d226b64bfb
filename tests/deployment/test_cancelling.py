"""An operator's command stops a change that a deployment's function runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.changes.test_stopping import SLOW, outcomes
from tests.harness.agent import refused
from tests.harness.processes import eventually

pytestmark = pytest.mark.slow


def test_cancel_reaches_the_execute_function_through_the_records(edge, cli, queues, audited):
    agent = edge(mode="full")
    change = agent.execute(code=SLOW)["id"]
    with ThreadPoolExecutor() as threads:
        call = threads.submit(agent.execute, change=change)
        eventually(queues)
        assert cli("cancel", change).stdout == f"Stopped {change}.\n"
    result = agent.settled(call.result())
    assert (refused(result), outcomes(result), queues()) == ("cancelled", [("first", "ok")], ["first"])
    assert audited(change=change, outcome="cancelled")[0]["principal"].startswith("arn:aws:")
