import base64
import json

import pytest

from cloud_pilot.providers.aws import values
from tests.harness.agent import ok, refused
from tests.harness.wire import json_reply

EVERY_BYTE = bytes(range(256))
AS_JSON = {"$base64": base64.b64encode(EVERY_BYTE).decode()}


@pytest.fixture
def bucket(aws, wire):
    aws("s3").create_bucket(Bucket="things")
    return {"Bucket": "things", "Key": "a b/ü+%.bin"}


@pytest.mark.parametrize(
    ("body", "stored"), [(AS_JSON, EVERY_BYTE), ("naïve 云\r\n", "naïve 云\r\n".encode()), ("", b"")]
)
def test_a_stream_survives_in_both_directions(admin, aws, bucket, body, stored):
    admin.write("s3", "PutObject", {**bucket, "Body": body})
    assert aws("s3").get_object(**bucket)["Body"].read() == stored
    assert admin.read("s3", "GetObject", bucket)["Body"] == body


def test_a_script_can_send_a_byte_array_and_copy_binary_data(admin, aws, bucket):
    code = f"""
        const at = {json.dumps(bucket)};
        const s3 = (action, params) => sdk.request({{service: "s3", action, params}});
        await s3("PutObject", {{...at, Body: Uint8Array.from({{length: 256}}, (_, i) => i)}});
        await s3("PutObject", {{...at, Key: "copy", Body: (await s3("GetObject", at)).data.Body}});
    """
    ok(admin.execute(code=code))
    assert aws("s3").get_object(Bucket="things", Key="copy")["Body"].read() == EVERY_BYTE


def test_a_stream_past_the_limit_says_how_to_get_the_rest(reader, aws, bucket, monkeypatch):
    monkeypatch.setattr(values, "MAX_STREAM_BYTES", 1000)
    aws("s3").put_object(**bucket, Body=b"x" * 200_000)
    result = reader.query(service="s3", action="GetObject", params=bucket)
    assert result["result"]["Body"] == "x" * 1000
    assert "first 1000 bytes" in result["warnings"][0]


def test_an_event_stream_is_a_list_of_events(reader, aws, bucket):
    aws("s3").put_object(Bucket="things", Key="rows", Body=b'{"a": 1}\n')
    query = {"Expression": "SELECT * FROM S3Object", "ExpressionType": "SQL"}
    formats = {"InputSerialization": {"JSON": {"Type": "DOCUMENT"}}, "OutputSerialization": {"JSON": {}}}
    events = reader.read("s3", "SelectObjectContent", {"Bucket": "things", "Key": "rows", **query, **formats})[
        "Payload"
    ]
    assert json.loads(events[0]["Records"]["Payload"]) == {"a": 1}
    assert "End" in events[-1]


def test_binary_attributes_survive_in_a_json_protocol(admin, aws, wire):
    key = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "BillingMode": "PAY_PER_REQUEST"}
    aws("dynamodb").create_table(
        TableName="items", AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}], **key
    )
    item = {"id": {"S": "1"}, "raw": {"B": AS_JSON}, "set": {"BS": ["text", AS_JSON]}}
    admin.write("dynamodb", "PutItem", {"TableName": "items", "Item": item})
    assert aws("dynamodb").scan(TableName="items")["Items"][0]["raw"]["B"] == EVERY_BYTE
    assert admin.read("dynamodb", "GetItem", {"TableName": "items", "Key": {"id": {"S": "1"}}})["Item"] == item


def test_a_64_bit_number_survives_a_script(reader, wire):
    big = 2**63 - 25
    wire.intercept = lambda sent: json_reply({"events": [{"timestamp": big, "ingestionTime": 5}]})
    code = """
        const logs = params => sdk.request({service: "logs", action: "FilterLogEvents", params});
        const [event] = (await logs({startTime: 9007199254740993n})).data.events;
        await logs({startTime: event.timestamp});
        return event;
    """
    assert ok(reader.query(code=code)) == {"timestamp": str(big), "ingestionTime": 5}
    assert [json.loads(sent.body)["startTime"] for sent in wire.sent] == [2**53 + 1, big]


