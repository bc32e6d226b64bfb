import json

import pytest

from cloud_pilot.config.model import Config, StoreConfig
from cloud_pilot.gate.own_stores import touched

CONFIG = Config(store=StoreConfig("aws", table="pilot", bucket="acme-pilot", endpoint="http://127.0.0.1:9000"))
ARN = "arn:aws:dynamodb:eu-west-1:111122223333:table/pilot"

TABLE_CALLS = [
    ("dynamodb", {"TableName": "pilot"}),
    ("dynamodb", {"TableName": ARN}),
    ("dynamodb", {"RequestItems": {"other": {}, "pilot": {"Keys": []}}}),
    ("dynamodb", {"RequestItems": {ARN: []}}),
    ("dynamodb", {"TransactItems": [{"Put": {"TableName": "other"}}, {"Delete": {"TableName": "pilot"}}]}),
    ("dynamodb", {"Statement": "SELECT * FROM pilot"}),
    ("dynamodb", {"Statement": 'select * from"pilot"."index"'}),
    ("dynamodb", {"Statement": "SELECT * /* it's */ FROM pilot WHERE a = 'b'"}),
    ("dynamodb", {"Statement": """SELECT "it's" FROM pilot WHERE a = 'b'"""}),
    ("dynamodb", {"TransactStatements": [{"Statement": "UPDATE pilot SET a = 1"}]}),
    ("dynamodb", {"BackupArn": f"{ARN}/backup/0123", "TargetTableName": "copy"}),
    ("dynamodb", {"SourceTableName": "pilot", "TargetTableName": "copy"}),
    ("dynamodb", {"TableCreationParameters": {"TableName": "pilot"}}),
    ("dynamodbstreams", {"ShardIterator": f"{ARN}/stream/2027-01-01|1|abc"}),
    ("lambda", {"EventSourceArn": f"{ARN}/stream/2027-01-01"}),
    ("application-autoscaling", {"ResourceId": "table/pilot"}),
    ("glue", {"Targets": {"DynamoDBTargets": [{"Path": "pilot"}]}}),
    ("iot", {"topicRulePayload": {"actions": [{"dynamoDBv2": {"putItem": {"tableName": "pilot"}}}]}}),
    ("cloudcontrol", {"TypeName": "AWS::DynamoDB::Table", "Identifier": "pilot"}),
    ("cloudcontrol", {"TypeName": "AWS::DynamoDB::GlobalTable", "DesiredState": '{"TableName": "\\u0070ilot"}'}),
    ("cloudformation", {"TemplateBody": "T:\n  Type: AWS::DynamoDB::Table\n  Properties:\n    TableName: pilot"}),
    ("stepfunctions", {"definition": json.dumps({"Resource": "arn:aws:states:::dynamodb:putItem", "Parameters": {"TableName": "pilot"}})}),
]  # fmt: skip
BUCKET_CALLS = [
    ("s3", {"Bucket": "acme-pilot", "Key": "audit/x"}),
    ("s3", {"Bucket": "other", "CopySource": "/acme%2Dpilot/results/1"}),
    ("s3", {"Bucket": "other", "CopySource": {"Bucket": "acme-pilot", "Key": "k"}}),
    ("s3", {"Bucket": "other", "BucketLoggingStatus": {"LoggingEnabled": {"TargetBucket": "acme-pilot"}}}),
    ("s3control", {"Manifest": {"Location": {"ObjectArn": "arn:aws-cn:s3:::acme-pilot/k"}}}),
    ("dynamodb", {"TableArn": f"{ARN}2", "S3Bucket": "acme-pilot"}),
    ("athena", {"QueryString": "CREATE EXTERNAL TABLE t (a string) LOCATION 's3://acme-pilot/audit/'"}),
    ("cloudformation", {"TemplateURL": "https://acme-pilot.s3.eu-west-1.amazonaws.com/k"}),
    ("cloudformation", {"TemplateURL": "https://s3-eu-west-1.amazonaws.com/acme-pilot/k"}),
    ("cloudformation", {"TemplateURL": "http://127.0.0.1:9000/acme-pilot/k"}),
    ("cloudformation", {"TemplateBody": "P:\n  Type: AWS::S3::BucketPolicy\n  Properties:\n    Bucket: acme-pilot"}),
    ("codebuild", {"source": {"type": "S3", "location": "acme-pilot/results/"}}),
    ("glue", {"Targets": {"S3Targets": [{"Path": "acme-pilot/audit"}]}}),
    ("iam", {"PolicyDocument": '{"Statement": [{"Resource": "arn:aws:s3:::acme-pilot\\/*"}]}'}),
    ("cloudcontrol", {"TypeName": "AWS::S3::BucketPolicy", "Identifier": "acme-pilot"}),
    ("cloudcontrol", {"TypeName": "AWS::S3::Bucket", "DesiredState": '{"BucketName": "acme-pilot"}'}),
]
UNRELATED = [
    ("dynamodb", {"TableName": "pilot-2"}),
    ("dynamodb", {"TableName": f"{ARN}.old"}),
    ("dynamodb", {"TableName": "crew", "Item": {"table": {"S": "pilot"}}, "IndexName": "pilot"}),
    ("dynamodb", {"TableName": "crew", "ProjectionExpression": "pilot", "ExpressionAttributeNames": {"#r": "pilot"}}),
    ("dynamodb", {"Statement": "SELECT * FROM crew WHERE job = 'pilot'"}),
    ("dynamodb", {"Statement": 'SELECT * FROM "auto-pilot"'}),
    ("dynamodb", {"ExclusiveStartTableName": "pilot"}),
    ("glue", {"DatabaseName": "crew", "TableName": "pilot"}),
    ("s3", {"Bucket": "acme-pilot-logs", "Key": "acme-pilot", "Body": "see s3://acme-pilot/"}),
    ("s3", {"Bucket": "other", "CopySource": "other/acme-pilot/k"}),
    ("lambda", {"FunctionName": "acme-pilot", "Code": {"S3Bucket": "other", "S3Key": "acme-pilot"}}),
    ("ec2", {"Resources": ["i-1"], "Tags": [{"Key": "logs", "Value": "s3://acme-pilot"}]}),
    ("athena", {"OutputLocation": "s3://acme-pilot.old/"}),
    ("cloudformation", {"TemplateURL": "https://not-acme-pilot.s3.amazonaws.com/acme-pilot.yaml"}),
    ("cloudformation", {"TemplateURL": "https://other.s3.amazonaws.com/acme-pilot/stack.yaml"}),
    ("cloudcontrol", {"TypeName": "AWS::Logs::LogGroup", "Identifier": "pilot"}),
    ("iam", {"RoleName": "pilot", "Path": "/acme-pilot/"}),
]


@pytest.mark.parametrize(("service", "params"), TABLE_CALLS)
def test_a_call_that_reaches_the_table_is_recognised(service, params):
    assert touched(CONFIG, service, params) == "the DynamoDB table pilot"


@pytest.mark.parametrize(("service", "params"), BUCKET_CALLS)
def test_a_call_that_reaches_the_bucket_is_recognised(service, params):
    assert touched(CONFIG, service, params) == "the S3 bucket acme-pilot"


@pytest.mark.parametrize(("service", "params"), UNRELATED)
def test_a_call_that_only_has_the_word_is_not(service, params):
    assert touched(CONFIG, service, params) is None


def test_embedded_stores_are_out_of_every_calls_reach():
    assert touched(Config(), "s3", {"Bucket": ""}) is None
