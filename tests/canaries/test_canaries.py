"""Tours with a canary wherever a secret lives. Each fails if one is seen, or if one was never used."""

import base64
import html
import io
import json
import re
import zipfile
from contextlib import closing
from urllib.parse import quote, quote_plus

import pytest
import requests
from starlette.testclient import TestClient

from cloud_pilot.config.load import load
from cloud_pilot.errors import ConfigError
from cloud_pilot.hosts.model import Credential
from cloud_pilot.pilot import Pilot
from mcp_edge.console.loopback import serving_console
from mcp_edge.http.app import build_app
from tests.bad_input.generating import SCALE
from tests.canaries.watch import Watch
from tests.harness import hcp_world
from tests.harness.agent import ok, refused
from tests.harness.clouds import SECRET, alibaba
from tests.harness.hcp import FakeHcp
from tests.harness.issuer import CLIENT, Issuer
from tests.harness.scripts import delete_bucket
from tests.harness.sshd import sshd
from tests.harness.state_servers import http_server
from tests.harness.tofu import applied, tofu_config
from tests.harness.wire import DROP, Wire, json_error, json_reply, xml_error
from tests.signin.flow import PUBLIC, Flow, configuration

pytestmark = pytest.mark.slow

ECHOES = {
    "plain": str,
    "URL": lambda text: quote(text, safe=""),
    "path": quote,
    "form": quote_plus,
    "JSON": lambda text: json.dumps(text).replace("/", "\\/"),
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
}


def request_text(sent):
    return f"{sent.path} {' '.join(sent.headers.values())} {sent.body.decode(errors='replace')}"


def received(wire):
    return " ".join(map(request_text, wire.sent))


def echo(sent):
    return 400, {"Content-Type": "text/plain"}, request_text(sent).encode()


def browse(watch, stack):
    """Follows every link of the console."""
    door = stack.enter_context(serving_console(stack.enter_context(closing(Pilot(load())))))
    browser, waiting, visited = stack.enter_context(requests.Session()), ["/console"], set()
    browser.get(door.link())
    while waiting:
        if (path := waiting.pop()) not in visited:
            visited.add(path)
            page = browser.get(door.origin + path)
            assert page.status_code == 200, path
            watch.see("CSV" if ".csv" in path else "pages", page.text)
            links = map(html.unescape, re.findall('href="(/console[^"#]*)', page.text))
            waiting += [link for link in links if "?" not in link]
    assert watch.seen["CSV"]


def run_commands(watch, cli, *commands):
    for command in commands:
        done = cli(*command)
        assert done.returncode != 2
        assert "Traceback" not in watch.see("command line", done.stdout + done.stderr)


def test_the_search_finds_a_canary_in_each_form_and_in_part():
    for spell in (*ECHOES.values(), lambda text: text[:24], lambda text: text[-19:], lambda text: text.encode().hex()):
        for before in ("", "a", "ab"):
            watch = Watch()
            watch.see("log", spell(before + watch.plant("key")))
            watch.plant("another")
            assert list(watch.leaks()) == [("key", "log")]