@pytest.mark.parametrize(
    "given",
    [
        '"2027-01-02T04:05:06.250+01:00"',
        '"2027-01-02 03:05:06.25"',
        "1798859106.25",
        "1798859106250",
        "new Date(1798859106250)",
    ],
)
def test_a_time_survives_in_every_form(reader, wire, given):
    wire.intercept = lambda sent: json_reply({"Events": [{"EventTime": json.loads(sent.body)["StartTime"]}]})
    code = f'return (await sdk.request({{service: "cloudtrail", action: "LookupEvents", params: {{StartTime: {given}}}}})).data'
    assert ok(reader.query(code=code)) == {"Events": [{"EventTime": "2027-01-02T03:05:06.250000Z"}]}


def test_a_policy_that_was_read_can_be_written_back(admin, aws, wire):
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]}
    aws("iam").create_user(UserName="ana")
    name = {"UserName": "ana", "PolicyName": "read"}
    admin.write("iam", "PutUserPolicy", {**name, "PolicyDocument": policy})
    assert admin.read("iam", "GetUserPolicy", name)["PolicyDocument"] == policy


@pytest.mark.parametrize(
    ("service", "action", "params"),
    [
        ("ec2", "RunInstances", {"ImageId": "ami-1", "MinCount": 1, "MaxCount": 1}),
        ("autoscaling", "CreateLaunchConfiguration", {"LaunchConfigurationName": "a", "ImageId": "ami-1"}),
    ],
)
def test_user_data_is_sent_as_the_api_reference_describes_it(admin, wire, service, action, params):
    admin.execute(service=service, action=action, params={**params, "UserData": "ZWNobyBoaQ=="})
    assert next(sent for sent in wire.sent if sent.action == action).form["UserData"] == "ZWNobyBoaQ=="


@pytest.mark.parametrize(
    ("service", "action", "key"),
    [
        ("ec2", "DescribeVpcs", "Vpcs"),
        ("iam", "ListRoles", "Roles"),
        ("dynamodb", "ListTables", "TableNames"),
        ("lambda", "ListFunctions", "Functions"),
        ("route53", "ListHostedZones", "HostedZones"),
        ("cloudwatch", "DescribeAlarms", "MetricAlarms"),
    ],
)
def test_each_protocol_answers(reader, service, action, key):
    assert isinstance(reader.read(service, action)[key], list)


@pytest.mark.parametrize(
    ("service", "action", "params", "hint"),
    [
        ("dynamdb", "ListTables", {}, "dynamodb"),
        ("elasticloadbalancing", "DescribeListeners", {}, "elbv2"),
        ("ec2", "DescribeInstance", {}, "DescribeInstances"),
        ("elb", "DescribeListeners", {}, "DescribeListeners of the service elbv2"),
        ("ec2", "ListInstances", {}, "Did you mean DescribeInstances or ListInstances of the service"),
        ("s3api", "list-buckets", {}, "Did you mean s3?"),
        ("ec2", "DescribeVpcs", {"vpcIds": []}, "Did you mean VpcIds?"),
        ("ec2", "DescribeVpcs", {"Filters": [{"Name": "a", "Value": []}]}, "'Filters[0].Value'. Did you mean Values?"),
        ("ec2", "DescribeVpcs", {"VpcIds": "vpc-1"}, "VpcIds must be a list"),
        ("s3", "GetObject", {"Bucket": "b"}, "missing required parameter Key"),
        ("s3", "GetObject", {"Bucket": "b", "Key": ""}, "cannot be empty"),
        ("lambda", "GetFunction", {"FunctionName": ".."}, "segments"),
        ("ec2", "DescribeVpcs", {"MaxResults": 1}, "MaxResults"),
    ],
)
def test_a_mistake_gets_the_nearest_right_thing_and_sends_nothing(reader, wire, service, action, params, hint):
    result = reader.query(service=service, action=action, params=params)
    assert refused(result)
    assert hint in result["error"]["message"]
    assert wire.sent == []


@pytest.mark.parametrize("action", ["describe-vpcs", "describe_vpcs", "describeVpcs"])
def test_names_work_as_the_cli_and_the_sdks_spell_them(reader, action):
    assert reader.read("EC2", action, select="Vpcs[0].IsDefault") is True
