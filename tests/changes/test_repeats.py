"""A client that sends a call again, also before its first answer has come, makes one change."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.agent import refused
from tests.harness.overtaking import overtake_next_preview
from tests.harness.scripts import all_of, delete_bucket, make_queue, script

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


def test_a_dry_run_that_was_asked_for_is_kept_though_it_was_overtaken(agent, monkeypatch):
    others = overtake_next_preview(monkeypatch, lambda: agent.execute(**JOBS, dryRun=True))
    slow = agent.execute(**JOBS, dryRun=True)
    assert slow["id"] != others[0]["id"]
    assert [agent.execute(change=each["id"])["status"] for each in (slow, *others)] == ["ok", "ok"]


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
