"""The Chat Completions transport."""

import json
import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp import providers
from taskp.testing import Reply, call
from taskp.transport.exchange import events

STOP = b'data: {"choices": [{"delta": {"content": "ok"}, "finish_reason": "stop"}]}\n\n'


@pytest.fixture
def run(project, model):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    model.configure(project, more="max_retries = 0")
    return lambda: project.run("run", "a")


def test_one_connection_serves_every_turn(run, model):
    model.script(call("bash", command="true"), call("bash", command="true"), "done")
    assert run().out == "done\n"
    assert len({request.port for request in model.requests}) == 1


def test_a_connection_that_the_server_closed_between_turns_is_made_anew(run, model):
    function = {"name": "bash", "arguments": '{"command": "true"}'}
    message = {"role": "assistant", "content": None, "tool_calls": [{"function": function}]}
    whole = {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
    # The server leaves without saying so, as when its keep-alive time runs out.
    model.script(Reply(body=whole, end="drop"), "done")
    assert run().out == "done\n"
    assert len({request.port for request in model.requests}) == 2


def test_a_server_that_lingers_after_done_does_not_hold_the_run(run, model):
    model.script(Reply(events=[STOP, b"data: [DONE]\n\n"], end="stall"))
    assert run().out == "ok\n"


def test_comments_alone_are_a_stall(project, run, model):
    def comments():
        while True:
            time.sleep(0.02)
            yield b": still here\n\n"

    model.configure(project, more="max_retries = 0\nidle_timeout_ms = 200")
    model.script(Reply(events=comments()))
    assert "stalled" in run().err


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(events=[b'error: {"code": 400, "message": "no slot"}\n\n']), "HTTP 400: no slot"),
        (Reply(events=[b"data: <html>\n\n"]), "<html>"),
        (Reply(events=[b'data: {"choices": [{"del']), "ended before"),
        (Reply(headers={"Content-Type": "text/html"}), "sent a web page"),
        (Reply(status=404), "base_url"),
        (Reply(body={"msg": "no such route"}), "no such route"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "moved to /elsewhere"),
    ],
)
def test_odd_failures_are_named(run, model, reply, said):
    model.script(reply)
    result = run()
    assert (result.code, len(model.requests)) == (1, 1)
    assert said in result.err


def test_a_local_server_that_is_down_is_reported_at_once(project, run, model):
    model.configure(project)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        project.config(f'[ai.providers.mock]\nbase_url = "http://{address}/v1"\n')
        result = run()
    assert f"cannot connect to {address}" in result.err and "start the server" in result.err
    assert "retrying" not in result.err


@given(
    st.lists(st.dictionaries(st.text(), st.text(), min_size=1, max_size=2), max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", " "]),
    st.sampled_from(["", ": ping\n\n", "data:\n\n", "event: message\nid: 1\n"]),
    st.sampled_from([None, 1]),
)
def test_events_survive_any_framing(items, newline, space, noise, indent):
    frames = (json.dumps(item, indent=indent, ensure_ascii=False).split("\n") for item in items)
    text = "".join(noise + "".join(f"data:{space}{x}\n" for x in lines) + "\n" for lines in frames)
    wire = f"{text}data: [DONE]\n\ndata: 1\n\n".replace("\n", newline).encode()
    assert list(events(line + b"\n" for line in wire.split(b"\n"))) == items


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, {"error": {"message": "maximum context length is 8192"}}, "ContextOverflowError"),
        (400, {"error": {"message": "exceeds the available context size"}}, "ContextOverflowError"),
        (413, "<html>Too large</html>", "ContextOverflowError"),
        (400, [{"error": {"message": "API key not valid."}}], "AuthenticationError"),
        (403, {"error": {"type": "access_terminated_error"}}, "ProviderError"),
        (429, {"error": {"message": "input tokens exceed the token limit"}}, "TransientError"),
        (529, "", "TransientError"),
        (200, {"error": {"type": "overloaded_error"}}, "TransientError"),
        (200, {"error": {"type": "api_error"}}, "TransientError"),
        (200, {"error": {"type": "timeout_error"}}, "TransientError"),
        (200, {"error": {"code": 502, "message": "upstream"}}, "TransientError"),
        (200, {"error": "no model"}, "ProviderError"),
    ],
)
def test_errors_are_classed(status, body, kind):
    assert type(providers.error_for(status, body)) is getattr(providers, kind)


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)]
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    assert providers.error_for(429, "", header).retry_after == seconds
