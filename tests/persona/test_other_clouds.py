"""The scripts of Azure, GCP, Alibaba and Huawei, through the sandbox and the gate. None has run on a real cloud."""

import json
import re
from importlib import import_module
from urllib.parse import unquote

import pytest

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.impact.assess import assess
from cloud_pilot.persona.texts import CLOUDS
from cloud_pilot.pilot import Pilot
from mcp_edge.server import build_server
from tests.harness.agent import connected, ok
from tests.harness.clouds.staging import Stage, misfits
from tests.harness.specs import CACHE, built_catalog
from tests.persona.staged import KEY, LAST_MONTH, alibaba, azure, gcp, huawei

JOBS = {"azure": azure.jobs(), "gcp": gcp.jobs(), "alibaba": alibaba.jobs(), "huawei": huawei.jobs()}


class Account:
    """An emulated account that allows writes, with an approval for each destructive change."""

    def __init__(self, provider, stack, monkeypatch, home):
        self.provider, self.catalog = provider, built_catalog(provider)
        self.cloud = import_module(f"tests.harness.clouds.{provider}").account(stack, self.catalog, monkeypatch, home)
        entry = {**self.cloud.entry, "name": provider, "mode": "read-write"}
        (home / "config.yaml").write_text(json.dumps({"providers": [entry], "specs": {"cacheDir": str(CACHE)}}))
        self.pilot = Pilot(load())
        self.agent = stack.enter_context(connected(build_server(self.pilot, lambda _: Caller("tester"))))

    def start(self, name, given=None, **answers):
        """The first answer of the tool that the job is for, and the stage."""
        job = JOBS[self.provider][name]
        stage = Stage(self.catalog, self.cloud.wire, job.answers | answers)
        named = {"code": f"script:{self.provider}/{name}", "params": {**job.input, **(given or {})}}
        return self.agent.call("execute" if job.writes else "query", **named), stage

    def approved(self, asked):
        assert asked["status"] == "needs_approval", asked
        self.pilot.parts.approval.approve(asked["id"], "local:ana")
        return self.agent.settled(self.agent.execute(change=asked["id"]))


@pytest.fixture(params=JOBS)
def account(request, stack, monkeypatch, home):
    return Account(request.param, stack, monkeypatch, home)


def check(result, expected):
    assert result["unchecked"] == []
    for field, wanted in expected.items():
        found = result[field]
        if isinstance(wanted, list) and isinstance(wanted[0], dict):
            assert len(found) == len(wanted), result
            assert all(any(each.items() <= item.items() for item in found) for each in wanted), found
        else:
            assert found == wanted


def test_each_script_is_in_its_workflow_and_has_a_test():
    for provider, jobs in JOBS.items():
        assert {path.stem for path in (CLOUDS / provider).glob("*.js")} == jobs.keys()
        prose = "".join(path.read_text() for path in (CLOUDS / provider).glob("*.md"))
        assert sorted(re.findall(r"\{\{(.*)\.js\}\}", prose)) == sorted(jobs)


def test_the_reading_jobs_find_what_is_there_and_name_each_call_that_was_denied(account):
    denial = account.cloud.error("Forbidden", 403, "Not allowed.")
    for name, job in JOBS[account.provider].items():
        if job.writes:
            continue
        answer, stage = account.start(name)
        assert stage.misfits == []
        check(ok(answer), job.expected)
        assert stage.sent.keys() == job.answers.keys()
        for operation in job.answers:
            answer, _ = account.start(name, **{operation: denial})
            assert {each["call"] for each in ok(answer)["unchecked"]} == {operation}


def test_the_writing_jobs_need_one_approval_and_delete_no_disk_whose_snapshot_failed(account):
    for name, job in JOBS[account.provider].items():
        if not job.writes:
            continue
        asked, stage = account.start(name)
        assert job.writes.keys().isdisjoint(stage.sent)
        if "keyId" in job.input:
            assert KEY in json.dumps([change["params"] for change in asked["changes"]]), "the approver sees which key"
        outcome = account.approved(asked)
        assert stage.misfits == []
        assert outcome.get("error", {}).get("code") == ("incomplete" if name == "idle-volumes" else None), outcome
        check(outcome["result"], job.expected)
        for operation, texts in job.writes.items():
            requests = [unquote(sent.path) + sent.body.decode() for sent in stage.sent[operation]]
            assert [text in request for text, request in zip(texts, requests, strict=True)] == [True] * len(texts)


def test_places_that_did_not_answer_are_unchecked(stack, monkeypatch, home):
    account = Account("gcp", stack, monkeypatch, home)
    for name, kind in (("inventory", "instances"), ("idle-volumes", "disks")):
        answer, _ = account.start(name, **{f"compute:compute.{kind}.aggregatedList": {"unreachables": ["zones/b"]}})
        assert [each["why"] for each in ok(answer)["unchecked"]] == ["unreachables"]


def test_a_month_that_was_not_read_is_no_rise_and_a_delete_not_seen_to_end_is_not_kept(stack, monkeypatch, home):
    account = Account("huawei", stack, monkeypatch, home)
    jobs, denial = JOBS["huawei"], account.cloud.error("Forbidden", 403, "Not allowed.")
    ((name, bill),) = jobs["bill"].answers.items()
    answer, _ = account.start(
        "bill", **{name: lambda sent: bill(sent) if f"{LAST_MONTH:%Y-%m}" in sent.path else denial}
    )
    assert (ok(answer)["services"], len(ok(answer)["unchecked"])) == ([], 1)

    polls = {"evs:ShowJob": lambda sent: denial if "job-2" in sent.path else {"status": "SUCCESS"}}
    asked, _ = account.start("idle-volumes", {"onlyIds": ["idle"]}, **polls)
    result = account.approved(asked)["result"]
    assert ([each["snapshot"] for each in result["uncertain"]], result["kept"]) == (["of-idle"], [])


@pytest.mark.parametrize(
    ("provider", "doomed", "lasting"),
    [
        ("aws", "fsx:CreateSnapshot", "ec2:CreateSnapshot"),
        ("azure", "Microsoft.NetApp:Snapshots_Create", "Microsoft.Compute:Snapshots_CreateOrUpdate"),
        ("gcp", "compute:compute.instantSnapshots.insert", "compute:compute.snapshots.insert"),
        ("huawei", "evs:CreateSnapshot", "evs:CreateStandardSnapshot"),
    ],
)
def test_the_approver_is_told_of_a_snapshot_that_goes_with_its_source(provider, doomed, lasting):
    def warnings(name):
        return assess(provider, built_catalog(provider).operation(*name.split(":")), {}).warnings

    assert "no backup" in warnings(doomed)[0]
    assert warnings(lasting) == ()


def test_an_answer_that_the_cloud_could_not_give_is_noticed():
    catalog = built_catalog("gcp")
    output = catalog.operation("compute", "compute.disks.list").output
    page = {"items": [{"name": "fine", "size": "5", "status": "IDLE", "users": "web"}]}
    assert list(misfits(page, output, catalog.shapes("compute"), "page")) == [
        "page.items[] has no size",
        "page.items[].status cannot be IDLE",
        "page.items[].users is no list",
    ]


def test_the_id_of_an_access_key_is_no_secret_where_it_names_the_key():
    for provider, service, name, parameter in (
        ("alibaba", "actiontrail", "GetAccessKeyLastUsedProducts", "AccessKey"),
        ("huawei", "iam", "UpdatePermanentAccessKey", "access_key"),
    ):
        catalog = built_catalog(provider)
        assert not catalog.shapes(service)(catalog.operation(service, name).input).members[parameter].secret
