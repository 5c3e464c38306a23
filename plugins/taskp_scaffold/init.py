"""The `init` command."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence

import click

from taskp import TaskpError, Workspace
from taskp.cli import say, show

NAME = re.compile(r"\w[\w.-]{0,63}")
INPUTS = """\
inputs:
  - name: who
    type: text
    message: Who should be greeted?
    default: world
"""
BODIES = {
    "template": '```bash\necho "Hello, {{who}}!"\n```\n',
    "agent": "Greet {{who}}, then say in two sentences what this directory holds.\n",
}


@click.command("init")
@click.argument("name")
@click.option("-g", "--global", "at_home", is_flag=True, help="Put it in ~/.taskp/skills.")
@click.option(
    "-m",
    "--mode",
    type=click.Choice(list(BODIES), case_sensitive=False),
    default="template",
    help="Whether bash or a model carries it out.",
)
@click.option("-a", "--actions", metavar="A,B", default="", help="Give it these actions.")
@click.option("--plugin", is_flag=True, help="Write a plugin instead, to the folder taskp-NAME.")
@click.pass_obj
def init(
    workspace: Workspace, name: str, at_home: bool, mode: str, actions: str, plugin: bool
) -> None:
    """Write a skill that already runs, to .taskp/skills/NAME/SKILL.md."""
    if plugin:
        if at_home or actions or mode != "template":
            raise click.UsageError("--global, --mode and --actions are for a skill, not a plugin.")
        from taskp_scaffold.package import write_plugin

        write_plugin(workspace, name)
        return
    names = list(dict.fromkeys(actions.replace(",", " ").split()))
    for word in (name, *names):
        if not NAME.fullmatch(word):
            hint = "use up to 64 letters, digits, _, - and ., and start with a letter or digit."
            raise TaskpError(f'"{word}" cannot be a name', hint=hint)
    folder = (workspace.home if at_home else workspace.cwd) / ".taskp" / "skills" / name
    folder.mkdir(parents=True, exist_ok=True)
    for existing in os.listdir(folder):
        if existing.lower() == "skill.md":
            raise TaskpError(f"{folder / existing} exists already", hint="choose another name.")
    path = folder / "SKILL.md"
    with open(path, "x", encoding="utf-8") as file:
        file.write(_skill_text(name, mode, names))
    show(str(path if at_home else path.relative_to(workspace.cwd)))
    say(f"Edit it, then: taskp run {':'.join([name, *names[:1]])}")


def _skill_text(name: str, mode: str, actions: Sequence[str]) -> str:
    def quoted(word: str) -> str:
        return json.dumps(word) if word.lower() == "null" else word

    front = f"name: {quoted(name)}\ndescription: Say what {name} does\nmode: {mode}\n{INPUTS}"
    if mode == "agent":
        front += "tools: [read, glob, grep]\n"
    body = BODIES[mode]
    if actions:
        front += "actions:\n" + "".join(
            f"  {a}:\n    description: Say what {a} does\n" for a in actions
        )
        body = "\n".join(f"## action:{action}\n\n{body}" for action in actions)
    return f"---\n{front}---\n\n# {name}\n\n{body}"