@pytest.mark.parametrize("provider", ["aws", "gcp", *["azure", "alibaba", "huawei"] * (SCALE > 1)])
def test_a_cloud_that_repeats_the_request_gives_away_no_credential(
    provider, emulate, serve, watch, monkeypatch, tmp_path
):
    cloud = emulate(provider)
    if variable := {
        "aws": "AWS_SESSION_TOKEN",
        "alibaba": "ALIBABA_CLOUD_SECURITY_TOKEN",
        "huawei": "HUAWEICLOUD_SDK_SECURITY_TOKEN",
    }.get(provider):
        monkeypatch.setenv(variable, token := watch.plant("session token"))
    if provider == "alibaba":
        cloud.wire.cloud.keys[alibaba.KEY_ID] = (alibaba.KEY_SECRET, token, alibaba.OPERATOR)
    if provider == "gcp":
        watch.plant("private key", json.loads((tmp_path / "gcp-key.json").read_text())["private_key"][200:400])
    watch.plant("cloud data", SECRET)
    watch.in_play(ok(serve({**cloud.entry, "allowSecrets": True}).query(**cloud.secret)), "cloud data")
    agent = watch.watching(serve({**cloud.entry, "mode": "full", "dryRunPolicy": "optional"}))
    refused(agent.query(**cloud.secret))
    ok(agent.query(**cloud.listing))
    ok(agent.execute(**cloud.create("made")))
    for number, credential in enumerate(cloud.credentials()):
        watch.plant(f"credential {number}", credential[-40:])
    watch.worked("private key", *(name for name in watch.secrets if name.startswith("credential")))
    if variable:
        watch.in_play(received(cloud.wire), "session token")

    def carried(sent):
        return sent.headers.get("Authorization", "").removeprefix("Bearer ") if not variable else token

    replies = [
        *(
            lambda sent, spell=spell: cloud.error("Refused", 400, spell(request_text(sent)))
            for spell in ECHOES.values()
        ),
        *(
            lambda sent, spell=spell: json_reply(
                {"logGroups": [{"logGroupName": spell(carried(sent))}], "said": spell(carried(sent))}
            )
            for spell in ECHOES.values()
        ),
        lambda sent: cloud.error("Refused", 400, f"The token {carried(sent)[:-8]}... is not valid"),
        lambda sent: cloud.error(carried(sent), 400, "In the code"),
        *(lambda sent, pad=pad: (400, {}, (" x" * pad + carried(sent)).encode()) for pad in (85, 135, 235)),
        lambda sent: (200, {}, request_text(sent).encode()),
        lambda sent: json_reply([request_text(sent)]),
        echo,
    ]
    for reply in replies:
        cloud.wire.intercept = reply
        agent.query(
            code=f"const r = await sdk.request({json.dumps({**cloud.listing, 'select': '@'})}); console.log(r); return r"
        )
        agent.execute(**cloud.create("other"))
    for fresh in (echo, replies[0], replies[5]):
        cloud.wire.intercept = fresh
        agent = watch.watching(serve({**cloud.entry, "mode": "full"}))
        agent.status()
        agent.query(code=f"return sdk.each({json.dumps({**cloud.listing, 'regions': '*'})})")
        agent.execute(**cloud.create("other"))
    if provider == "gcp":
        cloud.sign_in.wire.intercept = echo
        refused(watch.watching(serve(cloud.entry)).query(**cloud.listing))
        watch.secrets["signed assertion"] = cloud.sign_in.wire.sent[-1].form["assertion"].rpartition(".")[2]
    if provider == "azure":
        cloud.entra.issue = lambda form: (
            400,
            {"error": "invalid_client", "error_description": f"AADSTS1: {ECHOES['base64'](json.dumps(form))}"},
        )
        refused(watch.watching(serve(cloud.entry)).query(**cloud.listing))
    for number, credential in enumerate(cloud.credentials()):
        watch.secrets[f"credential {number}"] = credential[-40:]
    watch.finish("store.key")


UPDATE = "PUT /2015-03-31/functions/app/configuration"


