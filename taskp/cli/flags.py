"""Which flags `taskp run` has, for its parser, its help and completion."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from taskp.plugin.types import InputType, RunOption
from taskp.project.workspace import Workspace
from taskp.skills.model import Input, Skill

ALWAYS_OURS = ("-h", "--help", "--dry-run")
"""No skill can claim these, so asking for help or a plan never starts a run."""


class Flag(NamedTuple):
    """One of taskp's own flags. The first of its long names is its key."""

    group: str
    spellings: str
    metavar: str | None
    help: str
    repeats: bool = False
    type: Any = str

    @property
    def names(self) -> list[str]:
        """Its spellings."""
        return self.spellings.split()

    @property
    def key(self) -> str:
        """Its name in `RunLine.flags`."""
        return self.spellings.split("--")[1].strip().replace("-", "_")


def own_flags(workspace: Workspace) -> Iterator[Flag]:
    """taskp's own flags, then those of plugins."""
    yield from _CORE_FLAGS
    for option in workspace.plugins.all(RunOption):
        spellings = f"{option.short or ''} --{option.name.replace('_', '-')}"
        yield Flag(option.group, spellings, option.metavar, option.help, type=option.type)
    yield Flag("Output", "-h --help", None, "Describe the skill, or this command, and run nothing.")


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


_CORE_FLAGS = (
    Flag("Inputs", "-s --set", "NAME=VALUE", "Set an input.", repeats=True),
    Flag("Inputs", "--set-file", "NAME=PATH", "Read an input from a file; - is stdin.", True),
    Flag("Inputs", "--no-input --skip-prompt", None, "Never prompt; use the defaults."),
    Flag("Approval", "-y --yes", None, "Approve everything except manual steps."),
    Flag("Approval", "--yes-to", "STEP", "Approve this step, or confirm a manual one.", True),
    Flag("Approval", "--step", None, "Ask before every step."),
    Flag("Steps", "--dry-run", None, "Print the plan and run nothing."),
    Flag("Steps", "--from", "STEP", "Start at the step with this id or number."),
    Flag("Steps", "--only", "STEP", "Run only this step; may be repeated.", repeats=True),
    Flag("Steps", "-f --force", None, "Continue after a failed step. The run still fails."),
    Flag("Steps", "--no-undo", None, "Do not undo finished steps after a failure."),
    Flag("Steps", "--jobs", "N", "Run up to N needs at once; with --each, N rows.", type=_count),
    Flag("Output", "--json", None, "Print one JSON object instead of the output."),
    Flag("Output", "-v --verbose", None, "Show each step's text and time."),
    Flag("Output", "-q --quiet", None, "Hide progress."),
)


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
    """Whether an input's flag takes no value."""
    kind = workspace.plugins.find(InputType, spec.type)
    return kind is not None and kind.widget == "toggle"
