"""`taskp task`. A status line runs it often, so what `status` does not need is imported late."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from taskp import JSON, Workspace, lazy, load
from taskp.cli import harmless, print_json, say, show, table
from taskp_tasks import display, has_tasks
from taskp_tasks.language import LANGUAGES
from taskp_tasks.status_line import print_status_line
from taskp_tasks.store import Tasks

_LATE = {name: lazy(f"taskp_tasks.model_commands:{name}") for name in ("run", "split")}
json_option = click.option("--json", is_flag=True, help="Print JSON.")


class Subcommand(click.Command):
    """A command whose help is in the project's language."""

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _ = Tasks(ctx.obj).words
        listed = self.list_commands(ctx) if isinstance(self, Group) else []
        helped: list[Any] = [self, *self.params]
        helped += [self.get_command(ctx, name) for name in listed if isinstance(self, Group)]
        for each in helped:
            if text := getattr(each, "help", None):
                each.help = _(text)
        super().format_help(ctx, formatter)


class Group(Subcommand, click.Group):
    """`taskp task`, some of whose commands are loaded when they are used."""

    command_class = Subcommand

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *_LATE]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name) or load(_LATE.get(cmd_name))


def answer(json: bool, data: JSON, text: str) -> None:
    """Print a command's result in the form that was asked for."""
    if json:
        print_json(data)
    else:
        show(harmless(text))


