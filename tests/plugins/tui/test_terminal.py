"""Lending the terminal, and giving it back."""

import signal
import sys

import pytest

WAIT = "echo up-$((1+1)); exec sleep 100"
PROMPTS = [
    "read -rsp 'Secret? ' x",
    "stty -echo; printf 'Secret? '; read -r x; stty echo",
    f"x=$({sys.executable} -c 'import getpass; print(getpass.getpass(\"Secret? \"))')",
]


@pytest.mark.parametrize("prompt", PROMPTS, ids=["read", "stty", "getpass"])
def test_a_password_prompt_works_as_in_a_shell_and_then_the_tui_returns(tui, skill, prompt):
    code = f"echo Hello\n{prompt}\nread -rp 'Name? ' y; echo got-${{#x}}-$y"
    skill("ask", code, "read -r z; echo then-$z")
    screen = tui().see("▌ ask").press("Enter").see("step 1 has the terminal", "Hello\nSecret?")
    screen.until(lambda: screen.edits_lines and not screen.echoes).press("hunter22\x7f", "Enter")
    screen.see("Name?").until(lambda: screen.edits_lines).press("bob", "Enter")
    screen.see("step 2").press("word", "Enter").see("got-7-bob", "then-word", "✓ done")
    assert b"hunter2" not in screen.raw
    assert b"Name? bob" in screen.raw or sys.platform != "linux"
    screen.press("Esc").end()
    assert screen.is_restored


def test_a_password_that_is_asked_twice_is_never_shown(tui, skill):
    code = 'from getpass import getpass; print(getpass("First? ") == getpass("Again? "))'
    skill("ask", f"{sys.executable} -c '{code}'")
    screen = tui().see("▌ ask").press("Enter")
    for prompt in ("\nFirst?", "\nAgain?"):
        screen.see(prompt).until(lambda: screen.edits_lines).press("hunter2", "Enter")
    assert b"hunter2" not in screen.see("True", "✓ done").raw


def test_ctrl_c_at_a_password_prompt_cancels_the_run(tui, skill):
    skill("ask", PROMPTS[0])
    screen = tui().see("▌ ask").press("Enter").see("has the terminal")
    screen.until(lambda: screen.edits_lines and not screen.echoes).press("Ctrl-C")
    screen.see("■ cancelled", "Esc quit")


def test_a_prompt_written_straight_to_the_terminal_is_not_drawn_over(tui, skill):
    skill("ask", "printf 'User? ' >/dev/tty; read -r x </dev/tty; echo is-$x")
    screen = tui().see("▌ ask").press("Enter").see("has the terminal", "\nUser?")
    screen.press("me", "Enter").see("is-me", "✓ done")


def test_a_full_screen_program_draws_on_the_real_terminal_and_not_in_the_output(
    tui, project, skill
):
    project.write(
        "editor.py",
        """
        import curses
        key = curses.wrapper(lambda window: (window.addstr(9, 9, "EDITING"), window.getkey())[1])
        print("pressed", key)
        """,
    )
    skill("edit", f"read -r; {sys.executable} editor.py")
    screen = tui().see("▌ edit").press("Enter").see("has the terminal").press("Enter")
    assert screen.see("EDITING").lines[9] == " " * 9 + "EDITING"
    assert "EDITING" not in screen.press("x").see("pressed x", "✓ done").text


def test_the_terminal_can_be_handed_over_and_ctrl_c_there_keeps_the_tui(tui, skill):
    skill("top", WAIT)
    screen = tui().see("▌ top").press("Enter").see("up-2").press("t").see("has the terminal")
    screen.until(lambda: screen.is_lent).press("Ctrl-C").see("■ cancelled", "Esc quit")


def test_a_run_on_the_terminal_gives_each_step_the_shells_modes_from_its_start(tui, skill):
    skill("plain", "stty -a | grep -o 'intr = ...'", "stty -a | grep -o '.icanon'")
    screen = tui().see("▌ plain").press("Ctrl-O").see("✓ done", "intr = ^C;", "\n icanon")
    assert b"step 2 has the terminal" in screen.raw


@pytest.mark.skipif(sys.platform != "linux", reason="only /proc shows what a process catches")
def test_a_program_like_top_does_not_hang_and_resumes_on_the_terminal(tui, project, skill):
    project.write(
        "top.py",
        """
        import signal, termios
        signal.signal(signal.SIGTTOU, lambda *_: signal.raise_signal(signal.SIGSTOP))
        termios.tcsetattr(0, termios.TCSAFLUSH, termios.tcgetattr(0))
        print("drawn")
        """,
    )
    skill("top", f"exec {sys.executable} top.py")
    screen = tui().see("▌ top").press("Enter").see("✗ failed", "Press r to give it that")
    screen.press("r").see("drawn", "✓ done")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_stops_the_run_in_order_and_restores_the_terminal(tui, project, skill, number):
    skill("slow", WAIT, keys="hooks: {after: touch tidy}")
    screen = tui().see("▌ slow").press("Enter").see("up-2")
    screen.process.kill(number)
    assert screen.end() == -number
    assert screen.is_restored
    assert (project.root / "tidy").exists()


def test_closing_the_terminal_still_runs_the_cleanup(tui, project, skill):
    skill("slow", WAIT, keys="hooks: {after: sleep 0.3; touch tidy}")
    screen = tui().see("▌ slow").press("Enter").see("up-2")
    screen.process.ptyproc.fileobj.close()
    project.wait_for(lambda: not screen.process.isalive())
    assert screen.process.signalstatus == signal.SIGHUP
    assert (project.root / "tidy").exists()


def test_an_error_at_the_start_leaves_the_terminal_in_order(tui, project):
    project.config("isolate = 7\n")
    screen = tui()
    assert screen.end() == 4
    assert b"config.toml" in screen.raw.rpartition(b"\x1b[?1049l")[2]
    assert screen.is_restored


def test_ctrl_z_suspends_and_fg_redraws(tui, skill):
    skill("nap", "echo woke-$((1+1))")
    screen = tui(argv=["bash", "--norc", "-i"], env={"PS1": "ready> "}).see("ready>")
    screen.press("taskp tui", "Enter").see("▌ nap").press("Ctrl-Z").see("Stopped")
    screen.press("fg", "Enter").see("▌ nap").press("Enter").see("woke-2", "✓ done")
    screen.press("Esc").see("\nready>")
