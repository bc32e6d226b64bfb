import json

import pytest

from cloud_pilot.providers import paging
from tests.harness.agent import ok
from tests.harness.wire import json_error, json_reply


@pytest.fixture
def machines(aws, wire):
    for number in range(250):
        role = "arn:aws:iam::123456789012:role/states"
        aws("stepfunctions").create_state_machine(name=f"m{number:03}", definition="{}", roleArn=role)


def numbered_pages(count, fail_at=None):
    def answer(sent):
        page = int(json.loads(sent.body).get("nextToken", 0))
        if page == fail_at:
            return json_error("AccessDeniedException")
        return json_reply({"clusterArns": [f"c{page}"], **({"nextToken": str(page + 1)} if page + 1 < count else {})})

    return answer


def test_250_state_machines_are_all_listed(reader, machines, wire):
    result = reader.query(
        service="stepfunctions", action="ListStateMachines", select="[stateMachines[].name, nextToken]"
    )
    assert result == {"status": "ok", "result": [[f"m{number:03}" for number in range(250)], None]}
    assert len(wire.sent) == 3


def test_a_caller_who_pages_gets_one_page_and_is_told_so(reader, wire):
    wire.intercept = numbered_pages(3)
    result = reader.query(service="ecs", action="ListClusters", params={"maxResults": 1})
    assert result["result"] == {"clusterArns": ["c0"], "nextToken": "1"}
    assert 'add {"nextToken":"1"}' in result["warnings"][0]


def test_a_cap_is_reported_even_if_the_script_ignores_it(reader, wire, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGES", 2)
    wire.intercept = numbered_pages(5)
    result = reader.query(code='return await sdk.request({service: "ecs", action: "ListClusters"})')
    assert result["result"]["data"] == {"clusterArns": ["c0", "c1"], "nextToken": "2"}
    assert result["result"]["metadata"]["truncated"] is True
    assert result["result"]["metadata"]["nextParams"] == {"nextToken": "2"}
    assert "incomplete" in result["warnings"][0]


def test_a_failed_page_keeps_those_before_and_does_not_look_like_the_end(reader, wire):
    wire.intercept = numbered_pages(5, fail_at=2)
    result = reader.query(service="ecs", action="ListClusters")
    assert result["result"]["clusterArns"] == ["c0", "c1"]
    assert "page 3 failed with AccessDeniedException" in result["warnings"][0]


def test_s3_pages_join_with_true_counts_and_flags(reader, aws, wire):
    aws("s3").create_bucket(Bucket="many")
    for number in range(1010):
        aws("s3").put_object(Bucket="many", Key=f"k {number}")
    select = "[length(Contents), IsTruncated, KeyCount, NextContinuationToken]"
    assert reader.read("s3", "ListObjectsV2", {"Bucket": "many"}, select=select) == [1010, False, 1010, None]
    assert reader.read("s3", "ListObjects", {"Bucket": "many"}, select="length(Contents)") == 1010
    assert reader.read("s3", "ListObjectVersions", {"Bucket": "many"}, select="length(Versions)") == 1010


def test_an_operation_that_botocore_cannot_page_is_joined_too(reader, wire):
    def answer(sent):
        first = "NextPageToken" not in json.loads(sent.body)
        page = {"GroupDefinitions": [{"Key": "SERVICE"}], "ResultsByTime": [{"Estimated": first}]}
        return json_reply({**page, "NextPageToken": "2"} if first else page)

    wire.intercept = answer
    params = {"TimePeriod": {"Start": "2027-01-01", "End": "2027-01-02"}, "Granularity": "DAILY", "Metrics": ["Cost"]}
    assert reader.read("ce", "GetCostAndUsage", params) == {
        "GroupDefinitions": [{"Key": "SERVICE"}],
        "ResultsByTime": [{"Estimated": True}, {"Estimated": False}],
    }


def test_a_token_that_repeats_is_the_end(reader, aws, wire):
    aws("logs").create_log_group(logGroupName="app")
    stream = {"logGroupName": "app", "logStreamName": "one"}
    aws("logs").create_log_stream(**stream)
    now = ok(reader.query(code="return Date.now()"))
    aws("logs").put_log_events(**stream, logEvents=[{"timestamp": now, "message": "hello"}])
    result = reader.query(service="logs", action="GetLogEvents", params=stream, select="events[].message")
    assert result == {"status": "ok", "result": ["hello"]}
