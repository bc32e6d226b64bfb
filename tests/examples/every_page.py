"""The other pages' commands and scripts, against the emulators. Too slow for `make test`: run `make examples`."""

import json
import shutil
from contextlib import closing
from importlib import import_module

import pytest

from tests.examples.shell import follow, runnable
from tests.harness.agent import ok
from tests.harness.hcp import FakeHcp
from tests.harness.hcp_spec import spec
from tests.harness.pages import TEXT, blocks
from tests.harness.processes import free_port
from tests.harness.scripts import delete_bucket, make_queue, through_the_gate
from tests.harness.specs import SNAPSHOTS, built_catalog
from tests.harness.sshd import sshd
from tests.harness.tofu import data, tofu_config
from tests.harness.wire import json_reply

CHANGE = "chg_0123456789abcdef"
PLAIN = ("audit.md", "persona.md", "project-setup.md", "console.md")
OTHERS = "README changes tools queue connecting operations tofu hcp-terraform host-setup hosts search catalog deploying"


@pytest.fixture
def emulated(stack, monkeypatch, tmp_path):
    def start(cloud):
        module = import_module(f"tests.harness.clouds.{cloud}")
        return module.account(stack, built_catalog(cloud), monkeypatch, tmp_path)

    return start


def test_no_page_with_commands_is_left_out():
    assert {page for page in TEXT if runnable(page)} == {*PLAIN, *(f"{name}.md" for name in OTHERS.split())}


@pytest.mark.parametrize("page", PLAIN)
def test_a_page_that_needs_only_an_account(page, reader):
    reader.query(service="sts", action="GetCallerIdentity")
    follow(page, using={"~/src/shop": "../shop"})


def test_connecting(configure, folder):
    configure()
    follow("connecting.md", using={"8400": free_port()})
    assert "https://pilot.example.com/mcp" in (folder / ".vscode/mcp.json").read_text()


def test_changes(connect, aws):
    agent = connect(mode="read-write")
    names = iter(("opened", "approved", "rejected"))

    def waiting():
        aws("s3").create_bucket(Bucket=(name := next(names)))
        return agent.execute(**delete_bucket(name))["id"]

    follow("changes.md", using={CHANGE: waiting})
    assert {each["Name"] for each in aws("s3").list_buckets()["Buckets"]} == {"opened", "rejected"}


def test_tools(configure, cli, aws, folder):
    configure(name="prod", mode="read-write")
    aws("s3").create_bucket(Bucket="assets")
    (folder / "inventory.js").write_text("return 1")
    (folder / "queue.json").write_text('{"QueueName": "orders"}')
    preview = json.loads(cli("execute", "sqs", "CreateQueue", "QueueName=first", "--json").stdout)
    follow("tools.md", using={CHANGE: preview["id"]}, exits={"CreateQueue": 3}, only="^(?!.*refresh)")
    assert len(aws("sqs").list_queues()["QueueUrls"]) == 1


def test_queue(configure, folder):
    configure(mode="read-write")
    (folder / "call.json").write_text(json.dumps(make_queue("orders")))
    follow("queue.md", only="--ticket")


def test_commands_on_a_deployment(stand_in, folder, monkeypatch):
    monkeypatch.delenv("CLOUD_PILOT_DEPLOYMENT")
    (folder / "call.json").write_text(json.dumps(make_queue("orders")))
    stages = {"deployment prod": "deployment test", "deployment dev": "deployment test"}
    follow("queue.md", using=stages, only="--deployment")
    follow("catalog.md", using=stages, only="--deployment")
    follow("deploying.md", using=stages, only="audit")
    assert "no change" in follow("deploying.md", using=stages | {" ID": f" {CHANGE}"}, only="approve", exits={"": 1})


def test_catalog(configure, cache_dir, tmp_path):
    if not SNAPSHOTS["azure"].exists():
        pytest.skip("../shared is absent")
    configure(config={"specs": {"cacheDir": str(shutil.copytree(cache_dir, tmp_path / "cache"))}})
    follow("catalog.md", using={"specs.tar.xz": SNAPSHOTS["azure"]}, only="^cloud-pilot catalog")


def test_tofu_and_operations(configure, cli, folder):
    configure(mode="read-write", config={"tofu": tofu_config(lingerSeconds=0)})
    (folder / "stack").mkdir()
    (folder / "stack/main.tf").write_text('variable "environment" {}\n' + data(name="${var.environment}"))

    def plan():
        return json.loads(cli("tofu", "plan", "shop", "--json").stdout)["id"]

    follow("tofu.md", using={"plan_0123456789abcdef": plan})
    preview = json.loads(cli("execute", "sqs", "CreateQueue", "QueueName=first", "--json").stdout)
    cli("execute", "--change", preview["id"])
    assert "CreateQueue" in follow("operations.md", using={CHANGE: preview["id"]})


def test_hcp_terraform(configure, stack, monkeypatch):
    configure()
    for name, value in stack.enter_context(closing(FakeHcp(spec()))).variables.items():
        monkeypatch.setenv(name, value)
    assert "network" in follow("hcp-terraform.md", using={"serve": "serve < /dev/null"})


def test_hosts(configure, cli, stack, folder, monkeypatch):
    configure()
    server = stack.enter_context(sshd())
    (folder / "key").write_text(server.private_key)
    (folder / "db-1.pub").write_text(server.host_key)
    (folder / "app.conf").write_text("workers = 2\n")
    place = f"pilot@127.0.0.1 --port {server.port}"
    using = {
        "pilot@10.0.3.17": place,
        "pilot@db-1.internal": place,
        "/var/log/nginx": server.logs,
        "/etc/nginx/conf.d": server.files,
        "/etc/app": server.files,
        "--key-file -": "--key-file - < key",
    }
    follow("host-setup.md", using=using)

    server.put(server.logs / "error.log", "no live upstream\n")
    monkeypatch.setenv("CLOUD_PILOT_UNATTENDED", "1")
    given = f"--host-key @db-1.pub --key-file key --log-root {server.logs} --allow-path {server.files}"
    assert cli(*f"hosts add web {place} {given} --service nginx --auto-approve-reads".split()).returncode == 0

    def waiting():
        return json.loads(cli("host", "restart-service", "web", "nginx", "--json").stdout)["id"]

    using |= {"chg_3f2a9c1d7b10e4a6": waiting, "--wait 20": "--wait 1"}
    assert "no live upstream" in follow("hosts.md", using=using, exits={"write-file": 3, "status": 3})


def test_search(configure, emulated):
    cloud = emulated("huawei")
    configure(providers=[cloud.entry])
    # The emulated account has no such server.
    follow("search.md", exits={"server_id=": 1})
    assert cloud.wire.sent[-1].path.endswith("/cloudservers/0a1b")


@pytest.mark.parametrize("name", ["azure", "gcp", "alibaba", "huawei"])
def test_a_clouds_script(name, emulated, connect):
    cloud = emulated(name)
    agent = connect(providers=[cloud.entry | {"mode": "full"}])
    if name == "gcp":
        cloud.api.store("run", f"projects/{cloud.account_id}/locations/europe-west1/services/web", {})
        # The emulator takes no uploads.
        cloud.wire.intercept = lambda sent: json_reply({"name": "a.csv"}) if sent.path.startswith("/upload/") else None
    code = blocks("js", f"{name}.md")[0].replace('"prod"', '"main"')
    result = through_the_gate(agent, code=code)
    ok(result)
    assert {each["outcome"] for each in result["changes"]} == {"ok"}
    assert not result.get("warnings")
