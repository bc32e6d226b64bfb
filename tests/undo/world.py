"""An account, seen through boto3. In parameters, "$name" stands for a resource that is made when first named."""

import base64
import io
import json
import zipfile

import jmespath
from botocore import xform_name
from botocore.exceptions import ClientError


def policy(action, **more):
    statement = {"Effect": "Allow", "Action": action, "Resource": "*", **more}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def trust(service):
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": f"{service}.amazonaws.com"}}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def tags(**pairs):
    return [{"Key": key, "Value": value} for key, value in pairs.items()]


def table(name):
    return {
        "TableName": name,
        "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
        "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
        "ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1},
    }


def function(name):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("app.py", "def handle(event, context): pass")
    code = {"ZipFile": {"$base64": base64.b64encode(archive.getvalue()).decode()}}
    settings = {"Runtime": "python3.12", "Handler": "app.handle", "Environment": {"Variables": {"PASSWORD": "hunter2"}}}
    return {"FunctionName": name, "Role": "$role_arn", "Code": code, **settings}


def machine(name, state="Pass"):
    definition = json.dumps({"StartAt": state, "States": {state: {"Type": "Pass", "End": True}}})
    return {"name": name, "definition": definition, "roleArn": "$role_arn"}


def scaling_group(name):
    launch = {"LaunchTemplate": {"LaunchTemplateId": "$template"}, "VPCZoneIdentifier": "$subnet"}
    return {"AutoScalingGroupName": name, "MinSize": 0, "MaxSize": 3, "DesiredCapacity": 1, **launch}


ZONE = "us-east-1a"
INSTANCE = {"ImageId": "ami-12345678", "InstanceType": "t3.micro"}
ONE_INSTANCE = {**INSTANCE, "MinCount": 1, "MaxCount": 1, "SubnetId": "$subnet"}
TARGET_GROUP = {"Protocol": "HTTP", "Port": 80, "VpcId": "$vpc"}
TASK = {"family": "web", "containerDefinitions": [{"name": "web", "image": "nginx", "memory": 128}]}
DATABASE = {
    "DBInstanceIdentifier": "db",
    "DBInstanceClass": "db.t3.micro",
    "Engine": "postgres",
    "AllocatedStorage": 20,
}

