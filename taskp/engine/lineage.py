"""What a run inherits from the run that started it, in this process or through the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from taskp.errors import TaskpError
from taskp.records import JSON
from taskp.skills.model import Skill

if TYPE_CHECKING:
    from taskp.engine.request import Request

VARIABLE = "TASKP_LINEAGE"
_AGENT_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE")
"""What coding agents set for the commands that their models run."""


def new_run_id() -> str:
    """An ID that no other run has."""
    return f"tskp_{os.urandom(6).hex()}"


def coding_agents(env: Mapping[str, str]) -> list[str]:
    """The variables in `env` which show that a coding agent started the process."""
    return [name for name in _AGENT_VARIABLES if env.get(name)]


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


class Lineage(NamedTuple):
    """What a run inherits from its parent. Empty for a top-level run."""

    session_id: str | None = None
    """The ID of the top-level run."""
    parent_id: str | None = None
    """The ID of the run that started this one."""
    skills: Sequence[Sequence[str]] = ()
    """The reference and the file of each run above, outermost first."""
    accepted: Sequence[str] = ()
    """Directories whose settings the user accepted by naming one of their skills."""
    secret_variables: Sequence[str] = ()
    """Environment variables that contain the secrets of the runs above."""
    step: int | None = None
    """The index of the parent's step that started this run. None for a hook or a need."""
    yes: bool = False
    """The parent has `--yes`."""
    yes_to: Sequence[str] = ()
    """The steps of child runs that `--yes-to` approves, each as `SKILL/STEP`."""
    no_undo: bool = False
    """The parent has `--no-undo`."""
    by_model: bool = False
    """A model chose to start this run. It inherits no approval and is not resumed."""
    agents: Sequence[str] = ()
    """The coding agents that the parent already ran under."""
    link: Sequence[str] = ()
    """How a run in another process reaches its parent. Private to taskp."""
    store: Sequence[str] = ()
    """The path and key of the top-level run's `SessionStore`, and its process. Private to taskp."""
    data: Mapping[str, JSON] = {}
    """What plugins passed on through the parent's `Run.for_children`, by name."""

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> Lineage:
        """What a step of another run left for the `taskp` that it starts."""
        try:
            given = json.loads(env.get(VARIABLE) or "{}")
            lineage = cls(**{name: given[name] for name in given.keys() & cls._fields})
        except (ValueError, AttributeError):
            raise TaskpError(
                f"{VARIABLE} was changed since taskp set it", hint="unset it."
            ) from None
        if lineage.store and not _is_running(int(lineage.store[2])):
            lineage = lineage._replace(store=())  # This process has outlived the top-level run.
        if lineage.parent_id and set(coding_agents(env)).difference(lineage.agents):
            return lineage.for_model()
        return lineage

    def to_environment(self) -> dict[str, str]:
        """The variable that `from_environment` reads."""
        return {
            VARIABLE: json.dumps({name: v for name, v in self._asdict().items() if v or v == 0})
        }

    def for_model(self) -> Lineage:
        """The lineage of a run that a model starts: no approval, and no access to secrets."""
        return self._replace(yes=False, yes_to=(), by_model=True, link=self.link[:2], store=())

    def inherit(self, request: Request, ref: str, *, typed: bool) -> Request:
        """`request` with the parent's flags. `typed`: it comes from a command line in a script."""
        named = (name.rpartition("/") for name in [*self.yes_to, *request.yes_to])
        if own := [step for skill, _, step in named if skill == ref]:
            request = replace(request, yes_to=[*request.yes_to, *own])
        if self.yes and typed:
            request = replace(request, yes=True)
        if self.no_undo and request.undo == "on_failure":
            request = replace(request, undo="never")
        return request

    @property
    def caller(self) -> str:
        """The skill that started this run, or empty."""
        return self.skills[-1][0] if self.skills else ""

    def refuse_cycle(self, skill: Skill) -> None:
        """Raise if `skill` is already running above."""
        if any(tuple(above) == (skill.ref, str(skill.path)) for above in self.skills):
            cycle = " -> ".join([*(ref for ref, _ in self.skills), skill.ref])
            raise TaskpError(f"{skill.ref} would call itself: {cycle}")
