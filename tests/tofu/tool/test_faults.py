"""Jobs that are watched, cancelled, stopped and killed."""

import json
import os
import resource
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.run import Run
from cloud_pilot.pilot import Pilot
from cloud_pilot.tofu.runner.keeping import Keeper
from tests.harness.agent import ok, refused
from tests.harness.processes import eventually
from tests.harness.tofu import actions, addresses, applied, data
from tests.harness.wire import Wire

pytestmark = [pytest.mark.slow, pytest.mark.lengthy]

SLOW = """resource "random_uuid" "first" {}
resource "random_pet" "second" {}
resource "time_sleep" "slow" {
  create_duration = "120s"
  depends_on      = [random_uuid.first, random_pet.second]
}
resource "terraform_data" "last" { depends_on = [time_sleep.slow] }
"""


def under_way(agent):
    """An apply that has made two resources, and is at the third."""
    plan = agent.tofu("plan", "shop", hcl=SLOW)
    job = agent.call("tofu", subcommand="apply", plan=plan["id"], wait=0)
    return eventually(
        lambda: "time_sleep.slow" in (now := agent.status(id=job["id"]))["progress"].get("active", ()) and now
    )


def test_a_job_shows_its_progress_holds_its_workspace_and_saves_its_state_when_cancelled(start):
    agent, other = start(), start("other")
    job = under_way(agent)
    assert job["progress"] == {"phase": "applying", "done": 2, "total": 4, "active": ["time_sleep.slow"]}
    assert any("random_uuid.first: Creation complete" in line for line in job["logs"])
    busy = other.tofu("plan", "shop")["error"]
    assert (busy["code"], job["id"] in busy["message"], "tester" in busy["message"]) == ("workspace_busy", True, True)
    assert ok(other.tofu("read", "shop"))["revision"] == 1
    assert other.tofu("plan", "elsewhere", hcl=data(a=1))["status"] == "ok"
    assert "has stopped" in ok(other.tofu("cancel", "shop"))
    ended = agent.status(id=job["id"])
    assert (refused(ended), ended["plan"]["add"]) == ("cancelled", 2)
    assert {"random_uuid.first", "random_pet.second"} <= set(addresses(agent, "shop"))
    assert "terraform_data.last" in actions(agent.tofu("plan", "shop"))


def test_on_sigterm_the_state_is_saved_and_the_runner_ends(agent, runners):
    job = under_way(agent)
    os.kill(*runners(), signal.SIGTERM)
    assert refused(agent.status(id=job["id"], wait=20)) == "stopped"
    eventually(lambda: not runners())
    assert "random_uuid.first" in addresses(agent, "shop")
    assert "needsRecovery" not in ok(agent.tofu("workspaces"))[0]


def test_after_sigkill_nothing_reruns_and_recover_imports_what_was_made(agent, runners):
    job = under_way(agent)
    made = next(line for line in job["logs"] if "random_uuid.first: Creation complete" in line).split("id=")[1][:-1]
    os.kill(*runners(), signal.SIGKILL)
    assert refused(agent.status(id=job["id"], wait=20)) == "outcome_unknown"
    assert (ok(agent.tofu("workspaces"))[0]["needsRecovery"], addresses(agent, "shop")) == (True, [])
    assert {refused(agent.tofu(name, "shop")) for name in ("plan", "apply", "destroy", "drift")} == {"needs_recovery"}
    recovered = ok(agent.tofu("recover", "shop"))
    assert recovered["imported"] == [{"address": "random_uuid.first", "id": made}]
    assert sorted(each["address"] for each in recovered["uncertain"]) == ["random_pet.second", "time_sleep.slow"]
    assert sorted(actions(agent.tofu("plan", "shop"))) == [
        "random_pet.second",
        "terraform_data.last",
        "time_sleep.slow",
    ]


def test_a_job_stops_at_its_time_limit_and_a_missing_program_is_named(start):
    agent = start(tofu={"timeoutMs": 1})
    assert "tofu.timeoutMs" in agent.tofu("plan", "shop", hcl=data(a=1))["error"]["message"]
    assert refused(start(tofu={"binary": "no-such-tofu"}).tofu("plan", "shop")) == "tofu_missing"


def descendants(pid, named):
    children = [
        int(each) for task in Path(f"/proc/{pid}/task").iterdir() for each in (task / "children").read_text().split()
    ]
    found = [each for each in children if named in Path(f"/proc/{each}/cmdline").read_text()]
    return found + [each for child in children for each in descendants(child, named)]


def test_a_provider_that_dies_while_it_creates_leaves_the_workspace_to_be_recovered(agent, runners):
    applied(agent, "shop", hcl=data(a=1))
    job = under_way(agent)
    os.kill(*descendants(*runners(), "terraform-provider-time"), signal.SIGKILL)
    assert "subcommand recover" in agent.settled(job)["next"]
    assert [each["address"] for each in ok(agent.tofu("recover", "shop"))["uncertain"]] == ["time_sleep.slow"]
    assert agent.tofu("rollback", "shop")["revision"] == 1


