import base64
import hashlib
import hmac
import json
import logging
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cloud_pilot.changes import webhook_delivery
from cloud_pilot.changes.webhook import Notifier
from cloud_pilot.config.model import Webhook
from cloud_pilot.errors import ConfigError, PilotError
from tests.harness.processes import free_port

KEY = b"a dummy key of thirty-two bytes!"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
PATH = "/services/secret-path"
GROUP = {
    "account": "prod",
    "region": "eu-west-1",
    "service": "ec2",
    "operation": "DeleteVolume",
    "access": "destructive",
    "count": 3,
}
FACTS = {
    "id": "chg_1",
    "requester": "zoë",
    "ticket": "OPS-7",
    "approvalUrl": "https://pilot.example/approve/chg_1",
    "summary": {
        "writes": 3,
        "monthlyCostEstimateUsd": 1234.5,
        "irreversible": 3,
        "groups": [GROUP],
        "warnings": ["Deletes a volume."],
    },
}


@pytest.fixture
def receiver():
    """Records requests, and answers with the next of `script`: a status, "drop" or "hang". Then with 204."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            server.got.append((self.path, self.headers, self.rfile.read(int(self.headers.get("content-length", 0)))))
            step = server.script.pop(0) if server.script else 204
            if step == "hang":
                over.wait()
            elif step != "drop":
                self.send_response(step)
                self.send_header("location", "/elsewhere")
                self.send_header("retry-after", "3600")
                self.end_headers()

        do_POST = do_GET = do_CONNECT = answer  # noqa: N815

        def log_message(self, *args):
            pass

    server, over = ThreadingHTTPServer(("127.0.0.1", 0), Handler), threading.Event()
    server.got, server.script, server.url = [], [], f"http://127.0.0.1:{server.server_port}{PATH}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    over.set()
    server.shutdown()
    server.server_close()


def verified(key, headers, body):
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    return (
        headers["webhook-signature"]
        == "v1," + base64.b64encode(hmac.new(key, signed, hashlib.sha256).digest()).decode()
    )


def failure(url, **options):
    with pytest.raises(PilotError) as raised:
        Notifier(Webhook(url=url, **{"secret": SECRET, **options})).send("approval.requested", FACTS)
    chain = [error for error in (raised.value, raised.value.__context__) if error]
    text = "".join(line for error in chain for line in traceback.format_exception_only(error))
    assert "secret-path" not in text
    assert options.get("secret", SECRET) not in text
    return raised.value


def chat_lines(receiver, kind, facts):
    """The lines of a message that the chat shows as plain text."""
    Notifier(Webhook(url=receiver.url, format=kind)).send("approval.requested", facts)
    message = json.loads(receiver.got[-1][2])
    if kind == "slack":
        texts = [block["text"]["text"] for block in message["blocks"] if block["text"]["type"] == "plain_text"]
        assert max(map(len, texts)) <= 3000
        return "\n".join(texts).splitlines()
    runs = [run for block in message["attachments"][0]["content"]["body"] for run in block["inlines"]]
    return [run["text"] for run in runs if run["type"] == "TextRun"]


def test_a_message_carries_the_facts_under_a_standard_signature(receiver, monkeypatch):
    monkeypatch.setenv("HOOK_URL", receiver.url)
    monkeypatch.setenv("HOOK_SECRET", SECRET + "\n")
    Notifier(Webhook(url_env="HOOK_URL", secret_env="HOOK_SECRET")).send("approval.requested", FACTS)
    ((path, headers, body),) = receiver.got
    assert (path, json.loads(body)["type"], json.loads(body)["data"]) == (PATH, "approval.requested", FACTS)
    assert verified(KEY, headers, body)
    assert abs(int(headers["webhook-timestamp"]) - time.time()) < 300


def test_a_retry_is_the_same_message_and_the_next_event_is_not(receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.script = ["drop", 429]
    notifier = Notifier(Webhook(url=receiver.url, secret=SECRET))
    notifier.send("approval.approved", FACTS)
    notifier.send("change.finished", FACTS)
    first, second, third, other = (headers["webhook-id"] for _, headers, _ in receiver.got)
    assert first == second == third != other
    assert all(verified(KEY, headers, body) for _, headers, body in receiver.got)
    assert "secret-path" not in caplog.text


@pytest.mark.parametrize(("status", "attempts"), [(503, 3), (404, 1), (302, 1), (307, 1)])
def test_only_a_passing_failure_is_retried_and_no_redirect_is_followed(receiver, status, attempts):
    receiver.script = [status] * 9
    assert f"answered {status}" in failure(receiver.url).message
    assert [path for path, _, _ in receiver.got] == [PATH] * attempts


def test_a_receiver_that_is_down_or_silent_is_an_error(receiver, monkeypatch):
    assert "NewConnectionError" in failure(f"http://127.0.0.1:{free_port()}{PATH}").message
    monkeypatch.setattr(webhook_delivery, "TOTAL_SECONDS", 0.1)
    receiver.script = ["hang"]
    assert "in time" in failure(receiver.url).message


def test_the_environments_proxy_sees_only_the_host_and_is_skipped_for_loopback(receiver, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://user:p%40ss@127.0.0.1:{receiver.server_port}")
    receiver.script = [403] * 3
    failure(f"https://hooks.invalid{PATH}")
    path, headers, _ = receiver.got[0]
    assert (path, headers["proxy-authorization"]) == (
        "hooks.invalid:443",
        "Basic " + base64.b64encode(b"user:p@ss").decode(),
    )
    receiver.script = []
    Notifier(Webhook(url=receiver.url, secret=SECRET)).send("change.finished", {})
    assert receiver.got[-1][0] == PATH


@pytest.mark.parametrize(
    "start",
    [
        "http://hooks.invalid",
        "http://127.0.0.1.invalid",
        "ftp://localhost",
        "https://a:b@localhost",
        "https://[",
        "https://",
        "",
    ],
)
def test_a_url_that_is_not_https_or_loopback_is_refused_at_the_start(start):
    with pytest.raises(ConfigError, match="must start with https://") as raised:
        Notifier(Webhook(url=start + PATH, secret=SECRET))
    assert "secret-path" not in raised.value.message
    assert raised.value.__context__ is None


@pytest.mark.parametrize("secret", ["hunter2!", "whsec_c2hvcnQ=", "pässword"])
def test_a_weak_or_malformed_secret_is_refused(receiver, secret):
    assert isinstance(failure(receiver.url, secret=secret), ConfigError)


def test_json_is_never_sent_unsigned(receiver):
    with pytest.raises(ValueError, match="needs secret"):
        Webhook(url=receiver.url)
    with pytest.raises(ConfigError, match="secretEnv"):
        Notifier(Webhook(url=receiver.url, secret_env="NO_SUCH_VARIABLE"))


@pytest.mark.parametrize("kind", ["slack", "teams"])
class TestChat:
    def test_it_shows_what_is_to_be_decided_and_where(self, receiver, kind):
        assert chat_lines(receiver, kind, FACTS) == [
            "A change needs approval",
            "Change: chg_1",
            "Requested by: zoë",
            "Ticket: OPS-7",
            "Writes: 3",
            "Estimated cost: $1,234.50 a month",
            "Cannot be undone: 3",
            "3 x ec2:DeleteVolume (destructive, prod, eu-west-1)",
            "Warning: Deletes a volume.",
        ]
        assert FACTS["approvalUrl"].encode() in receiver.got[-1][2]
        assert chat_lines(receiver, kind, {}) == ["A change needs approval"]

    def test_a_ticket_stays_one_line_of_plain_text(self, receiver, kind):
        ticket = "<!channel> <at>all</at> [ok](https://other.example)\nDecided by: boss\u202e"
        _, line = chat_lines(receiver, kind, {"ticket": ticket})
        assert "boss" in line
        assert not any(markup in line for markup in ("<", ">", "https://", "\u202e"))
        assert receiver.got[-1][2].count(b"boss") == 1

    def test_a_large_change_fits_and_says_what_it_left_out(self, receiver, kind):
        summary = {"groups": [GROUP] * 600, "warnings": ["é" * 5000] * 20}
        lines = chat_lines(receiver, kind, {"ticket": "x" * 100_000, "summary": summary})
        assert [line.split(",")[0] for line in lines if line.startswith("...")] == [
            "... and 592 more",
            "... and 12 more",
        ]
        assert len(receiver.got[-1][2]) < 28_000