# fmt: off
RESOURCES = {
    "vpc": ("ec2", "CreateVpc", {"CidrBlock": "10.0.0.0/16"}, "Vpc.VpcId"),
    "subnet": ("ec2", "CreateSubnet", {"VpcId": "$vpc", "CidrBlock": "10.0.1.0/24", "AvailabilityZone": ZONE}, "Subnet.SubnetId"),
    "subnet_b": ("ec2", "CreateSubnet", {"VpcId": "$vpc", "CidrBlock": "10.0.2.0/24", "AvailabilityZone": "us-east-1b"}, "Subnet.SubnetId"),
    "gateway": ("ec2", "CreateInternetGateway", {}, "InternetGateway.InternetGatewayId"),
    "gateway_b": ("ec2", "CreateInternetGateway", {}, "InternetGateway.InternetGatewayId"),
    "routes": ("ec2", "CreateRouteTable", {"VpcId": "$vpc"}, "RouteTable.RouteTableId"),
    "firewall": ("ec2", "CreateSecurityGroup", {"GroupName": "web", "Description": "web", "VpcId": "$vpc"}, "GroupId"),
    "address": ("ec2", "AllocateAddress", {}, "AllocationId"),
    "instance": ("ec2", "RunInstances", ONE_INSTANCE, "Instances[0].InstanceId"),
    "volume": ("ec2", "CreateVolume", {"AvailabilityZone": ZONE, "Size": 1}, "VolumeId"),
    "template": ("ec2", "CreateLaunchTemplate", {"LaunchTemplateName": "web", "LaunchTemplateData": INSTANCE}, "LaunchTemplate.LaunchTemplateId"),
    "bucket": ("s3", "CreateBucket", {"Bucket": "files"}, "'files'"),
    "role": ("iam", "CreateRole", {"RoleName": "app", "AssumeRolePolicyDocument": trust("ec2")}, "Role.RoleName"),
    "role_arn": ("iam", "CreateRole", {"RoleName": "runner", "AssumeRolePolicyDocument": trust("lambda")}, "Role.Arn"),
    "user": ("iam", "CreateUser", {"UserName": "ada"}, "User.UserName"),
    "group": ("iam", "CreateGroup", {"GroupName": "Staff"}, "Group.GroupName"),
    "policy": ("iam", "CreatePolicy", {"PolicyName": "read", "PolicyDocument": policy("s3:GetObject")}, "Policy.Arn"),
    "profile": ("iam", "CreateInstanceProfile", {"InstanceProfileName": "web"}, "'web'"),
    "access_key": ("iam", "CreateAccessKey", {"UserName": "$user"}, "AccessKey.AccessKeyId"),
    "queue": ("sqs", "CreateQueue", {"QueueName": "jobs"}, "QueueUrl"),
    "topic": ("sns", "CreateTopic", {"Name": "news"}, "TopicArn"),
    "subscription": ("sns", "Subscribe", {"TopicArn": "$topic", "Protocol": "sqs", "Endpoint": "arn:aws:sqs:us-east-1:123456789012:jobs"}, "SubscriptionArn"),
    "function": ("lambda", "CreateFunction", function("api"), "FunctionArn"),
    "table": ("dynamodb", "CreateTable", table("orders"), "TableDescription.TableArn"),
    "key": ("kms", "CreateKey", {}, "KeyMetadata.KeyId"),
    "key_b": ("kms", "CreateKey", {}, "KeyMetadata.KeyId"),
    "zone": ("route53", "CreateHostedZone", {"Name": "example.com", "CallerReference": "1"}, "HostedZone.Id"),
    "fleet": ("autoscaling", "CreateAutoScalingGroup", scaling_group("fleet"), "'fleet'"),
    "logs": ("logs", "CreateLogGroup", {"logGroupName": "app"}, "'app'"),
    "parameter": ("ssm", "PutParameter", {"Name": "colour", "Value": "red", "Type": "String"}, "'colour'"),
    "secret": ("secretsmanager", "CreateSecret", {"Name": "db", "SecretString": "first"}, "Name"),
    "rule": ("events", "PutRule", {"Name": "nightly", "ScheduleExpression": "rate(1 day)"}, "'nightly'"),
    "cluster": ("ecs", "CreateCluster", {"clusterName": "main"}, "'main'"),
    "task": ("ecs", "RegisterTaskDefinition", TASK, "taskDefinition.taskDefinitionArn"),
    "service": ("ecs", "CreateService", {"cluster": "$cluster", "serviceName": "web", "taskDefinition": "$task", "desiredCount": 0}, "'web'"),
    "repository": ("ecr", "CreateRepository", {"repositoryName": "web"}, "'web'"),
    "balancer": ("elbv2", "CreateLoadBalancer", {"Name": "front", "Subnets": ["$subnet", "$subnet_b"]}, "LoadBalancers[0].LoadBalancerArn"),
    "targets": ("elbv2", "CreateTargetGroup", {"Name": "web", **TARGET_GROUP}, "TargetGroups[0].TargetGroupArn"),
    "machine": ("stepfunctions", "CreateStateMachine", machine("flow"), "stateMachineArn"),
    "stream": ("kinesis", "CreateStream", {"StreamName": "clicks", "ShardCount": 1}, "'clicks'"),
    "database": ("rds", "CreateDBInstance", DATABASE, "DBInstance.DBInstanceArn"),
}
# fmt: on


class World:
    def __init__(self, aws):
        self._aws = aws
        self._made = {}

    def fill(self, value):
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not (isinstance(value, str) and value.startswith("$") and value.islower()):
            return value
        if value not in self._made:
            *call, name = RESOURCES[value[1:]]
            self._made[value] = jmespath.search(name, self.call(*call))
        return self._made[value]

    def call(self, service, action, params):
        params = self.fill(params)
        if "Code" in params:
            params["Code"] = {"ZipFile": base64.b64decode(params["Code"]["ZipFile"]["$base64"])}
        answer = getattr(self._aws(service), xform_name(action))(**params)
        del answer["ResponseMetadata"]
        return answer

    def see(self, service, action, params, view="@"):
        """What a read shows, or the code of its error."""
        params = self.fill(params)
        try:
            answer = self.call(service, action, params)
        except ClientError as error:
            return error.response["Error"]["Code"]
        if "Body" in answer:
            answer["Body"] = answer["Body"].read()
        return jmespath.search(view, answer)
