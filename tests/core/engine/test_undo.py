import random
import signal

import pytest

import taskp
from taskp import events, hookimpl
from taskp.process import Cancel

FAIL = ("bash", "false")


def pair(name, step="", undo="", then="true"):
    do = f"```bash {step}\necho +{name} >>log; {then}\n```\n"
    return f"{do}```bash undo {undo}\necho -{name} >>log\n```\n"


def test_finished_steps_are_undone_last_first_before_the_hooks(runbook):
    hooks = "hooks: {after: echo after >>log, on_failure: echo failure >>log}"
    runbook.write(pair("a"), ("bash", "echo out"), pair("b"), FAIL, pair("c"), front=hooks)
    outcome = runbook.project.run("s", "--json")
    assert runbook.log == ["+a", "+b", "-b", "-a", "after", "failure"]
    assert (outcome.code, outcome.json["status"], outcome.json["output"]) == (1, "failed", "out\n")
    undone = [(each["step"], each["status"]) for each in outcome.json["undo"]]
    assert (undone, outcome.json["undo_pending"]) == ([(3, "success"), (1, "success")], [])
    assert "[undo 3/5]" in outcome.err and "Undone: steps 3, 1." in outcome.err


def test_any_mix_of_steps_is_undone_by_the_rules(runbook):
    rng = random.Random(13)
    for _ in range(25):
        count = rng.randint(1, 5)
        commits = {at for at in range(count) if rng.random() < 0.2}
        always = {at for at in range(count) if rng.random() < 0.5}
        failing = rng.randint(0, count)
        steps = [
            pair(at, "commit" * (at in commits), "always" * (at in always), f"(({at}!={failing}))")
            for at in range(count)
        ]
        runbook.write(("bash", ": >log"), *steps).run()
        floor = max((at for at in commits if at < failing), default=0)
        due = [at for at in range(floor, failing + 1) if at < failing or at in always]
        expected = [f"+{at}" for at in range(min(failing + 1, count))]
        expected += [f"-{at}" for at in reversed(due) if failing < count]
        assert runbook.log == expected, steps


def test_an_undo_sees_what_its_own_step_left(runbook):
    def create(name):
        return [
            ("bash capture=id cwd=sub", f"DB={name}; echo id-{name}"),
            ("bash undo", "echo $DB {{id}} $TASKP_INPUT_ID ${PWD##*/} >>../log; echo shown"),
        ]

    (runbook.project.root / "sub").mkdir()
    hooks = "hooks: {after: 'echo $DB {{id}} >>log'}"
    result = runbook.write(*create("a"), *create("b"), FAIL, front=hooks).run()
    assert " ".join(runbook.log) == "b id-b id-b sub a id-a id-a sub b id-b"
    assert result.output == "id-a\nid-b\n" and result.log.count("shown") == 2


def test_the_undo_of_a_failed_step_never_gets_an_earlier_steps_capture(runbook):
    result = runbook.write(
        ("bash capture=id", "echo old"),
        ("bash capture=id", "false"),
        ("bash undo always", "echo {{id}} >>log"),
    ).run()
    assert runbook.log == [] and "needs id, which its step never captured" in str(result.error)


def test_a_step_that_never_started_is_not_undone(runbook):
    skipped = "{{#if x}}\n```bash\ntrue\n```\n{{/if}}\n```bash undo\necho skipped >>log\n```\n"
    runbook.write(
        skipped, pair("a", "cwd=absent", "always cwd=."), front="inputs: [{name: x, default: ''}]"
    )
    assert (runbook.run().status, runbook.log) == ("failed", [])


def test_a_failed_undo_is_an_error_and_the_rest_waits(runbook):
    runbook.write(pair("a"), "# B\n", ("bash", "true"), ("bash undo", "exit 7"), pair("c"), FAIL)
    outcome = runbook.project.run("s", "--json", "--quiet")
    assert runbook.log == ["+a", "+c", "-c"]
    assert (outcome.code, outcome.json["undo_pending"]) == (1, [2, 1])
    for text in ("step 4 (B) failed", "the undo of step 2 (B) failed", "not undone: steps 2, 1"):
        assert f"error: {text}" in outcome.err and text in outcome.json["error"]


def test_a_run_says_that_a_commit_kept_steps_from_being_undone(runbook):
    outcome = runbook.write(pair("a"), "# Go\n", ("bash commit", "true"), FAIL).project.run("s")
    assert runbook.log == ["+a"] and "Nothing above step 2 (Go) is undone" in outcome.err


def test_an_undo_may_be_in_any_language_or_manual(runbook):
    runbook.write(
        ("bash capture=id", "echo 7"),
        ("python run undo", "print(inputs['id'], file=open('log', 'a'))"),
        ("bash id=b", "true"),
        ("manual undo", "Call support."),
        FAIL,
    )
    assert (runbook.run(yes=True).undo_pending, runbook.log) == ([1, 0], [])
    assert (runbook.run(yes_to=["b:undo"]).undo_pending, runbook.log) == ([], ["7"])


