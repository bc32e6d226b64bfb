import base64
import copy
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloud_pilot.gate.masking import MASK, contains_mask, mask, mask_text

pytestmark = pytest.mark.slow

SECRET = "s3cr3t-Va1ue"
ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:db-password-AbCdEf"
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"


def untyped(value):
    return mask(value, "", None)


def with_mask(value):
    return json.loads(json.dumps(value).replace(SECRET, MASK))


def task(**container):
    return {"taskDefinition": {"containerDefinitions": [container]}}


@pytest.mark.parametrize(
    ("call", "response"),
    [
        ("sts:AssumeRole", {"Credentials": {"AccessKeyId": "A", "SecretAccessKey": SECRET, "SessionToken": SECRET}}),
        ("iam:CreateAccessKey", {"AccessKey": {"UserName": "bob", "SecretAccessKey": SECRET}}),
        ("secretsmanager:GetSecretValue", {"ARN": ARN, "Name": "db-password", "SecretString": SECRET}),
        ("ecr:GetAuthorizationToken", {"authorizationData": [{"authorizationToken": SECRET}]}),
        ("ec2:CreateKeyPair", {"KeyName": "k", "KeyMaterial": SECRET}),
        ("ec2:DescribeInstanceAttribute", {"UserData": {"Value": SECRET}, "InstanceType": {"Value": "t3.micro"}}),
        ("ec2:DescribeVpnConnections", {"VpnConnections": [{"CustomerGatewayConfiguration": SECRET}]}),
        ("lambda:GetFunction", {"Configuration": {"Environment": {"Variables": {"ANY": SECRET}}}}),
        ("lambda:GetFunction", {"Tags": {"team": "web", "api_key": SECRET}, "Unmodelled": {"password": SECRET}}),
        ("ecs:DescribeTaskDefinition", task(environment=[{"name": "ANY", "value": SECRET}])),
        ("ecs:DescribeTaskDefinition", task(secrets=[{"name": "DB_PASSWORD", "valueFrom": ARN}])),
        ("ecs:DescribeTasks", {"tasks": [{"attachments": [{"details": [{"name": "subnetId", "value": "subnet-1"}]}]}]}),
        ("cognito-idp:DescribeUserPoolClient", {"UserPoolClient": {"ClientId": "c", "ClientSecret": SECRET}}),
        ("ssm:GetParameter", {"Parameter": {"Name": "/app/x", "Type": "SecureString", "Value": SECRET}}),
        ("ssm:GetParameter", {"Parameter": {"Name": "/app/db-password", "Type": "String", "Value": SECRET}}),
        ("ssm:GetParameter", {"Parameter": {"Name": "/aws/service/ami", "Type": "String", "Value": "ami-1"}}),
        (
            "dynamodb:Scan",
            {"Items": [{"id": {"S": "1"}, "password": {"S": SECRET}, "m": {"M": {"pin": {"N": SECRET}}}}]},
        ),
        ("iam:GetUser", {"User": {"PasswordLastUsed": "2026-01-01T00:00:00Z"}}),
        ("iam:GetRolePolicy", {"PolicyDocument": {"Action": "secretsmanager:GetSecretValue", "Resource": ARN}}),
        ("stepfunctions:ListStateMachines", {"nextToken": JWT}),
        ("s3:GetObject", {"Body": f"user=bob\npassword={SECRET}\n"}),
    ],
)
def test_a_response_loses_its_secrets_and_nothing_else(catalog, operations, call, response):
    operation, before = operations[call], copy.deepcopy(response)
    masked, removed = mask(response, operation.output, catalog.shapes(operation.service))
    assert masked == with_mask(response)
    assert removed == [SECRET] * json.dumps(response).count(SECRET)
    assert response == before


@pytest.mark.parametrize(
    ("call", "name", "value"),
    [
        ("ssm:PutParameter", "Value", SECRET),
        ("s3:PutObject", "SSECustomerKey", SECRET),
        ("rds:CreateDBInstance", "MasterUserPassword", SECRET),
        ("ec2:RunInstances", "UserData", SECRET),
        ("kms:Encrypt", "Plaintext", SECRET.encode()),
        ("secretsmanager:CreateSecret", "SecretBinary", {"$base64": SECRET}),
    ],
)
def test_secret_parameters_are_masked(catalog, operations, call, name, value):
    operation = operations[call]
    assert mask({name: value}, operation.input, catalog.shapes(operation.service)) == ({name: MASK}, [SECRET])


