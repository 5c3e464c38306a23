"""Moonshot's Chat route. The coding plan is among the tests of the formats."""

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


def test_every_property_of_a_tool_gets_a_type(project, run, model):
    source = """
        from taskp import Tool, hookimpl

        @hookimpl
        def taskp_tools():
            properties = {"a": {}, "b": {"enum": [1]}, "c": {"items": {}}}
            yield Tool(name="t", schema={"properties": properties}, function=print)
    """
    project.plugin("t", source)
    project.skill("a", "---\nmode: agent\nmodel: kimi/k2\ntools: [t]\n---\nGo.\n")
    model.script("done")
    assert run().code == 0
    assert model.requests[0].body["tools"][0]["function"]["parameters"]["properties"] == {
        "a": {"type": "string"},
        "b": {"enum": [1], "type": "integer"},
        "c": {"items": {"type": "string"}, "type": "array"},
    }
