"""Generated bad config files, HCL and queue messages."""

import json
import re

import pytest
from hypothesis import strategies as st

from cloud_pilot.config.load import load
from cloud_pilot.errors import PilotError
from cloud_pilot.jobs.submission import read_submission
from tests.bad_input.calls import CORE
from tests.bad_input.generating import check_message, damaged, explore, one_of, spoiled, swept
from tests.harness.processes import ROOT
from tests.harness.tofu import tofu_config
from tests.tofu.hcl.corpus import ACCEPTED

LOCAL = "http://127.0.0.1:1"
SENDER = "AROADESK000000000000A"
CONFIG = {
    "providers": [
        {"type": "aws", "name": "a", "region": "us-east-1", "endpoint": LOCAL, "mode": "full", "allowedRegions": ["us-*"], "blockedActions": ["s3:Get*"]},
        {"type": "aws", "name": "b", "roleArn": "arn:aws:iam::111122223333:role/p", "externalId": "abc", "organization": {"role": "p", "exclude": ["x"]}},
        {"type": "gcp", "project": "acme-prod", "endpoint": LOCAL},
    ],
    "http": {
        "host": "127.0.0.1", "port": 8400, "publicUrl": LOCAL, "trustedProxies": ["127.0.0.1"], "corsOrigins": [LOCAL],
        "apiKeys": [{"name": "k", "key": "k" * 32, "role": "r"}],
        "oauth": {"issuer": LOCAL, "clientId": "c", "clientSecret": "s", "groups": {"g": "r"}, "signedOut": {"ana": "2027-01-01T00:00:00Z"}, "clients": [{"id": "e", "name": "E", "redirectUris": [LOCAL]}]},
    },
    "roles": {"r": {"mode": "read-write", "accounts": ["a"], "tools": ["query"]}},
    "senders": [{"name": "desk", "roleId": SENDER, "role": "r"}],
    "auth": {"vault": {"address": LOCAL, "token": "t", "caFile": "ca.pem"}},
    "approvals": {"expirySeconds": 60, "webhook": {"url": LOCAL, "format": "slack"}},
    "specs": {"cacheDir": "cache", "catalogTtlDays": 3, "mirrors": {"azure": LOCAL}},
    "sandbox": {"memoryLimitMB": 64, "timeoutMs": 1000},
    "audit": {"path": "audit.jsonl"},
    "tofu": {"enabled": True, "workspacesDir": "w", "registry": LOCAL, "stateBackend": "http", "stateConfig": {"address": LOCAL}},
    "hcpTerraform": {"organization": "acme", "baseUrl": f"{LOCAL}/api/v2", "token": "t"},
    "persona": {"additionalGuidance": "Be brief."},
}  # fmt: skip
YAML = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)[1]
YAML_PIECES = ["&a ", "*a", "<<: ", "!!binary ", "!!set ", "!!int ", "!!bool ", "!!timestamp ", "!!omap ", "!x ", "? ", "\t", "\n---\n", "%YAML 1.9\n---\n", ": ", "- ", "2027-13-45", "0x", '"\\U99999999"', "\nproviders: []\n"]  # fmt: skip


def multiplied(first, step, levels=12):
    """Each level names the one before it nine times."""
    return f"&a0 {first}, " + ", ".join(f"&a{n + 1} " + step % ", ".join([f"*a{n}"] * 9) for n in range(levels))


LISTS = multiplied("[x]", "[%s]")
COSTLY_YAML = [
    *(place % LISTS for place in ("providers: [%s]", "tofu: {stateConfig: {a: [%s]}}", "tofu: {stateConfig: {a: [%s], a: *a12}}")),
    "tofu: {stateConfig: {a: [" + multiplied("{k: v}", "{<<: [%s]}") + "]}}",
    "tofu: {stateConfig: {a: [" + LISTS + "], *a12 : 1}}",
    "tofu: {stateConfig: &a {a: *a}}",
    "providers: &a [*a]",
    "- " * 100_000,
    "%YAML 1.9\n---\na: 1",
    "a: !!bool maybe",
    "http: {port: " + "9" * 5_000 + "}",
    "? " + "k" * 100_000 + "\n: 1\n? " + "k" * 100_000 + "\n: 2",
]  # fmt: skip


