from tests.undo.proofs.case import cases, pair
from tests.undo.world import INSTANCE, ONE_INSTANCE, TARGET_GROUP, ZONE, scaling_group, tags

LINK = {"InternetGatewayId": "$gateway", "VpcId": "$vpc"}
ROUTE = {"RouteTableId": "$routes", "DestinationCidrBlock": "0.0.0.0/0"}
WEB = {
    "IpProtocol": "tcp",
    "FromPort": 443,
    "ToPort": 443,
    "IpRanges": [{"CidrIp": "10.1.0.0/16", "Description": "office"}],
}
RULE = {"GroupId": "$firewall", "IpPermissions": [WEB]}
RULES = ("DescribeSecurityGroups", {"GroupIds": ["$firewall"]})
DISK = {"VolumeId": "$volume", "InstanceId": "$instance", "Device": "/dev/sdf"}
IT = {"InstanceIds": ["$instance"]}
FLEET = {"AutoScalingGroupName": "$fleet"}
MEMBER = {"TargetGroupArn": "$targets", "Targets": [{"Id": "$instance"}]}
LISTENER = {
    "LoadBalancerArn": "$balancer",
    "Protocol": "HTTP",
    "Port": 80,
    "DefaultActions": [{"Type": "forward", "TargetGroupArn": "$targets"}],
}
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"


def records(*changes):
    batch = [
        {
            "Action": action,
            "ResourceRecordSet": {"Name": name, "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": value}]},
        }
        for action, name, value in changes
    ]
    return "ChangeResourceRecordSets", {"HostedZoneId": "$zone", "ChangeBatch": {"Changes": batch}}


