"""The skills' examples run as they are written."""

import json
import os
import re
import subprocess
from contextlib import closing

import pytest
from ruamel.yaml import YAML

from cloud_pilot.config.load import load
from cloud_pilot.hosts.model import Credential
from cloud_pilot.pilot import Pilot
from tests.harness.hcp import FakeHcp
from tests.harness.hcp_spec import spec
from tests.harness.processes import BIN, ROOT
from tests.harness.sshd import sshd

SKILLS = {path.parent.name: path.read_text() for path in ROOT.glob("skills/*/SKILL.md")}


def run_examples(skill, section="", logs="/var/log/app"):
    """Gives each answer. A command must exit with 0, or with the code in its comment."""
    answers, change = [], ""
    parts = [part for part in SKILLS[skill].split("\n## ") if re.match(section, part)]
    blocks = "".join(re.findall(r"```sh\n(.*?)```", "".join(parts), re.DOTALL))
    commands = re.findall(r"^cloud-pilot .*<<'JS'\n(?s:.*?)^JS\n|^cloud-pilot .*\n", blocks, re.MULTILINE)
    assert "".join(commands) == blocks != ""
    for command in commands:
        env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["sh", "-c", command.replace("CHANGE_ID", change).replace("/var/log/app", logs)],
            env=env,
            capture_output=True,
            text=True,
        )
        expected = re.search(r"# exits with (\d)", command)
        assert done.returncode == (int(expected[1]) if expected else 0), (command, done.stdout, done.stderr)
        answers.append(json.loads(done.stdout))
        change = answers[-1].get("id", change)
    return answers


@pytest.mark.parametrize("name", ["cloud-pilot-boundaries", "cloud-pilot-cli"])
def test_a_skill_has_the_front_matter_that_clients_need(name):
    nothing, front, _ = SKILLS[name].split("---\n", 2)
    front = YAML(typ="safe").load(front)
    assert (nothing, front["name"], list(front)) == ("", name, ["name", "description"])
    assert 50 < len(front["description"]) <= 1024


def test_the_examples_for_clouds_find_read_and_change(configure, aws):
    configure(mode="read-write")
    _, found, _, vpcs, counted, _, _, queues, undo, waited = run_examples("cloud-pilot-cli", "Find|Read|Change")
    assert found["results"][0]["operation"] == "ListQueues"
    assert vpcs["result"] == ["172.31.0.0/16"]
    assert counted["result"] == {"vpcs": {"us-east-1": 1, "eu-west-1": 1}, "failed": []}
    assert queues["result"]["QueueUrls"][0].endswith("/orders")
    assert undo["status"] == waited["status"] == "needs_approval"


def test_the_examples_of_the_boundaries_change_nothing(configure, aws):
    configure(mode="read-write")
    url = aws("sqs").create_queue(QueueName="orders")["QueueUrl"]
    asked, waited, refused = run_examples("cloud-pilot-boundaries")
    assert (asked["status"], waited["status"], refused["status"]) == ("needs_approval", "needs_approval", "error")
    assert aws("sqs").list_queues()["QueueUrls"] == [url]


def test_the_examples_for_hosts_read_a_log_and_wait_to_restart(configure):
    configure()
    with sshd() as server, closing(Pilot(load())) as pilot:
        server.put(server.logs / "error.log", "started\nupstream timeout\n")
        host = server.host(auto_approve_reads=True)
        pilot.parts.host_editor("local:test").add(host, Credential("key", server.private_key))
        *_, listed, tail, restart = run_examples("cloud-pilot-cli", "Linux", str(server.logs))
    assert "error.log" in json.dumps(listed)
    assert tail["result"]["text"].strip() == "upstream timeout"
    assert restart["status"] == "needs_approval"


def test_the_examples_for_hcp_terraform_read_a_workspace(home, monkeypatch):
    with closing(FakeHcp(spec())) as fake:
        fake.reset()
        for name, value in fake.variables.items():
            monkeypatch.setenv(name, value)
        listed, overview = run_examples("cloud-pilot-cli", "HCP")
    assert "ws-network" in json.dumps(listed)
    assert overview["result"]["workspace"]["name"] == "network"
