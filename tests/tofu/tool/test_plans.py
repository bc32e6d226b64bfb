"""From plan to apply, with real OpenTofu and no cloud."""

import base64
import io
import json
import zipfile

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.pilot import Pilot
from cloud_pilot.tofu import adoption
from cloud_pilot.tofu.ordering import Ordering
from tests.harness.agent import ok, refused
from tests.harness.overtaking import overtake_next
from tests.harness.person import approve
from tests.harness.tofu import actions, addresses, applied, data

pytestmark = [pytest.mark.slow, pytest.mark.lengthy]


def test_apply_stops_at_its_plan_then_runs_that_once_in_the_runner_that_lingers(agent, runners, audit):
    first = agent.tofu(
        "apply", "shop", hcl=data(a=1, b=2) + 'output "a" { value = terraform_data.a.output }', ticket="CHG-1"
    )
    assert (first["status"], first["plan"]["add"], addresses(agent, "shop")) == ("needs_dry_run", 2, [])
    assert agent.tofu("show", plan=first["id"])["plan"] == first["plan"]
    [runner] = runners()
    done = agent.tofu("apply", "shop")
    assert (ok(done), done["plan"]["add"], runners()) == ({"outputs": {"a": "1"}}, 2, [runner])
    assert agent.tofu("apply", plan=first["id"]) == agent.status(id=first["id"]) == done
    assert (ok(agent.tofu("output", "shop")), addresses(agent, "shop")) == (
        {"a": "1"},
        ["terraform_data.a", "terraform_data.b"],
    )
    assert (
        ok(agent.tofu("history", "shop"))[0].items()
        >= {"event": "apply", "plan": first["id"], "ticket": "CHG-1"}.items()
    )
    again = agent.tofu("apply", "shop")
    assert (again["status"], again["plan"]["resources"]) == ("ok", [])
    assert refused(agent.execute(change=first["id"])) == refused(agent.execute(undo=done["id"])) == "invalid_input"


def test_a_plan_is_refused_once_it_is_stale_and_to_anyone_else(start, home):
    agent, other = start(), start("other")
    edited = agent.tofu("plan", "shop", hcl=data(a=1))
    overtaken = agent.tofu("plan", "shop", hcl=data(a=2))
    assert refused(other.tofu("apply", plan=overtaken["id"])) == "not_found"
    applied(other, "shop")
    assert {refused(agent.tofu("apply", plan=each["id"])) for each in (edited, overtaken)} == {"stale_plan"}
    current = agent.tofu("plan", "shop", hcl=data(a=3))
    [state] = home.rglob("terraform.tfstate")
    state.write_text(json.dumps({**json.loads(state.read_text()), "serial": 40}))
    assert refused(agent.tofu("apply", plan=current["id"])) == "stale_plan"
    state.unlink()
    assert refused(agent.tofu("plan", "shop")) == refused(agent.tofu("state", "shop")) == "state_missing"


def test_a_delete_waits_for_a_person_and_an_approval_covers_only_its_own_plan(start):
    agent = start(mode="read-write", dryRunPolicy="optional")
    assert agent.tofu("apply", "shop", hcl=data(a=1, b=2))["status"] == "ok"
    first = agent.tofu("apply", "shop", hcl=data(a=1))
    assert (first["status"], actions(first)) == ("needs_approval", {"terraform_data.b": "delete"})
    assert agent.tofu("apply", "shop")["id"] == first["id"]
    second = agent.tofu("destroy", "shop", ticket="CHG-2")
    code, screen = approve(first["id"])
    assert (code, "terraform_data.b" in screen, addresses(agent, "shop")) == (0, True, ["terraform_data.a"]), screen
    assert refused(agent.tofu("apply", plan=second["id"])) == "stale_plan"
    third = agent.tofu("destroy", "shop")
    assert agent.tofu("apply", "shop")["plan"]["destroy"] == 0
    assert refused(agent.tofu("rollback", plan=agent.tofu("plan", "shop")["id"])) == "invalid_input"
    assert (third["status"], addresses(agent, "shop")) == ("needs_approval", ["terraform_data.a"])
    assert [each.get("approver", "")[:6] for each in ok(agent.tofu("history", "shop")) if "status" in each] == [
        "",
        "local:",
        "",
    ]


