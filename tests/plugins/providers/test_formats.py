"""What holds for the Anthropic, Gemini, Responses and Ollama formats alike."""

import json

import pytest

from taskp import TaskpError
from taskp.testing import Reply, call
from taskp.testing.wire_formats import SIGNATURE
from taskp.transport import strict_schema

SIGNED = ["anthropic", "gemini", "responses"]
FORMATS = [*SIGNED, "ollama"]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)
SCHEMA = "output_schema: {type: object, required: [n], properties: {n: {type: number, maximum: 9}}}"


@pytest.mark.parametrize(
    ("api_type", "path", "header"),
    [
        ("anthropic", "/v1/messages", "x-api-key"),
        ("gemini", "/v1/models/m:streamGenerateContent?alt=sse", "x-goog-api-key"),
        ("responses", "/v1/responses", "authorization"),
    ],
)
def test_tools_run_and_reasoning_goes_back(project, run, model, api_type, path, header):
    calls = [call("bash", command="echo $((6*7))"), call("bash", command="echo $((7*8))")]
    plan = call("todo", action="add", section="Plan", items=["pack"])
    model.script(
        Reply(reasoning="Let me see.", text="First this.", calls=calls, cached_tokens=4),
        Reply(reasoning="A plan.", calls=[plan]),
        "All done.",
    )
    result = run(api_type, head="tools: [bash, todo]")
    assert (result.error, result.output) == (None, "All done.\n")
    assert result.extra["usage"] == {
        "requests": 3,
        "input_tokens": 30,
        "output_tokens": 15,
        "cached_tokens": 4,
    }
    last = model.requests[-1]
    assert last.path == path
    assert last.headers[header].endswith(project.env["MOCK_API_KEY"])
    assert last.results[:2] == ["42\n", "56\n"] and "#1 pack" in last.results[2]
    sent = json.dumps(last.messages)
    assert all(text in sent for text in (SIGNATURE, "Let me see.", "First this."))
    assert '"text": ""' not in sent
    assert len({request.port for request in model.requests}) == 1


@pytest.mark.parametrize("api_type", FORMATS)
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(text="half", finish="length"), "cut off"),
        (Reply(calls=[call("bash", command="touch ran")], finish="length"), "cut off"),
        (Reply(text="half", finish="content_filter"), "filtered"),
        (Reply(text="half", finish="novel"), "finish_reason: novel"),
        (Reply(text="half", end="cut"), "before"),
        (Reply(events=[]), "before"),
        (Reply(calls=[call("bash", command="touch ran")], end="drop"), "mock/m"),
        (Reply(text="and then", end="stall"), "stalled"),
        (Reply(status=401), "refused the key in MOCK_API_KEY"),
        (Reply(status=500), "HTTP 500: scripted failure"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "moved to /elsewhere"),
    ],
)
def test_only_a_finished_answer_is_a_success(project, run, model, api_type, reply, said):
    model.script(reply)
    idle = 300 if reply.end == "stall" else 60_000
    result = run(api_type, ai=f"max_retries = 0\nidle_timeout_ms = {idle}")
    assert (result.exit_code, result.output) == (1, "")
    assert said in result.error.message
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("api_type", FORMATS)
def test_rate_limits_and_overflows_are_recovered_from(run, model, api_type):
    model.context_length = 16_384
    model.script(
        Reply(status=429, headers={"Retry-After": "900", "Retry-After-Ms": "1"}),
        Reply(reasoning="Count.", calls=[call("bash", command="seq 4000")]),
        Reply(status=400, body={"error": {"message": "prompt is too long"}}),
        "I counted.",
        "done",
    )
    assert run(api_type, ai="").output == "done\n"
    restarted = json.dumps(model.requests[4].messages)
    assert "I counted." in restarted and SIGNATURE not in restarted


@pytest.mark.parametrize(("status", "advice", "requests"), [(500, "false", 1), (400, "true", 2)])
def test_the_server_can_say_whether_to_retry(run, model, status, advice, requests):
    model.script(Reply(status=status, headers={"x-should-retry": advice}), "done")
    run("anthropic", ai="")
    assert len(model.requests) == requests


@pytest.mark.parametrize("api_type", FORMATS)
def test_images_reach_the_model(project, run, model, api_type):
    project.write("a.png", PNG)
    model.script(call("read", path="a.png"), "done")
    assert run(api_type, head="context: [{type: image, path: a.png}]").ok
    assert json.dumps(model.requests[1].messages).count("iVBORw0KGgo") == 2


