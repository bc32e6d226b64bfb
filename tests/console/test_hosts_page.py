"""The Hosts pages, with a real OpenSSH server."""

import os
import re
from pathlib import Path

import httpx2
import pytest
from playwright.sync_api import expect

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import load
from cloud_pilot.hosts import entered
from cloud_pilot.pilot import Pilot
from mcp_edge.console.door import Session
from mcp_edge.console.visitor import Visitor
from tests.harness.browser import PHONE, violations
from tests.harness.sshd import sshd

MARKUP = "<img src=x onerror=alert(1)> Front end"


@pytest.fixture(scope="module")
def server():
    with sshd() as running:
        yield running


def form_of(reply, **more):
    return {**dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', reply.text)), **more}


@pytest.mark.slow
def test_a_person_adds_pins_tests_edits_and_removes_a_host(open_console, visit, server, audit):
    door, complaints = open_console(), []
    page = visit(door.link())
    phone = visit(door.link(), locale="zh-CN", color_scheme="dark", **PHONE)
    page.on("pageerror", complaints.append)

    def look(name, *screens):
        for each in screens:
            width = each.viewport_size["width"]
            if each is phone:
                each.goto(page.url)
            if folder := os.environ.get("SCREENSHOTS"):
                each.screenshot(path=Path(folder, f"hosts-{name}-{width}.png"), full_page=True)
            assert each.evaluate("document.documentElement.scrollWidth") <= width, name
            assert (violations(each), each.locator("main img").count()) == ([], 0), name

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    press("Hosts", "link")
    press("Add a host", "link")
    typed = {"Alias": "web", "Address": server.address, "Port": str(server.port), "User": server.user}
    for label, text in (typed | {"Description": MARKUP, "Log roots": f"{server.logs}\nlogs"}).items():
        page.get_by_label(label, exact=True).fill(text)
    press("Save")
    expect(page.get_by_role("alert")).to_contain_text("absolute paths")
    expect(page.get_by_label("Log roots")).to_have_value(f"{server.logs}\nlogs")
    look("form", page, phone)
    page.get_by_label("Log roots").fill(f"{server.logs}\n")
    press("Save")
    expect(page.get_by_role("status")).to_contain_text("first host: restart")
    press("Fetch its fingerprint")
    expect(page.locator("main")).to_contain_text(server.fingerprint)
    look("confirm", page)
    press("It matches: pin it")
    page.get_by_label("Private key").fill(server.private_key[:-60])
    press("Save the key")
    expect(page.get_by_role("alert")).to_contain_text("not a private key")
    assert server.private_key.splitlines()[1] not in page.content()
    look("credential", phone)
    page.get_by_label("Private key").fill(server.private_key)
    press("Save the key")
    press("Test the connection")
    expect(page.get_by_role("status")).to_contain_text("Logged in as pilot")
    look("host", page)

    press("Edit", "link")
    page.get_by_label("User", exact=True).fill("other")
    press("Save")
    press("Hosts", "link")
    expect(page.get_by_role("row").last).to_contain_text("No credential")
    look("list", phone)
    press("web", "link")
    page.get_by_text("Remove this host").click()
    press("Remove for good")
    expect(page.locator("main")).to_contain_text("There are no hosts yet")
    operations = ["add", "fetch-host-key", "pin", "set-credential", "test", "edit", "remove"]
    assert ([each["operation"] for each in audit(event="inventory")], complaints) == (operations, [])


def test_a_change_takes_the_token_the_code_the_current_version_and_the_right(configure, open_console, server):
    roles = {
        "admin": {"approver": True, "hosts": ["web*"], "editHosts": True},
        "lead": {"approver": True, "hosts": ["web*"]},
    }
    oauth = {"issuer": "https://issuer.invalid", "subjects": {name: name for name in roles}}
    configure(config={"roles": roles, "http": {"publicUrl": "https://pilot.invalid", "oauth": oauth}})
    door, pilot = open_console(), Pilot(load())
    for alias in ("web", "db"):
        pilot.parts.host_editor("local:test").add(server.host(alias=alias), entered.password(server.password))
    before, hosts = pilot.parts.inventory.list(), f"{door.origin}/console/hosts"
    with httpx2.Client() as person:
        person.get(door.link())
        page = person.get(f"{hosts}/web")
        assert door.code not in page.text
        form = form_of(page, action="password", password="a new dummy password", code=door.code)
        for changed, status in (
            ({"csrf": ""}, 403),
            ({"code": ""}, 403),
            ({"code": "", "action": "test"}, 403),
            ({"version": "earlier"}, 403),
            ({"action": "pin"}, 400),
            ({"action": "other"}, 400),
        ):
            reply = person.post(f"{hosts}/web", data=form | changed)
            assert (reply.status_code, form["password"] in reply.text) == (status, False), changed

        def sign_in(name):
            visitor = Visitor(Caller(f"oauth:{name}"), name, pilot.config.roles[name], name)
            door.session = lambda request: Session(visitor, form["csrf"])

        sign_in("lead")
        assert "/hosts/db" not in person.get(hosts).text
        assert re.findall(r'name="action" value="(\w+)"', person.get(f"{hosts}/web").text) == ["test"]
        assert "Logged in as" in person.post(f"{hosts}/web", data=form | {"action": "test"}).text
        for action in ("fetch", "pin", "key", "password", "forget", "remove"):
            assert person.post(f"{hosts}/web", data=form | {"action": action}).status_code == 403
        new = form | {"alias": "web2", "address": server.address, "user": server.user, "action": "test"}
        for url in (f"{hosts}/web/edit", f"{door.origin}/console/new-host"):
            assert (person.get(url).status_code, person.post(url, data=new).status_code) == (403, 403)
        sign_in("admin")
        assert person.post(f"{hosts}/db", data=form | {"action": "remove"}).status_code == 404
        assert person.post(f"{door.origin}/console/new-host", data=new | {"alias": "db2"}).status_code == 403
        assert pilot.parts.inventory.list() == before
        assert person.post(f"{hosts}/web", data=form).status_code == 303
        assert "refused the password" in person.post(f"{hosts}/web", data=form | {"action": "test"}).text
