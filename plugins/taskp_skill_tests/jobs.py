"""What a worker is given: its environment, and for each case a job."""

from __future__ import annotations

import os
import site
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from taskp import JSON, Skill, TaskpError, Workspace, all_listings, input_type, is_trusted
from taskp_skill_tests import VARIABLE
from taskp_skill_tests.cases import Case
from taskp_skill_tests.recordings import read_recording
from taskp_skill_tests.scratch import Scratch

TIMEOUT_MS = 60_000
RECORDING_TIMEOUT_MS = 900_000
_INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH")
_PYTHON = ("PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")
_AGENT_FOLDERS = (".agents/skills", ".claude/skills", ".claude/commands")
_OF_HOME = (".taskp/skills", ".taskp/plugins", *_AGENT_FOLDERS)
_OF_PROJECT = (".taskp", ".tasak", "tasak.yaml", ".mcp.json", *_AGENT_FOLDERS)


def worker_environment(workspace: Workspace, scratch: Scratch) -> dict[str, str]:
    """Only what programs need to start. Nothing else of the user's reaches a case."""
    disabled = [plugin.name for plugin in workspace.plugins.plugins if plugin.disabled]
    return {
        name: workspace.env[name] for name in (*_INHERITED, *_PYTHON) if name in workspace.env
    } | {
        VARIABLE: str(scratch.root),
        "HOME": str(scratch.home),
        "TMPDIR": str(scratch.temporary),
        "PYTHONUSERBASE": site.getuserbase(),
        "GIT_CEILING_DIRECTORIES": str(scratch.root),
        "TASKP_DISABLE_PLUGINS": ",".join(disabled),
        "TASKP_NO_DAEMON": "1",
        # The command has checked both: sandboxes do not nest, and the copies are at new paths.
        "TASKP_SANDBOX_BACKEND": "external",
        "TASKP_TRUST": "1",
    }


def layout_for(workspace: Workspace, skill: Skill, *, record: bool) -> JSON:
    """The scratch project of a skill: what to copy, to which paths below the scratch home."""
    root, is_global = skill.scope.root, skill.scope.kind == "global"
    above = [s.root for s in workspace.project_scopes if root.is_relative_to(s.root)]
    roots = [root] if is_global else sorted({root, *above})
    base = Path() if is_global else Path("project")
    names = _OF_HOME if is_global else _OF_PROJECT
    sources = [each / name for each in roots for name in names if os.path.exists(each / name)]
    for path in () if is_global else (each / "AGENTS.md" for each in roots):
        real = path.resolve()  # As in a real run, a link may lead to CLAUDE.md but not to a key.
        if (
            real.is_file()
            and real.suffix.lower() == ".md"
            and real.is_relative_to(roots[0].resolve())
        ):
            sources.append(path)
    if not any(map(skill.path.is_relative_to, sources)):
        sources.append(skill.path.parent)
    is_named = any(each.path == skill.path for each in all_listings(workspace, skill.name)[:1])
    copied = os.path.relpath(base / os.path.relpath(skill.path, roots[0]), cwd := _cwd(root, roots))
    return {
        "name": skill.name if is_named else copied,
        "cwd": str(cwd),
        "skills": [(str(each), str(base / os.path.relpath(each, roots[0]))) for each in sources],
        # A skill that is named by its path takes its project from the repository.
        "marks_repository": not is_named and os.path.exists(root / ".git"),
        "left_out": _untrusted(workspace, *roots),
        "prefer": workspace.config["plugins.prefer"] or {},
        "budget": _budget(workspace) if record else {},
    }


def job_for(workspace: Workspace, case: Case, layout: JSON, *, record: bool) -> JSON:
    """All that a worker needs for one case. Raises TaskpError for a damaged recording."""
    skill = case.skill
    return {
        "case": case.data,
        "layout": layout,
        "ref": ":".join(filter(None, [layout["name"], skill.action])),
        "project": str(workspace.cwd if skill.scope.kind == "global" else skill.scope.root),
        "passwords": [spec.name for spec in skill.inputs if input_type(workspace, spec).secret],
        "timeout_ms": max(case.data.get("timeout", TIMEOUT_MS), RECORDING_TIMEOUT_MS * record),
        "record": record,
        "recorded": [] if record else read_recording(case),
    }


def _budget(workspace: Workspace) -> dict[str, float]:
    """The lowest limits of the user's config, since a recording spends real money."""
    tables = [table for _, table in workspace.config.layers("ai.budget")]
    return {name: min(t[name] for t in tables if name in t) for each in tables for name in each}


def _cwd(root: Path, roots: list[Path]) -> Path:
    return "project" / root.relative_to(roots[0])


@lru_cache(maxsize=8)
def _untrusted(workspace: Workspace, *roots: Path) -> list[str]:
    """The skills that a real run could not call either. They are not copied."""
    paths = []
    for listing in all_listings(workspace):
        if listing.scope.root in roots and ".taskp" not in listing.path.parts:
            with suppress(TaskpError):
                if (claim := listing.load(False).claim) and not is_trusted(workspace, claim):
                    paths.append(str(listing.path))
    return paths
