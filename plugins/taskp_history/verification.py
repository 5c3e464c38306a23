"""Comparing the values of a resumed run with those that its finished steps used."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from taskp import (
    JSON,
    Run,
    Step,
    StepResult,
    TaskpError,
    Template,
    events,
    is_secret_name,
    shown_settings,
)
from taskp_history import RECORDER
from taskp_history.checkpoint import exported
from taskp_history.fingerprints import entry_fingerprint, text_fingerprint, variable_fingerprint
from taskp_history.reader import label
from taskp_history.shared import LASTING_SECRETS
from taskp_history.usage import reads_value, reads_variable

if TYPE_CHECKING:
    from taskp_history.locking import Resumed

_GONE = "is no longer set"
_ANY_PROGRAM = Step(kind="bash", template=Template.literal("program"))


def check_inputs(run: Run, resumed: Resumed) -> None:
    """An input or capture may be fixed as long as no finished step has used its old value."""
    checkpoint = resumed.checkpoint
    _check_directory(run, resumed)
    hidden = checkpoint.start["values"] if checkpoint.start else {}
    olds = {name: (-1, old, hidden.get(name)) for name, old in resumed.saved.last.inputs.items()}
    for done in resumed.recorded:
        if (name := run.plan[done["step"]].capture) and done["status"] == "success":
            fingerprint = checkpoint.steps.get(done.get("saved"), {}).get("capture")
            olds[name] = done["step"], done.get("captured", {"withheld": True}), fingerprint
    for name, (maker, old, fingerprint) in olds.items():
        if name not in resumed.given and not (old.get("withheld") and maker < 0):
            continue
        if (value := run.values.get(name)) is None or (maker >= 0 and run.plan[maker].renewable):
            continue
        if old.get("withheld"):
            is_same = fingerprint in (None, text_fingerprint(run.workspace, value.text))
        else:
            is_same = value.text == old["text"]
        reads = partial(reads_value, name=name)
        if not (is_same or value.secret):
            _check_half_done(run, resumed, maker, reads, name)
        if not is_same and (user := _user(run, resumed, maker, reads)):
            resumed.questions.require(
                "inputs",
                f"{user[1]} has finished with another value of {name}",
                "Continue with the new value?",
                start=user[0],
            )


def _check_directory(run: Run, resumed: Resumed) -> None:
    """Every step works in the skill's `cwd`, whether or not it names what that is made of."""
    attempt = resumed.saved.last
    then = attempt.entry.get("settings", {}).get("cwd", "")
    now = shown_settings(run.workspace, run.skill)["cwd"] if "cwd" in run.skill.settings else ""
    is_same = then in (now, run.secrets.mask(now)) and all(
        run.values[name].text == old["text"]
        for name, old in attempt.inputs.items()
        if name in re.findall(r"[\w-]+", now) and name in run.values and not old.get("withheld")
    )
    if not is_same:
        _check_half_done(run, resumed, -1, lambda step: True, "cwd")
    if not is_same and (user := _user(run, resumed, -1, lambda step: True)):
        why = f"the skill's cwd has changed since {user[1]} finished"
        resumed.questions.require("values", why, "Continue in the new directory?", start=user[0])


def before_steps(run: Run, resumed: Resumed) -> None:
    """Once the `before` hooks have run: check their values, and repeat a child's stdout."""
    if not _passes(run, resumed, partial(_check_start, run, resumed)) or run.request.undo == "only":
        return
    if recorder := run.state.get(RECORDER):
        recorder.is_replaying = True
    try:
        for index, text in resumed.output.items():
            run.emit(events.Output(run, index, "stdout", os.fsencode(text)))
    finally:
        if recorder:
            recorder.is_replaying = False


def after_step(run: Run, resumed: Resumed, result: StepResult) -> None:
    """Check a step that ran again for its values. Once it passes, its new values are recorded."""
    if result.index in resumed.repeats and result.status == "success":
        is_fine = _passes(run, resumed, partial(_check_repeat, run, resumed, result))
        if is_fine and run.request.undo != "only":
            del resumed.repeats[result.index]


def _passes(run: Run, resumed: Resumed, check: Callable[[], None]) -> bool:
    try:
        with run.prompt_lock:
            check()
    except TaskpError as error:
        run.stop(error)
        return False
    if recorder := run.state.get(RECORDER):
        recorder.add(*resumed.questions.take_approvals())
    return True


