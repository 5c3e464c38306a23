"""The TUI on a pseudo-terminal: its start, a keystroke, and a flood of output."""

import os
import select
import termios
import time
from contextlib import contextmanager

import psutil
import pyte
from harness import Failed, Sample, Target, row

COLUMNS, LINES = 80, 24
VERBS = ["deploy", "build", "release", "inspect", "restore", "publish", "migrate", "report"]


def write_skill(tool, name, code="true"):
    head = f"name: {name}\ndescription: Prepare the service and {name} it\nmode: template\n"
    tool.write(f".taskp/skills/{name}/SKILL.md", f"---\n{head}---\n\n```bash\n{code}\n```\n")


class Terminal:
    """What a tool has drawn. The time that the emulator takes is not counted."""

    def __init__(self, descriptor, process):
        self.process = process
        self._descriptor = descriptor
        self._screen = pyte.Screen(COLUMNS, LINES)
        self._stream = pyte.ByteStream(self._screen)

    def press(self, keys):
        """Send keys, and say when."""
        began = time.perf_counter()
        os.write(self._descriptor, keys.encode())
        return began

    def see(self, text):
        """When the output that completed `text` on the screen had all come."""
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline and self.process.poll() is None:
            came = self.take(0.002)
            if came and text in "\n".join(self._screen.display):
                return came
        raise Failed(f"never showed {text!r}")

    def take(self, pause):
        """Read until the output pauses, and say when its last byte came."""
        data, came = b"", None
        while select.select([self._descriptor], [], [], pause if came else max(pause, 0.1))[0]:
            data += os.read(self._descriptor, 65536)
            came = time.perf_counter()
        # pyte would print the text of a query that it does not know.
        self._stream.feed(
            data if b"\x1b[?1049h" not in data else data[data.index(b"\x1b[?1049h") :]
        )
        return came


@contextmanager
def opened(tool):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (LINES, COLUMNS))
    try:
        with tool.background([*tool.command, "tui"], stdin=theirs, stdout=theirs) as process:
            yield Terminal(ours, process)
    finally:
        os.close(ours)
        os.close(theirs)


def start_up(tool, then):
    for verb in VERBS:
        write_skill(tool, verb)

    def one_round():
        began = time.perf_counter()
        with opened(tool) as terminal:
            return Sample(then(terminal, terminal.see("deploy")) - began)

    return one_round


@row("First frame, with the skills", peers=["ts"], target=Target(ratio=0.6), budget=12)
def first_frame(tool):
    yield start_up(tool, lambda terminal, shown: shown)


@row("Start, until a key typed at the first frame shows", peers=["ts"], budget=12)
def first_key(tool):
    def type_ahead(terminal, _):
        terminal.press("qzq")
        return terminal.see("qzq")

    yield start_up(tool, type_ahead)


@row("Slowest of 8 keystrokes over 2,000 skills", target=Target(ms=16), budget=15)
def keystroke(tool):
    for number in range(2000):
        write_skill(tool, f"{VERBS[number % len(VERBS)]}-{number}")
    query = "re sv 19"

    with opened(tool) as terminal:
        terminal.see("local · ")

        def one_round():
            times = []
            for length, key in enumerate(query, 1):
                terminal.take(0.1)
                began = terminal.press(key)
                times.append(terminal.see(f"› {query[:length]}") - began)
            terminal.press("\x15")
            terminal.see("Search skills")
            return Sample(max(times))

        yield one_round


@row("A million lines, to the last on the screen", target=Target(mb=100), budget=6)
def flood(tool):
    write_skill(tool, "flood", "seq -f 'this is line %.0f of the output' 1000000")

    def one_round():
        with opened(tool) as terminal:
            terminal.see("local · ")
            began = terminal.press("flood\r")
            seconds = terminal.see("line 1000000 of") - began
            return Sample(seconds, psutil.Process(terminal.process.pid).memory_info().rss)

    yield one_round


@row("A keystroke during endless output", target=Target(ms=100), budget=5)
def keystroke_in_flood(tool):
    write_skill(tool, "flood", "yes 'a line of output'")

    with opened(tool) as terminal:
        terminal.see("local · ")
        terminal.press("flood\r")
        terminal.see("lines not kept")

        def one_round():
            began = terminal.press("\x1b[H")
            seconds = terminal.see("End follow") - began
            terminal.press("\x1b[F")
            terminal.see("Tab step  t hand")
            return Sample(seconds)

        yield one_round
