"""One run of an imported skill: its prompt, its inline commands and its policy."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from taskp import Approval, Run, TaskpError, Template, Tool
from taskp.shell import bind, preview
from taskp.tools import ToolContext
from taskp_agent_skills import KEY
from taskp_agent_skills.policy import Policy
from taskp_agent_skills.prompt import Command, Prompt
from taskp_tools.bash import run_for_model

# When the last command is one of these, status 1 means "no match" or "different", not a failure.
_ANSWERS_BY_STATUS = re.compile(
    r"""(?:^|[|;\n])\s*+(?:[ef]?grep|rg|diff|find|test|\[)\s(?:[^|;&\n'"]|'[^']*'|"[^"]*"|>&)*+\Z"""
)


class Invocation:
    """What the hooks of one run share."""

    def __init__(self, run: Run) -> None:
        skill = run.skill
        self._run = run
        self.policy = Policy(run)
        variables = {
            "CLAUDE_SKILL_DIR": str(skill.path.parent),
            "CLAUDE_PROJECT_DIR": str(run.cwd),
            "CLAUDE_SESSION_ID": run.session_id,
            **skill.settings[KEY].get("variables", {}),
        }
        self._prompt = Prompt(skill, run.request.arguments, variables)
        self._commands = [piece for piece in self._prompt.pieces if isinstance(piece, Command)]

    def prepare(self) -> Iterator[tuple[str, str]]:
        """Put the prompt into the plan, with each inline command shown in place of its output."""
        yield "allowed-tools", self.policy.summary()
        for command in self._commands:
            bind(command.parts)  # Refuses an argument that would be code.
            yield "inline command", preview(command.parts)
        self._set_prompt(lambda command: f"<output of: {preview(command.parts)}>")

    def run_inline_commands(self) -> None:
        """Finish the prompt, or stop the run. None starts until all are approved."""
        run = self._run
        if not self._commands or run.error:
            return
        try:
            # Disabling the shell tool leaves no shell to strangers' skills.
            run.workspace.plugins.one(Tool, "bash", place=self._commands[0].place)
            for command in self._commands:
                shown = preview(command.parts)
                title = f"the inline command on line {command.place.line}"
                run.approve(
                    Approval("tool", title, shown, "bash", {"command": shown}, required=False)
                )
            self._set_prompt(self._output)
        except TaskpError as error:
            run.stop(error)

    def guidance(self) -> str:
        """What the model must know to follow instructions that were written for another program."""
        skill = self._run.skill
        also = " Where they say {baseDir}, write that folder." if "{baseDir}" in skill.body else ""
        return (
            f"The instructions are the skill {skill.ref}, whose folder is {skill.path.parent}. "
            "Its own files that they name, such as scripts/ and references/, are in that folder, "
            f"not in the working directory.{also} Their code blocks are examples to use as the "
            "task needs. Where they name a tool that you lack, use the nearest that you have. "
            "Prefer one simple command per bash call: a chain or a redirection needs approval."
        )

    def _output(self, command: Command) -> str:
        context = ToolContext(self._run.workspace, self._run.cancel, self._run)
        result = run_for_model(context, command.parts)
        text = result.text
        if _ANSWERS_BY_STATUS.search(preview(command.parts)):
            text = text.removesuffix("[exit status 1]")
        if result.failed and text == result.text:
            message = f"an inline command failed: {result.text[-1000:]}"
            raise TaskpError(message, place=command.place)
        return text.rstrip() or "(Bash completed with no output)"

    def _set_prompt(self, output: Callable[[Command], str]) -> None:
        text = "".join(p if isinstance(p, str) else output(p) for p in self._prompt.pieces)
        data = {"append_arguments": not self._prompt.uses_arguments}
        self._run.steps = [
            replace(step, template=Template.literal(text), data={**step.data, **data})
            for step in self._run.steps
        ]
