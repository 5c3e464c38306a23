import pytest

import taskp
from taskp import Verdict, hookimpl

HOOKS = "hooks: {after: 'echo $TASKP_STATUS >>log', on_failure: echo on_failure >>log}"


class Person(taskp.Frontend):
    def __init__(self, answer):
        self.answer, self.asked = answer, []

    def approve(self, approval):
        self.asked.append(approval)
        return self.answer


@pytest.mark.parametrize("answer", [False, None])
@pytest.mark.parametrize("fence", ["bash confirm", "manual"])
def test_a_withheld_approval_stops_the_run_without_on_failure(runbook, fence, answer):
    runbook.project.write(
        runbook.project.home / ".taskp/config.toml",
        "[hooks]\non_success = 'echo success >>log'\non_failure = 'echo failure >>log'",
    )
    result = runbook.write((fence, "echo ran >>log"), front=HOOKS).run(frontend=Person(answer))
    assert (result.status, result.exit_code, runbook.log) == ("stopped", 5, ["stopped"])


def test_a_policys_denial_is_a_failure(runbook):
    class Policy:
        @hookimpl
        def taskp_approve(self, approval):
            return Verdict("deny", "no") if approval.step == 0 else None

    project = runbook.write(("bash", "true"), front=HOOKS).project
    workspace = taskp.Workspace(project.root, project.env, plugins={"policy": Policy()})
    result = taskp.execute(taskp.Request(skill="s", yes=True), workspace)
    assert (result.status, result.exit_code, runbook.log) == ("failed", 1, ["failed", "on_failure"])


def test_a_failure_that_force_went_past_outweighs_a_later_stop(runbook):
    runbook.write(("bash", "false"), ("bash confirm", "true"), front=HOOKS)
    assert runbook.project.run("s", "--force").code == 1
    assert runbook.log == ["failed", "on_failure"]


def test_yes_to_approves_one_step_and_no_other(runbook):
    runbook.write(("bash id=a confirm", "echo a >>log"), ("bash id=b confirm", "echo b >>log"))
    outcome = runbook.project.run("s", "--yes-to", "a")
    assert (outcome.code, runbook.log) == (5, ["a"]) and "--yes-to b" in outcome.err
    with pytest.raises(taskp.TaskpError, match='no step "c"'):
        runbook.run(yes_to=["a", "c"])
    assert runbook.log == ["a"]


@pytest.mark.parametrize("fence", ["manual", "bash manual"])
def test_only_a_person_or_yes_to_confirms_a_manual_step(runbook, fence):
    runbook.write((fence, "echo never >>log"), ("bash", "echo next >>log"))
    stopped = runbook.run(yes=True)
    assert (stopped.status, runbook.log) == ("stopped", [])
    assert stopped.error.hint == "once it is done, confirm that with --yes-to 1."
    person = Person(True)
    assert runbook.run(yes_to=["1"]).ok and runbook.run(yes=True, frontend=person).ok
    assert runbook.log == ["next", "next"]
    assert person.asked[0].question.startswith("Have you done step 1")


def test_an_approval_shows_the_prose_above_its_step(runbook):
    runbook.write(
        "Far above.\n# Drop\nThis drops **{{db}}** with {{key}}.\n\n<!-- private -->\n",
        ("bash confirm", "true"),
        "{{#if db}}\nOnly {{db}}.\n",
        ("bash confirm", "true"),
        "{{/if}}\n",
        front="inputs: [{name: db}, {name: key, type: password}]",
    ).run({"db": "prod", "key": "hunter22"}, frontend=(person := Person(True)))
    assert [a.prose for a in person.asked] == ["This drops **prod** with ********.", "Only prod."]


def confirm(gate=""):
    return f"inputs: [{{name: sure, type: confirm{gate}}}]\n"


@pytest.mark.parametrize(
    ("prose", "hooks"),
    [
        ("", "hooks: {after: 'echo {{sure}}'}"),
        ("", "hooks: {after: 'echo $TASKP_INPUT_SURE'}"),
        ("You said {{sure}}.\n", ""),
        ("{{#if sure}}\nOff we go.\n{{/if}}\n", ""),
    ],
)
def test_a_confirm_that_no_step_reads_must_say_whether_it_gates(runbook, prose, hooks):
    def run(gate):
        return runbook.write(prose, ("bash", "echo ran >>log"), front=confirm(gate) + hooks).run(
            {"sure": False}
        )

    with pytest.raises(taskp.TaskpError) as unsaid:
        run("")
    assert unsaid.value.code == 3 and "`gate: true`" in unsaid.value.hint
    with pytest.raises(taskp.RefusedError):
        run(", gate: true")
    assert runbook.log == []
    assert run(", gate: false").ok and runbook.log == ["ran"]


@pytest.mark.parametrize("flags", [[], ["--no-sure"]])
def test_a_gate_that_is_not_passed_is_stopped_too(runbook, flags):
    runbook.write(("bash", "echo {{sure}} >>log"), front=confirm(", gate: true"))
    outcome = runbook.project.run("s", "--json", *flags)
    assert (outcome.code, outcome.json["status"], runbook.log) == (5, "stopped", [])


def test_the_result_lists_a_failed_hook(runbook):
    result = runbook.write(("bash", "true"), front="hooks: {after: 'false'}").run()
    [hook] = result.to_json()["hooks"]
    assert result.ok and (hook["phase"], hook["line"], hook["status"]) == ("after", 3, "failed")


@pytest.mark.parametrize("capture", ["{{dir}}", "$TASKP_INPUT_DIR"])
def test_a_hook_that_lacks_a_capture_is_part_of_the_runs_error(runbook, capture):
    hooks = f'hooks: {{on_failure: ["echo alert >>log\\nrm {capture}", "echo other >>log"]}}'
    result = runbook.write(("bash capture=dir", "false"), front=hooks).run()
    assert "the on_failure hook did not run, since " in str(result.error)
    assert runbook.log == ["other"]


@pytest.mark.parametrize("read", ["os.environ['TASKP_INPUT_SURE']", "inputs['sure']"])
def test_a_confirm_that_a_step_in_another_language_reads_is_a_value(runbook, read):
    script = f"import os\nprint({read})"
    result = runbook.write(("python run", script), front=confirm()).run({"sure": False})
    assert result.output.lower() == "false\n"
