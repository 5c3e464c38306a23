"""Opt-in: TASKP_TEST_MODEL_URL names a server, such as llama.cpp's, that speaks three protocols.

TASKP_TEST_MODEL names the model, if the server cares.
"""

import os

import pytest

URL = os.environ.get("TASKP_TEST_MODEL_URL")


@pytest.mark.skipif(not URL, reason="TASKP_TEST_MODEL_URL is not set")
@pytest.mark.parametrize("api_type", ["chat", "anthropic", "responses"])
def test_a_real_model_calls_a_tool_and_answers(project, api_type):
    project.config(f'[ai.providers.real]\nbase_url = "{URL}"\napi_type = "{api_type}"\n')
    project.write(".taskp/SYSTEM.md", "You are a helpful assistant.")  # Short, for a tiny model.
    project.skill("a", "---\nmode: agent\ntools: [bash]\n---\nUse bash to run: echo hello\n")
    name = os.environ.get("TASKP_TEST_MODEL", "any")
    result = project.run("run", "a", "--model", f"real/{name}", "--json", "-v", timeout=280)
    assert result.code == 0, result.err
    assert "→ bash echo hello\n  hello\n" in result.err
    assert result.json["output"].strip()
    assert result.json["usage"]["requests"] >= 2
    assert result.json["usage"]["input_tokens"] > 0
