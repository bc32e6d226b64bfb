"""The `host_*` tools."""

from typing import Any, Protocol

from cloud_pilot.changes.job import Job
from cloud_pilot.changes.ledger import Ledger
from cloud_pilot.gate.hosts import may_write
from cloud_pilot.gate.run import Run
from cloud_pilot.hosts.model import Host
from cloud_pilot.tools.envelope import Result
from cloud_pilot.tools.hosts import arguments as kinds
from cloud_pilot.tools.hosts.calling import HostCalling
from cloud_pilot.tools.tickets import attach_ticket

ARGUMENTS: dict[str, type[Any]] = {
    "host_list": kinds.List,
    "host_describe": kinds.Describe,
    "host_inspect": kinds.Inspect,
    "host_list_log_files": kinds.ListLogFiles,
    "host_fetch_logs": kinds.FetchLogs,
    "host_read_file": kinds.ReadFile,
    "host_docker_ps": kinds.DockerPs,
    "host_docker_logs": kinds.DockerLogs,
    "host_restart_service": kinds.RestartService,
    "host_write_file": kinds.WriteFile,
    "host_upload_file": kinds.UploadFile,
    # Not offered to agents. It starts an approved change, whose requester need not have `execute`.
    "host_resume": kinds.Resume,
}


class _Parts(Protocol):
    host_calling: HostCalling
    ledger: Ledger


def answer(parts: _Parts, tool: str, arguments: Any, run: Run, job: Job) -> Result:
    calling = parts.host_calling
    match arguments:
        case kinds.List():
            hosts = [_brief(host) for host in calling.gate.hosts(run)]
            hint = {} if hosts else {"next": "You have no host. Ask the operator to add one, or to give your role one."}
            return {"status": "ok", "result": {"hosts": hosts}, **hint}
        case kinds.Describe():
            return {"status": "ok", "result": _described(calling.gate.host(arguments.host, run), run)}
        case kinds.Resume():
            return calling.carry_on(parts.ledger.get(arguments.change, run.caller), run, job)
    attach_ticket(arguments.ticket, run)
    return calling.call(arguments.order(), run, job)


def _brief(host: Host) -> dict[str, Any]:
    brief = {"host": host.alias, "description": host.description, "services": list(host.services)}
    brief |= {"reads": "at once" if host.auto_approve_reads else "after approval"}
    return {key: value for key, value in brief.items() if value} | ({} if host.is_ready else {"ready": False})


def _described(host: Host, run: Run) -> dict[str, Any]:
    return _brief(host) | {
        "writes": "after approval" if may_write(run) else "refused",
        "address": host.address,
        "port": host.port,
        "user": host.user,
        "logRoots": list(host.log_roots),
        "allowedPaths": list(host.allowed_paths),
        "docker": host.docker,
    }
