"""The life cycle of changes, approvals and leases against its model: at random, and in the orders that are hardest to hit."""

import errno
from unittest.mock import Mock

import pytest

from cloud_pilot.changes import open_previews
from cloud_pilot.errors import UnavailableError
from cloud_pilot.tofu.runner import planning, unsaved
from cloud_pilot.tofu.runner.keeping import Keeper
from tests.changes.life_cycle.machine import LifeCycle, explore
from tests.changes.life_cycle.rules import GUARDED

pytestmark = pytest.mark.slow
ANA = "local:ana"


@pytest.fixture
def life(world):
    life = LifeCycle(world)
    yield life
    life.no_promise_is_broken()
    life.teardown()


def planned(life, workspace="free"):
    life.order(ANA, workspace, "plan", None)
    life.deliver(0, 0, None)
    return list(life.model.known)[-1]


def apply(life, plan):
    return life.world.call(0, ANA, "tofu", subcommand="apply", plan=plan)


def test_no_order_of_events_breaks_a_promise(world):
    seen = explore(world, 20, 1)
    assert all(seen[each] for each in ("writes", "running to lost", "awaiting to approved", "previewed to expired"))


@pytest.mark.parametrize("account", ["free", GUARDED])
def test_a_preview_that_expires_while_it_is_being_checked_goes_no_further(life, account):
    life.preview(ANA, account, True, None)
    life.ask_to_run(0, 0, True, "get plan")
    life.time_passes(601, False)
    life.come_back(0, None, None)
    assert [change.state for change in life.model.known.values()] == ["expired"]


def test_a_plan_whose_job_never_started_can_be_applied_again_unless_that_was_cancelled(life):
    plan = planned(life)
    first = apply(life, plan)["id"]
    life.time_passes(121, False)
    second = apply(life, plan)["id"]
    life.order(ANA, "free", "cancel", None)
    assert (first != second, apply(life, plan)["error"]["code"]) == (True, "cancelled")


def test_an_approval_outlasts_a_job_that_never_started_and_nothing_reruns_unasked(life):
    plan = planned(life, GUARDED)
    apply(life, plan)
    life.decide(0, "local:cy", True, None)
    life.deliver(0, 0, None)
    life.time_passes(121, False)
    life.sweep(None)
    for pick in range(3):
        life.deliver(pick, 0, None)
    assert not life.world.cloud.writes
    apply(life, plan)
    life.deliver(0, 0, None)
    assert (apply(life, plan)["status"], life.world.cloud.writes) == ("ok", 3)


@pytest.mark.parametrize("stop", ["finished", "send"])
@pytest.mark.parametrize("is_asked_again", [False, True])
def test_a_job_whose_asker_died_runs_once_and_uses_its_plan_up(life, stop, is_asked_again):
    plan = planned(life)
    life.ask_to_run(0, 0, True, stop)
    life.die(0)
    apply(life, plan) if is_asked_again else life.sweep(None)
    life.deliver(0, 0, None)
    assert (apply(life, plan)["status"], life.world.cloud.writes) == ("ok", 3)


@pytest.mark.parametrize("first", ["lock", "workspaces", "cloud", "save"])
@pytest.mark.parametrize("second", [None, "cloud"])
def test_a_runner_that_comes_back_late_overwrites_nothing(life, first, second):
    life.go_all_the_way(ANA, "free", first, True)
    late = life.held[-1]
    life.go_all_the_way(ANA, "free", second, False)
    assert late.go().result["status"] == "error"


def test_a_write_waits_until_recover_would_hear_of_it(life):
    life.go_all_the_way(ANA, "free", "journal", False)
    runner = life.held[-1]
    runner.fault = "refused"
    runner.go("cloud").go(1).kill()
    assert life.model.made["free"] == {"thing.a"}


def test_recover_is_not_unsure_of_what_the_state_has(life):
    life.go_all_the_way(ANA, "free", "cloud", False)
    runner = life.held[-1]
    runner.fault = "refused"
    runner.go("workspace").kill()
    life.time_passes(11, False)
    life.order(ANA, "free", "recover", None)
    life.deliver(0, 0, None)
    assert life.held[-1].result["result"].items() >= {"uncertain": [], "imported": []}.items()


def test_a_plan_warns_of_what_recover_was_unsure_of_even_if_its_answer_was_lost(life):
    life.go_all_the_way(ANA, "free", "cloud", True)
    life.held[-1].go(1).kill()
    life.order(ANA, "free", "recover", None)
    life.deliver(0, 0, "result")
    life.held[-1].kill()
    life.time_passes(11, False)
    assert "may have made thing.a" in life.world.call(0, ANA, "status", id=planned(life))["warnings"][0]


def test_a_caller_has_only_so_many_previews_open(life, monkeypatch):
    monkeypatch.setattr(open_previews, "MOST", 2)

    def preview(caller=ANA):
        life.preview(caller, "free", True, None)
        return life.held[-1].result.get("error", {}).get("code")

    assert [preview(), preview(), preview(), preview("local:bob")] == [None, None, "too_many_previews", None]
    life.ask_to_run(1, 0, True, None)
    assert [preview(), preview()] == [None, "too_many_previews"]
    life.time_passes(601, False)
    assert preview() is None


@pytest.mark.parametrize("place", ["disk", "the key of earlier versions"])
def test_recover_saves_a_state_that_the_backend_refused(life, monkeypatch, place):
    def down(*_):
        raise UnavailableError("It is down.")

    def keep_as_before(work, data, applied):
        kept = {"job": work.job_id, "state": data.decode(), "applied": applied}
        work.context.workspaces.note(work.workspace.name, "unsaved state", kept)
        return ""

    plan = planned(life)
    with monkeypatch.context() as patch:
        patch.setattr(Keeper, "write", down)
        patch.setattr(unsaved, "keep", down if place == "disk" else keep_as_before)
        apply(life, plan)
        life.deliver(0, 0, None)
    assert life.held[-1].result["error"]["code"] == "state_not_saved"
    life.order(ANA, "free", "recover", None)
    life.deliver(0, 0, None)
    assert life.held[-1].result["result"].items() >= {"stateSaved": True, "uncertain": [], "imported": []}.items()


def test_a_runner_whose_disk_is_full_says_so(life, monkeypatch):
    monkeypatch.setattr(planning, "make_plan", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    life.order(ANA, "free", "plan", None)
    life.deliver(0, 0, None)
    assert life.held[-1].result["error"]["code"] == "runner_disk"
