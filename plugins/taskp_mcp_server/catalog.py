"""What the server offers now: skills and plugins' tools, by the names that clients call."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import NamedTuple

from taskp import (
    JSON,
    ExitCode,
    InputType,
    Listing,
    Secrets,
    Skill,
    TaskpError,
    Tool,
    Workspace,
    config_path,
    did_you_mean,
    find_skill,
    list_skills,
    plan_skill,
    secret_texts,
)
from taskp.tools import tool_definition
from taskp_mcp_server.names import RUN_TOOLS, Selection, marked_name, matches, wire_name
from taskp_mcp_server.parameters import Parameters


class UnknownToolError(TaskpError):
    """Nothing of that name is offered. A hidden skill and a missing one look alike."""


class Entry(NamedTuple):
    """One tool as a client sees it."""

    ref: str
    description: str
    schema: Mapping[str, JSON]
    tool: Tool | None = None
    """None for a skill."""
    skill: Skill | None = None
    """None for a plugin's tool."""
    imported: bool = False


class _Leaf(NamedTuple):
    skill: Skill
    served: bool = True
    imported: bool = False

    def down(self, skill: Skill) -> _Leaf:
        if skill.inputs_select_action:  # One tool will do, where one for each action would not.
            skill = replace(skill, actions={})
        served = bool(skill.settings.get("serve", self.served))
        return _Leaf(skill, served, self.imported or bool(skill.settings.get("imported")))

    def walk(self) -> Iterator[_Leaf]:
        if not self.skill.actions:
            yield self
        for action in self.skill.actions.values():
            yield from self.down(action).walk()


