"""Three tools that stand for a collection of any size: list, show and run."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping

from mcp import types

from taskp import JSON, TaskpError
from taskp_mcp_server.catalog import Entry, ToolCatalog, look_up, unknown_tool
from taskp_mcp_server.parameters import object_schema
from taskp_mcp_server.transcript import text_result

PAGE = 100
_SUMMARY = 200
_SKILL = {"type": "string", "description": "A name from `list`, such as deploy or task:add."}
_READ_ONLY = types.ToolAnnotations(read_only_hint=True)

TOOLS = [
    types.Tool(
        name="list",
        description="List the skills (this project's procedures) that can be run, one a line.",
        input_schema=object_schema(
            {
                "query": {
                    "type": "string",
                    "description": "Words that the name or summary must contain.",
                },
                "offset": {"type": "integer", "description": "How many skills to skip."},
            },
            [],
        ),
        annotations=_READ_ONLY,
    ),
    types.Tool(
        name="show",
        description="Describe a skill, with the JSON Schema of its inputs.",
        input_schema=object_schema({"skill": _SKILL}, ["skill"]),
        annotations=_READ_ONLY,
    ),
    types.Tool(
        name="run",
        description="Run a skill and return its output. `show` tells which inputs it takes.",
        input_schema=object_schema(
            {"skill": _SKILL, "inputs": {"type": "object", "description": "Values by name."}},
            ["skill"],
        ),
    ),
]


def call_compact(
    catalog: ToolCatalog,
    name: str,
    arguments: JSON,
    run: Callable[[str, JSON], types.CallToolResult],
) -> types.CallToolResult:
    """Run one of TOOLS. Raises TaskpError."""
    given = checked_arguments(next(tool for tool in TOOLS if tool.name == name), arguments)
    if name == "run":
        return run(given["skill"], given.get("inputs", {}))
    entries = catalog.survey()
    # A skill goes by its own name, unless `run` would take that for another's tool name.
    named = {e.ref if look_up(entries, e.ref) is e else tool: e for tool, e in entries.items()}
    if name == "show":
        return text_result(_show(look_up(entries, given["skill"]), named, given["skill"]))
    words = given.get("query", "").casefold().split()
    found = [
        (called, entry)
        for called, entry in named.items()
        if all(word in f"{entry.ref} {entry.description}".casefold() for word in words)
    ]
    return text_result(_page(found, max(given.get("offset", 0), 0)))


def checked_arguments(tool: types.Tool, arguments: Mapping[str, JSON]) -> dict[str, JSON]:
    """The arguments of one of the server's own tools. Raises TaskpError."""
    properties = tool.input_schema["properties"]
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in properties:
            hint = f"the parameters are: {', '.join(properties)}."
            raise TaskpError(f'{tool.name} has no parameter "{name[:100]}"', hint=hint)
        kind = properties[name]["type"]
        if type(value) is not {"string": str, "integer": int, "object": dict}[kind]:
            raise TaskpError(f"{name} must be a JSON {kind}")
    for name in tool.input_schema.get("required", ()):
        if name not in given:
            raise TaskpError(f'{tool.name} needs the parameter "{name}"')
    return given


def _show(entry: Entry | None, named: Mapping[str, Entry], name: str) -> str:
    if entry:
        about = {"skill": name, "description": entry.description, "inputs": entry.schema}
        return json.dumps(about, ensure_ascii=False)
    if actions := [item for item in named.items() if item[0].startswith(f"{name}:")]:
        return _page(actions, 0, f' and query "{name}:"')
    raise unknown_tool(name, named)


def _page(entries: list[tuple[str, Entry]], offset: int, query: str = "") -> str:
    lines = [
        f"{name}: {' '.join(entry.description.split())[:_SUMMARY]}"
        for name, entry in entries[offset : offset + PAGE]
    ]
    if (more := len(entries) - offset - PAGE) > 0:
        lines.append(f"[{more} more; call list with offset {offset + PAGE}{query}]")
    return "\n".join(lines) or "No skill matches."
