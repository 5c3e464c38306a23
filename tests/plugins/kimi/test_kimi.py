"""Moonshot's Chat route. The coding plan is among the tests of the litellm route."""

import pytest

from taskp.testing import Reply, call


@pytest.fixture
def run(project, model):
    project.skill("a", "---\nmode: agent\nmodel: kimi/k2\n---\nGo.\n")
    project.config(f'[ai.providers.kimi]\nbase_url = "{model.url}"\n')
    return lambda: project.run("run", "a", env={"MOONSHOT_API_KEY": "own", "KIMI_API_KEY": "plan"})


def test_reasoning_goes_back_and_no_temperature_is_sent(run, model):
    model.script(Reply(reasoning="I should look.", calls=[call("bash", command="true")]), "done")
    assert run().out == "done\n"
    second = model.requests[1]
    assert second.headers["authorization"] == "Bearer own"
    assert second.messages[2]["reasoning_content"] == "I should look."
    assert not {"temperature", "tool_choice"} & second.body.keys()


def test_a_spent_quota_is_not_retried(run, model):
    error = {"type": "exceeded_current_quota_error", "message": "Recharge."}
    model.always = Reply(status=429, body={"error": error})
    assert "Recharge." in run().err
    assert len(model.requests) == 1
