"""A project's `allowed-tools`, as something for the user to trust."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskp import Claim, Scope, Skill, SkillSource, TaskpError, Workspace
from taskp.files import read_bytes
from taskp_agent_skills import KEY
from taskp_markdown.folders import skill_file


def claims_in(workspace: Workspace, scope: Scope, folder: Path) -> Iterator[Claim]:
    """The claim of each skill in a folder that has one."""
    # In taskp's own folder, the markdown plugin decides which files are Agent Skills.
    source = workspace.plugins.find(
        SkillSource, "markdown" if folder.parent.name == ".taskp" else KEY
    )
    if not (source and (read := source.read)):
        return
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            with suppress(TaskpError):
                path = skill_file(folder / name)
                if path and re.search(rb"(?i)allowed.tools", read_bytes(path)):
                    yield from filter(None, [claim_of(read(workspace, path, scope))])


def claim_of(skill: Skill) -> Claim | None:
    """What the skill's `allowed-tools` would let it do unasked, if anything."""
    own = skill.settings.get(KEY)
    if not (own and (rules := own["allowed"])):
        return None
    # The rules are only as safe as the instructions that use them, so an edit ends the trust.
    content = f"{describe_rules(rules)}\nfor the file as it is now ({own['digest']})"
    return Claim(f"allowed-tools of {skill.ref}", skill.scope, skill.path, content, blocks=False)


def describe_rules(rules: list[tuple[str, str | None]]) -> str:
    """Rules as a person reads them."""
    return ", ".join(dict.fromkeys(t if p is None else f"{t}({p})" for t, p in rules))
