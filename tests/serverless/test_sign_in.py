"""A stack's own pool, played by a real OIDC provider, with a real browser and two processes of the edge's bundle."""

import base64
import hashlib
import json
import os
from contextlib import closing
from urllib.parse import parse_qsl, urlencode, urlsplit

import asyncssh
import httpx2
import pytest

from tests.harness.agent import ok, refused
from tests.harness.issuer import CLIENT
from tests.harness.processes import eventually
from tests.harness.scripts import delete_bucket
from tests.harness.sshd import sshd
from tests.harness.stack.deployment import Deployment
from tests.harness.wire import Wire
from tests.serverless.clients import signed_in

pytestmark = pytest.mark.slow

VERIFIER = "a-verifier-" * 5


@pytest.fixture(scope="module")
def team(cloud, bundles, pool):
    with Deployment(cloud, pool=pool, Stage="team", AllowWrites="true") as deployment:
        approver = {"mode": "read-write", "approver": True, "hosts": ["*"], "editHosts": True}
        hosts = {"hosts": {"enabled": True}, "roles": {"approver": approver}}
        deployment.configure({"providers": [{"type": "aws", "mode": "read-write"}], **hosts})
        deployment.functions["edge"].spread = 2
        deployment.url = deployment.ref("Api", "ApiEndpoint")
        yield deployment


@pytest.fixture
def authorize(team, provider, visit, stack):
    """What a client does. Gives its code and its tokens."""
    app = stack.enter_context(closing(Wire(lambda sent: (200, {"Content-Type": "text/plain"}, b"Signed in"))))

    def run(person):
        server = httpx2.get(f"{team.url}/.well-known/oauth-authorization-server", timeout=60).json()
        metadata = {"redirect_uris": [f"{app.url}/back"], "token_endpoint_auth_method": "none"}
        client_id = httpx2.post(server["registration_endpoint"], json=metadata, timeout=60).json()["client_id"]
        both = {"client_id": client_id, "redirect_uri": f"{app.url}/back", "resource": team.outputs["McpUrl"]}
        challenge = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"=")
        asked = {"response_type": "code", "code_challenge": challenge, "code_challenge_method": "S256", **both}
        page = visit(f"{server['authorization_endpoint']}?{urlencode(asked)}")
        page.click("button[value=allow]")
        provider.log_in(page, person)
        page.wait_for_url(f"{app.url}/back?*")
        code = dict(parse_qsl(urlsplit(page.url).query))["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, **both}
        return code, httpx2.post(server["token_endpoint"], data=form, timeout=60).json()

    return run


def test_an_operators_agent_asks_an_approver_decides_in_the_console_and_the_change_runs(
    team, cloud, provider, pool, authorize, visit
):
    s3 = cloud.admin("s3")
    s3.create_bucket(Bucket="team-old-logs")
    code, tokens = authorize("eve")
    with signed_in(team, tokens["access_token"]) as agent:
        joining = {"UserPoolId": team.outputs["UserPoolId"], "Username": "eve", "GroupName": "approvers"}
        assert (
            refused(agent.execute(service="cognito-idp", action="AdminAddUserToGroup", params=joining))
            == "own_resource"
        )
        asked = agent.execute(**delete_bucket("team-old-logs"))
        assert asked["status"] == "needs_approval"

        page = visit(asked["approvalUrl"])
        provider.log_in(page, "ana")
        page.wait_for_url(asked["approvalUrl"])
        assert "team-old-logs" in page.inner_text("main")
        assert page.evaluate("document.styleSheets[0].cssRules.length") > 10
        page.click("button[value=approve]")
        eventually(lambda: agent.status(id=asked["id"], wait=5)["status"] not in ("needs_approval", "running"), 60)
        ok(agent.status(id=asked["id"]))
    assert "team-old-logs" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]

    to_pool = next(each["params"] for each in provider.seen() if each["path"] == "/auth")
    assert to_pool["redirect_uri"] == pool.callback
    assert set(to_pool["scope"].split()) <= set(pool.scopes)
    codes = [each["params"]["code"] for each in provider.seen() if "code" in each["params"]]
    cookies = [each["value"] for each in page.context.cookies()]
    secrets = [code, tokens["access_token"], tokens["refresh_token"], CLIENT["clientSecret"], *codes, *cookies]
    logs = "".join(function.log() for function in team.functions.values())
    assert "/signin/callback" in logs
    assert [secret for secret in secrets if secret in logs] == []


def test_every_page_of_the_console_opens_with_the_edges_rights(team, provider, visit):
    with signed_in(team) as agent:
        agent.read("sqs", "ListQueues")
    assert not team.fire("seal").failed
    page = visit(team.outputs["ConsoleUrl"])
    provider.log_in(page, "ana")
    page.wait_for_url(f"{team.url}/console*")
    texts = {}
    for address in page.eval_on_selector_all("nav a", "links => links.map(link => link.href)"):
        assert page.goto(address).status == 200, address
        texts[urlsplit(address).path] = page.inner_text("main")
    assert "ListQueues" in texts["/console/audit"]
    assert "123456789012" in texts["/console/accounts"]
    assert [each for each in team.functions["execute"].invocations if "health" in each.event][-1].answer[
        "status"
    ] == "ok"
    assert "ListQueues" in page.request.get(f"{team.url}/console/audit.csv").text()
    page.goto(f"{team.url}/console/audit")
    with page.expect_navigation() as verified:
        page.click("form[action$=verify] button")
    assert verified.value.status == 200


def test_a_host_is_set_up_in_the_console_and_the_execute_function_logs_in(team, cloud, provider, visit):
    page = visit(f"{team.url}/console/new-host")
    provider.log_in(page, "ana")
    page.wait_for_url(f"{team.url}/console/new-host")
    with sshd() as server:
        for name, text in {"alias": "web", "address": server.address, "port": server.port, "user": server.user}.items():
            page.fill(f"#{name}", str(text))
        page.get_by_role("button", name="Save").click()
        page.click("button[value=fetch]")
        page.get_by_role("button", name="It matches").click()
        key = asyncssh.import_private_key(server.private_key)
        page.fill(
            "[name=key]", key.export_private_key(passphrase="dummy-phrase", rounds=1, ignore_few_rounds=True).decode()
        )
        page.fill("[name=passphrase]", "dummy-phrase")
        page.click("button[value=key]")
        page.click("button[value=test]")
        assert "Logged in as pilot" in page.get_by_text("Logged in").inner_text()
    assert "dummy-phrase" not in "".join(function.log() for function in team.functions.values())
    page.get_by_text("Remove this host").click()
    page.click("button[value=remove]")
    page.wait_for_url("**/console/hosts?done=remove")


def test_doctor_follows_the_sign_in_as_far_as_the_pool(team, pool, cli):
    env = {**os.environ, "CLOUD_PILOT_TOKEN": team.secret("ApiKeySecret")}
    checks = json.loads(cli("doctor", "--url", team.outputs["McpUrl"], "--json", env=env).stdout)["results"]
    names = ["health", "challenge", "discovery", "register", "console", "search"]
    assert [(each["check"], each["outcome"]) for each in checks] == [(name, "ok") for name in names], checks
    assert checks[4]["detail"].endswith(pool.callback)
