"""The host tools, through an MCP client, against a real OpenSSH server."""

import json
import shutil
import signal
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import closing

import asyncssh
import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from cloud_pilot.caller import Caller
from cloud_pilot.config.hosts import Hosts
from cloud_pilot.config.load import load
from cloud_pilot.config.model import Config, Role
from cloud_pilot.deployment import Deployment
from cloud_pilot.errors import UnavailableError
from cloud_pilot.gate.host_diff import Comparison
from cloud_pilot.gate.masking import MASK
from cloud_pilot.gate.own_stores import touched
from cloud_pilot.hosts.model import Credential
from cloud_pilot.pilot import Pilot
from mcp_edge.console.approvals.lines import between, lines_of
from mcp_edge.console.loopback import serving_console
from mcp_edge.console.visitor import Sight, Visitor
from mcp_edge.server import build_server
from tests.harness.agent import connected, ok, refused
from tests.harness.overtaking import overtake_next_preview
from tests.harness.person import approve
from tests.harness.processes import CLOUD_PILOT, free_port, listening
from tests.harness.sshd import sshd
from tests.harness.wire import Wire

WITH_HOSTS = ["hosts", "status", "execute"]
ROLES = {
    "before": {"mode": "full"},
    "unlisted": {"tools": WITH_HOSTS, "mode": "full"},
    "viewer": {"tools": ["hosts", "status"], "hosts": ["*"]},
    "operator": {"tools": WITH_HOSTS, "hosts": ["we*"], "mode": "full"},
}


@pytest.fixture(scope="module")
def running():
    with sshd() as server:
        yield server


@pytest.fixture
def server(running):
    for folder in (running.files, running.logs):
        shutil.rmtree(folder)
        running.mkdir(folder)
    running.reset_programs()
    return running


def add_hosts(pilot, server):
    """`web` allows reads at once, and `prod` does not."""
    editor = pilot.parts.host_editor("local:test")
    editor.add(server.host(auto_approve_reads=True), Credential("password", server.password))
    editor.add(server.host(alias="prod"), Credential("key", server.private_key))


@pytest.fixture
def pilot(home, cache_dir, server, stack):
    """Its cloud account needs no approval for anything, which must not reach its hosts."""
    config = {
        "providers": [{"type": "aws", "mode": "full", "approval": "none", "dryRunPolicy": "optional"}],
        "specs": {"cacheDir": str(cache_dir)},
        "roles": ROLES,
        "http": {"apiKeys": [{"name": role, "key": role.ljust(32, "x"), "role": role} for role in ROLES]},
    }
    (home / "config.yaml").write_text(json.dumps(config))
    pilot = stack.enter_context(closing(Pilot(load())))
    add_hosts(pilot, server)
    return pilot


@pytest.fixture
def agent_of(pilot, stack):
    return lambda *who: stack.enter_context(connected(build_server(pilot, lambda _: Caller(*who))))


@pytest.fixture
def agent(agent_of):
    return agent_of("tester")


@pytest.fixture
def granted(pilot, agent):
    """A person approves what waits. Gives the outcome, as its requester is told it."""

    def grant(asked, requester=agent):
        assert asked["status"] == "needs_approval", asked
        pilot.run_approved(pilot.parts.approval.approve(asked["id"], "local:ana")[0])
        return requester.status(id=asked["id"], wait=20)

    return grant


def write(agent, path, content, host="web", **more):
    return agent.call("host_write_file", host=host, path=str(path), content=content, **more)


