"""What a run inherits from the run that started it, in this process or through the environment."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from taskp.errors import TaskpError
from taskp.skills.model import Skill

VARIABLE = "TASKP_LINEAGE"


def new_run_id() -> str:
    """An ID that no other run has."""
    return f"tskp_{os.urandom(6).hex()}"


class Lineage(NamedTuple):
    """The runs above this one."""

    session_id: str | None = None
    """The ID of the outermost run."""
    parent_id: str | None = None
    """The ID of the run directly above."""
    skills: Sequence[Sequence[str]] = ()
    """The reference and the file of each, outermost first."""
    accepted: Sequence[str] = ()
    """Directories whose settings the user accepted by naming one of their skills."""
    secret_variables: Sequence[str] = ()
    """Environment variables that hold their secrets."""

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> Lineage:
        """What a step of another run left for the `taskp` that it starts."""
        try:
            return cls(**json.loads(env.get(VARIABLE) or "{}"))
        except (ValueError, TypeError):
            raise TaskpError(f"{VARIABLE} is not as taskp set it", hint="unset it.") from None

    def to_environment(self) -> dict[str, str]:
        """The variable that `from_environment` reads."""
        return {VARIABLE: json.dumps(self._asdict())}

    @property
    def caller(self) -> str:
        """The skill that started this run, or empty."""
        return self.skills[-1][0] if self.skills else ""

    def refuse_cycle(self, skill: Skill) -> None:
        """Raise if `skill` is already running above."""
        if any(tuple(above) == (skill.ref, str(skill.path)) for above in self.skills):
            cycle = " -> ".join([*(ref for ref, _ in self.skills), skill.ref])
            raise TaskpError(f"{skill.ref} would call itself: {cycle}")
