"""Answers a call of a terraform_ tool. An edge imports this for the arguments alone, and so nothing that sends."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from cloud_pilot.hcp.arguments import ListRuns, ListWorkspaces, OneRun, OneWorkspace

if TYPE_CHECKING:
    from cloud_pilot.gate.hcp import HcpGate
    from cloud_pilot.gate.run import Run
    from cloud_pilot.tools.envelope import Result

_TOOLS: dict[str, tuple[type, str, str]] = {
    "terraform_list_workspaces": (ListWorkspaces, "workspaces", "list_workspaces"),
    "terraform_get_workspace": (OneWorkspace, "workspaces", "get_workspace"),
    "terraform_get_workspace_overview": (OneWorkspace, "workspaces", "overview"),
    "terraform_list_runs": (ListRuns, "workspaces", "list_runs"),
    "terraform_get_run": (OneRun, "runs", "get_run"),
    "terraform_get_run_plan_summary": (OneRun, "runs", "plan_summary"),
    "terraform_get_run_policy_summary": (OneRun, "policies", "policy_summary"),
    "terraform_get_run_cost_estimate": (OneRun, "runs", "cost_estimate"),
    "terraform_get_run_timeline": (OneRun, "runs", "timeline"),
}
ARGUMENTS = {name: arguments for name, (arguments, _, _) in _TOOLS.items()}


class Parts(Protocol):
    @property
    def hcp(self) -> HcpGate: ...


def answer(parts: Parts, tool: str, arguments: Any, run: Run, job: object) -> Result:
    _, module, name = _TOOLS[tool]
    use_case = getattr(import_module(f"cloud_pilot.hcp.{module}"), name)
    return {"status": "ok", **use_case(parts.hcp.reader(run), arguments)}
