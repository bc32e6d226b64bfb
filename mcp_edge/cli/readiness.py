"""A command waits for the first build of its cloud's catalog, where a tool call would be told to try again."""

from collections.abc import Sequence
from contextlib import suppress

from cloud_pilot.clouds import CLOUDS
from cloud_pilot.config.model import Config
from cloud_pilot.deadline import Deadline
from cloud_pilot.errors import UnavailableError
from cloud_pilot.pilot import Pilot
from cloud_pilot.timing import BUILD_SECONDS
from mcp_edge.cli.terminal import ProgressLine


def clouds_meant(config: Config, provider: str | None, account: str | None, operation: str = "") -> list[str]:
    """The configured clouds that a call may be for. It is not held up by any other's download."""
    accounts = [each for each in config.providers if provider in (None, each.type)]
    if account:
        accounts = [each for each in accounts if account.lower() in (each.label.lower(), each.account_id)]
    elif "." in operation and (dotted := [each.type for each in accounts if CLOUDS[each.type].has_dotted_names]):
        return list(dict.fromkeys(dotted))
    return [each.type for each in accounts[:1]]


def get_ready(pilot: Pilot, providers: Sequence[str]) -> None:
    """Raises if a policy does not load. A build that fails is left for the call to report."""
    library = pilot.parts.library
    with ProgressLine() as progress:
        for provider in () if pilot.wiring else providers:
            library.tend(provider)
            if provider != library.awaited and not library.ready(provider) and "building" in library.describe(provider):
                progress(0, 0, f"Getting the {provider} catalog for its first use, which goes on after Ctrl-C")
                with suppress(UnavailableError):
                    library.wait(provider, Deadline(BUILD_SECONDS), progress)
        pilot.check_policies(Deadline(BUILD_SECONDS), progress)
