"""The state of a host and of its systemd services."""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import PilotError, RefusedError
from cloud_pilot.providers.ssh import commands, paths, readings
from cloud_pilot.providers.ssh.lines import Tail, Wanted
from cloud_pilot.providers.ssh.link import LOST
from cloud_pilot.providers.ssh.pool import Change, Session, perform
from cloud_pilot.providers.ssh.target import Target

PART_SECONDS = 5.0
"""`df` hangs on a dead network mount, which is just when a person wants the rest."""
_MAX_FACT_BYTES = 1 << 16


@dataclass(frozen=True)
class Connected:
    server: str
    fingerprint: str
    milliseconds: int
    warnings: tuple[str, ...]
    """Log roots and allowed paths that cannot be used."""


@dataclass(frozen=True)
class Inspection:
    facts: dict[str, Any]
    """As JSON: hostname, os, kernel, uptimeSeconds, cpus, load, memory, disks, services."""
    warnings: tuple[str, ...]
    """One for each fact that is missing."""


def check_connection(target: Target, deadline: Deadline) -> Connected:
    """Signs in anew, so it fails if the key or password has been revoked."""
    started = time.monotonic()

    async def check(session: Session) -> Connected:
        milliseconds = round((time.monotonic() - started) * 1000)
        warnings = []
        for root in dict.fromkeys(target.host.log_roots + target.host.allowed_paths):
            try:
                with paths.explained(session, root):
                    await session.sftp.stat(root)
            except PilotError as error:
                warnings.append(error.message)
        server = session.link.connection.get_extra_info("server_version")
        return Connected(server, target.host.fingerprint, milliseconds, tuple(warnings))

    return perform(target, deadline, check, reuse=False)


def inspect(target: Target, deadline: Deadline) -> Inspection:
    async def gather(session: Session) -> Inspection:
        warnings: list[str] = []

        async def fact(name: str, reading: Awaitable[Any]) -> dict[str, Any]:
            try:
                async with asyncio.timeout(min(PART_SECONDS, deadline.remaining() * 0.8)):
                    return {name: await reading}
            except TimeoutError:
                session.link.retired = True
                warnings.append(f"{name} is missing: the host took too long to tell.")
            except PilotError as error:
                warnings.append(f"{name} is missing: {error.message}")
            except (ValueError, LookupError, ArithmeticError):
                warnings.append(f"{name} is missing: the host's answer is not in the form that Linux gives it.")
            return {}

        async def from_file(name: str) -> Any:
            path, parse = readings.FILES[name]
            with paths.explained(session, path):
                async with session.sftp.open(path, "rb") as file:
                    return parse((await paths.read_all(file, 0, _MAX_FACT_BYTES)).decode(errors="replace"))

        async def disks() -> Any:
            data = bytearray()
            ended = await commands.run(session, "df -Pk", data.extend, commands.MAX_OUTPUT_BYTES)
            # One mount that the user may not enter makes df fail, though it lists the others.
            if ended.status:
                failure = commands.failure(session, ["df"], ended, "Some disks may be missing.")
                if not data:
                    raise failure
                warnings.append(failure.message)
            return readings.disks(data.decode(errors="replace"))

        parts = await asyncio.gather(
            *(fact(name, from_file(name)) for name in readings.FILES),
            fact("disks", disks()),
            fact("services", _states(session, target.host.services)),
        )
        return Inspection({name: value for part in parts for name, value in part.items()}, tuple(sorted(warnings)))

    return perform(target, deadline, gather)


def restart_command(target: Target, service: str) -> list[str]:
    """It has no options, so that it matches the line that people write in sudoers."""
    return [*(["sudo", "-n"] if target.host.sudo else []), "systemctl", "restart", _catalogued(target, service)]


def restart_service(target: Target, service: str, deadline: Deadline) -> dict[str, str]:
    """Restarts it once, and gives its state afterwards."""
    arguments = restart_command(target, service)
    change = Change(f"Inspect the host to see since when {service} has run.")
    remedy = f"Read the service's logs. If it was not allowed, {target.user} needs sudo without a password for it."

    async def restart(session: Session) -> dict[str, str]:
        await commands.output(session, arguments, remedy, change)
        try:
            async with asyncio.timeout(min(PART_SECONDS, deadline.until_end() / 2)):
                return await _only_state(session, service)
        except (PilotError, *LOST):
            return {"name": service, "state": "restarted, but its state could not be read"}

    return perform(target, deadline, restart, change)


def service_logs(
    target: Target, service: str, wanted: Wanted, deadline: Deadline, *, since_minutes: int | None = None
) -> Tail:
    """From the journal. If the user may see only part of it, journalctl says so, and that becomes a warning."""
    arguments = ["journalctl", "--no-pager", "--all", "--output=short-iso", f"--unit={_catalogued(target, service)}"]
    # Given both, some versions of journalctl print the first lines of the period instead of its last.
    if since_minutes is None:
        arguments.append(f"--lines={commands.lines_to_search(wanted)}")
    else:
        arguments.append(f"--since=-{commands.minutes(since_minutes)}min")
    remedy = f"To read the journal, {target.user} must be in the group systemd-journal or adm."
    capped = since_minutes is None
    return perform(target, deadline, lambda session: commands.tail(session, arguments, wanted, remedy, capped=capped))


def _catalogued(target: Target, service: str) -> str:
    if service not in target.host.services:
        known = ", ".join(target.host.services) or "none"
        raise RefusedError(
            f"{service[:100]!r} is not among the services of {target.alias} ({known}). "
            "Name one of them, or ask the operator to add it.",
            code="service_not_allowed",
        )
    return commands.name(service, "service")


async def _only_state(session: Session, unit: str) -> dict[str, str]:
    return (await _states(session, (unit,)))[0]


async def _states(session: Session, units: tuple[str, ...]) -> list[dict[str, str]]:
    if not units:
        return []
    names = [commands.name(unit, "service") for unit in units]
    arguments = ["systemctl", "show", f"--property={readings.UNIT_PROPERTIES}", "--", *names]
    return readings.services(units, await commands.output(session, arguments, "Services need systemd."))
