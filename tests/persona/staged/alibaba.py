"""Model-written. An Alibaba Cloud account, and what each script must make of it."""

from tests.harness.clouds.alibaba import REGION, params_of
from tests.persona.staged import KEY, LAST_MONTH, NEW, OLD, Job, exposed, only_in, risen, tidied


def jobs():
    def listed(outer, inner, *items):
        return only_in(REGION, {outer: {inner: list(items)}, "TotalCount": len(items)}, {outer: {inner: []}})

    def disk(name, **more):
        return {"DiskId": name, "CreationTime": OLD, "DetachedTime": "", "DiskChargeType": "PostPaid", "Size": 5} | more

    def bill(sent):
        amount = 25.5 if params_of(sent)["BillingCycle"] == f"{LAST_MONTH:%Y-%m}" else 10
        item = {"ProductCode": "ecs", "Item": "PayAsYouGoBill", "Currency": "USD", "PretaxAmount": amount}
        return {"Success": True, "Data": {"Items": {"Item": [item]}}}

    def snapshots(sent):
        status = "failed" if "failing" in params_of(sent)["SnapshotIds"] else "accomplished"
        return {"Snapshots": {"Snapshot": [{"Status": status}]}}

    event = {"eventTime": NEW, "userIdentity": {"userName": "ana"}, "serviceName": "Ecs", "eventName": "RunCommand"}
    event |= {"resourceName": "web", "sourceIpAddress": "192.0.2.1"}
    trail = only_in(REGION, {"Events": [event]}, {"Events": []})
    machine = {"InstanceId": "i-1", "InstanceName": "web", "InstanceType": "g7", "Status": "Running"}
    machine |= {"InstanceChargeType": "PrePaid", "PublicIpAddress": {"IpAddress": ["192.0.2.7"]}}
    rule = {"Policy": "Accept", "IpProtocol": "TCP", "PortRange": "22/22"}
    rules = [rule | {"SourceCidrIp": "0.0.0.0/0"}, rule | {"SourceCidrIp": "10.0.0.0/8"}]
    rules += [rule | {"Ipv6SourceCidrIp": "::/0"}, rule | {"SourceCidrIp": "0.0.0.0/0", "Policy": "Drop"}]
    keys = [(KEY, "Active", OLD), ("off", "Inactive", OLD), ("new", "Active", NEW)]
    keys = [{"AccessKeyId": key, "Status": status, "CreateDate": made} for key, status, made in keys]
    users = {
        "ims:ListUsers": {"Users": {"User": [{"UserPrincipalName": "ci@acme.onaliyun.com"}]}},
        "ims:ListAccessKeys": {"AccessKeys": {"AccessKey": keys}},
    }
    disks = listed(
        "Disks",
        "Disk",
        disk("idle"),
        disk("slow-failing"),
        disk("recent", DetachedTime=NEW),
        disk("prepaid", DiskChargeType="PrePaid"),
        disk("tagged", Tags={"Tag": [{"TagKey": "keep"}]}),
    )
    return {
        "outage": Job(
            {
                "sls:GetLogsV2": {"meta": {"progress": "Complete"}, "data": [{"status": "503", "errors": "7"}]},
                "actiontrail:LookupEvents": trail,
            },
            {
                "errors": [{"status": "503", "errors": "7"}],
                "changes": [{"at": NEW, "who": "ana", "what": "Ecs:RunCommand", "resource": "web"}],
            },
            {"project": "shop", "logstore": "access"},
        ),
        "bill": Job({"bssopenapi:QueryBillOverview": bill}, risen("ecs PayAsYouGoBill")),
        "exposure": Job(
            {
                "ecs:DescribeSecurityGroups": listed("SecurityGroups", "SecurityGroup", {"SecurityGroupId": "sg-1"}),
                "ecs:DescribeSecurityGroupAttribute": {"Permissions": {"Permission": rules}},
                "ecs:DescribeInstances": listed("Instances", "Instance", machine),
                "vpc:DescribeEipAddresses": listed(
                    "EipAddresses", "EipAddress", {"InstanceId": "ngw-1", "IpAddress": "192.0.2.8"}, {"InstanceId": ""}
                ),
                "slb:DescribeLoadBalancers": listed(
                    "LoadBalancers", "LoadBalancer", {"LoadBalancerId": "lb-1", "Address": "192.0.2.9"}
                ),
                "oss:ListBuckets": {
                    "ListAllMyBucketsResult": {
                        "Buckets": {"Bucket": [{"Name": "files", "Location": "oss-ap-southeast-1"}]}
                    }
                },
                "oss:GetBucketAcl": {"AccessControlPolicy": {"AccessControlList": {"Grant": "public-read"}}},
                "oss:GetBucketPolicyStatus": {"PolicyStatus": {"IsPublic": True}},
                "ims:GetAccessKeyLastUsed": {"AccessKeyLastUsed": {"LastUsedDate": NEW}},
                **users,
            },
            {
                "exposed": exposed(
                    ("i-1", "public address 192.0.2.7"),
                    ("ngw-1", "public address 192.0.2.8"),
                    ("lb-1", "public address 192.0.2.9"),
                    *[("sg-1", "admits anyone to TCP 22/22")] * 2,
                    ("files", "ACL public-read"),
                    ("files", "public bucket policy"),
                ),
                "staleKeys": [{"owner": "ci@acme.onaliyun.com", "key": KEY, "created": OLD, "lastUsed": NEW}],
            },
        ),
        "inventory": Job(
            {"ecs:DescribeInstances": listed("Instances", "Instance", machine)},
            {"instances": [{"id": "i-1", "name": "web", "type": "g7", "state": "Running", "billing": "PrePaid"}]},
        ),
        "leaked-key": Job(
            {
                **users,
                "ims:UpdateAccessKey": {},
            },
            {
                "contained": [f"{KEY} of ci@acme.onaliyun.com"],
            },
            {"keyId": KEY},
            {"ims:UpdateAccessKey": ["Status=Inactive"]},
        ),
        "key-activity": Job(
            {"actiontrail:LookupEvents": trail},
            {"used": {f"Ecs:RunCommand in {REGION} from 192.0.2.1": 1}},
            {"keyId": KEY},
        ),
        "idle-volumes": Job(
            {
                "ecs:DescribeDisks": lambda sent: (
                    {"Disks": {"Disk": []}} if "DiskIds" in params_of(sent) else disks(sent)
                ),
                "ecs:CreateSnapshot": lambda sent: {"SnapshotId": f"s-{params_of(sent)['DiskId']}"},
                "ecs:DescribeSnapshots": snapshots,
                "ecs:DeleteDisk": {},
            },
            tidied("prepaid", "tagged"),
            writes={"ecs:DeleteDisk": ["DiskId=idle"]},
        ),
    }
