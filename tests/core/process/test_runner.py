"""Processes with no terminal, as the MCP server, a batch and an agent's tools run them."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskp.errors import TaskpError
from taskp.process import Cancel, Exit, Streams, group, run_process, shutdown

both_outputs = pytest.mark.parametrize("pty", [False, True], ids=["pipe", "pty"])
# bash runs a trap only between commands, so these are short.
IDLE = "while :; do sleep 0.05; done"


class Shell:
    def __init__(self, directory):
        self.directory = directory
        self.output = bytearray()
        self.cancel = Cancel()
        self.groups = []
        self.pool = ThreadPoolExecutor()

    def run(self, script, *, timeout_ms=None, pass_fds=(), **streams):
        return run_process(
            ["bash", "-c", script],
            cwd=str(self.directory),
            env={"PATH": os.environ["PATH"], "PYTHON": sys.executable},
            streams=Streams(**{"stdout": self.output.extend, **streams}),
            cancel=self.cancel,
            timeout_ms=timeout_ms,
            pass_fds=pass_fds,
            on_start=self.groups.append,
        )

    def start(self, script, **options):
        """Run in a thread, and return once the script has printed "ready"."""
        future = self.pool.submit(self.run, script, **options)
        eventually(lambda: b"ready" in self.output)
        return future

    def survivors(self):
        return group.members(set(self.groups))


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for each in shell.survivors():
        group.signal_group(each.group, signal.SIGKILL)
    shell.pool.shutdown()


@pytest.fixture
def endless_grace(monkeypatch):
    """A test that needs the final SIGKILL then hangs, however slow the machine is."""
    monkeypatch.setattr(shutdown, "GRACE_SECONDS", 3600)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def python(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=200)
    assert done.stderr == b""
    return done.stdout.decode().split()


@pytest.mark.parametrize(("script", "code"), [("true", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_reports_the_status_as_a_shell_does(shell, script, code):
    assert shell.run(script) == Exit(code, timed_out=False, cancelled=False, broken_pipe=False)


def test_runs_in_the_given_directory_and_environment_as_a_group_leader(shell):
    shell.run('pwd -P; echo "${HOME-unset}"; "$PYTHON" -c "import os; print(os.getpgrp())"')
    assert shell.output.decode().splitlines() == [str(shell.directory), "unset", str(*shell.groups)]


@both_outputs
@pytest.mark.parametrize("size", [0, 1, 65536, 3_000_001])
def test_every_byte_passes_unchanged(shell, size, pty):
    data = random.Random(size).randbytes(size)
    assert shell.run("cat", stdin=data, pty=pty).code == 0
    assert shell.output == data


@both_outputs
def test_stdout_is_a_terminal_only_on_request(shell, pty):
    assert (shell.run("test -t 1", pty=pty).code == 0) == pty


def test_input_need_not_be_read(shell):
    assert shell.run("exec <&-; echo done", stdin=bytes(1_000_000)) == Exit(0)
    assert shell.run("sleep 600 <&0 &", stdin=bytes(1_000_000)) == Exit(0)


def test_stdin_is_empty_by_default(shell):
    assert shell.run("cat; test /dev/stdin -ef /dev/null").code == 0


def test_stderr_goes_to_its_sink_or_is_inherited(shell, capfd):
    errors = bytearray()
    shell.run("echo out; echo taken >&2", stderr=errors.extend)
    shell.run("echo inherited >&2")
    assert (shell.output, errors, capfd.readouterr().err) == (b"out\n", b"taken\n", "inherited\n")


def test_one_sink_for_both_streams_keeps_their_order(shell):
    shell.run("for i in {1..50}; do echo out; echo err >&2; done", stderr=shell.output.extend)
    assert shell.output == b"out\nerr\n" * 50


def test_passes_the_named_descriptors(shell):
    reader, writer = os.pipe()
    shell.run(f"echo hi >&{writer}", pass_fds=[writer])
    os.close(writer)
    with open(reader) as file:
        assert file.read() == "hi\n"


@pytest.mark.parametrize(
    ("argv", "options", "message", "hint"),
    [
        (["no-such-tool"], {}, '"no-such-tool": program not found', "PATH"),
        (["./absent"], {}, "program not found", "check the path"),
        (["./lost"], {}, "program not found", "#! line"),
        (["./plain"], {}, "Permission denied", "chmod +x"),
        (["./bare"], {}, "Exec format error", "#!/bin/sh"),
        (["true"], {"cwd": "/no/such"}, "in the directory /no/such: No such", "exists"),
        (["true"], {"env": {"BIG": "x" * 9_000_000}}, "too large", "variable BIG"),
        (["true", "x" * 9_000_000], {}, "too large", "argument 1"),
        (["true"], {"env": {"A": "\0"}}, "null byte", "NUL"),
    ],
)
def test_says_why_a_process_cannot_start(tmp_path, argv, options, message, hint):
    for name, text, mode in [("lost", "#!/no/sh", 0o700), ("bare", ":", 0o700), ("plain", "", 0)]:
        (tmp_path / name).write_text(f"{text}\n")
        (tmp_path / name).chmod(mode)
    options = {"cwd": str(tmp_path), "env": {}} | options
    with pytest.raises(TaskpError, match=message) as caught:
        run_process(argv, streams=Streams(print), cancel=Cancel(), **options)
    assert hint in caught.value.hint


@both_outputs
def test_a_timeout_ends_the_whole_pipeline(shell, endless_grace, pty):
    assert shell.run("sleep 600 | cat", timeout_ms=200, pty=pty) == Exit(143, timed_out=True)
    assert not shell.survivors()


def test_a_timeout_holds_after_output_is_closed(shell):
    assert shell.run("exec >&-; sleep 600", timeout_ms=200).timed_out


def test_a_timeout_ends_a_stopped_process(shell, endless_grace):
    assert shell.run("kill -STOP $$", timeout_ms=200) == Exit(143, timed_out=True)


@both_outputs
def test_a_blocked_sink_cannot_defeat_the_timeout(shell, pty):
    release = threading.Event()
    try:
        assert shell.run("yes", stdout=lambda _: release.wait(), timeout_ms=200, pty=pty).timed_out
    finally:
        release.set()
    assert not shell.survivors()


def test_a_slow_sink_gets_all_output_of_a_process_that_ended(shell):
    def slow(data):
        if not shell.output:
            eventually(lambda: shell.groups and not shell.survivors())
            time.sleep(1.3)
        shell.output.extend(data)

    assert shell.run("echo a; sleep 0.1; echo b", stdout=slow) == Exit(0)
    assert shell.output == b"a\nb\n"


def test_nothing_starts_once_cancelled(shell):
    shell.cancel.set(signal.SIGINT)
    assert shell.run("true") == Exit(130, cancelled=True)
    assert not shell.groups


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_cancelling_sends_its_signal_once(shell, endless_grace, name):
    future = shell.start(
        f"trap 'echo {name}; end=1' {name}; echo ready; until ((end)); do sleep 0.05; done; "
        "sleep 0.3; echo cleaned"
    )
    shell.cancel.set(signal.Signals[f"SIG{name}"])
    assert future.result() == Exit(0, cancelled=True)
    assert shell.output.decode().split() == ["ready", name, "cleaned"]


def test_a_child_has_time_to_clean_up_after_the_leader_has_died(shell):
    future = shell.start(f"(trap 'sleep 2; echo cleaned; exit' TERM; echo ready; {IDLE}); true")
    shell.cancel.set()
    assert future.result() == Exit(143, cancelled=True)
    assert shell.output == b"ready\ncleaned\n"


def test_what_ignores_the_signal_is_killed_after_the_grace_period(shell, monkeypatch):
    monkeypatch.setattr(shutdown, "GRACE_SECONDS", 0.2)
    future = shell.start("trap '' TERM; sleep 600 & echo ready; wait")
    shell.cancel.set()
    assert future.result() == Exit(137, cancelled=True)
    assert not shell.survivors()


def test_a_second_cancellation_kills(shell, endless_grace):
    future = shell.start(f"trap 'echo trapped' INT; echo ready; {IDLE}")
    shell.cancel.set(signal.SIGINT)
    eventually(lambda: b"trapped" in shell.output)
    shell.cancel.set(signal.SIGINT)
    assert future.result() == Exit(137, cancelled=True)


def test_an_interrupt_ends_background_jobs_although_they_ignore_it(shell, endless_grace):
    future = shell.start("sh -c 'echo ready; exec sleep 600' & wait")
    shell.cancel.set(signal.SIGINT)
    assert future.result() == Exit(130, cancelled=True)
    assert not shell.survivors()


def test_cancelling_follows_children_into_groups_of_their_own(shell, endless_grace):
    future = shell.start("set -m; sleep 600 & echo $! ready; wait")
    shell.groups.append(int(shell.output.split()[0]))
    shell.cancel.set()
    assert future.result().cancelled
    assert not shell.survivors()


@both_outputs
def test_a_background_job_does_not_hold_the_run_and_survives_writing(shell, pty):
    job = "until [ -e go ]; do sleep 0.05; done; head -c 300000 /dev/zero && touch survived"
    assert shell.run(f"({job}) & echo started", pty=pty) == Exit(0)
    (shell.directory / "go").touch()
    eventually((shell.directory / "survived").exists)
    assert shell.output == b"started\n"


def test_a_talkative_background_job_and_a_slow_sink_do_not_hold_the_run(shell):
    assert shell.run("yes & sleep 0.1", stdout=lambda _: time.sleep(0.05)) == Exit(0)


def raising(error):
    def sink(_):
        raise error

    return sink


@both_outputs
def test_a_closed_sink_gives_sigpipe(shell, pty):
    assert shell.run("yes", stdout=raising(BrokenPipeError), pty=pty) == Exit(141, broken_pipe=True)


@both_outputs
def test_a_closed_sink_fails_the_writes_of_a_process_that_ignores_sigpipe(shell, pty):
    ended = shell.run("trap '' PIPE; yes 2>&-", stdout=raising(BrokenPipeError), pty=pty)
    assert ended == Exit(1, broken_pipe=True)


def test_a_failing_sink_stops_the_process_and_is_raised(shell):
    with pytest.raises(OSError, match="disk full"):
        shell.run("echo hi; sleep 600", stdout=raising(OSError("disk full")))
    assert not shell.survivors()


@both_outputs
@pytest.mark.parametrize("error", [BrokenPipeError, OSError])
def test_cleanup_may_print_although_the_reader_died_with_the_run(shell, error, pty):
    def sink(data):
        if shell.cancel.is_set:
            raise error
        shell.output.extend(data)

    cleanup = "echo one; sleep 0.2; echo two && exit 9"
    future = shell.start(f"trap '{cleanup}' HUP; echo ready; {IDLE}", stdout=sink, pty=pty)
    shell.cancel.set(signal.SIGHUP)
    assert future.result() == Exit(9, cancelled=True)


def test_keyboard_interrupt_lets_the_process_clean_up_and_is_raised():
    assert python(f"""