def _complete_name(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with Tasks(ctx.obj).open(shared=True) as files:
        return [name for name in files.names() if name.startswith(typed)]


@click.group("task", cls=Group)
def task() -> None:
    """Keep a task and its subtasks in task.md, from one session to the next."""


@task.command()
@click.argument("directory", required=False, type=click.Path(exists=True, file_okay=False))
@click.option("--hooks", is_flag=True, help="Add Claude Code's status line and SessionStart hook.")
@json_option
@click.pass_obj
def init(workspace: Workspace, directory: str | None, hooks: bool, json: bool) -> None:
    """Set up tasks, in DIRECTORY if one is given."""
    from taskp_tasks.claude_code import connect_claude_code, has_status_line
    from taskp_tasks.project import init_project

    tasks = Tasks(workspace, root=Path(workspace.cwd, directory) if directory else None)
    written = [*init_project(tasks), *connect_claude_code(tasks, hooks=hooks)]
    _, names = tasks.words, [os.path.relpath(path, tasks.root) for path in written]
    lines = [_("Wrote {name}", name=name) for name in names]
    lines.append(_("Tasks are set up in {root}", root=tasks.root))
    answer(json, {"root": str(tasks.root), "written": names}, "\n".join(lines))
    if hooks and not has_status_line(tasks):
        say(_("Your own status line was kept. Ours is: taskp task status --short"), "yellow")


@task.command()
@click.argument("title", nargs=-1)
@click.option("-d", "--description", default="", help="What the task is about.")
@click.option(
    "-p",
    "--priority",
    type=click.Choice(["high", "medium", "low"], case_sensitive=False),
    default="medium",
    help="The default is medium.",
)
@click.option("--tags", multiple=True, metavar="A,B", help="Tags, with commas between them.")
@click.option("-s", "--subtask", multiple=True, help="A subtask. May be repeated.")
@click.option("-n", "--name", help="Keep the active task, and add this one under a name.")
@json_option
@click.pass_obj
def new(
    workspace: Workspace,
    /,
    title: Sequence[str],
    tags: Sequence[str],
    subtask: Sequence[str],
    json: bool,
    **fields: Any,
) -> None:
    """Archive the active task and start another."""
    tasks = Tasks(workspace)
    made = tasks.new(" ".join(title), tags=",".join(tags).split(","), subtasks=subtask, **fields)
    answer(json, made.to_json(), display.created(made, tasks.words))


@task.command()
@click.option("--short", is_flag=True, help="One line, for a status bar.")
@click.option("--session", is_flag=True, help="A briefing for an agent; nothing without a task.")
@json_option
@click.pass_obj
def status(workspace: Workspace, short: bool, session: bool, json: bool) -> None:
    """Show the active task."""
    if short and not json:
        print_status_line(workspace)
        return
    tasks = Tasks(workspace)
    if not (short or session):
        found = tasks.status()
        answer(json, found.to_json(), display.status(found, tasks.words))
        return
    # The plugin's hook runs in every project, and a stray task.md is not the user's task.
    current = tasks.current() if short or has_tasks(workspace) else None
    if json:
        print_json({"task": current and current.to_json()})
    elif current:
        show(harmless(display.briefing(current, tasks.words)))


@task.command("list")
@json_option
@click.pass_obj
def list_(workspace: Workspace, json: bool) -> None:
    """List the tasks that are not archived."""
    tasks = Tasks(workspace)
    found, _ = tasks.all(), tasks.words
    text = table([display.listing(each, _) for each in found]) if found else _("No task")
    answer(json, [each.to_json() for each in found], text)


@task.command()
@click.argument("name", shell_complete=_complete_name)
@click.option("-c", "--create", is_flag=True, help="Create it if it does not exist.")
@json_option
@click.pass_obj
def switch(workspace: Workspace, name: str, create: bool, json: bool) -> None:
    """Make another task the active one."""
    tasks = Tasks(workspace)
    now = tasks.switch(name, create=create)
    answer(json, now.to_json(), display.short(now, tasks.words))


@task.command()
@json_option
@click.pass_obj
def progress(workspace: Workspace, json: bool) -> None:
    """Show the subtasks with their numbers."""
    tasks = Tasks(workspace)
    now = tasks.progress()
    answer(json, now.to_json(), display.progress(now, tasks.words))


@task.command()
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
@json_option
@click.pass_obj
def add(workspace: Workspace, texts: Sequence[str], json: bool) -> None:
    """Add subtasks, one for each argument."""
    tasks = Tasks(workspace)
    now = tasks.add(texts)
    answer(json, now.to_json(), display.progress(now, tasks.words))


@task.command()
@click.argument("numbers", nargs=-1, required=True, type=int)
@click.option("-u", "--undo", is_flag=True, help="Clear them instead.")
@json_option
@click.pass_obj
def done(workspace: Workspace, numbers: Sequence[int], undo: bool, json: bool) -> None:
    """Tick subtasks by their numbers."""
    tasks = Tasks(workspace)
    now = tasks.done(numbers, undo=undo)
    answer(json, now.to_json(), display.progress(now, tasks.words))


@task.command()
@json_option
@click.pass_obj
def archive(workspace: Workspace, json: bool) -> None:
    """Move the active task to the archive."""
    tasks = Tasks(workspace)
    path = tasks.archive()
    answer(json, {"archived": path and str(path)}, display.archived(path, tasks.words))


@task.command()
@click.option("-l", "--limit", type=click.IntRange(min=1), default=10, help="How many to show.")
@click.option("--size", is_flag=True, help="Show the size of each file.")
@json_option
@click.pass_obj
def history(workspace: Workspace, limit: int, size: bool, json: bool) -> None:
    """List archived tasks, the newest first."""
    tasks = Tasks(workspace)
    found = tasks.history(limit)
    answer(json, [each.to_json() for each in found], display.history(found, tasks.words, size=size))


@task.command()
@click.argument("language", required=False, type=click.Choice(LANGUAGES, case_sensitive=False))
@json_option
@click.pass_obj
def lang(workspace: Workspace, language: str | None, json: bool) -> None:
    """Show or set the project's language."""
    from taskp_tasks.project import set_language

    tasks = Tasks(workspace)
    if language:
        set_language(tasks, language)
    with tasks.open(shared=True) as files:
        _ = files.words
    answer(json, {"language": _.language}, _("Language: {language}", language=_.language))
