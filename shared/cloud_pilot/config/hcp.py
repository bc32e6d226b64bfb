"""The keys that say which organisations of HCP Terraform may be read, and how to reach them."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cloud_pilot.config.connections import check_secrets
from cloud_pilot.config.rules import is_secure_url, require
from cloud_pilot.errors import ConfigError

TOKEN_VARIABLE = "TERRAFORM_API_TOKEN"
# No such name or id can be more than one segment of a path, or a step up in it.
SEGMENT = re.compile(r"[\w-][\w.-]{0,254}", re.ASCII)


def token_secret(stage: str) -> str:
    """Where a deployment keeps the token. Only its execute function may read it."""
    return f"cloud-pilot/{stage}/hcp-terraform-token"


@dataclass(frozen=True)
class HcpTerraform:
    organization: str = ""
    """The default one. Without it the tools are off."""
    allowed_organizations: tuple[str, ...] = field(default=(), metadata={"words": True})
    token: str = field(default="", repr=False)
    token_env: str = ""
    base_url: str = "https://app.terraform.io/api/v2"
    timeout_ms: int = 15_000

    def __post_init__(self) -> None:
        check_secrets(self, "token")
        require(is_secure_url(self.base_url), "baseUrl must be an https URL with no user name or query")
        require(0 < self.timeout_ms <= 600_000, "timeoutMs must be from 1 to 600000")
        require(
            all(SEGMENT.fullmatch(name) for name in (self.organization or "off", *self.allowed_organizations)),
            "an organisation's name has only letters, digits, - and _, and no wildcard",
        )
        require(
            self.organization or not (self.allowed_organizations or self.token or self.token_env),
            "organization is missing. Name the default one, here or in TERRAFORM_ORGANIZATION",
        )

    @property
    def organizations(self) -> tuple[str, ...]:
        return self.allowed_organizations or (self.organization,)

    def allowed(self, name: str) -> str | None:
        """The allowlist's own spelling of the name, if it is there in any letter case."""
        return next((each for each in self.organizations if name.isascii() and each.lower() == name.lower()), None)

    @property
    def origin(self) -> str:
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc}"

    @property
    def api_url(self) -> str:
        """A host alone stands for its API."""
        return self.origin + (urlsplit(self.base_url).path.rstrip("/") or "/api/v2")

    def check_deployable(self) -> None:
        if self.token or self.token_env:
            raise ConfigError(
                "A deployment's edge reads its config, and must not hold the HCP Terraform token. Remove "
                f"hcpTerraform.token and tokenEnv, and keep the token in the secret {token_secret('STAGE')}."
            )
