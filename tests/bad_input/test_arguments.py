"""Generated bad arguments for every tool, through a client and as raw JSON-RPC."""

import json
import select
import subprocess
from contextlib import closing

import pytest
import urllib3
from hypothesis import strategies as st

from cloud_pilot.config.load import load
from cloud_pilot.hosts.model import Credential
from cloud_pilot.pilot import Pilot
from tests.bad_input.calls import CORE, of_hosts, of_terraform, spoiled_call
from tests.bad_input.generating import check_message, damaged, explore, one_of, spoiled, swept
from tests.clouds.conftest import catalog_of, emulate, serve  # noqa: F401
from tests.harness.agent import ok
from tests.harness.hcp import FakeHcp
from tests.harness.processes import CLOUD_PILOT, free_port, listening
from tests.harness.sshd import sshd
from tests.harness.tofu import tofu_config
from tests.harness.wire import xml_error

pytestmark = pytest.mark.slow

LONGEST_REPLY = 100_000
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
PIECES = ["[" * 50_000, "9" * 5_000, "NaN", '"\\ud800"', "\0", "{", '"', ',"id":1']
OTHER_METHODS = [
    ("tools/call", {"name": "search", "arguments": {}, "_meta": {"progressToken": 1}}),
    ("tools/list", {"cursor": "a"}),
    ("prompts/get", {"name": "landing-zone", "arguments": {"provider": "aws"}}),
    ("resources/read", {"uri": "cloud-pilot://persona/overview"}),
]


# Good JSON, which leads to an answer that is hard to write.
ODD_ANSWERS = [
    json.dumps(
        {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "query", "arguments": each}}
    ).encode()
    for each in (
        *(
            {"service": "sts", "action": "GetCallerIdentity", "select": select}
            for select in ('`"\\ud800"`', '{"\\ud800": @}', f"`{'[' * 400}{']' * 400}`", f"`{'9' * 400}`")
        ),
        {"service": "sts", "action": "GetCallerIdentity", "params": '{"\\ud800": 1}'},
        {"code": "let a = []; for (let n = 0; n < 400; n++) a = [a]; return a"},
    )
]


def outcome_of(result):
    if "error" in result:
        assert result["error"]["code"] != "internal_error"
        check_message(result["error"]["message"])
    return result.get("error", {}).get("code", result["status"])


def judged(call, caplog):
    def attempt(case):
        caplog.clear()
        try:
            return outcome_of(call(case[0], **case[1]))
        finally:
            for record in caplog.records:
                if record.exc_info:
                    raise record.exc_info[1]

    return attempt


def test_every_tool_answers_bad_arguments_clearly(connect, wire, stack, monkeypatch, caplog):
    for name, value in stack.enter_context(closing(FakeHcp())).variables.items():
        monkeypatch.setenv(name, value)
    # The emulator answers some bad values with a 500, which would be retried with pauses.
    wire.intercept = lambda sent: None if sent.action == "GetCallerIdentity" else xml_error("NoSuchBucket", 404)
    agent = connect(mode="full", config={"tofu": tofu_config(), "hosts": {"enabled": True}})
    server = stack.enter_context(sshd())
    with closing(Pilot(load())) as pilot:
        pilot.parts.host_editor("local:test").add(
            server.host(auto_approve_reads=True), Credential("key", server.private_key)
        )
    calls = [*CORE, *of_hosts(server), *of_terraform(agent.tools())]
    assert {tool for tool, _ in calls} == {tool.name for tool in agent.tools()}
    odd = [(calls[index][0], arguments) for index, arguments in swept([each for _, each in calls], 100)]
    outcomes = explore(spoiled_call(calls), judged(agent.call, caplog), 20, [*calls, *odd])
    assert outcomes["ok"] > 20 < outcomes["invalid_input"]
    assert ok(agent.query(code="return 1")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["azure", "gcp", "alibaba", "huawei"])
