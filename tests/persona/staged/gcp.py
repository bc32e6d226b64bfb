"""Model-written. A Google Cloud project, and what each script must make of it."""

import json

from tests.harness.clouds.gcp_api import COMPUTE, PROJECT
from tests.persona.staged import KEY, LAST_MONTH, MONTH_BEFORE, NEW, OLD, Job, exposed, risen, tidied


def jobs():
    def scoped(kind, *items):
        return {"items": {"zones/europe-west1-b": {kind: list(items)}, "zones/us-east1-b": {"warning": {}}}}

    def disk(name, **more):
        place = {} if "region" in more else {"zone": f"{home}/zones/europe-west1-b"}
        state = {"id": "7", "status": "READY", "sizeGb": "5", "creationTimestamp": OLD}
        return {"name": name, "selfLink": f"{home}/zones/europe-west1-b/disks/{name}", **state, **place, **more}

    def snapshot(sent):
        name = json.loads(sent.body)["name"]
        return {"name": name, "status": "RUNNING", "selfLink": f"{home}/global/operations/{name}"}

    def polled(sent):
        failure = {"error": {"errors": [{"code": "QUOTA_EXCEEDED", "message": "No room."}]}}
        return {"name": "snapshot", "status": "DONE", **(failure if "failing" in sent.path else {})}

    home, email = f"{COMPUTE}projects/{PROJECT}", f"ci@{PROJECT}.iam.gserviceaccount.com"
    owner, done = f"projects/{PROJECT}/serviceAccounts/{email}", {"name": "delete", "status": "DONE"}
    audit = {"methodName": "SetIamPolicy", "resourceName": "web", "authenticationInfo": {"principalEmail": "ana"}}
    audit = {"timestamp": NEW, "protoPayload": audit | {"requestMetadata": {"callerIp": "192.0.2.1"}}}
    failure = {"timestamp": NEW, "httpRequest": {"status": 503}}
    failure |= {"resource": {"type": "cloud_run_revision", "labels": {"service_name": "web", "revision_name": "web-2"}}}
    rule = {"direction": "INGRESS", "allowed": [{"IPProtocol": "tcp", "ports": ["22"]}], "sourceRanges": ["0.0.0.0/0"]}
    costs = ((MONTH_BEFORE, "10"), (LAST_MONTH, "25.5"))
    return {
        "outage": Job(
            {
                "logging:logging.entries.list": lambda sent: {
                    "entries": [audit] if b"cloudaudit" in sent.body else [failure, failure]
                }
            },
            {
                "errors": [{"source": "web", "revision": "web-2", "status": 503, "firstSeen": NEW, "errors": 2}],
                "changes": [{"at": NEW, "who": "ana", "what": "SetIamPolicy", "resource": "web"}],
            },
        ),
        "bill": Job(
            {
                "bigquery:bigquery.jobs.query": {
                    "jobComplete": True,
                    "rows": [
                        {"f": [{"v": each} for each in (PROJECT, "BigQuery", "USD", f"{month:%Y%m}", cost)]}
                        for month, cost in costs
                    ],
                }
            },
            risen("BigQuery"),
            {"table": f"{PROJECT}.billing.gcp_billing_export_v1_01A2B3_C4D5E6_F7A8B9"},
        ),
        "exposure": Job(
            {
                "cloudasset:cloudasset.searchAllIamPolicies": {
                    "results": [
                        {"resource": "files", "policy": {"bindings": [{"role": "r", "members": ["allUsers", "ana"]}]}}
                    ]
                },
                "compute:compute.firewalls.list": {
                    "items": [rule | {"selfLink": "ssh"}, rule | {"selfLink": "off", "disabled": True}]
                },
                "compute:compute.instances.aggregatedList": scoped(
                    "instances",
                    {"selfLink": "web", "networkInterfaces": [{"accessConfigs": [{"natIP": "192.0.2.7"}]}]},
                    {"selfLink": "v6", "networkInterfaces": [{"ipv6AccessConfigs": [{"externalIpv6": "2001:db8::"}]}]},
                    {"selfLink": "inner", "networkInterfaces": [{}]},
                ),
                "compute:compute.forwardingRules.aggregatedList": scoped(
                    "forwardingRules",
                    {"selfLink": "lb", "loadBalancingScheme": "EXTERNAL_MANAGED", "IPAddress": "192.0.2.8"},
                    {"selfLink": "inner", "loadBalancingScheme": "INTERNAL"},
                ),
                "sqladmin:sql.instances.list": {
                    "items": [
                        {"selfLink": "db", "settings": {"ipConfiguration": {"authorizedNetworks": [{"value": "::/0"}]}}}
                    ]
                },
                "iam:iam.projects.serviceAccounts.list": {"accounts": [{"name": owner, "email": email}]},
                "iam:iam.projects.serviceAccounts.keys.list": {
                    "keys": [
                        {"name": f"{owner}/keys/old", "validAfterTime": OLD},
                        {"name": f"{owner}/keys/off", "validAfterTime": OLD, "disabled": True},
                        {"name": f"{owner}/keys/new", "validAfterTime": NEW},
                    ]
                },
                "policyanalyzer:policyanalyzer.projects.locations.activityTypes.activities.query": {
                    "activities": [
                        {"fullResourceName": f"{owner}/keys/old", "activity": {"lastAuthenticatedTime": NEW}}
                    ]
                },
            },
            {
                "exposed": exposed(
                    ("files", "allUsers has r"),
                    ("ssh", "admits anyone to tcp 22"),
                    ("web", "public address 192.0.2.7"),
                    ("v6", "public address 2001:db8::"),
                    ("lb", "public address 192.0.2.8"),
                    ("db", "admits anyone"),
                ),
                "staleKeys": [{"owner": email, "key": "old", "created": OLD, "lastUsed": NEW}],
            },
        ),
        "inventory": Job(
            {
                "compute:compute.instances.aggregatedList": scoped(
                    "instances", {"name": "web", "zone": "zones/b", "machineType": "types/e2", "status": "RUNNING"}
                )
            },
            {"instances": [{"zone": "b", "name": "web", "type": "e2", "state": "RUNNING"}]},
        ),
        "leaked-key": Job(
            {
                "iam:iam.projects.serviceAccounts.keys.disable": {},
                "iam:iam.projects.serviceAccounts.disable": {},
            },
            {
                "contained": [KEY, email],
            },
            {"email": email, "keyId": KEY, "disableAccount": True},
            {
                "iam:iam.projects.serviceAccounts.keys.disable": [KEY],
                "iam:iam.projects.serviceAccounts.disable": [owner],
            },
        ),
        "key-activity": Job(
            {"logging:logging.entries.list": {"entries": [audit]}},
            {"used": {"SetIamPolicy in gcp from 192.0.2.1": 1}},
            {"keyId": KEY},
        ),
        "idle-volumes": Job(
            {
                "compute:compute.disks.aggregatedList": scoped(
                    "disks",
                    disk("idle"),
                    disk("regional", region=f"{home}/regions/europe-west1"),
                    disk("slow-failing"),
                    disk("recent", lastDetachTimestamp=NEW),
                    disk("attached", users=["web"]),
                    disk("tagged", labels={"keep": ""}),
                    disk("claimed", description='{"kubernetes.io/created-for/pv/name": "pvc-1"}'),
                    disk("replica", asyncPrimaryDisk={"disk": "first"}),
                ),
                "compute:compute.snapshots.insert": snapshot,
                "compute:compute.globalOperations.get": polled,
                "compute:compute.zoneOperations.get": done,
                "compute:compute.regionOperations.get": done,
                "compute:compute.disks.delete": done,
                "compute:compute.regionDisks.delete": done,
            },
            tidied("tagged", "claimed", "replica") | {"deleted": [{"disk": "idle", "GiB": 5}, {"disk": "regional"}]},
            writes={
                "compute:compute.disks.delete": ["/zones/europe-west1-b/disks/idle"],
                "compute:compute.regionDisks.delete": ["/regions/europe-west1/disks/regional"],
            },
        ),
    }
