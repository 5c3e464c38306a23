"""What Claude Code is given: in a project by `task init`, and as a plugin of its own.

`python -m taskp_tasks.claude_code .` writes the plugin and its marketplace into a checkout.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from taskp import JSON, TaskpError
from taskp.files import read_text
from taskp_tasks.jsonfile import JsonFile
from taskp_tasks.language import ENGLISH, Words
from taskp_tasks.storage import confined, locked, save
from taskp_tasks.store import Tasks

PLUGIN = "contrib/claude-code"
_SKILL = "skills/task/SKILL.md"
SERVER = {"command": "taskp", "args": ["serve"]}
STATUS_LINE = {"type": "command", "command": "taskp task status --short"}
SESSION_COMMAND = "taskp task status --session"
SESSION_START = {"hooks": [{"type": "command", "command": SESSION_COMMAND}]}
# Not `taskp task:*`: `run` starts another agent, and that is for the user to approve.
_APPROVED = ("status", "progress", "list", "history", "done", "add")


def documents(_: Words) -> dict[str, str]:
    """The `/task` command and the skill, by their paths in `.claude`."""
    body = (Path(__file__).with_name("texts") / f"claude.{_.language}.md").read_text("utf-8")
    about = _(
        "Work with the task in task.md, which outlives the session. Use it to start, resume, "
        "split or archive a task, to see what is left, and whenever a subtask is finished."
    )
    header = (
        f"description: {json.dumps(about, ensure_ascii=False)}\n"
        'argument-hint: "new TITLE | status | progress | done N | split | run | list | '
        'switch NAME | history | archive"\n'
        f"allowed-tools: {', '.join(f'Bash(taskp task {name}:*)' for name in _APPROVED)}\n"
    )
    # Where a skill and a command share a name, Claude Code takes the skill: each is complete.
    return {
        "commands/task.md": f"---\n{header}---\n\n{body}",
        _SKILL: f"---\nname: task\n{header}---\n\n{body}",
    }


def connect_claude_code(tasks: Tasks, *, hooks: bool = False) -> list[Path]:
    """Add what is missing of our files and entries, where `.claude` exists or `hooks` is asked for.

    Returns what was written. If a file cannot be parsed, none is.
    """
    root, _ = tasks.root, tasks.words
    if not (hooks or (root / ".claude").is_dir()):
        return []
    with locked(root):
        changes = {}
        for name, text in documents(_).items():
            if not (root / ".claude" / name).exists():
                changes[confined(root, f".claude/{name}", _)] = text
        servers = JsonFile(confined(root, ".mcp.json", _), _)
        if servers.get(["mcpServers", "taskp"]) is None:
            servers.set(["mcpServers", "taskp"], SERVER)
            changes[servers.path] = servers.text
        if hooks and (settings := _with_hooks(confined(root, ".claude/settings.json", _), _)):
            changes[settings.path] = settings.text
        for path, text in changes.items():
            save(path, text, _)
    return list(changes)


def has_status_line(tasks: Tasks) -> bool:
    """Whether the project's status line is ours."""
    line = JsonFile(tasks.root / ".claude/settings.json").get(["statusLine"])
    return any("taskp task status" in command for command in _commands(line))


def retranslate(root: Path, old: Words, new: Words) -> None:
    """Rewrite the command and the skill in another language, unless someone has edited them."""
    for name, before in documents(old).items():
        with suppress(TaskpError):
            if read_text(path := confined(root, f".claude/{name}")) == before:
                save(path, documents(new)[name], new)


def plugin_files() -> dict[str, str]:
    """The Claude Code plugin and the marketplace that lists it, by their paths in the checkout."""
    about = "A task with subtasks, kept in task.md, that outlives the Claude Code session."
    plugin = {"name": "taskp", "description": about}
    author = {"name": "taskp contributors"}
    manifests = {
        ".claude-plugin/marketplace.json": {
            "name": "taskp",
            "owner": author,
            "metadata": {"description": "taskp's plugin for Claude Code."},
            "plugins": [plugin | {"source": f"./{PLUGIN}"}],
        },
        f"{PLUGIN}/.claude-plugin/plugin.json": plugin
        | {"version": _version(), "author": author, "license": "MIT"},
        f"{PLUGIN}/.mcp.json": {"mcpServers": {"taskp": SERVER}},
        f"{PLUGIN}/hooks/hooks.json": {"hooks": {"SessionStart": [SESSION_START]}},
    }
    files = {path: json.dumps(data, indent=2) + "\n" for path, data in manifests.items()}
    # A skill is a slash command too, so a command beside it would register `task` twice.
    return files | {f"{PLUGIN}/{_SKILL}": documents(ENGLISH)[_SKILL]}


def _version() -> str:
    from importlib.metadata import version

    return version("taskp")


def _with_hooks(path: Path, _: Words) -> JsonFile | None:
    settings = JsonFile(path, _)
    before = settings.text
    if settings.get(["statusLine"]) is None:
        settings.set(["statusLine"], STATUS_LINE)
    groups = settings.get(["hooks", "SessionStart"], list) or []
    # An entry that is not inside a group's `hooks` never runs, so it does not count.
    hooks = [group.get("hooks") for group in groups if isinstance(group, dict)]
    if not any("taskp task status" in command for command in _commands(hooks)):
        settings.append(["hooks", "SessionStart"], SESSION_START)
    return settings if settings.text != before else None


def _commands(node: JSON) -> Iterator[str]:
    if isinstance(node, dict):
        yield str(node.get("command"))
    for inner in node if isinstance(node, list) else ():
        yield from _commands(inner)


if __name__ == "__main__":
    for relative, content in plugin_files().items():
        save(Path(sys.argv[1], relative), content)