# fmt: off
CASES = [
    *cases("ec2", ("DescribeVpcs", {}), ("CreateVpc", {"CidrBlock": "10.9.0.0/16"})),
    *cases("ec2", ("DescribeSubnets", {}),
        ("CreateSubnet", {"VpcId": "$vpc", "CidrBlock": "10.0.9.0/24"}),
        ("ModifySubnetAttribute", {"SubnetId": "$subnet", "MapPublicIpOnLaunch": {"Value": True}})),
    *cases("ec2", ("DescribeVpcAttribute", {"VpcId": "$vpc", "Attribute": "enableDnsHostnames"}), ("ModifyVpcAttribute", {"VpcId": "$vpc", "EnableDnsHostnames": {"Value": True}})),
    *cases("ec2", ("DescribeInternetGateways", {}), ("CreateInternetGateway", {})),
    *pair("ec2", ("DescribeInternetGateways", {}), ("AttachInternetGateway", LINK), ("DetachInternetGateway", LINK)),
    *cases("ec2", ("DescribeRouteTables", {}), ("CreateRouteTable", {"VpcId": "$vpc"}), ("AssociateRouteTable", {"RouteTableId": "$routes", "SubnetId": "$subnet"})),
    *pair("ec2", ("DescribeRouteTables", {}), ("CreateRoute", {**ROUTE, "GatewayId": "$gateway"}), ("DeleteRoute", ROUTE), ("ReplaceRoute", {**ROUTE, "GatewayId": "$gateway_b"})),
    *cases("ec2", ("DescribeSecurityGroups", {}), ("CreateSecurityGroup", {"GroupName": "new", "Description": "new", "VpcId": "$vpc"})),
    *pair("ec2", RULES, ("AuthorizeSecurityGroupIngress", RULE), ("RevokeSecurityGroupIngress", RULE)),
    *pair("ec2", RULES, ("AuthorizeSecurityGroupEgress", RULE), ("RevokeSecurityGroupEgress", RULE)),
    *cases("ec2", ("DescribeNetworkAcls", {}), ("CreateNetworkAcl", {"VpcId": "$vpc"})),
    *cases("ec2", ("DescribeNetworkInterfaces", {}), ("CreateNetworkInterface", {"SubnetId": "$subnet"})),
    *cases("ec2", ("DescribeAddresses", {}), ("AllocateAddress", {})),
    *cases("ec2", ("DescribeNatGateways", {}, "NatGateways[?State != 'deleted']"), ("CreateNatGateway", {"SubnetId": "$subnet", "AllocationId": "$address"})),
    *cases("ec2", ("DescribeKeyPairs", {}), ("CreateKeyPair", {"KeyName": "new"}), ("ImportKeyPair", {"KeyName": "new", "PublicKeyMaterial": PUBLIC_KEY})),
    *cases("ec2", ("DescribeLaunchTemplates", {}), ("CreateLaunchTemplate", {"LaunchTemplateName": "new", "LaunchTemplateData": INSTANCE})),
    *cases("ec2", ("DescribeVolumes", {}), ("CreateVolume", {"AvailabilityZone": ZONE, "Size": 1})),
    *pair("ec2", ("DescribeVolumes", {}, "Volumes[].Attachments[].[VolumeId, InstanceId, Device]"), ("AttachVolume", DISK), ("DetachVolume", DISK)),
    *cases("ec2", ("DescribeSnapshots", {"OwnerIds": ["self"]}), ("CreateSnapshot", {"VolumeId": "$volume"})),
    *cases("ec2", ("DescribeInstances", {}, "Reservations[].Instances[] | [?State.Name != 'terminated'].InstanceId"), ("RunInstances", {**ONE_INSTANCE, "MaxCount": 2, "MinCount": 2})),
    *pair("ec2", ("DescribeInstances", IT, "Reservations[].Instances[].[State, InstanceType]"), ("StopInstances", IT), ("StartInstances", IT),
        ("ModifyInstanceAttribute", {"InstanceId": "$instance", "InstanceType": {"Value": "t3.large"}})),
    *cases("ec2", ("DescribeTags", {}, "sort_by(Tags, &join('', [ResourceId, Key]))"),
        ("CreateTags", {"Resources": ["$vpc", "$subnet"], "Tags": tags(team="new", extra="")}),
        ("DeleteTags", {"Resources": ["$vpc"], "Tags": [{"Key": "team"}, {"Key": "env", "Value": "other"}]}),
        given=[("CreateTags", {"Resources": ["$vpc"], "Tags": tags(team="old", env="prod")})]),
    *pair("ec2", ("GetEbsEncryptionByDefault", {}), ("EnableEbsEncryptionByDefault", {}), ("DisableEbsEncryptionByDefault", {})),
    *cases("autoscaling", ("DescribeAutoScalingGroups", {}, "AutoScalingGroups[].[AutoScalingGroupName, MinSize, MaxSize, DesiredCapacity]"),
        ("CreateAutoScalingGroup", scaling_group("new")),
        ("UpdateAutoScalingGroup", {**FLEET, "MinSize": 2, "MaxSize": 4}),
        ("SetDesiredCapacity", {**FLEET, "DesiredCapacity": 0})),
    *cases("route53", ("ListHostedZones", {}), ("CreateHostedZone", {"Name": "example.org", "CallerReference": "2"})),
    *cases("route53", ("ListResourceRecordSets", {"HostedZoneId": "$zone"}, "sort_by(ResourceRecordSets, &Name)"),
        records(("UPSERT", "www.example.com", "10.0.0.9"), ("CREATE", "*.example.com", "10.0.0.3"), ("DELETE", "old.example.com", "10.0.0.2")),
        given=[records(("CREATE", "www.example.com", "10.0.0.1"), ("CREATE", "old.example.com", "10.0.0.2"))]),
    *cases("elbv2", ("DescribeLoadBalancers", {}), ("CreateLoadBalancer", {"Name": "new", "Subnets": ["$subnet", "$subnet_b"]})),
    *cases("elbv2", ("DescribeTargetGroups", {}), ("CreateTargetGroup", {"Name": "new", **TARGET_GROUP})),
    *cases("elbv2", ("DescribeListeners", {"LoadBalancerArn": "$balancer"}), ("CreateListener", LISTENER)),
    *pair("elbv2", ("DescribeTargetHealth", {"TargetGroupArn": "$targets"}, "TargetHealthDescriptions[].Target"), ("RegisterTargets", MEMBER), ("DeregisterTargets", MEMBER)),
    *cases("elbv2", ("DescribeTargetGroupAttributes", {"TargetGroupArn": "$targets"}),
        ("ModifyTargetGroupAttributes", {"TargetGroupArn": "$targets", "Attributes": [{"Key": "deregistration_delay.timeout_seconds", "Value": "5"}]})),
]