@pytest.mark.parametrize(
    "value",
    [
        {"SecretId": "db", "SecretString": SECRET, "ClientRequestToken": "1234", "NextToken": "abc"},
        {"credentials": {"nested": [SECRET], "enabled": True, "empty": ""}},
        {"Environment": {"Variables": {"ANY": SECRET}}},
        [{"ParameterKey": "DBPassword", "ParameterValue": SECRET}, {"ParameterKey": "Size", "ParameterValue": "2"}],
        {"Namespace": "aws:elasticbeanstalk:application:environment", "OptionName": "ANY", "Value": SECRET},
        {"DBPassword": {"Type": "String", "NoEcho": True, "Default": SECRET}, "password": {"Ref": "DBPassword"}},
        {"Login": {"Default": SECRET, "NoEcho": True}, "Size": {"Default": "2", "NoEcho": False}},
        ["app", "--db-password", SECRET, "--token", "--host", "db", "--password-file", "/run/db"],
        [{"field": "password", "value": SECRET}, {"field": "user", "value": "bob"}],
        {"password": "{{resolve:secretsmanager:db}}", "secret": ARN, "token": False, "KmsKeyId": "1234"},
    ],
)
def test_untyped_data_is_judged_by_its_names(value):
    assert untyped(value)[0] == with_mask(value)


def test_bytes_are_searched_and_stay_bytes():
    assert untyped([b"\xff token=abc123 \xfe"]) == ([b"\xff token=" + MASK.encode() + b" \xfe"], ["abc123"])


def test_what_is_too_deep_to_inspect_is_masked():
    value = {"password": SECRET}
    for _ in range(5000):
        value = [value]
    masked, _ = untyped(value)
    assert contains_mask(masked)
    assert SECRET not in json.dumps(masked)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("a\n§\nb", "-----BEGIN RSA PRIVATE KEY-----\nDEK-Info: AES-128\nMIIE\n-----END RSA PRIVATE KEY-----"),
        ("cut short: §", "-----BEGIN PRIVATE KEY-----\nMIIE"),
        ("postgres://bob:§@db.internal:5432/app", "p@ss:word"),
        ("redis://:§@cache", SECRET),
        ("https://b.s3.amazonaws.com/k?X-Amz-Signature=§&X-Amz-Expires=60", "0123456789abcdef" * 4),
        ("https://b.s3.amazonaws.com/k?X-Amz-Security-Token=§&X-Amz-Expires=60", "AbC%2Fdef" * 5),
        ("[default]\naws_secret_access_key = §\nregion = eu-west-1", "wJalr/K7MDENG+bPx"),
        ("AKIAIOSFODNN7EXAMPLE,§\n", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("login password=§ user=bob", "a&b,c;d"),
        ("Server=db;Pwd=§;Database=app", SECRET),
        ('export API_TOKEN="§" # set', "two words"),
        ("db:\n  password: §\n  port: 5432", SECRET),
        ('{"user":"bob","password":"§","n":1}', 'with \\" quote'),
        ('{"event":"{\\"password\\":\\"§\\",\\"n\\":1}"}', SECRET),
        ("{'client_secret': '§'}", SECRET),
        ('[{"name": "DB_PASSWORD", "value": "§"}, {"name": "PORT", "value": "80"}]', SECRET),
        ("- name: API_KEY\n  value: §\n- name: PORT\n  value: 80", SECRET),
        ("<pre_shared_key>§</pre_shared_key>", SECRET),
        ("mysql --password § --host db", SECRET),
        ('["mysql", "--password", "§", "--token", "--host"]', SECRET),
        ("args:\n  - --password\n  - §\n  - --host", SECRET),
        ("DbPassword:\n  Type: String\n  Default: '§'\nSize:\n  Default: 2", SECRET),
        ('P:\r\n  Login:\r\n    Default: "§"\r\n    NoEcho: true\r\n  Size:\r\n    Default: 2', SECRET),
        ('{"Login":{"AllowedPattern":".{8,}","Default":"§","NoEcho":"true"},"Size":{"Default":2}}', SECRET),
        ('DbPassword: {Type: String, Default: "§"}', SECRET),
        ("password: § user: bob", "swordfish"),
        ("password: § user=bob", "swordfish"),
        ("password: §\nuser bob", "swordfish"),
        ("token: § was refused", "abc123"),
        ("Authorization: Basic §\nHost: a", "Ym9iOnB3"),
        ("sent Bearer § upstream", "abcdefghij0123456789xyz"),
        ("got § back", JWT),
        ("got § back", "ghp_" + "a1" * 18),
        ("ALTER USER bob PASSWORD '§'", SECRET),
    ],
)
def test_secrets_in_text_are_masked_once(template, secret):
    masked = template.replace("§", MASK)
    assert untyped(template.replace("§", secret)) == (masked, [secret])
    assert untyped(masked) == (masked, [])


