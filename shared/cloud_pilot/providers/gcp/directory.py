"""What the adapter asks Google for itself: a project's number, regions and buckets, and the projects that there are."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from cloud_pilot.catalog.readers.gcp import knowledge
from cloud_pilot.errors import CloudError
from cloud_pilot.providers.contract import Actor
from cloud_pilot.providers.gcp.projects import other_project
from cloud_pilot.providers.own_lists import every_item
from cloud_pilot.providers.rest.request import Outgoing

_PROJECTS = "cloudresourcemanager.googleapis.com"


class Directory:
    def __init__(self, ask: Callable[[Actor, Outgoing], dict[str, Any]]) -> None:
        self._ask = ask
        self._names: dict[str, tuple[str, str]] = {}

    def look_up(self, actor: Actor, project: str) -> tuple[str, str]:
        """Its id and number, which never change."""
        found = self._ask(actor, Outgoing("GET", _PROJECTS, f"/v3/projects/{quote(project, safe='')}"))
        self._names[project] = (found.get("projectId", ""), found.get("name", "").removeprefix("projects/"))
        return self._names[project]

    def is_same(self, actor: Actor, project: str, other: str) -> bool:
        try:
            return other in (self._names.get(project) or self.look_up(actor, project))
        except CloudError as error:
            problem = f"Whether {other[:70]} is the project {project} cannot be looked up, so use its id if you can"
            raise _explained(problem, error) from None

    def check_bucket(self, actor: Actor, project: str, bucket: str) -> None:
        path = f"/storage/v1/b/{quote(bucket, safe='')}"
        try:
            number = str(self._ask(actor, Outgoing("GET", "storage.googleapis.com", path)).get("projectNumber"))
        except CloudError as error:
            if error.status == 404:
                return
            problem = "With several projects configured, a bucket is read before a change, to see whose it is"
            raise _explained(problem, error) from None
        if not self.is_same(actor, project, number):
            raise other_project(project, f"the bucket {bucket} belongs to the project {number}")

    def regions(self, actor: Actor, project: str) -> list[str]:
        path = f"/compute/v1/projects/{quote(project, safe='')}/regions"
        try:
            return [region["name"] for region in self._listed(actor, "compute.googleapis.com", path, "items")]
        except CloudError as error:
            # A project without Compute Engine still has every public region.
            if error.status != 403:
                raise
            return list(knowledge()["regions"].split())

    def active_projects(self, actor: Actor) -> list[str]:
        found = self._listed(actor, _PROJECTS, "/v3/projects:search", "projects")
        return [project["projectId"] for project in found if project.get("state") == "ACTIVE"]

    def _listed(self, actor: Actor, host: str, path: str, key: str) -> Iterator[dict[str, Any]]:
        def fetch(token: str) -> dict[str, Any]:
            return self._ask(actor, Outgoing("GET", host, path, [("pageToken", token)] if token else []))

        return every_item(fetch, key, "nextPageToken")


def _explained(problem: str, error: CloudError) -> CloudError:
    return CloudError(f"{problem}. {error.message}", code=error.code, status=error.status)
