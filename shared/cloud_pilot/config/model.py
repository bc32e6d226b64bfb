"""The keys of config.yaml, which spells them in camel case, and their defaults."""

import re
from dataclasses import dataclass, field, make_dataclass
from typing import Literal
from unicodedata import normalize
from urllib.parse import urlsplit

from cloud_pilot.clouds import CLOUDS, Provider
from cloud_pilot.config.access import Http, Sender
from cloud_pilot.config.agent_roles import CreatedRoles, created_roles
from cloud_pilot.config.cloud_keys import check_cloud_keys
from cloud_pilot.config.hcp import HcpTerraform
from cloud_pilot.config.hosts import Hosts
from cloud_pilot.config.rules import NAME, NAME_RULE, is_loopback, require
from cloud_pilot.config.tofu import Tofu
from cloud_pilot.config.vault import VaultAuth
from cloud_pilot.spelling import did_you_mean

Tool = Literal["search", "query", "execute", "tofu", "status"]
AuthType = Literal["env", "vault", "azure-ad", "federation"]
Mode = Literal["read-only", "read-write", "full"]

LONGEST_SECONDS = 840
_DAY = 86_400
_ROLE_NAME = re.compile(r"([\w+=,.@-]+/)*[\w+=,.@-]+")


@dataclass(frozen=True)
class Organization:
    """Makes every active account of the organisation reachable, under the policy of the entry that has this."""

    role: str = "OrganizationAccountAccessRole"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    write_role: str = ""
    direct: bool = False
    """Whether the members' roles are assumed with the process's own credentials, and not through the entry's role."""

    def __post_init__(self) -> None:
        require(
            _ROLE_NAME.fullmatch(self.role) and _ROLE_NAME.fullmatch(self.write_role or self.role),
            "role and writeRole must look like NAME or PATH/NAME, as after role/ in an ARN",
        )


@dataclass(frozen=True)
class AccountConfig:
    type: Provider
    name: str = ""
    id: str = ""
    region: str = ""
    endpoint: str = ""
    profile: str = ""
    role_arn: str = ""
    write_role_arn: str = ""
    external_id: str = field(default="", repr=False)
    organization: Organization | None = None
    auth: AuthType | None = None
    vault_path: str = ""
    cloud: str = ""
    subscription_id: str = ""
    tenant_id: str = ""
    client_id: str = ""
    project: str = ""
    quota_project: str = ""
    service_account: str = ""
    workload_identity_provider: str = ""
    mode: Mode = "read-only"
    approval: Literal["none", "destructive", "all"] | None = None
    dry_run_policy: Literal["enforced", "optional", "disabled"] = "enforced"
    allow_secrets: bool = False
    allowed_services: tuple[str, ...] = ()
    blocked_actions: tuple[str, ...] = ()
    blocked_new_actions: tuple[str, ...] = ()
    allowed_regions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(NAME.fullmatch(self.label), NAME_RULE)
        check_cloud_keys(self.type, vars(self))
        if self.write_role_arn:
            require(self.role_arn, "writeRoleArn needs roleArn, the role for reads")
            require(
                self.write_role_arn.split(":role/")[0] == self.role_arn.split(":role/")[0],
                "writeRoleArn must be the ARN of a role in the same account as roleArn",
            )
        require(
            not self.endpoint or re.match(r"https?://[^/\s]+", self.endpoint),
            "endpoint must be a URL that starts with https:// or http://",
        )
        if self.id:
            require(not self.role_arn or f"::{self.id}:" in self.role_arn, "id and roleArn name different accounts")
            other = (self.subscription_id or self.project or self.id).lower()
            require(other == self.id.lower(), "id and subscriptionId or project name different accounts")

    @property
    def account_id(self) -> str:
        """The cloud's own id for the account, if the entry gives it."""
        given = self.id or self.subscription_id or self.project
        return given.lower() or "".join(re.findall(r"::(\d+):role/", self.role_arn)[:1])

    @property
    def created_roles(self) -> CreatedRoles | None:
        """None unless the account's roles are those of infra/agent-roles.yaml."""
        return created_roles(self.write_role_arn or self.role_arn)

    @property
    def label(self) -> str:
        """The name by which callers choose this account."""
        return normalize("NFC", self.name) or self.type


@dataclass(frozen=True)
class Auth:
    type: Literal["env", "vault", "azure-ad"] = "env"
    vault: VaultAuth = field(default_factory=VaultAuth)


_MIRRORED = [(name, str, field(default="")) for name, cloud in CLOUDS.items() if not cloud.has_installed_specs]


@dataclass(frozen=True)
class Mirrors(make_dataclass("ByCloud", _MIRRORED, frozen=True)):  # type: ignore[misc]
    """Addresses to download specs from, in place of the vendors' own. Each cloud that downloads them has a key."""

    def __post_init__(self) -> None:
        for name, url in vars(self).items():
            parts = urlsplit(url)
            is_safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
            require(
                not url or (is_safe and parts.hostname and not re.search(r"[@?#\s]", url)),
                f"{name} must be an https URL with no user name or query. Put a mirror's password in ~/.netrc",
            )


@dataclass(frozen=True)
class Specs:
    cache_dir: str = ""
    dynamic: bool = True
    offline: bool = False
    catalog_ttl_days: float = 7
    spec_ttl_days: float = 30
    max_memory_specs: int = 10
    mirrors: Mirrors = field(default_factory=Mirrors)

    def __post_init__(self) -> None:
        require(self.catalog_ttl_days > 0, "catalogTtlDays must be above 0. To never refresh, set dynamic: false")


