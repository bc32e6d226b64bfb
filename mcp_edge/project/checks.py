"""Checks cloud-pilot's own set-up on this machine. It asks no network, and builds and downloads nothing."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from cloud_pilot.config.load import Settings
from cloud_pilot.errors import PilotError
from cloud_pilot.toolsets import TOOL_SETS

_NAMED = 5


class Finding(NamedTuple):
    check: str
    outcome: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str = ""


Check = Callable[[Settings], Iterator[Finding]]


def findings(settings: Settings | None) -> Iterator[Finding]:
    """Without settings, the config did not load."""
    checks: dict[str, Check] = {"catalog": _catalogs, "tofu": _tofu, "confinement": _confinement}
    if settings:
        accounts = ", ".join(f"{account.label} ({account.mode})" for account in settings.config.providers)
        yield Finding(
            "config", "ok", f"{settings.file or 'No file, so the defaults apply'}. Accounts: {accounts or 'none'}."
        )
        optional = {"hosts": _hosts, "terraform": _hcp_terraform}
        checks |= {tools.name: optional[tools.name] for tools in TOOL_SETS if tools.is_on(settings)}
    for name, check in checks.items():
        try:
            yield from check(settings) if settings else [Finding(name, "skipped", "It needs a config that loads.")]
        except PilotError as error:
            yield Finding(name, "failed", error.message)
        except OSError as error:
            yield Finding(name, "failed", f"{error}.", "Check the path and its permissions.")


def _catalogs(settings: Settings) -> Iterator[Finding]:
    from cloud_pilot.editions.settings import library_of, providers_of

    library = library_of(settings)
    for provider in providers_of(settings.config):
        described, catalog = library.describe(provider), library.installed(provider)
        refresh = f"Run `cloud-pilot catalog refresh --provider {provider}`."
        if failure := described.get("failure"):
            outcome: Literal["warning", "failed"] = "warning" if catalog else "failed"
            yield Finding("catalog", outcome, f"{provider}: the last build failed. {failure}", refresh)
        elif catalog:
            size = f"{described['operations']:,} operations, obtained on {described['obtained'][:10]}"
            yield Finding("catalog", "ok", f"{provider}: {size}.")
        elif "building" in described:
            yield Finding("catalog", "warning", f"{provider}: being built.", "See `cloud-pilot catalog status`.")
        else:
            yield Finding("catalog", "warning", f"{provider}: not built yet.", refresh)
        for account in settings.config.providers:
            names_calls = account.allowed_services or account.blocked_actions or account.blocked_new_actions
            if catalog and account.type == provider and names_calls:
                from cloud_pilot.gate.policy import policy_of

                try:
                    policy_of(account, catalog)
                except PilotError as error:
                    yield Finding("policy", "failed", error.message)


def _tofu(settings: Settings) -> Iterator[Finding]:
    config = settings.config.tofu
    found = shutil.which(Path(config.binary).expanduser())
    where = f"The program is {found}." if found else f"The program {config.binary} was not found."
    install = "" if found else "Install OpenTofu, or give its path as tofu.binary."
    if config.enabled:
        yield Finding("tofu", "ok" if found else "failed", where, install)
    else:
        yield Finding("tofu", "skipped", f"It is off. {where}", f"To use it, set tofu.enabled. {install}".strip())


def _confinement(settings: Settings) -> Iterator[Finding]:
    config = settings.config.tofu
    if not config.enabled:
        yield Finding("confinement", "skipped", "Only OpenTofu needs it.")
    elif config.confinement == "off":
        detail = "It is off, so HCL can read every file that this user can."
        yield Finding("confinement", "warning", detail, "Remove `tofu.confinement: off`.")
    else:
        from cloud_pilot.tofu.confinement.choose import confinement_for

        kind = confinement_for(config, settings.cache_dir / "tofu" / "jobs").name
        yield Finding("confinement", "ok", f"{kind} passed its self-test.")


def _hosts(settings: Settings) -> Iterator[Finding]:
    if settings.config.store.type != "embedded":
        yield Finding("hosts", "skipped", "They are kept in DynamoDB.", "See `cloud-pilot hosts list`.")
        return
    from cloud_pilot.hosts.inventory import Inventory
    from cloud_pilot.store.stores import open_stores

    hosts = Inventory(open_stores(settings).records).list()
    if not hosts:
        yield Finding("hosts", "warning", "There are none.", "Add one with `cloud-pilot hosts add`.")
    elif all(host.is_ready for host in hosts):
        yield Finding("hosts", "ok", f"{len(hosts)}, each with a pinned host key and a credential. None was contacted.")
    for lack, command, aliases in (
        ("pinned host key", "pin", [host.alias for host in hosts if not host.host_key]),
        ("key or password", "credential", [host.alias for host in hosts if not host.credential]),
    ):
        if aliases:
            named = ", ".join(aliases[:_NAMED]) + f" and {len(aliases) - _NAMED} more" * (len(aliases) > _NAMED)
            yield Finding(
                "hosts", "warning", f"No {lack}: {named}.", f"Run `cloud-pilot hosts {command} {aliases[0]}`."
            )


def _hcp_terraform(settings: Settings) -> Iterator[Finding]:
    from cloud_pilot.config.hcp import TOKEN_VARIABLE

    config = settings.config.hcp_terraform
    variable, scope = config.token_env or TOKEN_VARIABLE, f"{', '.join(config.organizations)} at {config.origin}"
    if config.token or os.environ.get(variable, "").strip():
        source = "config:hcpTerraform.token" if config.token else f"env:{variable}"
        yield Finding("terraform", "ok", f"{scope}, with the token in {source}. It was not tried.")
    else:
        yield Finding("terraform", "failed", f"{scope}, but no token.", f"Set {variable} to a team's token that reads.")
