"""The pages of Hosts. No page is ever given a key, a password or a passphrase, not even to fill a form in again."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from starlette.responses import Response

from cloud_pilot import host_health
from cloud_pilot.errors import InputError, NotFoundError, PilotError, RefusedError
from cloud_pilot.gate.roles import has_host
from cloud_pilot.hosts.model import FINGERPRINT_COMMAND, Host, fingerprint_of
from cloud_pilot.toolsets import has_hosts
from mcp_edge.console.door import Door
from mcp_edge.console.view import Endpoint, View, Visit, console_area, status_of
from mcp_edge.pages.headers import redirect

_AREA = console_area(Path(__file__).parent)
_LIST = "/console/hosts"
# Not under _LIST, where any word could be an alias.
_NEW = "/console/new-host"


def hosts_view(door: Door) -> View:
    endpoints = [
        Endpoint(_LIST, _list),
        Endpoint(_NEW, _form),
        Endpoint(_NEW, partial(_posted, door, _form), "POST"),
        Endpoint(_LIST + "/{alias}", _host),
        Endpoint(_LIST + "/{alias}", partial(_posted, door, _host), "POST"),
        Endpoint(_LIST + "/{alias}/edit", _form),
        Endpoint(_LIST + "/{alias}/edit", partial(_posted, door, _form), "POST"),
    ]
    return View("hosts", _AREA, endpoints, lambda config: config.hosts.enabled is not False)


def _list(visit: Visit) -> Response:
    everyone = visit.pilot.parts.inventory.list()
    hosts = [host for host in everyone if has_host(visit.visitor.role, host.alias)]
    return _page(visit, "hosts.html", hosts=hosts, is_off=bool(hosts) and not has_hosts(visit.pilot.settings))


def _host(visit: Visit, **values: Any) -> Response:
    host, version = _seen(visit)
    names = visit.pilot.parts.people.names([host.credential.set_by] if host.credential else [])
    values = {"tested": None, "offered": "", **values}
    return _page(
        visit,
        "host.html",
        host=host,
        version=version,
        names=names,
        command=FINGERPRINT_COMMAND,
        offered_fingerprint=values["offered"] and fingerprint_of(values["offered"]),
        **values,
    )


def _form(visit: Visit, **values: Any) -> Response:
    from mcp_edge.console.hosts.forms import typed

    _require_editor(visit)
    host, version = _seen(visit) if "alias" in visit.request.path_params else (None, "")
    # What was typed stays with the version that it was typed over.
    version = visit.form.get("version", version)
    return _page(visit, "form.html", host=host, version=version, typed=typed(visit.form, host), **values)


def _posted(door: Door, again: Callable[..., Response], visit: Visit) -> Response:
    action = visit.form.get("action", "") if again is _host else "save"
    if action != "test":
        _require_editor(visit)
    if not visit.has_code:
        return again(visit, status=403, wrong_code=True)
    try:
        return _act(door, visit, action)
    except PilotError as error:
        return again(visit, status=status_of(error), problem=error, action=action)


def _act(door: Door, visit: Visit, action: str) -> Response:
    from cloud_pilot.hosts.editing import conflict, new_host
    from mcp_edge.console.hosts.forms import credential_in, fields_in

    pilot, caller, form = visit.pilot, visit.visitor.caller, visit.form
    editor = partial(pilot.parts.host_editor, caller.name)
    if "alias" not in visit.request.path_params:
        host = new_host(form.get("alias", ""), fields_in(form))
        if not has_host(visit.visitor.role, host.alias):
            raise RefusedError("Your role does not have a host of that alias. Choose one that its `hosts` match.")
        was_on = has_hosts(pilot.settings)
        editor(door.principal()).add(host)
        return redirect(f"{_LIST}/{host.alias}?done={'add' if was_on == has_hosts(pilot.settings) else 'first'}")
    host, version = _seen(visit)
    if action == "test":
        return _host(visit, tested=host_health.log_in(pilot, caller, host.alias))
    if form.get("version") != version:
        raise conflict()
    if action == "fetch":
        return _host(visit, offered=host_health.offered_key(pilot, caller, host))
    editing = editor(door.principal())
    if action == "save":
        editing.edit(host, fields_in(form))
    elif action == "pin":
        # With no key given, this is refused, and does not unpin.
        editing.edit(host, {"host_key": form.get("host_key", "").strip() or "none"})
    elif action in ("key", "password"):
        editing.set_credential(host, credential_in(form))
    elif action == "forget":
        editing.forget_credential(host)
    elif action == "remove":
        editing.remove(host)
    else:
        raise InputError("There is no such action.")
    done = "left" if editing.warnings else "credential" if action in ("key", "password") else action
    return redirect(f"{_LIST}{f'/{host.alias}' * (action != 'remove')}?done={done}")


def _seen(visit: Visit) -> tuple[Host, str]:
    """One that the visitor may not see is as if it did not exist."""
    alias = visit.request.path_params["alias"].strip().lower()
    if not has_host(visit.visitor.role, alias):
        raise NotFoundError("There is no such host among those of your role.")
    return visit.pilot.parts.inventory.versioned(alias)


def _may_edit(visit: Visit) -> bool:
    return visit.visitor.role is None or visit.visitor.role.edit_hosts


def _require_editor(visit: Visit) -> None:
    if not _may_edit(visit):
        raise RefusedError("Changing hosts takes a role with editHosts. Ask the operator for one.")


def _page(visit: Visit, template: str, **values: Any) -> Response:
    return visit.page(
        template,
        here=visit.request.url.path,
        csp={"script-src": "'self'"} if visit.code else None,
        needs_code=bool(visit.code),
        code=visit.code if visit.has_code else "",
        may_edit=_may_edit(visit),
        done=visit.request.query_params.get("done", ""),
        **{"problem": None, "action": "", "wrong_code": False, **values},
    )
