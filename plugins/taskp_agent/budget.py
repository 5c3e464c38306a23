"""Limits on what a run, and every run below it, may spend on models.

A budget is a small file with its limits and what has been spent, so that a `taskp run` in a shell
step shares it as a sub-agent does. The file is kept with the checkpoint, so that a resume
continues with what is left.
"""

from __future__ import annotations

import fcntl
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from taskp import JSON, ExitCode, Run, TaskpError
from taskp_agent.usage import dollars
from taskp_history import plugin_file

NAME = "budgets"
CONFIGURED = "configured_budget"
"""In the lineage: a run above has the limits of the config files."""
HINT = "raise `budget` in the skill or under [ai] in config.toml, or pass a larger --budget-usd."


def own_limits(run: Run) -> dict[str, float]:
    """The lowest that the skill and the config files set. `--budget-usd` replaces their `usd`."""
    tables = [run.skill.settings.get("budget", {})]
    # Config limits each run that the user starts, and each row of a batch, with all below it.
    if run.skill.mode != "batch" and not run.lineage.data.get(CONFIGURED):
        tables += [table for _, table in run.workspace.config.layers("ai.budget")]
    limits = {name: min(t[name] for t in tables if name in t) for t in tables for name in t}
    is_row = run.parent and run.parent.skill.mode == "batch"  # The flag is then the batch's.
    if (usd := run.request.options.get("budget_usd")) is not None and not is_row:
        limits["usd"] = usd
    return limits


def add_budget(run: Run) -> None:
    """Give the run its budget, if it has limits of its own. It covers its needs and hooks too."""
    if not (limits := own_limits(run)):
        return
    if run.skill.mode != "batch" and run.workspace.config["ai.budget"]:
        run.for_children[CONFIGURED] = lambda step: True
    # The file is known only once the run starts. Its needs have this very list by then.
    files = budget_files(run)
    run.for_children[NAME] = lambda step: files
    run.add_stage(0, _opened(run, limits, files))


@contextmanager
def _opened(run: Run, limits: Mapping[str, float], files: list[str]) -> Iterator[None]:
    with plugin_file(run, NAME) as path:
        with _locked(str(path)) as book:
            book |= {"skill": run.skill.ref, "limits": limits}
            book.setdefault("spent", {})
        files[:] = [*run.lineage.data.get(NAME, ()), str(path)]
        try:
            yield
        finally:
            with suppress(OSError, ValueError):
                if not json.loads(path.read_bytes())["spent"]:
                    path.unlink()


def budget_files(run: Run) -> list[str]:
    """The files of the budgets that cover the run, outermost first."""
    own = run.for_children.get(NAME)
    return list(own(None) if own else run.lineage.data.get(NAME, ()))


def budgets(run: Run) -> Iterator[JSON]:
    """The `skill`, `limits` and `spent` of each budget that covers the run."""
    for path in budget_files(run):
        with _locked(path) as book:
            pass
        yield book


def limited_by(run: Run) -> set[str]:
    """Which of `usd`, `tokens` and `steps` limit the run. Also works before it has started."""
    flagged = {"usd"} if "budget_usd" in run.request.options else set()
    return flagged.union(own_limits(run), *(book["limits"] for book in budgets(run)))


def require_funds(run: Run) -> None:
    """Raise TaskpError if a budget that covers the run is spent."""
    for book in budgets(run):
        for name, limit in book["limits"].items():
            if (spent := book["spent"].get(name, 0)) >= limit:
                shown = dollars if name == "usd" else "{:,}".format
                amounts = f"{shown(spent)} of {shown(limit)}" + (
                    "" if name == "usd" else f" {name}"
                )
                raise TaskpError(f"the budget of {book['skill']} is spent: {amounts}", hint=HINT)


def charge(run: Run, counts: Mapping[str, float]) -> None:
    """Add one request's `usage` to every budget that covers the run."""
    tokens = counts["input_tokens"] + counts["output_tokens"]
    for path in budget_files(run):
        with _locked(path) as book:
            for name, n in {"usd": counts.get("cost_usd", 0), "tokens": tokens, "steps": 1}.items():
                book["spent"][name] = round(book["spent"].get(name, 0) + n, 9)


@contextmanager
def _locked(path: str) -> Iterator[JSON]:
    """The budget in the file, which gets the block's changes."""
    try:
        with open(path, "r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield (book := json.loads(file.read() or "{}"))
            file.seek(0)
            print(json.dumps(book), file=file)
            file.truncate()
    except (OSError, ValueError) as error:
        message = f"cannot use the budget of the run that started this one: {error}"
        hint = "that run must wait for this one."
        raise TaskpError(message, code=ExitCode.CONFIG, hint=hint) from None
