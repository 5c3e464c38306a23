"""A record of every run, `taskp runs`, and `taskp resume`.

Other plugins may use `recent_skills`, `can_resume`, `resuming`, `keep` and the hook
`taskp_resume_run`.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from typing import TYPE_CHECKING

from taskp import JSON, Command, ConfigKey, SkillKey, StateKey, hookimpl, hookspec, lazy
from taskp.events import Event, RunStarted

if TYPE_CHECKING:
    from taskp import Result, Run
    from taskp_history.locking import Claim, Resumed
    from taskp_history.lookup import find_again
    from taskp_history.reader import recent_skills
    from taskp_history.recorder import Recorder
    from taskp_history.resume import resuming
else:
    find_again = lazy("taskp_history.lookup:find_again")
    recent_skills = lazy("taskp_history.reader:recent_skills")
    resuming = lazy("taskp_history.resume:resuming")

__all__ = ["can_resume", "find_again", "keep", "recent_skills", "resuming"]

RECORDER: StateKey[Recorder] = StateKey()
RESUMED: StateKey[Resumed] = StateKey()


def can_resume(run: Run) -> bool:
    """Whether `resuming` can go on with a run that has ended."""
    return RECORDER in run.state and run.state[RECORDER].is_resumable


def keep(run: Run, plugin: str, data: JSON) -> None:
    """Add to a run's record at once, if it has one. `plugin` then has to resume the run itself.

    `data` is stored as it is, so it must hold no secret.
    """
    if RECORDER in run.state:
        run.state[RECORDER].note(plugin, data)


class HistoryHooks:
    """The hooks that this plugin adds."""

    @hookspec(firstresult=True)
    def taskp_resume_run(self, claim: Claim, flags: Mapping[str, JSON]) -> int | None:
        """Take over `taskp resume` and return its exit code; None for a run that is not yours.

        `claim.saved.notes` holds what `keep` was given, and `flags` the command's options. A
        request with `progress=claim.progress` goes on under the same ID, in the same record.

        ```python
        @hookimpl(optionalhook=True)
        def taskp_resume_run(claim):
            if notes := claim.saved.notes.get("acme"):
                return finish_rollout(claim.workspace, claim.progress, done=notes)
        ```
        """


@hookimpl
def taskp_hookspecs() -> Iterator[object]:
    yield HistoryHooks


@hookimpl
def taskp_commands() -> Iterator[Command]:
    yield Command(
        name="runs", help="List and show recorded runs.", command=lazy("taskp_history.browse:runs")
    )
    yield Command(
        name="resume",
        help="Go on with a run that failed or was interrupted.",
        command=lazy("taskp_history.command:resume"),
    )


@hookimpl
def taskp_settings() -> Iterator[SkillKey | ConfigKey]:
    yield SkillKey(name="history", type=bool)
    yield ConfigKey(
        name="history.enabled",
        type=bool,
        default=True,
        description="Record runs, so that they can be listed and resumed.",
        example="false",
    )
    for name, default, what in (("max_runs", 10_000, "runs"), ("max_mb", 200, "megabytes")):
        yield ConfigKey(
            name=f"history.{name}",
            type=lazy("taskp.validation:Positive"),
            default=default,
            description=f"How many {what} of history to keep, over all projects.",
            example=str(default),
            user_only=True,
        )


@hookimpl(wrapper=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    try:
        return (yield)
    except (KeyboardInterrupt, SystemExit):
        # No event follows these, and a program that catches one would hold the lock for ever.
        if recorder := run.state.get(RECORDER):
            recorder.abandon()
        raise


@hookimpl
def taskp_observe(event: Event) -> None:
    if recorder := event.run.state.get(RECORDER):
        recorder.observe(event)
    elif isinstance(event, RunStarted):
        from taskp_history.recorder import begin

        begin(event.run)
