"""Trust in a project's skills, for when they would run without the user having named them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from taskp.cache import digest
from taskp.errors import TaskpError
from taskp.files import read_bytes
from taskp.project.trust import Claim, is_trusted, project_claims
from taskp.skills.discovery import all_listings
from taskp.skills.model import Listing, Skill

if TYPE_CHECKING:
    from taskp.project.workspace import Workspace


def skill_claims(workspace: Workspace) -> Iterator[Claim]:
    """What `taskp trust` grants to the project's skills."""
    for listing in all_listings(workspace):
        if listing.scope.kind != "global":
            yield _call_claim(listing)
            with suppress(TaskpError):
                skill = listing.load(False)
                # Actions that load on demand are a server's, and have no commands.
                leaves = skill.leaves() if skill.syntax else ()
                yield from filter(None, map(_commands_claim, leaves))


def call_claims(workspace: Workspace, skill: Skill) -> list[Claim]:
    """What must be trusted before somebody else's script may call `skill` by its name."""
    if skill.scope.kind == "global":
        return []
    # A batch's name has its flags after the skill's.
    named = (all_listings(workspace, skill.name) or all_listings(workspace, skill.name.split()[0]))[
        :1
    ]
    return [_call_claim(listing) for listing in named if listing.scope == skill.scope]


def may_compute(workspace: Workspace, skill: Skill) -> bool:
    """Whether the commands of a skill's inputs may run when the user only looks at it."""
    claims = [claim for claim in project_claims(workspace) if claim.blocks]
    return all(is_trusted(workspace, c) for c in [*claims, _commands_claim(skill)] if c)


def _call_claim(listing: Listing) -> Claim:
    content = f"Your other skills and hooks may call it (version {_version(listing.path)})."
    return Claim(f"the skill {listing.name}", listing.scope, listing.path, content, blocks=False)


def _commands_claim(skill: Skill) -> Claim | None:
    commands = (each for s in skill.inputs for each in (s.default_command, s.choices_command))
    if content := "\n".join(filter(None, commands)):
        return Claim("commands of inputs", skill.scope, skill.path, content, blocks=False)
    return None


def _version(path: Path) -> str:
    try:
        return digest(read_bytes(path).decode(errors="replace"))[:16]
    except TaskpError:
        return "unknown"
