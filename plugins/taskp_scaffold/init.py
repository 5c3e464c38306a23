"""The `init` command."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

import click
import yaml

from taskp import JSON, TaskpError, Workspace
from taskp.cli import say, show

NAME = re.compile(r"\w[\w.-]{0,63}")
PORTABLE_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
GREETED = {"name": "who", "type": "text", "message": "Who should be greeted?", "default": "world"}
BODIES = {
    "template": '```bash\necho "Hello, {{who}}!"\n```\n',
    "agent": "Greet {{who}}, then say in two sentences what this directory contains.\n",
}
# They name no input, so they stay valid when the sample one is replaced.
TESTS = {
    "template": """\
  # inputs: {who: Ada}
  # stubs:
  #   kubectl: [{args: "apply *", exit: 1, stderr: timed out}]
  expect:
    status: success
    stdout: Hello, world!
""",
    "agent": """\
  # inputs: {who: Ada}
  model: ["Hello, world!"]
  expect:
    status: success
    prompt: Greet world
""",
}


@click.command(
    "init",
    epilog="""Examples:
taskp init deploy  # a runbook
taskp init review --mode agent  # a prompt for a model
taskp init setup --from README.md  # convert a document""",
)
@click.argument("name")
@click.option("-g", "--global", "at_home", is_flag=True, help="Put it in ~/.taskp/skills.")
@click.option(
    "-m",
    "--mode",
    type=click.Choice(list(BODIES), case_sensitive=False),
    default="template",
    help="Whether bash or a model runs it.",
)
@click.option("-a", "--actions", metavar="A,B", default="", help="Give it these actions.")
@click.option(
    "--from", "source", metavar="FILE.md", help="Convert a document, or FILE.md#heading of one."
)
@click.option("--plugin", is_flag=True, help="Write a plugin instead, to the folder taskp-NAME.")
@click.pass_obj
def init(
    workspace: Workspace,
    name: str,
    at_home: bool,
    mode: str,
    actions: str,
    source: str | None,
    plugin: bool,
) -> None:
    """Write a skill that already runs, and a test for it, to .taskp/skills/NAME."""
    if source and (plugin or actions or mode != "template"):
        raise click.UsageError("--from cannot be combined with --mode, --actions or --plugin.")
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
    if source:
        from taskp_documents.conversion import convert

        keys, body, case = convert(workspace, source)
        tests = _yaml([case])
    else:
        keys, body = _example(name, mode, names)
        tests = _test_text(mode, names)
    text = _skill_text(name, mode, keys, body, in_project=not at_home)
    folder = (workspace.home if at_home else workspace.cwd) / ".taskp" / "skills" / name
    folder.mkdir(parents=True, exist_ok=True)
    for existing in os.listdir(folder):
        if existing.lower() == "skill.md":
            raise TaskpError(f"{folder / existing} exists already", hint="choose another name.")
    path = folder / "SKILL.md"
    with open(path, "x", encoding="utf-8") as file:
        file.write(text)
    show(str(path if at_home else path.relative_to(workspace.cwd)))
    say(f"Edit it, then: taskp run {':'.join([name, *names[:1]])}")
    if not os.path.lexists(folder / "tests"):
        (folder / "tests").mkdir()
        (folder / "tests" / "cases.yaml").write_text(tests, encoding="utf-8")
        say(f"Test it with: taskp skill test {name}")
    if not PORTABLE_NAME.fullmatch(name):
        say("To share it as an Agent Skill, name it with lower-case letters, digits and hyphens.")


def _example(name: str, mode: str, actions: Sequence[str]) -> tuple[dict[str, JSON], str]:
    keys: dict[str, JSON] = {"inputs": [GREETED]}
    body = BODIES[mode]
    if mode == "agent":
        keys["tools"] = ["read", "glob", "grep"]
    if actions:
        keys["actions"] = {each: {"description": f"Say what {each} does"} for each in actions}
        body = "\n".join(f"## action:{action}\n\n{body}" for action in actions)
    return keys, f"# {name}\n\n{body}"


def _test_text(mode: str, actions: Sequence[str]) -> str:
    cases = [f'- name: {each} greets\n  action: "{each}"\n' for each in actions]
    return "\n".join(head + TESTS[mode] for head in cases or ["- name: greets\n"])


def _skill_text(
    name: str, mode: str, keys: Mapping[str, JSON], body: str, *, in_project: bool
) -> str:
    """A SKILL.md that installers accept. Its `mode` keeps it a taskp skill wherever it lies."""
    front = {"name": name, "description": f"Say what {name} does", "compatibility": "Needs taskp"}
    front |= {"mode": mode} | ({"cwd": "{{__project__}}"} if in_project else {})
    text = _yaml(front | dict(keys))
    if mode == "template":  # Coding agents read an installed SKILL.md too.
        body = f"Run this with `taskp run {name}`, which fills in and runs the steps.\n\n{body}"
    return f"---\n{text}---\n\n{body}"


def _yaml(data: JSON) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Writes YAML as people do: lists are indented, and quotes are double."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow)

    def choose_scalar_style(self) -> str:
        return str(super().choose_scalar_style()).replace("'", '"')
