"""Jinja runbooks at two lengths: four times the steps should take four times as long."""

from harness import row


def runbook(tool, count):
    """Each step reads a variable that is set just above it."""
    body = "".join(
        f"{{% set name = who|replace('x', '{number}') %}}\n```bash\necho {{{{ name }}}}\n```\n"
        for number in range(1, count + 1)
    )
    head = "description: A skill to time\nsyntax: jinja\ninputs: [{name: who, default: step-x}]"
    tool.write(".taskp/skills/book/SKILL.md", f"---\n{head}\n---\n{body}")
    return lambda: tool.run("run", "book", expect=f"step-{count}")


@row("250 steps with Jinja", budget=5)
def short(tool):
    yield runbook(tool, 250)


@row("1,000 steps with Jinja", budget=15)
def long(tool):
    yield runbook(tool, 1000)
