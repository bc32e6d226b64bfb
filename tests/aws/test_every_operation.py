"""Walks the whole catalog through the adapter, with sending replaced by a recorder."""

import re
from urllib.parse import urlsplit

import pytest
from botocore.httpsession import URLLib3Session

from cloud_pilot.catalog.params import canonical
from cloud_pilot.config.model import AccountConfig
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError
from cloud_pilot.providers.aws import sessions
from cloud_pilot.providers.aws.adapter import AwsAdapter
from cloud_pilot.providers.contract import Account, Actor, Call

AWS_HOST = re.compile(r".*\.(amazonaws\.com|api\.aws|on\.aws|aws\.amazon\.com|signin\.aws)")
# Values that botocore itself parses.
KNOWN = {
    "CopySource": "bucket/key",
    "SourceRegion": "us-west-2",
    "PredictEndpoint": "https://realtime.machinelearning.us-east-1.amazonaws.com",
    "KvsARN": "arn:aws:cloudfront::123456789012:key-value-store/a",
    "AccountId": "123456789012",
    "ResourceARN": "arn:aws:kinesis:us-east-1:123456789012:stream/a",
    "StreamARN": "arn:aws:kinesis:us-east-1:123456789012:stream/a",
    "ConsumerARN": "arn:aws:kinesis:us-east-1:123456789012:stream/a/consumer/b:1",
}


class RecordedError(PilotError):
    pass


def smallest(name, raw, member="", depth=0):
    """The smallest valid value of a shape, from botocore's own model and not from the catalog under test."""
    shape = raw[name]
    least = max(int(shape.get("min", 1)), 1)
    match shape["type"]:
        case "structure":
            names = list(shape.get("members", ()))[:1] if shape.get("union") else shape.get("required", ())
            return {each: smallest(shape["members"][each]["shape"], raw, each, depth + 1) for each in names}
        case "list":
            return [smallest(shape["member"]["shape"], raw, "", depth + 1)] * (
                least if depth < 8 else shape.get("min", 0)
            )
        case "map":
            value = smallest(shape["value"]["shape"], raw, "", depth + 1)
            return {smallest(shape["key"]["shape"], raw) + str(number): value for number in range(least)}
        case "string" | "blob":
            return KNOWN.get(member) or "a" * max(least, 3)
        case "timestamp":
            return "2027-01-02T00:00:00Z"
        case "boolean":
            return True
    return least + 1


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_every_operation_builds_a_signed_request_to_an_aws_host(catalog, monkeypatch):
    def record(self, request):
        raise RecordedError(request.url)

    monkeypatch.setattr(URLLib3Session, "send", record)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    account, problems, hosts = Account(AccountConfig("aws", region="us-east-1")), {}, []
    for service, _ in catalog.services:
        adapter = AwsAdapter()
        model = sessions.models().load_service_model(service.name, "service-2")
        for entry in catalog.entries(service.name):
            operation = catalog.operation(service.name, entry.name)
            params = smallest(operation.input, model["shapes"]) if operation.input else {}
            try:
                params = canonical(operation, catalog.shapes(service.name), params)
                actor = Actor("tester", account, Deadline(60))
                adapter.send(Call(actor, "us-east-1", operation, params, False, lambda region: None))
            except RecordedError as sent:
                hosts.append(urlsplit(sent.message).hostname)
            except PilotError as error:
                problems[f"{service.name}:{entry.name}"] = error
    unexplained = {name: error.message for name, error in problems.items() if not is_expected(name, error)}
    assert unexplained == {}
    assert {host for host in hosts if not AWS_HOST.fullmatch(host)} == set()
    assert len(hosts) > 20_000


def is_expected(name, error):
    return "two-way stream" in error.message or (name.startswith("codecatalyst:") and error.code == "credentials")
