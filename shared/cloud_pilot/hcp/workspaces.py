"""Workspaces, and the list of one's runs."""

from typing import Any

from cloud_pilot.errors import InputError
from cloud_pilot.gate.hcp import Page, Reader
from cloud_pilot.gate.hcp_fields import Resource
from cloud_pilot.hcp.arguments import ListRuns, ListWorkspaces, OneWorkspace
from cloud_pilot.hcp.partial import figures, or_warning
from cloud_pilot.tools.envelope import Result


def list_workspaces(reader: Reader, asked: ListWorkspaces) -> Result:
    query = {**_paging(asked), "search[name]": asked.search_name, "sort": asked.sort or "name"}
    page = reader.workspaces(asked.organization, query)
    organization = reader.config.allowed(asked.organization or reader.config.organization)
    workspaces = [_shown(reader, each) for each in page.resources]
    return _paged({"organization": organization, "workspaces": workspaces}, page, asked)


def get_workspace(reader: Reader, asked: OneWorkspace) -> Result:
    return {"result": {"workspace": _shown(reader, _find(reader, asked, "locked_by"))}}


def overview(reader: Reader, asked: OneWorkspace) -> Result:
    """One request, or two if the server leaves out what it was asked to include."""
    workspace = _find(reader, asked, "locked_by,current_run,current_run.plan")
    run = workspace.included("current-run")
    if run is None:
        run = or_warning(reader, "currentRun", lambda: reader.fetch(workspace, "current-run", "plan"))
        plan = run and run.included("plan")
        if run and run.key_of("plan") and not plan:
            reader.warn("plan is missing, because HCP Terraform left it out. Call terraform_get_run_plan_summary.")
    else:
        current = run
        plan = run.included("plan") or or_warning(reader, "plan", lambda: reader.fetch(current, "plan"))
    return {
        "result": {
            "organization": workspace.fields["organization"],
            "workspace": _shown(reader, workspace),
            "currentRun": run and run.shown(),
            "plan": figures(reader, plan),
        }
    }


def list_runs(reader: Reader, asked: ListRuns) -> Result:
    workspace = _find(reader, asked, "")
    query = {
        **_paging(asked),
        "filter[status]": ",".join(asked.status).lower(),
        "filter[status_group]": asked.status_group or "",
        "filter[operation]": ",".join(asked.operation).lower(),
        "search[basic]": asked.search,
    }
    page = reader.page(workspace, "runs", query)
    # HashiCorp adds statuses, so one that is unknown here cannot be refused.
    if asked.status and not page.resources:
        reader.warn(
            "No run has that status. Check that it is HCP Terraform's own word: a failed run is errored, and one that "
            "succeeded is applied or planned_and_finished. statusGroup non_final gives all that have not ended."
        )
    if not asked.operation:
        reader.warn("HCP Terraform leaves speculative plans out of this list. For those, set operation to plan_only.")
    return _paged({"workspaceId": workspace.id, "runs": [each.shown() for each in page.resources]}, page, asked)


def _find(reader: Reader, asked: OneWorkspace, include: str) -> Resource:
    if not asked.workspace_id:
        return reader.workspace_named(asked.organization, asked.workspace_name, include)
    workspace = reader.workspace(asked.workspace_id, include)
    name, organization = str(workspace.fields["name"]), str(workspace.fields["organization"])
    for given, real in ((asked.workspace_name, name), (asked.organization, organization)):
        if given and given.lower() != real.lower():
            raise InputError(f"{workspace.id} is {name} of {organization}. Give either its id or its name.")
    return workspace


def _shown(reader: Reader, workspace: Resource) -> dict[str, Any]:
    shown = workspace.shown()
    if (holder := workspace.included("locked-by")) and "name" in holder.fields:
        shown["lockedBy"] = holder.fields["name"]
    return {**shown, "url": f"{reader.config.origin}/app/{shown['organization']}/workspaces/{shown['name']}"}


def _paging(asked: ListWorkspaces | ListRuns) -> dict[str, str]:
    return {"page[number]": str(asked.page), "page[size]": str(asked.page_size)}


def _paged(listed: dict[str, Any], page: Page, asked: ListWorkspaces | ListRuns) -> Result:
    pagination = {
        "currentPage": asked.page,
        "nextPage": page.next,
        "previousPage": asked.page - 1 or None,
        "pageSize": asked.page_size,
        "totalCount": page.total_count,
        "totalPages": page.total_pages,
    }
    # First, so that it is in the first part of a result that is too large to send at once.
    result: Result = {"result": {"pagination": pagination, **listed}}
    if page.next:
        result["next"] = f"There are more. Call again with page {page.next} and the same other arguments."
    return result
