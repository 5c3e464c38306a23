"""Agent skills as MCP prompts, which a client runs on its own model as slash commands."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mcp import types

from taskp import JSON, Skill, TaskpError, Workspace, input_type, prepare, require_trust
from taskp_mcp_server.catalog import Entry, ToolCatalog, look_up
from taskp_mcp_server.parameters import Parameters
from taskp_mcp_server.transcript import sendable

_ENFORCED = ("hooks", "needs", "lock", "until", "disallowed-tools")


def list_prompts(catalog: ToolCatalog) -> list[types.Prompt]:
    """A prompt for each offered skill that can be one."""
    return [
        types.Prompt(
            name=name, description=sendable(entry.description), arguments=list(_arguments(entry))
        )
        for name, entry in catalog.survey().items()
        if _is_prompt(catalog.workspace, entry)
    ]


def get_prompt(catalog: ToolCatalog, name: str, given: dict[str, str]) -> types.GetPromptResult:
    """The skill's text with its values and context, as taskp would send it to a model."""
    workspace, entry = catalog.workspace, look_up(catalog.survey(), name)
    if not (entry and entry.skill and _is_prompt(workspace, entry)):
        raise TaskpError(f'no prompt named "{name[:100]}"')
    from taskp_agent.prompts import attachments, prompt_text

    parameters = Parameters(workspace, entry.skill)
    arguments: dict[str, JSON] = {key: text for key, text in given.items() if text}
    if parameters.free and parameters.free in arguments:
        arguments[parameters.free] = [arguments[parameters.free]]
    # Prepared as a dry run, which needs no model. Its context commands do run, so it needs trust.
    run = prepare(replace(parameters.request(arguments), dry_run=True), workspace)
    scope = entry.skill.scope
    require_trust(workspace, run.frontend, accepted=[] if scope.kind == "global" else [scope.root])
    secrets, step = catalog.hide_passwords(run.secrets), run.steps[0]
    items = [prompt_text(run, step, run.render(step.template) or [])]
    items += [item for _, collect in attachments(run) for item in collect()]
    messages = [
        types.PromptMessage(role="user", content=_content(sendable(secrets.mask_json(item))))
        for item in items
    ]
    return types.GetPromptResult(description=sendable(entry.description), messages=messages)


def _is_prompt(workspace: Workspace, entry: Entry) -> bool:
    """Only if its text is all there is to it: a client would skip its hooks, checks and gates."""
    skill = entry.skill
    return (
        isinstance(skill, Skill)
        and skill.mode == "agent"
        and not entry.imported
        and not any(skill.settings.get(key) for key in _ENFORCED)
        and not any(
            spec.gate or spec.is_computed or input_type(workspace, spec).secret
            for spec in skill.inputs
        )
    )


def _arguments(entry: Entry) -> Iterator[types.PromptArgument]:
    for name, schema in entry.schema["properties"].items():
        required = name in entry.schema.get("required", ())
        yield types.PromptArgument(
            name=name, description=sendable(schema.get("description")), required=required
        )


def _content(item: JSON) -> types.TextContent | types.ImageContent:
    if isinstance(item, str) or "text" in item:
        return types.TextContent(text=item if isinstance(item, str) else item["text"])
    media_type, _, data = item["image_url"]["url"].removeprefix("data:").partition(";base64,")
    return types.ImageContent(data=data, mime_type=media_type)
