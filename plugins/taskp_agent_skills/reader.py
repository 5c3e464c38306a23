"""From an Agent Skill's file to a Skill, through the cache."""

from __future__ import annotations

from pathlib import Path

from taskp import JSON, Problem, Scope, Skill, TaskpError, Tool, Workspace
from taskp.files import read_text
from taskp_agent_skills import KEY

TOOLS = ("bash", "read", "write", "edit", "glob", "grep", "ask_user", "fetch")


def read_skill(workspace: Workspace, path: Path, scope: Scope) -> Skill:
    """The skill in a file. What is wrong with it is among its `problems`."""
    name = path.parent.name
    try:
        text = read_text(path)

        def parse() -> JSON:
            from taskp_agent_skills.document import parse_skill

            return parse_skill(text, str(path))

        parsed = workspace.cache.get(f"agent skill at {path}", text, parse)
    except TaskpError as error:
        return Skill(ref=name, scope=scope, path=path, mode="", problems=error.problems)
    withheld = {tool for tool, pattern in parsed["settings"][KEY]["disallowed"] if pattern is None}
    offered = {tool.name for tool in workspace.plugins.all(Tool)} - withheld
    tools = [tool for tool in TOOLS if tool in offered]
    return Skill(
        ref=name,
        scope=scope,
        path=path,
        mode="agent",
        description=parsed["description"],
        body=parsed["body"],
        body_line=parsed["body_line"],
        arguments="text",
        settings=parsed["settings"] | {"imported": True, "tools": tools},
        problems=[Problem.from_json(problem) for problem in parsed["problems"]],
    )