import os, signal
from taskp.process import *
signal.signal(signal.SIGINT, signal.default_int_handler)
script = "trap 'echo cleaned; exit' INT; sleep 0.5; kill -INT $PPID; {IDLE}"
streams = Streams(lambda data: print(data.decode()))
try:
    run_process(["bash", "-c", script], cwd="/", env=os.environ, streams=streams, cancel=Cancel())
except KeyboardInterrupt:
    print("raised")
""") == ["cleaned", "raised"]


def test_a_timeout_holds_after_a_slow_signal_handler():
    assert python("""
import signal, time
from taskp.process import *
signal.signal(signal.SIGUSR1, lambda *_: time.sleep(0.3))
argv = ["bash", "-c", "sleep 0.25; kill -USR1 $PPID; sleep 20"]
ended = run_process(argv, cwd="/", env={}, streams=Streams(print), cancel=Cancel(), timeout_ms=900)
print(ended.code)
""") == ["143"]


def test_a_lost_exit_status_is_never_taken_for_success():
    assert "SIGCHLD" in python("""
import signal
from taskp.errors import TaskpError
from taskp.process import *
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
try:
    run_process(["false"], cwd="/", env={}, streams=Streams(print), cancel=Cancel())
except TaskpError as error:
    print(error.hint)
""")


def test_200_mb_of_output_pass_in_flat_memory():
    total, peak = python("""
