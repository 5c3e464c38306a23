"""From a SKILL.md to a Skill, through the cache."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from taskp import (
    JSON,
    Input,
    Listing,
    Place,
    Problem,
    Scope,
    Skill,
    SkillSource,
    TaskpError,
    Workspace,
)
from taskp.files import read_text
from taskp_markdown.folders import FILE_NAME, list_folder, skill_name


def find_skills(workspace: Workspace, name: str | None) -> Iterator[Listing]:
    """The skills in each scope's `.taskp/skills`."""
    for scope in workspace.scopes:
        folder = scope.root / ".taskp/skills"
        found = list(list_folder(workspace, scope, folder, name, read_skill))
        if name and not found and os.path.isfile(loose := f"{folder}/{name}.md"):
            workspace.warn(f"{loose} is not a skill until you move it to {name}/{FILE_NAME}")
        yield from found


def read_skill(workspace: Workspace, path: Path, scope: Scope) -> Skill:
    """The skill in a file. What is wrong with it is among its `problems`."""
    name = skill_name(path)
    try:
        text = read_text(path)

        def parse() -> JSON:
            from taskp_markdown.document import parse_skill

            return parse_skill(workspace, text, path)

        parsed = workspace.cache.get(f"skill at {path}", text, parse)
        if parsed["portable"]:
            source = workspace.plugins.one(SkillSource, "agent_skills", place=Place(str(path)))
            assert source.read
            return source.read(workspace, path, scope)
    except TaskpError as error:
        return Skill(ref=name, scope=scope, path=path, mode="", problems=error.problems)
    problems = [Problem.from_json(problem) for problem in parsed["problems"]]

    def build(ref: str, fields: JSON, problems: Sequence[Problem], **more: JSON) -> Skill:
        inputs = [Input(**spec) for spec in fields["inputs"]]
        fields = fields | more | {"inputs": inputs}
        return Skill(ref=ref, scope=scope, path=path, problems=problems, **fields)

    actions = {
        action: build(f"{name}:{action}", fields, problems, **parsed["preamble"])
        for action, fields in parsed["actions"].items()
    }
    return build(name, parsed["skill"], problems, actions=actions)
