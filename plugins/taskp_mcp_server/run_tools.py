"""The tools that act on a run by its ID: wait, cancel and resume."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp import types

from taskp import Frontend, Request, Skill, TaskpError, Workspace
from taskp_mcp_server.catalog import ToolCatalog
from taskp_mcp_server.names import CANCEL, RESUME, WAIT
from taskp_mcp_server.parameters import object_schema

_RUN = object_schema(
    {"run_id": {"type": "string", "description": "From an earlier result: tskp_..."}}, ["run_id"]
)
TOOLS = [
    types.Tool(
        name=WAIT,
        description="Wait for a run that is still running, and return its result.",
        input_schema=_RUN,
        annotations=types.ToolAnnotations(read_only_hint=True),
    ),
    types.Tool(
        name=CANCEL,
        description="Stop a run that is still running. Its cleanup hooks run.",
        input_schema=_RUN,
    ),
    types.Tool(
        name=RESUME,
        description=(
            "Continue a failed, stopped or cancelled run without repeating its finished steps."
            " It cannot approve anything: only the user can."
        ),
        input_schema=_RUN,
    ),
]


@contextmanager
def resume_request(
    catalog: ToolCatalog, run_id: str, frontend: Frontend
) -> Iterator[tuple[Request, Workspace]]:
    """The request that resumes a run of an offered skill in this project. Raises TaskpError."""
    workspace = catalog.workspace
    if not workspace.plugins.is_active("history"):
        raise TaskpError("runs cannot be resumed while the history plugin is off")
    from taskp_history import find_run, resuming

    try:
        found = find_run(workspace, run_id)
        skill = catalog.take(found.skill)
        is_ours = (
            found.id == run_id
            and isinstance(skill, Skill)
            and (skill.ref, str(skill.path)) == (found.skill, str(found.path))
            and Path(found.cwd).is_relative_to(workspace.project_root)
        )
    except TaskpError:
        is_ours = False
    if not is_ours:  # A hidden skill's run and a missing one look alike.
        raise TaskpError(f'there is no run "{run_id[:100]}" of a skill that this server offers')
    with resuming(workspace, run_id, frontend) as resumed:
        yield resumed
