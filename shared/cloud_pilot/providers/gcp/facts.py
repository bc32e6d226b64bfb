"""What the configuration and search know of Google Cloud."""

from cloud_pilot.cloud_facts import Cloud
from cloud_pilot.probes import File, Variables

_PROJECT = (r"([a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*", "a project's id, such as acme-prod")

CLOUD = Cloud(
    "Google Cloud",
    rank=3,
    keys={
        "id": _PROJECT,
        "auth": ("env|vault|federation", "env, vault or federation"),
        "project": _PROJECT,
        "quota_project": _PROJECT,
        "service_account": (r"[\w.-]+@[\w.-]+", "a service account's email address"),
        "workload_identity_provider": (
            r"projects/\d+/locations/global/workloadIdentityPools/[a-z0-9-]+/providers/[a-z0-9-]+",
            "like projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME",
        ),
    },
    federation_needs=("workload_identity_provider",),
    defaults={"project": ("GCP_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")},
    probes=(
        Variables("GOOGLE_APPLICATION_CREDENTIALS"),
        File("~/.config/gcloud", "CLOUDSDK_CONFIG", "application_default_credentials.json"),
    ),
    deployed_auth=("federation", "vault"),
    has_dotted_names=True,
    has_installed_specs=True,
    mentions="gcp|gcloud|gsutil|google(?=_| cloud)|^google|^bq(?= )",
)
