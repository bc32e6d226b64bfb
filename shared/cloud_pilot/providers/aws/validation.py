"""AWS's own dry runs, where they really do nothing."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from cloud_pilot.catalog.model import Operation, Shapes
from cloud_pilot.data_files import toml_beside
from cloud_pilot.errors import CloudError

_PASSED = frozenset({"DryRunOperation", "DryRunOperationException"})
_DENIED = ("AccessDenied", "AccessDeniedException", "ForbiddenException", "UnauthorizedOperation")
_TOKENS = frozenset({"clienttoken", "clientrequesttoken"})


def dry_run_params(
    operation: Operation, shapes: Shapes, params: Mapping[str, Any], *, emulated: bool
) -> dict[str, Any] | None:
    """The parameters that make AWS check this write without doing it, or None if it has no such mode.

    Such a dry run always answers with an error, which `passed` and `denied` tell apart. An ordinary answer means that
    the endpoint ignored the flag and made the write. `emulated` is whether the endpoint is anything but AWS.
    """
    listed = allowed(emulated=emulated).get(operation.service, frozenset())
    if not operation.input or listed.isdisjoint(("*", operation.name)):
        return None
    members = shapes(operation.input).members
    flag = next((name for name in ("DryRun", "dryRun") if name in members), None)
    if flag is None or shapes(members[flag].shape).kind != "boolean":
        return None
    # The caller's idempotency token is kept for the real write. botocore makes one up where AWS needs one.
    return {name: value for name, value in params.items() if name.lower() not in _TOKENS} | {flag: True}


def passed(error: CloudError) -> bool:
    """Whether this is the error by which a dry run says that the write would have worked."""
    return error.code in _PASSED


def denied(error: CloudError) -> bool:
    """Whether a dry run failed for lack of permission, as opposed to bad parameters, credentials or luck."""
    return error.code.endswith(_DENIED)


@cache
def allowed(*, emulated: bool) -> dict[str, frozenset[str]]:
    """The operations whose dry run is trusted, by service."""
    data = toml_beside(__file__)
    return {service: frozenset(names.split()) for service, names in data["emulated" if emulated else "aws"].items()}
