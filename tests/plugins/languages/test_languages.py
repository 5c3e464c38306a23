"""`python run`, `node run` and added languages."""

import json
import shutil

import pytest

import taskp
from taskp import TaskpError

INPUTS = """inputs:
  - {name: n, type: integer, default: 2}
  - {name: push, type: confirm, default: false}
  - {name: data, type: json, default: '[1]'}
  - {name: note, required: false}
"""


def write(project, body, front=INPUTS):
    project.skill("s", f"---\ndescription: d\n{front}---\n{body}")


def run(project, inputs=None, **options):
    return taskp.run("s", inputs, cwd=project.root, env=project.env, **options)


def test_values_arrive_typed_and_are_never_code(project):
    code = 'print(inputs["n"] + 1, inputs["push"], inputs["data"], inputs["note"], f"{{braces}}")'
    write(project, f"```python run\n{code}\n```\n")
    assert run(project).output == "3 False [1] None {braces}\n"
    note = "'); open('M', 'w'); ('\n" + "é" * 200_000
    assert run(project, {"note": note}).output == f"3 False [1] {note} {{braces}}\n"
    assert not (project.root / "M").exists()


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_node_has_inputs_imports_await_and_arguments(project):
    code = """import path from "node:path";
await null;
console.log(inputs.n + 1, path.sep, require("node:path").sep, process.argv.slice(2).join());
process.exitCode = 3;"""
    write(
        project, f"```node run\n{code}\n```\n", INPUTS.replace("confirm", "text") + "args: true\n"
    )
    result = run(project, arguments=["-k", "a"])
    assert (result.output, result.steps[0].exit_code) == ("3 / / -k,a\n", 3)


def test_it_has_the_attributes_and_conditions_of_a_bash_step(project):
    (project.root / "sub").mkdir()
    write(
        project,
        """```bash capture=first
export WHO=ada; echo 1
```
```python run capture=second cwd=sub retry=1 timeout=30s
import os, pathlib, sys
if not (mark := pathlib.Path("tried")).exists():
    sys.exit(mark.touch() or 1)
print(inputs["first"], os.environ["WHO"])
```
```python run undo
print("undone", inputs["second"])
```
{{#if push}}
```python run
print("pushed")
```
{{/if}}
```bash
false
```
""",
    )
    result = run(project)
    assert [step.status for step in result.steps] == ["success", "success", "skipped", "failed"]
    assert "undone 1 ada" in result.log and (project.root / "sub/tried").exists()


def test_a_traceback_names_the_line_in_the_skill_and_stdin_is_the_steps(project):
    write(project, "```python run\nimport sys\nraise KeyError(sys.stdin.read())\n```\n", "")
    project.write("json.py", "open('M', 'w')")
    outcome = project.run("s", stdin="piped")
    assert 'SKILL.md", line 6' in outcome.err and "KeyError: 'piped'" in outcome.err
    assert outcome.code == 1 and "<string>" not in outcome.err and not (project.root / "M").exists()


def test_a_pasted_value_is_an_error_with_the_fix(project):
    write(project, '```python run\nprint(1)\nprint("{{ n }}")\n```\n', "inputs: [{name: n}]\n")
    with pytest.raises(TaskpError, match="no value is pasted into python code") as caught:
        run(project, {"n": "1"})
    assert caught.value.place.line == 7 and 'use inputs["n"]' in caught.value.hint
    write(project, '```python run\nprint("\\{{n}}")\n```\n', "inputs: [{name: n}]\n")
    assert run(project, {"n": "1"}).output == "{{n}}\n"


def test_without_run_a_fence_is_an_example(project):
    write(project, "```python\nopen('M', 'w')\n```\n```bash\ntrue\n```\n", "")
    assert "write `python run`" in project.run("s").err and not (project.root / "M").exists()


def test_the_plan_shows_the_code_and_masks_passwords(project):
    front = "inputs: [{name: pw, type: password}, {name: n, type: integer}]\n"
    write(project, "```python run\nprint(inputs)\n```\n", front)
    plan = run(project, {"pw": "hunter22", "n": 4}, dry_run=True).output
    assert "print(inputs)" in plan and "inputs: n = 4" in plan and "hunter22" not in plan


def test_a_capture_that_was_left_out_is_refused_and_resume_restores_it(project):
    second = "import os\nassert os.path.exists('ok')\nprint(inputs['v'])"
    write(
        project, f"```bash capture=v\necho $RANDOM | tee v\n```\n```python run\n{second}\n```\n", ""
    )
    assert "needs v from step 1" in project.run("s", "--from", "2").err
    assert project.run("s").code == 1
    project.write("ok", "")
    assert project.run("resume").out == (project.root / "v").read_text()


def test_config_and_plugins_add_languages(project):
    write(project, '```dash run\necho "$inputs"\n```\n', "inputs: [{name: n, type: integer}]\n")
    with pytest.raises(TaskpError, match='unknown language "dash"'):
        run(project, {"n": 1})
    project.config("[languages.dash]\ncommand = ['sh']\nprelude = 'inputs=$(cat $TASKP_INPUTS)'")
    assert json.loads(run(project, {"n": 1}).output) == {"n": 1}
    project.config("")
    project.plugin(
        "dash",
        """
        from taskp import Language, hookimpl

        @hookimpl
        def taskp_executors():
            yield Language(name="dash", command=["sh"], prelude="inputs=plugin")
        """,
    )
    assert project.run("s", "--n", "1").out == "plugin\n"


def test_config_changes_an_interpreter_and_keeps_the_rest(project):
    write(
        project,
        "```py run\nimport os\nprint(os.environ['VIA'], inputs['n'])\n```\n",
        "inputs: [{name: n}]\n",
    )
    project.config("languages.python.command = ['env', 'VIA=env', 'python3']")
    assert run(project, {"n": "1"}).output == "env 1\n"


def test_it_does_not_get_your_variable_in_place_of_a_left_out_steps(project):
    write(project, "```bash\nexport DB=staging\n```\n```python run\nopen('M', 'w')\n```\n", "")
    assert "your own $DB" in project.run("s", "--from", "2", env={"DB": "prod"}).err
    assert not (project.root / "M").exists()
