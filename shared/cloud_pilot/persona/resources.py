"""The resources that one caller has. Each is written when it is read."""

import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cloud_pilot.config.load import Settings
from cloud_pilot.config.model import Config, Role
from cloud_pilot.gate.policy import IMPLIED_APPROVAL
from cloud_pilot.gate.roles import has_tool
from cloud_pilot.persona.access import accounts_of, clouds_of
from cloud_pilot.persona.instructions import account_lines, principles
from cloud_pilot.persona.shelf import CLOUD_NAMES, Workflow, clouds_with_guides, guide, guide_title, workflows
from cloud_pilot.persona.texts import FOLDER, prose


class Resource(NamedTuple):
    title: str
    text: Callable[[], str]
    mime_type: str = "text/markdown"
    is_listed: bool = True
    """One that the caller could not follow can still be read, as in `search`."""


def resources(settings: Settings, role: Role | None) -> dict[str, Resource]:
    """By URI."""
    config = settings.config
    usable = _usable(config, role)
    found = {"persona/overview": Resource("How to work here, and your accounts", partial(_overview, settings, role))}
    for cloud in clouds_of(config.providers, role):
        name = CLOUD_NAMES[cloud]
        if cloud in clouds_with_guides():
            found[f"persona/{cloud}"] = Resource(guide_title(cloud), partial(guide, cloud))
        safety = partial(_safety, config, role, cloud)
        found[f"safety/{cloud}"] = Resource(f"What policy allows you on {name}", safety, "application/json")
        for flow in workflows(config.persona).values():
            if not flow.prompt:
                title, text = f"{flow.title} ({name})", partial(flow.text, cloud)
                found[f"workflows/{flow.name}/{cloud}"] = Resource(title, text, is_listed=flow.name in usable)
    return {f"cloud-pilot://{path}": resource for path, resource in found.items()}


def _usable(config: Config, role: Role | None) -> dict[str, Workflow]:
    return workflows(config.persona, has_tofu=config.tofu.enabled and has_tool(role, "tofu"))


def _overview(settings: Settings, role: Role | None) -> str:
    config = settings.config
    persona = config.persona
    sections = [
        "# cloud-pilot",
        persona.instructions_override or f"{principles(settings, role)}\n\n{prose(FOLDER / 'overview.md')}",
        "## Your accounts",
        "\n".join(account_lines(accounts_of(config.providers, role))) or "Call status for them.",
    ]
    if flows := _usable(config, role):
        listed = "\n".join(f"- `guide:{flow.name}`: {flow.title}" for flow in flows.values())
        sections += ["## Workflows", "Give one of these to search as its query.", listed]
    if persona.additional_guidance:
        sections += ["## From the operator", persona.additional_guidance]
    return "\n\n".join(sections)


def _safety(config: Config, role: Role | None, cloud: str) -> str:
    accounts = [each for each in accounts_of(config.providers, role) if each.type == cloud]
    document = {
        "provider": cloud,
        "accounts": [
            {
                "name": account.label,
                "mode": account.mode,
                "approval": account.approval or IMPLIED_APPROVAL[account.mode],
                "dryRunPolicy": account.dry_run_policy,
                "allowSecrets": account.allow_secrets,
                "allowedServices": account.allowed_services or "all",
                "allowedRegions": account.allowed_regions or "all",
                "blockedActions": [*account.blocked_actions, *account.blocked_new_actions],
            }
            for account in accounts
        ],
        "audit": {"type": config.audit.type},
        "note": "status also lists an organisation's member accounts. The cloud's own permissions apply as well.",
    }
    return json.dumps(document, indent=1)
