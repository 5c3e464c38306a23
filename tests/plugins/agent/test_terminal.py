"""A model at work on a real terminal."""

import re
from threading import Event

import pexpect
import pyte
import pytest

from taskp.testing import Reply, call


class Screen:
    def __init__(self, project, line):
        self.child = pexpect.spawn(
            "bash", ["-c", line], cwd=project.root, env=project.env, dimensions=(10, 60)
        )
        self.screen = pyte.HistoryScreen(60, 10, history=1000)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""

    @property
    def lines(self):
        above = ["".join(row[x].data for x in range(60)) for row in self.screen.history.top]
        return [line.strip() for line in above + self.screen.display if line.strip()]

    def read(self):
        data = self.child.read_nonblocking(65536, 60)
        self.raw += data
        # pyte lacks "up so many lines, to the first column".
        self.stream.feed(data.replace(b"F\x1b[J", b"A\r\x1b[J"))

    def wait_for(self, text):
        while not any(text in line for line in self.lines):
            self.read()

    def end(self):
        with pytest.raises(pexpect.EOF):
            while True:
                self.read()
        return [line for line in self.lines if not line.startswith(("✓", "mock/m:"))]


@pytest.fixture
def terminal(project):
    project.skill("a", "---\nmode: agent\ntools: [bash, ask_user]\n---\nGo.\n")
    screens = []

    def start(line="taskp run a"):
        screens.append(Screen(project, line))
        return screens[-1]

    yield start
    for screen in screens:
        screen.child.close(force=True)


def paced(*texts):
    """A reply, and the event that lets its last piece out."""
    go_on = Event()

    def events():
        for text in texts:
            if text is texts[-1]:
                go_on.wait(60)
            yield {"choices": [{"delta": {"content": text}}]}
        yield {"choices": [{"finish_reason": "stop"}]}

    return Reply(events=events()), go_on


def test_markdown_streams_and_ends_up_on_the_screen_once(terminal, model):
    items = "".join(f"- item {number}\n" for number in range(25))
    reply, go_on = paced("Some **bold** List<String>.\n\n", items, "\nThe \x1b[2Jend.")
    model.script(call("bash", command="true"), reply)
    screen = terminal()
    screen.wait_for("• item 24")
    go_on.set()
    assert screen.end() == [
        "→ bash true",
        "Some bold List<String>.",
        *(f"• item {number}" for number in range(25)),
        "The \\x1b[2Jend.",
    ]
    assert b"\x1b[1mbold" in screen.raw


def test_a_spinner_comes_and_goes_and_a_file_gets_plain_markdown(project, terminal, model):
    reply, go_on = paced("**done**")
    model.script(reply)
    screen = terminal("taskp run a > out")
    screen.wait_for(" mock/m ")
    go_on.set()
    assert screen.end() == []
    assert (project.root / "out").read_text() == "**done**\n"


def test_approve_shows_each_change_and_takes_the_answer(project, terminal, model):
    model.script([call("bash", command="touch one"), call("bash", command="touch two")], "done")
    screen = terminal("taskp run a --approve")
    for name, key in (("one", "n"), ("two", "y")):
        screen.wait_for(f"command: touch {name}")
        while not any("/" in line and "?" in line for line in screen.lines[-1:]):
            screen.read()
        screen.child.send(f"{key}\r")
    assert "done" in (lines := screen.end()) and lines[-1] == "bash touch one"
    assert sorted(path.name for path in project.root.glob("[ot]*")) == ["two"]
    assert "declined" in model.requests[1].results[0]


def test_a_dumb_terminal_gets_plain_text_without_control_codes(terminal, model):
    model.script("**done**\x1b[2J")
    screen = terminal("TERM=dumb taskp run a")
    assert screen.end() == ["**done**\\x1b[2J"]
    assert b"\x1b" not in screen.raw


def test_questions_of_one_turn_are_asked_one_by_one(terminal, model):
    model.script([call("ask_user", question=f"Question {n}") for n in (1, 2)], "done")
    screen = terminal()
    for _ in range(2):
        while not (asked := re.fullmatch(r"[^→]*Question (\d)\W*", "".join(screen.lines[-1:]))):
            screen.read()
        screen.child.send(f"answer {asked[1]}\r")
        screen.wait_for(f"answer {asked[1]}")
    assert screen.end()[-1] == "done"
    assert model.requests[1].results == ["answer 1", "answer 2"]
