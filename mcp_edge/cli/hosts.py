"""cloud-pilot hosts: the operator's commands for the catalog of hosts."""

import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import partial, wraps
from typing import Any

from cloud_pilot import host_health
from cloud_pilot.caller import Caller
from cloud_pilot.errors import InputError, PilotError, RefusedError
from cloud_pilot.hosts.editing import LISTS, SWITCHES, Editor, edited, new_host, require_pinned, shown
from cloud_pilot.hosts.model import Host
from cloud_pilot.pilot import Pilot
from cloud_pilot.tools.envelope import Result
from cloud_pilot.toolsets import has_hosts
from mcp_edge.cli import display
from mcp_edge.cli.approval import principal_of
from mcp_edge.cli.hosts_asking import confirm_change, credential_of, host_key_of
from mcp_edge.cli.settings import settings_of
from mcp_edge.cli.terminal import has_person, local_caller, say, table

_FIELDS = ("address", "user", "port", "description", *LISTS, *SWITCHES)


def _command(body: Callable[[Result], None] | None = None) -> Callable[..., Callable[[Namespace], int]]:
    def decorate(work: Callable[[Pilot, Namespace], Result]) -> Callable[[Namespace], int]:
        @wraps(work)
        def run(options: Namespace) -> int:
            with closing(Pilot(settings_of(options))) as pilot:
                return display.show({"status": "ok", **work(pilot, options)}, as_json=options.json, body=body)

        return run

    return decorate


def _host_text(result: Result) -> None:
    host = result["result"]
    held = host["credential"]
    rows = {
        "Alias": host["alias"],
        "Login": f"{host['user']}@{host['address']} port {host['port']}",
        "Description": host["description"] or "-",
        "Services": ", ".join(host["services"]) or "-",
        "Log roots": ", ".join(host["logRoots"]) or "-",
        "Allowed paths": ", ".join(host["allowedPaths"]) or "-",
        "Docker": "yes" if host["docker"] else "no",
        "Sudo": "yes" if host["sudo"] else "no",
        "Reads": "run at once" if host["autoApproveReads"] else "wait for approval",
        "Host key": host["fingerprint"] or "not pinned",
        "Credential": f"{held['kind']} {held['fingerprint']} (set {held['setAt']} by {held['setBy']})" if held else "-",
    }
    table(list(rows.items()))
    if "test" in result:
        say(f"\n{_logged_in(result['test'])}")


def _list_text(result: Result) -> None:
    if not (hosts := result["results"]):
        say("There are no hosts. Add one with `cloud-pilot hosts add ALIAS USER@ADDRESS`.")
        return
    rows = [
        (
            host["alias"],
            f"{host['user']}@{host['address']}",
            host["port"],
            "at once" if host["autoApproveReads"] else "after approval",
            "ready" if host["ready"] else "no credential" if host["hostKey"] else "not pinned",
            host["description"],
        )
        for host in hosts
    ]
    table([("ALIAS", "LOGIN", "PORT", "READS", "STATE", "DESCRIPTION"), *rows])


def _logged_in(test: dict[str, Any]) -> str:
    return f"Logged in to {test['alias']} as {test['user']} in {test['ms']} ms."


@_command(_host_text)
def add(pilot: Pilot, options: Namespace) -> Result:
    editor = _editor(pilot, options)
    user, _, address = options.target.rpartition("@")
    if bool(user) == bool(options.user):
        raise InputError("Give the user once: as USER@ADDRESS, or with --user.")
    host = new_host(options.alias, {"user": user, **_given(options), "address": address})
    editor.check_new(host.alias)
    credential = credential_of(options, ask=False)
    host = edited(host, {"host_key": _host_key(pilot, options, host, ask=has_person())})
    if host.host_key and not credential:
        credential = credential_of(options, ask=has_person())
    was_on = has_hosts(pilot.settings)
    result = _saved(pilot, editor, editor.add(host, credential), test=has_person())
    if has_hosts(pilot.settings) and not was_on:
        result["warnings"].append(
            "This is the first host. Restart your MCP client, or the HTTP server, to list its tools."
        )
    return result


