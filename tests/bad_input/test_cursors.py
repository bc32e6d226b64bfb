"""Page tokens that come from outside: a visitor's and a cloud's."""

import html
import json
import re
import time
from contextlib import closing
from urllib.parse import unquote

import pytest
import requests

from cloud_pilot.changes.model import Change
from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from mcp_edge.console.loopback import serving_console
from mcp_edge.console.visitor import Sight
from tests.clouds.conftest import catalog_of, emulate, serve  # noqa: F401
from tests.harness.wire import json_reply


def test_the_link_to_older_jobs_names_no_hidden_change_and_cannot_be_made_up(configure, stack, monkeypatch):
    configure()
    pilot, now = stack.enter_context(closing(Pilot(load()))), time.time()
    for n in range(30):
        accounts = {"hidden" if n == 4 else "shown": ""}
        pilot.parts.ledger.create(Change(f"chg_{n:016}", "key:a", "finished", now + n, now, accounts=accounts))
    monkeypatch.setattr(Sight, "__call__", lambda sight, scope: "hidden" not in scope.accounts)
    door, browser = stack.enter_context(serving_console(pilot)), stack.enter_context(requests.Session())
    browser.get(door.link())
    first = browser.get(f"{door.origin}/console/jobs").text
    assert f"chg_{4:016}" not in unquote(first)
    older = browser.get(door.origin + html.unescape(re.search('href="([^"]*)" rel="next"', first)[1])).text
    assert set(re.findall(r"chg_0*(\d+)", older)) == {"0", "1", "2", "3"}
    for cursor in ("x" * 5_000, "0", "\0", "é"):
        assert browser.get(f"{door.origin}/console/jobs", params={"cursor": cursor}).status_code == 400
        for page in ("audit", "audit.csv", "workspaces"):
            assert browser.get(f"{door.origin}/console/{page}", params={"cursor": cursor}).status_code < 500


@pytest.mark.parametrize(
    ("provider", "ending"), [("aws", "ListAccounts"), ("azure", "/subscriptions"), ("gcp", ":search")]
)
def test_a_list_of_accounts_that_repeats_its_token_fails_at_once(provider, ending, emulate, serve):  # noqa: F811
    cloud = emulate(provider)
    page = {"NextToken": "a", "nextPageToken": "a", "nextLink": f"{cloud.wire.url}/subscriptions?page=a"}
    cloud.wire.intercept = lambda sent: json_reply(page) if sent.action.endswith(ending) else None
    assert "would never end" in json.dumps(serve({**cloud.entry, "organization": {}}).status())
    assert 2 <= sum(action.endswith(ending) for action in cloud.wire.actions()) <= 6
