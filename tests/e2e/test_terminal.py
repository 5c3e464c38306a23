"""`taskp run` typed into an interactive bash, on a terminal whose screen the tests read."""

import contextlib
import os
import shutil
import signal
import sys
import termios
import time

import pexpect
import psutil
import pyte
import pytest

from taskp.process.group import members

PROMPT = "shell>"
# bash runs a trap only between commands, so these are short.
IDLE = "while :; do sleep 0.05; done"
TICKING = "sleep 0.2; echo ready >&2; until [ -e go ]; do echo >>ticks; sleep 0.05; done"

needs_less = pytest.mark.skipif(not shutil.which("less"), reason="needs less")
# On the terminal a step holds it from the start; in a pipeline, from its first use.
anywhere = pytest.mark.parametrize("tail", ["", " | cat"], ids=["terminal", "pipeline"])


class Desk:
    """A project, and a person's terminal in it."""

    def __init__(self, project):
        self.project = project
        self.root = project.root
        self.screen = pyte.Screen(80, 24)
        self._stream = pyte.ByteStream(self.screen)
        env = project.env | {"TERM": "linux", "PS1": f"[$?] {PROMPT} ", "PYTHON": sys.executable}
        self.bash = pexpect.spawn(
            "bash",
            ["--norc", "--noediting", "+o", "history"],
            cwd=self.root,
            env=env,
            preexec_fn=_default_signals,
        )
        self.bash.delaybeforesend = None
        self.status()

    def skill(self, *steps, name="s", keys="", after="touch after"):
        """Write a skill. Each of its steps notes its process group."""
        fences = "".join(f"```bash\necho $$ >>groups\n{step}\n```\n" for step in steps)
        head = f"name: {name}\ndescription: d\nhooks:\n  after: {after}\n{keys}"
        self.project.skill(name, f"---\n{head}\n---\n{fences}")

    def enter(self, command):
        """Type a command on a clean screen."""
        self.screen.reset()
        self.bash.sendline(command)

    def press(self, keys):
        self.bash.send(keys)

    def interrupt(self):
        """Ctrl-C for a step that traps it. Under load a step can be ready before its sentinel."""
        holder = os.tcgetpgrp(self.bash.child_fd)
        if str(holder) in self.read("groups").split():
            taskp = psutil.Process(holder).parent()
            self.until(lambda: any(child.name() == "cat" for child in taskp.children()))
        self.press("\x03")

    def suspend(self):
        """Ctrl-Z. Read up to the prompt, or it would pass for that of the next command."""
        self.press("\x1a")
        self.see("Stopped")
        self.status()

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display if line.strip()]

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "\n".join(self.lines)
            try:
                self._stream.feed(self.bash.read_nonblocking(65536, timeout=0.02))
            except pexpect.TIMEOUT:
                pass
            except (pexpect.EOF, ValueError):  # The window has been closed.
                time.sleep(0.02)

    def see(self, text):
        self.until(lambda: any(text in line for line in self.lines))

    def status(self):
        """Wait for the prompt, and return the status that it shows."""
        self.until(lambda: self.lines and self.lines[-1].endswith(PROMPT))
        return int(self.lines[-1].rpartition("[")[2].partition("]")[0])

    def has(self, name):
        return (self.root / name).exists()

    def read(self, name):
        return (self.root / name).read_text() if self.has(name) else ""

    def survivors(self):
        return members(set(map(int, self.read("groups").split())))

    def is_ticking(self):
        time.sleep(0.2)
        before = self.read("ticks")
        time.sleep(0.5)
        return self.read("ticks") != before

    @property
    def modes(self):
        return termios.tcgetattr(self.bash.child_fd)

    def close(self):
        self.bash.close(force=True)
        for each in self.survivors():
            with contextlib.suppress(ProcessLookupError):
                os.kill(each.pid, signal.SIGKILL)


def _default_signals():
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def desk(project):
    with contextlib.closing(Desk(project)) as desk:
        yield desk


@anywhere
@pytest.mark.parametrize("source", ["", "</dev/tty"], ids=["stdin", "tty"])
def test_each_step_can_read_the_keyboard(desk, source, tail):
    desk.skill(*(f'echo "ask {n}" >&2; read x {source}; echo "got $x"' for n in (1, 2)))
    desk.enter(f"taskp run s{tail}")
    for number, word in [(1, "one"), (2, "two")]:
        desk.see(f"ask {number}")
        desk.press(f"{word}\n")
        desk.see(f"got {word}")
    assert desk.status() == 0


