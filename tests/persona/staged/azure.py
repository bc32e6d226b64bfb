"""Model-written. An Azure subscription, and what each script must make of it."""

from tests.harness.clouds.azure import GROUP
from tests.persona.staged import KEY, LAST_MONTH, MONTH_BEFORE, NEW, OLD, Job, exposed, risen, tidied


def values(*items):
    return {"value": list(items)}


def resource(collection, name, properties, **more):
    return {"id": f"{GROUP}/providers/Microsoft.{collection}/{name}", "name": name, "properties": properties, **more}


def jobs():
    event = {"eventTimestamp": NEW, "caller": "ana", "resourceId": "web", "operationName": {"value": "sites/write"}}
    event |= {"category": {"value": "Administrative"}, "httpRequest": {"clientIpAddress": "192.0.2.1"}}
    rule = {"direction": "Inbound", "access": "Allow", "destinationPortRange": "22"}
    rules = [
        {"name": "ssh", "properties": rule | {"sourceAddressPrefix": "Internet"}},
        {"name": "v6", "properties": rule | {"sourceAddressPrefixes": ["::/0"]}},
        {"name": "office", "properties": rule | {"sourceAddressPrefix": "192.0.2.0/24"}},
        {"name": "shut", "properties": rule | {"sourceAddressPrefix": "*", "access": "Deny"}},
    ]
    group = resource("Network/networkSecurityGroups", "web", {"securityRules": rules})
    keys = {"creationTime": OLD, "keyCreationTime": {"key2": NEW}, "allowSharedKeyAccess": True}
    store = resource("Storage/storageAccounts", "vault", keys | {"allowBlobPublicAccess": True}, kind="StorageV2")
    server = resource("Sql/servers", "db", {"publicNetworkAccess": "Enabled"})
    machine = {"hardwareProfile": {"vmSize": "Standard_B1s"}}
    power = {"instanceView": {"statuses": [{"code": "ProvisioningState/succeeded"}, {"code": "PowerState/running"}]}}

    def disk(name, sku="Standard_LRS", tags=(), **more):
        state = {"diskState": "Unattached", "timeCreated": OLD, "uniqueId": "0123456789", "diskSizeGB": 5} | more
        return resource("Compute/disks", name, state, location="westeurope", sku={"name": sku}, tags=dict(tags))

    return {
        "outage": Job(
            {
                "Microsoft.OperationalInsights:Workspaces_List": values(
                    resource("OperationalInsights/workspaces", "logs", {})
                ),
                "Microsoft.OperationalInsights:Query_Execute": {
                    "tables": [{"columns": [{"name": "ResultCode"}, {"name": "errors"}], "rows": [["503", 7]]}]
                },
                "Microsoft.Insights:ActivityLogs_List": values(
                    event | {"status": {"value": "Started"}}, event | {"status": {"value": "Succeeded"}}
                ),
                "Microsoft.ResourceGraph:Resources": {"data": [{"id": "1", "target": "web"}]},
            },
            {
                "errors": [{"workspace": "logs", "ResultCode": "503", "errors": 7}],
                "changes": [{"at": NEW, "who": "ana", "what": "sites/write", "resource": "web"}],
                "diffs": [{"target": "web"}],
            },
        ),
        "bill": Job(
            {
                "Microsoft.CostManagement:Query_Usage": {
                    "properties": {
                        "columns": [{"name": name} for name in ("Cost", "UsageDate", "ServiceName", "Currency")],
                        "rows": [
                            [cost, int(f"{day:%Y%m%d}"), "Storage", "USD"]
                            for cost, day in ((10, MONTH_BEFORE), (20, LAST_MONTH), (5.5, LAST_MONTH))
                        ],
                    }
                }
            },
            risen("Storage"),
        ),
        "exposure": Job(
            {
                "Microsoft.Network:NetworkSecurityGroups_ListAll": values(group),
                "Microsoft.Network:PublicIPAddresses_ListAll": values(
                    resource("Network/x", "used", {"ipAddress": "192.0.2.7", "ipConfiguration": {"id": "nic"}}),
                    resource("Network/x", "spare", {"ipAddress": "192.0.2.8"}),
                ),
                "Microsoft.Storage:StorageAccounts_List": values(store),
                "Microsoft.Storage:BlobContainers_List": values(
                    *({"id": access, "properties": {"publicAccess": access}} for access in ("Blob", "None"))
                ),
                "Microsoft.Sql:Servers_List": values(server),
                "Microsoft.Sql:FirewallRules_ListByServer": values(
                    {"properties": {"startIpAddress": "0.0.0.0", "endIpAddress": "0.0.0.0"}}
                ),
            },
            {
                "exposed": exposed(
                    (group["id"], "rule ssh admits anyone to 22"),
                    (group["id"], "rule v6 admits anyone to 22"),
                    ("nic", "public address 192.0.2.7"),
                    ("Blob", "anonymous access: Blob"),
                    (server["id"], "admits every Azure customer"),
                ),
                "staleKeys": [{"owner": store["id"], "key": "key1", "created": OLD}],
            },
        ),
        "inventory": Job(
            {
                "Microsoft.Compute:VirtualMachines_ListAll": lambda sent: values(
                    resource("Compute/x", "web", power if "statusOnly" in sent.query else machine, location="eastus")
                )
            },
            {
                "instances": [
                    {"group": "main", "name": "web", "region": "eastus", "type": "Standard_B1s", "state": "running"}
                ]
            },
        ),
        "leaked-key": Job(
            {
                "Microsoft.Authorization:RoleAssignments_ListForSubscription": values(
                    {"id": "owner", "name": "grant-1", "properties": {"scope": GROUP, "principalId": KEY}},
                    {"id": "bystander", "name": "grant-2", "properties": {"scope": GROUP, "principalId": "other"}},
                ),
                "Microsoft.Authorization:RoleAssignments_Delete": {},
                "Microsoft.Storage:StorageAccounts_RegenerateKey": lambda sent: None,
            },
            {
                "contained": ["key1 of vault", "owner"],
            },
            {
                "principalId": KEY,
                "storageKey": {"resourceGroupName": "main", "accountName": "vault", "keyName": "key1"},
            },
            {
                "Microsoft.Authorization:RoleAssignments_Delete": ["grant-1"],
                "Microsoft.Storage:StorageAccounts_RegenerateKey": ["key1"],
            },
        ),
        "key-activity": Job(
            {"Microsoft.Insights:ActivityLogs_List": values(event)},
            {"used": {"sites/write in azure from 192.0.2.1": 1}},
            {"principalId": KEY},
        ),
        "idle-volumes": Job(
            {
                "Microsoft.Compute:Disks_List": values(
                    disk("idle"),
                    disk("slow-failing"),
                    disk("recent", LastOwnershipUpdateTime=NEW),
                    disk("parked", diskState="Reserved"),
                    disk("tagged", tags={"Keep": ""}),
                    disk("ultra", "UltraSSD_LRS"),
                ),
                "Microsoft.Compute:Disks_Delete": {},
            },
            tidied("tagged", "ultra"),
            writes={"Microsoft.Compute:Disks_Delete": ["/disks/idle"]},
        ),
    }
