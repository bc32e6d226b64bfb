import pytest

LATER = "{{pending:1.Thing.Value}}"
UNITS = {"ReadCapacityUnits": 100, "WriteCapacityUnits": 10}
BROKERS = {
    "NumberOfBrokerNodes": 3,
    "BrokerNodeGroupInfo": {"InstanceType": "kafka.m5.large", "StorageInfo": {"EbsStorageInfo": {"VolumeSize": 100}}},
}

# fmt: off
PRICED = [
    ("ec2:RunInstances", {"InstanceType": "t3.micro", "MaxCount": 1, "SubnetId": LATER}, 7.59),
    ("ec2:RunInstances", {"InstanceType": "m5.2xlarge", "MaxCount": 3, "BlockDeviceMappings": [{"Ebs": {"VolumeSize": 100, "VolumeType": "gp3"}}, {"NoDevice": ""}]}, 3 * (0.384 * 730 + 8)),
    ("ec2:CreateVolume", {"Size": 100}, 10),
    ("ec2:CreateVolume", {"Size": 100, "VolumeType": "gp3", "Iops": 4000, "Throughput": 225}, 8 + 5 + 4),
    ("ec2:CreateVolume", {"Size": 100, "VolumeType": "io1", "Iops": 1000}, 12.5 + 65),
    ("ec2:CreateNatGateway", {"SubnetId": LATER}, 32.85),
    ("ec2:AllocateAddress", {}, 3.65),
    ("ec2:CreateVpcEndpoint", {"VpcEndpointType": "Interface", "SubnetIds": [LATER, LATER]}, 14.6),
    ("elbv2:CreateLoadBalancer", {}, 16.43),
    ("rds:CreateDBInstance", {"Engine": "postgres", "DBInstanceClass": "db.m5.large", "AllocatedStorage": 100}, 0.178 * 730 + 11.5),
    ("rds:CreateDBInstance", {"Engine": "mysql", "DBInstanceClass": "db.m5.large", "AllocatedStorage": 100, "MultiAZ": True}, 2 * (0.171 * 730 + 11.5)),
    ("rds:CreateDBInstance", {"Engine": "aurora-mysql", "DBInstanceClass": "db.r6g.xlarge", "DBClusterIdentifier": LATER}, 0.52 * 730),
    ("elasticache:CreateReplicationGroup", {"CacheNodeType": "cache.r6g.large", "NumNodeGroups": 2, "ReplicasPerNodeGroup": 2}, 6 * 0.206 * 730),
    ("opensearch:CreateDomain", {"ClusterConfig": {"InstanceType": "r6g.large.search", "InstanceCount": 2}, "EBSOptions": {"VolumeSize": 100, "VolumeType": "gp3"}}, 2 * (0.167 * 730 + 12.2)),
    ("redshift:CreateCluster", {"NodeType": "ra3.xlplus", "NumberOfNodes": 2}, 2 * 1.086 * 730),
    ("eks:CreateCluster", {}, 73),
    ("eks:CreateNodegroup", {}, 2 * 0.0416 * 730),
    ("ecs:RunTask", {"launchType": "FARGATE", "overrides": {"cpu": "1024", "memory": "2048"}}, (0.04048 + 2 * 0.004445) * 730),
    ("dynamodb:CreateTable", {"ProvisionedThroughput": UNITS, "GlobalSecondaryIndexes": [{"ProvisionedThroughput": UNITS}]}, 2 * 0.0195 * 730),
    ("kinesis:CreateStream", {"ShardCount": 4}, 43.8),
    ("kafka:CreateClusterV2", {"Provisioned": BROKERS}, 3 * (0.21 * 730 + 10)),
    ("sagemaker:CreateEndpointConfig", {"ProductionVariants": [{"InstanceType": "ml.m5.xlarge", "InitialInstanceCount": 2}]}, 2 * 0.23 * 730),
    ("secretsmanager:CreateSecret", {"AddReplicaRegions": [{"Region": "eu-west-1"}]}, 0.8),
    ("shield:CreateSubscription", {}, 3000),
    ("acm-pca:CreateCertificateAuthority", {}, 400),
]
UNPRICED = [
    ("ec2:RunInstances", {"InstanceType": "zz9.large", "MaxCount": 1}, "lacks this type"),
    ("ec2:RunInstances", {"InstanceType": "m5.nano", "MaxCount": 1}, "lacks this type"),
    ("ec2:RunInstances", {"LaunchTemplate": {"LaunchTemplateName": "web"}, "MaxCount": 1}, "does not give the type"),
    ("ec2:RunInstances", {"InstanceType": "t3.micro", "MaxCount": LATER}, "MaxCount comes from an earlier step"),
    ("ec2:CreateVolume", {"SnapshotId": "snap-1"}, "does not give the size"),
    ("ec2:CreateVolume", {"Size": 10**400}, "does not give the size"),
    ("ec2:ModifyInstanceAttribute", {"InstanceType": {"Value": "m5.large"}}, "New: $70.08"),
    ("rds:CreateDBInstance", {"Engine": "mysql", "DBInstanceClass": "db.m5.large", "MultiAZ": LATER}, "MultiAZ"),
    ("rds:CreateDBInstance", {"Engine": "oracle-ee", "DBInstanceClass": "db.m5.large", "AllocatedStorage": 20}, "only provisioned"),
    ("ecs:CreateService", {"launchType": "FARGATE"}, "task definition"),
]
# fmt: on


@pytest.mark.parametrize(("call", "params", "usd"), PRICED)
def test_a_costly_resource_has_its_monthly_price(impact, call, params, usd):
    assert impact(call, params).monthly_usd == pytest.approx(usd, abs=0.011)


@pytest.mark.parametrize(("call", "params", "reason"), UNPRICED)
def test_what_cannot_be_priced_says_why(impact, call, params, reason):
    found = impact(call, params)
    assert found.monthly_usd is None
    assert found.cost_basis.startswith("No estimate")
    assert reason in found.cost_basis


def test_the_basis_says_what_is_counted_and_what_is_not(impact):
    assert impact("kinesis:CreateStream", {"ShardCount": 4}).cost_basis == (
        "Estimate for 4 x shard, at us-east-1 on-demand list prices, without data."
    )


@pytest.mark.parametrize(
    ("call", "params"),
    [
        ("ec2:CreateVpc", {}),
        ("ec2:CreateVpcEndpoint", {}),
        ("dynamodb:CreateTable", {"BillingMode": "PAY_PER_REQUEST"}),
    ],
)
def test_what_has_no_standing_charge_has_no_estimate_and_no_excuse(impact, call, params):
    found = impact(call, params)
    assert (found.monthly_usd, found.cost_basis) == (None, "")
