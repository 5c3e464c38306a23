"""z.ai and its coding plan."""

import pytest

from taskp.testing import Reply


@pytest.fixture(params=["zai", "zai-coding"])
def run(project, model, request):
    project.skill("a", f"---\nmode: agent\nmodel: {request.param}/glm\n---\nGo.\n")
    project.config(f'[ai.providers.{request.param}]\nbase_url = "{model.url}"\n')
    return lambda: project.run("run", "a", env={"ZAI_API_KEY": "own"})


def test_calls_are_streamed_and_thinking_is_kept(run, model):
    model.script("done")
    assert run().out == "done\n"
    (request,) = model.requests
    assert request.headers["authorization"] == "Bearer own"
    assert request.body["tool_stream"] and request.body["thinking"]["clear_thinking"] is False


def test_no_balance_is_not_retried_and_points_to_the_plan(run, model):
    model.always = Reply(status=429, body={"error": {"code": "1113", "message": "余额不足"}})
    assert "zai-coding" in run().err
    assert len(model.requests) == 1


def test_a_spent_quota_is_not_retried(run, model):
    model.always = Reply(status=429, body={"error": {"code": "1308", "message": "Limit reached"}})
    assert "quota is used up" in run().err
    assert len(model.requests) == 1


def test_a_sensitive_answer_is_a_failure(run, model):
    model.script(Reply(text="half", finish="sensitive"))
    result = run()
    assert (result.code, result.out) == (1, "") and "filtered" in result.err
