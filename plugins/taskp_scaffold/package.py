"""`taskp init --plugin`: a distribution that installs and passes its own tests."""

from __future__ import annotations

import json
import os
import re
import shlex
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from taskp import TaskpError, Workspace
from taskp.cli import say, show

NAME = re.compile(r"(?=.{1,40}\Z)[a-z][a-z0-9]*(_[a-z0-9]+)*")
TEMPLATES = Path(__file__).with_name("plugin_files")


def write_plugin(workspace: Workspace, typed: str) -> None:
    """Write the folder `taskp-NAME` in the working directory."""
    name = typed.lower().replace("-", "_").removeprefix("taskp_")
    if not NAME.fullmatch(name):
        hint = "use up to 40 letters and digits, with _ or - between words. Start with a letter."
        raise TaskpError(f'"{typed}" cannot be the name of a plugin', hint=hint)
    package = f"taskp_{name}"
    folder = workspace.cwd / package.replace("_", "-")
    if os.path.lexists(folder):
        raise TaskpError(f"{folder} exists already", hint="choose another name.")
    # Installing it would overwrite the files of the other one.
    if name in ("taskp", *(plugin.name for plugin in workspace.plugins.plugins)):
        raise TaskpError(f"a plugin named {name} is installed already", hint="choose another name.")

    def fill(template: str) -> str:
        text = (TEMPLATES / f"{template}.in").read_text(encoding="utf-8")
        return Template(text).substitute(name=name, package=package, distribution=folder.name)

    for path, text in {
        ".gitignore": "__pycache__/\n.venv/\ndist/\n",
        "README.md": fill("README.md"),
        "pyproject.toml": fill("pyproject.toml"),
        f"src/{package}/__init__.py": fill("hooks.py"),
        f"src/{package}/py.typed": "",
        f"src/{package}/tickets.py": fill("tickets.py"),
        f"tests/test_{name}.py": fill("tests.py"),
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    show(folder.name)
    say(
        f"To test it:\n  cd {folder.name}\n  python3 -m venv .venv\n"
        f"  .venv/bin/pip install {shlex.quote(_own_source())} -e '.[test]'\n  .venv/bin/pytest"
    )


def _own_source() -> str:
    """Where this taskp came from, for pip. Never its bare name, which a stranger could own."""
    origin = json.loads(distribution("taskp").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return str(origin.get("url", "/path/to/taskp"))
