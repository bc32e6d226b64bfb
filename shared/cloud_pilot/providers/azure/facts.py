"""What the configuration and search know of Azure."""

from cloud_pilot.cloud_facts import Cloud
from cloud_pilot.probes import File, Variables

_GUID = (r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "a GUID")

CLOUD = Cloud(
    "Azure",
    rank=2,
    keys={
        "id": _GUID,
        "auth": ("env|vault|azure-ad|federation", "env, vault, azure-ad or federation"),
        "cloud": ("public|china|usgov", "public, china or usgov"),
        "subscription_id": _GUID,
        "tenant_id": (r"[A-Za-z0-9][A-Za-z0-9.-]*", "a tenant's GUID or domain"),
        "client_id": _GUID,
    },
    federation_needs=("tenant_id", "client_id"),
    defaults={"subscription_id": ("AZURE_SUBSCRIPTION_ID",)},
    probes=(
        Variables("AZURE_CLIENT_SECRET AZURE_TENANT_ID AZURE_CLIENT_ID"),
        Variables("AZURE_CLIENT_CERTIFICATE_PATH AZURE_TENANT_ID AZURE_CLIENT_ID"),
        # `az logout` leaves the file, with no subscription in it.
        File("~/.azure", "AZURE_CONFIG_DIR", "azureProfile.json", '"tenantId"'),
        Variables("AZURE_FEDERATED_TOKEN_FILE AZURE_TENANT_ID AZURE_CLIENT_ID"),
        Variables("IDENTITY_ENDPOINT"),
    ),
    deployed_auth=("federation", "vault"),
    has_dotted_names=True,
    mentions=r"azure(?:rm)?|microsoft(?=\.[a-z])|^az(?= )",
)
