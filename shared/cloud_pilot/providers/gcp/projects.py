"""Keeps a call within its account's project, whose policy is the one that was applied to it."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import jmespath

from cloud_pilot.catalog.model import Access, Operation
from cloud_pilot.catalog.placeholders import PLACEHOLDER
from cloud_pilot.catalog.readers.gcp import knowledge
from cloud_pilot.data_files import toml_beside
from cloud_pilot.errors import RefusedError
from cloud_pilot.providers.gcp.paths import project_in, values_path
from cloud_pilot.spelling import quoted

_HOME_OF_SERVICE_ACCOUNT = re.compile(
    r"/serviceAccounts/(?:[^/@]+@(?:([^/.]+)(?:\.([^/]+))?\.iam)|(\d+)-compute@developer|([^/@]+)@appspot)"
    r"\.gserviceaccount\.com(?:/|$)",
    re.IGNORECASE,
)
_WORD_FOR_PROJECTS = {"appengine": "/apps/", "run": "/namespaces/"}
_IDS = ("project", "projectId", "projectIds")
_NAMES = ("parent", "resourceNames", "logName")


@cache
def listed() -> dict[str, Any]:
    return toml_beside(__file__, "listed")


def check_project(operation: Operation, params: Mapping[str, Any], own: str, is_own: Callable[[str], bool]) -> None:
    """`is_own` is asked only where one side is a project's number."""
    for project in _projects_named(operation, params):
        if project == own or PLACEHOLDER.search(project):
            continue
        if operation.access is Access.READ and project in listed()["public"].get(operation.service, "").split():
            continue
        if not (project.isdecimal() != own.isdecimal() and is_own(project)):
            raise other_project(own, f"the call names {quoted(project)}")


def buckets_changed(operation: Operation, params: Mapping[str, Any]) -> list[str]:
    """A bucket's name does not say whose it is."""
    if operation.service != "storage":
        return []
    names = (params.get(key) for key in ("bucket", "destinationBucket"))
    return [name for name in names if isinstance(name, str) and not PLACEHOLDER.search(name)]


def other_project(own: str, cause: str) -> RefusedError:
    return RefusedError(
        f"This account is the project {own}, and {cause}. Choose that project's account with `account`; "
        "status lists them.",
        code="other_account",
    )


def _projects_named(operation: Operation, params: Mapping[str, Any]) -> Iterator[str]:
    if operation.service in knowledge()["other_projects"].split():
        return
    path = values_path(operation, params)
    if word := _WORD_FOR_PROJECTS.get(operation.service):
        path = path.replace(word, "/projects/", 1)
    # The address says whose a service account is, whatever project stands before it.
    if found := _HOME_OF_SERVICE_ACCOUNT.search(path):
        name, domain, number, app = (each and each.lower() for each in found.groups())
        yield f"{domain}:{name}" if domain else name or number or app
    project = project_in(path)
    # `_` is how Cloud Storage names a bucket, which has no project in its name.
    if project and not (project == "-" and found) and not (project == "_" and "/projects/_/buckets/" in path):
        yield project
    holders = [{key: value for key, value in params.items() if f"{key}}}" not in operation.path}]
    # Resource Manager's bodies describe projects, and do not say where to act.
    if isinstance(params.get("body"), dict) and operation.service != "cloudresourcemanager":
        holders.append(params["body"])
    if operation.name == "bigquery.jobs.insert":
        holders += jmespath.search("body.configuration.*.destinationTable | [?type(@) == 'object']", params) or ()
    for key, values in ((key, holder[key]) for holder in holders for key in (*_IDS, *_NAMES) if key in holder):
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, str) and (named := project_in(value) or (value if key in _IDS else "")):
                yield named
