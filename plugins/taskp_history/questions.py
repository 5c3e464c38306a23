"""Asking before a resume does something that an unbroken run would not have done."""

from __future__ import annotations

from collections.abc import Iterable

from taskp import JSON, Approval, Frontend, RefusedError, Workspace
from taskp_history.provenance import provenance

ACCEPTABLE = {
    "abandon": "a half-done step runs with a new value, and its old work is not undone",
    "commit": "git HEAD has moved",
    "edited": "a finished step of a child run was edited",
    "inputs": "a finished step used another value of an input",
    "interrupted": "a step or an undo was cut off, and runs again",
    "no-stdin": "the run was given stdin, and the resume is not",
    "on-failure": "the on_failure hook may have undone finished steps",
    "output": "a child run cannot print the output of its finished steps again",
    "repeat": "a finished step that has no undo runs again",
    "superseded": "the skill has succeeded since",
    "values": "a secret step, need, before hook or dotenv file gave a new value",
}
"""The words of `--accept`."""


class Questions:
    """What the flags of a resume answer in advance. A person is asked the rest."""

    def __init__(
        self,
        workspace: Workspace,
        frontend: Frontend,
        command: str,
        *,
        yes: bool = False,
        accept: Iterable[str] = (),
        use_env: Iterable[str] = (),
        dry_run: bool = False,
        is_child: bool = False,
    ) -> None:
        self.frontend = frontend
        self.command = command
        """What the user typed, such as `taskp resume ID`, for hints."""
        self.accept, self.use_env = set(accept), set(use_env)
        self.is_child = is_child
        self._workspace, self._yes, self._dry_run = workspace, yes, dry_run
        self._approvals: list[JSON] = []

    def require(
        self,
        word: str | None,
        why: str,
        question: str,
        *,
        does: str = "continues anyway",
        start: int | None = None,
        otherwise: str = "",
        by_yes: bool = False,
    ) -> None:
        """Return if `--accept WORD` was given or the person agrees. Raises RefusedError.

        The hint says what that flag `does`, that `--from` the step at `start` is another way, and
        `otherwise`. `by_yes`: `--yes` answers too.
        """
        flag = (
            f"--accept {word}" if word in self.accept else ("--yes" if by_yes and self._yes else "")
        )
        if self._dry_run:
            if not flag:
                self._workspace.warn(why)
            return
        approval = Approval("resume", question, f"{why}.", explicit=not by_yes)
        if not (flag or self.frontend.approve(approval)):
            ways = [f"`{self.command} --accept {word}` {does}"] if word else []
            if start is not None and not self.is_child:
                ways.append(f"`--from {start + 1}` runs again from that step")
            raise RefusedError(why, hint="; ".join(filter(None, [*ways, otherwise])) + ".")
        decision = {"granted": True, "by": "yes" if flag else "user", "flag": flag}
        about = {"type": "approval", "kind": "resume", "title": question, "detail": why}
        self._approvals.append(about | decision | provenance(self._workspace))
        if word in ("commit", "interrupted") and not flag:
            self.accept.add(word)  # Its children would only ask the same.

    def take_approvals(self) -> list[JSON]:
        """The record's entries for the answers since the last call."""
        approvals, self._approvals = self._approvals, []
        return approvals
