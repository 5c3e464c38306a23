"""What a step gets from its caller, and what becomes of its output."""

import subprocess
import sys

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
ALTERNATING = "echo 1; echo 2 >&2; echo 3; echo 4 >&2"


def write(project, text, attributes="", front=""):
    project.skill("s", f"---\ndescription: d\n{front}\n---\n```bash {attributes}\n{text}\n```\n")


def sh(project, line):
    options = {"cwd": project.root, "env": project.env, "stdin": subprocess.DEVNULL}
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True, **options)


def test_streams_that_go_to_one_file_keep_their_order(project):
    write(project, ALTERNATING)
    assert sh(project, "taskp run s -q >log 2>&1; cat log").stdout == "1\n2\n3\n4\n"
    assert project.run("s", "-q")[1:] == ("1\n3\n", "2\n4\n")


@pytest.mark.parametrize("attributes", ["", "capture=v"])
def test_on_a_terminal_both_are_terminals_and_are_recorded(project, terminal, attributes):
    write(project, f"test -t 2; {ALTERNATING}".replace("echo ", "printf 'n%s\\n' "), attributes)
    shown = terminal("taskp run s -q").read().split()
    assert (sorted(shown) if attributes else shown) == ["n1", "n2", "n3", "n4"]
    recorded = project.run("runs", "show").out
    assert all(word in recorded for word in shown)


def test_a_capture_and_the_output_file_hold_stdout_alone(project):
    write(project, ALTERNATING, front="hooks: {after: cp $TASKP_OUTPUT_FILE file}")
    assert sh(project, "taskp run s >log 2>&1; cat file").stdout == "1\n3\n"
    write(project, ALTERNATING + "\n```\n```bash\necho {{v}} >file", "capture=v")
    assert sh(project, "taskp run s >log 2>&1; cat file").stdout == "1\n3\n"


@pytest.mark.parametrize(
    "text",
    [
        'exec > >(sleep 0.4; while read l; do echo "x $l"; done); seq 500',
        "seq 500 > >(sleep 0.4; cat)",
        pytest.param("sleep 60 & echo $! >job; seq 500 > >(sleep 0.4; cat)", marks=linux),
        pytest.param("exec > >(cat); seq 500; sleep 60 & echo $! >job", marks=linux),
    ],
)
def test_a_step_waits_for_its_process_substitutions_and_not_for_its_jobs(project, text):
    write(project, text)
    assert len(project.run("s", timeout=50).out.splitlines()) == 500
    assert sh(project, "! test -e job || kill $(cat job)").returncode == 0


def test_a_timeout_covers_a_process_substitution(project):
    write(project, "echo > >(sleep 60)", "timeout=1s")
    assert "timed out" in project.run("s").err


def test_a_step_gets_the_callers_descriptors(project):
    write(project, "cat {{file}}; echo there >&7", front="inputs: [{name: file, type: path}]")
    assert sh(project, "taskp run s --file <(echo hi) 7>f; cat f").stdout == "hi\nthere\n"


@linux
@pytest.mark.parametrize(("given", "seen"), [("", "unset"), ("LC_CTYPE=C", "C")])
def test_python_adds_nothing_to_the_environment(project, given, seen):
    write(project, "echo ${LC_CTYPE-unset}")
    line = f"unset LANG LC_ALL LC_CTYPE; {given} taskp run s"
    assert sh(project, line).stdout == f"{seen}\n"


def test_a_low_limit_on_open_files_fails_no_row(project):
    write(project, "a={{n}}; sleep 0.3; echo row-$a", front="inputs: [{name: n}]")
    project.write("rows.csv", "n\n" + "".join(f"{n}\n" for n in range(30)))
    ran = sh(project, "ulimit -n 256; taskp run s --each rows.csv --jobs 28")
    assert (ran.returncode, len(ran.stdout.splitlines())) == (0, 30)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("taskp run s <data", 0),
        ("cat data | taskp run s", 1),
        ("{ until test -e up; do sleep 0.05; done; cat data; } | taskp run s", 1),
    ],
)
def test_a_retry_gets_the_same_input_or_does_not_happen(project, line, code):
    project.write("data", "payload")
    write(project, "cat >up; test -e once || ! touch once", "retry=1")
    ran = sh(project, line)
    assert (ran.returncode, (project.root / "up").read_text()) == (code, "payload")
    assert ("not retrying" in ran.stderr) == bool(code)


@pytest.mark.parametrize("line", ["echo unread | taskp run s", "mkfifo f; taskp run s <>f"])
def test_piped_input_that_was_not_read_allows_a_retry(project, line):
    write(project, "test -e once || ! touch once", "retry=1")
    assert sh(project, line).returncode == 0
