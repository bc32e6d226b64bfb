"""The persona's prompts and resources, as MCP has them. Their text is loaded on the first request."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from cloud_pilot.caller import Caller
from cloud_pilot.config.load import Settings
from cloud_pilot.config.model import Role
from cloud_pilot.errors import RefusedError
from cloud_pilot.gate.roles import role_of
from cloud_pilot.persona.access import clouds_of
from cloud_pilot.spelling import did_you_mean, quoted

if TYPE_CHECKING:
    from cloud_pilot.persona.resources import Resource
    from cloud_pilot.persona.shelf import Workflow

Context = ServerRequestContext[Any, Any]
_Page = types.PaginatedRequestParams | None
_SAFETY = "cloud-pilot://safety/{provider}"
# Revisions before 2026-07-28 have a code of their own for an unknown resource.
_NO_RESOURCE, _NO_RESOURCE_UNTIL = -32002, "2026-07-28"


class PersonaHandlers:
    def __init__(self, settings: Settings, caller_of: Callable[[Context], Caller]) -> None:
        self._settings = settings
        self._config = settings.config
        self._caller_of = caller_of

    def enabled(self) -> dict[str, Any]:
        """Arguments for `Server`, which declares a capability only if it has the handlers."""
        persona, handlers = self._config.persona, dict[str, Any]()
        if persona.enabled and persona.enable_prompts:
            handlers.update(on_list_prompts=self._list_prompts, on_get_prompt=self._get_prompt)
        if persona.enabled and persona.enable_resources:
            handlers.update(on_list_resources=self._list_resources, on_read_resource=self._read_resource)
            handlers.update(on_list_resource_templates=self._list_templates)
        return {**handlers, "on_completion": self._complete} if handlers else {}

    async def _list_prompts(self, context: Context, params: _Page) -> types.ListPromptsResult:
        if not (clouds := self._clouds(context)):
            return types.ListPromptsResult(prompts=[])
        described = f"One of: {', '.join(clouds)}. Default: {clouds[0]}"
        provider = types.PromptArgument(name="provider", description=described, required=False)
        return types.ListPromptsResult(
            prompts=[
                types.Prompt(name=name, description=flow.title, arguments=[provider])
                for name, flow in self._prompts().items()
            ]
        )

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        prompts, clouds, arguments = self._prompts(), self._clouds(context), params.arguments or {}
        if not (flow := prompts.get(params.name)):
            raise _invalid(f"Unknown prompt {quoted(params.name)}.{did_you_mean(params.name, prompts)}")
        if unknown := sorted(arguments.keys() - {"provider"}):
            raise _invalid(f"Unknown argument {quoted(unknown[0])}. This prompt takes only provider.")
        if not clouds:
            raise _invalid("Your role has no cloud account. Ask the operator for one.")
        if (cloud := arguments.get("provider", "").strip().lower() or clouds[0]) not in clouds:
            raise _invalid(f"You have no account on {quoted(cloud)}. provider is one of: {', '.join(clouds)}.")
        content = types.TextContent(type="text", text=flow.text(cloud))
        return types.GetPromptResult(
            description=flow.title, messages=[types.PromptMessage(role="user", content=content)]
        )

    async def _list_resources(self, context: Context, params: _Page) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=uri, name=uri.partition("//")[2], title=each.title, mime_type=each.mime_type)
                for uri, each in self._resources(context).items()
                if each.is_listed
            ]
        )

    async def _list_templates(self, context: Context, params: _Page) -> types.ListResourceTemplatesResult:
        safety = types.ResourceTemplate(uri_template=_SAFETY, name="safety", mime_type="application/json")
        return types.ListResourceTemplatesResult(resource_templates=[safety])

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        if not (resource := self._resources(context).get(uri)):
            code = _NO_RESOURCE if context.protocol_version < _NO_RESOURCE_UNTIL else types.INVALID_PARAMS
            raise MCPError(code, f"There is no resource {quoted(uri)}. resources/list has yours.")
        contents = types.TextResourceContents(uri=uri, text=resource.text(), mime_type=resource.mime_type)
        return types.ReadResourceResult(contents=[contents])

    async def _complete(self, context: Context, params: types.CompleteRequestParams) -> types.CompleteResult:
        clouds = self._clouds(context) if params.argument.name == "provider" else []
        values = [cloud for cloud in clouds if cloud.startswith(params.argument.value.lower())]
        return types.CompleteResult(completion=types.Completion(values=values))

    def _prompts(self) -> dict[str, "Workflow"]:
        from cloud_pilot.persona.shelf import workflows

        return {name: flow for name, flow in workflows(self._config.persona).items() if flow.prompt}

    def _resources(self, context: Context) -> dict[str, "Resource"]:
        from cloud_pilot.persona.resources import resources

        return resources(self._settings, self._role(context))

    def _clouds(self, context: Context) -> list[str]:
        return clouds_of(self._config.providers, self._role(context))

    def _role(self, context: Context) -> Role | None:
        try:
            return role_of(self._config, self._caller_of(context))
        except RefusedError as error:
            raise MCPError(types.INVALID_REQUEST, error.message) from None


def _invalid(message: str) -> MCPError:
    return MCPError(types.INVALID_PARAMS, message)