def test_bad_parameters_are_answered_clearly_on_every_cloud(provider, emulate, serve, caplog):  # noqa: F811
    cloud = emulate(provider)
    agent = serve({**cloud.entry, "mode": "full", "dryRunPolicy": "optional", "allowSecrets": True})
    ok(agent.query(**cloud.listing))
    cloud.wire.intercept = lambda sent: (
        None if sent.method == "GET" and len(sent.path) < 80 else cloud.error("No", 404, "There is none.")
    )
    calls = [
        cloud.create("a"),
        cloud.secret,
        cloud.posted_read,
        {**cloud.slow_create, "dryRun": True, "region": cloud.other_region},
    ]
    odd = [
        ("execute", {**calls[index], "params": each}) for index, each in swept([call["params"] for call in calls], 15)
    ]
    explore(spoiled_call([("execute", call) for call in calls]), judged(agent.call, caplog), 5, odd)


@st.composite
def raw_messages(draw):
    tool, arguments = draw(spoiled_call(CORE))
    message = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    match draw(st.integers(0, 3)):
        case 0:
            method, params = draw(one_of(OTHER_METHODS))
            message = draw(spoiled({**message, "method": method, "params": params}))
        case 1:
            text = draw(damaged(json.dumps(message), PIECES))
            return text.replace("\n", " ").replace("\r", " ").encode(errors="surrogatepass")
    return json.dumps(message).encode()


def outcome_of_reply(text, sent):
    assert len(text) <= LONGEST_REPLY + _repeated_size(sent), f"a reply of {len(text)} bytes"
    reply = json.loads(text)
    if "error" in reply:
        assert reply["error"]["code"] not in (0, -32603), reply["error"]
        return reply["error"]["code"]
    return outcome_of(reply["result"].get("structuredContent", {"status": "ok"}))


def _request(sent):
    try:
        message = json.loads(sent)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) and "method" in message else {}


def _repeated_size(sent):
    """JSON-RPC has a reply repeat the id, however long, and the MCP library repeats an unknown method."""
    return len(json.dumps([_request(sent).get(key) for key in ("id", "method")]))


@pytest.fixture
def log(configure, wire, home, stack):
    wire.intercept = lambda sent: None if sent.action == "GetCallerIdentity" else xml_error("NoSuchBucket", 404)
    configure(mode="full", config={"tofu": tofu_config(), "http": {"port": free_port(), "rateLimitPerMinute": 100_000}})
    yield stack.enter_context((home / "server.log").open("w"))
    text = (home / "server.log").read_text()
    assert "Traceback" not in text, text[text.index("Traceback") :][:6_000]
    assert max(map(len, text.splitlines()), default=0) < LONGEST_REPLY


def test_a_stdio_server_answers_every_request_and_stays_up(log, stack):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "bufsize": 0}
    server = stack.enter_context(subprocess.Popen([CLOUD_PILOT, "serve", "--stdio"], **pipes))
    stack.callback(server.kill)

    def exchange(line):
        """The replies that come before that of a ping, and any that is still owed."""
        server.stdin.write(line + b'\n{"jsonrpc":"2.0","id":"after","method":"ping"}\n')
        received, owed = b"", 1 + (_request(line).get("id") is not None)
        while b'"id":"after"' not in received or not received.endswith(b"\n") or received.count(b"\n") < owed:
            assert select.select([server.stdout], [], [], 30)[0], "no answer"
            chunk = server.stdout.read(2**20)
            assert chunk, "the server has ended"
            received += chunk
        return [each for each in received.splitlines() if b'"id":"after"' not in each]

    exchange(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}).encode())
    exchange(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')
    outcomes = explore(
        raw_messages(),
        lambda line: str(*[outcome_of_reply(each, line) for each in exchange(line)][:1]),
        60,
        ODD_ANSWERS,
    )
    assert outcomes["invalid_input"]
    assert server.poll() is None


@pytest.mark.slow
def test_an_http_server_answers_every_request_and_stays_up(log, stack):
    port = load().config.http.port
    server = stack.enter_context(listening([CLOUD_PILOT, "serve", "--http"], port, stderr=log))
    headers = {
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2025-11-25",
    }

    def attempt(body):
        reply = urllib3.request(
            "POST", f"http://127.0.0.1:{port}/mcp", body=body, headers=headers, timeout=30, retries=False
        )
        assert reply.status < 500, reply.data
        return outcome_of_reply(reply.data, body) if reply.data else reply.status

    assert explore(raw_messages(), attempt, 30, ODD_ANSWERS)["invalid_input"]
    assert server.poll() is None
