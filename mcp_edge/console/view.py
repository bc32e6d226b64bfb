"""What a part of the console is made of, and what its pages are given."""

import hmac
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from cloud_pilot.changes.model import Change
from cloud_pilot.changes.views import described
from cloud_pilot.config.model import Config
from cloud_pilot.errors import InputError, NotFoundError, PilotError, RefusedError, UnavailableError
from cloud_pilot.pilot import Pilot
from mcp_edge.console.visitor import Sight, Visitor
from mcp_edge.pages.area import Area


def console_area(*folders: Path) -> Area:
    """Its templates can extend `console.html`, import `parts.html` and use the frame's phrases."""
    return Area(*folders, Path(__file__).parent)


AREA = console_area()
_STATUSES = ((NotFoundError, 404), (InputError, 400), (RefusedError, 403), (UnavailableError, 503))


def status_of(error: PilotError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 502)


class Endpoint(NamedTuple):
    path: str
    """Whole, as Starlette writes it: `/console/jobs/{id}`."""
    answer: Callable[["Visit"], Response]
    """Runs in a thread. A `PilotError` becomes an error page."""
    method: Literal["GET", "POST"] = "GET"
    """A POST gets here only with the token that `csrf_field` puts into a form."""


@dataclass(frozen=True)
class View:
    """Its entry in the navigation is the phrase `nav_NAME` of its area, and leads to its first endpoint."""

    name: str
    area: Area
    endpoints: Sequence[Endpoint]
    is_on: Callable[[Config], bool] = lambda config: True


@dataclass(frozen=True)
class Visit:
    request: Request
    pilot: Pilot
    visitor: Visitor
    view: View
    form: Mapping[str, str]
    frame: Mapping[str, Any]
    """What `console.html` needs."""
    code: str
    """That of the session."""

    @property
    def has_code(self) -> bool:
        """Whether the request came with the session's code, if that has one."""
        given = (self.form or self.request.query_params).get("code", "")
        return not self.code or hmac.compare_digest(given.strip().upper().encode(), self.code.encode())

    @cached_property
    def sees(self) -> Sight:
        return Sight(self.visitor, self.pilot)

    def change(self, change_id: str) -> Change:
        """One that the visitor may not see is as if it did not exist."""
        ledger = self.pilot.parts.ledger
        change = ledger.find(change_id)
        if change and not change.gist:
            # Versions without a console kept a change's accounts in its plan alone.
            with suppress(NotFoundError):
                change = described(change, ledger.plan(change.id))
        if change is None or not self.sees(change):
            raise NotFoundError("There is no such change or job in your accounts.")
        return change

    def page(self, template: str, /, **values: Any) -> Response:
        """Takes what `Area.page` takes."""
        return self.view.area.page(self.request, template, **self.frame, **values)
