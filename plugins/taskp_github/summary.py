"""What a finished run leaves for its job: a summary, and the outputs `run-id` and `status`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Result
from taskp.cli import duration

if TYPE_CHECKING:
    from taskp import Run

# GitHub drops a summary of over 1 MiB.
MAX_ROWS = 200
MAX_TEXT = 1000


def publish(run: Run, result: Result) -> None:
    """Append to the files that the runner names. A failure to do so does not fail the run."""
    contents = {
        "GITHUB_STEP_SUMMARY": "\n".join(_summary(run, result)) + "\n\n",
        "GITHUB_OUTPUT": f"run-id={run.id}\nstatus={result.status}\n",
    }
    for variable, content in contents.items():
        if path := run.workspace.env.get(variable):
            try:
                with open(path, "a", encoding="utf-8", errors="replace") as file:
                    file.write(content)
            except OSError as error:
                run.workspace.warn(f"cannot write {variable}: {error.strerror}")


def _summary(run: Run, result: Result) -> Iterator[str]:
    def text(raw: str) -> str:
        line = " ".join(run.mask_report(raw).split())[:MAX_TEXT]
        return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", line)

    yield f"\n### {text(result.skill)}: {run.skipped or result.status}"
    yield f"\nRun `{run.id}`, {duration(result.duration_ms)}"
    rows = [("", step) for step in result.steps] + [("undo ", step) for step in result.undo]
    if rows:
        yield "\n| Step | Title | Status | Time |\n|--:|---|---|--:|"
    for kind, step in rows[-MAX_ROWS:]:
        time = duration(step.duration_ms) if step.attempts else ""
        yield f"| {kind}{step.index + 1} | {text(step.title)} | {step.status} | {time} |"
    if result.error:
        yield f"\n{text(result.error.message)}"
