"""The examples in docs/providers.md."""

import re
from pathlib import Path

from taskp.testing import Reply
from taskp_agent import EXAMPLE_MODEL
from taskp_agent.models import find_model

PAGE = (Path(__file__).parents[3] / "docs/providers.md").read_text()


def test_the_provider_for_another_format_runs_a_tool(project, model):
    project.plugin("acme", re.search(r"### Another format.*?```python\n(.*?)```", PAGE, re.S)[1])
    project.config(f'[ai.providers.acme]\nbase_url = "{model.url}"\n')
    project.skill("a", "---\nmode: agent\nmodel: acme/x\n---\nGo.\n")
    end = {"end": "done", "read": 12, "wrote": 3}
    model.script(
        Reply(events=[{"run": "bash", "with": {"command": "echo $((6*7))"}}, end]),
        Reply(events=[{"say": "It is "}, {"say": "42."}, end]),
    )
    report = project.run("run", "a", "--json", env={"ACME_API_KEY": "key"}).json
    assert (report["output"], report["usage"]["input_tokens"]) == ("It is 42.\n", 24)
    assert model.requests[1].body["turns"][-1] == {"from": "tool", "say": "42\n"}


def test_the_page_names_the_model_of_the_hints_which_has_a_price(project):
    assert set(re.findall(r"claude-[\w-]+", PAGE)) == {EXAMPLE_MODEL}
    workspace = project.workspace()
    assert find_model(workspace, f"anthropic/{EXAMPLE_MODEL}").price(workspace)
