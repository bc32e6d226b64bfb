import os

import pytest

from cloud_pilot.config.load import OVERRIDES, load, load_env_file
from cloud_pilot.errors import ConfigError

CLEAN = "providers:\n  - type: aws\n    mode: read-write\n    blockedActions: [s3:DeleteBucket]\nhttp:\n  port: 9000\n"


@pytest.fixture
def loaded(home):
    def read(content):
        (home / "config.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load()

    return read


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))


def test_with_no_file_there_is_one_read_only_account_and_the_working_directory_is_ignored(home, tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text(CLEAN)
    (tmp_path / ".env").write_text("HTTP_PORT=1")
    monkeypatch.chdir(tmp_path)
    settings = load()
    (account,) = settings.config.providers
    assert (account.mode, account.dry_run_policy, account.allow_secrets) == ("read-only", "enforced", False)
    assert (settings.config.http.port, settings.cache_dir) == (8400, home / "cache")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("aws", "AWS").replace("read-write", "Read-Write").replace("blockedActions", "blocked_actions"),
        CLEAN.replace("[s3:DeleteBucket]", "s3:DeleteBucket").replace("9000", '"9000"') + "audit:\n  # type: console\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(loaded, saved):
    assert loaded(saved) == loaded(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("blockedActions", "blockActions"), "'providers[0].blockActions'. Did you mean blockedActions?"),
        (
            CLEAN.replace("read-write", "write"),
            "providers[0].mode: Input should be 'read-only', 'read-write' or 'full'",
        ),
        (CLEAN.replace("http:", "    blockedActions: []\nhttp:"), 'line 5: found duplicate key "blockedActions"'),
        (CLEAN.replace("http:", "    blocked_actions: []\nhttp:"), "blockedActions is given twice"),
        ("providers: [{type: aws}, {type: aws}]", "Give each its own name"),
        ("providers: [{type: aws, roleArn: pilot}]", "roleArn must be like"),
        ("providers: []", "providers is empty"),
        ("providers: [{type: gcp, subscriptionId: x}]", "is for the type azure"),
        ("- a list", "must be an object"),
        ("[]", "must be an object"),
        ("http:\n\tport: 1", "line 2"),
        ("a: " + "[" * 3000, "config.yaml"),
        (b"name: \xff\xfe\xfd", "UTF-8"),
        ("#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_mistake_is_named(loaded, content, message):
    with pytest.raises(ConfigError) as error:
        loaded(content)
    assert message in error.value.message


@pytest.mark.parametrize(
    "content", ["http: {apiKey: hunter2, apiKey: hunter2}", 'http:\n  apiKey: "hunter2', "http: {apiKey: [hunter2]}"]
)
def test_an_error_never_quotes_a_key(loaded, content):
    with pytest.raises(ConfigError) as error:
        loaded(content)
    assert "hunter2" not in error.value.message


def test_a_named_file_must_exist(home):
    with pytest.raises(ConfigError, match="Cannot read"):
        load(str(home / "absent.yaml"))


def test_relative_paths_start_at_the_config_file(home, tmp_path):
    (tmp_path / "other.yaml").write_text("audit: {path: ./audit.json}")
    os.environ["CLOUD_PILOT_CONFIG"] = str(tmp_path / "other.yaml")
    assert load().audit_path == tmp_path / "audit.json"


def test_variables_win_over_the_env_file_which_wins_over_the_config(loaded, home):
    loaded(CLEAN + "  host: localhost\n")
    lines = "\ufeffexport HTTP_PORT=9100\r\nHTTP_HOST=::1\r\n# note\r\nHTTP_API_KEY='a$b'\r\nAWS_REGION=eu-north-1\r\n"
    (home / "env").write_bytes(lines.encode())
    os.environ["HTTP_HOST"] = "127.0.0.2"
    load_env_file(str(home / "env"))
    config = load().config
    assert (config.http.port, config.http.host, config.http.api_key) == (9100, "127.0.0.2", "a$b")
    assert config.providers[0].region == "eu-north-1"
    assert loaded("providers: [{type: aws, region: eu-central-1}]").config.providers[0].region == "eu-central-1"


def test_a_malformed_env_file_names_its_line(home):
    (home / "env").write_text("A=1\nHTTP_API_KEY hunter2\n")
    with pytest.raises(ConfigError, match="line 2"):
        load_env_file(str(home / "env"))


@pytest.mark.parametrize("variable", OVERRIDES)
def test_each_variable_sets_a_real_key(home, variable):
    (home / "config.yaml").write_text(
        "http: {publicUrl: 'https://a.example', oauth: {issuer: 'https://b.example', requiredScopes: [a]}}"
    )
    urls = dict.fromkeys(("PUBLIC_BASE_URL", "OAUTH_ISSUER_URL"), "https://c.example")
    values = {**urls, "TRANSPORT": "http", "AUTH_TYPE": "env", "CLOUD_PILOT_TOFU_STATE_BACKEND": "s3"}
    values["HTTP_TRUSTED_PROXIES"] = "10.0.0.0/24 10.1.0.1"
    flipped = "false" if variable.endswith(("DYNAMIC", "PERSONA_ENABLED", "KEY_ENABLED")) else "1"
    os.environ.pop(variable, None)
    before = load().config
    os.environ[variable] = values.get(variable, flipped)
    assert (load().config != before) == (variable != "AUTH_TYPE")


def test_the_keys_of_the_node_server_load_also_when_they_are_empty(loaded):
    config = loaded("""
        transport: stdio
        auth: {type: env}
        http: {host: 127.0.0.1, port: 9000, apiKey: "", corsOrigins: ["*"], rateLimitPerMinute: 30}
        providers:
          - {type: aws, region: eu-west-1, mode: read-only, dryRunPolicy: optional, allowedServices: [], blockedActions: []}
          - {type: azure, region: westeurope, subscriptionId: 00000000-0000-0000-0000-000000000001}
          - {type: gcp, region: europe-west1}
          - {type: alibaba, region: eu-central-1}
        specs: {cacheDir: ~/specs, dynamic: true, offline: false, catalogTtlDays: 3, specTtlDays: 9, maxMemorySpecs: 4}
        sandbox: {memoryLimitMB: 64, timeoutMs: 20000}
        audit: {type: file, path: ./trail.json}
        persona: {enabled: true, enablePrompts: false, enableResources: false}
        tofu: {enabled: false, binary: tofu, workspacesDir: /srv/stacks, stateBackend: local, timeoutMs: 60000}
    """).config
    assert [account.type for account in config.providers] == ["aws", "azure", "gcp", "alibaba"]


def test_an_accented_name_is_the_same_however_it_is_composed(loaded):
    assert loaded("providers: [{type: aws, name: se\u0301curite\u0301}]").config.providers[0].label == "sécurité"
