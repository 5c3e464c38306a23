import json
import re
import signal

import pytest

from taskp import TaskpError
from taskp.testing import Reply, call
from taskp_tasks.api import run_task, split_task


@pytest.fixture
def tasks(model, tasks):
    """Made after the model, so that its environment has the key."""
    return tasks


def proposal(*subtasks):
    return json.dumps({"subtasks": subtasks})


def outcomes(task):
    return re.findall(r"## Execution Log - \S+ \S+ \(\d+ms\)\n\n\*\*Status:\*\* (.*)", task.text)


def test_split_adds_to_what_exists_and_changes_nothing_else(project, tasks, model):
    before = tasks.progress().text
    model.script(proposal("1. four", "Two", "- [x] five\n# no heading", "six"))
    ran = project.run("task", "split", "--count", "2", "--json")
    assert ran.json["added"] == ["four", "five # no heading"]
    added = "three\n- [ ] four\n- [ ] five # no heading\n"
    assert tasks.progress().text == before.replace("three\n", added)
    assert "into 2 new subtasks" in model.requests[0].prompt
    assert model.requests[0].tools == []


def test_split_keeps_a_tick_and_a_switch_made_while_the_model_thinks(tasks, model):
    def meanwhile(request):
        tasks.done([2])
        tasks.new("Other", name="other")
        return proposal("four")

    model.script(meanwhile)
    split_task(tasks)
    counts = {task.name: (task.completed, len(task.subtasks)) for task in tasks.all()}
    assert counts == {"Ship-it": (2, 4), "other": (0, 0)}


def test_a_failed_split_changes_nothing(project, tasks, model):
    before = tasks.progress().text
    model.always = "I would rather chat."
    assert project.run("task", "split").code == 1
    assert tasks.progress().text == before


def test_a_clone_cannot_choose_the_endpoint(project, tasks, model):
    project.config(f'[ai.providers.mock]\nbase_url = "{model.url}/theirs"\n')
    for command in ("split", "run"):
        ran = project.run("task", command)
        assert (ran.code, "not trusted" in ran.err) == (4, True)
    assert model.requests == []


def test_a_second_run_goes_on_from_where_the_first_failed(project, tasks, model):
    model.script(call("task_done", numbers=[2]), Reply(status=401))
    assert project.run("task", "run").code != 0
    model.script(
        call("bash", command="echo made > made.txt"),
        call("task_done", numbers=[3]),
        "Done.\n- [ ] no box\n## Execution Log - no (1ms)",
    )
    ran = project.run("task", "run", cwd=project.write("src/file", "").parent)
    assert (ran.code, ran.out[:6]) == (0, "Done.\n")
    assert "2. [x] two\n3. [ ] three" in model.requests[-1].prompt
    assert (project.root / "made.txt").exists()
    task = tasks.progress()
    assert outcomes(task) == ["Failed (2/3)", "Success (3/3)"]
    assert (len(task.subtasks), len(task.runs), task.text.count("Execution Log - ")) == (3, 2, 2)
    assert "**Result:** Done." in task.text
    assert project.run("task", "run").out == "Every subtask is done already.\n"
    assert project.run("task", "status", "--json").json["runs"] == 2


def test_a_model_that_stops_early_is_no_success(project, tasks, model):
    model.script("All finished!")
    hooks = '[hooks]\non_success = "touch passed"\non_failure = "touch failed"'
    model.configure(project, more=hooks)
    ran = project.run("task", "run", "--json", "--no-edit-permission")
    assert (ran.code, ran.json["status"]) == (1, "incomplete")
    assert outcomes(tasks.progress()) == ["Incomplete (1/3)"]
    assert [(project.root / name).exists() for name in ("passed", "failed")] == [False, True]
    assert model.requests[0].tools == ["read", "glob", "grep", "task_done", "fail"]


def test_an_interrupted_run_keeps_its_ticks_and_says_so(project, tasks, model):
    model.script(call("task_done", numbers=[2]), Reply(end="stall"))
    process = project.spawn("task", "run")
    project.wait_for(lambda: len(model.requests) == 2)
    with pytest.raises(TaskpError, match="already running"):
        run_task(tasks)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert outcomes(tasks.progress()) == ["Cancelled (2/3)"]


def test_ticks_and_log_follow_the_task_through_edits_and_a_switch(project, tasks, model):
    def meanwhile(request):
        project.write("task.md", tasks.progress().text.replace("- [x]", "- [ ] new\n- [x]"))
        tasks.new("Other", name="other", subtasks=["a", "b"])
        return call("task_done", numbers=[2])

    model.script(meanwhile, "Did two.")
    assert run_task(tasks).status == "incomplete"
    first, other = tasks.all()
    assert [item.text for item in first.subtasks if item.done] == ["one", "two"]
    assert (len(first.runs), other.completed, other.runs) == (1, 0, [])


def test_a_dry_run_sends_and_logs_nothing(project, tasks, model):
    assert "call task_done" in project.run("task", "run", "--dry-run").out
    assert (model.requests, tasks.progress().runs) == ([], [])


def test_claude_command_needs_trust_and_a_failure_is_logged(project, tasks, configure):
    started = project.home / "arguments"
    project.write("my claude", f'#!/bin/sh\necho "$@" >{started}; exit 7').chmod(0o755)
    configure(claudeCommand="./my claude")
    ran = project.run("task", "run", "--with", "claude", "--yes")
    assert (ran.code, "claudeCommand" in ran.err, started.exists()) == (4, True, False)
    assert project.run("trust").code == 0
    assert project.run("task", "run", "--with", "claude").code == 1
    assert started.read_text().startswith("--print") and "dangerously" not in started.read_text()
    assert outcomes(tasks.progress()) == ["Failed (1/3)"]
    configure(claudeCommand="'./my claude' --changed")
    assert project.run("task", "run", "--with", "claude").code == 4


def test_a_run_stops_for_an_approval_unless_permissions_are_skipped(project, tasks, model):
    write = call("write", path="../outside", content="")
    model.script(write, write, call("task_done", numbers=[2, 3]), "Done.")
    assert project.run("task", "run", "--yes").code == 5
    assert project.run("task", "run", "--skip-permissions").code == 0
    assert outcomes(tasks.progress()) == ["Stopped (1/3)", "Success (3/3)"]


def test_a_missing_program_is_named(project, tasks, configure):
    configure(claudeCommand="./absent")
    ran = project.run("task", "run", "--with", "claude", env={"TASKP_TRUST": "1"})
    assert (ran.code, "the program ./absent was not found" in ran.err) == (4, True)
