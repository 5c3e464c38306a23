"""From an Agent Skill's file to a Skill, through the cache."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from taskp import JSON, Place, Problem, Scope, Skill, SkillSource, TaskpError, Tool, Workspace
from taskp.files import read_text
from taskp_agent_skills import KEY
from taskp_markdown.folders import skill_name

TOOLS = ("bash", "read", "write", "edit", "glob", "grep", "ask_user", "fetch", "skill")


def read_skill(workspace: Workspace, path: Path, scope: Scope) -> Skill:
    """The skill in a file. What is wrong with it is among its `problems`."""
    name = skill_name(path)
    try:
        text = read_text(path)

        def parse() -> JSON:
            from taskp_agent_skills.document import parse_skill

            return parse_skill(workspace, text, str(path))

        parsed = workspace.cache.get(f"agent skill at {path}", text, parse)
        if parsed is False:
            return _native(workspace, path, scope)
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


def _native(workspace: Workspace, path: Path, scope: Scope) -> Skill:
    """A taskp skill that an installer put among Agent Skills."""
    source = workspace.plugins.one(SkillSource, "markdown", place=Place(str(path)))
    assert source.read
    skill = source.read(workspace, path, scope)
    if scope.kind == "global":
        return skill
    from taskp_agent_skills.trust import procedure_claim

    claim = procedure_claim(skill)
    actions = {name: replace(action, claim=claim) for name, action in skill.actions.items()}
    return replace(skill, claim=claim, actions=actions)
