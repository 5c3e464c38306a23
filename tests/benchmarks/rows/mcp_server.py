"""Calls on a running `taskp serve`, timed from request to response."""

import itertools
import json
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from harness import MB, OURS, Failed, Sample, Target, row

SKILL = "---\nname: {name}\ndescription: Add\n---\n```bash\necho $((40 + 2))\n```\n"
FIVE_BASHES = Target(ratio=5, over="bash")
CALLS_IN_A_ROUND = 20
# What the allocator's arenas move by in 1,000 calls. A leak of 150 bytes a call is more.
LEVEL = 0.15 * MB
MOST_ROUNDS_TO_LEVEL = 15


class Server:
    def __init__(self, process):
        self._process = process
        self._ids = itertools.count()
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        self.ask("tools/list")

    def ask(self, method, **params):
        self._send(id=next(self._ids), method=method, params=params)
        return self._receive()

    def call(self, count=1, at_once=1):
        for number in range(count + at_once):
            if number >= at_once and (result := self._receive())["content"][0]["text"] != "42\n":
                raise Failed(f"wrong result: {result}")
            if number < count:
                self._send(id=next(self._ids), method="tools/call", params={"name": "s0"})

    def usage(self):
        """Resident bytes and open files, where /proc tells them."""
        folder = Path(f"/proc/{self._process.pid}")
        if not folder.exists():
            return None, None
        kibibytes = (folder / "status").read_text().partition("VmRSS:")[2].split()[0]
        # Looking for new skills opens a file now and then.
        files = min(time.sleep(0.02) or len(list((folder / "fd").iterdir())) for _ in range(5))
        return int(kibibytes) * 1024, files

    def _send(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _receive(self):
        reply = json.loads(self._process.stdout.readline() or "{}")
        if "result" not in reply:
            raise Failed(f"no result: {reply}")
        return reply["result"]


@contextmanager
def serving(tool, skills):
    for number in range(skills):
        tool.write(f".taskp/skills/s{number}/SKILL.md", SKILL.format(name=f"s{number}"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with tool.background([*tool.command, "serve"], **pipes) as process:
        yield Server(process)


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def one_call(tool, skills):
    def bash():
        argv = [*tool.command, "-c", "echo $((40 + 2))"]
        if subprocess.run(argv, env=tool.env, stdout=subprocess.PIPE).stdout != b"42\n":
            raise Failed("wrong output")

    def median(work):
        return Sample(statistics.median(seconds(work) for _ in range(CALLS_IN_A_ROUND)))

    if tool.name != OURS:
        yield lambda: median(bash)
        return
    with serving(tool, skills) as server:
        yield lambda: median(server.call)


@row("One step on a running server", peers=["bash"], target=FIVE_BASHES, budget=6)
def one_skill(tool):
    yield from one_call(tool, 1)


@row("The same among 2,000 skills", peers=["bash"], target=FIVE_BASHES, budget=14)
def many_skills(tool):
    yield from one_call(tool, 2000)


@row("1,000 calls, 20 at a time; memory levels off", budget=25)
def load(tool):
    usages = []

    def one_round():
        usages.append(None)
        elapsed = seconds(lambda: server.call(1000, at_once=20))
        usages[-1] = server.usage()
        return Sample(elapsed, usages[-1][0])

    def is_level():
        sizes = [memory for memory, _ in usages[-3:]]
        return len(sizes) == 3 and all(b - a < LEVEL for a, b in itertools.pairwise(sizes))

    with serving(tool, 1) as server:
        yield one_round
        if not (usages and all(usages) and usages[0][0]):
            return
        # The allocator's arenas, one for each thread, take a few thousand calls to fill.
        while not is_level():
            if len(usages) >= MOST_ROUNDS_TO_LEVEL:
                raise Failed(f"memory keeps growing: {[memory for memory, _ in usages]}")
            one_round()
    if usages[-1][1] > usages[0][1]:
        raise Failed(f"open files grew from {usages[0][1]} to {usages[-1][1]}")


@row("From start to the first tool list", peers=["ts"], budget=20)
def first_list(tool):
    def start():
        started = time.perf_counter()
        with serving(tool, 3) as server:
            elapsed = time.perf_counter() - started
            if not server.ask("tools/list")["tools"]:
                raise Failed("no tools")
        return Sample(elapsed)

    yield start
