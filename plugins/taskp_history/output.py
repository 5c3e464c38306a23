"""What a record keeps of the steps' output and of the models' conversations."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from taskp import JSON, Run, Tail, events, is_secret_name
from taskp_history.redaction import Redactor
from taskp_history.truncation import OutputWindow, truncate_message
from taskp_history.usage import hook_scripts, script_of

OUTPUT_BUDGET = 1_000_000
"""Once a record has grown by this much, output is kept only for steps that fail."""
TRANSCRIPT_BUDGET = 5_000_000
REPLAY_LIMIT = 10_000_000
"""How much of a step's stdout a child run keeps, to give it to its parent again on resume."""
_ASSIGNED = (
    r"\b(\w++)(?:\[[^]]*\])?[+:]?=|\b(?:read|mapfile|readarray|export|printf +-v)\b([^\n;|<=]*)"
)
_SETS_UNNAMED = (
    r"""(?m)(?:^|[\s;&|{(])(?:source|eval|taskp)\s|(?:^|[;&|{(])\s*\.\s|export\s+"?[$`]"""
)


class OutputLog:
    """Passes the entries that are within the limits to `append`."""

    def __init__(self, run: Run, redactor: Redactor, append: Callable[[JSON], None]) -> None:
        self._run, self._redactor, self._append = run, redactor, append
        self._windows: dict[int | None, OutputWindow] = {}
        self._held: dict[int | None, list[JSON]] = {}
        """The entries of steps whose secrets are known only once they have ended."""
        self._stdout: dict[int, Tail] = {}
        self._output_size = self._transcript_size = 0

    def add(self, event: events.Output) -> None:
        """Take a piece of output."""
        step, run = event.step, self._run
        # The output of a need is part of that of the run which needs it.
        owner = run.parent if run.parent and run.request.is_need else run
        if step is not None and event.stream == "stdout" and owner.lineage.step is not None:
            self._stdout.setdefault(step, Tail(REPLAY_LIMIT)).add(event.data)
        if step not in self._windows:
            room = OUTPUT_BUDGET - self._output_size
            self._windows[step] = OutputWindow(step, self._run.secrets, room)
            if _may_set_secret(run, step):
                self._held[step] = []
        entries = self._windows[step].add(event)
        if step in self._held:
            self._held[step] += entries
        else:
            self._keep(entries)

    def add_message(self, said: Any) -> None:
        """Take a `Said` event."""
        if self._run.steps[said.step].secret or self._transcript_size > TRANSCRIPT_BUDGET:
            return
        message = truncate_message(self._run.secrets.mask_json(said.message))
        self._transcript_size += len(str(message))
        self._append({"type": "message", "step": said.step, "message": message})
        if self._transcript_size > TRANSCRIPT_BUDGET:
            self._append({"type": "warning", "text": "the rest of the transcript was not kept"})

    def take_stdout(self, step: int) -> Tail | None:
        """What a child run's step has written to stdout since the last call."""
        return self._stdout.pop(step, None)

    def end(self, step: int | None, *, failed: bool) -> None:
        """Keep the end of a step's output, or with None a hook's."""
        if window := self._windows.pop(step, None):
            if held := self._held.pop(step, None):  # In one piece, since a secret may span two.
                self._keep([held[0] | {"text": "".join(entry["text"] for entry in held)}])
            self._keep(window.end(keep_tail=failed or self._output_size < OUTPUT_BUDGET))

    def end_all(self, *, failed: bool) -> None:
        """Keep the end of all output."""
        for step in list(self._windows):
            self.end(step, failed=failed)

    def _keep(self, entries: Iterable[JSON]) -> None:
        for entry in entries:
            self._output_size += len(text := entry.get("text", ""))
            self._redactor.learn_from(text)
            self._append(entry)


def _may_set_secret(run: Run, index: int | None) -> bool:
    """Whether a step, or with None a hook, may give a credential to a variable or capture."""
    step = None if index is None else run.steps[index]
    scripts = [script_of(step)] if step else hook_scripts(run.skill)
    text = "\n".join([*scripts, *(v.value for v in run.variables if v.kind == "function")])
    names = re.findall(r"\w+", " ".join(map(" ".join, re.findall(_ASSIGNED, text))))
    names += [step.capture] if step and step.capture else []
    return bool(re.search(_SETS_UNNAMED, text)) or any(
        is_secret_name(name) or name.upper().endswith(("URL", "URI", "DSN")) for name in names
    )
