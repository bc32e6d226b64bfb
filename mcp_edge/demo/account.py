"""A small online shop's AWS account, made up on the emulator."""

from typing import Any

from botocore.session import Session

REGION = "eu-central-1"
_SERVERS = {
    REGION: [("web-1", "t3.medium"), ("web-2", "t3.medium"), ("checkout-1", "m6i.large"), ("batch-old", "c5.4xlarge")],
    "us-east-1": [("web-us-1", "t3.medium")],
    "ap-southeast-2": [("load-test-forgotten", "c5.9xlarge")],
}


def populate(endpoint: str) -> None:
    session = Session()

    def client(service: str, region: str = REGION) -> Any:
        return session.create_client(service, region, endpoint_url=endpoint)

    for region, servers in _SERVERS.items():
        _network(client("ec2", region), region, servers)
    for bucket in ("acme-shop-assets", "acme-shop-backups"):
        client("s3").create_bucket(Bucket=bucket, CreateBucketConfiguration={"LocationConstraint": REGION})
    client("secretsmanager").create_secret(Name="prod/checkout/database", SecretString="demo-only-7Hq2")
    client("ecs").register_task_definition(
        family="checkout",
        containerDefinitions=[
            {
                "name": "app",
                "image": "acme/checkout:4.2",
                "memory": 512,
                "environment": [{"name": "DATABASE_PASSWORD", "value": "demo-only-7Hq2"}],
            }
        ],
    )
    client("sqs").create_queue(QueueName="orders")


def _network(ec2: Any, region: str, servers: list[tuple[str, str]]) -> None:
    def named(kind: str, name: str) -> list[dict[str, Any]]:
        return [{"ResourceType": kind, "Tags": [{"Key": "Name", "Value": name}]}]

    zone = f"{region}a"
    vpc = ec2.create_vpc(CidrBlock="10.20.0.0/16", TagSpecifications=named("vpc", "shop"))["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.20.1.0/24", AvailabilityZone=zone)["Subnet"]["SubnetId"]
    for name, size in servers:
        ec2.run_instances(
            ImageId="ami-0abcdef1234567890",
            InstanceType=size,
            MinCount=1,
            MaxCount=1,
            SubnetId=subnet,
            TagSpecifications=named("instance", name),
        )
    if region == REGION:
        for name, gigabytes in (("old-db-restore", 500), ("migration-scratch", 200)):
            ec2.create_volume(AvailabilityZone=zone, Size=gigabytes, TagSpecifications=named("volume", name))
