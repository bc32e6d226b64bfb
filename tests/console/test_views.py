"""The pages beside Approvals, through HTTP."""

import csv
import html
import io
import json
import re
import threading
from contextlib import closing

import pytest
import requests

from bench.console import console_modules_at_start
from cloud_pilot import account_health
from cloud_pilot.audit.reading import FIELDS
from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.deployment import Deployment
from cloud_pilot.errors import PilotError
from cloud_pilot.pilot import Pilot
from cloud_pilot.tofu.workspaces import DRIFT_FAILURE, LAST_DRIFT, Workspaces
from mcp_edge.cli.parser import AUDIT_FILTERS
from mcp_edge.console.door import Session
from mcp_edge.console.loopback import serving_console
from mcp_edge.console.views import audit, audit_csv
from mcp_edge.console.views import jobs as jobs_view
from mcp_edge.console.visitor import Visitor
from tests.harness.agent import ok
from tests.harness.tofu import data, tofu_config
from tests.harness.wire import Wire

ROLES = {
    "dev": {"approver": True, "tools": [], "accounts": ["dev"], "workspaces": ["*"]},
    "no-stacks": {"approver": True, "tools": []},
    "agent": {},
}
OAUTH = {"issuer": "https://issuer.example", "audience": "pilot", "subjects": {name: name for name in ROLES}}
ACCESS = {"roles": ROLES, "http": {"publicUrl": "https://pilot.example", "oauth": OAUTH}}
FULL = {"mode": "full", "dryRunPolicy": "optional"}


class Browser:
    def __init__(self, door, role=""):
        self.origin, self.http = door.origin, requests.Session()
        self.http.get(door.link())
        if role:
            visitor = Visitor(Caller(f"oauth:{role}"), role, load().config.roles[role], role)
            door.session = lambda request: Session(visitor, "token")

    def get(self, path, status=200):
        answer = self.http.get(self.origin + path)
        assert answer.status_code == status, answer.text
        return answer

    def text(self, path, status=200):
        body = self.get(path, status).text.partition("<main")[2]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())

    def following(self, path):
        found = re.search('href="([^"]*)" rel="next"', self.get(path).text)
        return found and html.unescape(found[1])

    def verify(self):
        token = re.search('name="csrf" value="([^"]*)"', self.get("/console/audit").text)[1]
        assert self.http.post(f"{self.origin}/console/audit/verify", {"csrf": token}).status_code == 200
        return self.text("/console/audit")


@pytest.fixture
def browser(open_console):
    return lambda role="": Browser(open_console(), role)


@pytest.fixture
def log(configure):
    configure()
    return Pilot(load()).parts.audit


def rows_of(answer):
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline="")))


def test_the_audit_log_is_paged_filtered_and_never_says_none_before_it_knows(log, browser, monkeypatch):
    local = browser()
    assert "No records yet" in local.text("/console/audit")
    log.record("call", "key:rare", {"operation": "First"})
    for number in range(1_000):
        log.record("call", "key:usual", {"operation": f"Op{number}", "params": "x" * 100})
    older = local.following("/console/audit?caller=*USUAL")
    assert list(dict.fromkeys(re.findall(r"Op(\d+)", local.text(older)))) == [str(n) for n in range(949, 899, -1)]
    monkeypatch.setitem(audit._FIRST_SECONDS, "file", 0)
    for caller, found in (("key:rare", "First"), ("nobody", "The search is complete")):
        paused = local.text(path := f"/console/audit?caller={caller}")
        assert "Searched back to" in paused
        assert "No record" not in paused
        assert found in local.text(local.following(path))
    wrong = {"since=soon": "is not a time", "cursor=5-00000000": "Start from the latest", "run=" + "*" * 301: "Shorten"}
    for query, remedy in wrong.items():
        assert remedy in local.text(f"/console/audit?{query}", 400)
    assert FIELDS == AUDIT_FILTERS


