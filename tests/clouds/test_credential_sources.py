"""Keys from a real Vault, and finding credentials without a config file."""

import json
import os
import socket
import time

import pytest

from cloud_pilot.config.load import load
from cloud_pilot.errors import ConfigError
from tests.harness.agent import ok, refused
from tests.harness.state_servers import vault_server
from tests.harness.wire import xml_error

KEYS = {"access_key_id": "AKIAFROMVAULT0000001", "secret_access_key": "kept-in-vault-0123456789"}
WHO = {"service": "sts", "action": "GetCallerIdentity"}


@pytest.fixture(scope="module")
def vault():
    with vault_server() as server:
        server.admin("POST", "sys/auth/approle", {"type": "approle"})
        policy = 'path "secret/data/cloud-pilot/*" { capabilities = ["read"] }'
        server.admin("PUT", "sys/policies/acl/pilot", {"policy": policy})
        yield server


@pytest.fixture
def from_vault(vault, serve, wire, cache_dir):
    def start(keys, login=None, **entry):
        vault.admin("POST", "secret/data/cloud-pilot/aws", {"data": keys})
        login = {"address": vault.config["address"], **(login or {"token": vault.config["token"]})}
        return serve({"type": "aws", "endpoint": wire.url, **entry}, auth={"type": "vault", "vault": login})

    return start


@pytest.mark.parametrize("path", ["secret/cloud-pilot", "secret/data/cloud-pilot", "/secret/cloud-pilot/"])
def test_keys_and_region_come_from_vault_with_or_without_data_in_the_path(from_vault, vault, wire, path):
    keys = {**KEYS, "access_key_id": KEYS["access_key_id"] + "\r\n", "region": "eu-central-1"}
    ok(from_vault(keys, {"token": vault.config["token"], "secretPath": path}).query(**WHO))
    assert (wire.sent[-1].key_id, wire.sent[-1].region) == (KEYS["access_key_id"], "eu-central-1")


def test_an_account_can_be_named_data(from_vault, vault, wire):
    vault.admin("POST", "secret/data/cloud-pilot/data", {"data": KEYS})
    ok(from_vault({}, name="data").query(**WHO))
    assert wire.sent[-1].key_id == KEYS["access_key_id"]


def test_a_fault_in_vault_is_named_and_no_other_credentials_stand_in(from_vault, wire):
    misnamed = {"access_key": KEYS["access_key_id"], "secret_access_key": KEYS["secret_access_key"]}
    for agent, cause in (
        (from_vault(KEYS, vaultPath="secret/nowhere"), "vault kv put secret/nowhere"),
        (from_vault(KEYS, {"token": "revoked"}), "answered 403"),
        (from_vault(misnamed), "lacks access_key_id. Its keys are: access_key, secret_access_key"),
    ):
        assert refused(result := agent.query(**WHO)) == "credentials"
        assert cause in result["error"]["message"]
        assert KEYS["secret_access_key"] not in json.dumps(result)
    assert not wire.sent


def test_an_entry_can_keep_the_clouds_own_chain(from_vault, wire):
    ok(from_vault(KEYS, auth="env").query(**WHO))
    assert wire.sent[-1].key_id == os.environ["AWS_ACCESS_KEY_ID"]


def test_keys_that_a_member_finds_rejected_are_read_from_vault_again(from_vault, vault, wire, aws):
    aws("organizations").create_organization(FeatureSet="All")
    aws("organizations").create_account(AccountName="shop", Email="shop@example.com")
    agent = from_vault(KEYS, organization={"role": "pilot", "direct": True})
    ok(agent.query(**WHO))
    vault.admin("POST", "secret/data/cloud-pilot/aws", {"data": {**KEYS, "access_key_id": "AKIAROTATED000000002"}})
    old, rejection = ("AssumeRole", KEYS["access_key_id"]), xml_error("InvalidClientTokenId", 403)
    wire.intercept = lambda sent: (sent.action, sent.key_id) == old and rejection
    assert refused(agent.query(**WHO, account="shop")) == "credentials"
    ok(agent.query(**WHO, account="shop"))


@pytest.mark.slow
def test_a_login_is_renewed_and_rotated_keys_are_picked_up(from_vault, vault, wire, monkeypatch):
    monkeypatch.setattr("cloud_pilot.providers.rest.keyring.RECHECK_SECONDS", 1)
    role = "auth/approle/role/once"
    vault.admin("POST", role, {"token_policies": ["pilot"], "token_ttl": "3s", "secret_id_num_uses": 1})
    login = {
        "roleId": vault.admin("GET", f"{role}/role-id").json()["data"]["role_id"],
        "secretId": vault.admin("POST", f"{role}/secret-id").json()["data"]["secret_id"],
    }
    agent = from_vault(KEYS, login)
    ok(agent.query(**WHO))
    vault.admin("POST", "secret/data/cloud-pilot/aws", {"data": {**KEYS, "access_key_id": "AKIAROTATED000000002"}})
    time.sleep(4.5)
    ok(agent.query(**WHO))
    assert wire.sent[-1].key_id == "AKIAROTATED000000002"


@pytest.mark.parametrize(
    ("variables", "files", "expected"),
    [
        ({}, {}, []),
        ({"AZURE_CLIENT_SECRET": "x", "HUAWEICLOUD_SDK_AK": "x"}, {}, ["azure", "huawei"]),
        ({}, {".azure/azureProfile.json": '\ufeff{"subscriptions": []}', ".aliyun/config.json": "{}"}, ["alibaba"]),
        ({}, {".azure/azureProfile.json": '\ufeff{"subscriptions": [{"tenantId": "t"}]}'}, ["azure"]),
        ({}, {".config/gcloud/application_default_credentials.json": "{}"}, ["gcp"]),
    ],
)
def test_with_no_file_each_cloud_with_credentials_is_read_only(home, monkeypatch, variables, files, expected):
    for name, value in {"HOME": str(home), "AZURE_CONFIG_DIR": "", "CLOUDSDK_CONFIG": "", **variables}.items():
        monkeypatch.setenv(name, value)
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, encoding="utf-8")
    monkeypatch.setattr(socket, "socket", None)
    found = [(each.type, each.mode) for each in load().config.providers]
    assert found == [(name, "read-only") for name in ("aws", *expected)]


def test_a_variable_that_cannot_be_a_subscription_is_named(home, monkeypatch):
    (home / "config.yaml").write_text("providers: [{type: azure}]")
    monkeypatch.setenv("AZURE_SUBSCRIPTION_ID", "Pay-As-You-Go")
    with pytest.raises(ConfigError, match=r"AZURE_SUBSCRIPTION_ID.*GUID"):
        load()
