"""Prompts, on a real terminal."""

import pexpect
import pytest

DOWN = "\x1b[B"
SKILL = """
    ---
    description: d
    inputs:
      - {name: env, type: select, message: "Target?", choices: [staging, production]}
      - {name: branch, message: "Branch for {{env}}?", default: main}
      - {name: count, type: number, message: "Count?"}
      - {name: push, type: confirm, message: "Push?", default: false}
      - {name: token, type: password, message: "Token?"}
      - {name: notes, type: textarea, message: "Notes?"}
      - {name: file, type: path, message: "File?"}
    hooks: {before: touch hooked}
    ---
    ```bash
    printf '%s|' {{env}} {{branch}} {{count}} {{push}} {{token}} {{notes}} {{file}}
    ```
"""


def answer(child, prompt, keys):
    child.expect_exact(prompt)
    child.seen = getattr(child, "seen", "") + child.before
    child.send(keys)


def test_every_type_is_asked_while_stdout_is_redirected(project, terminal):
    project.skill("s", SKILL)
    project.write("report.txt", "")
    child = terminal("taskp run s > out")
    answer(child, "Target?", f"{DOWN}\r")
    answer(child, "Branch for production?", "\r")
    answer(child, "Count?", "x\r")
    answer(child, "is not a number", "\x7f3\r")
    answer(child, "Push?", "\r")
    answer(child, "Token?", "hunter2\r")
    answer(child, "Notes?", "one\rtwo\x1b\r")
    answer(child, "File?", "rep\t")
    answer(child, "ort.txt", "\r")
    child.expect(pexpect.EOF)
    assert (
        project.root / "out"
    ).read_text() == "production|main|3|false|hunter2|one\ntwo|report.txt|"
    assert "hunter2" not in child.seen + child.before


@pytest.mark.parametrize("given", ["", "--env staging"])
def test_ctrl_c_at_a_prompt_runs_nothing(project, terminal, given):
    project.skill("s", SKILL)
    child = terminal(f"exec taskp run s {given}")
    answer(child, "Branch for" if given else "Target?", "\x03")
    child.expect(pexpect.EOF)
    child.close()
    assert child.signalstatus == 2 and "Traceback" not in child.before
    assert not (project.root / "hooked").exists()


def test_no_input_never_asks(project, terminal):
    project.skill("s", SKILL)
    child = terminal("taskp run s --no-input")
    child.expect_exact("missing inputs: env, count, token, notes, file")


def test_trust_is_offered_and_remembered(project, terminal):
    project.config('hooks.on_success = "touch hooked"')
    project.skill("mine", "```sh\necho ran\n```", at=project.home)
    child = terminal("taskp mine")
    answer(child, "Trust this project?", "yes\r")
    child.expect(pexpect.EOF)
    assert "touch hooked" in child.seen and (project.root / "hooked").exists()
    assert project.run("mine").code == 0


@pytest.mark.parametrize(("prefix", "coloured"), [("", True), ("NO_COLOR=1", False)])
def test_colour_needs_a_terminal_and_no_objection(project, terminal, prefix, coloured):
    project.skill("s", "```sh\ntrue\n```")
    assert ("\x1b[" in terminal(f"{prefix} taskp s").read()) == coloured