def test_reads_answer_at_once_where_the_host_allows_that(agent, server, audit):
    tools = {tool.name: tool.annotations.read_only_hint for tool in agent.tools() if tool.name.startswith("host_")}
    assert len(tools) == 11
    assert [name for name in tools if not tools[name]] == [
        "host_restart_service",
        "host_write_file",
        "host_upload_file",
    ]
    hosts = ok(agent.call("host_list"))["hosts"]
    assert [(each["host"], each["reads"]) for each in hosts] == [("prod", "after approval"), ("web", "at once")]
    assert ok(agent.call("host_describe", host="WEB"))["logRoots"] == [str(server.logs)]
    log = str(server.put(server.logs / "app.log", "".join(f"line {n}\n" for n in range(5000))))

    def on_web(tool, **arguments):
        return ok(agent.call(tool, host="web", **arguments))

    assert on_web("host_inspect")["services"][0]["state"] == "active (running)"
    assert [each["path"] for each in on_web("host_list_log_files")["files"]] == [log]
    last = on_web("host_fetch_logs", path=log, lines=2)
    assert last["text"] == "line 4998\nline 4999"
    assert on_web("host_fetch_logs", path=log, lines=1, before=last["before"])["text"] == "line 4997"
    assert on_web("host_fetch_logs", path=log, filter="LINE 1234")["text"] == "line 1234"
    paged = agent.call("host_fetch_logs", host="web", path=log, lines=5000)
    assert "cursor" in paged
    assert agent.whole(paged)["result"]["text"].count("\n") == 4999
    assert on_web("host_fetch_logs", service="nginx", sinceMinutes=5)["text"].endswith("started")
    assert on_web("host_docker_ps")["containers"][0]["image"] == "nginx:1.27"
    assert on_web("host_docker_logs", container="web", filter="error")["text"].endswith("no upstream")
    assert on_web("host_read_file", path=str(server.put(server.files / "a", "é\r\n")))["text"] == "é\r\n"
    assert audit(account="host:web", operation="ReadFile")[0]["outcome"] == "ok"


def test_a_read_waits_for_a_person_and_only_its_owner_gets_the_output(agent, agent_of, granted, server, pilot):
    file = server.put(server.files / "a.conf", "for the requester\n")
    (link := server.files / "link").symlink_to(file)
    asked = agent.call("host_read_file", host="prod", path=str(link))
    assert agent.call("host_read_file", host="prod", path=str(link))["id"] == asked["id"]
    assert agent.execute(change=asked["id"])["status"] == "needs_approval"
    assert "for the requester" not in json.dumps(asked)
    code, screen = approve(asked["id"])
    assert (code, str(file) in screen, "for the requester" in screen) == (0, True, False), screen
    assert ok(agent.status(id=asked["id"], wait=20))["text"] == "for the requester\n"
    assert refused(agent_of("other").status(id=asked["id"])) == "not_found"

    again = agent.call("host_read_file", host="prod", path=str(link))
    link.unlink()
    link.symlink_to(server.put(server.files / "b.conf", "another file\n"))
    assert refused(granted(again)) == "stale"
    asked = agent.call("host_docker_ps", host="prod")
    pilot.parts.approval.reject(asked["id"], "local:ana", "not now")
    assert (refused(agent.status(id=asked["id"])), server.calls()) == ("rejected", [])


def test_a_write_shows_its_diff_everywhere_runs_once_and_can_be_undone(agent, granted, server, pilot, audit):
    file = server.put(server.files / "app.conf", "a\nworkers 2\nz\n", 0o640)
    asked = write(agent, file, "a\nworkers <4>\nz\n", ticket="OPS-1")
    diff = [f"--- {file}", f"+++ {file}", "@@ -1,3 +1,3 @@", " a", "-workers 2", "+workers <4>", " z"]
    assert (asked["status"], asked["changes"][0]["diff"]) == ("needs_approval", diff)
    with serving_console(pilot) as door, httpx2.Client(follow_redirects=True) as person:
        assert "ssh:WriteFile" in person.get(door.link()).text.replace("<wbr>", "")
        page = person.get(f"{door.origin}/console/changes/{asked['id']}").text
    assert '<span class="added">+ workers &lt;4&gt;</span>' in page
    assert server.fingerprint in page
    assert file.read_text() == "a\nworkers 2\nz\n"
    code, screen = approve(asked["id"])
    assert (code, "| -workers 2" in screen, server.fingerprint in screen) == (0, True, True), screen
    done = agent.status(id=asked["id"], wait=20)
    assert (ok(done)["mode"], file.read_text()) == ("640", "a\nworkers <4>\nz\n")
    assert agent.execute(change=asked["id"]) == done
    records = audit(event="call", change=asked["id"])
    assert [(each["outcome"], each["ticket"]) for each in records] == [("intent", "OPS-1"), ("ok", "OPS-1")]
    assert "workers" not in json.dumps(audit())

    previewed = agent.execute(undo=asked["id"], dryRun=True)
    assert (previewed["status"], "+workers 2" in previewed["changes"][0]["diff"]) == ("ok", True)
    ok(granted(agent.execute(change=previewed["id"])))
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("a\nworkers 2\nz\n", 0o640)
    assert refused(agent.execute(undo=asked["id"])) == "nothing_to_undo"


