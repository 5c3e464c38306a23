"""What counts as an answer, and what is tried again."""

import signal

import pytest

from taskp.testing import Reply, call

ON_FAILURE = "hooks: {on_failure: touch failed}"
AT_ONCE = {"Retry-After": "0"}
SCHEMA = """
    output_schema:
      type: object
      required: [ok]
      additionalProperties: false
      properties: {ok: {type: boolean}, note: {type: [string, "null"], maxLength: 20}}
"""


def test_stdout_gets_the_final_answer_alone(agent, model):
    model.script(
        Reply(text="Let me look.", calls=[call("bash", command="echo $((6*7))")]), "**42**"
    )
    result = agent()
    assert (result.code, result.out) == (0, "**42**\n")
    assert "Let me look.\n→ bash echo $((6*7))\n" in result.err
    assert "mock/m: 2 requests, 20 tokens in, 10 out" in result.err
    assert model.requests[1].results == ["42\n"]


def test_quiet_says_nothing_on_stderr(agent, model):
    model.script(call("bash", command="true"), "done")
    assert agent("--quiet")[1:] == ("done\n", "")


def test_json_adds_usage(agent, model):
    model.script(call("bash", command="true"), Reply(text="done", input_tokens=90, cached_tokens=8))
    report = agent("--json").json
    assert report["output"] == "done\n"
    assert report["usage"] == {
        "requests": 2,
        "input_tokens": 100,
        "output_tokens": 10,
        "cached_tokens": 8,
    }


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (call("bash", command="true"), "the limit of 2 steps"),
        (Reply(text="half", finish="length"), "cut off"),
        (Reply(calls=[call("bash", command="touch ran")], finish="length"), "cut off"),
        (Reply(text="half", finish="content_filter"), "filtered"),
        (Reply(text="half", finish="network_error"), "aborted the response"),
        (Reply(text="half", finish="novel"), "finish_reason: novel"),
        (Reply(text="half", end="cut"), "ended before the answer was finished"),
        (Reply(calls=[call("bash", command="touch ran")], end="drop"), "mock/m"),
        (Reply(events=[]), "ended before the answer was finished"),
        (Reply(), "answer is empty"),
        ("<think>Let me see", "answer is empty"),
        ('<tool_call>{"name": "bash"}</tool_call>', "wrote a tool call as text"),
        (Reply(events=[{"error": {"message": "no slot"}}]), "no slot"),
        (Reply(body={"error": "no model loaded"}), "no model loaded"),
        (
            Reply(status=404, body={"error": {"message": "unknown model"}}),
            "HTTP 404: unknown model",
        ),
    ],
)
def test_only_a_finished_answer_is_a_success(project, agent, model, reply, said):
    model.configure(project, more="max_retries = 0\n[cli]\nmax_agent_steps = 2")
    model.always = reply
    result = agent(head=ON_FAILURE)
    assert (result.code, result.out) == (1, "")
    assert said in result.err
    assert "Traceback" not in result.err
    assert (project.root / "failed").exists()
    assert not (project.root / "ran").exists()


def test_a_retry_runs_no_tool_twice(project, agent, model):
    count = call("bash", command="echo x >> count")
    model.script(Reply(calls=[count], end="cut"), count, Reply(status=503, headers=AT_ONCE), "done")
    assert agent().out == "done\n"
    assert (project.root / "count").read_text() == "x\n"
    assert model.requests[2].body == model.requests[3].body


def test_retry_after_is_waited_for(agent, model):
    model.script(Reply(status=429, headers={"Retry-After": "0.2"}), "done")
    result = agent()
    assert result.out == "done\n"
    assert "HTTP 429: scripted failure; retrying in 0.2 s" in result.err


def test_retries_come_to_an_end(agent, model):
    model.always = Reply(status=500, headers=AT_ONCE)
    assert agent().code == 1
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=400),
        Reply(status=429, headers={"Retry-After": "86400"}),
        Reply(status=429, body={"error": {"code": "insufficient_quota", "message": "Pay."}}),
    ],
)
def test_what_no_short_wait_mends_is_sent_once(agent, model, reply):
    model.always = reply
    assert agent().code == 1
    assert len(model.requests) == 1


def test_a_refused_key_is_one_line_that_names_its_variable(project, agent, model):
    key = project.env["MOCK_API_KEY"]
    model.always = Reply(status=401, body={"error": {"message": f"Bad key\n{key}"}})
    result = agent()
    assert result.err.startswith(
        "error: step 1 (a) failed: mock/m refused the key in MOCK_API_KEY"
        " (HTTP 401: Bad key ********)\n"
    )
    assert (result.code, len(model.requests)) == (1, 1)


def test_a_stalled_stream_times_out(project, agent, model):
    model.configure(project, more="idle_timeout_ms = 200\nmax_retries = 0")
    model.script(Reply(text="and then", end="stall"))
    result = agent()
    assert result.code == 1
    assert "stalled: no data for 0.2 s" in result.err


@pytest.mark.parametrize("reply", [Reply(end="stall"), call("bash", command="sleep 600")])
def test_the_skills_timeout_covers_model_and_tools(agent, model, reply):
    model.always = reply
    result = agent(head="timeout: 500")
    assert result.code == 1
    assert "timed out after 500 ms" in result.err


