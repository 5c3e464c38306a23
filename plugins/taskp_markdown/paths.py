"""Skills that are named by the path of their file or folder."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from taskp import (
    JSON,
    Approval,
    Listing,
    Scope,
    Skill,
    SkillSource,
    TaskpError,
    Verdict,
    Workspace,
    all_listings,
)
from taskp.files import read_text
from taskp_markdown import UNDECLARED
from taskp_markdown.folders import FILE_NAME, renamed, skill_file, skill_name
from taskp_markdown.reader import read_skill

_FOLDERS = {
    (".taskp", "skills"): "markdown",
    (".agents", "skills"): "agent_skills",
    (".claude", "skills"): "agent_skills",
    (".claude", "commands"): "agent_skills",
}


def typed_path(workspace: Workspace, typed: str) -> Path:
    """The absolute path that a user means."""
    typed = f"{workspace.home}/{typed[2:]}" if typed.startswith("~/") else typed
    return Path(os.path.normpath(workspace.cwd / typed))


def path_ref(workspace: Workspace, path: Path) -> str:
    """One spelling for all the ways to type a path, which finds it again from here."""
    return str(path.relative_to(workspace.cwd) if path.is_relative_to(workspace.cwd) else path)


def open_skill(workspace: Workspace, typed: str) -> Listing | None:
    """The skill at a path: a SKILL.md, its folder, a command, or a file with taskp's keys."""
    place = typed_path(workspace, typed)
    path = skill_file(place) if typed and os.path.isdir(place) else place
    if not (path and path.suffix.lower() == ".md" and os.path.isfile(path)):
        return None
    # Under its own name it shares its history and locks with runs that were started by name.
    for named in all_listings(workspace, skill_name(path))[:1]:
        if named.path == path:
            return named
    root, source = _owner(workspace, path)
    is_skill = path.name.lower() == FILE_NAME.lower() or (source and "commands" in path.parts)
    shape = "native" if is_skill and source else _shape(workspace, path, bool(is_skill))
    if shape == "document":
        return None
    scope = Scope("global" if root == workspace.home and source else "local", root)
    ref = path_ref(workspace, path)

    def load(running: bool) -> Skill:
        name = source or ("agent_skills" if shape == "prose" else "markdown")
        read = workspace.plugins.one(SkillSource, name).read or read_skill
        skill = renamed(read(workspace, path, scope), ref)
        if shape == "fences" and skill.mode == "template":
            return replace(skill, settings={**skill.settings, UNDECLARED: True})
        return skill

    return Listing(name=ref, scope=scope, path=path, load=load)


def ask_first(approval: Approval) -> Verdict | None:
    """The approver for a file that may as well be an Agent Skill, whose fences are examples."""
    reason = "the file does not say `mode: template`, so this may be only an example"
    return Verdict("ask", reason) if approval.kind == "step" else None


def _owner(workspace: Workspace, path: Path) -> tuple[Path, str | None]:
    """The directory whose skills folder has the file, and the source that reads that folder."""
    for folder in path.parents:
        if source := _FOLDERS.get(folder.parts[-2:]):  # type: ignore[arg-type]
            return folder.parents[1], source
    return workspace.repository_of(path.parent) or path.parent, None


def _shape(workspace: Workspace, path: Path, is_skill: bool) -> JSON:
    """`native`, `document`, or for a SKILL.md without taskp's keys `fences` or `prose`."""
    text = read_text(path)
    if not (is_skill or text.lstrip().startswith("---")):
        return "document"

    def judge() -> str:
        from taskp.yamlfile import split_frontmatter
        from taskp_markdown.blocks import blocks
        from taskp_markdown.document import is_native

        try:
            document, body, _ = split_frontmatter(text, str(path))
        except TaskpError:
            return "native" if is_skill else "document"  # The reader reports a skill's fault.
        if is_native(workspace, document.data):
            return "native"
        if not is_skill:
            return "document"
        return "fences" if any(block.is_step for block in blocks(body)) else "prose"

    return workspace.cache.get(f"shape of {path}", text, judge)
