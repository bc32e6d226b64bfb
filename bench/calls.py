"""Reads: one, many at once, and the first after a start."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from botocore.session import Session

from bench.clients import Http, Stdio
from bench.rig import Figure, Rig, medians

IDENTITY = {"service": "sts", "action": "GetCallerIdentity"}
REGIONS = [
    *("us-east-1", "us-east-2", "us-west-1", "us-west-2", "ca-central-1", "sa-east-1"),
    *("eu-central-1", "eu-north-1", "eu-west-1", "eu-west-2", "eu-west-3", "ap-south-1"),
    *("ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-southeast-1", "ap-southeast-2"),
]


def bare(service: str, endpoint: str, region: str = "us-east-1") -> Any:
    """What `boto3.client` returns."""
    return Session().create_client(service, region, endpoint_url=endpoint)


def _ratio(name: str, times: dict[str, float], of: str, to: str = "boto3", at_most: float | None = None) -> Figure:
    return Figure(name, times[of] / times[to], f"x {to}", f"{times[of]:.1f} ms / {times[to]:.1f} ms", at_most)


def _aws(peer: Stdio, command: str | list[str]) -> None:
    answer = peer.call("call_aws", cli_command=command)
    if any(each.get("error") or each["response"].get("error") for each in answer["result"]):
        raise RuntimeError(answer)


def _script(call: dict[str, Any], method: str = "request", then: str = ".data") -> str:
    return f"return (await sdk.{method}({json.dumps(call)})){then}"


def one_read(rig: Rig) -> Iterator[Figure]:
    with rig.ours() as ours, rig.peer() as peer, rig.ours_over_http() as http:
        times = medians(
            20,
            20,
            boto3=bare("sts", rig.moto).get_caller_identity,
            call=lambda: ours.call("query", **IDENTITY),
            script=lambda: ours.call("query", code=_script(IDENTITY, then=".data.Account")),
            http=lambda: http.call("query", **IDENTITY),
            awslabs=lambda: _aws(peer, "aws sts get-caller-identity"),
        )
        yield _ratio("One read", times, "call", at_most=1.6)
        yield _ratio("One read in a script", times, "script", at_most=2)
        yield _ratio("One read over HTTP", times, "http")
        yield _ratio("One read, awslabs", times, "awslabs")
        ours.call("search", query="list vpcs")
        ours.call("query", service="ec2", action="DescribeVpcs")
        _aws(peer, "aws ec2 describe-vpcs")
        yield Figure("Warm memory", ours.resident_mb(), "MB", f"awslabs: {peer.resident_mb():.0f} MB", at_most=160)
        context = [len(json.dumps(s.request("tools/list", {})["tools"]) + s.instructions) / 4 for s in (ours, peer)]
        yield Figure("Tool list and instructions", context[0], "tokens", f"awslabs: {context[1]:.0f}", at_most=1500)


def read_rate(rig: Rig) -> Iterator[Figure]:
    """Against a stand-in, since moto answers fewer than this. Each client asks again as soon as it has an answer."""
    clients, each = 4, 250

    def ask(client: Http) -> None:
        for _ in range(each):
            client.call("query", **IDENTITY)

    with rig.quick_cloud() as url, rig.ours_over_http(url) as http, ThreadPoolExecutor(clients) as threads:
        connections = [Http(http.port) for _ in range(clients)]
        taken = medians(5, reads=lambda: list(threads.map(ask, connections)))["reads"]
    rate = clients * each / taken * 1000
    yield Figure("Reads a second, one HTTP process", rate, "/s", f"{clients} clients", at_least=500)


def large_read(rig: Rig) -> Iterator[Figure]:
    logs = bare("logs", rig.moto)
    for number in range(2000):
        logs.create_log_group(logGroupName=f"/service/{number}")
    call = {"service": "logs", "action": "DescribeLogGroups"}
    with rig.ours() as ours:
        times = medians(
            5,
            boto3=lambda: logs.get_paginator("describe_log_groups").paginate().build_full_result(),
            call=lambda: ours.call("query", **call),
            script=lambda: ours.call("query", code=_script(call, then=".data.logGroups.length")),
        )
    yield _ratio("2,000 items in 40 pages, stored", times, "call")
    yield _ratio("2,000 items in 40 pages, in a script", times, "script")


def fan_out(rig: Rig) -> Iterator[Figure]:
    with rig.distant_cloud(0.1) as url, rig.ours(url) as ours, rig.peer(url) as peer, ThreadPoolExecutor(17) as threads:
        clients = [bare("sts", url, region) for region in REGIONS]
        code = _script({**IDENTITY, "regions": REGIONS}, "each", ".results[16].data")
        times = medians(
            7,
            boto3=lambda: list(threads.map(lambda client: client.get_caller_identity(), clients)),
            ours=lambda: ours.call("query", code=code),
            awslabs=lambda: _aws(peer, [f"aws sts get-caller-identity --region {region}" for region in REGIONS]),
        )
    yield _ratio("17 regions at 100 ms", times, "ours", at_most=1.2)
    yield _ratio("17 regions at 100 ms, awslabs", times, "awslabs")


def start(rig: Rig) -> Iterator[Figure]:
    def first(server: Callable[[], AbstractContextManager[Stdio]], ask: Callable[[Stdio], object]) -> None:
        with server() as started:
            ask(started)

    times = medians(
        7,
        ours=lambda: first(rig.ours, lambda ours: ours.call("query", service="ec2", action="DescribeVpcs")),
        awslabs=lambda: first(rig.peer, lambda peer: _aws(peer, "aws ec2 describe-vpcs")),
        cli=lambda: rig.command("query", "ec2", "DescribeVpcs"),
    )
    yield _ratio("Start to first DescribeVpcs", times, "ours", "awslabs", at_most=0.5)
    yield Figure("`cloud-pilot query`, whole process", times["cli"] / 1000, "s")
