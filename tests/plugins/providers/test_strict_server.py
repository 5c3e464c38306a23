"""The scripted server refuses what the real ones refuse."""

import copy
import http.client
import json
from contextlib import closing

import pytest

from taskp.testing import Reply, call


def swap(items, first, second):
    items[first], items[second] = items[second], items[first]


def turn(body):
    return body["messages"][1]["content"]


@pytest.mark.parametrize(
    ("api_type", "change", "said"),
    [
        ("anthropic", lambda b: b["system"][1].update(text="Other."), "different conversation"),
        ("anthropic", lambda b: b["tools"].pop(), "different conversation"),
        ("anthropic", lambda b: b["messages"][0].update(content="No."), "different conversation"),
        ("anthropic", lambda b: swap(turn(b), 1, 2), "out of order"),
        ("anthropic", lambda b: turn(b).pop(0), "missing"),
        ("anthropic", lambda b: turn(b)[0].update(thinking="Edited."), "was changed"),
        ("anthropic", lambda b: turn(b)[2].pop("signature"), "missing"),
        ("anthropic", lambda b: b["messages"].pop(1), "has no call"),
        ("anthropic", lambda b: b["messages"][2]["content"].pop(), "has no result"),
        ("gemini", lambda b: b["contents"][1]["parts"][1].pop("thoughtSignature"), "missing"),
        ("gemini", lambda b: swap(b["contents"][1]["parts"], 1, 2), "out of order"),
        ("gemini", lambda b: b["contents"].pop(1), "has no call"),
        ("responses", lambda b: b["input"].pop(1), "missing"),
        ("responses", lambda b: swap(b["input"], 1, 2), "out of order"),
        ("responses", lambda b: b["input"].pop(), "has no result"),
        ("chat", lambda b: b["messages"].pop(2), "has no call"),
        ("chat", lambda b: b["messages"].insert(4, b["messages"][1]), "has no result"),
    ],
)
def test_a_changed_conversation_is_refused(run, model, api_type, change, said):
    model.script(Reply(reasoning="Hm.", calls=[call("read", path="a"), call("read", path="b")]))
    model.always = "done"
    assert run(api_type).ok
    request = model.requests[1]
    change(body := copy.deepcopy(request.body))
    with closing(http.client.HTTPConnection("127.0.0.1", model.port)) as connection:
        connection.request("POST", request.path, json.dumps(body))
        response = connection.getresponse()
        assert response.status == 400 and said in response.read().decode()
