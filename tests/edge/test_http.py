import httpx2
import pytest

from tests.harness.agent import connected, ok, refused
from tests.harness.processes import eventually

pytestmark = pytest.mark.slow

ACCEPT = {"Accept": "application/json, text/event-stream"}
KEY = {"X-API-Key": "s3cret-key"}


def post(address, headers=None, **options):
    options = options or {"json": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}}
    return httpx2.post(f"{address}/mcp", headers={**ACCEPT, **(headers or {})}, **options)


def test_keys_hosts_and_origins_are_checked_and_requests_are_logged(http, home):
    address = http(apiKey="s3cret-key")
    assert httpx2.get(f"{address}/health?token=s3cret-key").json()["status"] == "ok"
    for headers, status in (
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Basic s3cret-key"}, 401),
        ({"Authorization": "bearer s3cret-key"}, 200),
        (KEY, 200),
        ({**KEY, "Host": "rebound.example"}, 421),
        ({**KEY, "Origin": "https://site.example"}, 403),
        ({**KEY, "Origin": "http://localhost:3000"}, 403),
    ):
        reply = post(address, headers)
        assert reply.status_code == status, headers
        assert ("www-authenticate" in reply.headers) == (status == 401)
        assert not {"access-control-allow-origin", "mcp-session-id"} & set(reply.headers)
    assert post(address, {**KEY, "Content-Type": "application/json"}, content=b" " * 5_000_000).status_code == 413
    log = eventually(lambda: "413 POST /mcp" in (text := (home / "server.log").read_text()) and text)
    assert "client=127.0.0.1 caller=key:default" in log
    assert "s3cret-key" not in log


def test_cors_opens_to_the_listed_origins_only(http):
    address = http(apiKey="s3cret-key", corsOrigins=["https://app.example"], allowedHosts=["pilot.example"])
    ask = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-api-key,mcp-method"}
    for origin, allowed in (("https://app.example", True), ("https://other.example", False)):
        assert httpx2.options(f"{address}/mcp", headers={**ask, "Origin": origin}).is_success == allowed
        reply = post(address, {**KEY, "Origin": origin, "Host": "pilot.example"})
        assert reply.is_success == allowed == (reply.headers.get("access-control-allow-origin") == origin)


def test_the_rate_limit_is_per_caller_and_ignores_forwarded_addresses(http):
    address = http(
        apiKeys=[{"name": "ana", "key": "a"}, {"name": "bob", "key": "b"}, {"name": "cy", "key": "c"}],
        rateLimitPerMinute=3,
    )
    for key, usual in (("a", 200), ("b", 200), ("guess", 401)):
        replies = [post(address, {"X-API-Key": key, "X-Forwarded-For": f"127.0.0.{n + 2}"}) for n in range(4)]
        assert [reply.status_code for reply in replies] == [usual] * 3 + [429]
        assert 1 <= int(replies[-1].headers["retry-after"]) <= 60
    assert post(address, {"X-API-Key": "c"}).status_code == 429, "guessing on must not reveal a right key"
    assert httpx2.get(f"{address}/health").is_success


def test_each_key_is_a_caller_with_its_own_credentials_and_handles(http, with_key, monkeypatch):
    monkeypatch.setenv("BOBS_KEY", "b")
    keys = [{"name": "ana", "key": "a"}, {"name": "bob", "keyEnv": "BOBS_KEY"}]
    address = http({"roleArn": "arn:aws:iam::111122223333:role/pilot"}, apiKeys=keys)
    with connected(with_key(address, "a")) as ana, connected(with_key(address, "b")) as bob:
        assert ana.read("sts", "GetCallerIdentity")["Arn"].endswith("/cloud-pilot-key-ana")
        assert bob.read("sts", "GetCallerIdentity")["Arn"].endswith("/cloud-pilot-key-bob")
        handle = ana.query(code="return 'x'.repeat(50000)")["id"]
        assert ok(ana.status(id=handle, cursor="2"))
        assert refused(bob.status(id=handle, cursor="2")) == "not_found"


def test_on_loopback_it_needs_no_key(http):
    assert post(http()).is_success


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"host": "0.0.0.0"}, "without authentication"),
        ({"host": ""}, "without authentication"),
        ({"host": "::", "apiKey": ""}, "without authentication"),
        ({"corsOrigins": ["*"]}, "without authentication"),
        ({"allowedHosts": ["pilot.example"]}, "without authentication"),
        ({"apiKeys": [{"name": "ana", "keyEnv": "NOT_SET"}]}, "is empty"),
    ],
)
def test_it_refuses_to_be_open_to_strangers(configure, cli, settings, hint):
    configure(config={"http": settings})
    ended = cli("serve", "--http")
    assert ended.returncode == 1
    assert hint in ended.stderr
