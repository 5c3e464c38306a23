"""Many runs of one skill."""

import shlex
from dataclasses import replace

from harness import OURS, Target, row

SKILL = """\
---
name: greet
description: A skill to time
mode: template
inputs:
  - name: who
    type: text
    message: Who?
---

```bash
printf 'hello-%s\\n' {{who}}
```
"""
PEER_ROWS = 100


def greeted(count):
    """Only running a row prints `hello-` with its number."""
    return lambda out: all(
        f"hello-{number}" in out.read_text() for number in (10_000, 10_000 + count - 1)
    )


def set_up(tool, count):
    tool.write(".taskp/skills/greet/SKILL.md", SKILL)
    names = "".join(f"{number}\n" for number in range(10_000, 10_000 + count))
    return tool.write("rows.csv", f"who\n{names}" if tool.name == OURS else names)


def each(tool, count):
    set_up(tool, count)
    words = ["run", "greet", "--each", "rows.csv", "--jobs", "2"]
    return tool.run(*words, expect=greeted(count), timeout=600)


@row(
    "1,000 one-step rows, two at a time (ts: 100 under `xargs -P 2`, times ten)",
    peers=["ts"],
    target=Target(ratio=0.05),
    budget=50,
)
def thousand(tool):
    if tool.name == OURS:
        yield lambda: each(tool, 1000)
        return
    set_up(tool, PEER_ROWS)
    one = shlex.join([*tool.command, "run", "greet", "--set", "who=@", "--skip-prompt"])
    tool.command = ["sh", "-c", f"xargs -P 2 -I @ {one} <rows.csv"]

    def scaled():
        sample = tool.run(expect=greeted(PEER_ROWS), timeout=600)
        return replace(sample, seconds=sample.seconds * 1000 / PEER_ROWS)

    yield scaled


@row("10,000 one-step rows (one round)", target=Target(mb=45), budget=1)
def ten_thousand(tool):
    sample = each(tool, 10_000)
    # One round is long enough to be steady, so it stands for all of them.
    yield lambda: sample
