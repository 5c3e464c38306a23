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
# The allocator moves by about this much whatever the number of calls.
MEMORY_NOISE = 2 * MB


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


@row("1,000 calls, 20 at a time, with no growth", budget=25)
def load(tool):
    usages = []

    def one_round():
        elapsed = seconds(lambda: server.call(1000, at_once=20))
        usages.append(server.usage())
        return Sample(elapsed, usages[-1][0])

    # Pruning lists the history's records, so let the warm-up fill it.
    tool.write(tool.home / ".taskp/config.toml", "[history]\nmax_runs = 500\n")
    with serving(tool, 1) as server:
        yield one_round
    # The first entry is from the warm-up, which made the threads.
    if len(usages) > 1 and usages[0][0]:
        (memory, files), (memory_after, files_after) = usages[0], usages[-1]
        if files_after > files or memory_after > memory + MEMORY_NOISE:
            raise Failed(f"bytes and open files grew from {usages[0]} to {usages[-1]}")