@_command(_host_text)
def edit(pilot: Pilot, options: Namespace) -> Result:
    editor = _editor(pilot, options)
    seen, fields = pilot.parts.inventory.get(options.alias), _given(options)
    credential = credential_of(options, ask=False)
    if key := _host_key(pilot, options, edited(seen, fields), ask=False):
        fields["host_key"] = key
    if not (fields or credential):
        raise InputError("Say what to change. `cloud-pilot hosts edit --help` lists the options.")
    return _saved(pilot, editor, editor.edit(seen, fields, credential))


@_command(_host_text)
def pin(pilot: Pilot, options: Namespace) -> Result:
    seen, editor = pilot.parts.inventory.get(options.alias), _editor(pilot, options)
    if not (key := _host_key(pilot, options, seen, ask=has_person())):
        raise InputError("There is no terminal at which to confirm a key. Give --fingerprint or --host-key.")
    return _saved(pilot, editor, editor.edit(seen, {"host_key": key}))


@_command(_host_text)
def credential(pilot: Pilot, options: Namespace) -> Result:
    seen, editor = pilot.parts.inventory.get(options.alias), _editor(pilot, options)
    if options.forget:
        return _saved(pilot, editor, editor.forget_credential(seen))
    require_pinned(seen)
    if not (given := credential_of(options, ask=has_person())):
        raise InputError("There is no terminal at which to ask. Give --key-file or --password-file.")
    return _saved(pilot, editor, editor.set_credential(seen, given), test=has_person())


@_command(_list_text)
def list_hosts(pilot: Pilot, options: Namespace) -> Result:
    return {"results": [shown(host) for host in pilot.parts.inventory.list()]}


@_command(_host_text)
def show(pilot: Pilot, options: Namespace) -> Result:
    return {"result": shown(pilot.parts.inventory.get(options.alias))}


@_command(lambda result: say(_logged_in(result["result"])))
def test(pilot: Pilot, options: Namespace) -> Result:
    found = host_health.log_in(pilot, Caller(local_caller()), options.alias)
    return {"warnings": found.pop("warnings"), "result": found}


@_command(lambda result: say(f"Removed {result['result']['removed']}."))
def remove(pilot: Pilot, options: Namespace) -> Result:
    seen, editor = pilot.parts.inventory.get(options.alias), _editor(pilot, options)
    editor.remove(seen)
    return {"result": {"removed": seen.alias}, "warnings": editor.warnings}


def _given(options: Namespace) -> dict[str, Any]:
    return {name: value for name in _FIELDS if (value := getattr(options, name, None)) is not None}


def _editor(pilot: Pilot, options: Namespace) -> Editor:
    """No option or config key lifts the question, since an agent that may run `cloud-pilot` can pass its own."""
    is_unattended = os.environ.get("CLOUD_PILOT_UNATTENDED") == "1" and not options.env_file
    if not (is_unattended or has_person()):
        raise RefusedError(
            "Only a person can change the catalog of hosts. Run this command yourself, on a terminal, or use the "
            "console. An agent's command is `cloud-pilot host`. For your own scripts, see docs/host-setup.md.",
            code="no_terminal",
        )
    return pilot.parts.host_editor(local_caller(), principal_of(pilot), None if is_unattended else confirm_change)


def _host_key(pilot: Pilot, options: Namespace, host: Host, *, ask: bool) -> str:
    return host_key_of(options, host, partial(host_health.offered_key, pilot, Caller(local_caller())), ask=ask)


def _saved(pilot: Pilot, editor: Editor, host: Host, *, test: bool = False) -> Result:
    warnings = list(editor.warnings)
    result: Result = {"result": shown(host), "warnings": warnings}
    if not host.host_key:
        warnings.append(f"No host key is pinned. Run `cloud-pilot hosts pin {host.alias}`.")
    if not host.credential:
        warnings.append(f"It has no key or password. Run `cloud-pilot hosts credential {host.alias}`.")
    if not has_hosts(pilot.settings):
        warnings.append("Agents get no host tools until the configuration has hosts.enabled: true.")
    if test and host.is_ready:
        try:
            result["test"] = host_health.log_in(pilot, Caller(local_caller()), host.alias)
            warnings += result["test"].pop("warnings")
        except PilotError as error:
            warnings.append(f"It is saved, but logging in failed. {error}")
    return result
