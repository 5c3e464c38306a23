"""The `bash` tool."""

from __future__ import annotations

import re
from collections.abc import Sequence

from taskp import JSON, Approval, Excerpt, Parts, TaskpError, plain_text
from taskp.process import Streams
from taskp.providers import key_variables
from taskp.tools import RESULT_LIMIT, ToolContext, ToolResult, has_concern
from taskp_sandbox import FLAG
from taskp_sandbox.policy import NOTHING, Grant
from taskp_sandbox.sandbox import CommandLaunch, sandbox_of
from taskp_tools.access import named_path, real_path

DEFAULT_TIMEOUT_MS = 120_000
LONGEST_TIMEOUT_MS = 3_600_000
_HALF = RESULT_LIMIT // 2 - 500
_GAP = (
    "[{:,} bytes cut here. To see them, filter the output, "
    "or send it to a file and look at that in parts.]"
)
_UNATTENDED = {
    # An editor that changes nothing: `git commit` then aborts, and `git rebase --continue` works.
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("GH_EDITOR", "KUBE_EDITOR", "HGEDITOR", "JJ_EDITOR"), "true"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "AWS_PAGER"), "cat"),
    **dict.fromkeys(("SSH_ASKPASS_REQUIRE", "GCM_INTERACTIVE"), "never"),
    "GIT_ASKPASS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GH_PROMPT_DISABLED": "1",
    "DEBIAN_FRONTEND": "noninteractive",
}
_BLOCKED = (
    r"(?i)permission denied|not permitted|read-only file system|resource busy"
    r"|network is unreachable|resolve host|name resolution|EAI_AGAIN|connection refused"
)
_BLOCKED_NOTE = "; if the sandbox blocked something that the task needs, ask for it with `allow`"


def _concern(context: ToolContext, arguments: JSON) -> str:
    assert context.run
    return sandbox_of(context.run).concern(_grant(context, arguments.get("allow") or []))


@has_concern(_concern, flag=FLAG)
def bash(
    context: ToolContext,
    command: str,
    cwd: str = ".",
    timeout: int = DEFAULT_TIMEOUT_MS,
    allow: list[str] | None = None,
) -> ToolResult:
    """Run a command in a new bash, with no stdin and no terminal. Gives stdout and stderr.

    Args:
        command: The command or script.
        cwd: The directory to run it in.
        timeout: The time limit in milliseconds.
        allow: Only if the sandbox blocks what this command needs. A person must agree. Each entry
            is `network`, `read:PATH`, `write:PATH`, `env:NAME`, or `all` for no sandbox.
    """
    if not 0 < timeout <= LONGEST_TIMEOUT_MS:
        raise TaskpError(f"timeout must be from 1 to {LONGEST_TIMEOUT_MS} milliseconds")
    if not named_path(context.workspace, cwd).is_dir():
        raise TaskpError(f"cwd {cwd} is not a directory")
    grant = _grant(context, allow or [])
    result = run_for_model(context, [command], cwd=cwd, timeout=timeout, grant=grant)
    return result._replace(text=result.text or "[no output]")


def run_for_model(
    context: ToolContext,
    command: Parts,
    *,
    cwd: str = ".",
    timeout: int | None = DEFAULT_TIMEOUT_MS,
    args: Sequence[str] = (),
    grant: Grant = NOTHING,
    strict: bool = False,
    with_state: bool = False,
) -> ToolResult:
    """Run a command in the sandbox, and give its output masked and capped.

    `strict` is `-e -o pipefail`, and `with_state` is as in `Run.shell`.
    Raises RefusedError if `grant`, or the lack of a sandbox, needs an approval that is withheld.
    """
    run, step, directory = context.run, context.step, named_path(context.workspace, cwd)
    if run is None:
        raise TaskpError("bash works only inside a run")
    sandbox = sandbox_of(run)
    if (title := sandbox.concern(grant)) and title != context.approved:
        shown = plain_text(command)
        run.approve(
            Approval("tool", title, shown, "bash", {"command": shown}, flag=FLAG, explicit=True)
        )
    hidden = key_variables(run)
    env = {name: text for name, text in run.environment(step).items() if name not in hidden}
    env |= {**_UNATTENDED, "PWD": str(directory)}

    output = Excerpt(run.secrets, start=_HALF, end=_HALF, gap=_GAP)
    launch = CommandLaunch(
        "tool",
        cwd=directory,
        env=env,
        streams=Streams(stdout=output.add, stderr=output.add),
        cancel=context.cancel,
        timeout_ms=timeout,
        step=step,
    )
    launch.grant = grant
    ended = run.shell(command, launch, args=args, strict=strict, with_state=with_state).exit
    text = output.text()
    if ended.timed_out:
        note = f"timed out after {timeout} ms"
    elif ended.cancelled:
        note = "cancelled"
    elif ended.code:
        note = f"exit status {ended.code}"
        if sandbox.is_enforced and not grant.everything and re.search(_BLOCKED, text):
            note += _BLOCKED_NOTE
    else:
        return ToolResult(text)
    return ToolResult(f"{text.rstrip()}\n[{note}]".lstrip("\n"), failed=True)


def _grant(context: ToolContext, entries: Sequence[str]) -> Grant:
    named: dict[str, list[str]] = {"read": [], "write": [], "env": []}
    for entry in entries:
        kind, _, value = entry.partition(":")
        if kind in named and value.strip():
            named[kind].append(value.strip())
        elif entry not in ("network", "all"):
            hint = "each entry is network, read:PATH, write:PATH, env:NAME or all."
            raise TaskpError(f'invalid entry "{entry}" in allow', hint=hint)
    read, write = (
        [real_path(named_path(context.workspace, text)) for text in named[kind]]
        for kind in ("read", "write")
    )
    for path in write:
        if not path.exists():
            raise TaskpError(f"{path} does not exist", hint="ask for the folder to create it in.")
    return Grant("network" in entries, read, write, named["env"], "all" in entries)