def test_the_policy_of_the_day_holds_when_a_plan_is_applied(start):
    applied(start(), "shop", hcl=data(a=1))
    plan = start().tofu("destroy", "shop")
    assert refused(start(mode="read-only").tofu("apply", plan=plan["id"])) == "read_only"
    strict = start(mode="read-write")
    assert strict.tofu("apply", plan=plan["id"])["status"] == "needs_approval"
    Pilot(load()).parts.approval.approve(plan["id"], "local:ana")
    assert strict.settled(strict.status(id=plan["id"], wait=20))["plan"]["destroy"] == 1


def test_rollback_plans_an_applied_revision_and_makes_it_the_latest_only_when_it_runs(start):
    agent = start(dryRunPolicy="optional")
    hcl = 'variable "size" {}\nresource "terraform_data" "a" { input = var.size }\n'
    agent.tofu("apply", "shop", hcl=hcl, variables={"size": "small"})
    assert refused(agent.tofu("rollback", "shop")) == "not_applied"
    agent.tofu("write", "shop", hcl=hcl + data(never=0))
    agent.tofu("apply", "shop", hcl=hcl + data(b=1), variables={"size": "large"})
    assert "Applied so far: 1, 3" in agent.tofu("rollback", "shop", revision=2)["error"]["message"]
    careful = start()
    plan = careful.tofu("rollback", "shop")
    assert actions(plan) == {"terraform_data.a": "update", "terraform_data.b": "delete"}
    assert ok(careful.tofu("read", "shop"))["revision"] == 3
    assert careful.tofu("rollback", "shop", revision=1)["revision"] == 4
    assert ok(careful.tofu("read", "shop"))["variables"] == {"size": "small"}
    assert careful.tofu("plan", "shop")["plan"]["resources"] == []
    assert refused(careful.tofu("rollback", "shop")) == "already_rolled_back"
    applied(careful, "shop", variables={"size": "medium"})
    assert [careful.tofu("rollback", "shop")["status"] for _ in range(2)] == ["needs_dry_run", "ok"]
    assert ok(agent.tofu("read", "shop"))["variables"] == {"size": "small"}


@pytest.mark.parametrize(
    ("subcommand", "arguments", "before"),
    [("destroy", {}, (Ordering, "start")), ("import", {"resource": "terraform_data.b", "id": "b"}, (adoption, "plan"))],
    ids=["destroy", "import"],
)
def test_a_call_that_its_resend_overtakes_asks_a_person_once(start, monkeypatch, subcommand, arguments, before):
    applied(start(), "shop", hcl=data(a=1))
    agent = start(approval="all")
    others = overtake_next(monkeypatch, *before, lambda: agent.tofu(subcommand, "shop", **arguments))
    slow = agent.tofu(subcommand, "shop", **arguments)
    assert (slow["status"], slow["id"]) == ("needs_approval", others[0]["id"])
    assert [each["id"] for each in agent.status()["result"]["openWork"]] == [slow["id"]]


def test_a_resent_apply_of_what_never_settles_runs_once_and_again_only_on_purpose(agent):
    hcl = 'resource "terraform_data" "a" { triggers_replace = timestamp() }\n'
    first, done, *later = (agent.tofu("apply", "shop", hcl=hcl) for _ in range(4))
    assert [each["status"] for each in (done, *later)] == ["ok", "needs_dry_run", "needs_dry_run"]
    assert all(f"already been run, as {first['id']}" in each["warnings"][0] for each in later)
    assert agent.tofu("apply", plan=later[-1]["id"])["status"] == "ok"
    assert "warnings" not in agent.tofu("plan", "shop")
    assert agent.tofu("apply", "shop")["status"] == "ok"


