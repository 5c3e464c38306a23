"""A skill's test cases, against plain runs of the same skill."""

from harness import OURS, Target, row

CASES = 100
SKILL = """\
---
description: A skill to time
inputs:
  - {name: who, message: Who?}
---

```bash capture=system
uname
```

```bash
printf 'hello-%s\\n' {{who}}
```

```bash
printf 'from-%s\\n' {{system}}
```
"""
CASE = """\
- name: case {0}
  inputs: {{who: "{0}"}}
  stubs: {{uname: [{{stdout: Plan9}}]}}
  expect: {{calls: [uname], stdout: [hello-{0}, from-Plan9]}}
"""


@row(
    "100 three-step test cases, two at a time (baseline: 100 runs through `--each`)",
    peers=["baseline"],
    target=Target(ratio=3, over="baseline"),
    budget=20,
)
def hundred_cases(tool):
    tool.write(".taskp/skills/greet/SKILL.md", SKILL)
    if tool.name == OURS:
        tool.write(".taskp/skills/greet/tests/cases.yaml", "".join(map(CASE.format, range(CASES))))
        yield lambda: tool.run("skill", "test", "--jobs", "2", expect=f"{CASES} passed, 0 failed")
        return
    tool.write("rows.csv", "who\n" + "".join(f"{number}\n" for number in range(CASES)))
    words = ["run", "greet", "--each", "rows.csv", "--jobs", "2"]
    yield lambda: tool.run(*words, expect=f"hello-{CASES - 1}")