def test_an_approver_is_shown_blank_lines_and_each_line_with_its_sign():
    view = {"params": {}, "diff": ["--- a", "+++ a", "@@ -1,2 +1,3 @@", "-", " a", "+b", "+--- c"]}
    assert between(lines_of(view), 0, 99)[3:] == [(" ", "-"), ("a", " "), ("b\n+ --- c", "+")]


def test_undo_removes_an_uploaded_file_unless_it_has_changed_since(agent, granted, server):
    file, content = server.files / "blob", bytes(range(256))
    asked = agent.call("host_upload_file", host="web", path=str(file), base64=b64encode(content).decode(), mode="600")
    ok(granted(asked))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (content, 0o600)
    assert refused(agent.call("host_read_file", host="web", path=str(file))) == "invalid_input"
    undo = agent.execute(undo=asked["id"])
    file.write_bytes(b"a person's edit")
    assert refused(granted(undo)) == "file_changed"
    assert refused(agent.execute(undo=asked["id"])) == "later_change"
    file.write_bytes(content)
    ok(granted(undo := agent.execute(undo=asked["id"])))
    assert not file.exists()
    ok(granted(agent.execute(undo=undo["id"])))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (content, 0o600)


def test_nothing_is_written_if_the_file_its_link_or_the_host_changed_after_the_preview(agent, granted, server, pilot):
    file, twin, new = (server.files / name for name in ("file", "twin", "new"))
    server.put(twin, "old")
    for path, meanwhile in (
        (file, lambda: file.write_text("edited")),
        (new, lambda: server.put(new, "")),
        (file, lambda: (file.unlink(), file.symlink_to(twin))),
    ):
        server.put(file, "old")
        asked = write(agent, path, "new")
        meanwhile()
        assert refused(granted(asked)) == "file_changed"
        assert path.read_text() != "new"
        assert refused(agent.execute(undo=asked["id"])) == "nothing_to_undo"
    editor = pilot.parts.host_editor("local:test")
    for fields, reason in (({"allowed_paths": []}, "allowed paths"), ({"user": "other"}, "pinned key")):
        asked = write(agent, twin, "new")
        edited = editor.edit(pilot.parts.inventory.get("web"), fields)
        assert reason in granted(asked)["error"]["message"]
        editor.edit(edited, {"allowed_paths": [str(server.files)]})
    assert twin.read_text() == "old"


def test_a_restart_that_its_resend_overtakes_is_not_asked_for_again(agent, granted, server, monkeypatch):
    def ask():
        return agent.call("host_restart_service", host="web", service="nginx")

    others = overtake_next_preview(monkeypatch, lambda: granted(ask()))
    slow = ask()
    assert (slow["status"], slow["id"]) == ("ok", others[0]["id"])
    assert server.calls().count(["systemctl", "restart", "nginx"]) == 1


def test_a_restart_is_still_called_a_repeat_after_another_was_left_or_rejected(agent, granted, pilot):
    def ask():
        return agent.call("host_restart_service", host="web", service="nginx")

    done, ledger = granted(ask()), pilot.parts.ledger
    ledger.move(ledger.get(ask()["id"], None), state="expired")
    rejected, _ = pilot.parts.approval.reject(ask()["id"], "local:ana", "")
    assert ask()["warnings"] == [
        f"The same call has already been run, as {done['id']}. Run this one only to do it twice.",
        f"local:ana rejected the same call, as {rejected.id}.",
    ]


