"""`--record`, and replay."""

import json
import re

import pytest

from taskp.testing import call
from taskp_skill_tests.prompts import is_same

FRONT = "tools: [bash, read]\ninputs: [{name: pin, type: password, message: Pin?}]"
STEP = "```agent\nOn {{__date__}} at {{__timestamp__}}, {{__run_id__}} reads {{__cwd__}}.\n```\n"
CASES = """
- name: Writes the notes
  inputs: {pin: sesame-42}
  env: {API_TOKEN: token-of-the-case}
  files: {a.txt: "file with token-of-the-case"}
  stubs: {git: {stdout: "log with sesame-42"}}
  expect: {calls: git log, stdout: [The notes, Nested], prompt: file with}
"""


def answer(request):
    if "Inner" in request.prompt:
        return "Nested"
    folder = re.search(r"reads (\S+)\.", request.prompt)[1]
    turns = [call("bash", command="git log"), call("read", path=f"{folder}/a.txt"), "The notes"]
    return turns[len(request.results)]


def test_a_recording_replays_without_a_model_until_the_prompt_changes(project, model, suite):
    suite.write("```agent\nInner.\n```\n", name="inner", cases=None)
    tests = suite.write(STEP, "taskp run inner", front=FRONT, cases=CASES).parent
    assert "--record" in suite.failures()["Writes the notes"][0][0]
    assert model.requests == []

    model.always = answer
    suite.passes("--record")
    (recording,) = (tests / "recordings").iterdir()
    text = recording.read_text()
    assert len(model.requests) == len(json.loads(text)["attempts"][0]) == 4
    for hidden in "sesame-42", "token-of-the-case", "mock-key", "taskp-test-", "tskp_":
        assert hidden not in text
    assert "On <date> at <time>, <id> reads <scratch>/home/project." in text

    suite.passes(env={"MOCK_API_KEY": "", "TZ": "Pacific/Kiritimati"})
    suite.write(STEP.replace("reads", "edits"), front=FRONT, cases=CASES)
    ((message,),) = suite.failures()["Writes the notes"]
    assert "\n-On <date> at <time>, <id> reads " in message
    assert "\n+On <date> at <time>, <id> edits " in message
    assert len(model.requests) == 4

    ((message,),) = suite.failures("--record", env={"MOCK_API_KEY": ""})["Writes the notes"]
    assert "MOCK_API_KEY is not set" in message
    assert recording.read_text() == text

    recording.write_text('{"version": 1, "attempts": [[{}]]}')
    assert "cannot use the recording" in suite.run().err


@pytest.mark.parametrize("api_type", ["anthropic", "responses", "gemini"])
def test_a_provider_gets_its_own_turns_back_while_recording(project, model, suite, api_type):
    model.configure(project, api_type)
    model.script(call("bash", command="true"), "done")
    cases = "- {name: a, expect: {stdout: done}}\n- {name: b, model: own, expect: {stdout: own}}"
    long = "Work.\n" * 20_000  # More than a pipe holds.
    suite.write(f"```agent\n{long}```\n", front="tools: [bash]", cases=cases)
    suite.passes("--record")
    suite.passes()
    assert len(model.requests) == 2


def test_the_users_budget_limits_a_recording(project, model, suite):
    model.configure(project, more="budget = { steps = 2 }")
    model.always = call("bash", command="true")
    suite.write("```agent\nWork.\n```\n", cases="- {name: a, expect: {status: success}}")
    assert "2 of 2 steps" in str(suite.failures("--record"))
    assert len(model.requests) == 2


def test_only_the_day_of_the_recording_stands_for_any_date():
    assert is_same(["due <date>, since 2020-01-01"], "due 2031-05-06, since 2020-01-01")
    assert not is_same(["due <date>, since 2020-01-01"], "due 2031-05-06, since 2020-01-02")
    assert not is_same(["due <date>"], "due tomorrow")
