"""The order of hooks, their environment and the output file."""

import json
import os
from pathlib import Path

import pytest

GLOBAL = """
    [hooks]
    on_success = "echo global success >> log"
    on_failure = ["echo global failure >> log"]
"""


def skill(project, hooks, *steps, front=""):
    fences = "".join(f"```bash\n{step}\n```\n" for step in steps)
    project.skill("s", f"---\ndescription: d\n{front}hooks: {json.dumps(hooks)}\n---\n{fences}")


def log(project):
    return (project.root / "log").read_text().splitlines()


@pytest.mark.parametrize(
    ("before", "step", "code", "expected"),
    [
        ("true", "true", 0, ["before", "body", "after", "global success"]),
        ("true", "false", 1, ["before", "body", "after", "on_failure", "global failure"]),
        ("false", "true", 1, ["after", "on_failure", "global failure"]),
    ],
)
def test_hooks_run_in_order(project, before, step, code, expected):
    note = 'echo "$TASKP_HOOK_PHASE" >> log'
    project.config(GLOBAL, at=project.home)
    hooks = {"before": [before, note], "after": ["false", note], "on_failure": note}
    skill(project, hooks, f"echo body >> log; {step}")
    outcome = project.run("s")
    assert (outcome.code, log(project)) == (code, expected)
    assert "the after hook failed: exit status 1" in outcome.err


def test_a_dry_run_shows_the_hooks_and_runs_none(project):
    project.config(GLOBAL)
    skill(project, {"before": "touch log"}, "touch log")
    assert "before hook: touch log" in project.run("s", "--dry-run").out
    assert not (project.root / "log").exists()


def test_a_hook_prints_to_stderr_and_leaves_stdin_to_the_steps(project):
    skill(project, {"before": "cat; echo hook"}, "cat")
    outcome = project.run("s", stdin="piped\n")
    assert outcome.out == "piped\n" and outcome.err.startswith("hook\n")


def test_a_hook_gets_the_runs_environment(project):
    skill(project, {"on_failure": "env -0 > env"}, "exit 7")
    result = project.run("s", "--json").json
    env = dict(e.split("=", 1) for e in (project.root / "env").read_text().split("\0") if e)
    expected = {
        "SESSION_ID": result["session_id"],
        "SKILL_NAME": "s",
        "ACTION_NAME": "",
        "SKILL_REF": "s",
        "MODE": "template",
        "CALLER_SKILL": "",
        "SKILL_DIR": str(project.root / ".taskp/skills/s"),
        "CWD": str(project.root),
        "HOOK_PHASE": "on_failure",
        "STATUS": "failed",
        "DURATION_MS": str(result["duration_ms"]),
        "ERROR": "step 1 (exit 7) failed: exit status 7",
    }
    assert {name: env[f"TASKP_{name}"] for name in expected} == expected
    assert env["TASKP_DATE"] and env["TASKP_TIMESTAMP"]


def test_the_output_file_is_private_whole_and_then_gone(project):
    after = 'cp -p "$TASKP_OUTPUT_FILE" copy; echo "$TASKP_OUTPUT_FILE" > log'
    skill(project, {"after": after}, "printf 'a\\377'", "echo b", "echo c; false")
    assert project.run("s").code == 1
    copy = project.root / "copy"
    assert copy.read_bytes() == b"a\xff\nb\nc\n"
    assert copy.stat().st_mode & 0o777 == 0o600
    assert not Path(log(project)[0]).parent.exists()


def test_a_killed_runs_output_file_goes_with_a_later_run(project):
    skill(project, {"before": 'echo "$TASKP_OUTPUT_FILE" > log'}, "echo private; kill -9 $PPID")
    project.run("s")
    left = Path(log(project)[0])
    assert left.exists()
    os.utime(left.parent, (0, 0))
    skill(project, {"before": "true"}, "true")
    assert project.run("s").code == 0
    assert not left.parent.exists()


def test_a_long_runs_output_file_is_spared_by_other_runs(project):
    project.skill("other", "---\ndescription: d\nhooks: {before: 'true'}\n---\n```bash\n:\n```\n")
    age = 'touch -t 200001010000 "${TASKP_OUTPUT_FILE%/*}"'
    skill(project, {"before": age, "after": 'cp "$TASKP_OUTPUT_FILE" log'}, "echo a; taskp other")
    assert project.run("s").code == 0
    assert log(project) == ["a"]


def test_a_value_in_a_hook_stays_text(project):
    skill(project, {"before": "printf '[%s]' {{x}} > log"}, "true", front="inputs: [{name: x}]\n")
    project.run("s", "--x", "a; touch M")
    assert log(project) == ["[a; touch M]"]


def test_a_value_that_an_after_hook_would_evaluate_is_refused_at_the_start(project):
    skill(project, {"after": "eval echo {{x}}"}, "touch log", front="inputs: [{name: x}]\n")
    assert project.run("s", "--x", "a; touch M").code == 1
    assert not (project.root / "log").exists()


def test_a_hook_does_not_run_without_the_capture_that_it_needs(project):
    project.skill(
        "s", "---\nhooks: {after: 'touch dir{{name}}'}\n---\n```bash capture=name\nfalse\n```\n"
    )
    assert "the after hook did not run, since name was never captured" in project.run("s").err
    assert not list(project.root.glob("dir*"))


def test_an_actions_hooks_replace_the_skills(project):
    project.skill(
        "s",
        """
        ---
        hooks: {before: echo skill >> log, after: echo skill >> log}
        actions: {a: {hooks: {after: echo $TASKP_SKILL_REF >> log}}}
        ---
        ## action:a
        ```bash
        true
        ```
        """,
    )
    project.run("run", "s:a")
    assert log(project) == ["s:a"]


def test_a_run_started_by_a_global_hook_fires_no_global_hook(project):
    project.config('hooks.on_success = "taskp run notify"', at=project.home)
    project.skill("notify", '```bash\necho "by [$TASKP_CALLER_SKILL]" >> log\n```', at=project.home)
    assert project.run("notify").code == 0
    assert log(project) == ["by []", "by [notify]"]


def test_a_hook_feeds_the_output_to_another_skill(project):
    project.skill(
        "summarize", "---\ninputs: [{name: content}]\n---\n```sh\necho {{content}} >log\n```"
    )
    skill(
        project,
        {"after": 'taskp run summarize --set content="$(cat $TASKP_OUTPUT_FILE)"'},
        "echo hi",
    )
    project.run("s")
    assert log(project) == ["hi"]


@pytest.mark.parametrize("ending", ["true", "false"])
def test_a_hook_gets_what_the_last_step_exported(project, ending):
    skill(project, {"after": 'echo "$WORK" > log'}, f"export WORK=here; {ending}")
    project.run("s")
    assert log(project) == ["here"]


@pytest.mark.parametrize("branches", ["{{x|raw}}{{else}}true", "true{{else}}{{x|raw}}"])
def test_check_reviews_both_branches_of_a_hook(project, branches):
    hook = "{{#if x}}" + branches + "{{/if}}"
    skill(project, {"before": hook}, "true", front="inputs: [{name: x}]\n")
    outcome = project.run("check")
    assert (outcome.out + outcome.err).count("runs its value as code") == 1