def test_a_restart_is_sent_once_after_its_intent_and_a_dropped_one_is_unknown(agent, granted, server, pilot, audit):
    def restarts():
        return server.calls().count(["systemctl", "restart", "nginx"])

    def ask():
        return agent.call("host_restart_service", host="web", service="nginx")

    asked = ask()
    assert (restarts(), asked["summary"]["irreversible"]) == (0, 1)
    assert (ok(granted(asked))["state"], restarts()) == ("active (running)", 1)
    assert refused(agent.execute(undo=asked["id"])) == "nothing_to_undo"

    record = pilot.parts.audit.record

    def without_intents(event, caller, facts, **options):
        if facts.get("outcome") == "intent":
            raise UnavailableError("The audit log is full.")
        record(event, caller, facts, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pilot.parts.audit, "record", without_intents)
        assert (refused(granted(ask())), restarts()) == ("unavailable", 1)

    def drop():
        give_up = time.monotonic() + 20
        while restarts() < 2 and time.monotonic() < give_up:
            time.sleep(0.02)
        server.signal_sessions(signal.SIGKILL)

    server.program("systemctl", "sleep 20")
    asked = ask()
    assert "already been run" in asked["warnings"][0]
    (dropping := threading.Thread(target=drop)).start()
    lost = granted(asked)
    dropping.join()
    assert (refused(lost), lost["changes"][0]["outcome"]) == ("outcome_unknown", "unknown")
    assert (agent.execute(change=asked["id"]), restarts()) == (lost, 2)
    assert [each["outcome"] for each in audit(event="call", change=asked["id"])] == ["intent", "unknown"]


def test_secrets_are_masked_and_neither_a_filter_nor_a_diff_confirms_a_guess(agent, granted, server, pilot, home):
    line = "db postgres://app:hunter2-secret@db/app"
    text = f"{line}\nlogin with {server.password}\n{server.private_key}end\n"
    log, file = str(server.put(server.logs / "a.log", text)), server.put(server.files / "env", text)
    hidden = ["hunter2", server.password, server.private_key.splitlines()[2]]

    def fetch(**arguments):
        return agent.call("host_fetch_logs", host="web", path=log, **arguments)

    answers = [fetch(), fetch(lines=6), fetch(before=line.index("@")), write(agent, file, "end\n")]
    answers += [read := agent.call("host_read_file", host="web", path=str(file))]
    ok(granted(answers[3]))
    answers += [undo := agent.execute(undo=answers[3]["id"]), granted(undo)]
    assert file.read_text() == text
    answers += [pilot.parts.ledger.plan(each["id"]).views for each in (answers[3], undo)]
    everything = json.dumps(answers) + (home / "audit.jsonl").read_text()
    assert [secret for secret in hidden if secret in everything] == []
    for right, wrong in (("app:hunter", "app:hunted"), (hidden[1][:9], "dummy-xxx"), (hidden[2][20:40], "x" * 20)):
        assert fetch(filter=right) == fetch(filter=wrong)
    assert refused(write(agent, file, ok(read)["text"])) == "masked_value"

    server.put(file, "PASSWORD=right-one\n")
    right, wrong = (write(agent, file, f"PASSWORD={guess}-one\n") for guess in ("right", "wrong"))
    assert (right["changes"], right["summary"]) == (wrong["changes"], wrong["summary"])
    assert pilot.parts.ledger.plan(wrong["id"]).views[0]["diff"][3:] == [f"-PASSWORD={MASK}", f"+PASSWORD={MASK}"]


def test_a_mask_hides_no_command_or_path_from_the_approver(agent, server, pilot):
    file = server.put(server.files / "run.sh", 'OLD_PASSWORD="old secret"\n')

    def shown(content):
        view = pilot.parts.ledger.plan(write(agent, file, content)["id"]).views[0]
        assert "old secret" not in json.dumps(view)
        return "".join(f"{line[1:]}\n" for line in view["diff"][2:] if line[0] == "+"), str(view["impact"]["warnings"])

    for content in (
        'PASSWORD="a$(echo b)"\n',
        "API_TOKEN= /opt/other\n",
        "API_TOKEN= echo$IFS-n\n",
        "-----BEGIN PRIVATE KEY-----\necho hello\n",
        "-----BEGIN PRIVATE KEY-----\ndate\n/opt/other\n-----END PRIVATE KEY-----\n",
    ):
        added, cautions = shown(content)
        assert (added, "could be a command" in cautions) == (content, True)
    assert shown("PASSWORD=Tr0ub4dor!x\n")[0] == f"PASSWORD={MASK}\n"
    assert shown('TOKEN="$(get db://u:hunter2@h)"\n')[0] == f'TOKEN="$(get db://u:{MASK}@h)"\n'
    key = server.private_key
    for content in (key, key.replace("\n", "\r\n  "), json.dumps({"private_key": key})):
        assert key.splitlines()[2] not in shown(content)[0]
    for content, caution in (("a\r\n", "carriage returns"), ("date\n#\0", "NUL"), ("a\n" * 2000, "2,004 lines")):
        assert caution in shown(content)[1]

    asked = write(agent, file, "a\rb \u202e\x1b\n")
    with serving_console(pilot) as door, httpx2.Client(follow_redirects=True) as person:
        person.get(door.link())
        assert "a\\rb \\u202e\\x1b" in person.get(f"{door.origin}/console/changes/{asked['id']}").text


