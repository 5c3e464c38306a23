"""One run: all that travels with it, and all that plugins do through it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Literal

from taskp.credentials import is_credential, secret_texts
from taskp.engine.approval import require_approval
from taskp.engine.buffers import Tail
from taskp.engine.environment import build_environment
from taskp.engine.lineage import Lineage, coding_agents, new_run_id
from taskp.engine.link import Link, new_address
from taskp.engine.masking import Secrets
from taskp.engine.request import Request
from taskp.engine.result import Result, StepResult
from taskp.engine.side_output import SideOutput
from taskp.engine.state import ShellState
from taskp.errors import TaskpError, describe_error
from taskp.events import Event, Notice, Output
from taskp.frontend import Approval, ChildFrontend, Frontend, Question, Verdict
from taskp.plugin.state import State
from taskp.process import Cancel, Exit
from taskp.project.workspace import Workspace
from taskp.records import JSON
from taskp.shell.variables import as_variables
from taskp.skills.inputs import input_type
from taskp.skills.model import Skill
from taskp.skills.plan import Step
from taskp.skills.template import Template, Value, Values
from taskp.slots import Parts, Slot, input_variable

if TYPE_CHECKING:
    from taskp.engine.launch import Launch
    from taskp.engine.session import SessionStore
    from taskp.engine.standby import Standby
    from taskp.shell import ScriptResult

LOG_LIMIT = 64_000


class Run:
    """A run from its planning to its end. Use it from any thread."""

    def __init__(
        self,
        *,
        request: Request,
        skill: Skill,
        steps: Sequence[Step],
        workspace: Workspace,
        frontend: Frontend,
        cancel: Cancel,
        lineage: Lineage,
        execute: Callable[[Request, Workspace, Frontend, Cancel, Run], Result],
        parent: Run | None = None,
    ) -> None:
        self._execute = execute
        self.request = request
        """What was asked for."""
        self.skill = skill
        """The skill or action that runs."""
        self.plan = steps
        """Its steps, as the executor made them."""
        self.steps = list(steps)
        """The plan, with values filled into its titles."""
        self.workspace = workspace
        """The directory, environment, config and plugins."""
        self.origin = workspace
        """The workspace that it was started in, before any `change_directory`."""
        self.frontend = frontend
        """Where questions and events go."""
        self.cancel = cancel
        """Set when the run must stop."""
        self.lineage = lineage
        """The runs above this one."""
        self.parent = parent
        """The run in this process that started it."""

        progress = request.progress
        self.id: str = progress.run_id if progress else new_run_id()
        """The run's ID. A resume keeps it."""
        self.session_id: str = progress.session_id if progress else lineage.session_id or self.id
        """The ID of the outermost run."""
        self.parent_id: str | None = progress.parent_id if progress else lineage.parent_id
        """The ID of the run directly above, in any process."""

        self.values: dict[str, Value] = {}
        """Reserved variables, inputs, and the captures so far."""
        self.variables = ShellState()
        """The shell variables and functions that its steps and hooks have set so far."""
        self.env: dict[str, str] = {}
        """Added to the caller's environment for its processes. What steps export wins over it."""
        self.before_step: list[Callable[[int], bool]] = []
        """Each is called with a step's position before the step is rendered. It may replace
        `steps[index]`, return False to skip the step, or raise TaskpError."""
        self.separate_streams = False
        """Set it if a plugin needs the steps' stdout without their stderr."""
        self.standby: Standby | None = None
        """The bash processes that were started early for its next steps. For the core alone."""
        self.results: dict[int, StepResult] = {}
        """The result of each finished step, by index."""
        self.undone: list[StepResult] = []
        """The result of each undo so far, in the order in which they ran."""
        self.undo_pending: list[int] = []
        """Once it has ended without success: the steps whose undo is still to run, last first."""
        self.undoing = False
        """Whether an undo is running. It then stands in for its step in `steps`."""
        self.committed = False
        """Whether the undo ended at a `commit` step, in this run or in one inside it."""
        self.notes: list[tuple[str, str]] = []
        """What plugins added to the plan."""
        self.extra: dict[str, JSON] = {}
        """Joins the result's JSON form."""
        self.state = State(progress.state if progress else {})
        """Plugins' data for this run, each under a `StateKey`."""
        self.approvers: dict[str, Callable[[Approval], Verdict | None]] = {}
        """Approvers for this run alone, by plugin; they act like `taskp_approve`."""
        self.error: TaskpError | None = None
        """Why the run fails, once it does."""
        self.stages: list[tuple[int, AbstractContextManager[object]]] = []
        """What `add_stage` was given."""
        self.skipped: str | None = None
        """Why a stage found nothing to do, such as `up to date`. No step or hook then runs."""
        self._store = lineage.store or (*new_address(workspace.env), str(os.getpid()))
        self.for_children: dict[str, Callable[[int | None], JSON]] = {}
        """What plugins pass to the runs that a step starts, given its index; see `Lineage.data`."""
        family = None if request.own_secrets else parent
        self.secrets: Secrets = family.secrets if family else Secrets()
        """The texts to mask. Add any secret that you learn."""
        self._link: Link = family._link if family else Link(workspace.env, self.secrets)
        if not family:
            self._link.connect(parent._link.above if parent else lineage.link)
        self.output = Tail(frontend.output_limit)
        """The end of the steps' stdout."""
        self.log = Tail(LOG_LIMIT)
        """The end of stdout and stderr together, masked."""
        self.started = time.monotonic()
        """When it started, by `time.monotonic`."""

        self.prompt_lock: RLock = parent.prompt_lock if parent else RLock()
        """Held while the user is asked something, so that prompts come one at a time."""
        self._has_labels = any(step.label for step in steps)
        self._muted: set[str] = set()
        self._log_mask = self.secrets.stream()
        for name in lineage.secret_variables:
            self.secrets.add(workspace.env.get(name, ""))
        for name, text in (self._reserved() | dict(progress.reserved if progress else {})).items():
            self.set_value(name, Value(text, text))

    @property
    def cwd(self) -> Path:
        """Where its steps start."""
        return self.workspace.cwd

    @property
    def exports(self) -> dict[str, str | None]:
        """What the steps so far exported; None is a variable that programs no longer get."""
        return self.variables.exports

    @exports.setter
    def exports(self, exports: dict[str, str | None]) -> None:
        """Export these for all its steps and hooks."""
        self.variables.provide(as_variables(exports))

    @property
    def shares_stderr(self) -> bool:
        """Whether its processes may write straight to our stderr, where nothing is masked."""
        return self.frontend.share_stderr and not self.secrets

    @property
    def label(self) -> str:
        """How progress names it: its skill, and for a need the values that it was given."""
        key = self.request.key
        return key.partition(":")[2] if key and self.request.is_need else self.skill.ref

    @cached_property
    def session_store(self) -> SessionStore:
        """Values that it shares with every other run under the same top-level run."""
        from taskp.engine.session import SessionStore

        if self.parent and self.lineage.store:
            return self.parent.session_store
        return SessionStore(self._store)

    def add_stage(self, order: int, stage: AbstractContextManager[object]) -> None:
        """From `taskp_prepare_run`: have `stage` surround the run's hooks and steps.

        The lowest `order` is entered first: lock 10, needs 20, environment 30, up to date 40.
        Once the run has failed, or a stage has set `skipped`, no further one is entered.
        """
        self.stages.append((order, stage))

    def change_directory(self, directory: Path) -> None:
        """Have its steps and hooks start in `directory`. A path input still means its file."""
        self.values |= self._with_absolute_paths(self.values)
        self.workspace = self.workspace.with_context(directory, self.workspace.env)

    def set_value(self, name: str, value: Value) -> None:
        """Give a variable its value."""
        self.values[name] = value
        if value.secret:
            self.secrets.add(value.text)

    def stand_in(self, name: str, text: str) -> bool:
        """Give a shell variable that a left-out step would set. False if there is no such one."""
        from taskp.engine.availability import stand_in

        return stand_in(self, name, text)

    def render(self, template: Template, values: Values | None = None) -> Parts | None:
        """A template with this run's values; None when a condition leaves it out."""
        parts = template.render(self.workspace, self.values if values is None else values)
        for part in parts or ():
            if isinstance(part, Slot) and part.secret:
                self.secrets.add(part.text)  # A filter may have given it another form.
        return parts

    def values_for(self, step: Step, values: Values | None = None) -> Values:
        """The values as a step gets them: in another directory, a path still means its file."""
        values = self.values if values is None else values
        return self._with_absolute_paths(values) if step.cwd else values

    def _with_absolute_paths(self, values: Values) -> Values:
        moved = dict(values)
        for spec in self.skill.inputs:
            value = values[spec.name]
            if input_type(self.workspace, spec).widget == "path" and value.text not in ("", "-"):
                whole = os.path.join(self.cwd, value.text)
                moved[spec.name] = value._replace(text=whole, data=whole)
        return moved

    def environment(self, index: int | None = None) -> dict[str, str]:
        """The environment for a process that this run, or its step at `index`, starts."""
        return build_environment(self, index)

    def launch(self, launch: Launch) -> Exit:
        """Run a process through the `taskp_launch` hook, and wait for it."""
        if launch.purpose == "tool":
            launch.env |= self.descent(launch.step).for_model().to_environment()
        self._link.share()
        try:
            ended: Exit = self.workspace.plugins.hook.taskp_launch(run=self, launch=launch)
        finally:
            self._link.sync()
        return ended

    def stopped_child(self, index: int | None = None) -> TaskpError | None:
        """Why a `taskp run` that the step at `index`, or a hook, started waits for a person."""
        return self._link.stopped(self.id, index)

    def shell(
        self,
        parts: Parts,
        launch: Launch,
        *,
        args: Sequence[str] = (),
        strict: bool = True,
        keep_exports: bool = False,
        with_state: bool = False,
    ) -> ScriptResult:
        """Run `parts` in bash, with `args` as `$1` and so on. `strict` is `-e -o pipefail`.

        Steps, hooks, context commands and the `bash` tool all start their scripts with this.
        Steps and hooks get the run's `variables`, and what a hook sets joins them. A step's
        changes are returned with `keep_exports`. Raises TaskpError if it reads what is unavailable.
        `with_state` gives any other script the variables that are not secret.
        """
        from taskp.engine.shell_call import run_shell

        return run_shell(
            self, parts, launch, args, strict=strict, keep=keep_exports, with_state=with_state
        )

    def descent(self, index: int | None = None) -> Lineage:
        """The lineage of a run that this one, or its step at `index`, starts."""
        scope, above = self.skill.scope, self.lineage
        secret = [input_variable(name) for name, v in list(self.values.items()) if v.secret]
        secret += [n for n, t in list(self.exports.items()) if t and t in self.secrets]
        secret += [name for name, text in self.env.items() if text in self.secrets]
        return Lineage(
            session_id=self.session_id,
            parent_id=self.id,
            skills=[*above.skills, (self.skill.ref, str(self.skill.path))],
            accepted=[*above.accepted, *([] if scope.kind == "global" else [str(scope.root)])],
            secret_variables=[*above.secret_variables, *secret],
            step=index,
            yes=self.request.yes,
            yes_to=[name for name in [*above.yes_to, *self.request.yes_to] if "/" in name],
            no_undo=self.request.undo == "never",
            agents=coding_agents(self.workspace.env),
            link=self._link.address,
            store=self._store,
            data={**above.data, **{name: get(index) for name, get in self.for_children.items()}},
        )

    def child(
        self,
        request: Request,
        *,
        workspace: Workspace | None = None,
        frontend: Frontend | None = None,
        cancel: Cancel | None = None,
    ) -> Result:
        """Run another skill inside this run. Raises TaskpError if that is refused at the start.

        A tool passes its context's `workspace`, which has its step's directory and exports.
        """
        frontend = frontend or ChildFrontend(self.frontend)
        cancel = cancel or Cancel(self.cancel)
        return self._execute(request, workspace or self.workspace, frontend, cancel, self)

    def stop(self, error: TaskpError) -> None:
        """Fail the run. No further step starts, and the first error is the one reported.

        A failure replaces a withheld approval, since the run no longer only waits.
        """
        if not self.error or (self.error.status, error.status) == ("stopped", "failed"):
            self.error = error

    def emit(self, event: Event) -> None:
        """Send an event to the observers, then to the front end."""
        if isinstance(event, Output):
            self._keep(event)
        self.workspace.plugins.call("taskp_observe", self._mute, skip=self._muted, event=event)
        if self._has_labels:
            with self.prompt_lock:  # A long write to a pipe is not atomic.
                self.frontend.show(event)
        else:
            self.frontend.show(event)

    def relay(self, event: Event) -> None:
        """Show an event of a child run, whose output also counts as this run's."""
        if isinstance(event, Output):
            self._keep(event)
        self.frontend.show(event)

    def report_crash(self, error: BaseException) -> None:
        """Show the traceback of an unexpected exception, if `TASKP_DEBUG` is set."""
        if self.workspace.env.get("TASKP_DEBUG"):
            from traceback import format_exception

            self.notify("".join(format_exception(error)).rstrip(), "warning")

    def notify(
        self, text: str, level: Literal["detail", "info", "warning", "hint"] = "info"
    ) -> None:
        """Say something to the user."""
        self.emit(Notice(self, self.secrets.mask(text), level))

    def mask_report(self, text: str) -> str:
        """A failure's text, without the secrets or the credentials in the caller's environment.

        Those are not among `secrets`, which would cost every step its terminal.
        """
        credentials = Secrets()
        for name, value in self.workspace.env.items():
            for each in [value] * is_credential(name, value) + secret_texts("", value):
                credentials.add(each)
        return credentials.mask(self.secrets.mask(text))

    def side_output(self, step: int | None = None) -> SideOutput:
        """A sink for what is not the run's output, such as stderr or a hook's stdout."""
        return SideOutput(self, step, self.secrets.stream())

    def ask(self, question: Question) -> str | None:
        """The person's answer, or None if it cannot prompt."""
        with self.prompt_lock:
            return self.frontend.ask(question._replace(message=self.secrets.mask(question.message)))

    def approve(self, approval: Approval) -> None:
        """Return if no approver objects and, where required, the user agrees.

        Raises RefusedError otherwise; DeniedError if it was an approver.
        """
        require_approval(self, approval)

    def _mute(self, plugin: str, error: Exception) -> None:
        self._muted.add(plugin)
        self.report_crash(error)
        self.notify(f"plugin {plugin} failed: {describe_error(error)}", "warning")

    def _keep(self, event: Output) -> None:
        if event.stream == "stdout":
            self.output.add(event.data)
        self.log.add(self._log_mask.feed(event.data) if event.stream == "stdout" else event.data)

    def log_text(self) -> str:
        """The end of stdout and stderr, once the run is over."""
        self.log.add(self._log_mask.flush())
        return (self.mask_report if self.error else self.secrets.mask)(self.log.text())

    def _reserved(self) -> dict[str, str]:
        now = time.time()
        instant = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now))
        return {
            "__cwd__": str(self.cwd),
            "__project__": str(self.skill.scope.root),
            "__skill_dir__": str(self.skill.path.parent),
            "__date__": time.strftime("%Y-%m-%d", time.localtime(now)),
            "__timestamp__": f"{instant}.{int(now % 1 * 1000):03d}Z",
            "__session_id__": self.session_id,
            "__run_id__": self.id,
        }