def test_the_chain_is_called_intact_only_once_it_is_verified(log, browser, home):
    for _ in range(3):
        log.record("call", "key:one", {})
    log.seal()
    log.record("call", "key:one", {})
    local, file = browser(), home / "audit.jsonl"
    assert re.search("Never verified.*Sealed records 3, up to .*Not sealed yet 1 ", local.text("/console/audit"))
    assert local.http.post(f"{local.origin}/console/audit/verify").status_code == 403
    assert re.search("Intact .* ago.*sealed records checked: 3", local.verify())
    file.write_bytes(file.read_bytes().replace(b"one", b"two", 1))
    assert re.search("Damaged.*Record 1 is not what was sealed", local.verify())
    file.write_bytes(file.read_bytes()[1:])
    assert "Sealing has stopped" in local.text("/console/audit")


def test_an_export_keeps_text_as_text_and_says_where_it_was_cut(log, browser, monkeypatch):
    cases = {
        "=1+1": "'=1+1",
        " @SUM(A1)": "' @SUM(A1)",
        "\uff1d1": "'\uff1d1",
        "a;-1": "a;'-1",
        '\t=1\r\n"b",\u202e': '\\t=1\\r\\n"b",\\u202e',
        "012345678901": "'012345678901",
        "工单": "工单",
    }
    for ticket in cases:
        log.record("call", "key:one", {"ticket": ticket, "params": {"hcl": "a\n=b"}})
    local = browser()
    answer = local.get(path := "/console/audit.csv?event=call")
    assert answer.content.startswith(b"\xef\xbb\xbf")
    assert answer.content.count(b"\n") == len(cases) + 1
    assert [row["ticket"] for row in rows_of(answer)] == list(cases.values())[::-1]
    assert json.loads(rows_of(answer)[0]["details"]) == {"params": {"hcl": "a\n=b"}}
    monkeypatch.setattr(audit_csv, "MOST_BYTES", 600)
    tickets = []
    while "partial" in (answer := local.get(path)).headers["Content-Disposition"]:
        *rows, remark = rows_of(answer)
        assert remark["time"].startswith("INCOMPLETE")
        tickets, path = tickets + [row["ticket"] for row in rows], remark["time"].rpartition(" ")[2]
    assert tickets
    assert tickets + [row["ticket"] for row in rows_of(answer)] == list(cases.values())[::-1]


def test_each_view_shows_only_what_the_role_has_and_never_a_secret(connect, browser):
    accounts = [{"name": name, "allowSecrets": True, **FULL} for name in ("dev", "prod")]
    agent = connect(providers=accounts, config={**ACCESS, "tofu": tofu_config()})
    hcl = 'variable "word" {\n  sensitive = true\n}\n' + data(copy="hunter2-hunter2")
    jobs = {}
    for name in ("dev", "prod"):
        ok(agent.tofu("write", f"{name}-web", account=name, hcl=hcl, variables={"word": "hunter2-hunter2"}))
        code = 'await sdk.request({service: "s3", action: "CreateBucket", params: {Bucket: "made"}});'
        code += 'console.log("pri" + "vate"); ' + ("return" if name == "dev" else "throw") + ' "pri" + "vate"'
        jobs[name] = agent.execute(code=code, account=name, dryRun=name == "dev")["id"]
        assert "private" in json.dumps(agent.execute(change=jobs[name]))
    assert "hunter2" in json.dumps(agent.tofu("read", "dev-web"))

    local, dev, no_stacks = browser(), browser("dev"), browser("no-stacks")
    for path in ("jobs", "workspaces", "audit", "audit.csv", "accounts", "accounts?check"):
        everything, narrowed = (each.get(f"/console/{path}").text for each in (local, dev))
        assert "prod" in everything or jobs["prod"] in everything, path
        assert ("prod" in narrowed, jobs["prod"] in narrowed, "dev" in narrowed) == (False, False, True), path
        assert "-web" not in no_stacks.get(f"/console/{path}").text
    records = re.search(r'href="(/console/audit\?[^"]*)"', dev.get(f"/console/jobs/{jobs['dev']}").text)[1]
    assert re.search("finished.*CreateBucket.*started.*previewed", dev.text(html.unescape(records)))
    for path in (f"jobs/{jobs['prod']}", "workspaces/prod-web", "workspaces/prod-web/revisions/1"):
        assert not re.search("hunter2|private", local.get(f"/console/{path}").text)
        dev.get(f"/console/{path}", 404)
    shown = dev.text(f"/console/jobs/{jobs['dev']}")
    assert ("s3:CreateBucket" in shown, "private" in shown) == (True, False)
    assert re.search("Failed.*script_error", local.text(f"/console/jobs/{jobs['prod']}"))
    assert 'resource "terraform_data" "copy"' in dev.text("/console/workspaces/dev-web/revisions/1")
    for wrong in ("revisions/0", "revisions/2", "revisions/" + "9" * 5_000, "revisions/1?file=../x"):
        dev.get(f"/console/workspaces/dev-web/{wrong}", 404)


