"""A change that is under way when someone cancels it, or when its process is told to end."""

import json
import os
import pty
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcp_edge.cli.terminal import local_caller
from tests.harness.agent import refused
from tests.harness.processes import CLOUD_PILOT, eventually
from tests.harness.scripts import all_of, make_queue

pytestmark = pytest.mark.slow

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


FIRST, SECOND = (all_of(make_queue(name))["code"] for name in ("first", "second"))
# The wait takes no time in the preview, and in the real run it is never satisfied.
SLOW = f"{FIRST} await sdk.wait({{service: 's3', waiter: 'BucketExists', params: {{Bucket: 'never'}}}}); {SECOND}"


def outcomes(result):
    return [(each["params"]["QueueName"], each["outcome"]) for each in result["changes"]]


def test_cancel_stops_a_change_in_another_process_and_what_it_did_can_be_undone(unsupervised, cli, queues, audit):
    change = unsupervised.execute(code=SLOW)["id"]
    assert "not running. It is previewed" in cli("cancel", change).stderr
    with ThreadPoolExecutor() as threads:
        call = threads.submit(unsupervised.execute, change=change)
        eventually(queues)
        assert re.fullmatch(rf"{change} +running +\S+ +tester +2 x sqs:CreateQueue in aws\n", cli("cancel").stdout)
        stopped = json.loads(cli("cancel", change, "--json").stdout)
    assert (stopped["result"], outcomes(stopped)) == (f"Stopped {change}.", [("first", "ok")])
    result = unsupervised.settled(call.result())
    assert (refused(result), outcomes(result)) == ("cancelled", [("first", "ok")])
    assert audit(change=change, outcome="cancelled")[0]["caller"].startswith("local:")
    assert refused(unsupervised.execute(change=change)) == "cancelled"
    assert queues() == ["first"]
    assert unsupervised.execute(change=unsupervised.execute(undo=change)["id"])["status"] == "ok"
    assert queues() == []


def test_a_stdio_server_that_is_told_to_end_finishes_its_change(connect, wire, queues):
    agent = connect(local_caller(), mode="full")
    change = agent.execute(code=FIRST + SECOND)["id"]
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    calls = {"initialize": hello, "tools/call": {"name": "execute", "arguments": {"change": change}}}
    with subprocess.Popen([CLOUD_PILOT, "serve", "--stdio"], bufsize=0, **PIPES) as server:

        def interrupt(sent):
            if sent.action == "CreateQueue":
                server.send_signal(signal.SIGTERM if b"first" in sent.body else signal.SIGHUP)

        wire.intercept = interrupt
        for number, (method, params) in enumerate(calls.items()):
            line = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
            server.stdin.write(f"{line}\n".encode())
        assert server.wait(60) == 0
        assert b"Traceback" not in server.stderr.read()
    assert queues() == ["first", "second"]
    assert outcomes(agent.status(id=change)) == [("first", "ok"), ("second", "ok")]


@pytest.mark.parametrize(("command", "number"), [("execute --change", signal.SIGTERM), ("approve", signal.SIGINT)])
def test_a_command_that_is_told_to_end_says_what_it_had_done(command, number, configure, cli, queues):
    configure(mode="full", approval="all" if command == "approve" else "none")
    change = json.loads(cli("execute", "--code", SLOW, "--json").stdout)["id"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
    with subprocess.Popen([CLOUD_PILOT, *command.split(), change, "--json"], **streams) as process:
        eventually(queues)
        process.send_signal(number)
        result = json.loads(process.communicate(timeout=60)[0])
    os.close(keyboard)
    os.close(terminal)
    assert (refused(result), outcomes(result), queues()) == ("stopped", [("first", "ok")], ["first"])
