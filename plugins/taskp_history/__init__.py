"""A record of every run, `taskp runs`, and `taskp resume`.

Other plugins may use the names in `__all__` and the hook `taskp_resume_run`.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from taskp import JSON, Command, ConfigKey, SkillKey, StateKey, hookimpl, hookspec, lazy
from taskp.events import Event, RunFinished, RunStarted, StepFinished

if TYPE_CHECKING:
    from taskp import Request, Result, Run, Step
    from taskp_history.family import Family
    from taskp_history.fingerprints import text_fingerprint
    from taskp_history.locking import Claim, Resumed
    from taskp_history.lookup import find_again
    from taskp_history.plugin_files import plugin_file
    from taskp_history.reader import find_run, recent_skills
    from taskp_history.recorder import Recorder
    from taskp_history.resume import resuming
else:
    find_again = lazy("taskp_history.lookup:find_again")
    find_run = lazy("taskp_history.reader:find_run")
    plugin_file = lazy("taskp_history.plugin_files:plugin_file")
    recent_skills = lazy("taskp_history.reader:recent_skills")
    resuming = lazy("taskp_history.resume:resuming")
    text_fingerprint = lazy("taskp_history.fingerprints:text_fingerprint")

__all__ = [
    "can_resume",
    "find_again",
    "find_run",
    "keep",
    "keep_private",
    "kept_private",
    "plugin_file",
    "recent_skills",
    "resume_message",
    "resuming",
    "text_fingerprint",
]

RECORDER: StateKey[Recorder] = StateKey()
RESUMED: StateKey[Resumed] = StateKey()
FAMILY: StateKey[Family] = StateKey()
LABEL: StateKey[str] = StateKey()
"""What `runs show` calls a child, if not by its skill."""
WATCHED: StateKey[Sequence[Step]] = StateKey()
"""The steps whose environment variables the checkpoint saves, if not the run's own."""


def can_resume(run: Run) -> bool:
    """Whether `resuming` can continue a run that has ended."""
    return RECORDER in run.state and run.state[RECORDER].is_resumable


def keep(run: Run, plugin: str, data: JSON) -> None:
    """Add to a run's record at once, if it has one. `plugin` then has to resume the run itself.

    `data` is stored as it is, so it must contain no secret.
    """
    if recorder := run.state.get(RECORDER):
        recorder.has_notes = True
        recorder.add({"type": "note", "plugin": plugin, "data": data})


def keep_private(run: Run, step: int, plugin: str, data: JSON, *, lasting: bool = False) -> None:
    """Add to what a running step keeps in the run's private checkpoint. Secrets are masked.

    It is deleted when the top-level run succeeds or, with `lasting`, only after seven days.
    """
    if recorder := run.state.get(RECORDER):
        recorder.save_private(step, plugin, data, lasting=lasting)


def kept_private(run: Run, step: int, plugin: str) -> Sequence[JSON]:
    """What earlier attempts at a step gave `keep_private`. Empty if the step starts over."""
    resumed, family = run.state.get(RESUMED), run.state.get(FAMILY)
    if not (resumed and family and step in family.continued):
        return []
    return resumed.checkpoint.private.get((plugin, family.slots[step]), [])


def resume_message(run: Run) -> str | None:
    """The text of `taskp resume --message`, for the step whose `lasting` data is continued."""
    return run.state[RESUMED].message if RESUMED in run.state else None


class HistoryHooks:
    """The hooks that this plugin adds."""

    @hookspec(firstresult=True)
    def taskp_resume_run(self, claim: Claim, flags: Mapping[str, JSON]) -> int | None:
        """Take over `taskp resume` and return its exit code; None for a run that is not yours.

        `claim.saved.notes` contains what `keep` was given, and `flags` the command's options. A
        request with `progress=claim.progress` continues under the same ID, in the same record.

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
        name="runs",
        help="List and show recorded runs.",
        command=lazy("taskp_history.browse:runs"),
        group="History",
    )
    yield Command(
        name="resume",
        help="Continue a run that failed or was interrupted.",
        command=lazy("taskp_history.command:resume"),
        group="History",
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


@hookimpl
def taskp_continue_child(run: Run) -> Request | None:
    from taskp_history.children import continue_child

    return continue_child(run)


@hookimpl(tryfirst=True)
def taskp_prepare_run(run: Run) -> None:
    from taskp_history.family import Family

    resumed = run.state.get(RESUMED)
    run.state[FAMILY] = Family(run, resumed)
    if resumed:
        from taskp_history.verification import check_inputs

        resumed.questions.frontend = run.frontend
        check_inputs(run, resumed)


@hookimpl(wrapper=True, tryfirst=True)
def taskp_wrap_run(run: Run) -> Generator[None, Result, Result]:
    recorder = run.state.get(RECORDER)
    if recorder and recorder.is_broken and run.error:
        raise run.error  # Its record cannot be continued, so not even a hook may run.
    try:
        return (yield)
    except (KeyboardInterrupt, SystemExit):
        # No event follows these, and a program that catches one would hold the lock for ever.
        if recorder:
            recorder.abandon()
        raise


@hookimpl(wrapper=True, trylast=True, specname="taskp_wrap_run")
def taskp_wrap_steps(run: Run) -> Generator[None, Result, Result]:
    if RESUMED in run.state and not run.error:
        from taskp_history.verification import before_steps

        before_steps(run, run.state[RESUMED])
    if (recorder := run.state.get(RECORDER)) and not run.error:
        recorder.save_start()
    return (yield)


@hookimpl
def taskp_undo_children(run: Run, step: int) -> bool:
    from taskp_history.unrecorded import report_left

    recorder = run.state.get(RECORDER)
    # A row that fails is no reason to undo the other rows of its batch.
    if run.skill.mode == "batch" or (recorder and recorder.has_notes):
        return False
    if report_left(run, step):
        return True
    if recorder is None or not run.state[FAMILY].may_have_children():
        return False
    from taskp_history.undo import undo_children

    return undo_children(run, step)


@hookimpl
def taskp_observe(event: Event) -> None:
    run = event.run
    if isinstance(event, StepFinished) and RESUMED in run.state:
        from taskp_history.verification import after_step

        after_step(run, run.state[RESUMED], event.result)
    if isinstance(event, RunFinished) and event.result.ok and run.lineage.step is not None:
        from taskp_history.unrecorded import tell_parent

        tell_parent(run, event.result)
    if recorder := run.state.get(RECORDER):
        recorder.observe(event)
    elif isinstance(event, RunStarted):
        from taskp_history.recorder import begin

        begin(run)
        is_lost = RECORDER not in run.state and RESUMED not in run.state
        if is_lost and run.lineage.step is not None and any(step.undo for step in run.steps):
            run.notify(f"{run.skill.ref} is not recorded, so its parent cannot undo it", "warning")
