"""Agent mode: a model runs a skill's text, with the tools that the skill lists."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from taskp import (
    Command,
    ConfigKey,
    ConsoleView,
    Executor,
    Problem,
    RunOption,
    Skill,
    SkillKey,
    Step,
    StepKind,
    Workspace,
    hookimpl,
    hookspec,
    lazy,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from taskp import JSON, Claim, Provider, Run

SYSTEM_FILE = ".taskp/SYSTEM.md"
EXAMPLE_MODEL = "claude-sonnet-5-6"
"""The one model that hints and examples name."""
HEADER_VARIABLE = r"\$\{(\w+)}"
PROVIDERS_EXAMPLE = """\
[ai.providers.anthropic]
api_key_env = "ANTHROPIC_API_KEY"

[ai.providers.ollama]
base_url = "http://localhost:11434/v1"
default_model = "qwen2.5-coder:32b"
"""


class AgentHooks:
    """Implement these with `@hookimpl(optionalhook=True)`. Each agent step calls them."""

    @hookspec
    def taskp_agent_context(self, run: Run) -> Iterable[tuple[str, Callable[[], Iterable[JSON]]]]:
        """Add to the first user message: yield a label, and a function that yields the content.

        Content is text or Chat Completions parts. A dry run shows the label and calls nothing.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_agent_context(run):
            yield "open incidents", lambda: [pager.open_incidents()]
        ```
        """
        return ()

    @hookspec
    def taskp_agent_system_prompt(self, run: Run) -> Iterable[str]:
        """Add paragraphs to the system prompt. They stay the same for the whole step.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_agent_system_prompt():
            yield "Never push to main."
        ```
        """
        return ()

    @hookspec(firstresult=True)
    def taskp_agent_provider(self, run: Run) -> Provider | None:
        """Answer in place of whichever model the run would use, which then needs no key.

        The provider's `default_model` is used, and its `options` stand for its table in config.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_agent_provider(run):
            if run.workspace.env.get("ACME_OFFLINE"):
                return Provider(name="canned", stream=canned_answer, default_model="none")
        ```
        """

    @hookspec
    def taskp_agent_live_prompts(self, run: Run) -> Iterable[Callable[[Run], str]]:
        """Add text that may change during the step, as `Tool.prompt` does for a listed tool.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_agent_live_prompts():
            yield lambda run: f"Deploys are {'frozen' if pager.is_frozen() else 'open'}."
        ```
        """
        return ()

    @hookspec
    def taskp_agent_setup_hints(self, workspace: Workspace) -> Iterable[str]:
        """Add a line to the hint of the error "no model is configured".

        ```python
        @hookimpl(optionalhook=True)
        def taskp_agent_setup_hints():
            yield "On the office network, pass --model acme/large."
        ```
        """
        return ()


@hookimpl
def taskp_hookspecs() -> Iterator[object]:
    yield AgentHooks


@hookimpl
def taskp_executors() -> Iterator[Executor | StepKind]:
    yield Executor(name="agent", plan=lazy("taskp_agent.planner:plan"))
    yield StepKind(
        name="agent",
        starts_runs=True,
        run=lazy("taskp_agent.step:run_step"),
        verify=lazy("taskp_agent.preflight:verify"),
        describe=lazy("taskp_agent.preflight:describe"),
    )


@hookimpl
def taskp_commands() -> Iterator[Command | RunOption | ConsoleView]:
    yield ConsoleView(name="taskp.model_events", open=lazy("taskp_agent.console_view:ModelView"))
    yield Command(
        name="models",
        help="List the providers, their API key status and the default model.",
        command=lazy("taskp_agent.command:models"),
        group="Agents",
    )
    yield RunOption(
        name="model", short="-m", metavar="PROVIDER/MODEL", help="The model to use.", group="Models"
    )
    yield RunOption(
        name="budget_usd",
        metavar="DOLLARS",
        help="Fail when model costs reach this amount (with --each, across all rows).",
        type=lazy("taskp_agent.option_checks:amount"),
        group="Models",
    )
    yield RunOption(
        name="approve", help="Ask before each tool call that changes something.", group="Approval"
    )


@hookimpl
def taskp_settings() -> Iterator[SkillKey | ConfigKey]:
    positive = lazy("taskp.validation:Positive")
    yield SkillKey(name="model", type=str)
    yield SkillKey(name="tools", type=list[str] | str)
    yield SkillKey(name="output_schema", type=dict[str, Any])
    yield SkillKey(name="until", type=str, shown=True)
    yield SkillKey(name="retry", type=lazy("taskp_agent.schema:Retries"))
    yield SkillKey(name="budget", type=lazy("taskp_agent.schema:Budget"))
    yield ConfigKey(
        name="ai.budget",
        type=lazy("taskp_agent.schema:Budget"),
        description="The most that a run may spend on models. The lowest in any file applies.",
        example="{ usd = 0.50, tokens = 200000, steps = 20 }",
        applies_untrusted=True,
    )
    yield ConfigKey(
        name="ai.default_provider",
        type=str,
        description="The provider of a model whose name has no slash.",
        example='"anthropic"',
        needs_trust=True,
    )
    yield ConfigKey(
        name="ai.default_model",
        type=str,
        description="The model for skills that do not set one.",
        example=f'"{EXAMPLE_MODEL}"',
        needs_trust=True,
    )
    yield ConfigKey(
        name="ai.idle_timeout_ms",
        type=lazy("taskp.validation:Milliseconds"),
        default=180_000,
        description="How long a model may stay silent before its request counts as failed.",
        example="180000",
    )
    yield ConfigKey(
        name="ai.max_retries",
        type=lazy("taskp_agent.schema:Retries"),
        default=3,
        description="How many times a request is retried after a transient failure.",
        example="3",
    )
    yield ConfigKey(
        name="ai.providers",
        type=lazy("taskp_agent.schema:Providers"),
        description="Settings for each provider. A new name with a base_url is OpenAI-compatible.",
        example=PROVIDERS_EXAMPLE,
        needs_trust=True,
    )
    yield ConfigKey(
        name="cli.max_agent_steps",
        type=positive,
        default=50,
        description="How many turns a model gets to finish its answer.",
        example="50",
    )


@hookimpl
def taskp_key_variables(workspace: Workspace) -> Iterator[str]:
    for _, tables in workspace.config.layers("ai.providers"):
        for table in tables.values():
            if "api_key_env" in table:
                yield table["api_key_env"]
            for value in table.get("headers", {}).values():
                yield from re.findall(HEADER_VARIABLE, value)


@hookimpl
def taskp_claims(workspace: Workspace) -> Iterable[Claim]:
    if not any(os.path.lexists(s.root / SYSTEM_FILE) for s in workspace.project_scopes):
        return ()
    from taskp_agent.prompts import system_claims

    return system_claims(workspace)


@hookimpl
def taskp_prepare_run(run: Run) -> None:
    if run.request.options:
        from taskp_agent.option_checks import check_options

        check_options(run)
    if len(run.steps) > 1 and any(step.kind == "agent" for step in run.steps):
        from taskp_agent.preflight import verify_later_steps

        verify_later_steps(run)
    if run.results and "output_schema" in run.skill.settings:
        from taskp_agent.saved import restore_answer

        restore_answer(run)


# First, since needs take what they inherit when they are prepared.
@hookimpl(tryfirst=True, specname="taskp_prepare_run")
def taskp_prepare_budget(run: Run) -> None:
    is_limited = "budget" in run.skill.settings or "budget_usd" in run.request.options
    if is_limited or any(run.workspace.config.layers("ai.budget")):
        from taskp_agent.budget import add_budget

        add_budget(run)


@hookimpl
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    if "until" in skill.settings or "retry" in skill.settings:
        from taskp_agent.option_checks import misplaced_until

        if found := list(misplaced_until(skill)):
            return found
    if not thorough:
        return ()
    if all(step.kind != "agent" for step in steps):
        from taskp_agent.option_checks import unused_keys

        return unused_keys(workspace, skill, steps)
    from taskp_agent.preflight import problems

    return problems(workspace, skill, thorough=True)
