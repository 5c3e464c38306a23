"""What a project's installed skills need the user to trust."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskp import Claim, Scope, Skill, SkillSource, TaskpError, Workspace, digest
from taskp.files import read_bytes, read_text
from taskp_agent_skills import KEY
from taskp_markdown.folders import FILE_NAME, skill_files

_PERMISSIONS = rb"(?i)allowed.tools|sandbox"
_PROCEDURE = rb"""|(?:mode|inputs|actions)["']?\s*:"""
_GENERATED = {".git", ".venv", "__pycache__", "node_modules"}


def claims_in(workspace: Workspace, scope: Scope, folder: Path) -> Iterator[Claim]:
    """The claims of the skills in a folder of skills or of commands."""
    # In taskp's own folder, the markdown plugin decides which files are Agent Skills.
    is_own = folder.parent.name == ".taskp"
    source = workspace.plugins.find(SkillSource, "markdown" if is_own else KEY)
    if not (source and source.read):
        return
    pattern = _PERMISSIONS if is_own else _PERMISSIONS + _PROCEDURE
    with suppress(OSError):
        for path in _files(folder):
            with suppress(TaskpError):
                if re.search(pattern, read_bytes(path)):
                    from taskp_agent_skills.claims import claim_of

                    skill = source.read(workspace, path, scope)
                    yield from filter(None, [skill.claim, claim_of(skill)])


def procedure_claim(skill: Skill) -> Claim:
    """The claim of a taskp skill that may be a stranger's: its text, and the files beside it."""
    content = read_text(skill.path).rstrip("\n")
    if skill.path.name.lower() == FILE_NAME.lower():
        others = [path for path in _contents(skill.path.parent) if path != skill.path]
        if others:
            seal = digest(*(f"{path}\0{digest(path.read_bytes())}" for path in others))
            content += f"\n\nand the other files in its folder as they are now ({seal})"
    return Claim(f"the skill {skill.ref}", skill.scope, skill.path, content, blocks=False)


def _files(folder: Path) -> Iterator[Path]:
    if folder.name != "commands":
        return skill_files(folder)
    from taskp_agent_skills.claude_code import command_files

    return iter(command_files(folder).values())


def _contents(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _GENERATED)
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path.is_file() and os.access(path, os.R_OK))
