"""Running, listing and resuming with a full history."""

import json
from pathlib import Path

from harness import OURS, Target, row

RUNS = 10_000


def write_skill(tool, name, *steps):
    body = "".join(f"\n```bash\n{step}\n```\n" for step in steps)
    head = f"name: {name}\ndescription: A skill to time\nmode: template\n"
    tool.write(f".taskp/skills/{name}/SKILL.md", f"---\n{head}---\n{body}")


def greet(tool):
    return tool.run_skill("greet", expect="hello-world\n")


def fill_history(tool):
    """One real record, copied under earlier times and other IDs."""
    write_skill(tool, "greet", "printf 'hello-%s\\n' world")
    if tool.name != OURS:
        return
    greet(tool)
    (record,) = Path(tool.env["XDG_STATE_HOME"]).glob("taskp/runs/*/*.jsonl")
    time, run_id, _ = record.name.split(".")
    text = record.read_text()
    for number in range(1, RUNS):
        other = f"tskp_{number:012x}"
        copy = record.with_name(f"{int(time) - number:020}.{other}.jsonl")
        copy.write_text(text.replace(run_id, other))


@row("One-step skill, 10,000 recorded runs", peers=["ts"], target=Target(ratio=0.4), budget=15)
def one_step(tool):
    fill_history(tool)
    yield lambda: greet(tool)


@row("`runs`, 10,000 recorded runs", budget=6)
def latest(tool):
    fill_history(tool)
    yield lambda: tool.run("runs", expect=lambda out: out.read_text().count("success") == 20)


@row("`runs --json`, all of 10,000", budget=6)
def everything(tool):
    fill_history(tool)
    yield lambda: tool.run(
        "runs", "--json", expect=lambda out: len(json.loads(out.read_text())) == RUNS
    )


@row("`resume` at step 20 of 20, 10,000 recorded runs", budget=8)
def resume(tool):
    fill_history(tool)
    steps = [f"echo step-{number}" for number in range(19)]
    write_skill(tool, "book", *steps, "rm mended; printf 'went-%s\\n' on")

    def fail_and_resume():
        tool.run_skill("book", expect="step-18", status=1)
        tool.write("mended", "")
        return tool.run("resume", expect=lambda out: out.read_text() == "went-on\n")

    yield fail_and_resume
