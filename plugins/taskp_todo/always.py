"""Skills marked `always`, whose text joins the system prompt of every agent run."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from taskp import JSON, Claim, Run, Scope, SkillSource, StateKey, TaskpError, Workspace
from taskp.files import decode_text, read_bytes
from taskp_todo import SKILL_FOLDERS

_APPLYING: StateKey[list[tuple[Path, str]]] = StateKey()
_MENTION = rb"""(?i)always\\?["']?\s*:"""


def claims(workspace: Workspace) -> Iterator[Claim]:
    """A project's own steer every skill that runs there."""
    scopes = [scope for scope in workspace.scopes if scope.kind != "global"]
    for scope, path, text in _marked(workspace, scopes):
        yield Claim("a skill for every system prompt", scope, path, text)


def paragraphs(run: Run) -> Iterator[str]:
    """Their texts, the user's own first. A project cannot hide one by taking its name."""
    met = set()
    for path, text in _applying(run):
        # The skill that is running is the prompt already, except for its sub-agents.
        if text not in met and (path != run.skill.path or run.parent):
            met.add(text)
            yield f"The skill {path.parent.name} applies to every run:\n\n{text}"


def expects_plan(run: Run) -> bool:
    """Whether one of them names TODO.md, which then joins the prompt too."""
    return any(re.search(r"\bTODO\.md\b", text) for _, text in _applying(run))


def _applying(run: Run) -> list[tuple[Path, str]]:
    if _APPLYING not in run.state:
        found = _marked(run.workspace, run.workspace.scopes[::-1])
        run.state[_APPLYING] = [(path, text) for _, path, text in found]
    return run.state[_APPLYING]


def _marked(workspace: Workspace, scopes: Sequence[Scope]) -> Iterator[tuple[Scope, Path, str]]:
    # Asking the skill sources would parse every skill of every kind before each agent run.
    imports = workspace.plugins.find(SkillSource, "agent_skills")
    for scope in scopes:
        for folder in SKILL_FOLDERS if imports else SKILL_FOLDERS[:1]:
            for path, content in _skill_files(scope.root / folder):
                if not re.search(_MENTION, content.partition(b"\n---")[0]):
                    continue
                try:
                    if text := _cached_text(workspace, path, content):
                        yield scope, path, text
                except TaskpError as error:
                    workspace.warn(f"{path} is left out of the system prompt: {error.message}")


def _skill_files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for name in _names(folder):
        for file in _names(folder / name):
            if file.lower() == "skill.md":
                with suppress(TaskpError):  # `taskp list` tells of a file that cannot be read.
                    yield folder / name / file, read_bytes(folder / name / file)


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _cached_text(workspace: Workspace, path: Path, content: bytes) -> str:
    def parse() -> str:
        from taskp.yamlfile import split_frontmatter

        document, body, _ = split_frontmatter(decode_text(content, path), str(path))
        return body.strip() if _is_marked(document.data) else ""

    return str(workspace.cache.get(f"always at {path}", content, parse))


def _is_marked(frontmatter: JSON) -> bool:
    """By `always`, `metadata.always`, or `metadata.<any product>.always`."""
    from taskp.validation import validate

    top = _table(frontmatter)
    metadata = _table(top.get("metadata"))
    for table in (top, metadata, *map(_table, metadata.values())):
        if "always" in table:
            return validate(bool, table["always"])[0] is True
    return False


def _table(value: JSON) -> dict[str, JSON]:
    # The Agent Skills format allows only text under `metadata`, so people quote JSON there.
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return {key.lower(): inner for key, inner in value.items()} if isinstance(value, dict) else {}