@dataclass(frozen=True)
class SandboxConfig:
    memory_limit_mb: int = 128
    timeout_ms: int | None = None
    max_calls: int = 5_000

    def __post_init__(self) -> None:
        require(8 <= self.memory_limit_mb <= 2048, "memoryLimitMB must be from 8 to 2048")
        require(
            self.timeout_ms is None or 1 <= self.timeout_ms <= LONGEST_SECONDS * 1000,
            "timeoutMs must be from 1 to 840000 (14 minutes)",
        )
        require(self.max_calls > 0, "maxCalls must be at least 1")


@dataclass(frozen=True)
class AuditConfig:
    """`s3` writes to the store's bucket; `path` is for `file`."""

    type: Literal["file", "console", "s3"] = "file"
    path: str = ""


@dataclass(frozen=True)
class StoreConfig:
    type: Literal["embedded", "aws"] = "embedded"
    table: str = ""
    bucket: str = ""
    region: str = ""
    profile: str = ""
    endpoint: str = ""

    def __post_init__(self) -> None:
        if self.type == "embedded":
            # Instances that were meant to share a store would each keep their own, and run a change once each.
            require(not self.table and not self.bucket, "table and bucket need type: aws. Set it, or remove them")
            return
        require(re.fullmatch(r"[\w.-]{3,255}", self.table, re.ASCII), "table must be the name of a DynamoDB table")
        require(re.fullmatch(r"[a-z0-9][a-z0-9.-]{2,62}", self.bucket), "bucket must be the name of an S3 bucket")
        require(
            not self.endpoint or re.match(r"https?://[^/\s]+", self.endpoint),
            "endpoint must be a URL that starts with https:// or http://",
        )


@dataclass(frozen=True)
class Changes:
    preview_seconds: float = 600
    keep_days: float = 30

    def __post_init__(self) -> None:
        require(0 < self.preview_seconds <= _DAY, "previewSeconds must be above 0 and at most 86400")
        require(0 < self.keep_days <= 366, "keepDays must be above 0 and at most 366")


@dataclass(frozen=True)
class Webhook:
    url: str = field(default="", repr=False)
    url_env: str = ""
    secret: str = field(default="", repr=False)
    secret_env: str = ""
    format: Literal["json", "slack", "teams"] = "json"

    def __post_init__(self) -> None:
        require(bool(self.url) != bool(self.url_env), "give either url, or urlEnv with the name of a variable")
        require(not (self.secret and self.secret_env), "give either secret, or secretEnv with the name of a variable")
        require(
            self.secret or self.secret_env or self.format != "json",
            "format json needs secret or secretEnv, so that the receiver can tell who sent a message",
        )


@dataclass(frozen=True)
class Approvals:
    expiry_seconds: float = 600
    second_person: bool = False
    webhook: Webhook | None = None

    def __post_init__(self) -> None:
        require(0 < self.expiry_seconds <= _DAY, "expirySeconds must be above 0 and at most 86400")


@dataclass(frozen=True)
class Role:
    """What a caller has. It can only narrow an account's own policy."""

    tools: tuple[Tool | Literal["hosts", "terraform"], ...] = ("search", "query", "execute", "tofu", "status")
    accounts: tuple[str, ...] = ("*",)
    mode: Mode = "read-only"
    allow_secrets: bool = True
    workspaces: tuple[str, ...] = ()
    """Those of others that it may use too."""
    approver: bool = False
    """Whether a person who has it may open the console, and decide on changes in its accounts, workspaces and hosts."""
    hosts: tuple[str, ...] = ()
    """Aliases, with wildcards. `accounts` gives none."""
    edit_hosts: bool = False
    """Whether an approver may also add, change and remove the role's hosts there, and enter their credentials."""


@dataclass(frozen=True)
class Persona:
    enabled: bool = True
    instructions_override: str = ""
    additional_guidance: str = ""
    enable_prompts: bool = True
    enable_resources: bool = True


@dataclass(frozen=True)
class Config:
    providers: tuple[AccountConfig, ...] = (AccountConfig("aws"),)
    transport: Literal["stdio", "http"] = "stdio"
    http: Http = field(default_factory=Http)
    auth: Auth = field(default_factory=Auth)
    specs: Specs = field(default_factory=Specs)
    sandbox: SandboxConfig = field(default_factory=SandboxConfig)
    audit: AuditConfig = field(default_factory=AuditConfig)
    store: StoreConfig = field(default_factory=StoreConfig)
    changes: Changes = field(default_factory=Changes)
    approvals: Approvals = field(default_factory=Approvals)
    roles: dict[str, Role] = field(default_factory=dict)
    senders: tuple[Sender, ...] = ()
    persona: Persona = field(default_factory=Persona)
    tofu: Tofu = field(default_factory=Tofu)
    hcp_terraform: HcpTerraform = field(default_factory=HcpTerraform)
    hosts: Hosts = field(default_factory=Hosts)

    def __post_init__(self) -> None:
        require(
            self.providers or self.hosts.enabled or self.hcp_terraform.organization,
            "providers is empty. List an account, or remove the key to use the default one",
        )
        seen = set()
        for account in self.providers:
            label = account.label.lower()
            require(label not in seen, f"Two providers are called {account.label}. Give each its own name")
            seen.add(label)
        require(
            len(self.senders) == len({each.name for each in self.senders}) == len({e.role_id for e in self.senders}),
            "Two senders have the same name or roleId. List each once",
        )
        key_roles = filter(None, (key.role for key in self.http.api_keys))
        for role in (*key_roles, *self.http.oauth.roles, *(sender.role for sender in self.senders)):
            require(
                role in self.roles,
                f"There is no role {role!r}.{did_you_mean(role, self.roles) or ' Add it under roles'}",
            )
