"""From a skill's `tools` to the tools themselves, under names that every provider takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NoReturn

from taskp import (
    JSON,
    ExitCode,
    Skill,
    TaskpError,
    Tool,
    ToolSet,
    Workspace,
    as_text,
    safe_tool_name,
    truncate_middle,
)
from taskp.tools import FatalToolError, ToolContext

if TYPE_CHECKING:
    from taskp import Run

DEFAULT_TOOLS = ("bash", "read", "write")


def _fail(arguments: JSON, context: ToolContext) -> NoReturn:
    # No check of the arguments may stand between a model and giving up.
    reason = as_text(arguments.get("reason") or "") or "it gave no reason"
    raise FatalToolError(f"the model gave up: {truncate_middle(reason, 2000, '[...]')}")


FAIL = Tool(
    name="fail",
    function=_fail,
    description="End the work as a failure. Any answer counts as a success, so call this instead "
    "of answering when you cannot do what the procedure asks.",
    schema={
        "type": "object",
        "properties": {"reason": {"type": "string", "description": "What went wrong."}},
        "required": ["reason"],
    },
)
"""Every model that has tools also has this one."""


def listed_names(skill: Skill) -> list[str]:
    """The entries of `tools`, once each."""
    listed = skill.settings.get("tools", DEFAULT_TOOLS)
    names = listed.replace(",", " ").split() if isinstance(listed, str) else listed
    return list(dict.fromkeys(name.strip() for name in names))


def find_tools(workspace: Workspace, skill: Skill) -> tuple[list[Tool], dict[str, list[str]]]:
    """The listed tools, and what is asked of each tool set. Opens nothing. Raises TaskpError."""
    plugins = workspace.plugins
    tools: list[Tool] = []
    specs: dict[str, list[str]] = {}
    for at, name in enumerate(listed_names(skill)):
        prefix, colon, spec = name.partition(":")
        place = skill.place(f"tools.{at}")
        if colon:
            found = plugins.one(ToolSet, prefix.lower(), place=place, code=ExitCode.INVALID)
            specs.setdefault(found.name, []).append(spec.strip())
        elif name == FAIL.name and not plugins.find(Tool, name):
            tools.append(FAIL)
        elif tool := plugins.find(Tool, name) or plugins.find(Tool, name.lower()):
            tools += [] if tool in tools else [tool]
        elif bare := [s for s in plugins.all(ToolSet) if s.bare and name in s.bare(workspace)]:
            specs.setdefault(bare[0].name, []).append(name)
        else:
            plugins.one(Tool, name, place=place, code=ExitCode.INVALID)  # Raises, with hints.
    return tools, specs


def open_tools(run: Run, stack: ExitStack) -> dict[str, Tool]:
    """Every tool of the run's skill by its name on the wire, usable until `stack` is closed."""
    tools, specs = find_tools(run.workspace, run.skill)
    for name, asked in specs.items():
        try:
            tools += stack.enter_context(run.workspace.plugins.one(ToolSet, name).open(run, asked))
        except TaskpError as error:
            error.place = error.place or run.skill.place("tools")
            raise
    if tools and all(tool.name != FAIL.name for tool in tools):
        tools.append(FAIL)
    return dict(zip(wire_names([tool.name for tool in tools]), tools, strict=True))


def wire_names(names: Sequence[str]) -> list[str]:
    """For each name a unique one that providers take. A name that they take already is kept.

    A changed name carries a digest of the original, so it does not depend on its neighbours.
    """
    seen: Counter[str] = Counter()
    found: list[str] = []
    for name in names:
        plain = name
        if seen[name] or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
            plain = safe_tool_name(re.sub(r"^(?=[0-9-])", "_", name), name, str(seen[name]))
        seen[name] += 1
        found.append(plain)
    return found