@pytest.mark.parametrize("api_type", [*FORMATS, "chat"])
def test_a_schema_is_sent_as_structured_output_until_it_is_refused(run, model, api_type):
    model.script(Reply(status=400), '{"n": 10}', '{"n": 1}')
    assert run(api_type, head=f"tools: []\n{SCHEMA}").extra["answer"] == {"n": 1}
    closed = ['"additionalProperties": false' in json.dumps(r.body) for r in model.requests]
    assert closed == [True, False, False]


def test_a_strict_schema_is_closed_and_has_no_bounds():
    properties = {"a": {"enum": ["x", None]}, "b": {"type": "string", "maxLength": 3}}
    schema = {"type": "object", "required": ["a"], "properties": properties}
    assert strict_schema(schema, all_required=True) is None
    assert strict_schema(schema) == schema | {
        "properties": {
            "a": {"enum": ["x", None], "type": ["string", "null"]},
            "b": {"type": "string"},
        },
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    "inner", [{}, True, {"$ref": "#"}, {"type": "object"}, {"type": "array"}, {"enum": [[1]]}]
)
def test_a_schema_that_closing_would_change_is_not_strict(inner):
    assert strict_schema({"type": "object", "properties": {"a": inner}}) is None


@pytest.mark.parametrize(
    ("name", "variable", "path"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", "/v1/messages"),
        ("openai", "OPENAI_API_KEY", "/v1/responses"),
        ("google", "GEMINI_API_KEY", "/v1/models/x:streamGenerateContent?alt=sse"),
        ("kimi-coding", "KIMI_API_KEY", "/v1/messages"),
        ("openrouter", "OPENROUTER_API_KEY", "/v1/chat/completions"),
    ],
)
def test_each_provider_sends_its_own_key(project, run, model, name, variable, path):
    project.config(f'[ai.providers.{name}]\nbase_url = "{model.url}"\n')
    project.env |= {"OPENAI_API_KEY": "foreign", "ANTHROPIC_API_KEY": "foreign", variable: "own"}
    model.script(call("bash", command="true"), "done")
    assert run("chat", model=f"{name}/x").output == "done\n"
    headers = str(model.requests[0].headers)
    assert model.requests[0].path == path
    assert "own" in headers and "foreign" not in headers


@pytest.mark.parametrize("api_type", [*FORMATS, "chat"])
def test_headers_are_sent_and_their_variables_are_kept_from_the_model(
    project, run, model, api_type
):
    project.env["TEAM"] = "the-platform-team-7"
    model.script(call("bash", command="echo [$TEAM] the-platform-team-7"), "done")
    assert run(api_type, own='headers = { x-team = "t ${TEAM}", user-agent = "mine" }').ok
    headers = model.requests[0].headers
    assert (headers["x-team"], headers["user-agent"]) == ("t the-platform-team-7", "mine")
    assert model.requests[1].results == ["[] ********\n"]


@pytest.mark.parametrize("header", ["Authorization", "X-Api-Key"])
def test_a_key_that_is_written_in_a_header_is_masked(run, model, header):
    model.script(Reply(status=403, body={"error": "sk-live-0123456789 is revoked"}))
    result = run("chat", own=f'headers.{header} = "Bearer sk-live-0123456789"')
    assert "******** is revoked" in result.error.message


@pytest.mark.parametrize(
    ("api_type", "own", "said"),
    [
        ("chat", 'headers.a = "${UNSET}"', "UNSET, which is not set"),
        ("chat", 'headers.a = "x\\r\\nHost: b"', "line break"),
        ("anthropic", 'parameters.reasoning_effort = "low"', "output_config"),
        ("gemini", 'parameters.reasoning_effort = "low"', "thinkingLevel"),
        ("responses", 'parameters.extra_headers.a = "b"', "`headers`"),
        ("responses", "parameters.drop_params = true", "remove it"),
    ],
)
def test_a_bad_setting_is_refused_before_anything_runs(run, model, api_type, own, said):
    with pytest.raises(TaskpError) as caught:
        run(api_type, own=own)
    assert said in f"{caught.value.message} {caught.value.hint}"
    assert (caught.value.code, model.requests) == (4, [])


@pytest.mark.parametrize(
    ("api_type", "expected"),
    [
        ("anthropic", {"max_tokens": 9, "temperature": 0.5}),
        ("responses", {"max_output_tokens": 9, "temperature": 0.5}),
        ("gemini", {"generationConfig": {"maxOutputTokens": 9, "temperature": 0.5}}),
        ("ollama", {"options": {"num_predict": 9, "temperature": 0.5, "num_ctx": 16_384}}),
    ],
)
def test_the_common_parameters_work_everywhere(run, model, api_type, expected):
    model.script("done")
    assert run(api_type, own="parameters = { max_tokens = 9, temperature = 0.5 }").ok
    assert {name: model.requests[0].body[name] for name in expected} == expected