def test_no_line_of_a_key_in_a_log_is_shown_however_it_is_picked(agent, server):
    body = [b64encode(bytes(range(start, start + size))).decode() for start, size in ((0, 48), (48, 48), (96, 20))]
    key = ["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"]
    log = server.logs / "a.log"

    def fetch(**arguments):
        return ok(agent.call("host_fetch_logs", host="web", **arguments))["text"]

    for form in ("{}\n", "Jan 5 09:00:00 web app[7]: {}\r\n", '{{"log":"{}\\n","stream":"stdout"}}\n'):
        text = "".join(map(form.format, [*key, "- name: DB_PASSWORD", "  value: hunter2", "the end"]))
        server.program("journalctl", f"cat {server.put(log, text)}")
        for source in ({"path": str(log)}, {"service": "nginx"}):
            assert not [line for line in body if line in fetch(**source)]
            assert ("the end" in fetch(**source), fetch(**source, filter=body[2][:5])) == (True, "")
    server.put(log, "- name: DB_PASSWORD\n  value: hunter2\n")
    assert (fetch(path=str(log), lines=1), fetch(path=str(log), filter="hunter")) == (f"  value: {MASK}", "")
    # The first block that is read starts at the end of the line above.
    server.put(log, f"{body[1]}\n" + f"{body[2]}\n".ljust((1 << 16) - 3, "."))
    assert fetch(path=str(log), filter=body[2][:5]) == ""


def test_the_webhook_hears_of_a_write_but_not_its_content_and_a_late_ticket_counts(pilot, home, server, stack):
    receiver = stack.enter_context(closing(Wire("")))
    receiver.intercept = lambda sent: (200, {}, b"")
    webhook = {"url": receiver.url, "secret": "whsec_" + "QUJD" * 8}
    config = json.loads((home / "config.yaml").read_text()) | {"approvals": {"webhook": webhook}}
    (home / "config.yaml").write_text(json.dumps(config))
    pilot = stack.enter_context(closing(Pilot(load())))
    agent = stack.enter_context(connected(build_server(pilot, lambda _: Caller("tester"))))
    file, content = server.put(server.files / "a", "private\n"), 'TOKEN="private too"\n'
    asked = write(agent, file, content)
    assert write(agent, file, content, ticket="OPS-2")["id"] == asked["id"]
    pilot.run_approved(pilot.parts.approval.approve(asked["id"], "local:ana")[0])
    ok(agent.status(id=asked["id"], wait=20))
    events = {event["type"]: event["data"] for event in (json.loads(sent.body) for sent in receiver.sent)}
    assert events["approval.requested"]["summary"]["groups"][0]["account"] == "host:web"
    assert (events["change.finished"]["outcome"], events["approval.approved"]["ticket"]) == ("ok", "OPS-2")
    assert "private" not in json.dumps(events)


def test_a_write_whose_outcome_is_unknown_is_undone_only_if_it_took_effect(agent, granted, server):
    rename = asyncssh.SFTPClient.posix_rename
    for arrives in (True, False):

        async def dropping(*arguments, arrives=arrives):
            if arrives:
                await rename(*arguments)
            raise asyncssh.ConnectionLost("dropped")

        file = server.put(server.files / "a", "old\n")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(asyncssh.SFTPClient, "posix_rename", dropping)
            asked = write(agent, file, "new\n")
            assert refused(granted(asked)) == "outcome_unknown"
        assert file.read_text() == ("new\n" if arrives else "old\n")
        undo = agent.execute(undo=asked["id"])
        assert ok(granted(undo)) if arrives else refused(undo) == "later_change"
        assert file.read_text() == "old\n"


