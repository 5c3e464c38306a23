"""The part of claude-task's config that needs the user's trust."""

from __future__ import annotations

from pathlib import Path

from taskp import Claim, Scope, TaskpError, Workspace
from taskp_tasks.settings import CONFIG, Settings, read_settings

DEFAULT_COMMAND = "claude"


def claude_command(settings: Settings) -> str:
    """What starts Claude Code."""
    return settings.get("claudeCommand", "").strip() or DEFAULT_COMMAND


def command_claims(workspace: Workspace, root: Path, command: str) -> list[Claim]:
    """The claim to run `command`, unless that is Claude Code itself."""
    scope = next((s for s in workspace.all_scopes if s.root == root), Scope("parent", root))
    claim = Claim("claudeCommand", scope, root / CONFIG, command, blocks=False)
    return [] if command == DEFAULT_COMMAND else [claim]


def project_claims(workspace: Workspace, root: Path) -> list[Claim]:
    """What `taskp trust` covers of the config."""
    try:
        settings = read_settings(workspace, root / CONFIG)
    except TaskpError:
        return []  # It must not stop other skills; `taskp task` reports it.
    return command_claims(workspace, root, claude_command(settings))