def test_a_step_can_ask_inside_a_command_substitution(desk):
    desk.skill('read -s -p "word? " x </dev/tty; echo "$x"')
    desk.enter('x=$(taskp run s); echo "got $x"')
    desk.see("word?")
    desk.until(lambda: not desk.modes[3] & termios.ECHO)
    desk.press("swordfish\n")
    desk.see("got swordfish")


def test_piped_input_reaches_a_step_that_also_asks(desk):
    desk.skill('read -p "word? " x </dev/tty; echo "got $(cat) $x"')
    desk.enter("echo piped | taskp run s")
    desk.see("word?")
    desk.press("typed\n")
    desk.see("got piped typed")


@pytest.mark.parametrize(("tail", "colour"), [("", "red"), (" | cat", "default")])
def test_a_step_uses_colour_on_the_terminal_only(desk, tail, colour):
    desk.skill(r"[ ! -t 1 ] || printf '\033[31m'; printf '\100\033[0m\nnext\n'")
    desk.enter(f"taskp run s{tail}")
    assert desk.status() == 0
    cells = [cell for row in desk.screen.buffer.values() for cell in row.values()]
    assert [cell.fg for cell in cells if cell.data == "@"] == [colour]
    assert "next" in desk.lines


def test_a_step_sees_the_size_of_the_window_and_its_changes(desk):
    desk.skill(f"exec 3>&1; trap 'stty size <&3' WINCH; stty size <&3; {IDLE}")
    desk.enter("taskp run s")
    desk.see("24 80")
    desk.bash.setwinsize(20, 60)
    desk.see("20 60")


def test_a_curses_program_gets_single_keys(desk):
    program = "lambda w: (w.addstr('press one'), w.getkey())[1]"
    desk.skill(f'"$PYTHON" -c "import curses; print(\'got\', curses.wrapper({program}))"')
    before = desk.modes
    desk.enter("taskp run s")
    desk.see("press one")
    desk.press("k")
    desk.see("got k")
    assert desk.status() == 0
    assert desk.modes == before


@needs_less
@pytest.mark.parametrize(
    ("step", "tail"), [("seq 1001 1200 | less", ""), ("seq 1001 1200; sleep 0.5", " | less")]
)
def test_a_pager_works_inside_a_step_and_after_taskp(desk, step, tail):
    desk.skill(step)
    desk.enter(f"taskp run s 2>/dev/null{tail}" if tail else "taskp run s")
    desk.see("1020")
    assert "1200" not in desk.lines
    desk.press("G")
    desk.see("1200")
    desk.press("q")
    assert desk.status() == 0
    assert desk.has("after")


@needs_less
def test_quitting_a_pager_ends_an_endless_step(desk):
    desk.skill("yes endless")
    desk.enter("taskp run s 2>/dev/null | less")
    desk.see("endless")
    desk.press("q")
    desk.status()
    assert desk.has("after")
    assert not desk.survivors()


def test_output_passes_under_tostop(desk):
    desk.skill("echo one; sleep 0.2; echo two")
    desk.enter("stty tostop; taskp run s")
    assert desk.status() == 0
    assert {"one", "two"} <= set(desk.lines)


@anywhere
def test_ctrl_c_lets_a_step_clean_up_and_ends_the_run_although_it_exits_0(desk, tail):
    desk.skill(
        "trap 'echo INT >>log; end=1' INT; echo ready >&2; "
        "until ((end)); do sleep 0.05 || true; done; sleep 2; echo cleaned >>log",
        "echo later >>log",
        after="echo after >>log",
    )
    desk.enter(f"set -o pipefail; taskp run s{tail}")
    desk.see("ready")
    desk.interrupt()
    assert desk.status() == 130
    assert desk.read("log").split() == ["INT", "cleaned", "after"]
    assert "Traceback" not in str(desk.lines)


@anywhere
def test_a_second_ctrl_c_kills_a_step_that_will_not_end(desk, tail):
    desk.skill(f"set +e; trap 'echo trapped >&2; sleep 4; touch slow' INT; echo ready >&2; {IDLE}")
    desk.enter(f"taskp run s{tail}")
    desk.see("ready")
    desk.interrupt()
    desk.see("trapped")
    time.sleep(0.5)
    desk.interrupt()
    desk.status()
    assert not desk.has("slow")
    assert not desk.survivors()
    assert desk.has("after")


