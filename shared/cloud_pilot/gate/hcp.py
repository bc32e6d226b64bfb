"""The gate to HCP Terraform: the organisation allowlist, an audit record for each request, and only listed fields.

A name or id from a caller is taken only by `workspaces`, `workspace_named`, `workspace` and `run`. All else is reached
from what they return, so it is in an allowed organisation too.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cloud_pilot.config.hcp import HcpTerraform
from cloud_pilot.config.wiring import Wiring
from cloud_pilot.errors import CloudError, NotFoundError, PilotError, RefusedError
from cloud_pilot.gate.gate import Gate, outcome_of
from cloud_pilot.gate.hcp_fields import Resource, Sieve, at
from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.run import Run
from cloud_pilot.providers.hcp.client import Client, Trace
from cloud_pilot.spelling import quoted

_PAGE_SIZE = 100
_MOST_PAGES = 20

Query = Mapping[str, str]


@dataclass(frozen=True)
class Page:
    resources: Sequence[Resource]
    next: int | None
    total_count: int | None
    total_pages: int | None


class HcpGate:
    def __init__(self, config: HcpTerraform, wiring: Wiring | None, gate: Gate) -> None:
        self.config = config
        self._client = Client(config, wiring)
        self._gate = gate

    def reader(self, run: Run) -> "Reader":
        return Reader(self.config, self._client, self._gate, run)


class Reader:
    """The requests of one tool call."""

    def __init__(self, config: HcpTerraform, client: Client, gate: Gate, run: Run) -> None:
        self.config = config
        self.warn = run.warn
        self._client = client
        self._gate = gate
        self._run = run
        self._organization = ""

    def workspaces(self, organization: str, query: Query) -> Page:
        name = self._enter(organization, "workspaces.list")
        path = ("organizations", name, "workspaces")
        return self._get("workspaces.list", path, query, f"The organisation {name}")

    def workspace_named(self, organization: str, name: str, include: str) -> Resource:
        path = ("organizations", self._enter(organization, "workspaces.read"), "workspaces", name)
        return self._one(path, "workspaces", include, f"The workspace {quoted(name)} of {path[1]}", self._admit)

    def workspace(self, workspace_id: str, include: str = "", *, what: str = "") -> Resource:
        what = what or f"The workspace {quoted(workspace_id)}"
        return self._one(("workspaces", workspace_id), "workspaces", include, what, self._admit)

    def run(self, run_id: str, *include: str) -> Resource:
        what = f"The run {quoted(run_id)}"

        def admit(run: Resource) -> None:
            key, workspace = run.key_of("workspace"), run.included("workspace")
            if not key or key[0] != "workspaces":
                raise RefusedError("The run names no workspace.", code="organization_unknown")
            self._admit(workspace or self.workspace(key[1], what=what))

        return self._one(("runs", run_id), "runs", ",".join(("workspace", *include)), what, admit)

    def fetch(self, owner: Resource, relation: str, include: str = "") -> Resource | None:
        """The resource that `owner` refers to, by a request of its own. None if it refers to none."""
        key = owner.key_of(relation)
        return self._one(key, key[0], include, f"The {relation.replace('-', ' ')} of {owner.id}") if key else None

    def page(self, owner: Resource, kind: str, query: Query) -> Page:
        return self._get(f"{kind}.list", (owner.type, owner.id, kind), query, f"The list of {kind} of {owner.id}")

    def all(self, owner: Resource, kind: str, query: Query | None = None) -> list[Resource]:
        """Pages are asked for by number. A reply's links are never followed."""
        found: dict[str, Resource] = {}
        for number in range(1, _MOST_PAGES + 1):
            page = self.page(owner, kind, {**(query or {}), "page[number]": str(number), "page[size]": str(_PAGE_SIZE)})
            found.update((each.id, each) for each in page.resources)
            if not page.next:
                break
        else:
            self.warn(f"Only the first {len(found)} {kind} of {owner.id} were read. HCP Terraform shows the rest.")
        return list(found.values())

    def _enter(self, organization: str, operation: str) -> str:
        """It is refused unasked, so the answer says nothing of whether it exists."""
        organization = organization or self.config.organization
        if not (name := self.config.allowed(organization)):
            error = RefusedError(
                f"The organisation {quoted(organization)} is not allowed. Use {' or '.join(self.config.organizations)}"
                ", or ask the operator to add it to TERRAFORM_ALLOWED_ORGANIZATIONS.",
                code="organization_not_allowed",
            )
            self._gate.refuse(self._facts(operation, {"organization": organization}), self._run, error)
            raise error
        self._organization = name
        return name

    def _admit(self, workspace: Resource) -> None:
        key = workspace.key_of("organization")
        if not key or key[0] != "organizations":
            raise RefusedError(f"{workspace.id} names no organisation.", code="organization_unknown")
        if not (name := self.config.allowed(key[1])):
            raise RefusedError(f"{workspace.id} is in an organisation not allowed.", code="organization_not_allowed")
        self._organization = name

    def _one(
        self, path: Sequence[str], kind: str, include: str, what: str, admit: Callable[[Resource], None] | None = None
    ) -> Resource:
        def check(resources: Sequence[Resource]) -> None:
            if [each.type for each in resources] != [kind]:
                raise self._client.unreadable()
            if admit:
                admit(resources[0])

        return self._get(f"{kind}.read", path, {"include": include}, what, check).resources[0]

    def _get(
        self,
        operation: str,
        path: Sequence[str],
        query: Query,
        what: str,
        check: Callable[[Sequence[Resource]], None] | None = None,
    ) -> Page:
        run, trace, started = self._run, Trace(), time.monotonic()
        query = {name: value for name, value in query.items() if value}

        def record(outcome: str, **more: Any) -> None:
            facts = self._facts(operation, {"path": "/".join(path), **query})
            attempts = trace.attempts if trace.attempts > 1 else None
            self._gate.record(facts, run, outcome, started, requestId=trace.request_id, attempts=attempts, **more)

        try:
            document = self._client.get(path, query, run.deadline, run.correlation, trace)
            sieve = Sieve(trace.token)
            found = sieve.resources(document)
            resources = [each for each in found if each]
            if len(resources) < len(found):
                raise self._client.unreadable()
            if check:
                check(resources)
        except PilotError as error:
            record(outcome_of(error), error=error.as_json())
            # Only the audit log tells what is not allowed from what is not there.
            if isinstance(error, RefusedError) or (isinstance(error, CloudError) and error.code == "not_found"):
                raise _not_found(what) from None
            raise
        # If this cannot be recorded it raises, and the data is not given out.
        record("ok")
        if sieve.masked:
            self.warn("Secret values in HCP Terraform's answer are masked.")
        return _page(document, resources, int(query.get("page[number]", 1)))

    def _facts(self, operation: str, params: Query) -> dict[str, Any]:
        return {
            "provider": "hcp-terraform",
            "account": f"terraform:{self._organization}" if self._organization else None,
            "service": "terraform",
            "operation": operation,
            "access": "read",
            "params": {name: mask_text(value) for name, value in params.items()},
        }


def _not_found(what: str) -> NotFoundError:
    return NotFoundError(
        f"{what} was not found. It does not exist, is outside the allowed organisations, or the token may not read it. "
        "Check the name or id with terraform_list_workspaces or terraform_list_runs."
    )


def _page(document: Mapping[str, Any], resources: Sequence[Resource], number: int) -> Page:
    count, pages = (at(document, f"meta.pagination.{name}") for name in ("total-count", "total-pages"))
    has_more = at(document, "meta.pagination.next-page") or at(document, "links.next")
    return Page(
        resources,
        number + 1 if has_more else None,
        count if isinstance(count, int) else None,
        pages if isinstance(pages, int) else None,
    )
