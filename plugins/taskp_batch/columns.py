"""Which input each column, or each key of a JSON object, gives."""

from __future__ import annotations

from collections.abc import Iterable

from taskp import Skill, Workspace, did_you_mean, input_type, match_name
from taskp_batch.rows import Faults, Rows

IGNORED = "#"


class Columns:
    """What a format's reader needs: the skill's inputs, and where rows and errors go."""

    def __init__(self, workspace: Workspace, skill: Skill, rows: Rows, faults: Faults) -> None:
        self.rows, self.faults = rows, faults
        self._workspace, self._skill = workspace, skill
        self._unknown: dict[str, tuple[str, int, set[str]]] = {}
        """For each such title: what it is, its first line, and the inputs that its rows lack."""
        self._types = {spec.name: input_type(workspace, spec) for spec in skill.inputs}
        self._choices = {spec.name: spec.choices for spec in skill.inputs}

    @property
    def listed(self) -> str:
        """A sentence that names the inputs."""
        return f"the inputs of {self._skill.ref} are: {', '.join(self._types) or 'none'}."

    def match(self, title: str) -> str | None:
        """The input that a title spells. `Dry run` is `dry_run`."""
        return match_name(title, self._types) or match_name("_".join(title.split()), self._types)

    def is_number(self, name: str) -> bool:
        """Whether an input takes fractions."""
        return bool(self._types[name].schema.get("type") == "number")

    def as_choice(self, name: str, cell: str) -> str:
        """The one choice that a cell spells in any letter case, or else the cell."""
        alike = [choice for choice in self._choices[name] if choice.casefold() == cell.casefold()]
        return alike[0] if len(alike) == 1 else cell

    def resolve(self, titles: Iterable[str], line: int, what: str) -> list[str | None]:
        """The input for each title; None for one that gives none."""
        names: list[str | None] = []
        unknown = []
        for title in titles:
            name = self.match(title)
            if name and name in names:
                self.faults.add(line, f"two {what}s give the input {name}", "remove one of them.")
            elif not name and title and not title.startswith(IGNORED):
                unknown.append(title[:60])
            names.append(name)
        for title in unknown:
            _, _, lacking = self._unknown.setdefault(title, (what, line, set()))
            lacking.update(self._types.keys() - names)
        self.rows.columns.update(filter(None, names))
        return names

    def judge_unknown(self) -> None:
        """Once all titles are known: leave out the unknown ones, if none can be meant for an input.

        A misspelled title must not give its rows an input's default.
        """
        absent = [spec for spec in self._skill.inputs if spec.name not in self.rows.columns]
        is_risky = not self.rows.columns or any(not spec.needs_value for spec in absent)
        for title, (what, line, lacking) in self._unknown.items():
            near = did_you_mean(title, sorted(lacking))
            if near or is_risky:
                hint = f'{near or self.listed} To leave it out, rename it "{IGNORED}{title}".'
                self.faults.add(line, f'unknown {what} "{title}"', hint)
            else:
                self._workspace.warn(f'the {what} "{title}" is not an input, so it is ignored')
