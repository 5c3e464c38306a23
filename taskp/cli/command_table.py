"""The subcommands by name: the core's and those of plugins."""

from __future__ import annotations

from collections.abc import Mapping

from taskp.plugin.lazy import lazy
from taskp.plugin.types import Command
from taskp.project.workspace import Workspace

COMPLETION_VARIABLE = "_TASKP_COMPLETE"


CORE_COMMANDS = {
    name: Command(name=name, help=help, command=lazy(f"taskp.cli.{target}"), group=group)
    for name, group, help, target in [
        ("run", "Skills", "Run a skill.", "commands:run"),
        ("list", "Skills", "List the skills.", "browse:list_"),
        ("show", "Skills", "Describe a skill or action.", "browse:show_"),
        ("plugins", "Setup", "List the plugins.", "plugins:plugins"),
        ("trust", "Setup", "Trust this project's settings.", "trust:trust"),
        ("completion", "Setup", "Print the shell completion script.", "completion:completion"),
    ]
}


def find_command(workspace: Workspace, name: str) -> Command | None:
    """The subcommand of that name: the core's, or a plugin's."""
    return CORE_COMMANDS.get(name) or workspace.plugins.find(Command, name)


def all_commands(workspace: Workspace) -> Mapping[str, Command]:
    """Every subcommand, in the order of their names."""
    offered = {command.name: command for command in workspace.plugins.all(Command)}
    return dict(sorted((offered | CORE_COMMANDS).items()))
