"""Rebuilding what finished steps left behind, and finding the steps that must run again for it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from taskp import JSON, Skill, Step, StepResult, TaskpError, Workspace, input_variable
from taskp.shell import Variable, script_names
from taskp_history.checkpoint import SavedCheckpoint
from taskp_history.fingerprints import entry_fingerprint, text_fingerprint
from taskp_history.usage import hook_scripts, script_of


class Repeat(NamedTuple):
    """A finished step that runs again, because a value of its was not saved."""

    variables: Mapping[str, str | None]
    """The fingerprint that each of its variables had. None: not known."""
    capture: str | None
    """That of its capture."""
    lost: Sequence[str]
    """The variables that it runs for."""
    lost_capture: bool


class Restorer:
    """Works from the last step to the first, so it knows what is still to be read."""

    def __init__(
        self,
        workspace: Workspace,
        steps: Sequence[Step],
        checkpoint: SavedCheckpoint,
        *,
        given: Collection[str],
        use_env: Collection[str],
    ) -> None:
        self.finished: list[StepResult] = []
        self.repeats: dict[int, Repeat] = {}
        self._workspace, self._steps, self._checkpoint = workspace, steps, checkpoint
        self._given, self._use_env = given, use_env
        self._has_reader = self._reads_any = False
        self._reads: set[str] = set()
        self._replaced: set[str] = set()
        """The variables that a later step sets before anything reads them."""

    def for_resume(self, skill: Skill, kept: Mapping[int, JSON], left_out: Collection[int]) -> None:
        """Restore what the remaining steps, the hooks and every undo may read."""
        for script in ["", *hook_scripts(skill)]:
            self._add_reader(script)
        self._add_functions(kept)
        for index, step in reversed(list(enumerate(self._steps))):
            if step.undo:
                self._add_step(step.undo)
            if index in kept:
                self._restore(index, kept[index], eager=True)
            elif index not in left_out:
                self._add_step(step)

    def for_undo(
        self, kept: Mapping[int, JSON], pending: Collection[int], parents: Collection[int] = ()
    ) -> None:
        """Restore what the undos of `pending` steps, and the children of `parents`, may read."""
        self._add_functions(kept)
        for index in sorted(kept, reverse=True):
            if index in pending and (undo := self._steps[index].undo):
                self._add_step(undo)
            if index in parents:
                self._add_step(self._steps[index])
            self._restore(index, kept[index], eager=False)

    def _add_step(self, step: Step) -> None:
        self._add_reader(script_of(step))
        self._reads.update(map(input_variable, step.template.names))

    def _add_reader(self, script: str) -> None:
        names = script_names(script)
        self._reads |= names.reads
        self._reads_any |= names.computed
        self._has_reader = True
        self._replaced.clear()

    def _add_functions(self, kept: Mapping[int, JSON]) -> None:
        for done in kept.values():
            for entry in self._entries(done):
                if entry.get("kind") == "function":
                    self._reads |= script_names(entry["value"]).reads

    def _entries(self, done: JSON) -> Iterator[JSON]:
        if saved := self._checkpoint.steps.get(done.get("saved")):
            yield from saved.get("variables", ())
            return
        for key in ("exported", "set"):
            for name in done.get(key, ()):
                yield {"name": name, "exported": key == "exported", "withheld": None}
        yield from (Variable(name, kind="unset").to_json() for name in done.get("unset", ()))

    def _restore(self, index: int, done: JSON, *, eager: bool) -> None:
        """`eager`: every capture is wanted, and every secret step, so that its output is masked."""
        step, entries = self._steps[index], list(self._entries(done))
        changes = [self.variable(entry) for entry in entries]
        lost = [
            entry["name"]
            for entry, change in zip(entries, changes, strict=True)
            if "withheld" in entry and change.kind == "unavailable" and self._is_wanted(entry)
        ]
        # There is none if `capture=` was added after the step had run.
        captured = done.get("captured", {"withheld": True})
        text = None if captured.get("withheld") else captured["text"]
        is_given = step.capture in self._given
        is_read = eager or input_variable(step.capture or "") in self._reads
        lost_capture = bool(step.capture and text is None and not is_given and is_read)
        is_secret = eager and step.secret and not is_given
        if done["status"] == "success" and (lost or lost_capture or is_secret):
            capture = self._checkpoint.steps.get(done.get("saved"), {}).get("capture")
            if text is not None:
                capture = text_fingerprint(self._workspace, text)
            variables = {each["name"]: entry_fingerprint(self._workspace, each) for each in entries}
            self.repeats[index] = Repeat(variables, capture, lost, lost_capture)
            self._add_step(step)
            return
        self._replaced.update(entry["name"] for entry in entries)
        self.finished.append(
            StepResult(
                index=index,
                title=done["title"],
                id=step.id,
                status=done["status"],
                exit_code=done.get("exit_code"),
                duration_ms=done["duration_ms"],
                attempts=done.get("attempts", 0),
                error=TaskpError(done["error"]) if "error" in done else None,
                captured=text,
                exported=done.get("exported", ()),
                changes=changes,
                committed=done.get("committed", False),
            )
        )

    def _is_wanted(self, entry: JSON) -> bool:
        is_inherited = entry["exported"] or entry["name"] == "PWD"
        is_read = is_inherited or self._reads_any or entry["name"] in self._reads
        return self._has_reader and is_read and entry["name"] not in self._replaced

    def variable(self, entry: JSON) -> Variable:
        """A variable of the checkpoint, or of the environment if that may stand in for it."""
        name, text = entry["name"], self._workspace.env.get(entry["name"])
        if text is not None and (
            name in self._use_env
            or entry.get("withheld", "") == text_fingerprint(self._workspace, text)
        ):
            return Variable(name, text, exported=entry["exported"], secret="withheld" in entry)
        return restored_variable(entry)


def restored_variable(entry: JSON) -> Variable:
    """A variable of the checkpoint. A script that reads one that was not saved is refused."""
    if "withheld" in entry:
        reason = "it was not saved when the run stopped"
        return Variable(entry["name"], reason, "unavailable", entry["exported"])
    return Variable.from_json(entry)
