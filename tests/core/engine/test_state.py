"""One state for a run's steps and hooks, values that are unavailable, and what a failure says."""

import os

import psutil
import pytest

import taskp
from taskp import Request, TaskpError


def write(project, *steps, front=""):
    """A step is its text, after any attributes and a colon in brackets: `[capture=v] echo 1`."""
    fences = []
    for step in steps:
        attributes, text = (
            step[1:].split("] ", 1) if step[0] == "[" and step[1].isalpha() else ("", step)
        )
        fences.append(f"```bash {attributes}\n{text}\n```\n")
    project.skill("s", f"---\ndescription: d\n{front}\n---\n{''.join(fences)}".encode())


def run(project, *steps, front="", inputs=None, **request):
    write(project, *steps, front=front)
    return taskp.execute(Request(skill="s", inputs=inputs or {}, **request), project.workspace())


def test_hooks_and_steps_share_their_variables(project):
    hooks = "hooks: {before: 'a=1; f() { echo $a$b; }', after: 'f >log'}"
    assert run(project, "b=2", "f", front=hooks).output == "12\n"
    assert (project.root / "log").read_text() == "12\n"


def test_a_retry_starts_from_the_state_before_the_step(project):
    result = run(project, "n=1", "[retry=1] n=$((n+1)); test -e f || ! touch f", "echo $n")
    assert result.output == "2\n"


def test_secrets_among_the_changes_are_flagged(project):
    steps = "true\na=1; API_TOKEN=abcdefgh12; f() { echo {{pw}}; }", "[secret] b=2"
    result = run(
        project, *steps, front="inputs: [{name: pw, type: password}]", inputs={"pw": "xyz"}
    )
    flags = {change.name: change.secret for step in result.steps for change in step.changes}
    assert flags == {"a": False, "API_TOKEN": True, "f()": True, "b": True}
    assert "abcdefgh12" not in repr(result)


SPELLINGS = [
    "echo build/$TASKP_INPUT_V",
    "echo build/${TASKP_INPUT_V:-}",
    "printenv TASKP_INPUT_V || :",
    "k=V; n=TASKP_INPUT_$k; echo build/${!n}",
    "sh ./clean.sh",
    'sh "{{__skill_dir__}}/../../../clean.sh"',
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_missing_capture_is_refused_however_it_is_spelled(project, text):
    project.write("clean.sh", "echo build/$TASKP_INPUT_V")
    result = run(project, "[capture=v] false", text, force=True)
    assert (result.output, result.steps[1].status) == ("", "failed")
    assert "needs $TASKP_INPUT_V from step 1 (false), which failed" in result.steps[1].error.message
    with pytest.raises(TaskpError, match="which is left out") as caught:
        run(project, "[capture=v] echo 1", text, start_at="2")
    assert "--set v=" in caught.value.hint


@pytest.mark.parametrize("text", SPELLINGS)
def test_so_is_a_value_too_large_for_the_environment_before_any_step(project, text):
    project.write("clean.sh", "echo build/$TASKP_INPUT_V")
    with pytest.raises(TaskpError, match="too large") as caught:
        run(project, "touch ran", text, front="inputs: [{name: v}]", inputs={"v": "x" * 169_000})
    assert "{{v}}" in caught.value.hint and not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("export DB=staging", "echo $DB"),
        ("DB=staging", 'echo "${DB:-other}"'),
        ("read -r DB <<<staging", "DB=$DB; echo $DB"),
        ("export DB=staging", "env | sed -n 's/^D[B]=//p'"),
        (". ./settings.sh", "echo $DB"),
    ],
)
def test_the_callers_variable_does_not_stand_in_for_a_left_out_steps(project, first, second):
    project.env["DB"] = "prod"
    project.write("settings.sh", "DB=staging")
    with pytest.raises(TaskpError, match=r"\$DB .*step 1") as caught:
        run(project, first, second, start_at="2")
    assert "--set DB=" in caught.value.hint
    assert run(project, first, second, start_at="2", inputs={"DB": "given"}).output == "given\n"


@pytest.mark.parametrize(
    ("first", "second", "missing"),
    [
        ("ls() { :; }", "ls", "the function ls"),
        ("n=1", "echo $((n + 1))", r"\$n"),
        ('eval "$(echo DIR=a)"', "echo $DIR/", r"\$DIR"),
    ],
)
def test_what_else_a_left_out_step_may_have_set(project, first, second, missing):
    with pytest.raises(TaskpError, match=f"needs {missing}"):
        run(project, first, second, start_at="2")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("for f in a; do :; done", "for f in b; do echo $f; done"),
        ("name=a", "echo name; name=b; echo $name"),
        ("export PATH=/x:$PATH", "echo $PATH"),
        ("HOME=/ ls; f() { local TERM=a; }", "echo $HOME $TERM"),
        ("a=1", "# $a\necho a"),
    ],
)
def test_a_step_that_needs_nothing_of_a_left_out_one_runs(project, first, second):
    assert run(project, first, second, start_at="2").ok


