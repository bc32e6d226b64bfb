"""What the configuration and search know of Alibaba Cloud."""

from cloud_pilot.cloud_facts import ENV_OR_VAULT, TEXT, Cloud
from cloud_pilot.probes import File, Variables

CLOUD = Cloud(
    "Alibaba Cloud",
    rank=4,
    keys={
        "id": (r"[0-9]{8,20}", "the account's number"),
        "auth": ENV_OR_VAULT,
        "profile": TEXT,
        "role_arn": (r"acs:ram::\d+:role/[\w.-]+", "like acs:ram::1234567890123456:role/NAME"),
        "external_id": TEXT,
    },
    defaults={"region": ("ALIBABA_CLOUD_REGION", "ALIBABA_CLOUD_REGION_ID")},
    probes=(
        Variables("ALIBABA_CLOUD_ACCESS_KEY_ID ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
        File("~/.alibabacloud/credentials.ini", "ALIBABA_CLOUD_CREDENTIALS_FILE"),
        File("~/.aliyun/config.json"),
        Variables("ALIBABA_CLOUD_CREDENTIALS_URI"),
        Variables("ALIBABA_CLOUD_OIDC_TOKEN_FILE ALIBABA_CLOUD_ROLE_ARN ALIBABA_CLOUD_OIDC_PROVIDER_ARN"),
        Variables("ALIBABA_CLOUD_ECS_METADATA"),
    ),
    mentions="alibaba|aliyun|alicloud|ossutil",
)