import tracemalloc
from taskp.process import *
total = 0
def count(data):
    global total
    total += len(data)
tracemalloc.start()
argv = ["head", "-c", "200000000", "/dev/zero"]
run_process(argv, cwd="/", env={}, streams=Streams(count), cancel=Cancel())
print(total, tracemalloc.get_traced_memory()[1])
""")
    assert int(total) == 200_000_000
    assert int(peak) < 5_000_000


def test_a_thousand_runs_in_threads_keep_their_output_apart_and_leak_nothing():
    assert python("""
import contextlib, os
from concurrent.futures import ThreadPoolExecutor
from taskp.errors import TaskpError
from taskp.process import *
parent = Cancel()
def run(number):
    output, text = bytearray(), b"%d" % number
    streams = Streams(output.extend, print, stdin=text, pty=number % 3 == 0)
    argv = ["cat" if number % 10 else "no-such-tool"]
    with contextlib.suppress(TaskpError):
        ended = run_process(argv, cwd="/", env={}, streams=streams, cancel=Cancel(parent))
        return ended == Exit(0) and output == text
before = len(os.listdir("/dev/fd"))
with ThreadPoolExecutor(20) as pool:
    print(list(pool.map(run, range(1000))).count(True), len(os.listdir("/dev/fd")) - before)
""") == ["900", "0"]


def test_a_run_without_a_terminal_imports_no_terminal_code():
    assert not {"termios", "taskp.process.tty.job_control"} & set(
        python("""
import sys
from taskp.process import Cancel, Streams, run_process
run_process(["true"], cwd="/", env={}, streams=Streams(print), cancel=Cancel())
print(*sys.modules)
""")
    )


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps")
def test_ps_lists_processes_for_systems_without_proc():
    rows = [each[:3] for each in group.list_with_ps()]
    assert (os.getpid(), os.getppid(), os.getpgrp()) in rows
