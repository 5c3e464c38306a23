"""Deciding whether a step, hook or tool call may run: first the approvers, then the user."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.engine.selection import approved_steps
from taskp.errors import describe_error
from taskp.events import Decided
from taskp.frontend import Approval, DeniedError, Verdict

if TYPE_CHECKING:
    from taskp.engine.context import Run


def require_approval(run: Run, approval: Approval) -> None:
    """Return if no approver objects and, where required, the user agrees. Raises RefusedError."""
    mask = run.secrets.mask
    approval = approval._replace(
        title=mask(approval.title), detail=mask(approval.detail), prose=mask(approval.prose)
    )
    for plugin, verdict in _verdicts(run, approval):
        if not isinstance(verdict, Verdict):
            verdict = Verdict("deny", "TypeError: an approver returns a Verdict or None")
        if verdict.action != "ask":
            run.emit(Decided(run, approval, False, "policy"))
            raise DeniedError(mask(f"{plugin} denied {approval.title}: {verdict.reason}"))
        title = mask(f"{approval.title} ({verdict.reason})")
        approval = approval._replace(title=title, required=True)
    if approval.required:
        _ask_user(run, approval)


def _verdicts(run: Run, approval: Approval) -> list[tuple[str, object]]:
    """Each approver's objection. A crash is a denial, since a policy must fail closed."""
    verdicts: list[tuple[str, object]] = []

    def deny(plugin: str, error: Exception) -> None:
        run.report_crash(error)
        verdicts.append((plugin, Verdict("deny", describe_error(error))))

    returned = run.workspace.plugins.call("taskp_approve", deny, run=run, approval=approval)
    verdicts += returned
    for plugin, approver in run.approvers.items():
        try:
            verdicts.append((plugin, approver(approval)))
        except Exception as error:
            deny(plugin, error)
    return [(plugin, verdict) for plugin, verdict in verdicts if verdict is not None]


def _ask_user(run: Run, approval: Approval) -> None:
    named = (approval.step, approval.undo) in approved_steps(run.steps, run.request.yes_to)
    if named or (run.request.yes and not approval.explicit):
        run.emit(Decided(run, approval, True, "yes"))
        return
    with run.prompt_lock:
        granted = None if run.cancel.is_set else run.frontend.approve(approval)
    run.emit(Decided(run, approval, bool(granted), "nobody" if granted is None else "user"))
    if not granted:
        raise approval.refusal(granted)