def test_a_restart_that_outlasts_the_call_goes_on_as_a_job(agent, server, pilot, monkeypatch):
    asked = agent.call("host_restart_service", host="web", service="nginx")
    server.program("systemctl", '[ "$1" = show ] || sleep 2')
    with monkeypatch.context() as patch:
        patch.setattr("mcp_edge.server.ANSWER_SECONDS", 0.5)
        pilot.parts.approval.approve(asked["id"], "local:ana")
        assert agent.execute(change=asked["id"])["status"] == "running"
    ok(agent.status(id=asked["id"], wait=20))
    assert server.calls().count(["systemctl", "restart", "nginx"]) == 1


def test_a_write_is_no_way_to_read_a_host_whose_reads_need_approval(agent, granted, server, pilot):
    asked = write(agent, server.put(server.files / "a", "private\n"), "new\n", host="prod")
    assert "-private" in pilot.parts.ledger.plan(asked["id"]).views[0]["diff"]
    answers = [asked, granted(asked), agent.execute(undo=asked["id"])]
    assert [each["status"] for each in answers] == ["needs_approval", "ok", "needs_approval"]
    assert "private" not in json.dumps(answers)


def test_what_could_not_run_is_refused_before_anyone_is_asked(agent, server, pilot):
    (server.files / "out").symlink_to(server.put(server.outside / "x", "x"))
    file, log = str(server.files / "a"), str(server.put(server.logs / "a.log", ""))
    for tool, arguments, code in (
        ("inspect", {"host": "prd"}, "not_found"),
        ("read_file", {"path": str(server.files / "out")}, "path_not_allowed"),
        ("read_file", {"path": "a"}, "invalid_input"),
        ("write_file", {"path": log, "content": ""}, "path_not_allowed"),
        ("write_file", {"path": file}, "invalid_input"),
        ("write_file", {"path": file, "content": "", "mode": "4755"}, "invalid_input"),
        ("write_file", {"path": file, "content": "x" * (2**21 + 1)}, "limit_exceeded"),
        ("upload_file", {"path": file, "base64": "./a.tar"}, "invalid_input"),
        ("upload_file", {"path": file, "base64": b64encode(MASK.encode()).decode()}, "masked_value"),
        ("fetch_logs", {}, "invalid_input"),
        ("fetch_logs", {"path": log, "lines": 5001}, "invalid_input"),
        ("fetch_logs", {"path": log, "sinceMinutes": 5}, "invalid_input"),
        ("fetch_logs", {"service": "cron"}, "service_not_allowed"),
        ("restart_service", {"service": "cron"}, "service_not_allowed"),
        ("docker_logs", {"container": "--help"}, "invalid_input"),
    ):
        assert refused(agent.call(f"host_{tool}", **{"host": "prod", **arguments})) == code, (tool, code)
    assert (pilot.parts.ledger.listing.awaiting(lambda scope: True), server.calls()) == ([], [])


def test_a_role_has_only_the_hosts_that_it_names(agent_of, granted, server, pilot):
    before, unlisted, viewer, operator = (agent_of(f"key:{role}") for role in ROLES)
    file = server.files / "a"
    assert not [tool for tool in before.tools() if tool.name.startswith("host_")]
    assert refused(before.call("host_list")) == "tool_not_allowed"
    assert ok(unlisted.call("host_list"))["hosts"] == []
    assert refused(unlisted.call("host_inspect", host="web")) == "not_found"
    assert "Did you mean" not in operator.call("host_describe", host="prd")["error"]["message"]
    assert refused(write(operator, file, "x", host="prod")) == "not_found"
    for reader in (viewer, agent_of("key:operator", (), False)):
        assert refused(write(reader, file, "x")) == "read_only"
        assert refused(reader.call("host_restart_service", host="web", service="nginx")) == "read_only"
    assert ok(granted(viewer.call("host_docker_ps", host="prod"), viewer))["containers"]

    change = pilot.parts.ledger.get(write(operator, file, "x")["id"], None)
    for hosts, sees in (((), False), (("prod",), False), (("w*",), True)):
        assert Sight(Visitor(Caller("oauth:ana"), "Ana", Role(approver=True, hosts=hosts)), pilot)(change) is sees
    pilot.config.roles["operator"] = Role(tools=("hosts", "status"), hosts=("web",))
    assert "read-only" in granted(operator.status(id=change.id), operator)["error"]["message"]
    assert not file.exists()


