"""The words that shell completion suggests: commands, skills, actions, inputs and choices."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import click
from click.shell_completion import CompletionItem

from taskp.cli.command_table import all_commands
from taskp.cli.console import harmless
from taskp.cli.flags import input_flag, is_toggle, own_flags
from taskp.cli.run_parser import RunLine, UsageError, parse_line
from taskp.errors import TaskpError
from taskp.names import match_name
from taskp.plugin.types import SkillSource
from taskp.project.workspace import Workspace
from taskp.skills.discovery import find_skill, list_skills
from taskp.skills.inputs import input_choices, input_type
from taskp.skills.model import Skill


def complete_commands(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    """The first word: a command or a skill."""
    offered = {name: command.help for name, command in all_commands(ctx.obj).items()}
    return _items(offered, incomplete) + complete_skill(ctx, None, incomplete)


def complete_skill(
    ctx: click.Context, param: click.Parameter | None, incomplete: str
) -> list[CompletionItem]:
    """For `shell_complete=` of an argument that names a skill or action."""
    workspace: Workspace = ctx.obj
    above, colon, _ = incomplete.rpartition(":")
    offered: dict[str, str] = {}
    with suppress(TaskpError):
        if colon:
            actions = find_skill(workspace, above).actions
            offered = {f"{above}:{name}": action.description for name, action in actions.items()}
        else:
            for listing in list_skills(workspace):
                offered[listing.name] = listing.description
                if incomplete == listing.name:
                    offered |= {f"{listing.name}:{n}": text for n, text in listing.actions.items()}
            for source in workspace.plugins.all(SkillSource) if incomplete else ():
                offered |= source.complete(workspace, incomplete) if source.complete else {}
    return _items(offered, incomplete)


def complete_run(ctx: click.Context, incomplete: str) -> list[CompletionItem]:
    """Any word of `taskp run`."""
    workspace: Workspace = ctx.obj
    previous = ctx.args[-1] if ctx.args else ""
    line = RunLine()
    try:
        parse_line(workspace, ctx.args, line, running=False)
    except UsageError:  # The last flag waits for its value.
        return _values(workspace, line, previous, incomplete)
    if incomplete.startswith("-"):
        return _items(dict(_flags(workspace, line.skill)), incomplete)
    if line.name is None:
        return complete_skill(ctx, None, incomplete)
    if line.skill and (skill := find_skill(workspace, line.name)).actions:
        actions = line.skill.actions or (skill.actions if previous == line.name else {})
        return _items({name: action.description for name, action in actions.items()}, incomplete)
    for spec in line.skill.inputs if line.skill else ():
        if spec.positional and spec.name not in line.inputs:
            items = _values(workspace, line, input_flag(spec), incomplete)
            return items if items or spec.choices else [CompletionItem(incomplete, "file")]
    return [CompletionItem(incomplete, "file")]


def _flags(workspace: Workspace, skill: Skill | None) -> Iterator[tuple[str, str]]:
    for spec in skill.inputs if skill else ():
        yield input_flag(spec), spec.message
        if is_toggle(workspace, spec):
            yield f"--no-{input_flag(spec)[2:]}", spec.message
    for flag in own_flags(workspace):
        yield from ((name, flag.help) for name in flag.names if name.startswith("--"))


def _values(
    workspace: Workspace, line: RunLine, flag: str, incomplete: str
) -> list[CompletionItem]:
    skill = line.skill
    specs = {spec.name: spec for spec in skill.inputs} if skill else {}
    typed, prefix = flag[2:], ""
    if flag in ("-s", "--set", "--set-file"):
        typed, equals, _ = incomplete.partition("=")
        if not equals:
            return _items({f"{name}=": spec.message for name, spec in specs.items()}, incomplete)
        prefix = f"{typed}="
    elif flag in ("--from", "--only", "--yes-to") and skill:
        from taskp.skills.planner import plan_skill

        return _items({s.id: s.title for s in plan_skill(workspace, skill) if s.id}, incomplete)
    spec = specs.get(match_name(typed, specs) or "")
    if not spec or flag == "--set-file" or input_type(workspace, spec).widget == "path":
        return [CompletionItem(incomplete, "file")]
    choices: Sequence[str] = input_choices(workspace, spec)
    if spec.choices_command:
        from taskp.engine.lifecycle import computed_choices

        with suppress(TaskpError):
            choices = computed_choices(line.request(workspace), workspace, spec)
    choices = ("true", "false") if is_toggle(workspace, spec) else choices
    return _items({prefix + choice: "" for choice in choices}, incomplete)


def _items(offered: Mapping[str, str], incomplete: str) -> list[CompletionItem]:
    return [
        CompletionItem(word, help=harmless(" ".join(text.split()))[:80] or None)
        for word, text in offered.items()
        if word.startswith(incomplete) and word.isprintable()
    ]
