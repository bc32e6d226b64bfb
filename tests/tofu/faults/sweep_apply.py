"""One fault at each step of a real apply, judged from the cloud's side. `make faults` runs it.

An internet gateway has no name and no idempotency token, so a create that is sent twice makes two.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.jobs.queues import ChildProcesses
from cloud_pilot.pilot import Pilot
from tests.harness.agent import ok
from tests.harness.tofu import actions, tofu_config
from tests.harness.wire import DROP

pytestmark = pytest.mark.timeout(900)

CREATE = "CreateInternetGateway"
STACK = """resource "aws_internet_gateway" "a" {
  tags = { Name = "a" }
}
resource "aws_internet_gateway" "b" {
  tags       = { Name = "b" }
  depends_on = [aws_internet_gateway.a]
}
"""
ADDRESSES = {"aws_internet_gateway.a", "aws_internet_gateway.b"}
RUNNER = [
    *(f"kill-{when}_{step}" for step in ("claim", "mark", "create", "save", "unmark") for when in ("before", "after")),
    "kill-after_report",
    "kill_tofu-before_create",
    "kill_tofu-after_create",
    "lag_journal-before_tofu kill-after_create",
    "fail_backend-after_create",
    "fail_backend-after_create kill-before_report",
    "fail_store-before_tofu",
    "fail_store-after_create",
    "fail_store-before_save",
    "fail_store+fail_backend-after_create",
    *(f"fill_disk-{point}" for point in ("after_claim", "before_tofu", "after_create", "before_save", "before_unmark")),
]
_PLANNED = {}


@pytest.fixture
def shop(connect, home, aws, wire, audit, monkeypatch, stack, tmp_path_factory):
    """A workspace with a saved plan. That is made once and copied, as each start of the provider takes seconds."""
    if _PLANNED:
        shutil.copytree(_PLANNED["home"], home, dirs_exist_ok=True)
    config = {"tofu": tofu_config(lingerSeconds=0), "changes": {"previewSeconds": 3600}}
    agent, started = connect(mode="full", config=config), []
    shop = SimpleNamespace(agent=agent, faults=[], started=started, home=home, ec2=aws("ec2"), wire=wire, audit=audit)

    def start(role, given_id, *faults):
        command = [sys.executable, "-P", Path(__file__).with_name("faulty.py"), role, given_id, *faults]
        started.append(stack.enter_context(subprocess.Popen(command)))
        stack.callback(started[-1].kill)
        return started[-1]

    def send(_, work):
        """Only the next runner has the faults."""
        faults, shop.faults = shop.faults, []
        start("runner", work.id, *faults)

    monkeypatch.setattr(ChildProcesses, "send", send)
    if not _PLANNED:
        plan = agent.tofu("plan", "shop", hcl=STACK)
        assert set(actions(plan)) == ADDRESSES
        started[0].wait()
        _PLANNED.update(id=plan["id"], home=tmp_path_factory.mktemp("planned") / "home")
        # By another process: closing SQLite's files here would drop the server's locks on them.
        subprocess.run(["cp", "-R", home, _PLANNED["home"]], check=True)
    shop.start, shop.plan = start, _PLANNED["id"]
    return shop


def in_cloud(shop):
    found = shop.ec2.describe_internet_gateways()["InternetGateways"]
    return [(f"aws_internet_gateway.{each['Tags'][0]['Value']}", each["InternetGatewayId"]) for each in found]


def in_state(parts):
    state = json.loads(parts.tofu.backend.read("shop") or "{}")
    return [
        (f"{each['type']}.{each['name']}", instance["attributes"]["id"])
        for each in state.get("resources", ())
        for instance in each["instances"]
    ]


def mend_and_judge(shop, result):
    """Does only what the product says to do, and then looks at the cloud."""
    agent, parts = shop.agent, Pilot(load()).parts
    for process in shop.started:
        process.wait()
    told = result.get("error", {}).get("code", result["status"])
    if needs_recovery := ok(agent.tofu("workspaces"))[0].get("needsRecovery", False):
        uncertain = {each["address"] for each in ok(agent.tofu("recover", "shop"))["uncertain"]}
        for address, found_id in in_cloud(shop):
            if address in uncertain:
                # Whoever missed the answer of recover is told too.
                assert address in {each["address"] for each in ok(agent.tofu("recover", "shop"))["uncertain"]}
                ok(agent.tofu("import", "shop", resource=address, id=found_id))
    assert sorted(in_state(parts)) == sorted(in_cloud(shop)), "the state lacks something, and nobody was told"
    made = [address for address, _ in in_cloud(shop)]
    assert len(made) == len(set(made))
    assert len(shop.audit(operation=CREATE, outcome="intent")) >= shop.wire.actions().count(CREATE) == len(made)
    assert (parts.tofu.jobs.holder("shop"), parts.tofu.workspaces.find("shop").applying) == (None, "")
    with parts.tofu.backend.lock("shop", "job_0"):
        print(f"told {told}, needed recovery: {needs_recovery}, made: {len(made)}")


@pytest.mark.parametrize("faults", RUNNER)
def test_a_runner_meets_a_fault(shop, faults):
    shop.faults = faults.split()
    shop.agent.call("tofu", subcommand="apply", plan=shop.plan, wait=0)
    shop.started[-1].wait()
    assert (shop.home / "struck").exists()
    # As a client does that has lost its answer.
    mend_and_judge(shop, shop.agent.tofu("apply", plan=shop.plan))


@pytest.mark.parametrize("point", ["after_reserve", "before_launch", "after_launch"])
def test_the_process_that_asked_is_killed_and_asking_again_applies_the_plan_once(shop, point):
    assert shop.start("asker", shop.plan, f"kill-{point}").wait() == -9
    result = shop.agent.tofu("apply", plan=shop.plan)
    assert result["status"] == "ok", result
    mend_and_judge(shop, result)


def test_the_answer_to_a_create_is_dropped_and_the_next_apply_makes_only_the_rest(shop):
    def drop(sent):
        return sent.action == CREATE and shop.wire.actions().count(CREATE) == 1 and sent.forward() and DROP

    shop.wire.intercept = drop
    mend_and_judge(shop, shop.agent.tofu("apply", plan=shop.plan))
    ok(shop.agent.tofu("apply", plan=shop.agent.tofu("plan", "shop")["id"]))
    assert sorted(address for address, _ in in_cloud(shop)) == sorted(ADDRESSES)


def test_a_job_is_delivered_twice_and_again_after_its_end(shop):
    job = shop.agent.call("tofu", subcommand="apply", plan=shop.plan, wait=0)
    shop.start("runner", job["id"])
    result = shop.agent.settled(job)
    assert (result["status"], shop.start("runner", job["id"]).wait()) == ("ok", 0)
    mend_and_judge(shop, result)
