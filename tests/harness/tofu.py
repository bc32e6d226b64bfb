"""Where the tests' OpenTofu, its providers and the servers for its state are installed."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from tests.harness.processes import ROOT, eventually

PROGRAMS = ROOT / ".tools/conda/bin"
TOFU = PROGRAMS / "tofu"
MIRROR = ROOT / ".tools/conda/mirror"


def tofu_config(**more):
    return {
        "enabled": True,
        "binary": str(TOFU),
        "providerMirror": str(MIRROR),
        "registry": "http://127.0.0.1:1",
        **more,
    }


def workers(home):
    """The ids of the processes that run this home's jobs."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = f"CLOUD_PILOT_HOME={home}\0".encode() in (process / "environ").read_bytes()
            if is_ours and b"cloud_pilot.worker" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def stop_workers(home):
    for pid in workers(home):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    eventually(lambda: not workers(home))


def data(**inputs):
    """Resources that need no provider."""
    return "".join(
        f'resource "terraform_data" "{name}" {{\n  input = "{value}"\n}}\n' for name, value in inputs.items()
    )


def applied(agent, workspace, **edits):
    plan = agent.tofu("plan", workspace, **edits)
    assert plan["status"] == "ok", plan
    done = agent.tofu("apply", plan=plan["id"])
    assert done["status"] == "ok", done
    return done


def actions(result):
    return {each["address"]: each["action"] for each in result["plan"]["resources"]}


def addresses(agent, workspace):
    return sorted(each["address"] for each in agent.tofu("state", workspace)["result"]["resources"])