class ToolCatalog:
    """The offer of one workspace, as its files change. Use it from any thread.

    A survey reads every skill. A call reads only its own, so it costs the same in any project.
    """

    def __init__(self, workspace: Workspace, selection: Selection) -> None:
        self._selection = selection
        self._configs = [config_path(scope) for scope in workspace.all_scopes]
        self._current = (self._config_stamp(), workspace)
        self._lock = RLock()
        self._seen: object = None
        self._entries: Mapping[str, Entry] = {}
        self._passwords = {
            text
            for name, value in workspace.env.items()
            if not os.path.exists(value)  # As in GOOGLE_APPLICATION_CREDENTIALS.
            for text in secret_texts(name, value)
        }
        self._explored: set[str] = set()

    @property
    def workspace(self) -> Workspace:
        """The workspace, with its config read again if that was edited."""
        known, workspace = self._current
        if (stamp := self._config_stamp()) != known:
            workspace = workspace.at(workspace.cwd)
            self._current = (stamp, workspace)
        return workspace

    def hide_passwords(self, secrets: Secrets) -> Secrets:
        """Add the secrets in the server's environment, which every step sees."""
        for password in self._passwords.copy():
            secrets.add(password)
        return secrets

    def survey(self) -> Mapping[str, Entry]:
        """Everything that is offered, by tool name."""
        with self._lock:
            workspace = self.workspace
            listings = list_skills(workspace)
            tools = _served_tools(workspace)
            first = self._seen is None
            if first:
                self._seen = self._fingerprint(listings, tools)
            refs = [tool.name for tool in tools]
            found = [e for listing in listings for e in self._skills(workspace, listing, refs)]
            # Of `task:add` and a skill called `task__add`, the action keeps the plain name.
            found.sort(key=lambda entry: -entry.ref.count(":"))
            entries: dict[str, Entry] = {}
            for entry in [*found, *self._tools(workspace, tools)]:
                name = wire_name(entry.ref)
                entries[
                    marked_name(entry.ref) if name in entries or name in RUN_TOOLS else name
                ] = entry
            self._entries = dict(sorted(entries.items()))
            for option, patterns in self._selection._asdict().items() if first else ():
                for pattern in patterns:
                    if not any(matches(pattern, ref) for ref in refs):
                        workspace.warn(f"--{option} {pattern} matches no skill or tool")
            return self._entries

    def has_changed(self) -> bool:
        """Whether the offer may differ from what it was when this was last asked."""
        with self._lock:
            if self._seen is None:
                self.survey()
                return False
            workspace = self.workspace
            before = self._seen
            self._seen = self._fingerprint(list_skills(workspace), _served_tools(workspace))
            if self._seen != before:
                self.survey()
            return self._seen != before

    def take(self, name: str) -> Skill | Tool:
        """What a tool name, or a skill's own name, means with the current files."""
        if found := self._fresh(look_up(self._entries, name)):
            return found
        entries = self.survey()
        if found := self._fresh(look_up(entries, name)):
            return found
        raise unknown_tool(name, entries)

    def _fresh(self, entry: Entry | None) -> Skill | Tool | None:
        if entry is None:
            return None
        workspace = self.workspace
        if entry.tool:
            return next((t for t in _served_tools(workspace) if t.name == entry.ref), None)
        name, *actions = entry.ref.split(":")
        try:
            skill = find_skill(workspace, name, running=True, paths=False)
        except TaskpError as error:
            if error.code == ExitCode.NOT_FOUND:
                return None
            raise
        leaf = _Leaf(skill).down(skill)
        for action in actions:
            if action not in leaf.skill.actions:
                return None
            leaf = leaf.down(leaf.skill.actions[action])
        return leaf.skill if self._admits(leaf) and not leaf.skill.actions else None

    def _admits(self, leaf: _Leaf) -> bool:
        return leaf.served and self._selection.admits(leaf.skill.ref, imported=leaf.imported)

    def _skills(self, workspace: Workspace, listing: Listing, refs: list[str]) -> Iterator[Entry]:
        refs.append(listing.name)
        try:
            top = self._load(listing)
            leaves = list(_Leaf(top).down(top).walk())
        except TaskpError as error:
            if self._selection.asks_for(listing.name) or self._selection.admits(
                listing.name, imported=bool(listing.explore)
            ):
                _left_out(workspace, listing.name, error)
            return
        for leaf in leaves:
            skill = leaf.skill
            refs.append(skill.ref)
            self._note_passwords(workspace, skill)
            if not self._admits(leaf):
                continue
            try:
                if ":" in listing.name:
                    raise TaskpError("its name contains a colon")
                if listing.error or skill.problems:  # The fault may be in another action.
                    plan_skill(workspace, skill)
                description = skill.description or top.description or f"Run {skill.ref}."
                schema = Parameters(workspace, skill).schema()
                yield Entry(skill.ref, description, schema, None, skill, leaf.imported)
            except TaskpError as error:
                _left_out(workspace, skill.ref, error)

    def _load(self, listing: Listing) -> Skill:
        # Another server's tools are unknown until it is asked; one that fails is not asked again.
        unknown = not listing.actions and listing.name not in self._explored
        if listing.explore and unknown and self._selection.asks_for(listing.name):
            self._explored.add(listing.name)
            skill = listing.explore()
        else:
            skill = listing.load(False)
        if listing.explore and not (skill.actions or skill.problems):
            # Offered as it is, a call would start a server that the user may not trust.
            raise TaskpError(f"none of its tools is known; see `taskp show {listing.name}`")
        return skill

    def _tools(self, workspace: Workspace, tools: list[Tool]) -> Iterator[Entry]:
        for tool in tools:
            if self._selection.admits(tool.name):
                try:
                    yield Entry(*tool_definition(workspace, tool), tool)
                except TaskpError as error:
                    _left_out(workspace, tool.name, error)

    def _note_passwords(self, workspace: Workspace, skill: Skill) -> None:
        for spec in skill.inputs:
            if spec.env and (value := workspace.env.get(spec.env)):
                kind = workspace.plugins.find(InputType, spec.type)
                if kind and kind.secret:
                    self._passwords.add(value)

    def _config_stamp(self) -> object:
        return [_stamp(path) for path in self._configs]

    def _fingerprint(self, listings: list[Listing], tools: list[Tool]) -> object:
        skills = [(s.name, s.description, s.actions, s.path, _stamp(s.path)) for s in listings]
        return skills, [tool.name for tool in tools], self._config_stamp()


def unknown_tool(name: str, entries: Mapping[str, Entry]) -> UnknownToolError:
    """The error for a name that is not among those offered."""
    return UnknownToolError(f'no tool named "{name[:100]}"', hint=did_you_mean(name, entries))


def look_up(entries: Mapping[str, Entry], name: str) -> Entry | None:
    """The entry with this tool name, or else the skill or action of this name."""
    entry = entries.get(name) or entries.get(wire_name(name))
    return entry if entry and (name in entries or entry.ref == name) else None


def _served_tools(workspace: Workspace) -> list[Tool]:
    served = []
    for tool in workspace.plugins.all(Tool):
        try:
            if tool.serve and tool.serve(workspace):
                served.append(workspace.plugins.one(Tool, tool.name))
        except Exception as error:
            workspace.warn(f"{tool.name} is not offered: {error}")
    return served


def _left_out(workspace: Workspace, ref: str, error: TaskpError) -> None:
    problem = next((p for p in error.problems if p.severity == "error"), error.message)
    workspace.warn(f"{ref} is not offered: {problem}")


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_ctime_ns
    return None
