"""What the configuration and search know of Huawei Cloud."""

from cloud_pilot.cloud_facts import ENV_OR_VAULT, TEXT, Cloud
from cloud_pilot.probes import File, Variables

CLOUD = Cloud(
    "Huawei Cloud",
    rank=5,
    keys={
        "id": (r"[0-9a-f]{32}", "the account's id, which its APIs call domain_id: 32 hexadecimal digits"),
        "auth": ENV_OR_VAULT,
        "profile": TEXT,
    },
    defaults={"region": ("HUAWEICLOUD_SDK_REGION", "HW_REGION_NAME")},
    probes=(
        Variables("HUAWEICLOUD_SDK_AK HUAWEICLOUD_SDK_SK"),
        File("~/.huaweicloud/credentials", "HUAWEICLOUD_SDK_CREDENTIALS_FILE"),
        Variables("HUAWEICLOUD_SDK_ID_TOKEN_FILE"),
        Variables("HC_CONTAINER_CREDENTIALS_FULL_URI"),
    ),
    mentions="huawei(?:cloud)?|hcloud|obsutil",
)
