"""`search`: what the caller's role has, the guides, and the audit record."""

from collections.abc import Callable, Sequence

from cloud_pilot.audit.log import AuditLog
from cloud_pilot.catalog.library import Progress
from cloud_pilot.config.model import AccountConfig, Persona
from cloud_pilot.errors import PilotError
from cloud_pilot.gate.masking import mask_text
from cloud_pilot.gate.roles import has_tool
from cloud_pilot.gate.run import Run
from cloud_pilot.persona.access import accounts_of, clouds_of
from cloud_pilot.tools.arguments import MAX_QUERY_LENGTH, NAMED_SCRIPT, Search
from cloud_pilot.tools.envelope import Result

Find = Callable[[Search, Sequence[AccountConfig], Run, Progress | None], Result]


class Searching:
    def __init__(
        self,
        find: Find,
        accounts: Sequence[AccountConfig],
        audit: AuditLog,
        persona: Persona | None = None,
        *,
        has_tofu: bool = True,
    ) -> None:
        self._has_tofu = has_tofu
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
            result = self._answer(arguments, run, progress)
        except PilotError as error:
            self._audit.record("search", run.caller, {**facts, "outcome": "failed", "error": error.as_json()})
            raise
        self._audit.record("search", run.caller, {**facts, "outcome": "ok", "hits": len(result["results"])})
        return {"status": "ok", **result}

    def _answer(self, arguments: Search, run: Run, progress: Progress | None) -> Result:
        """Guides depend on the config, so they are added here and not in a deployment's search function."""
        from cloud_pilot.tools.guides import offered, opened

        if arguments.query.lstrip().lower().startswith(NAMED_SCRIPT) and len(arguments.query.split()) == 1:
            from cloud_pilot.persona.named_scripts import source

            return {"results": [], "result": source(arguments.query)}
        clouds = clouds_of(self._accounts, run.role) or ["aws"]
        has_tofu = self._has_tofu and has_tool(run.role, "tofu")
        if len(arguments.query) <= MAX_QUERY_LENGTH and (
            guide := opened(self._persona, arguments, clouds, has_tofu=has_tofu)
        ):
            return guide
        result = self._find(arguments, accounts_of(self._accounts, run.role, ("execute",)), run, progress)
        guides = offered(self._persona, arguments, clouds, has_tofu=has_tofu)
        return {**result, "guides": guides} if guides else result