def test_a_bad_config_file_is_refused_with_its_name_and_the_cause(home):
    def attempt(content):
        (home / "config.yaml").write_bytes(content)
        try:
            load()
        except PilotError as error:
            refusal = error
        else:
            return "ok"
        check_message(refusal.message)
        assert "config.yaml" in refusal.message or "Account" in refusal.message, refusal.message
        return refusal.code

    assert attempt(json.dumps(CONFIG).encode()) == attempt(YAML.encode()) == "ok", load()
    encodings = one_of(["utf-8"] * 6 + ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
    texts = st.one_of(spoiled(CONFIG).map(json.dumps), damaged(YAML, YAML_PIECES))
    files = st.builds(lambda text, encoding: text.encode(encoding, "replace"), texts, encodings)
    odd = [*COSTLY_YAML, *(json.dumps(each) for _, each in swept([CONFIG], 20))]
    assert explore(files, attempt, 20, [text.encode() for text in odd])["invalid_config"] > 20


HCL_PIECES = ["${", "%{ if a }", "%{ endfor }", "<<E\n", "<<-E\n", "/*", '"', "{", "}", "(", "[for ", "\\u12", "\\U99999999", "\\ud800", "1e999999999", "9" * 5_000, "::", "...", "=", "null", "[]"]  # fmt: skip
COSTLY_VALUES = [
    *(opening * 20_000 + "1" + closing * 20_000 for opening, closing in ("()", "[]", ("{a=", "}"), ('"${', '}"'), ("f(", ")"), ("-", ""), ("a?b:", ""), ("1+", ""), ("[for a in ", ":a]"))),
    *(f'"{piece * 20_000}"' for piece in ("${a}", "%{if a}", "$", "$${")),
    "<<E\n" + "${<<E\n" * 20_000,
    "a" + ".b" * 20_000,
    "9" * 100_000,
    "1e999999999",
]  # fmt: skip
COSTLY_HCL = [
    *(("main.tf", f"locals {{\n  a = {value}\n}}\n") for value in COSTLY_VALUES),
    *(("main.tf", f'provider "aws" {{\n  max_retries = {value}\n}}\n') for value in ("1e999", "9" * 5_000, '"\\ud800"')),
    ("main.tf", 'resource "a" "b" {\n' + "c {\n" * 20_000 + "}\n" * 20_001),
    ("main.tf", "a" * 500_000 + " {}"),
    ("main.tf.json", '{"locals":' * 20_000 + "1" + "}" * 20_000),
]  # fmt: skip


@pytest.mark.slow
def test_bad_hcl_is_refused_with_its_place(connect, caplog):
    agent = connect(mode="full", config={"tofu": tofu_config()})
    modules = [text for name, text in ACCEPTED.items() if name != "json"]

    def attempt(case):
        caplog.clear()
        try:
            result = agent.tofu("write", "w", files={"main.tf": None, "main.tf.json": None} | dict([case]))
        finally:
            for record in caplog.records:
                if record.exc_info:
                    raise record.exc_info[1]
        if "error" in result:
            check_message(result["error"]["message"])
        return result.get("error", {}).get("code", "ok")

    assert attempt(("main.tf", "locals {}")) == "ok"
    native = st.tuples(st.just("main.tf"), one_of(modules).flatmap(lambda text: damaged(text, HCL_PIECES)))
    as_json = st.tuples(st.just("main.tf.json"), spoiled(json.loads(ACCEPTED["json"])).map(json.dumps))
    odd = [("main.tf.json", json.dumps(each)) for _, each in swept([json.loads(ACCEPTED["json"])], 20)]
    outcomes = explore(st.one_of(native, as_json), attempt, 20, [*COSTLY_HCL, *odd])
    assert outcomes["ok"] < outcomes.total() - 20


def test_a_message_whose_version_is_text_is_refused():
    with pytest.raises(PilotError, match="version: Input should be 1"):
        read_submission('{"tool": "status", "idempotencyKey": "k", "version": "two"}')


@pytest.mark.slow
def test_a_bad_message_is_set_aside_or_ends_in_an_event_and_is_never_delivered_again(stand_in, caplog):
    role = {"mode": "read-write"}
    stand_in.configure({"providers": [{"type": "aws", **role}], "roles": {"r": role}, "senders": CONFIG["senders"]})
    calls = [
        (tool, arguments) for tool, arguments in CORE if tool in ("query", "execute") and "Bucket" not in str(arguments)
    ]
    good = one_of(
        [
            {"tool": tool, "arguments": arguments, "idempotencyKey": "KEY", "ticket": "", "version": 1}
            for tool, arguments in calls
        ]
    )
    keys = iter(range(10**9))

    def attempt(body):
        caplog.clear()
        stand_in._wire.sent.clear()
        # SQS carries only what XML can, and nothing empty.
        body = re.sub("[\0-\x1f\ud800-\udfff\ufffe\uffff]", "?", body).replace("KEY", str(next(keys))) or " "
        try:
            assert stand_in.receive((f"{SENDER}:a", body), (f"{SENDER}:a", "{}")) == [], "delivered again"
            stand_in.work()
        finally:
            for record in caplog.records:
                if record.exc_info:
                    raise record.exc_info[1]
        [detail] = [detail for _, detail in stand_in.events() if not detail.get("messageId", "").startswith("1-")]
        if error := detail.get("error"):
            assert error["code"] != "internal_error"
            check_message(error["message"])
        return error["code"] if error else detail["status"]

    other_version = json.dumps({"tool": "status", "idempotencyKey": "KEY", "version": "two"})
    broken = good.flatmap(lambda message: damaged(json.dumps(message), ["[" * 50_000, "9" * 5_000, "NaN", "\\ud800"]))
    assert explore(st.one_of(good.flatmap(spoiled).map(json.dumps), broken), attempt, 6, [other_version])[
        "invalid_input"
    ]
