"""The `bash` tool."""

from __future__ import annotations

from collections.abc import Sequence

from taskp import Excerpt, Launch, Parts, TaskpError
from taskp.process import Streams
from taskp.providers import key_variables
from taskp.tools import RESULT_LIMIT, ToolContext, ToolResult
from taskp_tools.access import named_path

DEFAULT_TIMEOUT_MS = 120_000
LONGEST_TIMEOUT_MS = 3_600_000
_HALF = RESULT_LIMIT // 2 - 500
_GAP = (
    "[{:,} bytes cut here. To see them, filter the output, "
    "or send it to a file and look at that in parts.]"
)


def bash(
    context: ToolContext, command: str, cwd: str = ".", timeout: int = DEFAULT_TIMEOUT_MS
) -> ToolResult:
    """Run a command in a new bash, with no stdin and no terminal. Gives stdout and stderr.

    Args:
        command: The command or script.
        cwd: The directory to run it in.
        timeout: The time limit in milliseconds.
    """
    if not 0 < timeout <= LONGEST_TIMEOUT_MS:
        raise TaskpError(f"timeout must be from 1 to {LONGEST_TIMEOUT_MS} milliseconds")
    if not named_path(context.workspace, cwd).is_dir():
        raise TaskpError(f"cwd {cwd} is not a directory")
    result = run_for_model(context, [command], cwd=cwd, timeout=timeout)
    return result._replace(text=result.text or "[no output]")


def run_for_model(
    context: ToolContext,
    command: Parts,
    *,
    cwd: str = ".",
    timeout: int = DEFAULT_TIMEOUT_MS,
    args: Sequence[str] = (),
) -> ToolResult:
    """Run a command without the providers' keys, and give its output masked and capped."""
    run, step, directory = context.run, context.step, named_path(context.workspace, cwd)
    if run is None:
        raise TaskpError("bash works only inside a run")
    hidden = key_variables(run)
    env = {name: text for name, text in run.environment(step).items() if name not in hidden}
    env["PWD"] = str(directory)

    output = Excerpt(run.secrets, start=_HALF, end=_HALF, gap=_GAP)
    launch = Launch(
        "tool",
        cwd=directory,
        env=env,
        streams=Streams(stdout=output.add, stderr=output.add),
        cancel=context.cancel,
        timeout_ms=timeout,
        step=step,
    )
    ended = run.shell(command, launch, args=args, strict=False).exit
    text = output.text()
    if ended.timed_out:
        note = f"timed out after {timeout} ms"
    elif ended.cancelled:
        note = "cancelled"
    elif ended.code:
        note = f"exit status {ended.code}"
    else:
        return ToolResult(text)
    return ToolResult(f"{text.rstrip()}\n[{note}]".lstrip("\n"), failed=True)