def test_an_apply_after_a_destroy_is_no_repeat(agent):
    answers = [agent.tofu("apply", "shop", hcl=data(a=1)) for _ in range(2)]
    answers += [agent.tofu(each, "shop") for each in ("destroy", "destroy", "apply", "apply")]
    assert [(each["status"], "warnings" in each) for each in answers] == [("needs_dry_run", False), ("ok", False)] * 3


def test_the_approver_of_an_import_that_has_been_made_is_told(start):
    applied(start(), "shop", hcl=data(a=1))
    agent, arguments = start(approval="all"), {"resource": "terraform_data.b", "id": "b"}
    approve(first := agent.tofu("import", "shop", **arguments)["id"])
    assert agent.settled(agent.status(id=first, wait=20))["status"] == "ok"
    assert f"already been run, as {first}" in approve(agent.tofu("import", "shop", **arguments)["id"])[1]


def test_errors_give_file_and_line_and_a_failed_apply_keeps_what_it_made(agent):
    files = {"modules/net/main.tf": "\n\nlocals {\n  a = var.nothing\n}\n"}
    wrong = agent.tofu("validate", "shop", hcl='module "net" {\n  source = "./modules/net"\n}\n', files=files)
    assert "modules/net/main.tf:4" in wrong["error"]["message"]
    late = 'resource "terraform_data" "b" {\n  input = terraform_data.a.id\n  lifecycle {\n    precondition {\n'
    late += '      condition = terraform_data.a.id == ""\n      error_message = "Not today."\n    }\n  }\n}\n'
    plan = agent.tofu("plan", "shop", hcl=data(a=1) + late, files={"modules/net/main.tf": None})
    failed = agent.tofu("apply", plan=plan["id"])
    assert ("main.tf:8" in failed["error"]["message"], "Not today." in failed["error"]["message"]) == (True, True)
    assert (actions(failed), addresses(agent, "shop")) == ({"terraform_data.a": "create"}, ["terraform_data.a"])
    assert agent.status(id=failed["id"]) == failed
    assert "appliedRevision" not in ok(agent.tofu("workspaces"))[0]


def test_no_result_log_or_record_holds_a_secret(agent, home):
    hcl = """variable "token" { sensitive = true }
resource "random_password" "db" { length = 24 }
resource "terraform_data" "a" { input = "token=${nonsensitive(var.token)}" }
output "plain" { value = "${nonsensitive(random_password.db.result)} ${base64encode(nonsensitive(var.token))}" }
"""
    seen = [plan := agent.tofu("plan", "shop", hcl=hcl, variables={"token": "canary-0123456789"})]
    seen += [agent.tofu("apply", plan=plan["id"]), agent.tofu("show", "shop", resource="random_password.db")]
    seen += [agent.tofu(name, "shop") for name in ("output", "state", "show", "read", "history", "plan")]
    seen.append(
        agent.tofu(
            "plan", "shop", hcl=hcl + 'output "fails" { value = tonumber(nonsensitive(random_password.db.result)) }'
        )
    )
    assert [each["status"] for each in seen] == ["ok"] * 9 + ["error"]
    [state] = home.rglob("terraform.tfstate")
    password = json.loads(state.read_text())["outputs"]["plain"]["value"].split()[0]
    others = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file() and "tfstate" not in path.name)
    for secret in (password, "canary-0123456789", "Y2FuYXJ5LTAxMjM0NTY3OD"):
        assert json.dumps(secret)[1:-1] not in json.dumps(seen)
        assert secret.encode() not in others


