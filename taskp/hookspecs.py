"""The hooks that plugins implement. An implementation may leave out arguments that it ignores.

Registration hooks take no arguments, yield records and do no I/O. Every hook is called through
pluggy, so `tryfirst`, `trylast` and `wrapper=True` work on all of them. A wrapper receives a list
with each plugin's result; what a plugin yields arrives there as a list.
"""

# Specifications have no bodies.
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from taskp.engine.context import Run
    from taskp.engine.launch import Launch
    from taskp.engine.request import Request
    from taskp.engine.result import Result
    from taskp.errors import Problem
    from taskp.events import Event
    from taskp.frontend import Approval, Verdict
    from taskp.plugin import types
    from taskp.process import Exit
    from taskp.project.trust import Claim
    from taskp.project.workspace import Workspace
    from taskp.skills.model import Skill
    from taskp.skills.plan import Step

hookspec = pluggy.HookspecMarker("taskp")
"""Marks a function as the specification of a plugin's own hook."""
hookimpl = pluggy.HookimplMarker("taskp")
"""Marks a function as the implementation of a hook."""


@hookspec
def taskp_input_types() -> Iterable[types.InputType]:
    """Offer types for a skill's `inputs`.

    ```python
    @hookimpl
    def taskp_input_types():
        yield InputType(name="port", parse=lazy("acme.ports:parse"), schema={"type": "integer"})
    ```
    """


@hookspec
def taskp_executors() -> Iterable[types.Executor | types.StepKind]:
    """Offer modes, and the kinds of step that their plans are made of.

    ```python
    @hookimpl
    def taskp_executors():
        yield Executor(name="sql", plan=lazy("acme.sql:plan"))
        yield StepKind(name="sql", run=lazy("acme.sql:run"))
    ```
    """


@hookspec
def taskp_syntaxes() -> Iterable[types.Syntax]:
    """Offer template languages for a skill's `syntax`.

    ```python
    @hookimpl
    def taskp_syntaxes():
        yield Syntax(name="liquid", compile=lazy("acme:compile"), render=lazy("acme:render"))
    ```
    """


@hookspec
def taskp_skill_sources() -> Iterable[types.SkillSource]:
    """Offer places where skills come from.

    ```python
    @hookimpl
    def taskp_skill_sources():
        yield SkillSource(name="make", find=find_make_targets)
    ```
    """


@hookspec
def taskp_tools() -> Iterable[types.Tool | types.ToolSet]:
    """Offer tools that a skill can list for its model.

    ```python
    @hookimpl
    def taskp_tools():
        yield Tool(name="ticket", function=lazy("acme.tickets:look_up"), read_only=True)
    ```
    """


@hookspec
def taskp_providers() -> Iterable[types.Provider]:
    """Offer services that run models.

    ```python
    @hookimpl
    def taskp_providers():
        yield Provider(name="acme", stream=lazy("acme.llm:stream"), key_env=["ACME_API_KEY"])
    ```
    """


@hookspec
def taskp_context_sources() -> Iterable[types.ContextSource]:
    """Offer types of entry for a skill's `context`.

    ```python
    @hookimpl
    def taskp_context_sources():
        yield ContextSource(name="wiki", fields=["page"], collect=lazy("acme.wiki:collect"))
    ```
    """


@hookspec
def taskp_commands() -> Iterable[types.Command | types.RunOption | types.ConsoleView]:
    """Offer subcommands of `taskp`, flags of `taskp run`, and views for your own events.

    ```python
    @hookimpl
    def taskp_commands():
        yield Command(name="audit", help="Show who ran what.", command=lazy("acme.cli:audit"))
    ```
    """


@hookspec
def taskp_settings() -> Iterable[types.SkillKey | types.ConfigKey]:
    """Declare the frontmatter keys and config keys that the plugin owns.

    ```python
    @hookimpl
    def taskp_settings():
        yield SkillKey(name="owner", type=str)
        yield ConfigKey(name="acme.url", type=str, description="The gateway.", needs_trust=True)
    ```
    """


@hookspec
def taskp_services() -> Iterable[types.Service | types.ServiceHost]:
    """Offer slow-starting code that the daemon may keep warm, or a host for such code.

    ```python
    @hookimpl
    def taskp_services():
        yield Service(name="index", open=lazy("acme.index:Session"))
    ```
    """


@hookspec
def taskp_hookspecs() -> Iterable[object]:
    """Add hooks of the plugin's own, as modules or classes that contain their specifications.

    ```python
    @hookimpl
    def taskp_hookspecs():
        yield AcmeHooks
    ```
    """


