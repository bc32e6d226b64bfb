"""The catalog of hosts, as an operator keeps it at the command line."""

import io
import json
import os
import pty
import re
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import asyncssh
import pytest

from cloud_pilot import host_health
from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.deployment import Deployment
from cloud_pilot.errors import PilotError
from cloud_pilot.hosts import entered
from cloud_pilot.hosts.editing import Editor, new_host
from cloud_pilot.hosts.inventory import GROUP, Inventory, stored
from cloud_pilot.pilot import Pilot
from cloud_pilot.toolsets import has_hosts
from mcp_edge.cli.main import main
from tests.harness.processes import CLOUD_PILOT
from tests.harness.sshd import sshd
from tests.harness.state_servers import vault_server

SETUP = Path(__file__).parents[2] / "docs/host-setup.md"
UNATTENDED = "CLOUD_PILOT_UNATTENDED"
PASSPHRASE = "dummy passphrase 0123"
OTHER_KEY = asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode().strip()
# Few rounds, because the usual sixteen take a fifth of a second each time.
LOCKED = {"passphrase": PASSPHRASE, "rounds": 1, "ignore_few_rounds": True}
pytestmark = pytest.mark.filterwarnings("ignore:Warning. bcrypt.kdf")


@pytest.fixture(scope="module")
def server():
    with sshd() as running:
        yield running


@pytest.fixture
def hosts(home, capfd, monkeypatch):
    """Runs `cloud-pilot hosts ... --json` as an operator's script does, and keeps all that it printed."""
    monkeypatch.setenv(UNATTENDED, "1")

    def run(*arguments):
        main(["hosts", *map(str, arguments), "--json"])
        out, err = capfd.readouterr()
        run.printed += out + err
        return json.loads(out)

    run.printed = ""
    return run


@pytest.fixture
def web(hosts, server, tmp_path):
    """Adds the server, with its password."""
    (file := tmp_path / "password").write_text(f"\ufeff{server.password}\r\n")
    where = f"{server.user}@{server.address}", "--port", server.port
    return lambda *more: hosts("add", "Web", *where, "--host-key", server.host_key, "--password-file", file, *more)


def code(result):
    return result["error"]["code"]