def test_an_export_that_no_script_names_is_missed_aloud(project):
    write(project, "export PGHOST=db", "true")
    assert "runs without $PGHOST from step 1" in project.run("s", "--from", "2").err


@pytest.mark.parametrize(
    ("before", "steps"),
    [
        (":", ["false", "W=dir"]),
        (":", ["false; W=dir"]),
        (":", ["W=$(false)"]),
        ("[false, W=dir]", ["true"]),
    ],
)
def test_a_hook_does_not_find_empty_what_was_never_set(project, before, steps):
    after = """['echo "$W/" >bad', 'echo "${W:-none}" >good']"""
    before = before if before[0] == "[" else f"'{before}'"
    run(project, *steps, front=f"hooks: {{before: {before}, after: {after}}}")
    assert not (project.root / "bad").exists()
    assert (project.root / "good").read_text() == "none\n"


@pytest.mark.parametrize(
    ("text", "command", "line"),
    [
        ("ls /none", "ls /none", 0),
        ("true\nls /none\ntrue", "ls /none", 1),
        ("true; ls /none; true", "ls /none", 0),
        ("a=1\nls /none || :\nls /none", "ls /none", 2),
        ("true\nls /none | cat\ntrue", "ls /none | cat", 1),
        ("true\nls \\\n  /none", "ls /none", 1),
        ("f() {\n  ls /none\n}\nf", "ls /none", 1),
        ("trap : EXIT\nls /none", "ls /none", 1),
        ("true\nls /none {{pw}}", "ls /none {{pw}}", 1),
        ("true\nPGPASSWORD=hunter2 ls /none", "PGPASSWORD=… ls /none", 1),
        ("{{#if pw}}\ntrue\n{{else}}\n: a\n: b\n{{/if}}\nls /none", "ls /none", 6),
        ("true\n[[ a == b ]]\ntrue", "[[ a == b ]]", 1),
        ("true\nexit 3", "exit 3", 1),
        ("true\n: ${X:?}\ntrue", ": ${X:?}", 1),
        ("trap : EXIT\nexit 3", "exit 3", 1),
    ],
)
def test_a_failure_names_its_command_and_line(project, text, command, line):
    front, inputs = "inputs: [{name: pw, type: password}]", {"pw": "hunter2"}
    result = run(project, text, front=front, inputs=inputs)
    step = result.to_json()["steps"][0]
    assert (step["command"], step["line"]) == (command, 6 + line)
    assert result.error.place.line == 6 + line
    assert command in result.error.message or command == "exit 3"
    assert "hunter2" not in str(step)


def test_a_last_line_that_gives_the_step_its_status_is_named(project):
    assert run(project, "true\nfalse && true\n# the end").error.place.line == 7


def test_a_failure_carries_the_end_of_its_stderr(project):
    steps = ["seq 9999 >&2; echo {{pw}} >&2; false"]
    result = run(
        project, *steps, front="inputs: [{name: pw, type: password}]", inputs={"pw": "xyz"}
    )
    stderr = result.to_json()["steps"][0]["stderr"]
    assert stderr.endswith("9999\n********\n") and len(stderr) == 4000


def test_a_bash_that_was_started_early_sees_what_a_new_one_would(project):
    steps = [
        "mkdir sub",
        "echo $TASKP_STEP $SECONDS",
        "[capture=v] echo a",
        "echo $TASKP_INPUT_V {{v}} $TASKP_STEP",
        "export A=1",
        "printenv A",
        "[cwd=sub] cd ..; rmdir sub; mkdir sub; touch sub/new",
        "[cwd=sub] ls",
        "false",
        "touch never",
    ]
    before = len(os.listdir("/dev/fd")), psutil.Process().children()
    assert run(project, *steps).output.replace("2 1", "2 0") == "2 0\na\na a 4\n1\nnew\n"
    assert not (project.root / "never").exists()
    assert len(os.listdir("/dev/fd")) <= before[0] and psutil.Process().children() == before[1]


def test_a_lone_program_takes_the_place_of_a_bash_that_was_started_early(project):
    (project.root / "parent.sh").write_text("echo $PPID\n")
    steps = ["true", "sh parent.sh", "sh parent.sh # why", "type -t cd", "time -p true", "no-such"]
    result = run(project, *steps)
    assert result.output.split() == [str(os.getpid()), str(os.getpid()), "builtin"]
    assert result.steps[-1].exit_code == 127 and "no-such: command not found" in result.log


def test_a_launch_hook_decides_how_every_step_starts(project):
    project.plugin(
        "wrap",
        """
        import taskp

        @taskp.hookimpl(wrapper=True)
        def taskp_launch(launch):
            if launch.step % 2:
                launch.argv[:0] = ["env", "HOW=wrapped"]
            elif launch.step:
                launch.env["HOW"] = "set"
            return (yield)
        """,
    )
    write(project, *["echo ${HOW-plain}"] * 4)
    assert project.run("s").out.split() == ["plain", "wrapped", "set", "wrapped"]
