"""Which values and variables a step may read, judged from its text. Doubt counts as a read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from taskp import JSON, Skill, Step, as_text, input_variable, is_secret_name
from taskp.shell import Variable, script_names

TARGET_VARIABLES = (
    *("AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "CLOUDSDK_CORE_PROJECT"),
    *("CLOUDSDK_ACTIVE_CONFIG_NAME", "DOCKER_CONTEXT", "DOCKER_HOST", "KUBECONFIG"),
    *("DATABASE_URL", "MYSQL_HOST", "PGDATABASE", "PGHOST", "PGPORT", "PGSERVICE", "PGUSER"),
    *("TF_WORKSPACE", "VAULT_ADDR"),
)
"""They choose the system that a program acts on, although no script names them."""
_SESSION_VARIABLES = (
    r"_|TASKP_\w+|BASH\w*|SSH_\w+|XDG_\w+|LC_\w+|LANG|PATH|HOME|USER|LOGNAME|SHELL|SHLVL|(OLD)?PWD"
    r"|TERM|COLUMNS|LINES|TMPDIR|RUNNER_TEMP|GITHUB_(OUTPUT|ENV|PATH|STEP_SUMMARY|WORKSPACE)"
)
_IGNORES_ENVIRONMENT = (
    r":|\[\[?|\]\]|cat|cd|chmod|cp|done|echo|esac|exit|export|false|fi|for|grep|head|ln|local|ls"
    r"|mkdir|mv|printf|read|return|rm|rmdir|seq|set|sleep|sort|tail|tee|test|touch|tr|true|unset|wc"
)
_IGNORES_STDIN = (
    r":|\[\[?|\]\]|cd|chmod|done|echo|esac|exit|export|false|fi|for|local|ls|mkdir|printf|return"
    r"|rmdir|seq|set|sleep|test|touch|true|unset"
)
_COMMAND = (
    r"(?m)(?:^|[;|(`]|(?<![<>])&|\{\s)(?:\s*+(?:\w+=[^\s;|&(`]*+|(?:if|then|elif|else|while|until"
    r"|do|!)(?=\s)))*+[^\S\n]*+([^\s;|&()#}][^\s;|&()`]*)"
)


def script_of(step: Step) -> str:
    """A step's text as its author wrote it."""
    return step.template.text or as_text(step.template.code)


def hook_scripts(skill: Skill) -> list[str]:
    """The text of each of a skill's hooks."""
    return list(_texts(skill.settings.get("hooks")))


def has_failure_hook(skill: Skill) -> bool:
    """Whether the skill has an `on_failure` hook of its own."""
    return bool((skill.settings.get("hooks") or {}).get("on_failure"))


def only_starts_runs(step: Step) -> bool:
    """Whether all that a step does is done by its child runs."""
    script = script_of(step)
    commands = set(re.findall(_COMMAND, script)) - {"for", "done"}
    return step.kind == "app" or (commands == {"taskp"} and ">" not in script)


def reads_value(step: Step, name: str) -> bool:
    """Whether a step may read an input or capture, which programs get in their environment."""
    return name in step.template.names or reads_variable(step, input_variable(name), exported=True)


def reads_variable(step: Step, name: str, *, exported: bool) -> bool:
    """Whether a step may read a variable: itself, or through a program that it starts."""
    script = script_of(step)
    names = script_names(script)
    if name in names.reads or names.computed:
        return True
    if step.kind != "bash":
        return exported
    commands = re.findall(_COMMAND, script) if exported else ()
    return not all(re.fullmatch(_IGNORES_ENVIRONMENT, command) for command in commands)


def reads_stdin(step: Step) -> bool:
    """Whether a step may read the run's stdin."""
    if step.kind != "bash":
        return step.kind != "agent"
    commands = re.findall(_COMMAND, script_of(step))
    return not all(re.fullmatch(_IGNORES_STDIN, command) for command in commands)


def deciding_names(skill: Skill, steps: Iterable[Step]) -> set[str]:
    """The variables with whose other values a run of the skill would do other work."""
    return environment_names(steps, hook_scripts(skill)).union(TARGET_VARIABLES)


def environment_names(steps: Iterable[Step], hooks: Iterable[str] = ()) -> set[str]:
    """The variables that these scripts expand, less credentials and those of a login session."""
    scripts = (script_of(each) for step in steps for each in (step, step.undo) if each)
    text = "\n".join([*scripts, *hooks])
    return _lasting(re.findall(r"\$\{?([A-Za-z_]\w*)", text) if "$" in text else ())


def assigned_names(text: str) -> set[str]:
    """The variables that a skill's text may assign, less the same."""
    return _lasting(re.findall(r"\b([A-Za-z_]\w*+)=", text))


def _lasting(found: Iterable[str]) -> set[str]:
    names = set(found)
    return {n for n in names if not (re.fullmatch(_SESSION_VARIABLES, n) or is_secret_name(n))}


class Readers:
    """The last step that may read each variable. Hooks and functions can read one at any time."""

    def __init__(self, steps: Sequence[Step], always: Iterable[str]) -> None:
        self._last: dict[str, float] = {}
        self._last_of_any = -1.0
        for index, step in enumerate(steps):
            self.add(script_of(step), index)
            if step.undo:
                self.add(script_of(step.undo), index + 0.5)
        for script in always:
            self.add(script, float("inf"))

    def add(self, script: str, position: float) -> None:
        """Count a script that runs at this position in the plan."""
        names = script_names(script)
        for name in names.reads:
            self._last[name] = max(position, self._last.get(name, -1))
        if names.computed:
            self._last_of_any = max(position, self._last_of_any)

    def wants(self, variable: Variable, index: int) -> bool:
        """Whether anything after the step at `index` may read a variable that it set."""
        return (
            variable.exported or max(self._last.get(variable.name, -1), self._last_of_any) > index
        )


def _texts(data: JSON) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, Mapping | list | tuple):
        for each in data.values() if isinstance(data, Mapping) else data:
            yield from _texts(each)