def test_a_workspace_keeps_its_jobs_records_and_its_earlier_secrets_to_itself(connect, browser):
    agent = connect(config={**ACCESS, "tofu": tofu_config()})
    ok(
        agent.tofu(
            "write", "shop", hcl='variable "word" {}\n' + data(a="hunter2-hunter2"), variables={"word": "old-one"}
        )
    )
    hcl = 'variable "word" {\n  sensitive = true\n}\n' + data(a=1)
    ok(agent.tofu("write", "shop", hcl=hcl, variables={"word": "hunter2-hunter2"}))
    local, no_stacks = browser(), browser("no-stacks")
    leaks = re.findall("hunter2|old-one", local.text("/console/workspaces/shop/revisions/1"))
    ok(agent.tofu("validate", "shop", ticket="OPS-9"))
    assert "OPS-9" in local.text("/console/audit?event=change")
    assert (leaks, "OPS-9" in no_stacks.get("/console/audit.csv").text) == ([], False)


def test_a_job_does_not_quote_what_it_read_and_no_address_gives_a_server_error(connect, browser, monkeypatch):
    agent, local = connect(mode="full", config={"tofu": tofu_config()}), browser()
    ok(agent.tofu("write", "shop", hcl=data(a=1)))
    job = agent.execute(service="s3", action="CreateBucket", params={"Bucket": "made"}, dryRun=True)["id"]
    misfit = agent.query(service="sts", action="GetCallerIdentity", select="abs(Arn)")
    assert "arn:aws" in misfit["error"]["message"]
    monkeypatch.setattr(jobs_view, "_result", lambda *_: misfit)
    shown = local.text(f"/console/jobs/{job}")
    assert ("invalid_input" in shown, "arn:aws" in shown) == (True, False)
    queries = ("jobs?cursor=", "workspaces?cursor=", "workspaces/shop?cursor=", "audit?cursor=", "audit.csv?cursor=")
    for start in (*queries, "jobs/", "workspaces/", "audit?since=", "audit?until=", "audit?caller="):
        for odd in ("%00", "%ED%A0%80", "[z-a", "9" * 2_000 + "d", "0001-01-01", "9999-12-31T23:59"):
            assert local.http.get(f"{local.origin}/console/{start}{odd}").status_code < 500, (start, odd)


def test_no_name_in_a_record_breaks_the_log_and_an_export_records_its_filters(configure, browser):
    configure(config=ACCESS)
    for name in ("\ud800", "\0", "x" * 5_000):
        Pilot(load()).parts.audit.record("tofu", "key:one", {"workspace": name, "change": name})
    approver = browser("no-stacks")
    assert approver.text("/console/audit").count("tofu") >= 3
    assert len(rows_of(approver.get("/console/audit.csv?event=tofu"))) == 3
    (export,) = rows_of(approver.get("/console/audit.csv?event=export"))
    assert json.loads(export["details"]) == {"records": 3, "filters": {"event": "tofu"}}