@anywhere
def test_ctrl_c_stops_a_hanging_after_hook(desk, tail):
    desk.skill(f"echo ready >&2; {IDLE}", after=f"echo $$ >>groups; echo tidying; {IDLE}")
    desk.enter(f"set -o pipefail; taskp run s{tail}")
    desk.see("ready")
    desk.press("\x03")
    desk.until(lambda: any(line.endswith("tidying") for line in desk.lines))
    desk.press("\x03")
    assert desk.status() == 130
    assert not desk.survivors()


@anywhere
@pytest.mark.parametrize("shell", ["eval", "bash -c"], ids=["typed", "script"])
def test_ctrl_c_ends_a_shell_loop(desk, shell, tail):
    desk.skill(f"echo run >>log; echo ready >&2; {IDLE}")
    desk.enter(f"{shell} 'for i in 1 2; do taskp run s{tail}; done'")
    desk.see("ready")
    desk.press("\x03")
    assert desk.status() == 130
    assert desk.read("log") == "run\n"


def test_the_terminal_is_restored_after_a_timeout(desk):
    desk.skill("stty raw -echo; sleep 600", keys="timeout: 1000")
    before = desk.modes
    desk.enter("taskp run s")
    assert desk.status() == 1
    assert desk.modes == before
    assert not desk.survivors()


@anywhere
def test_ctrl_z_suspends_the_step_and_fg_continues_it(desk, tail):
    desk.skill(f'{TICKING}; read x; echo "got $x"')
    desk.enter(f"taskp run s{tail}")
    desk.see("ready")
    for _ in range(2):
        desk.suspend()
        assert not desk.is_ticking()
        ticks = desk.read("ticks")
        desk.enter("fg")
        desk.until(lambda ticks=ticks: desk.read("ticks") != ticks)
    (desk.root / "go").touch()
    desk.press("back\n")
    desk.see("got back")
    assert desk.status() == 0


@anywhere
def test_time_spent_suspended_does_not_count_against_the_timeout(desk, tail):
    desk.skill(f"{TICKING}; sleep 0.2; touch finished", keys="timeout: 3000")
    desk.enter(f"taskp run s{tail}")
    desk.see("ready")
    desk.suspend()
    time.sleep(3)
    (desk.root / "go").touch()
    desk.enter("fg")
    assert desk.status() == 0
    assert desk.has("finished")


def test_fg_gives_a_step_its_modes_back(desk):
    desk.skill("stty -echo; echo ready; read x")
    desk.enter("taskp run s")
    desk.see("ready")
    theirs = desk.modes
    desk.suspend()
    assert desk.modes[3] & termios.ECHO
    desk.enter("fg")
    desk.until(lambda: desk.modes == theirs)


def test_bg_lets_a_step_finish_and_leaves_the_terminal_to_the_shell(desk):
    desk.skill(TICKING)
    desk.enter("taskp run s")
    desk.see("ready")
    desk.suspend()
    desk.enter("bg; touch go; wait %1")
    assert desk.status() == 0
    assert desk.has("after")


def test_in_the_background_it_stops_when_a_step_reads_until_fg(desk):
    desk.skill("touch first", 'read x; echo "got $x"')
    desk.enter("set -b; taskp run s &")
    desk.see("Stopped")
    assert desk.has("first")
    desk.enter("fg")
    desk.press("late\n")
    desk.see("got late")
    assert desk.status() == 0


def test_a_script_that_starts_it_in_the_background_keeps_the_keyboard(desk):
    desk.skill(TICKING)
    script = 'taskp run s & until [ -e ticks ]; do sleep 0.05; done; read x; echo "got $x"'
    desk.enter(f"bash -c '{script}; touch go; wait $!'")
    desk.see("ready")
    desk.press("mine\n")
    desk.see("got mine")
    assert desk.status() == 0


def test_a_step_that_asks_ends_when_no_shell_could_bring_it_to_the_foreground(desk):
    desk.skill("until [ -e go ]; do sleep 0.05; done; read x </dev/tty", "touch later")
    desk.enter("(taskp run s &); touch go")
    desk.until(lambda: desk.has("after"))
    assert not desk.has("later")


def test_ctrl_z_lets_a_full_screen_program_tidy_up_first(desk):
    program = (
        "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [s.SIGTSTP]); "
        "print('ready', flush=True); s.sigwait([s.SIGTSTP]); "
        "print('tidied', flush=True); s.raise_signal(s.SIGSTOP)"
    )
    desk.skill(f'stty echo; "$PYTHON" -c "{program}"; true')
    desk.enter("taskp run s")
    desk.see("ready")
    desk.suspend()
    desk.see("tidied")


