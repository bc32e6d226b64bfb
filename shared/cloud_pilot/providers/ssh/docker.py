"""What Docker on a host is running, and what it has logged."""

from dataclasses import dataclass

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import CloudError, RefusedError
from cloud_pilot.providers.ssh import commands
from cloud_pilot.providers.ssh.lines import Tail, Wanted
from cloud_pilot.providers.ssh.pool import perform
from cloud_pilot.providers.ssh.target import Target

# Not the command line or the labels, which often hold secrets.
_COLUMNS = ("ID", "Names", "Image", "State", "Status", "Ports")
_REMEDY = "Check that Docker runs there and that the user may use it."


@dataclass(frozen=True)
class Container:
    id: str
    name: str
    image: str
    state: str
    status: str
    ports: str


def list_containers(target: Target, deadline: Deadline, *, stopped_too: bool = False) -> tuple[Container, ...]:
    _require_docker(target)
    template = "\\t".join(f"{{{{.{column}}}}}" for column in _COLUMNS)
    arguments = ["docker", "ps", "--format", template, *(["--all"] if stopped_too else [])]
    text = perform(target, deadline, lambda session: commands.output(session, arguments, _REMEDY))
    rows = [line.split("\t") for line in text.splitlines()]
    if any(len(row) != len(_COLUMNS) for row in rows):
        raise CloudError(f"docker ps on {target.alias} printed something other than containers. {_REMEDY}")
    return tuple(Container(*row) for row in rows)


def container_logs(
    target: Target, container: str, wanted: Wanted, deadline: Deadline, *, since_minutes: int | None = None
) -> Tail:
    """Its standard output and standard error together, with their times."""
    _require_docker(target)
    arguments = ["docker", "logs", "--timestamps", f"--tail={commands.lines_to_search(wanted)}"]
    if since_minutes is not None:
        arguments.append(f"--since={commands.minutes(since_minutes)}m")
    arguments += ["--", commands.name(container, "container")]
    remedy = f"List the containers for their names. {_REMEDY}"
    return perform(target, deadline, lambda session: commands.tail(session, arguments, wanted, remedy, merged=True))


def _require_docker(target: Target) -> None:
    if not target.host.docker:
        raise RefusedError(f"Docker is not switched on for {target.alias}. Ask the operator to allow it.")
