"""What `taskp plugins --check` looks for: errors that would otherwise wait for a user to meet."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import redirect_stdout
from difflib import get_close_matches
from inspect import getattr_static, isfunction

import click

from taskp.cli.command_table import CORE_COMMANDS
from taskp.errors import describe_error, did_you_mean
from taskp.plugin.lazy import load
from taskp.plugin.manager import Plugin
from taskp.plugin.types import Command, ConfigKey, Offer, SkillKey, Tool
from taskp.project.workspace import Workspace
from taskp.tools import tool_definition
from taskp.validation import json_schema


def plugin_faults(
    workspace: Workspace, plugin: Plugin, offers: Sequence[Offer], hooks: Collection[str]
) -> list[str]:
    """The errors of an active plugin, given its offers and the names of all hooks."""
    faults = list(_hook_faults(plugin, hooks))
    for offer in offers:
        try:
            with redirect_stdout(sys.stderr):  # An import may print, and stdout may be for JSON.
                _try_out(workspace, offer)
        except (Exception, SystemExit) as error:
            faults.append(f"{offer.kind} {offer.name}: {describe_error(error)}")
    return faults


def _hook_faults(plugin: Plugin, hooks: Collection[str]) -> Iterator[str]:
    members = {name: getattr_static(plugin.module, name, None) for name in dir(plugin.module)}
    functions = {name: member for name, member in members.items() if isfunction(member)}
    marks = {name: getattr(function, "taskp_impl", None) for name, function in functions.items()}
    for name, mark in marks.items():
        hook = (mark and mark["specname"]) or name
        if mark and not name.startswith("taskp_"):
            near = did_you_mean(f"taskp_{hook}", hooks) or "see the hook reference."
            yield f"{name} is never called, since a hook's name starts with taskp_; {near}"
        # An optional hook may be that of a plugin that is absent, unless it is one typo from ours.
        elif mark and hook not in hooks and (not mark["optionalhook"] or _is_typo(hook, hooks)):
            near = did_you_mean(hook, hooks) or "see the hook reference."
            yield f"there is no hook {hook}; {near}"
    for name, mark in marks.items():
        if not mark and name.startswith("taskp_") and _is_typo(name, hooks):
            yield f"{name} lacks the @hookimpl decorator"
    if not any(marks.values()) and not any(name.startswith("taskp_") for name in marks):
        yield f"{plugin.target} implements no hook"


def _is_typo(name: str, hooks: Collection[str]) -> bool:
    return bool(get_close_matches(name, hooks, cutoff=0.9))


def _try_out(workspace: Workspace, offer: Offer) -> None:
    for field in getattr(offer, "__dict__", {}).values():
        for value in field.values() if isinstance(field, dict) else [field]:
            load(value)
    workspace.plugins.find(type(offer), offer.name)  # Raises if another plugin offers it too.
    if isinstance(offer, Tool):
        tool_definition(workspace, offer)
    elif isinstance(offer, ConfigKey | SkillKey):
        json_schema(offer.type)
    elif isinstance(offer, Command):
        if not isinstance(load(offer.command), click.Command):
            raise TypeError("it is not a click command")
        if offer.name in CORE_COMMANDS:
            raise ValueError("taskp's own command of that name always wins")
