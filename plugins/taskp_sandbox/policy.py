"""What an agent may touch. The file tools check this policy, and the sandbox enforces it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from taskp import JSON, Run, StateKey, TaskpError, Workspace
from taskp_sandbox import CONFINED, SECRET_FILES, mode
from taskp_sandbox.places import (
    EXECUTED_LATER,
    holds_keys,
    hooks_folder,
    is_personal,
    key_stores,
    named_stores,
    real_path,
)
from taskp_sandbox.secrets import mask_checkout_tokens

_LONGEST_PATH = 4096
_KERNEL_PATH = r"/(?:proc|sys|dev(?!/shm/))(?:/|$)"


class Grant(NamedTuple):
    """What is allowed beyond the default. Paths are resolved."""

    network: bool = False
    """Reach any host."""
    read: Sequence[Path] = ()
    """Files and folders to read."""
    write: Sequence[Path] = ()
    """Files and folders to read and write."""
    env: Sequence[str] = ()
    """Variables to keep, by name or glob."""
    everything: bool = False
    """No confinement at all."""

    def describe(self) -> str:
        """The grant as a person reads it, or empty."""
        if self.everything:
            return "no sandbox"
        parts = ["network access"] if self.network else []
        parts += [f"read access to {path}" for path in self.read]
        parts += [f"write access to {path}" for path in self.write]
        return ", ".join([*parts, *(f"${name}" for name in self.env)])


NOTHING = Grant()


class Denial(NamedTuple):
    """Paths that a skill's `disallowed-tools` forbids."""

    reading: bool
    """True: they may not be read. False: they may not be changed."""
    matches: Callable[[str], bool]
    """Whether it covers a resolved path."""
    start: str
    """The file or folder that the pattern spells out before any wildcard."""


SETTING: StateKey[JSON] = StateKey()
"""The `sandbox` value of a skill that is not native, once its source has checked the trust."""
DENIALS: StateKey[Sequence[Denial]] = StateKey()
POLICY: StateKey[Policy] = StateKey()


def owner_of(run: Run) -> Run:
    """The run whose policy applies: a sub-agent and a confined child have their caller's."""
    above = run.state.get(CONFINED) or run
    if above is run and is_sub_agent(run):
        above = run.parent or run
    return run if above is run else owner_of(above)


def is_sub_agent(run: Run) -> bool:
    """Whether the run's skill was made in memory for an agent, as those of `delegate` are."""
    parent, skill = run.parent, run.skill
    if not (parent and parent.skill.path == skill.path and skill.mode == "agent"):
        return False
    return not skill.lines and any(step.kind == "agent" for step in parent.steps)


def policy_of(run: Run) -> Policy:
    """The policy of a run."""
    owner = owner_of(run)
    if POLICY not in owner.state:
        mask_checkout_tokens(owner.secrets, owner.workspace.project_root)
        owner.state.setdefault(POLICY, Policy(owner.workspace, owner))
    return owner.state[POLICY]


def named_path(workspace: Workspace, text: str) -> Path:
    """The absolute path that `text` spells, with `~` as home and no link resolved."""
    if "\0" in text:
        raise TaskpError("a path cannot contain a NUL byte")
    if text == "~" or text.startswith("~/"):
        return workspace.home / text[1:].lstrip("/")
    return workspace.cwd / text


