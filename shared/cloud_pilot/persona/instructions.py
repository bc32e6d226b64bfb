"""The instructions that a client gives its model, tailored to what is configured."""

from collections.abc import Sequence

from cloud_pilot.config.load import Settings
from cloud_pilot.config.model import AccountConfig, Role
from cloud_pilot.gate.roles import sets_of
from cloud_pilot.persona.texts import FOLDER, prose

# Some clients cut instructions at 2 KB, and they count towards every conversation's context.
_MOST_BYTES = 1_800
_ACCOUNT_BYTES = 500


def instructions(settings: Settings) -> str | None:
    config = settings.config
    persona = config.persona
    if not persona.enabled:
        return None
    text = persona.instructions_override
    if not text:
        base = principles(settings, None)
        # All callers get the same instructions, so with roles they must not name accounts.
        accounts = (
            "- call status for yours. Your role may lack some of these tools."
            if config.roles
            else _within(account_lines(config.providers), min(_ACCOUNT_BYTES, _MOST_BYTES - len(base)))
        )
        text = f"{base}\n\nAccounts (the first of each cloud is its default):\n{accounts}"
    return "\n\n".join(filter(None, (text, persona.additional_guidance)))


def principles(settings: Settings, role: Role | None) -> str:
    """With a line for each optional set of tools that is on."""
    sets = sets_of(settings, role)
    names = ["base", *(["workflows"] if settings.config.persona.enable_prompts else []), *sets]
    return "\n".join(prose(FOLDER / "instruction_lines" / f"{name}.md") for name in names)


def account_lines(accounts: Sequence[AccountConfig]) -> list[str]:
    return list(map(_account, accounts))


def _within(lines: list[str], room: int) -> str:
    for count, line in enumerate(lines):
        if (room := room - len(line.encode()) - 1) < 0:
            return "\n".join([*lines[:count], f"- {len(lines) - count} more: call status"])
    return "\n".join(lines)


def _account(account: AccountConfig) -> str:
    facts: list[str] = [account.type, account.region, account.mode]
    for label, values in (("services", account.allowed_services), ("regions", account.allowed_regions)):
        if values:
            facts.append(f"only the {label} {' '.join(values)}" if len(values) <= 8 else f"only some {label}")
    if account.organization:
        facts.append("with its organisation's accounts")
    return f"- {account.label}: {', '.join(filter(None, facts))}"
