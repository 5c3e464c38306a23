"""The conversation is only appended to, and restarts from a summary when the context is full."""

import json
from itertools import pairwise

import pytest

import taskp
from taskp.testing import Reply, call
from taskp_agent.conversation import Conversation

TOO_LONG = Reply(status=400, body={"error": {"code": "context_length_exceeded"}})
PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)


@pytest.fixture
def run(project, model):
    project.skill("a", "---\nmode: agent\ntools: [bash, read, write, todo]\n---\nThe task.\n")
    return lambda: taskp.execute(taskp.Request(skill="a"), project.workspace())


def summarizing(*turns):
    """A script that also answers each request for a summary, which offers no tools."""
    turns = iter(turns)
    return lambda request: next(turns) if request.tools else "So far, so good."


def size(request):
    return len(json.dumps(request.body))


def test_each_request_starts_with_the_one_before(run, model):
    add = call("todo", action="add", section="Plan", items=["pack"])
    model.script(add, call("bash", command="true"), call("todo", action="tick", numbers=[1]), "ok")
    assert run().ok
    for before, after in pairwise(model.requests):
        assert after.messages[: len(before.messages)] == before.messages
        assert after.body["tools"] == before.body["tools"]
    assert ["<todo>" in result for result in model.requests[-1].results] == [True, False, True]


@pytest.mark.parametrize(
    "turn",
    [
        call("bash", command="yes | head -c 6000 | tr '\\n' ."),
        call("write", path="f", content="y." * 3000),
    ],
)
def test_a_full_context_restarts_from_the_task_a_summary_and_the_plan(project, run, model, turn):
    project.config("[ai.providers.mock]\ncontext_tokens = 10000\n")
    plan = call("todo", action="add", section="Plan", items=["pack"])
    model.always = summarizing(plan, *[turn] * 8, "done")
    assert run().output == "done\n"
    assert max(map(size, model.requests)) < 35_000
    at = next(at for at, request in enumerate(model.requests) if not request.tools)
    assert "The task." in model.requests[at].prompt and "pack" in model.requests[at].prompt
    restarted = model.requests[at + 1]
    assert len(restarted.messages) == 2 and restarted.system == model.requests[0].system
    assert restarted.prompt.startswith("The task.\n\n")
    assert all(text in restarted.prompt for text in ("So far, so good.", "y." * 3000, "#1 pack"))


def test_a_window_that_is_smaller_than_expected_is_learned(run, model):
    script = summarizing(*[call("bash", command="seq 9000")] * 4, "done")
    model.always = lambda request: TOO_LONG if size(request) > 20_000 else script(request)
    assert run().output == "done\n"
    assert sum(size(request) > 20_000 for request in model.requests) <= 3


def test_a_prompt_that_can_never_fit_fails(run, model):
    model.script(call("bash", command="seq 4000"))
    model.always = TOO_LONG
    assert "give it less context" in run().error.hint
    assert len(model.requests) < 12


def test_a_first_prompt_far_over_the_window_is_not_sent(project, run, model):
    project.config("[ai.providers.mock]\ncontext_tokens = 4000\n")
    project.skill("a", "---\nmode: agent\n---\n" + "word " * 8000)
    assert "context_tokens is 4,000" in run().error.message
    assert model.requests == []


def test_the_model_is_told_of_an_image_that_the_provider_refuses(project, run, model):
    project.write("a.png", PNG)
    refusal = Reply(status=400, body={"error": {"message": "Could not process it"}})
    model.script(call("read", path="a.png"), refusal, "I cannot see it.")
    assert run().output == "I cannot see it.\n"
    assert "base64" in json.dumps(model.requests[1].messages)
    assert "Could not process it" in model.requests[2].messages[-1]["content"]


def test_a_conversation_is_restored_exactly_from_json():
    conversation = Conversation.start("Rules.", ["Plan 0"], "Session: 1", [{"type": "function"}])
    calls = [{"id": id, "function": {"name": "bash", "arguments": "{}"}} for id in "ab"]
    conversation.add({"role": "user", "content": "Go."})
    conversation.add({"role": "assistant", "content": "", "tool_calls": calls, "native": {"x": 1}})
    conversation.add({"role": "tool", "tool_call_id": "a", "content": "é"})
    restored = Conversation(json.loads(json.dumps(conversation.data)))
    assert (restored.data, restored.tokens) == (conversation.data, conversation.tokens)
    assert restored.pending_calls == calls[1:]


def test_the_parsed_answer_survives_a_resume(project, model):
    steps = "```agent\nGo.\n```\n```bash\ntest -e mended\n```\n"
    project.skill("s", f"---\noutput_schema: {{type: object}}\n---\n{steps}")
    model.script('{"a": 1}')
    assert project.run("run", "s").code == 1
    project.write("mended", "")
    assert project.run("resume", "--json").json["answer"] == {"a": 1}
