"""Commands that run before and after a skill: its own `hooks`, and those of config.toml."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from taskp import (
    ConfigKey,
    Problem,
    Result,
    Skill,
    SkillKey,
    StateKey,
    Step,
    Workspace,
    hookimpl,
    lazy,
)

if TYPE_CHECKING:
    from taskp import Run
    from taskp.events import Event
    from taskp_hooks.phases import Phases

_PHASES: StateKey[Phases] = StateKey()

GLOBAL_PHASES = ("on_success", "on_failure")


@hookimpl
def taskp_settings() -> Iterator[SkillKey | ConfigKey]:
    yield SkillKey(name="hooks", type=lazy("taskp_hooks.schema:Hooks"))
    for phase, outcome in zip(GLOBAL_PHASES, ("succeeds", "fails"), strict=True):
        yield ConfigKey(
            name=f"hooks.{phase}",
            type=list[str] | str,
            default=(),
            description=f"A command, or a list of them, to run after any skill that {outcome}.",
            example="""['echo "$TASKP_SKILL_REF: $TASKP_STATUS" >> ~/taskp.log']""",
            needs_trust=True,
        )


@hookimpl
def taskp_check_skill(
    workspace: Workspace, skill: Skill, steps: Sequence[Step], thorough: bool
) -> Iterable[Problem]:
    if "hooks" not in skill.settings:
        return ()
    from taskp_hooks.commands import hook_problems

    return hook_problems(workspace, skill, steps, thorough)


@hookimpl
def taskp_prepare_run(run: Run) -> Iterable[tuple[str, str]]:
    config = run.workspace.config
    if run.request.undo == "only" or (run.request.progress and run.request.progress.succeeded):
        return ()
    if not (run.skill.settings.get("hooks") or any(config[f"hooks.{p}"] for p in GLOBAL_PHASES)):
        return ()
    from taskp_hooks.phases import Phases

    phases = run.state[_PHASES] = Phases(run)
    return phases.verify()


@hookimpl(wrapper=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    if run.skipped or _PHASES not in run.state:
        return (yield)
    result: Result = yield from run.state[_PHASES].surround()
    return result


@hookimpl
def taskp_observe(event: Event) -> None:
    if phases := event.run.state.get(_PHASES):
        phases.observe(event)