@pytest.mark.parametrize(
    "reply", [Reply(text="a", end="stall"), Reply(status=429, headers={"Retry-After": "290"})]
)
def test_ctrl_c_ends_a_wait_and_runs_after(project, model, reply):
    project.skill("a", "---\nmode: agent\nhooks: {after: touch after}\n---\nGo.\n")
    model.always = reply
    process = project.spawn("run", "a")
    project.wait_for(lambda: model.requests)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert (project.root / "after").exists()


def test_reasoning_and_opaque_fields_go_back_unchanged(agent, model):
    signed = {"google": {"thought_signature": "sig"}}
    function = {"name": "bash", "arguments": '{"command":  "true"}'}
    deltas = [
        {"reasoning_content": "First "},
        {"reasoning_content": "this.", "reasoning_details": [{"data": "x"}]},
        {"tool_calls": [{"id": "c", "function": function, "extra_content": signed}]},
    ]
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    model.script(Reply(events=[*events, {"choices": [{"finish_reason": "stop"}]}]), "done")
    assert agent().out == "done\n"
    assert model.requests[1].messages[2] == {
        "role": "assistant",
        "content": "",
        "reasoning_content": "First this.",
        "reasoning_details": [{"data": "x"}],
        "tool_calls": [
            {"id": "c", "type": "function", "function": function, "extra_content": signed}
        ],
    }


def test_output_schema_makes_the_answer_json(agent, model):
    model.script('Here it is:\n```json\n{"ok": true,\n "note": null}\n```')
    assert agent(head=SCHEMA).out == '{"ok": true, "note": null}\n'
    assert '"maxLength": 20' in model.requests[0].system


def test_json_has_the_parsed_answer(agent, model):
    model.script('{"ok": true}')
    assert agent("--json", head=SCHEMA).json["answer"] == {"ok": True}


def test_reasoning_in_think_tags_is_not_the_answer(agent, model):
    model.script("<think>\nSix sevens.\n</think>\n\n42")
    result = agent("-v")
    assert result.out == "42\n" and "Six sevens." in result.err


def test_an_empty_answer_is_not_captured(project, model):
    fences = "```agent capture=notes\nWrite.\n```\n\n```bash\necho {{notes}} > published\n```\n"
    project.skill("s", f"---\ndescription: d\n---\n{fences}")
    model.script(call("bash", command="true"), Reply())
    assert "answer is empty" in project.run("run", "s").err
    assert not (project.root / "published").exists()


@pytest.mark.parametrize(("first", "told"), [('{"ok": "yes"}', "$.ok"), ("Fine.", "not JSON")])
def test_an_answer_that_does_not_fit_gets_a_second_try(agent, model, first, told):
    model.script(first, '{"ok": false}')
    assert agent(head=SCHEMA).json == {"ok": False}
    assert told in model.requests[1].messages[-1]["content"]


def test_there_is_no_third_try(agent, model):
    model.always = '{"ok": NaN}'
    result = agent(head=SCHEMA)
    assert (result.code, result.out, len(model.requests)) == (1, "", 2)
    assert "did not match output_schema" in result.err


def test_a_faulty_schema_is_refused_before_any_request(project, agent, model):
    result = agent(head="output_schema: {type: objekt}")
    assert (result.code, model.requests) == (3, [])
    assert "SKILL.md:3" in result.err
    assert (
        "output_schema is not a valid JSON Schema"
        in project.run("check").err + project.run("check").out
    )


def test_a_schema_reference_is_never_fetched(agent, model):
    model.always = "{}"
    result = agent(head=f'output_schema: {{"$ref": "{model.url}/schema"}}')
    assert result.code == 3
    assert "which is not in it" in result.err


def only(finish, **delta):
    return Reply(events=[{"choices": [{"delta": delta, "finish_reason": finish}]}])


def test_an_answer_that_comes_as_parts_is_not_lost(agent, model):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "hi"}]
    model.script(call("bash", command="true"), only("stop", content=parts))
    assert agent().out == "hi\n"


def test_stopping_for_a_call_that_never_comes_is_no_answer(project, agent, model):
    model.configure(project, more="max_retries = 0")
    model.script(call("bash", command="true"), only("tool_calls", content="Let me look."))
    result = agent()
    assert (result.code, result.out) == (1, "") and "sent no tool call" in result.err


def test_a_chunk_of_another_shape_is_named(agent, model):
    model.script(Reply(events=[{"choices": [None]}]))
    result = agent()
    assert result.code == 1 and "an invalid Chat Completions chunk" in result.err


def test_an_empty_schema_still_asks_for_json(agent, model):
    model.script("Fine.", "[1,\n 2]")
    assert agent(head="output_schema: {}").out == "[1, 2]\n"
    assert "must be JSON" in model.requests[0].system


def test_an_answer_that_masking_would_break_is_no_success(agent, model):
    model.always = '{"n": 12345678}'
    head = "output_schema: {type: object}\ninputs: [{name: pin, type: password, env: PIN}]"
    result = agent(head=head, env={"PIN": "12345678"})
    assert (result.code, result.out) == (1, "")


def test_null_in_a_schema_is_null_but_for_the_name_of_a_type(agent, model):
    model.script("null")
    assert agent(head="output_schema: {type: [string, null], enum: [a, null]}").out == "null\n"


def test_tools_that_are_all_commented_out_leave_none(agent, model):
    model.script("Done.")
    assert agent(head="tools:\n#  - read").code == 0
    assert model.requests[0].tools == []
