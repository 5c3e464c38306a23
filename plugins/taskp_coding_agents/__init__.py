"""`--with claude` and `--with codex`: the user's installed program stands in for a model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from taskp import ConfigKey, RunOption, Workspace, hookimpl

if TYPE_CHECKING:
    from taskp import Provider, Run

OWN = "agent"
"""The value of `--with` for taskp's own requests to a provider."""
CHOICES = ("claude", "codex", OWN)


def command_variable(name: str) -> str:
    """The variable that contains the command line of a program, if that is not just its name."""
    return f"TASKP_{name.upper()}_COMMAND"


def _choice(text: str) -> str:
    if (name := text.strip().lower()) not in CHOICES:
        raise ValueError(f"it must be one of {', '.join(CHOICES)}")
    return name


@hookimpl
def taskp_commands() -> Iterator[RunOption]:
    yield RunOption(
        name="with",
        metavar="PROGRAM",
        help="Hand agent steps to your own claude or codex.",
        type=_choice,
        group="Models",
    )


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    yield ConfigKey(
        name="ai.with",
        type=Literal["claude", "codex", "agent"],
        description="The installed program that takes agent steps, in place of a default model.",
        example='"claude"',
        needs_trust=True,
    )


@hookimpl(optionalhook=True, trylast=True)
def taskp_agent_provider(run: Run) -> Provider | None:
    from taskp_agent.models import inherited_option

    if not (inherited_option(run, "with") or run.workspace.config["ai.with"]):
        return None
    from taskp_coding_agents.choice import provider_for

    return provider_for(run)


@hookimpl(optionalhook=True)
def taskp_agent_setup_hints(workspace: Workspace) -> Iterable[str]:
    from taskp_coding_agents.choice import offers

    return offers(workspace)
