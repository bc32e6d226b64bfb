"""A module, a plan and a state of thousands of resources. OpenTofu itself does not run."""

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.clouds import catalog_of
from bench.large.growth import Costs, apart, expect, pages
from bench.rig import Figure, Rig
from cloud_pilot.config.model import AccountConfig
from cloud_pilot.gate.policy import Policy
from cloud_pilot.tofu.review.drift import drifted
from cloud_pilot.tofu.review.plan import review
from cloud_pilot.tofu.review.secrets import Secrets
from tests.harness.tofu import data, tofu_config
from tests.tofu.review.plans import BINDINGS, recorded

_LISTS = ("resources", "resource_changes", "resource_drift", "relevant_attributes")
_NAMES = ("address", "name", "resource")
_RECORDED = 11


def _multiplied(node: Any, times: int, key: str = "") -> Any:
    """A recorded plan or state, with each resource that many times under other names."""
    if isinstance(node, dict):
        return {name: _multiplied(value, times, name) for name, value in node.items()}
    if key not in _LISTS:
        return [_multiplied(item, times) for item in node] if isinstance(node, list) else node
    return [
        {**item, **{name: re.sub(r"(\[.*)?$", rf"_{n}\1", item[name], count=1) for name in _NAMES if name in item}}
        for item in node
        for n in range(times)
    ]


def large_stack(rig: Rig) -> Iterator[Figure]:
    costs, catalog = Costs(), catalog_of(rig, "aws")
    policies = {name: Policy(AccountConfig("aws", name, mode="full"), catalog) for name in ("dev", "prod")}
    with apart(rig, providers=[{"type": "aws", "mode": "full"}], tofu=tofu_config()) as own, own.ours() as server:
        for times in (1, 30, 300):
            size, name = times * _RECORDED, f"stack-{times}"
            state, plan = (_multiplied(recorded(kind), times) for kind in ("state", "edit"))
            with costs.of("write", size, server):
                server.call("tofu", subcommand="write", workspace=name, hcl=data(**{f"r{n}": n for n in range(size)}))
            with costs.of("read", size, server):
                server.call("tofu", subcommand="read", workspace=name)
            path = Path(server.call("tofu", subcommand="show", workspace=name)["result"]["backend"]["config"]["path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(state))
            with costs.of("state", size, server):
                listed = list(pages(server, server.call("tofu", subcommand="state", workspace=name)))
            expect(sum(len(page["result"].get("resources", ())) for page in listed) >= size, True)
            with costs.of("review of a plan", size, time.process_time):
                secrets = Secrets()
                reviewed = review(plan, BINDINGS, policies, lambda _: catalog, secrets, state=state)
                drifted(plan, (), name, secrets, state=state, key=bytes(32))
            expect(reviewed.plan["change"], 4 * times)
    yield from costs.figures("resources")