def test_a_state_that_tofu_cannot_write_is_not_taken_for_saved(agent, runners):
    job = under_way(agent)
    resource.prlimit(*descendants(*runners(), "apply\0-json"), resource.RLIMIT_FSIZE, (200, 200))
    agent.tofu("cancel", "shop")
    assert (refused(agent.settled(job)), refused(agent.tofu("plan", "shop"))) == ("state_not_saved", "needs_recovery")


def test_a_state_that_was_already_saved_on_the_way_is_not_missed_at_the_end():
    final = json.dumps({"serial": 2}).encode()
    tofu, written = SimpleNamespace(read=lambda name: final * (name == "terraform.tfstate")), []
    keeper = Keeper(None, SimpleNamespace(write=written.append), (b"", {}))
    keeper.keep_up(tofu)
    keeper.save(tofu, has_news=True)
    assert written == [final]


def test_an_approved_plan_waits_for_a_busy_workspace(start):
    agent = start(approval="all", tofu={"lingerSeconds": 0})
    asked = agent.tofu("apply", "shop", hcl=data(a=1))
    parts = Pilot(load()).parts
    holder = parts.tofu.jobs.reserve("shop", {}, Run(Caller("schedule:drift"), None, Deadline(5)))
    parts.approval.approve(asked["id"], "local:ana")
    assert agent.status(id=asked["id"], wait=1.5)["status"] == "running"
    parts.tofu.jobs.end_unstarted(holder, PilotError("It has ended."))
    assert agent.status(id=asked["id"], wait=20)["plan"]["add"] == 1


class TestABackendThatRefusesTheState:
    @pytest.fixture
    def backend(self, start, stack):
        """A replacement that keeps its id has been applied, and its state refused."""
        server, backend = Wire(None), SimpleNamespace(state=b"", refusing=False)
        stack.callback(server.close)

        def answer(sent):
            if sent.method == "GET":
                return (200 if backend.state else 404), {}, backend.state
            backend.state = backend.state if backend.refusing else sent.body
            return (403 if backend.refusing else 200), {}, b""

        server.intercept = answer
        agent = backend.agent = start(
            tofu={"stateBackend": "http", "stateConfig": {"address": server.url, "lock": False}}
        )
        hcl = 'resource "random_integer" "n" {\n  min = 7\n  max = 7\n  keepers = { k = "%s" }\n}\n'
        applied(agent, "shop", hcl=hcl % 1)
        plan = agent.tofu("plan", "shop", hcl=hcl % 2 + data(b=2))
        backend.refusing = True
        assert refused(agent.tofu("apply", plan=plan["id"])) == "state_not_saved"
        return backend

    def test_it_is_kept_until_recover_saves_it(self, backend):
        agent = backend.agent
        assert refused(agent.tofu("plan", "shop")) == "needs_recovery"
        assert agent.tofu("recover", "shop")["status"] == "error"
        backend.refusing = False
        assert ok(agent.tofu("recover", "shop")).items() >= {"stateSaved": True, "removed": [], "uncertain": []}.items()
        assert (actions(agent.tofu("plan", "shop")), ok(agent.tofu("workspaces"))[0]["appliedRevision"]) == ({}, 2)

    def test_one_that_was_repaired_by_hand_stays_and_the_kept_one_is_not_lost(self, backend, home):
        backend.refusing, backend.state = False, json.dumps({**json.loads(backend.state), "serial": 9}).encode()
        recovered = backend.agent.tofu("recover", "shop")
        [kept] = home.rglob("kept/shop/*.tfstate")
        assert (ok(recovered)["stateSaved"], kept.name in recovered["warnings"][0]) == (False, True)
        assert (len(json.loads(kept.read_text())["resources"]), backend.agent.tofu("plan", "shop")["status"]) == (
            2,
            "ok",
        )


def test_a_resent_rollback_waits_for_the_first_and_says_if_that_did_not_succeed(agent):
    applied(agent, "shop", hcl='resource "time_sleep" "none" { create_duration = "0s" }\n')
    slowly = 'resource "time_sleep" "gone" { destroy_duration = "120s" }\n'
    applied(agent, "shop", hcl=slowly)
    job = agent.call("tofu", subcommand="apply", plan=agent.tofu("rollback", "shop")["id"], wait=0)
    eventually(lambda: "time_sleep.gone" in agent.status(id=job["id"])["progress"].get("active", ()))
    again = agent.call("tofu", subcommand="rollback", workspace="shop", wait=0)
    assert (again["status"], again["id"]) == ("running", job["id"])
    agent.tofu("cancel", "shop")
    assert "has not succeeded" in agent.tofu("rollback", "shop")["error"]["message"]
