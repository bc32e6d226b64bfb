"""Model-written. A Huawei Cloud account, and what each script must make of it."""

import json

from tests.harness.clouds.huawei import REGION
from tests.persona.staged import KEY, LAST_MONTH, NEW, OLD, Job, exposed, only_in, risen, tidied


def jobs():
    def listed(name, *items, total=""):
        here = {name: list(items), **({total: len(items)} if total else {})}
        return only_in(REGION, here, {name: []})

    def disk(name, **more):
        return {"id": name, "name": name, "size": 5, "created_at": "2020-01-01T00:00:00.000000", **more}

    def bill(sent):
        amount = 25.5 if sent.query["bill_cycle"] == f"{LAST_MONTH:%Y-%m}" else 10
        line = {"service_type_code": "obs", "charging_mode": 1, "consume_amount": amount}
        return {"total_count": 1, "currency": "USD", "bill_sums": [line]}

    def snapshot(sent):
        return {"job_id": "job-1", "snapshot_id": f"of-{json.loads(sent.body)['snapshot']['volume_id']}"}

    trace = {"time": 1577836800000, "user": {"name": "ana"}, "service_type": "ECS", "trace_name": "stopServer"}
    trace |= {"resource_name": "web", "trace_rating": "normal", "source_ip": "192.0.2.1"}
    rule = {"action": "allow", "enabled": True, "protocol": "tcp", "multiport": "22"}
    sources = {"any": {"remote_ip_prefix": "0.0.0.0/0"}, "none": {}, "own": {"remote_group_id": "own"}}
    sources |= {"listed": {"remote_address_group_id": "office"}, "shut": {"action": "deny"}, "off": {"enabled": False}}
    keys = [(KEY, "active", OLD), ("off", "inactive", OLD), ("new", "active", NEW)]
    shown = {"credential": {"user_id": "user-1", "last_use_time": NEW}}
    server = {"id": "1", "name": "web", "flavor": {"id": "s6"}, "status": "ACTIVE"}
    return {
        "outage": Job(
            {
                "lts:ListLogStreams": {
                    "log_streams": [{"log_stream_name": "access", "log_stream_id": "s", "log_group_id": "g"}]
                },
                "lts:ListLogs": {"count": 1, "isQueryComplete": True, "logs": [{"content": "502"}]},
                "cts:ListTraces": {"traces": [trace, trace | {"read_only": True}]},
            },
            {
                "errors": {"count": 1, "earliest": ["502"]},
                "changes": [{"who": "ana", "what": "ECS:stopServer", "resource": "web", "rating": "normal"}],
            },
            {"group": "shop", "stream": "access"},
        ),
        "bill": Job({"bssintl:ShowCustomerMonthlySum": bill}, risen("obs prepaid")),
        "exposure": Job(
            {
                "vpc:ListSecurityGroupRules": listed(
                    "security_group_rules",
                    *(rule | {"security_group_id": name} | source for name, source in sources.items()),
                ),
                "eip:ListPublicips": listed(
                    "publicips",
                    {"associate_instance_id": "port-1", "public_ip_address": "192.0.2.7"},
                    {"public_ip_address": "192.0.2.8"},
                    total="total_count",
                ),
                "obs:ListBuckets": {"Buckets": {"Bucket": [{"Name": "files", "Location": "ap-southeast-3"}]}},
                "obs:GetBucketPublicStatus": {"IsPublic": True},
                "iam:KeystoneListUsers": {"users": [{"id": "user-1", "name": "ci"}]},
                "iam:ListPermanentAccessKeys": {
                    "credentials": [{"access": key, "status": state, "create_time": made} for key, state, made in keys]
                },
                "iam:ShowPermanentAccessKey": shown,
            },
            {
                "exposed": exposed(
                    ("any", "admits anyone to tcp 22"),
                    ("none", "admits anyone to tcp 22"),
                    ("port-1", "public address 192.0.2.7"),
                    ("files", "public by its ACL or policy"),
                ),
                "staleKeys": [{"owner": "ci", "key": KEY, "created": OLD, "lastUsed": NEW}],
            },
        ),
        "inventory": Job(
            {"ecs:ListServersDetails": listed("servers", server, total="count")},
            {"instances": [{"region": REGION, "id": "1", "name": "web", "type": "s6", "state": "ACTIVE"}]},
        ),
        "leaked-key": Job(
            {
                "iam:ShowPermanentAccessKey": shown,
                "iam:UpdatePermanentAccessKey": {},
            },
            {
                "contained": [f"{KEY} of user user-1"],
            },
            {"keyId": KEY},
            {"iam:UpdatePermanentAccessKey": ["inactive"]},
        ),
        "key-activity": Job(
            {"cts:ListTraces": listed("traces", trace)},
            {"used": {f"ECS:stopServer in {REGION} from 192.0.2.1": 1}},
            {"keyId": KEY},
        ),
        "idle-volumes": Job(
            {
                "evs:ListVolumes": listed(
                    "volumes",
                    disk("idle"),
                    disk("slow-failing"),
                    disk("recent", updated_at=NEW.removesuffix("Z")),
                    disk("prepaid", metadata={"orderID": "CS1"}),
                    disk("tagged", tags={"keep": ""}),
                    total="count",
                ),
                "evs:CreateStandardSnapshot": snapshot,
                "evs:ShowJob": {"status": "SUCCESS"},
                "evs:ShowStandardSnapshot": lambda sent: {
                    "snapshot": {"status": "error" if "failing" in sent.path else "available"}
                },
                "evs:DeleteVolume": {"job_id": "job-2"},
            },
            tidied("prepaid", "tagged"),
            writes={"evs:DeleteVolume": ["/cloudvolumes/idle"]},
        ),
    }
