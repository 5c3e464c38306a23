"""Which program takes a run's agent steps, and whether it can."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator
from functools import partial

from taskp import ExitCode, Provider, Run, TaskpError, Workspace, lazy
from taskp_agent.budget import limited_by
from taskp_agent.models import inherited_option
from taskp_coding_agents import CHOICES, OWN, command_variable
from taskp_coding_agents.claude import Claude
from taskp_coding_agents.codex import Codex
from taskp_coding_agents.program import Program

PROGRAMS: dict[str, type[Program]] = {"claude": Claude, "codex": Codex}
DEFAULT_MODEL = "default"
CONTEXT_TOKENS = 10**12
"""The program summarizes a long conversation by itself."""


def provider_for(run: Run) -> Provider | None:
    """The program that `--with` or config chooses, as a provider. Raises TaskpError."""
    asked, flag = inherited_option(run, "with"), inherited_option(run, "model")
    name = asked or _configured(run.workspace)
    if name not in CHOICES:
        raise TaskpError(f"with must be one of {', '.join(CHOICES)}", code=ExitCode.NOT_FOUND)
    if name == OWN:
        return None
    program, wanted = PROGRAMS[name], (flag or run.skill.settings.get("model") or "").strip()
    vendor, slash, model = wanted.partition("/")
    is_its_own = vendor.lower() == program.vendor if slash else bool(flag)
    if wanted and not is_its_own:
        if not asked:  # A skill may name a local model so that its data stays here.
            return None
        if flag:
            hint = "name one of its own models, or leave --model out."
            message = f"{program.title} cannot use the model {flag}"
            raise TaskpError(message, code=ExitCode.CONFIG, hint=hint)
    model = (model if slash else wanted) if is_its_own else ""
    command = [] if run.request.dry_run else _usable_command(run, program)
    stream = partial(
        lazy("taskp_coding_agents.bridge:stream"), run, program, command, model or None
    )
    options = {"context_tokens": CONTEXT_TOKENS}
    return Provider(name=name, stream=stream, default_model=model or DEFAULT_MODEL, options=options)


def offers(workspace: Workspace) -> Iterator[str]:
    """For the user who has no model: the programs that are installed."""
    for name, program in PROGRAMS.items():
        if workspace.config["ai.with"] == name:
            yield f"Agent steps go to {program.title}, which needs none."
        elif _command(workspace, name):
            yield (
                f"{program.title} is installed, and needs no key: pass --with {name}, or set "
                f'with = "{name}" under [ai].'
            )


def _configured(workspace: Workspace) -> str:
    """`ai.with`, unless a nearer file has a default model."""
    config = workspace.config
    programs = dict(config.layers("ai.with"))
    models = dict([*config.layers("ai.default_model"), *config.layers("ai.default_provider")])
    nearest = next(scope for scope in workspace.all_scopes if scope in programs or scope in models)
    return str(programs.get(nearest, OWN))


def _usable_command(run: Run, program: type[Program]) -> list[str]:
    if not (command := _command(run.workspace, program.name)):
        variable = command_variable(program.name)
        raise TaskpError(
            f"the program {run.workspace.env.get(variable) or program.name} was not found",
            code=ExitCode.CONFIG,
            hint=f"install {program.title} and sign in to it, or set {variable} to its path.",
        )
    if unmetered := sorted(limited_by(run) - {"steps"}):
        raise TaskpError(
            f"a budget in {' and '.join(unmetered)} cannot be enforced with {program.title}",
            code=ExitCode.CONFIG,
            hint=f"budget steps instead, or use a provider with --with {OWN}.",
        )
    return command


def _command(workspace: Workspace, name: str) -> list[str]:
    """The words that start the program, the first of them absolute. Empty if there is none."""
    variable = command_variable(name)
    text = workspace.env.get(variable, "").strip() or name

    def find(word: str) -> str | None:
        path = str(workspace.cwd / word) if "/" in word else word
        found = None if "\0" in word else shutil.which(path, path=workspace.env.get("PATH"))
        return found and os.path.abspath(found)

    try:
        first, *rest = [text] if find(text) else shlex.split(text)
    except ValueError as error:
        raise TaskpError(f"{variable}: {error}", code=ExitCode.CONFIG) from None
    return [found, *rest] if (found := find(first)) else []
