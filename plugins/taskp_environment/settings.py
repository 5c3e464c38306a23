"""Checking `cwd`, `env` and `dotenv`, and applying them to a run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from taskp import (
    MASK,
    Launch,
    Problem,
    Run,
    Skill,
    StateKey,
    TaskpError,
    Workspace,
    compile_text,
    is_secret_variable,
    secret_texts,
    setting_items,
    setting_problems,
    setting_text,
)

STAGE = 30

_WARNED: StateKey[bool] = StateKey()


def problems(workspace: Workspace, skill: Skill, thorough: bool) -> Iterator[Problem]:
    """Unknown variables and impossible names; when `thorough`, shell syntax that stays text."""
    env = skill.settings.get("env", {})
    texts = {_env_key(name): text for name, text in env.items()}
    texts |= setting_items(skill, "cwd") | setting_items(skill, "dotenv")
    yield from setting_problems(workspace, skill, texts)
    for name, text in env.items():
        place = skill.place(_env_key(name))
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            hint = "use letters, digits and underscores."
            yield Problem(f'"{name}" cannot be the name of an environment variable', place, hint)
        elif thorough and re.search(r"\$(\(|\{?[A-Za-z_])", text):
            hint = "to compute it, export it in a step or in a `before` hook."
            yield Problem(f"env.{name} is plain text: $ is not expanded", place, hint, "warning")


def apply(run: Run) -> Iterator[tuple[str, str]]:
    """Set the run's directory and environment, and describe them for the plan."""
    settings = run.skill.settings
    if "cwd" in settings:
        directory = setting_text(run, "cwd", settings["cwd"])
        if not directory:
            raise TaskpError("cwd is empty", place=run.skill.place("cwd"))
        run.change_directory(run.cwd / os.path.expanduser(directory))
        # A need may yet create it.
        if not (run.request.is_need or run.request.dry_run or "needs" in settings):
            _require_directory(run)
    yield from _load(run)
    run.add_stage(STAGE, _after_needs(run))


def apply_early(run: Run, launch: Launch) -> None:
    """Give an input's command the directory and variables that need no later input."""
    skill = run.skill

    def is_ready(text: str) -> bool:
        return compile_text(run.workspace, skill, text, 0).names.keys() <= run.values.keys()

    if (written := skill.settings.get("cwd")) and is_ready(written):
        directory = run.cwd / os.path.expanduser(setting_text(run, "cwd", written))
        launch.cwd = directory if directory.is_dir() else launch.cwd
        launch.env["PWD"] = str(launch.cwd)
    if "dotenv" in skill.settings and all(map(is_ready, setting_items(skill, "dotenv").values())):
        from taskp_environment.dotenv_files import load_files

        list(load_files(run))
        launch.env |= run.env
    for name, text in skill.settings.get("env", {}).items():
        if is_ready(text):
            launch.env[name] = setting_text(run, _env_key(name), text)


@contextmanager
def warn_of_directory(run: Run) -> Iterator[None]:
    """Say once that steps start below the project's folder, where relative paths differ."""
    top = run
    while top.parent:
        top = top.parent
    # A step that starts taskp in another directory means to.
    if not (top.lineage.parent_id or _WARNED in top.state):
        top.state[_WARNED] = True
        top.notify(
            f"{run.skill.ref} runs in {run.cwd}, not in the project's folder. To change that,"
            ' give it cwd: "{{__project__}}"'
        )
    yield


@contextmanager
def _after_needs(run: Run) -> Iterator[None]:
    _require_directory(run)
    if "dotenv" in run.skill.settings:
        _load(run)  # A need may have written a dotenv file.
    yield


def _require_directory(run: Run) -> None:
    if not run.cwd.is_dir():
        hint = 'paths start at the current directory; "{{__project__}}" is the project\'s folder.'
        raise TaskpError(f"{run.cwd} is not a directory", place=run.skill.place("cwd"), hint=hint)


def _load(run: Run) -> list[tuple[str, str]]:
    notes: list[tuple[str, str]] = []
    run.env.clear()
    if "dotenv" in run.skill.settings:
        from taskp_environment.dotenv_files import load_files

        notes += load_files(run)
    for name, written in run.skill.settings.get("env", {}).items():
        text = run.env[name] = setting_text(run, _env_key(name), written)
        for secret in secret_texts(name, text):
            run.secrets.add(secret)
        notes.append(("env", f"{name}={MASK if is_secret_variable(name, text) else text}"))
    return notes


def _env_key(name: str) -> str:
    return f"env.{name.lower()}"
