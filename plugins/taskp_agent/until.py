"""`until`: a command that decides whether the model's work is done."""

from __future__ import annotations

from collections.abc import Callable

from taskp import JSON, Parts, Run, Step, TaskpError, compile_text, truncate_middle, verify_script
from taskp.shell import preview
from taskp.tools import ToolContext
from taskp_agent.prompts import user_message
from taskp_agent.step_context import StepContext
from taskp_tools.bash import run_for_model

RETRIES = 3
SHOWN_CHARACTERS = 2000
FEEDBACK = """\
[taskp: the work is not done, because this check fails. Fix the cause, not the check, and then \
give your whole answer again.]

$ {command}
{output}"""


def verify_check(run: Run, step: Step) -> None:
    """Refuse a value that would act as code in the step's check."""
    if all(name in run.values for name in step.template.names):
        verify_script(run, _command(run, step))


def checked_answer(
    step_context: StepContext, context: ToolContext, ask: Callable[[JSON], str], answer: str
) -> str:
    """The first answer after which the check passes. `ask` gets the next. Raises TaskpError."""
    run = step_context.run
    step = run.steps[step_context.index]
    command, tries = _command(run, step), step.data.get("retry", RETRIES) + 1
    shown = step_context.mask(preview(command)).strip()
    limit = step.timeout_ms or run.workspace.config["cli.command_timeout_ms"]
    for number in range(1, tries + 1):
        result = run_for_model(context, command, timeout=limit, strict=True, with_state=True)
        step_context.check()
        verdict = "failed" if result.failed else "passed"
        run.notify(f"until: `{shown}` {verdict} (try {number} of {tries})")
        if not result.failed:
            return answer
        if number < tries:
            feedback = FEEDBACK.format(command=shown, output=result.text)
            answer = ask(user_message([feedback], step_context.mask))
    output = truncate_middle(step_context.mask(result.text), SHOWN_CHARACTERS, "[...]")
    step_context.write_error(f"{output}\n".encode())
    raise TaskpError(
        f"the check `{shown}` still fails after {tries} answer{'s' if tries > 1 else ''}"
    )


def _command(run: Run, step: Step) -> Parts:
    line = (step.place or run.skill.place("until")).line
    template = compile_text(run.workspace, run.skill, step.data["until"], line)
    if not (parts := run.render(template, run.values_for(step))):
        raise TaskpError("the command of until is empty", place=step.place)
    return parts