def kept(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode("latin-1")


def test_on_a_terminal_one_command_pins_asks_for_the_key_and_logs_in(home, server, tmp_path):
    locked = asyncssh.import_private_key(server.private_key).export_private_key(**LOCKED)
    (file := tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + locked.replace(b"\n", b"\r\n"))
    answers = [("[y/N]", "y"), ("[K/p]", ""), ("key file:", file), ("Passphrase:", PASSPHRASE), ("Do this?", "y")]
    ours, theirs = pty.openpty()
    command = [CLOUD_PILOT, "hosts", "add", "web", f"{server.user}@{server.address}", "--port", str(server.port)]
    screen = ""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as child:
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                screen += chunk.decode()
                if answers and answers[0][0] in screen:
                    os.write(ours, f"{answers.pop(0)[1]}\n".encode())
        except OSError:
            pass  # How Linux says that the other end has closed.
        os.close(ours)
    assert (child.returncode, answers) == (0, []), screen
    assert server.fingerprint in screen
    assert "Logged in to web as pilot" in screen
    assert PASSPHRASE not in screen + kept(home)
    assert server.private_key.splitlines()[2] not in screen + kept(home)


def test_without_a_yes_on_a_terminal_nothing_changes(home, hosts, web, server, tmp_path, monkeypatch):
    before = web()["result"]
    monkeypatch.delenv(UNATTENDED)
    (variables := tmp_path / "variables").write_text(f"{UNATTENDED}=1\n")
    password = "--password-file", tmp_path / "password"
    changes = (
        ("add", "db", f"{server.user}@{server.address}", "--host-key", OTHER_KEY, *password),
        ("edit", "web", "--allow-path", "/etc", "--auto-approve-reads"),
        ("pin", "web", "--host-key", OTHER_KEY),
        ("credential", "web", *password),
        ("credential", "web", "--forget"),
        ("remove", "web"),
    )
    for change in changes:
        assert code(hosts(*change)) == "no_terminal", change
    assert hosts("test", "web")["status"] == "ok"
    assert code(hosts(*changes[1], "--env-file", variables)) == "no_terminal"
    monkeypatch.delenv(UNATTENDED)

    # Some agents run their commands on a terminal, at which they type nothing.
    monkeypatch.setattr("mcp_edge.cli.hosts.has_person", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    for change in changes:
        assert code(hosts(*change)) == "not_confirmed", change
    assert 'allowedPaths: [] -> ["/etc"]' in hosts.printed
    assert (hosts("list")["results"], len(list((home / "host-credentials").iterdir()))) == ([before], 1)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert hosts(*changes[1])["result"]["allowedPaths"] == ["/etc"]


@pytest.mark.parametrize("store", ["embedded", "aws"])
def test_of_two_racing_changes_the_later_is_refused_and_leaves_no_secret(store, home, server, request):
    parts = Pilot(load()).parts
    records = parts.stores.records if store == "embedded" else Pilot(deployed(request)).parts.stores.records

    def editor(meanwhile=lambda facts: None):
        return Editor(records, lambda: parts.host_credentials, lambda facts: None, "local:test", None, meanwhile)

    seen = editor().add(server.host(), entered.password("first"))
    for slow in (Editor.remove, partial(Editor.set_credential, credential=entered.password("slow"))):
        with pytest.raises(PilotError, match="changed meanwhile"):
            slow(editor(lambda facts, seen=seen: editor().set_credential(seen, entered.password("quick"))), seen)
        seen = Inventory(records).get("web")
        assert parts.host_credentials.read(seen).secret == "quick"
        assert len(list((home / "host-credentials").iterdir())) == 1
    with pytest.raises(PilotError, match="changed meanwhile"):
        editor(lambda facts: editor().remove(seen)).edit(seen, {"sudo": True})
    assert (Inventory(records).list(), list((home / "host-credentials").iterdir())) == ([], [])
    assert editor().add(server.host()) == Inventory(records).get("web")


def deployed(request):
    request.getfixturevalue("stand_in")
    return Deployment().settings()


def test_a_running_server_follows_each_change_from_its_next_call(connect, hosts, web, server):
    web("--allow-path", server.files, "--auto-approve-reads")
    agent, file = connect(), server.put(server.files / "motd", "hello\n")

    def read():
        answer = agent.call("host_read_file", host="web", path=str(file))
        return code(answer) if "error" in answer else answer["status"]

    hosts("add", "spare", f"{server.user}@{server.address}")
    assert read() == "ok"
    for change, outcome in (
        (("edit", "web", "--allow-path", server.logs), "path_not_allowed"),
        (("edit", "web", "--allow-path", server.files, "--no-auto-approve-reads"), "needs_approval"),
        (("credential", "web", "--forget"), "credentials"),
        (("remove", "web"), "not_found"),
        (("remove", "spare"), "tool_not_allowed"),
    ):
        hosts(*change)
        assert read() == outcome, change


def test_a_host_is_added_changed_and_removed_with_a_record_and_no_trace_of_its_password(
    home, hosts, web, server, audit
):
    assert (has_hosts(load()), list(home.iterdir())) == (False, [])
    added = web("--log-root", f"{server.logs}/", "--log-root", "/absent", "--service", "nginx", "--docker")["result"]
    assert (added["alias"], added["fingerprint"], added["ready"]) == ("web", server.fingerprint, True)
    assert (added["logRoots"], added["autoApproveReads"]) == ([str(server.logs), "/absent"], False)
    assert (has_hosts(load()), code(web())) == (True, "exists")
    [warning] = hosts("test", "WEB")["warnings"]
    assert "/absent" in warning
    changed = hosts("edit", "web", "--service", "", "--no-docker", "--auto-approve-reads")["result"]
    assert changed == added | {"services": [], "docker": False, "autoApproveReads": True}
    assert hosts("list")["results"] == [hosts("show", "web")["result"]] == [changed]

    [secret] = (home / "host-credentials").iterdir()
    assert (secret.stat().st_mode & 0o777, secret.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    secret.chmod(0o640)
    assert "chmod 600" in hosts("test", "web")["error"]["message"]
    assert server.password not in hosts.printed + kept(home)
    assert hosts("remove", "web")["result"] == {"removed": "web"}
    assert (has_hosts(load()), secret.exists(), code(hosts("show", "web"))) == (False, False, "not_found")
    records = audit(event="inventory", account="host:web")
    assert [each["operation"] for each in records] == ["add", "test", "edit", "test", "remove"]
    assert records[2]["before"] == {"services": ["nginx"], "docker": True, "autoApproveReads": False}


def test_a_credential_never_follows_a_host_to_another_address_port_user_or_key(home, hosts, web, server):
    for option, value, stays_pinned in (
        ("--address", "localhost", False),
        ("--port", server.port + 1, False),
        ("--user", "other", True),
        ("--host-key", OTHER_KEY, True),
    ):
        web()
        moved = hosts("edit", "web", option, value)["result"]
        assert (moved["credential"], bool(moved["hostKey"])) == (None, stays_pinned), option
        assert list((home / "host-credentials").iterdir()) == []
        hosts("remove", "web")
    web()
    parts = Pilot(load()).parts
    host = parts.inventory.get("web")
    as_key = replace(host.credential, kind="key")
    for field in (
        {"address": "localhost"},
        {"port": 1},
        {"user": "x"},
        {"host_key": OTHER_KEY},
        {"credential": as_key},
    ):
        with pytest.raises(PilotError, match="another machine or user"):
            parts.host_credentials.read(replace(host, **field))
    hosts("edit", "web", "--user", "other")
    with pytest.raises(PilotError, match="changed meanwhile"):
        parts.host_editor("local:slow").set_credential(host, entered.password("for the earlier user"))
    parts.stores.records.put(GROUP, "later", stored(host) | {"v": 2}, ttl=None, replaces=None)
    assert "newer cloud-pilot" in hosts("show", "later")["error"]["message"]


def test_without_a_person_a_key_is_pinned_only_if_it_is_the_one_given(hosts, server, tmp_path, monkeypatch):
    add = "add", "web", server.address, "--user", server.user, "--port", server.port
    (key := tmp_path / "key").write_text(server.private_key)
    assert code(hosts(*add, "--key-file", key)) == "not_pinned"
    assert code(hosts(*add, "--fingerprint", "SHA256:" + "A" * 43)) == "host_key_mismatch"
    assert hosts("list")["results"] == []
    assert "hosts pin web" in hosts(*add)["warnings"][0]
    assert [code(hosts(verb, "web")) for verb in ("pin", "credential")] == ["invalid_input", "not_pinned"]
    assert hosts("pin", "web", "--fingerprint", server.fingerprint)["result"]["hostKey"] == server.host_key
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(key.read_bytes())))
    held = hosts("credential", "web", "--key-file", "-")["result"]["credential"]
    assert held["fingerprint"] == asyncssh.import_private_key(server.private_key).get_fingerprint()
    assert hosts("test", "web")["result"]["user"] == server.user
    assert hosts("credential", "web", "--forget")["result"]["credential"] is None
    assert code(hosts("test", "web")) == "credentials"


def test_bad_input_is_refused_by_name_and_is_not_repeated(hosts, web, server, tmp_path, monkeypatch):
    web()
    monkeypatch.setattr("sys.stdin", None)
    (public := tmp_path / "key.pub").write_text(OTHER_KEY)
    (large := tmp_path / "large").write_text("x" * 20_000)
    for arguments, words in (
        (("add", "a/b", "u@localhost"), "alias must"),
        (("add", "db", "localhost"), "Give the user"),
        (("add", "db", "u@localhost:22"), "address must"),
        (("add", "db", "u@127.1"), "address must"),
        (("edit", "web", "--user=-x"), "user must"),
        (("edit", "web", "--port", 0), "port must"),
        (("edit", "web", "--service", "a b"), "services must"),
        (("edit", "web", "--description", "a\nb"), "one line"),
        *((("edit", "web", "--allow-path", path), "allowed paths must") for path in ("/", "etc", "/a/../b", "/a/*")),
        (("edit", "web"), "Say what to change"),
        (("pin", "web", "--host-key", f"{OTHER_KEY}\n{server.host_key}"), "exactly one"),
        (("pin", "web", "--host-key", f"@{large}"), "over 16 KB"),
        (("credential", "web", "--key-file", public), "not a private key"),
        (("credential", "web", "--password", server.password), "cannot be read"),
        (("credential", "web", "--password-file", "-"), "one line"),
    ):
        assert words in hosts(*arguments)["error"]["message"], arguments
    assert server.password not in hosts.printed
    assert hosts("test", "web")["status"] == "ok"


def test_keys_are_read_as_people_save_them():
    key = asyncssh.generate_private_key("ecdsa-sha2-nistp256")
    public = key.export_public_key().decode().strip()
    for style, options in (("openssh", LOCKED), ("pkcs1-pem", {"passphrase": PASSPHRASE}), ("pkcs8-pem", LOCKED)):
        text = key.export_private_key(style, **options).decode()
        for encoding in ("utf-8-sig", "utf-16"):
            saved = entered.text_of(text.replace("\n", " \r\n").rstrip().encode(encoding))
            assert entered.public_half(entered.private_key(saved, PASSPHRASE)).strip() == public
        for wrong in ("", "wrong", "口令"):
            with pytest.raises(PilotError) as refusal:
                entered.private_key(text, wrong)
            assert refusal.value.code == "needs_passphrase", (style, wrong)
    whole = key.export_private_key().decode()
    for end in range(0, whole.index("-----END") - 8, 7):
        with pytest.raises(PilotError, match="not a private key"):
            entered.private_key(whole[:end] + "\n-----END OPENSSH PRIVATE KEY-----")
    for line in (f"{public} root@web\r\n", f"# web:22 SSH-2.0\n[web]:22 {public}\n"):
        assert entered.host_key(line) == public
    with pytest.raises(PilotError, match="exactly one"):
        entered.host_key(f"@revoked web {public}")
    assert entered.password(" spaces stay \r\n").secret == " spaces stay "


def test_nothing_changes_without_an_audit_record(home, hosts, web):
    before = web()["result"]
    (home / "config.yaml").write_text(json.dumps({"audit": {"path": str(home)}}))
    assert [code(hosts(*each)) for each in (("edit", "web", "--sudo"), ("remove", "web"))] == ["audit_unavailable"] * 2
    assert hosts("show", "web")["result"] == before


def test_secrets_manager_holds_it_encrypted_and_no_agent_reads_it(connect, hosts, web, server, aws, wire, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", wire.url)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    config = {"hosts": {"credentials": "secrets-manager"}, "store": {"region": "us-east-1"}}
    agent = connect(mode="full", allowSecrets=True, config=config)
    assert (web()["status"], hosts("test", "web")["status"]) == ("ok", "ok")
    [secret] = aws("secretsmanager").list_secrets()["SecretList"]
    assert secret["Name"].startswith("cloud-pilot/hosts/web.")
    assert not [sent for sent in wire.sent if server.password.encode() in sent.body]
    for name in (secret["Name"], secret["ARN"]):
        asked = agent.query(service="secretsmanager", action="GetSecretValue", params={"SecretId": name})
        assert code(asked) == "own_resource"
        assert (
            code(agent.execute(service="secretsmanager", action="DeleteSecret", params={"SecretId": name}))
            == "own_resource"
        )
    by_filter = {"Filters": [{"Key": "name", "Values": ["cloud"]}]}
    for params in (by_filter, {"Filters": []}, {}, {"SecretIdList": []}, {"SecretIdList": ["app", secret["ARN"]]}):
        swept = agent.query(service="secretsmanager", action="BatchGetSecretValue", params=params)
        assert code(swept) in ("own_resource", "invalid_params"), params
    named = agent.query(service="secretsmanager", action="BatchGetSecretValue", params={"SecretIdList": ["app"]})
    assert named["status"] == "ok"
    hosts("remove", "web")
    assert aws("secretsmanager").list_secrets(IncludePlannedDeletion=True)["SecretList"] == []


@pytest.mark.slow
def test_vault_holds_it_under_the_documented_policy_and_a_refusal_there_saves_nothing(home, hosts, web):
    with vault_server() as vault:
        policy = re.search(r"```hcl\n(.*?)```", SETUP.read_text(), re.DOTALL)[1]
        vault.admin("PUT", "sys/policies/acl/hosts", {"policy": policy})
        vault.admin("POST", "secret/config", {"cas_required": True})
        vault.admin("POST", "auth/token/create", {"id": "dummy-documented", "policies": ["hosts"]})
        for token, outcome in (("a-wrong-token", "error"), ("dummy-documented", "ok")):
            login = {"vault": {"address": vault.config["address"], "token": token}}
            (home / "config.yaml").write_text(json.dumps({"hosts": {"credentials": "vault"}, "auth": login}))
            assert (web()["status"], hosts("test", "web")["status"]) == (outcome, outcome)
        assert vault.admin("GET", "secret/metadata/cloud-pilot/hosts?list=true").status == 200
        hosts("remove", "web")
        assert vault.admin("GET", "secret/metadata/cloud-pilot/hosts?list=true").status == 404
    assert not (home / "host-credentials").exists()


def test_a_deployments_edge_only_writes_the_secret_and_has_its_back_end_connect(stand_in, server, wire):
    roles = {
        "admin": {"approver": True, "hosts": ["web*"], "editHosts": True},
        "lead": {"approver": True, "hosts": ["web*"]},
        "other": {"approver": True, "hosts": ["db"], "editHosts": True},
        "agent": {"hosts": ["*"], "editHosts": True},
    }
    oauth = {"issuer": "https://issuer.invalid", "subjects": {name: name for name in roles}}
    stand_in.configure({"hosts": {"enabled": True}, "roles": roles, "http": {"oauth": oauth}})
    edge, fields = Pilot(Deployment().settings()), {"address": server.address, "port": server.port, "user": server.user}
    key = host_health.offered_key(edge, Caller("oauth:admin"), new_host("web", fields))
    edge.parts.host_editor("oauth:admin").add(
        host := new_host("web", fields | {"host_key": key}), entered.password(server.password)
    )
    assert [sent.action for sent in wire.sent if b"cloud-pilot/test/hosts/web." in sent.body] == ["CreateSecret"]
    assert host_health.log_in(edge, Caller("oauth:lead"), "web")["user"] == server.user
    assert len(stand_in.invocations("execute")) == 2
    for name in ("other", "agent"):
        with pytest.raises(PilotError, match="approver's role"):
            host_health.log_in(edge, Caller(f"oauth:{name}"), "web")
    with pytest.raises(PilotError, match="editHosts"):
        host_health.offered_key(edge, Caller("oauth:lead"), host)
    stand_in.configure({"hosts": {"credentials": "vault"}})
    with pytest.raises(PilotError, match="its edge cannot read"):
        Deployment().settings()
