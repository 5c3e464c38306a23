"""Markdown documents, each against taskp itself on the work that it is compared with."""

import itertools

from harness import MB, OURS, Target, row

FENCE = "```bash\nprintf 'hello-%s\\n' {}\n```\n"
SKILL = "---\ndescription: Greet\ninputs:\n  - name: who\n---\n"
SECTION = """\
## Part {0}

Look at the pods, and then at the log of the one that restarts. {{{{braces}}}} stay as they are.

```console
$ POD_{0}=$(kubectl -n <namespace> get pods \\
    -o name)
$ kubectl logs "$POD_{0}" --context "$CONTEXT"
level=warn msg="it's down"
```

"""


@row(
    "One-fence document, over a one-step skill",
    peers=["baseline"],
    target=Target(ratio=1.3, over="baseline"),
)
def one_fence(tool):
    tool.write("greet.md", "# Greet\n\n" + FENCE.format("<who>"))
    tool.write(".taskp/skills/greet/SKILL.md", SKILL + FENCE.format("{{who}}"))
    ref = "greet.md" if tool.name == OURS else "greet"
    yield lambda: tool.run("run", ref, "--yes", "--who", "world", expect="hello-world\n")


@row(
    "Plan a 1 MB document after an edit, over one of 100 kB",
    peers=["baseline"],
    target=Target(ratio=10, over="baseline"),
    budget=15,
)
def large_document(tool):
    count = (MB if tool.name == OURS else MB // 10) // len(SECTION.format(1000))
    text = "".join(SECTION.format(number) for number in range(count))
    edits = itertools.count()

    def edit_and_plan():
        tool.write("big.md", f"# Edit {next(edits)}\n\n{text}")
        return tool.run("run", "big.md", "--dry-run", expect=f"\n{count}. POD_{count - 1}=")

    yield edit_and_plan
