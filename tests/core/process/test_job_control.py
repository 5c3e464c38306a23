"""Lending a real terminal. What the CLI does with it is in tests/e2e/test_terminal.py."""

import subprocess
import sys

import pexpect
import pytest

FRONT_END = """
import os, signal, sys, termios, threading
from concurrent.futures import ThreadPoolExecutor
from taskp.process import *

def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\\n").encode())

def run(script, terminal, cancel=None, timeout_ms=None, **streams):
    streams = Streams(lambda data: os.write(1, data), stdin=True, terminal=terminal, **streams)
    return run_process(
        ["bash", "-c", script],
        cwd="/",
        env=os.environ,
        streams=streams,
        cancel=cancel or Cancel(),
        timeout_ms=timeout_ms,
    )

def is_ours():
    return os.tcgetpgrp(0) == os.getpgrp()

def echoes():
    return bool(termios.tcgetattr(0)[3] & termios.ECHO)

def announcing(eager):
    return Terminal.open(
        eager=eager,
        on_lend=lambda: say("lend", is_ours()),
        on_return=lambda: say("return", is_ours(), echoes()),
    )
"""


@pytest.fixture
def front_end():
    children = []

    def start(program):
        children.append(
            pexpect.spawn(sys.executable, ["-c", FRONT_END + program], encoding="utf-8", timeout=60)
        )
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def lines(child):
    return child.read().replace("^C", "").splitlines()


def test_there_is_no_terminal_without_a_controlling_one():
    program = FRONT_END + "say(Terminal.open(eager=True))"
    output = subprocess.check_output([sys.executable, "-c", program], start_new_session=True)
    assert output == b"None\n"


def test_a_process_that_is_not_lent_the_terminal_cannot_open_it(front_end):
    child = front_end("say(run('exec 2>&-; read x </dev/tty', None).code, is_ours())")
    assert lines(child) == ["1 True"]


def test_a_lazy_terminal_stays_with_the_front_end_until_it_is_needed(front_end):
    child = front_end("run('echo quiet; sleep 0.2', announcing(eager=False))")
    assert lines(child) == ["quiet"]


@pytest.mark.parametrize("eager", [False, True])
def test_a_worker_thread_lends_it_and_gets_it_back(front_end, eager):
    child = front_end(f"""
terminal = announcing(eager={eager})
ThreadPoolExecutor().submit(run, 'read -s -p "word? " x; echo "got $x" >&2', terminal).result()
""")
    child.expect_exact("lend True")
    child.sendline("swordfish")
    assert [line.removeprefix("word? ") for line in lines(child)[-2:]] == [
        "got swordfish",
        "return True True",
    ]


def test_processes_that_want_it_together_take_turns(front_end):
    child = front_end("""
terminal = announcing(eager=False)
say(list(ThreadPoolExecutor().map(lambda _: run("read x; exit $x", terminal).code, "abc")))
""")
    for _ in range(3):
        assert child.expect_exact(["lend True", "return"]) == 0
        child.sendline("5")
        assert child.expect_exact(["lend", "return True"]) == 1
    assert lines(child)[-1] == "[5, 5, 5]"


def test_modes_are_restored_before_it_returns_from_a_killed_process(front_end):
    child = front_end("run('stty raw -echo; kill -9 $$', announcing(eager=False))")
    assert lines(child) == ["lend True", "return True True"]


@pytest.mark.parametrize("job", ["kill -9 $$ 0", "kill -9 $$; sleep 1"])
def test_it_comes_back_from_a_nested_shell_that_was_killed(front_end, job):
    child = front_end(f"""
run("exec bash --norc -ic 'sh -c \\"{job}\\"; true'", announcing(eager=True))
""")
    assert lines(child)[-1] == "return True True"


def test_ctrl_c_cancels_the_run_although_the_process_hides_it(front_end):
    child = front_end("""
cancel, terminal = Cancel(), Terminal.open(eager=False)
script = "trap 'exit 0' INT; stty echo; echo ready; while :; do sleep 0.05; done"
ended = run(script, terminal, cancel)
say(ended.code, ended.cancelled, cancel.signal == signal.SIGINT, terminal.interrupted, is_ours())
""")
    child.expect_exact("ready\r\n")
    child.sendintr()
    assert lines(child) == ["0 True True True True"]


def test_our_own_sigint_is_not_taken_for_ctrl_c(front_end):
    child = front_end("""
cancel, terminal = Cancel(), Terminal.open(eager=True)
signal.signal(signal.SIGUSR1, lambda *_: cancel.set(signal.SIGINT))
script = "trap 'sleep 0.3; exit 9' INT; stty echo; kill -USR1 $PPID; while :; do sleep 0.05; done"
say(run(script, terminal, cancel).code, cancel.is_forced, terminal.interrupted)
""")
    assert lines(child) == ["9 False False"]


def test_a_process_that_signals_its_own_group_is_not_taken_for_ctrl_c(front_end):
    child = front_end("""
ended = run("trap '' TERM; stty echo; kill 0; sleep 0.2", Terminal.open(eager=True))
say(ended.code, ended.cancelled)
""")
    assert lines(child) == ["0 False"]


def test_a_failing_callback_stops_the_process_and_frees_the_terminal(front_end):
    child = front_end("""
terminal = Terminal.open(eager=False, on_lend=lambda: 1 / 0)
try:
    run("read x", terminal)
except ZeroDivisionError:
    terminal.on_lend = None
    say(run("stty echo", terminal).code, is_ours())
""")
    assert lines(child) == ["0 True"]


def test_many_loans_leave_no_descriptor_or_child(front_end):
    child = front_end("""
terminal = Terminal.open(eager=True)
before = len(os.listdir("/dev/fd"))
ends = {run(script, terminal, pty=True) for script in ["true", "stty echo"] * 50}
say(ends == {Exit(0)}, len(os.listdir("/dev/fd")) - before, is_ours())
try:
    os.wait()
except ChildProcessError:
    say("no child")
""")
    assert lines(child) == ["True 0 True", "no child"]


def test_an_eager_terminal_is_the_processes_from_its_first_instruction(front_end):
    child = front_end("""
import time
terminal = Terminal.open(eager=True, on_lend=lambda: time.sleep(0.3))
run('set -- $(ps -o pgid= -o tpgid= -p $$); echo $(($1 == $2))', terminal)
""")
    assert lines(child) == ["1"]


def test_an_eager_terminal_comes_back_from_a_program_that_is_not_there(front_end):
    child = front_end("""
streams = Streams(print, terminal=announcing(eager=True))
try:
    run_process(["no-such-program"], cwd="/", env={}, streams=streams, cancel=Cancel())
except Exception as error:
    say(error)
""")
    assert lines(child)[:2] == ["lend True", "return True True"]
