"""The instructions that a client gives its model, tailored to the configured accounts."""

from cloud_pilot.config.model import AccountConfig, Config
from cloud_pilot.persona.texts import FOLDER, prose

# Some clients cut instructions at 2 KB.
_ACCOUNT_BYTES = 600


def instructions(config: Config) -> str | None:
    persona = config.persona
    if not persona.enabled:
        return None
    text = persona.instructions_override
    if not text:
        base = prose(FOLDER / "instructions.md")
        # All callers get the same instructions, so with roles they must not name accounts.
        accounts = "- call status for yours" if config.roles else _accounts(config)
        text = f"{base}\n\nAccounts (the first of each cloud is its default):\n{accounts}"
    return "\n\n".join(filter(None, (text, persona.additional_guidance)))


def _accounts(config: Config) -> str:
    lines: list[str] = []
    for account in config.providers:
        line = _account(account)
        if sum(map(len, lines)) + len(line) > _ACCOUNT_BYTES:
            lines.append(f"- {len(config.providers) - len(lines)} more: call status")
            break
        lines.append(line)
    return "\n".join(lines)


def _account(account: AccountConfig) -> str:
    facts: list[str] = [account.type, account.region, account.mode]
    for label, values in (("services", account.allowed_services), ("regions", account.allowed_regions)):
        if values:
            facts.append(f"only the {label} {' '.join(values)}" if len(values) <= 8 else f"only some {label}")
    if account.organization:
        facts.append("with its organisation's accounts")
    return f"- {account.label}: {', '.join(filter(None, facts))}"
