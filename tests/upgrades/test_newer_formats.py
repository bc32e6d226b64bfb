"""What a later release stored is refused, and is still there for it. The state's format has a test with its backends."""

import json
import sqlite3
from contextlib import closing

import pytest

from cloud_pilot.audit import chain
from cloud_pilot.back_end import tidy_up
from cloud_pilot.errors import UnavailableError
from cloud_pilot.store.formats import FORMAT
from mcp_edge.clients.ledger import Ledger
from tests.harness.agent import refused
from tests.harness.tofu import data

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("sample", ["0.1.0-hosts"], indirect=True)]


def files(home):
    """Not the audit log itself, which gains a record for each refusal."""
    patterns = ("blobs/**/*", "tofu-workspaces/*/*", "host-credentials/*", "connected.json", "*.seals")
    return {path: path.read_bytes() for each in patterns for path in home.glob(each) if path.is_file()}


def test_newer_records_are_refused_by_every_call_and_left_as_they_are(sample, upgraded, home, stack):
    db = stack.enter_context(closing(sqlite3.connect(home / "records.sqlite", isolation_level=None)))
    # The chain's head has its version inside what is signed.
    assert db.execute("SELECT grp FROM records WHERE json_extract(value, '$.v') IS NULL").fetchall() == [("audit",)]
    db.execute("UPDATE records SET value = json_set(value, '$.v', ?) WHERE grp != 'audit'", [FORMAT + 1])
    lasting = "SELECT * FROM records WHERE coalesce(expires - ?, 1e9) > 600 ORDER BY grp, key", [sample.made]
    before = db.execute(*lasting).fetchall(), files(home)
    (pilot, agent), ids = upgraded(), sample.ids
    for tool, arguments in (
        *((asked["tool"], asked["arguments"]) for asked in sample.answers),
        ("status", {"id": sample.large}),
        ("execute", {"change": ids["previewed"]}),
        ("execute", {"undo": ids["finished"]}),
        ("tofu", {"subcommand": "apply", "plan": ids["plan"]}),
        ("tofu", {"subcommand": "write", "workspace": "web", "hcl": data(a="b")}),
        ("tofu", {"subcommand": "write", "workspace": "deleted", "hcl": data(a="b")}),
        ("tofu", {"subcommand": "delete", "workspace": "unsaved"}),
    ):
        assert refused(agent.call(tool, **arguments)) == "version_mismatch", arguments
    with pytest.raises(UnavailableError, match="newer"):
        tidy_up(pilot)
    assert (db.execute(*lasting).fetchall(), files(home)) == before


def test_newer_files_are_refused_and_left_as_they_are(sample, upgraded, home, monkeypatch):
    pilot, agent = upgraded()
    cipher, blobs = pilot.parts.ledger.cipher, pilot.parts.stores.blobs
    for key in blobs.keys("tofu/workspaces/web/"):
        blobs.put(key, cipher.seal(key, {**cipher.open(key, blobs.get(key).decode()), "v": FORMAT + 1}).encode())
    [credential] = (home / "host-credentials").iterdir()
    credential.write_text(credential.read_text().replace("v1:", "v2:"))
    (home / "connected.json").write_text(json.dumps({"version": 2}))
    pilot.parts.audit.record("call", "later", {})
    with monkeypatch.context() as later:
        later.setattr(chain, "FORMAT", chain.FORMAT + 1)
        pilot.parts.audit.seal()
    before, trail = files(home), pilot.parts.audit.trail()

    assert refused(agent.tofu("read", "web")) == "version_mismatch"
    assert refused(agent.tofu("write", "web", hcl=data(a="b"), filename="more.tf")) == "version_mismatch"
    assert refused(agent.call("host_write_file", host="web", path="/app/a", content="")) == "version_mismatch"
    for attempt in (lambda: Ledger(home), trail.verify, trail.archive):
        with pytest.raises(UnavailableError, match=r"newer cloud-pilot.*Upgrade") as refusal:
            attempt()
        assert refusal.value.code == "version_mismatch"
    with pytest.raises(UnavailableError, match=r"cannot be sealed.*newer cloud-pilot.*Upgrade"):
        pilot.parts.audit.seal()
    assert files(home) == before
