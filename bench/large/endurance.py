"""100,000 calls to one server."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.clients import Stdio
from bench.large.growth import apart, cpu_seconds, expect
from bench.rig import Figure, Rig

CALLS = 100_000
_IDENTITY = {"service": "sts", "action": "GetCallerIdentity"}
_ROUND = 100
_SCRIPT = f"return (await Promise.all([1, 2].map(() => sdk.request({json.dumps(_IDENTITY)})))).length + %d"


def _round(server: Stdio, number: int) -> None:
    """Whatever a cache could be keyed by differs in every round."""
    for n in range(number * _ROUND, number * _ROUND + 20):
        server.call("query", **_IDENTITY, select=f"[Account, `{n}`]")
    for n in range(2):
        expect(server.call("query", code=_SCRIPT % (number + n))["result"], 2 + number + n)
        server.call("query", service="logs", action="DescribeLogGroups", params={"logGroupNamePrefix": f"g{number}"})
        _fail(server, "query", {"code": f"throw new Error('{number}')"})
        _fail(server, "query", {"service": "ec2", "action": "DescribeHosts"})
        server.call("search", query=f"list volumes {number}x{n}")
    for n in range(number * _ROUND, number * _ROUND + 14):
        for tool, arguments in (
            ("query", {**_IDENTITY, "region": f"nowhere{n}"}),
            ("query", {**_IDENTITY, "account": f"nobody{n}"}),
            ("execute", {"service": "logs", "action": "DeleteLogGroup", "params": {"logGroupName": f"g{n}"}}),
            ("status", {"id": f"chg_{n:016x}"}),
            ("query", {"service": "sts", "action": "GetAccessKeyInfo", "params": {f"Key{n}": 1}}),
        ):
            _fail(server, tool, arguments)


def _fail(server: Stdio, tool: str, arguments: Mapping[str, object]) -> None:
    expect(server.request("tools/call", {"name": tool, "arguments": arguments})["isError"], True)


def _held(server: Stdio, home: Path) -> dict[str, float]:
    process = Path(f"/proc/{server.pid}")
    stored = sum(f.stat().st_size for f in home.rglob("*") if f.is_file() and not f.name.startswith("audit"))
    return {
        "memory": server.resident_mb(),
        "threads": len(list((process / "task").iterdir())),
        "descriptors": len(list((process / "fd").iterdir())),
        "store": stored / 2**20,
    }


def endurance(rig: Rig) -> Iterator[Figure]:
    rounds, held, clock = CALLS // _ROUND // 10, [], []
    with apart(rig) as own, own.ours() as server:
        for tenth in range(10):
            for number in range(tenth * rounds, (tenth + 1) * rounds):
                _round(server, number)
            held.append(_held(server, own.home))
            clock.append(cpu_seconds(server.pid))
        logged = sum(file.stat().st_size for file in own.home.glob("audit*"))
    for name, unit, at_most in (("memory", "MB", 10), ("threads", "", 4), ("descriptors", "", 4), ("store", "MB", 1)):
        first, last = held[0][name], held[-1][name]
        detail = f"{first:.0f} after the first tenth, {last:.0f} at the end"
        yield Figure(f"{CALLS:,} calls: growth of {name}", last - first, unit, detail, at_most)
    slowing, detail = (clock[9] - clock[8]) / (clock[1] - clock[0]), f"{clock[9]:.0f} s of CPU in all"
    yield Figure(f"{CALLS:,} calls: the last tenth", slowing, "x second", detail, at_most=1.5)
    yield Figure(f"{CALLS:,} calls: audit log", logged / CALLS, "bytes each")
