"""The examples that a newcomer meets first. `make examples` also runs every_page.py, on an installed wheel."""

import json

from cloud_pilot.changes.webhook import Notifier
from cloud_pilot.config.model import Webhook
from mcp_edge.cli.terminal import local_caller
from tests.examples.shell import follow
from tests.harness.agent import ok
from tests.harness.pages import blocks
from tests.harness.scripts import make_queue, through_the_gate
from tests.harness.wire import json_reply


def test_the_readme_reaches_an_account_and_connects_a_client(configure, aws, folder):
    configure()
    volume = aws("ec2").create_volume(AvailabilityZone="us-east-1a", Size=7)["VolumeId"]
    screens = follow("README.md")
    assert "123456789012" in screens
    assert volume in screens
    assert "cloud-pilot" in json.loads((folder / ".mcp.json").read_text())["mcpServers"]


def test_a_backup_restores_a_log_that_verifies_and_a_change_that_can_be_undone(connect, cli, aws, folder, monkeypatch):
    made = through_the_gate(connect(local_caller(), mode="full"), **make_queue("orders"))
    follow("operations.md", only="backup|restored")
    assert (folder / "backup.tgz").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("CLOUD_PILOT_HOME", str(folder / "restored"))
    preview = json.loads(cli("execute", "--undo", made["id"], "--json").stdout)
    assert cli("execute", "--change", preview["id"]).returncode == 0
    assert not aws("sqs").list_queues().get("QueueUrls")


def test_the_example_script_runs(connect, aws):
    aws("ec2", "eu-west-1").create_volume(AvailabilityZone="eu-west-1a", Size=7)
    agent = connect(allowedRegions=["us-east-1", "eu-west-1"])
    assert ok(agent.query(code=blocks("js", "scripts.md")[0])) == {"idleGiB": 7, "unchecked": []}


def test_the_example_change_previews_and_runs(connect):
    assert ok(through_the_gate(connect(mode="read-write"), code=blocks("js", "changes.md")[0])).startswith("subnet-")


def test_the_example_receiver_accepts_a_real_message_and_no_changed_one(wire):
    example, secret = {}, "whsec_" + "a" * 44
    exec(blocks("python", "webhook.md")[0], example)
    wire.intercept = lambda sent: json_reply({})
    Notifier(Webhook(url=wire.url, secret=secret)).send("approval.requested", {"id": "chg_1"})
    [sent] = wire.sent
    assert example["is_genuine"](secret, sent.headers, sent.body)
    assert not example["is_genuine"](secret, sent.headers, sent.body + b" ")
