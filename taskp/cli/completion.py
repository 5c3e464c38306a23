"""The completion scripts, and the protocol that they speak."""

from __future__ import annotations

import os
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class, split_arg_string

from taskp.cli.command_table import COMPLETION_VARIABLE as VARIABLE
from taskp.cli.commands import root
from taskp.cli.console import show
from taskp.errors import TaskpError
from taskp.project.workspace import Workspace

# click's own script for bash reads words that readline has already split at every : and =, which
# breaks `task:add` and `--set env=prod`. This one hands over the line instead.
BASH_SCRIPT = r"""
_taskp_complete() {
    local line=${COMP_LINE:0:COMP_POINT} reply
    local before=${line%"$2"} format=%q
    local kept=${before##*[[:space:]]}
    if [[ $kept == *[\"\'] ]]; then format=%s kept=${kept%?}; fi
    COMPREPLY=()
    while IFS= read -r reply; do
        case $reply in
            plain,*) printf -v reply $format "${reply#plain,}"; COMPREPLY+=("${reply#"$kept"}") ;;
            *) compopt -o default 2>/dev/null ;;
        esac
    done < <(COMP_LINE=$line _TASKP_COMPLETE=bash_complete "$1")
    case ${#COMPREPLY[@]}:${COMPREPLY[0]} in 1:*[=/]) compopt -o nospace 2>/dev/null ;; esac
}
complete -F _taskp_complete taskp
"""


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script. Load it with `eval "$(taskp completion bash)"`."""
    show(_script(shell))


def answer_shell(workspace: Workspace) -> int:
    """Answer the request that a completion script has put in the environment."""
    shell, _, request = os.environ[VARIABLE].partition("_")
    if (protocol := get_completion_class(shell)) is None:
        return 1
    if request == "source":
        show(_script(shell))
        return 0
    completer = protocol(root, {"obj": workspace}, "taskp", VARIABLE)
    if shell == "bash" and (line := os.environ.get("COMP_LINE")):
        words = split_arg_string(line)[1:]
        incomplete = words.pop() if words and not line[-1].isspace() else ""
    else:
        words, incomplete = completer.get_completion_args()
    items: list[CompletionItem] = []
    with suppress(TaskpError, click.UsageError):
        if incomplete.startswith("--") and "=" in incomplete:
            flag, _, start = incomplete.partition("=")
            found = completer.get_completions([*words, flag], start)
            items = [CompletionItem(f"{flag}={item.value}", item.type) for item in found]
        else:
            items = completer.get_completions(words, incomplete)
    show("\n".join(completer.format_completion(item) for item in items))
    return 0


def _script(shell: str) -> str:
    protocol = get_completion_class(shell)
    assert protocol
    return (
        BASH_SCRIPT.strip() if shell == "bash" else protocol(root, {}, "taskp", VARIABLE).source()
    )
