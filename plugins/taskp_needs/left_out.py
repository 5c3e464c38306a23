"""What a need would have exported, had it run, must not be silently empty."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from taskp import Run, Skill, TaskpError, plan_skill
from taskp.shell import Variable, assigned
from taskp_history.usage import hook_scripts
from taskp_needs.entries import Finder, entries


def leave_out_needs(run: Run) -> None:
    """What `--no-needs` does."""
    finder, seen = Finder(run.origin, running=False), set[object]()

    def needs(chain: Sequence[Skill]) -> Iterator[Skill]:
        for entry in entries(chain[-1]):
            with suppress(TaskpError):  # A broken need is a reason to pass --no-needs.
                need = finder.find(chain, entry)
                if (need.path, need.ref) not in seen:
                    seen.add((need.path, need.ref))
                    yield from needs([*chain, need])
                    yield need

    for need in needs([run.skill]):
        reason = f"--no-needs leaves out {need.ref}, which exports it; export it yourself"
        withhold_exports(run, need, reason)


def withhold_exports(run: Run, need: Skill, reason: str) -> None:
    """Make each export of `need` unavailable to `run`, unless its environment has it."""
    scripts, env = hook_scripts(need), run.environment()
    with suppress(TaskpError):
        scripts += [s.template.text for s in plan_skill(run.origin, need) if s.kind == "bash"]
    run.variables.provide(
        Variable(name, reason, "unavailable", exported=True)
        for script in scripts
        for name, is_exported in assigned(script).items()
        if is_exported and name not in env
    )
