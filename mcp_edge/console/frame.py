"""What stands before every page of the console: the session, the CSRF checks, the navigation and error pages."""

import asyncio
import hmac
import logging
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from cloud_pilot.errors import NotFoundError, PilotError
from cloud_pilot.pilot import Pilot
from mcp_edge.console.approvals.pages import approvals_view
from mcp_edge.console.door import Door, Session, TurnedAwayError, turned_away
from mcp_edge.console.hosts.pages import hosts_view
from mcp_edge.console.view import AREA, Endpoint, View, Visit, status_of
from mcp_edge.console.views import VIEWS
from mcp_edge.pages.headers import redirect

log = logging.getLogger("cloud_pilot")

_MAX_FORM_BYTES = 16_384


class Frame:
    def __init__(self, pilot: Pilot, door: Door) -> None:
        self._pilot = pilot
        self._door = door
        self._views = [view for view in (approvals_view(door), *VIEWS, hosts_view(door)) if view.is_on(pilot.config)]

    def router(self) -> Router:
        own = View("", AREA, [Endpoint("/console/sign-out", self._sign_out, "POST"), Endpoint("/{rest:path}", _absent)])
        routes = [
            Route(endpoint.path, partial(self._answer, view, endpoint), methods=[endpoint.method])
            for view in (*self._views, own)
            for endpoint in view.endpoints
        ]
        return Router([*self._door.routes, Route("/console/signed-out", self._signed_out), *routes])

    async def _answer(self, view: View, endpoint: Endpoint, request: Request) -> Response:
        is_post = request.method == "POST"
        try:
            session = await asyncio.to_thread(self._door.session, request)
            if session is None and is_post:
                raise TurnedAwayError(401, "session_ended")
            if session is None:
                return await asyncio.to_thread(self._door.welcome, request)
            form = await self._form(request, session) if is_post else {}
        except TurnedAwayError as error:
            return turned_away(request, error)
        except PilotError as error:
            # The cause goes to the log alone, since nobody has been let in yet.
            log.error("%s", error)
            return turned_away(request, TurnedAwayError(503, "unavailable"))
        return await asyncio.to_thread(self._render, view, endpoint, request, session, form)

    async def _form(self, request: Request, session: Session) -> dict[str, str]:
        if request.headers.get("origin", self._door.origin) != self._door.origin:
            raise TurnedAwayError(403, "forged")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                raise TurnedAwayError(413, "too_large")
        form = dict(parse_qsl(body.decode(errors="replace")))
        if not hmac.compare_digest(form.get("csrf", "").encode(), session.csrf.encode()):
            raise TurnedAwayError(403, "forged")
        return form

    def _render(
        self, view: View, endpoint: Endpoint, request: Request, session: Session, form: Mapping[str, str]
    ) -> Response:
        navigation = [
            (each.endpoints[0].path, each.area.text(request)(f"nav_{each.name}"), each is view) for each in self._views
        ]
        frame: dict[str, Any] = {"navigation": navigation, "visitor": session.visitor, "csrf": session.csrf}
        visit = Visit(request, self._pilot, session.visitor, view, form, frame, session.code)
        try:
            return endpoint.answer(visit)
        except PilotError as error:
            status = status_of(error)
            return AREA.page(request, "error.html", status=status, **frame, code=status, message=error.message)

    def _sign_out(self, visit: Visit) -> Response:
        response = redirect("/console/signed-out")
        self._door.sign_out(visit.request, response)
        return response

    async def _signed_out(self, request: Request) -> Response:
        return turned_away(request, TurnedAwayError(200, "signed_out"))


def _absent(visit: Visit) -> Response:
    if visit.request.url.path == "/console/":
        return redirect("/console")
    raise NotFoundError("There is no such page.")
