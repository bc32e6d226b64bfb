"""What the gate adds to a write, and how a change's time grows with its size."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from bench.calls import bare
from bench.clients import Connection
from bench.rig import Figure, Rig, medians, milliseconds

SNAPSHOT_AND_DELETE = """
const {data} = await sdk.request({service: "ec2", action: "DescribeVolumes", select: "Volumes[].VolumeId"});
await Promise.all(data.map(async VolumeId => {
  await sdk.request({service: "ec2", action: "CreateSnapshot", params: {VolumeId}});
  await sdk.request({service: "ec2", action: "DeleteVolume", params: {VolumeId}});
}));
"""


def _settled(server: Connection, **arguments: Any) -> Any:
    result = server.call("execute", **arguments)
    while result["status"] == "running":
        result = server.call("status", id=result["id"], wait=20)
    return result


def one_write(rig: Rig) -> Iterator[Figure]:
    ec2, ssm, values = bare("ec2", rig.moto), bare("ssm", rig.moto), map(str, itertools.count())
    create = {"service": "ec2", "action": "CreateInternetGateway"}

    def parameter() -> dict[str, Any]:
        return {"Name": "size", "Value": next(values), "Type": "String", "Overwrite": True}

    config = rig.config("writable", providers=[{"type": "aws", "mode": "full", "dryRunPolicy": "optional"}])
    with rig.ours("", *config) as ours:
        measure = partial(medians, 10, 10, ping=lambda: ours.request("ping", {}))
        outright = measure(boto3=ec2.create_internet_gateway, ours=partial(ours.call, "execute", **create))
        update = measure(
            boto3=lambda: ssm.put_parameter(**parameter()),
            ours=lambda: ours.call("execute", service="ssm", action="PutParameter", params=parameter()),
        )
        previews = [ours.call("execute", **create, dryRun=True)["id"] for _ in range(101)]
        previewed = measure(boto3=ec2.create_internet_gateway, ours=lambda: ours.call("execute", change=previews.pop()))
    for name, times, at_most in (
        ("The gate adds to a write", outright, 5),
        ("The gate adds to a previewed write", previewed, 5),
        ("The same for an update, with its undo reads", update, None),
    ):
        detail = f"{times['ours']:.1f} ms - boto3 {times['boto3']:.1f} ms - an MCP ping {times['ping']:.1f} ms"
        yield Figure(name, times["ours"] - times["boto3"] - times["ping"], "ms", detail, at_most)


def large_change(rig: Rig) -> Iterator[Figure]:
    config = rig.config("large", providers=[{"type": "aws", "mode": "full"}])
    per_write: dict[tuple[str, int], float] = {}
    with rig.ours("", *config) as ours:
        for region, writes in (("ca-central-1", 20), ("eu-west-2", 150), ("eu-west-3", 600)):
            ec2, results = bare("ec2", rig.moto, region), list[Any]()
            for _ in range(writes // 2):
                ec2.create_volume(AvailabilityZone=f"{region}a", Size=1)

            def run(results: list[Any] = results, **arguments: Any) -> None:
                results.append(_settled(ours, **arguments))

            per_write["Preview", writes] = milliseconds(partial(run, code=SNAPSHOT_AND_DELETE, region=region)) / writes
            per_write["Run", writes] = milliseconds(partial(run, change=results[0]["id"])) / writes
            if results[1]["summary"]["writes"] != writes or ec2.describe_volumes()["Volumes"]:
                raise RuntimeError(results[1]["summary"])
    for stage in ("Preview", "Run"):
        large, small = per_write[stage, 600], per_write[stage, 150]
        yield Figure(
            f"{stage} of 600 writes, per write", large / small, "x 150's", f"{large * 0.6:.1f} s in all", at_most=1.25
        )
