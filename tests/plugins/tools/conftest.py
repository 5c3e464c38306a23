import json

import pytest

import taskp


class Person(taskp.Frontend):
    """Somebody at the terminal, who always says the same."""

    def __init__(self):
        self.agrees = False
        self.answer = None
        self.asked = []
        self.shown = []

    def approve(self, approval):
        self.asked.append(approval.title)
        self.shown.append(approval.detail)
        return self.agrees

    def ask(self, question):
        self.asked.append(question.message)
        return self.answer


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def use(project, model, person):
    """Have a model make these calls, one a turn, and give what it got back."""

    def use(*calls, declare=(), inputs=None, at=None, cwd=None, **options):
        tools = "[bash, read, write, edit, glob, grep, ask_user, taskp_run]"
        front = f"description: d\nmode: agent\ntools: {tools}\ninputs: {json.dumps(declare)}"
        project.skill("work", f"---\n{front}\n---\nWork.\n", at=at)
        model.script(*calls, "done")
        result = use.result = taskp.run(
            "work", inputs, cwd=cwd or project.root, env=project.env, frontend=person, **options
        )
        assert result.ok, result.error
        results = model.requests[-1].results
        return results[0] if len(calls) == 1 else results

    return use