def test_a_long_history_is_paged_and_drift_findings_say_when_they_no_longer_hold(connect, browser):
    agent, local = connect(config={"tofu": tofu_config()}), browser()
    assert "No workspaces" in local.text("/console/workspaces")
    for number in range(52):
        ok(agent.tofu("write", "shop", hcl=data(a=number)))
    older = local.text(local.following(path := "/console/workspaces/shop"))
    assert re.findall(r"Edit Revision (\d+)", older) == ["2", "1"]
    kept = Workspaces(Pilot(load()).parts.stores)
    kept.note("shop", LAST_DRIFT, {"time": 1, "revision": 1, "stateVersion": 0, "findings": []})
    assert "No drift" in local.text(path)
    kept.update("shop", lambda _: {"state_version": 1, "applying": "job_0123456789abcdef"})
    assert re.search("Needs recovery.*may no longer hold", local.text(path))
    kept.note("shop", DRIFT_FAILURE, {"time": 2, "error": {"code": "state_missing", "message": "It is gone."}})
    assert re.search("Check failed.*It is gone", local.text(path))


def test_accounts_come_before_any_cloud_answers_and_say_whose_credentials_fail(configure, browser, wire):
    accounts = [{"name": "dev", "mode": "read-write", "blockedActions": ["s3:Delete*"]}, {"id": "111122223333"}]
    configure(providers=accounts, config=ACCESS)
    approver = browser("no-stacks")
    assert re.search(r"dev AWS Not checked yet.*For destructive steps.*s3:Delete\*", approver.text("/console/accounts"))
    assert wire.sent == []
    checked = approver.text("/console/accounts?check")
    assert re.search("dev AWS Credentials work.*arn:aws.*aws AWS Cannot be used.*belong to 123456789012", checked)


def test_accounts_that_hang_do_not_keep_the_page_from_answering(configure, browser, wire, monkeypatch):
    configure()
    released = threading.Event()
    wire.intercept = lambda sent: released.wait(10) and None
    monkeypatch.setattr(account_health, "FUNCTION_SECONDS", 0.1)
    assert "could not be checked" in browser().text("/console/accounts?check")
    released.set()


def test_a_deployment_checks_credentials_in_its_execute_function_and_only_for_approvers(stand_in, stack):
    stand_in.configure({"roles": ROLES, "http": {"oauth": OAUTH}})
    edge = Pilot(Deployment().settings())
    assert account_health.check(edge, Caller("oauth:no-stacks"))["accounts"][0]["id"] == "123456789012"
    assert len(stand_in.invocations("execute")) == 1
    edge.parts.audit.record("call", "key:one", {"operation": "InTheBucket"})
    edge.parts.audit.seal()
    deployed = Browser(stack.enter_context(serving_console(edge)))
    assert re.search("Intact.*checked: 1 .*InTheBucket", deployed.verify())
    assert "No jobs yet" in deployed.text("/console/jobs")
    for cursor in ("9" * 2_000, "0001/01/01/000000.0", "9999/12/31/235959.9-" + "x" * 2_000):
        for path in ("jobs", "audit"):
            assert deployed.http.get(f"{deployed.origin}/console/{path}?cursor={cursor}").status_code < 500
    assert "gate" not in vars(edge.parts)
    with pytest.raises(PilotError, match="Only an approver"):
        account_health.check(edge, Caller("oauth:agent"))


def test_each_edge_reaches_the_back_end_through_its_own_client(stand_in, wire, stack, monkeypatch):
    stand_in.configure({"roles": ROLES, "http": {"oauth": OAUTH}})
    account_health.check(Pilot(Deployment().settings()), Caller("oauth:no-stacks"))
    moved = stack.enter_context(closing(Wire(wire.url)))
    monkeypatch.setenv("AWS_ENDPOINT_URL_LAMBDA", moved.url)
    account_health.check(Pilot(Deployment().settings()), Caller("oauth:no-stacks"))
    assert [sent.path.split("/")[-2] for sent in moved.sent] == ["execute"]


def test_an_mcp_cold_start_imports_nothing_of_the_console(configure, home):
    configure()
    assert console_modules_at_start(home) == {"stdio": [], "http": []}
