"""The entries of a skill's `needs`, and the skills that they name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from taskp import (
    ExitCode,
    Problem,
    Skill,
    TaskpError,
    Workspace,
    find_action,
    find_skill,
    runnable,
    setting_items,
    setting_problems,
)
from taskp_needs import NAME

DEPTH_LIMIT = 200


class Entry(NamedTuple):
    """One need, as it is written."""

    key: str
    """Where it is among the skill's settings."""
    ref: str
    values: Mapping[str, str]


def entries(skill: Skill) -> Iterator[Entry]:
    """A skill's needs, in order."""
    for key, item in setting_items(skill, NAME).items():
        fields = item if isinstance(item, dict) else {"skill": item}
        yield Entry(key, fields["skill"].strip(), fields.get("set", {}))


def entry_problems(workspace: Workspace, skill: Skill) -> Iterator[Problem]:
    """Unknown variables in the values that the skill gives its needs."""
    for entry in entries(skill):
        texts = {f"{entry.key}.set.{name}": text for name, text in entry.values.items()}
        yield from setting_problems(workspace, skill, texts)


class Finder:
    """Finds the skill that an entry names, reading each one once."""

    def __init__(self, workspace: Workspace, *, running: bool) -> None:
        self._workspace, self._running = workspace, running
        self._found: dict[object, Skill] = {}

    def find(self, chain: Sequence[Skill], entry: Entry) -> Skill:
        """The need of the last skill in `chain`. Raises TaskpError, for a cycle too."""
        owner = chain[-1]
        place = owner.place(entry.key)
        try:
            need = runnable(self._find(owner, entry.ref))
        except TaskpError as error:
            if error.code != ExitCode.NOT_FOUND:
                raise
            hint = error.hint
            if entry.ref in self._siblings(owner):
                hint = f'use the full name of the action: "{owner.name}:{entry.ref}".'
            message = f"{owner.ref} needs {entry.ref}: {error.message}"
            raise TaskpError(message, code=ExitCode.INVALID, place=place, hint=hint) from None
        if any(need.ref == above.ref and need.path == above.path for above in chain):
            names = " -> ".join(skill.ref for skill in [*chain, need])
            raise TaskpError(f"needs form a cycle: {names}", code=ExitCode.INVALID, place=place)
        if len(chain) > DEPTH_LIMIT:
            message = f"needs are nested more than {DEPTH_LIMIT} deep"
            raise TaskpError(message, code=ExitCode.INVALID, place=place)
        return need

    def _find(self, owner: Skill, ref: str) -> Skill:
        if (key := (owner.scope, ref)) not in self._found:
            name, *actions = ref.split(":")
            if actions:
                self._found[key] = find_action(self._find(owner, name), actions)
            else:
                self._found[key] = find_skill(
                    self._workspace, name, running=self._running, paths=False, seen_from=owner.scope
                )
        return self._found[key]

    def _siblings(self, owner: Skill) -> Sequence[str]:
        try:
            return list(self._find(owner, owner.name).actions)
        except TaskpError:
            return ()
