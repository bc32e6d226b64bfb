"""A change that is under way when someone cancels it, or when its process is told to end."""

import itertools
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import httpx2
import pytest

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import LimitError
from cloud_pilot.pilot import Pilot
from mcp_edge.cli.terminal import local_caller
from tests.harness.agent import refused
from tests.harness.processes import CLOUD_PILOT, eventually, free_port, listening
from tests.harness.scripts import all_of, make_queue

pytestmark = pytest.mark.slow

PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
STOPPED = LimitError("Stopped by the test.", code="stopped")

FIRST, SECOND = (all_of(make_queue(name))["code"] for name in ("first", "second"))
# The wait takes no time in the preview, and in the real run it is never satisfied.
SLOW = f"{FIRST} await sdk.wait({{service: 's3', waiter: 'BucketExists', params: {{Bucket: 'never'}}}}); {SECOND}"


def outcomes(result):
    return [(each["params"]["QueueName"], each["outcome"]) for each in result["changes"]]


def message(method, params, number=0):
    return f"{json.dumps({'jsonrpc': '2.0', 'id': number, 'method': method, 'params': params})}\n".encode()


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
    with subprocess.Popen([CLOUD_PILOT, "serve", "--stdio"], bufsize=0, **PIPES) as server:

        def interrupt(sent):
            if sent.action == "CreateQueue":
                server.send_signal(signal.SIGTERM if b"first" in sent.body else signal.SIGHUP)

        wire.intercept = interrupt
        server.stdin.write(message("initialize", HELLO))
        server.stdin.write(message("tools/call", {"name": "execute", "arguments": {"change": change}}, 1))
        assert server.wait(60) == 0
        assert b"Traceback" not in server.stderr.read()
    assert queues() == ["first", "second"]
    assert outcomes(agent.status(id=change)) == [("first", "ok"), ("second", "ok")]


def test_a_stdio_server_whose_client_has_stopped_reading_can_be_ended(configure):
    configure()
    output, into = os.pipe()
    with subprocess.Popen([CLOUD_PILOT, "serve", "--stdio"], bufsize=0, stdin=subprocess.PIPE, stdout=into) as server:
        try:
            server.stdin.write(
                message("initialize", HELLO) + b"".join(message("tools/list", {}, n) for n in range(1, 99))
            )
            eventually(lambda: not select.select([], [into], [], 0)[1])
            server.terminate()
            assert server.wait(30) == 0
        finally:
            server.kill()
            os.close(output)
            os.close(into)


def test_an_http_server_whose_terminal_closes_finishes_its_change(connect, wire, queues):
    change = connect("anonymous", mode="full").execute(code=FIRST + SECOND)["id"]
    command = [CLOUD_PILOT, "serve", "--http", "--port", str(port := free_port())]
    # A test run under nohup inherits an ignored SIGHUP.
    with listening(command, port, preexec_fn=partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)) as server:
        wire.intercept = lambda sent: server.send_signal(signal.SIGHUP) if sent.action == "CreateQueue" else None
        call = message("tools/call", {"name": "execute", "arguments": {"change": change}})
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        httpx2.post(f"http://127.0.0.1:{port}/mcp", content=call, headers=headers, timeout=60)
        server.wait(60)
    assert queues() == ["first", "second"]


@pytest.mark.parametrize(("command", "number"), [("execute --change", signal.SIGTERM), ("approve", signal.SIGINT)])
def test_a_command_that_is_told_to_end_says_what_it_had_done(command, number, configure, cli, wire, queues):
    configure(mode="full", approval="all" if command == "approve" else "none")
    change = json.loads(cli("execute", "--code", SLOW, "--json").stdout)["id"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.PIPE}
    started = Future()

    def interrupt(sent):
        # Twice, as from `timeout`. Only a second Ctrl-C kills.
        for _ in range((sent.action == "CreateQueue") * (1 if number == signal.SIGINT else 2)):
            started.result().send_signal(number)
            time.sleep(0.2)

    wire.intercept = interrupt
    with subprocess.Popen([CLOUD_PILOT, *command.split(), change, "--json"], **streams) as process:
        started.set_result(process)
        result = json.loads(process.communicate(timeout=60)[0])
    os.close(keyboard)
    os.close(terminal)
    assert (refused(result), outcomes(result), queues()) == ("stopped", [("first", "ok")], ["first"])


def test_undo_spares_a_namesake_of_what_a_write_made_while_its_run_was_stopped(unsupervised, wire, aws):
    request = {"service": "logs", "action": "CreateLogGroup", "params": {"logGroupName": "app"}}
    change, logs = unsupervised.execute(**request)["id"], aws("logs")
    with closing(Pilot(load())) as pilot:
        wire.intercept = lambda sent: pilot.stop(STOPPED) if sent.action == "CreateLogGroup" else None
        assert pilot.task("execute", {"change": change}, Caller("tester")).result()["status"] == "ok"
    made = logs.describe_log_groups()["logGroups"][0]["creationTime"]

    def make_again():
        logs.delete_log_group(logGroupName="app")
        logs.create_log_group(logGroupName="app")
        return logs.describe_log_groups()["logGroups"][0]["creationTime"] != made

    eventually(make_again)
    undo = unsupervised.execute(undo=change)
    assert "created again" in str(undo.get("error")), undo


def test_a_pause_ends_at_whichever_line_a_signal_stops_it():
    """Python runs a handler between two steps of the thread that pauses, whatever locks that thread holds."""

    def pause(stopped_at):
        deadline, lines = Deadline(600), itertools.count()

        def trace(frame, event, _):
            if event == "line" and next(lines) == stopped_at:
                deadline.stop(STOPPED)
            return trace

        sys.settrace(trace)
        with suppress(LimitError):
            while True:
                deadline.sleep(0.001)

    for line in range(40):
        (thread := threading.Thread(target=pause, args=(line,), daemon=True)).start()
        thread.join(30)
        assert not thread.is_alive(), line
