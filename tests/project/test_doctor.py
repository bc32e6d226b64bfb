import json
import os
import sys

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.hosts.inventory import GROUP, stored
from cloud_pilot.hosts.model import Host
from cloud_pilot.store.stores import open_stores


@pytest.fixture
def doctor(cli, folder):
    def run(*arguments, files=None, **variables):
        env = {**os.environ, "HOME": str(folder()), "GITHUB_TOKEN": "s3cret", **variables}
        done = cli("doctor", *arguments, cwd=folder(files), env=env)
        assert "s3cret" not in done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def checks(done):
    return {
        each["check"]: (each["outcome"], f"{each['detail']} {each['fix']}")
        for each in json.loads(done.stdout)["results"]
    }


def test_a_sound_machine_passes_although_a_server_lacks_credentials(doctor, configure, catalog):
    configure(config={"tofu": {"enabled": True, "binary": sys.executable}})
    files = {"infra/main.tf": 'provider "aws" {}', "k8s/": "", "a.bicep": "", "config.yaml": "not: ours"}
    done = doctor(
        "--json",
        "--agent",
        "coder",
        files=files,
        KUBECONFIG=os.devnull,
        TERRAFORM_ORGANIZATION="acme",
        TERRAFORM_API_TOKEN="s3cret",
    )
    servers = {each["id"]: each for each in json.loads(done.stdout)["servers"]}
    assert done.returncode == 0
    assert [name for name, each in servers.items() if each["enabled"]] == ["aws", "github"]
    assert (servers["aws"]["markers"], servers["github"]["readOnly"]) == (["infra/main.tf"], True)
    assert "Add `- type: azure` under providers" in servers["azure"]["fix"]
    assert {name: outcome for name, (outcome, _) in checks(done).items()} == dict.fromkeys(
        ("config", "catalog", "tofu", "confinement", "terraform"), "ok"
    )


def test_each_fault_is_a_finding_with_its_fix(doctor, configure, catalog):
    configure(
        blockedActions=["ec2:TerminateInstanses"],
        config={"tofu": {"enabled": True, "binary": "no-tofu", "confinement": "off"}, "hosts": {"enabled": True}},
    )
    open_stores(load()).records.put(GROUP, "web", stored(Host("web", "127.0.0.1", "ops")), ttl=None, replaces=None)
    done = doctor("--json", files={".cloud-pilot/.env": "?"}, TERRAFORM_ORGANIZATION="acme")
    assert done.returncode == 1
    for name, outcome, text in (
        ("policy", "failed", "TerminateInstances"),
        ("tofu", "failed", "Install OpenTofu"),
        ("confinement", "warning", "Remove `tofu.confinement: off`"),
        ("hosts", "warning", "cloud-pilot hosts credential web"),
        ("terraform", "failed", "Set TERRAFORM_API_TOKEN"),
        ("files", "failed", "line 1"),
    ):
        assert checks(done)[name][0] == outcome
        assert text in checks(done)[name][1]


def test_a_broken_config_leaves_the_rest_of_the_report_and_names_stay_text(doctor, home):
    (home / "config.yaml").write_text("provider: []")
    files = {"\x1b[2J\nok  forged.bicep": "", os.fsdecode(b"\xff.bicep"): ""}
    done = doctor(files=files)
    assert done.returncode == 1
    assert "on   github" in done.stdout
    assert "\\u001b[2J\\nok  forged.bicep" in done.stdout
    assert "Did you mean providers?" in done.stdout
    assert checks(doctor("--json", files=files))["config"][0] == "failed"


def test_a_first_run_builds_and_writes_nothing(doctor, home):
    done = doctor()
    assert (done.returncode, list(home.iterdir())) == (0, [])
    assert "cloud-pilot catalog refresh --provider aws" in done.stdout


def test_wrong_arguments_are_explained(doctor):
    for arguments, expected in (
        (("--agent", "codr"), "Did you mean coder?"),
        (("--project-dir", "nowhere"), "is not a folder"),
        (("--url", "http://127.0.0.1:1", "--agent", "coder"), "Leave out"),
    ):
        done = doctor(*arguments)
        assert (done.returncode, expected in done.stderr) == (1, True)
