"""Reading the files that `dotenv` names."""

from __future__ import annotations

import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from taskp import (
    ExitCode,
    Run,
    TaskpError,
    is_secret_name,
    secret_texts,
    setting_items,
    setting_text,
    yes_or_no,
)
from taskp.files import read_text
from taskp_sandbox import SECRET_FILES, is_confined

SHORTEST_SECRET = 4
_LOADS_CODE = (
    r"BASH_ENV|BASHOPTS|SHELLOPTS|PS4|PATH|HOME|SHELL|EDITOR|VISUAL|PAGER|(?:LD|DYLD|XDG|TASKP)_\w+"
    r"|GIT_(?:ASKPASS|CONFIG\w*|DIR|EDITOR|EXEC_PATH|EXTERNAL_DIFF|PAGER|PROXY_COMMAND|SSH\w*)"
    r"|NODE_(?:OPTIONS|PATH)|PYTHON(?:HOME|PATH|USERBASE)|PERL5\w+|RUBY(?:LIB|OPT)"
    r"|JAVA_TOOL_OPTIONS"
)


def load_files(run: Run) -> Iterator[tuple[str, str]]:
    """Add each file's variables to `run.env`, with the caller's value if it has one."""
    outer, loaded = run.workspace.env, dict[str, str]()
    for key, written in setting_items(run.skill, "dotenv").items():
        if not (name := setting_text(run, key, written)):
            continue
        if path := _find(run, os.path.expanduser(name)):
            if is_confined(run):
                from taskp_sandbox.api import require_in_reach

                require_in_reach(run, path)
            names = _read(path, outer, loaded)
            if not path.name.startswith(".env"):  # The sandbox has its own rules for those.
                run.state.setdefault(SECRET_FILES, []).append(str(path))
            if not (os.path.isabs(os.path.expanduser(name)) or _is_own(run, path)):
                _refuse_code(run, path, [each for each in names if each not in outer])
            yield "dotenv", f"{name} ({', '.join(names) or 'empty'})"
        else:
            yield "dotenv", f"{name} (missing)"
    for name, text in loaded.items():
        run.env[name] = outer.get(name, text)
        for secret in (*_secrets(name, text), *_secrets(name, run.env[name])):
            run.secrets.add(secret)


def _find(run: Run, name: str) -> Path | None:
    scope = run.skill.scope
    folders = [run.cwd] if scope.kind == "global" else [run.cwd, scope.root]
    return next((folder / name for folder in folders if os.path.lexists(folder / name)), None)


def _is_own(run: Run, path: Path) -> bool:
    """Whether the file is beside the skill, or in the skill's own project and not a clone in it."""
    scope, repository_of = run.skill.scope, run.workspace.repository_of
    if path.parent == scope.root:
        return True
    is_inside = scope.kind != "global" and path.is_relative_to(scope.root)
    return is_inside and repository_of(path.parent) == repository_of(scope.root)


def _refuse_code(run: Run, path: Path, names: list[str]) -> None:
    """Another project's file may give a skill data, but may not choose the code that it runs."""
    harmful = [name for name in names if re.fullmatch(_LOADS_CODE, name)]
    if harmful and run.workspace.env.get("TASKP_TRUST") != "1":
        raise TaskpError(
            f"{path} sets {', '.join(harmful)}, which could make {run.skill.ref} run that "
            "project's code",
            code=ExitCode.CONFIG,
            hint="set it in your own environment, or set TASKP_TRUST=1.",
        )


def _read(path: Path, outer: Mapping[str, str], loaded: dict[str, str]) -> list[str]:
    """Add the file's values to `loaded`, and return their names."""
    names = []
    for binding in parse_stream(StringIO(read_text(path, code=ExitCode.FAILED))):
        source, line = binding.original
        name, text = binding.key, binding.value
        if binding.error or not re.fullmatch(r"[\w.-]*", name or "", re.ASCII):
            line += source[: -len(source.lstrip())].count("\n")
            # Without a `place`, since that would quote the line and any secret in it.
            hint = "write NAME=value, and close every quote."
            raise TaskpError(f"cannot parse line {line} of {path}", hint=hint)
        if name is None or text is None:
            continue
        text = os.fsdecode(text.encode())  # Programs get the file's bytes, in any locale.
        # python-dotenv would expand ${NAME} in single quotes too, unlike a shell.
        if not source.partition("=")[2].lstrip().startswith("'"):
            known = ChainMap(dict(outer), loaded) if "${" in text else {}
            text = "".join(atom.resolve(known) for atom in parse_variables(text))
        loaded[name] = text
        names.append(name)
    return names


def _secrets(name: str, text: str) -> list[str]:
    """A short password is a secret too. A switch, such as `AUTH=false`, is none."""
    is_password = is_secret_name(name) and len(text) >= SHORTEST_SECRET and yes_or_no(text) is None
    return secret_texts(name, text) + ([text] if is_password else [])
