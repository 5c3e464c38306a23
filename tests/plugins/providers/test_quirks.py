"""What is particular to one provider."""

import json

import pytest

from taskp.testing import Call, Reply, call

TRUE = call("bash", command="true")


def test_claudes_cached_prefix_is_the_same_in_every_run(project, run, model):
    model.always = "done"
    for plan in ("- [ ] one\n", "- [ ] two\n"):
        project.write("TODO.md", plan)
        assert run("anthropic", head="tools: [todo]").ok
    first, second = (request.body for request in model.requests)
    assert (first["tools"], first["system"][0]) == (second["tools"], second["system"][0])
    assert first["system"][1] != second["system"][1]
    assert ["cache_control" in block for block in first["system"]] == [True, False]
    assert "cache_control" in first["messages"][-1]["content"][-1]


def test_claudes_broken_arguments_go_back_as_an_object(run, model):
    model.script(Call(name="bash", arguments='{"command": "tr'), "done")
    assert run("anthropic").ok
    assert model.requests[1].messages[1]["content"][0]["input"] == {}
    assert "not JSON" in model.requests[1].results[0]


def test_a_turn_that_failed_its_schema_runs_no_call(project, run, model):
    model.script(
        Reply(calls=[call("bash", command="touch ran")], finish="schema_enforcement_failed")
    )
    assert "aborted the response" in run("anthropic").error.message
    assert not (project.root / "ran").exists()


def response(*items):
    events = []
    for item in items:
        events.append({"type": "response.output_item.added", "item": item | {"content": []}})
        texts = (part["text"] for part in item["content"] if "text" in part)
        events += [{"type": "response.output_text.delta", "delta": text} for text in texts]
        events.append({"type": "response.output_item.done", "item": item})
    return Reply(events=[*events, {"type": "response.completed", "response": {}}])


def message(phase, **part):
    kind = "refusal" if "refusal" in part else "output_text"
    return {"type": "message", "phase": phase, "content": [{"type": kind, **part}]}


def test_responses_are_not_stored_and_commentary_is_not_the_answer(run, model):
    model.script(
        response(message("commentary", text="Looking."), message("final_answer", text="42"))
    )
    assert run("responses").output == "42\n"
    assert model.requests[0].body["store"] is False


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (response(message(None, refusal="Not that.")), "refused: Not that."),
        (response(message("commentary", text="Looking.")), "not finished"),
        (Reply(events=[{"type": "error", "code": "x", "message": "Broke."}]), "Broke."),
        (
            Reply(events=[{"type": "response.failed", "response": {"error": {"message": "No."}}}]),
            "No.",
        ),
    ],
)
def test_a_response_without_an_answer_fails(run, model, reply, said):
    model.script(TRUE, reply)
    assert said in run("responses").error.message


def test_openai_at_a_server_that_has_only_chat_uses_chat(project, run, model):
    project.config(f'[ai.providers.openai]\nbase_url = "{model.url}"\n')
    project.env["OPENAI_API_KEY"] = "key"
    model.script(Reply(status=404), TRUE, "done")
    assert run("chat", model="openai/x").output == "done\n"
    assert [r.path.split("/")[2] for r in model.requests] == ["responses", "chat", "chat"]


@pytest.mark.parametrize(
    ("detail", "hint"),
    [
        ({"retryDelay": "600s"}, "asks to wait 10 minutes"),
        ({"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, "daily quota"),
    ],
)
def test_geminis_rate_limit_says_how_long_it_lasts(run, model, detail, hint):
    model.always = Reply(status=429, body={"error": {"message": "Slow.", "details": [detail]}})
    assert hint in run("gemini", ai="").error.hint
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(text="half", finish="MALFORMED_FUNCTION_CALL"), "aborted the response"),
        (Reply(events=[{"promptFeedback": {"blockReason": "OTHER"}}]), "blocked the prompt"),
    ],
)
def test_geminis_failures_are_named(run, model, reply, said):
    model.script(reply)
    assert said in run("gemini").error.message


def test_geminis_signature_on_an_empty_part_goes_back_and_thoughts_are_counted(run, model):
    parts = [{"functionCall": {"name": "bash"}}, {"text": "", "thoughtSignature": "c2ln"}]
    event = {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
    model.script(Reply(events=[event | {"usageMetadata": {"thoughtsTokenCount": 70}}]), "done")
    assert run("gemini").extra["usage"]["output_tokens"] == 75
    assert model.requests[1].messages[1] == {"role": "model", "parts": parts}


def test_ollamas_window_grows_to_fit_and_nothing_may_be_cut(run, model):
    too_long = Reply(status=400, body={"error": "the prompt is longer than the context length"})
    model.script(call("bash", command="seq 9000"), too_long, "done")
    assert run("ollama").output == "done\n"
    assert [r.body["options"]["num_ctx"] for r in model.requests] == [16_384, 32_768, 65_536]
    last = model.requests[-1]
    assert (last.path, last.body["truncate"], last.body["shift"]) == ("/api/chat", False, False)
    assert last.messages[-1]["tool_name"] == "bash"


def test_a_prompt_over_the_ollama_models_own_window_is_not_sent(run, model):
    model.context_length = 4096
    assert "window is 4,096" in run("ollama", body="word " * 8000).error.message
    assert model.requests == []


def test_context_tokens_is_ollamas_window(run, model):
    model.script("done")
    assert run("ollama", own="context_tokens = 6000").ok
    assert model.requests[0].body["options"]["num_ctx"] == 6000


@pytest.fixture
def openrouter(project, run, model):
    project.config(f'[ai.providers.openrouter]\nbase_url = "{model.url}"\n')
    project.env["OPENROUTER_API_KEY"] = "key"
    return lambda name: run("chat", model=f"openrouter/{name}")


def test_openrouter_gets_its_reasoning_back_whole_and_claude_its_markers(openrouter, model):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    details = [text | {"text": "Let "}, text | {"text": "me."}, text | {"signature": "s"}]
    details += [sealed | {"data": "a"}, sealed | {"data": "b"}]
    deltas = [{"reasoning_details": [detail]} for detail in details]
    deltas.append({"tool_calls": [{"id": "c", "function": {"name": "bash", "arguments": "{}"}}]})
    events = [{"choices": [{"delta": delta, "finish_reason": "tool_calls"}]} for delta in deltas]
    model.script(Reply(events=events), "done")
    assert openrouter("anthropic/claude").ok
    system, _, turn, result = model.requests[1].messages
    assert turn["reasoning_details"] == [text | {"text": "Let me.", "signature": "s"}, *details[3:]]
    assert "cache_control" in system["content"][0] and "cache_control" in result["content"][-1]
    assert json.dumps(model.requests[1].body).count("cache_control") == 2


def test_openrouters_error_shows_what_the_maker_said(openrouter, model):
    error = {"message": "Provider returned error", "metadata": {"raw": "no such tool"}}
    model.script(Reply(status=400, body={"error": error}))
    assert "no such tool" in openrouter("x/y").error.message