@pytest.mark.parametrize("default", [SECRET, f"|\n    {SECRET}\n    {SECRET}", f"\n    {SECRET}"])
def test_a_templates_secret_default_is_masked_however_it_is_written(default):
    masked = mask_text(f"Login:\n  NoEcho: true\n  Default: {default}\n  Type: String")
    assert masked == f'Login:\n  NoEcho: true\n  Default: "{MASK}"\n  Type: String'


def test_json_text_still_parses_after_a_number_is_masked():
    assert json.loads(mask_text('{"pin": 1234, "a": {"otp":99}}')) == {"pin": MASK, "a": {"otp": MASK}}


@pytest.mark.parametrize(
    "text",
    [
        ARN,
        f"{ARN}:password::",
        f"User bob is not authorized to perform: secretsmanager:GetSecretValue on resource: {ARN}",
        "ExpiredToken: The security token included in the request is expired",
        '{"nextToken":"abc123","clientToken":"x1","accessKeyId":"AKIAIOSFODNN7EXAMPLE","passwordResetRequired":true}',
        '{"secret": {"name": "a"}, "password": null, "token": ""}',
        "MasterUserPassword: !Ref DBPassword",
        "DBPassword:\n  Type: String",
        "DBPassword:\n  Default: ''\nSize:\n  NoEcho: false\n  Default: 2",
        "Failed to refresh token: connection refused",
        "authorization: denied for user bob",
        'password = var.db_password\ntoken = "${TOKEN}"',
        "https://example.com:8443/users/bob@example.com",
        "-----BEGIN CERTIFICATE-----\nMIIE\n-----END CERTIFICATE-----",
        "eyJNYXJrZXIiOiBudWxsLCAiYm90b190cnVuY2F0ZV9hbW91bnQiOiAxfQ==",
        "task-0123456789abcdef0123456789abcdef0123456789abcdef",
        "user,password_enabled,password_last_used\nbob,true,2026-01-01T00:00:00+00:00",
    ],
)
def test_text_that_only_speaks_of_secrets_is_kept(text):
    assert mask_text(text) == text


# Backtracking on any of these would take hours, and meet the suite's time limit.
@pytest.mark.parametrize(
    "unit",
    [
        *("a", " ", "\\", "-", "@", "eyJ", "eyJaaaaaaaaa-", "://a:", "sk-", "AKIA", "Bearer ", "password '", "<token>"),
        *('Default:{"', 'Default:{\\"', "Default:{'", "Default:\n ", '--token",'),
        *("password", "token=", 'token="', 'token=\\"', "token=arn:", "name=", "--token ", "-----BEGIN PRIVATE KEY"),
    ],
)
def test_hostile_text_is_searched_to_its_end(unit):
    hostile = f"token://a:{unit * (2_000_000 // len(unit))}"
    assert SECRET not in mask_text(f"{hostile}\n\npassword={SECRET}")


def test_secrets_that_overlap_are_masked_together():
    assert untyped(f"token=https://bob:{SECRET}@host/{JWT} end")[0] == f"token={MASK} end"


@given(st.binary(max_size=20), st.binary(max_size=20))
def test_a_mask_is_found_in_any_encoding(before, after):
    data = before + MASK.encode() + after
    for form in (data, data.decode("latin-1"), base64.b64encode(data).decode(), quote(data), quote_plus(data)):
        assert contains_mask({"a": [1, None, {"b": form}]})


def test_a_mask_is_found_in_a_key_but_not_in_ordinary_parameters():
    assert contains_mask({MASK: 1})
    assert not contains_mask({"Description": "[managed by cloud-pilot] and not masked", "Body": b"\xff" * 99, "N": 1})
