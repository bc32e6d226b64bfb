"""A client that sends a call again, also before its first answer has come, makes one change."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cloud_pilot.changes.job import Job
from cloud_pilot.changes.offers import Offers
from cloud_pilot.tools.course import Course
from tests.harness.agent import refused
from tests.harness.overtaking import overtake_next, overtake_next_preview
from tests.harness.person import approve
from tests.harness.scripts import all_of, delete_bucket, make_queue, script
from tests.harness.wire import json_error

JOBS = make_queue("jobs")


def test_a_call_that_is_sent_over_and_over_writes_once(agent, wire):
    statuses = [agent.execute(**JOBS)["status"] for _ in range(6)]
    assert statuses == ["needs_dry_run", "ok", *["needs_dry_run"] * 4]
    assert wire.actions().count("CreateQueue") == 1
    repeat = agent.execute(**JOBS)
    assert "already been run" in repeat["warnings"][0]
    assert agent.execute(change=repeat["id"])["status"] == "ok"


@pytest.mark.parametrize(("resends", "status"), [(1, "needs_dry_run"), (2, "ok"), (3, "ok")])
def test_a_call_that_its_resends_overtake_answers_with_their_change(connect, store, wire, monkeypatch, resends, status):
    agent = connect(providers=[{"mode": "read-write"}], **store)
    others = overtake_next_preview(monkeypatch, lambda: [agent.execute(**JOBS) for _ in range(resends)])
    slow = agent.execute(**JOBS)
    assert (slow["id"], slow["status"]) == (others[0][0]["id"], status)
    assert wire.actions().count("CreateQueue") == (status == "ok")
    for again in (JOBS, JOBS, {"change": slow["id"]}):
        agent.execute(**again)
    assert wire.actions().count("CreateQueue") == 1


def test_calls_at_the_same_moment_leave_one_change_to_approve(connect, store, buckets):
    agent = connect(providers=[{"mode": "read-write"}], **store)
    with ThreadPoolExecutor(6) as threads:
        (change,) = {each["id"] for each in threads.map(lambda _: agent.execute(**delete_bucket("aaa")), range(6))}
    assert [(each["id"], each["state"]) for each in agent.status()["result"]["openWork"]] == [(change, "awaiting")]


@pytest.mark.parametrize("dry_runs", [1, 2])
def test_a_script_that_used_up_another_calls_dry_run_writes_once_however_often_it_is_sent(agent, wire, dry_runs):
    for _ in range(dry_runs):
        agent.execute(**JOBS, dryRun=True)
    done, *repeats = (agent.execute(**all_of(JOBS)) for _ in range(4))
    assert (done["status"], wire.actions().count("CreateQueue")) == ("ok", 1)
    assert all(f"already been run, as {done['id']}" in each["warnings"][0] for each in repeats)
    assert agent.execute(change=repeats[-1]["id"])["status"] == "ok"


def test_a_script_makes_a_write_as_often_as_it_was_previewed(agent, wire):
    for _ in range(2):
        agent.execute(**JOBS, dryRun=True)
    thrice = script('for (let i = 0; i < 3; i++) await call("sqs:CreateQueue", {QueueName: "jobs"});')
    assert (refused(agent.execute(**thrice)), wire.actions().count("CreateQueue")) == ("not_previewed", 2)


def delay_of(aws):
    sqs = aws("sqs")
    url = sqs.get_queue_url(QueueName="jobs")["QueueUrl"]
    return url, sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["DelaySeconds"]


def test_a_borrower_whose_write_depends_on_a_read_writes_once(agent, aws):
    aws("sqs").create_queue(QueueName="jobs")
    body = f"""const QueueUrl = "{delay_of(aws)[0]}";
        const now = (await call("sqs:GetQueueAttributes", {{QueueUrl, AttributeNames: ["All"]}})).Attributes;
        await call("sqs:SetQueueAttributes", {{QueueUrl, Attributes: {{DelaySeconds: `${{+now.DelaySeconds + 10}}`}}}});"""
    agent.execute(**script(body), dryRun=True)
    statuses = [agent.execute(**script(body + "return 1"))["status"] for _ in range(4)]
    assert (statuses, delay_of(aws)[1]) == (["ok", *["needs_dry_run"] * 3], "10")


@pytest.mark.parametrize("dry_runs", [1, 2])
@pytest.mark.parametrize("before", [(Offers, "put_in_front"), (Job, "claim")], ids=["choosing", "claiming"])
def test_a_borrower_that_its_resends_overtake_writes_once(connect, store, wire, monkeypatch, dry_runs, before):
    agent = connect(providers=[{"mode": "read-write"}], **store)
    for _ in range(dry_runs):
        agent.execute(**JOBS, dryRun=True)
    overtake_next(monkeypatch, *before, lambda: [agent.execute(**all_of(JOBS)) for _ in range(3)])
    slow, *later = (agent.execute(**all_of(JOBS))["status"] for _ in range(4))
    assert (slow, set(later), wire.actions().count("CreateQueue")) == ("ok", {"needs_dry_run"}, 1)


def test_a_write_that_was_previewed_with_another_and_not_made_is_no_repeat(agent):
    agent.execute(**all_of(JOBS, make_queue("mail")), dryRun=True)
    assert agent.execute(**JOBS)["status"] == "ok"
    preview, done = (agent.execute(**make_queue("mail")) for _ in range(2))
    assert ("warnings" in preview, done["status"]) == (False, "ok")


def test_a_change_that_sent_nothing_is_not_called_run(agent, aws):
    url = aws("sqs").create_queue(QueueName="jobs")["QueueUrl"]
    params = {"QueueUrl": url, "Attributes": {"DelaySeconds": "60"}}
    slower = {"service": "sqs", "action": "SetQueueAttributes", "params": params}
    agent.execute(**slower)
    aws("sqs").set_queue_attributes(QueueUrl=url, Attributes={"DelaySeconds": "30"})
    stale, preview, done = (agent.execute(**slower) for _ in range(3))
    assert (refused(stale), "warnings" in preview, done["status"], delay_of(aws)[1]) == ("stale", False, "ok", "60")


@pytest.mark.parametrize("how", [{}, {"dryRun": True}], ids=["resent", "previewed"])
def test_the_approver_of_a_repeat_is_told_and_so_is_each_resend(connect, cli, how):
    agent = connect(providers=[{"mode": "read-write", "approval": "all"}])
    first = agent.execute(**JOBS)["id"]
    approve(first)
    assert agent.status(id=first, wait=10)["status"] == "ok"
    told = [agent.execute(**JOBS, **how), agent.execute(**JOBS)]
    told.append(agent.status(id=told[0]["id"]))
    assert [len(each["warnings"]) for each in told] == [1, 1, 1]
    assert all(f"already been run, as {first}" in each["warnings"][0] for each in told)
    assert f"already been run, as {first}" in approve(told[0]["id"])[1]


def test_a_repeat_is_known_for_half_an_hour_however_short_previews_are(connect, wire, monkeypatch):
    agent = connect(providers=[{"mode": "read-write"}], changes={"previewSeconds": 30}, approvals={"expirySeconds": 1})
    assert [agent.execute(**JOBS)["status"] for _ in range(2)] == ["needs_dry_run", "ok"]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 1_800)
    assert [agent.execute(**JOBS)["status"] for _ in range(2)] == ["needs_dry_run"] * 2


def test_an_overtaken_copy_leaves_its_ticket_and_a_record_of_where_it_went(agent, buckets, audit, monkeypatch):
    others = overtake_next_preview(monkeypatch, lambda: agent.execute(**delete_bucket("aaa")))
    slow = agent.execute(**delete_bucket("aaa"), ticket="OPS-1")
    assert [(each["id"], each["ticket"]) for each in agent.status()["result"]["openWork"]] == [(slow["id"], "OPS-1")]
    assert [each["sameAs"] for each in audit(outcome="expired")] == [others[0]["id"]]


def test_a_copy_that_is_overtaken_as_it_asks_for_approval_gives_the_outcome(agent, buckets, monkeypatch):
    def run_it():
        approve(change := agent.execute(**delete_bucket("aaa"))["id"])
        return agent.status(id=change, wait=10)

    others = overtake_next(monkeypatch, Course, "request_approval", run_it)
    slow = agent.execute(**delete_bucket("aaa"))
    assert (slow["status"], slow["id"]) == ("ok", others[0]["id"])


@pytest.mark.parametrize("how", [{}, {"dryRun": True}], ids=["call", "dry run"])
def test_a_copy_that_a_dry_run_and_its_run_overtake_leaves_nothing_for_a_resend(agent, wire, monkeypatch, how):
    overtake_next_preview(monkeypatch, lambda: [agent.execute(**JOBS, dryRun=True), agent.execute(**JOBS)])
    agent.execute(**JOBS, **how)
    later = [agent.execute(**JOBS)["status"], agent.execute(**all_of(JOBS))["status"]]
    assert (later, wire.actions().count("CreateQueue")) == (["needs_dry_run"] * 2, 1)


def test_a_dry_run_of_what_awaits_approval_says_so_and_a_resend_asks_nobody_else(agent, buckets):
    first, beside, again = (agent.execute(**delete_bucket("aaa"), dryRun=how) for how in (False, True, False))
    assert (again["id"], f"already under way, as {first['id']}" in beside["warnings"][0]) == (first["id"], True)


def test_a_resend_is_told_of_the_copy_that_is_about_to_use_a_dry_run(agent, monkeypatch):
    lent = agent.execute(**JOBS, dryRun=True)["id"]
    others = overtake_next(monkeypatch, Job, "claim", lambda: agent.execute(**all_of(JOBS)))
    assert agent.execute(**all_of(JOBS))["id"] == lent
    assert f"already under way, as {lent}" in others[0]["warnings"][0]


def test_a_change_that_the_cloud_refused_is_called_tried(agent, wire):
    wire.intercept = lambda sent: json_error("AccessDenied") if sent.action == "CreateQueue" else None
    _, tried, again = (agent.execute(**JOBS) for _ in range(3))
    assert again["warnings"] == [f"The same change was tried as {tried['id']}, and failed."]


def test_a_dry_run_that_the_same_call_overtakes_answers_with_its_preview(agent, wire, monkeypatch):
    others = overtake_next_preview(monkeypatch, lambda: agent.execute(**JOBS))
    preview = agent.execute(**JOBS, dryRun=True)
    assert (preview["status"], preview["id"], wire.actions().count("CreateQueue")) == ("ok", others[0]["id"], 0)


def test_a_dry_run_during_which_the_change_is_run_leaves_nothing_for_a_resend(agent, wire, monkeypatch):
    agent.execute(**JOBS)
    overtake_next_preview(monkeypatch, lambda: agent.execute(**JOBS))
    agent.execute(**JOBS, dryRun=True)
    assert (agent.execute(**JOBS)["status"], wire.actions().count("CreateQueue")) == ("needs_dry_run", 1)


def test_a_call_that_keeps_coming_is_not_taken_for_one_under_way(agent, monkeypatch):
    assert [agent.execute(**JOBS)["status"] for _ in range(2)] == ["needs_dry_run", "ok"]
    now, answers = time.time, []
    for later in range(500, 6_000, 500):
        monkeypatch.setattr(time, "time", lambda later=later: now() + later)
        answers.append(agent.execute(**JOBS))
    assert ("under way" in str(answers), "ok" in [each["status"] for each in answers]) == (False, True)
