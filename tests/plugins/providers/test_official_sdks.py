"""The makers' own SDKs judge our requests and our scripted streams.

They are slow to import, so only this module does, and only when its tests run.
"""

from collections.abc import Iterator

import pytest
from pydantic import ConfigDict, TypeAdapter

from taskp.testing import Reply, call

PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)
HEAD = """
context: [{type: image, path: a.png}]
output_schema: {type: object, required: [n], properties: {n: {type: integer}}}
"""
REPLY = Reply(
    reasoning="Let me see.",
    text="First this.",
    calls=[call("read", path="a.png"), call("bash", command="true")],
    cached_tokens=4,
)


@pytest.fixture
def body(project, run, model):
    """Our last request in a conversation with reasoning, calls, images and a schema."""

    def body(api_type):
        project.write("a.png", PNG)
        model.script(REPLY, "Not JSON.", '{"n": 1}')
        assert run(api_type, head=HEAD).ok
        return model.requests[-1].body

    return body


def assert_fits(typed_dict, body):
    """Valid, and with no field that the type lacks, since validation drops those."""

    def plain(value):  # Pydantic validates an Iterable only as it is read.
        if isinstance(value, dict):
            return {key: plain(inner) for key, inner in value.items()}
        return [plain(each) for each in value] if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(list[typed_dict], config=ConfigDict(arbitrary_types_allowed=True))
    assert plain(adapter.validate_python([body])) == [body]


def test_anthropic(body, model, monkeypatch):
    import anthropic
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    monkeypatch.setattr("taskp_anthropic.messages.BASE_URL", model.url)
    assert_fits(MessageCreateParamsStreaming, sent := body("anthropic"))
    assert sent["tools"][0]["eager_input_streaming"]
    model.script(REPLY)
    url, messages = model.url.removesuffix("/v1"), [{"role": "user", "content": "Go."}]
    with (
        anthropic.Anthropic(base_url=url, api_key="k", _strict_response_validation=True) as client,
        client.messages.stream(model="m", max_tokens=9, messages=messages) as stream,
    ):
        final = stream.get_final_message()
    kinds = ["thinking", "text", "tool_use", "thinking", "tool_use"]
    assert [block.type for block in final.content] == kinds
    assert (final.content[0].thinking, final.content[2].input) == ("Let me see.", {"path": "a.png"})
    assert (final.stop_reason, final.usage.cache_read_input_tokens) == ("tool_use", 4)


def test_openai_responses(body, model):
    import openai
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    assert_fits(ResponseCreateParamsStreaming, body("responses"))
    model.script(REPLY)
    with (
        openai.OpenAI(base_url=model.url, api_key="k", _strict_response_validation=True) as client,
        client.responses.stream(model="m", input="Go.") as stream,
    ):
        final = stream.get_final_response()
    assert [item.type for item in final.output] == ["reasoning", "message", *["function_call"] * 2]
    assert (final.output_text, final.usage.input_tokens_details.cached_tokens) == ("First this.", 4)


def test_openai_chat(body, model):
    import openai
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    sent = body("chat")
    del sent["messages"][2]["reasoning_content"]  # Other makers' addition to the format.
    assert_fits(CompletionCreateParamsStreaming, sent)
    model.script(REPLY)
    with (
        openai.OpenAI(base_url=model.url, api_key="k", _strict_response_validation=True) as client,
        client.chat.completions.stream(model="m", messages=[]) as stream,
    ):
        message = stream.get_final_completion().choices[0].message
    assert [each.function.name for each in message.tool_calls] == ["read", "bash"]


def test_gemini(body, model):
    from google.genai import Client, types

    sent = body("gemini")
    assert sent.keys() == {"systemInstruction", "contents", "tools", "generationConfig"}
    # These models refuse a field that they do not know.
    config = sent["generationConfig"] | {
        name: sent[name] for name in ("systemInstruction", "tools")
    }
    types.GenerateContentConfig.model_validate(config)
    assert len(TypeAdapter(list[types.Content]).validate_python(sent["contents"])) == 6
    model.script(REPLY)
    options = {"base_url": model.url.removesuffix("/v1"), "api_version": "v1"}
    with Client(vertexai=False, api_key="k", http_options=options) as client:
        chunks = list(client.models.generate_content_stream(model="m", contents="Go."))
    assert model.requests[-1].path == model.requests[0].path
    parts = [part for chunk in chunks for part in chunk.parts]
    calls = [(p.function_call.name, bool(p.thought_signature)) for p in parts if p.function_call]
    assert calls == [("read", True), ("bash", False)]
    assert chunks[-1].candidates[0].finish_reason is types.FinishReason.STOP
    assert chunks[-1].usage_metadata.cached_content_token_count == 4
