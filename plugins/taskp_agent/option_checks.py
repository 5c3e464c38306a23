"""Flags and keys for a model, where no model runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from taskp import ExitCode, Problem, Run, Skill, Step, TaskpError, Workspace, starts_runs


def amount(text: str) -> float:
    """The value of `--budget-usd`. Raises ValueError."""
    if not 0 < (usd := float(text.strip().removeprefix("$"))) < float("inf"):
        raise ValueError("it must be an amount above 0")
    return usd


def check_options(run: Run) -> None:
    """Refuse `--approve` where it would ask nothing, and say when `--model` does nothing."""
    # The TUI gives the same options to every skill, and a resume takes them from the record.
    is_asked_for = not (run.frontend.shared_options or run.request.progress)
    if "needs" in run.skill.settings or not (
        is_asked_for and _has_no_model(run.workspace, run.steps)
    ):
        return
    options, ref = run.request.options, run.skill.ref
    if options.get("approve"):
        raise TaskpError(
            f"--approve asks before a model's tool calls, and {ref} has no agent step",
            code=ExitCode.NOT_FOUND,
            hint="--step asks before every step.",
        )
    for name in sorted(options.keys() & {"model", "with"}):
        run.workspace.warn(f"--{name} does nothing, since {ref} has no agent step")


def unused_keys(workspace: Workspace, skill: Skill, steps: Sequence[Step]) -> Iterator[Problem]:
    """A warning for each such key. An action may inherit them for the sake of its neighbours."""
    if _has_no_model(workspace, steps) and skill.mode == "template" and not skill.action:
        for key in ("model", "tools", "output_schema"):
            if key in skill.settings:
                hint = "add `mode: agent`, or remove the key."
                yield Problem(f"only an agent step uses {key}", skill.place(key), hint, "warning")


def misplaced_until(skill: Skill) -> Iterator[Problem]:
    """A check that would not run is an error, since the run would succeed without it."""
    if skill.mode != "agent" and "until" in skill.settings:
        hint = 'in a runbook, write it on the fence: agent until="pytest -q".'
        yield Problem("until needs `mode: agent`", skill.place("until"), hint)
    elif "until" not in skill.settings:
        hint = "to try a step again, write retry=N on its fence."
        yield Problem("retry does nothing without until", skill.place("retry"), hint, "warning")
    elif not skill.settings["until"].strip():
        yield Problem("until must be a command", skill.place("until"))


def _has_no_model(workspace: Workspace, steps: Sequence[Step]) -> bool:
    return bool(steps) and not starts_runs(workspace, steps)
