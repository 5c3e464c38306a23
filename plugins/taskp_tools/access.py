"""The file tools' check of the policy, and the approval of what it does not allow."""

from __future__ import annotations

from pathlib import Path

from taskp import Approval
from taskp.tools import ToolContext
from taskp_sandbox import FLAG
from taskp_sandbox.places import holds_keys, real_path
from taskp_sandbox.policy import Policy, named_path, policy_of

__all__ = ["holds_keys", "is_free", "judge", "named_path", "permit", "real_path", "require"]


def is_free(context: ToolContext, real: Path) -> bool:
    """Whether a resolved path is in the project, the skill's folder or a path given as an input."""
    return policy(context).is_free(real)


def require(context: ToolContext, tool: str, text: str, *, change: str | None = None) -> Path:
    """The resolved path that a tool may use, after asking a person if it must.

    `change` is the verb for what the tool does to the file, if it changes it. Raises RefusedError.
    """
    return permit(context, tool, text, change=change, flag=FLAG)


def permit(
    context: ToolContext, tool: str, text: str, *, change: str | None = None, flag: str = "--yes"
) -> Path:
    """Like `require`, but `flag` also approves."""
    real, title = judge(context, text, change)
    if title and title != context.approved:
        arguments = {"path": str(real)}
        approval = Approval("tool", title, "", tool, arguments, flag=flag, explicit=flag == FLAG)
        if context.run is None:
            raise approval.refusal(None)
        context.run.approve(approval)
    return real


def judge(context: ToolContext, text: str, change: str | None) -> tuple[Path, str]:
    """The resolved path, and the title of the approval that its use needs, if any."""
    named = named_path(context.workspace, text)
    real = real_path(named)
    why = policy(context).objection(named, real, change=bool(change))
    return real, why and f"{change or 'reading'} {real} ({why})"


def policy(context: ToolContext) -> Policy:
    """The policy that applies to a call."""
    return policy_of(context.run) if context.run else Policy(context.workspace)
