"""`taskp run` with no terminal, as CI runs it: signals, timeouts and pipes."""

import contextlib
import os
import signal
import subprocess

import pytest

from taskp.process.group import members, signal_group

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# bash runs a trap only between commands, so these are short.
IDLE = "while :; do sleep 0.05; done"


class Job:
    """A project, and the commands started in it."""

    def __init__(self, project):
        self.project = project
        self.root = project.root
        self.started = []

    def skill(self, *steps, name="s", keys="", after="echo after >>log"):
        """Write a skill. Each of its steps notes its process group."""
        fences = "".join(f"```bash\necho $$ >>groups\n{step}\n```\n" for step in steps)
        head = f"name: {name}\ndescription: d\nhooks:\n  after: {after}\n{keys}"
        self.project.skill(name, f"---\n{head}\n---\n{fences}")

    def start(self, command="exec taskp run s"):
        process = subprocess.Popen(
            ["bash", "-c", f"exec 2>errors; {command}"],
            cwd=self.root,
            env=self.project.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in ENDINGS],
        )
        self.started.append(process)
        return process

    def run(self, command="exec taskp run s"):
        process = self.start(command)
        output, _ = process.communicate(timeout=120)
        return process.returncode, output

    def read(self, name):
        path = self.root / name
        return path.read_text() if path.exists() else ""

    @property
    def log(self):
        return self.read("log").split()

    def wait_for(self, word):
        self.project.wait_for(lambda: word in self.log)

    def survivors(self):
        return members(set(map(int, self.read("groups").split())))

    def close(self):
        for process in self.started:
            with process:
                if process.poll() is None:
                    signal_group(process.pid, signal.SIGKILL)
        for each in self.survivors():
            signal_group(each.group, signal.SIGKILL)


@pytest.fixture
def job(project):
    with contextlib.closing(Job(project)) as job:
        yield job
    assert "Traceback" not in job.read("errors")


def cleaning_up(name, seconds):
    """A step that notes each signal `name`, cleans up after the first, and exits 0."""
    return (
        f"trap 'echo {name} >>log; end=1' {name}; echo ready >>log; "
        f"until ((end)); do sleep 0.05 || true; done; sleep {seconds}; echo cleaned >>log"
    )


@pytest.mark.parametrize("number", ENDINGS, ids=lambda number: number.name)
def test_a_signal_reaches_the_step_once_then_after_runs_and_taskp_dies_of_it(job, number):
    name = number.name.removeprefix("SIG")
    job.skill(cleaning_up(name, 2), "echo later >>log")
    process = job.start()
    job.wait_for("ready")
    os.killpg(process.pid, number)
    assert process.wait(60) == -number
    assert job.log == ["ready", name, "cleaned", "after"]
    assert not job.survivors()


@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_a_signal_that_arrives_twice_does_not_cut_cleanup_short(job, name):
    job.skill(cleaning_up(name, 1))
    process = job.start()
    for word in ["ready", name]:
        job.wait_for(word)
        process.send_signal(signal.Signals[f"SIG{name}"])
    process.wait(60)
    assert job.log == ["ready", name, "cleaned", "after"]


def test_force_does_not_carry_on_after_a_signal(job):
    job.skill(f"echo ready >>log; {IDLE}", "echo later >>log")
    process = job.start("exec taskp run s --force")
    job.wait_for("ready")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert job.log == ["ready", "after"]


def test_a_run_under_nohup_outlives_a_hangup(job):
    job.skill("echo ready >>log; until [ -e go ]; do sleep 0.05; done; sleep 0.3")
    process = job.start("exec nohup taskp run s")
    job.wait_for("ready")
    process.send_signal(signal.SIGHUP)
    (job.root / "go").touch()
    assert process.wait(60) == 0


def test_a_signal_ends_a_run_whose_output_nobody_reads(job):
    job.skill("(sleep 0.5; echo ready >>log) & yes")
    process = job.start()
    job.wait_for("ready")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert job.log == ["ready", "after"]


def test_a_signal_passes_through_a_nested_run_once(job):
    job.skill(cleaning_up("TERM", 0.5), name="inner", after="echo inner >>log")
    job.skill("taskp run inner; echo later >>log")
    process = job.start()
    job.wait_for("ready")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert job.log == ["ready", "TERM", "cleaned", "inner", "after"]


def test_a_nested_step_that_ignores_signals_is_killed(job):
    job.skill("trap '' TERM; echo ready >>log; sleep 600", name="inner")
    job.skill("taskp run inner")
    process = job.start()
    job.wait_for("ready")
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert not job.survivors()


@pytest.mark.parametrize(
    "step",
    ["sleep 600 | cat", "yes", f"trap 'exit 0' TERM; {IDLE}"],
    ids=["pipeline", "output unread", "trapped"],
)
def test_a_timeout_fails_the_run_and_leaves_no_process(job, step):
    job.skill(step, "echo later >>log", keys="timeout: 1000")
    assert job.start().wait(60) == 1
    assert "timed out" in job.read("errors")
    assert job.log == ["after"]
    assert not job.survivors()


def test_a_background_job_does_not_hold_the_run_and_outlives_it(job):
    job.skill(
        "(until [ -e go ]; do sleep 0.05; done; echo unheard; echo survived >>log) &", "echo next"
    )
    assert job.run() == (0, b"next\n")
    (job.root / "go").touch()
    job.wait_for("survived")


def test_piped_bytes_pass_through_a_step_unchanged(job):
    job.skill("cat")
    assert job.run(r"printf 'hi\r\n\377\0' | taskp run s") == (0, b"hi\r\n\xff\0")


def test_a_step_that_asks_with_no_terminal_fails_at_once(job):
    job.skill("read x </dev/tty")
    assert job.run() == (1, b"")


def test_a_reader_that_leaves_ends_the_run_quietly_with_hooks_run(job):
    job.skill("yes", "echo later >>log")
    assert job.run("taskp run s | head -1") == (0, b"y\n")
    assert job.log == ["after"]
    assert "error" not in job.read("errors").lower()
    assert not job.survivors()