def _check_start(run: Run, resumed: Resumed) -> None:
    """`before` hooks run again, and dotenv files are read again."""
    if (start := resumed.checkpoint.start) is None or "inputs" in resumed.questions.accept:
        return
    for name, is_exported, change in changed_start(run, start):
        reads = partial(reads_variable, name=name, exported=is_exported)
        _check_half_done(run, resumed, -1, reads, name)
        if user := _user(run, resumed, -1, reads):
            is_gone = change == _GONE
            why = f"{name} {change}, and {user[1]} has finished with "
            why += "it" if is_gone else "the old one"
            question = "Continue without it?" if is_gone else "Continue with the new value?"
            resumed.questions.require("values", why, question, start=user[0])


def changed_start(run: Run, start: JSON) -> Iterator[tuple[str, bool, str]]:
    """Each variable that differs from a checkpoint's `start`, whether it is exported, and how."""
    workspace, lasting = run.workspace, run.state.get(LASTING_SECRETS) or ()
    then = dict(start["settings"]) | {
        entry["name"]: entry_fingerprint(workspace, entry)
        for entry in start["variables"]
        if "withheld" not in entry or entry["name"] in lasting
    }
    settings = [exported(name, text) for name, text in run.env.items()]
    now = {each.name: each for each in [*settings, *run.variables.base]}
    for name, variable in now.items():
        fingerprint = variable_fingerprint(workspace, variable)
        # A URL with a password is secret, but it also chooses the system.
        is_address = name in start["settings"] and not is_secret_name(name)
        may_be_renewed = variable.secret and not (is_address or name in lasting)
        if may_be_renewed or variable.kind == "unavailable":
            continue
        if then.get(name, fingerprint) == fingerprint:
            continue
        yield name, variable.exported, "has a new value"
    for name in start["settings"].keys() - now.keys() - workspace.env.keys():
        yield name, True, _GONE


def _check_half_done(
    run: Run, resumed: Resumed, after: int, reads: Callable[[Step], bool], name: str
) -> None:
    """Once such a step starts again with a new value, no undo reaches what it did with the old."""
    for done in resumed.unfinished:
        step = run.plan[done["step"]]
        undo = step.undo
        if done["step"] > after and undo and undo.always and (reads(step) or reads(undo)):
            resumed.questions.require(
                "abandon",
                f"{label(done['step'], done['title'])} was left half done with another value"
                f" of {name}, and has not been undone",
                "Leave that work as it is?",
                does="leaves that work as it is",
                otherwise="`taskp runs undo` undoes it first",
            )


def _check_repeat(run: Run, resumed: Resumed, result: StepResult) -> None:
    """A step that ran again for its values must give the ones that finished steps used."""
    index, step = result.index, run.plan[result.index]
    if step.renewable:
        return None
    for name, is_known, reads in _changed(run, resumed, result):
        if (is_known or step.secret) and (user := _user(run, resumed, index, reads)):
            gave = f"{'gave' if is_known else 'may have given'} {name} a new value"
            return resumed.questions.require(
                "values",
                f"{label(index, result.title)} {gave}, and {user[1]} has finished with the old one",
                "Continue with the new value?",
                start=user[0],
                otherwise="mark the step `secret renewable` if a new value is as good as the old",
            )
    return None


def _changed(
    run: Run, resumed: Resumed, result: StepResult
) -> Iterator[tuple[str, bool, Callable[[Step], bool]]]:
    """Each value that may differ, whether that is certain, and how to tell who reads it."""
    repeat = resumed.repeats[result.index]
    name = run.plan[result.index].capture
    if name and repeat.capture != text_fingerprint(run.workspace, run.values[name].text):
        yield name, repeat.capture is not None, partial(reads_value, name=name)
    for each in result.changes:
        old = repeat.variables.get(each.name)
        if each.name in repeat.variables and old != variable_fingerprint(run.workspace, each):
            reads = partial(reads_variable, name=each.name, exported=each.exported)
            if old is not None or each.exported or each.name in repeat.lost:
                yield each.name, old is not None, reads


def _user(
    run: Run, resumed: Resumed, after: int, reads: Callable[[Step], bool]
) -> tuple[int | None, str] | None:
    """The position and name of the first finished step below `after` that `reads` a value."""
    for done in resumed.recorded:
        index = done["step"]
        is_over = done["status"] != "skipped" and index not in resumed.repeats
        if run.request.undo == "only":
            # An undo must get the value of the work that it reverses. There is no `--from` here.
            undo = run.plan[index].undo
            if index >= after and done["status"] != "skipped" and undo and reads(undo):
                return None, label(index, done["title"])
        if index > after and is_over and reads(run.plan[index]):
            return None if run.request.undo == "only" else index, label(index, done["title"])
    if resumed.is_consumed and after >= 0 and reads(_ANY_PROGRAM):
        return None, "a step of the skill that needs it"
    return None
