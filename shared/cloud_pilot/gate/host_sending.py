"""Turns an order into the SSH provider's operation, and masks what comes back."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import cached_property
from shlex import join
from typing import Any

from cloud_pilot.errors import InputError, RefusedError
from cloud_pilot.gate.host_order import MAX_FILE_BYTES, Order
from cloud_pilot.gate.host_text import mask_line, text_of
from cloud_pilot.gate.masking import MASK, mask, mask_text
from cloud_pilot.gate.run import Run
from cloud_pilot.hosts.credentials import Credentials
from cloud_pilot.hosts.model import Host
from cloud_pilot.providers.ssh import commands, docker, files, listing, logs, paths, system
from cloud_pilot.providers.ssh.hiding import password_hider
from cloud_pilot.providers.ssh.lines import Tail, Wanted
from cloud_pilot.providers.ssh.pool import perform
from cloud_pilot.providers.ssh.target import Target

Json = dict[str, Any]


class Sending:
    def __init__(self, host: Host, credentials: Credentials, run: Run) -> None:
        self._target = Target(host, credentials.read)
        self._run = run
        self._deadline = run.deadline

    @cached_property
    def hide_password(self) -> Callable[[str], str]:
        return password_hider(self._target, MASK)

    def bound(self, order: Order) -> Order:
        """With what it would act on now. It raises for one that could not run, so that nobody is asked about that."""
        order = replace(order, destination=list(self._target.host.destination))
        if order.is_on_file:
            file = files.look_at(self._target, order.params["path"], self._deadline, max_bytes=MAX_FILE_BYTES)
            mode = order.mode if file.mode is None else file.mode
            return replace(order, resolved=file.path, before=file.content, mode=mode)
        if "lines" in order.params:
            self._wanted(order.params)
        if "sinceMinutes" in order.params:
            commands.minutes(order.params["sinceMinutes"])
        if "container" in order.params:
            commands.name(order.params["container"], "container")
        return replace(order, resolved=self._resolved(order))

    def send(self, order: Order) -> Json:
        target, deadline, params = self._target, self._deadline, order.params
        if order.resolved and not order.is_on_file and self._resolved(order) != order.resolved:
            raise RefusedError(
                "Its path or command no longer leads where it did when it was approved, so nothing was done. "
                "Make the call again.",
                code="stale",
            )
        path, since = order.resolved or params.get("path", ""), params.get("sinceMinutes")
        match order.operation:
            case "Inspect":
                inspection = system.inspect(target, deadline)
                return self._masked(inspection.facts, inspection.warnings)
            case "ListLogFiles":
                found = listing.list_log_files(target, deadline, path)
                return self._masked({"files": [_listed(file) for file in found.files]}, found.warnings)
            case "FetchLog":
                wanted, before = self._wanted(params), params.get("before")
                return self._tail(logs.tail_log(target, path, wanted, deadline, before=before))
            case "FetchJournal":
                service, wanted = params["service"], self._wanted(params)
                return self._tail(system.service_logs(target, service, wanted, deadline, since_minutes=since))
            case "DockerLogs":
                container, wanted = params["container"], self._wanted(params)
                return self._tail(docker.container_logs(target, container, wanted, deadline, since_minutes=since))
            case "DockerPs":
                containers = docker.list_containers(target, deadline, stopped_too=params.get("all", False))
                return self._masked({"containers": [asdict(each) for each in containers]})
            case "ReadFile":
                return self._file(files.read_file(target, path, deadline, max_bytes=MAX_FILE_BYTES))
            case "RestartService":
                return self._masked(system.restart_service(target, params["service"], deadline))
            case "WriteFile":
                assert order.after is not None
                file = files.write_file(target, path, order.after, deadline, expected=order.expected, mode=order.mode)
                return {"path": file.path, "bytes": len(order.after), "mode": f"{file.mode or 0:o}"}
            case "RemoveFile":
                assert order.expected
                files.remove_file(target, path, deadline, expected=order.expected)
                return {"path": path, "removed": True}

    def _resolved(self, order: Order) -> str:
        target = self._target
        if "service" in order.params:
            # This also refuses the journal of a service that is not the host's.
            command = join(system.restart_command(target, order.params["service"]))
            return command if order.changes else ""
        if "path" not in order.params:
            return ""
        path = paths.parse(order.params["path"])
        roots = paths.allowed_paths(target) if order.operation == "ReadFile" else paths.log_roots(target)
        return perform(target, self._deadline, lambda session: paths.find(session, path, roots)).path

    def _wanted(self, params: Json) -> Wanted:
        hide = self.hide_password
        return Wanted(params["lines"], params.get("filter", ""), mask=lambda line, above: mask_line(hide(line), above))

    def _tail(self, tail: Tail) -> Json:
        # Again as one text, since a name on one line can give away the value on the next.
        text = mask_text("\n".join(tail.lines))
        self._tell(text.count(MASK), tail.warnings)
        earlier = {} if tail.before is None else {"before": tail.before}
        return {"lines": len(tail.lines), "searched": tail.searched, **earlier, "text": text}

    def _file(self, file: files.File) -> Json:
        content = file.content or b""
        if (text := text_of(content)) is None:
            raise InputError(f"{file.path} is binary, and only text is read: secrets in it could not be masked.")
        if text.encode() != content:
            self._run.warn("The file is not UTF-8. Its other bytes are written as \\xNN: do not write this text back.")
        text = mask_text(self.hide_password(text))
        self._tell(text.count(MASK))
        return {"path": file.path, "mode": f"{file.mode or 0:o}", "text": text}

    def _masked(self, data: Json, warnings: tuple[str, ...] = ()) -> Json:
        masked, secrets = mask(data, "", _no_shapes)
        self._tell(len(secrets), warnings)
        return dict(masked)

    def _tell(self, masked: int, warnings: tuple[str, ...] = ()) -> None:
        if masked:
            self._run.warn(f"Secret values that were masked: {masked}. A write that holds a mask is refused.")
        for warning in warnings:
            self._run.warn(mask_text(warning))


def _listed(file: listing.LogFile) -> Json:
    # The host chooses this number.
    modified = datetime.fromtimestamp(min(max(file.modified, 0), 1 << 32), UTC)
    return {"path": file.path, "bytes": file.size, "modified": modified.strftime("%Y-%m-%dT%H:%M:%SZ")}


def _no_shapes(name: str) -> Any:
    raise AssertionError("a host's answers have no shapes")