def test_an_agent_undo_starts_a_conversation_of_its_own(runbook, model):
    model.configure(runbook.project)
    model.script("made", "removed")
    runbook.write(("agent", "Make it."), ("agent undo", "Remove it."), FAIL).run(undo=False)
    assert runbook.project.run("runs", "undo").code == 0
    asked = str(model.requests[-1].body)
    assert "Remove it." in asked and "Make it." not in asked


@pytest.mark.parametrize("ending", ["runs undo", "resume"])
def test_a_half_done_step_is_undone_even_if_a_resume_never_reaches_it(runbook, ending):
    project = runbook.write(
        pair("a"),
        ("bash confirm", "NAME=b; echo +b >>log; false"),
        ("bash undo always", "echo -$NAME >>log"),
        front="hooks: {before: test ! -e broken}",
    ).project
    runbook.run(yes=True, undo=False)
    assert project.run("resume").code == 5
    project.write("broken", "")
    project.run(*ending.split())
    project.run("runs", "undo")
    assert runbook.log == ["+a", "+b", "-b", "-a"]


def test_no_undo_keeps_everything(runbook):
    outcome = runbook.write(pair("a"), FAIL).project.run("s", "--no-undo", "--json")
    assert (runbook.log, outcome.json["undo_pending"]) == (["+a"], [1])
    assert runbook.run(undo=False).undo == []


def test_a_run_that_waits_for_a_person_is_not_undone(runbook):
    result = runbook.write(pair("a"), ("bash confirm", "true")).run()
    assert (result.status, runbook.log, result.undo_pending) == ("stopped", ["+a"], [0])


@pytest.mark.parametrize(
    ("moment", "log"),
    [(events.StepFinished, ["+a"]), (events.UndoFinished, ["+a", "+b", "-b"])],
)
def test_a_signal_leaves_the_undo_for_later(runbook, moment, log):
    cancel = Cancel()

    class Interrupter(taskp.Frontend):
        def show(self, event):
            if isinstance(event, moment):
                cancel.set(signal.SIGINT)

    result = runbook.write(pair("a"), pair("b"), FAIL).run(frontend=Interrupter(), cancel=cancel)
    assert (result.status, runbook.log, result.undo_pending) == ("cancelled", log, [0])
    assert ("step 3 (false) failed" in str(result.error)) == (moment is events.UndoFinished)


def test_approving_a_step_does_not_approve_its_undo(runbook):
    runbook.write(pair("a", "id=a confirm", "confirm"), FAIL)
    result = runbook.run(yes_to=["a"])
    assert (result.status, runbook.log) == ("failed", ["+a"])
    assert "--yes-to a:undo" in result.error.format()
    runbook.run(yes_to=["a", "a:undo"])
    assert runbook.log == ["+a", "+a", "-a"]


def test_a_commit_inside_a_step_ends_the_undo(runbook):
    class Children:
        @hookimpl
        def taskp_undo_children(self, step):
            return step == 1

    project = runbook.write(pair("a"), pair("b"), pair("c"), FAIL).project
    workspace = taskp.Workspace(project.root, project.env, plugins={"children": Children()})
    assert taskp.execute(taskp.Request(skill="s"), workspace).committed
    assert runbook.log == ["+a", "+b", "+c", "-c"]


def test_a_value_that_an_undo_could_not_take_is_refused_before_any_step(runbook):
    runbook.write(
        ("bash", "echo ran >>log"), ("bash undo", "echo $(( {{x}} ))"), front="inputs: [{name: x}]"
    )
    with pytest.raises(taskp.TaskpError):
        runbook.run({"x": "a[$(touch M)]"})
    assert runbook.log == []


def test_leaving_out_a_capture_that_an_undo_needs_is_refused(runbook):
    runbook.write(("sh capture=dump", "echo f"), ("sh", "echo ran"), ("sh undo", "cat {{dump}}"))
    outcome = runbook.project.run("s", "--from", "2")
    assert outcome[:2] == (1, "") and "--set dump=" in outcome.err


def test_a_dry_run_shows_each_undo(runbook):
    runbook.write(("bash capture=id commit", "make"), ("bash undo always timeout=5m", "rm {{id}}"))
    result = runbook.run(dry_run=True)
    assert "commit]\n    make\n  undo [bash, timeout=5m, always]\n    rm " in result.output
    assert "<id>" in result.plan[0]["undo"]


def test_show_says_which_steps_can_be_undone(runbook):
    project = runbook.write(
        "# A\n", pair("a", "id=a confirm", "always"), ("sh commit", ":")
    ).project
    listed = project.run("show", "s").out.partition("Steps:")[2].split()
    assert " ".join(listed).startswith("1. A a confirm, undo always 2. A commit ")
    assert [step["undo"] for step in project.run("show", "s", "--json").json["steps"]] == [1, 0]