def test_the_command_line_has_the_same_tools(pilot, server, cli, tmp_path):
    log = server.put(server.logs / "a.log", "one\ntwo \x1b[2J\n")
    assert cli("host", "fetch-logs", "web", str(log), "--lines", "1").stdout == "two \\u001b[2J\n"
    (source := tmp_path / "source").write_bytes(b"\xef\xbb\xbfa\r\n")
    asked = cli("host", "write-file", "web", str(server.files / "a"), "--file", str(source))
    assert (asked.returncode, "| +\\ufeffa\\r" in asked.stderr) == (3, True), asked.stderr
    [change] = pilot.parts.ledger.listing.awaiting(lambda scope: True)
    ok(pilot.run_approved(pilot.parts.approval.approve(change.id, "local:ana")[0]))
    assert (server.files / "a").read_bytes() == source.read_bytes()


def test_over_http_a_file_of_the_largest_size_is_uploaded(pilot, server, stack):
    port, content = free_port(), bytes(2 << 20)
    stack.enter_context(listening([CLOUD_PILOT, "serve", "--http", "--port", str(port)], port))
    client = httpx2.AsyncClient(headers={"Authorization": f"Bearer {'operator':x<32}"}, timeout=60)
    with connected(streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=client)) as agent:
        asked = agent.call("host_upload_file", host="web", path=f"{server.files}/a", base64=b64encode(content).decode())
        pilot.parts.approval.approve(asked["id"], "local:ana")
        ok(agent.status(id=asked["id"], wait=20))
    assert (server.files / "a").read_bytes() == content


def test_deployed_the_edge_forwards_and_an_approved_write_runs_from_the_queue(stand_in, server, stack):
    stand_in.configure({"providers": [{"type": "aws"}], "hosts": {"enabled": True}})
    edge = Pilot(Deployment().settings())
    add_hosts(edge, server)
    agent, file = stack.enter_context(connected(build_server(edge, lambda _: Caller("tester")))), server.files / "a"
    asked = write(agent, file, "new\n")
    assert (asked["status"], len(stand_in.invocations("execute"))) == ("needs_approval", 1)
    for exists in (True, False):
        edge.parts.approval.approve(asked["id"], "local:ana")
        stand_in.work()
        ok(agent.status(id=asked["id"]))
        assert file.exists() is exists
        asked = agent.execute(undo=asked["id"])


def test_no_cloud_call_reaches_the_credentials_of_hosts():
    config = Config(hosts=Hosts(credentials="secrets-manager"))
    assert touched(config, "secretsmanager", {"SecretId": "cloud-pilot/hosts/web.1"})
    assert not touched(config, "secretsmanager", {"SecretId": "app/db"})
    assert touched(config, "secretsmanager", {"Filters": [{"Key": "all"}]}, None, "BatchGetSecretValue")


def test_a_diff_applied_to_the_old_content_gives_the_new(tmp_path):
    long = "".join(f"{n}\n" for n in range(9000))
    for before, after in (
        ("", "a"),
        ("a\n", ""),
        ("a\nb", "a\nb\n"),
        ("a\n" * 9, "a\n" * 10),
        ("a\r\n@@ -1 @@\n\x0cb\n", "a\n@@ -1 @@\n\x0cc\n"),
        (long, long.replace("\n4500\n", "\nx\n")),
        (long, f"x\n{long}y\n"),
    ):
        diff = Comparison("f", before.encode(), after.encode(), str, restores=False).for_approver
        (file := tmp_path / "f").write_bytes(before.encode())
        patch = "".join(f"{line}\n" for line in diff).encode()
        subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=patch, cwd=tmp_path, check=True)
        assert file.read_bytes() == after.encode()
