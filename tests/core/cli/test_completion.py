"""Shell completion, through the script that bash loads."""

import re
import subprocess

import pytest

SKILL = """
    ---
    description: d
    actions:
      ship:
        inputs:
          - {name: env, type: select, choices: [staging, prod, $(touch M)]}
          - {name: push, type: confirm}
      status:
    ---
    ## action:ship
    ```sh id=build
    touch M {{push}}
    ```
    ## action:status
    ```sh
    touch M
    ```
"""
DRIVER = """
    eval "$(taskp completion bash)"
    COMP_LINE=$1 COMP_POINT=${#1}
    _taskp_complete taskp "$2"
    printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("taskp depl", ["deploy"]),
        ("taskp plug", ["plugins"]),
        ("taskp show depl", ["deploy"]),
        ("taskp run deploy:s", ["ship", "status"]),
        ("taskp deploy sh", ["ship"]),
        ("taskp run deploy:ship --en", ["--env"]),
        (
            "taskp run deploy:ship --no-",
            ["--no-push", "--no-input", "--no-undo", "--no-needs", "--no-sandbox"],
        ),
        ("taskp deploy ship --env ", ["staging", "prod", "\\$\\(touch\\ M\\)"]),
        ("taskp deploy ship --env '$", ["$(touch M)"]),
        ("taskp deploy ship --env=p", ["prod"]),
        ("taskp run deploy:ship --set ", ["env=", "push="]),
        ("taskp run deploy:ship --set env=st", ["staging"]),
        ("taskp run deploy:ship --from ", ["build"]),
        ("taskp run absent --", [""]),
    ],
)
def test_bash_completes(project, line, expected):
    project.skill("deploy", SKILL)
    word = re.split("[ :=']", line)[-1]
    done = subprocess.run(
        ["bash", "-c", DRIVER, "bash", line, word],
        cwd=project.root,
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert (done.stdout.splitlines(), done.stderr) == (expected, "")
    assert not (project.root / "M").exists()


def test_zsh_gets_descriptions(project):
    project.skill("deploy", SKILL)
    asked = {"_TASKP_COMPLETE": "zsh_complete", "COMP_WORDS": "taskp run depl", "COMP_CWORD": "2"}
    assert project.run(env=asked).out == "plain\ndeploy\nd\n"
    assert "#compdef taskp" in project.run("completion", "zsh").out
