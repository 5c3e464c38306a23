"""Which flags `taskp run` has, for its parser, its help and completion."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from taskp.plugin.types import InputType, RunOption
from taskp.project.workspace import Workspace
from taskp.skills.model import Input, Skill

ALWAYS_OURS = ("-h", "--help", "--dry-run")
"""No skill can claim these, so that looking never turns into running."""


class Flag(NamedTuple):
    """One of taskp's own flags. The first of its long names is its key."""

    spelt: str
    metavar: str | None
    help: str
    repeats: bool = False
    type: Any = str

    @property
    def names(self) -> list[str]:
        """Its spellings."""
        return self.spelt.split()

    @property
    def key(self) -> str:
        """Its name in `RunLine.flags`."""
        return self.spelt.split("--")[1].strip().replace("-", "_")


def own_flags(workspace: Workspace) -> Iterator[Flag]:
    """taskp's own flags, then those of plugins."""
    yield Flag("-s --set", "NAME=VALUE", "Give an input.", repeats=True)
    yield Flag("--set-file", "NAME=PATH", "Read an input from a file; - is stdin.", repeats=True)
    yield Flag("--no-input --skip-prompt", None, "Ask nothing; take the defaults.")
    yield Flag("-y --yes", None, "Approve in advance whatever would be asked, but no manual step.")
    yield Flag("--yes-to", "STEP", "Approve this step, or confirm a manual one.", repeats=True)
    yield Flag("--no-undo", None, "After a failure, undo nothing.")
    yield Flag("--dry-run", None, "Print the plan and run nothing.")
    yield Flag("-f --force", None, "Go on after a failed step. The run still fails.")
    yield Flag("--step", None, "Ask before every step.")
    yield Flag("--from", "STEP", "Start at the step with this id or number.")
    yield Flag("--only", "STEP", "Run only this step; may be repeated.", repeats=True)
    yield Flag("--jobs", "N", "Run up to N needs at once; with --each, N rows.", type=_count)
    yield Flag("--json", None, "Print one JSON object in place of the output.")
    yield Flag("-v --verbose", None, "Show each step's text and time.")
    yield Flag("-q --quiet", None, "Show no progress.")
    for option in workspace.plugins.all(RunOption):
        spelt = f"{option.short or ''} --{option.name.replace('_', '-')}"
        yield Flag(spelt, option.metavar, option.help, type=option.type)
    yield Flag("-h --help", None, "Describe the skill, or this command, and run nothing.")


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def input_flag(spec: Input) -> str:
    """The flag that gives an input."""
    return f"--{spec.name.replace('_', '-')}"


def claimed_flags(workspace: Workspace, skill: Skill) -> set[str]:
    """The flags that give one of a skill's inputs after its name, even if taskp has them too."""
    flags = {flag for spec in skill.inputs for flag in (*spec.flags, input_flag(spec).lower())}
    toggles = [spec for spec in skill.inputs if is_toggle(workspace, spec)]
    flags |= {f"--no-{input_flag(spec)[2:].lower()}" for spec in toggles}
    return flags.difference(ALWAYS_OURS)


def is_toggle(workspace: Workspace, spec: Input) -> bool:
    """Whether an input's flag stands without a value."""
    kind = workspace.plugins.find(InputType, spec.type)
    return kind is not None and kind.widget == "toggle"
