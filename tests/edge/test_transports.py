"""The parts of each transport that are ours and not the SDK's."""

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx2
import pytest

from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from tests.harness.processes import CLOUD_PILOT

pytestmark = pytest.mark.slow

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def message(method, number=1, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def script(code, number=1):
    return message("tools/call", number, name="query", arguments={"code": code})


def test_http_answers_each_message_of_a_handshake_revision_by_itself(http):
    url = f"{http()}/mcp"
    with httpx2.Client(headers={"Accept": "application/json", "MCP-Protocol-Version": "2025-06-18"}) as client:
        for sent, status, code in (
            ({"json": message("initialize", **HELLO)}, 200, None),
            ({"json": message("ping", "text")}, 200, None),
            ({"json": message("no/such")}, 200, -32601),
            ({"json": message("tools/call", name=1)}, 200, -32602),
            ({"json": message("tools/call", name="serch")}, 200, -32602),
            ({"json": [message("ping")]}, 400, -32600),
            ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400, -32700),
            ({"json": message("ping"), "headers": {"Accept": "text/html"}}, 406, -32600),
        ):
            reply = client.post(url, **sent)
            assert (reply.status_code, reply.json().get("error", {}).get("code")) == (status, code), sent
            assert status != 200 or reply.json()["id"] == sent["json"]["id"]
        for unanswered in ({"method": "notifications/initialized"}, {"id": 1, "result": {}}):
            assert client.post(url, json={"jsonrpc": "2.0", **unanswered}).status_code == 202
        assert client.get(url).status_code == 405

        def ask(number):
            return client.post(url, json=script(f"await sleep({200 - 40 * number}); return [{number}, {{a: null}}]"))

        # They all have the same id, and end in the opposite order.
        with ThreadPoolExecutor(4) as threads:
            results = [reply.json()["result"] for reply in threads.map(ask, range(4))]
    assert [each["structuredContent"]["result"] for each in results] == [[n, {"a": None}] for n in range(4)]
    assert results[0].keys() == {"content", "structuredContent", "isError"}
    assert json.loads(results[0]["content"][0]["text"]) == results[0]["structuredContent"]


def test_stdio_reads_on_past_bad_lines_and_during_a_call_and_ends_with_its_input(configure):
    configure()
    long = script(f"await sleep(200); return '{'é' * 40_000}'.length", 2)
    sent = [json.dumps(each, ensure_ascii=False).encode() for each in (message("initialize", **HELLO), long)]
    lines = [sent[0], b"", b"\xff not JSON", sent[1], json.dumps(message("ping", 3)).encode(), b""]
    with subprocess.Popen([CLOUD_PILOT, "serve", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b"\r\n".join(lines))
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(3)]
        server.stdin.close()
        assert server.wait(30) == 0
    assert [reply["id"] for reply in replies] == [1, 3, 2]
    assert replies[2]["result"]["structuredContent"]["result"] == 40_000


@pytest.mark.parametrize(("ending", "status"), [("interrupt", 130), ("closed output", 0)])
def test_stdio_ends_quietly_and_seals_the_audit_log_after_its_running_work(configure, ending, status):
    configure()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A test run in the background inherits an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([CLOUD_PILOT, "serve", "--stdio"], bufsize=0, preexec_fn=heed, **pipes) as server:

        def send(*messages):
            server.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())

        for messages in ([message("initialize", **HELLO)], [script("await sleep(1000)", 2), script("return 1", 3)]):
            send(*messages)
            server.stdout.readline()
        if ending == "interrupt":
            server.send_signal(signal.SIGINT)
        else:
            server.stdout.close()
        time.sleep(0.3)
        with suppress(BrokenPipeError):
            send(message("ping", 4))
        assert server.wait(30) == status
        assert b"Traceback" not in server.stderr.read()
    settings = load()
    assert settings.audit_path.read_text()
    assert Pilot(settings).parts.audit.seal() == 0