def make_function(aws, password):
    trust = {
        "Version": "2012-10-17",
        "Statement": [
            {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
        ],
    }
    role = aws("iam").create_role(RoleName="app", AssumeRolePolicyDocument=json.dumps(trust))["Role"]["Arn"]
    with zipfile.ZipFile(code := io.BytesIO(), "w") as archive:
        archive.writestr("app.py", "")
    source = {"Runtime": "python3.13", "Handler": "app.run", "Code": {"ZipFile": code.getvalue()}}
    aws("lambda").create_function(FunctionName="app", Role=role, Environment={"Variables": {"DB": password}}, **source)


def set_password(value):
    params = {"FunctionName": "app", "Environment": {"Variables": {"DB": value}}}
    return {"service": "lambda", "action": "UpdateFunctionConfiguration", "params": params}


def test_changes_approvals_and_the_console_give_away_nothing(connect, wire, aws, watch, stack, cli, home, monkeypatch):
    keys = {"access_key_id": "AKIAFROMVAULT0000001", "secret_access_key": watch.plant("key in Vault")}
    vault = stack.enter_context(closing(Wire(lambda sent: json_reply({"data": {"data": keys}}))))
    hook = stack.enter_context(closing(Wire(echo)))
    webhook = {
        "url": f"{hook.url}/{watch.plant('webhook URL')}",
        "secret": "whsec_" + watch.plant("webhook secret", base64.b64encode(bytes(range(100, 133))).decode()),
    }
    config = {
        "approvals": {"webhook": webhook},
        "auth": {"type": "vault", "vault": {"address": vault.url, "token": watch.plant("Vault token")}},
    }
    account = {
        "mode": "read-write",
        "approval": "all",
        "roleArn": "arn:aws:iam::123456789012:role/pilot",
        "externalId": watch.plant("externalId", "9d1c7e55b02f4a6c8e31d7f0a4b2"),
    }
    make_function(aws, watch.plant("before-image"))
    aws("s3").create_bucket(Bucket="kept")

    def role_session(sent):
        if sent.action == "AssumeRole":
            status, headers, body = sent.forward()
            for tag in ("SecretAccessKey", "SessionToken"):
                body = re.sub(f"(?<=<{tag}>)[^<]*".encode(), watch.secrets[tag].encode(), body)
            return status, headers, body
        return None

    watch.plant("SecretAccessKey"), watch.plant("SessionToken")
    wire.intercept = role_session
    agent = watch.watching(connect(config=config, **account))
    pilot = stack.enter_context(closing(Pilot(load())))

    def granted(asked):
        assert asked["status"] == "needs_approval", asked
        pilot.run_approved(pilot.parts.approval.approve(asked["id"], "local:ana")[0])
        return agent.settled(agent.status(id=asked["id"], wait=20))

    def stored():
        return aws("lambda").get_function_configuration(FunctionName="app")["Environment"]

    done = granted(agent.execute(**set_password(value := watch.plant("write parameter"))))
    watch.in_play(stored(), "write parameter")
    ok(agent.query(service="lambda", action="GetFunctionConfiguration", params={"FunctionName": "app"}))
    granted(agent.execute(undo=done["id"]))
    watch.in_play(stored(), "before-image")
    for spell in (*ECHOES.values(), None):

        def failing(sent, spell=spell):
            if sent.action == UPDATE:
                return json_error("Invalid", message=spell(request_text(sent))) if spell else DROP
            return role_session(sent)

        wire.intercept = failing
        refused(granted(agent.execute(**set_password(value))))
    for wrong in ({"Value": [value]}, {"Valeu": value}, {"Value": {"a": value}}):
        refused(agent.execute(service="ssm", action="PutParameter", params={"Name": "db", **wrong}))
    refused(agent.execute(service="ssm", action="PutParameter", params=f'{{"Value": "{value}'))
    waiting = agent.execute(**set_password(value))
    agent.execute(**delete_bucket("kept"))
    with monkeypatch.context() as patch:
        patch.setattr("cloud_pilot.providers.aws.adapter.AwsAdapter.send", lambda adapter, call: 1 / 0)
        crashed = agent.portal.call(agent.client.call_tool, "query", {"service": "s3", "action": "ListBuckets"})
        assert crashed.is_error

    portal, client = agent.portal, agent.client
    for prompt in portal.call(client.list_prompts).prompts:
        given = {each.name: "aws" for each in prompt.arguments or () if each.required}
        watch.see("prompts", portal.call(client.get_prompt, prompt.name, given).model_dump_json())
    for resource in portal.call(client.list_resources).resources:
        watch.see("resources", portal.call(client.read_resource, resource.uri).model_dump_json())
    watch.see("resources", [client.instructions, agent.tools()])
    agent.status()
    browse(watch, stack)

    watch.in_play(received(wire), "externalId", "SessionToken")
    watch.in_play(received(vault), "Vault token")
    watch.in_play(received(hook), "webhook URL")
    assert keys["access_key_id"] in received(wire)
    assert hook.sent[0].headers["webhook-signature"]
    watch.plant("store key", (home / "store.key").read_text().strip())
    watch.worked("key in Vault", "SecretAccessKey", "webhook secret", "store key")
    for sent in hook.sent:
        watch.see("webhook", f"{sent.headers}{sent.body}")

    wire.intercept = lambda sent: xml_error("AccessDenied", 403, html.escape(request_text(sent)))
    refused(watch.watching(connect(config=config, **account)).query(service="s3", action="ListBuckets"))
    if SCALE > 1:
        run_commands(watch, cli, ["doctor"], ["status", waiting["id"]], ["audit"])
    vault.intercept = lambda sent: json_reply({"errors": [request_text(sent)]}, 400)
    refused(watch.watching(connect(config=config, **account)).query(service="s3", action="ListBuckets"))
    watch.finish("store.key")


STACK = """
variable "password" {
  sensitive = true
}
resource "terraform_data" "a" {
  input = var.password
}
output "connection" {
  value     = "${var.password} ${strrev("%s")}"
  sensitive = true
}
"""


@pytest.mark.slow
def test_tofu_gives_away_no_variable_output_or_backend_password(connect, watch, stack):
    server = stack.enter_context(http_server())
    front = stack.enter_context(closing(Wire(server.config["address"])))
    handler = front._server.RequestHandlerClass
    handler.do_LOCK = handler.do_UNLOCK = handler.do_GET
    watch.plant("backend password", server.config["password"])
    state = {**server.config, "address": f"{front.url}/v1/state", "headers": {"X-Team": watch.plant("backend header")}}
    agent = watch.watching(connect(mode="full", config={"tofu": tofu_config(stateBackend="http", stateConfig=state)}))
    hcl = STACK % watch.plant("output")[::-1]
    applied(agent, "w", hcl=hcl, variables={"password": watch.plant("variable")})
    watch.in_play(received(front), "backend password", "backend header", "variable", "output")
    for subcommand in ("read", "state", "output", "show", "history", "workspaces"):
        agent.tofu(subcommand, "w")
    refused(agent.tofu("plan", "w", hcl=hcl + 'output "n" {\n  value = tonumber(nonsensitive(var.password))\n}\n'))
    browse(watch, stack)
    front.intercept = echo
    refused(agent.tofu("state", "w"))
    watch.finish("store.key")


@pytest.mark.slow
def test_hosts_and_hcp_terraform_give_away_nothing(connect, watch, stack, monkeypatch):
    hcp, server = stack.enter_context(closing(FakeHcp())), stack.enter_context(sshd())
    for name, value in hcp.variables.items():
        monkeypatch.setenv(name, value)
    agent = watch.watching(connect(config={"hosts": {"enabled": True}}))
    pilot = stack.enter_context(closing(Pilot(load())))
    editor, password = pilot.parts.host_editor("local:test"), watch.plant("host password", server.password)
    editor.add(server.host(auto_approve_reads=True), Credential("password", password))
    editor.add(server.host(alias="keyed", auto_approve_reads=True), Credential("key", server.private_key))
    watch.plant("host key", "".join(server.private_key.splitlines()[4:5]))
    path = server.files / "app.env"
    server.put(path, f"DB_PASSWORD={watch.plant('host file')}\nPORT=1\n")
    server.put(server.logs / "a.log", f"typed {password}\n{server.private_key}")
    for host in ("web", "keyed"):
        assert "PORT=1" in json.dumps(ok(agent.call("host_read_file", host=host, path=str(path))))
        ok(agent.call("host_describe", host=host))
    watch.worked("host password", "host key")
    ok(agent.call("host_fetch_logs", host="web", path=str(server.logs / "a.log")))
    asked = agent.call(
        "host_write_file", host="web", path=str(path), content=f"DB_PASSWORD={watch.plant('new file')}\n"
    )
    for name in ("new file", "host file"):
        pilot.run_approved(pilot.parts.approval.approve(asked["id"], "local:ana")[0])
        ok(agent.status(id=asked["id"], wait=20))
        watch.in_play(path.read_text(), name)
        asked = agent.execute(undo=asked["id"])
    server.program("systemctl", f"echo {password} >&2; exit 1")
    asked = agent.call("host_restart_service", host="web", service="nginx")
    pilot.run_approved(pilot.parts.approval.approve(asked["id"], "local:ana")[0])
    agent.status(id=asked["id"], wait=20)

    watch.plant("HCP token", hcp_world.TOKEN), watch.plant("HCP data", hcp_world.CANARY)
    for reply in (lambda sent: None, echo, lambda sent: (200, {}, request_text(sent).encode())):
        hcp.intercept = reply
        for tool in agent.tools():
            if tool.name.startswith("terraform_"):
                known = {"workspaceName": "web", "runId": "run-current"}
                agent.call(tool.name, **{key: known[key] for key in tool.input_schema["properties"] if key in known})
    watch.in_play(received(hcp), "HCP token")
    watch.in_play(list(hcp.world.values()), "HCP data")
    browse(watch, stack)
    watch.finish("store.key")


@pytest.mark.slow
def test_sign_in_gives_away_no_key_client_secret_or_token(watch, home, stack):
    issuer = Issuer()
    stack.callback(issuer.stop)
    watch.plant("client secret", CLIENT["clientSecret"])
    key, wrong = watch.plant("API key"), watch.plant("wrong client secret")

    def start(**oauth):
        keys = {"apiKeys": [{"name": "ci", "key": key, "role": "viewer"}]}
        (home / "config.yaml").write_text(json.dumps(configuration(issuer, PUBLIC, keys, **oauth)))
        return Flow(
            stack.enter_context(TestClient(build_app(Pilot(load())), base_url=PUBLIC, follow_redirects=False)), issuer
        )

    flow = start()
    tokens = flow.tokens()
    assert flow.tools(tokens) != 401 != flow.tools({"access_token": key})
    (
        watch.plant("access token", tokens["access_token"][-40:]),
        watch.plant("refresh token", tokens["refresh_token"][-30:]),
    )
    assert flow.refresh(tokens).is_success
    flow = start(clientSecret=wrong)
    flow.web.event_hooks["response"] = [lambda reply: watch.see("pages", f"{reply.headers}{reply.read()}")]
    assert "code=" not in flow.come_back().headers.get("location", "")
    assert not flow.refresh(tokens, client_id="other").is_success
    for near in (f"{key}x", key[:-1], tokens["access_token"] + "x"):
        assert flow.tools({"access_token": near}) == 401
    flow.web.get("/mcp", params={"key": key})
    watch.worked(*watch.secrets)
    watch.finish("store.key")


@pytest.mark.slow
def test_a_deployment_stores_queues_and_publishes_no_secret(stand_in, wire, aws, watch):
    from tests.harness.deployment import API_KEY
    from tests.store.on_aws import KEY

    sender = {"name": "desk", "roleId": "AROADESK000000000000A", "role": "r"}
    stand_in.configure(
        {"providers": [{"type": "aws", "mode": "full"}], "roles": {"r": {"mode": "full"}}, "senders": [sender]}
    )
    make_function(aws, watch.plant("before-image"))
    watch.plant("store key", KEY), watch.plant("API key", API_KEY)

    def submit(key, arguments):
        message = {"tool": "execute", "arguments": arguments, "idempotencyKey": key}
        assert stand_in.receive((f"{sender['roleId']}:a", message)) == []
        stand_in.work()
        return stand_in.events()[-1][1]

    done = submit("write", set_password(value := watch.plant("write parameter")))
    assert submit("undo", {"undo": done["id"]})["status"] == "ok"
    stand_in.intercept = lambda sent: (
        json_error("Invalid", message=request_text(sent)) if sent.action == UPDATE else None
    )
    assert submit("echoed", set_password(value))["status"] == "error"
    assert (
        submit("thrown", {"code": f"await sdk.request({json.dumps(set_password(value))}); missing()"})["status"]
        == "error"
    )
    watch.in_play([sent.body for sent in wire.sent if sent.action == UPDATE], "write parameter", "before-image")
    watch.worked("store key", "API key")
    for sent in wire.sent:
        if sent.action != UPDATE:
            watch.see(sent._scope()[3], request_text(sent))
    assert {"dynamodb", "s3", "sqs", "events", "lambda"} <= set(watch.seen)
    watch.finish()


BROKEN_LINES = [
    *("X", '"X', "'X", "[X", "{X", "X: a: b", "*X", "&X", "!X a", "!!int X", "!!float X", "!!bool X", "!!binary X!", "!!X a", "@X"),
    *("[X]", "{a: X}", "X\n\tb: 1", '"\\qX"', "X\0", "|X", "!X!a b", '"X\\n"', "X a", "http://u:X@[", "http://u:X@a:X/"),
]  # fmt: skip
PLACES = [
    "http:\n  apiKey: %s",
    "http:\n  apiKeys: %s",
    "http: {apiKey:%s}",
    "approvals:\n  webhook:\n    url: %s",
    "approvals:\n  webhook:\n    url: https://a.example\n    secret: %s",
    "auth:\n  vault:\n    tokenEnv: %s",
    "hcpTerraform:\n  organization: a\n  token: %s",
    "providers:\n  - type: aws\n    externalId: %s",
    "http:\n  apiKey: a\n  apiKey: %s",
]


def test_a_broken_config_line_is_not_quoted(watch, home):
    secret = watch.plant("config", "c0f1a7d2e94b3865a1d07f2c5be8493d")
    for place in PLACES:
        for line in BROKEN_LINES:
            # A bare word in braces is a key, and an unknown key has to be named.
            if "{X" not in line or "apiKeys" not in place:
                (home / "config.yaml").write_text(place % line.replace("X", secret))
                try:
                    watch.see(
                        "loaded",
                        repr(load()).replace(secret, "", -("externalId" in place or "Env" in place)),
                    )
                except ConfigError as error:
                    watch.see("errors", error.message)
    watch.in_play((home / "config.yaml").read_text(), "config")
    watch.finish()
