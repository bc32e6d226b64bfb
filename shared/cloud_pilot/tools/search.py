"""`search`: what the caller's role has, and the audit record."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.catalog.library import Progress
from cloud_pilot.config.model import AccountConfig, Persona, Role
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.roles import has_account, has_tool, narrowed
from cloud_pilot.gate.run import Run
from cloud_pilot.tools.arguments import MAX_QUERY_LENGTH, Search
from cloud_pilot.tools.envelope import Result

Find = Callable[[Search, Sequence[AccountConfig], Run, Progress | None], Result]


class Searching:
    def __init__(
        self, find: Find, accounts: Sequence[AccountConfig], audit: AuditLog, persona: Persona | None = None
    ) -> None:
        self._persona = persona or Persona()
        self._find = find
        self._accounts = accounts
        self._audit = audit

    def run(self, arguments: Search, run: Run, progress: Progress | None) -> Result:
        facts = {
            **run.tags,
            "query": mask_text(arguments.query[:MAX_QUERY_LENGTH]) or None,
            "provider": arguments.provider,
            "service": arguments.service[:100] or None,
            "operation": arguments.operation[:100] or None,
        }
        try:
            result = self._find(arguments, self._open_to(run.role), run, progress)
        except PilotError as error:
            self._audit.record("search", run.caller, {**facts, "outcome": "failed", "error": error.as_json()})
            raise
        self._audit.record("search", run.caller, {**facts, "outcome": "ok", "hits": len(result["results"])})
        return {"status": "ok", **result}

    def _open_to(self, role: Role | None) -> Sequence[AccountConfig]:
        """The accounts as this caller has them. Without execute, every one is read-only."""
        if role is None:
            return self._accounts
        role = role if has_tool(role, "execute") else replace(role, mode="read-only")
        return [narrowed(each, role) for each in self._accounts if has_account(role, each.label, each.account_id)]