def test_an_archive_made_while_planning_is_there_for_the_apply_and_versions_stay_pinned(agent):
    hcl = """data "archive_file" "code" {
  type        = "zip"
  source_file = "src/app.py"
  output_path = "build/app.zip"
}
resource "terraform_data" "first" {}
output "zip" { value = filebase64(terraform_data.first.id == "" ? "" : data.archive_file.code.output_path) }
output "motd" { value = templatefile("motd.tftpl", { name = "ana" }) }
"""
    done = applied(agent, "shop", hcl=hcl, files={"src/app.py": "print(1)\n", "motd.tftpl": "Hello, ${name}"})
    assert zipfile.ZipFile(io.BytesIO(base64.b64decode(ok(done)["outputs"]["zip"]))).read("app.py") == b"print(1)\n"
    assert ok(done)["outputs"]["motd"] == "Hello, ana"
    assert (
        ok(agent.tofu("init", "shop"))["providers"]
        == ok(agent.tofu("read", "shop"))["pinned"]
        == {"hashicorp/archive": "2.8.0"}
    )
    assert "archive" in agent.tofu("init", "shop", providers=["archive >= 99"])["error"]["message"]


def test_import_writes_the_hcl_that_is_missing_and_waits_if_every_write_needs_approval(start):
    agent, name = start(), "aabbccdd-eeff-0011-2233-445566778899"
    done = agent.tofu("import", "adopted", resource="random_uuid.ours", id=name)
    assert 'resource "random_uuid" "ours"' in ok(done)["hcl"]
    assert (agent.tofu("plan", "adopted")["plan"]["resources"], ok(agent.tofu("workspaces"))[0]["appliedRevision"]) == (
        [],
        2,
    )
    assert agent.tofu("import", "adopted", resource="random_uuid.wrong", id="nonsense")["status"] == "error"
    assert refused(agent.tofu("import", "adopted", resource="-state=x", id=name)) == "invalid_input"
    assert list(ok(agent.tofu("read", "adopted"))["files"]) == [ok(done)["filename"]]
    strict = start(approval="all")
    asked = strict.tofu(
        "import",
        "adopted",
        hcl='resource "random_uuid" "next" {}',
        resource="random_uuid.next",
        id=name,
        ticket="CHG-3",
    )
    assert (asked["status"], approve(asked["id"])[0]) == ("needs_approval", 0)
    assert addresses(strict, "adopted") == ["random_uuid.next", "random_uuid.ours"]
    latest = ok(strict.tofu("history", "adopted"))[0]
    assert (latest["event"], latest["ticket"], latest["approver"][:6]) == ("import", "CHG-3", "local:")


def test_the_command_line_follows_a_job_and_a_submitted_apply_needs_no_second_message(start, cli, tmp_path):
    agent = start()
    (tmp_path / "stack/.terraform").mkdir(parents=True)
    for name, text in {
        "main.tf": 'variable "v" {}\n' + data(a="${var.v}"),
        "terraform.tfstate": "{}",
        ".terraform/x": "",
    }.items():
        (tmp_path / "stack" / name).write_text(text)
    unset = cli("tofu", "plan", "unset", "--dir", str(tmp_path / "stack")).stderr
    assert ("Give its value in variables" in unset, "-var-file" in unset) == (True, False), unset
    assert "APPLIED REVISION" in cli("tofu", "workspaces").stdout
    planned = cli("tofu", "apply", "shop", "--dir", str(tmp_path / "stack"), "--var", "v=one")
    assert (planned.returncode, "+ terraform_data.a" in planned.stdout) == (3, True), planned.stderr
    done = cli(*planned.stderr.split("`cloud-pilot ")[1].split("`")[0].split())
    assert (done.returncode, "1 added" in done.stdout) == (0, True), done.stderr
    assert "terraform_data.a" in cli("tofu", "state", "shop").stdout
    arguments = json.dumps({"subcommand": "apply", "workspace": "shop", "variables": {"v": "two"}})
    job = json.loads(cli("submit", "tofu", "--arguments", arguments, "--json").stdout)["id"]
    assert json.loads(cli("status", job, "--wait", "20", "--json").stdout)["plan"]["change"] == 1
    assert ok(agent.tofu("workspaces"))[0]["appliedRevision"] == 2
