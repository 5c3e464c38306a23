"""Validating a SKILL.md's frontmatter against our keys and those of other plugins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from taskp import JSON, VARIABLE_NAME, Problem, SkillKey, Workspace, match_name, unit_warnings
from taskp.validation import Fault, Meta, Milliseconds, unknown_key, validate
from taskp.yamlfile import Document

PORTABLE_KEYS = ("license", "allowed-tools", "compatibility", "metadata")
"""Keys of the Agent Skills format, which mark a file's fences as examples."""


@dataclass
class Computed:
    """A default or choices that a command prints."""

    run: Annotated[str, Meta(min_length=1)]


@dataclass
class InputEntry:
    """One item of `inputs`."""

    name: Annotated[str, Meta(pattern=f"^{VARIABLE_NAME}$")]
    type: str = "text"
    message: str = ""
    default: str | Computed | None = None
    choices: list[str] | Computed = field(default_factory=list)
    required: bool = True
    positional: bool = False
    gate: bool | None = None
    validate: str | None = None
    env: Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")] | None = None
    options: dict[str, Any] = field(default_factory=dict)


ACTION_KEYS: Mapping[str, Any] = {
    "description": str,
    "mode": str,
    "syntax": str,
    "inputs": list[InputEntry],
    "args": bool,
    "timeout": Milliseconds,
}
SKILL_KEYS: Mapping[str, Any] = {
    "name": str,
    **dict.fromkeys(PORTABLE_KEYS, Any),
    # Claude Code's, so that one file can serve both programs.
    **dict.fromkeys(("argument-hint", "user-invocable", "when-to-use", "version"), Any),
    "disable-model-invocation": bool,
}


class Frontmatter:
    """The validated keys of a skill and of each action, and what was wrong with them."""

    def __init__(self, workspace: Workspace, document: Document) -> None:
        self._document = document
        self._workspace = workspace
        self._faults: list[Fault] = []
        self._warnings: list[Problem] = []
        self._names = {*ACTION_KEYS, *(key.name for key in workspace.plugins.all(SkillKey))}
        data = dict(document.data)
        actions_key = next((key for key in data if match_name(key, ["actions"])), "actions")
        declared = data.pop(actions_key, None) or {}
        self.lines: dict[str | None, dict[str, int]] = {}
        """For the skill (None) and each action, the line of each setting."""
        self.skill = self._table(data, (), None, {*self._names, *SKILL_KEYS, "actions"})
        self.actions: dict[str, dict[str, JSON]] = {}
        if not isinstance(declared, dict):
            hint = "write each action as `name:`, with `description:` indented under it."
            self._faults.append(Fault(("actions",), "actions must be a table", hint))
            declared = {}
        for name, table in declared.items():
            path = ("actions", name)
            if ":" in name or name != "".join(name.split()) or name.startswith("-"):
                message = f'the action name "{name}" contains a colon or a space, or starts with -'
                self._faults.append(Fault(path, message))
            if not isinstance(table, dict | None):
                hint = "put `description:` before its text, on a line of its own."
                self._faults.append(Fault(path, f"actions.{name} must be a table", hint))
                table = None
            self.actions[name] = self._table(table or {}, path, name, self._names)

    @property
    def problems(self) -> list[Problem]:
        """Every error and warning."""
        return [*self._document.problems(self._faults), *self._document.warnings, *self._warnings]

    def _table(
        self, data: Mapping[str, JSON], path: tuple[str, ...], action: str | None, names: set[str]
    ) -> dict[str, JSON]:
        values: dict[str, JSON] = {}
        lines = self.lines[action] = {"": self._document.place(".".join(path)).line}
        for typed, raw in data.items():
            here = (*path, typed)
            if (name := match_name(typed, names)) is None:
                fault = unknown_key(here, names)
                hint = " ".join(filter(None, [self._workspace.plugins.absent(), fault.hint]))
                self._faults.append(fault._replace(hint=hint))
            elif name in values or name == "actions":
                self._faults.append(Fault(here, f'"{name}" is given twice'))
            elif raw is not None or self._is_plugins_list(name):
                value, faults = validate(self._type(name), [] if raw is None else raw, here)
                self._faults += faults
                if name == "inputs" and value:
                    value, faults = _salvage(value, [f.path[len(here) :] for f in faults]), []
                if name == "timeout":
                    self._warnings += unit_warnings(str(raw), self._document.place(".".join(here)))
                if not faults:
                    values[name] = value
                    self._note_lines(raw, ".".join(here), name, lines)
        return values

    def _is_plugins_list(self, name: str) -> bool:
        """Commenting out every item of `tools` must not restore the default ones."""
        return name not in {*ACTION_KEYS, *SKILL_KEYS} and not validate(self._type(name), [], ())[1]

    def _type(self, name: str) -> Any:
        own = ACTION_KEYS.get(name) or SKILL_KEYS.get(name)
        return own or self._workspace.plugins.one(SkillKey, name).type

    def _note_lines(self, raw: JSON, typed: str, key: str, lines: dict[str, int]) -> None:
        lines[key] = self._document.place(typed).line
        inner = (
            raw.items()
            if isinstance(raw, dict)
            else enumerate(raw)
            if isinstance(raw, list)
            else ()
        )
        for name, value in inner if key.count(".") < 2 else ():
            plain = str(name).lower().replace("-", "_")
            self._note_lines(value, f"{typed}.{name}", f"{key}.{plain}", lines)


def _salvage(inputs: list[JSON], faults: Sequence[tuple[str, ...]]) -> list[JSON]:
    """Keep an invalid input's name alone, so that one typo is not reported as several."""
    faulty = {int(path[0]) for path in faults}
    return [
        {"name": entry["name"]} if number in faulty and entry and "name" in entry else entry
        for number, entry in enumerate(inputs)
    ]