@hookspec
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    """Report what is wrong with a skill. An error keeps it from running.

    Called for every run and listing, so look only at the skill itself, and quickly. Slow checks,
    warnings and whatever depends on config belong under `thorough`, which `taskp check` sets.

    ```python
    @hookimpl
    def taskp_check_skill(skill):
        if "owner" not in skill.settings:
            yield Problem("the skill has no owner", skill.place(), severity="warning")
    ```
    """


@hookspec
def taskp_claims(workspace: Workspace) -> Iterable[Claim]:
    """Name what the project defines, outside config.toml, that needs the user's trust.

    ```python
    @hookimpl
    def taskp_claims(workspace):
        for scope in workspace.project_scopes:
            if (path := scope.root / "PROMPT.md").is_file():
                yield Claim(what="a prompt", scope=scope, path=path, content=path.read_text())
    ```
    """


@hookspec(firstresult=True)
def taskp_continue_child(run: Run) -> Request | None:
    """Give a child run the progress of an earlier attempt, before its inputs are collected.

    Return the request to run instead. Its `skill` must be a Skill. History implements this.

    ```python
    @hookimpl
    def taskp_continue_child(run):
        if progress := store.progress_of(run.lineage.parent_id, run.request.key):
            return replace(run.request, skill=run.skill, progress=progress)
    ```
    """


@hookspec
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]] | None:
    """Look at a run once its inputs are known and before anything happens, on a dry run too.

    Raise TaskpError to refuse it. Pairs of a label and a text that you return join the plan.

    ```python
    @hookimpl
    def taskp_prepare_run(run):
        if run.skill.name == "deploy" and is_frozen():
            raise TaskpError("deployments are frozen")
    ```
    """


@hookspec(firstresult=True)
def taskp_wrap_run(run: Run) -> Result:
    """Do something before and after a run's steps. Not called on a dry run.

    Implement it as a wrapper. `run.stop(error)` before the `yield` fails the run without a step.

    ```python
    @hookimpl(wrapper=True)
    def taskp_wrap_run(run):
        with deploy_lock(run.skill.name):
            return (yield)
    ```
    """


@hookspec
def taskp_undo_children(run: Run, step: int) -> bool | None:
    """Undo the runs that a step started. Called before that step's own undo.

    Raise TaskpError if that fails. Return True if one of them had passed a `commit`, which ends
    the undo of this run too.

    ```python
    @hookimpl
    def taskp_undo_children(run, step):
        for job in reversed(queue.jobs_of(run.id, step)):
            job.roll_back()
    ```
    """


@hookspec(firstresult=True)
def taskp_launch(run: Run, launch: Launch) -> Exit | None:
    """Change or wrap a process before it starts: a step, hook, context command or `bash` call.

    Change the attributes of `launch`. Use a wrapper to also act after the process has ended.
    Returning an Exit takes the place of running it.

    ```python
    @hookimpl(wrapper=True)
    def taskp_launch(launch):
        launch.argv = ["nice", *launch.argv]
        launch.env["TZ"] = "UTC"
        return (yield)
    ```
    """


@hookspec
def taskp_key_variables(workspace: Workspace) -> Iterable[str]:
    """Name environment variables that contain API keys, beyond each provider's `key_env`.

    They are masked in agent steps and removed from the environment of a model's commands.

    ```python
    @hookimpl
    def taskp_key_variables():
        yield "ACME_REFRESH_TOKEN"
    ```
    """


@hookspec
def taskp_approve(run: Run, approval: Approval) -> Verdict | None:
    """Judge a step, hook or tool call before it runs. Any denial or exception blocks it.

    ```python
    @hookimpl
    def taskp_approve(approval):
        if "kubectl delete" in approval.detail:
            return Verdict(action="deny", reason="deletions go through review")
    ```
    """


@hookspec
def taskp_observe(event: Event) -> None:
    """See each event of each run. An exception is a warning, and mutes the plugin for that run.

    ```python
    @hookimpl
    def taskp_observe(event):
        if isinstance(event, RunFinished):
            metrics.timing(event.run.skill.ref, event.result.duration_ms)
    ```
    """


@hookspec
def taskp_problems_reported(workspace: Workspace, problems: Sequence[Problem]) -> None:
    """See the problems that the command line has just shown: an error, or those of `taskp check`.

    ```python
    @hookimpl
    def taskp_problems_reported(problems):
        for problem in problems:
            editor.mark(problem.place, problem.message)
    ```
    """
