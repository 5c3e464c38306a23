"""Tool calls as servers really stream them, and the names of tools on the wire."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp_agent.accumulator import MessageAccumulator
from taskp_agent.tool_resolution import wire_names

ARGUMENTS = st.dictionaries(st.text(max_size=3), st.text('{}" a', max_size=5) | st.just({"k": {}}))
CALLS = st.lists(st.tuples(st.sampled_from(["read", "bash"]), ARGUMENTS), min_size=1, max_size=4)


def assemble(pieces):
    assembly = MessageAccumulator()
    for piece in pieces:
        list(assembly.add({"choices": [{"delta": {"tool_calls": [piece]}}]}))
    calls = assembly.message()["tool_calls"]
    assert len({call["id"] for call in calls} - {""}) == len(calls)
    return [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]


@pytest.mark.parametrize("indexes", ["counted", "zero", "none"])
@pytest.mark.parametrize("ids", ["once", "repeated", "same for all", "none"])
@given(calls=CALLS, size=st.integers(1, 30), names_repeat=st.booleans())
def test_each_call_comes_out_once(indexes, ids, calls, size, names_repeat):
    pieces = []
    for number, (name, arguments) in enumerate(calls):
        text = json.dumps(arguments)
        for at in range(0, len(text), size):
            function = {"arguments": text[at : at + size]}
            piece = {"function": function | ({"name": name} if names_repeat or not at else {})}
            if indexes != "none":
                piece["index"] = number if indexes == "counted" else 0
            if ids != "none" and (ids == "repeated" or not at):
                piece["id"] = "call" if ids == "same for all" else f"call{number}"
            pieces.append(piece)
    if ids == "same for all" and indexes != "counted":
        # Nothing tells an equal call from one that is sent twice.
        calls = [each for at, each in enumerate(calls) if each not in calls[:at]]
    assert assemble(pieces) == calls


@pytest.mark.parametrize("again", [{"name": "bash"}, {}])
def test_a_call_that_is_streamed_and_then_sent_whole_runs_once(again):
    functions = [{"name": "bash", "arguments": '{"n":'}, {"arguments": "1}"}]
    functions.append(again | {"arguments": '{"n": 1}'})
    pieces = [{"index": 0, "id": "a", "function": function} for function in functions]
    assert assemble(pieces) == [("bash", {"n": 1})]


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", " ", "a"])), st.integers(1, 9))
def test_streamed_text_is_split_from_reasoning_wherever_it_is_cut(words, size):
    text, answer, shown = "".join(words) + ".", MessageAccumulator(), ""
    for at in range(0, len(text), size):
        pieces = answer.add({"choices": [{"delta": {"content": text[at : at + size]}}]})
        shown += "".join(piece for piece, reasoning in pieces if not reasoning)
    assert shown.strip() == answer.readable()["content"].strip()
    assert answer.message()["content"] == text


def test_interleaved_calls_and_calls_without_arguments():
    pieces = [
        {"index": 0, "id": "a", "function": {"name": "read", "arguments": '{"n":'}},
        {"index": 1, "id": "b", "function": {"name": "list", "arguments": ""}},
        {"index": 1, "id": "c", "function": {"name": "list", "arguments": ""}},
        {"index": 0, "function": {"arguments": "1}"}},
        {"index": 2, "id": "d", "function": {"name": "read", "arguments": {"n": 2}}},
        {"index": 2, "id": "e", "function": {"arguments": ""}},
    ]
    assert assemble(pieces) == [("read", {"n": 1}), ("list", {}), ("list", {}), ("read", {"n": 2})]


def test_a_character_cut_between_chunks_is_whole_again():
    assembly = MessageAccumulator()
    for half in ("\ud83d", "\ude00"):
        list(assembly.add({"choices": [{"delta": {"content": half}}]}))
    assert assembly.message()["content"] == "😀"


@given(st.lists(st.text("a._- é1", max_size=4) | st.text("ab", min_size=63, max_size=70)))
def test_wire_names_are_valid_unique_and_independent_of_their_neighbours(names):
    wired = wire_names(names)
    assert len(set(wired)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in wired)
    for name in names:
        assert wired[names.index(name)] == wire_names([name])[0]
