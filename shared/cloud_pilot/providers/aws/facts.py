"""What the configuration and search know of AWS."""

from cloud_pilot.cloud_facts import ENV_OR_VAULT, TEXT, Cloud
from cloud_pilot.probes import File, Variables

_ROLE = (r"arn:[\w-]+:iam::\d{12}:role/[\w+=,.@/-]+", "like arn:aws:iam::111122223333:role/NAME")

CLOUD = Cloud(
    "AWS",
    rank=1,
    keys={
        "id": (r"[0-9]{12}", "12 digits. Quote one that starts with 0"),
        "auth": ENV_OR_VAULT,
        "profile": TEXT,
        "role_arn": _ROLE,
        "write_role_arn": _ROLE,
        "external_id": TEXT,
    },
    defaults={"region": ("AWS_REGION", "AWS_DEFAULT_REGION")},
    probes=(
        Variables("AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"),
        Variables("AWS_PROFILE"),
        File("~/.aws/credentials", "AWS_SHARED_CREDENTIALS_FILE"),
        File("~/.aws/config", "AWS_CONFIG_FILE"),
        Variables("AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_ARN"),
        Variables("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
        Variables("AWS_CONTAINER_CREDENTIALS_FULL_URI"),
        File("/sys/class/dmi/id/sys_vendor", holds="Amazon EC2"),
    ),
    deployed_auth=("env",),
    has_installed_specs=True,
    mentions="aws|amazon",
)
