"""Deciding whether a step, hook or tool call may run: first the approvers, then the user."""

from __future__ import annotations

from typing import TYPE_CHECKING

from taskp.errors import describe_error
from taskp.events import Decided
from taskp.frontend import Approval, RefusedError, Verdict

if TYPE_CHECKING:
    from taskp.engine.context import Run


def require_approval(run: Run, approval: Approval) -> None:
    """Return if no approver objects and, where required, the user agrees. Raises RefusedError."""
    mask = run.secrets.mask
    approval = approval._replace(title=mask(approval.title), detail=mask(approval.detail))
    for plugin, verdict in _verdicts(run, approval):
        if not isinstance(verdict, Verdict):
            verdict = Verdict("deny", "TypeError: an approver returns a Verdict or None")
        if verdict.action != "ask":
            run.emit(Decided(run, approval, False, "policy"))
            raise RefusedError(mask(f"{plugin} denied {approval.title}: {verdict.reason}"))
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
    if run.request.yes:
        run.emit(Decided(run, approval, True, "yes"))
        return
    with run.prompt_lock:
        granted = None if run.cancel.is_set else run.frontend.approve(approval)
    run.emit(Decided(run, approval, bool(granted), "nobody" if granted is None else "user"))
    if granted is None:
        message = f"{approval.title} needs approval, and there is nobody to ask"
        raise RefusedError(message, hint="--yes approves in advance.")
    if not granted:
        raise RefusedError(f"{approval.title} was declined")