class Policy:
    """The rules for one run, or for a tool that is called without a run."""

    def __init__(self, workspace: Workspace, run: Run | None = None) -> None:
        self.workspace, self._run = workspace, run
        self.grant = self._skill_grant(run) if run else Grant()
        """What the skill and the command line add."""
        self.denials = (run.state.get(DENIALS) if run else None) or ()
        """What `disallowed-tools` takes away."""
        self.inputs = list(self._input_paths(run)) if run else []
        """The paths outside the project that the user gave as inputs."""
        base = real_path(workspace.env.get("TMPDIR") or "/tmp")
        self.temporary = base / f"taskp-{os.urandom(6).hex()}"
        """The private temporary folder. The sandbox creates it."""

    @cached_property
    def skill_place(self) -> list[Path]:
        """The skill's folder, or its file if it has no folder of its own."""
        if not self._run:
            return []
        path = self._run.skill.path
        folder, workspace = real_path(path.parent), self.workspace
        is_shared = any(p.is_relative_to(folder) for p in (workspace.project_root, workspace.home))
        return [path if is_shared or path.name.upper() != "SKILL.MD" else path.parent]

    def is_free(self, real: Path) -> bool:
        """Whether a resolved path is in the project, the skill's folder or an input's path."""
        roots = (self.workspace.project_root, self.temporary, *self.inputs, *self.skill_place)
        return any(self._covers(real_path(root), real) for root in roots)

    def objection(self, named: Path, real: Path, *, change: bool) -> str:
        """Why a file tool needs approval to use a path, or empty if it does not."""
        if self.grant.everything:
            return ""
        granted = [*self.grant.write, *(() if change else self.grant.read)]
        granted = [place for place in granted if real.is_relative_to(place)]
        if not (granted or self.is_free(real)):
            return "outside the project"
        # A grant opens a guarded place only if it names that place, not a folder above it.
        is_guarded = change and self._is_executed_later(named, real)
        if is_guarded and not any(self._is_executed_later(place, place) for place in granted):
            return "it may be executed later"
        if (holds_keys(named) or holds_keys(real)) and real not in granted:
            return "it may contain keys"
        for store in self.stores:
            opened = any(place.is_relative_to(store) for place in (*granted, *self.inputs))
            if real.is_relative_to(store) and not opened:
                return "it may contain keys"
        return ""

    def is_denied(self, path: str) -> bool:
        """Whether `disallowed-tools` forbids reading a path."""
        return any(denial.reading and denial.matches(path) for denial in self.denials)

    def hides_from_search(self, start: Path) -> Callable[[str], bool]:
        """A test for the files that a search of the folder `start` must skip."""
        stores = tuple(f"{store}/" for store in self.stores if not start.is_relative_to(store))

        def is_hidden(path: str) -> bool:
            if self.denials and (self.is_denied(path) or self.is_denied(os.path.realpath(path))):
                return True
            return holds_keys(path) or f"{path}/".startswith(stores)

        return is_hidden

    @property
    def stores(self) -> list[Path]:
        """The key stores that exist, with those that the skill's own variables name by now."""
        run, root = self._run, self.workspace.project_root
        named = []
        if run:
            paths = [*named_stores({**run.env, **run.exports})]
            named = [run.cwd / path for path in paths + (run.state.get(SECRET_FILES) or [])]
        own = [
            real
            for real in map(real_path, named)
            if (real.is_file() or real.is_dir())
            and not (root.is_relative_to(real) or real.is_relative_to(self.temporary))
        ]
        return [*self._first_stores, *own]

    @cached_property
    def _first_stores(self) -> list[Path]:
        return key_stores(self.workspace)

    def executed_places(self) -> list[Path]:
        """What is executed later although its path may not say so, since links lead to it."""
        workspace = self.workspace
        named = [
            f"{scope.root}/{name}" for scope in workspace.all_scopes for name in EXECUTED_LATER
        ]
        named = list(filter(os.path.lexists, named))
        inner = [f"{place}/{name}" for place in named for name in ("skills", "hooks", "plugins")]
        places: list[str | Path] = [*named, *filter(os.path.islink, inner), *self.skill_place]
        targets = map(real_path, [*places, *hooks_folder(workspace.project_root)])
        return [target for target in targets if not workspace.project_root.is_relative_to(target)]

    def _covers(self, root: Path, real: Path) -> bool:
        home = self.workspace.home
        if home.is_relative_to(root):
            # At home or above it, where keys and shell profiles belong to no project.
            if real.is_relative_to(home):
                return not any(map(is_personal, real.relative_to(home).parts[:1]))
            # A CI job may keep its home in the checkout, but `/` or `/home` is not a project.
            return real.is_relative_to(root) and os.path.exists(root / ".git")
        return real.is_relative_to(root)

    def _is_executed_later(self, named: Path, real: Path) -> bool:
        root = self.workspace.project_root
        for path in (named, real):
            # A project may itself be below such a folder, as work trees in .claude are.
            parts = path.relative_to(root).parts if path.is_relative_to(root) else path.parts
            if any(part.casefold() in EXECUTED_LATER for part in parts):
                return not real.is_relative_to(self.temporary)
        return any(map(real.is_relative_to, self.executed_places()))

    def _skill_grant(self, run: Run) -> Grant:
        chosen = mode(run)
        setting = run.state[SETTING] if SETTING in run.state else run.skill.settings.get("sandbox")
        if chosen == "off" or (setting is False and chosen != "on"):
            return Grant(everything=True)
        table = setting if isinstance(setting, dict) else {}

        def listed(key: str) -> list[str]:
            value = table.get(key, [])
            return [value] if isinstance(value, str) else list(value)

        def paths(key: str) -> list[Path]:
            return [real for text in listed(key) if (real := self._resolve(text))]

        return Grant(bool(table.get("network")), paths("read"), paths("write"), listed("env"))

    def _input_paths(self, run: Run) -> Iterator[Path]:
        values = (run.values[spec.name] for spec in run.skill.inputs if spec.name in run.values)
        for text in (*(value.text for value in values if not value.secret), *run.request.arguments):
            if text.startswith(("/", "~", "..")) and len(text) < _LONGEST_PATH and text.strip("/"):
                real = self._resolve(text)
                if real and not self._covers(self.workspace.project_root, real):
                    yield from () if re.match(_KERNEL_PATH, str(real)) else [real]

    def _resolve(self, text: str) -> Path | None:
        """None if a link leads out of the project: that is the project's doing, or a model's."""
        root = self.workspace.project_root
        named = Path(os.path.normpath(named_path(self.workspace, text)))
        real = real_path(named)
        return None if self._covers(root, named) and not self._covers(root, real) else real
