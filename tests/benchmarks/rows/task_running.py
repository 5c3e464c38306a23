"""The work of a task runner: up-to-date checks, and a graph of needs."""

import json
import os
import re
import time

from harness import MB, Target, row

BUILD = "printf 'built-%s\\n' app; touch app"
# Both tools start a process for it: go-task's own shell has printf built in.
TASK = "env printf 'task-%s\\n' {}"
# taskp reads a file again for as long as an edit could hide within one tick of its times.
SETTLING_SECONDS = 2.2


def write_taskfile(tool, tasks):
    tool.write("Taskfile.yml", json.dumps({"version": "3", "tasks": tasks}))


def write_skill(tool, name, head, script):
    text = f"---\ndescription: A skill to time\n{head}\n---\n\n```bash\n{script}\n```\n"
    tool.write(f".taskp/skills/{name}/SKILL.md", text)


def up_to_date(tool):
    """Build once. Gives a round, which must find nothing to do."""
    if tool.name == "taskp":
        write_skill(tool, "build", 'sources: ["src/**/*.c"]\noutputs: [app]', BUILD)
    else:
        task = {"sources": ["src/**/*.c"], "generates": ["app"], "cmds": [BUILD]}
        write_taskfile(tool, {"build": task})
    tool.run("build", expect="built-app")
    time.sleep(SETTLING_SECONDS)
    return lambda: tool.run("build", expect=lambda stdout: not stdout.read_bytes())


@row(
    "Up to date, 20,000 small sources",
    peers=["go-task"],
    target=Target(ratio=0.8, over="go-task"),
    budget=20,
)
def many_sources(tool):
    for number in range(20_000):
        tool.write(f"src/{number // 100}/{number}.c", f"int n{number};\n")
    yield up_to_date(tool)


@row(
    "Up to date, 1 GB in 200 files",
    peers=["go-task"],
    target=Target(ratio=0.3, over="go-task"),
    budget=20,
)
def large_sources(tool):
    content = os.urandom(5 * MB)
    for number in range(200):
        tool.write(f"src/{number}.c", "").write_bytes(content)
    yield up_to_date(tool)


def run_graph(tool, *flags):
    """Write a binary tree of tasks. Gives a round, which runs its root."""
    needs = {
        n: [f"t{below}" for below in (2 * n + 1, 2 * n + 2) if below < 100] for n in range(100)
    }
    if tool.name == "taskp":
        for number, below in needs.items():
            write_skill(tool, f"t{number}", f"needs: {json.dumps(below)}", TASK.format(number))
    elif tool.name == "just":
        recipes = (f"t{n}: {' '.join(below)}\n    {TASK.format(n)}\n" for n, below in needs.items())
        tool.write("justfile", "".join(recipes))
    else:
        tasks = {f"t{n}": {"deps": below, "cmds": [TASK.format(n)]} for n, below in needs.items()}
        write_taskfile(tool, tasks)

    def each_ran_once(stdout):
        ran = [int(number) for number in re.findall(r"task-(\d+)", stdout.read_text())]
        return sorted(ran) == list(needs) and ran[-1] == 0

    return lambda: tool.run("t0", *flags, expect=each_ran_once)


@row(
    "A graph of 100 one-command skills",
    peers=["go-task", "just"],
    target=Target(ratio=1.5, over="go-task"),
    budget=15,
)
def graph(tool):
    yield run_graph(tool)


@row("The same graph, in parallel as go-task runs it", peers=["go-task"])
def parallel_graph(tool):
    yield run_graph(tool, *(["--jobs", "4"] if tool.name == "taskp" else []))
