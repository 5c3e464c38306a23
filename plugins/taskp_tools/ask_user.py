"""The `ask_user` tool."""

from __future__ import annotations

from taskp import Question, TaskpError
from taskp.tools import ToolContext


def ask_user(context: ToolContext, question: str) -> str:
    """Ask the user a question, and wait for the answer.

    Args:
        question: One question, complete enough to answer by itself.
    """
    answer = context.run.ask(Question(question, required=False)) if context.run else None
    if answer is None:
        raise TaskpError(
            "cannot prompt: not interactive",
            hint="do not assume consent. Do what needs no answer, and say what is still open.",
        )
    return answer or "[the user gave an empty answer]"
