"""The table that closes a long run: each step's outcome and time."""

from __future__ import annotations

from taskp.cli.console import STDERR, duration
from taskp.cli.layout import Cell, table
from taskp.engine.result import Result, StepResult

MOST_ROWS = 20
_MARKS = {"success": ("✓", "green"), "failed": ("✗", "red"), "skipped": ("-", "dim")}


def run_summary(result: Result) -> str:
    """One row for each step that was reached. Of many, the unsuccessful and the slowest."""
    ranked = sorted(
        result.steps, key=lambda step: (step.status in ("success", "skipped"), -step.duration_ms)
    )
    shown = sorted(ranked[:MOST_ROWS], key=lambda step: step.index)
    undos = {undo.index: undo.status for undo in result.undo}
    rows: list[list[Cell]] = [
        [
            _MARKS.get(step.status, ("!", "yellow")),
            f"{step.index + 1}. {step.title}",
            (duration(step.duration_ms) if step.attempts else "", "dim"),
            (_notes(step, undos.get(step.index)), "yellow"),
        ]
        for step in shown
    ]
    if hidden := len(ranked) - len(shown):
        rows.append(["", (f"and {hidden} more", "dim"), "", ""])
    return table(rows, "  ", descriptor=STDERR)


def _notes(step: StepResult, undo: str | None) -> str:
    notes: list[str] = [] if step.status in ("success", "failed") else [step.status]
    if step.attempts > 1:
        notes.append(f"{step.attempts} attempts")
    if undo:
        notes.append("undone" if undo == "success" else f"undo {undo}")
    return ", ".join(notes)
