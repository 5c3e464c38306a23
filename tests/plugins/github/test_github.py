"""taskp under GitHub Actions."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

CHECKOUT = Path(__file__).parents[3]
SKILL = """
    ---
    description: Ship
    inputs: [{name: token, type: password, default: "", required: false}, {name: note, default: hi}]
    ---
    # Build | {{note}}

    ```bash
    printf built; printf open >&2
    ```

    # Ship

    ```bash
    echo {{token}} >&2
    test {{note}} = hi
    ```
"""


@pytest.fixture(autouse=True)
def job(project):
    project.env |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(project.root),
        "GITHUB_STEP_SUMMARY": str(project.root / "summary"),
        "GITHUB_OUTPUT": str(project.root / "output"),
    }
    project.skill("ship", SKILL)


def commands(log):
    """The lines that the runner would act on."""
    return [line for line in re.split("[\r\n]", log) if re.match(r"\s*::[\w-]+.*::|.*##\[", line)]


def test_groups_an_annotation_a_summary_and_outputs(project):
    note = "<b>\n::add-mask::x\r##[error]y"
    outcome = project.run("ship", "--token", "s3cret-token", "--note", note)
    assert (outcome.code, outcome.out) == (1, "built")
    first, _, second, _, error = found = commands(outcome.err)
    assert found[1] == found[3] == "::endgroup::" and second == "::group::ship [2/2] Ship"
    assert first.startswith("::group::ship [1/2] Build | <b>")
    assert error.startswith(
        "::error file=.taskp/skills/ship/SKILL.md,line=15::step 2 (Ship) failed"
    )
    summary = (project.root / "summary").read_text()
    assert "### ship: failed" in summary and r"| 1 | Build \| \<b\> " in summary
    assert "s3cret-token" not in outcome.err + summary
    assert re.fullmatch(r"run-id=tskp_\w+\nstatus=failed\n", (project.root / "output").read_text())


def test_a_nested_run_opens_no_group_and_nothing_happens_elsewhere(project):
    project.skill("outer", "```bash\ntaskp run ship\n```")
    assert commands(project.run("outer").err) == [
        "::group::outer [1/1] taskp run ship",
        "::endgroup::",
    ]
    assert (project.root / "summary").read_text().count("###") == 1
    assert commands(project.run("ship", env={"GITHUB_ACTIONS": ""}).err) == []


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_problem_is_annotated_at_its_line(project, command):
    project.skill("bad", "---\ndescription: Bad\n---\n```bash\necho {{nope}}\n```")
    outcome = project.run(command, "bad")
    (line,) = commands(outcome.err)
    assert line.startswith(
        '::error file=.taskp/skills/bad/SKILL.md,line=5::unknown variable "nope"'
    )


def test_a_models_text_is_no_command(project, model):
    text = "::add-mask::a\n  ::set-output name=x::b\nsee ##[error]c\np::before {}\n::after {}"
    project.skill("ask", "---\nmode: agent\ntools: []\n---\nGo.")
    project.skill("data", "---\nmode: agent\ntools: []\noutput_schema: {type: string}\n---\nGo.")
    model.script(text, text, json.dumps(text))
    plain, whole, data = project.run("ask"), project.run("ask", "--json"), project.run("data")
    assert commands(plain.out + whole.out + data.out) == []
    assert plain.out.replace("\\", "") == whole.json["output"] == data.json + "\n" == text + "\n"


def test_the_action_runs_a_skill_with_its_inputs_as_text(project):
    project.skill(
        "gated", "---\ninputs: [{name: a}]\n---\n```bash\necho {{a}}\n```\n```bash confirm\n:\n```"
    )
    script = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][1]["run"]

    def run(approve, allow_stop):
        env = project.env | {"ACTION_SKILL": "gated", "ACTION_INPUTS": "a=$(touch M) x\r\n\n"}
        env |= {"ACTION_APPROVE": approve, "ACTION_ALLOW_STOP": allow_stop}
        argv = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(argv, cwd=project.root, env=env, capture_output=True, text=True)

    runs = [run("false", "false"), run("false", "true"), run("true", "false")]
    assert [each.returncode for each in runs] == [5, 0, 0]
    assert (
        "::group::gated [1/2]" in runs[0].stdout
        and "\n$(touch M) x\n::endgroup::" in runs[0].stdout
    )


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_documented_workflows_pass_actionlint(project):
    page = (CHECKOUT / "docs/ci.md").read_text()
    project.write("taskp/action.yml", (CHECKOUT / "action.yml").read_bytes())
    (project.root / ".git").mkdir()
    workflows = re.findall(r"```yaml\n(on:.*?)```", page, re.DOTALL)
    for number, text in enumerate(workflows):
        local = text.replace("OWNER/taskp@v0.2.0", "./taskp")
        project.write(f".github/workflows/{number}.yml", local.encode())
    done = subprocess.run(["actionlint"], cwd=project.root, env=os.environ, capture_output=True)
    assert (len(workflows), done.returncode, done.stdout) == (2, 0, b"")