@pytest.mark.parametrize("suffix", ["", " &"], ids=["suspended", "waiting to read"])
def test_killing_a_stopped_job_ends_its_step(desk, suffix):
    desk.skill("echo ready; read x")
    desk.enter(f"set -b; taskp run s{suffix}")
    if not suffix:
        desk.see("ready")
        desk.press("\x1a")
    desk.see("Stopped")
    desk.enter("kill %1")
    desk.until(lambda: desk.has("after"))
    assert not desk.survivors()


@anywhere
def test_closing_the_window_ends_the_step_and_runs_after(desk, tail):
    desk.skill(f"echo ready >&2; {IDLE}", "touch later")
    desk.enter(f"taskp run s{tail}")
    desk.see("ready")
    desk.bash.ptyproc.fileobj.close()
    desk.bash.closed = True
    desk.until(lambda: desk.has("after"))
    assert not desk.survivors()
    assert not desk.has("later")


@anywhere
def test_a_nested_run_reads_the_keyboard_and_can_be_suspended(desk, tail):
    desk.skill('read x; echo "got $x"; read x; echo "got $x"', name="inner")
    desk.skill("taskp run inner", 'read x; echo "outer got $x"')
    desk.enter(f"taskp run s{tail}")
    desk.press("one\n")
    desk.see("got one")
    desk.suspend()
    desk.enter("fg")
    desk.press("two\nthree\n")
    desk.see("got two")
    desk.see("outer got three")
    assert desk.status() == 0


@anywhere
def test_ctrl_c_in_a_nested_run_ends_both_runs(desk, tail):
    desk.skill(f"stty echo; echo ready >&2; {IDLE}", name="inner", after="echo inner >>log")
    desk.skill("taskp run inner || true", "echo later >>log", after="echo outer >>log")
    desk.enter(f"set -o pipefail; taskp run s{tail}")
    desk.see("ready")
    desk.press("\x03")
    assert desk.status() == 130
    assert desk.read("log").split() == ["inner", "outer"]
    assert not desk.survivors()


REPL = """exec $PYTHON -c '
while True:
    try:
        if input("repl> "):
            break
    except KeyboardInterrupt:
        print("caught")
'"""


def test_ctrl_c_in_a_repl_leaves_it_and_the_run_alone(desk):
    desk.skill(REPL, "touch next")
    desk.enter("taskp run s")
    desk.see("repl>")
    # Python misses a signal that comes between its prompt and its read.
    repl = psutil.Process(int(desk.read("groups").split()[0]))
    desk.until(lambda: repl.status() == psutil.STATUS_SLEEPING)
    desk.interrupt()
    desk.see("caught")
    time.sleep(6)
    desk.press("quit\n")
    assert desk.status() == 0
    assert desk.has("next")


@anywhere
def test_a_trap_has_as_long_as_it_needs_after_ctrl_c(desk, tail):
    desk.skill(f"trap 'sleep 6; touch tidy; exit 0' INT; echo ready >&2; {IDLE}", "touch next")
    desk.enter(f"taskp run s{tail}")
    desk.see("ready")
    desk.interrupt()
    desk.status()
    assert desk.has("tidy") and not desk.has("next")


@needs_less
def test_a_pager_works_where_stdout_and_stderr_are_one(desk):
    desk.project.skill("s", "```bash\nseq 1000 1200 | less\nread -p 'word? ' w; echo got $w\n```\n")
    desk.enter("taskp run s")
    desk.see("1020")
    desk.press("G")
    desk.see("1200")
    desk.press("q")
    desk.see("word?")
    desk.press("hi\n")
    desk.see("got hi")
    assert desk.status() == 0


def test_a_terminal_that_closes_at_a_prompt_cancels_the_run_without_a_signal(project):
    project.write("doc.md", "```bash\ntrue\n```\n")
    # The shell survives the hang-up, and so does not pass it on.
    script = "trap : HUP; taskp run doc.md; touch ended"
    shell = pexpect.spawn("bash", ["-c", script], cwd=project.root, env=project.env)
    shell.expect("quit")
    shell.ptyproc.fileobj.close()
    project.wait_for("ended")
    shell.wait()
    assert '"status": "cancelled"' in project.run("runs", "--json").out
