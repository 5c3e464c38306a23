"""Preparing every need of a run, at any depth, before anything runs."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from taskp import (
    MissingInputError,
    Place,
    Problem,
    Request,
    Run,
    Skill,
    TaskpError,
    digest,
    prepare,
    setting_text,
)
from taskp_needs.entries import Entry, Finder, entries
from taskp_needs.frontend import NeedFrontend

LABEL_LIMIT = 40


class Node(NamedTuple):
    """A need that is ready to start."""

    run: Run
    label: str
    identity: str
    """The same for every run of this skill with these inputs, in this directory."""
    after: Sequence[int]
    """The positions of its own needs."""


class Graph:
    """The needs of `owner`, each after its own. Making one asks for missing inputs.

    All are children of `owner`, since a need that several skills share runs before any of them.
    """

    def __init__(self, owner: Run) -> None:
        self.nodes: list[Node] = []
        self._owner = owner
        self._finder = Finder(owner.origin, running=not owner.request.dry_run)
        self._by_entry: dict[str, int] = {}
        self._by_identity: dict[str, int] = {}
        self._labels: Counter[str] = Counter()
        self._add_needs(owner, [owner.skill])

    def _add_needs(self, run: Run, chain: Sequence[Skill]) -> list[int]:
        return [self._add(run, chain, entry) for entry in entries(run.skill)]

    def _add(self, run: Run, chain: Sequence[Skill], entry: Entry) -> int:
        skill = self._finder.find(chain, entry)
        given = {
            name: setting_text(run, f"{entry.key}.set.{name}", text)
            for name, text in entry.values.items()
        }
        # An optional input that was left out is left out for the need too.
        given = {name: text for name, text in given.items() if text or not entry.values[name]}
        if (written := _identity(skill, "", given)) not in self._by_entry:
            label = self._label(skill, given)
            try:
                need = self._prepare(skill, label, given)
            except TaskpError as error:
                raise _explained(error, run.skill, skill, run.skill.place(entry.key)) from None
            values = {spec.name: need.values[spec.name].text for spec in skill.inputs}
            identity = _identity(skill, str(need.cwd), values)
            if identity not in self._by_identity:
                after = self._add_needs(need, [*chain, skill])
                self._by_identity[identity] = len(self.nodes)
                self.nodes.append(Node(need, label, identity, after))
            self._by_entry[written] = self._by_identity[identity]
        return self._by_entry[written]

    def _label(self, skill: Skill, given: Mapping[str, str]) -> str:
        """A name that no other need has. It has no secret, and is the same in every checkout."""
        hidden = {spec.name for spec in skill.inputs if spec.type == "password"}
        shown = " ".join(f"{name}={text}" for name, text in given.items() if name not in hidden)
        root = re.escape(str(self._owner.origin.project_root))
        shown = re.sub(rf"(?<==){root}(?![^/ ])", ".", self._owner.secrets.mask(shown))
        shown = " ".join(shown.split())[:LABEL_LIMIT]
        label = f"{skill.ref} {shown}".strip()
        self._labels[label] += 1
        return label if self._labels[label] == 1 else f"{label} #{self._labels[label]}"

    def _prepare(self, skill: Skill, label: str, given: Mapping[str, str]) -> Run:
        owner, above = self._owner, self._owner.request
        request = Request(
            skill=skill,
            inputs=given,
            key=f"need:{label}",
            is_need=True,
            dry_run=above.dry_run,
            yes=above.yes,
            confirm_steps=above.confirm_steps,
        )
        frontend = NeedFrontend(owner, label, alone=(above.jobs or 1) == 1)
        return prepare(request, owner.origin, frontend, owner.cancel, owner)


def _identity(skill: Skill, directory: str, values: Mapping[str, str]) -> str:
    return digest(str(skill.path), skill.ref, directory, json.dumps(values, sort_keys=True))


def _explained(error: TaskpError, skill: Skill, need: Skill, place: Place) -> TaskpError:
    """A need's refusal, as an error of the skill that needs it."""
    if error.status == "stopped":
        return error
    hint = None
    if isinstance(error, MissingInputError) and not all(s.gate or s.env for s in error.inputs):
        values = ", ".join(f"{spec.name}: ..." for spec in error.inputs if not spec.gate)
        hint = f"give it in needs, as {{skill: {need.ref}, set: {{{values}}}}}."
    problems = [
        Problem(f"{skill.ref} needs {need.ref}: {p.message}", p.place or place, hint or p.hint)
        for p in error.problems
        if p.severity == "error"
    ]
    return TaskpError.of(problems, error.code)
