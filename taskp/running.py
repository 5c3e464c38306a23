"""One run: all that travels with it, and all that plugins do through it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, Literal

from taskp.answers import input_type
from taskp.errors import TaskpError, describe_error
from taskp.events import Decided, Event, Notice, Output
from taskp.frontend import Approval, ChildFrontend, Frontend, Question, RefusedError, Verdict
from taskp.lineage import Lineage, new_run_id
from taskp.masking import MaskedStream, Secrets
from taskp.output import Tail
from taskp.plan import Request, Result, Step, StepResult
from taskp.process import Cancel
from taskp.records import JSON
from taskp.skill import Skill
from taskp.slots import INPUT_PREFIX, MASK, Parts, Slot, input_variable
from taskp.templates import RESERVED, Template, Value, Values
from taskp.workspace import Workspace

VARIABLE_LIMIT = 100_000
ENVIRONMENT_LIMIT = 800_000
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
        parent: Run | None = None,
    ) -> None:
        self.request = request
        self.skill = skill
        self.plan = steps
        self.steps = list(steps)
        """The plan, with values filled into its titles."""
        self.workspace = workspace
        self.frontend = frontend
        self.cancel = cancel
        self.lineage = lineage
        self.parent = parent
        """The run in this process that started it."""

        progress = request.progress
        self.id: str = progress.run_id if progress else new_run_id()
        self.session_id: str = progress.session_id if progress else lineage.session_id or self.id
        """The ID of the outermost run."""
        self.parent_id: str | None = progress.parent_id if progress else lineage.parent_id

        self.values: dict[str, Value] = {}
        """Reserved variables, inputs, and the captures so far."""
        self.exports: dict[str, str | None] = {}
        """What the steps so far exported; None is a variable that one unset."""
        self.results: dict[int, StepResult] = {}
        self.notes: list[tuple[str, str]] = []
        """What plugins added to the plan."""
        self.extra: dict[str, JSON] = {}
        """Joins the result's JSON form."""
        self.state: dict[str, Any] = {}
        """For plugins to keep things in, under their own names."""
        self.approvers: dict[str, Callable[[Approval], Verdict | None]] = {}
        """Approvers for this run alone, by plugin; they act like `taskp_approve`."""
        self.error: TaskpError | None = None
        """Why the run fails, once it does."""
        self.secrets: Secrets = parent.secrets if parent else Secrets()
        self.output = Tail(frontend.output_limit)
        self.log = Tail(LOG_LIMIT)
        self.started = time.monotonic()

        self._asking: RLock = parent._asking if parent else RLock()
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
    def shares_stderr(self) -> bool:
        """Whether its processes may write straight to our stderr, where nothing is masked."""
        return self.frontend.share_stderr and not self.secrets

    def set_value(self, name: str, value: Value) -> None:
        """Give a variable its value."""
        self.values[name] = value
        if value.secret:
            self.secrets.add(value.text)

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
        if not step.cwd:
            return values
        moved = dict(values)
        for spec in self.skill.inputs:
            value = values[spec.name]
            if input_type(self.workspace, spec).widget == "path" and value.text not in ("", "-"):
                whole = os.path.join(self.cwd, value.text)
                moved[spec.name] = value._replace(text=whole, data=whole)
        return moved

    def environment(self, index: int | None = None) -> dict[str, str]:
        """The environment for a process that this run, or its step at `index`, starts."""
        values: Values = self.values
        own = {}
        if index is not None:
            step = self.steps[index]
            values, own = self.values_for(step), {"TASKP_STEP": str(index + 1)}
            # A taskp that the step starts cannot otherwise know that its output is a secret.
            own |= {"TASKP_SECRET_STEP": "1"} if step.secret else {}
        env = {k: v for k, v in self.workspace.env.items() if not k.startswith(INPUT_PREFIX)}
        room = ENVIRONMENT_LIMIT
        for name, value in list(values.items()):
            size = len(value.text.encode(errors="replace"))
            if name not in RESERVED and size <= min(VARIABLE_LIMIT, room):
                env[input_variable(name)] = value.text
                room -= size
        env = {k: v for k, v in (env | self.exports).items() if v is not None}
        return (
            env
            | own
            | self.descent().to_environment()
            | {
                "PWD": str(self.cwd),
                "TASKP_SESSION_ID": self.session_id,
                "TASKP_RUN_ID": self.id,
                "TASKP_SKILL_NAME": self.skill.name,
                "TASKP_ACTION_NAME": self.skill.action,
                "TASKP_SKILL_REF": self.skill.ref,
                "TASKP_MODE": self.skill.mode,
                "TASKP_CALLER_SKILL": self.lineage.caller,
                "TASKP_SKILL_DIR": self.values["__skill_dir__"].text,
                "TASKP_CWD": self.values["__cwd__"].text,
                "TASKP_DATE": self.values["__date__"].text,
                "TASKP_TIMESTAMP": self.values["__timestamp__"].text,
            }
        )

    def descent(self) -> Lineage:
        """The lineage of a run that this one starts."""
        scope, above = self.skill.scope, self.lineage
        secret = [input_variable(name) for name, v in list(self.values.items()) if v.secret]
        secret += [n for n, t in list(self.exports.items()) if t and self.secrets.mask(t) == MASK]
        return Lineage(
            session_id=self.session_id,
            parent_id=self.id,
            skills=[*above.skills, (self.skill.ref, str(self.skill.path))],
            accepted=[*above.accepted, *([] if scope.kind == "global" else [str(scope.root)])],
            secret_variables=[*above.secret_variables, *secret],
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
        from taskp.lifecycle import execute

        frontend = frontend or ChildFrontend(self.frontend)
        cancel = cancel or Cancel(self.cancel)
        return execute(request, workspace or self.workspace, frontend, cancel, self)

    def stop(self, error: TaskpError) -> None:
        """Fail the run. No further step starts, and the first error is the one reported."""
        self.error = self.error or error

    def emit(self, event: Event) -> None:
        """Tell the observers, then the front end."""
        if isinstance(event, Output):
            self._keep(event)
        for plugin, observe in self.workspace.plugins.implementations("taskp_observe", event=event):
            if plugin not in self._muted:
                try:
                    observe()
                except Exception as error:
                    self._muted.add(plugin)
                    self.notify(f"plugin {plugin} failed: {describe_error(error)}", "warning")
        self.frontend.show(event)

    def notify(
        self, text: str, level: Literal["detail", "info", "warning", "hint"] = "info"
    ) -> None:
        """Say something to the user."""
        self.emit(Notice(self, self.secrets.mask(text), level))

    def side_output(self, step: int | None = None) -> SideOutput:
        """A sink for what is not the run's output, such as stderr or a hook's stdout."""
        return SideOutput(self, step, self.secrets.stream())

    def ask(self, question: Question) -> str | None:
        """The person's answer, or None if there is nobody to ask."""
        with self._asking:
            return self.frontend.ask(question._replace(message=self.secrets.mask(question.message)))

    def approve(self, approval: Approval) -> None:
        """Return if it may go ahead: no approver objects and, if needed, the person agrees.

        Raises RefusedError otherwise.
        """
        mask = self.secrets.mask
        approval = approval._replace(title=mask(approval.title), detail=mask(approval.detail))
        plugins = self.workspace.plugins
        judges = [*plugins.implementations("taskp_approve", run=self, approval=approval)]
        judges += [(plugin, partial(each, approval)) for plugin, each in self.approvers.items()]
        for plugin, judge in judges:
            try:
                verdict = judge()
                if verdict is not None and not isinstance(verdict, Verdict):
                    raise TypeError("an approver returns a Verdict or None")
            except Exception as error:
                verdict = Verdict("deny", describe_error(error))
            if verdict and verdict.action != "ask":
                self.emit(Decided(self, approval, False, "policy"))
                raise RefusedError(mask(f"{plugin} denied {approval.title}: {verdict.reason}"))
            if verdict:
                title = mask(f"{approval.title} ({verdict.reason})")
                approval = approval._replace(title=title, required=True)
        if approval.required:
            self._have_approved(approval)

    def _have_approved(self, approval: Approval) -> None:
        if self.request.yes:
            self.emit(Decided(self, approval, True, "yes"))
            return
        with self._asking:
            granted = None if self.cancel.is_set else self.frontend.approve(approval)
        self.emit(Decided(self, approval, bool(granted), "nobody" if granted is None else "user"))
        if granted is None:
            message = f"{approval.title} needs approval, and there is nobody to ask"
            raise RefusedError(message, hint="--yes approves in advance.")
        if not granted:
            raise RefusedError(f"{approval.title} was declined")

    def _keep(self, event: Output) -> None:
        if event.stream == "stdout":
            self.output.add(event.data)
        self.log.add(self._log_mask.feed(event.data) if event.stream == "stdout" else event.data)

    def log_text(self) -> str:
        """The end of stdout and stderr, once the run is over."""
        self.log.add(self._log_mask.flush())
        return self.secrets.mask(self.log.text())

    def _reserved(self) -> dict[str, str]:
        now = time.time()
        instant = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now))
        return {
            "__cwd__": str(self.cwd),
            "__skill_dir__": str(self.skill.path.parent),
            "__date__": time.strftime("%Y-%m-%d", time.localtime(now)),
            "__timestamp__": f"{instant}.{int(now % 1 * 1000):03d}Z",
            "__session_id__": self.session_id,
        }


class SideOutput:
    """Passes bytes on as stderr events, masked. Call `flush` when the stream has ended."""

    def __init__(self, run: Run, step: int | None, mask: MaskedStream) -> None:
        self._run, self._step, self._mask = run, step, mask

    def __call__(self, data: bytes) -> None:
        self._emit(self._mask.feed(data))

    def flush(self) -> None:
        self._emit(self._mask.flush())

    def _emit(self, data: bytes) -> None:
        if data:
            self._run.emit(Output(self._run, self._step, "stderr", data))
